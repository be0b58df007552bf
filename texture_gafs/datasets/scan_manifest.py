"""The columns of a manifest that name scans and their outlines."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from texture_gafs.errors import InputError, listed
from texture_gafs.io.manifests import files_in, first_files
from texture_gafs.io.paths import FilePath
from texture_gafs.io.scans.files import ScanFile
from texture_gafs.io.scans.names import (
    NIFTI,
    NRRD,
    has_suffix,
    is_medical,
    is_stack,
    names_an_outline,
    outline_among,
    subject_of,
)
from texture_gafs.io.tables import Table

Patient = dict[str, ScanFile]  # the files of each column of scans
_MOST_COLUMNS = 60  # a wider table is one of features, such as the output of `extract`


def scan_columns(table: Table, names: list[str]) -> list[str]:
    """There are none if the table is no manifest of scans."""
    firsts = first_files(table, names) if len(names) <= _MOST_COLUMNS else {}
    medical = [name for name, path in firsts.items() if is_medical(path)]
    stacks = [name for name, path in firsts.items() if path.is_file() and is_stack(path)]
    if not medical and len(stacks) < 2:
        return []
    absent = [name for name in names if has_suffix(Path(table.first_text(name) or ""), (*NIFTI, *NRRD))]
    return [name for name in names if name in medical + stacks + absent]


def outline_columns(table: Table, files: list[str], images: str | None, masks: FilePath | None) -> dict[str, str]:
    """For each column of scans, that of its outlines: the only one, or the one that is named like it."""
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
    return {name: outlines[0] if len(outlines) == 1 else outline_among(outlines, name, table.path) for name in scans}


def patients_in(table: Table, columns: Iterable[tuple[str, str]], roi: str | None) -> list[Patient]:
    """`columns` are pairs, of scans and of their outlines."""
    patients: list[Patient] = [{} for _ in range(len(table))]
    for scans, outlines in columns:
        images = files_in(table, table.find(scans), may_be_folders=True)
        masks = files_in(table, table.find(outlines), may_be_folders=True)
        for patient, image, mask in zip(patients, images, masks, strict=True):
            patient[scans] = ScanFile(image, mask, roi)
    return patients


def prefixes_for(columns: Sequence[str]) -> list[str]:
    """Of each sequence's features: none if it is the only one, and otherwise such as ct_ for CT_image."""
    short = ["_".join(subject_of(column)) for column in columns]
    names = short if all(short) and len(set(short)) == len(short) else columns
    return [""] if len(columns) == 1 else [f"{name}_" for name in names]
