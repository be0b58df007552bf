"""A feature's effect: all the rules on that feature alone, added up over exclusive bands of its values."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from texture_gafs.rules.ruleset.conditions import Condition
from texture_gafs.rules.ruleset.predictor import table_of
from texture_gafs.rules.ruleset.schema import Description
from texture_gafs.utils.formatting import Value

_DIGITS = 12  # of the largest points; beyond that a sum holds only rounding errors


@dataclass(frozen=True)
class Band:
    """Numbers above `low` and up to `high`, some categories, any other category, or a missing value.

    The points of each printed total run in a straight line from `start` at the low end to `stop` at the high end.
    """

    kind: Literal["numbers", "categories", "other", "missing"]
    start: tuple[float, ...]
    stop: tuple[float, ...]
    low: float = -np.inf
    high: float = np.inf
    values: tuple[Value, ...] = ()  # the categories, or the special codes among the numbers


@dataclass(frozen=True)
class Effect:
    """`rules` are positions in the rule set. The last band is that of a missing value.

    Where ramps overlap, the points at the ends of a band are no round numbers, and the effect is not `is_exact`.
    """

    feature: str
    rules: tuple[int, ...]
    bands: tuple[Band, ...]
    is_exact: bool
    band_of_code: tuple[int, ...] = ()  # for each code that the predictor gives a category

    def band_of(self, values: np.ndarray) -> np.ndarray:
        """The position of each value's band. `values` are as the predictor reads them."""
        if self.band_of_code:
            return np.array([*self.band_of_code, len(self.bands) - 1])[np.fmax(values, -1).astype(int)]
        return np.searchsorted([band.high for band in self.bands[:-1]], values)  # NaN sorts last


def _counted_at(condition: Condition, value: float, is_from_above: bool) -> float:
    if not condition.is_numeric:
        return float(condition.operator == "is known")
    low, high = condition.ends
    if low < value < high:
        risen = (value - low) / (high - low)
    else:
        risen = float(value > low or (value == high and is_from_above))
    return risen if condition.operator == ">" else 1 - risen


class _Sums:
    """Adds up some rules of one condition each."""

    def __init__(self, ruleset: Description, rules: list[int]) -> None:
        self.conditions = [ruleset.rules[rule].conditions[0] for rule in rules]
        self._points = ruleset.printed_points[rules]
        self._decimals = _DIGITS - int(np.log10(np.abs(self._points).max() or 1))

    def __call__(self, counted: list[float]) -> tuple[float, ...]:
        return tuple(round(each, self._decimals) + 0.0 for each in (counted @ self._points).tolist())


def _numeric_effect(ruleset: Description, name: str, rules: list[int]) -> Effect:
    sums = _Sums(ruleset, rules)
    spans = [condition.ends for condition in sums.conditions if condition.is_numeric]
    ends = sorted({end for span in spans for end in span})
    bands = []
    for low, high in pairwise([-np.inf, *ends, np.inf]):
        start = sums([_counted_at(each, low, True) for each in sums.conditions])
        stop = sums([_counted_at(each, high, False) for each in sums.conditions])
        codes = tuple(code for code in ruleset.special_codes.get(name, ()) if low < code <= high)
        bands.append(Band("numbers", start, stop, low, high, codes))
    missing = sums([table_of(each, ())[0] if not each.is_numeric else each.if_missing for each in sums.conditions])
    is_exact = not any(low < end < high for low, high in spans for end in ends)
    return Effect(name, tuple(rules), (*bands, Band("missing", missing, missing)), is_exact)


def _categorical_effect(ruleset: Description, name: str, rules: list[int]) -> Effect:
    sums = _Sums(ruleset, rules)
    vocabulary = ruleset.vocabularies[name]
    tables = [table_of(condition, vocabulary) for condition in sums.conditions]
    missing, *by_value, other = (sums(list(counted)) for counted in zip(*tables, strict=True))
    levels = list(dict.fromkeys(by_value))
    if not any(condition.operator in ("at least", "at most") for condition in sums.conditions):
        levels.sort(key=lambda points: np.abs(points).sum())
    bands = []
    for points in levels:
        values = tuple(value for value, own in zip(vocabulary, by_value, strict=True) if own == points)
        bands.append(Band("categories", points, points, values=values))
    bands += [Band("other", other, other), Band("missing", missing, missing)]
    return Effect(name, tuple(rules), tuple(bands), True, (*map(levels.index, by_value), len(levels)))


def effects_of(ruleset: Description) -> list[Effect]:
    """In the order of the rules. There are none where the best rule decides, or a condition is matched flexibly."""
    if ruleset.decision == "best" or any(condition.is_flexible for condition in ruleset.conditions):
        return []
    rules_on = defaultdict(list)
    for number, rule in enumerate(ruleset.rules):
        if len(rule.conditions) == 1:
            rules_on[rule.conditions[0].feature].append(number)
    return [
        (_categorical_effect if name in ruleset.vocabularies else _numeric_effect)(ruleset, name, rules)
        for name, rules in rules_on.items()
    ]
