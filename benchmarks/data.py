"""The benchmarks' inputs."""

from pathlib import Path

import numpy as np
import pandas as pd
import skimage.data
from sklearn.model_selection import StratifiedKFold

from texture_gafs import workflows

FOUR_TABLES = ("sonar", "ionosphere", "vehicle", "wdbc")
TABLES = (
    *FOUR_TABLES,
    "segment",
    "spambase",
    "glass",
    "credit-a",
    "vote",
    "soybean",
    "lymph",
    "breast-cancer",
    "primary-tumor",
)
MORE_TABLES = ("optdigits", "penbased", "letter", "magic", "ring", "saheart", "bupa", "mammographic")
DEFECTS = ("blowhole", "break", "crack", "fray", "uneven")
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
PAPERS_FOUR = (38, 23, 57, 77)
SIMILAR_EIGHT = (4, 9, 19, 24, 29, 57, 84, 92)


def find(folder: Path, stem: str) -> Path:
    found = next(folder.glob(f"{stem}.*"), None)
    if found is None:
        raise SystemExit(f"{folder} has no file named {stem}.")
    return found


def table(folder: Path, name: str) -> tuple[pd.DataFrame, np.ndarray]:
    sample = workflows.load(find(folder, name), shuffle=True)
    return sample.X, sample.y


def brodatz(folder: Path, numbers: tuple[int, ...] | range) -> list[Path]:
    return [find(folder / "brodatz", f"D{number}") for number in numbers]


def halves(dataset: workflows.Dataset) -> tuple[np.ndarray, np.ndarray, tuple[np.ndarray, np.ndarray]]:
    """The first split's training rows, and which of them train and which guide."""
    fold = dataset.for_comparison().fold(0)
    return fold.X.to_numpy(), fold.y, fold.hold_out


def patches(count: int, names: tuple[str, ...] = ("brick", "grass", "gravel", "moon")) -> tuple[np.ndarray, np.ndarray]:
    """30×30 patches of scikit-image's photographs, and which photograph each is from."""
    images, rng = [getattr(skimage.data, name)() for name in names], np.random.default_rng(0)
    labels, corners = np.arange(count) % len(images), rng.integers(0, 482, (count, 2))
    pairs = zip(labels, corners, strict=True)
    return np.array([images[label][top : top + 30, left : left + 30] for label, (top, left) in pairs]), labels


def noisy_rows(n_rows: int, n_columns: int = 20) -> tuple[np.ndarray, np.ndarray]:
    """A concept on five columns, with one label in ten wrong."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    concept = ((X[:, 0] > 0) & (X[:, 1] > -0.5)) | ((X[:, 2] + X[:, 3] > 1) & (X[:, 4] < 0.5))
    return X, concept ^ (rng.random(n_rows) < 0.1)
