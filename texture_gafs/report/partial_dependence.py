"""What the whole model says as one feature changes, and the others stay as they are in some examples."""

from dataclasses import dataclass

import numpy as np

from texture_gafs.rules import RuleSet
from texture_gafs.rules.ruleset.predictor import table_of

_MOST_ROWS = 2000


def _numbers_to_try(ruleset: RuleSet, name: str, observed: np.ndarray) -> np.ndarray:
    """The least and the greatest measured value, and both sides of each bend or step between them."""
    measured = observed[np.isfinite(observed) & ~np.isin(observed, ruleset.special_codes.get(name, ()))]
    if not len(measured):
        return measured
    tests = [each for each in ruleset.conditions if each.feature == name and each.is_numeric]
    ends = [end for each in tests for end in each.ends]
    ends += [np.nextafter(each.ends[0], np.inf) for each in tests if not each.is_ramp]
    return np.unique(np.clip([-np.inf, *ends, np.inf], measured.min(), measured.max()))


def _categories_to_try(ruleset: RuleSet, name: str) -> np.ndarray:
    """The code of one of each set of categories that the conditions treat alike."""
    vocabulary = ruleset.vocabularies[name]
    tables = [table_of(each, vocabulary)[1:-1] for each in ruleset.conditions if each.feature == name]
    return np.sort(np.unique(tables, axis=1, return_index=True)[1]).astype(float)


@dataclass(frozen=True)
class PartialDependence:
    """`values` is features × examples, as the predictor reads them, and `at` are the values that one of them takes."""

    ruleset: RuleSet
    name: str
    at: np.ndarray
    values: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, ruleset: RuleSet, name: str, values: np.ndarray, weights: np.ndarray) -> "PartialDependence":
        if name in ruleset.vocabularies:
            at = _categories_to_try(ruleset, name)
        else:
            at = _numbers_to_try(ruleset, name, values[ruleset.predictor.features.index(name), weights > 0])
        rows = np.random.default_rng(0).permutation(np.flatnonzero(weights))[:_MOST_ROWS]
        return cls(ruleset, name, at, values[:, rows], weights[rows])

    def examples_at(self, value: float) -> np.ndarray:
        changed = self.values.copy()
        changed[self.ruleset.predictor.features.index(self.name)] = value
        return changed

    def mean(self, by_example: np.ndarray) -> np.ndarray:
        """Over the last axis."""
        return by_example @ self.weights / self.weights.sum()
