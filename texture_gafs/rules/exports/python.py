"""A rule set as Python source that needs no import."""

import keyword

from texture_gafs.errors import InputError
from texture_gafs.rules.conditions import Condition
from texture_gafs.rules.description import Description
from texture_gafs.rules.predictor import LEAST_TRUST, Predictor, bound_of, table_of
from texture_gafs.values import MISSING_SPELLINGS

_START = '''\
def {name}(row):
    """{verb} one row: a mapping from feature name to value, or a sequence in the training order.

    A missing value is None or NaN.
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

    def is_missing(value):
        return value is None or type(value).__name__ == "NAType" or value != value

    def bound(name, threshold, is_above, slope, near, floor, if_missing):
        value = row[name]
        if is_missing(value) or str(value).strip().lower() in {missing!a}:
            return if_missing
        if (float(value) > threshold) == is_above:
            return 1.0
        return max(near - abs(float(value) - threshold) * slope, floor)

    def category(name, counts):  # of a missing value, of each known one, and of any other
        value, (exact, folded) = row[name], {spellings!a}[name]
        if is_missing(value):
            return counts[0]
        text = str(value).upper() if str(value) in ("True", "False") and str(value) not in exact else str(value).strip()
        return counts[1 + exact.get(text, folded.get(text.lower(), len(counts) - 2))]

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
_ENDINGS = {
    "sum": _TOTALS + "    return totals[0] * {unit!r}\n",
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
    predictor, vocabularies = Predictor(ruleset), ruleset.vocabularies

    def call(condition: Condition) -> str:
        if condition.feature in vocabularies:
            return f"category({condition.feature!a}, {table_of(condition, vocabularies[condition.feature])})"
        return f"bound{(condition.feature, *bound_of(condition))!a}"

    spellings = {feature: each.for_databases() for feature, each in predictor.spellings.items()}
    matches = (
        f"        # {ascii(str(rule))[1:-1][:300]}\n        {' * '.join(map(call, rule.conditions)) or 1.0},"
        for rule in ruleset
    )
    template = _START + _PROBABILITIES * (not ruleset.is_regression) + _MATCHING + _ENDINGS[ruleset.decision]
    return template.format(
        name=name,
        verb="Predict" if ruleset.is_regression else "Classify",
        answer="" if ruleset.is_regression else "[0]",
        positions={feature: ruleset.feature_names.index(feature) for feature in predictor.features},
        missing=("", *sorted(MISSING_SPELLINGS)),
        spellings={feature: (each.exact, each.folded) for feature, each in spellings.items()},
        matches="\n".join(matches),
        classes=ruleset.classes,
        base=list(ruleset.base_points),
        terms=list(map(ruleset.terms, ruleset.classes)),
        unit=ruleset.unit,
        offsets=predictor.offsets.ravel().tolist(),
        rule_classes=predictor.rule_classes.tolist(),
        precisions=predictor.precisions.tolist(),
        priors=predictor.priors.ravel().tolist(),
        least_trust=LEAST_TRUST,
    )
