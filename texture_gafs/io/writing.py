"""A table as CSV that a spreadsheet will read as intended."""

import re

import pandas as pd

_FORMULA = re.compile(r"\s*[=+@-].|[\t\r]", re.DOTALL)
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d+)?")


def _as_text(cell: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def to_csv(frame: pd.DataFrame) -> str:
    texts = {name: column.map(_as_text) for name, column in frame.items() if column.dtype.kind not in "fiub"}
    return pd.DataFrame(dict(frame.items()) | texts).rename(columns=_as_text).to_csv(index=False, lineterminator="\n")
