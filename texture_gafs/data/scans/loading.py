"""A manifest of scans as a dataset. A feature is computed when a fold first needs it."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from texture_gafs.data.images.whole_images import with_copies
from texture_gafs.data.leakage.linking import joined
from texture_gafs.data.options import Options
from texture_gafs.data.ridge_screening import left_out_ridge
from texture_gafs.data.scans.manifest import Patient, patients_in, prefixes_for, sequence_columns
from texture_gafs.data.tables.loading import read_rows
from texture_gafs.data.tables.reading import Table
from texture_gafs.data.tables.targets import note_lone_classes
from texture_gafs.dataset import Dataset
from texture_gafs.errors import InputError
from texture_gafs.features.examples import Examples
from texture_gafs.features.featurizers.scans import VOLUME, ScanFeaturizer, ScanSequence
from texture_gafs.features.scans.catalogue import CATALOGUE, comparable, feature_named, names_for
from texture_gafs.features.scans.cohort import Cohort, how_it_was_measured, what_was_measured
from texture_gafs.features.scans.describing import ScanDescription
from texture_gafs.features.scans.intensity import INTENSITY
from texture_gafs.features.scans.processing import Processing
from texture_gafs.tasks.row_task import RowTask

# A filter's intensities are cheap. Its textures are computed only if those take this share off a linear model's error.
_TRIED_LAPLACIANS = ("log_2mm", "log_4mm")
_TRIED_WAVELETS = ("wavelet_lll", "wavelet_hhh")
_LEAST_GAIN = 0.03
_COMPUTING = threading.Lock()


def _tried_filters(processing: Processing) -> tuple[str, ...]:
    """Widths in millimetres mean nothing in a microscope's stack."""
    may_be_microscopic = processing.spacing is None and processing.modality == "other"
    return _TRIED_WAVELETS if may_be_microscopic else (*_TRIED_LAPLACIANS, *_TRIED_WAVELETS)


def _intensities_after(prefix: str, processing: Processing) -> list[str]:
    return comparable([f"{prefix}_{name}" for name in INTENSITY], processing.modality)


def _offered(features: str | Sequence[str] | None, processing: Processing) -> list[str]:
    """Features that are asked for by name are given as they are."""
    names = names_for(features or "ibsi")
    return comparable(names, processing.modality) if isinstance(features, str | None) else names


def _first_computed(features: str | Sequence[str] | None, processing: Processing) -> list[str]:
    tried = _tried_filters(processing) if features is None else ()
    filtered = [name for prefix in tried for name in _intensities_after(prefix, processing)]
    return list(dict.fromkeys([*_offered(features, processing), VOLUME, *filtered]))


def _columns(prefix: str, found: list[ScanDescription]) -> dict[str, np.ndarray]:
    values = np.concatenate([each.values for each in found])
    return {prefix + name: column for name, column in zip(found[0].names, values.T, strict=True)}


@dataclass(frozen=True)
class ScanTable(Examples):
    """`names` are offered in every fold. If `tries_filters`, so are the features of each filter that pays."""

    cohorts: dict[str, Cohort]
    featurizer: ScanFeaturizer
    task: RowTask
    names: list[str]
    tries_filters: bool
    views: list[tuple[str, np.ndarray | None]]
    computed: dict[str, np.ndarray | pd.Series] = field(repr=False)

    def frame(self, names: list[str]) -> pd.DataFrame:
        with _COMPUTING:
            missing = [name for name in names if name not in self.computed]
            for sequence, own in self.featurizer.by_sequence(missing).items():
                found = self.cohorts[sequence.column].describe(own, sequence.processing)
                self.computed.update(_columns(sequence.prefix, found))
        return pd.DataFrame({name: self.computed[name] for name in names})

    @property
    def X(self) -> pd.DataFrame:
        return self.frame(self.names)

    def _worth_computing(self, train: np.ndarray, y: np.ndarray) -> list[str]:
        if not self.tries_filters:
            return self.names
        targets = self.task.as_numbers(y)
        plain = [name for name in self.names if name not in self.featurizer.measurements]

        def error_with(more: list[str]) -> float:
            values = self.frame([*plain, *more]).to_numpy(float)[train]
            return float(np.square(np.subtract(*left_out_ridge(values, targets, len(plain)))).mean())

        enough = (1 - _LEAST_GAIN) * error_with([])
        names = list(self.names)
        for sequence in self.featurizer.sequences:
            processing = sequence.processing
            for prefix in _tried_filters(processing):
                if error_with([sequence.prefix + name for name in _intensities_after(prefix, processing)]) < enough:
                    filtered = [name for name in CATALOGUE if name.startswith(prefix)]
                    names += (sequence.prefix + name for name in comparable(filtered, processing.modality))
        return names

    def offered(self, train: np.ndarray, y: np.ndarray) -> pd.DataFrame:
        return self.frame(self._worth_computing(train, y))

    def rivals(self) -> dict[str, pd.DataFrame]:
        rivals = {"the volume alone": self.frame([self.featurizer.sequences[0].prefix + VOLUME])}
        if self.featurizer.measurements:
            rivals["the clinical columns alone"] = self.frame(list(self.featurizer.measurements))
        return rivals

    def view(self, row: int) -> tuple[str, np.ndarray | None]:
        return self.views[row]


