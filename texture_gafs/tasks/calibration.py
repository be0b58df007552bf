"""Temperature scaling. Rules take each row for new evidence, so on repeated measures they are too sure."""

from dataclasses import replace

import numpy as np

from texture_gafs.metrics import LEAST_PROBABILITY
from texture_gafs.rules import RuleSet

_FACTORS = np.geomspace(1, 0.02, 30)  # on the log-odds; none makes the rules surer


def _scaled(probabilities: np.ndarray, factor: float) -> np.ndarray:
    powers = probabilities.clip(LEAST_PROBABILITY) ** factor
    return powers / powers.sum(axis=1, keepdims=True)


def tempered(
    ruleset: RuleSet, truth: np.ndarray, probabilities: np.ndarray, weights: np.ndarray
) -> tuple[RuleSet, np.ndarray]:
    """The rules and their out-of-fold probabilities, with a point worth what gives the least log loss."""
    rows = np.arange(len(truth))
    losses = [-np.log(_scaled(probabilities, factor)[rows, truth]) @ weights for factor in _FACTORS]
    factor = float(_FACTORS[np.argmin(losses)])
    if factor == 1:
        return ruleset, probabilities
    if ruleset.base_score is not None:  # a credit score keeps its unit, and gets fewer points
        rules = (replace(rule, points=((rule.label, float(round(rule.weight * factor))),)) for rule in ruleset)
        base_points = tuple(float(round(points * factor)) for points in ruleset.base_points)
        return replace(ruleset, rules=tuple(rules), base_points=base_points), _scaled(probabilities, factor)
    unit = float(f"{ruleset.unit * factor:.2g}")  # it is printed
    return replace(ruleset, unit=unit), _scaled(probabilities, unit / ruleset.unit)
