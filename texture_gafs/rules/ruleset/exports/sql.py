"""A rule set as one query, in the SQL that SQLite, DuckDB and PostgreSQL share.

A column may hold numbers or text, as a CSV import leaves it. The query's steps are named subqueries: the cells'
`texts` and `patterns`, the `inputs` that they hold, the rules' `matches`, a row for each of the `candidates`, and the
`answers`.
"""

from collections import Counter

from texture_gafs.rules.ruleset.category_matching import MISSING
from texture_gafs.rules.ruleset.conditions import Condition
from texture_gafs.rules.ruleset.exports import sql_cells
from texture_gafs.rules.ruleset.predictor import LEAST_TRUST, Predictor, bound_of, table_of
from texture_gafs.rules.ruleset.schema import Description
from texture_gafs.utils.formatting import Value, as_text

_ROW = "scored_row"
_MOST_TERMS = 400  # SQLite allows 500 in a UNION, and 1,000 levels in an expression
_PREDICTIONS = {"identity": "{0}", "not negative": "CASE WHEN {0} > 0 THEN {0} ELSE 0e0 END", "log": "EXP({0})"}
_LONGEST_NAME = 63  # bytes, at which PostgreSQL cuts a name


def _name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _real(number: float) -> str:
    """With an exponent, or DuckDB would read a decimal."""
    text = repr(float(number))
    return f"({text}{'' if 'e' in text else 'e0'})" if number < 0 else text + ("" if "e" in text else "e0")


def _met(condition: Condition, column: str, vocabulary: tuple[Value, ...] | None) -> str:
    if vocabulary is not None:
        *counts, other = table_of(condition, vocabulary)
        results = ((code, _real(count)) for code, count in enumerate(counts, MISSING) if count != other)
        listed = sql_cells.cases(column, results)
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
        source = "inputs"
        steps = {}
    else:
        totals = (
            _joined(
                [_real(base), *(f"m{rule} * {_real(points)}" for rule, points in ruleset.terms(label))], " + ", "({})"
            )
            for label, base in zip(ruleset.classes, ruleset.base_points, strict=True)
        )
        rows = zip(range(len(ruleset.classes)), totals, predictor.offsets.ravel().tolist(), strict=True)
        columns = "".join(f",\n    {match} AS m{rule}" for rule, match in enumerate(matches))
        source = "matches"
        steps = {"matches": f"SELECT {_ROW}{columns}\n  FROM inputs"}
    extra = "laplace" if ruleset.decision == "best" else "shift"
    selects = [
        f"SELECT {_ROW}, {place} AS place, {label} AS class, CAST({score} AS DOUBLE PRECISION) AS score, "
        f"{_real(more)} AS {extra} FROM {source}"
        for place, (label, score, more) in enumerate(rows)
    ]
    return steps | {"candidates": _joined(selects, "\n  UNION ALL ", "SELECT * FROM ({}) AS part")}


def _answers(ruleset: Description, predictor: Predictor) -> dict[str, str]:
    """`class`, and a column `p0`, `p1` and so on for each class's probability."""
    window = f"OVER (PARTITION BY {_ROW}"
    unit = _real(ruleset.unit)
    if ruleset.is_regression:
        prediction = _PREDICTIONS[ruleset.link].format(f"score * {unit}")
        return {"answers": f"SELECT {_ROW}, {prediction} AS prediction FROM candidates"}
    if ruleset.decision == "best":
        trust = f"CASE WHEN laplace * score > {_real(LEAST_TRUST)} THEN laplace * score ELSE {_real(LEAST_TRUST)} END"
        ranked = f"{trust} AS trust, ROW_NUMBER() {window} ORDER BY score DESC, place) AS standing"
        shares = [
            f"(1 - trust) * {_real(prior)} + CASE WHEN class = {label} THEN trust ELSE 0e0 END"
            for label, prior in enumerate(predictor.priors.ravel().tolist())
        ]
        winner = "class"
        ending = "WHERE standing = 1"
    else:
        ranked = f"(score - MAX(score) {window})) * {unit} AS behind, "
        ranked += f"ROW_NUMBER() {window} ORDER BY score + shift DESC, place) AS standing"
        share = "CASE WHEN behind > -700 THEN EXP(behind) ELSE 0e0 END"  # PostgreSQL refuses to underflow
        shares = [
            f"SUM(CASE WHEN class = {label} THEN {share} END) / SUM({share})" for label in range(len(ruleset.classes))
        ]
        winner = "MAX(CASE WHEN standing = 1 THEN class END)"
        ending = f"GROUP BY {_ROW}"
    labels = " ".join(
        f"WHEN {position} THEN {sql_cells.literal(label)}" for position, label in enumerate(ruleset.classes)
    )
    columns = "".join(f",\n    {share} AS p{label}" for label, share in enumerate(shares))
    return {
        "ranked": f"SELECT {_ROW}, class, {ranked}\n  FROM candidates",
        "answers": f"SELECT {_ROW}, CASE {winner} {labels} END AS prediction{columns}\n  FROM ranked {ending}",
    }


