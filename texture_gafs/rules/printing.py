"""A rule set as a table of points that a person can add up. The text holds all that predicting takes."""

from collections import defaultdict
from typing import NamedTuple

from texture_gafs.rules.conditions import Condition, Rule, exact_sum, quoted
from texture_gafs.rules.description import Description
from texture_gafs.values import Value, rounded, show

_LONGEST_LIST = 48  # characters of values within a rule; a longer list is given a name


class Line(NamedTuple):
    """A line of the table. Points for further classes have lines of their own, with nothing else."""

    rule: str
    points: str
    label: str
    rows: str = ""
    share: str = ""
    lift: str = ""
    premise: str = ""


def list_names(ruleset: Description) -> dict[Condition, str]:
    long = [each for each in ruleset.conditions if each.operator in ("in", "not in") and len(each.values) > 1]
    long = [each for each in long if sum(len(show(value)) + 2 for value in each.values) > _LONGEST_LIST]
    return {condition: f"list {number}" for number, condition in enumerate(long, 1)}


def _signed(points: float) -> str:
    return f"+{show(points + 0.0)}" if points >= 0 else show(points)


def _lead(ruleset: Description, points: dict[Value, float]) -> list[tuple[Value, float]]:
    """The points as they are printed: with two classes, as one number."""
    if ruleset.positive is None:
        return list(points.items())
    own = ruleset.classes[ruleset.positive]
    other = ruleset.classes[1 - ruleset.positive]
    return [(own, exact_sum(points.get(own, 0.0), -points.get(other, 0.0)))]


def _counts(ruleset: Description, rule: Rule, label: Value) -> tuple[str, ...]:
    if not ruleset.is_counted or not rule.coverage:
        return ("0",) * ruleset.is_counted
    share = rule.precision if label == rule.label else 1 - rule.precision
    usual = ruleset.base_rates[ruleset.classes.index(label)] if ruleset.base_rates else 0.0
    if ruleset.is_regression:
        return f"{rule.coverage:,.0f}", rounded(share), ("+" if share >= usual else "") + rounded(share - usual, 3)
    return f"{rule.coverage:,.0f}", f"{share:.0%}", f"{share / usual:.1f}" if usual else ""


def lines_of(ruleset: Description) -> list[Line]:
    """The heading first."""
    names = list_names(ruleset)
    is_best = ruleset.decision == "best"
    share = "mean" if ruleset.is_regression else "share"
    lines = [Line("rule", "" if is_best else "points", "then" if is_best else "for", "rows", share, "lift", "if")]
    for number, rule in enumerate(ruleset, 1):
        (label, points), *others = _lead(ruleset, dict(rule.points))
        line = Line(str(number), "" if is_best else _signed(points), quoted(label), *_counts(ruleset, rule, label))
        lines.append(line._replace(premise=rule.premise(names.get)))
        lines += [Line("", _signed(points), quoted(label)) for label, points in others]
    base = [] if is_best else _lead(ruleset, dict(zip(ruleset.classes, ruleset.base_points, strict=True)))
    return lines + [Line("base", _signed(points), quoted(label)) for label, points in base]


def _how_to_decide(ruleset: Description) -> list[str]:
    total = "total" if ruleset.unit == 1 else f"{show(ruleset.unit)} × total"
    if ruleset.decision == "best":
        return ["A rule's match is the product of its conditions. The first of the rules that match best decides."]
    start = "Add the points of the rules that apply to the base."
    if ruleset.is_regression:
        return [f"{start} Prediction = {total}."]
    offsets = dict(zip(ruleset.classes, ruleset.offsets, strict=False))
    if ruleset.positive is None:
        shifts = ", ".join(f"{quoted(label)} {_signed(offset)}" for label, offset in offsets.items() if offset)
        return [
            f"{start} The highest total wins, or the first base line among equals.",
            *([f"To choose the class, but not for its probability, first add: {shifts}."] if shifts else []),
            f"A class's probability is its share of exp({total}).",
        ]
    ((own, offset),) = _lead(ruleset, offsets)
    other = ruleset.classes[1 - ruleset.positive]
    reaches = f"{'>' if ruleset.positive else '>='} {show(0.0 - offset)}"
    return [
        f"{start} If total {reaches}: {quoted(own)}; otherwise {quoted(other)}.",
        f"Probability of {quoted(own)} = 1 / (1 + exp(-{total})).",
    ]


def _flexible_matching(ruleset: Description) -> list[str]:
    """One line for a feature whose conditions fade alike, and otherwise one for each."""
    by_feature: dict[str, dict[Condition, str]] = defaultdict(dict)
    for each in ruleset.conditions:
        fades = f"{each.near:.6g} - distance / {each.reach:.6g}, at least " if each.is_numeric else ""
        missing = f"; with no value, {each.if_missing:g}" * (each.is_numeric or each.is_categorical)
        by_feature[each.feature][each] = f"{fades}{each.floor:.6g}{missing}" if each.is_flexible else ""
    lines = []
    for feature, texts in by_feature.items():
        is_alike = len(set(texts.values())) == 1
        named = {quoted(feature) if is_alike else str(each): text for each, text in texts.items() if text}
        lines += [f"  {name}: {text}" for name, text in named.items()]
    return ["A condition that is missed still counts:", *lines] if lines else []


def legend_of(ruleset: Description) -> list[str]:
    lines = _how_to_decide(ruleset)
    names = list_names(ruleset)
    if ramp := next((each for each in ruleset.conditions if each.is_ramp), None):
        zero, one = map(show, ramp.ends[:: 1 if ramp.operator == ">" else -1])
        ends = f"0 up to {zero}, 1 from {one} on" if ramp.operator == ">" else f"1 up to {one}, 0 from {zero} on"
        lines.append(f"A ramp such as {ramp.operator} {ramp.bound} counts {ends}, and in proportion between.")
        lines.append("Multiply a rule's points by what each of its conditions counts.")
    flexible = _flexible_matching(ruleset)
    lines += flexible or ['A missing value counts 0, unless the condition says "missing".']
    for condition in ruleset.conditions:
        values = ", ".join(map(quoted, condition.values))
        if condition.operator in ("at least", "at most"):
            lines.append(f"{str(condition).removeprefix('(').removesuffix(' or missing)')}: {values}")
        elif condition in names:
            lines.append(f"{names[condition]}: {values}")
    return lines


def as_text(ruleset: Description) -> str:
    columns = [column for column in zip(*lines_of(ruleset), strict=True) if any(column[1:])]
    padded = [
        [
            (str.ljust if column[0] in ("for", "then", "if") else str.rjust)(cell, max(map(len, column)))
            for cell in column
        ]
        for column in columns
    ]
    return "\n".join([*("  ".join(cells).rstrip() for cells in zip(*padded, strict=True)), *legend_of(ruleset)])
