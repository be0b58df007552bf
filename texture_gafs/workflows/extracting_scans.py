"""`extract` on scans: volumes and their outlines in, a table of radiomics features out."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from texture_gafs.data.files.matching import subject_of
from texture_gafs.data.files.paths import FilePath, as_path
from texture_gafs.data.files.table_suffixes import is_table_name
from texture_gafs.data.new_data import Sources
from texture_gafs.data.options import ScanOptions
from texture_gafs.data.scans.files import ScanFile
from texture_gafs.data.scans.manifest import Patient, patients_in, prefixes_for, scan_columns, sequence_columns
from texture_gafs.data.scans.new_data import manifest_scans
from texture_gafs.data.scans.pairing import scan_files
from texture_gafs.data.tables.reading import read_table
from texture_gafs.errors import InputError, notify
from texture_gafs.features.featurizers import ScanFeaturizer
from texture_gafs.features.scans.catalogue import comparable, names_for
from texture_gafs.features.scans.cohort import Cohort, how_it_was_measured, what_was_measured
from texture_gafs.features.scans.describing import ScanDescription
from texture_gafs.features.scans.processing import Processing, ProcessingRequest
from texture_gafs.model import Model

Features = str | Sequence[str] | None


def _names(features: Features, processing: Processing) -> list[str]:
    """For MR, the default and `all` also give the normalised intensities."""
    names = names_for(features or "ibsi")
    if features not in (None, "default", "all"):
        return names
    return list(dict.fromkeys([*names, *comparable(names, processing.modality)]))


def _table_of(
    files: list[ScanFile],
    features: Features,
    processing: Processing | ProcessingRequest,
    skip_bad: bool,
    n_jobs: int | None,
) -> pd.DataFrame:
    """A row for each scan. With `skip_bad`, one that cannot be used has empty cells, and its cause under `error`."""
    names_for(features or "ibsi")  # a misspelt name is no fault of the first scan
    outcomes = Cohort(files, n_jobs).attempt(partial(_names, features), processing, skip_bad)
    errors = [str(each) if isinstance(each, InputError) else "" for each in outcomes]
    found = {position: each for position, each in enumerate(outcomes) if isinstance(each, ScanDescription)}
    if not found:
        raise InputError(f"No scan could be used. {errors[0]}")
    described = list(found.values())
    column = files[0].column if subject_of(files[0].column) else ""
    where = str(files[next(iter(found))]) if len(found) == 1 else column
    notify(*(f"Skipped: {error}" for error in errors if error))
    notify(what_was_measured(described, where), how_it_was_measured(described, column))
    values = np.concatenate([each.values for each in described])
    table = pd.DataFrame(values, list(found), list(described[0].names)).reindex(range(len(files)))
    table.insert(0, "file", list(map(str, files)))
    if len({file.roi for file in files}) > 1:
        table.insert(1, "structure", [file.roi for file in files])
    return table.assign(error=errors) if skip_bad else table


def _patients(paths: list[Path], sources: Sources, model: ScanFeaturizer | None) -> list[Patient]:
    """The files of each row of a manifest, under the names of its columns, or of each scan under none."""
    if not is_table_name(paths[0]):
        roi = sources.roi or (model and model.roi)
        return [{"": file} for file in scan_files(paths, sources.masks, roi or None, sources.skip_bad)]
    table = read_table(as_path(paths[0]))
    files = scan_columns(table, table.names)
    if len(paths) > 1 or not files:
        raise InputError(f"{paths[0]} is a table. extract takes images, scans, or one manifest of scans.")
    others = [name for name in table.names if name not in files and name not in (model.measurements if model else ())]
    columns = sequence_columns(table, files, others, None, sources.masks, sources.roi)
    if model is None:
        return patients_in(table, columns, sources.roi, sources.skip_bad)
    if len(columns) == len(model.sequences) == 1:
        sources = sources._replace(images=columns[0].scans, masks=columns[0].outlines)
    return manifest_scans(model, table, sources)


def extract_scans(
    paths: list[Path],
    masks: FilePath | None,
    features: Features,
    options: ScanOptions,
    levels: int | None,
    model: Model | None,
    skip_bad: bool,
    n_jobs: int | None,
) -> pd.DataFrame:
    """A row for each scan, or for each row of a manifest, whose sequences then stand side by side."""
    sources = Sources(masks, None, options.roi, skip_bad)
    tables = []
    if model is None:
        patients = _patients(paths, sources, None)
        for column, prefix in zip(patients[0], prefixes_for(list(patients[0])), strict=True):
            files = [each[column] for each in patients]
            tables.append(_table_of(files, features, options.request(levels), skip_bad, n_jobs).add_prefix(prefix))
        return pd.concat(tables, axis=1)
    featurizer = model.featurizer
    if not isinstance(featurizer, ScanFeaturizer):
        raise InputError("These are scans, but the model was not fitted on scans.")
    if levels or set(options.given) - {"roi"}:
        raise InputError("--model settles the modality and the processing, so leave those options out.")
    patients = _patients(paths, sources, featurizer)
    if "" in patients[0] and len(featurizer.sequences) > 1:
        raise InputError("This model needs several sequences, so give a manifest with a column for each.")
    used = featurizer.by_sequence(model.ruleset.features_used)
    for sequence in featurizer.sequences:
        files = [each.get(sequence.column) or each[""] for each in patients]
        table = _table_of(files, features or used.get(sequence, "ibsi"), sequence.processing, skip_bad, n_jobs)
        tables.append(table.add_prefix(sequence.prefix))
    return pd.concat(tables, axis=1)
