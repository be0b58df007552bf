"""Simplify a draft's ramps: make thresholds of them where the data allow, and merge those that are alike."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from texture_gafs.rules.additive._literals import FIXED, RAMP
from texture_gafs.rules.additive.binning import bin_columns
from texture_gafs.rules.additive.constants import as_crisp
from texture_gafs.rules.additive.drafts import Body, Draft, Literal
from texture_gafs.rules.additive.state import State
from texture_gafs.rules.additive.stepwise import Stepwise

_MOST_PLAIN_THRESHOLDS = 12
_ROWS_A_THRESHOLD = 20


def _as_threshold(
    stepwise: Stepwise, nats: float, scores: np.ndarray, body: Body, position: int, points: np.ndarray
) -> tuple[Literal, float]:
    """The median of a threshold's posterior within a ramp, and the log Bayes factor for a threshold."""
    ramp = body[position]
    others, met = stepwise.matches([body[:position] + body[position + 1 :], (ramp,)])
    rising = ramp.sign * stepwise.columns[ramp.column].values
    low = ramp.sign * ramp.zero
    high = ramp.sign * ramp.one
    rows = np.flatnonzero((rising > low) & (rising < high) & (others > 0))
    rows = rows[np.argsort(rising[rows], kind="stable")]
    own = scores[:, rows]
    weights = stepwise.weights[rows] * nats
    now, at_zero, at_one = (
        weights * stepwise.loss.of_rows(own + np.outer(points, others[rows] * change), rows)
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


def hardened(stepwise: Stepwise, draft: Draft, every_ramp: bool = False) -> Draft:
    """The same draft, if no ramp is likelier to be a threshold."""
    bodies = list(draft.bodies)
    scores = stepwise.scores(draft)
    for rule, points in enumerate(draft.points):
        for position, literal in enumerate(draft.bodies[rule]):
            if literal.kind != RAMP:
                continue
            body = bodies[rule]
            threshold, evidence = _as_threshold(stepwise, draft.nats, scores, body, position, points)
            if every_ramp or evidence >= 0:
                bodies[rule] = (*body[:position], threshold, *body[position + 1 :])
                before, after = stepwise.matches([body, bodies[rule]])
                scores += np.outer(points, after - before)
    return draft if bodies == draft.bodies else stepwise.converged(bodies, draft.points)


def harden_ramps(state: State) -> State:
    """A ramp that has become a threshold may leave others with nothing to do."""
    stepwise = state.stepwise
    harder = hardened(stepwise, state.draft, every_ramp=state.crisp)
    return state if harder is state.draft else replace(state, draft=stepwise.prune(harder, stepwise.constraints))


def merge_twins(state: State) -> State:
    """Where classes are far apart, the prior on points is cheaper to pay in halves, which leaves twin rules."""
    draft = state.draft
    matches = state.stepwise.matches(draft.bodies)
    points = draft.points.copy()
    firsts: dict[frozenset, list[int]] = defaultdict(list)
    for rule, body in enumerate(draft.bodies):
        alike = firsts[frozenset((each.column, each.sign, each.allowed) for each in body)]
        room = state.raw.constants.twin_distance * matches[rule].var()
        twin = next((each for each in alike if np.square(matches[each] - matches[rule]).mean() <= room), None)
        if twin is None:
            alike.append(rule)
        else:
            points[twin] = points[twin] + points[rule]
            points[rule] = 0
    if np.array_equal(points, draft.points):
        return state
    return replace(state, draft=state.stepwise.converged(draft.bodies, points))


def _error_rate(raw: Stepwise, draft: Draft) -> float:
    return float(np.average(raw.loss.are_wrong(raw.scores(draft)), weights=raw.weights))


def try_plain_thresholds(state: State) -> State:
    """Where a few features separate the classes cleanly, search anew for thresholds on them that do as well."""
    raw = state.raw
    literals = [literal for body in state.draft.bodies for literal in body]
    most = 2 * len(raw.loss.targets) + 1
    is_small = len(literals) <= most <= min(_MOST_PLAIN_THRESHOLDS, raw.weights.sum() / _ROWS_A_THRESHOLD)
    if not is_small or not any(literal.kind == RAMP for literal in literals):
        return state
    # In a wide table the reference is weak, and blurs a clean separation that the true targets still show.
    on_raw_targets = hardened(raw, raw.converged(state.draft.bodies, state.draft.points))
    errors = min(_error_rate(raw, state.draft), _error_rate(raw, on_raw_targets))
    if errors > raw.constants.clean_error:
        return state
    constants = as_crisp(raw.constants)
    binned = bin_columns(raw.columns, constants)._replace(direction=raw.binned.direction)
    caps = replace(raw.constraints, max_rule_length=1, max_conditions=min(most, raw.constraints.max_conditions))
    sharp = Stepwise(raw.columns, binned, raw.loss, raw.weights, caps, constants)
    offered = np.isin(np.arange(len(raw.columns)), [literal.column for literal in literals])
    plain = sharp.prune(hardened(sharp, sharp.search(offered=offered), every_ramp=True), caps)
    return replace(state, draft=plain) if _error_rate(raw, plain) <= errors + constants.clean_error / 2 else state
