"""A rule set as one query, in the SQL that SQLite, DuckDB and PostgreSQL share.

A column may hold numbers or text, as a CSV import leaves it. The query's steps are named subqueries: the cleaned
`inputs`, the rules' `matches`, a row for each of the `candidates`, and the `answers`.
"""

from collections import defaultdict
from collections.abc import Iterable

from texture_gafs.rules.conditions import Condition
from texture_gafs.rules.description import Description
from texture_gafs.rules.predictor import LEAST_TRUST, Predictor, bound_of, table_of
from texture_gafs.rules.spelling import MISSING, Spelling
from texture_gafs.values import Value, as_text

_ROW = "scored_row"
_MOST_TERMS = 400  # SQLite allows 500 in a UNION, and 1,000 levels in an expression


def _name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _value(value: Value) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return repr(value).upper() if isinstance(value, bool) else repr(value)


def _real(number: float) -> str:
    """With an exponent, or DuckDB would read a decimal."""
    text = repr(float(number))
    return f"({text}{'' if 'e' in text else 'e0'})" if number < 0 else text + ("" if "e" in text else "e0")


def _number(column: str, decimal: str | None) -> str:
    """NULL unless it starts as a number does. That also catches NaN, which DuckDB holds greater than any number."""
    text = f"CAST({column} AS VARCHAR)"
    number = f"CAST({column} AS DOUBLE PRECISION)"
    if decimal == ",":
        pointed = f"CAST(REPLACE(REPLACE({text}, '.', ''), ',', '.') AS DOUBLE PRECISION)"
        number = f"CASE WHEN {text} LIKE '%,%' THEN {pointed} ELSE {number} END"
    return f"CASE WHEN SUBSTR(LTRIM({text}, ' +-.'), 1, 1) BETWEEN '0' AND '9' THEN {number} END"


def _cases(subject: str, results: Iterable[tuple[str, str]]) -> str:
    keys_of = defaultdict(list)
    for key, result in results:
        keys_of[result].append(key)
    return " ".join(f"WHEN {subject} IN ({', '.join(keys)}) THEN {result}" for result, keys in keys_of.items())


def _code(column: str, spelling: Spelling) -> str:
    text, spelling = f"TRIM(CAST({column} AS VARCHAR))", spelling.for_databases()
    exact, folded = (
        _cases(subject, ((_value(key.strip()), str(code)) for key, code in codes.items()))
        for subject, codes in ((text, spelling.exact), (f"LOWER({text})", spelling.folded))
    )
    return f"CASE WHEN {column} IS NULL THEN {MISSING} {exact} {folded} ELSE {len(spelling.values)} END"


def _met(condition: Condition, column: str, vocabulary: tuple[Value, ...] | None) -> str:
    if vocabulary is not None:
        *counts, other = table_of(condition, vocabulary)
        listed = _cases(
            column, ((str(code), _real(count)) for code, count in enumerate(counts, MISSING) if count != other)
        )
        return f"CASE {listed} ELSE {_real(other)} END" if listed else _real(other)
    threshold, is_above, slope, near, floor, if_missing = bound_of(condition)
    cases = f"WHEN {column} IS NULL THEN {_real(if_missing)}"
    if condition.threshold is None:
        return f"CASE {cases} ELSE {_real(floor if is_above else 1)} END"
    cases += f" WHEN {column} {condition.operator} {_real(threshold)} THEN 1e0"
    if near > floor:
        faded = f"{_real(near)} - ABS({column} - {_real(threshold)}) * {_real(slope)}"
        cases += f" WHEN {faded} > {_real(floor)} THEN {faded}"
    return f"CASE {cases} ELSE {_real(floor)} END"


def _joined(terms: list[str], joint: str, nested: str) -> str:
    while len(terms) > _MOST_TERMS:
        terms = [nested.format(joint.join(terms[at : at + _MOST_TERMS])) for at in range(0, len(terms), _MOST_TERMS)]
    return joint.join(terms)


