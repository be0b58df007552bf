"""A table, whose columns are the features."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np

from texture_gafs.errors import InputError, listed
from texture_gafs.features.featurizers.base import ComparisonDefaults, Features, Featurizer
from texture_gafs.novelty import Novelty, fit_ranges
from texture_gafs.rules.columns import by_name
from texture_gafs.table_layout import TableLayout

if TYPE_CHECKING:
    from texture_gafs.dataset import Fold
    from texture_gafs.rules import RuleSet


def measured_columns(measurements: Any, names: list[str], n_examples: int) -> dict[str, Any]:
    """The named columns of a manifest, which go beside the features of its images or scans."""
    if not names:
        return {}
    if measurements is None:
        raise InputError(f"This model also needs the measurements {listed(names)}: give a manifest that has them.")
    columns = dict(zip(names, by_name(measurements, names, names), strict=True))
    for column in columns.values():
        if len(column) != n_examples:
            raise InputError(f"There are {len(column)} rows of measurements for {n_examples} images.")
    return columns


@dataclass(frozen=True, kw_only=True)
class TableFeaturizer(TableLayout, Featurizer):
    """It computes nothing, and remembers how the training table was written."""

    kind: Literal["table"] = "table"

    unit: ClassVar[str] = "rows"
    comparison: ClassVar[ComparisonDefaults] = ComparisonDefaults("table")

    def fit_novelty(self, ruleset: "RuleSet", fold: "Fold", labels: np.ndarray) -> Novelty:
        """A table's columns are seldom Gaussian, so only their ranges are watched."""
        values = fold.X[ruleset.numeric_features].to_numpy(float)
        return fit_ranges(ruleset.numeric_features, values, ruleset.n_rows)

    def relevant_features(self, fold: "Fold") -> tuple[str, ...] | None:
        from texture_gafs.selection import relevant_features

        if fold.times is not None:  # the test shuffles the rows
            return None
        rows = fold.cases()
        groups = None if fold.groups is None else fold.groups[rows]
        tested = relevant_features(fold.X.iloc[rows], fold.y[rows], groups=groups, random_state=fold.seed)
        return tuple(tested.index[tested["relevant"]])

    def restrict(self, names: list[str]) -> Self:
        return self

    @property
    def layout(self) -> TableLayout:
        return self

    def needed(self, used: list[str], watched: tuple[str, ...]) -> list[str]:
        """A column that an edit took out of the rules need not be there any more."""
        return used

    def transform(self, X: Any, names: list[str], measurements: Any = None) -> Features:
        return Features(X)

    def meaning(self, name: str) -> str:
        return ""

    def method(self) -> list[str]:
        return []
