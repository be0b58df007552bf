"""The files that a user names."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from texture_gafs.data.files.folders import find_images
from texture_gafs.errors import InputError, notify
from texture_gafs.utils.atomic_writes import FilePath

if TYPE_CHECKING:
    from texture_gafs.data.images.image_files import ImageFiles

Paths = FilePath | Sequence[FilePath]


def as_path(name: FilePath) -> Path:
    if not os.path.exists(name):
        raise InputError(f"There is no file or folder {name}.")
    return Path(name)


def as_paths(data: Paths, may_lack: bool = False) -> list[Path]:
    """With `may_lack`, one of several may be missing."""
    names = [data] if isinstance(data, str | os.PathLike) else data
    return list(map(Path if may_lack and len(names) > 1 else as_path, names))


def with_masks(files: Sequence[Path], masks: FilePath | None) -> tuple["ImageFiles", list[int]]:
    """The images with their masks, and their positions among `files`, of which some may be the masks themselves."""
    from texture_gafs.data.images.image_files import ImageFiles

    if masks is None:
        return ImageFiles(files), list(range(len(files)))
    from texture_gafs.data.masks.pairing import pair

    pairs = pair(files, as_path(masks))
    notify(*pairs.notes)
    return ImageFiles([files[position] for position in pairs.positions], pairs.annotations), pairs.positions


def image_files(data: Paths, masks: FilePath | None) -> "ImageFiles":
    files, notes = find_images(as_paths(data))
    if not files:
        raise InputError("Give at least one image.")
    notify(*notes)
    return with_masks(files, masks)[0]
