"""Masks and label images, whose values stand for classes although smoothing or JPEG may have blurred them."""

import os
from collections import Counter
from collections.abc import Container, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from texture_gafs.errors import InputError
from texture_gafs.image import RGB, Image
from texture_gafs.io.images import open_image
from texture_gafs.io.limits import check_limit

_LOSSY = (".jpg", ".jpeg", ".jpe", ".jfif", ".webp")
_LEAST_FLAT_SHARE = 0.25  # of a value's pixels, if it fills areas and does not just line their edges
_LEAST_BLURRED_VALUES = 3
_JPEG_ERROR = 32  # how far JPEG may move a flat area's value


def _flat(values: np.ndarray) -> np.ndarray:
    """The pixels that equal all eight neighbours."""
    padded = np.pad(values, 1, mode="edge")
    across = (padded[:, :-2] == padded[:, 1:-1]) & (padded[:, 2:] == padded[:, 1:-1])
    return across[:-2] & across[1:-1] & across[2:] & (padded[:-2, 1:-1] == values) & (padded[2:, 1:-1] == values)


def _is_blurred(codes: np.ndarray, colours: np.ndarray, is_filling: np.ndarray) -> bool:
    """Whether the values that fill no area are blends, and not thin strokes or small numbered objects."""
    if (~is_filling).sum() < _LEAST_BLURRED_VALUES:
        return False
    from scipy.ndimage import maximum_filter, minimum_filter

    # A blend lies between a darker and a brighter neighbour. A stroke on a background does not.
    brightness = colours.sum(axis=1).astype(np.float32)[codes]
    is_between = (minimum_filter(brightness, 3) < brightness) & (brightness < maximum_filter(brightness, 3))
    is_numbering = colours.shape[1] == 1 and np.ptp(colours) < min(len(colours) + 1, 128)
    is_doubted = ~is_filling[codes] & (brightness.min() < brightness) & (brightness < brightness.max())
    return bool(is_doubted.any() and is_between[is_doubted].mean() > 0.5 and not is_numbering)


def _drawn_values(codes: np.ndarray, colours: np.ndarray, is_lossy: bool) -> np.ndarray:
    """Positions in `colours` of those that were drawn, as against blended."""
    counts = np.bincount(codes.ravel(), minlength=len(colours))
    n_flat = np.bincount(codes[_flat(codes)], minlength=len(colours))
    is_filling = n_flat >= _LEAST_FLAT_SHARE * np.maximum(counts, 1)
    if not (is_lossy or _is_blurred(codes, colours, is_filling)):
        return np.arange(len(colours))
    drawn: list[int] = []
    for position in np.argsort(-n_flat, kind="stable")[: max(is_filling.sum(), 1) * 8]:
        is_new = all(np.abs(colours[position] - colours[other]).max() > _JPEG_ERROR * is_lossy for other in drawn)
        if not drawn or (is_filling[position] and is_new):
            drawn.append(position)
    # A thin line fills nothing, but still holds the value that lies farthest from the rest.
    distance = np.abs(colours[:, None] - colours[drawn]).max(axis=2).min(axis=1)
    if len(drawn) == 1 and distance.max() > _JPEG_ERROR * is_lossy:
        drawn.append(int(distance.argmax()))
    return np.array(drawn)


