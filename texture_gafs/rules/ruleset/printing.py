"""A rule set as tables of points that a person can add up. The text holds all that predicting takes."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from texture_gafs.rules.ruleset.conditions import Condition, Rule, Tally, exact_sum, quoted
from texture_gafs.rules.ruleset.effects import Band, Effect, effects_of
from texture_gafs.rules.ruleset.schema import Description
from texture_gafs.utils.formatting import Value, rounded, show

_LONGEST_LIST = 48  # characters of values within a line; a longer list is given a name
_MOST_CLASS_COLUMNS = 6
_MOST_TOTALS = 12
_GRADE = "higher"


class PrintedTable(NamedTuple):
    """The heading is the first row. `sides` has "<" or ">" for each column."""

    rows: list[list[str]]
    sides: str

    def without_empty_columns(self) -> "PrintedTable":
        kept = [place for place in range(len(self.sides)) if any(row[place] for row in self.rows[1:])]
        rows = [[row[place] for place in kept] for row in self.rows]
        return PrintedTable(rows, "".join(self.sides[place] for place in kept))

    def __str__(self) -> str:
        widths = [max(map(len, column)) for column in zip(*self.rows, strict=True)]
        specs = [f"{side}{width}" for side, width in zip(self.sides, widths, strict=True)]
        return "\n".join("  ".join(map(format, row, specs)).rstrip() for row in self.rows)


def signed(points: float) -> str:
    return f"+{show(points + 0.0)}" if points >= 0 else show(points)


def _span(start: float, stop: float) -> str:
    ends = (signed(points) if points else "0" for points in dict.fromkeys((start, stop)))
    return " to ".join(ends)


class Printer:
    def __init__(self, ruleset: Description) -> None:
        self._ruleset = ruleset

    @cached_property
    def effects(self) -> list[Effect]:
        """Those that are printed as bands. Rules from before there were effects have no tallies, and stay rules."""
        return [each for each in effects_of(self._ruleset) if each.is_exact and each.feature in self._ruleset.tallies]

    @cached_property
    def other_rules(self) -> list[int]:
        in_effects = {rule for effect in self.effects for rule in effect.rules}
        return [rule for rule in range(len(self._ruleset)) if rule not in in_effects]

    @cached_property
    def lists(self) -> dict[tuple[Value, ...], str]:
        """A name for each long list of categories."""
        sets = [each.values for each in self._ruleset.conditions if each.operator in ("in", "not in")]
        sets += [band.values for effect in self.effects for band in effect.bands if band.kind == "categories"]
        long = (own for own in sets if len(own) > 1 and sum(len(show(value)) + 2 for value in own) > _LONGEST_LIST)
        return {values: f"list {number}" for number, values in enumerate(dict.fromkeys(long), 1)}

    def name_list(self, condition: Condition) -> str | None:
        return self.lists.get(condition.values)

    @cached_property
    def labels(self) -> list[Value]:
        """What each printed total counts for."""
        ruleset = self._ruleset
        if ruleset.grades:
            return [_GRADE]
        return list(ruleset.classes) if ruleset.positive is None else [ruleset.classes[ruleset.positive]]

    def as_printed(self, points: Sequence[float]) -> list[float]:
        """From a number for each class. Ordered grades have none, since their cut points take that place."""
        own = self._ruleset.positive
        if self._ruleset.grades:
            return [0.0]
        return list(points) if own is None else [exact_sum(points[own], -points[1 - own])]

    @property
    def base(self) -> list[tuple[Value, float]]:
        base = (exact_sum(own, self._ruleset.base_score or 0.0) for own in self.as_printed(self._ruleset.base_points))
        return list(zip(self.labels, base, strict=True))

    # Effects

    def band_text(self, band: Band) -> str:
        if band.kind == "categories":
            return self.lists.get(band.values) or ", ".join(map(quoted, band.values))
        if band.kind != "numbers":
            return "(missing)" if band.kind == "missing" else "(any other)"
        if np.isfinite(band.low):
            text = f"{show(band.low)} to {show(band.high)}" if np.isfinite(band.high) else f"over {show(band.low)}"
        else:
            text = f"up to {show(band.high)}" if np.isfinite(band.high) else "(known)"
        return f"{text} (with code {', '.join(map(show, band.values))})" if band.values else text

    def _points_headings(self) -> list[str]:
        if self._ruleset.link == "log":
            return ["points", "hazard ratio" if self._ruleset.baseline_hazard else "factor"]
        labels = [quoted(label) for label, _ in self.base]
        return labels if 1 < len(labels) <= _MOST_CLASS_COLUMNS else ["points"]

    def _points_cells(self, band: Band) -> list[str]:
        spans = dict(zip(map(quoted, self.labels), map(_span, band.start, band.stop), strict=True))
        if self._ruleset.link == "log":
            factors = np.exp(self._ruleset.unit * np.array([*band.start, *band.stop]).clip(-700, 700))
            return [*spans.values(), " to ".join(dict.fromkeys(f"×{rounded(factor, 3)}" for factor in factors))]
        if len(spans) <= _MOST_CLASS_COLUMNS:
            return list(spans.values())
        return ["; ".join(f"{label} {span}" for label, span in spans.items() if span != "0") or "0"]

    def _outcome_heading(self) -> str:
        if self._ruleset.is_regression:
            return "events" if self._ruleset.baseline_hazard else "mean"
        return "mostly" if self._ruleset.positive is None else quoted(self.base[0][0])

    def _mean(self, mean: float) -> str:
        return f"{mean:.0%}" if self._ruleset.baseline_hazard else rounded(mean)

    def _tally_cells(self, tally: Tally | None) -> list[str]:
        if tally is None or not tally.rows:
            return ["", ""]
        if self._ruleset.is_regression:
            outcome = self._mean(tally.share)
        elif self._ruleset.positive is None:
            outcome = f"{quoted(tally.label)} {tally.share:.0%}"
        else:
            outcome = f"{tally.share if tally.label == self.base[0][0] else 1 - tally.share:.0%}"
        return [f"{tally.rows:,.0f}", outcome]

    def band_table(self, effect: Effect) -> PrintedTable:
        """One effect: each band's values, its points, its training rows, and what those were."""
        tallies: Sequence[Tally | None] = self._ruleset.tallies.get(effect.feature, ())
        if not self._ruleset.is_counted or len(tallies) != len(effect.bands):
            tallies = [None] * len(effect.bands)
        rows = [["value", *self._points_headings(), "rows", self._outcome_heading()]]
        for band, tally in zip(effect.bands, tallies, strict=True):
            rows.append([self.band_text(band), *self._points_cells(band), *self._tally_cells(tally)])
        points_side = ">" if len(self.base) <= _MOST_CLASS_COLUMNS else "<"
        return PrintedTable(rows, f"<{points_side * len(self._points_headings())}>>")

    def _effects_table(self) -> PrintedTable:
        tables = list(map(self.band_table, self.effects))
        rows = [["rule", "feature", *tables[0].rows[0]]]
        for effect, table in zip(self.effects, tables, strict=True):
            first, *others = table.rows[1:]
            numbers = [rule + 1 for rule in effect.rules]
            is_run = len(numbers) > 1 and numbers[-1] - numbers[0] == len(numbers) - 1
            listed = f"{numbers[0]}-{numbers[-1]}" if is_run else ",".join(map(str, numbers))
            rows += [[listed, quoted(effect.feature), *first], *(["", "", *row] for row in others)]
        return PrintedTable(rows, f"><{tables[0].sides}")

    # Rules

    def _counts(self, rule: Rule, label: Value) -> list[str]:
        ruleset = self._ruleset
        if not ruleset.is_counted or not rule.coverage:
            return ["0" if ruleset.is_counted else "", "", ""]
        if ruleset.grades:
            return [f"{rule.coverage:,.0f}", "", ""]
        share = rule.precision if label == rule.label else 1 - rule.precision
        usual = ruleset.base_rates[ruleset.classes.index(label)] if ruleset.base_rates else 0.0
        if ruleset.is_regression:
            return [f"{rule.coverage:,.0f}", self._mean(share), signed(float(rounded(share - usual, 3)))]
        return [f"{rule.coverage:,.0f}", f"{share:.0%}", f"{share / usual:.1f}" if usual else ""]

    def _rule_rows(self, number: int) -> Iterator[list[str]]:
        """Points for further classes have rows of their own, with nothing else."""
        ruleset = self._ruleset
        rule = ruleset.rules[number]
        own = rule.points if len(self.labels) > 1 else ((self.labels[0], ruleset.printed_points.item(number)),)
        (label, points), *others = own
        if_missing = ""
        if any(condition.is_imputed for condition in rule.conditions):
            if_missing = ", ".join(show(condition.counts_if_missing) for condition in rule.conditions_as_printed)
        first = [str(number + 1), "" if ruleset.decision == "best" else signed(points), quoted(label)]
        yield [*first, *self._counts(rule, label), rule.premise(self.name_list), if_missing]
        for label, points in others:
            yield ["", signed(points), quoted(label), *[""] * 5]

    def _rules_table(self) -> PrintedTable:
        is_best = self._ruleset.decision == "best"
        share = self._outcome_heading() if self._ruleset.is_regression else "share"
        rows = [["rule", "points", "then" if is_best else "for", "rows", share, "lift", "if", "missing"]]
        rows += [row for number in self.other_rules for row in self._rule_rows(number)]
        if not is_best:
            rows += [["base", signed(points), quoted(label), *[""] * 5] for label, points in self.base]
        return PrintedTable(rows, ">><>>><<")

    # From a total to the answer

    @cached_property
    def times(self) -> list[float]:
        """Those at which the baseline hazard is printed: all of a few, or else round ones."""
        times = [time for time, _ in self._ruleset.baseline_hazard]
        if not self._ruleset.has_stepped_baseline or len(times) <= _MOST_TOTALS:
            return times
        round_times = {
            float(rounded(time, 2)) for time in np.quantile(times, np.linspace(0.05, 0.95, _MOST_TOTALS - 2))
        }
        return [*sorted(time for time in round_times if time < times[-1]), times[-1]]

    def _range_of_totals(self) -> tuple[int, int]:
        ruleset = self._ruleset
        parts = [[band.start[0] for band in effect.bands] for effect in self.effects]
        parts += [[0, ruleset.printed_points.item(rule)] for rule in self.other_rules]
        base = self.base[0][1]
        return round(base + sum(map(min, parts))), round(base + sum(map(max, parts)))

    def last_table(self) -> PrintedTable | None:
        """The one that leads from a total to the answer, where that takes one."""
        ruleset = self._ruleset
        if ruleset.baseline_hazard:
            hazards = ruleset.cumulative_hazard(np.array(self.times))
            rows = [["time", *map(show, self.times)], ["H", *map(show, hazards.tolist())]]
            if ruleset.has_competing_events:
                rows.append(["incidence of an average case", *(f"{-np.expm1(-each):.0%}" for each in hazards)])
            else:
                rows.append(["survival of an average case", *(f"{np.exp(-each):.0%}" for each in hazards)])
        elif ruleset.grades:
            bases = [ruleset.base_points[ruleset.classes.index(grade)] for grade in ruleset.grades]
            cuts = (-np.diff(bases) / ruleset.steps).round(9) + 0.0
            rows = [["grade", *map(quoted, ruleset.grades)], ["cut point", "", *map(show, cuts)]]
            if set(ruleset.steps) != {1}:
                rows.append(["step", "", *map(show, ruleset.steps)])
        else:
            return self._risk_table()
        return PrintedTable(rows, "<" + ">" * (len(rows[0]) - 1))

    def _risk_table(self) -> PrintedTable | None:
        """For a scorecard of two classes: some totals, and the probability of the rarer class at each."""
        ruleset = self._ruleset
        if ruleset.positive is None or not self.effects or not ruleset.is_scorecard:
            return None
        even = ruleset.base_score or 0
        reach = 5.3 / ruleset.unit  # from a risk of 0.5% to one of 99.5%
        least, most = self._range_of_totals()
        least, most = np.clip([least, most], max(least, min(even - reach, most)), min(most, max(even + reach, least)))
        steps = (step * 10**power for power in range(9) for step in (1, 2, 5))
        step = next(step for step in steps if (most - least) / step < _MOST_TOTALS)
        totals = step * np.arange(np.ceil(least / step), most // step + 1)
        rarer = ruleset.positive if ruleset.base_score is None else 1 - ruleset.positive
        sign = 1 if rarer == ruleset.positive else -1
        risks = (1 + np.tanh(sign * ruleset.unit * (totals - even) / 2)) / 2
        rows = [["total", *map(show, totals + 0.0)], [quoted(ruleset.classes[rarer]), *(f"{r:.1%}" for r in risks)]]
        return PrintedTable(rows, "<" + ">" * len(totals))

    def tables(self) -> list[PrintedTable]:
        tables = [self._effects_table(), self._rules_table()] if self.effects else [self._rules_table()]
        return [table.without_empty_columns() for table in tables]
