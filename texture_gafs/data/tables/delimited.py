"""CSV, TSV and columns parted by spaces: find the delimiter and the header, then let pyarrow split the rest."""

import csv
import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from texture_gafs.data.files.text import count_lines, open_text, rest_as_utf8
from texture_gafs.data.tables import arrow
from texture_gafs.data.tables.grid import Cells, Grid, check_shape
from texture_gafs.data.tables.header import ROWS_TO_JUDGE, Header, find_header, n_filled
from texture_gafs.datatypes.cells import read_number
from texture_gafs.errors import InputError, listed

_DELIMITERS = "\t;|,"  # a tie goes to the earlier, since commas also occur in numbers and prose
_SPACES = " "  # as a delimiter, any run of spaces and tabs
_HEAD_CHARACTERS = 2**18
_LEAST_ROWS_TO_JUDGE = 12
_MOST_DELIMITERS_IN_A_CELL = 20  # that spans lines; with more, its quotation mark has swallowed rows
# A last row of our own. pyarrow accepts an open quotation mark at the end of a file, which then swallows this row.
_END = "\0end"
_ORANGE_TYPES = re.compile(r"c|d|s|t|continuous|discrete|string|time|numeric|categorical|text|\S+( \S+)+|")
_ORANGE_ROLES = re.compile(r"((c|m|i|w|class|meta|ignore|weight|\S+=\S*) ?)*")


def _with_single_spaces(text: str) -> str:
    """One space between cells, and none at either end of a line. Quoted text stays as it is."""
    parts = re.split(r'("[^"]*")', text)
    parts[::2] = [re.sub(r" ?([\r\n]+) ?", r"\1", re.sub("[ \t]+", " ", part)) for part in parts[::2]]
    return "".join(parts).strip(" ")


def _split(lines: list[str], delimiter: str) -> list[tuple[int, list[str]]]:
    """Each row, with the number of the line on which it ends."""
    if delimiter == _SPACES:
        lines = list(map(_with_single_spaces, lines))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return [(reader.line_num, row) for row in reader]


def _agreement(lines: list[str], delimiter: str) -> int:
    """How many rows this delimiter splits into the same number of cells, the header among them."""
    try:
        rows = [row for _, row in _split(lines, delimiter) if len(row) > 1]
    except csv.Error:
        return 0
    if delimiter == _SPACES and rows and all(read_number(cell.replace(",", "."), ".") is None for cell in rows[-1]):
        return 0  # words are parted by spaces too
    return max(Counter(map(len, rows)).values(), default=0)


def _find_delimiter(head: list[str]) -> str:
    agreement = {delimiter: _agreement(head, delimiter) for delimiter in _DELIMITERS + _SPACES}
    best = max(_DELIMITERS, key=agreement.__getitem__)
    has_padded_numbers = best == "\t" and re.search(r"\d\.?  +-?\d", head[-1])
    if has_padded_numbers and agreement[_SPACES] >= agreement[best]:
        return _SPACES
    if agreement[_SPACES] > agreement[best] and (best == "\t" or best not in head[0]):
        return _SPACES
    return best  # a single column has the first


class _Records(NamedTuple):
    """The columns of the records that have the usual width or are blank, and the text of the others by position."""

    columns: list[arrow.Column]
    irregular: dict[int, str]


