"""The one rule that finds each image's annotation.

A mask is known by its name, under the first of `_KEYS` that gives every image one. Among masks of one name, an image
takes those of its own subfolder, and never those of a folder that other images lie in.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import takewhile
from pathlib import Path, PurePath
from typing import NamedTuple

from texture_gafs.errors import InputError, listed
from texture_gafs.io.annotations.coco import CocoImage, is_coco, read_coco
from texture_gafs.io.annotations.drawing import OBJECT, Annotation
from texture_gafs.io.annotations.label_images import ClassMasks, LabelImage, NoObjects, looks_like_a_mask
from texture_gafs.io.annotations.labelme import LabelmeFile
from texture_gafs.io.folders import MASK_WORD, files_below, is_image_name
from texture_gafs.io.images import open_image

_GOOD_FOLDER = re.compile(r"good|ok|normal|free|sound|healthy|negatives?|pass|(no|non)[-_ ]?defects?|defect[-_ ]?free")
_IMAGE_WORD = re.compile(r"(^|[-_. ])(images?|imgs?)($|[-_. ])", re.IGNORECASE)
_TOKEN = re.compile(r"\d+|[^\W\d_]+")


class _Mask(NamedTuple):
    """`folders` lead from the folder that was named down to the mask, that one included."""

    stem: str
    folders: tuple[str, ...]
    annotation: LabelImage | LabelmeFile | CocoImage
    class_name: str = ""  # what its own name adds to its image's


@dataclass(frozen=True)
class Pairs:
    """The images that have an annotation, by position, with those annotations."""

    positions: list[int]
    annotations: list[Annotation]
    notes: list[str] = field(default_factory=list)


# Names


def _stem(name: str) -> str:
    """x.jpg.png is a mask of x.jpg."""
    stem = PurePath(name).stem
    return PurePath(stem).stem if is_image_name(Path(stem)) else stem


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


_KEYS = (
    _Key(list),
    _Key(lambda stems: list(map(_without_kind, stems))),
    _Key(_leading_numbers, is_loose=True),
    _Key(_without_affixes, is_loose=True, needs_equal_counts=True),
)


def _with_class_names(masks: list[_Mask], stems: set[str]) -> list[_Mask]:
    """x_crack and x_dent are masks of x, for a class each. x_1 and x_2 are masks of its objects."""
    found = []
    for mask in masks:
        ends = [len(mask.stem), *reversed([each.start() for each in re.finditer(r"[-_. ]", mask.stem)])]
        end = next((end for end in ends if mask.stem[:end] in stems), len(mask.stem))
        name = MASK_WORD.sub("", mask.stem[end + 1 :]).rstrip("0123456789-_. ")
        found.append(mask._replace(stem=mask.stem[:end], class_name=name or OBJECT))
    return found


# Folders


def _in_real_folder(file: Path) -> Path:
    """The file itself may be a link into some store, whose folders say nothing."""
    return file.parent.resolve() / file.name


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


def _is_good(image: Path) -> bool:
    return is_good_folder(image.parent.name)


def _own_masks(image: Path, namesakes: list[_Mask], root: Path, image_folders: set[str]) -> list[_Mask]:
    """Of masks with the image's name, those whose folders agree best with its own."""
    folders = set(image.parent.parts)

    def n_shared(mask: _Mask) -> int:
        return len(folders.intersection(mask.folders))

    def is_foreign(mask: _Mask) -> bool:
        others = set(mask.folders) - folders
        if root.parent == image.parent.parent or root.name not in image_folders:  # then its own name is no class's
            others.discard(root.name)
        is_in_subfolder = any(not MASK_WORD.search(name) for name in others - {root.name})
        return (_is_good(image) and is_in_subfolder) or bool(others & _folders_beside(image.parent, root))

    allowed = [mask for mask in namesakes if not is_foreign(mask)]
    most = max(map(n_shared, allowed), default=0)
    return [mask for mask in allowed if n_shared(mask) == most]


