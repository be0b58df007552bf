"""Read an image at its full depth, the right way up, with what its file declares."""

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

from texture_gafs.data.files.limits import LIMITS, check_limit
from texture_gafs.data.images.georeference import world_file_tags
from texture_gafs.datatypes.image import GREY, LABELS_SOFTWARE, RGB, Image, from_pixels, numbered_bands
from texture_gafs.errors import InputError

_PILLOW_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "PPM", "WEBP")
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
# What a file is, by bytes at a place in its header.
_REFUSED = {
    (128, b"DICM"): "a DICOM file",
    (344, b"n+1\0"): "a NIfTI volume",
    (0, b"NRRD"): "an NRRD volume",
    (0, b"ObjectType"): "a MetaImage volume",
    (4, b"ftyp"): "a HEIC or AVIF image, or a video",
    (4, b"jP  "): "a JPEG 2000 image",
    (0, b"%PDF"): "a PDF",
}
_SCANS = ("a DICOM file", "a NIfTI volume", "an NRRD volume", "a MetaImage volume")
_PNG_DEPTH_BYTE = 24
_PLAIN_MODES = ("L", "LA", "RGB", "RGBA", "I", "F", "I;16", "I;16B", "I;16L")
_FEW_BANDS = 16

# Pillow warns below our own limit.
warnings.filterwarnings("ignore", category=PIL.Image.DecompressionBombWarning)


def turned(array: np.ndarray, orientation: int) -> np.ndarray:
    """Apply an EXIF orientation to the first two axes."""
    if orientation in (5, 6, 7, 8):
        array = array.swapaxes(0, 1)
    if orientation in (3, 4, 7, 8):
        array = array[::-1]
    if orientation in (2, 3, 6, 7):
        array = array[:, ::-1]
    return array


def _upright(image: Image) -> Image:
    if image.orientation not in range(2, 9):
        return replace(image, orientation=1)
    valid = None if image.valid is None else turned(image.valid, image.orientation)
    return replace(image, pixels=turned(image.pixels, image.orientation), valid=valid, georeference=())


def _is_volume(shape: tuple[int, ...]) -> bool:
    """Whether the last two axes are the picture's, where an image of many bands has them first."""
    if len(shape) != 3 or min(shape[1:]) <= _FEW_BANDS:
        return False
    return shape[0] <= _FEW_BANDS or shape[1] == shape[2] or 2 * shape[0] <= min(shape[1:])


def _read_array(path: Path) -> Image:
    stored = np.load(path, mmap_mode="r", allow_pickle=False)
    if _is_volume(stored.shape):
        raise InputError(
            f"{path} has the shape {stored.shape}, so it is a volume, or has its bands first. "
            "Save each slice as (height, width), or the image as (height, width, bands)."
        )
    if stored.ndim not in (2, 3) or not stored.size:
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
    if keep_palette:
        return np.dstack([np.asarray(picture), np.asarray(picture.convert("RGBA"))[..., 3]])
    if picture.mode in _PLAIN_MODES and "transparency" not in picture.info:
        return np.asarray(picture)
    return np.asarray(picture.convert("RGBA" if picture.has_transparency_data else "RGB"))


def _is_lossy(picture: Any, path: Path) -> bool:
    if picture.format == "WEBP":
        return b"VP8L" not in path.read_bytes()  # the chunk of a lossless picture
    return picture.format in ("JPEG", "MPO")


def _read_picture(path: Path, header: bytes, as_labels: bool) -> Image:
    with PIL.Image.open(path, formats=_PILLOW_FORMATS) as picture:
        check_limit("pixels", picture.width * picture.height, path)
        n_frames = getattr(picture, "n_frames", 1)
        if n_frames > 1 and picture.format != "MPO":  # a JPEG's other frames are previews
            raise InputError(f"{path} holds {n_frames} frames. Save each as an image of its own.")
        keep_palette = picture.mode == "P" and (as_labels or picture.info.get("Software") == LABELS_SOFTWARE)
        channels = np.atleast_3d(_channels(picture, path, header, keep_palette))
        bands = RGB if channels.shape[2] >= 3 else GREY
        alpha = channels[..., -1] if channels.shape[2] > len(bands) else None
        return replace(
            from_pixels(channels[..., : len(bands)], bands, alpha),
            orientation=picture.getexif().get(ExifTags.Base.Orientation, 1),
            palette=np.array(picture.getpalette() or [], np.uint8).reshape(-1, 3) if keep_palette else None,
            is_lossy=_is_lossy(picture, path),
        )


def _read(path: Path, as_labels: bool) -> Image:
    with path.open("rb") as stream:
        header = stream.read(352)
    refused = [what for (place, signature), what in _REFUSED.items() if header.startswith(signature, place)]
    if path.name.lower().endswith(".nii.gz"):
        refused.append("a NIfTI volume")
    if refused:
        remedy = (
            "A scan needs its outline, in a manifest or with --masks."
            if refused[0] in _SCANS
            else "Export it as TIFF or PNG."
        )
        raise InputError(f"{path} is {refused[0]}. {remedy}")
    if header.startswith(_TIFF_SIGNATURES):
        from texture_gafs.data.images.tiff import read_tiff

        return read_tiff(path, as_labels)
    return _read_array(path) if header.startswith(b"\x93NUMPY") else _read_picture(path, header, as_labels)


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


def open_image(path: str | os.PathLike[str], as_labels: bool = False) -> Image:
    """Read a file with its bands' names, valid pixels, declared range and georeference.

    RGB that holds no colour becomes grey. `as_labels` keeps the numbers that a mask stores, with their palette beside.
    """
    path = Path(path)
    with _naming(path):
        image = _read(path, as_labels)
        image = _upright(replace(image, georeference=image.georeference or world_file_tags(path)))
    if image.bands == RGB and not image[::8, ::8].has_colour and not image.has_colour:
        image = replace(image, pixels=image.pixels[..., :1], bands=GREY, ranges=image.ranges and image.ranges[:1])
    return replace(image, pixels=np.ascontiguousarray(image.pixels))


def read_image(path: str | os.PathLike[str]) -> np.ndarray:
    """(h, w) or (h, w, bands) in the file's own type: a masked array if some pixels do not count."""
    return open_image(path).to_array()
