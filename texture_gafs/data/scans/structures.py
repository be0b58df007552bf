"""The one rule that chooses a structure among the outlines of a file, and its voxels in a volume of labels."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from texture_gafs.data.scans.stored import StoredVolume, Structure
from texture_gafs.datatypes.volume import Box, bounding_box
from texture_gafs.errors import InputError, listed

_MOST_LABELS = 255
_LONGEST_NAME = 64  # as in DICOM


def title_of(structure: Structure) -> str:
    """A damaged name may run on into the rest of the header, so it ends at the first sign of that."""
    name = structure.name.strip()
    end = next((position for position, letter in enumerate(name) if not letter.isprintable()), _LONGEST_NAME)
    return name[: min(end, _LONGEST_NAME)] or ("" if structure.number is None else f"{structure.number:g}")


def label_in(roi: str | None) -> int | None:
    """A table's column with an empty cell is saved as 1.0, 2.0."""
    found = re.fullmatch(r"(\d+)(\.0+)?", (roi or "").strip())
    return int(found[1]) if found else None


def matching(structures: Sequence[Structure], roi: str | None) -> list[Structure]:
    """By the whole name, in any case; else by the label; else, if `roi` ends with *, by the start of a drawn one's."""
    if roi is None:
        return list(structures)
    wanted = roi.strip().removesuffix("*")
    tests = [
        lambda each: each.name.strip() == wanted,
        lambda each: each.name.strip().casefold() == wanted.casefold(),
        lambda each: each.number is not None and each.number == label_in(roi),
    ]
    if roi.strip().endswith("*"):
        tests.append(lambda each: not each.is_empty and each.name.strip().casefold().startswith(wanted.casefold()))
    return next(filter(None, (list(filter(test, structures)) for test in tests)), [])


def chosen(structures: Sequence[Structure], roi: str | None) -> Structure:
    found = matching(structures, roi)
    if len(found) == 1:
        return found[0]
    names = listed(list(map(title_of, structures)), 30) or "none"
    if roi in (None, "*"):
        raise InputError(f"choose one of its structures with --roi: {names}.")
    raise InputError(f"{len(found) or 'none'} of its structures have the name {roi!r}. Choose one with --roi: {names}.")


def check_filled(mask: np.ndarray, structure: Structure) -> None:
    if not mask.any():
        raise InputError(f"its structure {title_of(structure)} is empty.")


def _labels_in(values: np.ndarray) -> list[Structure]:
    """Values from 0 to 1 are shares of a voxel in one outline."""
    inside = values[values >= 0.5]
    if not inside.size:
        raise InputError("the outline is empty.")
    if inside.max() <= max(inside.min(), 1):
        return [Structure("", max(float(inside.max()), 1))]
    numbers = np.unique(inside)
    if len(numbers) > _MOST_LABELS:
        raise InputError("it has too many values for an outline. Were the scan and the outline swapped?")
    return [Structure("", float(number)) for number in numbers]


def labelled_voxels(labels: StoredVolume, roi: str | None) -> tuple[np.ndarray, Box, str]:
    """A structure's mask, the box of the volume that it fills, and its name."""
    structure = chosen(labels.structures, roi) if labels.structures else None
    if labels.voxels.ndim == 4 and structure is not None:
        labels = replace(labels, voxels=labels.voxels[..., structure.layer])
    box = bounding_box(labels.voxels) if labels.intercept == 0 else tuple(map(slice, (0, 0, 0), labels.shape))
    values = labels.voxels[box] if (labels.slope, labels.intercept) == (1, 0) else labels.values(box).round(3)
    name = None if structure is None else title_of(structure)
    if structure is None:
        structures = _labels_in(values)
        # A file of one outline that has no name is whichever structure it is given for.
        if len(structures) == 1 and label_in(roi) is None:
            return values >= 0.5, box, ""
        structure = chosen(structures, roi)
    mask = values == structure.number
    check_filled(mask, structure)
    own_box = bounding_box(mask)
    box = tuple(slice(outer.start + own.start, outer.start + own.stop) for outer, own in zip(box, own_box, strict=True))
    return mask[own_box], box, name or f"label {title_of(structure)}"
