"""A rule in plain words."""

from collections.abc import Callable

from texture_gafs.errors import listed
from texture_gafs.rules import Condition, Rule, RuleSet
from texture_gafs.values import rounded, show


def _test(condition: Condition) -> str:
    if condition.is_numeric:
        low, high = map(show, condition.ends)
        if condition.operator == ">":
            return f"is high (counting from {low}, and fully from {high})" if condition.is_ramp else f"is above {low}"
        return (
            f"is low (counting fully up to {low}, and not at all from {high})"
            if condition.is_ramp
            else f"is at most {low}"
        )
    if not condition.is_categorical:
        return condition.operator
    if condition.operator in ("at least", "at most"):
        return f"is {condition.operator} {show(condition.values[0])}"
    values, is_one = listed(list(map(show, condition.values))), len(condition.values) == 1
    return (
        f"is {'' if is_one else 'one of '}{values}"
        if condition.operator == "in"
        else f"is {'not' if is_one else 'none of'} {values}"
    )


def in_words(rule: Rule, ruleset: RuleSet, meaning: Callable[[str], str], unit: str) -> list[str]:
    """What it says, and then what it covers."""
    subjects = (f"“{text}”" if (text := meaning(each.feature)) else show(each.feature) for each in rule.conditions)
    tests = [
        f"{subject} {_test(each)}{' (or missing)' * (each.if_missing == 1)}"
        for subject, each in zip(subjects, rule.conditions, strict=True)
    ]
    if ruleset.is_regression:
        effect = f"{'add' if rule.weight > 0 else 'subtract'} {rounded(abs(rule.weight) * ruleset.unit)}"
    else:
        effects = (
            f"{'for' if points > 0 else 'against'} {show(label)}" + f" ({points:+g})" * (ruleset.decision == "vote")
            for label, points in rule.points
        )
        effect = f"that speaks {listed(list(effects), 4)}"
    said = [f"{'Where ' + ' and '.join(tests) if tests else 'Otherwise'}, {effect}."]
    if not (ruleset.is_counted and rule.coverage and ruleset.base_rates):
        return said
    usual, covers = ruleset.base_rates[ruleset.classes.index(rule.label)], f"It covers {rule.coverage:,.0f} {unit}"
    if ruleset.is_regression:
        return [*said, f"{covers}, whose mean is {rounded(rule.precision)}, against {rounded(usual)} overall."]
    said.append(f"{covers}, of which {rule.precision:.0%} are {show(rule.label)}, against {usual:.0%} overall.")
    return said + ["So it says little alone, and serves to correct other rules."] * (
        rule.weight > 0 and rule.precision < usual
    )
