"""Read a volume from NIfTI, NRRD, TIFF or NumPy's format."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from texture_gafs.errors import InputError
from texture_gafs.io.limits import check_limit
from texture_gafs.io.scans.names import NIFTI, NRRD, TIFF, has_suffix
from texture_gafs.volume import Volume

_FROM_RAS = np.diag([-1.0, -1, 1, 1])
_MILLIMETRES = {
    "meter": 1000,
    "m": 1000,
    "cm": 10,
    "micron": 1e-3,
    "um": 1e-3,
    "µm": 1e-3,
    "\\u00B5m": 1e-3,
    "nm": 1e-6,
}


def _three_axes(shape: tuple[int, ...]) -> tuple[int, ...]:
    check_limit("samples", math.prod(shape), "it")
    if len(shape) < 2 or math.prod(shape[3:]) > 1:
        raise InputError(f"it has the shape {shape}. Save each time point or channel as a volume of its own.")
    return (*shape, 1)[:3]


def _read_nifti(path: Path) -> Volume:
    import nibabel
    from isal import igzip

    # Decompressing is most of a scan's time, and ISA-L does it twice as fast as nibabel's zlib.
    with (igzip.open if has_suffix(path, (".gz",)) else open)(path, "rb") as stream:
        is_second_version = nibabel.Nifti2Header.may_contain_header(stream.read(nibabel.Nifti2Header.sizeof_hdr))
        stream.seek(0)
        header: Any = (nibabel.Nifti2Header if is_second_version else nibabel.Nifti1Header).from_fileobj(stream)
        voxels = np.empty(_three_axes(header.get_data_shape())[::-1], header.get_data_dtype())
        stream.seek(header.get_data_offset())
        for plane in voxels:
            if stream.readinto(plane) < plane.nbytes:
                raise InputError("it is cut short.")
        stream.read(1)  # the end of the stream holds the checksum
    slope, intercept = header.get_slope_inter()
    affine = _FROM_RAS @ header.get_best_affine()
    affine[:3] *= _MILLIMETRES.get(header.get_xyzt_units()[0], 1)
    return Volume(
        voxels.T, affine, slope or 1.0, intercept or 0.0, is_placed=bool(header["sform_code"] or header["qform_code"])
    )


def _read_nrrd(path: Path) -> Volume:
    import nrrd

    shape = _three_axes(tuple(nrrd.read_header(str(path))["sizes"].tolist()))
    voxels, header = nrrd.read(str(path))
    if voxels.ndim != 3:
        raise InputError(f"it has the shape {voxels.shape}, and not three axes.")
    if "space directions" not in header:
        return Volume(voxels, np.diag([*header.get("spacings", (1.0, 1, 1)), 1]), is_placed=False)
    affine = np.eye(4)
    affine[:3, :3] = np.transpose(header["space directions"])
    affine[:3, 3] = header.get("space origin", 0)
    space = header.get("space", "LPS").lower()
    initials = space if len(space) == 3 else "".join(word[0] for word in space.split("-"))
    if initials in ("ras", "las"):
        affine[:2] *= [[-1 if initials == "ras" else 1], [-1]]
    affine[:3] *= _MILLIMETRES.get(header.get("space units", ["mm"])[0], 1)
    return Volume(voxels.reshape(shape), affine)


def _unplaced(voxels: np.ndarray, spacing: Any) -> Volume:
    """Slices × rows × columns."""
    if voxels.ndim != 3:
        raise InputError(f"it has the shape {voxels.shape}, and not three axes.")
    return Volume(voxels, np.diag([*spacing, 1.0])[[2, 1, 0, 3]], is_placed=False)


def _read_tiff(path: Path) -> Volume:
    """ImageJ declares the size of a voxel."""
    import tifffile

    with tifffile.TiffFile(path) as file:
        _three_axes(file.series[0].shape)
        declared = file.imagej_metadata or {}
        spacing = np.ones(3)
        if "spacing" in declared:
            across, down = file.pages.first.resolution
            spacing = np.array([declared["spacing"], 1 / down, 1 / across])
            spacing *= _MILLIMETRES.get(declared.get("unit", "mm"), 1)
        return _unplaced(file.asarray(), spacing)


def read_volume(path: Path) -> Volume:
    if has_suffix(path, NIFTI):
        return _read_nifti(path)
    if has_suffix(path, NRRD):
        return _read_nrrd(path)
    if has_suffix(path, TIFF):
        return _read_tiff(path)
    if has_suffix(path, (".npy",)):
        return _unplaced(np.load(path, mmap_mode="r"), np.ones(3))
    raise InputError("it is not a NIfTI, NRRD, DICOM, TIFF or .npy volume.")
