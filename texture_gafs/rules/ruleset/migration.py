"""Format 1 of a rule set, and what its content is in today's format."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from texture_gafs.utils.formatting import Value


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


def _condition(old: _Condition, ruleset: RuleSet1) -> dict[str, Any]:
    is_numeric = old.operator in ("<=", ">")
    reads_value = old.operator not in ("is missing", "is known")
    return asdict(old) | {
        "threshold": old.threshold if is_numeric else None,
        "near": ruleset.near * is_numeric,
        "if_missing": max(ruleset.unknown, old.floor) * reads_value,
    }


def upgrade_ruleset(old: RuleSet1) -> dict[str, Any]:
    """Format 1 held `near` and `unknown` once for all conditions, and one class and weight for a rule."""
    rules = [
        {
            "conditions": [_condition(each, old) for each in rule.conditions],
            "points": [(rule.label, rule.weight)],
            **{count: getattr(rule, count) for count in ("t_weight", "u_weight", "coverage")},
        }
        for rule in old.rules
    ]
    kept = {name: getattr(old, name) for name in ("classes", "feature_names", "decision")}
    return {"rules": rules, "base_points": old.base_votes, **kept}
