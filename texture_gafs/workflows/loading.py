"""Tell which form of data was given, and hand it to its loader."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from texture_gafs.anomaly.loading import anomaly_dataset
from texture_gafs.data.files.paths import as_paths
from texture_gafs.data.files.table_suffixes import is_table_name
from texture_gafs.data.images import labelled_images, manifest
from texture_gafs.data.images.aligned_images import eigen_dataset
from texture_gafs.data.images.image_set import ImageSet
from texture_gafs.data.images.patches import patch_dataset, wants_patches
from texture_gafs.data.images.whole_images import whole_image_dataset
from texture_gafs.data.masks.annotated_images import annotated_folders, annotated_manifest
from texture_gafs.data.options import Options
from texture_gafs.data.scans.loading import scan_dataset
from texture_gafs.data.scans.manifest import scan_columns
from texture_gafs.data.tables.loading import table_dataset, usable_columns
from texture_gafs.data.tables.reading import Table, frame_table, is_frame, read_table
from texture_gafs.dataset import Dataset
from texture_gafs.datatypes.table_layout import TableLayout
from texture_gafs.errors import InputError
from texture_gafs.features.catalogue import CATALOGUE
from texture_gafs.segmentation.loading import segmentation_dataset


def table_among(paths: list[Path], options: Options, training: TableLayout | None = None) -> Table | None:
    tables = list(filter(is_table_name, paths))
    if not tables:
        return None
    if len(paths) > 1:
        raise InputError(f"{tables[0]} is a table, so give it alone. Images and tables cannot be mixed or joined.")
    return read_table(paths[0], training=training, **asdict(options.file))


def _asks_for_patches(options: Options) -> bool:
    """Whether an option is set that label images can serve only through patches."""
    features = options.form.features or "all"
    names_textures = features != "all" if isinstance(features, str) else features[0] in CATALOGUE
    return bool(names_textures or options.patches.given or options.textures.given)


def _of_images(images: ImageSet, options: Options, n_jobs: int | None) -> Dataset:
    if "outline" in options.textures.augmentations and (not images.is_masked or wants_patches(images, options)):
        raise InputError("--robust-to outline needs whole images with --masks, or scans.")
    try:
        if options.form.features == "eigen":
            dataset = eigen_dataset(images, options)
        elif wants_patches(images, options):
            dataset = patch_dataset(images, options, n_jobs)
        else:
            dataset = whole_image_dataset(images, options, n_jobs)
    except InputError as error:  # what was passed over, or taken for a class, is often the cause
        raise InputError(" ".join([str(error), *images.notes])) from error
    return replace(dataset, notes=[*images.notes, *dataset.notes])


def _of_table(table: Table, options: Options, n_jobs: int | None) -> Dataset:
    names = usable_columns(table, options.columns)
    if scans := scan_columns(table, names):
        return scan_dataset(table, names, scans, options, n_jobs)
    files = manifest.file_columns(table, names, options)
    if not files:
        return table_dataset(table, options)
    if options.form.one_class:
        return anomaly_dataset(annotated_manifest(table, files, options), options, n_jobs)
    if manifest.has_label_images(table, names, files, options):
        return segmentation_dataset(annotated_manifest(table, files, options), options, n_jobs)
    return _of_images(manifest.from_manifest(table, names, files, options, n_jobs), options, n_jobs)


def _of_embedded_images(options: Options, n_jobs: int | None) -> Dataset:
    if options.pixels.masks or options.labels.labels or options.form.one_class:
        raise InputError("--masks, --labels and --one-class do not apply to the embedded images.")
    if options.form.features == "eigen":
        return _of_images(labelled_images.embedded_faces(options), options, n_jobs)
    return _of_images(labelled_images.embedded_textures(options), options, n_jobs)


def _of_files(paths: list[Path], options: Options, n_jobs: int | None) -> Dataset:
    table = table_among(paths, options)
    if table is not None:
        return _of_table(table, options, n_jobs)
    if options.labels.given and options.labels.labels is None:
        raise InputError(f"--{options.labels.given[0].replace('_', '-')} does not apply without --labels.")
    if not paths:
        return _of_embedded_images(options, n_jobs)
    if options.form.one_class:
        return anomaly_dataset(annotated_folders(paths, options), options, n_jobs)
    if options.labels.labels is None:
        return _of_images(labelled_images.from_class_folders(paths, options, n_jobs), options, n_jobs)
    if _asks_for_patches(options):
        return _of_images(labelled_images.from_label_image(paths, options), options, n_jobs)
    return segmentation_dataset(annotated_folders(paths, options), options, n_jobs)


def load(data: Any = (), *, n_jobs: int | None = None, **options: Any) -> Dataset:
    """Read labelled data, and draw its cross-validation splits.

    Parameters
    ----------
    data : path, sequence of paths, or a pandas, polars or Arrow frame
        Nothing (the embedded textures), image files (one class each), a folder with a subfolder for each class, images
        with `labels=`, or a table or manifest.
    n_jobs : int, optional
    **options
        Those of the command `fit` that say how to read the data, with underscores.
    """
    given = Options.of(**options)
    if is_frame(data):
        dataset = _of_table(frame_table(data, given.file.decimal), given, n_jobs)
    else:
        dataset = _of_files(as_paths(data), given, n_jobs)
    return replace(dataset, seed=given.splits.seed, options=given.as_dict())