@dataclass(frozen=True)
class _Body:
    """The lines below the header, of which the first has the number `first_line`."""

    path: Path
    content: bytearray
    delimiter: str
    header: list[str]
    width: int
    first_line: int

    def _parse(self, on_irregular: Any = None) -> list[arrow.Column]:
        names = list(map(str, range(self.width)))
        return pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(self.content)),
            # Only a single thread knows the position of an irregular record.
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=not on_irregular, block_size=max(2**22, 8192 * self.width)
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.delimiter,
                newlines_in_values=b'"' in self.content,
                ignore_empty_lines=False,
                invalid_row_handler=on_irregular,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()),
                check_utf8=False,
                null_values=[""],
                strings_can_be_null=True,
            ),
        ).columns

    def _records(self) -> _Records:
        irregular = dict[int, str]()

        def set_aside(row: Any) -> str:
            irregular[row.number - 1] = row.text
            return "skip"

        try:
            return _Records(self._parse(), irregular)
        except pa.ArrowInvalid:
            return _Records(self._parse(set_aside), irregular)

    def _line_numbers(self, records: _Records) -> np.ndarray:
        """The line on which each record starts. Quoted cells may span lines, but may not swallow whole rows."""
        n_records = len(records.columns[0]) + len(records.irregular)
        spans = np.ones(n_records, int)
        is_swallowing = np.zeros(n_records, bool)
        if b'"' in self.content and n_records < self.content.count(b"\n"):
            regular = np.setdiff1d(np.arange(n_records), list(records.irregular))
            most = min(_MOST_DELIMITERS_IN_A_CELL, 2 * self.width)
            for column in records.columns:
                breaks = arrow.to_numbers(pc.count_substring(column, "\n"), np.int32, null=0)
                delimiters = arrow.to_numbers(pc.count_substring(column, self.delimiter), np.int32, null=0)
                spans[regular] += breaks
                has_many = (breaks > 0) & (delimiters > most) & (delimiters >= (breaks - 1) * (self.width - 1))
                has_whole_rows = (breaks > 1) & (delimiters == breaks * (self.width - 1)) & (self.width > 2)
                is_swallowing[regular] |= has_many | has_whole_rows
            for position, text in records.irregular.items():
                spans[position] += text.count("\n")
                is_swallowing[position] = spans[position] > 2 and text.count(self.delimiter) > most
        lines = self.first_line + np.cumsum(spans) - spans
        if n_records - 1 in records.irregular or records.columns[0][-1].as_py() != _END:
            is_swallowing[-1] = True
        if is_swallowing.any():
            raise InputError(f"{self.path}, line {lines[is_swallowing][0]}: a quotation mark is not closed.")
        return lines

    def _misfit(self, line: int, n_cells: int) -> InputError:
        return InputError(f"{self.path}, line {line} has {n_cells} cells, but the table has {len(self.header)}.")

    def _mend(self, irregular: dict[int, str], last_line: int) -> tuple[dict[int, list[str]], list[int]]:
        """By line, the rows that lack or add only empty cells; and the lines of footnotes. Comments are passed over."""
        names = [name.strip() for name in self.header]
        n_named = max(position for position, name in enumerate(names) if name) + 1
        mended = {}
        footnotes = []
        for line, text in irregular.items():
            cells = [cell.strip() for cell in _split([text], self.delimiter)[0][1]]
            if not any(cells) or cells[:n_named] == names[:n_named]:
                continue
            if cells[0].startswith(("#", "```")) and (len(cells) < n_named or self.delimiter == _SPACES):
                continue
            is_prose = n_filled(cells) == 1 < n_named - 1 and re.search(r"[^\W\d]{3}.* ", cells[0])
            if line > last_line > 0 and is_prose:
                footnotes.append(line)
            elif len(cells) < n_named or any(cells[self.width :]):
                raise self._misfit(line, len(cells))
            else:
                mended[line] = (cells + [""] * self.width)[: self.width]
        return mended, footnotes

    def grid(self) -> Grid:
        """The rows, without blank ones, comments, repeats of the header and a footnote."""
        records = self._records()
        columns = records.columns
        all_lines = self._line_numbers(records)
        lines = np.delete(all_lines, list(records.irregular))
        names = self.header + [""] * (self.width - len(self.header))
        is_wanted = np.ones(len(lines), bool)
        is_wanted[-1] = False
        first_cells = pc.ascii_trim_whitespace(columns[0])
        lengths = arrow.to_numbers(pc.binary_length(first_cells), np.int64, null=0)
        for texts in ([""] * self.width, names):
            candidates = np.flatnonzero(lengths == len(texts[0].strip().encode()))
            is_wanted[_rows_equal_to(texts, columns, candidates)] = False

        irregular = {all_lines[position]: text for position, text in records.irregular.items()}
        mended, footnotes = self._mend(irregular, lines[is_wanted].max(initial=0))
        for position, cells in enumerate(zip(*mended.values(), strict=True)):
            added = pa.array([cell or None for cell in cells], pa.large_string())
            columns[position] = pa.chunked_array([*columns[position].chunks, added])
        lines = np.append(lines, list(mended)).astype(int)
        rows = np.flatnonzero(np.append(is_wanted, [True] * len(mended)))
        rows = rows[np.argsort(lines[rows], kind="stable")]
        for position in range(len(self.header), self.width):
            filled = rows[arrow.matches(columns[position], r"(?s).*\S.*")[rows]]
            if len(filled):
                raise self._misfit(lines[filled[0]], position + 1)

        is_leading = np.array_equal(rows, np.arange(len(rows)))

        def column(position: int) -> Cells:
            return Cells(columns[position][: len(rows)] if is_leading else arrow.take(columns[position], rows))

        notes = [f"Left out of {self.path}, as a footnote: line {listed(footnotes)}."] if footnotes else []
        return Grid(names, column, lines[rows], self.delimiter, notes=notes)


