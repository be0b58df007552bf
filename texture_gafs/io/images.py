"""Read an image at its full depth, the right way up, with what its file declares."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from PIL import ExifTags, UnidentifiedImageError

from texture_gafs.errors import InputError
from texture_gafs.image import GREY, RGB, Image, from_pixels, numbered_bands
from texture_gafs.io.limits import LIMITS, check_limit

_PILLOW_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "PPM", "WEBP")
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
# What a file is, by bytes at a place in its header.
_REFUSED = {
    (128, b"DICM"): "a DICOM file",
    (344, b"n+1\0"): "a NIfTI volume",
    (0, b"NRRD"): "an NRRD volume",
    (4, b"ftyp"): "a HEIC or AVIF image, or a video",
    (4, b"jP  "): "a JPEG 2000 image",
    (0, b"%PDF"): "a PDF",
}
_PNG_DEPTH_BYTE = 24
_PLAIN_MODES = ("L", "LA", "RGB", "RGBA", "I", "F", "I;16", "I;16B", "I;16L")
_FEW_BANDS = 16

# Pillow warns below our own limit, and tifffile logs what it then raises or works around.
warnings.filterwarnings("ignore", category=PIL.Image.DecompressionBombWarning)
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def _upright(image: Image, orientation: int) -> Image:
    """Apply an EXIF orientation, 1 to 8."""
    if orientation not in range(2, 9):
        return image
    if orientation >= 5:
        image = replace(image, pixels=image.pixels.swapaxes(0, 1), valid=None if image.valid is None else image.valid.T)
    turned = image[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]
    return replace(turned, georeference=())


def _read_array(path: Path) -> Image:
    stored = np.load(path, mmap_mode="r", allow_pickle=False)
    is_bands_first = stored.ndim == 3 and stored.shape[0] <= _FEW_BANDS < min(stored.shape[1:])
    if stored.ndim not in (2, 3) or is_bands_first or not stored.size:
        raise InputError(f"{path} has the shape {stored.shape}. Save it as (height, width) or (height, width, bands).")
    stored = np.atleast_3d(stored)
    for what, count in (("pixels", stored[..., 0].size), ("bands", stored.shape[2]), ("samples", stored.size)):
        check_limit(what, count, path)
    try:
        return from_pixels(np.array(stored), numbered_bands(stored.shape[2]))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _channels(picture: Any, path: Path, header: bytes, keep_palette: bool) -> np.ndarray:
    """Grey or RGB, then alpha if the file has any kind of transparency. Pillow drops the low byte of colour."""
    if picture.format == "PNG" and header[_PNG_DEPTH_BYTE] == 16:
        import imagecodecs

        return imagecodecs.png_decode(path.read_bytes())
    if picture.format == "PPM" and picture.mode == "RGB":
        import netpbmfile

        with netpbmfile.NetpbmFile(path) as file:
            kind = np.uint8 if file.maxval < 256 else np.uint16
            return np.rint(file.asarray() * (np.iinfo(kind).max / file.maxval)).astype(kind)
    if keep_palette and picture.mode == "P":
        return np.dstack([np.asarray(picture), np.asarray(picture.convert("RGBA"))[..., 3]])
    if picture.mode in _PLAIN_MODES and "transparency" not in picture.info:
        return np.asarray(picture)
    return np.asarray(picture.convert("RGBA" if picture.has_transparency_data else "RGB"))


def _read_picture(path: Path, header: bytes, keep_palette: bool) -> tuple[Image, int]:
    with PIL.Image.open(path, formats=_PILLOW_FORMATS) as picture:
        check_limit("pixels", picture.width * picture.height, path)
        n_frames = getattr(picture, "n_frames", 1)
        if n_frames > 1 and picture.format != "MPO":  # a JPEG's other frames are previews
            raise InputError(f"{path} holds {n_frames} frames. Save each as an image of its own.")
        channels = np.atleast_3d(_channels(picture, path, header, keep_palette))
        orientation = picture.getexif().get(ExifTags.Base.Orientation, 1)
    bands = RGB if channels.shape[2] >= 3 else GREY
    alpha = channels[..., -1] if channels.shape[2] > len(bands) else None
    return from_pixels(channels[..., : len(bands)], bands, alpha), orientation


def _read(path: Path, keep_palette: bool) -> tuple[Image, int]:
    with path.open("rb") as stream:
        header = stream.read(352)
    for (place, signature), what in _REFUSED.items():
        if header.startswith(signature, place):
            raise InputError(f"{path} is {what}. Export the image, or each slice, as TIFF or PNG.")
    if header.startswith(_TIFF_SIGNATURES):
        from texture_gafs.io.tiff import read_tiff

        return read_tiff(path, keep_palette)
    return (_read_array(path), 1) if header.startswith(b"\x93NUMPY") else _read_picture(path, header, keep_palette)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except PIL.Image.DecompressionBombError:
        check_limit("pixels", LIMITS["pixels"] + 1, path)
    except UnidentifiedImageError as error:
        raise InputError(
            f"{path} is not a PNG, JPEG, TIFF, GIF, BMP, PGM, WebP or .npy image, or is damaged."
        ) from error
    except Exception as error:  # each decoder has exceptions of its own
        reason = "it is damaged" if isinstance(error, LookupError) else getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read the image {path}: {reason}.") from error


def open_image(path: str | os.PathLike[str], keep_palette: bool = False) -> Image:
    """Read a file with its bands' names, valid pixels, declared range and georeference.

    `keep_palette` gives a palette's indices instead of its colours. RGB that holds no colour becomes grey.
    """
    with _naming(Path(path)):
        image = _upright(*_read(Path(path), keep_palette))
    if image.bands == RGB and not image[::8, ::8].has_colour and not image.has_colour:
        image = replace(image, pixels=image.pixels[..., :1], bands=GREY, ranges=image.ranges and image.ranges[:1])
    return replace(image, pixels=np.ascontiguousarray(image.pixels))


def read_image(path: str | os.PathLike[str], keep_palette: bool = False) -> np.ndarray:
    """(h, w) or (h, w, bands) in the file's own type: a masked array if some pixels do not count."""
    return open_image(path, keep_palette).to_array()
