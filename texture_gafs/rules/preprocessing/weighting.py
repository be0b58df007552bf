"""Which rows AQ learns from, and how much each counts."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_array

from texture_gafs.errors import InputError


def checked_weights(given: Any, n_rows: int, name: str = "sample_weight") -> np.ndarray:
    if given is None:
        return np.ones(n_rows)
    weights = check_array(given, ensure_2d=False, dtype=np.float64, input_name=name)
    if weights.shape != (n_rows,):
        raise InputError(f"{name} has shape {weights.shape}; it needs one weight for each of {n_rows} rows.")
    if (weights < 0).any() or not weights.any():
        raise InputError(f"The weights in {name} must not be negative, and must not all be zero.")
    return weights


def relative(weights: np.ndarray) -> np.ndarray:
    """With a mean of 1, zeros aside. Single precision takes off the last digits, in which the scale still shows."""
    shares = weights / weights.max()
    return (shares / shares[shares > 0].mean()).astype(np.float32).astype(float)


class RowWeights(NamedTuple):
    """What each row counts for in a printed tally, and what it is worth as evidence. Both are on the scale of rows."""

    tally: np.ndarray
    evidence: np.ndarray

    @classmethod
    def of(cls, sample_weight: Any, counts: Any, n_rows: int) -> "RowWeights":
        """Unequal weights leave less evidence than the rows' number: Kish's effective sample size."""
        if counts is None:
            weights = relative(checked_weights(sample_weight, n_rows))
            return cls(weights, weights * (weights.sum() / np.square(weights).sum()))
        if sample_weight is not None:
            raise InputError("Give sample_weight or counts, not both.")
        counts = checked_weights(counts, n_rows, "counts")
        return cls(counts, counts)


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


def class_weighted(weights: np.ndarray, labels: np.ndarray, classes: np.ndarray, class_weight: Any) -> np.ndarray:
    """Class weights keep the total, which is what significance is judged on."""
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
