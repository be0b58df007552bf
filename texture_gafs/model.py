"""A fitted model: rules, and all that it takes to compute their features. Saved as versioned JSON."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from texture_gafs import __version__
from texture_gafs._atomic import write_atomically
from texture_gafs._stored import read_stored, validated
from texture_gafs.answers import Answers
from texture_gafs.errors import InputError, check_choice, listed
from texture_gafs.estimate import Estimate
from texture_gafs.familiar import Familiar
from texture_gafs.image import as_image
from texture_gafs.inputs import EigenInput, PixelInput, TableInput, TextureInput
from texture_gafs.migration import upgrade_model
from texture_gafs.rules import exports
from texture_gafs.rules.ruleset import RuleSet
from texture_gafs.values import as_text, show

if TYPE_CHECKING:
    import pandas as pd

    from texture_gafs.maps.tiles import Strip

FORMAT = 2
_OUT_OF_DATE = "Edited since it was measured: its counts and estimate are out of date until `evaluate` renews them."
_LIST_OF_NUMBERS = re.compile(r"\[\n[-+.,\de\s]*\]")


@dataclass(frozen=True)
class Model:
    """Predicts from images or a table, computing only the features that its rules use or that it watches.

    X is a frame for a model of a table, and otherwise a sequence of images. `measurements` is a frame with a row for
    each image, for a model whose manifest had columns that the rules use.
    """

    ruleset: RuleSet
    input: TextureInput | EigenInput | TableInput | PixelInput
    estimate: Estimate | None = None
    written_by: str = f"texture-gafs {__version__}"
    familiar: Familiar | None = None

    def __post_init__(self) -> None:
        self.input.restricted(self.needed)
        if self.familiar and not self.is_one_class and len(self.familiar.centres) not in (0, len(self.ruleset.classes)):
            raise ValueError("each class needs a familiar centre")

    @property
    def is_one_class(self) -> bool:
        return len(self.ruleset.classes) == 1 and bool(self.familiar) and isinstance(self.input, PixelInput)

    @property
    def classes(self) -> tuple[Any, ...]:
        """Those that `predict` and `map` choose among."""
        return (*self.ruleset.classes, "departs") if self.is_one_class else self.ruleset.classes

    @cached_property
    def needed(self) -> list[str]:
        """The features that are computed."""
        watched = self.familiar.features if self.familiar and not isinstance(self.input, TableInput) else ()
        return list(dict.fromkeys([*self.ruleset.features_used, *watched])) or list(self.ruleset.feature_names[:1])

    # Saying what it is

    def feature_lines(self) -> list[str]:
        """Each feature's meaning, how often it was chosen, and what could stand in for it."""
        estimate, lines = self.estimate or Estimate(0, 0, 0, "", 0, {}), []
        for name in self.ruleset.features_used:
            others = [f"{show(other)} ({likeness:.2f})" for other, likeness in estimate.stand_ins.get(name, {}).items()]
            chosen = f"chosen in {estimate.frequencies.get(name, 0):.0%} of the splits" * bool(estimate.frequencies)
            if facts := list(
                filter(None, (self.input.meaning(name), chosen, f"stand-ins: {', '.join(others)}" * bool(others)))
            ):
                lines.append(f"{show(name)}: {'; '.join(facts)}")
        if estimate.relevant is not None:
            lines.append(
                f"Shown to be relevant ({len(estimate.relevant)}): "
                f"{listed(list(map(show, estimate.relevant)), 30) or 'none'}"
            )
        return lines

    def __str__(self) -> str:
        ruleset, used = self.ruleset, self.needed if self.is_one_class else self.ruleset.features_used
        lines = [
            f"Features ({len(used)}): {', '.join(map(show, used))}",
            *(f"  {line}" for line in self.feature_lines()),
        ]
        if self.is_one_class:
            return "\n".join(
                [
                    *lines,
                    "A score above 1 departs from the good parts.",
                    *([self.estimate.split] if self.estimate else []),
                ]
            )
        lines += [f"Rules ({len(ruleset)}, with {ruleset.n_conditions} conditions):", str(ruleset)]
        lines += self.input.method()[-1:] if isinstance(self.input, PixelInput) else []
        lines += [] if ruleset.is_counted else [_OUT_OF_DATE]
        return "\n".join(lines + (["", str(self.estimate)] if self.estimate else []))

    def _repr_html_(self) -> str:
        from html import escape

        lines = [*(self.estimate.sentences() if self.estimate else []), *self.feature_lines()]
        table = "" if self.is_one_class else self.ruleset._repr_html_()
        return f"<p>{'<br>'.join(map(escape, str(self).splitlines() if self.is_one_class else lines))}</p>{table}"

    def export(self, form: str, table: str = "data") -> str | bytes:
        """As "python", "sql" or "onnx". That of an image model starts with how its features are computed."""
        check_choice("The form", form, ("python", "sql", "onnx"))
        if self.is_one_class:
            raise InputError("A model of one class has no rules to export.")
        method = self.input.method()
        meanings = [f"{name}: {self.input.meaning(name)}." for name in self.ruleset.features_used if method]
        notes = [ascii(line)[1:-1] for line in (f"Exported by texture-gafs {__version__}.", *method, *meanings)]
        if form == "onnx":
            return exports.to_onnx(self.ruleset, "\n".join(notes))
        if form == "python":
            return "".join(f"# {line}\n" for line in notes) + self.ruleset.to_python()
        decimal = self.input.decimal if isinstance(self.input, TableInput) else None
        return "".join(f"-- {line}\n" for line in notes) + exports.to_sql(self.ruleset, table, decimal)

    # Storing

    @property
    def _checksum(self) -> str:
        """Of all that the counts and the estimate depend on."""
        return hashlib.sha256(json.dumps([asdict(self.ruleset), asdict(self.input)]).encode()).hexdigest()[:16]

    def save(self, path: str | os.PathLike[str]) -> None:
        as_read = validated(asdict(self), Model, "model")  # in which every number has its declared type
        text = json.dumps({"format": FORMAT, **asdict(self), "checksum": as_read._checksum}, indent=1, allow_nan=False)
        write_atomically(path, _LIST_OF_NUMBERS.sub(lambda found: " ".join(found[0].split()), text) + "\n")

    @classmethod
    def _from_content(cls, content: dict[str, Any]) -> "Model":
        checksum = content.pop("checksum", None)
        model = validated(content, cls, "model file")
        if checksum == model._checksum:
            return model
        return replace(model, ruleset=replace(model.ruleset, is_counted=False), estimate=None)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Model":
        """A model that was edited by hand has no estimate, and no counts, until it is evaluated again."""
        readers = {1: lambda content: validated(upgrade_model(content), cls, "model file"), FORMAT: cls._from_content}
        try:
            return read_stored(Path(path).read_bytes(), readers, "model file")
        except OSError as error:
            raise InputError(f"Cannot read the model {path}: {error.strerror}.") from error
        except InputError as error:
            raise InputError(f"{path}: {error}") from error

    # Using

    def answers(self, X: Any, measurements: Any = None) -> Answers:
        if isinstance(self.input, PixelInput):
            raise InputError("This model labels pixels, so its probabilities are those of `map_strips`.")
        return Answers(self.ruleset, self.familiar, self.input.describe(X, self.needed, measurements))

    def columns(self, X: Any, measurements: Any = None, probabilities: bool = False) -> dict[str, np.ndarray]:
        """`predict` as plain arrays."""
        if isinstance(self.input, PixelInput):
            from texture_gafs.maps.summaries import summarise

            return summarise(self, X)
        found = self.answers(X, measurements)
        if not probabilities:
            return found.columns()
        return found.columns() | {
            f"probability_{as_text(label)}": own for label, own in zip(self.classes, found.probabilities(), strict=True)
        }

    def predict(self, X: Any, measurements: Any = None) -> "pd.DataFrame":
        """A row for each image, or each row of a table.

        Returns
        -------
        DataFrame
            `prediction` and `confidence`; the deciding `rule`, with its `rule_number`, `match` and what was `missed`;
            and whether the example is `unfamiliar`, with what is `out_of_range`. Then the confidence is at most chance.
            An image that is read by patches gets their mean probabilities, and the account of the most telling one.
        """
        import pandas as pd

        return pd.DataFrame(self.columns(X, measurements), X.index if isinstance(X, pd.DataFrame) else None, copy=False)

    def predict_proba(self, X: Any, measurements: Any = None) -> np.ndarray:
        """Examples × classes: the rules' own probabilities, which know nothing of being unfamiliar."""
        described = self.input.describe(X, self.ruleset.features_used or self.needed, measurements)
        return Answers(self.ruleset, None, described).probabilities().T

    def evaluate(self, X: Any, y: Any, measurements: Any = None, groups: Any = None) -> Estimate:
        """Figures on labelled data. For a model of pixels, y holds label images with values as `map` gives them."""
        if self.is_one_class:
            raise InputError("A model of one class has no accuracy. `predict` gives each image's score.")
        if (n_examples := len(next(iter(X.values())) if isinstance(X, dict) else X)) != len(y):
            raise InputError(f"There are {len(y)} labels for {n_examples} examples.")
        units = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        if isinstance(self.input, PixelInput):
            from texture_gafs.maps.summaries import score_maps

            return score_maps(self, X, y, units)
        return self.answers(X, measurements).scored(
            y, units, "rows" if isinstance(self.input, TableInput) else "images"
        )

    def map_strips(self, image: Any, step: int | None = None, n_jobs: int | None = None) -> Iterator["Strip"]:
        """`map` a few rows at a time, with each class's probabilities and what is unfamiliar."""
        from texture_gafs.maps import departures, pixels

        how = self.input
        if isinstance(how, PixelInput):
            if self.familiar and self.is_one_class:
                return departures.departure_strips(self.familiar, how, how.checked(image, self.needed), n_jobs)
            return pixels.pixel_strips(self.ruleset, how, self.familiar, how.checked(image, self.needed), n_jobs)
        if not isinstance(how, TextureInput) or how.measurements or self.ruleset.is_regression:
            raise InputError("Only a model that classifies by texture features alone can map an image.")
        from texture_gafs.maps.windows import window_strips

        image = how.checked(as_image(image, how.pixel_format.bands), self.needed)
        return window_strips(self.ruleset, how, self.familiar, self.needed, image, step, n_jobs)

    def map(self, image: Any, step: int | None = None, n_jobs: int | None = None) -> np.ndarray:
        """Each pixel's class, as a position in `classes`; −1 where the pixel is left out.

        A model of patches classifies windows `step` apart. For a binary mask, 0 is the background and 1 the object.
        """
        plain = self if self.is_one_class else replace(self, familiar=None)
        labels, top = np.empty(np.shape(getattr(image, "pixels", image))[:2], np.int16), 0
        for strip in plain.map_strips(image, step, n_jobs):
            labels[top : (top := top + len(strip.labels))] = strip.labels
        return labels
