"""Refined rules on subsets of the features, all at one set of prices, so that their costs can be compared."""

from collections.abc import Iterator

import numpy as np

from texture_gafs.rules.protocols import Judged
from texture_gafs.rules.refining.drafts import Body, Draft
from texture_gafs.rules.refining.refiner import Refiner

_SHARE_A_STEP = 1 / 8  # of the features in use, which go together


class RefinedSubsets:
    def __init__(self, refiner: Refiner, seeds: list[Body], n_features: int) -> None:
        self._refiner = refiner
        self._seeds = seeds
        self._n_features = n_features
        self._feature_of = np.array([column.feature for column in refiner.columns])

    def _judged(self, draft: Draft) -> Judged:
        used = self._feature_of[[literal.column for body in draft.bodies for literal in body]]
        return Judged(np.isin(np.arange(self._n_features), used), self._refiner.at_stake, self._refiner.cost(draft))

    def judge(self, allowed: np.ndarray) -> Judged:
        return self._judged(self._refiner.refine(self._seeds, allowed[self._feature_of]))

    def _without(self, draft: Draft, offered: np.ndarray, falls_whole: set[tuple[int, int]]) -> Draft:
        """Each neighbour starts from the rules that it can keep, which is far quicker than starting afresh."""
        bodies = [tuple(each for each in body if offered[each.column]) for body in draft.bodies]
        points = draft.points
        is_kept = [
            not rule
            or (
                len(left) > 0
                and not any((rule, each.column) in falls_whole for each in body if not offered[each.column])
            )
            for rule, (body, left) in enumerate(zip(draft.bodies, bodies, strict=True))
        ]
        start = self._refiner.converged(bodies, points * np.array(is_kept)[:, None])
        return self._refiner.refine(self._seeds, offered, start)

    def path(self, allowed: np.ndarray, costs: np.ndarray) -> Iterator[Judged]:
        draft = self._refiner.refine(self._seeds, allowed[self._feature_of])
        while True:
            yield (judged := self._judged(draft))
            used = np.flatnonzero(judged.mask)
            if len(used) <= 1:
                return
            worth = np.zeros(self._n_features)
            falls_whole = set()
            for rule, column, loss, is_whole in self._refiner.removal_losses(draft):
                worth[self._feature_of[column]] += loss
                falls_whole |= {(rule, column)} if is_whole else set()
            ranked = used[np.argsort(worth[used] / (costs[used] + 1e-9), kind="stable")]
            left = np.isin(self._feature_of, ranked[int(len(used) * _SHARE_A_STEP) + 1 :])
            draft = self._without(draft, left, falls_whole)
