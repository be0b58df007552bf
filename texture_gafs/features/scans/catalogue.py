"""Every feature of a scan, by name, and computing any list of them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from difflib import get_close_matches
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from texture_gafs.datatypes.volume import Volume
from texture_gafs.errors import InputError, check_choice
from texture_gafs.features.families import glcm, glrlm, glszm, ngldm, ngtdm
from texture_gafs.features.families.entropy_sums import logs_for
from texture_gafs.features.feature import Meaning
from texture_gafs.features.scans.filters import FILTERS, filter_named
from texture_gafs.features.scans.intensity import HISTOGRAM, INTENSITY, histogram, intensity
from texture_gafs.features.scans.morphology import SHAPE, morphology
from texture_gafs.features.scans.normalising import foreground_statistics
from texture_gafs.features.scans.region import Region

NORMALISED = "zscore_"
_DIRECTIONS = [offset for offset in product((-1, 0, 1), repeat=3) if offset > (0, 0, 0)]
_OF_KERNEL = glcm.COOCCURRENCE | glcm.HARALICK | glcm.STANDARD
_NOT_STANDARD = ("sum_average", "imc2")  # the kernel gives the standard's forms of these too
_KERNEL_NAMES = {f"glcm_{name.removeprefix('glcm_')}": name for name in _OF_KERNEL if name not in _NOT_STANDARD}
_KERNEL_NAMES |= {"glcm_difference_average": "dissimilarity", "glcm_cluster_tendency": "sum_variance"}
_GLCM_COLUMNS = [list(_OF_KERNEL).index(name) for name in _KERNEL_NAMES.values()]


def _cooccurrence(region: Region) -> np.ndarray:
    levels = region.levels
    rows = np.concatenate(
        [
            glcm.full_kernel(levels.reshape(1, -1), levels.shape, region.n_levels, offset, logs_for(levels.size))
            for offset in _DIRECTIONS
        ]
    )
    has_pairs = ~np.isnan(rows[:, 0])
    return (rows[has_pairs] if has_pairs.any() else rows).mean(axis=0)[_GLCM_COLUMNS]


def _run_lengths(region: Region) -> np.ndarray:
    return np.mean([glrlm.run_statistics(region.framed, offset)[0] for offset in _DIRECTIONS], axis=0)


def _size_zones(region: Region) -> np.ndarray:
    return glszm.zone_statistics(region.framed)[0]


def _tone_differences(region: Region) -> np.ndarray:
    return ngtdm.tone_statistics(region.neighbourhoods.tones)[0]


def _dependence(region: Region) -> np.ndarray:
    return ngldm.dependence_statistics(region.neighbourhoods.dependence)[0]


class ScanFeature(NamedTuple):
    """One column of what a family gives, on the image itself or after a filter."""

    family: Callable[[Region], np.ndarray]
    column: int
    meaning: Meaning
    filter: str | None = None
    is_normalised: bool = False


_FAMILIES = {
    morphology: SHAPE,
    intensity: INTENSITY,
    histogram: HISTOGRAM,
    _cooccurrence: {name: _OF_KERNEL[own] for name, own in _KERNEL_NAMES.items()},
    _run_lengths: {feature.name: feature.meaning for feature in glrlm.features()},
    _size_zones: {feature.name: feature.meaning for feature in glszm.features()},
    _tone_differences: ngtdm.MEANINGS,
    _dependence: {feature.name: feature.meaning for feature in ngldm.features()},
}
UNFILTERED = {
    name: ScanFeature(family, column, meaning)
    for family, meanings in _FAMILIES.items()
    for column, (name, meaning) in enumerate(meanings.items())
}
CATALOGUE = [*UNFILTERED, *(f"{prefix}_{name}" for prefix in FILTERS for name in UNFILTERED if name not in SHAPE)]
_BANKS: dict[str, Collection[str]] = {"default": UNFILTERED, "ibsi": UNFILTERED, "shape": SHAPE, "all": CATALOGUE}


@cache
def feature_named(name: str) -> ScanFeature | None:
    """A name is an unfiltered feature's, after that of a filter if there is one. Intensities may start with zscore_."""
    if name.startswith(NORMALISED):
        feature = feature_named(name.removeprefix(NORMALISED))
        if feature is None or feature.family is not intensity or feature.is_normalised:
            return None
        return feature._replace(meaning=feature.meaning.qualified("as a z-score"), is_normalised=True)
    if name in UNFILTERED:
        return UNFILTERED[name]
    for cut in (position for position, letter in enumerate(name) if letter == "_"):
        prefix, rest = name[:cut], name[cut + 1 :]
        if rest in UNFILTERED and rest not in SHAPE and (own_filter := filter_named(prefix)):
            feature = UNFILTERED[rest]
            return feature._replace(meaning=feature.meaning.qualified(own_filter.words), filter=prefix)
    return None


def look_up(name: str) -> ScanFeature:
    feature = feature_named(name)
    if feature is None:
        hint = "".join(f" Did you mean {similar!r}?" for similar in get_close_matches(name, CATALOGUE, 1))
        raise InputError(f"A scan has no feature named {name!r}.{hint}")
    return feature


def names_for(features: str | Sequence[str]) -> list[str]:
    """The names in a bank, or the given names, checked."""
    if isinstance(features, str):
        check_choice("For scans, the feature bank", features, _BANKS)
        return list(_BANKS[features])
    for name in features:
        look_up(name)
    return list(dict.fromkeys(features))


def comparable(names: Sequence[str], modality: str) -> list[str]:
    """In MR, the normalised forms stand in for the features that would tell the scanner's gain."""
    if modality != "mr":
        return list(names)
    kept = (name for name in names if name != "shape_integrated_intensity")
    return [NORMALISED + name if look_up(name).family is intensity else name for name in kept]


def margin_for(names: Sequence[str], spacing: float) -> float:
    """The millimetres around an outline that these features' filters read."""
    filters = [filter_named(name) for name in {look_up(name).filter for name in names} if name]
    return max((each.reach(spacing) for each in filters if each), default=0.0)


def compute(region: Region, image: Volume, names: Sequence[str]) -> np.ndarray:
    """Only the versions of the region and the families that these names need are computed."""
    features = list(map(look_up, names))
    families = defaultdict(set)
    for feature in features:
        families[feature.is_normalised, feature.filter].add(feature.family)
    is_any_normalised = any(feature.is_normalised for feature in features)
    normalised = region.normalised(*foreground_statistics(image)) if is_any_normalised else region
    found = {}
    for (is_normalised, filter_name), own in families.items():
        version = normalised if is_normalised else region
        if filter_name and (own_filter := filter_named(filter_name)):
            version = own_filter.apply(version)
        for family in own:
            found[is_normalised, filter_name, family] = family(version)
    return np.array([found[each.is_normalised, each.filter, each.family][each.column] for each in features])
