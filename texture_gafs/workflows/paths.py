"""The files that a user names."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from texture_gafs.errors import InputError, notify
from texture_gafs.io.folders import find_images, find_masks

if TYPE_CHECKING:
    from texture_gafs.io.image_files import ImageFiles

FilePath = str | os.PathLike[str]
Paths = FilePath | Sequence[FilePath]


def as_paths(data: Paths) -> list[Path]:
    paths = [Path(data)] if isinstance(data, str | os.PathLike) else [Path(each) for each in data]
    for path in paths:
        if not os.path.exists(path):
            raise InputError(f"There is no file or folder {path}.")
    return paths


def image_files(data: Paths, masks: FilePath | None) -> "ImageFiles":
    from texture_gafs.io.image_files import ImageFiles

    files, notes = find_images(as_paths(data))
    if not files:
        raise InputError("Give at least one image.")
    notify(*notes)
    return ImageFiles(files, None if masks is None else find_masks(files, as_paths(masks)[0]))
