"""The examples that a saved model is to predict, read as its training data were."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from texture_gafs.errors import InputError, listed, notify
from texture_gafs.features.featurizers import ScanFeaturizer, TableFeaturizer, TextureFeaturizer
from texture_gafs.io.paths import FilePath, as_path, image_files
from texture_gafs.io.table_suffixes import is_table_name
from texture_gafs.model import Model
from texture_gafs.tasks.base import Columns

if TYPE_CHECKING:
    from texture_gafs.datasets.scan_manifest import Patient
    from texture_gafs.io.image_files import ImageFiles
    from texture_gafs.io.tables import Table

_ROWS_A_BATCH = 50_000
_IMAGES_A_BATCH = 256


class Sources(NamedTuple):
    """The options that say which images and outlines are meant. `images` is a manifest's column."""

    masks: FilePath | None = None
    images: str | None = None
    roi: str | None = None
    skip_bad: bool = False


class Batch(NamedTuple):
    """Some examples as `Model.columns` takes them. `names` is the column that identifies them, and `copied` others."""

    X: Any
    measurements: Columns | None
    names: Columns
    copied: Columns


def read_features(model: Model, table: "Table") -> Columns:
    """The columns of a table, or of a manifest, that the rules use."""
    featurizer = model.featurizer
    if isinstance(featurizer, TextureFeaturizer | ScanFeaturizer):
        names = list(featurizer.measurements)
    else:
        names = model.ruleset.features_used if isinstance(featurizer, TableFeaturizer) else []
    spellings = model.ruleset.predictor.spellings
    columns = {}
    for name in names:
        if name not in spellings:
            columns[name] = table.numbers(table.find(name))
            continue
        columns[name] = table.categories(table.find(name))
        unseen = [
            value for value in set(columns[name].tolist()) if spellings[name].code(value) == spellings[name].other
        ]
        if unseen:
            notify(f"Column {name!r} of {table.path} has values that training did not see: {listed(sorted(unseen))}.")
    if not columns and isinstance(featurizer, TableFeaturizer):  # a model that found nothing still counts the rows
        return {model.needed[0]: np.full(len(table), np.nan)}
    return columns


def check_masks(model: Model, images: "ImageFiles") -> None:
    featurizer = model.featurizer
    if images.masks is None and isinstance(featurizer, TextureFeaturizer) and featurizer.masked:
        if not featurizer.by_patches:
            raise InputError("This model was fitted on masked images, so give their masks with --masks.")
        notify("This model was fitted on masked images. Without --masks, backgrounds count too.")


def manifest_images(model: Model, table: "Table", column: str | None, masks: FilePath | None) -> "ImageFiles":
    """With their masks, if the model had any."""
    from texture_gafs.io.manifests import image_columns, listed_images

    trained = model.featurizer if isinstance(model.featurizer, TextureFeaturizer) else None
    candidates = image_columns(table, table.names)
    if column is None:
        if not candidates:
            raise InputError(f"This model was fitted on images, but no column of {table.path} names any.")
        column = trained.column if trained and trained.column in candidates else None
    column = table.find(column or candidates[0])
    others = [name for name in candidates if name != column] if trained and trained.masked else []
    return listed_images(table, column, others, masks)


def manifest_scans(featurizer: ScanFeaturizer, table: "Table", sources: Sources) -> list["Patient"]:
    """From the columns that the model learnt from. Those of a single sequence may be named anew."""
    from texture_gafs.datasets.scan_manifest import SequenceColumns, patients_in, scan_columns, structures_for

    first, *others = featurizer.sequences
    if sources.images and others:
        raise InputError("--images cannot stand for several sequences. Name the columns as they were in training.")
    taken = {*scan_columns(table, table.names), *featurizer.measurements, featurizer.manifest.target}
    columns = []
    for each in featurizer.sequences:
        scans = sources.images or each.column
        outlines = str(sources.masks or each.outlines)
        structures = each.structures if sources.roi is None else None
        if structures not in table.names:
            structures = structures_for(table, scans, [name for name in table.names if name not in taken], sources.roi)
        columns.append(SequenceColumns(scans, outlines, structures))
    patients = patients_in(table, columns, sources.roi or featurizer.roi, sources.skip_bad)
    return [{first.column: each[sources.images]} for each in patients] if sources.images else patients


