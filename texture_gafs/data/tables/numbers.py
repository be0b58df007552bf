"""A column of text to numbers. Arrow converts the bare ones, and `cells.read_number` all others."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from texture_gafs.data.tables import arrow
from texture_gafs.datatypes.cells import DecimalMark, decimal_mark_of, is_ambiguous, is_missing_number, read_number

_HEAD = 64  # cells that usually settle a question about a whole column
_MARKED_NUMBER = r"[^\pL]*(?:\d[.,]|[.,]\d)[^\pL]*(?:[eE][^\pL]+)?"


class Numbers(NamedTuple):
    """`unreadable` are the rows that hold neither a finite number nor one of the `missing` spellings."""

    values: np.ndarray
    unreadable: np.ndarray
    missing: list[str]


class DecimalEvidence(NamedTuple):
    """The decimal mark that a column shows or, failing that, the row of a cell such as 1,234 that needs one."""

    mark: DecimalMark | None = None
    ambiguous_row: int | None = None


def _head(text: arrow.Column) -> list[str]:
    return text[:_HEAD].drop_null().to_pylist()


def are_padded_codes(text: arrow.Column) -> bool:
    """Digits alone, some with a leading zero, as in postcodes."""
    if not all(cell.isdigit() or is_missing_number(cell) for cell in _head(text)):
        return False
    with_zero_first = text.filter(pc.starts_with(text, "0"))
    if not arrow.matches(with_zero_first, r"0\d+").any():
        return False
    others = arrow.take(text, np.flatnonzero(~arrow.matches(text, r"\d+")))
    return all(map(is_missing_number, arrow.distinct(others)[0]))


def _bare_numbers(text: arrow.Column, decimal: str) -> np.ndarray:
    """NaN where a cell holds more than digits, a sign, a decimal mark and an exponent."""
    if decimal == "," and not arrow.may_hold(text, "."):
        return _bare_numbers(pc.replace_substring(text, ",", "."), ".")
    if decimal == ".":
        with suppress(pa.ArrowInvalid):
            arrow.to_numbers(text[:_HEAD])  # a long cast is slow to fail
            return arrow.to_numbers(text)
    rows = np.flatnonzero(arrow.matches(text, rf"-?\d+(?:[{decimal}]\d+)?(?:[eE][+-]?\d\d?)?"))
    numbers = np.full(len(text), np.nan)
    numbers[rows] = arrow.to_numbers(pc.replace_substring(arrow.take(text, rows), ",", "."))
    return numbers


def read_numbers(text: arrow.Column, decimal: str) -> Numbers:
    numbers = _bare_numbers(text, decimal)
    rows = np.flatnonzero(~np.isfinite(numbers))
    if len(rows) == text.null_count:
        return Numbers(numbers, rows[:0], [])
    cells, positions = arrow.distinct(arrow.take(text, rows))
    numbers = numbers.copy()
    numbers[rows] = np.array([*(read_number(cell, decimal) for cell in cells), None], float)[positions]
    missing = [is_missing_number(cell) for cell in cells]
    is_missing = np.array([*missing, True])[positions]
    spellings = [cell for cell, is_spelling in zip(cells, missing, strict=True) if is_spelling]
    return Numbers(numbers, rows[np.isnan(numbers[rows]) & ~is_missing], spellings)


def decimal_evidence(text: arrow.Column) -> DecimalEvidence:
    if not arrow.may_hold(text, ".") and not arrow.may_hold(text, ","):
        return DecimalEvidence()
    head = _head(text)
    none_needs_a_comma = not any("," in cell or cell.count(".") > 1 for cell in head)
    if none_needs_a_comma and any(decimal_mark_of([cell]) for cell in head):
        return DecimalEvidence(".")
    if mark := decimal_mark_of(head):
        return DecimalEvidence(mark)
    rows = np.flatnonzero(arrow.matches(text, _MARKED_NUMBER))
    cells, positions = arrow.distinct(arrow.take(text, rows))
    if mark := decimal_mark_of(cells):
        return DecimalEvidence(mark)
    for position, cell in enumerate(cells):
        if is_ambiguous(cell):
            return DecimalEvidence(ambiguous_row=int(rows[np.argmax(positions == position)]))
    return DecimalEvidence()


def has_thousands_marks(text: arrow.Column, decimal: str) -> bool:
    return bool(pc.any(pc.match_substring(text, "," if decimal == "." else ".")).as_py())


def are_measurements(numbers: np.ndarray, n_texts: int, texts: Sequence[str]) -> bool:
    """Whether a column of these finite numbers and these distinct other cells is measured, and not codes."""
    if all(re.fullmatch(r"[+-]?(inf(inity)?|∞)|[<>≤≥]=? ?[+-]?[\d.,]+", text, re.IGNORECASE) for text in texts):
        return len(numbers) > 0
    if any(re.fullmatch(r"[+-]?\d+ ?[$€£¥₹] ?\d\d", text) for text in texts[:1000]):  # 12€50 is a price
        return True
    units = [re.fullmatch(r"[+-]?\d+(?:[.,]\d+ ?| )([^\d\s]{1,5})", text) for text in texts[:1000]]
    if len(units) > 10 and np.mean([unit is not None for unit in units]) > 0.8:
        return len({unit[1] for unit in units if unit}) <= 3
    n_distinct = len(np.unique(numbers))
    has_fractions = (numbers % 1 != 0).any()
    n_codes = sum(bool(re.match(r"[^\W\d].*\d", text)) for text in texts)
    if not (n_distinct > 10 or has_fractions) or n_codes > max(len(texts) / 2, 2):
        return False
    words = {re.sub(r"[\d.,]", "", text) for text in texts}
    return len(numbers) > 2 * n_texts or len(words) <= min(5, n_distinct)
