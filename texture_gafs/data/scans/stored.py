"""A volume as a file holds it, with all that the file says, or fails to say, of where it lies."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from texture_gafs.data.files.limits import check_limit
from texture_gafs.datatypes.volume import Volume
from texture_gafs.errors import InputError

REVERSED = [2, 1, 0, 3]  # the columns of an affine, from x, y, z to slices, rows, columns and back
_METRIC_PREFIXES = {"": 1e3, "c": 10, "centi": 10, "m": 1, "milli": 1, "n": 1e-6, "nano": 1e-6}
_METRIC_PREFIXES |= dict.fromkeys(("u", "µ", "μ", "\\u00b5", "micro"), 1e-3)
_MILLIMETRES = {prefix + metre: size for prefix, size in _METRIC_PREFIXES.items() for metre in ("m", "meter", "metre")}
_MILLIMETRES |= {"micron": 1e-3, "inch": 25.4, "å": 1e-7, "": 1, "unknown": 1, "pixel": 1}


class Structure(NamedTuple):
    """One of the outlines in a file. `number` is its label, and `layer` the volume of labels that holds it."""

    name: str
    number: float | None = None
    layer: int = 0
    is_empty: bool = False  # as far as the header tells


@dataclass(frozen=True, eq=False)
class StoredVolume(Volume):
    """The voxels are slices × rows × columns. Slicer's layers of labels come as a fourth axis.

    Attributes
    ----------
    kind : an array does not say which of its axes is which, and the other kinds do
    is_placed : False if the affine gives at most the size of a voxel
    other_affine : NIfTI's qform, where it is not the sform
    is_numbered_backwards : whether DICOM's slices are numbered against the order of their positions
    """

    kind: Literal["volume", "dicom", "tiff", "array"] = "volume"
    is_placed: bool = True
    other_affine: np.ndarray | None = None
    is_numbered_backwards: bool = False
    structures: tuple[Structure, ...] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        return self.voxels.shape[:3]


def millimetres_in(unit: str) -> float:
    size = _MILLIMETRES.get(unit.strip().lower().removesuffix("s"))
    if size is None:
        raise InputError("the size of its voxels is in a unit that is not known. Save it in millimetres or microns.")
    return size


def unplaced_affine(spacing: np.ndarray) -> np.ndarray:
    """From the sides of a voxel along slices, rows and columns."""
    return np.diag([*spacing, 1.0])[REVERSED]


def three_axes(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Of a shape that starts with x, y and z."""
    check_limit("samples", math.prod(shape), "it")
    if len(shape) < 2 or math.prod(shape[3:]) > 1:
        raise InputError(f"it has {len(shape)} axes. Save each time point or channel as a volume of its own.")
    return (*shape, 1)[:3]
