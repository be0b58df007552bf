"""Turn a ramp into a threshold where the data favour one."""

import numpy as np
from scipy.special import logsumexp

from texture_gafs.rules.additive._literals import FIXED, RAMP
from texture_gafs.rules.additive.drafts import Body, Draft, Literal
from texture_gafs.rules.additive.refiner import Refiner


def _as_threshold(
    refiner: Refiner, nats: float, scores: np.ndarray, body: Body, position: int, points: np.ndarray
) -> tuple[Literal, float]:
    """The median of a threshold's posterior within a ramp, and the log Bayes factor for a threshold."""
    ramp = body[position]
    others, met = refiner.matches([body[:position] + body[position + 1 :], (ramp,)])
    rising = ramp.sign * refiner.columns[ramp.column].values
    low = ramp.sign * ramp.zero
    high = ramp.sign * ramp.one
    rows = np.flatnonzero((rising > low) & (rising < high) & (others > 0))
    rows = rows[np.argsort(rising[rows], kind="stable")]
    own = scores[:, rows]
    weights = refiner.weights[rows] * nats
    now, at_zero, at_one = (
        weights * refiner.loss.of_rows(own + np.outer(points, others[rows] * change), rows)
        for change in (0, -met[rows], 1 - met[rows])
    )
    edges = np.r_[low, rising[rows], high]
    with np.errstate(divide="ignore"):
        odds = np.log(np.diff(edges) / (high - low)) - np.r_[0, np.cumsum(at_zero - at_one)] - (at_one - now).sum()
    evidence = logsumexp(odds)
    gap = min(int(np.searchsorted(np.cumsum(np.exp(odds - evidence)), 0.5)), len(odds) - 1)
    middle = np.clip((edges[gap] + edges[gap + 1]) / 2, rising.min(), np.nextafter(rising.max(), -np.inf))
    below = rising[rising <= middle].max()
    above = rising[rising > middle].min()
    return ramp._replace(kind=FIXED, zero=float(ramp.sign * below), one=float(ramp.sign * above)), evidence


def hardened(refiner: Refiner, draft: Draft, least_evidence: float) -> Draft:
    """The same draft, if no ramp has that log Bayes factor for being a threshold."""
    bodies = list(draft.bodies)
    scores = refiner.scores(draft)
    for rule, points in enumerate(draft.points):
        for position, literal in enumerate(draft.bodies[rule]):
            if literal.kind != RAMP:
                continue
            body = bodies[rule]
            threshold, evidence = _as_threshold(refiner, draft.nats, scores, body, position, points)
            if evidence >= least_evidence:
                bodies[rule] = (*body[:position], threshold, *body[position + 1 :])
                before, after = refiner.matches([body, bodies[rule]])
                scores += np.outer(points, after - before)
    return draft if bodies == draft.bodies else refiner.converged(bodies, draft.points)
