"""Steadier targets than the raw labels.

Rules that are fitted to few rows pick features for their luck. Fitted to a blend of the labels and of a reference
model's predictions, they pick those that sum up many weak ones, and claim no more than those support. This is
projection predictive selection (Piironen, Paasiniemi and Vehtari, 2020).
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from texture_gafs.rules.additive.losses import derivatives
from texture_gafs.rules.additive.refiner import Refiner
from texture_gafs.rules.additive.ridge import Ridge, fit_ridge

_LEAST_TRUST = 0.2  # in the reference; less is not worth its time
_MOST_EXPLAINED = 0.99


def _reference(refiner: Refiner, ridge: Ridge) -> tuple[np.ndarray, float]:
    """Its scores, and the share that it explains.

    Ridge suits many weak effects, and blurs a few strong ones. So it is weighed against effects that are beyond doubt.
    """
    tuning = refiner.tuning
    if refiner.at_stake > tuning.rows_a_column * len(refiner.columns):
        return ridge
    strict = refiner.with_changes(limits=replace(refiner.limits, penalty=tuning.strictness * refiner.limits.penalty))
    sparse = strict.refine([], n_cycles=1)
    if not sparse.n_rules:
        return ridge
    scores = strict.scores(strict.shrunk(sparse.bodies, sparse.points))

    def squares(own: np.ndarray) -> float:
        return float((np.square(derivatives(refiner.loss, own, refiner.weights)[1]) / refiner.weights).sum())

    left = max(squares(scores) / squares(strict.scores(strict.empty)), 1 - _MOST_EXPLAINED)
    price = strict.prices.of_draft(sparse) + sparse.objective - sparse.loss
    advantage = refiner.at_stake / 2 * np.log((1 - min(ridge.explained, _MOST_EXPLAINED)) / left)
    share = float(expit((advantage - tuning.sparse_doubt * price) / tuning.softness))
    return share * scores + (1 - share) * ridge.scores, share * (1 - left) + (1 - share) * ridge.explained


def steadied(refiner: Refiner) -> Refiner:
    """The same search on blended targets. The fewer and the noisier the rows, the more the reference is trusted."""
    tuning = refiner.tuning
    trust = tuning.most_trust / (1 + refiner.at_stake / tuning.half_trust_rows)
    ridge = fit_ridge(refiner.grid, refiner.loss, refiner.weights, tuning) if trust > _LEAST_TRUST else None
    if ridge is None:
        return refiner
    scores, explained = _reference(refiner, ridge)
    trust *= 1 - max(explained, 0) ** tuning.clarity_power
    noise = (1 - trust) ** 2  # the share of the targets' noise that is left, which is what the prices guard against
    discount = tuning.least_penalty + (1 - tuning.least_penalty) * noise
    return refiner.with_changes(
        loss=refiner.loss.blended(scores, trust, refiner.weights),
        limits=replace(refiner.limits, penalty=discount * refiner.limits.penalty),
        tuning=replace(tuning, shrinkage=noise * tuning.shrinkage, price_per_row=tuning.price_per_row / discount),
    )