def _reading(ruleset: Description, predictor: Predictor) -> dict[str, str]:
    """The steps up to `inputs`, which has a column `x0`, `x1` and so on for each feature."""
    cells = ruleset.cells
    texts = [_ROW]
    patterns = ["texts.*"]
    shapes = ["patterns.*"]
    inputs = [_ROW]
    for number, name in enumerate(predictor.features):
        column = f"numbered.{_name(cells.header(name))}"  # qualified, or SQLite would read an unknown name as text
        texts += [f"{column} AS c{number}", f"{sql_cells.tidy_text(column)} AS t{number}"]
        if name in predictor.spellings:
            value = sql_cells.category(name, f"c{number}", f"t{number}", predictor.spellings[name])
        else:
            patterns.append(f"{sql_cells.digit_pattern(f't{number}')} AS p{number}")
            shapes.append(f"{sql_cells.shape(f'p{number}', cells.one_decimal_mark())} AS s{number}")
            is_grouped = name in cells.grouped
            value = sql_cells.number(
                name, f"c{number}", f"t{number}", f"s{number}", cells.one_decimal_mark(), is_grouped
            )
        inputs.append(f"{value} AS x{number}")

    def select(columns: list[str], source: str) -> str:
        return "SELECT " + ",\n    ".join(columns) + f"\n  FROM {source}"

    return {
        "number_shapes": sql_cells.number_shapes(cells.one_decimal_mark()),
        "texts": select(texts, "numbered"),
        "patterns": select(patterns, "texts"),
        "shapes": select(shapes, "patterns"),
        "inputs": select(inputs, "shapes"),
    }


def _probability_columns(labels: tuple[Value, ...]) -> list[str]:
    """A name that is too long, or that differs from another only in letter case, ends in its class's number."""
    names = [f"probability_{as_text(label)}" for label in labels]
    counts = Counter(name.lower() for name in names)
    for position, name in enumerate(names):
        if len(name.encode()) > _LONGEST_NAME or counts[name.lower()] > 1:
            ending = f"_{position}"
            names[position] = name.encode()[: _LONGEST_NAME - len(ending)].decode(errors="ignore") + ending
    return names


def to_sql(ruleset: Description, table: str) -> str:
    predictor = Predictor(ruleset)
    vocabularies = ruleset.vocabularies
    alias = {name: f"x{number}" for number, name in enumerate(predictor.features)}
    matches = [
        "\n      * ".join(_met(each, alias[each.feature], vocabularies.get(each.feature)) for each in rule.conditions)
        or "1e0"
        for rule in ruleset
    ]
    source = ".".join(map(_name, table.split(".")))
    steps = {
        "numbered": f"SELECT source.*, ROW_NUMBER() OVER () AS {_ROW} FROM {source} AS source",
        **_reading(ruleset, predictor),
        **_candidates(ruleset, predictor, matches),
        **_answers(ruleset, predictor),
    }
    labels = () if ruleset.is_regression else ruleset.classes
    shares = "".join(f", answers.p{place} AS {_name(name)}" for place, name in enumerate(_probability_columns(labels)))
    # The steps are nested one level down, so that none can hide a table of its name.
    first, *others = (f"{name} AS MATERIALIZED (\n  {query}\n)" for name, query in steps.items())
    return (
        f"WITH {first}, scored AS MATERIALIZED (\nWITH {', '.join(others)}\nSELECT * FROM answers\n)\n"
        f"SELECT numbered.*{shares}, answers.prediction\n"
        f"FROM numbered JOIN scored AS answers ON answers.{_ROW} = numbered.{_ROW}\nORDER BY numbered.{_ROW}"
    )
