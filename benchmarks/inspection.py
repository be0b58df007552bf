"""Anomaly detection from good parts alone: python -m benchmarks.inspection DATA_FOLDER [defects false_alarms line]"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from PIL import Image
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupShuffleSplit

from benchmarks import data
from benchmarks.measuring import print_table, run_parts, seconds
from texture_gafs import Model, workflows


def _fitted(good: Path | list[Path], **options: object) -> Model:
    return workflows.fit(workflows.load(good, one_class=True, n_jobs=-1, **options), n_jobs=-1)


def _scores(model: Model, images: Path | list[Path]) -> np.ndarray:
    return workflows.predict(model, images)["score"].to_numpy()


def _figures(good: np.ndarray, defective: np.ndarray) -> list[float]:
    area = roc_auc_score(np.repeat([0, 1], [len(good), len(defective)]), np.concatenate([good, defective]))
    return [area, np.mean(defective > 1), np.mean(good > 1)]


def defects(folder: Path) -> None:
    cells = folder / "solar_cells"
    model = _fitted(cells / "train")
    rows = {"solar cells": _figures(_scores(model, cells / "test/good"), _scores(model, cells / "test/defect"))}
    taken = seconds(lambda: _scores(model, cells / "test/good")) / len(list((cells / "test/good").iterdir()))

    tiles = folder / "magnetic_tiles"
    model = _fitted(tiles / "free/train/images")
    good = _scores(model, tiles / "free/test/images")
    rows |= {name: _figures(good, _scores(model, tiles / name / "test/images")) for name in data.DEFECTS}
    rows["mean of the tiles"] = np.mean([rows[name] for name in data.DEFECTS], axis=0).tolist()
    print_table(("", "ROC AUC", "Caught", "False alarms"), ([name, *np.round(own, 3)] for name, own in rows.items()))
    print(f"A solar cell takes {1000 * taken:.1f} ms from its file, on one thread.")


def false_alarms(folder: Path) -> None:
    """Each class of steel and of material stands for good parts. Half is new, and no crop of the other half."""
    classes = [
        each for name in ("neu_steel", "kth_colour") for each in sorted((folder / name).iterdir()) if each.is_dir()
    ]
    rates = []
    for place in classes:
        files = np.array(sorted(place.iterdir()))
        groups = workflows.load(list(files), one_class=True, n_jobs=-1).groups
        halves = GroupShuffleSplit(1, test_size=0.5, random_state=0)
        train, test = next(halves.split(files, groups=np.arange(len(files)) if groups is None else groups))
        rates.append(np.mean(_scores(_fitted(list(files[train])), list(files[test])) > 1))
    print(f"Asked for 5%, {len(rates)} sets get {np.mean(rates):.1%}, from {min(rates):.1%} to {max(rates):.1%}.")


def line(folder: Path, n_frames: int = 10_000) -> None:
    """Every hundredth frame is cut short."""
    with tempfile.TemporaryDirectory() as own:
        files = sorted((folder / "solar_cells/train").iterdir())
        frames = [Path(own, file.name) for file in files]
        for file, frame in zip(files, frames, strict=True):
            Image.open(file).reduce(2).save(frame)
        _fitted(frames).save(model := Path(own, "model.json"))
        frames[-1].write_bytes(frames[-1].read_bytes()[:500])
        Path(own, "paths").write_text("".join(f"{frames[number % len(frames)]}\n" for number in range(n_frames)))
        command = [sys.executable, "-m", "texture_gafs", "predict", str(model), "-", "--skip-bad"]
        started = time.perf_counter()
        with (
            Path(own, "paths").open() as paths,
            subprocess.Popen(command, stdin=paths, stdout=subprocess.PIPE) as process,
        ):
            for number, _ in enumerate(process.stdout or ()):
                if number in (n_frames // 20, n_frames - n_frames // 20):
                    print(f"After {number:,} frames: {psutil.Process(process.pid).memory_info().rss / 1e6:.1f} MB")
        print(f"{number:,} answers in {time.perf_counter() - started:.0f} s")


if __name__ == "__main__":
    run_parts(__doc__, defects, false_alarms, line)
