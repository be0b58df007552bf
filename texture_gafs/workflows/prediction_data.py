"""The examples that a saved model is to predict, in batches."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from texture_gafs.data.files.paths import as_path
from texture_gafs.data.files.table_suffixes import is_table_name
from texture_gafs.data.new_data import NewDataReader, NewExamples, Sources, rows_of
from texture_gafs.errors import InputError, notify
from texture_gafs.fitted_model import Columns, FittedModel

# By the featurizer's kind. They are named as text, since a model of a table must not wait for the others to load.
_READERS = {
    "table": "texture_gafs.data.tables.new_data:NewRows",
    "texture": "texture_gafs.data.images.new_data:NewTextures",
    "eigen": "texture_gafs.data.images.new_data:NewImages",
    "pixels": "texture_gafs.data.images.new_data:NewImages",
    "scans": "texture_gafs.data.scans.new_data:NewScans",
}


def reader_for(model: FittedModel, sources: Sources) -> NewDataReader:
    return resolve_name(_READERS[model.featurizer.kind])(model, sources)


class Batch(NamedTuple):
    """Some examples as `Model.columns` takes them. `names` is the column that identifies them, and `copied` others."""

    X: Any
    measurements: Columns | None
    names: Columns
    copied: Columns


def _batches(examples: NewExamples, copied: Columns) -> Iterator[Batch]:
    for start in range(0, len(examples), examples.batch_size):
        rows = slice(start, start + examples.batch_size)
        measurements = examples.measurements and rows_of(examples.measurements, rows)
        yield Batch(examples.some(rows), measurements, rows_of(examples.names, rows), rows_of(copied, rows))


def read_batches(
    reader: NewDataReader, paths: list[Path], copy: Sequence[str], file_options: dict[str, Any]
) -> Iterator[Batch]:
    """From images, scans, tables or manifests. `copy` names columns to carry over."""
    others = [path for path in paths if not is_table_name(path)]
    if reader.reads_files and others and others != paths:
        raise InputError(f"Manifests and images cannot be mixed, but {others[0]} is no table.")
    if others or not paths:
        if reader.reads_files and (copy or reader.sources.images or any(file_options.values())):
            raise InputError("This model was fitted on images: options for tables need a manifest.")
        yield from _batches(reader.from_files(others), {})
        return
    from texture_gafs.data.tables.reading import read_table

    for path in paths:
        table = read_table(as_path(path), training=reader.model.featurizer.layout, **file_options)
        copied = {"source_file": np.full(len(table), str(path), object)} if len(paths) > 1 else {}
        copied |= {name: table.texts(name) for name in table.find_all(copy)}
        notify(*table.notes)
        yield from _batches(reader.from_table(table), copied)
