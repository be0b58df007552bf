"""Write label images, and planes of values, with the georeference of the image that they are of."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image as Pillow
from PIL import PngImagePlugin

from texture_gafs.datatypes.image import LABELS_SOFTWARE, Image
from texture_gafs.datatypes.legend import to_rgb
from texture_gafs.errors import InputError
from texture_gafs.utils.atomic_writes import FilePath, write_atomically

RASTER_FORMATS = ("npy", "png", "tif", "tiff")
_TILE = 256
_LEFT_OUT = 255


def format_of(path: FilePath, formats: tuple[str, ...]) -> str:
    suffix = Path(path).suffix.lower().lstrip(".")
    if suffix not in formats:
        raise InputError(f"Cannot write {path}: its name must end in one of .{', .'.join(formats)}.")
    return suffix


def _labels_as_png(pixels: np.ndarray, palette: np.ndarray | None, stream: BinaryIO) -> None:
    picture = Pillow.fromarray(pixels)
    text = PngImagePlugin.PngInfo()
    text.add_text("Software", LABELS_SOFTWARE)
    if palette is not None:
        picture.putpalette(palette.tobytes())
        if pixels.max() == _LEFT_OUT:
            picture.info["transparency"] = _LEFT_OUT
    picture.save(stream, "PNG", pnginfo=text, compress_level=1)


def _labels_as_tiff(
    pixels: np.ndarray, palette: np.ndarray | None, georeference: Sequence[Any], stream: BinaryIO
) -> None:
    import tifffile

    left_out = np.iinfo(pixels.dtype).max
    tags = list(georeference)
    if georeference or pixels.max() == left_out:
        tags.append(("GDAL_NODATA", "s", 0, str(left_out), True))
    colours: dict[str, Any] = {}
    if palette is not None:
        colours = {"photometric": "palette", "colormap": palette.T.astype(np.uint16) * 257}
    tifffile.imwrite(
        stream, pixels, compression="zlib", software=LABELS_SOFTWARE, metadata=None, extratags=tags, **colours
    )


def write_labels(path: FilePath, labels: np.ndarray, colours: Sequence[str], georeference: Sequence[Any] = ()) -> None:
    """As .npy, or as an image whose palette shows the classes' `colours`, with its highest value for −1."""
    kind = format_of(path, RASTER_FORMATS)
    if kind == "npy":
        return write_atomically(path, lambda stream: np.save(stream, labels, allow_pickle=False))
    palette = None
    if len(colours) <= _LEFT_OUT:
        palette = np.full((256, 3), 255, np.uint8)
        palette[: len(colours)] = list(map(to_rgb, colours))
    pixels = labels.astype(np.uint16 if palette is None else np.uint8)
    if kind == "png":
        return write_atomically(path, partial(_labels_as_png, pixels, palette))
    write_atomically(path, partial(_labels_as_tiff, pixels, palette, georeference))


def _tiles(strips: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    """Rows × columns × planes, from strips of any height."""

    def cut(band: np.ndarray) -> Iterator[np.ndarray]:
        band = np.moveaxis(band, 0, 2)
        return (band[:, left : left + _TILE] for left in range(0, band.shape[1], _TILE))

    held = None
    for strip in strips:
        held = strip if held is None else np.concatenate([held, strip], axis=1)
        while held.shape[1] >= _TILE:
            yield from cut(held[:, :_TILE])
            held = held[:, _TILE:]
    if held is not None and held.size:
        yield from cut(held)


def _planes_as_tiff(strips: Iterator[np.ndarray], image: Image, stream: BinaryIO) -> None:
    import tifffile

    first = next(strips)
    has_several = len(first) > 1
    tifffile.imwrite(
        stream,
        _tiles(chain([first], strips)),
        shape=(*image.size, len(first)) if has_several else image.size,
        dtype=first.dtype,
        photometric="minisblack",
        planarconfig="contig" if has_several else None,
        tile=(_TILE, _TILE),
        compression="zlib",
        compressionargs={"level": 1},
        maxworkers=1,
        software="texture-gafs",
        metadata=None,
        extratags=list(image.georeference),
        bigtiff=first[:, 0].nbytes * len(image) > 2**31,
    )


def write_planes(path: FilePath, strips: Iterator[np.ndarray], image: Image) -> None:
    """Strips of planes × rows × columns, which together cover the image. A TIFF is written as they come."""
    kind = format_of(path, RASTER_FORMATS)
    if kind.startswith("tif"):
        return write_atomically(path, partial(_planes_as_tiff, strips, image))
    values = np.concatenate([strip[0] for strip in strips])
    if kind == "npy":
        return write_atomically(path, lambda stream: np.save(stream, values, allow_pickle=False))
    low, high = np.nanpercentile(values[:: len(values) // 500 + 1], [0.5, 99.5])
    stretched = np.nan_to_num((values - low) * (255 / (high - low or 1))).clip(0, 255).astype(np.uint8)
    write_atomically(path, lambda stream: Pillow.fromarray(stretched).save(stream, "PNG"))
