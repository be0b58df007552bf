"""What the user cares about: the metric that selection aims at, and where the rules draw the line between classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from texture_gafs.answers import positions_among
from texture_gafs.criteria import Criterion, EstimatorScore
from texture_gafs.errors import InputError, check_choice, listed, notify
from texture_gafs.metrics import curve
from texture_gafs.rules import RuleSet

METRICS = ("accuracy", "balanced_accuracy", "f1", "roc_auc", "average_precision", "log_loss")
_OF_NUMBERS = ("r2", "rmse")
ByClass = Mapping[Any, Any] | Sequence[str] | str | float


def _by_class(given: ByClass | None, classes: tuple[Any, ...], rarest: int, option: str) -> dict[int, float]:
    """From CLASS=NUMBER texts or a mapping. A bare number is for the rarest class."""
    if not isinstance(given, Mapping):
        texts = [] if given is None else [given] if isinstance(given, str | float | int) else given
        given = {name or classes[rarest]: number for name, _, number in (str(each).rpartition("=") for each in texts)}
    positions, named = positions_among(classes, list(given)) if given else (np.zeros(0, int), list(classes))
    if len(named) > len(classes):
        raise InputError(f"{option} names {named[len(classes)]!r}, which is not a class: {listed(classes)}.")
    try:
        found = dict(zip(positions.tolist(), map(float, given.values()), strict=True))
    except ValueError as error:
        raise InputError(f"{option} takes CLASS=NUMBER: {error}.") from error
    if not all(0 < number <= (1e12 if option == "--cost" else 1) for number in found.values()):
        raise InputError(f"{option} must be above 0{'' if option == '--cost' else ' and at most 1'}.")
    return found


def _cut(kind: str, wanted: float, is_own: np.ndarray, leads: np.ndarray) -> float:
    """The lead over the best other class from which a class is chosen."""
    levels, found, false = curve(is_own, leads, np.ones(len(leads)))
    recalls, precisions = (
        found / (found[-1] + 1),
        found / (found + false + 1),
    )  # as the next example is expected to fare
    if kind == "f1":
        place = int((found / (found[-1] + found + false)).argmax())
    elif kind == "recall":
        place = int((recalls >= min(wanted, recalls[-1])).argmax())
    else:
        if precisions.max() < wanted:
            notify(f"No threshold reaches a precision of {wanted:.0%}; the most precise one is used.")
        place = int(np.flatnonzero(precisions >= min(wanted, precisions.max()))[-1])
    return float(levels[place] + levels[min(place + 1, len(levels) - 1)]) / 2 - 1e-6


@dataclass(frozen=True)
class Goal:
    """`cost` is that of missing an example of each class, where the default is 1."""

    metric: str | None = None
    cost: ByClass | None = None
    min_recall: ByClass | None = None
    min_precision: ByClass | None = None

    @property
    def given(self) -> list[str]:
        return [name for name in ("cost", "min_recall", "min_precision") if getattr(self, name)]

    def __post_init__(self) -> None:
        object.__setattr__(self, "metric", self.metric and self.metric.lower().replace("-", "_"))
        if len(self.given) + (self.metric in ("balanced_accuracy", "f1")) > 1:
            raise InputError("Give one of --cost, --min-recall, --min-precision or a --metric that sets the threshold.")

    @property
    def moves_threshold(self) -> bool:
        return bool(self.given) or self.metric in ("balanced_accuracy", "f1")

    @property
    def needs_validation(self) -> bool:
        return bool(self.min_recall or self.min_precision) or self.metric == "f1"

    def check(self, classes: tuple[Any, ...] | None, votes: bool) -> None:
        """`classes` is None for a regression."""
        if self.metric is not None:
            check_choice("--metric", self.metric, METRICS if classes else _OF_NUMBERS)
        if self.moves_threshold and not (classes and votes):
            raise InputError("A threshold can be moved only for classes, with the classifier aq.")
        for name in self.given if classes else ():
            found = _by_class(getattr(self, name), classes or (), 0, f"--{name.replace('_', '-')}")
            if name != "cost" and len(found) > 1:
                raise InputError("A recall or a precision can be required of one class only.")

    def criterion(self, n_classes: int) -> Criterion | None:
        """A threshold that will be moved wants features that rank well. None leaves the default."""
        if self.metric == "log_loss":
            return EstimatorScore("neg_log_loss")
        if n_classes == 2 and (self.moves_threshold or self.metric in ("roc_auc", "average_precision")):
            wants_precision = self.metric in ("f1", "average_precision") or self.min_precision
            return EstimatorScore("rarer_average_precision" if wants_precision else "roc_auc")
        return EstimatorScore("neg_log_loss") if self.metric in ("roc_auc", "average_precision") else None

    def decided(self, ruleset: RuleSet, truth: np.ndarray | None, probabilities: np.ndarray | None) -> RuleSet:
        """With the offsets that serve this goal. The arguments are of validation rows, if it needs them."""
        offsets, rarest = np.zeros(len(ruleset.classes)), int(np.argmin(ruleset.base_rates))
        if self.metric == "balanced_accuracy":
            offsets = -np.log(np.clip(ruleset.base_rates, 1e-9, 1))
        for position, cost in _by_class(self.cost, ruleset.classes, rarest, "--cost").items():
            offsets[position] = np.log(cost)
        if truth is not None and probabilities is not None:
            kind = "recall" if self.min_recall else "precision" if self.min_precision else "f1"
            wanted = _by_class(self.min_recall or self.min_precision, ruleset.classes, rarest, f"--min-{kind}")
            scores = np.log(probabilities.clip(1e-12))
            for position, share in (wanted or {rarest: 1.0}).items():
                leads = scores[:, position] - np.delete(scores, position, axis=1).max(axis=1)
                offsets[position] = -_cut(kind, share, truth == position, leads) if (truth == position).any() else 0
        return replace(ruleset, offsets=tuple((((offsets - offsets.min()) / ruleset.unit).round(2) + 0.0).tolist()))