def _match(images: list[Path], masks: list[_Mask], key: _Key, root: Path) -> list[list[_Mask]]:
    by_key = defaultdict(list)
    for own, mask in zip(key.of([mask.stem for mask in masks]), masks, strict=True):
        if own or not key.is_loose:
            by_key[own].append(mask)
    keys = key.of([image.stem for image in images])
    image_folders = {name for folder in {image.parent for image in images} for name in folder.parts}
    found = [_own_masks(image, by_key[own], root, image_folders) for own, image in zip(keys, images, strict=True)]
    # A good part's name may recur among the defective ones, whose mask it then does not share.
    taken = {id(mask) for image, own in zip(images, found, strict=True) if not _is_good(image) for mask in own}
    return [
        [mask for mask in own if not (_is_good(image) and id(mask) in taken)]
        for image, own in zip(images, found, strict=True)
    ]


def _by_whole_name(images: list[Path], found: list[list[_Mask]]) -> list[list[_Mask]]:
    """COCO names a file with its suffix, so what it says of a.png is not said of a.jpg."""

    def is_named(image: Path, mask: _Mask) -> bool:
        return isinstance(mask.annotation, CocoImage) and mask.annotation.file_name.name == image.name

    named = [[mask for mask in own if is_named(image, mask)] for image, own in zip(images, found, strict=True)]
    taken = {id(mask) for own in named for mask in own}
    return [exact or [mask for mask in own if id(mask) not in taken] for exact, own in zip(named, found, strict=True)]


def _n_unpaired(images: list[Path], found: list[list[_Mask]]) -> int:
    return sum(not own and not _is_good(image) for image, own in zip(images, found, strict=True))


def _best_match(images: list[Path], masks: list[_Mask], root: Path) -> tuple[list[list[_Mask]], bool]:
    """Each image's masks, and whether a loose key paired them."""
    named = _with_class_names(masks, {image.stem for image in images})
    attempts = [(masks, _KEYS[0]), (masks, _KEYS[1]), (named, _KEYS[0]), *((masks, key) for key in _KEYS[2:])]
    if len({mask.stem for mask in named}) < len({mask.stem for mask in masks}):
        attempts.insert(1, attempts.pop(2))  # or x_mask would be taken, and x_mask_1 beside it lost
    best: list[list[_Mask]] = [[] for _ in images]
    for candidates, key in attempts:
        found = _by_whole_name(images, _match(images, candidates, key, root))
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


# Files


def annotation_of(path: Path, picture: Path | None = None) -> LabelImage | LabelmeFile:
    kind = LabelmeFile if path.suffix.lower() == ".json" else LabelImage
    return kind(path.absolute(), None if picture is None else picture.absolute())


def _masks_in_files(files: list[Path], root: Path) -> list[_Mask]:
    if len(files) == 1 and files[0].suffix.lower() == ".json" and is_coco(files[0]):
        images = read_coco(files[0].absolute())
        return [_Mask(each.file_name.stem, each.file_name.parent.parts, each) for each in images]
    return [
        _Mask(_stem(file.name), (root.name, *file.parent.resolve().parts[len(root.parts) :]), annotation_of(file))
        for file in files
    ]


def separate(images: Sequence[Path], place: Path) -> tuple[list[int], list[Path]]:
    """The positions of the images that are no masks, and the annotation files in `place`. Both may lie together."""
    files = files_below(place) if place.is_dir() else [place]
    pictures = [file for file in files if is_image_name(file) or file == place]
    resolved = list(map(_in_real_folder, images))
    root = place.resolve()
    outside = [position for position, image in enumerate(resolved) if not image.is_relative_to(root)]
    stems = {image.stem for image in images}
    documents = [file for file in files if file.suffix.lower() == ".json"]
    described = [file for file in documents if file.stem in stems]  # as labelme names them
    if outside and pictures and not described:
        return outside, pictures
    if not described and len(described := list(filter(is_coco, documents))) > 1:
        raise InputError(f"{place} holds several COCO files: {listed(described, 3)}. Name the one to use.")
    if outside or described:
        return outside or list(range(len(images))), described
    masks = [file for file in pictures if any(map(MASK_WORD.search, file.relative_to(place).with_suffix("").parts))]
    if len(masks) in (0, len(pictures)):
        masks = [file for file in pictures if looks_like_a_mask(open_image(file))]
    taken = set(map(_in_real_folder, masks))
    return [position for position, image in enumerate(resolved) if image not in taken], masks