def _candidates(ruleset: Description, predictor: Predictor, matches: list[str]) -> dict[str, str]:
    """A row for each class with its total or, where the best rule decides, for each rule with its match."""
    if ruleset.decision == "best":
        rows = zip(predictor.rule_classes.tolist(), matches, predictor.precisions.tolist(), strict=True)
        source, steps = "inputs", {}
    else:
        totals = (
            _joined(
                [_real(base), *(f"m{rule} * {_real(points)}" for rule, points in ruleset.terms(label))], " + ", "({})"
            )
            for label, base in zip(ruleset.classes, ruleset.base_points, strict=True)
        )
        rows = zip(range(len(ruleset.classes)), totals, predictor.offsets.ravel().tolist(), strict=True)
        columns = "".join(f",\n    {match} AS m{rule}" for rule, match in enumerate(matches))
        source, steps = "matches", {"matches": f"SELECT {_ROW}{columns}\n  FROM inputs"}
    extra = "laplace" if ruleset.decision == "best" else "shift"
    selects = [
        f"SELECT {_ROW}, {place} AS place, {label} AS class, CAST({score} AS DOUBLE PRECISION) AS score, "
        f"{_real(more)} AS {extra} FROM {source}"
        for place, (label, score, more) in enumerate(rows)
    ]
    return steps | {"candidates": _joined(selects, "\n  UNION ALL ", "SELECT * FROM ({}) AS part")}


def _answers(ruleset: Description, predictor: Predictor) -> dict[str, str]:
    """`class`, and a column `p0`, `p1` and so on for each class's probability."""
    window, unit = f"OVER (PARTITION BY {_ROW}", _real(ruleset.unit)
    if ruleset.is_regression:
        return {"answers": f"SELECT {_ROW}, score * {unit} AS prediction FROM candidates"}
    if ruleset.decision == "best":
        trust = f"CASE WHEN laplace * score > {_real(LEAST_TRUST)} THEN laplace * score ELSE {_real(LEAST_TRUST)} END"
        ranked = f"{trust} AS trust, ROW_NUMBER() {window} ORDER BY score DESC, place) AS standing"
        shares = [
            f"(1 - trust) * {_real(prior)} + CASE WHEN class = {label} THEN trust ELSE 0e0 END"
            for label, prior in enumerate(predictor.priors.ravel().tolist())
        ]
        winner, ending = "class", "WHERE standing = 1"
    else:
        ranked = f"(score - MAX(score) {window})) * {unit} AS behind, "
        ranked += f"ROW_NUMBER() {window} ORDER BY score + shift DESC, place) AS standing"
        share = "CASE WHEN behind > -700 THEN EXP(behind) ELSE 0e0 END"  # PostgreSQL refuses to underflow
        shares = [
            f"SUM(CASE WHEN class = {label} THEN {share} END) / SUM({share})" for label in range(len(ruleset.classes))
        ]
        winner, ending = "MAX(CASE WHEN standing = 1 THEN class END)", f"GROUP BY {_ROW}"
    labels = " ".join(f"WHEN {position} THEN {_value(label)}" for position, label in enumerate(ruleset.classes))
    columns = "".join(f",\n    {share} AS p{label}" for label, share in enumerate(shares))
    return {
        "ranked": f"SELECT {_ROW}, class, {ranked}\n  FROM candidates",
        "answers": f"SELECT {_ROW}, CASE {winner} {labels} END AS prediction{columns}\n  FROM ranked {ending}",
    }


def to_sql(ruleset: Description, table: str, decimal: str | None = None) -> str:
    predictor, vocabularies = Predictor(ruleset), ruleset.vocabularies
    alias, inputs = {name: f"x{number}" for number, name in enumerate(predictor.features)}, ""
    for name in predictor.features:
        column = f"numbered.{_name(name)}"  # qualified, or SQLite would read an unknown name as text
        cleaned = _code(column, predictor.spellings[name]) if name in vocabularies else _number(column, decimal)
        inputs += f",\n    {cleaned} AS {alias[name]}"
    matches = [
        "\n      * ".join(_met(each, alias[each.feature], vocabularies.get(each.feature)) for each in rule.conditions)
        or "1e0"
        for rule in ruleset
    ]
    source = ".".join(map(_name, table.split(".")))
    steps = {
        "numbered": f"SELECT source.*, ROW_NUMBER() OVER () AS {_ROW} FROM {source} AS source",
        "inputs": f"SELECT {_ROW}{inputs}\n  FROM numbered",
        **_candidates(ruleset, predictor, matches),
        **_answers(ruleset, predictor),
    }
    labels = () if ruleset.is_regression else ruleset.classes
    shares = "".join(
        f", answers.p{place} AS {_name(f'probability_{as_text(label)}')}" for place, label in enumerate(labels)
    )
    # The steps are nested one level down, so that none can hide a table of its name.
    first, *others = (f"{name} AS MATERIALIZED (\n  {query}\n)" for name, query in steps.items())
    return (
        f"WITH {first}, scored AS MATERIALIZED (\nWITH {', '.join(others)}\nSELECT * FROM answers\n)\n"
        f"SELECT numbered.*{shares}, answers.prediction\n"
        f"FROM numbered JOIN scored AS answers ON answers.{_ROW} = numbered.{_ROW}\nORDER BY numbered.{_ROW}"
    )
