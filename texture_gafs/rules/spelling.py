"""Which of a categorical feature's values a cell holds."""

from dataclasses import dataclass
from typing import Any

from texture_gafs.rules.description import Description
from texture_gafs.values import MISSING_SPELLINGS, as_text, word

MISSING = -1
_TRUTHS = (("false", "true"), ("no", "yes"), ("f", "t"), ("n", "y"))


def is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType" or value != value


@dataclass(frozen=True)
class Spelling:
    """A code is a position in the vocabulary, its length for any other value, or MISSING.

    A cell is looked up as it is, then as trimmed text in `exact`, then in lower case in `folded`.
    """

    values: dict[Any, int]
    exact: dict[str, int]
    folded: dict[str, int]

    @classmethod
    def of(cls, ruleset: Description, feature: str) -> "Spelling":
        vocabulary = ruleset.vocabularies[feature]
        values = {value: code for code, value in enumerate(vocabulary)}
        exact = {as_text(value): code for value, code in values.items()}
        folded = {text.lower(): code for text, code in reversed(exact.items()) if word(text) == word(text.swapcase())}
        return cls(
            values,
            exact,
            dict.fromkeys(("", *sorted(MISSING_SPELLINGS)), MISSING) | folded if feature in ruleset.categories else {},
        )

    def code(self, value: Any) -> int:
        if is_missing(value):
            return MISSING
        if isinstance(value, str | int | float) and value in self.values:
            return self.values[value]
        text = as_text(value).strip() if self.folded else as_text(value)
        return self.exact.get(text, self.folded.get(text.lower(), len(self.values)))

    def for_databases(self) -> "Spelling":
        """With what an import makes of text: 3.0 for 3, a boolean for yes or no, and an empty text for none."""
        exact = {f"{text}.0": code for text, code in self.exact.items() if text.lstrip("-").isdigit()} | self.exact
        words = {text.lower(): code for text, code in self.exact.items()}
        aliases = {"": MISSING}
        for no, yes in _TRUTHS:
            if set(words) <= {no, yes}:
                spelt = {"false": no, "0": no, "true": yes, "1": yes}
                aliases |= {alias: words[text] for alias, text in spelt.items() if text in words}
        return Spelling(self.values, exact, aliases | self.folded)
