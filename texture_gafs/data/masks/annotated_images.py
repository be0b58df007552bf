"""Images with the annotation of each: found in folders, or named by a manifest."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from texture_gafs.criteria.subsetting import take_rows
from texture_gafs.data.files.folders import find_images
from texture_gafs.data.files.paths import as_path, with_masks
from texture_gafs.data.images.image_files import ImageFiles
from texture_gafs.data.images.labelled_images import title_of
from texture_gafs.data.images.manifest import file_columns
from texture_gafs.data.leakage.grouping import Grouping, given_grouping
from texture_gafs.data.masks.drawing import Annotation
from texture_gafs.data.masks.pairing import annotation_of, pair
from texture_gafs.data.masks.stray_masks import refuse_masks_among
from texture_gafs.data.options import Options
from texture_gafs.data.tables.file_columns import files_in, listed_images
from texture_gafs.data.tables.reading import Table
from texture_gafs.errors import InputError, notify


class AnnotatedImages(NamedTuple):
    """`annotations` is None for good parts alone. `where` names them in messages."""

    images: ImageFiles
    annotations: Sequence[Annotation] | None
    where: str
    title: str
    grouping: Grouping
    notes: list[str]
    is_from_manifest: bool = False


def _paired(found: AnnotatedImages, place: Path) -> AnnotatedImages:
    """Without the images that are themselves masks, or that were not annotated."""
    pairs = pair(found.images.paths, place, may_lack=True)
    groups, times = (take_rows(each, pairs.positions) for each in (found.grouping.groups, found.grouping.times))
    return found._replace(
        images=found.images.some(pairs.positions),
        annotations=pairs.annotations,
        where=str(place),
        grouping=replace(found.grouping, groups=groups, times=times),
        notes=found.notes + pairs.notes,
    )


def annotated_folders(paths: list[Path], options: Options) -> AnnotatedImages:
    place = options.labels.labels
    files, notes = find_images(paths, also_expected=() if place is None else (".json", ".txt"))
    found = AnnotatedImages(ImageFiles(files), None, "", title_of(paths), Grouping(), notes)
    if place is not None:
        found = _paired(found, as_path(place))
    images, positions = with_masks(found.images.paths, options.pixels.masks)
    if found.annotations is None:
        refuse_masks_among(images.paths)
        return found._replace(images=images)
    return found._replace(images=images, annotations=[found.annotations[position] for position in positions])


def annotated_manifest(table: Table, files: list[str], options: Options) -> AnnotatedImages:
    """`files` are the columns that name files, that of the images first."""
    images = listed_images(table, files[0], [], options.pixels.masks)
    grouping = given_grouping(table, options.columns)
    found = AnnotatedImages(images, None, "", table.path.name, grouping, list(table.notes), is_from_manifest=True)
    if options.form.one_class:
        return found
    named = str(options.labels.labels or options.columns.target or files[-1])
    if named not in files and Path(named).exists():
        return _paired(found, Path(named))
    column = table.find(named)
    annotations = list(map(annotation_of, files_in(table, column), images.paths))
    return found._replace(annotations=annotations, where=f"column {column!r} of {table.path}")


def annotated_test_images(paths: list[Path], table: Table | None, options: Options) -> AnnotatedImages:
    """Those that a saved model is to be scored on."""
    if table is not None:
        found = annotated_manifest(table, file_columns(table, table.names, options) or table.names[:1], options)
    elif options.labels.labels is not None:
        found = annotated_folders(paths, options)
    else:
        raise InputError("This model labels pixels: give the label images with --labels.")
    notify(*found.notes)
    return found
