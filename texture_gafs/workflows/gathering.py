"""Each form of labelled images as a collection: embedded, in folders, with a label image, or in a manifest."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import skimage.data

from texture_gafs.dependence.rows import Dependence
from texture_gafs.errors import InputError, listed
from texture_gafs.io.folders import MASK_WORD, find_classes, find_masks, masks_among
from texture_gafs.io.image_files import ImageFiles
from texture_gafs.io.images import open_image
from texture_gafs.io.labels import looks_like_a_mask, read_labels
from texture_gafs.io.manifests import files_in, has_files, image_columns, masks_in
from texture_gafs.io.tables import Table
from texture_gafs.workflows.dataset import Reading, check_classes
from texture_gafs.workflows.paths import FilePath, as_paths
from texture_gafs.workflows.sources import Collection, Source
from texture_gafs.workflows.tabular import read_labelled

_EMBEDDED = ("brick", "grass", "gravel", "moon")
_MOST_MANIFEST_COLUMNS = 16  # a wider table is one of measurements, unless --images says otherwise
_STAND_IN = "These four photographs ship with scikit-image, and stand in for the paper's Brodatz textures."


def title_of(paths: list[Path]) -> str:
    return listed([path.resolve().name for path in paths], 4)


def embedded_textures() -> Collection:
    return Collection(
        [Source(name, name, getattr(skimage.data, name)) for name in _EMBEDDED], listed(_EMBEDDED), [_STAND_IN]
    )


def embedded_faces() -> Collection:
    """scikit-image's 25×25 crops: 100 faces, then 100 pieces of background."""
    images, labels = skimage.data.lfw_subset(), ["face"] * 100 + ["other"] * 100
    sources = [Source(label, f"{label} {n % 100 + 1}", images[n].copy) for n, label in enumerate(labels)]
    return Collection(sources, "scikit-image's face and non-face crops")


def sources_of(files: list[Path], labels: list, masks: FilePath | list[Path] | None) -> list[Source]:
    images = ImageFiles(
        files, masks if masks is None or isinstance(masks, list) else find_masks(files, as_paths(masks)[0])
    )
    return [
        Source(label, str(file), partial(images.open, n))
        for n, (label, file) in enumerate(zip(labels, files, strict=True))
    ]


def specimens(classes: dict[str, list[Path]]) -> Dependence:
    """Groups from class/specimen/shot.jpg. A specimen's name may recur in several classes."""
    keys = []
    for files in classes.values():
        depth = len(Path(os.path.commonpath([file.absolute().parent for file in files])).parts)
        keys += [next(iter(file.absolute().parent.parts[depth:]), None) for file in files]
    if not any(keys):
        return Dependence()
    return Dependence(np.array(keys, object), how="Images in the same subfolder stay on one side of every split.")


def refuse_masks_among(files: list[Path]) -> None:
    for mask, image in masks_among(files):
        if (
            looks_like_a_mask(one := open_image(mask))
            and not looks_like_a_mask(other := open_image(image))
            and one.size == other.size
        ):
            raise InputError(
                f"{mask} seems to be the mask of {image}, not an image to learn from. Move the masks to a folder "
                "of their own, and name it with --masks or --labels."
            )


def from_files(paths: list[Path], reading: Reading) -> Collection:
    classes, notes = find_classes(paths)
    check_classes(list(classes), listed(paths))
    files, labels = (
        [file for own in classes.values() for file in own],
        [label for label, own in classes.items() for _ in own],
    )
    refuse_masks_among(files)
    if len(paths) == 1 and len(files) == len(classes):
        notes.append(
            f"Each of the {len(files)} images in {paths[0]} is a class of its own. If they are of one class, give the "
            "folder above, or --one-class. If masks say where the classes are, give those with --labels."
        )
    return Collection(
        sources_of(files, labels, reading.masks),
        title_of(paths),
        notes,
        specimens(classes),
        is_masked=reading.masks is not None,
    )


def from_label_image(paths: list[Path], reading: Reading) -> Collection:
    if len(paths) != 1 or paths[0].is_dir() or reading.labels is None or reading.masks is not None:
        raise InputError("To learn from patches, --labels goes with exactly one image, and without --masks.")
    image, (classes, names) = open_image(paths[0]), read_labels(reading.labels)
    if classes.shape != image.size:
        raise InputError(f"The label image {reading.labels} is not the size of {paths[0]}.")
    kept, notes = classes_among(names, reading.unlabelled, reading.labels)
    sources = [
        Source(name, f"Class {name} of {reading.labels}", lambda: image, partial(np.equal, classes, names.index(name)))
        for name in kept
    ]
    return Collection(sources, title_of(paths), notes)


def classes_among(values: list[str], unlabelled: str | None, where: object) -> tuple[list[str], list[str]]:
    """The values of some label images that are classes, and a note."""
    unlabelled = None if unlabelled is None else str(unlabelled).lower()
    if unlabelled is not None and unlabelled not in values:
        raise InputError(f"{where} has no value {unlabelled}; its values are {listed(values)}.")
    if unlabelled is not None and len(values) == 2:
        raise InputError(f"{where} has two values, so both must be classes. Leave out --unlabelled.")
    check_classes(classes := [value for value in values if value != unlabelled], where)
    note = f"Every value of {where} is a class: {listed(values)}. Name one that marks no class with --unlabelled."
    return classes, [note] * (unlabelled is None and len(values) > 2)


def manifest_columns(table: Table, names: list[str], reading: Reading) -> list[str]:
    """The columns that name files, that of the images first. There are none if the table is no manifest."""
    named = image_columns(table, names)
    found = [name for name in named if has_files(table, name)]
    if named and not found and reading.images is None:
        if len(names) - len(named) < 2:  # so it holds nothing else to learn from
            files_in(table, named[0])
        table.notes.append(f"The images that {named[0]!r} names are not there, so only the other columns are used.")
    if reading.images is not None:
        return list(dict.fromkeys([table.find(reading.images), *found]))
    if found and len(names) > _MOST_MANIFEST_COLUMNS and reading.labels is None:
        return []  # such as the output of `extract`, with the classes added
    given = {str(each).casefold() for each in (reading.labels, reading.masks, reading.target)}
    return sorted(found, key=lambda name: name.casefold() in given or bool(MASK_WORD.search(name)))


def from_manifest(table: Table, names: list[str], file_columns: list[str], reading: Reading) -> Collection:
    found = read_labelled(table, [name for name in names if name not in file_columns], reading, is_manifest=True)
    masks = masks_in(table, file_columns[1:], reading.masks)
    sources = sources_of(files_in(table, file_columns[0]), found.y.tolist(), masks)
    notes = found.notes + [f"Also offered to the rules, and then needed to predict: {listed(list(found.X))}."] * bool(
        found.X.shape[1]
    )
    dependence = replace(found.dependence, is_in_doubt=False)
    return Collection(sources, table.path.name, notes, dependence, found, file_columns[0], masks is not None)
