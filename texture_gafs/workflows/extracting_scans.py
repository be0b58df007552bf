"""`extract` on scans: volumes and their outlines in, a table of radiomics features out."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from texture_gafs._parallel import workers_for
from texture_gafs.datasets.options import ScanOptions
from texture_gafs.datasets.scan_manifest import outline_columns, patients_in, prefixes_for, scan_columns
from texture_gafs.errors import InputError, notify
from texture_gafs.features.featurizers import ScanFeaturizer
from texture_gafs.features.scans.catalogue import names_for
from texture_gafs.features.scans.describing import Description, describe_scan
from texture_gafs.features.scans.processing import Processing, ProcessingRequest
from texture_gafs.io.paths import FilePath
from texture_gafs.io.scans.files import ScanFile, scan_files
from texture_gafs.io.table_suffixes import is_table_name
from texture_gafs.io.tables import read_table
from texture_gafs.model import Model


def _described(
    names: list[str], processing: Processing | ProcessingRequest, file: ScanFile
) -> Description | InputError:
    try:
        return describe_scan(file, names, processing)
    except InputError as error:
        return error


def _table_of(
    files: list[ScanFile],
    features: str | Sequence[str],
    processing: Processing | ProcessingRequest,
    skip_bad: bool,
    n_jobs: int | None,
) -> pd.DataFrame:
    """A row for each scan, indexed by its position among the files."""
    names = names_for(features)
    found: dict[int, Description] = {}
    with workers_for(partial(_described, names, processing), n_jobs, releases_gil=True) as workers:
        for position, result in enumerate(workers.map(files)):
            if isinstance(result, Description):
                found[position] = result
            elif skip_bad:
                notify(f"Skipped: {result}")
            else:
                raise result
    if not found:
        raise InputError("No scan could be read.")
    settings = {each.processing.as_options(): files[position] for position, each in found.items()}
    if len(settings) > 1:
        one, other = (f"{file} calls for {options}" for options, file in list(settings.items())[:2])
        raise InputError(f"{one}, while {other}. Give one setting for all, or extract them apart.")
    notify(f"The scans were processed as with {next(iter(settings))}.")
    table = pd.DataFrame(np.concatenate([each.values for each in found.values()]), list(found), names)
    table.insert(0, "file", [str(files[position]) for position in found])
    return table


def _side_by_side(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Without the rows that any of them had to skip."""
    return (pd.concat(tables, axis=1, join="inner") if tables[1:] else tables[0]).reset_index(drop=True)


def _files_by_sequence(paths: list[Path], masks: FilePath | None, roi: str | None) -> dict[str, list[ScanFile]]:
    """Under the name of a manifest's column, or under none."""
    if not is_table_name(paths[0]):
        return {"": scan_files(paths, masks, roi)}
    table = read_table(paths[0])
    files = scan_columns(table, table.names)
    if len(paths) > 1 or not files:
        raise InputError(f"{paths[0]} is a table. extract takes images, scans, or one manifest of scans.")
    columns = outline_columns(table, files, None, masks)
    patients = patients_in(table, columns.items(), roi)
    return {column: [patient[column] for patient in patients] for column in columns}


def extract_scans(
    paths: list[Path],
    masks: FilePath | None,
    features: str | Sequence[str] | None,
    options: ScanOptions,
    levels: int | None,
    model: Model | None,
    skip_bad: bool,
    n_jobs: int | None,
) -> pd.DataFrame:
    """A row for each scan, or for each row of a manifest, whose sequences then stand side by side."""
    if model is None:
        files = _files_by_sequence(paths, masks, options.roi)
        tables = [
            _table_of(own, features or "ibsi", options.request(levels), skip_bad, n_jobs).add_prefix(prefix)
            for own, prefix in zip(files.values(), prefixes_for(list(files)), strict=True)
        ]
        return _side_by_side(tables)
    if not isinstance(model.featurizer, ScanFeaturizer):
        raise InputError("These are scans, but the model was not fitted on scans.")
    if levels or set(options.given) - {"roi"}:
        raise InputError("--model settles the spacing, the bins and the re-segmentation, so leave those options out.")
    files = _files_by_sequence(paths, masks, options.roi or model.featurizer.roi)
    used = model.featurizer.by_sequence(model.ruleset.features_used)
    tables = []
    for sequence in model.featurizer.sequences:
        column = next(iter(files)) if len(files) == len(model.featurizer.sequences) == 1 else sequence.column
        if column not in files:
            raise InputError(f"This model needs a manifest with the column {column!r}.")
        table = _table_of(files[column], features or used.get(sequence, "ibsi"), sequence.processing, skip_bad, n_jobs)
        tables.append(table.add_prefix(sequence.prefix))
    return _side_by_side(tables)
