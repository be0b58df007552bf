"""Tell scans from pictures, and what the name of a scan's file says."""

import re
from pathlib import Path

import numpy as np

from texture_gafs.data.files.folders import files_below, is_image_name
from texture_gafs.data.files.matching import words_of

NIFTI = (".nii", ".nii.gz")
NRRD = (".nrrd", ".nhdr")
METAIMAGE = (".mha", ".mhd")
TIFF = (".tif", ".tiff")
MEDICAL = (*NIFTI, *NRRD, *METAIMAGE)
VOLUMES = (*MEDICAL, *TIFF, ".npy")
_SUFFIX = re.compile(f"({'|'.join(map(re.escape, (*VOLUMES, '.dcm')))})$", re.IGNORECASE)
_MODALITY_WORDS = {
    "ct": {"ct", "cect"},
    "mr": {"mr", "mri", "t1", "t2", "t1w", "t2w", "t1c", "t1ce", "flair"},
    "pet": {"pet", "suv"},
}
_MOST_CHANNELS = 4
_FILES_TRIED = 5


def has_suffix(path: Path, suffixes: tuple[str, ...]) -> bool:
    return path.name.lower().endswith(suffixes)


def stem_of(path: Path) -> str:
    return _SUFFIX.sub("", path.name)


def is_dicom(path: Path) -> bool:
    if has_suffix(path, (".dcm",)):
        return True
    with path.open("rb") as stream:
        return stream.read(132)[128:] == b"DICM"


def is_medical(path: Path) -> bool:
    """A NIfTI, NRRD, MetaImage or DICOM file, or a folder in which they outnumber the pictures or come first."""
    if not path.is_dir():
        return path.is_file() and (has_suffix(path, MEDICAL) or is_dicom(path))
    files = files_below(path)
    if any(map(is_medical, files[:_FILES_TRIED])):
        return True
    others = [file for file in files if has_suffix(file, (*MEDICAL, ".dcm")) or not is_image_name(file)]
    return len(others) > len(files) / 2 and any(map(is_medical, others))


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


def modality_in(name: str) -> str | None:
    """The one modality that a name mentions."""
    found = [modality for modality, words in _MODALITY_WORDS.items() if words.intersection(words_of(name))]
    return found[0] if len(found) == 1 else None


def without_sequence(subject: str) -> str:
    """p1 for p1_ct and p1_mr_t2, and for p1_0000, as nnU-Net numbers the sequences."""
    words = subject.split("_")
    if len(words) > 1 and re.fullmatch(r"000\d", words[-1]):
        return "_".join(words[:-1])
    while len(words) > 1 and modality_in(words[-1]):
        words.pop()
    return "_".join(words)
