"""The page of a segmentation: that of a classification, with the legend and some maps."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from texture_gafs.datatypes.image import Image
from texture_gafs.features.grey_levels import for_display
from texture_gafs.fitted_model import FittedModel
from texture_gafs.report import model_plots
from texture_gafs.report.class_map import ClassMap
from texture_gafs.report.classification_page import ClassificationPage
from texture_gafs.report.model_page import Sample
from texture_gafs.report.pictures import Picture, evenly_spaced

_MOST_MAPPED = 40
_MAPS_SHOWN = 6


class LabelledImages(NamedTuple):
    """Images with their true labels, each read when it is asked for."""

    images: Sequence[Image]
    labels: Sequence[np.ndarray]
    name: Callable[[int], str]


class SegmentationPage(ClassificationPage):
    def __init__(self, model: FittedModel, title: str, images: LabelledImages, sample: Sample | None = None) -> None:
        super().__init__(model, title, sample)
        self._images = images

    def _choose_colours(self) -> dict[int, str]:
        """One key serves the plots and the maps, if the classes are few enough."""
        entries = self.model.legend.entries
        if len(entries) > len(model_plots.COLOURS):
            return super()._choose_colours()
        return {label: entry.colour for label, entry in enumerate(entries)}

    def _overlay(self, position: int) -> tuple[float, list[Picture]]:
        """The share of the labelled pixels that are wrong, and the pictures."""
        image = self._images.images[position]
        truth = self._images.labels[position]
        drawn = ClassMap(self.model.map(image), self.model.legend, for_display(self.model.featurizer.conform(image)))
        views = {
            Path(self._images.name(position)).name: drawn.backdrop,
            "labels": 255 * replace(drawn, labels=truth).overlay(),
            "the model": 255 * drawn.overlay(),
        }
        error = float(np.mean((drawn.labels != truth)[truth >= 0])) if truth.max() >= 0 else 0.0
        return error, [Picture.of(pixels, caption, longest=320) for caption, pixels in views.items()]

    def _extras(self) -> dict[str, Any]:
        n_images = len(self._images.images)
        overlays = sorted(
            map(self._overlay, range(0, n_images, -(-n_images // _MOST_MAPPED))), key=lambda each: each[0]
        )
        shown = [overlays[place][1] for place in evenly_spaced(np.arange(len(overlays)), _MAPS_SHOWN)]
        return super()._extras() | {"context": "", "overlays": shown, "legend": self.model.legend.rows()}
