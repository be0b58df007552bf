"""Find the images in a folder, and say what was passed over."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from texture_gafs.errors import InputError, listed

_READABLE = {
    ".png",
    ".jpg",
    ".jpeg",
    ".jpe",
    ".jfif",
    ".tif",
    ".tiff",
    ".gif",
    ".bmp",
    ".pgm",
    ".ppm",
    ".pbm",
    ".pnm",
    ".webp",
    ".npy",
    ".btf",
    ".tf8",
}
# Listed as images too, so that reading them fails by name instead of a class shrinking unnoticed.
_UNREADABLE = {
    ".heic",
    ".heif",
    ".avif",
    ".jp2",
    ".jxl",
    ".dcm",
    ".dicom",
    ".nii",
    ".nrrd",
    ".czi",
    ".nd2",
    ".lif",
    ".cr2",
    ".nef",
    ".dng",
    ".arw",
}
MASK_WORD = re.compile(
    r"(^|[-_. ])(masks?|labels?|gt|seg|segmentations?|annotations?|ground[-_ ]?truth)($|[-_. ])", re.I
)
_MOST_NAMESAKES = 20
_CLUTTER = {"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "@eadir", "icon\r"}


def is_image_name(path: Path) -> bool:
    return path.suffix.lower() in _READABLE | _UNREADABLE


def _entries(folder: Path) -> list[Path]:
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        raise InputError(f"Cannot read the folder {folder}: {error.strerror}.") from error
    return [folder / name for name in names if not name.startswith(".") and name.lower() not in _CLUTTER]


def _files_below(folder: Path, above: frozenset[Path] = frozenset()) -> list[Path]:
    if folder.resolve() in above:  # a link back up the tree
        return []
    above |= {folder.resolve()}
    return [file for entry in _entries(folder) for file in (_files_below(entry, above) if entry.is_dir() else [entry])]


def _note(passed_over: list[Path], why: str) -> list[str]:
    return [f"Passed over, as {why}: {listed(passed_over, 3)}."] if passed_over else []


def find_images(paths: Sequence[Path]) -> tuple[list[Path], list[str]]:
    """The given files and all images below the given folders, and notes for the user."""
    images, others = [], []
    for path in paths:
        files = _files_below(path) if path.is_dir() else []
        images += [file for file in files if is_image_name(file)] if path.is_dir() else [path]
        others += [file for file in files if not is_image_name(file)]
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
        folders, files = [each for each in entries if each.is_dir()], [each for each in entries if not each.is_dir()]
        filled = [folder for folder in folders if any(map(is_image_name, _files_below(folder)))]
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


def find_masks(images: Sequence[Path], folder: Path) -> list[Path]:
    """Each image's mask: x or x_mask for x, in a subfolder of the same name where names recur."""
    if len(images) == 1 and folder.is_file():
        return [folder]
    by_stem, by_bare_stem = defaultdict(list), defaultdict(list)
    for mask in find_images([folder])[0]:
        by_stem[mask.stem].append(mask)
        by_bare_stem[MASK_WORD.sub("", mask.stem)].append(mask)
    masks = []
    for image in images:
        alike = by_stem[image.stem] or by_bare_stem[image.stem]
        fitting = [mask for mask in alike if mask.parent.name == image.parent.name] or [
            mask for mask in alike if len(alike) == 1
        ]
        if len(fitting) != 1:
            raise InputError(
                f"{image} needs exactly one mask named {image.stem} in {folder}; there are {len(alike)}."
                + " For an image with no object, save a black one." * (not alike)
            )
        masks.append(fitting[0])
    return masks


def masks_among(files: Sequence[Path]) -> Iterator[tuple[Path, Path]]:
    """Pairs whose names suggest a mask and its image: x.png beside x.jpg, x_mask.png, or masks/x.png."""
    by_stem, by_place = defaultdict(list), defaultdict(list)
    for file in files:
        by_stem[file.stem].append(file)
        by_place[file.parent, file.stem].append(file)
    for file in files:
        stem = MASK_WORD.sub("", file.stem)
        is_named = stem != file.stem or MASK_WORD.search(file.parent.name)
        others = by_place[file.parent, stem] + (by_stem[stem][:_MOST_NAMESAKES] if is_named else [])
        yield from ((file, other) for other in dict.fromkeys(others) if other != file)
