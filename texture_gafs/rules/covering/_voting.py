"""Kernel: match rules flexibly, weigh their votes, and classify, for a whole batch of covers.

This is the search's fast fitness. For classic AQ it takes the predictor's steps, and so gives the model's answers.
"""

import math
from typing import NamedTuple

import numpy as np

from texture_gafs.utils._jit import REORDER, helper, kernel

AT_MOST, ABOVE, AMONG, MISSING, KNOWN = range(5)

_SWEEPS = 4
_SHRINKAGE = 0.1  # the L2 penalty on a rule's weight
_LONGEST_STEP = 2.0
_FIRST_WEIGHT = 3.0  # times the rule's precision


class Ballots(NamedTuple):
    """Rule sets in raw units. Each `first_*` array has one entry more, as in a CSR matrix."""

    first_rule: np.ndarray
    label: np.ndarray
    weight: np.ndarray  # on entry to `weigh`, the rule's precision; its t-weight where the best rule decides
    first_condition: np.ndarray
    feature: np.ndarray
    operator: np.ndarray
    threshold: np.ndarray
    allowed: np.ndarray
    reach: np.ndarray
    floor: np.ndarray
    base_votes: np.ndarray  # rule sets × classes
    near: float
    unknown: float


class Verdicts(NamedTuple):
    """Rule sets × rows. `margin` is the true class's lead over the best other class."""

    predicted: np.ndarray
    match: np.ndarray
    margin: np.ndarray


@helper
def _apply_condition(table: Ballots, condition: int, values: np.ndarray, match: np.ndarray) -> None:
    operator = table.operator[condition]
    floor = table.floor[condition]
    near = table.near
    unknown = max(table.unknown, floor)
    if operator <= ABOVE:
        threshold = table.threshold[condition]
        slope = 1.0 / table.reach[condition]
        is_above = operator == ABOVE
        for row in range(len(values)):
            missed = max(floor, near - abs(values[row] - threshold) * slope)
            score = 1.0 if (values[row] > threshold) == is_above else missed
            match[row] *= unknown if math.isnan(values[row]) else score
    elif operator == AMONG:
        allowed = table.allowed[condition]
        for row in range(len(values)):
            is_missing = math.isnan(values[row])
            is_met = allowed >> np.uint64(np.int64(0.0 if is_missing else values[row])) & np.uint64(1)
            match[row] *= unknown if is_missing else (1.0 if is_met else floor)
    else:
        for row in range(len(values)):
            match[row] *= 1.0 if math.isnan(values[row]) == (operator == MISSING) else floor


@helper
def _match_rule(table: Ballots, rule: int, values: np.ndarray, match: np.ndarray) -> None:
    match.fill(1.0)
    for condition in range(table.first_condition[rule], table.first_condition[rule + 1]):
        _apply_condition(table, condition, values[table.feature[condition]], match)


# Weighing: a few sweeps of coordinate Newton steps on the softmax likelihood, in single precision.


@helper(fastmath=True, inline="always")
def _exp(x: np.float32) -> np.float32:
    """Good to 0.1% for |x| ≤ 3 and, unlike the C library's, vectorised."""
    one = np.float32(1)
    eighth = x * np.float32(1 / 8)
    root = one + eighth * (one + eighth * (np.float32(1 / 2) + eighth * np.float32(0.168)))
    root *= root
    root *= root
    return root * root


@helper(fastmath=True)
def _shift_odds(odds: np.ndarray, match: np.ndarray, step: float) -> None:
    by = np.float32(step)
    for row in range(len(odds)):
        odds[row] = min(max(odds[row] * _exp(by * match[row]), np.float32(1e-12)), np.float32(1e6))


@helper(fastmath=True)
def _newton_step(
    odds: np.ndarray, match: np.ndarray, target: np.ndarray, weights: np.ndarray, pull: float, stiffness: float
) -> float:
    slope = np.float32(0)
    curvature = np.float32(0)
    for row in range(len(odds)):
        against = np.float32(1) / (np.float32(1) + odds[row])
        probability = odds[row] * against
        weighted = weights[row] * match[row]
        slope += weighted * (target[row] - probability)
        curvature += weighted * match[row] * probability * against
    return min(max((slope - pull) / (curvature + stiffness), -_LONGEST_STEP), _LONGEST_STEP)


@helper(fastmath=True)
def _split_off(share: np.ndarray, total: np.ndarray, odds: np.ndarray) -> None:
    """Take one class's share out of `total` and give its odds against the rest."""
    for row in range(len(odds)):
        total[row] = max(total[row] - share[row], np.float32(1e-6) * total[row])
        odds[row] = share[row] / total[row]


@helper(fastmath=True)
def _put_back(share: np.ndarray, total: np.ndarray, odds: np.ndarray) -> None:
    for row in range(len(odds)):
        share[row] = odds[row] * total[row]
        total[row] += share[row]


@helper(fastmath=True)
def _normalise(shares: np.ndarray, total: np.ndarray) -> None:
    for row in range(len(total)):
        total[row] = np.float32(1) / total[row]
    for share in shares:
        for row in range(len(total)):
            share[row] = max(share[row] * total[row], np.float32(1e-12))
    total.fill(1.0)


