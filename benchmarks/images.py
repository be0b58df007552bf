"""Image models: python -m benchmarks.images DATA_FOLDER [accuracy album strangers mosaics]"""

import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter
from sklearn.ensemble import RandomForestClassifier

from benchmarks import data
from benchmarks.measuring import print_table, run_parts
from texture_gafs import Model, workflows
from texture_gafs.io import read_image


def _row(title: str, source: Path | list[Path], **options: int) -> list[str]:
    started = time.perf_counter()
    dataset = workflows.load(source, n_jobs=-1, **options)
    model, seconds = workflows.fit(dataset, n_jobs=-1), time.perf_counter() - started
    scores = []
    X = dataset.examples.frame(list(dataset.examples.costs()))
    for train, test in dataset.splits:
        forest = RandomForestClassifier(random_state=0, n_jobs=-1).fit(X.iloc[train], dataset.y[train])
        scores.append(forest.score(X.iloc[test], dataset.y[test]))
    sizes = len(model.ruleset.features_used), model.ruleset.n_conditions
    return [
        title,
        f"{100 * model.estimate.accuracy:.1f}",
        *sizes,
        f"{seconds:.0f}",
        f"{100 * np.mean(scores):.1f}",
        X.shape[1],
    ]


_HEADINGS = "Images", "Held-out %", "Features", "Conditions", "Seconds", "A forest, %", "Its features"


def accuracy(folder: Path) -> None:
    sets = {
        "KTH-TIPS colour": folder / "kth_colour",
        "NEU steel": folder / "neu_steel",
        "eight similar textures": data.brodatz(folder, data.SIMILAR_EIGHT),
    }
    print_table(_HEADINGS, (_row(*each) for each in sets.items()))


def album(folder: Path) -> None:
    print_table(_HEADINGS, [_row("all 112 Brodatz images", data.brodatz(folder, range(1, 113)), repeats=1)])


def _strangers(folder: Path) -> Iterator[tuple[str, list[np.ndarray]]]:
    rng = np.random.default_rng(0)
    faces = (Image.open(path).convert("L") for path in sorted(folder.glob("faces/*/*"))[::2])
    yield "faces", [np.asarray(face.resize((200, 200))) for face in faces]
    yield "blanks", [np.full((200, 200), level, np.uint8) for level in range(0, 256, 5)]
    yield "noise", [rng.normal(128, deviation, (200, 200)).clip(0, 255).astype(np.uint8) for deviation in range(2, 80)]
    yield "other textures", [read_image(path)[:200, :200] for path in data.brodatz(folder, range(1, 113))]


def strangers(folder: Path) -> None:
    """The last fifth of each class of steel is kept back."""
    files = {
        own.name: sorted(own.iterdir(), key=lambda path: int(path.stem.rpartition("_")[2]))
        for own in (folder / "neu_steel").iterdir()
    }
    with tempfile.TemporaryDirectory() as training:
        for label, own in files.items():
            Path(training, label).mkdir()
            for path in own[:240]:
                shutil.copy(path, Path(training, label))
        models = [
            workflows.fit(workflows.load(training, repeats=1, robust_to=changes, n_jobs=-1), n_jobs=-1)
            for changes in ((), "lighting,focus")
        ]
    y, steel = np.repeat(list(files), 60), [read_image(path) for own in files.values() for path in own[240:]]
    changed = {
        "unseen steel": steel,
        "blurred by a pixel": [np.rint(gaussian_filter(each * 1.0, 1)).astype(np.uint8) for each in steel],
        "half as bright": [each // 2 for each in steel],
    }
    rows = []
    for title, images in (*changed.items(), *_strangers(folder)):
        plain, robust = (model.predict(images) for model in models)
        shares = [
            plain["unfamiliar"],
            *(
                [(plain["prediction"] != y) & ~plain["unfamiliar"], robust["prediction"] == y]
                if title in changed
                else []
            ),
        ]
        rows.append([title, *(f"{100 * share.mean():.1f}" for share in shares), *[""] * (3 - len(shares))])
    print_table(("%", "Flagged", "Wrong and not flagged", "Correct, if fitted for both changes"), rows)


def from_patches(images: list[np.ndarray], folder: Path, features: str | None) -> Model:
    """On the left half of each image."""
    (folder / "halves").mkdir(exist_ok=True)
    for number, image in enumerate(images):
        Image.fromarray(image[:, : image.shape[1] // 2]).save(folder / f"halves/{number}.png")
    return workflows.fit(workflows.load(folder / "halves", features=features, repeats=1), n_jobs=-1)


def _from_strokes(mosaic: np.ndarray, truth: np.ndarray, folder: Path) -> Model:
    """Four straight strokes in each square, 5 pixels wide, which together cover 2% of it."""
    strokes, rng = np.zeros(truth.shape, np.uint8), np.random.default_rng(0)
    for corner in np.ndindex(4, 4):
        top, left = 128 * np.array(corner) + rng.integers(15, 47, 2)
        height, width = (5, 66) if sum(corner) % 2 else (66, 5)
        strokes[top : top + height, left : left + width] = truth[top, left] + 1
    Image.fromarray(mosaic).save(folder / "mosaic.png")
    Image.fromarray(strokes).save(folder / "strokes.png")
    return workflows.fit(
        workflows.load(folder / "mosaic.png", labels=folder / "strokes.png", unlabelled="0", repeats=1), n_jobs=-1
    )


def mosaic_of(folder: Path, numbers: tuple[int, ...]) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    """Four images, a mosaic of 256-pixel squares from their right halves, and its labels."""
    images = list(map(read_image, data.brodatz(folder, numbers)))
    squares = [image[len(image) // 2 - 128 : len(image) // 2 + 128, -256:] for image in images]
    return images, np.block([squares[:2], squares[2:]]), np.kron([[0, 1], [2, 3]], np.ones((256, 256), int))


def mosaics(folder: Path) -> None:
    rows = []
    for numbers in (data.PAPERS_FOUR, data.SIMILAR_EIGHT[:4], data.SIMILAR_EIGHT[4:]):
        images, mosaic, truth = mosaic_of(folder, numbers)
        with tempfile.TemporaryDirectory() as own:
            models = [
                *(from_patches(images, Path(own), bank) for bank in ("default", None)),
                _from_strokes(mosaic, truth, Path(own)),
            ]
        rows.append(
            [
                " ".join(f"D{number}" for number in numbers),
                *(f"{100 * np.mean(each.map(mosaic) == truth):.1f}" for each in models),
            ]
        )
    print_table(("Mosaic, % of pixels correct", "Patches, the 18 features", "Patches, default", "Strokes on 2%"), rows)


if __name__ == "__main__":
    run_parts(__doc__, accuracy, album, strangers, mosaics)
