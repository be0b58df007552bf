"""Cox's partial likelihood and its baseline hazard.

Tied events leave the risk set one after another (Efron, 1977), so that without ties the baseline is Breslow's. A row
with a competing event stays in it, for as long as it would have been followed (Fine and Gray, 1999).
"""

from typing import NamedTuple

import numpy as np
from scipy.special import digamma, gammaln

from texture_gafs.stats.time_to_event import COMPETING, EVENT, still_followed

_SMALL_TIE = 1e-4  # as a share of its risk set; below that the exact sums lose their digits


class _Steps(NamedTuple):
    """At each time: the baseline's rise, the part of it that a row with its event there meets, and the loss."""

    rises: np.ndarray
    own_rises: np.ndarray
    losses: np.ndarray


def _efron_steps(n_events: np.ndarray, leaving: np.ndarray, at_risk: np.ndarray) -> _Steps:
    """The sums over k < d of 1 / (R − k m), (1 − k / d) / (R − k m) and log(R − k m), for any real d > 0.

    R is `at_risk`, d `n_events`, and m the mean risk of those, which together are `leaving`.
    """
    mean_risks = leaving / n_events
    sizes = np.maximum(at_risk / mean_risks, n_events)
    rises = (digamma(sizes + 1) - digamma(sizes - n_events + 1)) / mean_risks
    own_rises = rises - (at_risk * rises - n_events) / leaving
    losses = n_events * np.log(mean_risks) + gammaln(sizes + 1) - gammaln(sizes - n_events + 1)
    middles = at_risk - (n_events - 1) * mean_risks / 2
    nearly = n_events / middles, (n_events + 1) / (2 * middles), n_events * np.log(middles)
    return _Steps(*np.where(n_events < _SMALL_TIE * sizes, nearly, (rises, own_rises, losses)))


class RiskSets:
    """`weights` are on the scale of rows, since they say how many events are tied. `times` holds each time once."""

    def __init__(self, y: np.ndarray, weights: np.ndarray) -> None:
        self.times, followed = still_followed(y, weights)
        self._weights = weights
        self._place_of = np.searchsorted(self.times, y["time"])
        self._is_event = y["status"] == EVENT
        self._followed_before = np.append(1, followed[:-1])
        self._stays = (y["status"] == COMPETING) / self._followed_before[self._place_of].clip(1e-12)
        self.n_events = self._by_time(weights * self._is_event)

    def _by_time(self, by_row: np.ndarray) -> np.ndarray:
        return np.bincount(self._place_of, by_row, len(self.times))

    def _steps(self, scores: np.ndarray) -> _Steps:
        risks = self._weights * np.exp(scores.clip(-25, 25))
        competing_before = np.append(0, self._by_time(risks * self._stays).cumsum()[:-1])
        at_risk = self._by_time(risks)[::-1].cumsum()[::-1] + self._followed_before * competing_before
        leaving = self._by_time(risks * self._is_event)
        has_event = self.n_events > 0
        steps = np.zeros((3, len(self.times)))
        steps[:, has_event] = _efron_steps(self.n_events[has_event], leaving[has_event], at_risk[has_event])
        return _Steps(*steps)

    def _exposures(self, steps: _Steps) -> np.ndarray:
        places = self._place_of
        missed = self._is_event * (steps.rises - steps.own_rises)[places]
        followed_rises = self._followed_before * steps.rises
        later = followed_rises.sum() - followed_rises.cumsum()
        return steps.rises.cumsum()[places] - missed + self._stays * later[places]

    def cumulative_hazard(self, scores: np.ndarray) -> np.ndarray:
        """At each of `times`, for a score of 0."""
        return self._steps(scores).rises.cumsum()

    def exposures(self, scores: np.ndarray) -> np.ndarray:
        """The baseline hazard that each row was exposed to."""
        return self._exposures(self._steps(scores))

    def partial_loss(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log partial likelihood, and its gradient."""
        steps = self._steps(scores)
        value = steps.losses.sum() - (self._weights * self._is_event) @ scores
        expected = self._exposures(steps) * np.exp(scores.clip(-25, 25))
        return float(value), self._weights * (expected - self._is_event)
