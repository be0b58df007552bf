"""From AQ's cover to finished rules, at the size that the data support and at smaller ones."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from texture_gafs.rules.conditions import Condition
from texture_gafs.rules.encoding import Encoded
from texture_gafs.rules.refining.columns import Column
from texture_gafs.rules.refining.drafts import Draft
from texture_gafs.rules.refining.finishing import Finished, Finisher
from texture_gafs.rules.refining.losses import Loss
from texture_gafs.rules.refining.refiner import Limits, Refiner
from texture_gafs.rules.refining.seeds import as_bodies, as_seeds
from texture_gafs.rules.refining.tuning import Tuning

_MOST_EXACT_RULES = 32
_TWINS = 0.02  # the mean squared difference of two rules' matches, as a share of their variance


class TrainingRows(NamedTuple):
    """The rows to learn from, each once."""

    table: Encoded
    loss: Loss
    weights: np.ndarray


def smaller_sizes(n_conditions: int) -> list[int]:
    """Round caps under a size, the largest first."""
    steps = {int(step * 2**power) for step in (1, 1.5) for power in range(14)}
    return sorted((size for size in steps if size < n_conditions), reverse=True)


class Learning:
    """It needs some column, and the target, to vary."""

    def __init__(
        self,
        columns: list[Column],
        training: TrainingRows,
        cover: list[tuple[Condition, ...]],
        limits: Limits,
        tuning: Tuning,
    ) -> None:
        self.refiner = Refiner(columns, training.loss, training.weights, limits, tuning)
        self.seeds = as_seeds(cover, columns, training.table, 0.6 * tuning.usual_width)
        self._training = training
        self._cover = cover
        self._finisher = Finisher(self.refiner, training.table, training.weights)

    def _exact(self) -> Draft | None:
        """The cover itself, if it makes no mistake. Ramps start wide, and may never find so sharp a concept."""
        refiner = self.refiner
        table, loss, _ = self._training
        bodies = as_bodies(self._cover[:_MOST_EXACT_RULES], refiner.columns, table, 0)
        if not bodies or not all(0 < len(body) <= refiner.limits.max_rule_length for body in bodies):
            return None
        covers = self._finisher.matches(bodies) > 0
        if not covers.any(axis=0).all() or any(not rows.any() or np.ptp(loss.labels[rows]) for rows in covers):
            return None
        means = np.array([loss.targets[:, rows].mean(axis=1) for rows in covers], float)
        points = np.vstack([np.zeros(means.shape[1]), means - 0.5 * (means.shape[1] == 1)])
        return refiner.prune(refiner.converged([(), *bodies], points), refiner.limits)

    def _merged(self, draft: Draft) -> Draft:
        """Where classes are far apart, the prior on points is cheaper to pay in halves, which leaves twin rules."""
        matches = self._finisher.matches(draft.bodies)
        points = draft.points.copy()
        firsts: dict[frozenset, list[int]] = defaultdict(list)
        for rule, body in enumerate(draft.bodies):
            alike = firsts[frozenset((each.column, each.sign, each.allowed) for each in body)]
            room = _TWINS * matches[rule].var()
            if (
                twin := next((each for each in alike if np.square(matches[each] - matches[rule]).mean() <= room), None)
            ) is None:
                alike.append(rule)
            else:
                points[twin] = points[twin] + points[rule]
                points[rule] = 0
        return draft if np.array_equal(points, draft.points) else self.refiner.converged(draft.bodies, points)

    def _hardened(self, draft: Draft, crisp: bool) -> Draft:
        """A ramp that has become a threshold may leave others with nothing to do."""
        refiner = self.refiner
        hardened = self._finisher.hardened(draft, -np.inf if crisp else refiner.tuning.least_evidence)
        return self._merged(draft if hardened is draft else refiner.prune(hardened, refiner.limits))

    def models(self, crisp: bool) -> Iterator[Finished]:
        """The model and then, for as long as they are asked for, those left at each of its `smaller_sizes`."""
        refiner = self.refiner
        draft = refiner.refine(self.seeds)
        model = self._hardened(draft, crisp)
        exact = self._exact()
        if exact is not None and refiner.cost(exact) < refiner.cost(model) + refiner.unit_price:
            draft = model = exact
        yield self._finisher.finish(model, crisp)
        for size in smaller_sizes(model.n_conditions):
            pruned = refiner.prune(draft, replace(refiner.limits, max_conditions=size))
            draft = refiner.converged(pruned.bodies, pruned.points)
            yield self._finisher.finish(self._hardened(draft, crisp), crisp)
