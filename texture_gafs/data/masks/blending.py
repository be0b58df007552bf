"""Tell the colours that were drawn from those that smoothing, resizing or JPEG blended, and undo the blending."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter, minimum_filter

from texture_gafs.data.files.limits import check_limit
from texture_gafs.data.masks.drawing import Drawing

_LEAST_FLAT_SHARE = 0.25  # of a colour's pixels, if it fills areas and does not just line their edges
_FEWEST_BLENDS = 3  # one or two thin values are more likely outlines
_JPEG_ERROR = 32  # how far JPEG may move a flat area's value
_RINGING = 0.25  # of the span of the drawn colours: how far a filter may overshoot them
_EDGE_WIDTH = 9  # pixels within which a blend's sources are looked for
_MOST_THIN_CLASSES = 8


class Tally(NamedTuple):
    """For each colour: its pixels, those among equal neighbours, and those between a darker and a brighter one."""

    colours: np.ndarray
    n_pixels: np.ndarray
    n_flat: np.ndarray
    n_between: np.ndarray
    is_lossy: bool


def flat_pixels(values: np.ndarray) -> np.ndarray:
    """The pixels that equal all eight neighbours."""
    padded = np.pad(values, 1, mode="edge")
    across = (padded[:, :-2] == padded[:, 1:-1]) & (padded[:, 2:] == padded[:, 1:-1])
    return across[:-2] & across[1:-1] & across[2:] & (padded[:-2, 1:-1] == values) & (padded[2:, 1:-1] == values)


def _between_pixels(drawing: Drawing) -> np.ndarray:
    """A blend lies between a darker and a brighter neighbour. A stroke on a background does not."""
    if len(drawing.colours) < 3:
        return np.zeros(drawing.codes.shape, bool)
    brightness = drawing.colours.sum(axis=1).astype(np.float32)[drawing.codes]
    return (minimum_filter(brightness, 3) < brightness) & (brightness < maximum_filter(brightness, 3))


def tally_of(drawing: Drawing) -> Tally:
    def count(is_counted: np.ndarray) -> np.ndarray:
        return np.bincount(drawing.codes[is_counted] + 1, minlength=len(drawing.colours) + 1)[1:]

    n_pixels = drawing.counts()
    n_flat = count(flat_pixels(drawing.codes))
    is_kept = n_pixels > 0
    if drawing.is_lossy:  # of its thousands of colours, only the flat ones and the extremes can have been drawn
        is_extreme = np.isin(np.arange(len(n_pixels)), [drawing.colours.argmin(axis=0), drawing.colours.argmax(axis=0)])
        is_kept &= (n_flat > 0) | is_extreme
    n_between = count(_between_pixels(drawing))
    return Tally(drawing.colours[is_kept], n_pixels[is_kept], n_flat[is_kept], n_between[is_kept], drawing.is_lossy)


def total_of(tallies: Sequence[Tally]) -> Tally:
    colours, places = np.unique(np.concatenate([each.colours for each in tallies]), axis=0, return_inverse=True)

    def add_up(counts: list[np.ndarray]) -> np.ndarray:
        return np.bincount(places.ravel(), np.concatenate(counts), len(colours))

    return Tally(
        colours=colours,
        n_pixels=add_up([each.n_pixels for each in tallies]),
        n_flat=add_up([each.n_flat for each in tallies]),
        n_between=add_up([each.n_between for each in tallies]),
        is_lossy=any(each.is_lossy for each in tallies),
    )


def _is_blurred(tally: Tally, is_filling: np.ndarray) -> bool:
    """Whether the colours that fill no area are blends, and not thin strokes or small numbered objects."""
    if np.count_nonzero(~is_filling) < _FEWEST_BLENDS or not is_filling.any():
        return False
    brightness = tally.colours.sum(axis=1)
    is_doubted = ~is_filling & (brightness.min() < brightness) & (brightness < brightness.max())
    return bool(tally.n_between[is_doubted].sum() > tally.n_pixels[is_doubted].sum() / 2)


def _distance_from_blends(colours: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """How far each colour lies from the nearest blend of two drawn ones."""
    distances = np.full(len(colours), np.inf)
    for one, other in combinations_with_replacement(drawn, 2):
        step = other - one
        shares = np.clip((colours - one) @ step / (step @ step or 1), 0, 1)
        distances = np.minimum(distances, np.abs(colours - one - shares[:, None] * step).max(axis=1))
    return distances


def drawn_colours(tally: Tally, known: Sequence[np.ndarray] = ()) -> np.ndarray | None:
    """The colours that were drawn, with those `known` already, or None if nothing was blended."""
    is_filling = tally.n_flat >= _LEAST_FLAT_SHARE * tally.n_pixels
    if not len(tally.colours) or not (tally.is_lossy or _is_blurred(tally, is_filling)):
        return None
    error = _JPEG_ERROR if tally.is_lossy else 0
    drawn = list(known)
    for position in np.argsort(-tally.n_flat, kind="stable"):
        colour = tally.colours[position]
        if not drawn or (is_filling[position] and np.abs(colour - drawn).max(axis=1).min() > error):
            drawn.append(colour)
            check_limit("classes", len(drawn), "The masks")
    # A thin line fills nothing, but no blend of the other colours explains it.
    for _ in range(_MOST_THIN_CLASSES if len(drawn) < 50 else 0):
        distances = _distance_from_blends(tally.colours, np.array(drawn))
        if distances.max() <= error + _RINGING * np.ptp(drawn, axis=0).max():
            break
        drawn.append(tally.colours[distances.argmax()])
    found = np.array(drawn)
    if tally.is_lossy:  # JPEG seldom gives back pure black or a full channel
        found = np.where(found <= _JPEG_ERROR / 8, 0, np.where(found >= 255 - _JPEG_ERROR / 8, 255, found))
    return np.unique(found, axis=0)


def _nearest_nearby(drawing: Drawing, nearest: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """At an edge, the nearest of the colours that fill an area nearby: half way from 0 to 10 is not the class 6."""
    is_core = flat_pixels(nearest)
    is_exact = (distances.min(axis=1) == 0)[drawing.codes] & ~_between_pixels(drawing)
    best = np.full(nearest.shape, np.inf, np.float32)
    n_nearby = np.zeros(nearest.shape, np.uint16)
    chosen = nearest.copy()
    for code in np.unique(nearest[is_core]):
        is_nearby = maximum_filter(is_core & (nearest == code), _EDGE_WIDTH)
        distance = np.where(is_nearby, distances[:, code].astype(np.float32)[drawing.codes], np.inf)
        chosen[distance < best] = code
        best = np.minimum(best, distance)
        n_nearby += is_nearby
    return np.where(is_core | is_exact | (n_nearby < 2), nearest, chosen)


def unblended(drawing: Drawing, drawn: np.ndarray | None) -> Drawing:
    """With each pixel in one of the `drawn` colours."""
    if drawn is None or drawing.names:
        return drawing
    targets = drawn.copy()
    if len(drawn) == 2 and not drawn[0].any():
        # A thin mark with soft edges never reaches the full colour, so it is cut half way up to its own peak.
        peak = drawing.colours[drawing.colours.sum(axis=1).argmax()]
        if _JPEG_ERROR * drawing.is_lossy < peak.max() < drawn[1].max():
            targets[1] = peak
    distances = np.square(drawing.colours[:, None] - targets).sum(axis=2)
    codes = distances.argmin(axis=1).astype(np.int32)[drawing.codes]
    if len(drawn) > 2:
        codes = _nearest_nearby(drawing, codes, distances)
    return replace(drawing, codes=np.where(drawing.codes < 0, -1, codes), colours=drawn)


def sharpened(drawing: Drawing) -> Drawing:
    """`unblended` on the evidence of this drawing alone."""
    return drawing if drawing.names else unblended(drawing, drawn_colours(tally_of(drawing)))
