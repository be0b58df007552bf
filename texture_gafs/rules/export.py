"""A rule set as Python source and as SQL. Both repeat the model's arithmetic step for step."""

from __future__ import annotations

from typing import TYPE_CHECKING

from texture_gafs.rules.conditions import Condition, Rule
from texture_gafs.rules.encoding import Value

if TYPE_CHECKING:
    from texture_gafs.rules.ruleset import RuleSet

_PYTHON = '''\
def {name}(row):
    """Classify one row: a mapping from feature name to value, or a sequence in the training order.

    A missing value is None or NaN.
    """
    if not hasattr(row, "keys"):
        row = {{name: row[position] for name, position in {positions!a}.items()}}

    def score(name, operator, operand, reach, floor):
        value = row[name]
        is_missing = value is None or type(value).__name__ == "NAType" or value != value
        if operator in ("is missing", "is known"):
            return 1.0 if is_missing == (operator == "is missing") else floor
        if is_missing:
            return max({unknown!r}, floor)
        if operator in ("in", "not in"):
            as_text = value if isinstance(value, str) else str(value).removesuffix(".0")
            return 1.0 if (value in operand or as_text in operand) == (operator == "in") else floor
        if (float(value) > operand) == (operator == ">"):
            return 1.0
        return max(floor, {near!r} - abs(float(value) - operand) * (1.0 / reach))

    def match(conditions):
        product = 1.0
        for condition in conditions:
            product *= score(*condition)
        return product

    rules = [  # class, weight, conditions
{rules}
    ]
{decision}
'''

_PYTHON_VOTE = """\
    votes = {base_votes!a}
    for label, weight, conditions in rules:
        votes[label] += weight * match(conditions)
    return max(votes, key=votes.get)"""

_PYTHON_BEST = "    return max(rules, key=lambda rule: match(rule[2]))[0]"


def _truths(condition: Condition) -> list[bool]:
    """A file gives booleans as the words true and false, and a program or a database then gives them as booleans."""
    words = {value.lower() if isinstance(value, str) else None for value in condition.values}
    return [word == "true" for word in ("false", "true") if word in words] if words <= {"true", "false"} else []


def to_python(ruleset: RuleSet, function_name: str) -> str:
    def operand(condition: Condition) -> object:
        return (*condition.values, *_truths(condition)) if condition.is_nominal else condition.threshold

    def written(rule: Rule) -> str:
        conditions = [(each.feature, each.operator, operand(each), each.reach, each.floor) for each in rule.conditions]
        return f"        {(rule.label, rule.weight, conditions)!a},"

    base_votes = dict(zip(ruleset.classes, ruleset.base_votes, strict=True))
    return _PYTHON.format(
        name=function_name,
        positions={name: ruleset.feature_names.index(name) for name in ruleset.features_used},
        near=ruleset.near,
        unknown=ruleset.unknown,
        rules="\n".join(map(written, ruleset.rules)),
        decision=_PYTHON_VOTE.format(base_votes=base_votes) if ruleset.decision == "vote" else _PYTHON_BEST,
    )


def _sql_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _sql_value(value: Value) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return repr(value).upper() if isinstance(value, bool) else repr(value)


def _sql_score(condition: Condition, ruleset: RuleSet) -> str:
    # Qualified, because SQLite reads an unknown bare "name" as text instead of refusing it.
    column, floor = f"source.{_sql_name(condition.feature)}", condition.floor
    missing = f"WHEN {column} IS NULL THEN {max(ruleset.unknown, floor)!r}"
    if condition.is_numeric:
        faded = f"{ruleset.near!r} - ABS({column} - {condition.threshold!r}) * (1.0 / {condition.reach!r})"
        met = f"WHEN {column} {condition.operator} {condition.threshold!r} THEN 1.0"
        cases = f"{missing} {met} WHEN {faded} > {floor!r} THEN {faded}"
    elif condition.is_nominal:
        listed = ", ".join(map(_sql_value, condition.values))
        if truths := _truths(condition):
            column = f"LOWER(CAST({column} AS VARCHAR(5)))"
            listed = ", ".join(f"'{str(truth).lower()}', '{int(truth)}'" for truth in truths)
        cases = f"{missing} WHEN {column} {condition.operator.upper()} ({listed}) THEN 1.0"
    else:
        cases = f"WHEN {column} IS {'NULL' if condition.operator == 'is missing' else 'NOT NULL'} THEN 1.0"
    return f"CASE {cases} ELSE {floor!r} END"


def to_sql(ruleset: RuleSet, table: str) -> str:
    def match(rule: Rule) -> str:
        scores = [_sql_score(condition, ruleset) for condition in rule.conditions]
        return "(" + ("\n        * ".join(scores) or "1.0") + ")"

    if ruleset.decision == "vote":
        candidates = [
            (
                label,
                "\n      + ".join([repr(base), *(f"{r.weight!r} * {match(r)}" for r in ruleset if r.label == label)]),
            )
            for label, base in zip(ruleset.classes, ruleset.base_votes, strict=True)
        ]
    else:
        candidates = [(rule.label, match(rule)) for rule in ruleset]
    selects = [
        f"    SELECT {position} AS place, {_sql_value(label)} AS label, {score} AS score"
        for position, (label, score) in enumerate(candidates)
    ]
    while len(selects) > 1:  # nested, because SQLite allows 500 terms in one UNION
        unions = ("\n    UNION ALL\n".join(selects[start : start + 400]) for start in range(0, len(selects), 400))
        selects = [f"    SELECT * FROM (\n{union}\n    ) AS part" for union in unions]
    return (
        f"SELECT source.*, (\n  SELECT label FROM (\n{selects[0]}\n  ) AS candidates\n"
        f"  ORDER BY score DESC, place LIMIT 1\n) AS prediction\nFROM {_sql_name(table)} AS source"
    )