def _listed_scans(featurizer: ScanFeaturizer, paths: list[Path], sources: Sources) -> list["Patient"]:
    from texture_gafs.io.scans.pairing import scan_files

    columns = [each.column for each in featurizer.sequences]
    if len(columns) > 1:
        raise InputError(f"This model needs several sequences, so give a manifest with the columns {listed(columns)}.")
    files = scan_files(paths, sources.masks, sources.roi or featurizer.roi, sources.skip_bad)
    return [{columns[0]: file} for file in files]


def _some(columns: Columns, rows: slice) -> Columns:
    return {name: column[rows] for name, column in columns.items()}


def _batches(length: int, size: int) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, length, size))


def _image_batches(
    model: Model, images: "ImageFiles", measurements: Columns, copied: Columns, singly: bool
) -> Iterator[Batch]:
    check_masks(model, images)
    for rows in _batches(len(images), 1 if singly else _IMAGES_A_BATCH):
        some = images.some(rows)
        names = {"file": np.array(list(map(str, some.paths)), object)}
        yield Batch(some, _some(measurements, rows) or None, names, _some(copied, rows))


def _scan_batches(patients: list["Patient"], measurements: Columns, copied: Columns) -> Iterator[Batch]:
    firsts = [next(iter(each.values())) for each in patients]
    names = {"file": np.array(list(map(str, firsts)), object)}
    if len({file.roi for file in firsts}) > 1:
        names["structure"] = np.array([file.roi for file in firsts], object)
    for rows in _batches(len(patients), 1):
        yield Batch(patients[rows], _some(measurements, rows) or None, _some(names, rows), _some(copied, rows))


def _table_batches(model: Model, table: "Table", copied: Columns, sources: Sources) -> Iterator[Batch]:
    notify(*table.notes)
    columns = read_features(model, table)
    if isinstance(model.featurizer, ScanFeaturizer):
        yield from _scan_batches(manifest_scans(model.featurizer, table, sources), columns, copied)
        return
    if not isinstance(model.featurizer, TableFeaturizer):
        yield from _image_batches(
            model, manifest_images(model, table, sources.images, sources.masks), columns, copied, sources.skip_bad
        )
        return
    for rows in _batches(len(table), _ROWS_A_BATCH):
        yield Batch(_some(columns, rows), None, {table.row_word: table.line_numbers[rows]}, _some(copied, rows))


def read_batches(
    model: Model,
    paths: list[Path],
    sources: Sources,
    copy: Sequence[str],
    file_options: dict[str, Any],
) -> Iterator[Batch]:
    """From images, scans, tables or manifests. `copy` names columns to carry over."""
    masks, images, roi, skip_bad = sources
    if roi is not None and not isinstance(model.featurizer, ScanFeaturizer):
        raise InputError("--roi applies to a model of scans.")
    is_of_table = isinstance(model.featurizer, TableFeaturizer)
    if is_of_table and (masks is not None or images or not paths):
        raise InputError("This model was fitted on a table: give it a table, and no masks.")
    others = [path for path in paths if not is_table_name(path)]
    if not is_of_table and others == paths:
        if copy or images or any(file_options.values()):
            raise InputError("This model was fitted on images: options for tables need a manifest.")
        if isinstance(model.featurizer, ScanFeaturizer):
            yield from _scan_batches(_listed_scans(model.featurizer, paths, sources), {}, {})
        else:
            yield from _image_batches(model, image_files(paths, masks), {}, {}, skip_bad)
        return
    if others:
        cause = "This model was fitted on a table" if is_of_table else "Manifests and images cannot be mixed"
        raise InputError(f"{cause}, but {others[0]} is not one (CSV, TSV, a workbook, Parquet or ARFF).")
    from texture_gafs.io.tables import read_table

    for path in paths:
        table = read_table(as_path(path), training=model.featurizer.layout, **file_options)
        copied = {"source_file": np.full(len(table), str(path), object)} if len(paths) > 1 else {}
        copied |= {name: table.texts(name) for name in table.find_all(copy)}
        yield from _table_batches(model, table, copied, sources)
