"""New examples with their targets, from a table, a manifest or folders of classes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from texture_gafs.data.leakage.grouping import Grouping, given_grouping
from texture_gafs.data.leakage.linking import joined
from texture_gafs.data.new_data import NewDataReader, NewExamples
from texture_gafs.data.options import Options
from texture_gafs.data.tables.events import EventCoding
from texture_gafs.data.tables.reading import Table
from texture_gafs.data.tables.row_weights import deal_cases, read_weights
from texture_gafs.data.tables.targets import read_targets
from texture_gafs.errors import InputError, notify
from texture_gafs.evaluation.labelled_data import LabelledData
from texture_gafs.fitted_model import FittedModel
from texture_gafs.utils.formatting import as_text, show


@dataclass(frozen=True)
class OnDemand(Sequence[Any]):
    """So that one image, or one label image, is held at a time."""

    length: int
    read: Callable[[int], Any]

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, position: Any) -> Any:
        return self.read(range(self.length)[position])


def labelled(examples: NewExamples, y: Any, grouping: Grouping) -> LabelledData:
    groups = joined([grouping.groups])
    heading, names = next(iter(examples.names.items()))
    return LabelledData(
        X=examples.some(slice(None)),
        y=y,
        blocks=np.arange(len(examples)) if groups is None else groups,
        measurements=examples.measurements,
        is_clustered=groups is not None,
        name=lambda row: names[row] if heading == "file" else f"{heading} {names[row]}",
        picture=examples.picture,
    )


def _grouping_of(model: FittedModel, table: Table, options: Options) -> Grouping:
    """The model's own groups, unless others are given or the table lacks them."""
    layout = model.featurizer.layout
    if options.columns.groups is not None or layout is None or layout.groups not in table.names:
        return given_grouping(table, options.columns)
    notify(f"The intervals count rows with the same {show(layout.groups)} as one group, as the fit did.")
    return given_grouping(table, replace(options.columns, groups=layout.groups))


def _targets(model: FittedModel, table: Table, options: Options) -> np.ndarray:
    """Of the kind that the model predicts, and with its classes or its code for the event."""
    layout = model.featurizer.layout
    columns = options.columns
    target = table.find(columns.target or (table.names[-1] if layout is None else layout.target))
    coding = None
    if layout is None or layout.event is None:
        if columns.event is not None:
            raise InputError("--event applies to a model of the time to an event.")
        columns = replace(columns, task="regression" if model.ruleset.is_regression else "classification")
    elif columns.event is None:
        coding = None if columns.censored else EventCoding(layout.event, layout.competing)
        columns = replace(columns, event=layout.event)
    y, _, notes, _ = read_targets(table, target, columns, list(map(as_text, model.classes)), coding)
    notify(*table.notes, *notes)
    return y


def _of_table(reader: NewDataReader, table: Table, options: Options) -> LabelledData:
    layout = reader.model.featurizer.layout
    if options.columns.counts is not None and reader.reads_files:
        raise InputError("--counts applies to a table of measurements. For images or scans, give --weights.")
    is_unweighted = options.columns.counts is None and options.columns.weights is None
    if is_unweighted and layout is not None and layout.counts in table.names:
        notify(f"Each row stands for as many cases as {show(layout.counts)} says, as in the fit.")
        options = replace(options, columns=replace(options.columns, counts=layout.counts))
    deal_cases(table, options.columns, options.splits.seed)
    y = _targets(reader.model, table, options)
    data = labelled(reader.from_table(table), y, _grouping_of(reader.model, table, options))
    if table.parts is not None and not data.is_clustered:
        data = replace(data, blocks=table.parts)
    return replace(data, are_counts=table.counts is not None, weights=read_weights(table, options.columns))


def labelled_rows(reader: NewDataReader, paths: list[Path], table: Table | None, options: Options) -> LabelledData:
    """For a model that gives each example one answer."""
    if options.labels.labels is not None:
        raise InputError("--labels applies to a model that was fitted on pixels.")
    return labelled(*reader.from_class_folders(paths)) if table is None else _of_table(reader, table, options)
