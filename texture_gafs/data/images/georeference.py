"""Where an image lies on the earth, as the GeoTIFF tags that tifffile writes."""

import os
from pathlib import Path
from typing import Any

from texture_gafs.errors import InputError

Tags = tuple[tuple[Any, ...], ...]

_PIXEL_SCALE = 33550
_TIE_POINTS = 33922
_TRANSFORMATION = 34264
_KEYS = (34735, 34736, 34737)
_RATIONAL_POLYNOMIALS = 50844
_ASCII = 2
_DOUBLE = 12


def geotiff_tags(tiff: Any, page: Any) -> Tags:
    found = []
    for code in (_PIXEL_SCALE, _TIE_POINTS, _TRANSFORMATION, *_KEYS, _RATIONAL_POLYNOMIALS):
        if (tag := page.tags.get(code)) is None:
            continue
        value = tag.value
        if tag.dtype == _ASCII:  # the keys point at bytes, and tifffile writes no other text than 7-bit
            tiff.filehandle.seek(tag.valueoffset)
            value = tiff.filehandle.read(tag.count)
        found.append((code, int(tag.dtype), tag.count, value, True))
    return tuple(found)


def world_file_of(image: Path) -> Path | None:
    """x.tfw, x.tifw or x.wld for x.tif."""
    suffix = image.suffix
    for ending in (f"{suffix[:2]}{suffix[-1:]}w", f"{suffix}w", ".wld"):
        for name in dict.fromkeys([ending.lower(), ending.upper()]):
            if os.path.isfile(path := image.with_name(image.stem + name)):
                return path
    return None


def world_file_tags(image: Path) -> Tags:
    """A world file places the centre of the first pixel, and GeoTIFF its corner."""
    if (path := world_file_of(image)) is None:
        return ()
    try:
        x_across, y_across, x_down, y_down, x, y = map(float, path.read_text().replace(",", ".").split())
    except ValueError as error:
        raise InputError(f"The world file {path} must hold six numbers.") from error
    x -= (x_across + x_down) / 2
    y -= (y_across + y_down) / 2
    if x_down == y_across == 0 and y_down < 0:
        return (
            (_PIXEL_SCALE, _DOUBLE, 3, (x_across, -y_down, 0.0), True),
            (_TIE_POINTS, _DOUBLE, 6, (0.0, 0.0, 0.0, x, y, 0.0), True),
        )
    matrix = (x_across, x_down, 0.0, x, y_across, y_down, 0.0, y, *[0.0] * 7, 1.0)
    return ((_TRANSFORMATION, _DOUBLE, 16, matrix, True),)
