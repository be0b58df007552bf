"""A rule set as flat arrays, which NumPy alone can run. Every export takes the same steps in the same order."""

from collections.abc import Callable, Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from texture_gafs.rules.ruleset.category_matching import Spelling
from texture_gafs.rules.ruleset.columns import Reader
from texture_gafs.rules.ruleset.conditions import Condition
from texture_gafs.rules.ruleset.schema import Description

LEAST_TRUST = 0.501  # in the best rule, so that its class is always the likeliest
_CELLS = 2**16  # in a block's largest array, which then stays in the cache


class Bounds(NamedTuple):
    """The conditions on numbers. All but `source` are columns, to broadcast over rows."""

    source: np.ndarray
    threshold: np.ndarray
    is_above: np.ndarray
    slope: np.ndarray
    near: np.ndarray
    floor: np.ndarray
    if_missing: np.ndarray


class Sets(NamedTuple):
    """The conditions on categories. One counts `table[start + code]`, with the code −1 for a missing value."""

    source: np.ndarray
    start: np.ndarray
    table: np.ndarray


def bound_of(condition: Condition) -> tuple[float, bool, float, float, float, float]:
    """The fields of `Bounds` after the first. Being missing or known is a threshold that no number, or any, passes."""
    if condition.threshold is None:
        wants_missing = condition.operator == "is missing"
        return np.inf, wants_missing, 1.0, 0.0, condition.floor, max(condition.floor, float(wants_missing))
    slope = 1.0 / condition.reach
    is_above = condition.operator == ">"
    return condition.threshold, is_above, slope, condition.near, condition.floor, condition.if_missing


def table_of(condition: Condition, vocabulary: tuple[Any, ...]) -> list[float]:
    """What a missing value counts, then each value of the vocabulary, then any other."""
    if not condition.is_categorical:
        _, wants_missing, _, _, floor, if_missing = bound_of(condition)
        return [if_missing, *[floor if wants_missing else 1.0] * (len(vocabulary) + 1)]
    listed = set(condition.values)
    wanted = condition.operator != "not in"
    is_met = [*((value in listed) == wanted for value in vocabulary), not wanted]
    return [condition.if_missing, *(1.0 if each else condition.floor for each in is_met)]


def softmax(scores: np.ndarray) -> np.ndarray:
    """Over the first axis."""
    shares = np.exp(scores - scores.max(axis=0))
    return shares / shares.sum(axis=0)


