"""Plain AQ on sets of row numbers, for columns of small whole numbers with no ties to break."""

import math

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin

from texture_gafs import RuleSet
from texture_gafs.rules.preprocessing.encoding import encode
from texture_gafs.rules.ruleset.conditions import Rule


def covered(X, rule):
    """A rule is a list of (feature, is_above, cut)."""
    return {row for row in range(len(X)) if all((X[row, feature] > cut) == above for feature, above, cut in rule)}


def _extensions(X, seed, negative):
    for feature in range(X.shape[1]):
        if X[negative, feature] < X[seed, feature]:
            yield feature, True, X[negative, feature]
        elif X[negative, feature] > X[seed, feature]:
            yield feature, False, X[negative, feature] - 1


def _star(X, seed, negatives, wanted, maxstar):
    def preference(rule):
        return -len(covered(X, rule) & wanted), len({feature for feature, _, _ in rule})

    star = [[]]
    while wrong := next(filter(None, (covered(X, rule) & negatives for rule in star)), None):
        negative, grown = min(wrong), []
        for rule in star:
            grown += (
                [[*rule, test] for test in _extensions(X, seed, negative)] if negative in covered(X, rule) else [rule]
            )
        star = sorted(grown, key=preference)[:maxstar]
    return star[0]


def classic_cover(X, y, maxstar):
    """Each rule's class and rows. The rows must be in order of class."""
    rules = []
    for label in np.unique(y):
        wanted = set(np.flatnonzero(y == label))
        while wanted:
            seed = min(wanted)
            twins = set(np.flatnonzero((X[seed] == X).all(axis=1)))
            if np.bincount(y[list(twins)]).argmax() != label:
                wanted -= twins
                continue
            negatives = set(np.flatnonzero(y != label)) - twins
            rule = _star(X, seed, negatives, wanted, maxstar)
            for feature in range(X.shape[1]):
                shorter = [test for test in rule if test[0] != feature]
                rule = rule if covered(X, shorter) & negatives else shorter
            rules.append((label, covered(X, rule)))
            wanted -= rules[-1][1]
    return rules


def _evidence(right, wrong, positives, negatives):
    def likelihood(*counts):
        return sum(count * math.log(count / sum(counts)) for count in counts if count > 1e-9)

    if right * negatives <= wrong * positives:
        return 0
    return (
        likelihood(right, wrong) + likelihood(positives - right, negatives - wrong) - likelihood(positives, negatives)
    )


def _tolerant_rule(X, tests, new, old, negatives):
    def counts(rule):
        rows = covered(X, rule)
        return len(rows & new) + 0.03 * len(rows & old), len(rows & negatives)

    def quality(rule):
        (right, wrong), (positives, others) = counts(rule), counts([])
        return max(right / positives - wrong / others, 0) ** 2 * positives / (right + wrong + 3)

    def price(test):
        return math.log(20 * sum(each[0] == test[0] for each in tests))

    def profit(test):
        return _evidence(*counts(rule), *counts([each for each in rule if each != test])) - 0.63 * price(test)

    rule, best = [], -1
    while len(rule) < 12:
        useful = [[*rule, test] for test in tests]
        useful = [each for each in useful if covered(X, each) & new and counts(each)[1] < counts(rule)[1]]
        if not useful or quality(better := max(useful, key=quality)) <= best:
            break
        rule, best = better, quality(better)
    while len(rule) > 1 and profit(weakest := min(rule, key=profit)) < 0:
        rule.remove(weakest)
    rows = covered(X, rule)
    evidence = _evidence(len(rows & new), len(rows & negatives), len(new), len(negatives))
    return rows if rule and (not old or evidence >= 0.36 * sum(map(price, rule)) * (1 + 1 / len(rule))) else None


def tolerant_cover(X, y):
    tests = [
        (feature, above, cut)
        for feature in range(X.shape[1])
        for cut in np.unique(X[:, feature])[:-1]
        for above in (False, True)
    ]
    rules = []
    for label in np.unique(y):
        new, old, negatives = set(np.flatnonzero(y == label)), set(), set(np.flatnonzero(y != label))
        while new and (rows := _tolerant_rule(X, tests, new, old, negatives)):
            rules.append((label, rows))
            new, old = new - rows, old | (new & rows)
    return rules


def meets(row, condition):
    value = row[condition.feature]
    if condition.operator in ("is missing", "is known"):
        return (value is None or value != value) == (condition.operator == "is missing")
    if value is None or value != value:
        return condition.if_missing >= (0.5 if condition.is_ramp else 1)
    if condition.is_ramp:  # it counts as met from half way up
        counted = 1 - abs(value - condition.threshold) / condition.reach
        return (value > condition.threshold) == (condition.operator == ">") or counted >= 0.5
    if condition.is_categorical:
        return (value in condition.values) == (condition.operator == "in")
    return (value > condition.threshold) == (condition.operator == ">")


def rows_of(rule, frame):
    return {n for n, row in enumerate(frame.to_dict("records")) if all(meets(row, each) for each in rule.conditions)}


class Cover(ClassifierMixin, BaseEstimator):
    """AQ's cover with its votes, unrefined: what a search scores. It predicts through `RuleSet`, not the kernels."""

    def __init__(self, learner):
        self.learner = learner

    def fit(self, X, y):
        table, (self.classes_, labels) = encode(X), np.unique(y, return_inverse=True)
        engine = self.learner.make_engine(table, self.classes_, labels, np.ones(len(y)), np.arange(len(y)))
        found, classes = engine.induce(np.ones((1, X.shape[1]), bool)), tuple(self.classes_.tolist())
        rules = (
            Rule(engine.conditions(found, number, table), ((classes[label], float(found.weight[number])),))
            for number, label in enumerate(found.label)
        )
        rules, base = tuple(rules), tuple(found.base_votes[0].tolist())
        categories = table.categories_used_by(rules)
        self.ruleset_ = RuleSet(rules, classes, table.names, "vote", base, categories=categories)
        return self

    def predict(self, X):
        return self.ruleset_.predict(X)

    def explain(self, X):
        """The deciding rule is the winning class's with the most votes."""
        rules, predictor, winners = self.ruleset_, self.ruleset_.predictor, self.predict(X)
        matches = predictor.matches(predictor.read(X))[:-1]
        votes = [
            np.where(winners == rule.label, rule.weight * own, -1) for rule, own in zip(rules, matches, strict=True)
        ]
        return pd.DataFrame({"prediction": winners, "match": matches[np.argmax(votes, axis=0), np.arange(len(X))]})


def as_searched(learner):
    return Cover(learner) if getattr(learner, "mode", None) == "tolerant" else learner
