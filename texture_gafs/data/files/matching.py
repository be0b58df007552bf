"""The one rule that finds the mask of a picture, or the outline of a scan, by name.

A mask is known by its name, under the first key that gives every image one. Among masks of one name, an image takes
those of its own subfolder, and never those of a folder that other images lie in.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from texture_gafs.data.files.folders import MASK_WORD

_GOOD_FOLDER = re.compile(r"good|ok|normal|free|sound|healthy|negatives?|pass|(no|non)[-_ ]?defects?|defect[-_ ]?free")
_IMAGE_WORD = re.compile(r"(^|[-_. ])(images?|imgs?)($|[-_. ])", re.IGNORECASE)
_TOKEN = re.compile(r"\d+|[^\W\d_]+")
_OUTLINE_WORDS = {"mask", "label", "seg", "segmentation", "outline", "roi", "contour", "rtstruct", "gt"}
_IMAGE_WORDS = {"image", "img", "scan", "file", "path"}


class Named(NamedTuple):
    """An image under the name that its mask should have. `path` is in its real folder."""

    stem: str
    path: Path


class Mask(NamedTuple):
    """`folders` lead from the folder that was named down to the mask, that one included."""

    stem: str
    folders: tuple[str, ...]
    annotation: Any
    class_name: str = ""  # what its own name adds to its image's
    image_name: str = ""  # with its suffix, where the annotation states it


# Names


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def names_an_outline(name: str) -> bool:
    return any(word.removesuffix("s") in _OUTLINE_WORDS for word in words_of(name))


def subject_of(name: str) -> str:
    """What the names of an image and of its mask share, as CT_image and CT-Mask share ct."""
    return "_".join(word for word in words_of(name) if word.removesuffix("s") not in _OUTLINE_WORDS | _IMAGE_WORDS)


def _without_kind(stem: str) -> str:
    return _IMAGE_WORD.sub("", MASK_WORD.sub("", stem)).casefold()


def _n_shared(tokens: list[list[str]]) -> int:
    return len(list(takewhile(lambda column: len(set(column)) == 1, zip(*tokens, strict=False))))


def _without_affixes(stems: list[str]) -> list[str]:
    """Without the words that all start or end with: 21_training and 21_manual1 both give 21."""
    tokens = [_TOKEN.findall(stem.casefold()) for stem in stems]
    n_leading = _n_shared(tokens)
    n_trailing = _n_shared([each[::-1] for each in tokens])
    cores = (each[n_leading : len(each) - n_trailing] for each in tokens)
    return [" ".join(token.lstrip("0") or "0" for token in core) for core in cores]


def _leading_numbers(stems: list[str]) -> list[str]:
    return [re.sub(r"(?s)\D.*", "", stem) for stem in stems]


class _Key(NamedTuple):
    """A loose key could pair unrelated files, so it must leave nothing in doubt, and the user is told."""

    of: Callable[[list[str]], list[str]]
    is_loose: bool = False
    needs_equal_counts: bool = False


_SAME_NAME = _Key(list)
_SAME_BUT_KIND = _Key(lambda stems: list(map(_without_kind, stems)))
_SAME_SUBJECT = _Key(lambda stems: list(map(subject_of, stems)))
_LOOSE_KEYS = (_Key(_leading_numbers, is_loose=True), _Key(_without_affixes, is_loose=True, needs_equal_counts=True))


def _with_class_names(masks: list[Mask], stems: set[str], unnamed: str) -> list[Mask]:
    """x_crack and x_dent are masks of x, for a class each. x_1 and x_2 are masks of its objects."""
    found = []
    for mask in masks:
        ends = [len(mask.stem), *reversed([each.start() for each in re.finditer(r"[-_. ]", mask.stem)])]
        end = next((end for end in ends if mask.stem[:end] in stems), len(mask.stem))
        name = MASK_WORD.sub("", mask.stem[end + 1 :]).rstrip("0123456789-_. ")
        found.append(mask._replace(stem=mask.stem[:end], class_name=name or unnamed))
    return found


# Folders


def in_real_folder(file: Path) -> Path:
    """The file itself may be a link into some store, whose folders say nothing."""
    return file.parent.resolve() / file.name


def folders_to(file: Path, root: Path) -> tuple[str, ...]:
    return (root.name, *file.parent.resolve().parts[len(root.parts) :])


@cache
def _folders_beside(folder: Path, masks: Path) -> frozenset[str]:
    """The names of the folders that lie beside an image's, or beside the one above it, and may be other classes'."""
    places = (
        place for each in (folder, folder.parent) if os.access(each.parent, os.R_OK) for place in each.parent.iterdir()
    )
    return frozenset(
        place.name
        for place in places
        if place.is_dir() and not masks.is_relative_to(place) and not folder.is_relative_to(place)
        if not MASK_WORD.search(place.name)
    )


def is_good_folder(name: str) -> bool:
    return bool(_GOOD_FOLDER.fullmatch(name.casefold()))


def is_good(image: Path) -> bool:
    return is_good_folder(image.parent.name)


def _own_masks(image: Path, namesakes: list[Mask], root: Path, image_folders: set[str]) -> list[Mask]:
    """Of masks with the image's name, those whose folders agree best with its own."""
    folders = set(image.parent.parts)

    def n_shared(mask: Mask) -> int:
        return len(folders.intersection(mask.folders))

    def is_foreign(mask: Mask) -> bool:
        others = set(mask.folders) - folders
        if root.parent == image.parent.parent or root.name not in image_folders:  # then its own name is no class's
            others.discard(root.name)
        is_in_subfolder = any(not MASK_WORD.search(name) for name in others - {root.name})
        return (is_good(image) and is_in_subfolder) or bool(others & _folders_beside(image.parent, root))

    allowed = [mask for mask in namesakes if not is_foreign(mask)]
    most = max(map(n_shared, allowed), default=0)
    return [mask for mask in allowed if n_shared(mask) == most]