def _joined(image: Path, masks: list[_Mask], is_by_class: bool) -> Annotation:
    if not is_by_class:
        return replace(masks[0].annotation, picture=image)
    names = [mask.class_name or "".join(mask.folders[-1:]) for mask in masks]
    has_subfolders = all(len(mask.folders) > 1 for mask in masks)
    is_named = all(mask.class_name for mask in masks) or (has_subfolders and len(set(names)) == len(names))
    if not is_named or not all(isinstance(mask.annotation, LabelImage) for mask in masks):
        raise InputError(f"{image} has several masks: {listed([mask.annotation.path for mask in masks], 3)}. Keep one.")
    return ClassMasks(tuple((name, mask.annotation.path) for name, mask in zip(names, masks, strict=True)), image)


def _notes_on_boxes(annotations: Sequence[Annotation]) -> list[str]:
    ids = [number for each in annotations if isinstance(each, CocoImage) for number in each.without_outline]
    if not ids:
        return []
    return [f"These annotations of {annotations[0].path} have no outline, so their boxes have no label: {listed(ids)}."]


def pair(images: Sequence[Path], place: Path, may_lack: bool = False) -> Pairs:
    """Find each image's annotation in a folder or a file.

    With `may_lack`, a good part needs none, and an image that labelme or COCO does not describe is left out.
    """
    positions, files = separate(images, place)
    if not files and len(positions) == len(images):
        raise InputError(f"There are no masks, and no labelme or COCO files for these images, in {place}.")
    if not positions:
        raise InputError(f"Cannot tell the images from their masks in {place}. Name the masks x_mask for the image x.")
    root = place.resolve() if place.is_dir() else place.resolve().parent
    masks = _masks_in_files(files, root)
    if len(positions) == 1 and place.is_file() and len(masks) == 1:
        only = replace(masks[0].annotation, picture=images[positions[0]].absolute())
        return Pairs(positions, [only], _notes_on_boxes([only]))
    own = [_in_real_folder(images[position]) for position in positions]
    _folders_beside.cache_clear()
    found, is_loose = _best_match(own, masks, root)
    is_by_class = max(map(len, found)) > 1 or len({mask.class_name for each in found for mask in each}) > 1
    is_described = not isinstance(masks[0].annotation, LabelImage)

    pairs = Pairs([], [])
    owner_of: dict[int, Path] = {}
    left_out = []
    for position, image, its_masks in zip(positions, own, found, strict=True):
        if its_masks:
            other = owner_of.setdefault(id(its_masks[0]), image)
            if other.parent != image.parent:
                raise InputError(
                    f"{other} and {image} would share the mask {its_masks[0].annotation.path}. "
                    "Put the masks in subfolders that are named as those of the images."
                )
            pairs.annotations.append(_joined(image, its_masks, is_by_class))
        elif may_lack and _is_good(image):
            pairs.annotations.append(NoObjects(image))
        elif may_lack and is_described and any(found):
            left_out.append(images[position])
            continue
        else:
            remedy = " For an image with no object, save an empty mask, or put it in a folder named good."
            raise InputError(
                f"{images[position]} has no mask in {place}. Name one {image.stem}, such as {image.stem}.png."
                + (remedy if may_lack and any(found) else "")
            )
        pairs.positions.append(position)

    if n_good := sum(isinstance(each, NoObjects) for each in pairs.annotations):
        pairs.notes.append(f"{n_good:,} images of good parts have no mask, and count as background throughout.")
    pairs.notes.extend(_notes_on_boxes([each.annotation for own in found for each in own]))
    if left_out:
        pairs.notes.append(f"Left out, as they are not annotated: {listed(left_out, 3)}.")
    if is_loose:
        pairs.notes.append(
            f"Masks are paired by part of their names: {own[0].name} with {pairs.annotations[0].path.name}."
        )
    return pairs


def masks_of(images: Sequence[Path], files: Sequence[Path], root: Path) -> list[Path | None]:
    """For each image, one of `files` that would be taken for its mask."""
    masks = _masks_in_files(list(files), root.resolve())
    _folders_beside.cache_clear()
    found, _ = _best_match(list(map(_in_real_folder, images)), masks, root.resolve())
    return [own[0].annotation.path if own else None for own in found]
