"""Times to an event, and how predictions of them are scored.

Inside the package a target is one number: its time, negated if the row was censored. It then passes through every
splitter and table as any other number does, and its quantiles part early events from long survivors.
"""

from typing import Any

import numpy as np

from texture_gafs.errors import InputError


def signed_times(times: np.ndarray, events: np.ndarray) -> np.ndarray:
    return np.where(events, 1.0, -1.0) * np.abs(times)  # so a row that was censored at 0 has −0.0


def times_and_events(signed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.abs(signed), ~np.signbit(signed)


def from_structured(y: Any) -> Any:
    """scikit-survival's form, an array of (event, time) records, as signed times. Anything else is left as it is."""
    fields = getattr(getattr(y, "dtype", None), "names", None)
    if fields is None:
        return y
    if len(fields) != 2 or y.ndim != 1 or not np.isin(y[fields[0]], (0, 1)).all():
        raise InputError("y needs two fields: whether the event happened (True or False), and then the time.")
    times = y[fields[1]].astype(float)
    is_unusable = ~(np.isfinite(times) & (times >= 0))
    if is_unusable.any():
        row = is_unusable.argmax()
        raise InputError(f"A time must be a number, at least 0; row {row} has {times[row]:g}.")
    return signed_times(times, y[fields[0]].astype(bool))


def kaplan_meier(
    times: np.ndarray, events: np.ndarray, weights: np.ndarray, of_censoring: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Each different time, and the chance of lasting beyond it. At a tie, events come before censoring."""
    levels, places = np.unique(times, return_inverse=True)
    leaving = np.bincount(places, weights)
    happened = np.bincount(places, weights * events)
    at_risk = leaving[::-1].cumsum()[::-1]
    counted, among = (leaving - happened, at_risk - happened) if of_censoring else (happened, at_risk)
    return levels, np.cumprod(1 - np.divide(counted, among, out=np.zeros(len(levels)), where=among > 1e-12))


def censoring_weights(signed: np.ndarray, horizon: float, followed: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each row's weight in the Brier score: 0 if it was lost before the horizon, or one over its chance not to be.

    That chance is estimated from the rows `followed`, which have these `weights`.
    """
    levels, remaining = kaplan_meier(*times_and_events(followed), weights, of_censoring=True)
    times, events = times_and_events(signed)
    chances = np.append(1.0, remaining)[np.searchsorted(levels, np.minimum(times, horizon), "right")]
    return np.divide(events | (times > horizon), chances, out=np.zeros(len(times)), where=chances > 0)


def brier_losses(signed: np.ndarray, survival: np.ndarray, horizon: float, censoring: np.ndarray) -> np.ndarray:
    """Graf's, for each row. `survival` is the predicted chance of lasting beyond the horizon."""
    return censoring * np.square((np.abs(signed) > horizon) - survival)
