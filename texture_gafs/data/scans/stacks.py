"""Read a stack of slices from TIFF or NumPy's format. Neither says where it lies."""

from pathlib import Path
from typing import Any

import numpy as np

from texture_gafs.data.files.limits import check_limit
from texture_gafs.data.scans.payload import check_claim
from texture_gafs.data.scans.stored import StoredVolume, millimetres_in, unplaced_affine
from texture_gafs.errors import InputError


def _check_axes(shape: tuple[int, ...]) -> None:
    if len(shape) != 3:
        raise InputError(f"it has {len(shape)} axes, and not three.")
    check_limit("samples", int(np.prod(shape)), "it")


def read_array(path: Path) -> StoredVolume:
    voxels = np.load(path, mmap_mode="r")
    _check_axes(voxels.shape)
    return StoredVolume(voxels, unplaced_affine(np.ones(3)), kind="array", is_placed=False)


def _imagej_spacing(file: Any) -> np.ndarray:
    """ImageJ leaves out a distance between slices of 1, and the units of y and z if they are that of x."""
    declared = file.imagej_metadata
    across, down = file.pages.first.resolution
    units = [declared.get(name, declared.get("unit", "")) for name in ("zunit", "yunit", "unit")]
    return np.array([abs(declared.get("spacing", 1)), 1 / down, 1 / across]) * list(map(millimetres_in, units))


def _ome_spacing(pixels: dict[str, str]) -> np.ndarray:
    names = [f"PhysicalSize{axis}" for axis in "ZYX"]
    if not any(name in pixels for name in names):
        return np.ones(3)
    if not all(name in pixels for name in names):
        raise InputError("it gives the size of its voxels along only some axes. Save it with all three.")
    return np.array([float(pixels[name]) * millimetres_in(pixels.get(f"{name}Unit", "µm")) for name in names])


def read_tiff(path: Path) -> StoredVolume:
    import tifffile

    from texture_gafs.data.images.tiff import ome_pixels

    with tifffile.TiffFile(path) as file:
        series = file.series[0]
        _check_axes(series.shape)
        if "T" in series.axes or series.axes.endswith("S"):
            raise InputError("it says that it holds time points or colours. If they are slices, save them as such.")
        if series.keyframe.compression == tifffile.COMPRESSION.NONE and not series.is_multifile:
            check_claim(series.nbytes, path.stat().st_size, "raw")
        # tifffile would fill these with zeros.
        if any(page is None or not all(page.databytecounts) for page in series.pages):
            raise InputError("a slice is missing, or the file that holds it.")
        spacing = np.ones(3)
        if (described := ome_pixels(file, series)) is not None:
            spacing = _ome_spacing(described.attrib)
        elif file.is_imagej:
            spacing = _imagej_spacing(file)
        return StoredVolume(series.asarray(), unplaced_affine(spacing), kind="tiff", is_placed=False)
