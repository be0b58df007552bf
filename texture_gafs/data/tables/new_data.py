"""New rows for a model of a table."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from texture_gafs.data.new_data import NewDataReader, NewExamples, Sources, rows_of
from texture_gafs.errors import InputError
from texture_gafs.fitted_model import FittedModel

if TYPE_CHECKING:
    from texture_gafs.data.tables.reading import Table

_ROWS_A_BATCH = 50_000


class NewRows(NewDataReader):
    reads_files = False

    def __init__(self, model: FittedModel, sources: Sources) -> None:
        super().__init__(model, sources)
        if sources.masks is not None or sources.images:
            raise InputError("This model was fitted on a table: give it a table, and no masks.")

    def from_table(self, table: "Table") -> NewExamples:
        columns = self._columns(table, self.model.ruleset.features_used)
        if not columns:  # a model that found nothing still counts the rows
            columns = {self.model.needed[0]: np.full(len(table), np.nan)}
        return NewExamples(partial(rows_of, columns), {table.row_word: table.line_numbers}, _ROWS_A_BATCH)

    def from_files(self, paths: list[Path]) -> NewExamples:
        if not paths:
            raise InputError("This model was fitted on a table: give it a table.")
        raise InputError(
            f"This model was fitted on a table, but {paths[0]} is not one (CSV, TSV, a workbook, Parquet or ARFF)."
        )
