"""Pixels as examples: a weighted sample of those of annotated images."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from texture_gafs.data.images.image_set import ImageSet
from texture_gafs.features.examples import Examples, SearchHints
from texture_gafs.features.featurizers import PixelFeaturizer
from texture_gafs.features.grey_levels import for_display
from texture_gafs.segmentation.pixel_labels import PixelLabels

_AROUND = 24  # pixels shown on each side of one


@dataclass(frozen=True)
class PixelSample(Examples):
    """`places` has each drawn pixel's image, row, column, label and part, and the pixels that it `stands_for`."""

    features: pd.DataFrame
    places: pd.DataFrame
    labels: PixelLabels
    featurizer: PixelFeaturizer
    is_bank: bool

    @property
    def X(self) -> pd.DataFrame:
        return self.features

    @property
    def images(self) -> ImageSet:
        return self.labels.images

    def search_hints(self) -> SearchHints:
        names = list(self.features)
        costs = {name: feature.cost for name, feature in zip(names, self.featurizer.look_up(names), strict=True)}
        return SearchHints(costs, is_bank=self.is_bank)

    def labels_around(self, rows: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Each image that these drawn pixels lie in, with the labels of their parts alone."""
        for position, parts in self.places.iloc[rows].groupby("image")["part"]:
            labels = self.labels[position]
            if self.labels.held_out != "images":
                labels = np.where(np.isin(self.labels.parts(position), parts.unique()), labels, np.int16(-1))
            yield position, labels

    def view(self, row: int) -> tuple[str, np.ndarray]:
        position, top, left = (int(self.places[name][row]) for name in ("image", "row", "column"))
        around = self.images[position][max(top - _AROUND, 0) : top + _AROUND, max(left - _AROUND, 0) : left + _AROUND]
        return f"{self.images.sources[position].name}, at {left}, {top}", for_display(around)
