"""From answers and the truth to an estimate."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from texture_gafs.estimate import Estimate, Figure
from texture_gafs.metrics import LEAST_PROBABILITY, area_under_precision, area_under_roc, jackknife
from texture_gafs.values import as_text

_Figures = dict[tuple[int | None, str], float]  # by class (None for all) and metric
_BACKGROUNDS = ("0", "#000000")
_UNBOUNDED = {"log_loss": (0, np.inf), "rmse": (0, np.inf), "mae": (0, np.inf), "r2": (-np.inf, 1)}


def _with_intervals(
    measure: Callable[[np.ndarray], _Figures], units: np.ndarray, counts: _Figures | None = None
) -> dict[int | None, dict[str, Figure]]:
    """A figure that the data do not define is left out. `counts` says how many rows stand behind some figures."""
    with np.errstate(all="ignore"):
        values = measure(np.ones(len(units)))
        halves = jackknife(lambda weights: np.array(list(measure(weights).values())), units)
    found: dict[int | None, dict[str, Figure]] = {}
    n_units = len(np.unique(units))
    for ((label, name), value), half in zip(values.items(), halves, strict=True):
        low, high = np.clip([value - half, value + half], *_UNBOUNDED.get(name, (0, 1))).tolist()
        if value in (0, 1) and name not in _UNBOUNDED:  # no block differs, so Wilson's interval stands in
            doubt = 3.84 / (3.84 + min((counts or {}).get((label, name), np.inf), n_units))
            low, high = (1 - doubt, 1.0) if value else (0.0, doubt)
        if np.isfinite(value):
            found.setdefault(label, {})[name] = (
                (float(value), low, high) if np.isfinite(half) else (float(value), None, None)
            )
    return found


def _mean(values: Any) -> float:
    known = np.asarray(values)[np.isfinite(values)]
    return float(known.mean()) if len(known) else np.nan


def _each_class(confusion: np.ndarray) -> dict[str, np.ndarray]:
    right, true, predicted = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    figures = {"iou": right / (true + predicted - right), "dice": 2 * right / (true + predicted)}
    return figures | {"precision": right / predicted, "recall": right / true}


def _estimate(found: Any, confusion: np.ndarray, classes: Sequence[Any], name: str, unit: str, **more: Any) -> Estimate:
    by_class = {as_text(label): found.get(position, {}) for position, label in enumerate(classes)}
    recalls = {label: own["recall"][0] for label, own in by_class.items() if "recall" in own}
    commonest, counts = confusion.sum(axis=1).max() / confusion.sum(), tuple(map(tuple, confusion.astype(int).tolist()))
    metrics = found.get(None, {name: (0.0, None, None)})
    return Estimate(
        metrics[name][0],
        0.0,
        0,
        unit,
        float(commonest),
        recalls,
        metrics=metrics,
        by_class=by_class,
        confusion=counts,
        **more,
    )


def score_classes(
    truth: np.ndarray,
    predicted: np.ndarray,
    probabilities: np.ndarray,
    classes: Sequence[Any],
    units: np.ndarray,
    unit: str,
) -> Estimate:
    """`truth` and `predicted` are positions in `classes`. Rows of one of the `units` are not independent."""
    count, rows = len(classes), np.arange(len(truth))
    sizes = np.bincount(truth, minlength=count)
    ranked = [int(sizes[1] <= sizes[0])] if count == 2 else np.flatnonzero(sizes).tolist()
    places = {
        label: 2 * np.unique(-probabilities[:, label], return_inverse=True)[1] + (truth != label) for label in ranked
    }
    losses = -np.log(probabilities[rows, truth].clip(LEAST_PROBABILITY))

    def confusion(weights: np.ndarray) -> np.ndarray:
        return np.bincount(truth * count + predicted, weights, count**2).reshape(count, count)

    def measure(weights: np.ndarray) -> _Figures:
        own = _each_class(counts := confusion(weights))
        curves = [
            np.bincount(each, weights, (each.max() | 1) + 1).reshape(-1, 2).cumsum(axis=0).T for each in places.values()
        ]
        overall = {
            "accuracy": counts.trace() / counts.sum(),
            "balanced_accuracy": _mean(own["recall"]),
            "f1": _mean(own["dice"][ranked]),
            "roc_auc": _mean([area_under_roc(*each) for each in curves]),
            "average_precision": _mean([area_under_precision(*each) for each in curves]),
            "log_loss": losses @ weights / weights.sum(),
        }
        figures: _Figures = {(None, name): value for name, value in overall.items()}
        return figures | {(label, name): own[name][label] for label in range(count) for name in ("precision", "recall")}

    whole, behind = confusion(np.ones(len(truth))), (("precision", 0), ("recall", 1))
    counts: _Figures = {
        (label, name): each for name, axis in behind for label, each in enumerate(whole.sum(axis).tolist())
    }
    return _estimate(_with_intervals(measure, units, counts), whole, classes, "accuracy", unit)


def score_numbers(truth: np.ndarray, predicted: np.ndarray, units: np.ndarray, unit: str) -> Estimate:
    def measure(weights: np.ndarray) -> _Figures:
        shares = weights / weights.sum()
        error, variance = np.square(truth - predicted) @ shares, np.square(truth - truth @ shares) @ shares
        return {
            (None, "r2"): 1 - error / variance,
            (None, "rmse"): np.sqrt(error),
            (None, "mae"): np.abs(truth - predicted) @ shares,
        }

    metrics = _with_intervals(measure, units)[None]
    return Estimate(metrics.setdefault("r2", (0.0, None, None))[0], 0.0, 0, unit, 0.0, {}, "regression", metrics)


def objects_among(classes: Sequence[Any]) -> slice:
    """The classes that the mean IoU is over: all but a black background."""
    return slice(int(as_text(classes[0]) in _BACKGROUNDS), None)


def confusion_of(truth: np.ndarray, predicted: np.ndarray, n_classes: int) -> np.ndarray:
    """Of two label images, in which −1 does not count."""
    counts = np.zeros((n_classes + 1) ** 2, int)
    for top in range(0, len(truth), 256):
        pairs = (truth[top : top + 256].astype(int) + 1) * (n_classes + 1) + predicted[top : top + 256] + 1
        counts += np.bincount(pairs.ravel(), minlength=len(counts))
    return counts.reshape(n_classes + 1, -1)[1:, 1:]


def score_pixels(confusions: np.ndarray, classes: Sequence[Any], units: np.ndarray) -> Estimate:
    """From a confusion matrix for each image, or part of one."""

    def measure(weights: np.ndarray) -> _Figures:
        own = _each_class(np.tensordot(weights, confusions, 1))
        overall: _Figures = {(None, name): _mean(own[name][objects_among(classes)]) for name in ("iou", "dice")}
        overall = {key: np.nan_to_num(value, nan=1.0) for key, value in overall.items()}  # no object, and none found
        return overall | {(label, name): own[name][label] for label in range(len(classes)) for name in own}

    return _estimate(
        _with_intervals(measure, units), confusions.sum(axis=0), classes, "iou", "pixels", task="segmentation"
    )
