"""An image coloured by class, with a legend."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from texture_gafs.datatypes.legend import RED, Legend, to_rgb
from texture_gafs.maps.areas import areas
from texture_gafs.maps.rasters import RASTER_FORMATS, format_of, write_labels
from texture_gafs.utils.atomic_writes import FilePath, write_atomically
from texture_gafs.utils.formatting import show

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PICTURE_FORMATS = ("png", "jpg", "jpeg", "tif", "tiff", "pdf", "svg")
_OPACITY = 0.55
_LEGEND_ROWS = 30
_MOST_ABSENT_CLASSES_SHOWN = 20


@dataclass(frozen=True)
class ClassMap:
    """Each pixel's class, and what a picture of that needs.

    Attributes
    ----------
    labels : each pixel's position in the legend, or −1
    backdrop : the image from 0 to 255, perhaps thinned
    is_unfamiliar, heat : thinned alike; `heat` is an anomaly score
    """

    labels: np.ndarray
    legend: Legend
    backdrop: np.ndarray
    georeference: tuple[Any, ...] = ()
    is_unfamiliar: np.ndarray | None = None
    heat: np.ndarray | None = None

    @staticmethod
    def check_names(picture: FilePath, labels: FilePath | None) -> None:
        format_of(picture, _PICTURE_FORMATS)
        if labels is not None:
            format_of(labels, RASTER_FORMATS)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.legend.names

    @property
    def shares(self) -> np.ndarray:
        """Of the classified pixels, for each class."""
        counts = areas(self.labels, len(self.classes))
        return counts / max(counts.sum(), 1)

    def summary(self) -> str:
        lines = (f"{number:6}  {share:6.1%}  {show(self.classes[number])}" for number, share in enumerate(self.shares))
        return "\n".join(["number   share  class", *lines])

    def _tints(self) -> tuple[np.ndarray, np.ndarray]:
        """Each class's colour from 0 to 1, and its opacity. A background stays as it is."""
        colours = np.array([to_rgb(entry.colour) for entry in self.legend.entries], np.float32) / 255
        opacities = np.zeros((len(colours), 1), np.float32)
        opacities[self.legend.objects] = _OPACITY
        return colours, opacities

    def overlay(self) -> np.ndarray:
        """The tinted backdrop, as RGB from 0 to 1."""
        step = -(-max(self.labels.shape) // max(self.backdrop.shape[:2]))
        labels = self.labels[::step, ::step]
        grey = (np.atleast_3d(self.backdrop).mean(axis=2, keepdims=True, dtype=np.float32) / 255).clip(0, 1)
        colours, opacities = (by_class.take(labels, axis=0) for by_class in self._tints())
        if self.heat is not None:
            colours[:] = np.array(to_rgb(RED)) / 255
            opacities = 0.75 * (2 * self.heat[..., None] - 1).clip(0, 1)
        if self.is_unfamiliar is not None:
            colours[self.is_unfamiliar] = 0.5
            opacities[self.is_unfamiliar] = 0.8
        return np.where(labels[..., None] < 0, 1.0, grey + opacities * (colours - grey))

    def figure(self) -> "Figure":
        from matplotlib.figure import Figure
        from matplotlib.patches import Patch

        figure = Figure(figsize=(8, 8), dpi=130)
        axes = figure.subplots()
        axes.imshow(self.overlay().clip(0, 1))
        axes.set_axis_off()
        colours, opacities = self._tints()
        swatches = np.where(opacities > 0, 0.5 + opacities * (colours - 0.5), 1)
        entries = {}
        for number, share in enumerate(self.shares):
            if share or len(self.classes) <= _MOST_ABSENT_CLASSES_SHOWN:
                text = f" {number}: {show(self.classes[number])} ({share:.{0 if share >= 0.1 else 1}%})"
                entries[text] = Patch(facecolor=swatches[number], edgecolor="0.7")
        if self.is_unfamiliar is not None and self.is_unfamiliar.any():
            entries[" unfamiliar"] = Patch(color="0.5")
        key = axes.legend(
            list(entries.values()),
            list(entries),
            loc="upper left",
            bbox_to_anchor=(1, 1),
            frameon=False,
            ncols=len(entries) // _LEGEND_ROWS + 1,
        )
        for label in key.get_texts():
            label.set_parse_math(False)
        return figure

    def save_picture(self, path: FilePath) -> None:
        kind = format_of(path, _PICTURE_FORMATS)
        write_atomically(path, lambda stream: self.figure().savefig(stream, format=kind, bbox_inches="tight"))

    def save_overlay(self, path: FilePath) -> None:
        """As a JPEG with no legend."""
        picture = Image.fromarray((255 * self.overlay()).astype(np.uint8))
        write_atomically(path, lambda stream: picture.save(stream, "JPEG", quality=90))

    def save_labels(self, path: FilePath) -> None:
        """As .npy, or as an image of the classes' numbers, which its palette shows in their colours."""
        write_labels(path, self.labels, [entry.colour for entry in self.legend.entries], self.georeference)
