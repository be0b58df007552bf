"""Which modality a scan may have. Only DICOM states it, so for other files the values and the names must tell."""

import numpy as np

from texture_gafs.volume import Scan, Volume

# "other" is any scan whose values can be compared as they stand, such as an ADC map or a microscope's stack.
MODALITIES = {"ct": "CT", "mr": "MR", "pet": "PET", "other": "another modality"}
MICROSCOPIC = 0.1  # mm
COARSE = 2.5  # mm, as in PET
_SAMPLE_SIZE = 100_000
_AIR = (-1100, -900)  # HU
_LUNG_AND_FAT = (-1100, -50)  # HU
_LEAST_AIR = 0.002  # of a volume's voxels
_LEAST_LUNG_AND_FAT = 0.01
_SOFT_TISSUE = (10, 500)  # HU
_USUAL_SUV = (-100, 100)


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


def possible_modalities(scan: Scan) -> list[str]:
    """The likeliest first. A scan of which nothing is known is taken for MR, since normalising it is safe."""
    image = scan.image
    if image.modality:
        return [image.modality]
    values = sample_of(image)
    if not values.size:
        return list(MODALITIES)
    if _shows_air(values) and scan.named_as != "mr":
        return ["ct"]
    low, high = _SOFT_TISSUE
    is_mostly_above_0 = _share_in(values, (low, np.inf)) > 0.5
    is_mostly_below_0 = _share_in(values, (-np.inf, -low)) > 0.5
    is_possible = {
        "ct": values.min() < -low or (is_mostly_above_0 and _share_in(values, (high, np.inf)) < 0.1),
        "mr": True,
        "pet": could_be_suv(values),
        "other": True,
    }
    is_suggested = {
        "other": image.spacing.min() < MICROSCOPIC,
        "ct": _share_in(values, _LUNG_AND_FAT) > _LEAST_LUNG_AND_FAT and (is_mostly_above_0 or is_mostly_below_0),
        "pet": image.spacing.min() >= COARSE,
    }
    ranked = [scan.named_as, *(name for name in is_suggested if is_suggested[name]), "mr", *MODALITIES]
    return [name for name in dict.fromkeys(ranked) if name is not None and is_possible[name]]


def commonest_modality(possible: list[list[str]]) -> str:
    """Of a cohort: the one that most of its scans may have, and among those the one that most are likeliest to have."""
    likeliest = [own[0] for own in possible]
    return max(sorted(set(likeliest)), key=lambda name: (sum(name in own for own in possible), likeliest.count(name)))
