"""Images of good parts as examples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from texture_gafs.anomaly.constants import ANOMALY
from texture_gafs.data.images.image_set import ImageSet
from texture_gafs.datatypes.image import Image
from texture_gafs.features.examples import Examples


@dataclass(frozen=True)
class GoodParts(Examples):
    """Features are chosen among the `candidates`, against synthetic defects and any real `defects`."""

    images: ImageSet
    candidates: list[str]
    defects: Sequence[Image]

    @property
    def X(self) -> pd.DataFrame:
        """The features are those of cells, so a row has none."""
        return pd.DataFrame(index=range(len(self.images)))

    @property
    def folds(self) -> np.ndarray:
        """Of each image. Those of a group, or of a period, are held out together."""
        grouping = self.images.grouping
        if grouping.groups is None and grouping.times is not None:
            return np.argsort(np.argsort(grouping.times)) * ANOMALY.n_folds // len(self.images)
        groups = np.arange(len(self.images)) if grouping.groups is None else pd.factorize(grouping.groups)[0]
        return groups % ANOMALY.n_folds

    def view(self, row: int) -> tuple[str, np.ndarray]:
        return self.images.view(row)
