"""The printed text alone must give every prediction and probability. Nothing here imports the model's arithmetic."""

import math
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from texture_gafs import AQClassifier, AQRegressor, AQSurvival, workflows

NUMBER = r"-?[\d.]*\d(?:e[-+]\d+)?"


def cells_of(table):
    """Each line as a dict. Columns are parted by two spaces that run down the whole table."""
    lines = table.splitlines()
    width = max(map(len, lines))
    filled = "".join("x" if any(line[at : at + 1].strip() for line in lines) else " " for at in range(width))
    spans = [found.span() for found in re.finditer(r"x+( x+)*", filled)]
    heading, *rows = ([line[start:stop].strip() for start, stop in spans] for line in lines)
    return [dict(zip(heading, row, strict=True)) for row in rows]


def place_in_band(band, value, lists):
    """From 0 at the band's low end to 1 at its high end, or None if the value is not in it."""
    band = band.partition(" (with code")[0]
    if band == "(missing)" or pd.isna(value):
        return 0 if band == "(missing)" and pd.isna(value) else None
    if isinstance(value, str):
        return 0 if band == "(any other)" or value in lists.get(band, band.split(", ")) else None
    if ends := re.fullmatch(f"({NUMBER}) to ({NUMBER})", band):
        low, high = map(float, ends.groups())
        return (value - low) / (high - low) if low < value <= high else None
    is_inside = band == "(known)" or (value > float(band.split()[-1])) == band.startswith("over")
    return 0 if is_inside else None


def add_effects(lines, row, lists, totals):
    done = set()
    for line in lines:
        if line["feature"]:
            feature = line["feature"]
        place = None if feature in done else place_in_band(line["value"], row[feature], lists)
        if place is not None:
            done.add(feature)
            for label in totals:
                start, *stop = map(float, line[label if len(totals) > 1 else "points"].split(" to "))
                totals[label] += start + place * (stop[0] - start if stop else 0)


def counts(text, row, lists, if_missing):
    """What one printed condition counts. `if_missing` gives, in turn, what each does with no value."""
    takes_missing = text.endswith(" or missing)")
    text = text[1 : -len(" or missing)")] if takes_missing else text
    if pair := re.fullmatch(r"(\S+) < ((\w+) <= \S+)", text):
        return counts(f"{pair[3]} > {pair[1]}", row, lists, if_missing) * counts(pair[2], row, lists, if_missing)
    name, operator, operand = re.fullmatch(r"(\w+) (not in|\S+) (.*)", text).groups()
    with_no_value = next(if_missing, takes_missing)
    if operator == "is" or pd.isna(row[name]):
        return pd.isna(row[name]) == (operand == "missing") if operator == "is" else with_no_value
    if text in lists:
        return row[name] in lists[text]
    if operator not in ("<=", ">"):
        return (row[name] in lists.get(operand, operand.strip("{}").split(", "))) == (operator in ("=", "in"))
    low, *high = map(float, operand.split(".."))
    risen = min(max((row[name] - low) / (high[0] - low), 0), 1) if high else row[name] > low
    return risen if operator == ">" else 1 - risen


def totals_by_hand(text, row):
    tables, legend = text.split("\nAdd the points")
    *effects, rules = map(cells_of, tables.split("\n\n"))
    lists = {name: values.split(", ") for name, values in re.findall(r"^(list \d+|\w+ [<>]= \w+): (.*)", legend, re.M)}
    totals = {line["for"]: float(line["points"]) for line in rules if line["rule"] == "base"}
    for line in rules[: -len(totals)]:
        if line["rule"]:
            if_missing = map(float, filter(None, line.get("missing", "").split(", ")))
            match = math.prod(counts(each, row, lists, if_missing) for each in line["if"].split(" and "))
        totals[line["for"]] += float(line["points"]) * match
    for lines in effects:
        add_effects(lines, row, lists, totals)
    return totals, legend


def last_table(text):
    lines = text.rpartition("\n\n")[2].splitlines()
    return {cells[0]: cells[1:] for cells in (re.split(" {2,}", line) for line in lines)}


def grades_by_hand(total, legend):
    table = last_table(legend)
    unit = float(found[1]) if (found := re.search(r"exp\(([\d.]+) ×", legend)) else 1
    odds = [1]
    for cut, step in zip(table["cut point"], table.get("step", [1] * 99), strict=False):
        odds.append(odds[-1] * math.exp(unit * float(step) * (total - float(cut))))
    shares = dict(zip(table["grade"], np.divide(odds, sum(odds)), strict=True))
    return max(shares, key=shares.get), shares


