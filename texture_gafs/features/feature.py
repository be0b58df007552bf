"""A texture feature: its name, the pass that computes it, what that costs, and what it means."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from texture_gafs.features.batch import Batch, Pass

# (rows down, columns right). The matrices are symmetric, so upper right is the same as lower left.
DIRECTIONS = {"h": (0, 1), "v": (1, 0), "ur": (1, -1), "ul": (1, 1)}
_LINES = {"h": "horizontal", "v": "vertical", "ur": "rising diagonal", "ul": "falling diagonal"}
_PERPENDICULAR = {"h": "v", "v": "h", "ur": "ul", "ul": "ur"}
_OTHER_WORDS = {"d": "diagonal", "avg": "mean of all directions"}
_MEASURES_OF_CHANGE = ("contrast", "dissimilarity", "difference", "gabor")


def direction_in_words(direction: str, measures_change: bool) -> str:
    """By the lines that a person sees: a change from left to right is what vertical stripes have."""
    if direction in _OTHER_WORDS:
        return _OTHER_WORDS[direction]
    return (
        f"across {_LINES[_PERPENDICULAR[direction]]} lines" if measures_change else f"along {_LINES[direction]} lines"
    )


class Meaning(NamedTuple):
    """A feature's name in the literature, and what makes it high."""

    title: str
    high_for: str = ""

    def qualified(self, *qualifiers: str) -> "Meaning":
        return self._replace(title=", ".join([self.title, *filter(None, qualifiers)]))

    def __str__(self) -> str:
        return f"{self.title}: high for {self.high_for}" if self.high_for else self.title


@dataclass(frozen=True)
class Feature:
    """Column `column` of the pass `step`, divided by any `divisor`. It takes `cost` times as long as `mean`.

    It is computed on `band`, or on grey if that is None.
    """

    name: str
    step: Pass
    column: int
    cost: float
    meaning: Meaning
    band: str | None = None
    divisor: "Feature | None" = None
    is_of_colour: bool = False

    def divided_by(self, divisor: "Feature", name: str, words: str) -> "Feature":
        """A rule compares a feature with a number, never with another feature, so the telling ratios are offered."""
        own_cost = 0 if name.endswith("_vs_avg") else self.cost  # the average computes each direction anyway
        meaning = self.meaning.qualified(f"relative to {words}")
        if name.endswith("_vs_avg"):
            meaning = meaning._replace(high_for="such lines")
        return replace(self, name=name, divisor=divisor, cost=divisor.cost + own_cost, meaning=meaning)


def columns(meanings: Mapping[str, Meaning], step: Pass, cost: float, first: int = 0) -> Iterator[Feature]:
    """The features that one pass gives, in the order of its columns."""
    for column, (name, meaning) in enumerate(meanings.items(), first):
        yield Feature(name, step, column, cost, meaning)


def average(batch: Batch, *steps: Pass) -> np.ndarray:
    return sum(map(batch.run, steps[1:]), batch.run(steps[0])) / len(steps)


def in_each_direction(features: list[Feature], steps: dict[str, Pass], suffix: str = "") -> Iterator[Feature]:
    """Each of `features` with each of `steps` for its own, and then with their average."""
    for direction, step in (steps | {"avg": (average, *steps.values())}).items():
        for feature in features:
            yield replace(
                feature,
                name=f"{feature.name}_{direction}{suffix}",
                step=step,
                cost=feature.cost * (len(steps) if direction == "avg" else 1),
                meaning=feature.meaning.qualified(
                    direction_in_words(direction, feature.name.startswith(_MEASURES_OF_CHANGE))
                ),
            )
