"""Rows that come from one subject: they share a value and resemble each other, or are near-copies with no id at all."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from texture_gafs.data.leakage.linking import MANY_GROUPS, agreement, classes_span_groups, linked, pairs_within

_PAIRS = 600
_PROBED_ROWS = 1200
_LEAF = 64
_FEWEST_SUBJECTS = 6
# The squared distance within a value, as a share of that between values.
_NEAR_COPIES = 0.5
_RESEMBLING = 0.9
_CLEAR_GAP = 1.6  # by which Ward's merging cost jumps where clusters end


class _Suspect(NamedTuple):
    distance: float
    name: str


def _suspect(
    name: str, column: pd.Series, others: np.ndarray, labels: np.ndarray, rng: np.random.Generator
) -> _Suspect | None:
    codes, values = pd.factorize(column, sort=column.dtype != object)
    counts = np.bincount(codes[codes >= 0], minlength=1)
    if len(values) < _FEWEST_SUBJECTS or counts.max() > len(codes) / 3 or not others.size:
        return None
    codes = np.where(codes < 0, -1 - np.arange(len(codes)), codes)
    n_classes = labels.max() + 1

    def distance(pairs: np.ndarray) -> float:
        return float(np.square(others[pairs[0]] - others[pairs[1]]).mean()) if pairs.shape[1] else np.inf

    same = pairs_within(codes * n_classes + labels, rng, _PAIRS)
    if same.shape[1] < min(len(codes) / 4, _PAIRS):
        return None
    usual = distance(pairs_within(labels, rng, _PAIRS))
    if column.dtype != object and distance(same) < _RESEMBLING * usual:
        # Rows with neighbouring values of a measurement are alike too, but not those with neighbouring ids.
        keys = labels * (len(values) + len(codes) + 1) + codes
        order = np.argsort(keys, kind="stable")
        following = order[np.searchsorted(keys[order], keys[same[0]], "right").clip(None, len(order) - 1)]
        usual = min(usual, distance(np.array([same[0], following])[:, labels[following] == labels[same[0]]]))
    ratio = distance(same) / max(usual, 1e-12)
    has_many = len(values) >= MANY_GROUPS
    if ratio >= _RESEMBLING:
        return None
    purity = agreement(*labels[pairs_within(codes, rng, _PAIRS)])
    is_subject = (has_many or purity > 0.2) if ratio < _NEAR_COPIES else (has_many and purity > 0.8)
    return _Suspect(ratio, name) if is_subject and classes_span_groups(codes, labels) else None


def subject_column(
    X: pd.DataFrame, scores: np.ndarray, owners: np.ndarray, labels: np.ndarray, rng: np.random.Generator
) -> str | None:
    """The column whose equal values best mark rows that are alike in the others. `owners` names each score's column.

    The rows must be in random order.
    """
    suspects = []
    for name, column in X.items():
        if column.iloc[:300].nunique() < 0.99 * len(column.iloc[:300]) or len(X) > 3000:
            others = scores[:, np.flatnonzero(owners != name)[:200]]
            suspects.append(_suspect(str(name), column, others, labels, rng))
    return min(filter(None, suspects), default=(0, None))[1]


def _squared_distances(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    squares = np.square(some).sum(axis=-1)[..., :, None] + np.square(others).sum(axis=-1)[..., None, :]
    return np.maximum(squares - 2 * some @ others.swapaxes(-1, -2), 0)


def _is_lumpy(scores: np.ndarray, nearest: np.ndarray, rng: np.random.Generator) -> bool:
    """Whether rows lie much nearer their neighbours than in a Gaussian cloud of the same shape."""
    cloud = (rng.normal(size=(len(scores), len(scores))).astype(np.float32) @ (scores - scores.mean(axis=0))) / np.sqrt(
        len(scores)
    )
    return bool(np.median(nearest) < 0.5 * np.median(np.partition(_squared_distances(cloud[:300], cloud), 1)[:, 1]))


def _clusters(scores: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float] | None:
    """Clusters that must be held out whole, and how far a row may lie from its nearest fellow, squared.

    They are tested by holding each out: the nearest neighbour must then know much less of a row's class.
    """
    distances = _squared_distances(scores, scores)
    n_rows = len(scores)
    np.fill_diagonal(distances, np.inf)
    nearest = distances.min(axis=1)
    with_fellows = agreement(labels, labels[distances.argmin(axis=1)])
    if with_fellows < 0.2:
        return None
    tree = linkage(np.sqrt(squareform(distances, checks=False)), "ward")
    jumps = tree[1:, 2] / np.maximum(tree[:-1, 2], 1e-3 * np.median(tree[:, 2]) + 1e-12)  # after each merge
    counts = np.unique(np.geomspace(_FEWEST_SUBJECTS, 0.9 * n_rows, 12).astype(int))
    cuts = [n_rows - 1 - high + jumps[n_rows - 1 - high : n_rows - low].argmax() for low, high in pairwise(counts)]
    for cut in sorted(cuts, key=lambda cut: -jumps[cut])[:4]:
        clusters = fcluster(tree, n_rows - 1 - cut, "maxclust")
        is_fellow = clusters[:, None] == clusters
        without = agreement(labels, labels[np.where(is_fellow, np.inf, distances).argmin(axis=1)])
        is_clear = jumps[cut] > _CLEAR_GAP and with_fellows - without > 0.1
        is_all_recall = with_fellows > 0.4 and without < 0.3 * with_fellows and _is_lumpy(scores, nearest, rng)
        if (is_clear or is_all_recall) and classes_span_groups(clusters, labels):
            return clusters, 1.5 * float(np.quantile(nearest[is_fellow.sum(axis=1) > 1], 0.95))
    return None


def _near_pairs(scores: np.ndarray, reach: float, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Each row with those within `reach`, in the leaves of three random-projection trees."""
    depth = int(np.ceil(np.log2(max(len(scores) / _LEAF, 1))))
    for _ in range(3):
        order = np.resize(rng.permutation(len(scores)), (1, -(-len(scores) // 2**depth) * 2**depth))
        for _ in range(depth):
            along = (scores @ np.asarray(rng.normal(size=scores.shape[1]), np.float32))[order]
            order = np.take_along_axis(order, along.argpartition(order.shape[1] // 2), axis=1).reshape(
                2 * len(order), -1
            )
        for leaves in np.array_split(order, -(-len(order) // 1024)):
            distances = _squared_distances(scores[leaves], scores[leaves])
            leaf, one, other = np.nonzero(np.triu(distances <= reach, 1))
            yield np.array([leaves[leaf, one], leaves[leaf, other]], np.int32)


def _lie_on_a_line(scores: np.ndarray) -> bool:
    """As spectra do. Their clusters are only ranges of one measurement."""
    variances = np.square(np.linalg.svd(scores[:300] - scores[:300].mean(axis=0), compute_uv=False))
    return bool(variances[0] >= 0.9 * variances.sum())


def near_copies(scores: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
    """A number for each row, which its near-copies share. The rows must be different, and in random order."""
    if scores.shape[1] < 2 or len(scores) < 5 * _FEWEST_SUBJECTS or _lie_on_a_line(scores):
        return None
    if len(scores) > _PROBED_ROWS:
        # Small clusters show among a row's neighbours, and large ones in a random sample.
        ball = _squared_distances(scores[:1], scores)[0].argpartition(_PROBED_ROWS)[:_PROBED_ROWS]
        if (found := _clusters(scores[ball], labels[ball], rng)) and np.median(np.bincount(found[0])) < _LEAF / 2:
            groups = linked(np.hstack(list(_near_pairs(scores, found[1], rng))), len(scores))
            if classes_span_groups(groups, labels):
                return groups
    probed = scores[:_PROBED_ROWS]
    if (found := _clusters(probed, labels[:_PROBED_ROWS], rng)) is None:
        return None
    parts = np.array_split(scores, -(-len(scores) // 4096))
    return found[0][np.concatenate([_squared_distances(part, probed).argmin(axis=1) for part in parts])]
