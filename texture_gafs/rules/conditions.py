"""A condition and a rule, as plain data in the user's own units."""

from dataclasses import dataclass
from typing import Literal

from texture_gafs.values import Value, show

Operator = Literal["<=", ">", "in", "not in", "is missing", "is known"]


@dataclass(frozen=True)
class Condition:
    """A test on one feature. A row that misses it scores at least `floor`.

    For `<=` and `>`, the score of a miss falls by 1 for each `reach` of distance from the threshold.
    """

    feature: str
    operator: Operator
    threshold: float = 0.0
    values: tuple[Value, ...] = ()
    reach: float = 1.0
    floor: float = 0.0

    def __post_init__(self) -> None:
        if not (self.reach > 0 and 0 <= self.floor <= 1):
            raise ValueError("a condition needs a positive reach and a floor from 0 to 1")

    @property
    def is_numeric(self) -> bool:
        return self.operator in ("<=", ">")

    @property
    def is_nominal(self) -> bool:
        return self.operator in ("in", "not in")

    def __str__(self) -> str:
        name = show(self.feature)
        if self.is_numeric:
            return f"{name} {self.operator} {show(self.threshold)}"
        if not self.is_nominal:
            return f"{name} {self.operator}"
        if len(self.values) == 1:
            return f"{name} {'=' if self.operator == 'in' else '!='} {show(self.values[0])}"
        listed = (repr(value) if "," in str(value) else show(value) for value in self.values)
        return f"{name} {self.operator} {{{', '.join(listed)}}}"


@dataclass(frozen=True)
class Rule:
    """If all `conditions` hold, then `label`. The counts are (weighted) training rows."""

    conditions: tuple[Condition, ...]
    label: Value
    weight: float = 1.0
    t_weight: float = 0.0  # rows of its class that it covers
    u_weight: float = 0.0  # those that no other rule of the class covers
    coverage: float = 0.0  # rows of any class that it covers

    @property
    def precision(self) -> float:
        return self.t_weight / self.coverage if self.coverage else 0.0

    @property
    def premise(self) -> str:
        return " and ".join(map(str, self.conditions)) or "true"

    def __str__(self) -> str:
        return f"if {self.premise} then {show(self.label)}"
