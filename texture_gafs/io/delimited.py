"""CSV and TSV: find the delimiter and the header, then let pyarrow split the rest."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from texture_gafs.errors import InputError, listed
from texture_gafs.io.grid import (
    ROWS_TO_JUDGE,
    Cells,
    Grid,
    Parsed,
    check_shape,
    has_units_row,
    header_position,
    n_filled,
)
from texture_gafs.io.numbers import bare_kind
from texture_gafs.io.text import count_lines, open_text, rest_as_utf8

_DELIMITERS = "\t;|,"  # a tie goes to the earlier, since commas also occur in numbers and prose
_LONG_FILE_BYTES = 2**21
_HEAD_CHARACTERS, _LEAST_ROWS_TO_JUDGE = 2**18, 12
_MOST_DELIMITERS_IN_A_CELL = 20  # that spans lines; with more, its quotation mark has swallowed rows
_ORANGE_TYPES = re.compile(r"c|d|s|t|continuous|discrete|string|time|numeric|categorical|text|\S+( \S+)+|")
_ORANGE_ROLES = re.compile(r"((c|m|i|w|class|meta|ignore|weight|\S+=\S*) ?)*")


def _split(lines: list[str], delimiter: str) -> list[tuple[int, list[str]]]:
    """Each row, with the number of the line on which it ends."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return [(reader.line_num, row) for row in reader]


def _agreement(lines: list[str], delimiter: str) -> int:
    """How many rows this delimiter splits into the same number of cells, the header among them."""
    try:
        widths = Counter(len(row) for _, row in _split(lines, delimiter))
    except csv.Error:
        return 0
    return max((count for width, count in widths.items() if width > 1), default=0)


def _delimiter(head: list[str]) -> str:
    if declared := re.match(r'"?sep=(.)"?\s*$', head[0], re.IGNORECASE):
        head[0] = "\n"
        return declared[1]
    delimiter = max(_DELIMITERS, key=lambda each: _agreement(head, each))
    return delimiter if _agreement(head, delimiter) else "\t"  # a single column


@dataclass(frozen=True)
class _Body:
    """The bytes below the header."""

    content: pa.Buffer
    delimiter: str
    width: int
    has_quotes: bool

    def parse(self, types: dict[int, Any], on_irregular: Any = None, **converting: Any) -> list[pa.ChunkedArray]:
        names, size = list(map(str, range(self.width))), max(2**20, 8192 * self.width)
        return pyarrow.csv.read_csv(
            pa.BufferReader(self.content if len(self.content) else b"\n"),
            # Only a single thread knows the position of an irregular record.
            pyarrow.csv.ReadOptions(column_names=names, use_threads=not on_irregular, block_size=size),
            pyarrow.csv.ParseOptions(
                delimiter=self.delimiter,
                newlines_in_values=self.has_quotes,
                ignore_empty_lines=False,
                invalid_row_handler=on_irregular,
            ),
            pyarrow.csv.ConvertOptions(
                column_types={name: types.get(int(name), pa.large_string()) for name in names},
                check_utf8=False,
                **converting,
            ),
        ).columns

    def records(self) -> tuple[list[pa.ChunkedArray], dict[int, str]]:
        """The columns of the records that have `width` cells or are blank, and the text of the others by position."""
        others = dict[int, str]()

        def set_aside(row: Any) -> str:
            others[row.number - 1] = row.text
            return "skip"

        return self.parse({}, set_aside, null_values=[""], strings_can_be_null=True), others


def _as_floats(column: pa.ChunkedArray) -> np.ndarray:
    return np.concatenate([chunk.to_numpy(zero_copy_only=False) for chunk in column.chunks], dtype=float)


