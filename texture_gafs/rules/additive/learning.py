"""From rows to finished rules: an effect for each feature that matters and, where they pay, rules that join them."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from texture_gafs.rules.additive._literals import RAMP
from texture_gafs.rules.additive.columns import Column
from texture_gafs.rules.additive.drafts import Body, Draft
from texture_gafs.rules.additive.finishing import Finished, Finisher
from texture_gafs.rules.additive.grid import make_grid
from texture_gafs.rules.additive.hardening import hardened
from texture_gafs.rules.additive.joining import with_joins
from texture_gafs.rules.additive.losses import Loss
from texture_gafs.rules.additive.pricing import Limits
from texture_gafs.rules.additive.refiner import Refiner
from texture_gafs.rules.additive.seeds import as_bodies, as_seeds
from texture_gafs.rules.additive.significance import is_beyond_chance
from texture_gafs.rules.additive.steadying import steadied
from texture_gafs.rules.additive.tuning import Tuning, as_crisp
from texture_gafs.rules.preprocessing.encoding import Encoded
from texture_gafs.rules.ruleset.conditions import Condition

Cover = list[tuple[Condition, ...]]
_MOST_EXACT_RULES = 32
_TWINS = 0.02  # the mean squared difference of two rules' matches, as a share of their variance
_CLEAN = 0.01  # the share of the training rows that is wrong, where classes separate cleanly
_MOST_PLAIN_THRESHOLDS = 12
_ROWS_A_THRESHOLD = 20


class TrainingRows(NamedTuple):
    """The rows to learn from, each once, in an order that depends on their contents alone. So does the columns'."""

    table: Encoded
    loss: Loss
    weights: np.ndarray


class Style(NamedTuple):
    """How the rules are written: with thresholds and whole points or not, and in what unit if that is given.

    A unit is given for a credit score, whose points count for the commoner class.
    """

    crisp: bool = False
    unit: float | None = None


def smaller_sizes(n_conditions: int) -> list[int]:
    """Round caps under a size, the largest first."""
    steps = {int(step * 2**power) for step in (1, 1.5) for power in range(14)}
    return sorted((size for size in steps if size < n_conditions), reverse=True)


class _Pilot:
    def __init__(self, refiner: Refiner) -> None:
        self._refiner = refiner
        self._draft: Draft | None = None
        self.n_parameters = 0

    def scores(self, loss: Loss) -> np.ndarray:
        limits = self._refiner.limits
        strict = replace(limits, max_rule_length=1, penalty=self._refiner.tuning.strictness * limits.penalty)
        refiner = self._refiner.with_changes(loss=loss, limits=strict)
        if self._draft is None:
            self._draft = refiner.refine([], n_cycles=1)
        else:
            self._draft = refiner.converged(self._draft.bodies, self._draft.points)
        self.n_parameters = 1 + 2 * self._draft.n_rules  # a ramp's two ends are held in part by their prior
        return refiner.scores(self._draft)


