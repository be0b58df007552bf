"""The printed text alone must give every prediction and probability. Nothing here imports the model's arithmetic."""

import math
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from texture_gafs import AQClassifier, AQRegressor, workflows

NUMBER = r"-?[\d.]*\d(?:e[-+]\d+)?"


def counts(text, row, lists):
    """What one printed condition counts."""
    takes_missing = text.endswith(" or missing)")
    text = text[1 : -len(" or missing)")] if takes_missing else text
    if pair := re.fullmatch(r"(\S+) < ((\w+) <= \S+)", text):
        return counts(f"{pair[3]} > {pair[1]}", row, lists) * counts(pair[2], row, lists)
    name, operator, operand = re.fullmatch(r"(\w+) (not in|\S+) (.*)", text).groups()
    if operator == "is" or pd.isna(row[name]):
        return pd.isna(row[name]) == (operand == "missing") if operator == "is" else takes_missing
    if text in lists:
        return row[name] in lists[text]
    if operator not in ("<=", ">"):
        return (row[name] in lists.get(operand, operand.strip("{}").split(", "))) == (operator in ("=", "in"))
    low, *high = map(float, operand.split(".."))
    risen = min(max((row[name] - low) / (high[0] - low), 0), 1) if high else row[name] > low
    return risen if operator == ">" else 1 - risen


def by_hand(text, row):
    table, legend = text.split("\nAdd the points")
    heading, *lines = table.splitlines()
    lists = {name: values.split(", ") for name, values in re.findall(r"^(list \d+|\w+ [<>]= \w+): (.*)", legend, re.M)}
    totals, order = {}, []
    for line in lines:
        number, points, label = re.match(r" *(\d+|base)? +([-+]\S+) +(\S+)", line).groups()
        if number:
            conditions = [] if number == "base" else line[heading.rindex("if") :].split(" and ")
            match = math.prod(counts(each, row, lists) for each in conditions)
        totals[label] = totals.get(label, 0) + float(points) * match
        order += [label] * (number == "base")
    unit = float(found[1]) if (found := re.search(r"(\d[\d.e+-]*) × total", legend)) else 1
    if "Prediction =" in legend:
        return unit * totals[order[0]], None
    if two := re.search(rf"If total (>=?) ({NUMBER}): (\w+); otherwise (\w+)", legend):
        total, share = totals[two[3]], 1 / (1 + math.exp(-unit * totals[two[3]]))
        is_own = total > float(two[2]) or (two[1] == ">=" and total == float(two[2]))
        return two[3] if is_own else two[4], {two[3]: share, two[4]: 1 - share}
    shifts = dict(re.findall(r"(\w+) ([-+][\d.]*\d)", legend.partition("first add")[2].partition("\n")[0]))
    shares = {label: math.exp(unit * total) for label, total in totals.items()}
    winner = max(order, key=lambda label: round(totals[label] + float(shifts.get(label, 0)), 9))
    return winner, {label: share / sum(shares.values()) for label, share in shares.items()}


def table(seed, n_rows=400):
    rng = np.random.default_rng(seed)
    a, b, town, grade = *rng.normal(size=(2, n_rows)), rng.integers(24, size=n_rows), rng.integers(7, size=n_rows)
    X = pd.DataFrame({"a": a * 1000, "b": b / 1000, "town": np.char.add("town", town.astype(str)).astype(object)})
    X["grade"] = pd.Categorical.from_codes(grade, list("ABCDEFG"), ordered=True)
    has_none = rng.random(X.shape) < 0.1
    score = 2 * np.where(has_none[:, 0], 2, a) + 3 * (abs(b) < 0.7) + 3 * (town % 2) + 3 * (grade > 3)
    return X.mask(has_none), score + rng.normal(size=n_rows)


def classes_of(score, count):
    return np.array(list("pqrs"))[np.searchsorted(np.quantile(score, np.arange(1, count) / count), score)]


def check(ruleset, X):
    answers, shares = zip(*(by_hand(str(ruleset), row) for row in X.to_dict("records")), strict=True)
    if ruleset.is_regression:
        assert list(answers) == pytest.approx(ruleset.predict(X), abs=1e-9)
    else:
        assert list(answers) == ruleset.predict(X).tolist()
        assert pd.DataFrame(shares)[list(ruleset.classes)].to_numpy() == pytest.approx(
            ruleset.predict_proba(X), abs=1e-9
        )


@pytest.mark.parametrize("crisp", [False, True])
@pytest.mark.parametrize("n_classes", [None, 2, 4])
@settings(max_examples=5)
@given(seed=st.integers(0, 999))
def test_the_text_reproduces_the_model(crisp, n_classes, seed):
    X, score = table(seed)
    learner = (AQClassifier if n_classes else AQRegressor)(crisp=crisp)
    check(learner.fit(X, classes_of(score, n_classes) if n_classes else score).ruleset_, table(seed + 1, 150)[0])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_moved_threshold_is_printed_too(n_classes):
    X, score = table(0)
    model = workflows.fit(workflows.load(X.assign(y=classes_of(score, n_classes)), repeats=1), "all", cost={"p": 7})
    assert any(model.ruleset.offsets)
    check(model.ruleset, table(1)[0])
