"""Rules for the time to an event."""

from dataclasses import replace
from typing import Any

import numpy as np

from texture_gafs.concordance import Concordance
from texture_gafs.errors import InputError
from texture_gafs.rules.aq_base import Targets
from texture_gafs.rules.encoding import Encoded
from texture_gafs.rules.refining.finishing import Finished
from texture_gafs.rules.refining.losses import ProportionalHazards
from texture_gafs.rules.refining.tuning import SURVIVAL, Tuning, as_crisp
from texture_gafs.rules.regressor import NumberRules, encode_target
from texture_gafs.rules.ruleset import RuleSet
from texture_gafs.rules.weighting import as_counts, checked_weights
from texture_gafs.time_to_event import from_structured, times_and_events

_TIME_SHARES = np.array(
    [0.02, 0.06, 0.12, *np.arange(0.2, 0.95, 0.1), 0.96, 0.99]
)  # of the events, at the table's times


def _round_times(event_times: np.ndarray, last_time: float) -> list[float]:
    times = {float(f"{time:.2g}") for time in np.quantile(event_times, _TIME_SHARES)}
    return sorted({time for time in times if 0 < time < last_time} | {last_time})


class AQSurvival(NumberRules):
    """Readable effects on the hazard of an event, by Cox's proportional hazards.

    y is as in scikit-survival: a structured array whose first field says whether the event happened, and whose second
    is the time of the event or of the last follow-up. Tied times are handled in Breslow's way.

    Parameters
    ----------
    monotonic_cst : dict or sequence, optional
        1 for a feature that may only raise the hazard, −1 for one that may only lower it, and 0 for any other.
    crisp, keep, max_conditions, max_rule_length, max_rules, penalty, min_coverage, nominal, max_samples, random_state
        As for `AQClassifier`.

    Attributes
    ----------
    ruleset_ : RuleSet
    feature_importances_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> y = np.array([(True, 1 + day % 9 + 20 * (day > 29)) for day in range(60)], [("event", bool), ("time", float)])
    >>> model = AQSurvival().fit(np.arange(60)[:, None] // 30, y)
    >>> model.predict_survival([[0], [1]], [15]).round(1)
    array([[0.1],
           [0.9]])
    """

    @property
    def _tuning(self) -> Tuning:
        return as_crisp(SURVIVAL) if self.crisp else SURVIVAL

    def _read(self, X: Any, y: Any) -> tuple[Any, Encoded, np.ndarray]:
        X, table, signed = super()._read(X, from_structured(y))
        times, events = times_and_events(signed)
        if not events.any() or not times.any():
            raise InputError("No row has had the event after some time, so there is nothing to learn from.")
        return X, table, events.astype(float)

    def _targets(self, y: Any, weights: np.ndarray) -> Targets:
        signed = encode_target(from_structured(y))
        times, events = times_and_events(signed)
        return Targets(np.c_[times, events], events.astype(int), as_counts(weights))

    def _loss(self, targets: Targets, rows: np.ndarray, weights: np.ndarray) -> ProportionalHazards:
        times, events = targets.values[rows].T
        return ProportionalHazards(times, events, weights)

    def _ruleset(self, found: Finished, names: tuple[str, ...], y: Any) -> RuleSet:
        loss = found.loss
        assert isinstance(loss, ProportionalHazards)
        ruleset = self._summed(found, names, "hazard", "log")
        scores = found.scores[0] + ruleset.unit * ruleset.base_points[0] - found.unit * found.points[0, 0]
        hazards = loss.cumulative_hazard(scores, found.weights)
        event_times = loss.times[np.diff(hazards, prepend=0) > 0]
        times = _round_times(event_times if len(event_times) else loss.times, float(loss.times[-1]))
        reached = np.append(0, hazards)[np.searchsorted(loss.times, times, "right")]
        baseline = tuple((time, float(f"{hazard:.3g}")) for time, hazard in zip(times, reached, strict=True))
        return replace(ruleset, baseline_hazard=baseline)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's risk score: its hazard ratio to an average training row."""
        return super().predict(X)

    def predict_survival(self, X: Any, times: Any) -> np.ndarray:
        """Rows × times: the chance of no event up to each time."""
        return self.ruleset_.survival(self.predict(X), times)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Harrell's concordance index."""
        signed = encode_target(from_structured(y))
        concordance = Concordance(signed, self.predict(X))(checked_weights(sample_weight, len(signed)))
        return float(np.nan_to_num(concordance, nan=0.5))