class Learning:
    """It needs some column, and the target, to vary. `cover_of` gives AQ's cover of some of the rows.

    Attributes
    ----------
    draft : the best rules on all the columns
    has_signal : False if the columns say no more than chance would, so that no subset of them should get rules either
    refiner, seeds : what found them, and can find others on fewer columns
    """

    def __init__(
        self,
        columns: list[Column],
        training: TrainingRows,
        cover_of: Callable[[np.ndarray], Cover],
        limits: Limits,
        tuning: Tuning,
    ) -> None:
        self.table = training.table
        names = [self.table.names[column.feature] for column in columns]
        grid = make_grid(columns, tuning)
        grid.direction[:] = [limits.directions.get(name, 0) for name in names]
        self._kept = [np.equal(names, name) for name in sorted(limits.kept) if name in names]
        for is_own in self._kept:
            grid.price[is_own] = np.minimum(grid.price[is_own], tuning.condition_price)
        self._cover_of = cover_of
        self._whole_cover = cache(lambda: cover_of(np.arange(len(training.weights))))
        self._raw = Refiner(columns, grid, training.loss, training.weights, limits, tuning)
        loss = training.loss.calibrated(_Pilot(self._raw), training.weights)
        if loss is not training.loss:
            self._raw = self._raw.with_changes(loss=loss)
        self.refiner = steadied(self._raw.without_joins())
        self.seeds: list[Body] = []
        self.draft = self.refiner.refine([], n_cycles=1)
        self.has_signal = is_beyond_chance(self._raw, self.draft)
        # With fewer rows than columns, some pair of them always seems to go together.
        if training.weights.sum() > len(columns):
            self._try_joins()
        if not self.has_signal:
            self.draft = self.refiner.empty
        elif self.refiner is not self._raw:
            self.draft = self.refiner.refine([], start=self.draft, n_cycles=tuning.n_cycles - 1)

    def refined_on(self, offered: np.ndarray, start: Draft | None = None) -> Draft:
        """The best rules on the columns that are marked."""
        return self.refiner.refine(self.seeds, offered, start) if self.has_signal else self.refiner.empty

    def _seeds_for(self, rows: np.ndarray) -> list[Body]:
        cover = self._whole_cover() if len(rows) == len(self._raw.weights) else self._cover_of(rows)
        return as_seeds(cover, self._raw.columns, self.table, 0.6 * self._raw.tuning.usual_width)

    def _exact(self, refiner: Refiner) -> Draft | None:
        """The cover itself, if it makes no mistake. Ramps start wide, and may never find so sharp a concept."""
        loss = refiner.loss
        bodies = as_bodies(self._whole_cover()[:_MOST_EXACT_RULES], refiner.columns, self.table, 0)
        if not bodies or not all(0 < len(body) <= refiner.limits.max_rule_length for body in bodies):
            return None
        covers = refiner.matches(bodies) > 0
        if not covers.any(axis=0).all() or any(not rows.any() or np.ptp(loss.labels[rows]) for rows in covers):
            return None
        means = np.array([loss.targets[:, rows].mean(axis=1) for rows in covers], float)
        points = np.vstack([np.zeros(means.shape[1]), means - 0.5 * (means.shape[1] == 1)])
        return refiner.prune(refiner.converged([(), *bodies], points), refiner.limits)

    def _try_joins(self) -> None:
        """The reference knows no joins, so these are sought in the raw targets."""
        raw = self._raw
        best = self.draft
        if self.refiner.loss is not raw.loss:
            best = raw.without_joins().refine([], start=raw.converged(best.bodies, best.points))
        found = with_joins(raw, best, self._seeds_for) if raw.limits.max_rule_length > 1 else None
        exact = self._exact(raw)
        if exact is not None:
            rival = hardened(raw, found or best, raw.tuning.least_evidence)
            if raw.cost(exact) < raw.cost(rival) + raw.prices.unit:
                found = exact
        if found is not None:
            self.refiner = raw
            self.seeds = self._seeds_for(np.arange(len(raw.weights)))
            self.draft = found
            self.has_signal = True

    def _merged(self, draft: Draft) -> Draft:
        """Where classes are far apart, the prior on points is cheaper to pay in halves, which leaves twin rules."""
        matches = self.refiner.matches(draft.bodies)
        points = draft.points.copy()
        firsts: dict[frozenset, list[int]] = defaultdict(list)
        for rule, body in enumerate(draft.bodies):
            alike = firsts[frozenset((each.column, each.sign, each.allowed) for each in body)]
            room = _TWINS * matches[rule].var()
            twin = next((each for each in alike if np.square(matches[each] - matches[rule]).mean() <= room), None)
            if twin is None:
                alike.append(rule)
            else:
                points[twin] = points[twin] + points[rule]
                points[rule] = 0
        return draft if np.array_equal(points, draft.points) else self.refiner.converged(draft.bodies, points)

    def _hardened(self, draft: Draft, crisp: bool) -> Draft:
        """A ramp that has become a threshold may leave others with nothing to do."""
        refiner = self.refiner
        harder = hardened(refiner, draft, -np.inf if crisp else refiner.tuning.least_evidence)
        return self._merged(draft if harder is draft else refiner.prune(harder, refiner.limits))

    def _error_rate(self, draft: Draft) -> float:
        raw = self._raw
        return float(np.average(raw.loss.are_wrong(raw.scores(draft)), weights=raw.weights))

    def _as_plain_thresholds(self, draft: Draft) -> Draft | None:
        """Where a few features separate the classes cleanly, thresholds on them that do as well."""
        raw = self._raw
        most = 2 * len(raw.loss.targets) + 1
        is_small = draft.n_conditions <= most <= min(_MOST_PLAIN_THRESHOLDS, raw.weights.sum() / _ROWS_A_THRESHOLD)
        has_ramps = any(literal.kind == RAMP for body in draft.bodies for literal in body)
        if not is_small or not has_ramps or (errors := self._error_rate(draft)) > _CLEAN:
            return None
        tuning = as_crisp(raw.tuning)
        grid = make_grid(raw.columns, tuning)._replace(direction=raw.grid.direction)
        limits = replace(raw.limits, max_rule_length=1, max_conditions=min(most, raw.limits.max_conditions))
        sharp = Refiner(raw.columns, grid, raw.loss, raw.weights, limits, tuning)
        offered = np.isin(np.arange(len(raw.columns)), [literal.column for body in draft.bodies for literal in body])
        plain = sharp.prune(hardened(sharp, sharp.refine([], offered), -np.inf), limits)
        return plain if self._error_rate(plain) <= errors + _CLEAN / 2 else None

    def _with_kept(self, draft: Draft, crisp: bool) -> Draft:
        """Each feature that the user keeps gets the best effect that it can have, in place of others if need be."""
        refiner = self.refiner

        def lacking(own: Draft) -> list[np.ndarray]:
            used = [literal.column for body in own.bodies for literal in body]
            return [is_own for is_own in self._kept if not is_own[used].any()]

        for n_added in range(len(lacking(draft)), len(self._kept) + 1):
            limits = refiner.limits
            room = replace(limits, max_conditions=limits.max_conditions - n_added, max_rules=limits.max_rules - n_added)
            draft = refiner.prune(draft, room) if max(room.excess(draft)) > 0 else draft
            if len(lacking(draft)) <= n_added:
                break
        absent = lacking(draft)
        for is_own in absent:
            draft = refiner.with_effect_of(draft, np.flatnonzero(is_own))
        return hardened(refiner, draft, -np.inf) if crisp and absent else draft

    def finished(self, draft: Draft, style: Style) -> Finished:
        draft = self._hardened(draft, style.crisp)
        draft = self._with_kept(self._as_plain_thresholds(draft) or draft, style.crisp)
        favoured = self._raw.loss.favoured if style.unit is None else -self._raw.loss.favoured
        return Finisher(self.refiner, self.table, favoured).finish(draft, *style)

    def models(self, style: Style) -> Iterator[Finished]:
        """The model and then, for as long as they are asked for, those left at each of its `smaller_sizes`."""
        refiner = self.refiner
        draft = self.draft
        yield (model := self.finished(draft, style))
        for size in smaller_sizes(sum(map(len, model.premises))):
            pruned = refiner.prune(draft, replace(refiner.limits, max_conditions=size))
            draft = refiner.converged(pruned.bodies, pruned.points)
            yield self.finished(draft, style)
