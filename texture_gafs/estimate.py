"""How well a model does on data that it has not seen, and how to say so."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from texture_gafs.errors import listed
from texture_gafs.values import aligned, rounded, show

Figure = tuple[float, float | None, float | None]  # a value and its 95% interval
NAMES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "f1": "F1",
    "roc_auc": "ROC AUC",
    "average_precision": "average precision",
    "log_loss": "log loss",
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "MAE",
    "iou": "IoU",
    "dice": "Dice",
    "precision": "precision",
    "recall": "recall",
}
_PERCENTAGES = ("accuracy", "balanced_accuracy", "precision", "recall")
_RARE = 0.2  # of an even share
_MOST_CLASSES_LISTED = 12


def number(name: str, value: float) -> str:
    return f"{value:.1%}" if name in _PERCENTAGES else rounded(value) if name in ("rmse", "mae") else f"{value:.3f}"


def with_interval(name: str, figure: Figure, first: bool = False) -> str:
    value, low, high = figure
    if low is None or high is None:
        return number(name, value)
    return (
        f"{number(name, value)} ({'95% interval ' * first}{number(name, low).rstrip('%')} "
        f"to {number(name, high).rstrip('%')})"
    )


@dataclass(frozen=True)
class Estimate:
    """Figures on `unit` (rows, images, patches or pixels) that the whole procedure, selection included, had not seen.

    Attributes
    ----------
    accuracy : the share that is correct; for a regression R², and for a segmentation the mean IoU
    spread, n_splits : its standard deviation over so many splits; none for data that was given to `evaluate`
    commonest, recalls : the majority class's share, and each class's recall
    metrics, by_class : each figure with its 95% interval. With two classes, the ranking figures are the rarer one's.
    confusion : true classes × predicted ones, in the order of `by_class`
    metric : the one that was aimed at
    split : how the data was split
    shuffled : `accuracy` under a plain shuffle, where it was in doubt whether rows depend on each other
    changed : `accuracy` on copies with each change that the model was fitted for
    frequencies, stand_ins, relevant : how often each feature was chosen, what could replace it, and all that matter
    """

    accuracy: float
    spread: float
    n_splits: int
    unit: str
    commonest: float
    recalls: dict[str, float]
    task: Literal["classification", "regression", "segmentation"] = "classification"
    metrics: dict[str, Figure] = field(default_factory=dict)
    by_class: dict[str, dict[str, Figure]] = field(default_factory=dict)
    confusion: tuple[tuple[int, ...], ...] = ()
    metric: str = "accuracy"
    split: str = ""
    shuffled: float | None = None
    changed: dict[str, float] = field(default_factory=dict)
    frequencies: dict[str, float] = field(default_factory=dict)
    stand_ins: dict[str, dict[str, float]] = field(default_factory=dict)
    relevant: tuple[str, ...] | None = None

    @property
    def name(self) -> str:
        """Of the metric that `accuracy` holds."""
        return {"classification": "accuracy", "regression": "r2", "segmentation": "iou"}[self.task]

    @property
    def rare_class(self) -> tuple[str, float] | None:
        counts = list(map(sum, self.confusion))
        if self.task != "classification" or sum(map(bool, counts)) < 2:
            return None
        count, label = min((count, label) for count, label in zip(counts, self.by_class, strict=True) if count)
        return (label, count / sum(counts)) if count / sum(counts) < _RARE / len(counts) else None

    def _leading(self) -> list[str]:
        """A rare class hardly shows in plain accuracy."""
        if self.metric != "accuracy" and self.metric in self.metrics:
            return [self.metric]
        if self.rare_class is None:
            return [self.name]
        telling = ["average_precision", "balanced_accuracy"] if len(self.confusion) == 2 else ["balanced_accuracy"]
        return [name for name in telling if name in self.metrics]

    def sentences(self) -> list[str]:
        metrics, leading = self.metrics or {self.name: (self.accuracy, None, None)}, self._leading()
        source = "that neither the selection nor the rules had seen" if self.n_splits else "that were given to evaluate"
        figures = "; ".join(
            f"{NAMES[name]}: {with_interval(name, metrics[name], name == leading[0])}" for name in leading
        )
        figures = f"Held-out {figures}" if self.n_splits else figures[0].upper() + figures[1:]
        lines = [f"{figures}, on {self.unit} {source}.", *([self.split] if self.split else [])]
        if self.shuffled is not None:
            lines.append(
                f"A plain shuffle gives {NAMES[self.name]} {number(self.name, self.shuffled)}. "
                f"If new {self.unit} will be "
                "like those seen, give --shuffle; otherwise settle it with --groups or --time."
            )
        if self.rare_class is not None:
            label, share = self.rare_class
            own = ", ".join(f"{name} {with_interval(name, figure)}" for name, figure in self.by_class[label].items())
            lines.append(f"The rarest class, {show(label)}, is {share:.1%} of the {self.unit}: {own}.")
        if others := [
            f"{NAMES[name]} {with_interval(name, figure)}" for name, figure in metrics.items() if name not in leading
        ]:
            lines.append(f"Also: {', '.join(others)}.")
        if self.task == "classification":
            lines.append(f"Majority-class baseline: {self.commonest:.1%}.")
            weak = [f"{show(label)} ({recall:.0%})" for label, recall in self.recalls.items() if recall < 0.5]
            lines += [f"Recall is below 50% for: {listed(weak, 10)}."] if weak else []
        if self.task == "regression" and self.accuracy <= 0:
            lines.append("That is no better than predicting the mean.")
        if self.changed:
            changed = ", ".join(f"{name} {number(self.name, value)}" for name, value in self.changed.items())
            lines.append(f"On copies with a change in: {changed}.")
        return lines

    def class_rows(self) -> list[list[str]]:
        """A heading, then each class's figures."""
        names = list(dict.fromkeys(name for figures in self.by_class.values() for name in figures))
        rows = (
            [
                show(label),
                f"{sum(counts):,}",
                *(with_interval(name, own[name]) if name in own else "-" for name in names),
            ]
            for (label, own), counts in zip(self.by_class.items(), self.confusion, strict=True)
        )
        return [["class", self.unit, *map(NAMES.__getitem__, names)], *rows] if self.by_class else []

    def __str__(self) -> str:
        rows = self.class_rows()
        is_listed = len(rows) <= _MOST_CLASSES_LISTED + 1 or not self.n_splits
        return "\n".join([*self.sentences(), *(aligned(rows) if rows and is_listed else [])])

    def to_dict(self) -> dict[str, Any]:
        """Plain data, with each metric's value under its own name, and its interval under `intervals`."""
        values = {name: figure[0] for name, figure in self.metrics.items()} or {self.name: self.accuracy}
        kept = {name: asdict(self)[name] for name in ("unit", "by_class", "confusion")}
        return values | {"intervals": {name: figure[1:] for name, figure in self.metrics.items()}} | kept
