"""AQ's covering rules as candidates for the additive model."""

import numpy as np

from texture_gafs.rules.additive._growing import NUMERIC, UNORDERED
from texture_gafs.rules.additive._literals import FIXED, MISSING_CODE, RAMP, SET
from texture_gafs.rules.additive.columns import KNOT_SCORES, Column
from texture_gafs.rules.additive.drafts import Body, Literal
from texture_gafs.rules.preprocessing.encoding import Encoded
from texture_gafs.rules.ruleset.conditions import Condition


def _literal(condition: Condition, number: int, column: Column, table: Encoded, width: float) -> Literal | None:
    """None where the column offers no such literal."""
    sign = 1 if condition.operator == ">" else -1
    if condition.threshold is not None and column.knots is not None:
        cut = np.float64(condition.threshold - column.offset) / column.scale
        if not width:
            sides = column.values[column.values <= cut], column.values[column.values > cut]
            ends = [float(sides[0].max()), float(sides[1].min())][::sign] if all(map(len, sides)) else None
            return Literal(number, FIXED, sign, 0, 0.0, 0.0, *ends) if ends else None
        centre = float(np.interp(cut, column.knots, KNOT_SCORES))
        zero, one = np.interp([centre - sign * width, centre + sign * width], KNOT_SCORES, column.knots).tolist()
        return Literal(number, RAMP, sign, 0, centre, float(np.log(width)), zero, one) if zero != one else None
    if condition.is_numeric:
        is_binary = column.levels is not None and not column.special_codes
        return Literal(number, SET, sign, 2 if sign > 0 else 1) if is_binary else None
    if not condition.is_categorical:
        is_usable = column.kind != NUMERIC and not column.special_codes and condition.operator == "is missing"
        return Literal(number, SET, 0, 1 << MISSING_CODE) if is_usable else None
    if column.kind != UNORDERED or column.code_of is None:
        return None
    listed = set(condition.values)
    coded = zip(table.categories[column.feature] or (), column.code_of.tolist(), strict=True)
    codes = {code for value, code in coded if (value in listed) == (condition.operator == "in")}
    return Literal(number, SET, 0, sum(1 << code for code in codes))


def as_bodies(premises: list[tuple[Condition, ...]], columns: list[Column], table: Encoded, width: float) -> list[Body]:
    """With a ramp around each threshold, unless `width` is 0."""
    numbers: dict[str, list[int]] = {name: [] for name in table.names}
    for number, column in enumerate(columns):
        numbers[table.names[column.feature]].append(number)
    found = (
        (_literal(each, at, columns[at], table, width) for each in premise for at in numbers[each.feature])
        for premise in premises
    )
    return [tuple(filter(None, literals)) for literals in found]


def as_seeds(premises: list[tuple[Condition, ...]], columns: list[Column], table: Encoded, width: float) -> list[Body]:
    """Each rule, and each of its conditions alone."""
    bodies = as_bodies(premises, columns, table, width)
    return list(filter(None, dict.fromkeys(seed for body in bodies for seed in (body, *zip(body, strict=True)))))
