"""What rules say about some described examples. Each part is worked out only when it is asked for."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from texture_gafs.errors import InputError, listed
from texture_gafs.estimate import Estimate
from texture_gafs.familiar import Familiar
from texture_gafs.inputs import Described
from texture_gafs.rules.columns import as_numbers, distinct
from texture_gafs.rules.ruleset import RuleSet
from texture_gafs.rules.spelling import is_missing
from texture_gafs.values import as_text, label_key, show


def positions_among(classes: tuple[Any, ...], y: Any) -> tuple[np.ndarray, list[Any]]:
    """Each label's position, whatever its spelling, and the classes with any new ones after them."""
    places, found = distinct(y if hasattr(y, "dtype") else np.array(y, object))
    if places.min() < 0 or any(map(is_missing, found)):
        raise InputError("Every example needs a label.")
    known = {key(as_text(label)): position for key in (label_key, str) for position, label in enumerate(classes)}
    everything, positions = list(classes), []
    for text in map(as_text, found):
        positions.append(known[text] if text in known else known.setdefault(label_key(text), len(everything)))
        everything += [text] * (positions[-1] == len(everything))
    return np.array(positions)[places], everything


@dataclass(frozen=True)
class Answers:
    ruleset: RuleSet
    familiar: Familiar | None
    described: Described

    @cached_property
    def values(self) -> np.ndarray:
        return self.ruleset.predictor.read(self.described.columns)

    def _by_example(self, by_row: np.ndarray) -> np.ndarray:
        """The mean over each example's rows, which are the last axis."""
        if (owners := self.described.owners) is None:
            return by_row
        return np.add.reduceat(by_row * 1.0, np.flatnonzero(np.diff(owners, prepend=-1)), axis=-1) / np.bincount(owners)

    def probabilities(self) -> np.ndarray:
        """Classes × examples."""
        if self.ruleset.is_regression:
            raise InputError("This model predicts a number, which has no class probabilities.")
        return self._by_example(self.ruleset.predictor.probabilities(self.values))

    def numbers(self) -> np.ndarray:
        return self._by_example(self.ruleset.predictor.predictions(self.values))

    @cached_property
    def winners(self) -> np.ndarray:
        predictor = self.ruleset.predictor
        if self.described.owners is None or self.ruleset.is_regression:
            return self._by_example(predictor.positions(self.values)).astype(np.intp)
        return (self.probabilities() * np.exp(predictor.offsets * predictor.unit)).argmax(axis=0)

    def _strangeness(self) -> tuple[np.ndarray, np.ndarray]:
        """Whether each example is unfamiliar, and why. One of several rows is so if most of them are."""
        familiar, predictor, owners = self.familiar, self.ruleset.predictor, self.described.owners
        reasons = np.full(self.values.shape[1], "", object)
        if familiar is None:
            return np.zeros(len(self.winners), bool), reasons[: len(self.winners)]
        own, columns = dict(zip(predictor.features, self.values, strict=True)), self.described.columns
        absent = np.full(len(reasons), np.nan)  # a column that an edit took out of the rules
        watched = [
            own.get(name, columns.get(name, absent) if type(columns) is dict else absent) for name in familiar.features
        ]
        numbers, winners = (
            np.array(watched, float).reshape(-1, len(reasons)).T,
            self.winners if owners is None else self.winners[owners],
        )
        is_strange = familiar.is_strange(numbers, winners)
        for name in set(familiar.closed) & set(predictor.spellings):
            reasons[own[name] == len(predictor.spellings[name].values)] = (
                f"{show(name)} has a value that training did not see"
            )
        is_unfamiliar = self._by_example(is_strange | (reasons != "")) > 0.5
        rows = np.arange(len(reasons)) if owners is None else self._first_of_each(-1.0 * is_strange)
        for row in rows[is_unfamiliar & is_strange[rows]]:
            reasons[row] = familiar.reason(numbers[row], winners[row])
        return is_unfamiliar, reasons[rows]

    def _first_of_each(self, key: np.ndarray) -> np.ndarray:
        """Each example's row with the least key."""
        owners = np.asarray(self.described.owners)
        return np.lexsort((key, owners))[np.flatnonzero(np.diff(owners, prepend=-1))]

    def columns(self) -> dict[str, np.ndarray]:
        ruleset, owners = self.ruleset, self.described.owners
        if owners is None:
            found = ruleset.explainer.accounts(self.values, self.winners)
        elif ruleset.is_regression:
            rows = self._first_of_each(np.abs(ruleset.predictor.predictions(self.values) - self.numbers()[owners]))
            found = ruleset.explainer.accounts(self.values[:, rows]) | {"prediction": self.numbers()}
        else:
            rows = self._first_of_each(
                -ruleset.predictor.probabilities(self.values)[self.winners[owners], np.arange(len(owners))]
            )
            found = ruleset.explainer.accounts(self.values[:, rows], self.winners)
            found["confidence"] = self.probabilities()[self.winners, np.arange(len(rows))]
        is_unfamiliar, reasons = self._strangeness()
        if "confidence" in found:
            found["confidence"][is_unfamiliar] = found["confidence"][is_unfamiliar].clip(None, 1 / len(ruleset.classes))
        return found | {"unfamiliar": is_unfamiliar, "out_of_range": reasons}

    def truth(self, y: Any) -> tuple[np.ndarray, list[Any]]:
        """The targets, or the labels' positions among the classes that are returned."""
        if not self.ruleset.is_regression:
            positions, classes = positions_among(known := self.ruleset.classes, y)
            if positions.min() >= len(known):
                raise InputError(
                    f"The labels are {listed(classes[len(known) :])}, but the model's classes are {listed(known)}."
                )
            return positions, classes
        if np.isnan(numbers := as_numbers(np.asarray(y), "y")).any():
            raise InputError("Every example needs a target.")
        return numbers, []

    def scored(self, y: Any, units: np.ndarray, unit: str) -> Estimate:
        """A class that the rules do not know counts as a mistake."""
        from texture_gafs.scoring import score_classes, score_numbers

        truth, classes = self.truth(y)
        if self.ruleset.is_regression:
            return score_numbers(truth, self.numbers(), units, unit)
        probabilities = np.pad(self.probabilities().T, ((0, 0), (0, len(classes) - len(self.ruleset.classes))))
        return score_classes(truth, self.winners, probabilities, classes, units, unit)

    def recounted(self, y: Any) -> RuleSet:
        truth, classes = self.truth(y)
        truth = np.where(truth < len(self.ruleset.classes), truth, -1) if classes else truth
        truth = truth if self.described.owners is None else truth[self.described.owners]
        return self.ruleset.counted_on(self.described.columns, truth, np.ones(len(truth)))
