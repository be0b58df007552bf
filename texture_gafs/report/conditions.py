"""A rule's conditions in plain words."""

from collections.abc import Callable

from texture_gafs.errors import listed
from texture_gafs.rules import Condition, Rule
from texture_gafs.utils.formatting import show


def _numeric_test(condition: Condition) -> str:
    low, high = map(show, condition.ends)
    if not condition.is_ramp:
        return f"is above {low}" if condition.operator == ">" else f"is at most {low}"
    if condition.operator == ">":
        return f"is high (counting from {low}, and fully from {high})"
    return f"is low (counting fully up to {low}, and not at all from {high})"


def _test(condition: Condition) -> str:
    if condition.is_numeric:
        return _numeric_test(condition)
    if not condition.is_categorical:
        return condition.operator
    values = listed(list(map(show, condition.values)))
    if condition.operator in ("at least", "at most"):
        return f"is {condition.operator} {show(condition.values[0])}"
    if len(condition.values) == 1:
        return f"is {values}" if condition.operator == "in" else f"is not {values}"
    return f"is one of {values}" if condition.operator == "in" else f"is none of {values}"


def premise_in_words(rule: Rule, meaning: Callable[[str], str]) -> str:
    """A feature goes by its name in the literature, where it has one."""
    tests = []
    for condition in rule.conditions:
        title = meaning(condition.feature).partition(": ")[0]
        subject = f"“{title}”" if title else show(condition.feature)
        tests.append(f"{subject} {_test(condition)}{' (or missing)' if condition.takes_missing else ''}")
    return f"Where {' and '.join(tests)}" if tests else "Otherwise"
