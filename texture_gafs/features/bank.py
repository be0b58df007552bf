"""Banks of texture features, and computing any list of names on a stack of patches."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import lru_cache
from itertools import combinations, pairwise, permutations, product
from typing import Any

import numpy as np

from texture_gafs.datatypes.image import GREY, RGB, Image
from texture_gafs.errors import InputError, check_choice
from texture_gafs.features import colour_spaces
from texture_gafs.features.batch import Batch, Pass
from texture_gafs.features.catalogue import CATALOGUE, EXTENDED, IBSI, SHAPE
from texture_gafs.features.families import wavelet
from texture_gafs.features.families.colour import normalised_difference_features
from texture_gafs.features.families.firstorder import FIRST_ORDER, MOMENTS
from texture_gafs.features.families.glcm import COOCCURRENCE, HARALICK
from texture_gafs.features.feature import Feature, Meaning

_REDUCTIONS = {"half": 2, "quarter": 4}  # grey at a lower resolution, which serves as a band
_SATURATION = "saturation"  # and so does HSV's
BANKS = ("default", "extended", "all", "ibsi", "shape")
DEFAULT_NAMES = (*FIRST_ORDER, *(f"{stem}_{direction}" for direction in "hv" for stem in COOCCURRENCE))
# These grow with an image's area, or are constant, so that a model could learn nothing lasting from them.
_OF_SIZE = {name for name in IBSI if name.endswith("nonuniformity")} | {
    "ngtdm_coarseness",
    "ngtdm_busyness",
    "ngtdm_strength",
    "ngldm_percentage",
}
_OF_EACH_BAND = (
    *DEFAULT_NAMES,
    "p5",
    "median",
    "p95",
    *(f"wavelet_avg{level}{end}" for level in "123" for end in ("", "_rel")),
)
_MOST_BANDS_IN_FULL = 32
_MOST_BANDS_PAIRED = 8


def band_pairs(bands: tuple[str, ...]) -> list[tuple[str, str]]:
    """Those whose normalised differences are offered: all of a few bands, or else neighbours. The later comes first."""
    pairs = combinations(bands, 2) if len(bands) <= _MOST_BANDS_PAIRED else pairwise(bands)
    return [(later, earlier) for earlier, later in pairs]


def _derived_names(bands: tuple[str, ...]) -> list[str]:
    patterns = [name for name in EXTENDED if name.startswith("lbp")]
    names = [f"half_{name}" for name in patterns[:20]] + [f"quarter_{name}" for name in patterns[10:20]]
    if bands == RGB:
        names += [
            f"saturation_{name}" for name in (*MOMENTS, "p5", "p95", "wavelet_avg1", "wavelet_avg3", "correlation_avg")
        ]
    elif bands != GREY:
        names += map("_".join, product(bands, _OF_EACH_BAND if len(bands) <= _MOST_BANDS_IN_FULL else MOMENTS[:2]))
    return names + [f"nd_{one}_{other}_{moment}" for (one, other), moment in product(band_pairs(bands), MOMENTS[:2])]


def _bank(bank: str, bands: tuple[str, ...]) -> list[str]:
    check_choice("The feature bank", bank, BANKS)
    if bank == "shape":
        return list(SHAPE)
    if bank == "ibsi":
        return [*(f"{stem}_avg" for stem in (*COOCCURRENCE, *HARALICK) if stem not in ("imc2", "sum_average")), *IBSI]
    known = {"default": {}, "extended": EXTENDED, "all": CATALOGUE}[bank]
    names = [*DEFAULT_NAMES, *(name for name, each in known.items() if bands == RGB or not each.is_of_colour)]
    if bank == "all":
        names = [name for name in names if name not in _OF_SIZE] + _derived_names(bands)
    return list(dict.fromkeys(names))


def feature_names(bank: str = "default", colour: bool = False) -> list[str]:
    """The names in a bank: "default" (the paper's 18), "extended" or "all", which start with those; "ibsi"; "shape"."""
    return _bank(bank, RGB if colour else GREY)


def _on_band(plain: Feature, band: str) -> Feature:
    if band in _REDUCTIONS:
        meaning = plain.meaning.qualified(f"at 1/{_REDUCTIONS[band]} resolution")
    elif "intensity" in plain.meaning.title and band == _SATURATION:
        meaning = Meaning(plain.meaning.title.replace("intensity", band))
    else:
        meaning = plain.meaning.qualified(f"in the {band} band")
    cost = plain.cost / _REDUCTIONS.get(band, 1)
    return replace(plain, name=f"{band}_{plain.name}", band=band, cost=cost, meaning=meaning)


def _parsed(name: str, bands: tuple[str, ...]) -> Feature:
    """A name is one of the catalogue's, alone or after a band's, or a moment of two bands' normalised difference."""
    if name in SHAPE:
        return SHAPE[name]
    is_picture = bands in (GREY, RGB)
    if is_picture and name in CATALOGUE:
        return CATALOGUE[name]
    own = RGB if is_picture else bands
    derived = [*_REDUCTIONS, _SATURATION] if set(RGB) <= set(own) else list(_REDUCTIONS)
    for band in (*own, *derived):
        plain = CATALOGUE.get(name.removeprefix(f"{band}_")) if name.startswith(f"{band}_") else None
        if plain is not None and not plain.is_of_colour:
            return _on_band(plain, band)
    if name in CATALOGUE and not CATALOGUE[name].is_of_colour:
        return CATALOGUE[name]
    for one, other in permutations([band for band in own if band in name], 2):
        for feature in normalised_difference_features(one, other):
            if feature.name == name:
                return feature
    similar = get_close_matches(name, names_for("all", bands), 1)
    hint = f" Did you mean {similar[0]!r}?" if similar else ""
    raise InputError(f"There is no texture feature named {name!r}.{hint}")


@lru_cache(64)
def _looked_up(names: tuple[str, ...], bands: tuple[str, ...]) -> tuple[Feature, ...]:
    return tuple(_parsed(str(name), bands) for name in names)


def look_up(names: Iterable[str], bands: tuple[str, ...] = RGB) -> tuple[Feature, ...]:
    return _looked_up(tuple(names), bands)


def names_for(features: str | Sequence[str], bands: tuple[str, ...]) -> list[str]:
    """The names in a bank, or the given names, checked. Of many bands, each has a bank of its own, except in "all"."""
    if not isinstance(features, str):
        names = [each.name for each in look_up(features, bands)]
    elif bands in (GREY, RGB) or features in ("all", "shape"):
        names = _bank(features, bands)
    else:
        names = [f"{band}_{name}" for band, name in product(bands, feature_names(features))]
    if not names:
        raise InputError("The subset of features is empty: name at least one.")
    return list(dict.fromkeys(names))


def uses_colour(names: Iterable[str], bands: tuple[str, ...]) -> bool:
    return any(each.band not in (None, *_REDUCTIONS) or each.is_of_colour for each in look_up(names, bands))


def feature_costs(names: Sequence[str], bands: tuple[str, ...] = RGB) -> np.ndarray:
    """The time to compute each feature alone, relative to `mean`. Features that share a pass cost less together."""
    return np.array([feature.cost for feature in look_up(names, bands)])


def feature_meaning(name: str, bands: tuple[str, ...] = RGB) -> str:
    """A texture feature's name in the literature, and what makes it high.

    >>> feature_meaning("contrast_h2")
    'GLCM contrast, distance 2, across vertical lines: high for large local differences'
    """
    return str(look_up([name], bands)[0].meaning)


def _batch_of(grey: Batch, band: str) -> Batch:
    stack = grey.stack
    if band in stack.bands or band not in (*_REDUCTIONS, _SATURATION):
        return Batch(stack, grey.n_levels, grey.normalise_lighting, band)
    if band == _SATURATION:
        values = 255 * colour_spaces.saturation(stack, RGB)
        valid = stack.valid
    else:
        values = grey.run((wavelet.haar, _REDUCTIONS[band] // 2))[0]
        if not values.size:
            values = np.full((grey.size, 1, 1), np.nan, np.float32)
        valid = None if grey.is_whole and values[0].size > 1 else ~np.isnan(values)
    return Batch(Image(values[..., None], GREY, valid, ((0, 255),)), grey.n_levels, normalise_lighting=False)


_Plan = dict[str | None, list[tuple[Any, ...]]]


@lru_cache(64)
def _plan(names: tuple[str, ...], bands: tuple[str, ...]) -> tuple[_Plan, np.ndarray]:
    """For each band, its passes with their columns and where those go; then which features are ratios.

    The divisors go after the features.
    """
    features = list(look_up(names, bands))
    ratios = [position for position, each in enumerate(features) if each.divisor is not None]
    features += [replace(each.divisor, band=each.band) for each in features if each.divisor is not None]
    places: dict[str | None, dict[Pass, list[tuple[int, int]]]] = defaultdict(lambda: defaultdict(list))
    # Haralick's pass goes first, since it gives the co-occurrence pass's columns too.
    for position, each in sorted(enumerate(features), key=lambda pair: "haralick" not in repr(pair[1].step)):
        places[each.band][each.step].append((each.column, position))
    plan: _Plan = {
        band: [(step, *np.array(pairs).T) for step, pairs in steps.items()] for band, steps in places.items()
    }
    return plan, np.array(ratios, int)


def compute(grey: Batch, names: Sequence[str]) -> np.ndarray:
    """Patches × names, running only the passes that those names need, a band at a time."""
    plan, ratios = _plan(tuple(names), grey.stack.bands)
    out = np.empty((grey.size, len(names) + len(ratios)))
    for band, passes in plan.items():
        batch = grey if band is None else _batch_of(grey, band)
        for step, columns, positions in passes:
            out[:, positions] = batch.run(step).take(columns, axis=1)
    if len(ratios):  # 0 where the divisor is, as on a flat patch
        divisors = out[:, len(names) :]
        out[:, ratios] /= np.where(np.abs(divisors) < 1e-9, np.inf, divisors)
    return out[:, : len(names)]
