"""Text cells to numbers, as spreadsheets in different countries write them. Arrow rounds every digit correctly."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from texture_gafs.values import MISSING_SPELLINGS

AMBIGUOUS = "?"
_SPACES = "[ \u00a0\u202f'’]"
_SIGNS = rf"{_SPACES}?[$€£¥₹%]{_SPACES}?"
_PLAINLY_DECIMAL = re.compile(r"-?\d+([.,])(\d\d?|\d{4,})")
_DIGIT = re.compile(r"\d")
_WHOLE, _BARE = re.compile(r"0|-?[1-9]\d*"), re.compile(r"-?\d+([.,]\d+)?([eE][+-]?\d+)?")
_TRIAL = 256
_HEAD = 6  # cells that usually settle a question about a whole column
_MISSING = pa.array(sorted({"", *MISSING_SPELLINGS}), pa.large_string())


def flags(array: pa.Array) -> np.ndarray:
    return array.fill_null(False).to_numpy(zero_copy_only=False)


def _matches(text: pa.Array, pattern: str) -> np.ndarray:
    return flags(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def is_missing(text: pa.Array) -> np.ndarray:
    return flags(pc.is_in(pc.utf8_lower(pc.utf8_trim_whitespace(text)).fill_null(""), _MISSING))


def _chunks(text: pa.Array) -> list[pa.Array]:
    return [chunk for chunk in getattr(text, "chunks", [text]) if len(chunk)]


def _layout(chunk: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Where each cell starts and the last one ends, and the bytes that those positions refer to."""
    _, offsets, content = chunk.buffers()
    starts = np.frombuffer(offsets, np.int64)[chunk.offset : chunk.offset + len(chunk) + 1]
    return starts, np.frombuffer(content or b"\0", np.uint8)


