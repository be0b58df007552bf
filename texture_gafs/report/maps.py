"""An image coloured by class, with a legend."""

import colorsys
import io
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
from PIL import Image, PngImagePlugin
from PIL.ImageColor import getrgb

from texture_gafs._atomic import write_atomically
from texture_gafs.errors import InputError
from texture_gafs.maps.summaries import areas
from texture_gafs.scoring import objects_among
from texture_gafs.signatures import LABELS, MAP, PLANES

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PICTURE_FORMATS = ("png", "jpg", "jpeg", "tif", "tiff", "pdf", "svg")
_LABEL_FORMATS = ("npy", "png", "tif", "tiff")
_TINT, _LEGEND_ROWS, _TILE = 0.55, 30, 256
# Grey is kept for what is unfamiliar.
PALETTE = ("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b", "#e377c2", "#bcbd22", "#17becf")
_HOT = np.array([1.0, 0.15, 0.0])


def _format_of(path: str | os.PathLike[str], formats: tuple[str, ...]) -> str:
    suffix = Path(path).suffix.lower().lstrip(".")
    if suffix not in formats:
        raise InputError(f"Cannot write {path}: its name must end in one of .{', .'.join(formats)}.")
    return suffix


def _is_painted(label: Any) -> bool:
    """Whether a class is named after the colour that it was painted in. Greys would not show."""
    return isinstance(label, str) and bool(re.fullmatch("#[0-9a-f]{6}", label) and np.ptp(getrgb(label)) > 64)


def class_colours(classes: Sequence[Any], is_one_class: bool = False) -> np.ndarray:
    """A row of RGB for each class, from 0 to 1. A black background has NaN, and stays as it is."""
    named, objects = list(map(getrgb, PALETTE)), objects_among(classes)
    turned = [colorsys.hsv_to_rgb(number * 0.618 % 1, 0.9, 255) for number in range(len(classes))]
    colours = np.array(named[: len(turned)] if len(turned) <= len(named) else turned, np.float32) / 255
    if is_one_class or objects.start:
        colours[0], colours[1] = np.nan, _HOT
        colours[3:4] = np.array(named[0]) / 255
    if all(map(_is_painted, classes[objects])):
        colours[objects] = np.array(list(map(getrgb, classes[objects]))) / 255
    return colours


