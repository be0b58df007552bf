"""Clusters of rows that are near-copies of each other, as the measurements of one subject are."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from texture_gafs.data.leakage.constants import LEAKAGE
from texture_gafs.data.leakage.linking import linked
from texture_gafs.stats.splits import FOLDS

_PROBED_ROWS = 1200
_FEWEST_MET = 5
_LEAF = 64
_TREES = 5
_FEWEST_CLUSTERS = 6


class Cut(NamedTuple):
    """The `clusters` of some `probed` rows, and the `groups` into which they put all."""

    probed: np.ndarray
    clusters: np.ndarray
    groups: np.ndarray
    is_clear: bool


def _squared_distances(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    squares = np.square(some).sum(axis=-1)[..., :, None] + np.square(others).sum(axis=-1)[..., None, :]
    return np.maximum(squares - 2 * some @ others.swapaxes(-1, -2), 0)


def _is_lumpy(scores: np.ndarray, nearest: np.ndarray, rng: np.random.Generator) -> bool:
    """Whether rows lie much nearer their neighbours than in a Gaussian cloud of the same shape."""
    mixtures = rng.normal(size=(len(scores), len(scores))).astype(np.float32) / np.sqrt(len(scores))
    cloud = mixtures @ (scores - scores.mean(axis=0))
    in_cloud = np.partition(_squared_distances(cloud[:300], cloud), 1)[:, 1]
    return bool(np.median(nearest) < LEAKAGE.lumpiness * np.median(in_cloud))


def _ward_cuts(scores: np.ndarray, rng: np.random.Generator) -> tuple[list[tuple[np.ndarray, bool]], np.ndarray]:
    """Clusters, each with whether a clear gap ends them; and the squared distance to each row's nearest."""
    distances = _squared_distances(scores, scores)
    n_rows = len(scores)
    np.fill_diagonal(distances, np.inf)
    nearest = distances.min(axis=1)
    tree = linkage(np.sqrt(squareform(distances, checks=False)), "ward")
    jumps = tree[1:, 2] / np.maximum(tree[:-1, 2], 1e-3 * np.median(tree[:, 2]) + 1e-12)  # after each merge
    counts = np.unique(np.geomspace(_FEWEST_CLUSTERS, n_rows / 1.5, 12).astype(int))
    merges = [n_rows - 1 - high + jumps[n_rows - 1 - high : n_rows - low].argmax() for low, high in pairwise(counts)]
    clear = [merge for merge in merges if jumps[merge] > LEAKAGE.cluster_gap]
    tried = clear or (merges if _is_lumpy(scores, nearest, rng) else [])
    return [(fcluster(tree, n_rows - 1 - merge, "maxclust"), bool(clear)) for merge in tried], nearest


def _near_pairs(scores: np.ndarray, reach: float, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each row with those within `reach`, and their squared distances, in the leaves of random-projection trees."""
    depth = int(np.ceil(np.log2(max(len(scores) / _LEAF, 1))))
    for _ in range(_TREES):
        order = np.resize(rng.permutation(len(scores)), (1, -(-len(scores) // 2**depth) * 2**depth))
        for _ in range(depth):
            along = (scores @ np.asarray(rng.normal(size=scores.shape[1]), np.float32))[order]
            order = np.take_along_axis(order, along.argpartition(order.shape[1] // 2), axis=1).reshape(
                2 * len(order), -1
            )
        for leaves in np.array_split(order, -(-len(order) // 1024)):
            distances = _squared_distances(scores[leaves], scores[leaves])
            leaf, one, other = np.nonzero(np.triu(distances <= reach, 1))
            yield np.array([leaves[leaf, one], leaves[leaf, other]], np.int32), distances[leaf, one, other]


def _linked_copies(scores: np.ndarray, usual_distance: float, rng: np.random.Generator) -> np.ndarray:
    """Each row is linked to its nearest, and to others as far as it can be before the groups run together."""
    reaches = usual_distance * np.geomspace(8, 1, 16)
    pairs, distances = map(np.hstack, zip(*_near_pairs(scores, reaches[0], rng), strict=True))
    nearest = np.full(len(scores), np.inf)
    np.minimum.at(nearest, pairs, distances[None].repeat(2, axis=0))
    is_nearest = (distances <= nearest[pairs]).any(axis=0)
    for reach in reaches:
        groups = linked(pairs[:, is_nearest | (distances <= reach)], len(scores))
        if np.bincount(groups).max() <= len(scores) / FOLDS:
            break
    return groups


def _lie_on_a_line(scores: np.ndarray) -> bool:
    """As spectra do. Their clusters are only ranges of one measurement."""
    variances = np.square(np.linalg.svd(scores[:300] - scores[:300].mean(axis=0), compute_uv=False))
    return bool(variances[0] >= 0.9 * variances.sum())


def _usual_size(clusters: np.ndarray) -> float:
    return float(np.median(np.unique(clusters, return_counts=True)[1]))


def cuts_of(scores: np.ndarray, rng: np.random.Generator) -> Iterator[Cut]:
    """The rows must be different, and in random order."""
    if scores.shape[1] < 2 or len(scores) < 5 * _FEWEST_CLUSTERS or _lie_on_a_line(scores):
        return
    if len(scores) > _PROBED_ROWS:
        # Small clusters show among a row's neighbours, and large ones in a random sample.
        ball = _squared_distances(scores[:1], scores)[0].argpartition(_PROBED_ROWS)[:_PROBED_ROWS]
        cuts, nearest = _ward_cuts(scores[ball], rng)
        small = [(clusters, is_clear) for clusters, is_clear in cuts if _usual_size(clusters) < _LEAF / 2]
        if small:
            groups = _linked_copies(scores, float(np.median(nearest)), rng)
            yield from (Cut(ball, clusters, groups, is_clear) for clusters, is_clear in small)
    probed = np.arange(min(len(scores), _PROBED_ROWS))
    cuts = _ward_cuts(scores[probed], rng)[0]
    if len(scores) > _PROBED_ROWS:  # the sample must have met every cluster
        cuts = [(clusters, is_clear) for clusters, is_clear in cuts if _usual_size(clusters) >= _FEWEST_MET]
    if cuts:
        parts = np.array_split(scores, -(-len(scores) // 4096))
        nearest_probed = np.concatenate([_squared_distances(part, scores[probed]).argmin(axis=1) for part in parts])
        yield from (Cut(probed, clusters, clusters[nearest_probed], is_clear) for clusters, is_clear in cuts)
