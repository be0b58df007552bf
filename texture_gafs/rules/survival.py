"""Rules for the time to an event."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import check_consistent_length

from texture_gafs.errors import InputError
from texture_gafs.rules.additive.constants import SURVIVAL, Constants, as_crisp
from texture_gafs.rules.additive.estimator import Targets
from texture_gafs.rules.additive.finishing import Finished
from texture_gafs.rules.additive.losses import ProportionalHazards
from texture_gafs.rules.preprocessing.encoding import Encoded
from texture_gafs.rules.preprocessing.weighting import checked_weights
from texture_gafs.rules.regressor import NumberRules
from texture_gafs.rules.ruleset.ruleset import RuleSet
from texture_gafs.stats.concordance import Concordance
from texture_gafs.stats.risk_sets import RiskSets
from texture_gafs.stats.time_to_event import COMPETING, EVENT, checked_follow_up, follow_up

_MOST_STEPS = 10_000  # of the baseline; with more, each is far finer than the rows can tell


class AQSurvival(NumberRules):
    """Readable effects on the hazard of an event, by Cox's proportional hazards.

    y is as in scikit-survival: a structured array whose first field says whether the event happened, and whose second
    is the time of the event or of the last follow-up. Tied times are handled in Efron's way.

    The first field may also be a number: 0 if censored, 1 for the event, and 2 or more for a competing event. The
    model is then Fine and Gray's, and 1 less its survival is the cumulative incidence.

    Parameters
    ----------
    monotonic_cst : dict or sequence, optional
        1 for a feature that may only raise the hazard, −1 for one that may only lower it, and 0 for any other.
    crisp, keep, max_conditions, max_rule_length, max_rules, penalty, min_coverage, nominal
        As for `AQClassifier`.
    design_effect, max_samples, random_state
        Likewise.

    Attributes
    ----------
    ruleset_ : RuleSet
    feature_importances_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> y = np.array([(True, 1 + day % 9 + 20 * (day > 29)) for day in range(60)], [("event", bool), ("time", float)])
    >>> model = AQSurvival().fit(np.arange(60)[:, None] // 30, y)
    >>> model.predict_survival([[0], [1]], [15]).round(1)
    array([[0. ],
           [0.9]])
    """

    @property
    def _constants(self) -> Constants:
        return as_crisp(SURVIVAL) if self.crisp else SURVIVAL

    def _read(self, X: Any, y: Any) -> tuple[Any, Encoded, np.ndarray]:
        X, table = self._encoded(X, y)
        y = checked_follow_up(y)
        check_consistent_length(X, y)
        events = y["status"] == EVENT
        if not events.any() or not y["time"].any():
            raise InputError("No row has had the event after some time, so there is nothing to learn from.")
        return X, table, events.astype(float)

    def _targets(self, y: Any, weights: np.ndarray) -> Targets:
        y = checked_follow_up(y)
        return Targets(np.c_[y["time"], y["status"]], y["status"].astype(int), weights)

    def _loss(self, targets: Targets, rows: np.ndarray, weights: np.ndarray) -> ProportionalHazards:
        times, statuses = targets.values[rows].T
        return ProportionalHazards(follow_up(statuses, times), weights)

    def _ruleset(self, found: Finished, names: tuple[str, ...], y: Any) -> RuleSet:
        return self._summed(found, names, "hazard", "log")

    def _counted(self, ruleset: RuleSet, X: Any, y: Any, truth: np.ndarray, weights: np.ndarray) -> RuleSet:
        """The baseline has a step at each event, and ends with the longest follow-up."""
        is_used = weights > 0
        y = checked_follow_up(y)[is_used]
        risk_sets = RiskSets(y, weights[is_used])
        hazards = risk_sets.cumulative_hazard(np.log(ruleset.predict(X))[is_used])
        steps = np.flatnonzero(risk_sets.n_events)
        steps = np.union1d(steps[:: len(steps) // _MOST_STEPS + 1], [*steps[-1:], len(hazards) - 1])
        baseline = tuple((risk_sets.times.item(step), float(f"{hazards[step]:.5g}")) for step in steps)
        return replace(
            ruleset.counted_on(X, truth, weights),
            baseline_hazard=baseline,
            has_stepped_baseline=True,
            has_competing_events=bool((y["status"] == COMPETING).any()),
        )

    def predict(self, X: Any) -> np.ndarray:
        """Each row's risk score: its hazard ratio to an average training row."""
        return super().predict(X)

    def predict_survival(self, X: Any, times: Any) -> np.ndarray:
        """Rows × times: the chance of no event up to each time."""
        return self.ruleset_.survival(self.predict(X), times)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Harrell's concordance index."""
        y = checked_follow_up(y)
        concordance = Concordance(y, self.predict(X))(checked_weights(sample_weight, len(y)))
        return float(np.nan_to_num(concordance, nan=0.5))
