"""Text cells to numbers, as spreadsheets in different countries write them."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

_MISSING = {
    "",
    "?",
    "na",
    "n/a",
    "#n/a",
    "nan",
    "null",
    "none",
    "-",
    "--",
    "–",
    "—",
    ".",
    "<na>",
    "#div/0!",
    "#value!",
    "#num!",
}
_SIGNS = "[$€£¥%]"
_SPACES = "[ \u00a0\u202f'’]"


def is_missing(cells: pd.Series) -> pd.Series:
    return cells.str.lower().isin(_MISSING)


def are_padded_codes(cells: pd.Series) -> bool:
    """Digits alone, some with a leading zero, as in postcodes."""
    return bool(cells.str.match(r"0\d").any() and (cells.str.fullmatch(r"\d+") | is_missing(cells)).all())


def carry_a_unit(cells: pd.Series) -> bool:
    """Many different numbers, such as 8.5 mm, that all end in the same short word."""
    units = cells.iloc[:1000].drop_duplicates().str.extract(r"^[+-]?\d+(?:[.,]\d+ ?| )([^\d\s]{1,5})$")[0]
    return bool(len(units) > 10 and units.notna().mean() > 0.8 and units.nunique() == 1)


def _pattern(decimal: str) -> str:
    mark, thousands = (r"\.", ",") if decimal == "." else (",", r"\.")
    grouped = rf"[1-9]\d{{0,2}}(?:(?:{thousands}|{_SPACES})\d{{3}})+"
    return rf"[+-]?(?:(?:{grouped}|\d+)(?:{mark}\d*)?|{mark}\d+)(?:[eE][+-]?\d+)?"


def _bare(cells: pd.Series) -> pd.Series:
    """Without currency and per cent signs, and with a plain minus."""
    cells = cells.str.replace(rf"{_SPACES}?{_SIGNS}{_SPACES}?", "", regex=True).str.replace("−", "-")
    return cells.str.replace(r"^\((.+)\)$", r"-\1", regex=True)


def to_numbers(cells: pd.Series, decimal: str) -> pd.Series:
    """NaN where a cell is no number."""
    is_number = cells.str.fullmatch(r"[+-]?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?" if decimal == "." else r"[+-]?\d+")
    if not is_number.all():
        # A spreadsheet that shows 12% holds 0.12, and a model must get the same from xlsx and from CSV.
        is_percentage = cells.str.contains("%") & ~cells.str.contains("[eE]")
        cells = _bare(cells)
        cells = cells.where(~is_percentage, cells + "e-2")
        is_number = cells.str.fullmatch(_pattern(decimal))
        cells = cells.str.replace(rf"{_SPACES}|[{',' if decimal == '.' else '.'}]", "", regex=True).str.replace(
            ",", "."
        )
    # Arrow rounds correctly; pandas' own parser can be off in the last digit.
    numbers = cells.where(is_number).astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
    return pd.Series(numbers, index=cells.index, name=cells.name)


def decimal_evidence(columns: Iterable[pd.Series]) -> tuple[int, int, tuple[str, int, str] | None]:
    """How many cells can only have a decimal point, how many only a comma, and a cell like 1,234 if any."""
    n_points, n_commas, doubtful = 0, 0, None
    for column in columns:
        cells = _bare(column.iloc[:: max(len(column) // 2000, 1)])
        point, comma = cells.str.fullmatch(_pattern(".")), cells.str.fullmatch(_pattern(","))
        if 2 * (point | comma).sum() > (~is_missing(cells)).sum():
            n_points, n_commas = n_points + (point & ~comma).sum(), n_commas + (comma & ~point).sum()
            both = point & comma & cells.str.contains(",")
            if doubtful is None and both.any():
                doubtful = str(column.name), int(both.idxmax()), str(cells[both.idxmax()])
    return n_points, n_commas, doubtful