def _regular_rows(
    body: _Body, header: list[str], head: Sequence[list[str]], n_lines: int, start: int, needed: Collection[str]
) -> Grid | None:
    """A long file's quick way: columns that begin with bare numbers are converted as they are split.

    None unless the whole file is as regular as its head.
    """
    if len(header) != body.width or any(len(row) != body.width for row in head):
        return None
    taken = sorted(set(map(header.index, needed))) if needed and set(needed) <= set(header) else range(len(header))
    kinds = {n: kind for n in taken if (kind := bare_kind([row[n] for row in head]))}
    marks, missing = {mark for mark, _ in kinds.values() if mark}, {each for _, own in kinds.values() for each in own}
    if not kinds or len(marks) > 1:
        return None
    types = {n: pa.int64() if mark is None else pa.float64() for n, (mark, _) in kinds.items()}
    try:
        names, mark = list(map(str, taken)), max(marks, default=".")
        found = body.parse(types, null_values=["", *missing], decimal_point=mark, include_columns=names)
        columns = dict(zip(taken, found, strict=True))
    except pa.ArrowInvalid:
        return None
    is_blank = reduce(pc.and_, (columns[n].is_null() for n in sorted(kinds, key=lambda n: columns[n].null_count)[:8]))
    if len(found[0]) != n_lines or pc.any(is_blank).as_py():
        return None

    def column(position: int) -> Cells:
        is_text = position in columns and position not in kinds
        return Cells(columns[position] if is_text else body.parse({}, include_columns=[str(position)])[0])

    parsed = {n: Parsed(partial(_as_floats, columns[n]), mark, own) for n, (mark, own) in kinds.items()}
    return Grid(header, column, np.arange(start, start + n_lines), body.delimiter, True, parsed=parsed)


def _rows_where_all(columns: list[pa.Array], holds: Callable[[int, pa.Array], Any]) -> np.ndarray:
    """The rows in which every trimmed cell passes. Most rows fail at the first."""
    rows = np.arange(len(columns[0]))
    for position, column in enumerate(columns):
        if not len(rows):
            break
        cells = pc.utf8_trim_whitespace(column.take(rows) if position else column).fill_null("")
        rows = rows[holds(position, cells).to_numpy(zero_copy_only=False)]
    return rows


def _first_lines(
    columns: list[pa.Array], others: dict[int, str], n_lines: int, delimiter: str, start: int, path: Path
) -> np.ndarray:
    """The line on which each record starts. Quoted cells may span lines."""
    n_records = len(columns[0]) + len(others)
    spans, n_swallowed = np.ones(n_records, int), np.zeros(n_records, int)
    if n_records < n_lines:
        regular = np.setdiff1d(np.arange(n_records), list(others))
        for column in columns:
            breaks, marks = (pc.count_substring(column, each).fill_null(0).to_numpy() for each in ("\n", delimiter))
            spans[regular] += breaks
            n_swallowed[regular] += np.where(marks >= (breaks - 1) * max(len(columns) - 1, 1), marks, 0) * (breaks > 0)
        for position, text in others.items():
            spans[position] += text.count("\n")
            n_swallowed[position] = text.count(delimiter) * (spans[position] > 2)
    lines = start + np.cumsum(spans) - spans
    for line in lines[n_swallowed > min(_MOST_DELIMITERS_IN_A_CELL, 2 * len(columns))]:
        raise InputError(f"{path}, line {line}: a quotation mark is not closed.")
    return lines


def _any_rows(body: _Body, header: list[str], n_lines: int, start: int, path: Path) -> Grid:
    """The rows from line `start` on, without blank ones, comments, repeats of the header and a footnote."""
    (columns, others), delimiter, width = body.records(), body.delimiter, body.width
    all_lines = _first_lines(columns, others, n_lines * body.has_quotes, delimiter, start, path)
    lines, names = np.delete(all_lines, list(others)), [name.strip() for name in header] + [""] * width
    is_wanted = np.ones(len(lines), bool)
    is_wanted[_rows_where_all(columns, lambda _, cells: pc.equal(cells, ""))] = False
    is_wanted[_rows_where_all(columns, lambda position, cells: pc.equal(cells, names[position]))] = False
    n_named = max(position for position, name in enumerate(names) if name) + 1

    def misfit(line: int, n_cells: int) -> InputError:
        return InputError(
            f"{path}, line {line} has {n_cells} cells, but the header on line {start - 1} has {len(header)}."
        )

    last_line, mended, footnotes = lines[is_wanted].max(initial=0), {}, []
    for position, text in others.items():
        line, cells = all_lines[position], [cell.strip() for cell in _split([text], delimiter)[0][1]]
        if (
            not any(cells)
            or cells[:n_named] == names[:n_named]
            or (cells[0].startswith(("#", "```")) and len(cells) < n_named)
        ):
            continue
        if line > last_line > 0 and n_filled(cells) == 1 < n_named - 1 and re.search(r"[^\W\d]{3}.* ", cells[0]):
            footnotes.append(line)
        elif len(cells) < n_named or any(cells[width:]):
            raise misfit(line, len(cells))
        else:
            mended[line] = (cells + [""] * width)[:width]
    if mended:
        more = (
            pa.array([cell or None for cell in cells], pa.large_string())
            for cells in zip(*mended.values(), strict=True)
        )
        columns = [pa.chunked_array([*column.chunks, own]) for column, own in zip(columns, more, strict=True)]
        lines, is_wanted = np.append(lines, list(mended)), np.append(is_wanted, [True] * len(mended))
    rows = np.flatnonzero(is_wanted)[np.argsort(lines[is_wanted], kind="stable")]
    for position in range(len(header), width):
        for row in rows[
            pc.not_equal(pc.utf8_trim_whitespace(columns[position]), "")
            .fill_null(False)
            .take(rows)
            .to_numpy(zero_copy_only=False)
        ]:
            raise misfit(lines[row], position + 1)
    is_leading = not mended and is_wanted[: len(rows)].all()
    notes = [f"Left out of {path}, as a footnote: line {listed(footnotes)}."] if footnotes else []
    return Grid(
        names[:width],
        lambda n: Cells(columns[n][: len(rows)] if is_leading else columns[n].take(rows)),
        lines[rows],
        delimiter,
        True,
        notes,
    )


