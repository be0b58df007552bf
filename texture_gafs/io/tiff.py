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

from texture_gafs.errors import InputError
from texture_gafs.image import GREY, RGB, Image, from_pixels, numbered_bands
from texture_gafs.io.limits import check_limit

_GEOTIFF_TAGS = (33550, 33922, 34264, 34735, 34736, 34737)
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


def _declared_names(tiff: tifffile.TiffFile, page: Any) -> dict[int, str]:
    """By position: OME's channel names, GDAL's band descriptions or colours, or ImageJ's labels."""
    if tiff.is_ome:
        channels = ElementTree.fromstring(tiff.ome_metadata or "").iterfind("{*}Image[1]/{*}Pixels/{*}Channel")
        return {position: each.get("Name", "") for position, each in enumerate(channels)}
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


def _bits(tiff: tifffile.TiffFile, page: Any) -> int:
    """How many bits of each sample the file says are in use."""
    found = re.search(r'SignificantBits="(\d+)"', tiff.ome_metadata or "")
    return int(found[1]) if found else int(np.max(page.bitspersample))


def _in_colours(samples: np.ndarray, page: Any, is_display_table: bool, path: Path) -> tuple[np.ndarray, bool]:
    """The samples with black as 0, and whether the first three are red, green and blue."""
    white = 1 if samples.dtype.kind in "bf" else 2 ** int(np.max(page.bitspersample)) - 1
    kind = page.photometric
    if kind == PHOTOMETRIC.PALETTE and not is_display_table:
        table = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        return np.dstack([table.astype(np.uint8)[samples[..., 0].astype(np.intp)], samples[..., 1:]]), True
    if kind == PHOTOMETRIC.MINISWHITE and not is_display_table:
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


def read_tiff(path: Path, keep_palette: bool) -> tuple[Image, int]:
    """The image as it is stored, and its orientation tag."""
    with tifffile.TiffFile(path) as tiff:
        series = _main_series(tiff, path)
        page, places = series.keyframe, [series.axes.index(axis) for axis in "YX"]
        samples = np.moveaxis(series.asarray(), places, (0, 1)).reshape(page.imagelength, page.imagewidth, -1)
        valid = _unmarked(tiff, page, samples)
        # ImageJ stores how it shows a measurement as a palette.
        is_display_table = tiff.is_imagej or (keep_palette and page.photometric == PHOTOMETRIC.PALETTE)
        pixels, is_rgb = _in_colours(samples, page, is_display_table, path)
        extras = enumerate(page.extrasamples, pixels.shape[2] - len(page.extrasamples))
        alphas = [position for position, kind in extras if kind != EXTRASAMPLE.UNSPECIFIED][:1]
        alpha, pixels = (pixels[..., alphas[0]], np.delete(pixels, alphas, axis=2)) if alphas else (None, pixels)
        usual = numbered_bands(pixels.shape[2])
        bands = _band_names(
            (*RGB, *usual[3:]) if is_rgb else usual, {} if usual == GREY else _declared_names(tiff, page)
        )
        image = from_pixels(pixels, RGB if is_rgb and len(bands) == 3 else bands, alpha).within(valid)

        bits, is_palette = _bits(tiff, page), page.photometric == PHOTOMETRIC.PALETTE
        if pixels.dtype == np.uint8 and 1 < bits < 8 and not (is_palette or keep_palette):
            image = replace(image, pixels=np.rint(image.pixels * (255 / (2**bits - 1))).astype(np.uint8))
        elif pixels.dtype.kind == "u" and 8 < bits < 8 * pixels.dtype.itemsize and pixels.max() < 2**bits:
            image = replace(image, ranges=((0.0, 2.0**bits - 1),) * len(bands))
        tags = (page.tags[code] for code in _GEOTIFF_TAGS if code in page.tags)
        georeference = tuple((tag.code, int(tag.dtype), tag.count, tag.value, True) for tag in tags)
        return replace(image, georeference=georeference), int(page.tags.valueof("Orientation", 1))
