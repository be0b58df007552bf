"""A TIFF's samples as the file holds them. tifffile puts zeros for what is absent, and at most logs that it did."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, PLANARCONFIG, TiffFile

from texture_gafs.errors import InputError

_LOST_DATA = re.compile(r"zeroed|is missing (\d|files)|missing (data|ByteCounts)|expected \d+ segments|failed to resh")
_complaints: ContextVar[list[str]] = ContextVar("complaints")


class _Listener(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _complaints.get([]).append(record.getMessage())


logging.getLogger("tifffile").addHandler(_Listener())


@contextmanager
def refusing_made_up_data(path: Path) -> Iterator[None]:
    complaints: list[str] = []
    token = _complaints.set(complaints)
    try:
        yield
    finally:
        _complaints.reset(token)
    if complaint := next(filter(_LOST_DATA.search, complaints), None):
        reason = re.sub(r"^<.*?> |(, raised .*)?\.? Missing data are zeroed", "", complaint)
        raise InputError(f"Part of {path} is missing ({reason}). Restore it, or save the image again as one file.")


def _is_misdecoded(page: Any) -> bool:
    """tifffile drops LERC's mask, and converts the colours of a JPEG whose three bands are no colours."""
    if page.compression == COMPRESSION.JPEG:
        is_interleaved = page.samplesperpixel == 3 and page.planarconfig == PLANARCONFIG.CONTIG
        return is_interleaved and page.photometric == PHOTOMETRIC.MINISBLACK and not page.is_jfif
    return page.compression == COMPRESSION.LERC


def _segments(page: Any) -> Iterator[tuple[int, tuple[Any, ...], tuple[int, ...]]]:
    """Each strip or tile: its number, where it lies in an array of `page.shaped`, and its shape."""
    for number in range(len(page.dataoffsets)):
        _, (plane, _, top, left, _), (_, height, width, n_samples) = page.decode(None, number)
        yield number, np.s_[plane, 0, top : top + height, left : left + width], (height, width, n_samples)


def _decode_by_segment(tiff: TiffFile, page: Any, samples: np.ndarray, is_stored: np.ndarray) -> None:
    for number, place, (_, width, n_samples) in _segments(page):
        if not page.databytecounts[number]:
            continue
        tiff.filehandle.seek(page.dataoffsets[number])
        content = tiff.filehandle.read(page.databytecounts[number])
        if page.compression == COMPRESSION.JPEG:
            values = imagecodecs.jpeg_decode(content, tables=page.jpegtables, colorspace="RGB", outcolorspace="RGB")
            mask = None
        else:
            values, mask = imagecodecs.lerc_decode(content, masks=True)
        inside = tuple(map(slice, samples[place].shape))
        samples[place] = values.reshape(-1, width, n_samples)[inside]
        if mask is not None:
            is_stored[place] = mask.reshape(-1, width)[inside[:2]]


def _stored_pixels(tiff: TiffFile, page: Any, samples: np.ndarray, path: Path) -> np.ndarray:
    """Mend one page's `samples` in place, and give the pixels for which it holds a value."""
    is_stored = np.ones(page.shaped[:-1], bool)
    if _is_misdecoded(page):
        _decode_by_segment(tiff, page, samples, is_stored)
    for number, place, _ in _segments(page):
        if page.databytecounts[number]:
            continue
        if "GDAL_NODATA" not in page.tags:
            raise InputError(f"{path} lacks some of its tiles. Declare a no-data value, or save it with all of them.")
        is_stored[place] = False
    return np.asarray(is_stored.all(axis=(0, 1)))


def read_samples(tiff: TiffFile, series: Any, path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """Height × width × samples, and which pixels the file holds a value for, unless that is all."""
    first = series.keyframe
    samples = series.asarray()
    is_stored = None
    pages = [page for page in series.pages if page is not None]
    if _is_misdecoded(first) or not all(all(page.databytecounts) for page in pages):
        by_page = zip(pages, samples.reshape(-1, *first.shaped), strict=True)
        is_stored = np.all([_stored_pixels(tiff, page.aspage(), own, path) for page, own in by_page], axis=0)
    places = [series.axes.index(axis) for axis in "YX"]
    return np.moveaxis(samples, places, (0, 1)).reshape(first.imagelength, first.imagewidth, -1), is_stored
