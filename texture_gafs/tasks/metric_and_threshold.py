"""What the user cares about: the metric that selection aims at, and the decision threshold between classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from texture_gafs.criteria import Criterion, EstimatorScore
from texture_gafs.errors import InputError, check_choice, listed, notify
from texture_gafs.rules import RuleSet
from texture_gafs.stats.metrics import LEAST_PROBABILITY, curve
from texture_gafs.tasks.label_matching import positions_among

METRICS = ("accuracy", "balanced_accuracy", "f1", "roc_auc", "average_precision", "log_loss")
ByClass = Mapping[Any, Any] | Sequence[str] | str | float
_GREATEST_COST = 1e12
_CONFIDENCE = 1.645  # the normal quantile of 95%, for a required recall or precision


def _by_class(given: ByClass | None, classes: tuple[Any, ...], rarest: int, option: str) -> dict[int, float]:
    """From CLASS=NUMBER texts or a mapping. A bare number is for the rarest class."""
    if not given:
        return {}
    if not isinstance(given, Mapping):
        texts = [given] if isinstance(given, str | float | int) else given
        given = {name or classes[rarest]: number for name, _, number in (str(text).rpartition("=") for text in texts)}
    positions, named = positions_among(classes, list(given))
    if len(named) > len(classes):
        raise InputError(f"{option} names {named[len(classes)]!r}, which is not a class: {listed(classes)}.")
    try:
        numbers = dict(zip(positions.tolist(), map(float, given.values()), strict=True))
    except ValueError as error:
        raise InputError(f"{option} takes CLASS=NUMBER: {error}.") from error
    if option == "--cost":
        if not all(0 < number <= _GREATEST_COST for number in numbers.values()):
            raise InputError("--cost must be above 0.")
    elif not all(0 < number <= 1 for number in numbers.values()):
        raise InputError(f"{option} must be above 0 and at most 1.")
    return numbers


def _lower_bound(successes: np.ndarray, trials: np.ndarray | float) -> np.ndarray:
    """Wilson's, for a rate."""
    z = _CONFIDENCE
    spread = z * np.sqrt(successes * (trials - successes).clip(0) / trials + z**2 / 4)
    return (successes + z**2 / 2 - spread) / (trials + z**2)


def _threshold(aim: str, wanted: float, is_own: np.ndarray, margins: np.ndarray, weights: np.ndarray) -> float:
    """The margin over the best other class from which a class is chosen."""
    levels, true_positives, false_positives = curve(is_own, margins, weights)
    n_own = true_positives[-1]
    if aim == "f1":
        place = int((true_positives / (n_own + true_positives + false_positives)).argmax())
    elif aim == "recall":
        recalls = _lower_bound(true_positives, n_own)
        place = int((recalls >= min(wanted, recalls[-1])).argmax())
    else:
        n_called = true_positives + false_positives
        precisions = _lower_bound(true_positives, n_called)
        if precisions.max() >= wanted:
            place = int(np.flatnonzero(precisions >= wanted)[-1])
        else:
            notify(f"No threshold is sure of a precision of {wanted:.0%}; a strict one is used.")
            # Precision rises with the margin, even where the rows are too few to prove it.
            place = int(np.searchsorted(n_called, n_called[precisions.argmax()] / 2))
    return float(levels[place] + levels[min(place + 1, len(levels) - 1)]) / 2 - 1e-6


def _with_offsets(ruleset: RuleSet, log_odds: np.ndarray) -> RuleSet:
    points = ((log_odds - log_odds.min()) / ruleset.unit).round(2) + 0.0  # no negative zero
    return replace(ruleset, offsets=tuple(points.tolist()))


@dataclass(frozen=True)
class Goal:
    """`cost` is that of missing an example of each class, where the default is 1."""

    metric: str | None = None
    cost: ByClass | None = None
    min_recall: ByClass | None = None
    min_precision: ByClass | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "metric", self.metric and self.metric.lower().replace("-", "_"))
        if len(self.given) + (self.metric in ("balanced_accuracy", "f1")) > 1:
            raise InputError("Give one of --cost, --min-recall, --min-precision or a --metric that sets the threshold.")

    @property
    def given(self) -> list[str]:
        return [name for name in ("cost", "min_recall", "min_precision") if getattr(self, name)]

    @property
    def moves_threshold(self) -> bool:
        return bool(self.given) or self.metric in ("balanced_accuracy", "f1")

    @property
    def needs_validation(self) -> bool:
        return bool(self.min_recall or self.min_precision) or self.metric == "f1"

    def check(self, classes: tuple[Any, ...]) -> None:
        if self.metric is not None:
            check_choice("--metric", self.metric, METRICS)
        for name in self.given:
            numbers = _by_class(getattr(self, name), classes, 0, f"--{name.replace('_', '-')}")
            if name != "cost" and len(numbers) > 1:
                raise InputError("A recall or a precision can be required of one class only.")

    def criterion(self, n_classes: int) -> Criterion | None:
        """A threshold that will be moved wants features that rank well. None leaves the default."""
        is_ranking = self.metric in ("roc_auc", "average_precision")
        if self.metric == "log_loss" or (is_ranking and n_classes != 2):
            return EstimatorScore("neg_log_loss")
        if n_classes == 2 and (is_ranking or self.moves_threshold):
            wants_precision = self.metric in ("f1", "average_precision") or self.min_precision
            return EstimatorScore("rarer_average_precision" if wants_precision else "roc_auc")
        return None

    def with_fixed_threshold(self, ruleset: RuleSet) -> RuleSet:
        """For costs or balanced accuracy, whose best threshold follows from the probabilities."""
        if self.metric == "balanced_accuracy":
            return _with_offsets(ruleset, -np.log(np.clip(ruleset.base_rates, 1e-9, 1)))
        costs = np.ones(len(ruleset.classes))
        for position, cost in _by_class(
            self.cost, ruleset.classes, int(np.argmin(ruleset.base_rates)), "--cost"
        ).items():
            costs[position] = cost
        return _with_offsets(ruleset, np.log(costs))

    def with_tuned_threshold(
        self, ruleset: RuleSet, truth: np.ndarray, probabilities: np.ndarray, weights: np.ndarray
    ) -> RuleSet:
        """For F1, or a required recall or precision, from the classes, probabilities and weights of validation rows."""
        aim = "recall" if self.min_recall else "precision" if self.min_precision else "f1"
        rarest = int(np.argmin(ruleset.base_rates))
        wanted = _by_class(self.min_recall or self.min_precision, ruleset.classes, rarest, f"--min-{aim}")
        ((position, share),) = (wanted or {rarest: 1.0}).items()
        log_odds = np.zeros(len(ruleset.classes))
        if weights @ (truth == position):
            truth, probabilities, weights = (each[weights > 0] for each in (truth, probabilities, weights))
            scores = np.log(probabilities.clip(LEAST_PROBABILITY))
            margins = scores[:, position] - np.delete(scores, position, axis=1).max(axis=1)
            log_odds[position] = -_threshold(aim, share, truth == position, margins, weights)
        return _with_offsets(ruleset, log_odds)
