"""New scans for a model of scans."""

from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from texture_gafs.data.new_data import NewDataReader, NewExamples, Sources
from texture_gafs.data.scans.manifest import Patient, SequenceColumns, patients_in, scan_columns, structures_for
from texture_gafs.data.scans.pairing import scan_files
from texture_gafs.data.tables.reading import Table
from texture_gafs.errors import InputError, listed
from texture_gafs.features.featurizers import ScanFeaturizer
from texture_gafs.features.scans.describing import picture_of


def manifest_scans(featurizer: ScanFeaturizer, table: Table, sources: Sources) -> list[Patient]:
    """From the columns that the model learnt from. Those of a single sequence may be named anew."""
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


class NewScans(NewDataReader):
    has_structures = True

    @property
    def _featurizer(self) -> ScanFeaturizer:
        return cast(ScanFeaturizer, self.model.featurizer)

    def _of(self, patients: list[Patient]) -> NewExamples:
        first = self._featurizer.sequences[0]
        files = [each[first.column] for each in patients]
        names = {"file": np.array(list(map(str, files)), object)}
        if len({file.roi for file in files}) > 1:
            names["structure"] = np.array([file.roi for file in files], object)

        def picture(row: int) -> np.ndarray:
            return picture_of(files[row].open(first.processing.modality))

        return NewExamples(patients.__getitem__, names, batch_size=1, picture=picture)

    def from_table(self, table: Table) -> NewExamples:
        measurements = self._columns(table, self._featurizer.measurements)
        patients = manifest_scans(self._featurizer, table, self.sources)
        return replace(self._of(patients), measurements=measurements or None)

    def from_files(self, paths: list[Path]) -> NewExamples:
        columns = [each.column for each in self._featurizer.sequences]
        if len(columns) > 1:
            raise InputError(
                f"This model needs several sequences, so give a manifest with the columns {listed(columns)}."
            )
        masks, _, roi, skip_bad = self.sources
        return self._of(
            [{columns[0]: file} for file in scan_files(paths, masks, roi or self._featurizer.roi, skip_bad)]
        )
