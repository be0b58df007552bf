"""A record's plots. Each holds numbers and method names only: users' text belongs in the page's own HTML."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from texture_gafs.report.findings import Record, Summary, featured_method
from texture_gafs.report.pictures import Picture, data_url

_CURVES = (
    ("separability", "Separability", "Euclidean separability of the best subset so far; higher is better."),
    ("fitness", "Fitness", "Vafaie and De Jong's fitness of the best subset so far; lower is better."),
    ("n_features", "Features", "Size of the best subset so far."),
)


def make_axes(x_label: str, y_label: str, height: float = 3) -> Any:
    axes = Figure(figsize=(4.2, height), layout="constrained").subplots()
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="0.92")
    axes.set_axisbelow(True)
    return axes


def as_picture(axes: Any, caption: str) -> Picture:
    if axes.get_legend_handles_labels()[0]:
        axes.figure.legend(loc="outside upper center", ncols=4, frameon=False, fontsize=8.5, columnspacing=1.2)
    buffer = io.BytesIO()
    axes.figure.savefig(buffer, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return Picture(data_url(buffer.getvalue(), "svg+xml"), caption)


def _colour(method: Summary, record: Record) -> Any:
    names = list(dict.fromkeys(each["name"] for each in record["methods"] if each["name"] != "all"))
    return "0.6" if method["name"] == "all" else f"C{names.index(method['name'])}"


def _searches(record: Record) -> list[Summary]:
    classifier = featured_method(record)["classifier"]
    return [each for each in record["methods"] if each["classifier"] == classifier and "curves" in each]


def curves(record: Record) -> Iterator[Picture]:
    for key, name, caption in _CURVES:
        if methods := [each for each in _searches(record) if None not in each["curves"][key]]:
            axes = make_axes("Trials", name)
            for method in methods:
                trials = method["curves"]["trials"]
                values = method["curves"][key]
                style = {"color": _colour(method, record), "marker": "o", "markevery": [-1], "markersize": 4}
                axes.step(trials, values, where="post", label=method["name"], **style)
            axes.set_xscale("log")
            axes.yaxis.set_major_locator(MaxNLocator(6, integer=key == "n_features"))
            yield as_picture(axes, caption)


def fronts(record: Record) -> Iterator[Picture]:
    featured = featured_method(record)
    for method in (each for each in _searches(record) if each is featured or each["name"] == "nsga2"):
        axes = make_axes("Features", f"Own {method['criterion']}")
        sizes, scores = ([point[key] for point in method["front"]] for key in ("n_features", "score"))
        axes.plot(sizes, scores, "o-", color=_colour(method, record), label=method["name"])
        axes.axvline(len(method["features"]), color="0.4", linestyle=":", label="size chosen")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        yield as_picture(axes, "The front: the best score found at each size. It was optimised, so it runs high.")


def _bars(record: Record, y_label: str, height: Any, caption: str) -> Picture:
    axes = make_axes("Classifier", y_label)
    methods = [each for each in record["methods"] if height(each) is not None]
    names, classifiers = (list(dict.fromkeys(each[key] for each in methods)) for key in ("name", "classifier"))
    for position, name in enumerate(names):
        own = [each for each in methods if each["name"] == name]
        places = np.arange(len(own)) + (position - (len(names) - 1) / 2) * 0.8 / len(names)
        axes.bar(
            places, [100 * height(each) for each in own], 0.75 / len(names), color=_colour(own[0], record), label=name
        )
    axes.set_xticks(range(len(classifiers)), classifiers)
    return as_picture(axes, caption)


def _histogram(record: Record) -> Picture:
    axes = make_axes("Component, by falling variance", "Components chosen")
    methods = _searches(record)
    total = int(np.ceil(max(each["n_features_offered"] for each in methods)))
    width = -(-total // 10)
    for position, method in enumerate(methods):
        runs = [(int(name[2:]) - 1) // width for name in method["frequencies"]]
        counts = np.bincount(runs, list(method["frequencies"].values()), -(-total // width))
        places = 0.5 + width * (np.arange(len(counts)) + 0.1 + 0.8 * position / len(methods))
        axes.bar(
            places,
            counts,
            0.8 * width / len(methods),
            align="edge",
            color=_colour(method, record),
            label=method["name"],
        )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return as_picture(axes, f"Where the chosen components lie: the mean count in each run of {width}.")


def eigen_plots(record: Record) -> Iterator[Picture]:
    yield _bars(record, "Held-out error, %", lambda each: 1 - each["accuracy"], "Error by classifier and method.")
    yield _bars(
        record,
        "Features kept, %",
        lambda each: each["n_features"] / each["n_features_offered"],
        "Share of the components kept.",
    )
    yield _bars(record, "Variance kept, %", lambda each: each["variance_kept"], "Share of the variance kept.")
    if _searches(record):
        yield _histogram(record)
