"""Features of the shape of an image's mask, in pixels."""

from collections.abc import Iterator

import numpy as np

from texture_gafs.features.batch import Batch
from texture_gafs.features.feature import Feature, Meaning, columns

_MEANINGS = {
    "shape_area": Meaning("area in pixels"),
    "shape_perimeter": Meaning("perimeter in pixels"),
    "shape_circularity": Meaning("circularity", "a round outline"),
    "shape_solidity": Meaning("area over that of the convex hull (solidity)", "an outline with no dents"),
    "shape_extent": Meaning("area over that of the bounding box (extent)"),
    "shape_feret_diameter": Meaning("greatest diameter in pixels"),
    "shape_length": Meaning("length of the major axis in pixels"),
    "shape_width": Meaning("length of the minor axis in pixels"),
    "shape_eccentricity": Meaning("eccentricity", "a long outline"),
}


def _describe(mask: np.ndarray) -> list[float]:
    from skimage.measure import regionprops

    if not mask.any():
        return [np.nan] * len(_MEANINGS)
    (region,) = regionprops(mask.astype(np.uint8))
    perimeter = region.perimeter_crofton
    return [
        region.area,
        perimeter,
        4 * np.pi * region.area / perimeter**2,
        region.solidity,
        region.extent,
        region.feret_diameter_max,
        region.axis_major_length,
        region.axis_minor_length,
        region.eccentricity,
    ]


def shape(batch: Batch) -> np.ndarray:
    return np.array(list(map(_describe, batch.valid)))


def features() -> Iterator[Feature]:
    return columns(_MEANINGS, (shape,), cost=4.0)
