"""Which rows AQ learns from, and how much each counts."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from texture_gafs.errors import InputError
from texture_gafs.rules.encoding import Encoded

_TRAILING_BITS = 32  # of a number, which its unit may have changed


def checked_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}; it needs one weight for each of {n_rows} rows.")
    if (weights < 0).any() or not weights.any():
        raise InputError("Sample weights must not be negative, and must not all be zero.")
    return weights


def class_factors(class_weight: Any, classes: np.ndarray, mass: np.ndarray) -> np.ndarray:
    """A factor for each class, from None, "balanced" or a mapping. `mass` is each class's total weight."""
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        return np.divide(mass.mean(), mass, out=np.zeros(len(mass)), where=mass > 0)
    if not isinstance(class_weight, dict):
        raise InputError(f"class_weight must be None, 'balanced' or a dict; got {class_weight!r}.")
    unknown = set(class_weight) - set(classes.tolist())
    # A fold may lack a class, so a stray key is an error only beside a class that has none.
    if unknown and not set(classes.tolist()) <= set(class_weight):
        raise InputError(f"class_weight names {unknown.pop()!r}, which is not a class.")
    factors = np.array([class_weight.get(label, 1.0) for label in classes.tolist()], float)
    if not (np.all(factors >= 0) and np.isfinite(factors).all() and factors @ mass > 0):
        raise InputError("Class weights must be finite, must not be negative, and must not all be zero.")
    return factors


def as_counts(weights: np.ndarray) -> np.ndarray:
    """Whole numbers are counts of rows already. Other weights only shift the balance."""
    return weights / weights[weights > 0].mean() if np.any(weights % 1 != 0) else weights


def evidence_weights(weights: np.ndarray, labels: np.ndarray, classes: np.ndarray, class_weight: Any) -> np.ndarray:
    """Weights on the scale of row counts, which is what significance is judged on. Class weights keep the total."""
    weights = as_counts(weights)
    if class_weight is None:
        return weights
    shifted = weights * class_factors(class_weight, classes, np.bincount(labels, weights, len(classes)))[labels]
    return shifted * (weights.sum() / shifted.sum())


def sample_rows(
    labels: np.ndarray, weights: np.ndarray, limit: int | None, rng: np.random.RandomState
) -> tuple[np.ndarray, np.ndarray]:
    """About `limit` of the rows that have weight, and their new weights.

    A rare class is thinned less, by a power of two, and weighs less by as much, which keeps the balance.
    """
    rows = np.flatnonzero(weights > 0)
    if limit is None or len(rows) <= limit:
        return rows, weights[rows]
    sizes = np.bincount(labels[rows])
    share = limit / len(rows)
    wanted = limit / (4 * np.count_nonzero(sizes))
    kept = []
    factors = []
    for label in np.flatnonzero(sizes):
        boost = 2.0 ** max(0, np.ceil(np.log2(min(wanted / sizes[label], 1) / share)))
        members = rows[labels[rows] == label]
        count = min(int(np.ceil(sizes[label] * share * boost)), len(members))
        kept.append(np.sort(rng.choice(members, count, replace=False)))
        factors.append(np.full(count, 1 / boost if count < len(members) else share))
    rows = np.concatenate(kept)
    factor = np.concatenate(factors)
    return rows, weights[rows] * factor


def _row_hashes(bits: np.ndarray) -> np.ndarray:
    salts = np.random.default_rng(0).integers(2**63, size=(len(bits), 1), dtype=np.uint64)
    return pd.util.hash_array((bits ^ salts).ravel()).reshape(bits.shape).sum(axis=0)


def distinct_rows(
    table: Encoded, y: np.ndarray, rows: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each different row once, with its copies' weight, in an order that depends on the leading digits alone."""
    cells = np.nan_to_num(np.vstack([table.values.T.take(rows, axis=1), y[rows]]), copy=False, nan=np.inf)
    bits = cells.view(np.uint64)
    _, first, places = np.unique(_row_hashes(bits), return_index=True, return_inverse=True)
    leading = (bits + np.uint64(1 << (_TRAILING_BITS - 1))) >> np.uint64(_TRAILING_BITS)
    order = np.argsort(_row_hashes(leading)[first], kind="stable")
    return rows[first[order]], np.bincount(places, weights)[order]
