"""Features of every pixel, from its surroundings at several scales. A number in a name is a Gaussian's sigma."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from texture_gafs.datatypes.image import GREY, RGB, Image
from texture_gafs.errors import InputError
from texture_gafs.features import colour_spaces
from texture_gafs.features.bank import band_pairs
from texture_gafs.features.feature import DIRECTIONS, Meaning, direction_in_words
from texture_gafs.features.planes import Planes, Recipe, radius

_WIDEST = 16
_FILLING = 4  # the sigma over which a pixel that is left out takes its neighbours' mean
_NOISE = np.float32(0.5)  # grey levels added to a divisor, so that a flat area gives 0
_OF_EACH_BAND = ("smooth_0", "smooth_1", "smooth_4", "smooth_16", "detail_1", "deviation_2", "deviation_8")
_MOST_BANDS_IN_FULL = 16


class Dense(NamedTuple):
    """`reach` is how many pixels away it looks, and `cost` about its time, where the least takes 1."""

    recipe: Recipe
    reach: int
    cost: float
    meaning: Meaning
    source: tuple[str, ...] = ()  # a band, two for their normalised difference, or none for grey


def _smooth(planes: Planes, sigma: float) -> np.ndarray:
    return planes.blur(planes.values, sigma)


def _detail(planes: Planes, sigma: float, around: float) -> np.ndarray:
    return planes.get(_smooth, sigma) - planes.get(_smooth, around)


def _deviation(planes: Planes, sigma: float) -> np.ndarray:
    squares = planes.blur(np.square(planes.values - np.float32(128)), sigma)
    return np.sqrt(np.maximum(squares - np.square(planes.get(_smooth, sigma) - np.float32(128)), 0))


def _ratio(planes: Planes, part: Recipe, whole: Recipe) -> np.ndarray:
    divisor = np.abs(planes.get(*whole))
    divisor += _NOISE
    return np.divide(planes.get(*part), divisor, out=divisor)


def _slope(planes: Planes, sigma: float, down: int, across: int) -> np.ndarray:
    return planes.around(np.subtract, planes.get(_smooth, sigma), down, across) * np.float32(0.5)


def _gradient(planes: Planes, sigma: float) -> np.ndarray:
    return np.sqrt(np.square(planes.get(_slope, sigma, 0, 1)) + np.square(planes.get(_slope, sigma, 1, 0)))


def _eigenvalues(across: np.ndarray, down: np.ndarray, mixed: np.ndarray) -> np.ndarray:
    """The larger and the smaller. The arguments are overwritten, since new planes would fall out of the cache."""
    out = np.empty((2, len(across)), np.float32)
    mean = np.add(across, down, out=out[1])
    mean *= np.float32(0.5)
    gap = np.subtract(across, down, out=across)
    gap *= np.float32(0.5)
    root = np.square(gap, out=gap)
    root += np.square(mixed, out=mixed)
    np.sqrt(root, out=root)
    np.add(mean, root, out=out[0])
    mean -= root
    return out


def _hessian(planes: Planes, sigma: float) -> np.ndarray:
    smooth = planes.get(_smooth, sigma)
    step = max(int(sigma) // 2, 1)
    across, down, rising, falling = (planes.around(np.add, smooth, step * a, step * b) for a, b in DIRECTIONS.values())
    mixed = np.subtract(falling, rising, out=falling)
    mixed *= np.float32(0.25)
    twice = np.add(smooth, smooth, out=rising)
    across -= twice
    down -= twice
    eigenvalues = _eigenvalues(across, down, mixed)
    eigenvalues *= np.float32((sigma / step) ** 2)
    return eigenvalues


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
    differences = planes.around(np.subtract, planes.values, step * down, step * across)
    return planes.blur(np.abs(differences, out=differences), sigma)


def _mean(planes: Planes, *recipes: Recipe) -> np.ndarray:
    total = planes.get(*recipes[0]) + planes.get(*recipes[1])
    for recipe in recipes[2:]:
        total += planes.get(*recipe)
    total /= np.float32(len(recipes))
    return total


def _filters() -> Iterator[tuple[str, Dense]]:
    for sigma in (0, 1, 2, 4, 8, _WIDEST):
        meaning = Meaning(f"Gaussian-smoothed intensity, sigma {sigma}" if sigma else "intensity of the pixel itself")
        yield f"smooth_{sigma}", Dense((_smooth, sigma), radius(sigma), 1 + sigma / 8, meaning)
    for sigma in (1, 2, 4, 8):
        around = min(4 * sigma, _WIDEST)
        meaning = Meaning(f"difference of Gaussians, sigma {sigma} and {around}", "a bright spot")
        yield f"detail_{sigma}", Dense((_detail, sigma, around), radius(around), 3, meaning)
        reach = radius(sigma) + sigma
        meaning = Meaning(f"gradient magnitude, sigma {sigma}", "a steep edge")
        yield f"gradient_{sigma}", Dense((_gradient, sigma), reach, 3, meaning)
        meaning = Meaning(f"larger Hessian eigenvalue, sigma {sigma}", "a dark line or spot")
        yield f"hessian_max_{sigma}", Dense((_part, (_hessian, sigma), 0), reach, 5, meaning)
        meaning = Meaning(f"smaller Hessian eigenvalue, sigma {sigma}", "a dark spot, and low for a bright line")
        yield f"hessian_min_{sigma}", Dense((_part, (_hessian, sigma), 1), reach, 5, meaning)
    for sigma in (2, 4, 8, _WIDEST):
        meaning = Meaning(f"local standard deviation, sigma {sigma}", "strong contrast")
        yield f"deviation_{sigma}", Dense((_deviation, sigma), radius(sigma), 3 + sigma / 4, meaning)
    for sigma in (2, 4, 12):
        reach = radius(sigma) + radius(sigma / 4) + 1
        larger = (_part, (_tensor, sigma), 0)
        smaller = (_part, (_tensor, sigma), 1)
        meaning = Meaning(f"larger structure-tensor eigenvalue, sigma {sigma}", "strong edges")
        yield f"tensor_max_{sigma}", Dense(larger, reach, 8, meaning)
        meaning = Meaning(f"smaller structure-tensor eigenvalue, sigma {sigma}", "edges that cross")
        yield f"tensor_min_{sigma}", Dense(smaller, reach, 8, meaning)
        meaning = Meaning(f"structure-tensor isotropy, sigma {sigma}", "edges in all directions alike")
        yield f"isotropy_{sigma}", Dense((_ratio, smaller, larger), reach, 8, meaning)
    for reach, (name, shade) in product((2, 4, 8), (("top_hat", "bright"), ("black_hat", "dark"))):
        meaning = Meaning(f"{name.replace('_', '-')} transform, width {2 * reach + 1}", f"a narrow {shade} mark")
        yield f"{name}_{reach}", Dense((_hat, reach, shade == "dark"), 2 * reach + radius(1), 6, meaning)


def _dissimilarities(step: int, sigma: int) -> Iterator[tuple[str, Dense]]:
    recipes = {direction: (_dissimilarity, step, *offset, sigma) for direction, offset in DIRECTIONS.items()}
    mean = (_mean, *recipes.values())
    reach = radius(sigma) + step
    meaning = Meaning(f"local GLCM dissimilarity, distance {2 * step}, sigma {sigma}", "a rough surface")
    yield f"dissimilarity{2 * step}_{sigma}", Dense(mean, reach, 8, meaning)
    for direction, recipe in recipes.items():
        title = meaning.qualified(direction_in_words(direction, True), "relative to all directions").title
        yield f"direction_{direction}{2 * step}_{sigma}", Dense((_ratio, recipe, mean), reach, 9, Meaning(title))


def _textures(filters: dict[str, Dense]) -> Iterator[tuple[str, Dense]]:
    pooled = (("hessian_max", 1, "dark lines"), ("hessian_min", -1, "bright lines"), ("detail", 0, "detail"))
    for sigma in (4, 12):
        for step in (1, 3):
            yield from _dissimilarities(step, sigma)
        for (name, sign, marks), size in product(pooled, (1, 2)):
            base = filters[f"{name}_{size}"]
            meaning = Meaning(f"density of {marks} of size {size}, sigma {sigma}")
            feature = Dense((_pooled, base.recipe, sign, sigma), base.reach + radius(sigma), base.cost + 2, meaning)
            yield f"{marks.replace(' ', '_')}{size}_{sigma}", feature


def _divided(part: Dense, whole: Dense, words: str) -> Dense:
    return Dense(
        recipe=(_ratio, part.recipe, whole.recipe),
        reach=max(part.reach, whole.reach),
        cost=part.cost + whole.cost / 2,
        meaning=part.meaning.qualified(f"relative to the local {words}"),
    )


def _catalogue() -> dict[str, Dense]:
    plain = dict(_filters())
    plain |= _textures(plain)
    # Lighting varies, so the telling ones are also offered as multiples of what is usual around them.
    ratios = {}
    for name, feature in plain.items():
        if name.startswith(("detail_", "hessian_", "black_hat", "top_hat")) and not name.endswith("_8"):
            ratios[f"{name}_rel"] = _divided(feature, plain["dissimilarity2_12"], "roughness")
    marks = [name for name in plain if name.startswith(("detail_", "black_hat"))]
    for name in (*marks, "deviation_4", "deviation_16", "dissimilarity2_12"):
        ratios[f"{name}_vs_mean"] = _divided(plain[name], plain["smooth_16"], "brightness")
    for name, feature in plain.items():
        if name.startswith(("dissimilarity", "dark_lines", "bright_lines")) and name.endswith("_12"):
            ratios[f"{name}_rel"] = _divided(feature, plain["deviation_16"], "contrast")
    return plain | ratios


_CATALOGUE = _catalogue()


def dense_bank(bands: tuple[str, ...]) -> dict[str, Dense]:
    """Those of grey, and a few of each band and of each pair's normalised difference."""
    bank = dict(_CATALOGUE)
    if bands == GREY:
        return bank
    names = _OF_EACH_BAND if len(bands) <= _MOST_BANDS_IN_FULL else _OF_EACH_BAND[:2]
    for band, name in product(bands, names):
        meaning = _CATALOGUE[name].meaning.qualified(f"in the {band} band")
        bank[f"{band}_{name}"] = _CATALOGUE[name]._replace(source=(band,), meaning=meaning)
    for (one, other), sigma in product(band_pairs(bands), (1, 4)):
        meaning = Meaning(f"normalised difference of {one} and {other}, sigma {sigma}", f"more {one} than {other}")
        bank[f"nd_{one}_{other}_{sigma}"] = _CATALOGUE[f"smooth_{sigma}"]._replace(source=(one, other), meaning=meaning)
    return bank


