"""Tell which form of data was given, and read it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from texture_gafs.errors import InputError
from texture_gafs.io.names import is_table_name
from texture_gafs.io.tables import Table, frame_table, read_table
from texture_gafs.workflows import gathering, masked
from texture_gafs.workflows.dataset import Dataset, Reading
from texture_gafs.workflows.paths import Paths, as_paths
from texture_gafs.workflows.pictorial import eigen_dataset, texture_dataset
from texture_gafs.workflows.sources import Collection, survey
from texture_gafs.workflows.tabular import table_dataset, usable_columns


def table_among(paths: list[Path], reading: Reading, usual: Any = (None, None)) -> Table | None:
    if not (tables := [path for path in paths if is_table_name(path)]):
        return None
    if len(paths) > 1:
        raise InputError(f"{tables[0]} is a table, so give it alone. Images and tables cannot be mixed or joined.")
    return read_table(paths[0], sheet=reading.sheet, decimal=reading.decimal, encoding=reading.encoding, usual=usual)


def _of_images(collection: Collection, reading: Reading, n_jobs: int | None) -> Dataset:
    images = survey(collection, reading, n_jobs)
    try:
        dataset = (
            eigen_dataset(images, reading) if reading.features == "eigen" else texture_dataset(images, reading, n_jobs)
        )
    except InputError as error:  # what was passed over, or taken for a class, is often the cause
        raise InputError(" ".join([str(error), *collection.notes])) from error
    return replace(dataset, notes=collection.notes + dataset.notes)


def _of_table(table: Table, reading: Reading, frame: pd.DataFrame | None, n_jobs: int | None) -> Dataset:
    names = usable_columns(table, reading)
    if not (files := gathering.manifest_columns(table, names, reading)):
        reading.allow_only("table")
        return table_dataset(table, reading, frame)
    if reading.one_class or masked.labels_pixels(table, names, files, reading):
        return masked.pixel_dataset(*masked.from_manifest(table, files, reading), reading, n_jobs)
    return _of_images(gathering.from_manifest(table, names, files, reading), reading, n_jobs)


def load(data: Paths | pd.DataFrame = (), *, n_jobs: int | None = None, **options: Any) -> Dataset:
    """Read labelled data, and draw its held-out splits.

    `data` is nothing (the embedded textures), image files (one class each), a folder with a subfolder a class, images
    with `labels=`, or a table or manifest, as a file or a DataFrame. `options` are the fields of `Reading`.
    """
    reading = Reading(**options)
    if isinstance(data, pd.DataFrame):
        return _of_table(frame_table(data, reading.decimal), reading, data, n_jobs)
    if (table := table_among(paths := as_paths(data), reading)) is not None:
        return _of_table(table, reading, None, n_jobs)
    if reading.unlabelled is not None and reading.labels is None:
        raise InputError("--unlabelled does not apply without --labels.")
    if not paths:
        if reading.masks or reading.labels or reading.one_class:
            raise InputError("--masks, --labels and --one-class do not apply to the embedded images.")
        return _of_images(
            gathering.embedded_faces() if reading.features == "eigen" else gathering.embedded_textures(),
            reading,
            n_jobs,
        )
    if reading.one_class or (reading.labels is not None and not reading.asks_for_patches):
        return masked.pixel_dataset(*masked.from_files(paths, reading), reading, n_jobs)
    return _of_images(
        (gathering.from_files if reading.labels is None else gathering.from_label_image)(paths, reading),
        reading,
        n_jobs,
    )
