"""What results.json holds, checked before a page is drawn from it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from texture_gafs.utils.versioned_json import format_of, validated

FORMAT = 1


@dataclass(frozen=True)
class _Data:
    description: str
    kind: Literal["texture", "eigen", "table"]
    unit: str
    classes: list[Any]
    n_splits: int
    notes: list[str]


@dataclass(frozen=True)
class _Method:
    name: str
    classifier: str
    description: str
    accuracy: float
    accuracy_spread: float
    accuracies: list[float]
    search_accuracy: float | None
    n_features: float
    n_features_offered: float
    n_rules: float | None
    fitness: float | None
    variance_kept: float | None
    evaluations: float
    stop_reasons: list[str | None]
    seconds: float
    gain: float | None
    gain_interval: tuple[float, float] | None
    regret: float | None
    features: list[str] | None
    frequencies: dict[str, float] | None
    stability: float | None
    rules: list[str] | None
    confusion: list[list[int]] | None
    curves: dict[str, list[float | None]] = field(default_factory=dict)
    front: list[dict[str, float]] = field(default_factory=list)
    criterion: str = ""


@dataclass(frozen=True)
class _Record:
    format: int
    data: _Data
    seed: int
    settings: dict[str, Any]
    versions: dict[str, str]
    methods: list[_Method]

    def __post_init__(self) -> None:
        if not self.methods:
            raise ValueError("it has no methods")


def check_record(record: Any) -> None:
    format_of(record, FORMAT, "results file")
    validated(record, _Record, "results file")
