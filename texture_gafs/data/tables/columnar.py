"""Parquet files and data frames, which declare each column's type."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from texture_gafs.data.tables import arrow
from texture_gafs.data.tables.grid import Cells, Grid, cells_of, check_shape
from texture_gafs.utils.formatting import as_text

_TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary(), pa.binary_view())


def typed_cells(column: pa.Array) -> Cells:
    if pa.types.is_dictionary(column.type):
        return typed_cells(pa.array(column.dictionary.to_pylist()).take(column.indices))
    kind = column.type
    if pa.types.is_decimal(kind) or kind == pa.float32():
        column = column.cast(pa.string()).cast(pa.float64())  # through its digits, as it would print
    is_huge = pa.types.is_integer(kind) and (pc.max(pc.abs(column)).as_py() or 0) > 2**53
    if (pa.types.is_floating(column.type) or pa.types.is_integer(kind)) and not is_huge:
        return Cells(pa.nulls(len(column), pa.large_string()), arrow.to_numbers(column))
    if kind in _TEXT_TYPES or pa.types.is_timestamp(kind):  # some writers do not mark their bytes as text
        return Cells(column.cast(pa.large_string()))
    return cells_of(column.to_pylist())


def _categories(column: pa.ChunkedArray) -> list[str]:
    return list(map(as_text, column.combine_chunks().dictionary.to_pylist()))


def _declared_categories(schema: pa.Schema, names: list[str], read: Any) -> dict[str, Any]:
    """The fields of `Grid` that say which columns are categorical, and in what order."""
    kinds = {each.name: each.type for each in schema if pa.types.is_dictionary(each.type)}
    positions = {position: name for position, name in enumerate(names) if name in kinds}
    ordered = {position: _categories(read(name)) for position, name in positions.items() if kinds[name].ordered}
    return {"categorical": frozenset(positions), "ordered": ordered}


def read_parquet(path: Path) -> Grid:
    """A column is read when it is asked for. A named pandas index comes first, and an unnamed one is left out."""
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(path)
    schema = file.schema_arrow
    n_rows = file.metadata.num_rows
    check_shape(n_rows, len(schema), path)
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    stored = [name for name in schema.names if not re.fullmatch(r"__index_level_\d+__", name)]
    stored.sort(key=lambda name: name not in index)
    ranges = {each["name"]: each for each in index if isinstance(each, dict) and each["name"] is not None}
    names = [*ranges, *stored]

    def read(name: str) -> pa.ChunkedArray:
        return file.read([name]).column(0)

    def column(position: int) -> Cells:
        if (counted := ranges.get(names[position])) is not None:
            return cells_of(range(counted["start"], counted["stop"], counted["step"]))
        return typed_cells(read(names[position]).combine_chunks())

    return Grid(list(map(str, names)), column, np.arange(n_rows) + 1, **_declared_categories(schema, names, read))


def read_arrow(frame: Any) -> Grid:
    """Any frame that Arrow can take, such as one of polars."""
    table = pa.table(frame)
    check_shape(table.num_rows, table.num_columns, "The DataFrame")
    return Grid(
        header=table.column_names,
        column=lambda position: typed_cells(table.column(position).combine_chunks()),
        lines=np.arange(table.num_rows) + 1,
        **_declared_categories(table.schema, table.column_names, table.column),
    )


def read_pandas(frame: Any) -> Grid:
    """A pandas DataFrame, without its index. Unlike Arrow's, its columns may mix numbers and text."""
    check_shape(len(frame), frame.shape[1], "The DataFrame")

    def column(position: int) -> Cells:
        cells = frame.iloc[:, position]
        if cells.dtype == object:
            known = cells.where(cells.notna(), None).tolist()
            return cells_of([cell.item() if isinstance(cell, np.generic) else cell for cell in known])
        return typed_cells(pa.table({"cells": pa.array(cells, from_pandas=True)}).column(0).combine_chunks())

    kinds = {position: kind for position, kind in enumerate(frame.dtypes) if kind == "category"}
    return Grid(
        header=list(map(str, frame.columns)),
        column=column,
        lines=np.arange(len(frame)) + 1,
        categorical=frozenset(kinds),
        ordered={
            position: list(map(as_text, kind.categories.tolist())) for position, kind in kinds.items() if kind.ordered
        },
    )
