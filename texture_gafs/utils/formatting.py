"""How a value is written as text, and which spellings mean the same."""

import re
from typing import Any

Value = bool | int | float | str
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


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


def counted(number: int, noun: str) -> str:
    """As in 1 rule and 1,200 rules."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def printable(text: str) -> str:
    """Control characters in a user's names or cells are shown, so that no terminal or page obeys them."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)
