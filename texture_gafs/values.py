"""How a value is written as text, and which spellings mean the same."""

import re
from typing import Any

Value = bool | int | float | str

# Among numbers, all of these mean that there is none. In a column of text, any of them might be a category.
MISSING_SPELLINGS = frozenset(
    {"?", "na", "n/a", "n.a.", "#n/a", "nan", "null", "\\n", "none", "<na>", "missing", "-", "--", "–", "—", "."}
    | {"#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
)


def as_text(value: Any) -> str:
    """A value as a spreadsheet would show it, in full: the number 3.0 is the code 3."""
    if isinstance(value, bool):
        return str(value).upper()
    return "" if value is None else repr(float(value)).removesuffix(".0") if isinstance(value, float) else str(value)


def show(value: Value) -> str:
    """A name or value on one line: a number in full, and text as it is unless that would mislead."""
    text = as_text(value) if isinstance(value, float) else str(value)
    return text if text and text.isprintable() and text == text.strip() else repr(text)


def rounded(number: float, digits: int = 4) -> str:
    """To a few figures, with no exponent at everyday sizes."""
    return as_text(float(f"{number:.{digits}g}"))


def word(text: str) -> str:
    """What spellings of one value share. Letter case tells apart only short codes, such as Aa and aa."""
    return text.casefold() if len(text) > 2 or text.casefold() in ("no", "ok") else text


def aligned(rows: list[list[str]]) -> list[str]:
    """Lines of a table: its first column to the left, and the others to the right."""
    first, *widths = (max(map(len, cells)) for cells in zip(*rows, strict=True))
    return ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows]


def label_key(label: str) -> str:
    """1 and 1.0 are one class, but 007 and 7 are two."""
    return label.replace(",", ".").rstrip("0").rstrip(".") if re.fullmatch(r"-?\d+[.,]0+", label) else word(label)
