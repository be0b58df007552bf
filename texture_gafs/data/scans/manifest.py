"""The columns of a manifest that name scans, their outlines and the structure in each."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from texture_gafs.data.files.matching import names_an_outline, subject_of, words_of
from texture_gafs.data.files.paths import FilePath
from texture_gafs.data.scans.files import ScanFile
from texture_gafs.data.scans.names import MEDICAL, has_suffix, is_medical, is_stack
from texture_gafs.data.scans.structures import label_in
from texture_gafs.data.tables.file_columns import file_in, first_files
from texture_gafs.data.tables.reading import Table
from texture_gafs.errors import InputError, listed

Patient = dict[str, ScanFile]  # the files of each column of scans
_MOST_COLUMNS = 60  # a wider table is one of features, such as the output of `extract`
_FEW_LABELS = 4
_ANSWERS = {"yes", "no", "y", "n", "true", "false", "na", "n/a", "nan"}
_STRUCTURE_WORDS = {"roi", "structure"}


class SequenceColumns(NamedTuple):
    """Those of one kind of scan. `structures` is None unless each row names its own."""

    scans: str
    outlines: str
    structures: str | None = None


def scan_columns(table: Table, names: list[str]) -> list[str]:
    """There are none if the table is no manifest of scans."""
    firsts = first_files(table, names) if len(names) <= _MOST_COLUMNS else {}
    medical = [name for name, path in firsts.items() if is_medical(path)]
    stacks = [name for name, path in firsts.items() if path.is_file() and is_stack(path)]
    if not medical and len(stacks) < 2:
        return []
    absent = [name for name in names if has_suffix(Path(table.first_text(name) or ""), (*MEDICAL, ".dcm"))]
    return [name for name in names if name in medical + stacks + absent]


def _outlines_for(scans: str, outlines: list[str], table: Table) -> str:
    """The only column of outlines, or the one that is named like that of the scans."""
    found = outlines if len(outlines) == 1 else [name for name in outlines if subject_of(name) == subject_of(scans)]
    if len(found) != 1:
        raise InputError(f"{table.path} needs one column of outlines named like {scans}, but has {listed(outlines)}.")
    return found[0]


def _may_name_structures(cells: set[str]) -> bool:
    """Names or labels, and not a measurement or a yes or no that happens to be called like the structure."""
    labels = set(map(label_in, cells))
    if None not in labels:
        return 0 not in labels and (len(labels) <= _FEW_LABELS or 1 in labels)
    return any(re.search(r"[^\W\d]", cell) and cell.casefold() not in _ANSWERS for cell in cells)


def structures_for(table: Table, scans: str, others: list[str], roi: str | None) -> str | None:
    """The column that `roi` names. Without `roi`, one that is called roi or structure, perhaps after its scans."""
    if roi is not None:
        namesakes = (name for name in others if name.casefold() == roi.casefold())
        return next((name for name in namesakes if _may_name_structures(set(filter(None, table.texts(name))))), None)
    named = [name for name in others if _STRUCTURE_WORDS.intersection(words_of(name))]
    subjects = {
        subject_of("_".join(word for word in words_of(name) if word not in {*_STRUCTURE_WORDS, "name"})): name
        for name in named
    }
    return subjects.get(subject_of(scans)) or subjects.get("")


def sequence_columns(
    table: Table, files: list[str], others: list[str], images: str | None, masks: FilePath | None, roi: str | None
) -> list[SequenceColumns]:
    """`files` are the columns of files, and `others` those that may name structures."""
    outlines = list(filter(names_an_outline, files)) if masks is None else [table.find(str(masks))]
    if not outlines and len(files) == 2:
        outlines = [name for name in files if name != (table.find(images) if images else files[0])]
    scans = [name for name in files if name not in outlines and not names_an_outline(name)]
    if images is not None:
        scans = [table.find(images)]
    if not outlines or not scans:
        raise InputError(
            f"{table.path} needs a column of scans and one of outlines, but its columns of files are {listed(files)}. "
            "Name the outlines with --masks."
        )
    return [
        SequenceColumns(name, _outlines_for(name, outlines, table), structures_for(table, name, others, roi))
        for name in scans
    ]


def _scan_files(table: Table, columns: SequenceColumns, roi: str | None, skip_bad: bool) -> list[ScanFile]:
    scans, outlines = table.find(columns.scans), table.find(columns.outlines)
    structures = None if columns.structures is None else table.find(columns.structures)
    names = [roi] * len(table) if structures is None else table.texts(structures)
    found = []
    for row, (scan, outline, name) in enumerate(zip(table.text(scans), table.text(outlines), names, strict=True)):
        try:
            image = file_in(table, scans, row, scan, may_be_folder=True)
            found.append(ScanFile(image, file_in(table, outlines, row, outline, may_be_folder=True), name, scans))
        except InputError as error:
            if not skip_bad:
                raise
            found.append(ScanFile(table.path.parent / (scan or ""), Path(), name, problem=str(error)))
    return found


def patients_in(
    table: Table, columns: Iterable[SequenceColumns], roi: str | None, skip_bad: bool = False
) -> list[Patient]:
    """With `skip_bad`, a missing file is an error only when it is opened."""
    by_column = {each.scans: _scan_files(table, each, roi, skip_bad) for each in columns}
    return [dict(zip(by_column, files, strict=True)) for files in zip(*by_column.values(), strict=True)]


def prefixes_for(columns: Sequence[str]) -> list[str]:
    """Of each sequence's features: none if it is the only one, and otherwise such as ct_ for CT_image."""
    short = list(map(subject_of, columns))
    names = short if all(short) and len(set(short)) == len(short) else columns
    return [""] if len(columns) == 1 else [f"{name}_" for name in names]
