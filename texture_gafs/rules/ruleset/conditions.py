"""A condition and a rule, as plain data in the user's own units."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from texture_gafs.utils.formatting import Value, show

# "at least" and "at most" are for ordered categories, whose `values` run outwards from the bound.
Operator = Literal["<=", ">", "in", "not in", "at least", "at most", "is missing", "is known"]


def quoted(value: Value) -> str:
    """A name or value that cannot be taken for part of the rule around it."""
    is_ambiguous = isinstance(value, str) and re.search(r"""[,{}<>=]|^['"(]|  | (and|or|in|is) """, value)
    return repr(value) if is_ambiguous else show(value)


def exact_sum(one: float, other: float) -> float:
    """The sum of two numbers as they are printed: 0.1 and 0.2 give 0.3."""
    return float(Decimal(str(one)) + Decimal(str(other)))


@dataclass(frozen=True)
class Condition:
    """A test on one feature. It counts 1 where it is met, and `if_missing` where there is no value.

    A missed threshold counts `near` − distance ÷ `reach`, and no miss counts under `floor`. So the defaults give a
    plain threshold, `near=1` a ramp that is `reach` wide, and other settings AQ's flexible matching. If
    `is_imputed`, `if_missing` is what a typical value counts, and no part of the condition's text.
    """

    feature: str
    operator: Operator
    threshold: float | None = None
    values: tuple[Value, ...] = ()
    reach: float = 1.0
    near: float = 0.0
    floor: float = 0.0
    if_missing: float = 0.0
    is_imputed: bool = False

    def __post_init__(self) -> None:
        if self.threshold is not None:
            object.__setattr__(self, "threshold", float(self.threshold))  # not NumPy's, which prints its type
        if not (self.reach > 0 and all(0 <= each <= 1 for each in (self.near, self.floor, self.if_missing))):
            raise ValueError("a condition needs a positive reach, and near, floor and if_missing from 0 to 1")
        if self.is_numeric == (self.threshold is None):
            raise ValueError("a condition has a threshold if, and only if, its operator is <= or >")
        if self.operator in ("at least", "at most") and not self.values:
            raise ValueError("a bound on categories needs values")

    @property
    def is_numeric(self) -> bool:
        return self.operator in ("<=", ">")

    @property
    def is_categorical(self) -> bool:
        return self.operator in ("in", "not in", "at least", "at most")

    @property
    def is_ramp(self) -> bool:
        return self.is_numeric and self.near == 1 and self.floor == 0

    @property
    def is_flexible(self) -> bool:
        """Whether a miss counts more than the condition's text says."""
        fades = self.floor > 0 or (self.is_numeric and 0 < self.near < 1)
        return fades or (0 < self.if_missing < 1 and not self.is_imputed)

    @property
    def takes_missing(self) -> bool:
        return self.if_missing == 1 and not self.is_imputed

    @property
    def counts_if_missing(self) -> float:
        return float(self.operator == "is missing") or self.if_missing

    @property
    def ends(self) -> tuple[float, float]:
        """Where a ramp starts and stops, the lower first. A threshold's are the same."""
        assert self.threshold is not None
        width = self.reach * self.is_ramp * (-1 if self.operator == ">" else 1)
        low, high = sorted((self.threshold, exact_sum(self.threshold, width)))
        return low, high

    @property
    def bound(self) -> str:
        return "..".join(map(show, dict.fromkeys(self.ends)))

    def text(self, name_list: Callable[["Condition"], str | None] = lambda _: None) -> str:
        """`name_list` may give a short name for the values."""
        name = quoted(self.feature)
        if self.is_numeric:
            text = f"{name} {self.operator} {self.bound}"
        elif not self.is_categorical:
            return f"{name} {self.operator}"
        elif self.operator in ("at least", "at most"):
            text = f"{name} {'>=' if self.operator == 'at least' else '<='} {quoted(self.values[0])}"
        elif len(self.values) == 1:
            text = f"{name} {'=' if self.operator == 'in' else '!='} {quoted(self.values[0])}"
        else:
            text = f"{name} {self.operator} {name_list(self) or '{' + ', '.join(map(quoted, self.values)) + '}'}"
        return f"({text} or missing)" if self.takes_missing else text

    def __str__(self) -> str:
        return self.text()


@dataclass(frozen=True)
class Tally:
    """The (weighted) rows in one band of an effect: their commonest class and its share, or their mean target."""

    rows: float
    label: Value
    share: float


@dataclass(frozen=True)
class Rule:
    """Gives `points` times the product of its conditions. The counts are (weighted) training rows that it covers.

    `points` pairs a class, or a regression's target, with a number. The rule's own class comes first.
    """

    conditions: tuple[Condition, ...]
    points: tuple[tuple[Value, float], ...]
    t_weight: float = 0.0  # rows of its own class; in a regression, the sum of their targets
    u_weight: float = 0.0  # those that no other rule of the class covers
    coverage: float = 0.0  # rows of any class
    mean_match: float = 0.0  # on the training rows; a row's reasons are measured from there

    def __post_init__(self) -> None:
        if not self.points or len(dict(self.points)) < len(self.points):
            raise ValueError("a rule needs points, and gives them to a class once")

    @property
    def label(self) -> Value:
        return self.points[0][0]

    @property
    def weight(self) -> float:
        return self.points[0][1]

    @property
    def precision(self) -> float:
        """In a regression, the mean target."""
        return self.t_weight / self.coverage if self.coverage else 0.0

    @property
    def _parts(self) -> list[tuple[Condition, ...]]:
        """Each condition alone, but for two bounds on one feature, which are a range: the lower first."""
        bounds = [each for each in self.conditions if each.is_numeric and not (each.takes_missing or each.is_flexible)]
        parts = []
        for condition in self.conditions:
            own = sorted((each for each in bounds if each.feature == condition.feature), key=lambda each: each.operator)
            is_range = condition in own and [each.operator for each in own] == ["<=", ">"]
            parts.append((own[1], own[0]) if is_range else (condition,))
        return list(dict.fromkeys(parts))

    @property
    def conditions_as_printed(self) -> list[Condition]:
        return [condition for part in self._parts for condition in part]

    def premise(self, name_list: Callable[[Condition], str | None] = lambda _: None) -> str:
        texts = (part[0].text(name_list) if len(part) == 1 else f"{part[0].bound} < {part[1]}" for part in self._parts)
        return " and ".join(texts) or "true"

    @property
    def conclusion(self) -> str:
        return ", ".join(f"not {show(label)}" if points < 0 else show(label) for label, points in self.points)

    def __str__(self) -> str:
        return f"if {self.premise()} then {self.conclusion}"
