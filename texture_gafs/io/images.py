"""Read an image at its full depth, the right way up."""

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import tifffile
from PIL import ExifTags, Image, UnidentifiedImageError

from texture_gafs.errors import InputError
from texture_gafs.io.limits import LIMITS, check_limit

_FORMATS = ("PNG", "JPEG", "TIFF", "GIF", "BMP", "PPM", "WEBP")
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PNG_DEPTH_BYTE = 24
_PLAIN_MODES = ("L", "LA", "RGB", "RGBA", "I", "F", "I;16", "I;16B", "I;16L")


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Apply an EXIF orientation, 1 to 8."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    return pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def _refuse_stack(path: Path, n_frames: int) -> None:
    if n_frames > 1:
        raise InputError(f"{path} holds {n_frames} frames. Save each as an image of its own.")


def _read_deep_tiff(path: Path) -> np.ndarray | None:
    """None for a TIFF of 8 bits or fewer, whose palettes and colour spaces Pillow handles."""
    with tifffile.TiffFile(path) as tiff:
        page: Any = tiff.pages.first
        check_limit("pixels", page.imagewidth * page.imagelength, path)
        _refuse_stack(path, sum(each.shape == page.shape for each in tiff.pages))
        if np.max(page.bitspersample) <= 8 and page.sampleformat == 1:
            return None
        if page.photometric not in (0, 1, 2) or page.samplesperpixel > 4:
            raise InputError(f"{path} is neither grey nor RGB. Save it as one of those.")
        pixels = np.moveaxis(page.asarray(), 0, -1) if page.axes == "SYX" else page.asarray()
        if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
            pixels = (1 if pixels.dtype.kind == "f" else 2**page.bitspersample - 1) - pixels
        return _upright(pixels, int(page.tags.valueof("Orientation", 1)))


def _read_with_pillow(path: Path, header: bytes, keep_palette: bool) -> np.ndarray:
    with Image.open(path, formats=_FORMATS) as image:
        check_limit("pixels", image.width * image.height, path)
        if image.format in ("GIF", "PNG", "WEBP"):  # a JPEG's other frames are previews
            _refuse_stack(path, getattr(image, "n_frames", 1))
        image.load()  # which turns a TIFF upright and clears its tag
        if image.format == "PNG" and header[_PNG_DEPTH_BYTE] == 16:
            pixels = imagecodecs.png_decode(path.read_bytes())  # Pillow drops the low byte of colour
        elif image.mode in _PLAIN_MODES or (keep_palette and image.mode == "P" and not image.has_transparency_data):
            pixels = np.asarray(image)
        else:
            pixels = np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
        return _upright(pixels, image.getexif().get(ExifTags.Base.Orientation, 1))


def _simplest(pixels: np.ndarray) -> np.ndarray:
    """Without an alpha channel that hides nothing, or colour channels that are all equal."""
    if pixels.ndim == 3 and pixels.shape[2] % 2 == 0 and (pixels[..., -1].all() or not pixels[..., -1].any()):
        pixels = pixels[..., :-1]
    if pixels.ndim == 3 and pixels.shape[2] % 2 == 1 and (pixels == pixels[..., :1]).all():
        pixels = pixels[..., 0]
    return np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("="))


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # we have a limit of our own
            yield
    except InputError:
        raise
    except Image.DecompressionBombError:
        check_limit("pixels", LIMITS["pixels"] + 1, path)
    except UnidentifiedImageError as error:
        raise InputError(f"{path} is not a PNG, JPEG, TIFF, GIF, BMP, PGM or WebP image, or is damaged.") from error
    except Exception as error:  # each decoder has exceptions of its own
        raise InputError(f"Cannot read the image {path}: {getattr(error, 'strerror', None) or error}.") from error


def read_image(path: str | os.PathLike[str], keep_palette: bool = False) -> np.ndarray:
    """(h, w) or (h, w, channels), in the file's own type. `keep_palette` gives a palette's indices."""
    path = Path(path)
    with _naming(path):
        with path.open("rb") as stream:
            header = stream.read(32)
        pixels = _read_deep_tiff(path) if header.startswith(_TIFF_SIGNATURES) else None
        return _simplest(_read_with_pillow(path, header, keep_palette) if pixels is None else pixels)


def read_masked(path: Path, mask_path: Path | None) -> np.ndarray:
    """An image in which the pixels that are black or transparent in the mask are left out."""
    image = read_image(path)
    if mask_path is None:
        return image
    mask = np.atleast_3d(read_image(mask_path)) != 0
    if mask.shape[:2] != image.shape[:2]:
        raise InputError(f"The mask {mask_path} is not the size of {path}.")
    inside = mask.any(axis=2) if mask.shape[2] % 2 else mask[..., :-1].any(axis=2) & mask[..., -1]
    if not inside.any():
        raise InputError(f"The mask {mask_path} leaves out every pixel.")
    return np.ma.masked_array(image, np.broadcast_to(~inside if image.ndim == 2 else ~inside[..., None], image.shape))


def read_labels(path: str | os.PathLike[str]) -> tuple[np.ndarray, list[str]]:
    """A label image as each pixel's class (−1 if transparent), and the classes: numbers, or colours as #rrggbb."""
    pixels = np.atleast_3d(read_image(path, keep_palette=True)).astype(np.int64)
    is_colour, has_alpha = pixels.shape[2] > 2, pixels.shape[2] % 2 == 0
    values = pixels[..., :3] @ [2**16, 2**8, 1] if is_colour else pixels[..., 0]
    is_labelled = pixels[..., -1] > 0 if has_alpha else np.ones(values.shape, bool)
    found = np.unique(values[is_labelled])
    check_limit("classes", len(found), path)
    names = [f"#{value:06x}" if is_colour else str(value) for value in found]
    return np.where(is_labelled, np.searchsorted(found, values), -1), names


@dataclass(frozen=True)
class ImageFiles(Sequence[np.ndarray]):
    """Images that are read when asked for and not kept, so that a folder of any size can be streamed."""

    paths: Sequence[Path]
    masks: Sequence[Path] | None = None

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, position: Any) -> Any:
        return read_masked(self.paths[position], None if self.masks is None else self.masks[position])
