"""Temperature scaling, towards the base rates. On repeated measures, rules are too sure."""

from dataclasses import replace

import numpy as np

from texture_gafs.rules import RuleSet
from texture_gafs.stats.metrics import LEAST_PROBABILITY

_FACTORS = np.geomspace(1, 0.02, 30)  # on the log-odds over the base rates'; none makes the rules surer


def _scaled(probabilities: np.ndarray, base_rates: np.ndarray, factor: float) -> np.ndarray:
    powers = probabilities.clip(LEAST_PROBABILITY) ** factor * base_rates ** (1 - factor)
    return powers / powers.sum(axis=1, keepdims=True)


def tempered(
    ruleset: RuleSet, truth: np.ndarray, probabilities: np.ndarray, weights: np.ndarray
) -> tuple[RuleSet, np.ndarray]:
    """The rules and their out-of-fold probabilities, with a point worth what gives the least log loss."""
    rows = np.arange(len(truth))
    rates = np.clip(ruleset.base_rates, LEAST_PROBABILITY, 1)
    losses = [-np.log(_scaled(probabilities, rates, factor)[rows, truth]) @ weights for factor in _FACTORS]
    factor = float(_FACTORS[np.argmin(losses)])
    if factor == 1 or not ruleset.rules:
        return ruleset, probabilities
    base = ruleset.unit * np.array(ruleset.base_points)
    if ruleset.base_score is None:
        unit = float(f"{ruleset.unit * factor:.2g}")  # it is printed
        factor = unit / ruleset.unit
        ruleset = replace(ruleset, unit=unit)
    else:  # a credit score keeps its unit, and gets fewer points
        rules = (replace(rule, points=((rule.label, float(round(rule.weight * factor))),)) for rule in ruleset)
        ruleset = replace(ruleset, rules=tuple(rules))
    decimals = 2 if np.any(np.mod(ruleset.base_points, 1)) else 0
    base_points = ((factor * base + (1 - factor) * np.log(rates / rates[0])) / ruleset.unit).round(decimals) + 0.0
    return replace(ruleset, base_points=tuple(base_points.tolist())), _scaled(probabilities, rates, factor)
