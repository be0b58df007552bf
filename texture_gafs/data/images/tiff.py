"""A TIFF of any depth as an image: plain, GeoTIFF, OME-TIFF or ImageJ."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from texture_gafs.data.files.limits import check_limit
from texture_gafs.data.images.georeference import geotiff_tags
from texture_gafs.data.images.tiff_samples import read_samples, refusing_made_up_data
from texture_gafs.datatypes.image import GREY, LABELS_SOFTWARE, RGB, Image, from_pixels, numbered_bands
from texture_gafs.errors import InputError

_STACKS = {"Z": "is a Z-stack of {} slices", "T": "is a time series of {} frames"}
_JPEG = (tifffile.COMPRESSION.JPEG, tifffile.COMPRESSION.OJPEG)  # decoded to RGB, whatever it holds


def _area(series: Any) -> int:
    return series.keyframe.imagewidth * series.keyframe.imagelength


def _main_series(tiff: tifffile.TiffFile, path: Path) -> Any:
    """The largest image. The others are thumbnails, overviews and masks."""
    images = [each for each in tiff.series if not each.keyframe.is_mask] or tiff.series
    series = max(images, key=_area)
    check_limit("pixels", _area(series), path)
    sizes = dict(zip(series.axes, series.shape, strict=True))
    for axis, count in zip(series.axes, series.shape, strict=True):
        if axis not in "YXSC" and count > 1:
            what = _STACKS.get(axis, "holds {} frames").format(count)
            raise InputError(f"{path} {what}. Save each as an image of its own or, if they are bands, as channels.")
    if (n_images := sum(_area(each) == _area(series) for each in images)) > 1:
        raise InputError(f"{path} holds {n_images} frames. Save each as an image of its own.")
    check_limit("bands", sizes.get("C", 1) * sizes.get("S", 1), path)
    check_limit("samples", series.size, path)
    return series


def ome_pixels(tiff: tifffile.TiffFile, series: Any) -> ElementTree.Element | None:
    """OME's description of one series. tifffile leaves out the images that have no pixels in the file."""
    if not tiff.is_ome:
        return None
    images = ElementTree.fromstring(tiff.ome_metadata or "").findall("{*}Image")
    for image in sorted(images, key=lambda each: each.get("Name") != series.name):
        pixels = image.find("{*}Pixels")
        size = series.keyframe.imagewidth, series.keyframe.imagelength
        if pixels is not None and (int(pixels.get("SizeX", 0)), int(pixels.get("SizeY", 0))) == size:
            return pixels
    return None


def _declared_names(tiff: tifffile.TiffFile, series: Any) -> dict[int, str]:
    """By position: OME's channel names, GDAL's band descriptions or colours, or ImageJ's labels."""
    page = series.keyframe
    if (described := ome_pixels(tiff, series)) is not None:
        return {position: each.get("Name", "") for position, each in enumerate(described.iterfind("{*}Channel"))}
    if text := page.tags.valueof("GDAL_METADATA"):
        items = ElementTree.fromstring(text)
        found = (each for role in ("colorinterp", "description") for each in items.iterfind(f"Item[@role='{role}']"))
        return {int(each.get("sample", 0)): each.text for each in found if each.text not in (None, "Undefined", "Gray")}
    labels = (tiff.imagej_metadata or {}).get("Labels", ())
    return dict(enumerate(label.partition("\n")[0] for label in labels)) if isinstance(labels, list) else {}


def _band_names(usual: Sequence[str], declared: dict[int, str]) -> tuple[str, ...]:
    """As they will stand in features' names."""
    names = [re.sub(r"[\W_]+", "_", declared.get(n, "").lower()).strip("_") or own for n, own in enumerate(usual)]
    return tuple(names if len(set(names)) == len(names) > 1 else usual)


def _bits(tiff: tifffile.TiffFile, series: Any) -> int:
    """How many bits of each sample the file says are in use."""
    stored = int(np.max(series.keyframe.bitspersample))
    described = ome_pixels(tiff, series)
    return stored if described is None else int(described.get("SignificantBits", stored))


def _palette(page: Any) -> np.ndarray:
    """Some programs write 8-bit colours where the standard has 16."""
    return (page.colormap.T >> (8 if page.colormap.max() > 255 else 0)).astype(np.uint8)