@helper(fastmath=REORDER)
def _fit_votes(
    labels: np.ndarray,
    votes: np.ndarray,
    base_votes: np.ndarray,
    matches: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Fit one rule set, whose rules are in order of class. Sweep 0 only casts the first votes."""
    total = scratch[0]
    odds = scratch[1]
    always = scratch[2]
    shares = scratch[3:]
    always.fill(1.0)
    total.fill(len(shares))
    shares.fill(1.0)
    for sweep in range(_SWEEPS + 1):
        rule = 0
        _normalise(shares, total)
        for label in range(len(shares)):
            _split_off(shares[label], total, odds)
            step = base_votes[label]
            if sweep > 0:
                step = _newton_step(odds, always, targets[label], weights, 0.0, 1.0)
                base_votes[label] += step
            _shift_odds(odds, always, step)
            while rule < len(labels) and labels[rule] == label:
                if sweep > 0:
                    pull = _SHRINKAGE * votes[rule]
                    step = _newton_step(odds, matches[rule], targets[label], weights, pull, _SHRINKAGE)
                    step = max(step, -votes[rule])  # a rule never votes against its own class
                    votes[rule] += step
                else:
                    step = votes[rule] = _FIRST_WEIGHT * votes[rule]
                _shift_odds(odds, matches[rule], step)
                rule += 1
            _put_back(shares[label], total, odds)


@helper
def _round_to_print(votes: np.ndarray) -> None:
    for position in range(len(votes)):
        votes[position] = np.rint(votes[position] * 100) / 100


@kernel
def weigh(table: Ballots, values: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> None:
    """Fit `table.weight` and `table.base_votes` in place. `targets` is one-hot, classes × rows."""
    most_rules = 0
    for ruleset in range(len(table.base_votes)):
        most_rules = max(most_rules, table.first_rule[ruleset + 1] - table.first_rule[ruleset])
    matches = np.empty((most_rules, len(weights)), np.float32)
    scratch = np.empty((len(targets) + 3, len(weights)), np.float32)
    match = np.empty(len(weights))
    for ruleset in range(len(table.base_votes)):
        start = table.first_rule[ruleset]
        stop = table.first_rule[ruleset + 1]
        for rule in range(start, stop):
            _match_rule(table, rule, values, match)
            narrowed = matches[rule - start]
            for row in range(len(match)):
                narrowed[row] = match[row]
        votes = table.weight[start:stop]
        base_votes = table.base_votes[ruleset]
        _fit_votes(table.label[start:stop], votes, base_votes, matches, targets, weights, scratch)
        _round_to_print(votes)
        _round_to_print(base_votes)


# Classifying


@helper
def _add_vote(weight: float, match: np.ndarray, tally: np.ndarray) -> None:
    """Add a rule's vote to its class, and keep the match of the rule that votes most."""
    total = tally[0]
    strongest = tally[1]
    deciding_match = tally[2]
    for row in range(len(match)):
        own = match[row]
        rival = strongest[row]
        rivals_match = deciding_match[row]  # read first, to vectorise
        vote = weight * own
        total[row] += vote
        strongest[row] = max(rival, vote)
        deciding_match[row] = own if vote > rival else rivals_match


@helper
def _keep_best_match(t_weight: float, match: np.ndarray, tally: np.ndarray) -> None:
    best = tally[0]
    heaviest = tally[1]
    deciding_match = tally[2]
    for row in range(len(match)):
        is_better = (match[row] > best[row]) | ((match[row] == best[row]) & (t_weight > heaviest[row]))
        heaviest[row] = t_weight if is_better else heaviest[row]
        best[row] = deciding_match[row] = max(best[row], match[row])


@helper
def _enter_class(
    label: int, tally: np.ndarray, by_vote: bool, truth: np.ndarray, lead: np.ndarray, verdict: Verdicts
) -> None:
    """Set one class's tally against the best so far."""
    score = tally[0]
    tie_break = tally[1]
    deciding_match = tally[2]
    best = lead[0]
    best_tie_break = lead[1]
    own = lead[2]
    rival = lead[3]
    for row in range(len(truth)):
        wins_tie = (not by_vote) & (score[row] == best[row]) & (tie_break[row] > best_tie_break[row])
        if (score[row] > best[row]) | wins_tie:
            best[row] = score[row]
            best_tie_break[row] = tie_break[row]
            verdict.predicted[row] = label
            verdict.match[row] = deciding_match[row]
    for row in range(len(truth)):
        own[row] = score[row] if truth[row] == label else own[row]
        rival[row] = rival[row] if truth[row] == label else max(rival[row], score[row])
        verdict.margin[row] = own[row] - rival[row]


@kernel
def classify(table: Ballots, by_vote: bool, values: np.ndarray, truth: np.ndarray, out: Verdicts) -> None:
    """Classify `values` (features × rows) with each rule set: by summed votes, or by the best match."""
    match = np.empty(len(truth))
    tally = np.empty((3, len(truth)))
    lead = np.empty((4, len(truth)))
    for ruleset in range(len(table.base_votes)):
        verdict = Verdicts(out.predicted[ruleset], out.match[ruleset], out.margin[ruleset])
        lead.fill(-np.inf)
        rule = table.first_rule[ruleset]
        for label in range(table.base_votes.shape[1]):
            tally[0].fill(table.base_votes[ruleset, label] if by_vote else -1.0)
            tally[1].fill(0.0)
            tally[2].fill(1.0)
            while rule < table.first_rule[ruleset + 1] and table.label[rule] == label:
                _match_rule(table, rule, values, match)
                if by_vote:
                    _add_vote(table.weight[rule], match, tally)
                else:
                    _keep_best_match(table.weight[rule], match, tally)
                rule += 1
            _enter_class(label, tally, by_vote, truth, lead, verdict)
