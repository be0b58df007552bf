"""Do the estimates hold? python -m benchmarks.estimates DATA_FOLDER [leaks honest rare cost]"""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image
from scipy.ndimage import gaussian_filter
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import average_precision_score

from benchmarks import data
from benchmarks.measuring import duration, print_table, run_parts, seconds
from texture_gafs import workflows
from texture_gafs.data.images.near_duplicates import keypoints_of, matching_images
from texture_gafs.data.leakage.detection import find_leakage
from texture_gafs.data.leakage.grouping import Grouping
from texture_gafs.data.leakage.identifiers import Screened
from texture_gafs.data.leakage.target_leaks import target_leaks


def _accuracy(source: Any, **options: Any) -> float:
    return 100 * workflows.fit(workflows.load(source, n_jobs=-1, **options), n_jobs=-1).estimate.accuracy


def subjects(n_subjects: int, n_rows: int, seed: int) -> pd.DataFrame:
    """Each has its own measurements, and a class that was drawn at random."""
    rng = np.random.default_rng(seed)
    subject = rng.permutation(np.arange(n_rows) % n_subjects)
    X = pd.DataFrame(
        rng.normal(size=(n_subjects, 6))[subject] + rng.normal(0, 0.15, (n_rows, 6)), columns=list("abcdef")
    )
    return X.assign(who=subject, y=np.where(rng.permutation(n_subjects)[subject] % 2, "yes", "no"))


def drift(seed: int) -> pd.DataFrame:
    rng, dates = np.random.default_rng(seed), pd.date_range("2014-01-01", periods=1000, freq="8h")
    X = pd.DataFrame(gaussian_filter(rng.normal(size=(1000, 6)), (12, 0)), columns=list("abcdef"))
    return X.assign(
        date=dates.strftime("%d/%m/%y"), y=np.where(gaussian_filter(rng.normal(size=1000), 8) > 0, "ok", "bad")
    )


def _copied_steel(folder: Path, out: Path, kind: str, seed: int) -> Path:
    for number, path in enumerate(np.random.default_rng(seed).permutation(sorted(folder.glob("neu_steel/*/*")))[:60]):
        image, own = Image.open(path), out / f"{kind}{seed}" / "ab"[number % 2]
        own.mkdir(parents=True, exist_ok=True)
        for copy in range(4):
            if kind == "re-saves":
                image.save(own / f"{number}-{copy}.jpg", quality=90 - 15 * copy)
            else:
                crop = image.crop((20 * copy, 10 * copy, 20 * copy + 140, 10 * copy + 140))
                (crop if kind == "crops" else image.transpose(copy) if copy else image).save(
                    own / f"{number}-{copy}.png"
                )
    return own.parent


def _leaks(folder: Path, out: Path) -> Iterator[list[str]]:
    cases = {
        "40 subjects × 10 rows": lambda seed: subjects(40, 400, seed),
        "the same, with no id": lambda seed: subjects(40, 400, seed).drop(columns="who"),
        "slow drift": drift,
        **{
            f"steel images and their {kind}": lambda seed, kind=kind: _copied_steel(folder, out, kind, seed)
            for kind in ("flips", "re-saves", "crops")
        },
    }
    for title, make in cases.items():
        found = [_accuracy(make(seed)) for seed in range(3)]
        yield [
            title,
            f"{np.mean(found):.1f}, at most {max(found):.1f}",
            "50",
            f"{_accuracy(make(0), shuffle=True):.1f}",
        ]
    musk = pd.read_csv(folder / "tables/musk1.csv")
    musk.iloc[0, -1] = musk.iloc[-1, -1]
    yield [
        "musk1, one label flipped",
        *(f"{_accuracy(musk, **each):.1f}" for each in ({}, {"groups": "molecule"}, {"shuffle": True})),
    ]
    air = pd.read_csv(folder / "tables_as_published/beijing-pollution.csv").dropna()
    air["smog"] = np.where(air.pop("pm2.5") > 75, "high", "low")
    months = 12 * (air["year"] - 2010) + air["month"]
    for length in (3, 6, 12, 48):
        seen, following = air[months <= length], air[months.between(length + 1, length + 3)]
        model = workflows.fit(workflows.load(seen), n_jobs=-1)
        figures = (
            100 * model.estimate.accuracy,
            100 * model.evaluate(following, following["smog"]).accuracy,
            _accuracy(seen, shuffle=True),
        )
        yield [f"Beijing's first {length} months, against the next quarter", *(f"{each:.1f}" for each in figures)]


