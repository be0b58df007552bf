"""Stop scoring a subset once the folds so far show that it cannot join the leaders."""

from collections.abc import Callable

import numpy as np

from texture_gafs.criteria.base import FoldScorer


class Race:
    """A pure function of a batch of masks and the objective to beat. A subset that drops out gets an estimate.

    Folds differ in difficulty, so each score is set against those of the `yardsticks` on the same fold. A subset
    may still make up `doubt` standard errors.
    """

    takes_bar = True

    def __init__(
        self,
        scorer: FoldScorer,
        objective: Callable[[np.ndarray, np.ndarray], np.ndarray],
        yardsticks: np.ndarray,
        doubt: float,
    ) -> None:
        self._scorer = scorer
        self._doubt = doubt
        self._objective = objective
        self.releases_gil = getattr(scorer, "releases_gil", False)
        scores = np.array([scorer.on_fold(number, yardsticks) for number in range(scorer.n_folds)])
        scores = scores[:, np.isfinite(scores).all(axis=0)]
        self._ease = np.zeros(scorer.n_folds)
        self._deviation = np.inf
        if min(scores.shape) > 1:
            self._ease = scores.mean(axis=1) - scores.mean()
            residuals = scores - scores.mean(axis=0) - self._ease[:, None]
            self._deviation = np.sqrt(np.square(residuals).sum() / np.prod(np.array(scores.shape) - 1))

    def __call__(self, task: tuple[np.ndarray, float]) -> np.ndarray:
        masks, bar = task
        n_folds = self._scorer.n_folds
        totals = np.zeros(len(masks))
        estimates = np.empty(len(masks))
        running = np.arange(len(masks))
        for number in range(n_folds):
            totals[running] += self._scorer.on_fold(number, masks[running])
            estimates[running] = (totals[running] + self._ease[number + 1 :].sum()) / (number + 1)
            if number < n_folds - 1:
                hope = self._doubt * self._deviation * np.sqrt(1 / (number + 1) - 1 / n_folds)
                running = running[self._objective(estimates[running], masks[running]) + hope >= bar]
            if not len(running):
                break
        return estimates
