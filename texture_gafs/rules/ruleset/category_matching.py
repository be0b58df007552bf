"""Which of a categorical feature's values a cell holds."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any

from texture_gafs.datatypes.cells import MISSING_SPELLINGS, read_number, tidy
from texture_gafs.rules.ruleset.schema import Description
from texture_gafs.utils.formatting import as_text, word

MISSING = -1

_DECIMAL = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_TRUTHS = (("false", "true"), ("no", "yes"), ("f", "t"), ("n", "y"))


def is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType" or value != value


def _unpadded(number: str) -> str:
    return number.rstrip("0").rstrip(".") if "." in number else number


def _as_imported(text: str) -> list[str]:
    """What becomes of a numeric code in a column of numbers: 3 is 3.0 there, and 1.50 is 1.5."""
    if text.lstrip("-").isdigit():
        return [f"{text}.0"]
    number = read_number(text, ".") if text.lstrip("-").replace(".", "", 1).isdigit() else None
    return [] if number is None else [repr(number), as_text(number)]


def _as_booleans(codes: dict[str, int]) -> dict[str, int]:
    """What becomes of yes and no, or the like, in a column of booleans."""
    words = {text.lower(): code for text, code in codes.items()}
    for no, yes in _TRUTHS:
        if set(words) <= {no, yes}:
            spelt = {"false": no, "0": no, "true": yes, "1": yes}
            return {alias: words[text] for alias, text in spelt.items() if text in words}
    return {}


def with_decomposed_accents(codes: dict[str, int]) -> dict[str, int]:
    """For the exports, which cannot normalise text."""
    return {unicodedata.normalize("NFD", text): code for text, code in codes.items()} | codes


@dataclass(frozen=True)
class Spelling:
    """A code is a position in the vocabulary, its length for any other value, or MISSING.

    A cell is looked up as it is in `values`, then as tidy text in `exact`, then without its letter case in `folded`.
    Last, a decimal that a database or a spreadsheet has padded with zeros is looked up without them in `numbers`.
    """

    values: dict[Any, int]
    exact: dict[str, int]
    folded: dict[str, int]
    numbers: dict[str, int]

    @classmethod
    def of(cls, ruleset: Description, feature: str) -> "Spelling":
        values = {value: code for code, value in enumerate(ruleset.vocabularies[feature])}
        written = {as_text(value): code for value, code in values.items()}
        tidied = {tidy(text): code for text, code in reversed(written.items())}
        imported = {alias: code for text, code in tidied.items() for alias in _as_imported(text)}
        folded = _as_booleans(tidied) | {"": MISSING, "?": MISSING}
        # Without the list of all training values, another spelling might have been a value of its own.
        if feature in ruleset.categories:
            folded |= dict.fromkeys(sorted(MISSING_SPELLINGS), MISSING)
            folded |= {
                text.casefold(): code for text, code in reversed(tidied.items()) if word(text) == word(text.swapcase())
            }
        numbers = {_unpadded(text): code for text, code in reversed(tidied.items()) if _DECIMAL.fullmatch(text)}
        return cls(values, imported | tidied | written, folded, numbers)

    @property
    def other(self) -> int:
        return len(self.values)

    def code(self, value: Any) -> int:
        if is_missing(value):
            return MISSING
        if isinstance(value, str | int | float) and value in self.values:
            return self.values[value]
        text = tidy(as_text(value))
        by_number = self.numbers.get(_unpadded(text), self.other) if "." in text and text.endswith("0") else self.other
        return self.exact.get(text, self.folded.get(text.casefold(), by_number))
