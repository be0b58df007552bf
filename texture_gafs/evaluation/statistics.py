"""Uncertainty and stability over resampled splits."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit


def spread(values: Any) -> float:
    """The sample standard deviation; 0 for a single value."""
    return float(np.std(values, ddof=1)) if len(values) > 1 else 0.0


def frequencies(subsets: Sequence[list[str]]) -> dict[str, float]:
    """The share of the splits that chose each feature, commonest first. One split tells nothing."""
    shares = pd.Series([name for subset in subsets for name in subset], dtype=object).value_counts() / len(subsets)
    return shares.to_dict() if len(subsets) > 1 else {}


def paired_interval(differences: Any, test_to_train: float, confidence: float = 0.95) -> tuple[float, float] | None:
    """An interval for the mean of per-split differences, or None from a single split.

    Splits share training rows, so the plain t interval is too narrow. This is Nadeau and Bengio's
    correction, which needs the ratio of test rows to training rows.
    """
    count = len(differences)
    if count < 2:
        return None
    half = stdtrit(count - 1, (1 + confidence) / 2) * spread(differences) * np.sqrt(1 / count + test_to_train)
    return float(np.mean(differences) - half), float(np.mean(differences) + half)


def held_out_ratio(splits: Any) -> float:
    """Test rows to each training row."""
    return float(np.mean([len(test) / len(train) for train, test in splits]))


def stability(masks: Any) -> float | None:
    """Nogueira's index of subsets × features: 1 if all agree, about 0 if they agree only by chance.

    None for a single subset, or where every feature is always kept.
    """
    masks = np.asarray(masks, float)
    share = masks.mean()
    if len(masks) < 2 or share in (0, 1):
        return None
    return float(1 - masks.var(axis=0, ddof=1).mean() / (share * (1 - share)))
