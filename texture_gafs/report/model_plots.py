"""The plots of a model's page. They hold no text of the user's: classes are told by colour, with a key in the page."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter

from texture_gafs.datatypes.legend import PALETTE
from texture_gafs.report.pictures import Picture, evenly_spaced
from texture_gafs.report.plots import as_picture, make_axes
from texture_gafs.rules import Condition
from texture_gafs.stats.metrics import curve

COLOURS = (*PALETTE, "#333333")
OTHERS = "#b0b0b0"
_MOST_POINTS = 600


def few(*arrays: np.ndarray) -> list[np.ndarray]:
    return [evenly_spaced(array, _MOST_POINTS) for array in arrays]


def _span(values: np.ndarray, conditions: list[Condition]) -> tuple[float, float]:
    """That of nearly all the values, and of every threshold."""
    known = values[np.isfinite(values)]
    low, high = np.quantile(known, [0.002, 0.998]) if len(known) else (0, 1)
    ends = [end for condition in conditions for end in condition.ends]
    return min([low, *ends]), max([high, *ends, low + 1e-9 * abs(low) + 1e-30])


def _with_conditions(axes: Axes, conditions: list[Condition]) -> Picture:
    for start, stop in {condition.ends for condition in conditions}:
        if start < stop:
            axes.axvspan(start, stop, color="0.4", alpha=0.09, linewidth=0)
        axes.axvline((start + stop) / 2, color="0.25", linewidth=1, linestyle="-" if start == stop else ":")
    axes.locator_params(axis="x", nbins=6)
    return as_picture(axes, "Distribution")


def histograms(
    values: np.ndarray, weights: np.ndarray, rows_of: dict[str, np.ndarray], conditions: list[Condition]
) -> Picture:
    """One for each colour's rows."""
    axes = make_axes("", "Share of the class", 2.3)
    low, high = _span(values, conditions)
    is_known = np.isfinite(values)
    edges = np.linspace(low, high, int(np.clip(np.sqrt(is_known.sum()), 8, 36)))
    for colour, rows in rows_of.items():
        counts = np.histogram(values[rows & is_known].clip(low, high), edges, weights=weights[rows & is_known])[0]
        axes.stairs(counts / (counts.sum() or 1), edges, color=colour, linewidth=1.6, alpha=0.75, zorder=3)
    return _with_conditions(axes, conditions)


def target_against_feature(values: np.ndarray, targets: np.ndarray, conditions: list[Condition]) -> Picture:
    axes = make_axes("", "Target", 2.3)
    axes.plot(*few(values.clip(*_span(values, conditions)), targets), ".", markersize=3, alpha=0.5)
    return _with_conditions(axes, conditions)


def size_path(path: pd.DataFrame, n_conditions: int, name: str) -> Picture:
    axes = make_axes("Conditions", name)
    axes.plot(path["n_conditions"], path["score"], "o-", color="0.2")
    axes.axvline(n_conditions, color="0.4", linestyle=":", label="this model")
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    caption = f"{name} against size, from which to choose --max-conditions."
    return as_picture(axes, f"{caption} The features were chosen on the same data, so it may run high.")


def precision_recall(
    truth: np.ndarray, probabilities: np.ndarray, weights: np.ndarray, colour_of: dict[int, str]
) -> Picture:
    axes = make_axes("Recall", "Precision")
    for label, colour in colour_of.items():
        _, true_positives, false_positives = curve(truth == label, probabilities[:, label], weights)
        if true_positives[-1]:
            recalls = true_positives / true_positives[-1]
            precisions = true_positives / (true_positives + false_positives).clip(1e-300)
            axes.step(*few(np.r_[0, recalls], np.r_[precisions[0], precisions]), color=colour)
    axes.set(xlim=(0, 1.02), ylim=(0, 1.02))
    return as_picture(axes, "Precision against recall, as each class's threshold is lowered.")


def calibration(truth: np.ndarray, probabilities: np.ndarray, weights: np.ndarray) -> Picture:
    is_binary = probabilities.shape[1] == 2
    named = np.bincount(truth, weights, 2).argmin() if is_binary else probabilities.argmax(axis=1)
    said = probabilities[np.arange(len(truth)), named]
    bins = (said * 10).astype(int).clip(0, 9)
    sizes, given, happened = (np.bincount(bins, weights * each, 10) for each in (1, said, truth == named))
    sizes, given, happened = (each[sizes > 0] for each in (sizes, given, happened))
    axes = make_axes("Probability given", "Share that was so")
    axes.plot([0, 1], [0, 1], color="0.7", linewidth=1)
    axes.scatter(given / sizes, happened / sizes, 12 + 200 * np.sqrt(sizes / sizes.sum()), color="0.2", zorder=3)
    caption = f"Calibration of the {'rarer' if is_binary else 'likeliest'} class."
    return as_picture(axes, f"{caption} Larger dots hold more examples; on the line is ideal.")


def true_against_predicted(truth: np.ndarray, predicted: np.ndarray) -> Picture:
    axes = make_axes("Predicted", "True")
    axes.plot(*few(predicted, truth), ".", markersize=4, alpha=0.5)
    axes.axline((truth.mean(), truth.mean()), slope=1, color="0.6", linewidth=1)
    return as_picture(axes, "True against predicted; on the line is ideal.")


def anomaly_scores(scores: np.ndarray, is_defective: np.ndarray) -> Picture:
    axes = make_axes("Anomaly score", "Images")
    edges = np.geomspace(max(min(scores.min(), 0.8), 0.05), max(scores.max(), 1.25), 40)
    for label, own, colour in (("good", ~is_defective, COLOURS[0]), ("defective", is_defective, COLOURS[1])):
        if own.any():
            axes.hist(scores[own].clip(edges[0]), edges.tolist(), color=colour, alpha=0.6, label=label)
    axes.axvline(1, color="0.2", label="the limit")
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    return as_picture(axes, "The images' scores.")
