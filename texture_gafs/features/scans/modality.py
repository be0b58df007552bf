"""Which modality a scan may have. Only DICOM states it, so for other files the values and the names must tell."""

from collections import Counter

import numpy as np

from texture_gafs.datatypes.volume import Scan, Volume
from texture_gafs.errors import InputError

# "other" is any scan whose values can be compared as they stand, such as an ADC map or a microscope's stack.
MODALITIES = {"ct": "CT", "mr": "MR", "pet": "PET", "other": "another modality"}
_USUAL_VALUES = {"ct": "CT in HU", "mr": "MR", "pet": "PET in SUV"}
MICROSCOPIC = 0.1  # mm
COARSE = 2.5  # mm, as in PET
_SAMPLE_SIZE = 100_000
_AIR = (-1100, -900)  # HU
_LUNG_AND_FAT = (-1100, -50)  # HU
_LEAST_AIR = 0.002  # of a volume's voxels
_LEAST_LUNG_AND_FAT = 0.01
_SOFT_TISSUE = (10, 500)  # HU
_USUAL_SUV = (-100, 100)
_SUV_NOISE = 0.25  # how far below 0 a back-projection goes
_LEAST_WITNESSES = 0.1  # of a cohort, so that one stray scan does not decide for all


def sample_of(image: Volume) -> np.ndarray:
    """The finite values on an even lattice."""
    step = max(1, int((image.voxels.size / _SAMPLE_SIZE) ** (1 / 3)))
    values = image.values((slice(None, None, step),) * 3)
    return values[np.isfinite(values)]


def _share_in(values: np.ndarray, span: tuple[float, float]) -> float:
    return np.count_nonzero((values > span[0]) & (values < span[1])) / values.size


def _shows_air(values: np.ndarray) -> bool:
    """Air is a peak. The negative values of a subtraction or of a phase image only tail off, or lie flat."""
    return _share_in(values, _AIR) > max(_LEAST_AIR, _share_in(values, (-400, -200)))


def could_be_suv(values: np.ndarray) -> bool:
    return not values.size or _share_in(values, _USUAL_SUV) >= 0.99


def _could_be_hounsfield(values: np.ndarray) -> bool:
    low, high = _SOFT_TISSUE
    return values.min() < -low or (_share_in(values, (low, np.inf)) > 0.5 and _share_in(values, (high, np.inf)) < 0.1)


def _shows_lung_or_fat(values: np.ndarray) -> bool:
    """A subtraction of two scans has such values too, but is centred on 0."""
    is_off_centre = abs(np.median(values)) > _SOFT_TISSUE[0]
    return is_off_centre and _share_in(values, _LUNG_AND_FAT) > _LEAST_LUNG_AND_FAT


def _shows_uptake(values: np.ndarray) -> bool:
    """MR that was normalised has small values too, but often negative ones, or none above 1."""
    return values.max() > 1 and _share_in(values, (-np.inf, -_SUV_NOISE)) < 0.01


def possible_modalities(scan: Scan) -> list[str]:
    """The likeliest first. A scan of which nothing is known is taken for MR, since normalising it is safe."""
    image = scan.image
    if image.modality not in ("", "ct"):
        return [image.modality]
    values = sample_of(image)
    if not values.size:
        return list(MODALITIES)
    if image.modality == "ct":  # a micro-CT, or an export without its scale, is not in HU
        return ["ct" if _could_be_hounsfield(values) else "other"]
    if _shows_air(values):
        return ["ct"]
    is_possible = {"ct": _could_be_hounsfield(values), "mr": True, "pet": could_be_suv(values), "other": True}
    is_suggested = {
        "other": image.spacing.min() < MICROSCOPIC or scan.named_as == "other",
        "ct": _shows_lung_or_fat(values),
        "pet": image.spacing.min() >= COARSE and _shows_uptake(values),
    }
    ranked = [*(name for name in is_suggested if is_suggested[name]), "mr", *MODALITIES]
    return [name for name in dict.fromkeys(ranked) if is_possible[name]]


def candidate_modalities(scan: Scan) -> list[str]:
    """A name settles it, if the values agree."""
    possible = possible_modalities(scan)
    if scan.image.modality or scan.named_as in (None, "other"):
        return possible
    if scan.named_as not in possible:
        raise InputError(
            f"its name suggests {MODALITIES[scan.named_as]}, but its values are not those of "
            f"{_USUAL_VALUES[scan.named_as]}. Say what it is with --modality, where other takes the values as they are."
        )
    return [scan.named_as]


def commonest_modality(candidates: list[list[str]]) -> str:
    """Of a cohort. MR is only a guess, so it yields to what several scans show and more can have, as in crops of CT."""
    votes = Counter(sorted(own[0] for own in candidates))
    commonest = votes.most_common(1)[0][0]
    if commonest != "mr":
        return commonest
    shown = [name for name in votes if votes[name] >= _LEAST_WITNESSES * len(candidates)]
    return max([commonest, *shown], key=lambda name: sum(name in own for own in candidates))