def _rows_equal_to(texts: list[str], columns: list[arrow.Column], rows: np.ndarray) -> np.ndarray:
    """Those of some rows whose trimmed cells are these."""
    for text, column in zip(texts, columns, strict=True):
        if not len(rows):
            break
        cells = pc.utf8_trim_whitespace(arrow.take(column, rows))
        text = text.strip()
        is_equal = arrow.to_numbers(pc.binary_length(cells), np.int64, null=0) == len(text.encode())
        if text:
            is_equal &= arrow.to_flags(pc.starts_with(cells, text))
        rows = rows[is_equal]
    return rows


def _orange_header(types: list[str], roles: list[str]) -> dict[str, Any] | None:
    """What the second and third lines of an Orange file say, if that is what they are."""
    is_typed = {"continuous", "discrete", "string"} & set(types) or (set(types) <= set("cdst") and not all(roles))
    if not (types and is_typed and all(map(_ORANGE_TYPES.fullmatch, types))):
        return None
    if not all(map(_ORANGE_ROLES.fullmatch, roles)):
        return None
    flags = [{flag[0] for flag in role.split() if "=" not in flag} for role in roles]
    is_categorical = [kind in ("d", "discrete", "categorical") or " " in kind for kind in types]
    return {
        "categorical": frozenset(np.flatnonzero(is_categorical).tolist()),
        "ignored": frozenset(position for position, own in enumerate(flags) if own & set("miw")),
        "target": next((position for position, own in enumerate(flags) if "c" in own), None),
    }


def _with_orange_rows(header: Header, rows: list[list[str]]) -> tuple[Header, dict[str, Any]]:
    if header.is_given and header.names in rows:
        start = rows.index(header.names) + 1
        if len(rows) > start + 2 and (declared := _orange_header(rows[start], rows[start + 1])):
            return header._replace(n_above=start + 2), declared
    return header, {}


def _prepare_for_pyarrow(content: bytearray, head: list[str], delimiter: str, width: int) -> None:
    if delimiter == _SPACES:
        content[:] = _with_single_spaces(content.decode()).encode()
    elif any(re.search(f'{re.escape(delimiter)} +"', line) for line in head):
        # pyarrow takes a quotation mark after a space for text.
        content[:] = re.sub(f'("[^"]*")|(?<={re.escape(delimiter)}) +(?=")'.encode(), rb"\1", content)
    if content.endswith(b"\x1a"):
        content.pop()
    if not content.endswith((b"\n", b"\r")):
        content += b"\n"
    content += f"{_END}{delimiter * (width - 1)}\n".encode()


def read_delimited(path: Path, encoding: str | None, no_header: bool | None) -> Grid:
    with open_text(path, encoding) as stream:
        lines = [*islice(stream, _LEAST_ROWS_TO_JUDGE), *stream.readlines(_HEAD_CHARACTERS)]
        head = lines[:ROWS_TO_JUDGE]
        if not head:
            raise InputError(f"{path} is empty.")
        if any("\0" in line for line in head):
            raise InputError(
                f"{path} holds NUL characters, so it is no text table. Save it as CSV, or name its --encoding."
            )
        if stated := re.match(r'"?sep=(.)"?\s*$', head[0], re.IGNORECASE):
            head[0] = "\n"
        delimiter = stated[1] if stated else _find_delimiter(head)
        try:
            ends, rows = map(list, zip(*_split(head, delimiter), strict=True))
        except csv.Error as error:
            raise InputError(f"{path}: {error}. Is a quotation mark left open?") from error
        header, declared = _with_orange_rows(find_header(rows, path, no_header), rows)
        n_above = ends[header.n_above - 1] if header.n_above else 0
        check_shape(count_lines(path) - n_above, len(header.names), path)
        content = rest_as_utf8("".join(lines[n_above:]), stream)

    names = header.names
    widths = Counter(len(row) for row in rows[header.n_above :] if len(row) >= len(names))
    width = max(widths, key=widths.__getitem__, default=len(names))  # rows may end in spare delimiters
    if delimiter == _SPACES and width == len(names) + 1:  # R gives the column of row names no header
        names = ["", *names]
    _prepare_for_pyarrow(content, head[n_above:], delimiter, width)
    body = _Body(path, content, delimiter, names, width, first_line=n_above + 1)
    return replace(body.grid(), has_header=header.is_given, **declared)
