"""Parquet, ARFF and DataFrames, which declare each column's type."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from texture_gafs.errors import InputError
from texture_gafs.io.grid import Cells, Grid, cells_of, check_shape
from texture_gafs.io.text import count_lines, open_text

# As Weka's tokenizer has it: commas and white space part words, and % starts a comment.
_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[{}]|%.*|[^\s,{}%]+""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_ARFF_NUMBERS, _ARFF_TEXTS = ("numeric", "real", "integer"), ("{", "string", "date")


def _typed_cells(column: pa.Array) -> Cells:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    column = column.cast(kind)
    if pa.types.is_decimal(kind) or kind == pa.float32():
        column = column.cast(pa.string()).cast(pa.float64())  # through its digits, as it would print
    is_huge = pa.types.is_integer(kind) and (pc.max(pc.abs(column)).as_py() or 0) > 2**53
    if (pa.types.is_floating(column.type) or pa.types.is_integer(kind)) and not is_huge:
        return Cells(pa.nulls(len(column), pa.large_string()), column.cast(pa.float64()).to_numpy(zero_copy_only=False))
    if pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_timestamp(kind):
        return Cells(column.cast(pa.large_string()))
    return cells_of(column.to_pylist())


def read_parquet(path: Path) -> Grid:
    """A column is read when it is asked for. A named pandas index comes first, and an unnamed one is left out."""
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(path)
    schema, n_rows = file.schema_arrow, file.metadata.num_rows
    check_shape(n_rows, len(schema), path)
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    names = [name for name in schema.names if not re.fullmatch(r"__index_level_\d+__", name)]
    names.sort(key=lambda name: name not in index)
    ranges = {each["name"]: each for each in index if isinstance(each, dict) and each["name"] is not None}
    names = [*ranges, *names]

    def column(position: int) -> Cells:
        if (counted := ranges.get(names[position])) is not None:
            return cells_of(range(counted["start"], counted["stop"], counted["step"]))
        return _typed_cells(file.read([names[position]]).column(0).combine_chunks())

    kinds = {each.name: each.type for each in schema}
    categorical = frozenset(n for n, name in enumerate(names) if name in kinds and pa.types.is_dictionary(kinds[name]))
    return Grid(list(map(str, names)), column, np.arange(n_rows) + 1, categorical=categorical)


def read_frame(frame: Any) -> Grid:
    """A pandas DataFrame, without its index."""
    check_shape(len(frame), frame.shape[1], "The DataFrame")

    def column(position: int) -> Cells:
        cells = frame.iloc[:, position]
        if cells.dtype == object:
            return cells_of(
                cells.where(cells.notna(), None)
                .map(lambda cell: getattr(cell, "item", lambda: cell)(), "ignore")
                .tolist()
            )
        return _typed_cells(pa.table({"cells": pa.array(cells, from_pandas=True)}).column(0).combine_chunks())

    categorical = frozenset(n for n, kind in enumerate(frame.dtypes) if kind == "category")
    return Grid(list(map(str, frame.columns)), column, np.arange(len(frame)) + 1, categorical=categorical)


def _tokens(line: str) -> list[str]:
    tokens = _TOKEN.findall(line)
    return tokens[:-1] if tokens and tokens[-1][0] == "%" else tokens


def _unquoted(token: str) -> str:
    if token[0] in "'\"" and token[-1] == token[0]:
        return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1])
    return token


def _attributes(lines: Iterator[tuple[int, str]], path: Path) -> tuple[list[str], list[str], list[str]]:
    """Each attribute's name, type, and the value that a sparse row means by leaving it out."""
    attributes: list[tuple[str, str, str]] = []
    for number, tokens in ((number, _tokens(line)) for number, line in lines):
        keyword = tokens[0].lower() if tokens else ""
        if keyword == "@data" and attributes:
            names, kinds, omitted = map(list, zip(*attributes, strict=True))
            return names, kinds, omitted
        if keyword == "@attribute":
            kind = tokens[2].lower().partition("[")[0] if len(tokens) > 2 else ""
            if kind not in (*_ARFF_NUMBERS, *_ARFF_TEXTS):
                raise InputError(f"{path}, line {number}: an attribute must be numeric, nominal, a string or a date.")
            attributes.append((_unquoted(tokens[1]), kind, tokens[3] if kind == "{" else "0"))
    raise InputError(f"{path} is not an ARFF file: it needs @attribute lines, then @data.")


def _row(tokens: list[str], omitted: list[str]) -> list[str]:
    """A row's values, without the weight that may follow them."""
    if tokens[0] != "{":
        return tokens[:-3] if tokens[-1] == "}" else tokens
    row, pairs = list(omitted), tokens[1 : tokens.index("}")]
    for position, value in zip(pairs[::2], pairs[1::2], strict=True):
        row[int(position)] = value
    return row


def read_arff(path: Path, encoding: str | None) -> Grid:
    with open_text(path, encoding) as stream:
        lines = enumerate(stream, 1)
        names, kinds, omitted = _attributes(lines, path)
        check_shape(count_lines(path) - len(names), len(names), path)
        numbers, rows, chunks = [], [], []
        for number, tokens in ((number, _tokens(line)) for number, line in lines):
            if tokens:
                numbers.append(number)
                rows.append(_row(tokens, omitted))
                if len(rows[-1]) != len(names):
                    raise InputError(f"{path}, line {number} has {len(rows[-1])} values for {len(names)} attributes.")
            if len(rows) * len(names) > 2**20:
                chunks.append(pa.array(rows, pa.list_(pa.large_string())).flatten())
                rows = []
    values = pa.concat_arrays([*chunks, pa.array(rows, pa.list_(pa.large_string())).flatten()])

    def column(position: int) -> Cells:
        encoded = values.take(np.arange(position, len(values), len(names))).dictionary_encode()
        texts = [None if token == "?" else _unquoted(token) for token in encoded.dictionary.to_pylist()]
        text = pa.array(texts, pa.large_string()).take(encoded.indices)
        try:
            return _typed_cells(text.cast(pa.float64())) if kinds[position] in _ARFF_NUMBERS else Cells(text)
        except pa.ArrowInvalid as error:
            raise InputError(f"{path}, attribute {names[position]!r} is declared numeric: {error}.") from error

    categorical = frozenset(n for n, kind in enumerate(kinds) if kind not in _ARFF_NUMBERS)
    return Grid(names, column, np.array(numbers, int), ",", categorical=categorical)