def distinct(text: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The different cells, and each row's position among them."""
    encoded = text.dictionary_encode()
    encoded = encoded.combine_chunks() if isinstance(encoded, pa.ChunkedArray) else encoded
    return encoded.dictionary, encoded.indices


def has_digits(text: pa.Array) -> bool:
    return any(cell and _DIGIT.search(cell) for cell in text.to_pylist())


def _has_leading_zero(chunk: pa.Array) -> bool:
    starts, content = _layout(chunk)
    return bool(((content.take(starts[:-1], mode="clip") == ord("0")) & (np.diff(starts) > 1)).any())


def are_padded_codes(text: pa.Array) -> bool:
    """Digits alone, some with a leading zero, as in postcodes."""
    if any(cell and not cell.isdigit() and cell.lower() not in MISSING_SPELLINGS for cell in text[:_HEAD].to_pylist()):
        return False
    return any(map(_has_leading_zero, _chunks(text))) and bool((_matches(text, r"\d+") | is_missing(text)).all())


def _pattern(decimal: str) -> str:
    mark, thousands = (r"\.", ",") if decimal == "." else (",", r"\.")
    grouped = rf"[1-9]\d{{0,2}}(?:(?:{thousands}|{_SPACES})\d{{3}})+|[1-9]\d?(?:{thousands}\d\d)+{thousands}\d{{3}}"
    return rf"[+-]?(?:(?:{grouped}|\d+)(?:{mark}\d*)?|{mark}\d+)(?:[eE][+-]?\d+)?"


def _bare(text: pa.Array) -> pa.Array:
    """Without padding, currency and per cent signs, and with a plain minus."""
    text = pc.replace_substring(pc.replace_substring_regex(pc.utf8_trim_whitespace(text), _SIGNS, ""), "−", "-")
    return pc.replace_substring_regex(text, r"^(?:\((.+)\)|([\d.,]+)-)$", r"-\1\2")


def bare_kind(cells: Sequence[str]) -> tuple[str | None, frozenset[str]] | None:
    """If these are bare numbers that leave no doubt: their decimal mark, None if whole, and the missing spellings."""
    missing = frozenset(cell for cell in cells if cell.lower() in MISSING_SPELLINGS)
    known = [cell for cell in cells if cell and cell not in missing]
    if known and all(map(_WHOLE.fullmatch, known)):
        return None, missing
    mark = next((found[1] for cell in known if (found := _PLAINLY_DECIMAL.fullmatch(cell))), None)
    return (mark, missing) if mark and all(map(_BARE.fullmatch, known)) else None


def _bare_numbers(text: pa.Array, decimal: str) -> np.ndarray:
    """NaN throughout unless every cell is a bare number or missing."""
    if decimal == "," and pc.any(pc.match_substring(text, ".")).as_py():
        return np.full(len(text), np.nan)
    text = text if decimal == "." else pc.replace_substring(text, ",", ".")
    for has_missing in (False, True):
        with suppress(pa.ArrowInvalid):
            # A cast that fails is slow to say so, so the first cells are tried first.
            for part in (text[:_TRIAL], text):
                numbers = (pc.if_else(is_missing(part), None, part) if has_missing else part).cast(pa.float64())
            return numbers.to_numpy(zero_copy_only=False)
    return np.full(len(text), np.nan)


def _formatted_numbers(text: pa.Array, decimal: str) -> np.ndarray:
    cells, positions = distinct(text)
    bare = _bare(cells)
    # A spreadsheet that shows 12% holds 0.12, and a model must get the same from xlsx and from CSV.
    digits = pc.replace_substring_regex(bare, rf"{_SPACES}|[{',' if decimal == '.' else '.'}]", "")
    digits = pc.if_else(
        _matches(cells, "[^eE]*%[^eE]*"), pc.replace_substring_regex(digits, "^(.*)$", r"\1e-2"), digits
    )
    found = pc.if_else(_matches(bare, _pattern(decimal)), pc.replace_substring(digits, ",", "."), None)
    return found.cast(pa.float64()).take(positions).to_numpy(zero_copy_only=False)


def to_numbers(text: pa.Array, decimal: str) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The numbers, the rows that are neither finite nor missing, and the spellings of those that are missing."""
    numbers = _bare_numbers(text, decimal)
    others = np.flatnonzero(~np.isfinite(numbers))
    if len(others) == text.null_count:
        return numbers, others[:0], []
    cells, positions = distinct(text if len(others) == len(text) else text.filter(~np.isfinite(numbers)))
    positions, is_word = positions.fill_null(-1).to_numpy(), ~is_missing(cells)
    if is_word.any():
        numbers = numbers.copy()
        numbers[others] = np.append(_formatted_numbers(cells, decimal), np.nan)[positions]
    is_other = np.append(is_word, False)[positions] & ~np.isfinite(numbers[others])
    return numbers, others[is_other], cells.filter(~is_word).to_pylist()


def decimal_evidence(text: pa.Array) -> tuple[str | None, int]:
    """The decimal mark that a column shows, or None. Or `AMBIGUOUS` and the row of a cell such as 1,234."""
    marks = {found[1] for cell in text[:_HEAD].to_pylist() if (found := _PLAINLY_DECIMAL.fullmatch(cell or ""))}
    if len(marks) == 1:
        return marks.pop(), 0
    if not any((_layout(chunk)[1] | 2 == ord(".")).any() for chunk in _chunks(text)):  # a comma is a point less 2
        return None, 0
    cells, positions = distinct(text)
    point, comma = (_matches(_bare(cells), _pattern(mark)) for mark in ".,")
    n_points, n_commas = (point & ~comma).sum(), (comma & ~point).sum()
    if n_points or n_commas:
        return "." if n_points >= n_commas else ",", 0
    doubtful = np.flatnonzero(point & _matches(cells, ".*[.,].*"))
    return (AMBIGUOUS, positions.index(int(doubtful[0])).as_py()) if len(doubtful) else (None, 0)


def are_measurements(numbers: np.ndarray, n_texts: int, texts: Sequence[str]) -> bool:
    """Whether a column of these finite numbers and these distinct other cells is measured, and not codes."""
    if all(re.fullmatch(r"[+-]?(inf(inity)?|∞)|[<>≤≥]=? ?[+-]?[\d.,]+", text, re.IGNORECASE) for text in texts):
        return len(numbers) > 0
    units = [re.fullmatch(r"[+-]?\d+(?:[.,]\d+ ?| )([^\d\s]{1,5})", text) for text in texts[:1000]]
    if len(units) > 10 and np.mean([unit is not None for unit in units]) > 0.8:
        return len({unit[1] for unit in units if unit}) <= 3
    n_distinct, has_fractions = len(np.unique(numbers)), (numbers % 1 != 0).any()
    n_codes = sum(bool(re.match(r"[^\W\d].*\d", text)) for text in texts)
    if not (n_distinct > 10 or has_fractions) or n_codes > max(len(texts) / 2, 2):
        return False
    return len(numbers) > 2 * n_texts or len({re.sub(r"[\d.,]", "", text) for text in texts}) <= min(5, n_distinct)
