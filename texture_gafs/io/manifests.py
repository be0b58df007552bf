"""A table whose columns name image files."""

import os
import re
from pathlib import Path

from texture_gafs.errors import InputError, listed
from texture_gafs.io.folders import is_image_name
from texture_gafs.io.image_files import ImageFiles
from texture_gafs.io.paths import FilePath, with_masks
from texture_gafs.io.tables import Table

_MOST_COLUMNS = 200


def image_columns(table: Table, names: list[str]) -> list[str]:
    """Those that start with an image's name."""
    firsts = {name: table.first_text(name) for name in names[:_MOST_COLUMNS]}
    return [name for name, first in firsts.items() if first and is_image_name(Path(first))]


def _located(cell: str, folder: Path, may_be_folder: bool = False) -> Path | None:
    """Beside the manifest or from the working folder, with either kind of slash."""
    places = (start / name for name in (cell, cell.replace("\\", "/")) for start in (folder, Path()))
    return next((place for place in places if (os.path.exists if may_be_folder else os.path.isfile)(place)), None)


def first_files(table: Table, names: list[str]) -> dict[str, Path]:
    """The file or folder that each column starts with, if it names one."""
    firsts = {name: table.first_text(name) or "" for name in names}
    found = {
        name: _located(first, table.path.parent, may_be_folder=True)
        for name, first in firsts.items()
        if first.strip("./\\")
    }
    return {
        name: path
        for name, path in found.items()
        if path is not None and (path.is_file() or re.search(r"[/\\]", firsts[name]) or not _holds_others(path, found))
    }


def _holds_others(folder: Path, found: dict[str, Path | None]) -> bool:
    """As a patient's or a class's folder does, whose name is then a column too."""
    return any(path is not None and folder in path.parents for path in found.values())


def has_files(table: Table, name: str) -> bool:
    """A table of measurements often names the images that they came from, which are not there."""
    return any(_located(cell, table.path.parent) for cell in table.text(name).dropna().iloc[:20])


def files_in(table: Table, name: str, may_be_folders: bool = False) -> list[Path]:
    found = []
    for row, cell in enumerate(table.text(name)):
        if cell is None or (path := _located(cell, table.path.parent, may_be_folders)) is None:
            raise InputError(
                f"{table.place(name, row)}: {'it names no file' if cell is None else f'there is no file {cell}'}. "
                f"Give paths from the table's own folder."
            )
        found.append(path)
    return found


def listed_images(table: Table, column: str, others: list[str], masks: FilePath | None) -> ImageFiles:
    """The images of a column. `masks` may name a column or a folder; by default one of the `others` holds them."""
    files = files_in(table, column)
    if masks is not None and os.path.exists(masks):
        images, positions = with_masks(files, masks)
        if len(positions) < len(files):
            row = min(set(range(len(files))) - set(positions))
            raise InputError(f"{table.place(column, row)}: {files[row]} is one of the masks in {masks}.")
        return images
    if masks is None and len(others) > 1:
        raise InputError(
            f"{table.path} has several columns of files: {listed(others)}. Name them with --masks and --drop."
        )
    if masks is None and not others:
        return ImageFiles(files)
    return ImageFiles(files, files_in(table, table.find(str(masks or others[0]))))
