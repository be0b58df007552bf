"""A rule set as Python source that needs no import."""

import inspect
import keyword
import textwrap

from texture_gafs.datatypes.cells import INVISIBLE_CHARACTERS, MISSING_SPELLINGS, column_key, read_number
from texture_gafs.errors import InputError
from texture_gafs.rules.ruleset.category_matching import with_decomposed_accents
from texture_gafs.rules.ruleset.conditions import Condition
from texture_gafs.rules.ruleset.predictor import LEAST_TRUST, Predictor, bound_of, table_of
from texture_gafs.rules.ruleset.schema import Description

_START = '''\
def {name}(row):
    """{verb} one row: a mapping from feature name to value, or a sequence in the training order.

    A missing value is None or NaN. Text is read as the training table was, or else raises a ValueError.
    """
    return _{name}(row){answer}
'''
_PROBABILITIES = '''

def {name}_proba(row):
    """The probability of each class."""
    return _{name}(row)[1]
'''
_MATCHING = """

def _{name}(row):
    if not hasattr(row, "keys"):
        row = {{name: row[position] for name, position in {positions!a}.items()}}

{read_number}
    def tidy(text):
        return text.translate({invisible!a}).strip()

    def cell(name):
        headers = [name] if name in row else [each for each in row.keys() if key_of(str(each)) == {keys!a}[name]]
        if len(headers) != 1:
            raise KeyError(name)
        value = row[headers[0]]
        return None if type(value).__name__ == "NAType" or value != value else value

    def key_of(header):
        return " ".join(tidy(header).replace("_", " ").split()).casefold()

    def number(name):
        value = cell(name)
        if value is None or (isinstance(value, str) and tidy(value).lower() in {missing!a}):
            return None
        if not isinstance(value, str):
            found = float(value)
        elif {other!a} in value and name not in {grouped!a} and read_number(value, {other!a}) is not None:
            found = None  # such as 1,234, which may have either decimal mark
        else:
            found = read_number(value, {decimal!a})
        if found is None or abs(found) == inf:
            raise ValueError(f"Cannot be sure of this cell of {{name}}: {{value!r}}")
        return found

    def bound(name, threshold, is_above, slope, near, floor, if_missing):
        value = number(name)
        if value is None:
            return if_missing
        if (value > threshold) == is_above:
            return 1.0
        return max(near - abs(value - threshold) * slope, floor)

    def category(name, counts):  # of a missing value, of each known one, and of any other
        value = cell(name)
        if value is None:
            return counts[0]
        exact, folded, numbers = {spellings!a}[name]
        text = str(value).upper() if type(value).__name__.startswith("bool") else str(value)
        code = exact.get(text, exact.get(tidy(text), folded.get(tidy(text).casefold())))
        if code is None and "." in text and tidy(text).endswith("0"):  # such as 2.00
            code = numbers.get(tidy(text).rstrip("0").rstrip("."))
        return counts[-1 if code is None else 1 + code]

    inf = float("inf")
    matches = [
{matches}
    ]
    classes = {classes!a}
"""
_TOTALS = """\
    totals = {base!a}
    for position, terms in enumerate({terms!a}):
        for rule, points in terms:
            totals[position] += matches[rule] * points
"""
_PREDICTIONS = {"identity": "total", "not negative": "max(total, 0.0)", "log": "2.718281828459045**total"}
_SURVIVAL = '''

def {name}_survival(row, time):
    """The chance of no event up to a time."""
    table = {baseline_hazard!a}
    if not 0 <= time <= table[-1][0]:
        raise ValueError(f"The time must be from 0 to {{table[-1][0]}}.")
    place = sum(start <= time for start, _ in table)
    start, hazard = table[place - 1]
    if {rises_evenly} and time > start:
        hazard += (table[place][1] - hazard) * (time - start) / (table[place][0] - start)
    return 2.718281828459045 ** (-_{name}(row) * hazard)
'''
_ENDINGS = {
    "sum": _TOTALS + "    total = totals[0] * {unit!r}\n    return {prediction}\n",
    "vote": _TOTALS
    + """\
    shifted = [total + offset for total, offset in zip(totals, {offsets!a})]
    shares = [2.718281828459045 ** ((total - max(totals)) * {unit!r}) for total in totals]
    return classes[shifted.index(max(shifted))], {{label: share / sum(shares) for label, share in zip(classes, shares)}}
""",
    "best": """\
    rule = matches.index(max(matches))
    winner = classes[{rule_classes!a}[rule]]
    trust = max({precisions!a}[rule] * matches[rule], {least_trust!r})
    priors = zip(classes, {priors!a})
    return winner, {{label: (1 - trust) * prior + trust * (label == winner) for label, prior in priors}}
""",
}


def to_python(ruleset: Description, name: str) -> str:
    if not name.isidentifier() or keyword.iskeyword(name):
        raise InputError(f"{name!r} is not a valid name for a function.")
    predictor = Predictor(ruleset)
    vocabularies = ruleset.vocabularies

    def call(condition: Condition) -> str:
        if condition.feature in vocabularies:
            return f"category({condition.feature!a}, {table_of(condition, vocabularies[condition.feature])})"
        return f"bound{(condition.feature, *bound_of(condition))!a}"

    spellings = {
        feature: (with_decomposed_accents(each.exact), with_decomposed_accents(each.folded), each.numbers)
        for feature, each in predictor.spellings.items()
    }
    matches = (
        f"        # {ascii(str(rule))[1:-1][:300]}\n        {' * '.join(map(call, rule.conditions)) or 1.0},"
        for rule in ruleset
    )
    probabilities = _SURVIVAL if ruleset.baseline_hazard else "" if ruleset.is_regression else _PROBABILITIES
    template = _START + probabilities + _MATCHING + _ENDINGS[ruleset.decision]
    reader = inspect.getsource(read_number).replace(" -> float | None", "")  # which older Pythons lack
    return template.format(
        name=name,
        verb="Predict" if ruleset.is_regression else "Classify",
        answer="" if ruleset.is_regression else "[0]",
        positions={feature: ruleset.feature_names.index(feature) for feature in predictor.features},
        missing=("", *sorted(MISSING_SPELLINGS)),
        read_number=textwrap.indent(reader, "    "),
        invisible=str.maketrans(INVISIBLE_CHARACTERS),
        keys={feature: column_key(feature) for feature in predictor.features},
        decimal=ruleset.cells.one_decimal_mark(),
        other="," if ruleset.cells.one_decimal_mark() == "." else ".",
        grouped=ruleset.cells.grouped,
        spellings=spellings,
        matches="\n".join(matches),
        classes=ruleset.classes,
        base=list(ruleset.base_points),
        terms=list(map(ruleset.terms, ruleset.classes)),
        unit=ruleset.unit,
        prediction=_PREDICTIONS[ruleset.link],
        baseline_hazard=((0.0, 0.0), *ruleset.baseline_hazard),
        rises_evenly=not ruleset.has_stepped_baseline,
        offsets=predictor.offsets.ravel().tolist(),
        rule_classes=predictor.rule_classes.tolist(),
        precisions=predictor.precisions.tolist(),
        priors=predictor.priors.ravel().tolist(),
        least_trust=LEAST_TRUST,
    )
