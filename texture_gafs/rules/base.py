"""What every estimator that learns a `RuleSet` shares."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from texture_gafs.errors import InputError
from texture_gafs.rules.preprocessing.encoding import Encoded, as_table, encode, validate_columns
from texture_gafs.rules.preprocessing.units import without_units
from texture_gafs.rules.ruleset.ruleset import RuleSet

_MOST_FRACTIONAL_CLASSES = 10
_MOST_WHOLE_CLASSES = 20


def is_measurement(y: Any) -> bool:
    """Numbers with many values, which mean regression: fractions, or more whole numbers than would be classes."""
    y = np.asarray(y).ravel()
    if y.dtype.kind not in "fiu":
        return False
    counts = np.unique(y, return_counts=True)[1]
    if (y != np.round(y)).any():
        return len(counts) > min(_MOST_FRACTIONAL_CLASSES, max(len(y) - 1, 2))  # classes repeat
    # Classes that are merely numbered each have a fair share of the rows, whereas a count has rare values.
    return len(counts) > _MOST_WHOLE_CLASSES and bool(np.quantile(counts, 0.1) < max(3, np.median(counts) / 4))


def encode_labels(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's position among them."""
    y = column_or_1d(y, warn=True)
    is_unusable = ~np.isfinite(y) if y.dtype.kind == "f" else pd.isna(y)
    if is_unusable.any():
        raise InputError(f"y holds NaN, infinity or no label in row {is_unusable.argmax()}.")
    if y.dtype == object:
        y = pd.Series(y, dtype=object).infer_objects().to_numpy()
    labels, classes = pd.factorize(y, sort=True)
    check_classification_targets(classes[:20] if y.dtype == object else y)
    return np.asarray(classes), labels.astype(np.int64)


class RuleLearner(BaseEstimator):
    """Predicts with `ruleset_`, which a subclass's `fit` sets."""

    nominal: Sequence[int | str] | None
    ruleset_: RuleSet

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _encoded(self, X: Any, y: Any) -> tuple[Any, Encoded]:
        X = as_table(X)
        validate_columns(self, X, y)
        return X, without_units(encode(X, self.nominal))

    def _checked(self, X: Any) -> Any:
        is_plain = type(X) is np.ndarray and X.dtype.kind == "f" and X.size and "feature_names_in_" not in vars(self)
        if is_plain and X.shape[1:] == (vars(self).get("n_features_in_"),) and "ruleset_" in vars(self):
            return X  # scikit-learn's checks take longer than predicting a row
        check_is_fitted(self, "ruleset_")
        X = as_table(X)
        validate_columns(self, X, reset=False)
        if isinstance(X, pd.DataFrame) and tuple(X.columns) != self.ruleset_.feature_names:
            return X.set_axis(self.ruleset_.feature_names, axis=1)
        return X

    def explain(self, X: Any) -> pd.DataFrame:
        """For each row, the deciding rule and the ledger of points: see `RuleSet.explain`."""
        X = self._checked(X)
        return self.ruleset_.explain(X)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each rule's strength, shared among its conditions. They sum to 1, unless there is no rule.

        A rule's strength is its points times the deviation of whether it covers a row or, where the best rule
        decides, its t-weight.
        """
        check_is_fitted(self, "ruleset_")
        ruleset = self.ruleset_
        sums = dict.fromkeys(ruleset.feature_names, 0.0)
        for rule in ruleset:
            share = (rule.coverage + 0.5) / (ruleset.n_rows + 1)
            strength = np.sqrt(share * (1 - share)) * np.linalg.norm([points for _, points in rule.points])
            for condition in rule.conditions:
                sums[condition.feature] += (rule.t_weight if ruleset.decision == "best" else strength) / len(
                    rule.conditions
                )
        return np.array(list(sums.values())) / (sum(sums.values()) or 1)


class RuleClassifier(ClassifierMixin, RuleLearner):
    def _start_fit(self, X: Any, y: Any) -> tuple[Any, Encoded, np.ndarray]:
        X, table = self._encoded(X, y)
        self.classes_, labels = encode_labels(y)
        check_consistent_length(X, labels)
        return X, table, labels

    def predict(self, X: Any) -> np.ndarray:
        """The class of each row."""
        X = self._checked(X)
        predictor = self.ruleset_.predictor
        return self.classes_[predictor.positions(predictor.read(X))]

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class, in the order of `classes_`."""
        X = self._checked(X)
        return self.ruleset_.predict_proba(X)
