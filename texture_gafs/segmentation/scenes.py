"""Tell a strange picture, or one at another scale, from those that a model of pixels learnt from.

Any pixel of a cat could lie in some tile. What differs is the balance of detail between scales, over whole blocks.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from texture_gafs.datatypes.image import Image
from texture_gafs.features.cell_grid import CellGrid, cell_features
from texture_gafs.stats.novelty import Novelty, fit_class_gaussians

_WATCHED = (
    "smooth_4",
    "detail_1",
    "detail_2",
    "gradient_1",
    "gradient_4",
    "hessian_max_1",
    "hessian_min_1",
    "hessian_max_2",
    "dissimilarity2_4",
    "dissimilarity6_4",
    "isotropy_4",
    "direction_h2_4",
)
_BLOCKS = CellGrid(reduction=1, cell=32)
_LONGEST_SIDE = 512  # of the middle that is looked at
_MOST_IMAGES = 100
_FOLDS = 5
_MARGIN = 1.15  # on the farthest of the held-out images


def _blocks_of(image: Image) -> np.ndarray:
    blocks = cell_features(image.middle(_LONGEST_SIDE), _WATCHED, _BLOCKS).reshape(-1, len(_WATCHED))
    return blocks[~np.isnan(blocks[:, 0])].astype(float)


def _fit(parts: list[np.ndarray]) -> Novelty:
    blocks = np.concatenate(parts)
    zeros = np.zeros(len(blocks), int)
    return fit_class_gaussians(_WATCHED, blocks, zeros, 1, zeros)


def _distances(scenes: Novelty, blocks: np.ndarray) -> np.ndarray:
    return scenes.distances(blocks, np.zeros(len(blocks), int))


def fit_scenes(images: Sequence[Image], groups: np.ndarray | None) -> Novelty | None:
    """The limit is on an image's median block. It is cross-validated, over images or over the blocks of a few."""
    positions = np.arange(0, len(images), -(-len(images) // _MOST_IMAGES))
    parts = [_blocks_of(images[position]) for position in positions.tolist()]
    folds = np.unique(positions if groups is None else groups[positions], return_inverse=True)[1] % _FOLDS
    if sum(map(len, parts)) < 2 * _FOLDS:
        return None
    if len({fold for fold, part in zip(folds, parts, strict=True) if len(part)}) < _FOLDS:
        parts = np.array_split(np.concatenate(parts), 2 * _FOLDS)
        folds = np.arange(len(parts)) % _FOLDS
    medians = []
    for fold in range(_FOLDS):
        others = _fit([part for part, own in zip(parts, folds, strict=True) if own != fold])
        medians += [
            np.median(_distances(others, part))
            for part, own in zip(parts, folds, strict=True)
            if own == fold and len(part)
        ]
    limit = max(np.quantile(medians, 0.98, method="higher") * _MARGIN, np.sqrt(len(_WATCHED)))
    return replace(_fit(parts), limit=float(f"{limit:.4g}"))


def strangeness(scenes: Novelty, image: Image) -> str:
    """Why the image is strange, or nothing."""
    blocks = _blocks_of(image)
    distances = _distances(scenes, blocks)
    if not len(blocks) or np.median(distances) <= scenes.limit:
        return ""
    typical = blocks[np.argsort(distances)[len(blocks) // 2]]
    return f"in most blocks; in a typical one, {scenes.reason(typical, 0).removesuffix(' for the prediction')}"
