"""Images that are flips, turns, re-saves or overlapping crops of each other.

Each image leaves a few dozen marks: its strongest spots, each with a 64-bit picture of its surroundings, turned to a
standard pose. Sorting brings like marks together, and two images match where several agree on one rigid motion.
"""

from itertools import product

import numpy as np
from PIL import Image as Pillow
from scipy.sparse.csgraph import reverse_cuthill_mckee

from texture_gafs.datasets.leakage.linking import graph_of, linked
from texture_gafs.features.planes import Planes

MARK = np.dtype([("bits", "u8"), ("row", "i4"), ("column", "i4"), ("pose", "i1"), ("scale", "i1")])
_OFFSETS = np.array([-11, -8, -5, -2, 2, 5, 8, 11])
_REACH = 11
_MARKS = 40
_THUMBNAIL_MARKS = 12
_THUMBNAIL = 64
_LONGEST_SIDE = 1024
_MOST_BITS_APART = 9
_FEWEST_AGREEING = 4
_SORTED_NEIGHBOURS = 3
_TOLERANCE = 2  # pixels
# A pose is flipping the rows, flipping the columns, and then swapping the two.
_POSES = np.array(
    [np.diag([1 - 2 * rows, 1 - 2 * columns])[:: 1 - 2 * swap] for swap, columns, rows in product((0, 1), repeat=3)]
)
_GRID = np.array(list(product(_OFFSETS, repeat=2)))
_TURNED = np.searchsorted(_OFFSETS, _GRID @ _POSES) @ [8, 1]  # for each pose, where each sample comes from


def _marks_of(grey: np.ndarray, count: int, scale: int) -> np.ndarray:
    if min(grey.shape) <= 2 * _REACH + 2:
        return np.zeros(0, MARK)
    planes = Planes(np.pad(grey, _REACH, mode="symmetric"))
    width = grey.shape[1] + 2 * _REACH
    detail = planes.blur(planes.values, 1.5) - planes.blur(planes.values, 4)
    size = np.abs(detail)
    is_peak = planes.image((size >= planes.extreme(np.maximum, size, 2)) & (size > 0.3), 2 * _REACH)
    rows, columns = np.divmod(np.flatnonzero(is_peak), is_peak.shape[1])
    places = (rows + 2 * _REACH) * width + columns + 2 * _REACH
    strongest = np.argsort(-size[places], kind="stable")[:count]
    samples = detail[places[strongest, None] + _GRID @ [width, 1]]
    down, across = (samples @ _GRID.astype(np.float32)).T
    poses = (down < 0) + 2 * (across < 0) + 4 * (np.abs(down) < np.abs(across))
    marks = np.zeros(len(strongest), MARK)
    marks["bits"] = np.packbits(np.take_along_axis(samples, _TURNED[poses], axis=1) > 0, axis=1).view("u8")[:, 0]
    marks["row"] = rows[strongest]
    marks["column"] = columns[strongest]
    marks["pose"] = poses
    marks["scale"] = scale
    return marks


def keypoints_of(grey: np.ndarray) -> np.ndarray:
    """From float32 grey levels. Those of a thumbnail find copies that were resized, and serve tiny images."""
    picture = Pillow.fromarray(np.nan_to_num(grey))
    picture = picture.reduce(-(-max(grey.shape) // _LONGEST_SIDE))
    thumbnail = picture.resize((_THUMBNAIL, _THUMBNAIL), Pillow.Resampling.BILINEAR)
    return np.concatenate(
        [_marks_of(np.asarray(picture), _MARKS, 0), _marks_of(np.asarray(thumbnail), _THUMBNAIL_MARKS, 1)]
    )


def _like_marks(bits: np.ndarray) -> np.ndarray:
    pairs = []
    for turn in map(np.uint64, range(0, 64, 16)):
        order = np.argsort(bits << turn | bits >> (np.uint64(63) - turn) >> np.uint64(1), kind="stable")
        ordered = bits[order]
        for gap in range(1, _SORTED_NEIGHBOURS + 1):
            places = np.flatnonzero(np.bitwise_count(ordered[gap:] ^ ordered[:-gap]) <= _MOST_BITS_APART)
            pairs.append(np.sort([order[places], order[places + gap]], axis=0))
    return np.array(np.divmod(np.unique([len(bits), 1] @ np.hstack(pairs)), max(len(bits), 1)))


def matching_images(marks: list[np.ndarray]) -> np.ndarray:
    """2 × pairs: the positions of images that show the same thing."""
    owners = np.repeat(np.arange(len(marks)), list(map(len, marks)))
    everything = np.concatenate(marks)
    pairs = _like_marks(everything["bits"])
    pairs = pairs[:, (np.diff(owners[pairs], axis=0) != 0)[0] & (np.diff(everything["scale"][pairs], axis=0) == 0)[0]]
    one, other = everything[pairs]
    motions = _POSES[other["pose"]].swapaxes(1, 2) @ _POSES[one["pose"]]
    places = [np.column_stack([each["row"], each["column"]]) for each in (one, other)]
    shifts = places[1] - np.einsum("nij,nj->ni", motions, places[0])
    found = []
    for phase in product((0, _TOLERANCE), repeat=2):  # so that no shift falls between two cells
        keys = np.column_stack(
            [*owners[pairs], one["scale"], motions.reshape(-1, 4) @ [27, 9, 3, 1], (shifts + phase) // (2 * _TOLERANCE)]
        )
        _, first, counts = np.unique(
            keys @ np.random.default_rng(0).integers(2**62, size=6), return_index=True, return_counts=True
        )
        found.append(owners[pairs[:, first[counts >= _FEWEST_AGREEING]]])
    return np.hstack(found)


def groups_of_matches(pairs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A chain of overlapping crops may hold most of a class. It is cut into five stretches, or none could be tested."""
    groups = linked(pairs, len(labels))
    sizes = np.bincount(labels)
    counts = np.bincount(groups)
    for group in np.flatnonzero(counts > 16):  # more than the flips and turns of one image
        if (np.bincount(labels[groups == group], minlength=len(sizes)) > sizes / 2).any():
            order = reverse_cuthill_mckee(graph_of(np.hstack([pairs, pairs[::-1]]), len(labels)), symmetric_mode=True)
            members = order[groups[order] == group]
            groups[members] = groups.max() + 1 + np.arange(len(members)) * 5 // len(members)
    return groups
