"""An anomaly map: how far each cell of an image lies from those in good parts, and why."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import maximum_filter

from texture_gafs.anomaly.normality import Normality
from texture_gafs.datatypes.image import Image
from texture_gafs.features.cell_grid import CellGrid, cell_features
from texture_gafs.features.dense import look_up_dense
from texture_gafs.maps.strip import Strip

_STRIP_ROWS = 512
_SMEAR = 6  # cells that the widest filter reaches


class CellScores(NamedTuple):
    """An image at one resolution. A score above 1 is an anomaly."""

    image: Image
    normality: Normality
    cells: np.ndarray
    scores: np.ndarray

    @classmethod
    def of(cls, image: Image, normality: Normality, limit: float) -> Self:
        cells = cell_features(image, normality.features, CellGrid(normality.reduction, normality.cell))
        scores = np.where(np.isnan(cells[..., 0]), 0, normality.scores(cells) / limit)
        return cls(image, normality, cells, scores.astype(np.float32))

    @property
    def side(self) -> int:
        return self.normality.reduction * self.normality.cell

    @property
    def peak(self) -> float:
        return float(self.scores.max())

    def reason(self) -> str:
        """Which measurement departs most, where, and how far."""
        row, column = map(int, np.unravel_index(self.scores.argmax(), self.scores.shape))
        name, deviations = self.normality.oddest_feature(self.cells, row, column)
        meaning = look_up_dense([name], self.image.bands)[0].meaning
        if self.normality.reduction > 1:
            meaning = meaning.qualified(f"at 1/{self.normality.reduction} resolution")
        y, x = np.minimum(np.array([row, column]) * self.side + self.side // 2, np.array(self.image.size) - 1)
        direction = "above" if deviations > 0 else "below"
        return (
            f"near x {x}, y {y}, {name} is {abs(deviations):.1f} standard deviations {direction} "
            f"the most similar good spot ({meaning})"
        )


def _sharpened(coarse: CellScores, fine: CellScores) -> np.ndarray:
    """On the fine grid, with the same peak. Coarse filters smear a defect, so the fine scores say where it is."""
    ratio = coarse.side // fine.side
    rows, columns = (np.arange(length) // ratio for length in fine.scores.shape)
    nearby = maximum_filter(fine.scores, 2 * _SMEAR * ratio + 1)
    scores = coarse.scores[rows][:, columns] * fine.scores / nearby.clip(1e-9)
    return np.asarray(scores * (coarse.peak / max(scores.max(), 1e-9)), np.float32)


def heat_strips(resolutions: list[CellScores], image: Image) -> Iterator[Strip]:
    """A pixel has the highest score of the cells that it lies in."""
    fine, *coarser = resolutions
    scores = np.max([fine.scores, *(_sharpened(each, fine) for each in coarser)], axis=0)
    height, width = image.size
    for top in range(0, height, _STRIP_ROWS):
        rows = np.arange(top, min(top + _STRIP_ROWS, height))
        heat = scores[rows // fine.side][:, np.arange(width) // fine.side]
        labels = (heat > 1).astype(np.int16)
        if image.valid is not None:
            labels[~image.valid[rows]] = -1
            heat[~image.valid[rows]] = 0
        yield Strip(labels, heat[None], np.zeros(labels.shape, bool), heat)
