"""Learn on numbers without their unit, so that metres and nanometres give the same rules.

Rounding differs from one power of ten to the next, and an optimiser magnifies it. So each numeric column is scaled to
lie within ±10, with its decimal digits restored exactly, and the thresholds are shifted back afterwards.
"""

import math
from dataclasses import replace
from decimal import Decimal

import numpy as np

from texture_gafs.rules.preprocessing.encoding import Encoded
from texture_gafs.rules.ruleset.conditions import Condition
from texture_gafs.rules.ruleset.ruleset import RuleSet
from texture_gafs.utils._jit import kernel

_DECIMALS = 1e13  # a value with no more digits than this is restored exactly
_ROUNDING = 1e-15  # relative: a few units in the last place
_LEAST_SPREAD = 1e-9  # of a column's size; scaling one that varies less could merge its values
_LARGEST_EXPONENT = 290


@kernel
def _drop_unit(column: np.ndarray) -> int:
    """Scale a column in place, and give the power of ten that it was divided by."""
    low = np.inf
    high = -np.inf
    for value in column:
        low = value if value < low else low
        high = value if value > high else high
    size = max(-low, high)
    if not _LEAST_SPREAD * size < high - low < np.inf:
        return 0
    exponent = math.floor(math.log10(size) + 1e-9)
    if abs(exponent) > _LARGEST_EXPONENT:
        return 0
    unit = 10.0 ** float(exponent)
    for row in range(len(column)):
        scaled = column[row] / unit
        short = np.rint(scaled * _DECIMALS) / _DECIMALS
        column[row] = short if abs(short - scaled) <= _ROUNDING * abs(scaled) else scaled
    return exponent


def without_units(table: Encoded) -> Encoded:
    """It takes over the table's array."""
    exponents = {
        name: _drop_unit(column)
        for name, column, categories in zip(table.names, table.values.T, table.categories, strict=True)
        if categories is None
    }
    return replace(table, exponents=exponents)


def _shifted(number: float, exponent: int) -> float:
    return float(Decimal(str(number)).scaleb(exponent))


def _in_unit(condition: Condition, exponent: int) -> Condition:
    if condition.threshold is None:
        return condition
    reach = _shifted(condition.reach, exponent) if condition.near else condition.reach
    return replace(condition, threshold=_shifted(condition.threshold, exponent), reach=reach)


def in_units(ruleset: RuleSet, table: Encoded) -> RuleSet:
    """Rules that were learnt on a table `without_units`, for the user's own numbers."""
    rules = []
    for rule in ruleset:
        conditions = (_in_unit(condition, table.exponents.get(condition.feature, 0)) for condition in rule.conditions)
        rules.append(replace(rule, conditions=tuple(conditions)))
    codes = {
        name: tuple(float(f"{_shifted(code, table.exponents.get(name, 0)):.13g}") for code in own)
        for name, own in ruleset.special_codes.items()
    }
    return replace(ruleset, rules=tuple(rules), special_codes=codes)
