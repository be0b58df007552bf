"""The sentences under a rule set's tables, which say how to get from the points to the answer."""

from collections import defaultdict

from texture_gafs.rules.ruleset.conditions import Condition, exact_sum, quoted
from texture_gafs.rules.ruleset.printing import Printer, signed
from texture_gafs.rules.ruleset.schema import Description
from texture_gafs.utils.formatting import show

NOTHING_FOUND = "Nothing was found: no feature says more than chance would, so every example gets the same answer."
_PREDICTIONS = {
    "identity": "Prediction = {}.",
    "not negative": "Prediction = {}, or 0 if that is negative.",
    "log": "Prediction = exp({}).",
}


def _two_classes(ruleset: Description, printer: Printer, positive: int) -> list[str]:
    own = ruleset.classes[positive]
    (offset,) = printer.as_printed(ruleset.offsets or (0.0, 0.0))
    other = ruleset.classes[1 - positive]
    even = ruleset.base_score or 0.0
    reaches = f"{'>' if positive else '>='} {show(exact_sum(even, -offset) + 0.0)}"
    decision = f"If total {reaches}: {quoted(own)}; otherwise {quoted(other)}."
    if ruleset.base_score is None:
        return [decision, f"Probability of {quoted(own)} = 1 / (1 + exp(-{_scaled_total(ruleset)}))."]
    pdo = show(ruleset.points_to_double)
    return [decision, f"Odds of {quoted(own)} = 2 ^ ((total - {show(even)}) / {pdo})."]


def _survival(ruleset: Description, printer: Printer) -> list[str]:
    if ruleset.has_competing_events:
        ratio = "It is the subdistribution hazard ratio to an average case, as other events compete."
        chance = "The cumulative incidence up to a time is 1 - exp(-prediction × H)."
    else:
        ratio = "It is the hazard ratio to an average case."
        chance = "The chance of no event up to a time is exp(-prediction × H)."
    if not ruleset.has_stepped_baseline:
        between = "H rises evenly between the times below, from 0 at time 0."
    elif len(printer.times) == len(ruleset.baseline_hazard):
        between = "H is 0 before the first of the times below, and stays level between them."
    else:
        between = "H has a step at each event; predict --times gives it between the times below."
    return [f"{ratio} {chance}", between]


def _scaled_total(ruleset: Description) -> str:
    return "total" if ruleset.unit == 1 else f"{show(ruleset.unit)} × total"


def _from_total_to_answer(ruleset: Description, printer: Printer) -> list[str]:
    total = _scaled_total(ruleset)
    if ruleset.is_regression:
        lines = [_PREDICTIONS[ruleset.link].format(total)]
        return [*lines, *_survival(ruleset, printer)] if ruleset.baseline_hazard else lines
    if ruleset.positive is not None:
        return _two_classes(ruleset, printer, ruleset.positive)
    lines = ["The highest total wins, or the first base line among equals."]
    if ruleset.grades:
        factors = [] if ruleset.unit == 1 else [show(ruleset.unit)]
        factors += [] if set(ruleset.steps) == {1} else ["its step"]
        gap = " × ".join([*factors, "(total - its cut point)"]) if factors else "total - its cut point"
        lines = [f"A grade is exp({gap}) times as likely as the one below it, and the likeliest wins."]
    offsets = zip(ruleset.classes, ruleset.offsets, strict=False)
    shifts = ", ".join(f"{quoted(label)} {signed(offset)}" for label, offset in offsets if offset)
    if shifts:
        lines.append(f"To choose the class, but not for its probability, first add: {shifts}.")
    return lines if ruleset.grades else [*lines, f"A class's probability is its share of exp({total})."]


def _how_to_decide(ruleset: Description, printer: Printer) -> list[str]:
    if ruleset.decision == "best":
        return ["A rule's match is the product of its conditions. The first of the rules that match best decides."]
    parts = ["each feature's band"] if printer.effects else []
    if printer.other_rules or not parts:
        parts.append("the rules that apply")
    first, *others = _from_total_to_answer(ruleset, printer)
    return [f"Add the points of {' and of '.join(parts)} to the base. {first}", *others]


def _bands(printer: Printer) -> list[str]:
    bands = [band for effect in printer.effects for band in effect.bands if band.kind == "numbers"]
    if any(band.start != band.stop for band in bands):
        return [
            "A band includes its upper end. Where it has two points, they change evenly from its one end to the other."
        ]
    return ["A band includes its upper end."] if bands else []


def _flexible_matching(conditions: list[Condition]) -> list[str]:
    """One line for a feature whose conditions fade alike, and otherwise one for each."""
    by_feature: dict[str, dict[Condition, str]] = defaultdict(dict)
    for each in conditions:
        fades = f"{each.near:.6g} - distance / {each.reach:.6g}, at least " if each.is_numeric else ""
        missing = f"; with no value, {each.if_missing:g}" if each.is_numeric or each.is_categorical else ""
        by_feature[each.feature][each] = f"{fades}{each.floor:.6g}{missing}" if each.is_flexible else ""
    lines = []
    for feature, texts in by_feature.items():
        is_alike = len(set(texts.values())) == 1
        named = {quoted(feature) if is_alike else str(each): text for each, text in texts.items() if text}
        lines += [f"  {name}: {text}" for name, text in named.items()]
    return ["A condition that is missed still counts:", *lines] if lines else []


def _conditions(conditions: list[Condition]) -> list[str]:
    lines = []
    if ramp := next((each for each in conditions if each.is_ramp), None):
        low, high = map(show, ramp.ends)
        ends = f"0 up to {low}, 1 from {high} on" if ramp.operator == ">" else f"1 up to {low}, 0 from {high} on"
        lines.append(f"A ramp such as {ramp.operator} {ramp.bound} counts {ends}, and in proportion between.")
        lines.append("Multiply a rule's points by what each of its conditions counts.")
    if any(each.is_imputed for each in conditions):
        lines.append(
            'Under "missing" is what each condition, in turn, counts if it has no value: as a typical one does.'
        )
    elif conditions:
        lines += _flexible_matching(conditions) or ['A missing value counts 0, unless the condition says "missing".']
    for condition in conditions:
        if condition.operator in ("at least", "at most"):
            bound = str(condition).removeprefix("(").removesuffix(" or missing)")
            lines.append(f"{bound}: {', '.join(map(quoted, condition.values))}")
    return lines


def instructions(ruleset: Description, printer: Printer) -> list[str]:
    rules = (ruleset.rules[number] for number in printer.other_rules)
    conditions = list(dict.fromkeys(condition for rule in rules for condition in rule.conditions))
    lists = (f"{name}: {', '.join(map(quoted, values))}" for values, name in printer.lists.items())
    return [*_how_to_decide(ruleset, printer), *_bands(printer), *_conditions(conditions), *lists]


def as_text(ruleset: Description) -> str:
    printer = Printer(ruleset)
    parts = ["\n\n".join(map(str, printer.tables())), *instructions(ruleset, printer)]
    risks = printer.last_table()
    return "\n".join(parts if risks is None else [*parts, "", str(risks)])
