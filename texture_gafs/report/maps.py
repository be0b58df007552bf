"""An image coloured by class, with a legend."""

import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from PIL import Image, PngImagePlugin

from texture_gafs._atomic import write_atomically
from texture_gafs.errors import InputError
from texture_gafs.signatures import LABELS, MAP

_PICTURE_FORMATS = ("png", "jpg", "jpeg", "tif", "tiff", "pdf", "svg")
_LABEL_FORMATS = ("npy", "png", "tif", "tiff")
_TINT, _LEGEND_ROWS = 0.55, 30


def _format_of(path: str | os.PathLike[str], formats: tuple[str, ...]) -> str:
    suffix = Path(path).suffix.lower().lstrip(".")
    if suffix not in formats:
        raise InputError(f"Cannot write {path}: its name must end in one of .{', .'.join(formats)}.")
    return suffix


@dataclass(frozen=True)
class ClassMap:
    """`labels` holds each pixel's position in `classes`, or −1. `backdrop` is the image, perhaps thinned."""

    labels: np.ndarray
    classes: tuple[Any, ...]
    backdrop: np.ndarray
    georeference: tuple[Any, ...] = ()

    @staticmethod
    def check_names(picture: str | os.PathLike[str], labels: str | os.PathLike[str] | None) -> None:
        _format_of(picture, _PICTURE_FORMATS)
        _format_of(labels or "labels.npy", _LABEL_FORMATS)

    @property
    def shares(self) -> np.ndarray:
        """Of the classified pixels, for each class."""
        counts = np.sum([np.bincount(row[row >= 0], minlength=len(self.classes)) for row in self.labels], axis=0)
        return counts / max(counts.sum(), 1)

    def _colours(self) -> np.ndarray:
        count = len(self.classes)
        if count <= 20:
            return colormaps["tab10" if count <= 10 else "tab20"](np.arange(count))[:, :3]
        return colormaps["hsv"](np.arange(count) * 0.618 % 1)[:, :3]  # neighbours in the list lie far apart

    def figure(self) -> Figure:
        step, colours = -(-len(self.labels) // len(self.backdrop)), self._colours()
        rows, columns = (
            np.minimum(np.arange(n) * step, m - 1) for n, m in zip(self.backdrop.shape, self.labels.shape, strict=False)
        )
        labels, grey = (
            self.labels[np.ix_(rows, columns)],
            np.atleast_3d(self.backdrop).mean(axis=2, keepdims=True) / 255,
        )
        tinted = np.where(labels[..., None] < 0, 1.0, _TINT * colours[labels] + (1 - _TINT) * grey.clip(0, 1))
        figure = Figure(figsize=(8, 8), dpi=130)
        axes = figure.subplots()
        axes.imshow(tinted)
        axes.set_axis_off()
        present = [(number, share) for number, share in enumerate(self.shares) if share or len(self.classes) <= 20]
        legend = axes.legend(
            [Patch(color=_TINT * colours[number] + (1 - _TINT) / 2) for number, _ in present],
            [f" {number}: {self.classes[number]} ({share:.0%})" for number, share in present],
            loc="upper left",
            bbox_to_anchor=(1, 1),
            frameon=False,
            ncols=len(present) // _LEGEND_ROWS + 1,
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
        return figure

    def save_picture(self, path: str | os.PathLike[str]) -> None:
        buffer, kind = io.BytesIO(), _format_of(path, _PICTURE_FORMATS)
        if kind in ("png", "pdf", "svg"):
            signed: dict[str, Any] = {"metadata": {"Software" if kind == "png" else "Creator": MAP}}
        else:
            signed = {"pil_kwargs": {"software" if kind.startswith("tif") else "comment": MAP}}
        self.figure().savefig(buffer, format=kind, bbox_inches="tight", **signed)
        write_atomically(path, buffer.getvalue())

    def save_labels(self, path: str | os.PathLike[str]) -> None:
        """As .npy, or as a grey image in which the highest value of its type stands for −1."""
        buffer, kind = io.BytesIO(), _format_of(path, _LABEL_FORMATS)
        pixels = self.labels.astype(np.uint8 if len(self.classes) < 256 else np.uint16)
        if kind == "npy":
            np.save(buffer, self.labels, allow_pickle=False)
            buffer.write(LABELS.encode())
        elif kind == "png":
            signed = PngImagePlugin.PngInfo()
            signed.add_text("Software", LABELS)
            Image.fromarray(pixels).save(buffer, "PNG", pnginfo=signed)
        else:
            nodata = ("GDAL_NODATA", "s", 0, str(2 ** (8 * pixels.itemsize) - 1), True)
            tags = [*self.georeference, nodata] if self.georeference else []
            tifffile.imwrite(buffer, pixels, compression="zlib", software=LABELS, metadata=None, extratags=tags)
        write_atomically(path, buffer.getvalue())
