"""Times to an event, and how predictions of them are scored.

A target is a record of a `status` and a `time`. A competing event, such as death from another cause, rules the event
out for good, whereas a censored row may still have it.
"""

from typing import Any

import numpy as np

from texture_gafs.errors import InputError

CENSORED = 0
EVENT = 1
COMPETING = 2

_FOLLOW_UP = np.dtype([("status", np.int8), ("time", float)])


def follow_up(statuses: Any, times: Any) -> np.ndarray:
    records = np.empty(len(times), _FOLLOW_UP)
    records["status"] = statuses
    records["time"] = times
    return records


def is_follow_up(y: Any) -> bool:
    return getattr(getattr(y, "dtype", None), "names", None) is not None


def checked_follow_up(y: Any) -> np.ndarray:
    """From scikit-survival's form, in which any cause after the first competes."""
    if not is_follow_up(y) or len(y.dtype.names) != 2 or y.ndim != 1 or y.dtype[0].kind not in "biuf":
        raise InputError("y needs two fields: whether the event happened (True or False), and then the time.")
    statuses, times = (y[name].astype(float) for name in y.dtype.names)
    if not ((statuses >= 0) & (statuses == np.floor(statuses))).all():
        raise InputError("The first field of y must be 0 if censored, 1 for the event, or 2 for a competing one.")
    is_unusable = ~(np.isfinite(times) & (times >= 0))
    if is_unusable.any():
        row = is_unusable.argmax()
        raise InputError(f"A time must be a number, at least 0; row {row} has {times[row]:g}.")
    return follow_up(np.minimum(statuses, COMPETING), times)


def as_plain_target(y: np.ndarray) -> np.ndarray:
    """For code that only bins or correlates: the time, negated without the event. Other targets stay as they are."""
    return np.where(y["status"] == EVENT, y["time"], -y["time"]) if is_follow_up(y) else y


def _counts_by_time(y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each different time, the weight that is at risk there, and statuses × times: the weight that ends there."""
    times, places = np.unique(y["time"], return_inverse=True)
    ends = np.bincount(3 * places + y["status"], weights, 3 * len(times)).reshape(-1, 3).T
    return times, ends.sum(axis=0)[::-1].cumsum()[::-1], ends


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.zeros(len(part)), where=whole > 1e-12).clip(0, 1)


def cumulative_incidence(y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each different time, and Aalen and Johansen's chance of the event by then. Kaplan-Meier is its special case."""
    times, at_risk, ends = _counts_by_time(y, weights)
    free_of_any = np.cumprod(1 - _share(ends[EVENT] + ends[COMPETING], at_risk))
    return times, np.cumsum(np.append(1, free_of_any[:-1]) * _share(ends[EVENT], at_risk))


def still_followed(y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each different time, and Kaplan and Meier's chance not to be censored by then. At a tie, events come first."""
    times, at_risk, ends = _counts_by_time(y, weights)
    return times, np.cumprod(1 - _share(ends[CENSORED], at_risk - ends[EVENT] - ends[COMPETING]))


def brier_losses(y: np.ndarray, survival: np.ndarray, horizon: float, weights: np.ndarray) -> np.ndarray:
    """Graf's, for each row. `survival` is the predicted chance of no event up to the horizon.

    A row that was lost before the horizon counts 0, and any other one over its chance not to be. They are NaN if no row
    was followed beyond the horizon, since those without the event are then missing.
    """
    if not weights @ (y["time"] > horizon):
        return np.full(len(y), np.nan)
    times, followed = still_followed(y, weights)
    chances = np.append(1.0, followed)[np.searchsorted(times, np.minimum(y["time"], horizon), "right")]
    is_known = (y["status"] != CENSORED) | (y["time"] > horizon)
    is_free = (y["status"] != EVENT) | (y["time"] > horizon)
    return is_known / chances * np.square(is_free - survival)
