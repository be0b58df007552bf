"""The names of classes, as CVAT saves them beside a set of masks, and labelme's converter beside each one."""

from pathlib import Path

import numpy as np

from texture_gafs.data.files.text import open_text
from texture_gafs.data.masks.drawing import BACKGROUND, class_name, value_of
from texture_gafs.errors import InputError


def find_labelmap(mask: Path) -> Path | None:
    """In the mask's own folder, or the one above."""
    places = (folder / "labelmap.txt" for folder in mask.absolute().parents[:2])
    return next(filter(Path.is_file, places), None)


def read_labelmap(path: Path) -> dict[str, tuple[str, str]]:
    """For each value of a mask, its class's name and colour, from lines of `name:red,green,blue::`.

    A grey mask holds the positions of the lines.
    """
    with open_text(path, None) as stream:
        lines = [(number, line.strip()) for number, line in enumerate(stream, 1)]
    by_position: dict[str, tuple[str, str]] = {}
    by_colour = {}
    for number, line in lines:
        if not line or line.startswith("#"):
            continue
        name, channels, *_ = f"{line}:".split(":")
        try:
            colour = value_of(np.array(channels.split(","), int).reshape(3)) if channels.strip() else ""
        except ValueError as error:
            raise InputError(f"{path}, line {number}: a colour must be three numbers, such as 255,0,0.") from error
        entry = class_name(name), colour
        by_position[str(len(by_position))] = entry
        by_colour[colour] = entry
    return by_position | by_colour


def names_beside(mask: Path) -> list[str]:
    """The class of each number in this one mask, if a list of them that starts with the background lies beside it."""
    for name in (f"{mask.stem}_names.txt", f"{mask.stem}_label_names.txt", f"{mask.stem}.txt", "label_names.txt"):
        if mask.with_name(name).is_file():
            with open_text(mask.with_name(name), None) as stream:
                labels = list(filter(None, map(str.strip, stream)))
            if labels and class_name(labels[0]) == BACKGROUND:
                return labels
    return []
