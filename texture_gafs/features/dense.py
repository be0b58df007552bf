"""Features of every pixel, from its surroundings at several scales. A number in a name is a Gaussian's sigma."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from texture_gafs.errors import InputError
from texture_gafs.features import colour
from texture_gafs.features.bank import band_pairs
from texture_gafs.features.catalogue import DIRECTIONS
from texture_gafs.features.meanings import WAYS
from texture_gafs.features.planes import Planes, Recipe, radius
from texture_gafs.image import GREY, RGB, Image

_WIDEST = 16
_FILLING = 4
_NOISE = np.float32(0.5)  # grey levels added to a divisor, so that a flat area gives 0
_OF_EACH_BAND = ("smooth_0", "smooth_1", "smooth_4", "smooth_16", "detail_1", "deviation_2", "deviation_8")
_MOST_BANDS_IN_FULL = 16


class Dense(NamedTuple):
    """`reach` is how many pixels away it looks, and `cost` about its time, where the least takes 1."""

    recipe: Recipe
    reach: int
    cost: float
    meaning: str
    source: tuple[str, ...] = ()  # a band, two for their normalised difference, or none for grey


def _smooth(planes: Planes, sigma: float) -> np.ndarray:
    return planes.blur(planes.values, sigma)


def _detail(planes: Planes, sigma: float, around: float) -> np.ndarray:
    return planes.get(_smooth, sigma) - planes.get(_smooth, around)


def _deviation(planes: Planes, sigma: float) -> np.ndarray:
    squares = planes.blur(np.square(planes.values - np.float32(128)), sigma)
    return np.sqrt(np.maximum(squares - np.square(planes.get(_smooth, sigma) - np.float32(128)), 0))


def _ratio(planes: Planes, part: Recipe, whole: Recipe) -> np.ndarray:
    return planes.get(*part) / (np.abs(planes.get(*whole)) + _NOISE)


def _slope(planes: Planes, sigma: float, down: int, across: int) -> np.ndarray:
    return planes.around(np.subtract, planes.get(_smooth, sigma), down, across) * np.float32(0.5)


def _gradient(planes: Planes, sigma: float) -> np.ndarray:
    return np.sqrt(np.square(planes.get(_slope, sigma, 0, 1)) + np.square(planes.get(_slope, sigma, 1, 0)))


def _eigenvalues(across: np.ndarray, down: np.ndarray, mixed: np.ndarray) -> np.ndarray:
    mean, gap = (across + down) * np.float32(0.5), (across - down) * np.float32(0.5)
    root = np.sqrt(np.square(gap) + np.square(mixed))
    return np.array([mean + root, mean - root])


def _hessian(planes: Planes, sigma: float) -> np.ndarray:
    smooth, step = planes.get(_smooth, sigma), max(int(sigma) // 2, 1)
    across, down, rising, falling = (planes.around(np.add, smooth, step * a, step * b) for a, b in DIRECTIONS.values())
    twice = smooth + smooth
    return _eigenvalues(across - twice, down - twice, (falling - rising) * np.float32(0.25)) * np.float32(
        (sigma / step) ** 2
    )


def _tensor(planes: Planes, sigma: float) -> np.ndarray:
    across, down = (planes.get(_slope, sigma / 4, *way) for way in ((0, 1), (1, 0)))
    products = (planes.blur(one * other, sigma) for one, other in ((across, across), (down, down), (across, down)))
    return np.sqrt(np.maximum(_eigenvalues(*products), 0))


def _part(planes: Planes, recipe: Recipe, position: int) -> np.ndarray:
    return planes.get(*recipe)[position]


def _hat(planes: Planes, reach: int, is_dark: bool) -> np.ndarray:
    first, second = (np.maximum, np.minimum) if is_dark else (np.minimum, np.maximum)
    smooth = planes.get(_smooth, 1)
    return np.abs(planes.extreme(second, planes.extreme(first, smooth, reach), reach) - smooth)


def _pooled(planes: Planes, recipe: Recipe, sign: int, sigma: float) -> np.ndarray:
    """The local mean of a plane's size or, given a sign, of its part with that sign."""
    plane = planes.get(*recipe)
    return planes.blur(np.maximum(plane * np.float32(sign), 0) if sign else np.abs(plane), sigma)


