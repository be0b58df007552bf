"""The plots of a model's page. They hold no text of the user's: classes are told by colour, with a key in the page."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import NullFormatter

from texture_gafs.metrics import curve
from texture_gafs.report.maps import PALETTE
from texture_gafs.report.pictures import Picture
from texture_gafs.report.plots import as_picture, make_axes
from texture_gafs.rules import Condition

COLOURS = (*PALETTE, "#333333")
OTHERS = "#b0b0b0"
_MOST_POINTS = 600


def _few(*arrays: np.ndarray) -> list[np.ndarray]:
    return [each[np.linspace(0, len(each) - 1, min(len(each), _MOST_POINTS)).astype(int)] for each in arrays]


def distribution(
    values: np.ndarray, rows_of: dict[str, np.ndarray], targets: np.ndarray | None, conditions: list[Condition]
) -> Picture:
    """A histogram for each colour's rows or, given numeric `targets`, those against the values."""
    axes, ends = (
        make_axes("", "Share of the class" if targets is None else "Target", 2.3),
        [end for each in conditions for end in each.ends],
    )
    known = values[np.isfinite(values)]
    low, high = np.quantile(known, [0.002, 0.998]) if len(known) else (0, 1)
    low, high = min([low, *ends]), max([high, *ends, low + 1e-9 * abs(low) + 1e-30])
    edges = np.linspace(low, high, int(np.clip(np.sqrt(len(known)), 8, 36)))
    for colour, rows in rows_of.items() if targets is None else ():
        counts = np.histogram(values[rows][np.isfinite(values[rows])].clip(low, high), edges)[0]
        axes.stairs(counts / max(counts.sum(), 1), edges, color=colour, linewidth=1.6, alpha=0.75, zorder=3)
    if targets is not None:
        axes.plot(*_few(values.clip(low, high), targets), ".", markersize=3, alpha=0.5)
    for start, stop in {each.ends for each in conditions}:
        if start < stop:
            axes.axvspan(start, stop, color="0.4", alpha=0.09, linewidth=0)
        axes.axvline((start + stop) / 2, color="0.25", linewidth=1, linestyle="-" if start == stop else ":")
    axes.locator_params(axis="x", nbins=6)
    return as_picture(axes, "Distribution")


def size_path(path: pd.DataFrame, n_conditions: int, name: str) -> Picture:
    axes = make_axes("Conditions", name)
    axes.plot(path["n_conditions"], path["score"], "o-")
    axes.axvline(n_conditions, color="0.4", linestyle=":", label="this model")
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    return as_picture(
        axes,
        (
            f"{name} against size, from which to choose --max-conditions. The features were "
            f"chosen on the same data, so it may run high."
        ),
    )


def class_curves(truth: np.ndarray, probabilities: np.ndarray, colour_of: dict[int, str]) -> Iterator[Picture]:
    axes = make_axes("Recall", "Precision")
    for label, colour in colour_of.items():
        _, found, false = curve(truth == label, probabilities[:, label], np.ones(len(truth)))
        if found[-1]:
            axes.step(
                *_few(np.r_[0, found / found[-1]], (found / (found + false))[np.r_[0, : len(found)]]), color=colour
            )
    axes.set(xlim=(0, 1.02), ylim=(0, 1.02))
    yield as_picture(axes, "Precision against recall, as each class's threshold is lowered.")

    is_binary = probabilities.shape[1] == 2
    said = probabilities[:, np.bincount(truth, minlength=2).argmin()] if is_binary else probabilities.max(axis=1)
    happened = truth == (np.bincount(truth, minlength=2).argmin() if is_binary else probabilities.argmax(axis=1))
    bins = pd.DataFrame({"said": said, "happened": happened}).groupby((said * 10).astype(int).clip(0, 9))
    axes, means = make_axes("Probability given", "Share that was so"), bins.mean()
    axes.plot([0, 1], [0, 1], color="0.7", linewidth=1)
    axes.scatter(means["said"], means["happened"], 12 + 200 * np.sqrt(bins.size() / len(truth)), color="0.2", zorder=3)
    yield as_picture(
        axes,
        (
            f"Calibration of the {'rarer' if is_binary else 'likeliest'} class. Larger "
            f"dots hold more examples; on the line is ideal."
        ),
    )


def fit_of_numbers(truth: np.ndarray, predicted: np.ndarray) -> Any:
    axes = make_axes("Predicted", "True")
    axes.plot(*_few(predicted, truth), ".", markersize=4, alpha=0.5)
    axes.axline((truth.mean(), truth.mean()), slope=1, color="0.6", linewidth=1)
    return as_picture(axes, "True against predicted; on the line is ideal.")