@dataclass(frozen=True)
class ClassMap:
    """`labels` holds each pixel's position in `classes`, or −1. `backdrop` is the image, perhaps thinned.

    `is_unfamiliar`, or a one-class model's `heat`, is thinned alike.
    """

    labels: np.ndarray
    classes: tuple[Any, ...]
    backdrop: np.ndarray
    georeference: tuple[Any, ...] = ()
    is_unfamiliar: np.ndarray | None = None
    heat: np.ndarray | None = None

    @staticmethod
    def check_names(picture: str | os.PathLike[str], labels: str | os.PathLike[str] | None) -> None:
        _format_of(picture, _PICTURE_FORMATS)
        _format_of(labels or "labels.npy", _LABEL_FORMATS)

    @property
    def shares(self) -> np.ndarray:
        """Of the classified pixels, for each class."""
        counts = areas(self.labels, len(self.classes))
        return counts / max(counts.sum(), 1)

    def colours(self) -> np.ndarray:
        return class_colours(self.classes, self.heat is not None)

    def overlay(self) -> np.ndarray:
        """The tinted backdrop, as RGB from 0 to 1."""
        step = -(-max(self.labels.shape) // max(self.backdrop.shape[:2]))
        labels = self.labels[::step, ::step]
        grey = (np.atleast_3d(self.backdrop).mean(axis=2, keepdims=True, dtype=np.float32) / 255).clip(0, 1)
        colours = self.colours()
        tints, colours = (
            (_TINT * ~np.isnan(colours[:, :1])).astype(np.float32).take(labels, axis=0),
            np.nan_to_num(colours).take(labels, axis=0),
        )
        if self.heat is not None:
            tints, colours = 0.75 * (2 * self.heat[..., None] - 1).clip(0, 1), _HOT
        if self.is_unfamiliar is not None:
            tints[self.is_unfamiliar], colours[self.is_unfamiliar] = 0.8, 0.5
        return np.where(labels[..., None] < 0, 1.0, grey + tints * (colours - grey))

    def save_overlay(self, path: str | os.PathLike[str]) -> None:
        """As a JPEG with no legend."""
        picture = Image.fromarray((255 * self.overlay()).astype(np.uint8))
        write_atomically(path, lambda stream: picture.save(stream, "JPEG", quality=90, comment=MAP))

    def figure(self) -> "Figure":
        from matplotlib.figure import Figure
        from matplotlib.patches import Patch

        figure, colours = Figure(figsize=(8, 8), dpi=130), _TINT * self.colours() + (1 - _TINT) / 2
        axes = figure.subplots()
        axes.imshow(self.overlay().clip(0, 1))
        axes.set_axis_off()
        entries = {
            f" {number}: {self.classes[number]} ({share:.{0 if share >= 0.1 else 1}%})": Patch(
                facecolor=np.nan_to_num(colours[number], nan=1), edgecolor="0.7"
            )
            for number, share in enumerate(self.shares)
            if share or len(self.classes) <= 20
        }
        if self.is_unfamiliar is not None and self.is_unfamiliar.any():
            entries[" unfamiliar"] = Patch(color="0.5")
        settings: dict[str, Any] = {
            "loc": "upper left",
            "bbox_to_anchor": (1, 1),
            "frameon": False,
            "ncols": len(entries) // _LEGEND_ROWS + 1,
        }
        legend = axes.legend(list(entries.values()), list(entries), **settings)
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
            Image.fromarray(pixels).save(buffer, "PNG", pnginfo=signed, compress_level=1)
        else:
            import tifffile

            nodata = ("GDAL_NODATA", "s", 0, str(2 ** (8 * pixels.itemsize) - 1), True)
            tags = [*self.georeference, nodata] if self.georeference else []
            tifffile.imwrite(buffer, pixels, compression="zlib", software=LABELS, metadata=None, extratags=tags)
        write_atomically(path, buffer.getvalue())


def _write_tiff(strips: Iterator[np.ndarray], image: Any, stream: BinaryIO) -> None:
    import tifffile

    first = next(strips)

    def tiles() -> Iterator[np.ndarray]:
        held = first[:, :0]
        for strip in chain([first], strips, [None]):
            held = held if strip is None else np.concatenate([held, strip], axis=1)
            while held.shape[1] >= (1 if strip is None else _TILE):
                band, held = np.moveaxis(held[:, :_TILE], 0, 2), held[:, _TILE:]
                yield from (band[:, left : left + _TILE] for left in range(0, band.shape[1], _TILE))

    layout: dict[str, Any] = (
        {"shape": (*image.size, len(first)), "planarconfig": "contig"} if len(first) > 1 else {"shape": image.size}
    )
    packing: dict[str, Any] = {
        "tile": (_TILE, _TILE),
        "compression": "zlib",
        "compressionargs": {"level": 1},
        "maxworkers": 1,
    }
    signed: dict[str, Any] = {
        "software": PLANES,
        "metadata": None,
        "extratags": list(image.georeference),
        "bigtiff": first[:, 0].nbytes * len(image) > 2**31,
    }
    tifffile.imwrite(stream, tiles(), dtype=first.dtype, photometric="minisblack", **layout, **packing, **signed)


def write_planes(path: str | os.PathLike[str], strips: Iterator[np.ndarray], image: Any) -> None:
    """Strips of planes × rows × columns, which together cover the image. A TIFF is written as they come."""
    if (kind := _format_of(path, _LABEL_FORMATS)).startswith("tif"):
        return write_atomically(path, partial(_write_tiff, strips, image))
    values, buffer = np.concatenate([strip[0] for strip in strips]), io.BytesIO()
    if kind == "npy":
        np.save(buffer, values, allow_pickle=False)
        buffer.write(PLANES.encode())
    else:
        (low, high), signed = np.nanpercentile(values[:: len(values) // 500 + 1], [0.5, 99.5]), PngImagePlugin.PngInfo()
        signed.add_text("Software", PLANES)
        Image.fromarray(np.nan_to_num((values - low) * (255 / (high - low or 1))).clip(0, 255).astype(np.uint8)).save(
            buffer, "PNG", pnginfo=signed
        )
    write_atomically(path, buffer.getvalue())