def _classes(image: Image, path: str | os.PathLike[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's position among the values that were drawn, or −1, and those values (classes × bands), in order."""
    if image.is_multiband and len(image.bands) != 3:
        raise InputError(f"{path} has {len(image.bands)} bands, but a mask or label image is grey or RGB.")
    pixels = np.nan_to_num(image.pixels, posinf=0, neginf=0) if image.pixels.dtype.kind == "f" else image.pixels
    keys = pixels[..., 0] if pixels.shape[2] == 1 else pixels @ np.array([2.0**32, 2.0**16, 1])
    codes, found = pd.factorize(keys.ravel(), sort=True)
    codes, colours = codes.astype(np.int32).reshape(keys.shape), np.empty((len(found), pixels.shape[2]))
    colours[codes] = pixels
    drawn = np.sort(_drawn_values(codes, colours, Path(path).suffix.lower() in _LOSSY))
    if len(drawn) < len(colours):
        check_limit("classes", len(drawn), path)
        codes = np.square(colours[:, None] - colours[drawn]).sum(axis=2).argmin(axis=1).astype(np.int32)[codes]
    return codes if image.valid is None else np.where(image.valid, codes, -1), colours[drawn]


def read_labels(path: str | os.PathLike[str]) -> tuple[np.ndarray, list[str]]:
    """Each pixel's class (−1 if transparent, NaN or no-data), and the classes: numbers, or colours as #rrggbb."""
    codes, colours = _classes(open_image(path, keep_palette=True), path)
    present = np.flatnonzero(np.bincount(codes[codes >= 0], minlength=len(colours)))
    check_limit("classes", len(present), path)
    names = [
        "#{:02x}{:02x}{:02x}".format(*map(int, colour)) if len(colour) == len(RGB) else f"{colour[0]:.10g}"
        for colour in colours[present]
    ]
    return np.where(codes >= 0, np.searchsorted(present, codes), -1), names


def read_objects(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's position among a mask's values that are not black, or −1, and those values."""
    codes, colours = _classes(open_image(path), path)
    is_object = np.abs(colours).max(axis=1) > _JPEG_ERROR * (path.suffix.lower() in _LOSSY)
    return np.append(np.where(is_object, is_object.cumsum() - 1, -1), -1)[codes], colours[is_object]


def apply_mask(image: Image, path: object, mask_path: Path | None) -> Image:
    """Leave out the pixels that are black or transparent in the mask."""
    if mask_path is None:
        return image
    inside = read_objects(mask_path)[0] >= 0
    if inside.shape != image.size:
        raise InputError(f"The mask {mask_path} is not the size of {path}.")
    if not inside.any():
        raise InputError(f"The mask {mask_path} leaves out every pixel.")
    return image.within(inside)


def looks_like_a_mask(image: Image) -> bool:
    """Nearly all of it is flat, as no photograph is."""
    middle = image.pixels[len(image) // 2, :, 0]
    if image.is_multiband or np.mean(middle[1:] == middle[:-1]) < 0.3:  # most photographs end here
        return False
    return bool(_flat(image.pixels[..., 0]).mean() > 0.6)


def _classes_of(names: list[str], soft: Container[str]) -> dict[str, str]:
    """For each value in a set of label images, its class, in order.

    A thin mark with soft edges never reaches full white, so a `soft` value among masks of 0 and 255 is 255.
    """
    if any(name.startswith("#") for name in names):
        return {name: name for name in sorted(set(names))}
    is_binary = set(names) - {name for name in names if name in soft} <= {"0", "255"} and "255" in names
    return {name: "255" if is_binary and name != "0" else name for name in sorted(set(names), key=float)}


def values_in(paths: list[Path], known: Sequence[str] = ()) -> dict[str, str]:
    """The class of each value in some label images, beside the classes that are `known` already."""
    found = [read_labels(path)[1] for path in paths]
    odd = [
        (path, names[-1]) for path, names in zip(paths, found, strict=True) if len(names) == 2 and names[-1] != "255"
    ]
    has_white = any("255" in names for names in (*found, known))
    is_soft = [
        (name, len(np.unique(open_image(path, keep_palette=True).pixels)) > 2) for path, name in odd if has_white
    ]
    sharp = (
        {name for name, soft in is_soft if not soft}
        | {name for names in found if len(names) != 2 for name in names}
        | set(known)
    )
    soft = {
        name
        for name, count in Counter(name for name, _ in is_soft).items()
        if name not in sharp and count <= len(paths) / 10 + 1
    }
    return _classes_of([*known, *(name for names in found for name in names)], soft)
