"""Choose the pictures that a report shows."""

from pathlib import Path
from typing import Any

import numpy as np

from texture_gafs.evaluation.comparison import Comparison
from texture_gafs.report import Gallery, Picture
from texture_gafs.workflows.dataset import Dataset

_MOST_CLASSES, _EXAMPLES, _MISTAKES, _EIGEN_IMAGES, _RECONSTRUCTED = 24, 4, 16, 12, 6


def _examples(dataset: Dataset) -> dict[str, list[Picture]]:
    assert dataset.view is not None
    labels, found = dataset.sample.y[dataset.final_rows], {}
    for label in sorted(set(labels))[:_MOST_CLASSES]:
        first, *others = _spread(dataset.final_rows[labels == label], _EXAMPLES)
        views = [(dataset.view_whole or dataset.view)(first), *map(dataset.view, others)]
        found[label] = [Picture.of(pixels, Path(name).name) for name, pixels in views]
    return found


def _spread(items: np.ndarray, count: int) -> np.ndarray:
    return items[np.linspace(0, len(items) - 1, min(count, len(items))).astype(int)]


def _mistakes(dataset: Dataset, comparison: Comparison, key: tuple[str, str]) -> list[Picture]:
    assert dataset.view is not None
    y, taken_for = dataset.sample.y, dict[int, str]()
    for outcome, (_, test) in zip(comparison.outcomes[key], dataset.sample.splits, strict=True):
        if outcome.predicted is not None:
            is_wrong = outcome.predicted != y[test]
            taken_for.update(zip(test[is_wrong], outcome.predicted[is_wrong], strict=True))
    views = ((row, *dataset.view(row)) for row in _spread(np.array(sorted(taken_for), int), _MISTAKES))
    return [Picture.of(pixels, f"{y[row]}, taken for {taken_for[row]}", Path(name).name) for row, name, pixels in views]


def _eigen(dataset: Dataset, comparison: Comparison, classifier: str) -> tuple[list[Picture], dict[str, list[Picture]]]:
    """Of the first split: its leading components, and some of its test images under each method's subset."""
    sample = dataset.sample
    train, test = sample.splits[0]
    projections: Any = sample.source.fit(train, sample.y[train])
    eigen = projections.eigen
    components = eigen.components_[:_EIGEN_IMAGES].reshape(-1, *eigen.image_shape_)
    shown = [128 + 127 * each / np.abs(each).max() for each in components]
    rows = _spread(test, _RECONSTRUCTED)
    rebuilt = {"original": eigen.as_seen(sample.X[rows])}
    for (own, method), (first, *_) in comparison.outcomes.items():
        if own == classifier and first.mask is not None:
            rebuilt[f"{method} ({first.mask.sum()})"] = eigen.reconstruct(sample.X[rows], first.mask)
    return (
        [Picture.of(pixels, name) for pixels, name in zip(shown, eigen.names_, strict=False)],
        {title: list(map(Picture.of, images, sample.y[rows])) for title, images in rebuilt.items()},
    )


def make_gallery(dataset: Dataset, comparison: Comparison, featured: tuple[str, str]) -> Gallery:
    if dataset.view is None:
        return Gallery()
    eigen = _eigen(dataset, comparison, featured[0]) if dataset.kind == "eigen" else ([], {})
    return Gallery(_examples(dataset), _mistakes(dataset, comparison, featured), *eigen)
