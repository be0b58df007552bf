"""Images that are flips, turns, re-saves or overlapping crops of each other.

Each image leaves a few dozen keypoints: its strongest spots, each with a 64-bit picture of its surroundings, turned to
a standard pose. Sorting brings like ones together, and two images match where several agree on one rigid motion.
Parts with one layout match too, so a match is a copy only if the fine detail agrees once the two are aligned.
"""

from collections.abc import Callable
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
from PIL import Image as Pillow
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse.csgraph import reverse_cuthill_mckee

from texture_gafs.data.leakage.linking import graph_of, linked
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
_FAINTEST_DETAIL = 0.3  # grey levels
_SAME_DETAIL = 0.5  # half-way from unrelated images to identical ones
_COMPRESSION_ERROR = 1.0  # grey levels, in means of 4 × 4 pixels
_SLIDE = 8  # pixels
_NUDGES = np.array(list(product(range(-_TOLERANCE, _TOLERANCE + 1), repeat=2)))
_SAMPLED_PLACES = np.random.default_rng(0).random((1000, 2))
_COMPARED_SIDE = 256  # at most, of images whose thumbnails match; a thumbnail itself shows only the layout
_MOST_REFUSALS = 3  # of an image's matches, after which the rest are taken to be of its layout too
# A pose is flipping the rows, flipping the columns, and then swapping the two.
_POSES = np.array(
    [np.diag([1 - 2 * rows, 1 - 2 * columns])[:: 1 - 2 * swap] for swap, columns, rows in product((0, 1), repeat=3)]
)
_GRID = np.array(list(product(_OFFSETS, repeat=2)))
_TURNED = np.searchsorted(_OFFSETS, _GRID @ _POSES) @ [8, 1]  # for each pose, where each sample comes from


class Matches(NamedTuple):
    """Pairs of images (2 × matches), and the motion and shift that take the first to the second at some scale."""

    pairs: np.ndarray
    scales: np.ndarray
    motions: np.ndarray
    shifts: np.ndarray
    n_keypoints: np.ndarray


def _marks_of(grey: np.ndarray, count: int, scale: int) -> np.ndarray:
    if min(grey.shape) <= 2 * _REACH + 2:
        return np.zeros(0, MARK)
    planes = Planes(np.pad(grey, _REACH, mode="symmetric"))
    width = grey.shape[1] + 2 * _REACH
    detail = planes.blur(planes.values, 1.5) - planes.blur(planes.values, 4)
    size = np.abs(detail)
    is_peak = planes.image((size >= planes.extreme(np.maximum, size, 2)) & (size > _FAINTEST_DETAIL), 2 * _REACH)
    rows, columns = np.divmod(np.flatnonzero(is_peak), is_peak.shape[1])
    places = (rows + 2 * _REACH) * width + columns + 2 * _REACH
    strongest = np.argsort(-size[places], kind="stable")[:count]
    samples = detail[places[strongest, None] + _GRID @ [width, 1]]
    down, across = (samples @ _GRID.astype(np.float32)).T
    poses = (down < 0) + 2 * (across < 0) + 4 * (np.abs(down) < np.abs(across))
    marks = np.zeros(len(strongest), MARK)
    marks["bits"] = np.packbits(np.take_along_axis(samples, _TURNED[poses], axis=1) > 0, axis=1).view("u8")[:, 0]
    marks["row"] = rows[strongest] + _REACH
    marks["column"] = columns[strongest] + _REACH
    marks["pose"] = poses
    marks["scale"] = scale
    return marks


