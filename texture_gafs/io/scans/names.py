"""Tell scans from pictures, and pair each scan with its outline by name."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from texture_gafs.errors import InputError, listed
from texture_gafs.io.folders import files_below

NIFTI = (".nii", ".nii.gz")
NRRD = (".nrrd", ".nhdr")
TIFF = (".tif", ".tiff")
_OUTLINE_WORDS = {"mask", "label", "seg", "segmentation", "outline", "roi", "contour", "rtstruct", "gt"}
_IMAGE_WORDS = {"image", "img", "scan", "file", "path", "nii", "gz", "nrrd", "nhdr", "tif", "tiff", "npy", "dcm"}
_MOST_CHANNELS = 4
_FILES_TRIED = 5


def has_suffix(path: Path, suffixes: tuple[str, ...]) -> bool:
    return path.name.lower().endswith(suffixes)


def is_dicom(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(132)[128:] == b"DICM"


def is_medical(path: Path) -> bool:
    """A NIfTI, NRRD or DICOM file, or a folder that starts with some."""
    if path.is_dir():
        return any(map(is_medical, files_below(path)[:_FILES_TRIED]))
    return path.is_file() and (has_suffix(path, (*NIFTI, *NRRD)) or is_dicom(path))


def is_stack(path: Path) -> bool:
    """A TIFF or an array of three axes. It may be a picture with many bands, unless its mask is a stack too."""
    if path.is_dir():
        return any(map(is_stack, files_below(path)[:1]))
    try:
        if has_suffix(path, TIFF):
            import tifffile

            with tifffile.TiffFile(path) as file:
                return file.series[0].axes in ("ZYX", "QYX", "IYX")
        shape: tuple[int, ...] = np.load(path, mmap_mode="r").shape if has_suffix(path, (".npy",)) else ()
    except (OSError, ValueError, LookupError, EOFError):  # the reader of pictures will name the damage
        return False
    return len(shape) == 3 and shape[2] > _MOST_CHANNELS


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def names_an_outline(name: str) -> bool:
    return any(word.removesuffix("s") in _OUTLINE_WORDS for word in _words(name))


def subject_of(name: str) -> tuple[str, ...]:
    """What the names of a scan and of its outline share, as CT_image.nii.gz and CT_mask.nrrd do."""
    return tuple(word for word in _words(name) if word.removesuffix("s") not in _OUTLINE_WORDS | _IMAGE_WORDS)


def outline_among(outlines: Sequence[str], scan: str, where: object) -> str:
    found = [name for name in outlines if subject_of(name) == subject_of(scan)]
    if len(found) != 1:
        raise InputError(
            f"{where} needs one outline that is named like {scan}, but has {listed(found or outlines) or 'none'}."
        )
    return found[0]


def volumes_in(path: Path) -> list[Path]:
    """The files below a folder that are a volume each, or else the path itself, as for a DICOM series."""
    files = files_below(path) if path.is_dir() else []
    return [file for file in files if has_suffix(file, (*NIFTI, *NRRD, *TIFF, ".npy"))] or [path]