def look_up_dense(names: Sequence[str], bands: tuple[str, ...]) -> list[Dense]:
    bank = dense_bank(RGB if bands == GREY else bands)
    unknown = [name for name in names if name not in bank]
    if unknown:
        raise InputError(f"There is no feature of pixels named {unknown[0]!r}.")
    return [bank[name] for name in names]


def _planes_of(window: Image, source: tuple[str, ...]) -> Planes:
    """A pixel that is left out is filled from those around it, or else with the middle of the range."""
    if len(source) == 2:
        planes = Planes(colour_spaces.normalised_difference(window, *source))
        middle = 0
    else:
        planes = Planes(colour_spaces.plane(window, source[0] if source else None))
        middle = 128
    if window.valid is not None:
        counts = planes.flat(window.valid)
        known = np.where(counts > 0, planes.values, np.float32(0))
        faint = np.float32(1e-4)
        filling = (planes.blur(known, _FILLING) + faint * middle) / (planes.blur(counts, _FILLING) + faint)
        planes.values = np.where(counts > 0, known, filling)
    return planes


def compute_dense(window: Image, features: Sequence[Dense], margin: int) -> np.ndarray:
    """Features × rows × columns, in float32, of all but a margin that is at least their reach."""
    out = np.empty((len(features), *(length - 2 * margin for length in window.size)), np.float32)
    for source in dict.fromkeys(feature.source for feature in features):
        with np.errstate(all="ignore"):
            planes = _planes_of(window, source)
            for position, feature in enumerate(features):
                if feature.source == source:
                    out[position] = planes.image(planes.get(*feature.recipe), margin)
    return out


def reach_of(features: Sequence[Dense], image: Image) -> int:
    return max(each.reach for each in features) + (0 if image.valid is None else radius(_FILLING))
