"""Turn a feature's overlapping ramps into ramps that follow one another, so that its effect can be read as bands."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np


class Segment(NamedTuple):
    """It rises from 0 at `low` to 1 at `high`. Where those are equal, it is a step."""

    low: float
    high: float


def do_overlap(segments: list[Segment]) -> bool:
    return any(later.low < earlier.high or later == earlier for earlier, later in pairwise(sorted(segments)))


def _counts(segments: list[Segment], values: np.ndarray) -> np.ndarray:
    low, high = np.array(segments).T[:, :, None]
    with np.errstate(all="ignore"):
        return np.where(low < high, ((values - low) / (high - low)).clip(0, 1), values > low)


def _contains(outer: Segment, inner: Segment) -> bool:
    """A step belongs to no ramp."""
    return outer == inner if inner.low == inner.high else outer.low <= inner.low and inner.high <= outer.high


def _finest(segments: list[Segment]) -> list[Segment]:
    """With a break at every end, these can add up to exactly the same effect."""
    pieces = (Segment(*ends) for ends in pairwise(sorted({end for segment in segments for end in segment})))
    steps = {segment for segment in segments if segment.low == segment.high}
    return sorted(steps | {piece for piece in pieces if any(_contains(segment, piece) for segment in segments)})


def _shares(coarse: list[Segment], fine: list[Segment]) -> np.ndarray:
    """Coarse × fine: each coarse segment as a sum of the fine ones."""
    low, high = np.array(coarse).T[:, :, None]
    fine_low, fine_high = np.array(fine).T
    is_inside = np.where(
        fine_low < fine_high, (low <= fine_low) & (fine_high <= high), (low == high) & (low == fine_low)
    )
    with np.errstate(all="ignore"):
        return np.where(is_inside, np.where(low < high, (fine_high - fine_low) / (high - low), 1), 0)


def _one_fewer(segments: list[Segment]) -> list[list[Segment]]:
    """Without one of them, or with two ramps that meet made one."""
    shorter = [segments[:place] + segments[place + 1 :] for place in range(len(segments))]
    for place, (first, second) in enumerate(pairwise(segments)):
        if first.low < first.high == second.low < second.high:
            shorter.append([*segments[:place], Segment(first.low, second.high), *segments[place + 2 :]])
    return shorter


def consecutive(
    segments: list[Segment], points: np.ndarray, values: np.ndarray, weights: np.ndarray
) -> tuple[list[Segment], np.ndarray]:
    """No more segments than were given, none overlapping, with the points (segments × outputs) that come closest.

    Closeness is the weighted squared difference of the two effects on some `values`.
    """
    fine = _finest(segments)
    fine_points = _shares(segments, fine).T @ points
    counts = _counts(fine, values)
    counts -= np.average(counts, axis=1, weights=weights)[:, None]
    gram = (counts * weights) @ counts.T
    gram += (1e-6 * gram.trace() + 1e-12) * np.eye(len(gram))
    moments = gram @ fine_points

    def closest(coarse: list[Segment]) -> tuple[float, np.ndarray]:
        shares = _shares(coarse, fine)
        fitted = np.linalg.solve(shares @ gram @ shares.T, shares @ moments)
        return float((fitted * (shares @ moments)).sum()), fitted

    chosen = fine
    while len(chosen) > len(segments):
        chosen = max(_one_fewer(chosen), key=lambda coarse: closest(coarse)[0])
    is_given = _shares(chosen, fine) @ np.abs(fine_points) > 0
    return chosen, closest(chosen)[1] * is_given
