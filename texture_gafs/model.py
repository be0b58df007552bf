"""A fitted model: a featurizer, a rule set and a task."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from texture_gafs import __version__
from texture_gafs.errors import InputError, check_choice, listed
from texture_gafs.evaluation.estimate import Estimate
from texture_gafs.features.featurizers import Featurizer
from texture_gafs.legend import Legend
from texture_gafs.maps.strip import Strip
from texture_gafs.novelty import Novelty
from texture_gafs.overlap import RowSketch
from texture_gafs.rules import exports
from texture_gafs.rules.ruleset import RuleSet
from texture_gafs.storage.model_file import read_model, write_model
from texture_gafs.tasks.base import Columns, Extras, LabelledData, Task
from texture_gafs.values import show

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Model:
    """Predicts from images or a table, computing only the features that its rules use or that it watches.

    X is a frame for a model of a table, and otherwise a sequence of images. `measurements` is a frame with a row for
    each image, for a model whose manifest had columns that the rules use.

    Attributes
    ----------
    ruleset : RuleSet
    featurizer : turns examples into the features that the rules read
    task : turns the rules' points into answers, and scores those
    estimate : the cross-validated figures; None after an edit or an interrupted fit
    novelty : what the training data looked like
    written_by : the release that fitted it
    training_rows : a sketch of them, by which `evaluate` notices them
    """

    ruleset: RuleSet
    featurizer: Featurizer
    task: Task
    estimate: Estimate | None = None
    novelty: Novelty | None = None
    written_by: str = f"texture-gafs {__version__}"
    training_rows: RowSketch | None = None

    @property
    def classes(self) -> tuple[Any, ...]:
        """Those that `predict` and `map` choose among."""
        return self.task.classes(self.ruleset)

    @property
    def legend(self) -> Legend:
        """Each class's colour in a map and, if it was learnt from masks, what it was drawn as."""
        return self.task.legend_of(self.ruleset)

    @cached_property
    def needed(self) -> list[str]:
        """The features that are computed."""
        watched = () if self.novelty is None else self.novelty.features
        return self.featurizer.needed(self.ruleset.features_used, watched) or list(self.ruleset.feature_names[:1])

    # Storing

    def save(self, path: str | os.PathLike[str]) -> None:
        write_model(self, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Model":
        """A model that was edited by hand has no estimate, and no counts, until it is evaluated again."""
        return read_model(cls, path)

    # Using

    def columns(self, X: Any, measurements: Any = None, **extras: Any) -> Columns:
        """`predict` as plain arrays."""
        return self.task.predict(self, X, measurements, Extras(**extras))

    def predict(self, X: Any, measurements: Any = None, **extras: Any) -> "pd.DataFrame":
        """A row for each image, or each row of a table.

        Parameters
        ----------
        **extras
            `probabilities=True` adds each class's. For a number, `interval=0.9` adds `lower` and `upper`. For the time
            to an event, `times` are those at which the chance of survival is given.

        Returns
        -------
        DataFrame
            `prediction` and `confidence`; the deciding `rule`, with its `rule_number`, `match` and what was `missed`;
            the `reasons`, which are the largest contributions;
            and whether the example is `unfamiliar`, with what is `out_of_range`. Then the confidence is at most chance.
            An image that is read by patches gets their mean probabilities, and the account of the most telling one.
        """
        import pandas as pd

        return pd.DataFrame(
            self.columns(X, measurements, **extras), X.index if isinstance(X, pd.DataFrame) else None, copy=False
        )

    def predict_proba(self, X: Any, measurements: Any = None) -> np.ndarray:
        """Examples × classes: the rules' own probabilities, which know nothing of being unfamiliar."""
        return self.task.predict_proba(self, X, measurements)

    def evaluate(self, X: Any, y: Any, measurements: Any = None, groups: Any = None) -> Estimate:
        """Figures on labelled data. For a model of pixels, y holds label images with values as `map` gives them."""
        n_examples = len(next(iter(X.values())) if isinstance(X, dict) else X)
        if n_examples != len(y):
            raise InputError(f"There are {len(y)} labels for {n_examples} examples.")
        blocks = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        return self.task.evaluate(self, LabelledData(X, y, blocks, measurements, is_clustered=groups is not None))

    def map_strips(self, image: Any, step: int | None = None, n_jobs: int | None = None) -> Iterator[Strip]:
        """`map` a few rows at a time, with each class's probabilities and what is unfamiliar."""
        return self.task.map_strips(self, image, step, n_jobs)

    def map(self, image: Any, step: int | None = None, n_jobs: int | None = None) -> np.ndarray:
        """Each pixel's class, as a position in `classes`; −1 where the pixel is left out.

        A model of patches classifies windows `step` apart. For a binary mask, 0 is the background and 1 the object.
        """
        return self.task.map(self, image, step, n_jobs)

    # Describing

    def _facts_about(self, name: str) -> list[str]:
        facts = [self.featurizer.meaning(name)]
        if self.estimate is not None:
            if self.estimate.frequencies:
                facts.append(f"chosen in {self.estimate.frequencies.get(name, 0):.0%} of the splits")
            stand_ins = self.estimate.stand_ins.get(name, {})
            if stand_ins:
                others = (f"{show(other)} ({likeness:.2f})" for other, likeness in stand_ins.items())
                facts.append(f"stand-ins: {', '.join(others)}")
        return list(filter(None, facts))

    def feature_lines(self) -> list[str]:
        """Each feature's meaning, how often it was chosen, and what could stand in for it."""
        facts = {name: self._facts_about(name) for name in self.ruleset.features_used}
        lines = [f"{show(name)}: {'; '.join(own)}" for name, own in facts.items() if own]
        if self.estimate is not None and self.estimate.relevant is not None:
            relevant = list(map(show, self.estimate.relevant))
            lines.append(f"Shown to be relevant ({len(relevant)}): {listed(relevant, 30) or 'none'}")
        return lines

    def __str__(self) -> str:
        names = self.task.features_shown(self)
        heading = f"Features ({len(names)}): {', '.join(map(show, names))}"
        return "\n".join([heading, *(f"  {line}" for line in self.feature_lines()), *self.task.describe(self)])

    def _repr_html_(self) -> str:
        lines, table = self.task.describe_as_html(self)
        return f"<p>{'<br>'.join(map(escape, lines))}</p>{table}"

    def export(self, form: str, table: str = "data") -> str | bytes:
        """As "python", "sql" or "onnx". That of an image model starts with how its features are computed."""
        check_choice("The form", form, exports.FORMS)
        ruleset = self.task.exported_rules(self)
        meanings = {name: self.featurizer.meaning(name) for name in ruleset.features_used}
        notes = [
            f"Exported by texture-gafs {__version__}.",
            *self.featurizer.method(),
            *self.task.postprocessing(),
            *(f"{name}: {meaning}." for name, meaning in meanings.items() if meaning),
        ]
        return exports.FORMS[form].write(ruleset, [ascii(note)[1:-1] for note in notes], table)
