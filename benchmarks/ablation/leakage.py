"""How many real tables are split as they were made, without each kind of candidate and with each constant changed.

structures.csv is model-labelled, from what each table holds. The constants were chosen on its part `tuning`.
"""

from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.ablation.trials import Change, changed, halved_and_doubled, title_of, trials
from benchmarks.field_tables import HIDDEN_ID
from benchmarks.measuring import print_table
from benchmarks.tuning_tables import read
from texture_gafs import workflows
from texture_gafs.data.leakage import candidates
from texture_gafs.data.leakage.constants import LEAKAGE

_STRUCTURES = ("groups", "series", "independent")
_KINDS = ("by_columns", "by_attributes", "by_order", "by_near_copies")
_MOST_LEAKED = 0.03  # of the test rows


def entries(part: str) -> pd.DataFrame:
    return pd.read_csv(Path(__file__).with_name("structures.csv")).fillna("").query("part == @part")


def is_split_as_made(change: Change, entry: dict[str, Any]) -> bool:
    """An id is hidden under a meaningless name, and recoded."""
    table = read(entry["table"]).drop(columns=entry["drop"].split())
    target = entry["target"] or table.columns[-1]
    table = table.dropna(subset=target)
    if entry["id"]:
        table[entry["id"]] = pd.factorize(table[entry["id"]], sort=True)[0] + 1
        table = table.rename(columns={entry["id"]: HIDDEN_ID})
    with changed(LEAKAGE, {name: change[name] for name in change if name not in _KINDS}), ExitStack() as stack:
        for kind in set(change).intersection(_KINDS):
            stack.enter_context(patch.object(candidates, kind, return_value=()))
        dataset = workflows.load(table, target=target)
    if entry["structure"] != "groups":
        return dataset.times is not None if entry["structure"] == "series" else not dataset.split
    ids = table[HIDDEN_ID].to_numpy()
    leaked = [np.isin(ids[test], ids[train]).mean() for train, test in dataset.splits]
    return dataset.times is None and max(leaked) < _MOST_LEAKED


def counts(changes: list[Change], part: str) -> list[list[str]]:
    """For each change, the tables of each structure that are split rightly."""
    listed = entries(part)
    kinds = [(listed.structure == structure).to_numpy() for structure in _STRUCTURES]
    found = trials(is_split_as_made, changes, listed.to_dict("records"))
    return [[f"{is_right[kind].sum()} of {kind.sum()}" for kind in kinds] for is_right in found]


def main(changes: list[Change]) -> None:
    changes = [{}, *(changes or [*({kind: 0} for kind in _KINDS), *halved_and_doubled(LEAKAGE)])]
    rows = (
        [title_of(change) or "no change", *row] for change, row in zip(changes, counts(changes, "tuning"), strict=True)
    )
    print_table(("With", "Clustered", "Series", "Independent"), rows)