def _repeated_scans(patients: list[Patient], features: pd.DataFrame) -> np.ndarray | None:
    """Groups of the rows that outline one scan, or copies of one."""
    paths = [[str(files[column].image.resolve()) for files in patients] for column in patients[0]]
    keys = [*map(np.array, paths), pd.util.hash_pandas_object(features, index=False).to_numpy()]
    return joined([codes for codes, values in map(pd.factorize, keys) if len(values) < len(codes)])


def scan_dataset(table: Table, names: list[str], files: list[str], options: Options, n_jobs: int | None) -> Dataset:
    options.allow_only("scans", "features", "masks", "levels", "robust_to", options.scans, *options.of_manifest)
    augmentations = options.textures.augmentations
    if set(augmentations) - {"outline"}:
        raise InputError("For scans, --robust-to takes only outline.")
    others = [name for name in names if name not in files]
    target = None if options.columns.target is None else table.find(options.columns.target)
    candidates = [name for name in others if name != target]
    columns = sequence_columns(
        table, files, candidates, options.manifest.images, options.pixels.masks, options.scans.roi
    )
    structures = {each.structures for each in columns}
    rows = read_rows(table, [name for name in others if name not in structures], options, has_images=True)
    assert isinstance(rows.task, RowTask)
    patients = patients_in(table, columns, options.scans.roi)
    seed = options.splits.seed if augmentations else None
    cohorts = {each.scans: Cohort([files[each.scans] for files in patients], n_jobs, seed) for each in columns}
    first_names = partial(_first_computed, options.form.features)

    sequences = []
    computed: dict[str, np.ndarray | pd.Series] = {}
    pictures: list[np.ndarray | None] = []
    notes = list(rows.notes)
    for each, prefix in zip(columns, prefixes_for(list(cohorts)), strict=True):
        cohort = replace(cohorts[each.scans], with_pictures=not pictures)
        found = cohort.describe(first_names, options.scans.request(options.textures.levels))
        sequences.append(ScanSequence(each.scans, each.outlines, prefix, found[0].processing, each.structures))
        computed.update(_columns(prefix, found))
        pictures = pictures or [own.picture for own in found]
        notes += [say(found, each.scans if prefix else "") for say in (what_was_measured, how_it_was_measured)]
    for name, sequence in product(rows.features, sequences):
        if name.startswith(sequence.prefix) and feature_named(name.removeprefix(sequence.prefix)):
            raise InputError(f"The column {name!r} has the name of a feature. Rename it, or give it to --drop.")

    n_versions = len(found[0].values)
    grouping = rows.grouping
    repeats = _repeated_scans(patients, pd.DataFrame(computed).iloc[::n_versions])
    if repeats is not None and not (grouping.is_given or options.splits.shuffle):
        grouping = replace(grouping, groups=joined([grouping.groups, repeats]))
        notes.append("Rows that share a scan stay on one side of every split.")

    patient_of = np.repeat(np.arange(len(patients)), n_versions)
    computed.update(rows.features.iloc[patient_of].reset_index(drop=True).items())
    featurizer = ScanFeaturizer(
        sequences=tuple(sequences),
        roi=None if any(structures) else options.scans.roi,
        manifest=rows.featurizer,
        measurements=tuple(rows.features),
    )
    offered = [each.prefix + name for each in sequences for name in _offered(options.form.features, each.processing)]
    examples = ScanTable(
        cohorts=cohorts,
        featurizer=featurizer,
        task=rows.task,
        names=[*offered, *rows.features],
        tries_filters=options.form.features is None,
        views=[(f"{table.row_word} {table.line_numbers[row]}", pictures[row]) for row in patient_of],
        computed=computed,
    )
    dataset = Dataset(
        examples=examples,
        y=rows.y,
        featurizer=featurizer,
        task=rows.task,
        splits=grouping.splits(len(patients), rows.task.strata(rows.y), options.splits),
        groups=grouping.groups,
        times=grouping.times,
        weights=rows.weights,
        description=f"{table.path.name}: {rows.aim}, radiomics features of {len(patients):,} rows of scans",
        unit="scans",
        target=rows.featurizer.target,
        notes=notes + note_lone_classes(rows.y, grouping.groups, table.path, grouping.description),
        split=grouping.description,
        cells=rows.cells,
    )
    return with_copies(dataset, augmentations) if augmentations else dataset
