"""Find the images in a folder, and say what was passed over."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from texture_gafs.errors import InputError, listed

_READABLE = ".png .jpg .jpeg .jpe .jfif .tif .tiff .btf .tf8 .gif .bmp .pgm .ppm .pbm .pnm .webp .npy"
# Listed as images too, so that reading them fails by name instead of a class shrinking unnoticed.
_UNREADABLE = ".heic .heif .avif .jp2 .jxl .dcm .dicom .nii .nii.gz .nrrd .mha .mhd .czi .nd2 .lif .cr2 .nef .dng .arw"
_IMAGE_SUFFIXES = (*_READABLE.split(), *_UNREADABLE.split())
MASK_WORD = re.compile(
    r"(^|[-_. ])(masks?|labels?|gt|seg|segmentations?|annotations?|ground[-_ ]?truth)($|[-_. ])", re.I
)
_CLUTTER = {"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "@eadir", "icon\r"}


def is_image_name(path: Path) -> bool:
    return path.name.lower().endswith(_IMAGE_SUFFIXES)


def _entries(folder: Path) -> list[Path]:
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        raise InputError(f"Cannot read the folder {folder}: {error.strerror}.") from error
    return [folder / name for name in names if not name.startswith(".") and name.lower() not in _CLUTTER]


def files_below(folder: Path, above: frozenset[Path] = frozenset()) -> list[Path]:
    if folder.resolve() in above:  # a link back up the tree
        return []
    above |= {folder.resolve()}
    return [file for entry in _entries(folder) for file in (files_below(entry, above) if entry.is_dir() else [entry])]


def _note(passed_over: list[Path], why: str) -> list[str]:
    return [f"Passed over, as {why}: {listed(passed_over, 3)}."] if passed_over else []


def find_images(paths: Sequence[Path], also_expected: tuple[str, ...] = ()) -> tuple[list[Path], list[str]]:
    """The given files and all images below the given folders, and notes on files with unexpected suffixes."""
    images = []
    others = []
    for path in paths:
        files = files_below(path) if path.is_dir() else []
        images += [file for file in files if is_image_name(file)] if path.is_dir() else [path]
        others += [file for file in files if not is_image_name(file) and file.suffix.lower() not in also_expected]
        if path.is_dir() and not any(map(is_image_name, files)):
            raise InputError(f"There are no images in {path}.")
    return images, _note(others, "not images")


def _distinct_names(paths: Sequence[Path]) -> list[str]:
    for names in (
        [path.resolve().name if path.is_dir() else path.stem for path in paths],
        [path.name for path in paths],
        [f"{path.resolve().parent.name}/{path.name}" for path in paths],
        [str(path.resolve()) for path in paths],
    ):
        if len(set(names)) == len(names):
            return names
    raise InputError(f"{max(names, key=names.count)} is given twice; each class needs an image of its own.")


def find_classes(paths: Sequence[Path]) -> tuple[dict[str, list[Path]], list[str]]:
    """Each class's images, and notes. A class is one of several paths, or an entry of a single folder."""
    notes: list[str] = []
    if len(paths) == 1 and paths[0].is_dir():
        entries = _entries(paths[0])
        folders = [each for each in entries if each.is_dir()]
        files = [each for each in entries if not each.is_dir()]
        filled = [folder for folder in folders if any(map(is_image_name, files_below(folder)))]
        classes = filled or [file for file in files if is_image_name(file)]
        if not classes:
            raise InputError(f"There are no images in {paths[0]}.")
        notes = _note([folder for folder in folders if folder not in filled], "holding no images")
        notes += _note([file for file in files if filled and is_image_name(file)], "in no class's folder")
        paths = classes
    found = {}
    for name, path in zip(_distinct_names(paths), paths, strict=True):
        found[name], more = find_images([path])
        notes += more
    return found, notes