def _in_colours(samples: np.ndarray, page: Any, keeps_numbers: bool, path: Path) -> tuple[np.ndarray, bool]:
    """The samples with black as 0, and whether the first three are red, green and blue."""
    white = 1 if samples.dtype.kind in "bf" else 2 ** int(np.max(page.bitspersample)) - 1
    kind = page.photometric
    if kind == PHOTOMETRIC.PALETTE and not keeps_numbers:
        return np.dstack([_palette(page)[samples[..., 0].astype(np.intp)], samples[..., 1:]]), True
    if kind == PHOTOMETRIC.MINISWHITE and not keeps_numbers:
        return np.dstack([(white - samples[..., :1]).astype(samples.dtype), samples[..., 1:]]), False
    if kind == PHOTOMETRIC.SEPARATED and samples.shape[2] >= 4:
        colours = (white - samples[..., :3]) * ((white - samples[..., 3:4]) / np.float32(white))
        return np.dstack([np.rint(colours).astype(samples.dtype), samples[..., 4:]]), True
    if kind == PHOTOMETRIC.YCBCR and page.compression not in _JPEG:
        from skimage.color import ypbpr2rgb

        colours = ypbpr2rgb((samples[..., :3] - np.array([0, 128, 128])) / 255) * 255
        return np.rint(colours).clip(0, 255).astype(np.uint8), True
    if kind not in (0, 1, 2, 3, PHOTOMETRIC.YCBCR):
        raise InputError(f"{path} is in the colour space {getattr(kind, 'name', kind)}. Save it as grey or RGB.")
    return samples, kind in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)


def _unmarked(tiff: tifffile.TiffFile, page: Any, samples: np.ndarray) -> np.ndarray | None:
    """The pixels that neither a no-data value nor an internal mask leaves out."""
    valid = None
    if (text := page.tags.valueof("GDAL_NODATA")) is not None:
        nodata = float(text.replace(",", "."))
        with np.errstate(over="ignore"):
            is_nodata = samples == (samples.dtype.type(nodata) if samples.dtype.kind == "f" else nodata)
        # 0 and white are real values too, so they mark a pixel only if all its bands have them.
        is_ordinary = nodata == 0 or (samples.dtype == np.uint8 and nodata == 255)
        valid = ~(is_nodata.all(axis=2) if is_ordinary else is_nodata.any(axis=2))
    for each in tiff.pages:
        if getattr(each, "is_mask", False) and each is not page and each.shape == samples.shape[:2]:
            valid = (each.asarray() != 0) & (True if valid is None else valid)
    return valid


def _without_alpha(pixels: np.ndarray, page: Any) -> tuple[np.ndarray, np.ndarray | None]:
    extras = enumerate(page.extrasamples, pixels.shape[2] - len(page.extrasamples))
    alphas = [position for position, kind in extras if kind != EXTRASAMPLE.UNSPECIFIED]
    if not alphas:
        return pixels, None
    return np.delete(pixels, alphas[0], axis=2), pixels[..., alphas[0]]


def read_tiff(path: Path, as_labels: bool) -> Image:
    """The image as it is stored. With `as_labels`, its numbers are kept, and any palette is given beside them."""
    with refusing_made_up_data(path), tifffile.TiffFile(path) as tiff:
        series = _main_series(tiff, path)
        page = series.keyframe
        samples, is_stored = read_samples(tiff, series, path)
        is_palette = page.photometric == PHOTOMETRIC.PALETTE
        # ImageJ's palette only says how a measurement is shown, and so does that of our own label images.
        is_for_display = tiff.is_imagej or (is_palette and page.software == LABELS_SOFTWARE)
        # tifffile marks every boolean array as "0 is white", although its writer meant True.
        is_boolean_array = samples.dtype == bool and page.software.startswith("tifffile")
        keeps_numbers = is_for_display or (as_labels and (is_palette or is_boolean_array))
        pixels, is_rgb = _in_colours(samples, page, keeps_numbers, path)
        pixels, alpha = _without_alpha(pixels, page)
        if is_palette and pixels.dtype == bool:
            pixels = pixels.astype(np.uint8)

        bands = numbered_bands(pixels.shape[2])
        if is_rgb and len(bands) == len(RGB):
            bands = RGB
        elif bands != GREY:
            bands = _band_names((*RGB, *bands[3:]) if is_rgb else bands, _declared_names(tiff, series))
        image = from_pixels(pixels, bands, alpha).within(_unmarked(tiff, page, samples)).within(is_stored)

        bits = _bits(tiff, series)
        if pixels.dtype == np.uint8 and 1 < bits < 8 and not (is_palette or as_labels):
            image = replace(image, pixels=np.rint(image.pixels * (255 / (2**bits - 1))).astype(np.uint8))
        elif pixels.dtype.kind == "u" and 8 < bits < 8 * pixels.dtype.itemsize and pixels.max() < 2**bits:
            image = replace(image, ranges=((0.0, 2.0**bits - 1),) * len(bands))
        return replace(
            image,
            georeference=geotiff_tags(tiff, page),
            orientation=int(page.tags.valueof("Orientation", 1)),
            palette=_palette(page) if as_labels and is_palette and not tiff.is_imagej else None,
            is_lossy=page.compression in _JPEG,
        )