class Predictor:
    """Its methods take what `read` gives, features × rows, and their results have the rows last too."""

    def __init__(self, ruleset: Description) -> None:
        self.features = ruleset.features_used
        vocabularies = ruleset.vocabularies
        self.spellings = {name: Spelling.of(ruleset, name) for name in vocabularies}
        self.read = Reader(ruleset.feature_names, self.features, self.spellings, ruleset.cells.decimal)
        self.classes = np.array(ruleset.classes)
        self.decision = ruleset.decision
        self.link = ruleset.link
        self.unit = ruleset.unit
        self.offsets = np.array(ruleset.offsets or [0.0] * len(ruleset.classes))[:, None]
        bounds, sets = (
            [each for each in ruleset.conditions if (each.feature in vocabularies) == kind] for kind in (0, 1)
        )
        self.conditions = bounds + sets
        source_of = {name: number for number, name in enumerate(self.features)}
        sources = [np.array([source_of[each.feature] for each in kind], np.intp) for kind in (bounds, sets)]
        threshold, is_above, *fading = np.array(list(map(bound_of, bounds)), float).reshape(-1, 6).T[..., None].copy()
        self.bounds = Bounds(sources[0], threshold, is_above > 0, *fading)
        tables = [table_of(each, vocabularies[each.feature]) for each in sets]
        starts = np.cumsum([1, *map(len, tables)])[:-1, None]
        self.sets = Sets(sources[1], starts, np.array([each for table in tables for each in table]))
        # The last condition and the last rule are always met. They pad short rules, and carry the base points.
        place_of = {condition: place for place, condition in enumerate(self.conditions)}
        places = [*([place_of[each] for each in rule.conditions] for rule in ruleset), [len(place_of)]]
        self.factors = np.array(list(zip_longest(*places, fillvalue=len(place_of))))
        terms = [
            [(len(ruleset), base), *ruleset.terms(label)]
            for label, base in zip(ruleset.classes, ruleset.base_points, strict=True)
        ]
        padded = np.array(list(zip_longest(*terms, fillvalue=(len(ruleset), 0.0))), float)
        self.term_rules = padded[..., 0].astype(np.intp)
        self.term_points = padded[..., 1:].copy()
        self.points = np.vstack([ruleset.points_matrix, ruleset.base_points])
        self.rule_classes = np.array([ruleset.classes.index(rule.label) for rule in ruleset], np.intp)
        self.precisions = np.array([(rule.t_weight + 1) / (rule.coverage + 2) for rule in ruleset])
        self.priors = softmax(np.array(ruleset.base_points, float))[:, None]
        self._least_held = np.array([*(0.5 if each.is_ramp else 1.0 for each in self.conditions), 1.0])[:, None]
        self._block = max(_CELLS // max(len(self.conditions), self.term_rules.size), 64)

    def blocks(self, values: np.ndarray) -> Iterator[slice]:
        return (slice(start, start + self._block) for start in range(0, max(values.shape[1], 1), self._block))

    def blockwise(self, method: Callable[[np.ndarray], np.ndarray], values: np.ndarray) -> np.ndarray:
        if values.shape[1] <= self._block:
            return method(values)
        return np.concatenate([method(values[:, rows]) for rows in self.blocks(values)], axis=-1)

    def met(self, values: np.ndarray) -> np.ndarray:
        """What each of `conditions` counts, and a last row of ones."""
        bounds = self.bounds
        sets = self.sets
        met = np.empty((len(self.conditions) + 1, values.shape[1]))
        met[-1] = 1.0
        if len(bounds.source):
            own = met[: len(bounds.source)]
            numbers = values.take(bounds.source, axis=0)
            is_met = (numbers > bounds.threshold) == bounds.is_above
            with np.errstate(over="ignore"):
                np.abs(np.subtract(numbers, bounds.threshold, out=own), out=own)
                own *= bounds.slope
            np.maximum(np.subtract(bounds.near, own, out=own), bounds.floor, out=own)
            np.maximum(own, is_met, out=own)
            if (has_none := np.isnan(own)).any():
                np.copyto(own, bounds.if_missing, where=has_none)
        if len(sets.source):
            codes = np.fmax(values.take(sets.source, axis=0), -1).astype(np.intp)
            met[len(bounds.source) : -1] = sets.table.take(codes + sets.start)
        return met

    def matches(self, values: np.ndarray) -> np.ndarray:
        """Each rule's product, and a last row of ones."""
        return self.met(values).take(self.factors, axis=0).prod(axis=0)

    def covers(self, values: np.ndarray) -> np.ndarray:
        """Whether a row meets all of a rule's thresholds, and is at least half way up each of its ramps."""
        holds = self.met(values) >= self._least_held
        return np.logical_and.reduce(holds.take(self.factors[:, :-1], axis=0))

    def add_up(self, matches: np.ndarray) -> np.ndarray:
        """Each class's total."""
        terms = matches.take(self.term_rules, axis=0)
        terms *= self.term_points
        return terms.sum(axis=0)

    def decide(self, matches: np.ndarray) -> np.ndarray:
        """The position of the class."""
        if self.decision == "best":
            return self.rule_classes[matches[:-1].argmax(axis=0)]
        return (self.add_up(matches) + self.offsets).argmax(axis=0)

    def weigh(self, matches: np.ndarray) -> np.ndarray:
        """Each class's probability."""
        if self.decision != "best":
            return softmax(self.add_up(matches) * self.unit)
        # The deciding rule's Laplace precision goes to its class, and the rest is shared by the priors.
        rule = matches[:-1].argmax(axis=0)
        trust = np.maximum(self.precisions[rule] * matches[:-1].max(axis=0), LEAST_TRUST)
        probabilities = (1 - trust) * self.priors
        probabilities[self.rule_classes[rule], np.arange(len(rule))] += trust
        return probabilities

    def number(self, totals: np.ndarray) -> np.ndarray:
        """A regression's prediction."""
        scaled = totals[0] * self.unit
        if self.link == "log":
            return np.exp(scaled)
        return np.maximum(scaled, 0.0) if self.link == "not negative" else scaled

    def totals(self, values: np.ndarray) -> np.ndarray:
        return self.blockwise(lambda block: self.add_up(self.matches(block)), values)

    def positions(self, values: np.ndarray) -> np.ndarray:
        return self.blockwise(lambda block: self.decide(self.matches(block)), values)

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        return self.blockwise(lambda block: self.weigh(self.matches(block)), values)

    def predictions(self, values: np.ndarray) -> np.ndarray:
        return self.number(self.totals(values)) if self.decision == "sum" else self.classes[self.positions(values)]
