"""Images with a class each: embedded, in folders, or as the regions of one label image."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import skimage.data

from texture_gafs.data.files.folders import find_classes
from texture_gafs.data.files.paths import FilePath, as_path, with_masks
from texture_gafs.data.images.image_files import ImageFiles
from texture_gafs.data.images.image_set import ImageSet, ImageSource, inspect_images, sources_of
from texture_gafs.data.images.reading import open_image
from texture_gafs.data.leakage.grouping import Grouping
from texture_gafs.data.masks.mask_set import settle_legend
from texture_gafs.data.masks.pairing import pair
from texture_gafs.data.masks.stray_masks import refuse_masks_among
from texture_gafs.data.options import Options
from texture_gafs.data.tables.targets import check_classes
from texture_gafs.errors import InputError, listed

_EMBEDDED = ("brick", "grass", "gravel", "moon")


class ClassFiles(NamedTuple):
    images: ImageFiles
    labels: list[str]
    grouping: Grouping


def title_of(paths: list[Path]) -> str:
    return listed([path.resolve().name for path in paths], 4)


def embedded_textures(options: Options) -> ImageSet:
    sources = [ImageSource(name, name, getattr(skimage.data, name)) for name in _EMBEDDED]
    note = "These four photographs ship with scikit-image, and stand in for the paper's Brodatz textures."
    return replace(inspect_images(sources, listed(_EMBEDDED), Grouping(), options), notes=[note])


def embedded_faces(options: Options) -> ImageSet:
    """scikit-image's 25×25 crops: 100 faces, then 100 pieces of background."""
    sources = []
    for position, image in enumerate(skimage.data.lfw_subset()):
        label = "face" if position < 100 else "other"
        sources.append(ImageSource(label, f"{label} {position % 100 + 1}", image.copy))
    return inspect_images(sources, "scikit-image's face and non-face crops", Grouping(), options)


def _specimens(files: list[Path]) -> list[str | None]:
    """Of one class's files, from class/specimen/shot.jpg. A specimen's name may recur in several classes."""
    folders = [file.absolute().parent for file in files]
    depth = len(Path(os.path.commonpath(folders)).parts)
    return [next(iter(folder.parts[depth:]), None) for folder in folders]


def class_files(classes: dict[str, list[Path]], masks: FilePath | None) -> ClassFiles:
    files = [file for own in classes.values() for file in own]
    labels = [label for label, own in classes.items() for _ in own]
    images, positions = with_masks(files, masks)
    labels = [labels[position] for position in positions]
    by_class: dict[str, list[Path]] = {}
    for label, file in zip(labels, images.paths, strict=True):
        by_class.setdefault(label, []).append(file)
    specimens = [specimen for own in by_class.values() for specimen in _specimens(own)]
    if not any(specimens):
        return ClassFiles(images, labels, Grouping())
    description = "Images in the same subfolder stay on one side of every split."
    return ClassFiles(images, labels, Grouping(np.array(specimens, object), description=description))


def from_class_folders(paths: list[Path], options: Options, n_jobs: int | None) -> ImageSet:
    classes, notes = find_classes(paths)
    check_classes(list(classes), listed(paths))
    images, labels, grouping = class_files(classes, options.pixels.masks)
    check_classes(sorted(set(labels)), listed(paths))
    refuse_masks_among(images.paths)
    if len(paths) == 1 and len(labels) == len(classes):
        notes.append(
            f"Each of the {len(labels)} images in {paths[0]} is a class of its own. If they are of one class, give the "
            "folder above, or --one-class. If masks say where the classes are, give those with --labels."
        )
    image_set = inspect_images(sources_of(images, labels), title_of(paths), grouping, options, n_jobs)
    return replace(image_set, notes=notes, is_masked=images.masks is not None)


def from_label_image(paths: list[Path], options: Options) -> ImageSet:
    """Each class's region of one image is a source of patches."""
    place = options.labels.labels
    if len(paths) != 1 or paths[0].is_dir() or place is None or options.pixels.masks is not None:
        cause = [*options.patches.given, *options.textures.given, "features"][0].replace("_", "-")
        raise InputError(
            f"--{cause} asks for patches, for which --labels goes with exactly one image, and without --masks. "
            "Leave it out to learn from pixels."
        )
    image = open_image(paths[0])
    masks = settle_legend(pair(paths, as_path(place)).annotations, [image], options.labels, place)
    labels = masks.labels(0, image)
    sources = [
        ImageSource(name, f"Class {name} of {place}", lambda: image, partial(np.equal, labels, number))
        for number, name in enumerate(masks.legend.names)
    ]
    notes = [*masks.notes, *masks.legend_notes(place)]
    return replace(inspect_images(sources, title_of(paths), Grouping(), options), notes=notes)