def _orange_header(types: list[str], roles: list[str]) -> dict[str, Any] | None:
    """What the second and third lines of an Orange file say, if that is what they are."""
    is_typed = {"continuous", "discrete", "string"} & set(types) or (set(types) <= set("cdst") and not all(roles))
    if not (is_typed and all(map(_ORANGE_TYPES.fullmatch, types)) and all(map(_ORANGE_ROLES.fullmatch, roles))):
        return None
    flags = [{flag[0] for flag in role.split() if "=" not in flag} for role in roles]
    return {
        "categorical": frozenset(
            n for n, kind in enumerate(types) if kind in ("d", "discrete", "categorical") or " " in kind
        ),
        "ignored": frozenset(n for n, own in enumerate(flags) if own & set("miw")),
        "target": next((n for n, own in enumerate(flags) if "c" in own), None),
    }


def _read(stream: TextIO, path: Path, needed: Collection[str]) -> Grid:
    head = [*islice(stream, _LEAST_ROWS_TO_JUDGE), *stream.readlines(_HEAD_CHARACTERS)]
    if not head:
        raise InputError(f"{path} is empty.")
    lines, head = head, head[:ROWS_TO_JUDGE]
    if any("\0" in line for line in head):
        raise InputError(
            f"{path} holds NUL characters, so it is no text table. Save it as CSV, or name its --encoding."
        )
    delimiter = _delimiter(head)
    try:
        ends, rows = zip(*_split(head, delimiter), strict=True)
    except csv.Error as error:
        raise InputError(f"{path}: {error}. Is a quotation mark left open?") from error
    position = header_position(rows, path)
    header, below, n_lines = rows[position], rows[position + 1 :], count_lines(path)
    check_shape(n_lines - ends[position], len(header), path)
    declared = _orange_header(*below[:2]) if len(below) > 2 and below[0] else None
    n_above = ends[position + (2 if declared else has_units_row(below))]
    widths = Counter(len(row) for row in below if len(row) >= len(header))  # rows may end in spare delimiters
    width = max(widths, key=widths.__getitem__, default=len(header))

    content, start = rest_as_utf8(stream, lines, n_above)
    has_quotes = content.find(b'"', start) >= 0
    if has_quotes and any(re.search(f'{re.escape(delimiter)} +"', line) for line in head[n_above:]):
        # pyarrow takes a quotation mark after a space for text.
        content, start = (
            re.sub(rb'("[^"]*")|(?<=%s) +(?=")' % re.escape(delimiter.encode()), rb"\1", content[start:]),
            0,
        )
    n_lines += (content[-1:] not in b"\r\n") - n_above
    body = _Body(pa.py_buffer(content)[start : len(content) - (content[-1:] == b"\x1a")], delimiter, width, has_quotes)
    is_long = len(content) > _LONG_FILE_BYTES and not declared
    grid = (
        _regular_rows(body, header, below[n_above - ends[position] :], n_lines, n_above + 1, needed)
        if is_long
        else None
    )
    return grid or replace(_any_rows(body, header, n_lines, n_above + 1, path), **declared or {})


def read_delimited(path: Path, encoding: str | None, needed: Collection[str] = ()) -> Grid:
    """If some columns are named as `needed`, the others are left until they are asked for."""
    with open_text(path, encoding) as stream:
        return _read(stream, path, needed)
