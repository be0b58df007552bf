"""The rule set: what a user keeps. It predicts, explains, prints and exports, with no compiled code."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from texture_gafs.errors import InputError
from texture_gafs.rules.ruleset import exports
from texture_gafs.rules.ruleset.conditions import Tally
from texture_gafs.rules.ruleset.effects import Effect, effects_of
from texture_gafs.rules.ruleset.explaining import Explainer
from texture_gafs.rules.ruleset.footnotes import as_text
from texture_gafs.rules.ruleset.migration import RuleSet1, upgrade_ruleset
from texture_gafs.rules.ruleset.predictor import Predictor
from texture_gafs.rules.ruleset.printing import Printer
from texture_gafs.rules.ruleset.schema import Description
from texture_gafs.utils.versioned_json import read_stored, validated

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 4


@dataclass(frozen=True, repr=False)
class RuleSet(Description):
    """Rules, and how they decide together. Printing it gives the whole model as a table of points.

    X is an array with a column for each of `feature_names`, or a frame or mapping that names those in use.
    """

    __doc__ += (Description.__doc__ or "").partition("\n")[2]

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self)

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self, self.predictor)

    def renamed(self, names: Sequence[str]) -> "RuleSet":
        """The same rules, with new names for `feature_names`."""
        new_name = dict(zip(self.feature_names, names, strict=True))
        rules = (
            replace(rule, conditions=tuple(replace(each, feature=new_name[each.feature]) for each in rule.conditions))
            for rule in self.rules
        )
        by_feature = {
            part: {new_name[name]: own for name, own in getattr(self, part).items()}
            for part in ("categories", "special_codes", "tallies")
        }
        return replace(self, rules=tuple(rules), feature_names=tuple(names), **by_feature)  # type: ignore[arg-type]

    def predict(self, X: Any) -> np.ndarray:
        """The class, or the target, of each row."""
        return self.predictor.predictions(self.predictor.read(X))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Rows × classes."""
        if self.is_regression:
            raise InputError("These rules predict a number, which has no class probabilities.")
        return self.predictor.probabilities(self.predictor.read(X)).T

    def explain(self, X: Any) -> "pd.DataFrame":
        """Why each row got its answer.

        Returns
        -------
        DataFrame
            `prediction` and its probability, `confidence`. The `rule` that adds most to it, with its `rule_number`
            as printed (0 if only the base points do), its `match`, and the conditions `missed`. The `reasons`:
            the largest contributions of features, in points, against an average training row. Then the ledger:
            `base`, `rule 1`, `rule 2` and so on sum to `score`, which is the predicted class's total or, with two
            classes, the one total that is printed.
        """
        import pandas as pd

        values = self.predictor.read(X)
        columns = self.explainer.accounts(values) | self.explainer.ledger(values)
        return pd.DataFrame(columns, index=X.index if isinstance(X, pd.DataFrame) else None)

    def _tallies(self, effect: Effect, values: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> tuple[Tally, ...]:
        bands = effect.band_of(values[self.predictor.features.index(effect.feature)])
        n_bands = len(effect.bands)
        rows = np.bincount(bands, weights, n_bands)
        if self.is_regression:
            sums = np.bincount(bands, weights * truth, n_bands)[:, None]
        else:
            width = len(self.classes) + 1
            sums = np.bincount(bands * width + truth + 1, weights, n_bands * width).reshape(-1, width)[:, 1:]
        return tuple(
            Tally(round(count, 6), self.classes[own.argmax()], float(f"{own.max() / (count or 1):.6g}"))
            for count, own in zip(rows.tolist(), sums, strict=True)
        )

    def counted_on(self, X: Any, truth: np.ndarray, weights: np.ndarray) -> "RuleSet":
        """The same rules, counted on X. `truth` is each row's position in `classes` (−1 for none), or its target."""
        predictor = self.predictor
        counts = np.zeros((3, len(self)))
        values = predictor.read(X)
        for rows in predictor.blocks(values):
            covers = predictor.covers(values[:, rows])
            right = covers * (truth[rows] if self.is_regression else predictor.rule_classes[:, None] == truth[rows])
            is_alone = right & (right.sum(axis=0) == 1) if not self.is_regression else np.zeros_like(covers)
            counts += [each @ weights[rows] for each in (right, is_alone, covers)]
        counted = (
            replace(rule, t_weight=total, u_weight=unique, coverage=coverage)
            for rule, (total, unique, coverage) in zip(self.rules, counts.T.round(6).tolist(), strict=True)
        )
        sums = [truth @ weights] if self.is_regression else np.bincount(truth + 1, weights, len(self.classes) + 1)[1:]
        rates = tuple(float(f"{each / weights.sum():.9g}") for each in sums)
        tallies = {effect.feature: self._tallies(effect, values, truth, weights) for effect in effects_of(self)}
        n_rows = round(float(weights.sum()), 6)
        return replace(self, rules=tuple(counted), n_rows=n_rows, base_rates=rates, tallies=tallies, is_counted=True)

    def __str__(self) -> str:
        return as_text(self)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return exports.to_html(self)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each rule, numbered from 1. `weight` is its points for its own class, `label`."""
        import pandas as pd

        facts = ["label", "weight", "coverage", "precision", "t_weight", "u_weight"]
        frame = pd.DataFrame(
            [[rule.premise(), *(getattr(rule, fact) for fact in facts)] for rule in self.rules],
            pd.RangeIndex(1, len(self) + 1, name="rule"),
            ["conditions", *facts],
        )
        usual = frame["label"].map(dict(zip(self.classes, self.base_rates, strict=False))).astype(float)
        frame["lift"] = frame["precision"] - usual if self.is_regression else frame["precision"] / usual
        frame["points"] = [", ".join(f"{label} {points:+g}" for label, points in rule.points) for rule in self.rules]
        return frame if self.is_counted else frame.assign(**dict.fromkeys([*facts[2:], "lift"], np.nan))

    def effects(self) -> "pd.DataFrame":
        """Each feature's own effect, apart from any rules that join it to others.

        Returns
        -------
        DataFrame
            A row for each `feature` and `band`, and for each class (`label`) if there are over two. A band of numbers
            runs from above `low` up to `high`, and its points from `points` to `points_at_high` in a straight line.
            `rows` is the weight of the rows that were counted in it.
        """
        import pandas as pd

        printer = Printer(self)
        records = []
        for effect in effects_of(self):
            tallies = self.tallies.get(effect.feature, ()) if self.is_counted else ()
            for number, band in enumerate(effect.bands):
                ends = (band.low, band.high) if band.kind == "numbers" else (np.nan, np.nan)
                rows = tallies[number].rows if len(tallies) == len(effect.bands) else np.nan
                for label, start, stop in zip(printer.labels, band.start, band.stop, strict=True):
                    records.append((effect.feature, printer.band_text(band), start, stop, *ends, label, rows))
        columns = ["feature", "band", "points", "points_at_high", "low", "high", "label", "rows"]
        return pd.DataFrame(records, columns=columns)

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self)}, indent=1, allow_nan=False)

    @classmethod
    def from_json(cls, text: str) -> "RuleSet":
        what = "rule set"
        readers = {
            1: lambda content: validated(upgrade_ruleset(validated(content, RuleSet1, what)), cls, what),
            # Formats 2 and 3 only lack some fields.
            **dict.fromkeys(range(2, FORMAT + 1), lambda content: validated(content, cls, what)),
        }
        return read_stored(text, readers, what)

    def to_python(self, function_name: str = "predict") -> str:
        """The source of a function that takes a row, as a mapping or a sequence, and needs no import.

        Beside it, one whose name ends in `_proba` gives each class's probability, and one that ends in
        `_survival` the chance of no event up to a time.
        """
        return exports.to_python(self, function_name)

    def to_sql(self, table: str = "data") -> str:
        """A query that gives the rows of `table`, each class's probability and, last, `prediction`.

        It runs on SQLite, DuckDB and PostgreSQL. `table` may be `schema.table`.
        """
        return exports.to_sql(self, table)

    def to_onnx(self) -> bytes:
        """A graph with an input for each feature in use, and the outputs `prediction` and `probabilities`."""
        return exports.to_onnx(self)