def leaks(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as out:
        print_table(("Accuracy, %", "Default estimate", "Truth", "With --shuffle"), _leaks(folder, Path(out)))


def honest(folder: Path) -> None:
    """Where nothing is found, the splits are those of a plain shuffle."""
    sources = [data.find(folder / "tables", name) for name in data.TABLES] + sorted((folder / "tables_more").iterdir())
    sources, rows, moves = [*sources, folder / "neu_steel", folder / "kth_colour"], [], []
    for source in sources:
        dataset = workflows.load(source)
        if dataset.groups is not None or dataset.times is not None:
            found = dataset.split or next(note for note in dataset.notes if "duplicate" in note)
            moves.append(100 * workflows.fit(dataset, n_jobs=-1).estimate.accuracy - _accuracy(source, shuffle=True))
            rows.append([source.stem, found.partition(" stay")[0].partition(", such")[0], f"{moves[-1]:+.1f}"])
    print_table(
        ("Data", "Found", "Move, points"),
        [*rows, [f"mean size, over all {len(sources)}", "", f"{np.abs(moves).sum() / len(sources):.2f}"]],
    )


def rare(folder: Path) -> None:
    dataset = workflows.load(folder / "tables_more/mammography.csv")
    X, y, scores = dataset.X, dataset.y, np.zeros(len(dataset.y))
    is_rare = y == pd.Series(y).value_counts().idxmin()
    for train, test in dataset.splits:
        scores[test] = (
            RandomForestClassifier(random_state=0, n_jobs=-1)
            .fit(X.iloc[train], is_rare[train])
            .predict_proba(X.iloc[test])[:, 1]
        )
    ours = workflows.fit(dataset, n_jobs=-1).estimate.metrics["average_precision"][0]
    print_table(
        ("Average precision", "Ours", "A forest"),
        [["mammography", f"{ours:.3f}", f"{average_precision_score(is_rare, scores):.3f}"]],
    )


def _check_rows(X: pd.DataFrame, labels: np.ndarray) -> None:
    columns = dict(X.items())
    settings = {"given": Grouping(), "trusted": [], "shuffle": False, "has_images": False, "is_weighted": False}
    screened = Screened([], [], [], [], [])
    find_leakage(X, labels.astype(object), labels, columns=columns, screened=screened, lines=None, **settings)
    target_leaks(X, labels, [0, 1])


def _check_images(count: int) -> None:
    rng = np.random.default_rng(0)
    matching_images([keypoints_of(rng.integers(0, 256, (64, 64)).astype(np.float32)) for _ in range(count)])


def cost(_: Path) -> None:
    rows = []
    for n_rows in (1000, 100_000, 1_000_000):
        X, y = data.noisy_rows(n_rows)
        X, hidden = pd.DataFrame(X).add_prefix("x"), subjects(n_rows // 10, n_rows, 0).drop(columns="who")
        checks = seconds(lambda: _check_rows(X, y * 1), 1)  # noqa: B023 - it is called at once
        whole = seconds(lambda: workflows.fit(workflows.load(X.assign(y=y))), 1)  # noqa: B023
        found = seconds(lambda: _check_rows(hidden.iloc[:, :-1], (hidden["y"] == "yes").to_numpy() * 1), 1)  # noqa: B023
        rows += [
            [f"{n_rows:,} independent rows", duration(checks), f"{checks / whole:.1%}"],
            [f"{n_rows:,} rows of subjects, with no id", duration(found), ""],
        ]
    for count in (10_000, 100_000):
        rows.append([f"{count:,} images of 64²", duration(seconds(partial(_check_images, count), 1)), ""])
    print_table(("The checks on", "Time", "Share of a fit"), rows)


if __name__ == "__main__":
    run_parts(__doc__, leaks, honest, rare, cost)
