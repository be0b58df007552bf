"""A table, whose columns are the features."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import pandas as pd

from texture_gafs.errors import InputError
from texture_gafs.rules.conditions import Condition
from texture_gafs.values import MISSING_SPELLINGS, as_text, word


@dataclass(frozen=True)
class TableInput:
    """How the training table was written.

    Attributes
    ----------
    values : what each categorical column held
    decimal, delimiter : the file's, where it showed them
    missing : its spellings of a missing value
    """

    kind: Literal["table"]
    target: str
    values: dict[str, list[str]]
    decimal: Literal[".", ","] | None
    delimiter: str | None
    missing: tuple[str, ...]

    def with_all_spellings(self, condition: Condition) -> Condition:
        """So that the exports, which compare text exactly, agree with the model on all that training saw."""
        if not condition.is_categorical:
            return condition
        words = {word(str(value)) for value in condition.values}
        return replace(condition, values=tuple(each for each in self.values[condition.feature] if word(each) in words))

    def respelt(self, name: str, column: pd.Series) -> pd.Series:
        """In training's spelling: "3" for the number 3, "yes" for "YES", and None for an NA that was no category."""
        alike = {word(value): value for value in self.values[name]}

        def spelling(value: Any) -> str | None:
            text = as_text(value).strip()
            is_missing = not text or text in self.missing or text.lower() in MISSING_SPELLINGS
            return alike.get(word(text), None if is_missing else text)

        positions, found = pd.factorize(column)
        return pd.Series([*map(spelling, found.tolist()), None], dtype=object).take(positions).set_axis(column.index)

    def unseen(self, name: str, column: pd.Series) -> list[str]:
        return sorted(set(self.respelt(name, column).dropna()) - set(self.values[name]))

    def features(self, X: Any, names: list[str]) -> pd.DataFrame:
        X = X.to_pandas() if hasattr(X, "to_pandas") else X
        if not isinstance(X, pd.DataFrame):
            raise InputError("This model finds its columns by name, so give it a DataFrame.")
        for name in names:
            if (count := list(X.columns).count(name)) != 1:
                raise InputError(f"The rules need one column named {name!r}; the table has {count}.")
        columns = {name: self.respelt(name, X[name]) if name in self.values else X[name] for name in names}
        return pd.DataFrame({name: column.reset_index(drop=True) for name, column in columns.items()})

    def restricted(self, names: list[str]) -> Self:
        return replace(self, values={name: found for name, found in self.values.items() if name in names})