def _dissimilarity(planes: Planes, step: int, down: int, across: int, sigma: float) -> np.ndarray:
    return planes.blur(np.abs(planes.around(np.subtract, planes.values, step * down, step * across)), sigma)


def _mean(planes: Planes, *recipes: Recipe) -> np.ndarray:
    return sum((planes.get(*each) for each in recipes[1:]), planes.get(*recipes[0])) / np.float32(len(recipes))


def _filters() -> Iterator[tuple[str, Dense]]:
    for sigma in (0, 1, 2, 4, 8, _WIDEST):
        yield (
            f"smooth_{sigma}",
            Dense((_smooth, sigma), radius(sigma), 1 + sigma / 8, f"brightness, blurred by {sigma}"),
        )
    for sigma in (1, 2, 4, 8):
        around, reach = min(4 * sigma, _WIDEST), radius(sigma) + sigma
        yield (
            f"detail_{sigma}",
            Dense(
                (_detail, sigma, around),
                radius(around),
                3,
                f"how much brighter a spot of size {sigma} is than its surroundings",
            ),
        )
        yield f"gradient_{sigma}", Dense((_gradient, sigma), reach, 3, f"steepness of edges, blurred by {sigma}")
        for position, (name, kind) in enumerate(
            (("max", "dark line or spot"), ("min", "bright line (negative) or dark spot (positive)"))
        ):
            yield (
                f"hessian_{name}_{sigma}",
                Dense((_part, (_hessian, sigma), position), reach, 5, f"strength of a {kind} of size {sigma}"),
            )
    for sigma in (2, 4, 8, _WIDEST):
        yield (
            f"deviation_{sigma}",
            Dense((_deviation, sigma), radius(sigma), 3 + sigma / 4, f"how much the brightness varies within {sigma}"),
        )
    for sigma in (2, 4, 12):
        reach, parts = (
            radius(sigma) + radius(sigma / 4) + 1,
            [(_part, (_tensor, sigma), position) for position in (0, 1)],
        )
        yield (
            f"tensor_max_{sigma}",
            Dense(parts[0], reach, 8, f"strength of edges in their main direction, within {sigma}"),
        )
        yield (
            f"tensor_min_{sigma}",
            Dense(parts[1], reach, 8, f"strength of edges across their main direction, within {sigma}"),
        )
        yield (
            f"isotropy_{sigma}",
            Dense((_ratio, parts[1], parts[0]), reach, 8, f"how evenly edges run in all directions, within {sigma}"),
        )
    for reach, (name, kind) in product((2, 4, 8), (("top_hat", "bright"), ("black_hat", "dark"))):
        meaning = f"height of {kind} marks narrower than {2 * reach + 1} pixels"
        yield f"{name}_{reach}", Dense((_hat, reach, kind == "dark"), 2 * reach + radius(1), 6, meaning)


def _textures(filters: dict[str, Dense]) -> Iterator[tuple[str, Dense]]:
    for sigma in (4, 12):
        for step in (1, 3):
            ways, reach = (
                {way: (_dissimilarity, step, *each, sigma) for way, each in DIRECTIONS.items()},
                radius(sigma) + step,
            )
            mean, meaning = (_mean, *ways.values()), f"mean difference of pixels {2 * step} apart, within {sigma}"
            yield f"dissimilarity{2 * step}_{sigma}", Dense(mean, reach, 8, meaning)
            for way, recipe in ways.items():
                yield (
                    f"direction_{way}{2 * step}_{sigma}",
                    Dense(
                        (_ratio, recipe, mean),
                        reach,
                        9,
                        f"{meaning}, going {WAYS[way]}, as a multiple of that in any direction",
                    ),
                )
        for name, sign, kind in (
            ("hessian_max", 1, "dark lines"),
            ("hessian_min", -1, "bright lines"),
            ("detail", 0, "detail"),
        ):
            for size in (1, 2):
                base, stem = filters[f"{name}_{size}"], kind.replace(" ", "_")
                meaning = f"amount of {kind} of size {size}, within {sigma}"
                yield (
                    f"{stem}{size}_{sigma}",
                    Dense((_pooled, base.recipe, sign, sigma), base.reach + radius(sigma), base.cost + 2, meaning),
                )


