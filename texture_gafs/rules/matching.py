"""How well rows match conditions. Only the columns that the conditions name are read."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from texture_gafs.errors import InputError
from texture_gafs.rules.conditions import Condition, show
from texture_gafs.rules.encoding import Value, as_categories, as_numbers, as_table, column_at

_BLOCK_ROWS = 32_768


class Block:
    """Some rows of a table, ready to be tested."""

    def __init__(self, table: pd.DataFrame | np.ndarray, position_of: dict[str, int], start: int) -> None:
        self.rows = slice(start, min(start + _BLOCK_ROWS, len(table)))
        self._table = table.iloc[self.rows] if isinstance(table, pd.DataFrame) else table[self.rows]
        self._position_of = position_of
        self._numbers: dict[str, np.ndarray] = {}
        self._categories: dict[str, tuple[np.ndarray, tuple[Value, ...]]] = {}

    def __len__(self) -> int:
        return len(self._table)

    def _column(self, name: str) -> Any:
        return column_at(self._table, self._position_of[name])

    def _number_column(self, name: str) -> np.ndarray:
        if name not in self._numbers:
            self._numbers[name] = as_numbers(self._column(name), name)
        return self._numbers[name]

    def _test(self, condition: Condition) -> tuple[np.ndarray, np.ndarray | bool]:
        """Which rows meet the condition, and which cannot tell because their value is missing."""
        name = condition.feature
        if condition.is_numeric:
            numbers = self._number_column(name)
            met = numbers > condition.threshold if condition.operator == ">" else numbers <= condition.threshold
            return met, np.isnan(numbers)
        if condition.is_nominal:
            if name not in self._categories:
                self._categories[name] = as_categories(self._column(name))
            positions, found = self._categories[name]
            listed, wanted = set(condition.values), condition.operator == "in"
            # A file gives the code 3 as text, and a program may then give it as a number.
            is_listed = (value in listed or (not isinstance(value, str) and show(value) in listed) for value in found)
            return np.array([*(each == wanted for each in is_listed), False])[positions], positions < 0
        return np.asarray(pd.isna(self._column(name))) == (condition.operator == "is missing"), False

    def meets(self, conditions: Iterable[Condition]) -> np.ndarray:
        met = np.ones(len(self), bool)
        for condition in conditions:
            met &= self._test(condition)[0]
        return met

    def match(self, conditions: Iterable[Condition], near: float, unknown: float) -> np.ndarray:
        """The product of the conditions' scores."""
        match = np.ones(len(self))
        for condition in conditions:
            met, is_missing = self._test(condition)
            missed: Any = condition.floor
            if condition.is_numeric:
                distance = np.abs(self._number_column(condition.feature) - condition.threshold)
                with np.errstate(over="ignore"):
                    missed = np.maximum(condition.floor, near - distance * (1.0 / condition.reach))
            match *= np.where(is_missing, max(unknown, condition.floor), np.where(met, 1.0, missed))
        return match


def blocks(X: Any, names: Sequence[str], needed: Sequence[str]) -> Iterator[Block]:
    """Columns are found by name if X names them, and otherwise by their position in `names`."""
    table = as_table(X)
    if isinstance(table, pd.DataFrame) and all(isinstance(name, str) for name in table.columns):
        names = list(table.columns)
    elif table.shape[1] != len(names):
        raise InputError(f"X has {table.shape[1]} columns, but the rules were induced on {len(names)}.")
    position_of = {name: position for position, name in enumerate(names)}
    for name in needed:
        if name not in position_of:
            raise InputError(f"The rules need a column named {name!r}.")
    for start in range(0, len(table), _BLOCK_ROWS):
        yield Block(table, position_of, start)
