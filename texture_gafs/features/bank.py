"""The catalogue: every texture feature's name, the pass that computes it, and what that costs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import combinations, product

import numpy as np

from texture_gafs.errors import InputError, check_choice
from texture_gafs.features import families
from texture_gafs.features._patterns import RUN_LENGTH
from texture_gafs.features._statistics import COOCCURRENCE, FIRST_ORDER, HARALICK
from texture_gafs.features.families import Batch, Pass

# (rows down, columns right). The matrices are symmetric, so upper right is the same as lower left.
DIRECTIONS = {"h": (0, 1), "v": (1, 0), "ur": (1, -1), "ul": (1, 1)}
_STEPS = (1, 2, 4, 8)
_RADII = (1, 2, 3)
_WAVELENGTHS = (3, 6, 12)


@dataclass(frozen=True)
class Feature:
    """Column `column` of the pass `step`, which takes `cost` times as long as the first-order pass."""

    name: str
    step: Pass
    column: int
    cost: float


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
    for channel, name in enumerate(("red", "green", "blue")):
        yield from _columns((f"{name}_{stem}" for stem in FIRST_ORDER[:3]), (families.colour, channel), 1.5)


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


def look_up(names: Iterable[str]) -> list[Feature]:
    for name in names:
        if name not in _CATALOGUE:
            similar = get_close_matches(str(name), _CATALOGUE, 1)
            hint = f" Did you mean {similar[0]!r}?" if similar else ""
            raise InputError(f"There is no texture feature named {name!r}.{hint}")
    return [_CATALOGUE[name] for name in names]


def names_for(features: str | Sequence[str], colour: bool) -> list[str]:
    """The names in a bank, or the given names, checked."""
    names = (
        feature_names(features, colour)
        if isinstance(features, str)
        else [each.name for each in look_up(list(features))]
    )
    if not names:
        raise InputError("The subset of features is empty: name at least one.")
    return list(dict.fromkeys(names))


def feature_costs(names: Sequence[str]) -> np.ndarray:
    """The time to compute each feature alone, relative to `mean`. Features that share a pass cost less together."""
    return np.array([feature.cost for feature in look_up(names)])


def compute(batch: Batch, names: Sequence[str]) -> np.ndarray:
    """Patches × names, running only the passes that those names need."""
    return np.column_stack([batch.run(feature.step)[:, feature.column] for feature in look_up(names)])
