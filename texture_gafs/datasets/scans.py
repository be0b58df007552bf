"""A manifest of scans as a dataset. A feature is computed when a fold first needs it."""

import threading
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd

from texture_gafs._parallel import workers_for
from texture_gafs.dataset import Dataset, Examples
from texture_gafs.datasets.leakage.linking import joined
from texture_gafs.datasets.options import Options
from texture_gafs.datasets.scan_manifest import Patient, outline_columns, patients_in, prefixes_for
from texture_gafs.datasets.screening import left_out_ridge
from texture_gafs.datasets.table import read_rows
from texture_gafs.datasets.targets import note_lone_classes
from texture_gafs.datasets.whole_images import with_copies
from texture_gafs.errors import InputError
from texture_gafs.features.featurizers.scans import VOLUME, ScanFeaturizer, ScanSequence
from texture_gafs.features.scans.catalogue import CATALOGUE, UNFILTERED, names_for
from texture_gafs.features.scans.describing import Description, describe_scan
from texture_gafs.features.scans.intensity import INTENSITY
from texture_gafs.features.scans.processing import Processing, ProcessingRequest
from texture_gafs.io.tables import Table
from texture_gafs.tasks.row_task import RowTask

# A filter's intensities are cheap. Its textures are computed only if those take this share off a linear model's error.
_TRIED_FILTERS = ("log2", "log4", "wavelet_lll", "wavelet_hhh")
_LEAST_GAIN = 0.03
_FIRST_NAMES = [*UNFILTERED, *(f"{prefix}_{name}" for prefix in _TRIED_FILTERS for name in INTENSITY)]
_COMPUTING = threading.Lock()


@dataclass(frozen=True)
class _Cohort:
    """`seed` is None unless each outline is also redrawn."""

    patients: list[Patient]
    seed: int | None
    n_jobs: int | None

    def _describe(
        self, column: str, names: list[str], processing: Processing | ProcessingRequest, position: int
    ) -> Description:
        seed = None if self.seed is None else [self.seed, position]
        return describe_scan(self.patients[position][column], names, processing, seed, with_picture=True)

    def describe(self, column: str, names: list[str], processing: Processing | ProcessingRequest) -> list[Description]:
        """Where the scans call for different defaults, all get the commonest."""
        with workers_for(partial(self._describe, column, names, processing), self.n_jobs, releases_gil=True) as workers:
            found = list(workers.map(range(len(self.patients))))
        counts = Counter(each.processing for each in found)
        usual = max(counts, key=lambda each: (counts[each], each.as_options()))
        return [
            each if each.processing == usual else self._describe(column, names, usual, position)
            for position, each in enumerate(found)
        ]


def _columns(prefix: str, names: list[str], found: list[Description]) -> dict[str, np.ndarray]:
    values = np.concatenate([each.values for each in found])
    return {prefix + name: column for name, column in zip(names, values.T, strict=True)}


@dataclass(frozen=True)
class ScanTable(Examples):
    """`names` are offered in every fold. If `tries_filters`, so are the features of each filter that pays."""

    cohort: _Cohort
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
                found = self.cohort.describe(sequence.column, own, sequence.processing)
                self.computed.update(_columns(sequence.prefix, own, found))
        return pd.DataFrame({name: self.computed[name] for name in names})

    @property
    def X(self) -> pd.DataFrame:
        return self.frame(self.names)

    def worth_computing(self, train: np.ndarray, y: np.ndarray) -> list[str]:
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
            for prefix in _TRIED_FILTERS:
                if error_with([f"{sequence.prefix}{prefix}_{name}" for name in INTENSITY]) < enough:
                    names += (sequence.prefix + name for name, each in CATALOGUE.items() if each.filter == prefix)
        return names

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
    rows = read_rows(table, [name for name in names if name not in files], options, has_images=True)
    assert isinstance(rows.task, RowTask)
    columns = outline_columns(table, files, options.manifest.images, options.pixels.masks)
    patients = patients_in(table, columns.items(), options.scans.roi)
    cohort = _Cohort(patients, options.splits.seed if augmentations else None, n_jobs)
    tries_filters = options.form.features is None
    offered = names_for(options.form.features or "ibsi")
    first_names = _FIRST_NAMES if tries_filters else list(dict.fromkeys([*offered, VOLUME]))

    sequences = []
    computed: dict[str, np.ndarray | pd.Series] = {}
    pictures = []
    for (column, outlines), prefix in zip(columns.items(), prefixes_for(list(columns)), strict=True):
        found = cohort.describe(column, first_names, options.scans.request(options.textures.levels))
        sequences.append(ScanSequence(column, outlines, prefix, found[0].processing))
        computed.update(_columns(prefix, first_names, found))
        pictures.append([each.picture for each in found])
    clashes = set(rows.features) & {each.prefix + name for each in sequences for name in CATALOGUE}
    if clashes:
        raise InputError(f"The column {min(clashes)!r} has the name of a feature. Rename it, or give it to --drop.")

    n_versions = len(found[0].values)
    grouping = rows.grouping
    notes = [
        *rows.notes,
        *(f"{each.column} is processed as with {each.processing.as_options()}." for each in sequences),
    ]
    repeats = _repeated_scans(patients, pd.DataFrame(computed).iloc[::n_versions])
    if repeats is not None and not (grouping.is_given or options.splits.shuffle):
        grouping = replace(grouping, groups=joined([grouping.groups, repeats]))
        notes.append("Rows that share a scan stay on one side of every split.")

    patient_of = np.repeat(np.arange(len(patients)), n_versions)
    computed.update(rows.features.iloc[patient_of].reset_index(drop=True).items())
    featurizer = ScanFeaturizer(
        sequences=tuple(sequences), roi=options.scans.roi, manifest=rows.featurizer, measurements=tuple(rows.features)
    )
    examples = ScanTable(
        cohort=cohort,
        featurizer=featurizer,
        task=rows.task,
        names=[*(each.prefix + name for each in sequences for name in offered), *rows.features],
        tries_filters=tries_filters,
        views=[(f"{table.row_word} {table.line_numbers[row]}", pictures[0][row]) for row in patient_of],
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
