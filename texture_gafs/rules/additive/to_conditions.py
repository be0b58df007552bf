"""The kernels' literals as conditions, with round numbers and the table's own names and categories."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from texture_gafs.rules.additive._growing import ORDERED
from texture_gafs.rules.additive._literals import FIXED, MISSING_CODE, SET
from texture_gafs.rules.additive.columns import Column
from texture_gafs.rules.additive.drafts import Literal
from texture_gafs.rules.covering._cuts import short_number_between
from texture_gafs.rules.preprocessing.encoding import Encoded
from texture_gafs.rules.ruleset.conditions import Condition, Operator, exact_sum

_MISSING = 1 << MISSING_CODE


class Written(NamedTuple):
    """A condition, and the literal that counts the same."""

    literal: Literal
    condition: Condition


class Writer:
    """`present` holds, for each column, the mask of the codes that occur."""

    def __init__(self, table: Encoded, columns: list[Column], present: list[int], weights: np.ndarray) -> None:
        self._table = table
        self._columns = columns
        self._present = present
        self._weights = weights

    def opposite(self, literal: Literal) -> Literal:
        if literal.kind == SET:
            return literal._replace(sign=-literal.sign, allowed=self._present[literal.column] & ~literal.allowed)
        return literal._replace(sign=-literal.sign, zero=literal.one, one=literal.zero)

    def _with_median(self, literal: Literal, condition: Condition) -> Written:
        """A missing value counts what the median does, to a tenth."""
        median = self._columns[literal.column].typical
        counted = np.clip((median - literal.zero) / (literal.one - literal.zero), 0, 1)
        if_missing = round(float(counted), 1 if condition.is_ramp else 0) + 0.0
        return Written(literal, replace(condition, if_missing=if_missing, is_imputed=True))

    def ramp(self, number: int, zero: float, one: float) -> Written:
        """On the column of that number, between two of the table's own values."""
        column = self._columns[number]
        operator: Operator = ">" if one > zero else "<="
        start, stop = ((end - column.offset) / column.scale for end in (zero, one))
        condition = Condition(
            self._table.names[column.feature], operator, one, reach=abs(exact_sum(one, -zero)), near=1
        )
        return self._with_median(Literal(number, FIXED, 1 if one > zero else -1, 0, zero=start, one=stop), condition)

    def _on_numbers(self, literal: Literal, column: Column) -> Written:
        name = self._table.names[column.feature]
        operator: Operator = ">" if literal.sign > 0 else "<="
        if literal.kind == FIXED:
            values = self._table.values[:, column.feature]
            low = min(literal.zero, literal.one)
            below = np.nanmax(values, where=column.values <= low, initial=-np.inf)
            above = np.nanmin(values, where=column.values > low, initial=np.inf)
            return self._with_median(literal, Condition(name, operator, short_number_between(below, above)))
        digits = -int(np.floor(np.log10(abs(literal.one - literal.zero) * column.scale / 6)))
        zero, one = (round(end * column.scale + column.offset, digits) + 0.0 for end in (literal.zero, literal.one))
        if not 0 < abs(one - zero) < np.inf:  # narrower or wider than a float can say
            return self._with_median(literal._replace(kind=FIXED), Condition(name, operator, one))
        return self.ramp(literal.column, zero, one)

    def _on_levels(self, literal: Literal, column: Column, levels: np.ndarray) -> Condition:
        is_inside = [bool(literal.allowed >> code & 1) for code in range(len(levels))]
        first_above = is_inside.index(not is_inside[0])
        cut = short_number_between(levels[first_above - 1], levels[first_above])
        return Condition(self._table.names[column.feature], "<=" if is_inside[0] else ">", cut)

    def _on_categories(self, literal: Literal, column: Column, code_of: np.ndarray) -> Condition:
        name = self._table.names[column.feature]
        present = self._present[literal.column]
        categories = self._table.categories[column.feature] or ()
        coded = [(value, code) for value, code in zip(categories, code_of.tolist(), strict=True) if present >> code & 1]
        inside = tuple(value for value, code in coded if literal.allowed >> code & 1)
        outside = tuple(value for value, code in coded if not literal.allowed >> code & 1)
        if column.kind == ORDERED and literal.sign < 0:
            return Condition(name, "at most", values=categories[: categories.index(inside[-1]) + 1][::-1])
        if column.kind == ORDERED:
            return Condition(name, "at least", values=categories[categories.index(inside[0]) :])
        # Values too rare for a code of their own share one, which also stands for values never seen.
        takes_others = (
            literal.allowed >> column.other & 1 if present >> column.other & 1 else len(outside) < len(inside)
        )
        return Condition(name, "not in", values=outside) if takes_others else Condition(name, "in", values=inside)

    def _on_codes(self, literal: Literal, column: Column) -> Condition:
        present = self._present[literal.column]
        known = literal.allowed & ~_MISSING
        if known in (0, present & ~_MISSING):
            return Condition(self._table.names[column.feature], "is known" if known else "is missing")
        if column.levels is not None:
            condition = self._on_levels(literal, column, column.levels)
        else:
            assert column.code_of is not None
            condition = self._on_categories(literal, column, column.code_of)
        if present & _MISSING:
            return replace(condition, if_missing=float(literal.allowed >> MISSING_CODE))
        typical = int(column.typical if column.special_codes else np.bincount(column.values, self._weights).argmax())
        return replace(condition, if_missing=float(known >> typical & 1), is_imputed=True)

    def write(self, literal: Literal) -> Written:
        column = self._columns[literal.column]
        if literal.kind == SET:
            return Written(literal, self._on_codes(literal, column))
        return self._on_numbers(literal, column)
