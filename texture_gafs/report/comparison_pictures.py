"""Choose the pictures that the report of a comparison shows."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from texture_gafs.report.pictures import Gallery, Picture, evenly_spaced

if TYPE_CHECKING:
    from texture_gafs.dataset import Dataset
    from texture_gafs.evaluation.comparison import Comparison

_MOST_CLASSES = 24
_EXAMPLES_A_CLASS = 4
_MOST_MISTAKES = 16


def _examples(dataset: "Dataset") -> dict[str, list[Picture]]:
    rows = dataset.final_train
    pictures = {}
    for label in dataset.classes[:_MOST_CLASSES]:
        first, *others = evenly_spaced(rows[dataset.y[rows] == label], _EXAMPLES_A_CLASS)
        views = [dataset.examples.view_source(first), *map(dataset.examples.view, others)]
        pictures[label] = [Picture.of(pixels, Path(name).name) for name, pixels in views]
    return pictures


def _mistakes(comparison: "Comparison", key: tuple[str, str]) -> list[Picture]:
    dataset = comparison.dataset
    taken_for: dict[int, str] = {}
    for outcome, (_, test) in zip(comparison.outcomes[key], dataset.splits, strict=True):
        if outcome.predicted is not None:
            is_wrong = outcome.predicted != dataset.y[test]
            taken_for.update(zip(test[is_wrong], outcome.predicted[is_wrong], strict=True))
    pictures = []
    for row in evenly_spaced(np.array(sorted(taken_for), int), _MOST_MISTAKES):
        name, pixels = dataset.examples.view(row)
        pictures.append(Picture.of(pixels, f"{dataset.y[row]}, taken for {taken_for[row]}", Path(name).name))
    return pictures


def make_gallery(comparison: "Comparison", classifier: str, method: str) -> Gallery:
    """The mistakes are those of one method. The features are illustrated as the first split fitted them."""
    dataset = comparison.dataset
    if dataset.examples.view(0)[1] is None:
        return Gallery()
    subsets = {
        name: outcomes[0].mask
        for (own_classifier, name), outcomes in comparison.outcomes.items()
        if own_classifier == classifier and outcomes[0].mask is not None
    }
    illustration = dataset.examples.illustrate(dataset.splits[0], dataset.y, subsets)
    labels = dataset.y[illustration.rows]
    return Gallery(
        examples=_examples(dataset),
        mistakes=_mistakes(comparison, (classifier, method)),
        eigen_images=[Picture.of(pixels, name) for name, pixels in illustration.features.items()],
        reconstructions={
            name: list(map(Picture.of, own, labels)) for name, own in illustration.reconstructions.items()
        },
    )
