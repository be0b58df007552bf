"""Are real clustered, ordered and independent tables split sensibly? python -m benchmarks.field_tables FOLDER

FOLDER holds the tables and an index.csv of file, target, drop, structure (groups, time or independent) and column.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.measuring import print_table
from texture_gafs import workflows

HIDDEN_ID = "q7"


def read(folder: Path, entry: Any) -> pd.DataFrame:
    """With its id, if it has one, under a meaningless name and recoded as integers."""
    table = pd.read_csv(folder / entry.file, sep=None, engine="python")
    table = table.drop(columns=[name for name in entry.drop.split(",") if name]).dropna(subset=entry.target)
    if entry.structure != "groups":
        return table
    numbers = pd.factorize(table[entry.column], sort=True)[0] + 1
    return table.assign(**{entry.column: numbers}).rename(columns={entry.column: HIDDEN_ID})


def entries(folder: Path) -> list[Any]:
    return list(pd.read_csv(folder / "index.csv").fillna("").itertuples())


def by_strongest_column(table: pd.DataFrame, target: str) -> pd.DataFrame:
    ranks = pd.Series(pd.factorize(table[target], sort=True)[0], table.index)
    numbers = table.drop(columns=[target, "rownames"], errors="ignore").select_dtypes("number")
    return table.sort_values(numbers.corrwith(ranks).abs().idxmax(), kind="stable")


def _trials(folder: Path) -> Iterator[tuple[str, pd.DataFrame, str, dict[str, Any]]]:
    for entry in entries(folder):
        table = read(folder, entry)
        if entry.structure == "groups":
            yield entry.file, table, entry.target, {"groups": HIDDEN_ID}
        elif entry.structure == "time":
            yield entry.file, table.assign(rownames=np.arange(len(table))), entry.target, {"time": "rownames"}
        else:
            yield entry.file, table, entry.target, {"shuffle": True}
            yield f"{entry.file}, sorted", by_strongest_column(table, entry.target), entry.target, {"shuffle": True}


def main(folder: Path) -> None:
    rows = []
    for name, table, target, right_option in _trials(folder):
        found = workflows.load(table, target=target)
        right = workflows.load(table, target=target, **right_option)
        if "shuffle" in right_option and found.groups is None and found.times is None:
            continue  # the same splits, and so the same estimate and model
        rows.append([name, *(f"{workflows.fit(each, n_jobs=-1).estimate.accuracy:.3f}" for each in (found, right))])
    print_table(("Accuracy or R²", "By default", "With the right option"), rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
