"""Format 1 of a rule set, and what its content is in today's format."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from texture_gafs.values import Value


@dataclass(frozen=True)
class _Condition:
    feature: str
    operator: Literal["<=", ">", "in", "not in", "is missing", "is known"]
    threshold: float
    values: tuple[Value, ...]
    reach: float
    floor: float


@dataclass(frozen=True)
class _Rule:
    conditions: tuple[_Condition, ...]
    label: Value
    weight: float
    t_weight: float
    u_weight: float
    coverage: float


@dataclass(frozen=True)
class RuleSet1:
    rules: tuple[_Rule, ...]
    classes: tuple[Value, ...]
    feature_names: tuple[str, ...]
    decision: Literal["vote", "best"]
    base_votes: tuple[float, ...]
    near: float
    unknown: float


def upgrade_ruleset(old: RuleSet1) -> dict[str, Any]:
    return asdict(old)