def _catalogue() -> dict[str, Dense]:
    found = dict(_filters())
    found |= _textures(found)
    # Lighting varies, so the telling ones are also offered as multiples of what is usual around them.
    marks = [name for name in found if name.startswith(("detail_", "hessian_", "black_hat", "top_hat"))]
    ratios = [(f"{name}_rel", name, "dissimilarity2_12", "roughness") for name in marks if not name.endswith("_8")]
    ratios += [
        (f"{name}_vs_mean", name, "smooth_16", "brightness") for name in marks if name.startswith(("detail", "black"))
    ]
    ratios += [
        (f"{name}_vs_mean", name, "smooth_16", "brightness")
        for name in ("deviation_4", "deviation_16", "dissimilarity2_12")
    ]
    ratios += [
        (f"{name}_rel", name, "deviation_16", "contrast")
        for name in found
        if name[:4] in ("diss", "dark", "brig") and name.endswith("_12")
    ]
    for name, part, whole, word in ratios:
        one, other = found[part], found[whole]
        recipe, reach = (_ratio, one.recipe, other.recipe), max(one.reach, other.reach)
        found[name] = Dense(recipe, reach, one.cost + other.cost / 2, f"{one.meaning}, for the {word} around")
    return found


_CATALOGUE = _catalogue()


def dense_bank(bands: tuple[str, ...]) -> dict[str, Dense]:
    """Those of grey, and a few of each band and of each pair's normalised difference."""
    found = dict(_CATALOGUE)
    for band, name in product(
        () if bands == GREY else bands, _OF_EACH_BAND[: None if len(bands) <= _MOST_BANDS_IN_FULL else 2]
    ):
        found[f"{band}_{name}"] = _CATALOGUE[name]._replace(
            source=(band,), meaning=f"{_CATALOGUE[name].meaning}, in {band}"
        )
    for (one, other), sigma in product(band_pairs(bands), (1, 4)):
        meaning = f"excess of {one} over {other}, blurred by {sigma}"
        found[f"nd_{one}_{other}_{sigma}"] = _CATALOGUE[f"smooth_{sigma}"]._replace(
            source=(one, other), meaning=meaning
        )
    return found


def look_up_dense(names: Sequence[str], bands: tuple[str, ...]) -> list[Dense]:
    bank = dense_bank(RGB if bands == GREY else bands)
    for name in (name for name in names if name not in bank):
        raise InputError(f"There is no feature of pixels named {name!r}.")
    return [bank[name] for name in names]


def mirrored(image: Image, rows: range, columns: range) -> Image:
    """A window that may reach past the edges, where the image is mirrored."""

    def window(array: np.ndarray) -> np.ndarray:
        spans = list(zip((rows, columns), image.size, strict=True))
        inside = array[tuple(slice(max(span.start, 0), span.stop) for span, _ in spans)]
        padding = [(max(-span.start, 0), max(span.stop - length, 0)) for span, length in spans]
        return np.pad(inside, padding + [(0, 0)] * (array.ndim - 2), mode="symmetric") if np.any(padding) else inside

    return Image(window(image.pixels), image.bands, None if image.valid is None else window(image.valid), image.ranges)


def compute_dense(window: Image, features: Sequence[Dense], margin: int) -> np.ndarray:
    """Features × rows × columns, in float32, of all but a margin that is at least their reach.

    A pixel that is left out is filled from those around it, or else with mid-grey.
    """
    out = np.empty((len(features), *(length - 2 * margin for length in window.size)), np.float32)
    for source in dict.fromkeys(each.source for each in features):
        with np.errstate(all="ignore"):
            is_pair = len(source) == 2
            planes = Planes(
                colour.normalised_difference(window, *source) if is_pair else colour.plane(window, *source or [None])
            )
            if window.valid is not None:
                counts = planes.flat(window.valid)
                known, faint = np.where(counts > 0, planes.values, np.float32(0)), np.float32(1e-4)
                filling = (planes.blur(known, _FILLING) + faint * (0 if is_pair else 128)) / (
                    planes.blur(counts, _FILLING) + faint
                )
                planes.values = np.where(counts > 0, known, filling)
            for position, each in enumerate(features):
                if each.source == source:
                    out[position] = planes.image(planes.get(*each.recipe), margin)
    return out


def reach_of(features: Sequence[Dense], image: Image) -> int:
    return max(each.reach for each in features) + (0 if image.valid is None else radius(_FILLING))