# Matching


def _match(images: list[Named], masks: list[Mask], key: _Key, root: Path) -> list[list[Mask]]:
    by_key = defaultdict(list)
    for own, mask in zip(key.of([mask.stem for mask in masks]), masks, strict=True):
        if own or not key.is_loose:
            by_key[own].append(mask)
    keys = key.of([image.stem for image in images])
    paths = [image.path for image in images]
    image_folders = {name for folder in {path.parent for path in paths} for name in folder.parts}
    found = [_own_masks(path, by_key[own], root, image_folders) for own, path in zip(keys, paths, strict=True)]
    # A good part's name may recur among the defective ones, whose mask it then does not share.
    taken = {id(mask) for path, own in zip(paths, found, strict=True) if not is_good(path) for mask in own}
    found = [
        [mask for mask in own if not (is_good(path) and id(mask) in taken)]
        for path, own in zip(paths, found, strict=True)
    ]
    return _by_whole_name(paths, found)


def _by_whole_name(images: list[Path], found: list[list[Mask]]) -> list[list[Mask]]:
    """COCO names a file with its suffix, so what it says of a.png is not said of a.jpg."""
    named = [[mask for mask in own if mask.image_name == image.name] for image, own in zip(images, found, strict=True)]
    taken = {id(mask) for own in named for mask in own}
    return [exact or [mask for mask in own if id(mask) not in taken] for exact, own in zip(named, found, strict=True)]


def _n_unpaired(images: list[Named], found: list[list[Mask]]) -> int:
    return sum(not own and not is_good(image.path) for image, own in zip(images, found, strict=True))


def _best_match(
    images: list[Named], attempts: list[tuple[list[Mask], _Key]], root: Path
) -> tuple[list[list[Mask]], bool]:
    _folders_beside.cache_clear()
    best: list[list[Mask]] = [[] for _ in images]
    for masks, key in attempts:
        found = _match(images, masks, key, root)
        used = [id(mask) for own in found for mask in own]
        if key.is_loose:
            is_one_to_one = max(map(len, found)) == 1 and len(set(used)) == len(used)
            is_complete = not _n_unpaired(images, found) and (len(used) == len(masks) or not key.needs_equal_counts)
            if is_one_to_one and is_complete:
                return found, True
        elif used and not _n_unpaired(images, found):
            return found, False
        elif sum(map(bool, found)) > sum(map(bool, best)):
            best = found
    return best, False


def match_strictly(images: list[Named], masks: list[Mask], root: Path) -> list[list[Mask]]:
    """Each image's masks, of which none is known by a mere part of its name."""
    return _best_match(images, [(masks, key) for key in (_SAME_NAME, _SAME_BUT_KIND, _SAME_SUBJECT)], root)[0]


def match(images: list[Named], masks: list[Mask], root: Path, unnamed: str) -> tuple[list[list[Mask]], bool]:
    """Each image's masks, and whether a loose key paired them. `unnamed` is the class of a mask that names none."""
    named = _with_class_names(masks, {image.stem for image in images}, unnamed)
    attempts = [(masks, _SAME_NAME), (masks, _SAME_BUT_KIND), (named, _SAME_NAME), (masks, _SAME_SUBJECT)]
    if len({mask.stem for mask in named}) < len({mask.stem for mask in masks}):
        attempts.insert(1, attempts.pop(2))  # or x_mask would be taken, and x_mask_1 beside it lost
    return _best_match(images, [*attempts, *((masks, key) for key in _LOOSE_KEYS)], root)
