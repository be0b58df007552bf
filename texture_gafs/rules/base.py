"""What every classifier that learns a `RuleSet` shares."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from texture_gafs.errors import InputError
from texture_gafs.rules.encoding import Encoded, as_table, encode, validate_columns
from texture_gafs.rules.ruleset import RuleSet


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


class RuleClassifier(ClassifierMixin, BaseEstimator):
    """Predicts with `ruleset_`, which a subclass's `fit` sets."""

    nominal: Sequence[int | str] | None
    ruleset_: RuleSet

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _start_fit(self, X: Any, y: Any) -> tuple[Any, Encoded, np.ndarray]:
        X = as_table(X)
        validate_columns(self, X, y)
        self.classes_, labels = encode_labels(y)
        check_consistent_length(X, labels)
        return X, encode(X, self.nominal), labels

    def _checked(self, X: Any) -> Any:
        check_is_fitted(self, "ruleset_")
        X = as_table(X)
        validate_columns(self, X, reset=False)
        if isinstance(X, pd.DataFrame):
            return X.set_axis(self.ruleset_.feature_names, axis=1)
        return X

    def predict(self, X: Any) -> np.ndarray:
        """The class of each row."""
        X = self._checked(X)
        return self.classes_[self.ruleset_.decide(X)[0]]

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class, in the order of `classes_`."""
        X = self._checked(X)
        return self.ruleset_.predict_proba(X)

    def explain(self, X: Any) -> pd.DataFrame:
        """For each row, the deciding rule, its match score and the conditions missed: see `RuleSet.explain`."""
        X = self._checked(X)
        return self.ruleset_.explain(X)
