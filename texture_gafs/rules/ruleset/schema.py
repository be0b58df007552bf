"""A rule set as plain data: the one description that predicting, printing and every export start from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from texture_gafs.datatypes.cells import CellFormat
from texture_gafs.errors import InputError
from texture_gafs.rules.ruleset.conditions import Condition, Rule, Tally
from texture_gafs.utils.formatting import Value

Link = Literal["identity", "not negative", "log"]


@dataclass(frozen=True, repr=False)
class Description:
    """Rules, and how they decide together.

    Attributes
    ----------
    rules : tuple of Rule
    classes : tuple
        A regression has one, its target's name.
    feature_names : tuple of str
    decision : {"vote", "best", "sum"}
        A class's total is its base points plus, for each rule, the rule's points times its match. With "vote" the
        highest total wins, and with "sum" the total is the prediction. With "best" the first of the rules that match
        best names the class, and the base points are the logarithms of the classes' shares.
    base_points : tuple of float
    unit : float
        What a point is worth, in log-odds or in the target's unit.
    offsets : tuple of float
        Added to the totals to choose the class, but not for the probabilities. Empty for none.
    categories : dict
        The values that training saw in each categorical feature. Other spellings of them are recognised.
    n_rows, base_rates
        The weight of the rows that the rules were counted on, and each class's share (or the mean target).
    is_counted : bool
        False once the rules have been edited.
    cells : CellFormat
        How the training table wrote its cells.
    special_codes : dict
        The numbers in a feature, such as −9 or 999, that seem to be codes and no measurements.
    base_score : float or None
        For a credit score, what is added to the printed total of the commoner class, so that it stands for even odds.
    tallies : dict
        For each feature that has an effect, the rows that were counted in each of its bands.
    link : {"identity", "not negative", "log"}
        What a sum is: the prediction, the same but at least 0, or its logarithm.
    baseline_hazard : tuple
        For the time to an event: rising times, each with the cumulative hazard up to it of a row whose prediction is 1.
    has_stepped_baseline : bool
        Whether that hazard stays level from one of the times to the next. In format 3 it rises evenly.
    has_competing_events : bool
        Whether other events can rule the event out, so that the hazard is that of its cumulative incidence.
    grades, steps : tuple
        The classes from lowest to highest, if they are ordered, and the step from each to the next. A rule then names
        the highest, and a grade gets its points times the sum of the steps up to that grade.
    """

    rules: tuple[Rule, ...]
    classes: tuple[Value, ...]
    feature_names: tuple[str, ...]
    decision: Literal["vote", "best", "sum"]
    base_points: tuple[float, ...]
    unit: float = 1.0
    offsets: tuple[float, ...] = ()
    categories: dict[str, tuple[Value, ...]] = field(default_factory=dict)
    n_rows: float = 0.0
    base_rates: tuple[float, ...] = ()
    is_counted: bool = True
    cells: CellFormat = field(default_factory=CellFormat)
    special_codes: dict[str, tuple[float, ...]] = field(default_factory=dict)
    base_score: float | None = None
    tallies: dict[str, tuple[Tally, ...]] = field(default_factory=dict)
    link: Link = "identity"
    baseline_hazard: tuple[tuple[float, float], ...] = ()
    grades: tuple[Value, ...] = ()
    steps: tuple[float, ...] = ()
    has_stepped_baseline: bool = False
    has_competing_events: bool = False

    def __post_init__(self) -> None:
        n_classes = len(self.classes)
        if not n_classes or len(self.base_points) != n_classes or (self.is_regression and n_classes > 1):
            raise ValueError("a rule set needs classes, or one target, with base points for each")
        if {len(self.offsets), len(self.base_rates)} - {0, n_classes} or not self.unit > 0:
            raise ValueError("the unit must be positive, and offsets and base rates need one number a class")
        if not {label for rule in self.rules for label, _ in rule.points} <= set(self.classes):
            raise ValueError("a rule names an unknown class")
        if not {each.feature for each in self.conditions} <= set(self.feature_names):
            raise ValueError("a rule names an unknown feature")
        if {each.feature for each in self.conditions if each.is_numeric} & set(self.vocabularies):
            raise ValueError("a feature is tested both as a number and as a category")
        if self.grades and (sorted(map(str, self.grades)) != sorted(map(str, self.classes)) or n_classes < 2):
            raise ValueError("the grades must be the classes, each once")
        if len(self.steps) != max(len(self.grades) - 1, 0) or min(self.steps, default=1) <= 0:
            raise ValueError("each grade after the first needs a positive step")
        rises = np.diff([(0.0, 0.0), *self.baseline_hazard], axis=0)
        if (rises < 0).any() or (rises[int(self.has_stepped_baseline) :, 0] == 0).any():
            raise ValueError("the baseline hazard needs rising times, and must not fall")
        if self.decision == "best" and not self.rules:
            raise ValueError("the best rule cannot decide where there are no rules")

    def __len__(self) -> int:
        return len(self.rules)

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.rules)

    @property
    def is_regression(self) -> bool:
        return self.decision == "sum"

    @property
    def has_one_score(self) -> bool:
        """Whether all points go to one total, whatever the classes."""
        return self.decision == "sum" or bool(self.grades)

    @cached_property
    def is_scorecard(self) -> bool:
        """Whether it has whole points, and no ramp."""
        return not (self.printed_points % 1).any() and not any(condition.is_ramp for condition in self.conditions)

    @property
    def points_to_double(self) -> float:
        """The points that double the odds."""
        return float(f"{np.log(2) / self.unit:.12g}")

    @property
    def levels(self) -> np.ndarray:
        """Of ordered grades, in the order of `classes`: how often each gets a rule's points."""
        return np.cumsum([0.0, *self.steps])[list(map(self.grades.index, self.classes))]

    @cached_property
    def printed_points(self) -> np.ndarray:
        """Rules × the totals that are printed: one for a number, two classes or ordered grades, or else one a class."""
        if self.has_one_score:
            return np.array([rule.weight for rule in self.rules]).reshape(-1, 1)
        if self.positive is None:
            return self.points_matrix
        return self.points_matrix[:, [self.positive]] - self.points_matrix[:, [1 - self.positive]]

    @cached_property
    def points_matrix(self) -> np.ndarray:
        """Rules × classes."""
        position_of = {label: position for position, label in enumerate(self.classes)}
        matrix = np.zeros((len(self.rules), len(self.classes)))
        if self.grades:
            return matrix + np.outer([rule.weight for rule in self.rules], self.levels)
        for own, rule in zip(matrix, self.rules, strict=True):
            for label, points in rule.points:
                own[position_of[label]] = points
        return matrix

    @cached_property
    def conditions(self) -> list[Condition]:
        """Each once."""
        return list(dict.fromkeys(each for rule in self.rules for each in rule.conditions))

    @property
    def n_conditions(self) -> int:
        """A range counts as two conditions, and a ramp or a value set as one."""
        return sum(len(rule.conditions) for rule in self.rules)

    @property
    def n_points(self) -> int:
        """The non-zero points of all rules, base points aside."""
        return sum(points != 0 for rule in self.rules for _, points in rule.points)

    @property
    def features_used(self) -> list[str]:
        used = {condition.feature for condition in self.conditions}
        return [name for name in self.feature_names if name in used]

    @property
    def numeric_features(self) -> list[str]:
        """Those in use that are not categorical."""
        return [name for name in self.features_used if name not in self.vocabularies]

    @cached_property
    def vocabularies(self) -> dict[str, tuple[Value, ...]]:
        """For each categorical feature in use, the values that training saw or a condition names."""
        found = {name: dict.fromkeys(self.categories[name]) for name in self.features_used if name in self.categories}
        for condition in self.conditions:
            if condition.is_categorical:
                found.setdefault(condition.feature, {}).update(dict.fromkeys(condition.values))
        return {name: tuple(values) for name, values in found.items()}

    @cached_property
    def positive(self) -> int | None:
        """Of two classes that vote, the rarer or, for a credit score, the commoner.

        One total is enough for them: its points less the other's.
        """
        if len(self.classes) != 2 or self.decision != "vote" or self.grades:
            return None
        rarer = int(not self.base_rates or self.base_rates[1] <= self.base_rates[0])
        return rarer if self.base_score is None else 1 - rarer

    def terms(self, label: Value) -> list[tuple[int, float]]:
        """The positions of the rules that give points to a class, with those points."""
        points = self.points_matrix[:, self.classes.index(label)]
        return [(number, points.item(number)) for number in np.flatnonzero(points).tolist()]

    def cumulative_hazard(self, times: np.ndarray) -> np.ndarray:
        """Of a row whose prediction is 1. After the longest follow-up it stays level."""
        known, hazards = np.transpose([(0.0, 0.0), *self.baseline_hazard])
        if self.has_stepped_baseline:
            return hazards[np.searchsorted(known, times, "right") - 1]
        return np.interp(times, known, hazards)

    def survival(self, risks: np.ndarray, times: Sequence[float]) -> np.ndarray:
        """Rows × times: the chance of no event up to each time, for rows with these predictions."""
        if not self.baseline_hazard:
            raise InputError("These rules do not predict the time to an event.")
        last = self.baseline_hazard[-1][0]
        wanted = np.atleast_1d(np.asarray(times, float))
        if not ((wanted >= 0) & (wanted <= last)).all():
            raise InputError(f"The times must be from 0 to {last:g}, which is as long as any row was followed.")
        return np.exp(-np.outer(risks, self.cumulative_hazard(wanted)))
