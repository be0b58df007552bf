"""The catalogue: every texture feature's name, the pass that computes it, and what that costs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import combinations, product

import numpy as np

from texture_gafs.errors import InputError, check_choice
from texture_gafs.features import families
from texture_gafs.features._patterns import RUN_LENGTH
from texture_gafs.features._statistics import COOCCURRENCE, FIRST_ORDER, HARALICK
from texture_gafs.features.families import Batch, Pass
from texture_gafs.image import GREY, RGB

# (rows down, columns right). The matrices are symmetric, so upper right is the same as lower left.
DIRECTIONS = {"h": (0, 1), "v": (1, 0), "ur": (1, -1), "ul": (1, 1)}
_STEPS = (1, 2, 4, 8)
_RADII = (1, 2, 3)
_WAVELENGTHS = (3, 6, 12)


@dataclass(frozen=True)
class Feature:
    """Column `column` of the pass `step`, which takes `cost` times as long as the first-order pass.

    It is computed on `band`, or on grey if that is None.
    """

    name: str
    step: Pass
    column: int
    cost: float
    band: str | None = None


def _columns(names: Iterable[str], step: Pass, cost: float) -> Iterator[Feature]:
    return (Feature(name, step, column, cost) for column, name in enumerate(names))


def _directed(stems: Sequence[str], suffix: str, steps: dict[str, Pass], cost: float) -> Iterator[Feature]:
    """A feature in each direction, and its average over them."""
    for direction, step in steps.items():
        yield from _columns((f"{stem}_{direction}{suffix}" for stem in stems), step, cost)
    average = (families.average, *steps.values())
    yield from _columns((f"{stem}_avg{suffix}" for stem in stems), average, cost * len(steps))


def _pair_features() -> Iterator[Feature]:
    kinds = ((COOCCURRENCE, families.cooccurrence, 1.0), (HARALICK, families.haralick, 1.5))
    for (stems, function, cost), length in product(kinds, _STEPS):
        steps = {name: (function, down * length, across * length) for name, (down, across) in DIRECTIONS.items()}
        for feature in _directed(stems, str(length) if length > 1 else "", steps, cost):
            # Each direction of each Haralick statistic at each step would be 176 more near-copies.
            if function is families.cooccurrence or "_avg" in feature.name:
                yield feature


def _filter_features() -> Iterator[Feature]:
    for down, across in product(families.LAWS_TAPS, repeat=2):
        if (down, across) != ("L5", "L5"):
            yield Feature(f"laws_{down}{across}", (families.laws, down, across), 0, 8.0)
    for wavelength in _WAVELENGTHS:
        steps = {name: (families.gabor, wavelength, *direction) for name, direction in DIRECTIONS.items()}
        yield from _directed(["gabor"], str(wavelength), steps, 8.0 + 2 * wavelength)


def _plain_features() -> Iterator[Feature]:
    yield from _columns(FIRST_ORDER, (families.first_order,), 1.0)
    yield from _pair_features()
    yield from _columns(("min", "p5", "median", "p95", "max", "peak", "dip"), (families.percentiles,), 4.0)
    for radius in _RADII:
        names = (f"lbp{radius}_{kind}" for kind in (*range(9), "other"))
        yield from _columns(names, (families.binary_patterns, radius), 4.0)
    yield from _filter_features()
    runs = {"h": (families.run_lengths, False), "v": (families.run_lengths, True)}
    yield from _directed(RUN_LENGTH, "", runs, 2.5)
    for name in RGB:
        yield from _columns((f"{name}_{stem}" for stem in FIRST_ORDER[:3]), (families.colour, name), 1.5)


def _ratios(plain: dict[str, Feature]) -> Iterator[Feature]:
    """A rule compares a feature with a number, never with another feature, so the telling ratios are offered."""
    pairs = {f"{name}_rel": (name, "std") for name in plain if name.startswith(("laws", "gabor", "peak", "dip"))}
    scales = [("contrast", step if step > 1 else "") for step in _STEPS] + [("gabor", each) for each in _WAVELENGTHS]
    for (stem, scale), direction in product(scales, DIRECTIONS):
        pairs[f"{stem}_{direction}{scale}_vs_avg"] = f"{stem}_{direction}{scale}", f"{stem}_avg{scale}"
    for fine, coarse in combinations(_WAVELENGTHS, 2):
        pairs[f"gabor_avg{fine}_vs_{coarse}"] = f"gabor_avg{fine}", f"gabor_avg{coarse}"
    pairs["std_vs_mean"] = "std", "mean"
    for name, pair in pairs.items():
        part, whole = (plain[each] for each in pair)
        step = (families.ratio, part.step, part.column, whole.step, whole.column)
        yield Feature(name, step, 0, whole.cost + (0 if name.endswith("_vs_avg") else part.cost))


_CATALOGUE = {feature.name: feature for feature in _plain_features()}
_CATALOGUE |= {feature.name: feature for feature in _ratios(_CATALOGUE)}
DEFAULT_NAMES = (*FIRST_ORDER, *(f"{stem}_{direction}" for direction in "hv" for stem in COOCCURRENCE))


def feature_names(bank: str = "default", colour: bool = False) -> list[str]:
    """The names in the "default" bank of 18 or the "extended" one, which starts with those 18."""
    check_choice("The feature bank", bank, ("default", "extended"))
    others = (name for name, feature in _CATALOGUE.items() if colour or feature.step[0] is not families.colour)
    return list(dict.fromkeys([*DEFAULT_NAMES, *(others if bank == "extended" else ())]))


def _parsed(name: str, bands: tuple[str, ...]) -> Feature:
    """A name is one of the catalogue's, alone or after a band's."""
    is_picture = bands in (GREY, RGB)
    if not (is_picture and name in _CATALOGUE):
        for band in RGB if is_picture else bands:
            plain = _CATALOGUE.get(name[len(band) + 1 :]) if name.startswith(f"{band}_") else None
            if plain is not None and plain.step[0] is not families.colour:
                return replace(plain, name=name, band=band)
    if name in _CATALOGUE and (is_picture or _CATALOGUE[name].step[0] is not families.colour):
        return _CATALOGUE[name]
    similar = get_close_matches(name, names_for("extended", bands), 1)
    hint = f" Did you mean {similar[0]!r}?" if similar else ""
    raise InputError(f"There is no texture feature named {name!r}.{hint}")


def look_up(names: Iterable[str], bands: tuple[str, ...] = RGB) -> list[Feature]:
    return [_parsed(str(name), bands) for name in names]


def names_for(features: str | Sequence[str], bands: tuple[str, ...]) -> list[str]:
    """The names in a bank, or the given names, checked. Each band of a multi-band image has a bank of its own."""
    if not isinstance(features, str):
        names = [each.name for each in look_up(features, bands)]
    elif bands in (GREY, RGB):
        names = feature_names(features, bands == RGB)
    else:
        names = [f"{band}_{name}" for band, name in product(bands, feature_names(features))]
    if not names:
        raise InputError("The subset of features is empty: name at least one.")
    return list(dict.fromkeys(names))


def uses_colour(names: Iterable[str], bands: tuple[str, ...]) -> bool:
    return any(each.band is not None or each.step[0] is families.colour for each in look_up(names, bands))


def feature_costs(names: Sequence[str], bands: tuple[str, ...] = RGB) -> np.ndarray:
    """The time to compute each feature alone, relative to `mean`. Features that share a pass cost less together."""
    return np.array([feature.cost for feature in look_up(names, bands)])


def compute(grey: Batch, names: Sequence[str]) -> np.ndarray:
    """Patches × names, running only the passes that those names need, a band at a time."""
    features, out = look_up(names, grey.stack.bands), np.empty((grey.size, len(names)))
    for band in dict.fromkeys(feature.band for feature in features):
        batch = grey if band is None else grey.of_band(band)
        for position, feature in enumerate(features):
            if feature.band == band:
                out[:, position] = batch.run(feature.step)[:, feature.column]
    return out
