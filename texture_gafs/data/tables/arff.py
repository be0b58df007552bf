"""Weka's ARFF files, dense or sparse, with the weights of their rows."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from texture_gafs.data.files.text import count_lines, open_text
from texture_gafs.data.tables import arrow
from texture_gafs.data.tables.columnar import typed_cells
from texture_gafs.data.tables.grid import Cells, Grid, check_shape
from texture_gafs.datatypes.cells import read_number
from texture_gafs.errors import InputError

# As Weka's tokenizer has it: commas and white space part words, and % starts a comment.
_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[{}]|%.*|[^\s,{}%]+""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_NUMERIC_TYPES = ("numeric", "real", "integer")
_TEXT_TYPES = ("{", "string", "date")
_CELLS_A_CHUNK = 2**20


class _Attribute(NamedTuple):
    name: str
    is_numeric: bool
    omitted: str  # the value that a sparse row means by leaving it out


def _tokens(line: str) -> list[str]:
    tokens = _TOKEN.findall(line)
    return tokens[:-1] if tokens and tokens[-1][0] == "%" else tokens


def _unquoted(token: str) -> str:
    if token[0] in "'\"" and token[-1] == token[0]:
        return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1])
    return token


def _read_attributes(lines: Iterator[tuple[int, str]], path: Path) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, line in lines:
        tokens = _tokens(line)
        keyword = tokens[0].lower() if tokens else ""
        if keyword == "@data" and attributes:
            return attributes
        if keyword == "@attribute":
            kind = tokens[2].lower().partition("[")[0] if len(tokens) > 2 else ""
            if kind not in (*_NUMERIC_TYPES, *_TEXT_TYPES):
                raise InputError(f"{path}, line {number}: an attribute must be numeric, nominal, a string or a date.")
            omitted = tokens[3] if kind == "{" else "0"
            attributes.append(_Attribute(_unquoted(tokens[1]), kind in _NUMERIC_TYPES, omitted))
    raise InputError(f"{path} is not an ARFF file: it needs @attribute lines, then @data.")


def _read_row(tokens: list[str], attributes: list[_Attribute], place: str) -> tuple[list[str], float]:
    """A row's values, and its weight, which follows them in braces."""
    weight: float | None = 1.0
    if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
        weight = read_number(tokens[-2], ".")
        tokens = tokens[:-3]
    if weight is None or weight < 0:
        raise InputError(f"{place}: a row's weight must be a number, at least 0.")
    if tokens[0] == "{":
        pairs = tokens[1 : tokens.index("}")]
        tokens = [attribute.omitted for attribute in attributes]
        for position, value in zip(pairs[::2], pairs[1::2], strict=True):
            tokens[int(position)] = value
    if len(tokens) != len(attributes):
        raise InputError(f"{place} has {len(tokens)} values for {len(attributes)} attributes.")
    return tokens, weight


def read_arff(path: Path, encoding: str | None) -> Grid:
    line_numbers = []
    weights = []
    chunks = []
    pending: list[str] = []
    with open_text(path, encoding) as stream:
        lines = enumerate(stream, 1)
        attributes = _read_attributes(lines, path)
        check_shape(count_lines(path) - len(attributes), len(attributes), path)
        for number, line in lines:
            if tokens := _tokens(line):
                row, weight = _read_row(tokens, attributes, f"{path}, line {number}")
                line_numbers.append(number)
                weights.append(weight)
                pending += row
            if len(pending) > _CELLS_A_CHUNK:
                chunks.append(pa.array(pending, pa.large_string()))
                pending = []
    values = pa.concat_arrays([*chunks, pa.array(pending, pa.large_string())])

    def column(position: int) -> Cells:
        tokens, places = arrow.distinct(arrow.take(values, np.arange(position, len(values), len(attributes))))
        texts = [None if token == "?" else _unquoted(token) for token in tokens]
        text = arrow.take(pa.array(texts, pa.large_string()), places)
        attribute = attributes[position]
        try:
            return typed_cells(text.cast(pa.float64())) if attribute.is_numeric else Cells(text)
        except pa.ArrowInvalid as error:
            raise InputError(f"{path}, attribute {attribute.name!r} is declared numeric: {error}.") from error

    return Grid(
        header=[attribute.name for attribute in attributes],
        column=column,
        lines=np.array(line_numbers, int),
        delimiter=",",
        categorical=frozenset(position for position, each in enumerate(attributes) if not each.is_numeric),
        weights=None if set(weights) <= {1.0} else np.array(weights),
    )
