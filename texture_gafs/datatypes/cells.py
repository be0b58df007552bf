"""How a table's cell becomes a value. The file readers, `Model.predict` and every export start from this module."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from texture_gafs.errors import InputError

DecimalMark = Literal[".", ","]

# Among numbers, all of these mean that there is none. In a column of text, any of them might be a category.
MISSING_SPELLINGS = frozenset(
    {"?", "na", "n/a", "n.a.", "#n/a", "nan", "null", "\\n", "none", "<na>", "missing", "-", "--", "–", "—", "."}
    | {"#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
)
# Spreadsheets leave these in cells, where nobody can see them.
INVISIBLE_CHARACTERS = {"\u00a0": " ", "\u202f": " ", "\u200b": "", "\ufeff": ""}
CURRENCY_SIGNS = "$€£¥₹"
_TO_VISIBLE = str.maketrans(INVISIBLE_CHARACTERS)
_CELLS_OF_EVIDENCE = 1000


@dataclass(frozen=True)
class CellFormat:
    """How the training table wrote its cells, which is how an export reads them.

    Attributes
    ----------
    decimal : {".", ","}
        The decimal mark.
    grouped : tuple of str
        The features that were written with a thousands mark. Only there is 1,234 known to be over a thousand.
    exceptions : tuple of str
        The features that were written with the other decimal mark.
    headers : dict
        The header of each feature's column, where it differs from the feature's name by its spaces.
    """

    decimal: DecimalMark = "."
    grouped: tuple[str, ...] = ()
    exceptions: tuple[str, ...] = ()
    headers: dict[str, str] = field(default_factory=dict)

    def header(self, feature: str) -> str:
        return self.headers.get(feature, feature)

    def one_decimal_mark(self) -> DecimalMark:
        """For an export, which reads all its columns alike."""
        if self.exceptions:
            raise InputError(
                f"The training table wrote {self.exceptions[0]!r} with another decimal mark than its other columns, "
                "so an export might misread it. Save the table with one mark, and fit again."
            )
        return self.decimal

    def restricted(self, features: Iterable[str]) -> "CellFormat":
        features = list(features)
        return CellFormat(
            decimal=self.decimal,
            grouped=tuple(name for name in features if name in self.grouped),
            exceptions=tuple(name for name in features if name in self.exceptions),
            headers={name: self.headers[name] for name in features if name in self.headers},
        )


def tidy(text: str) -> str:
    """With one kind of space between words, none around them, and one way to write each accent."""
    if text.isascii():
        return text.strip()
    return unicodedata.normalize("NFC", text.translate(_TO_VISIBLE).strip())


def column_name(header: str) -> str:
    return " ".join(tidy(header).split())


def column_key(header: str) -> str:
    """What the headers of one column share, whatever their letter case and spacing."""
    return column_name(header.replace("_", " ")).casefold()


def is_missing_number(text: str) -> bool:
    text = tidy(text).lower()
    return not text or text in MISSING_SPELLINGS


def read_category(text: str) -> str | None:
    """None if the cell is empty. A spreadsheet may write the code 3 as 3.0."""
    text = tidy(text)
    if text in ("", "?"):
        return None
    return text.removesuffix(".0") if re.fullmatch(r"-?[0-9]+\.0", text) else text


# The Python export holds this function's source, so it must need no import and no name from this module.
def read_number(text: str, decimal: str) -> float | None:
    """The number that a spreadsheet shows as this text, or None if it is no finite number."""
    for character, plain in (("\u00a0", " "), ("\u202f", " "), ("\u200b", ""), ("\ufeff", ""), ("\u2212", "-")):
        text = text.replace(character, plain)
    text = text.strip()
    signs = []
    if text.startswith("(") and text.endswith(")"):  # as accountants write a negative amount
        signs.append("-")
        text = text[1:-1]
    marks = "+-%$\u20ac\u00a3\u00a5\u20b9 "
    body = text.strip(marks)
    around = text.replace(body, "", 1).replace(" ", "")
    signs += [mark for mark in around if mark in "+-"]
    units = [mark for mark in around if mark not in "+-"]
    if len(signs) > 1 or len(units) > 1 or "+" in text[text.index(body) + len(body) :]:
        return None

    mantissa, has_exponent, exponent = body.lower().partition("e")
    whole, _, fraction = mantissa.partition(decimal)
    for thousands_mark in ("," if decimal == "." else ".", "'", "\u2019"):
        whole = whole.replace(thousands_mark, " ")
    first, *others = whole.split(" ")
    if others:
        lengths = [len(group) for group in others]
        is_western = 1 <= len(first) <= 3 and set(lengths) == {3}
        is_indian = 1 <= len(first) <= 2 and set(lengths[:-1]) == {2} and lengths[-1] == 3
        if first.startswith("0") or not (is_western or is_indian):
            return None
    whole = whole.replace(" ", "")
    power = exponent[1:] if exponent.startswith(("+", "-")) else exponent
    if not (body.replace("\u2019", "").isascii() and (whole + fraction).isdigit()):
        return None
    if has_exponent and not (power.isdigit() and len(power) <= 3):
        return None
    # A spreadsheet that shows 12% holds 0.12.
    scale = int(exponent or 0) - (2 if "%" in units else 0)
    number = float(f"{''.join(signs)}{whole}.{fraction}e{scale}")
    return number if abs(number) < float("inf") else None


def is_ambiguous(text: str) -> bool:
    """Whether a cell is one number with a decimal point and another with a decimal comma, as 1,234 is."""
    with_point = read_number(text, ".")
    with_comma = read_number(text, ",")
    return with_point is not None and with_comma is not None and with_point != with_comma


def decimal_mark_of(texts: Iterable[str]) -> DecimalMark | None:
    """The decimal mark under which more of these cells are numbers, or None if none of them tells."""
    n_points = 0
    n_commas = 0
    for text in texts:
        fits_point = read_number(text, ".") is not None
        fits_comma = read_number(text, ",") is not None
        if fits_point and not fits_comma:
            n_points += 1
        if fits_comma and not fits_point:
            n_commas += 1
        if n_points + n_commas >= _CELLS_OF_EVIDENCE:
            break
    if not n_points and not n_commas:
        return None
    return "." if n_points >= n_commas else ","
