"""A table, whose columns are the features."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np

from texture_gafs.datatypes.table_layout import TableLayout
from texture_gafs.errors import InputError, listed
from texture_gafs.features.featurizers.base import ComparisonDefaults, Features, Featurizer
from texture_gafs.rules.ruleset.columns import by_name
from texture_gafs.rules.ruleset.ruleset import RuleSet
from texture_gafs.stats.novelty import Novelty, fit_ranges

if TYPE_CHECKING:
    import pandas as pd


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

    def fit_novelty(self, ruleset: RuleSet, watched: "pd.DataFrame", labels: np.ndarray, blocks: np.ndarray) -> Novelty:
        """A table's columns are seldom Gaussian, so only their ranges are watched."""
        return fit_ranges(list(watched), watched.to_numpy(float), ruleset.n_rows)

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
