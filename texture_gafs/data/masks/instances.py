"""Whether the values of some masks number the objects one by one, or stand for classes."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy import ndimage
from scipy.special import fdtrc
from skimage.measure import label

from texture_gafs.data.masks.drawing import Drawing
from texture_gafs.datatypes.image import Image

_IMAGES_TO_JUDGE = 30
_LEAST_IN_ONE_PIECE = 0.8  # of the objects; another may lie across one
_MOST_CLASSES_IN_ONE_PIECE = 32
_FEWEST_COUNTED = 3  # objects in one image, where the images count theirs from 1
_FEWEST_UNCOUNTED = 5
_LEAST_CLASS_EFFECT = 0.3  # the share of some measurement's variance that classes explain
_SIGNIFICANCE = 0.02
_FEWEST_REPEATS = 8  # regions whose value an earlier image has too


def _describe_regions(image: Image, drawing: Drawing, background: str) -> pd.DataFrame:
    """For each value but the background: its pieces, its size, and its brightness and roughness in the image."""
    values = np.array(drawing.values)
    regions = drawing.codes + 1
    present = np.flatnonzero((drawing.counts() > 0) & (values != background)) + 1
    pieces = label(regions, connectivity=2)
    value_of_piece = np.zeros(pieces.max() + 1, int)
    value_of_piece[pieces] = regions
    grey = np.nan_to_num(image.pixels.mean(axis=2, dtype=np.float32))
    grey = (grey - grey.mean()) / (grey.std() or 1)
    found = {
        "value": values[present - 1],
        "n_pieces": np.bincount(value_of_piece[1:], minlength=len(values) + 1)[present],
        "size": np.log(drawing.counts()[present - 1]),
    }
    planes = {"brightness": grey, "contrast": np.square(grey), "roughness": np.abs(ndimage.laplace(grey))}
    return pd.DataFrame(found | {name: ndimage.mean(plane, regions, present) for name, plane in planes.items()})


def _values_look_different(regions: pd.DataFrame) -> bool:
    """Whether regions of one value resemble each other across images, as those of a class do."""
    by_value = regions.groupby("value")[["size", "brightness", "contrast", "roughness"]]
    measurements = regions[["size", "brightness", "contrast", "roughness"]]
    n_free = len(regions) - by_value.ngroups
    if n_free < _FEWEST_REPEATS:
        return True  # too little shows that they do not, and merging classes is the worse mistake
    within = np.square(measurements - by_value.transform("mean")).sum() / n_free
    overall = measurements.var()
    explained = 1 - within / (overall + 1e-9)
    between = (overall * (len(regions) - 1) - within * n_free) / (by_value.ngroups - 1)
    is_significant = fdtrc(by_value.ngroups - 1, n_free, between / (within + 1e-9)) < _SIGNIFICANCE  # an F-test
    return bool((is_significant & (explained > _LEAST_CLASS_EFFECT)).any())


def are_object_numbers(
    values_by_image: Sequence[set[str]], background: str, read: Callable[[int], tuple[Image, Drawing]]
) -> bool:
    """An object's number marks one piece of an image, and says nothing of how that piece looks."""
    objects = [values - {background} for values in values_by_image]
    most = max(map(len, objects))
    images_by_value = Counter(value for values in objects for value in values)
    is_counted = all(values == set(map(str, range(1, len(values) + 1))) for values in objects)
    counts_vary = len(set(map(len, filter(None, objects)))) > 1
    seldom_recur = len(objects) > 2 and sum(images_by_value.values()) < 1.2 * len(images_by_value)
    if seldom_recur:
        may_be_numbers = most > 1 and len(images_by_value) > _FEWEST_UNCOUNTED
    else:
        may_be_numbers = most >= (_FEWEST_COUNTED if is_counted and counts_vary else _FEWEST_UNCOUNTED)
    if not may_be_numbers:
        return False
    positions = [position for position, values in enumerate(objects) if values]
    sampled = positions[:: -(-len(positions) // _IMAGES_TO_JUDGE)]
    regions = pd.concat([_describe_regions(*read(position), background) for position in sampled], ignore_index=True)
    if np.mean(regions["n_pieces"] == 1) < _LEAST_IN_ONE_PIECE:
        return False
    return seldom_recur or most > _MOST_CLASSES_IN_ONE_PIECE or not _values_look_different(regions)
