"""A table, whose columns are the features."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from texture_gafs.inputs.described import Described


@dataclass(frozen=True)
class TableInput:
    """How the training table was written.

    Attributes
    ----------
    decimal, delimiter : the file's, where it showed them
    missing : its spellings of a missing value
    """

    kind: Literal["table"]
    target: str
    decimal: Literal[".", ","] | None
    delimiter: str | None
    missing: tuple[str, ...]

    def describe(self, X: Any, names: list[str], measurements: Any = None) -> Described:
        return Described(X)

    def restricted(self, names: list[str]) -> Self:
        return self

    def meaning(self, name: str) -> str:
        return ""

    def method(self) -> list[str]:
        return []
