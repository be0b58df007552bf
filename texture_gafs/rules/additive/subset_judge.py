"""The additive model on subsets of the features, all at one set of penalties, so that their costs can be compared."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from texture_gafs.rules.additive.drafts import Draft
from texture_gafs.rules.additive.finishing import Finished, Style
from texture_gafs.rules.additive.stages import finish
from texture_gafs.rules.additive.state import State
from texture_gafs.rules.protocols import Judged

_SHARE_A_STEP = 1 / 8  # of the features in use, which go together


class AdditiveSubsets:
    """`names` are the features in the order of the masks. `has_all_rows` is False if the learner saw only a sample."""

    def __init__(self, state: State, names: tuple[str, ...], style: Style, has_all_rows: bool) -> None:
        self.has_all_rows = has_all_rows
        self.has_signal = state.has_signal
        self.has_interactions = state.has_interactions
        self._state = state
        self._stepwise = state.stepwise
        self._style = style
        self.effective_n = state.stepwise.effective_n
        self.width = state.stepwise.width
        self._n_features = len(names)
        position_of = {name: position for position, name in enumerate(names)}
        self._feature_of = np.array([position_of[state.table.names[each.feature]] for each in self._stepwise.columns])
        self._drafts: dict[bytes, Draft] = {}

    def _best_on(self, offered: np.ndarray, start: Draft | None = None) -> Draft:
        return self._stepwise.search(self._state.seeds, offered, start) if self.has_signal else self._stepwise.empty

    def _used_by(self, draft: Draft) -> np.ndarray:
        used = np.zeros(self._n_features, bool)
        used[self._feature_of[[literal.column for body in draft.bodies for literal in body]]] = True
        return used

    def _judged(self, draft: Draft) -> Judged:
        mask = self._used_by(draft)
        rival = self._drafts.get(mask.tobytes(), draft)
        self._drafts[mask.tobytes()] = min(rival, draft, key=self._stepwise.cost)
        return Judged(mask, self._stepwise.cost(draft))

    def judge(self, allowed: np.ndarray) -> Judged:
        return self._judged(self._best_on(allowed[self._feature_of]))

    def _without(self, draft: Draft, offered: np.ndarray, falls_whole: set[tuple[int, int]]) -> Draft:
        """Each neighbour starts from the rules that it can keep, which is far quicker than starting afresh."""
        bodies = [tuple(each for each in body if offered[each.column]) for body in draft.bodies]
        is_kept = [True]
        for rule, body in enumerate(draft.bodies[1:], 1):
            has_fallen = any((rule, each.column) in falls_whole for each in body if not offered[each.column])
            is_kept.append(bool(bodies[rule]) and not has_fallen)
        start = self._stepwise.converged(bodies, draft.points * np.array(is_kept)[:, None])
        return self._best_on(offered, start)

    def path(self, costs: np.ndarray) -> Iterator[tuple[Judged, float]]:
        draft = self._state.draft
        while draft.n_rules:
            worth = np.zeros(self._n_features)
            falls_whole = set()
            for rule, column, loss, is_whole in self._stepwise.removal_losses(draft):
                worth[self._feature_of[column]] += loss
                if is_whole:
                    falls_whole.add((rule, column))
            judged = self._judged(draft)
            # In the order of the columns, so that a tie does not depend on the user's order.
            used = np.array([each for each in dict.fromkeys(self._feature_of.tolist()) if judged.mask[each]])
            rates = worth[used] / (costs[used] + 1e-9)
            yield judged, float(rates.min())
            if len(used) == 1:
                return
            left = used[np.argsort(rates, kind="stable")][int(len(used) * _SHARE_A_STEP) + 1 :]
            draft = self._without(draft, np.isin(self._feature_of, left), falls_whole)
        yield self._judged(draft), np.inf

    def finished(self, allowed: np.ndarray) -> Finished:
        within = [draft for draft in self._drafts.values() if not (self._used_by(draft) & ~allowed).any()]
        if not any((self._used_by(draft) == allowed).all() for draft in within):
            within.append(self._best_on(allowed[self._feature_of]))
        return finish(replace(self._state, draft=min(within, key=self._stepwise.cost)), self._style)
