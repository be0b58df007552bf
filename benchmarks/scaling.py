"""Time and memory at ten times the usual size: python -m benchmarks.scaling"""

import tempfile
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import skimage.data
from PIL import Image
from sklearn.ensemble import HistGradientBoostingClassifier

from benchmarks import data
from benchmarks.measuring import duration, in_new_process, peak_megabytes, print_table, seconds
from texture_gafs import AQClassifier, SubsetSelector, workflows

Job = Callable[[], Any]


def patches(count: int, folder: Path) -> Job:
    return lambda: workflows.compare(workflows.load(patches=count, repeats=1), ["ga"])


def rows(count: int, folder: Path) -> Job:
    X, y = data.noisy_rows(count)
    pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(folder / "rows.csv", index=False)
    return lambda: workflows.fit(workflows.load(folder / "rows.csv", repeats=1))


def columns(count: int, folder: Path) -> Job:
    X, y = data.noisy_rows(1000, count)
    return lambda: SubsetSelector(random_state=0).fit(X, y)


def images(count: int, folder: Path) -> Job:
    rng, pictures = np.random.default_rng(0), {name: getattr(skimage.data, name)() for name in ("grass", "gravel")}
    for name, picture in pictures.items():
        (folder / name).mkdir()
        for number, (top, left) in enumerate(rng.integers(0, 312, (count // 2, 2))):
            Image.fromarray(picture[top : top + 200, left : left + 200]).save(folder / name / f"{number}.bmp")
    return lambda: workflows.load(folder, shuffle=True)  # or all crops of a picture would be one group


def _measure(make: Callable[[int, Path], Job], count: int) -> tuple[float, float]:
    """Seconds, and the most megabytes that the job itself held."""
    with tempfile.TemporaryDirectory() as folder:
        job = make(count, Path(folder))
        elapsed = seconds(job, 2)
        tracemalloc.start()
        job()
        return elapsed, tracemalloc.get_traced_memory()[1] / 2**20


def _tenfold() -> Iterator[tuple[str, ...]]:
    jobs = {
        "patches a class: `compare`": (patches, 200),
        "rows: `fit` on a CSV file": (rows, 2000),
        "columns: the selector": (columns, 500),
        "images of 200²: features of a folder": (images, 1000),
    }
    for name, (make, usual) in jobs.items():
        (time, memory), (more_time, more_memory) = (in_new_process(_measure, make, usual * times) for times in (1, 10))
        yield (
            f"{usual:,} → {10 * usual:,} {name}",
            f"{duration(time)} → {duration(more_time)}",
            f"{more_time / time:.1f}×",
            f"{memory:.0f} → {more_memory:.0f}",
            f"{more_memory / memory:.1f}×",
        )


def _fit_rules(count: int) -> tuple[str, ...]:
    X, y = data.noisy_rows(count + 50_000)
    train, test, rules, tree = slice(count), slice(count, None), AQClassifier(), HistGradientBoostingClassifier()
    ours, peak = seconds(lambda: rules.fit(X[train], y[train]), 3), peak_megabytes()
    peer = seconds(lambda: tree.fit(X[train], y[train]), 1)
    scores = (f"{100 * model.score(X[test], y[test]):.1f}" for model in (rules, tree))
    return (
        f"{count:,}",
        duration(ours),
        f"{peak:.0f}",
        str(rules.ruleset_.n_conditions),
        next(scores),
        duration(peer),
        next(scores),
    )


def main() -> None:
    print_table(("Ten times the", "Time", "Growth", "MB held", "Growth"), _tenfold())
    print_table(
        ("Noisy rows", "AQ's fit", "Peak MB", "Conditions", "Accuracy", "Boosted trees' fit", "Accuracy"),
        (in_new_process(_fit_rules, count) for count in (10_000, 100_000, 1_000_000)),
    )


if __name__ == "__main__":
    main()