def by_hand(text, row):
    totals, legend = totals_by_hand(text, row)
    order = list(totals)
    unit = float(found[1]) if (found := re.search(r"(\d[\d.e+-]*) × total", legend)) else 1
    total = unit * totals[order[0]]
    if "Prediction = exp" in legend:
        return math.exp(total), None
    if "Prediction =" in legend:
        return max(total, 0) if "or 0 if that is negative" in legend else total, None
    if "cut point" in legend:
        return grades_by_hand(totals[order[0]], legend)
    if two := re.search(rf"If total (>=?) ({NUMBER}): (\w+); otherwise (\w+)", legend):
        total, share = totals[two[3]], (1 + math.tanh(unit * totals[two[3]] / 2)) / 2
        if scale := re.search(rf"\(\(total - ({NUMBER})\) / ({NUMBER})\)", legend):
            share = 1 / (1 + 2 ** ((float(scale[1]) - total) / float(scale[2])))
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


@pytest.mark.parametrize("n_classes", [None, 2, 3])
def test_joined_rules_and_special_codes_are_printed_whole(n_classes):
    def with_both(seed, n_rows):
        X, score = table(seed, n_rows)
        code = np.random.default_rng(seed).choice([0, 0, 0, -9, -8], n_rows)
        X["count"] = np.where(code, code, np.arange(n_rows) % 40)
        return X, score + 9 * ((X.a > 0) & (X.b > 0)) - 9 * ((X.a > 0) & (X.b < 0)) + 6 * (code == -8)

    X, score = with_both(0, 3000)
    learner = AQClassifier() if n_classes else AQRegressor()
    ruleset = learner.fit(X, classes_of(score, n_classes) if n_classes else score).ruleset_
    assert " and " in str(ruleset).partition("Add the")[0] and "(with code -8)" in str(ruleset)
    check(ruleset, with_both(1, 300)[0])


@pytest.mark.parametrize("crisp", [False, True])
@pytest.mark.parametrize("loss", ["squared_error", "poisson", "gamma"])
def test_counts_and_amounts_are_printed_whole(loss, crisp):
    X, score = table(0)
    y = np.exp(score / 3) if loss == "gamma" else np.random.default_rng(0).poisson(np.exp(score / 3 - 1))
    ruleset = AQRegressor(loss=loss, crisp=crisp).fit(X, y).ruleset_
    assert ("×1" in str(ruleset)) == (loss != "squared_error")
    check(ruleset, table(1)[0])


@pytest.mark.parametrize("crisp", [False, True])
@pytest.mark.parametrize("is_even", [False, True])
def test_grades_are_printed_whole(crisp, is_even):
    X, score = table(0, 1500)
    y = (
        classes_of(score, 4)
        if is_even
        else np.where(score > 7, "s", np.random.default_rng(0).choice(list("pqr"), 1500))
    )
    ruleset = AQClassifier(order=list("pqrs"), crisp=crisp).fit(X, y).ruleset_
    assert (set(ruleset.steps) == {1}) == is_even
    check(ruleset, table(1)[0])


@pytest.mark.parametrize("crisp", [False, True])
def test_survival_is_printed_whole(crisp):
    X, score = table(0)
    times = np.random.default_rng(0).exponential(900 / np.exp(score / 3))
    y = np.array(list(zip(times < 500, times.clip(0, 500), strict=True)), "?,f8")
    model = AQSurvival(crisp=crisp).fit(X, y)
    new = table(1)[0]
    check(model.ruleset_, new)
    printed = last_table(str(model.ruleset_))
    times, hazards = (list(map(float, printed[name])) for name in ("time", "H"))
    assert model.predict_survival(new, times) == pytest.approx(np.exp(-np.outer(model.predict(new), hazards)))


def test_a_credit_score_is_printed_whole():
    X, score = table(0)
    ruleset = AQClassifier(crisp=True, pdo=25, base_score=500).fit(X, np.where(score > 7, "bad", "good")).ruleset_
    check(ruleset, table(1)[0])
    totals, risks = (line.split() for line in str(ruleset).splitlines()[-2:])
    assert risks[0] == "bad"
    assert risks[1:] == [f"{1 / (1 + 2 ** ((float(total) - 500) / 25)):.1%}" for total in totals[1:]]


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_moved_threshold_is_printed_too(n_classes):
    X, score = table(0)
    model = workflows.fit(workflows.load(X.assign(y=classes_of(score, n_classes)), repeats=1), "all", cost={"p": 7})
    assert any(model.ruleset.offsets)
    check(model.ruleset, table(1)[0])
