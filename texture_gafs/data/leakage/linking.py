"""From pairs of examples to groups."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from texture_gafs.data.leakage.constants import LEAKAGE


def graph_of(pairs: np.ndarray, n_rows: int) -> Any:
    return coo_array((np.ones(pairs.shape[1], bool), pairs), (n_rows, n_rows)).tocsr()


def linked(pairs: np.ndarray, n_rows: int) -> np.ndarray:
    """A number for each row, shared by those that `pairs` (2 × links) join, directly or through others."""
    return connected_components(graph_of(pairs, n_rows), directed=False)[1]


def joined(keys: list[Any]) -> np.ndarray | None:
    """Rows that agree on any key share a number. A key that is None, or a missing value in one, joins nothing."""
    pairs = []
    for key in (key for key in keys if key is not None):
        numbers = pd.factorize(key)[0]
        rows = np.arange(len(key))
        _, first_rows, places = np.unique(numbers, return_index=True, return_inverse=True)
        pairs.append([rows, np.where(numbers < 0, rows, first_rows[places])])
    return linked(np.hstack(pairs), len(pairs[0][0])) if pairs else None


def can_be_split(groups: np.ndarray) -> bool:
    """Whether no group holds more than a third of the rows."""
    return bool(pd.Series(groups).value_counts().max() <= len(groups) / 3)


def joined_while_splittable(keys: list[Any]) -> np.ndarray | None:
    """Like `joined`, but a later key is passed over if it would chain most rows into one group."""
    groups = None
    for key in (key for key in keys if key is not None):
        wider = joined([groups, key])
        if groups is None or (wider is not None and can_be_split(wider)):
            groups = wider
    return groups


def classes_span_groups(groups: np.ndarray, labels: np.ndarray) -> bool:
    """Whether classes are spread over several groups each. A class that is one cluster is just a class."""
    counts = pd.Series(1.0, pd.MultiIndex.from_arrays([labels, groups])).groupby(level=[0, 1]).sum()
    effective = counts.groupby(level=0).sum() ** 2 / np.square(counts).groupby(level=0).sum()
    return bool(effective.quantile(0.25, interpolation="lower") >= LEAKAGE.groups_a_class)


def agreement(one: np.ndarray, other: np.ndarray) -> float:
    """Cohen's kappa: 1 if the labels are the same, and 0 if they agree by chance."""
    count = max(one.max(), other.max()) + 1
    chance = np.bincount(one, minlength=count) @ np.bincount(other, minlength=count) / len(one) ** 2
    return float((np.mean(one == other) - chance) / max(1 - chance, 1e-9))
