"""How well a model does on data that it has not seen, and how to say so."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from texture_gafs.utils.formatting import aligned, as_text, rounded, show

Figure = tuple[float, float | None, float | None]  # a value and its 95% interval
NAMES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "f1": "F1",
    "roc_auc": "ROC AUC",
    "pixel_roc_auc": "ROC AUC of pixels",
    "average_precision": "average precision",
    "log_loss": "log loss",
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "MAE",
    "deviance": "mean deviance",
    "concordance": "concordance",
    "brier": "Brier score",
    "iou": "IoU",
    "dice": "Dice",
    "precision": "precision",
    "recall": "recall",
}
_PERCENTAGES = ("accuracy", "balanced_accuracy", "precision", "recall")
_MOST_CLASSES_LISTED = 12


def number(name: str, value: float) -> str:
    if name in _PERCENTAGES:
        return f"{value:.1%}"
    return rounded(value) if name in ("rmse", "mae", "deviance") else f"{value:.3f}"


def with_interval(name: str, figure: Figure, explained: bool = False) -> str:
    value, low, high = figure
    if low is None or high is None:
        return number(name, value)
    interval = f"{number(name, low).rstrip('%')} to {number(name, high).rstrip('%')}"
    return f"{number(name, value)} ({'95% interval ' if explained else ''}{interval})"


@dataclass(frozen=True)
class Estimate:
    """Figures on `unit` (rows, images, patches or pixels) that the whole procedure, selection included, had not seen.

    Each task has a subclass, which says what the figures mean for it.

    Attributes
    ----------
    accuracy : the share that is correct, or else R², the concordance index or the mean IoU, as the task has it
    spread, n_splits : its standard deviation over so many splits; none for data that was given to `evaluate`
    commonest, recalls : the majority class's share, and each class's recall
    metrics, by_class : each figure with its 95% interval. With two classes, the ranking figures are the rarer one's.
    confusion : true classes × predicted ones, in the order of `by_class`
    metric : the one that was aimed at
    split : how the data was split
    selection : how the features of the model that is kept were chosen
    shuffled : `accuracy` under a plain shuffle, where it was in doubt whether rows depend on each other
    changed : `accuracy` on augmented copies, for each change that the model was fitted for
    frequencies, stand_ins, relevant : how often each feature was chosen, what could replace it, and all that matter
    """

    accuracy: float
    spread: float = 0.0
    n_splits: int = 0
    unit: str = "rows"
    commonest: float = 0.0
    recalls: dict[str, float] = field(default_factory=dict)
    task: str = ""
    metrics: dict[str, Figure] = field(default_factory=dict)
    by_class: dict[str, dict[str, Figure]] = field(default_factory=dict)
    confusion: tuple[tuple[int, ...], ...] = ()
    metric: str = "accuracy"
    split: str = ""
    selection: str = ""
    shuffled: float | None = None
    changed: dict[str, float] = field(default_factory=dict)
    frequencies: dict[str, float] = field(default_factory=dict)
    stand_ins: dict[str, dict[str, float]] = field(default_factory=dict)
    relevant: tuple[str, ...] | None = None

    name: ClassVar[str] = "accuracy"  # of the metric that `accuracy` holds

    @classmethod
    def of_classes(
        cls, figures: dict[int | None, dict[str, Figure]], confusion: np.ndarray, classes: Sequence[Any], unit: str
    ) -> Self:
        """From the figures of each class, by its position, and those of all, under None."""
        by_class = {as_text(label): figures.get(position, {}) for position, label in enumerate(classes)}
        metrics = figures.get(None, {cls.name: (0.0, None, None)})
        return cls(
            accuracy=metrics[cls.name][0],
            unit=unit,
            commonest=float(confusion.sum(axis=1).max() / confusion.sum()),
            recalls={label: own["recall"][0] for label, own in by_class.items() if "recall" in own},
            metrics=metrics,
            by_class=by_class,
            confusion=tuple(map(tuple, np.rint(confusion).astype(int).tolist())),
        )

    def _leading(self) -> list[str]:
        """The metrics that the first sentence gives."""
        return [self.metric] if self.metric != "accuracy" and self.metric in self.metrics else [self.name]

    def _remarks(self) -> list[str]:
        """What a reader needs in order to judge the figures."""
        return []

    def sentences(self) -> list[str]:
        metrics = self.metrics or {self.name: (self.accuracy, None, None)}
        leading = self._leading()
        headline = "; ".join(
            f"{NAMES[name]}: {with_interval(name, metrics[name], name == leading[0])}" for name in leading
        )
        if self.n_splits:
            lines = [f"Held-out {headline}, on {self.unit} that neither the selection nor the rules had seen."]
        else:
            lines = [f"{headline[0].upper()}{headline[1:]}, on {self.unit} that were given to evaluate."]
        if self.split:
            lines.append(self.split)
        if self.shuffled is not None:
            lines.append(
                f"A plain shuffle gives {NAMES[self.name]} {number(self.name, self.shuffled)}. If new {self.unit} will "
                "be like those seen, give --shuffle; otherwise settle it with --groups or --time."
            )
        others = [
            f"{NAMES[name]} {with_interval(name, figure)}" for name, figure in metrics.items() if name not in leading
        ]
        if others:
            lines.append(f"Also: {', '.join(others)}.")
        lines += self._remarks()
        if self.changed:
            changed = ", ".join(f"{name} {number(self.name, value)}" for name, value in self.changed.items())
            lines.append(f"On copies with a change in: {changed}.")
        return lines

    def class_rows(self) -> list[list[str]]:
        """A heading, then each class's figures."""
        if not self.by_class:
            return []
        names = [name for name in NAMES if any(name in figures for figures in self.by_class.values())]
        rows = [["class", self.unit, *(NAMES[name] for name in names)]]
        for (label, figures), counts in zip(self.by_class.items(), self.confusion, strict=True):
            cells = [with_interval(name, figures[name]) if name in figures else "-" for name in names]
            rows.append([show(label), f"{sum(counts):,}", *cells])
        return rows

    def __str__(self) -> str:
        lines = self.sentences()
        if self.by_class and (len(self.by_class) <= _MOST_CLASSES_LISTED or not self.n_splits):
            lines += aligned(self.class_rows())
        return "\n".join(lines)

    def to_dict(self) -> dict[str, Any]:
        """Plain data, with each metric's value under its own name, and its interval under `intervals`."""
        values = {name: figure[0] for name, figure in self.metrics.items()} or {self.name: self.accuracy}
        return values | {
            "intervals": {name: figure[1:] for name, figure in self.metrics.items()},
            "unit": self.unit,
            "by_class": self.by_class,
            "confusion": self.confusion,
        }