def _reduced(grey: np.ndarray) -> Pillow.Image:
    return Pillow.fromarray(np.nan_to_num(grey)).reduce(-(-max(grey.shape) // _LONGEST_SIDE))


def keypoints_of(grey: np.ndarray) -> np.ndarray:
    """From float32 grey levels. Those of a thumbnail find copies that were resized, and serve tiny images."""
    picture = _reduced(grey)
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


def matching_images(marks: list[np.ndarray]) -> Matches:
    """The images of which several keypoints agree on one rigid motion."""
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
        found.append(np.array([first, counts])[:, counts >= _FEWEST_AGREEING])
    chosen, counts = np.hstack(found)
    return Matches(owners[pairs[:, chosen]], one["scale"][chosen], motions[chosen], shifts[chosen], counts)


def _agreement_once_aligned(one: np.ndarray, other: np.ndarray, motion: np.ndarray, shift: np.ndarray) -> float:
    """How much more often the detail has one sign when the two are aligned than when one is slid aside, from 0 to 1.

    Signs make a few strong edges count for little, and sliding discounts stripes.
    """
    corners = (np.array([[_TOLERANCE] * 2, np.subtract(other.shape, _TOLERANCE + _SLIDE + 1)]) - shift) @ motion
    low = np.maximum(corners.min(axis=0), 0)
    high = np.minimum(corners.max(axis=0) + 1, one.shape)
    if (low >= high).any():
        return 0.0
    places = low + (_SAMPLED_PLACES * (high - low)).astype(int)
    moved = places @ motion.T + shift
    own = one[places[:, 0], places[:, 1]]

    def agreements(nudges: np.ndarray) -> np.ndarray:
        theirs = other[moved[:, 0] + nudges[:, :1], moved[:, 1] + nudges[:, 1:]]
        has_detail = np.maximum(np.abs(own), np.abs(theirs)) > _FAINTEST_DETAIL
        return np.count_nonzero(has_detail & (own * theirs > 0), axis=1) / np.maximum(has_detail.sum(axis=1), 1)

    aligned = agreements(_NUDGES)
    slid = agreements(_NUDGES[aligned.argmax()] + _SLIDE * np.eye(2, dtype=int)).max()
    return 1.0 if aligned.max() == 1 else float((aligned.max() - slid) / max(1 - slid, 1e-9))


def _fine_detail(grey: np.ndarray) -> np.ndarray:
    planes = Planes(np.pad(grey, _REACH, mode="symmetric"))
    return planes.image(planes.blur(planes.values, 1) - planes.blur(planes.values, 2), _REACH)


def _differ_by_compression(one: Pillow.Image, other: Pillow.Image) -> bool:
    """JPEG wipes out the fine detail of a smooth image, but keeps its local means."""
    if one.size != other.size:
        return False
    return bool(np.abs(np.asarray(one.reduce(4)) - np.asarray(other.reduce(4))).mean() <= _COMPRESSION_ERROR)


def copies_among(matches: Matches, grey_of: Callable[[int], np.ndarray]) -> np.ndarray:
    """2 × pairs: enough of the matches whose pixels agree to link all the copies of an image."""
    picture_of = lru_cache(maxsize=64)(lambda position: _reduced(grey_of(position)))

    def agreement(match: int) -> float:
        pictures = [picture_of(position) for position in matches.pairs[:, match].tolist()]
        if _differ_by_compression(*pictures):
            return 1.0
        motion = matches.motions[match]
        shift = matches.shifts[match]
        if matches.scales[match]:
            side = max(_THUMBNAIL, min(_COMPARED_SIDE, *pictures[0].size, *pictures[1].size))
            pictures = [picture.resize((side, side), Pillow.Resampling.BILINEAR) for picture in pictures]
            is_flipped = motion.sum(axis=1) < 0
            offset = shift - is_flipped * (_THUMBNAIL - 1)
            shift = is_flipped * (side - 1) + np.where(np.abs(offset) <= 1, 0, offset * side // _THUMBNAIL)
        one, other = (_fine_detail(np.asarray(picture)) for picture in pictures)
        return _agreement_once_aligned(one, other, motion, shift)

    joined = DisjointSet(np.unique(matches.pairs).tolist())
    n_refusals = dict.fromkeys(joined, 0)
    tried = set()
    copies = []
    for match in np.lexsort((-matches.n_keypoints, matches.pairs[1])):
        one, other = matches.pairs[:, match].tolist()
        scale = int(matches.scales[match])
        if joined.connected(one, other) or n_refusals[other] >= _MOST_REFUSALS or (one, other, scale) in tried:
            continue
        tried.add((one, other, scale))
        if agreement(match) >= _SAME_DETAIL:
            joined.merge(one, other)
            copies.append((one, other))
        else:
            n_refusals[other] += 1
    return np.array(copies, int).reshape(-1, 2).T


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
