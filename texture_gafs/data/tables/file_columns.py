"""A table whose columns name image files."""

import os
import re
from pathlib import Path

from texture_gafs.data.files.folders import is_image_name
from texture_gafs.data.files.paths import FilePath, with_masks
from texture_gafs.data.images.image_files import ImageFiles
from texture_gafs.data.tables.reading import Table
from texture_gafs.errors import InputError, listed

_MOST_COLUMNS = 200
_PATH = re.compile(r"[^\W\d_].*[/\\]|[/\\].*[^\W\d_]|\.[a-z]{2,4}$", re.IGNORECASE)  # and no date


def image_columns(table: Table, names: list[str]) -> list[str]:
    """Those that start with an image's name."""
    firsts = {name: table.first_text(name) for name in names[:_MOST_COLUMNS]}
    return [name for name, first in firsts.items() if first and is_image_name(Path(first))]


def _located(cell: str, folder: Path, may_be_folder: bool = False) -> Path | None:
    """Beside the manifest or from the working folder, with either kind of slash."""
    places = (start / name for name in (cell, cell.replace("\\", "/")) for start in (folder, Path()))
    return next((place for place in places if (os.path.exists if may_be_folder else os.path.isfile)(place)), None)


def _first_file(table: Table, name: str) -> Path | None:
    """If the first cell looks like a path but names nothing, the next few are tried, as one file may be missing."""
    first = table.first_text(name) or ""
    found = _located(first, table.path.parent, may_be_folder=True) if first.strip("./\\") else None
    if found is not None or not _PATH.search(first):
        return found
    places = (_located(cell, table.path.parent, may_be_folder=True) for cell in table.text(name).dropna().iloc[:20])
    return next(filter(None, places), None)


def first_files(table: Table, names: list[str]) -> dict[str, Path]:
    """A file or folder of each column that names some."""
    found = {name: _first_file(table, name) for name in names}
    paths = {name: path for name, path in found.items() if path is not None}
    return {
        name: path
        for name, path in paths.items()
        if _PATH.search(table.first_text(name) or "") or not _is_category(table, name, path, found)
    }


def _is_category(table: Table, name: str, folder: Path, found: dict[str, Path | None]) -> bool:
    """A patient or a class may share its name with a folder. That holds the other files, or stands for many rows."""
    if any(path is not None and folder in path.parents for path in found.values()):
        return True
    has_paths = any(path is not None and _PATH.search(table.first_text(other) or "") for other, path in found.items())
    return not has_paths and table.text(name).nunique() <= len(table) / 2


def has_files(table: Table, name: str) -> bool:
    """A table of measurements often names the images that they came from, which are not there."""
    return any(_located(cell, table.path.parent) for cell in table.text(name).dropna().iloc[:20])


def file_in(table: Table, name: str, row: int, cell: str | None, may_be_folder: bool = False) -> Path:
    if cell is None:
        raise InputError(f"{table.place(name, row)} is empty, so it names no file. Fill it in, or drop the row.")
    if (path := _located(cell, table.path.parent, may_be_folder)) is None:
        raise InputError(f"{table.place(name, row)}: there is no file {cell}. Give paths from the table's own folder.")
    return path


def files_in(table: Table, name: str) -> list[Path]:
    return [file_in(table, name, row, cell) for row, cell in enumerate(table.text(name))]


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
