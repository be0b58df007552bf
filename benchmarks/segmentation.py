"""Beside scikit-image's features with a forest: python -m benchmarks.segmentation DATA_FOLDER [tiles speed]"""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter, label
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import KFold

from benchmarks import data
from benchmarks.measuring import in_new_process, peak_megabytes, print_table, run_parts, seconds
from texture_gafs import Model, workflows
from texture_gafs.io import read_image
from texture_gafs.segmentation.constants import POSTPROCESSING

_features = partial(multiscale_basic_features, sigma_min=0.5, sigma_max=16, workers=1)


def _pairs(folder: Path) -> list[tuple[np.ndarray, np.ndarray]]:
    files = zip(*(sorted((folder / kind).iterdir()) for kind in ("images", "labels")), strict=True)
    return [(read_image(image), read_image(mask) > 127) for image, mask in files]


def _forest(pairs: list[tuple[np.ndarray, np.ndarray]]) -> RandomForestClassifier:
    """From 100 defect pixels and 600 others of each image."""
    rng, rows, labels = np.random.default_rng(0), [], []
    for image, mask in pairs:
        drawn = np.concatenate(
            [rng.permutation(np.flatnonzero(mask == side))[:count] for side, count in ((1, 100), (0, 600))]
        )
        rows.append(_features(image).reshape(mask.size, -1)[drawn])
        labels.append(mask.ravel()[drawn])
    return RandomForestClassifier(random_state=0, n_jobs=-1).fit(np.vstack(rows), np.concatenate(labels))


def _by_forest(forest: RandomForestClassifier, image: np.ndarray) -> np.ndarray:
    return forest.predict(_features(image).reshape(image.size, -1)).reshape(image.shape)


def _probabilities(forest: RandomForestClassifier, image: np.ndarray) -> np.ndarray:
    return forest.predict_proba(_features(image).reshape(image.size, -1))[:, 1].reshape(image.shape)


def _cleaned(probabilities: np.ndarray, cut: float, least_size: int) -> np.ndarray:
    objects, _ = label(probabilities > cut, np.ones((3, 3)))
    return (objects > 0) & (np.bincount(objects.ravel()) >= least_size)[objects]


def _tuned_forest(pairs: list[tuple[np.ndarray, np.ndarray]]) -> Callable[[np.ndarray], np.ndarray]:
    """Its blur, cut and least object are chosen as ours are: by IoU on three folds of the training images."""
    held_out = [np.empty(0)] * len(pairs)
    for train, test in KFold(3, shuffle=True, random_state=0).split(pairs):
        forest = _forest([pairs[position] for position in train])
        for position in test:
            held_out[position] = _probabilities(forest, pairs[position][0])
    blurred = {sigma: [gaussian_filter(each, sigma) for each in held_out] for sigma in POSTPROCESSING.sigmas}
    choices = product(blurred, np.arange(0.05, 1, 0.025))
    sigma, cut = max(choices, key=lambda choice: _iou([each > choice[1] for each in blurred[choice[0]]], pairs))
    sizes = (0, *POSTPROCESSING.least_sizes)
    least_size = max(sizes, key=lambda size: _iou([_cleaned(each, cut, size) for each in blurred[sigma]], pairs))
    forest = _forest(pairs)
    return lambda image: _cleaned(gaussian_filter(_probabilities(forest, image), sigma), cut, least_size)


def _iou(maps: list[np.ndarray], pairs: list[tuple[np.ndarray, np.ndarray]]) -> float:
    found, true = (
        np.concatenate([each.ravel() > 0 for each in maps]),
        np.concatenate([mask.ravel() for _, mask in pairs]),
    )
    return (found & true).sum() / (found | true).sum()


def _fitted(folder: Path, **options: int) -> Model:
    return workflows.fit(workflows.load(folder / "images", labels=folder / "labels", n_jobs=-1, **options), n_jobs=-1)


def tiles(folder: Path) -> None:
    def rows() -> object:
        found = []
        for name in data.DEFECTS:
            train, test, started = (
                folder / "magnetic_tiles" / name / "train",
                _pairs(folder / "magnetic_tiles" / name / "test"),
                time.perf_counter(),
            )
            model, taken = _fitted(train), time.perf_counter() - started
            forest, ours = _tuned_forest(_pairs(train)), _iou([model.map(image) for image, _ in test], test)
            theirs, estimate = _iou([forest(image) for image, _ in test], test), model.estimate.accuracy
            found.append(
                [
                    ours,
                    theirs,
                    estimate,
                    abs(estimate - ours),
                    len(model.ruleset.features_used),
                    model.ruleset.n_conditions,
                    taken,
                ]
            )
            yield [name, *(f"{each:.3g}" for each in found[-1])]
        yield ["mean", *(f"{each:.3g}" for each in np.mean(found, axis=0))]

    print_table(
        (
            "IoU on the test tiles",
            "Ours",
            "Forest",
            "Our estimate",
            "Its error",
            "Features",
            "Conditions",
            "Seconds to fit",
        ),
        rows(),
    )


def _peak_of_mapping(model: Path, image: Path, out: Path) -> tuple[float, float]:
    taken = seconds(lambda: workflows.map_images(Model.load(model), image, out, n_jobs=-1), 1)
    return taken, peak_megabytes()


def speed(folder: Path) -> None:
    """From a file to labels, on the crack tiles side by side."""
    train = folder / "magnetic_tiles/crack/train"
    model, forest = _fitted(train, repeats=1), _forest(pairs := _pairs(train)).set_params(n_jobs=1)
    strip = np.hstack([image[:200] for image, _ in pairs if len(image) >= 200])
    with tempfile.TemporaryDirectory() as own:
        rows = []
        for side in (500, 2000):
            Image.fromarray(np.resize(strip[:, :side], (side, side))).save(path := Path(own, "image.png"))
            theirs = seconds(lambda: _by_forest(forest, read_image(path)), 1)
            one, two = (seconds(lambda: model.map(read_image(path), n_jobs=n_jobs)) for n_jobs in (1, 2))  # noqa: B023
            rows.append([f"{side}²", f"{1e9 * one / side**2:.0f}", f"{theirs / one:.0f}×", f"{one / two:.2f}×"])
        print_table(("Pixels", "Our ns a pixel", "Faster than the forest", "Faster again on two threads"), rows)
        Image.fromarray(np.resize(np.tile(strip, 4)[:, :12_640], (12_640, 12_640))).save(path, compress_level=1)
        model.save(Path(own, "model.json"))
        taken, peak = in_new_process(_peak_of_mapping, Path(own, "model.json"), path, Path(own, "maps"))
        print(
            f"160 megapixels into a folder, with probabilities and objects: {taken:.0f} s, {peak:,.0f} MB at the peak"
        )


if __name__ == "__main__":
    run_parts(__doc__, tiles, speed)
