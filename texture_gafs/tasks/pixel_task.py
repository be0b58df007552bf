"""What segmentation and anomaly detection share: the model answers at every pixel, and `predict` sums each map up."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

import numpy as np

from texture_gafs.datatypes.image import Image
from texture_gafs.errors import InputError
from texture_gafs.features.featurizers import ImageError, PixelFeaturizer
from texture_gafs.features.stacks import images_of
from texture_gafs.fitted_model import Columns, Extras, FittedModel
from texture_gafs.tasks.base import Task


def pixel_featurizer(model: FittedModel) -> PixelFeaturizer:
    return cast(PixelFeaturizer, model.featurizer)


class PixelTask(Task):
    def check(self, model: FittedModel) -> None:
        if not isinstance(model.featurizer, PixelFeaturizer):
            raise ValueError("this task needs an input of the kind pixels")

    def _images(self, model: FittedModel, X: Any) -> Iterator[Image]:
        return images_of(X, pixel_featurizer(model).pixel_format.bands)

    @abstractmethod
    def _summary(self, model: FittedModel, image: Image) -> dict[str, Any]:
        """One image's row of `predict`."""

    @abstractmethod
    def _summary_names(self, model: FittedModel) -> list[str]:
        """The keys of that row."""

    def column_names(self, model: FittedModel, extras: Extras) -> list[str]:
        replace(extras, probabilities=False).refuse("a model of pixels")
        return self._summary_names(model)

    def predict(self, model: FittedModel, X: Any, measurements: Any, extras: Extras) -> Columns:
        names = self.column_names(model, extras)
        rows = []
        for position, image in enumerate(self._images(model, X)):
            try:
                rows.append(self._summary(model, image))
            except InputError as error:
                raise ImageError(position, str(error)) from error
        return {name: np.array([row[name] for row in rows]) for name in names}
