"""A mask that was made by painting on a copy of its picture."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from texture_gafs.data.images.reading import open_image
from texture_gafs.data.masks.drawing import Drawing
from texture_gafs.errors import InputError

_MOST_PAINTS = 32  # a mask with more colours may show its picture
_LEAST_COPIED = 0.02  # of the pixels; by chance one in 256 is equal
_LEAST_TEXTURED = 0.2
_LEAST_AGREEMENT = 0.5


def _follows(mask: np.ndarray, picture: np.ndarray) -> bool:
    """Whether much of a mask's brightness rises and falls with the picture's, from one pixel to the next."""
    own, other = (np.sign(np.diff(each.mean(axis=2), axis=1)) for each in (mask, picture))
    changes = (own != 0) & (other != 0)
    return bool(changes.mean() > _LEAST_TEXTURED and (own * other)[changes].mean() > _LEAST_AGREEMENT)


def without_picture(drawing: Drawing, path: Path, picture: Path) -> Drawing:
    """With black wherever the picture still shows. Any other mask stays as it is."""
    if len(drawing.colours) <= _MOST_PAINTS:
        return drawing
    pixels = open_image(picture).pixels
    if pixels.shape[:2] != drawing.codes.shape or pixels.shape[2] not in (1, 3):
        return drawing
    mask = drawing.colours.astype(np.float32)[drawing.codes]
    is_copy = (mask == pixels).all(axis=2) & (drawing.codes >= 0)
    n_copied = np.bincount(drawing.codes[is_copy], minlength=len(drawing.colours))
    is_overpainted = np.sort(n_copied)[: -_MOST_PAINTS // 4].sum() >= _LEAST_COPIED * is_copy.size
    if not is_overpainted and not _follows(mask, pixels):
        return drawing
    is_paint = drawing.counts() > n_copied
    if np.count_nonzero(is_paint) > _MOST_PAINTS or not drawing.colours[is_paint].any(axis=1).all():
        raise InputError(
            f"The mask {path} shows its picture, and the paint cannot be told from that. Save the paint alone, or "
            "paint in solid colours other than black and save as PNG."
        )
    code_of = np.append(is_paint.cumsum(), -1).astype(np.int32)
    colours = np.vstack([np.zeros(3), drawing.colours[is_paint]])
    return replace(drawing, codes=np.where(is_copy, 0, code_of[drawing.codes]), colours=colours, indices={})
