"""A feature's effect in a sentence. Each is worked out from the predictions of the whole model."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from texture_gafs.errors import listed
from texture_gafs.report.partial_dependence import PartialDependence
from texture_gafs.utils.formatting import rounded, show

_LEAST_TURN = 0.05  # of a mean curve's range; a smaller step back is no turn
_LEAST_CHANGE = 0.02  # in a class's mean probability, for it to be named
_LEAST_SHARE = 0.005  # of the examples, for their going the other way to be named


class Outcome(NamedTuple):
    """What a model says of each example, as one number: its name, how to get it, and how to write it."""

    name: str
    of: Callable[[np.ndarray], np.ndarray]
    show: Callable[[float], str]


def _value(dependence: PartialDependence, place: int) -> str:
    vocabulary = dependence.ruleset.vocabularies.get(dependence.name)
    value = dependence.at[place]
    return rounded(value) if vocabulary is None else f"“{show(vocabulary[int(value)])}”"


def _verb(change: float) -> str:
    return "raises" if change > 0 else "lowers"


def _no_change(name: str) -> str:
    return f"Only a missing value or a special code changes {name}."


def exact_sentence(dependence: PartialDependence, name: str, size_of: Callable[[float], str]) -> str:
    """For an effect that moves every example's one total alike."""
    ruleset = dependence.ruleset
    matches = (ruleset.predictor.matches(dependence.examples_at(value)[:, :1])[:-1, 0] for value in dependence.at)
    points = np.array([own @ ruleset.printed_points[:, 0] for own in matches])
    steps = np.diff(points)
    signs = np.sign(steps[np.abs(steps) > 1e-9 * np.abs(points).max(initial=0)])
    if not len(signs):
        return _no_change(name)
    lowest, highest = (_value(dependence, int(place)) for place in (points.argmin(), points.argmax()))
    n_turns = np.count_nonzero(np.diff(signs))
    if dependence.name in ruleset.vocabularies or n_turns > 1:
        return f"Against {lowest}, {highest} raises {name} {size_of(np.ptp(points))}."
    if not n_turns:
        return f"A higher value {_verb(signs[0])} {name}: from end to end {size_of(np.ptp(points))}."
    turn = int((signs[0] * points).argmax())
    before, after = (size_of(abs(points[turn] - end)) for end in points[[0, -1]])
    return (
        f"Up to {_value(dependence, turn)} a higher value {_verb(signs[0])} {name} {before}, "
        f"and beyond that it {_verb(signs[-1])} it {after}."
    )


def average_sentence(dependence: PartialDependence, outcome: Outcome, unit: str) -> str:
    """For an effect that differs between examples, as it does where rules join the feature to others."""
    curves = np.array([outcome.of(dependence.examples_at(value)) for value in dependence.at])
    if len(curves) < 2 or not np.ptp(curves, axis=0).any():
        return _no_change(outcome.name)
    means = dependence.mean(curves)
    change = means[-1] - means[0]
    steps_back = (np.diff(means) * -np.sign(change)).clip(0).sum()
    is_one_way = change and steps_back <= _LEAST_TURN * np.ptp(means)
    if is_one_way and dependence.name not in dependence.ruleset.vocabularies:
        start, stop = 0, len(means) - 1
        lead = f"On average, a higher value {_verb(change)} {outcome.name}:"
    else:
        start, stop = int(means.argmin()), int(means.argmax())
        lead = f"On average, {outcome.name} runs"
    first, last = (f"{outcome.show(means[place])} at {_value(dependence, place)}" for place in (start, stop))
    sentence = f"{lead} from {first} to {last}."
    against = dependence.mean((curves[stop] - curves[start]) * np.sign(means[stop] - means[start]) < -1e-9)
    return sentence if against < _LEAST_SHARE else f"{sentence} For {against:.0%} of the {unit} it goes the other way."


def classes_sentence(dependence: PartialDependence, classes: Sequence[str]) -> str:
    """Which classes a number speaks for. A class that gets points may still lose to one that gets more."""
    if dependence.name in dependence.ruleset.vocabularies or len(dependence.at) < 2:
        return ""
    probabilities = dependence.ruleset.predictor.probabilities
    low, high = (dependence.mean(probabilities(dependence.examples_at(value))) for value in dependence.at[[0, -1]])
    changes = high - low
    parts = []
    for verb, sign in (("rises", 1), ("falls", -1)):
        labels = [label for label in np.argsort(-sign * changes) if sign * changes[label] >= _LEAST_CHANGE]
        if labels:
            moves = [f"{classes[label]} ({low[label]:.0%} to {high[label]:.0%})" for label in labels]
            parts.append(f"{verb} for {listed(moves, 3)}")
    ends = f"From {_value(dependence, 0)} to {_value(dependence, -1)}"
    return f"{ends}, the mean probability {', and '.join(parts)}." if parts else ""
