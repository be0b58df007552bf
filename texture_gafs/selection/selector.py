"""SubsetSelector: choose a subset of the columns, and fit an estimator on it."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_classifier
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state, column_or_1d, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from texture_gafs.criteria import Criterion, EstimatorScore, Problem, SmoothAccuracy
from texture_gafs.criteria.compiled import is_compiled
from texture_gafs.criteria.fingerprint import fingerprints
from texture_gafs.criteria.refitting import own_score, weight_arguments
from texture_gafs.criteria.subsetting import estimator_for, take
from texture_gafs.errors import InputError, check_count
from texture_gafs.rules import AQClassifier, AQRegressor, AQSurvival
from texture_gafs.rules.additive.estimator import AdditiveLearner
from texture_gafs.rules.base import RuleLearner, encode_labels, is_measurement
from texture_gafs.rules.classifier import declared_order
from texture_gafs.rules.preprocessing.encoding import as_table, column_names, positions_of, validate_columns
from texture_gafs.rules.preprocessing.weighting import RowWeights
from texture_gafs.rules.protocols import SubsetJudge
from texture_gafs.search import Genetic, Point, Progress, Search, Space
from texture_gafs.search.checkpoint import Checkpoint
from texture_gafs.search.display import with_progress_bar
from texture_gafs.search.driver import Limits
from texture_gafs.selection.base import Run, Setting
from texture_gafs.selection.folds import draw_folds
from texture_gafs.selection.routes import choose_run
from texture_gafs.stats.time_to_event import checked_follow_up, is_follow_up
from texture_gafs.utils.parallel import one_blas_thread

_DEPENDENT_GROUP_SIZE = 5  # rows in the group of a typical row, from which the rows' count overstates the evidence


def _seeded(estimator: Any, seed: int) -> Any:
    """A copy whose every unset `random_state` is fixed, so that a subset always gets the same score."""
    states = {name: value for name, value in estimator.get_params().items() if name.split("__")[-1] == "random_state"}
    return clone(estimator).set_params(**{name: seed for name, value in states.items() if value is None})


def _target(estimator: Any, y: Any) -> np.ndarray:
    if is_follow_up(y):
        return checked_follow_up(y)
    if not is_classifier(estimator):
        return check_array(column_or_1d(y, warn=True), ensure_2d=False, input_name="y")
    classes, labels = encode_labels(y)
    if len(classes) < 2:
        raise InputError("Selecting features needs at least two classes; y has 1 class.")
    return classes[labels]


def _tally(sample_weight: Any, counts: Any, n_rows: int) -> np.ndarray | None:
    return None if sample_weight is None and counts is None else RowWeights.of(sample_weight, counts, n_rows).tally


def _estimator_has(method: str) -> Callable[["SubsetSelector"], bool]:
    return lambda selector: hasattr(getattr(selector, "estimator_", selector._estimator), method)


class SubsetSelector(SelectorMixin, MetaEstimatorMixin, BaseEstimator):
    """Search for a small subset of the columns, then fit the estimator on it.

    Features are named by column name or by position.

    Parameters
    ----------
    estimator : scikit-learn classifier, regressor or pipeline, optional
        By default `AQClassifier()`; `AQRegressor()` if y is a number with many values, and `AQSurvival()` if it holds
        events and times.
    search : Search, optional
        By default `Elimination()` where no search could better it, and otherwise `Genetic()`.
    criterion : Criterion, optional
        By default `SmoothAccuracy()` for AQ or an RBF SVM, and `EstimatorScore()` for anything else.
    cv : int, splitter or list of splits, optional
        The folds inside the search. By default there are 5, stratified, shuffled and keeping `groups` whole,
        and repeated on small data. With None or a number, the default criteria choose among the best subsets
        on fresh folds.
    min_features : int, default=1
    max_features : int, optional
    keep : sequence of features, optional
        Always in the subset and, with the additive model, in the model.
    together : sequence of sequences of features, optional
        Each group is in or out as a whole.
    costs : sequence or mapping of float, optional
        What each feature costs. The default criteria and `NSGA2` then weigh cost instead of size.
    max_cost : float, optional
    max_evaluations : int, optional
        Distinct subsets to score. By default 14 for each column that is offered, from 200 to 1,000.
    max_time : float, optional
        Seconds after which the search stops with the best so far, as it does on Ctrl-C.
    callback : callable, optional
        Given a `Progress` after every few subsets. It stops the search by returning True.
    checkpoint : path, optional
        Where scores are saved as the search goes. Fitting again resumes, to the result of an unbroken run.
    verbose : bool, default=False
        Show progress and the time left.
    n_jobs : int, optional
        Threads for AQ and the SVM, processes otherwise. A joblib backend, such as Dask, is followed.
    random_state : int, RandomState or None

    Attributes
    ----------
    support_ : ndarray of bool
    estimator_ : estimator
        Fitted on all rows of the chosen columns.
    result_ : SearchResult
        Its score was optimised: for an estimate on unseen data, see `evaluation.evaluate_selection`.
    seeded_estimator_ : estimator
        Unfitted, with every unset `random_state` fixed, as the search used it.
    search_ : Search
        The one that ran.
    criterion_ : Criterion
    splits_ : list of (training rows, validation rows)
        The splits that guided the search.
    n_features_in_, feature_names_in_
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        search: Search | None = None,
        criterion: Criterion | None = None,
        cv: Any = None,
        min_features: int = 1,
        max_features: int | None = None,
        keep: Sequence[int | str] | None = None,
        together: Sequence[Sequence[int | str]] | None = None,
        costs: Any = None,
        max_cost: float | None = None,
        max_evaluations: int | None = None,
        max_time: float | None = None,
        callback: Callable[[Progress], Any] | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        verbose: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.search = search
        self.criterion = criterion
        self.cv = cv
        self.min_features = min_features
        self.max_features = max_features
        self.keep = keep
        self.together = together
        self.costs = costs
        self.max_cost = max_cost
        self.max_evaluations = max_evaluations
        self.max_time = max_time
        self.callback = callback
        self.checkpoint = checkpoint
        self.verbose = verbose
        self.n_jobs = n_jobs
        self.random_state = random_state

    @property
    def _estimator(self) -> Any:
        return getattr(self, "seeded_estimator_", AQClassifier()) if self.estimator is None else self.estimator

    def estimator_for(self, y: Any) -> Any:
        """The estimator that was given, or the default for such a target. The order of grades is written into it."""
        estimator = self.estimator
        order = declared_order(y)
        if estimator is None and is_follow_up(y):
            estimator = AQSurvival()
        elif estimator is None:
            estimator = AQRegressor() if order is None and is_measurement(y) else AQClassifier()
        takes_order = isinstance(estimator, AQClassifier) and estimator.order is None and estimator.mode != "classic"
        return clone(estimator).set_params(order=order) if takes_order and len(order or ()) > 2 else estimator

    def set_params(self, **params: Any) -> Self:
        """A setting such as `estimator__penalty` or `search__patience` also reaches a part left at its default."""
        for part, default in (("estimator", AQClassifier), ("search", Genetic), ("criterion", SmoothAccuracy)):
            if params.get(part, getattr(self, part)) is None and any(name.startswith(f"{part}__") for name in params):
                params[part] = default()
        return super().set_params(**params)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = get_tags(self._estimator)
        tags.estimator_type = inner.estimator_type
        tags.classifier_tags = inner.classifier_tags
        tags.regressor_tags = inner.regressor_tags
        if tags.classifier_tags is not None:
            tags.classifier_tags = replace(tags.classifier_tags, multi_label=False)
        tags.target_tags.required = True
        # A pipeline's tags do not tell whether it imputes.
        tags.input_tags.allow_nan = inner.input_tags.allow_nan or hasattr(self._estimator, "steps")
        tags.input_tags.sparse = inner.input_tags.sparse or isinstance(self._estimator, RuleLearner)
        tags.input_tags.string = inner.input_tags.string
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    # Setting up

    def _checked(self, X: Any) -> Any:
        if issparse(X) and get_tags(self._estimator).input_tags.sparse:
            return check_array(X, accept_sparse="csc", ensure_all_finite="allow-nan")
        X = as_table(X.toarray() if issparse(X) and isinstance(self._estimator, RuleLearner) else X)
        if not isinstance(X, pd.DataFrame) and not get_tags(self).input_tags.allow_nan:
            X = check_array(X, estimator=self, input_name="X")
        return X

    def _space(self, names: tuple[str, ...], offered: np.ndarray | None = None) -> Space:
        check_count("min_features", self.min_features)
        costs = self.costs
        if isinstance(costs, Mapping | pd.Series):
            costs = dict(zip(positions_of(list(costs.keys()), names, "costs"), dict(costs).values(), strict=True))
            costs = [costs.get(position, np.nan) for position in range(len(names))]
        return Space(
            len(names),
            min_features=self.min_features,
            max_features=self.max_features,
            keep=() if self.keep is None else positions_of(self.keep, names, "keep"),
            together=[
                positions_of(group, names, "together") for group in (() if self.together is None else self.together)
            ],
            costs=costs,
            max_cost=self.max_cost,
            offered=offered,
        )

    # Fitting

    def _seed(self) -> tuple[int, Checkpoint | None]:
        is_seeded = self.random_state is not None
        seed = int((check_random_state(self.random_state) if is_seeded else np.random.RandomState()).randint(2**31))
        checkpoint = None if self.checkpoint is None else Checkpoint(self.checkpoint, seed)
        return seed if is_seeded or checkpoint is None else checkpoint.seed, checkpoint

    def fit(
        self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None, times: Any = None, counts: Any = None
    ) -> Self:
        """Search, then fit the estimator on the chosen columns.

        No fold divides one of the `groups`. Given `times`, every fold is tested on rows later than it trains on.
        `sample_weight` is relative, whatever its scale. With `counts`, a row is so many cases.
        """
        for name, kind in (("search", Search), ("criterion", Criterion)):
            if not isinstance(getattr(self, name), kind | None):
                raise InputError(f"{name} must be a {kind.__name__} object; got {getattr(self, name)!r}.")
        X = self._checked(X)
        validate_columns(self, X, y)
        estimator = self.estimator_for(y)
        if isinstance(estimator, AdditiveLearner) and self.keep is not None:
            estimator = clone(estimator).set_params(keep=self.keep)
        y = _target(estimator, y)
        check_consistent_length(X, y, groups, times)
        weights = _tally(sample_weight, counts, len(y))
        make_space = partial(self._space, column_names(X))
        seed, checkpoint = self._seed()

        problem = Problem(X, y, _seeded(estimator, seed), [], weights, make_space().feature_costs, counts is not None)
        self.splits_, fresh_splits = draw_folds(problem, self.cv, groups, times, seed)
        problem = replace(problem, splits=self.splits_)
        default = SmoothAccuracy() if SmoothAccuracy.suits(problem) else EstimatorScore()
        self.criterion_ = default if self.criterion is None else clone(self.criterion)
        if checkpoint is not None:
            checkpoint.belongs_to(fingerprints(problem, self.criterion_, seed))

        sizes = np.ones(1) if groups is None else pd.Series(np.ravel(groups)).value_counts().to_numpy()
        is_dependent = times is not None or sizes @ sizes >= _DEPENDENT_GROUP_SIZE * sizes.sum()
        # Evidence is not overstated where the design effect is known, and cannot set a size that a cap sets.
        is_allowed_for = any(getattr(estimator, name, None) is not None for name in ("design_effect", "max_conditions"))
        is_dependent = not fresh_splits or (is_dependent and not is_allowed_for)
        setting = Setting(problem, self.criterion_, make_space, fresh_splits, seed, self.n_jobs, self.cv is None)
        with (
            one_blas_thread if is_compiled(problem) else nullcontext(),
            with_progress_bar(self.callback, self.verbose) as callback,
        ):
            limits = Limits(self.max_evaluations, self.max_time, callback)
            run = choose_run(setting, self.search, limits, is_dependent)
            self.search_ = run.search
            self._search_and_refit(run, limits, checkpoint)
        if self.result_.stop_reason == "interrupted":
            warnings.warn(f"Interrupted: keeping the best of {self.result_.n_evaluated} subsets.", stacklevel=2)
        return self

    def _search_and_refit(self, run: Run, limits: Limits, checkpoint: Checkpoint | None) -> None:
        result = run.search_for(limits, checkpoint)
        self.result_ = result
        try:
            if result.stop_reason in ("finished", "budget") and self.criterion_.rescores_finalists:
                self.result_ = replace(result, best=run.winner(result))
            self._refit(run.problem, run.judge)
        except KeyboardInterrupt:
            if result.stop_reason == "interrupted":  # for the second time
                raise
            self.result_ = replace(self.result_, stop_reason="interrupted")
            self._refit(run.problem, run.judge)

    def _refit(self, problem: Problem, judge: SubsetJudge | None = None) -> Self:
        self.support_ = self.result_.mask
        all_names = problem.names
        names = [all_names[position] for position in self.result_.best.features]
        chosen = take(problem.X, slice(None), self.support_)
        self.seeded_estimator_ = problem.estimator
        self.estimator_ = estimator_for(problem.estimator, all_names, self.support_)
        if judge is not None and judge.has_all_rows:
            self.estimator_.fit_finished(chosen, problem.y, problem.weights, judge.finished(self.support_), names)
        else:
            weights = weight_arguments(problem.estimator, problem.sample_weight, problem.are_counts)
            self.estimator_.fit(chosen, problem.y, **weights)
        if isinstance(self.estimator_, RuleLearner):  # so that x7 is still called x7
            self.estimator_.ruleset_ = self.estimator_.ruleset_.renamed(names)
        return self

    def choose(self, point: Point, X: Any, y: Any, sample_weight: Any = None, counts: Any = None) -> Self:
        """Switch to another point of `result_.front` and refit the estimator there, without searching again."""
        X = self._as_in_fit(X)
        self.result_ = replace(self.result_, best=point)
        estimator = self.seeded_estimator_
        weights = _tally(sample_weight, counts, X.shape[0])
        return self._refit(Problem(X, _target(estimator, y), estimator, [], weights, are_counts=counts is not None))

    # Using

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self, "support_")
        return self.support_

    def _as_in_fit(self, X: Any) -> Any:
        check_is_fitted(self, "support_")
        return validate_columns(self, self._checked(X), reset=False)

    def _chosen(self, X: Any) -> Any:
        return take(self._as_in_fit(X), slice(None), self.support_)

    def transform(self, X: Any) -> Any:
        """The chosen columns. A frame with more than plain numbers stays a frame, so that they keep their types."""
        if isinstance(X, pd.DataFrame) and not all(
            isinstance(kind, np.dtype) and kind.kind in "fiu" for kind in X.dtypes
        ):
            return self._chosen(X)
        return super().transform(X)

    @property
    def classes_(self) -> np.ndarray:
        return self.estimator_.classes_

    def predict(self, X: Any) -> np.ndarray:
        """Predict from the chosen columns of X, which has all the columns seen in `fit`."""
        chosen = self._chosen(X)
        return self.estimator_.predict(chosen)

    @available_if(_estimator_has("predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        """The estimator's class probabilities."""
        chosen = self._chosen(X)
        return self.estimator_.predict_proba(chosen)

    @available_if(_estimator_has("decision_function"))
    def decision_function(self, X: Any) -> np.ndarray:
        """The estimator's decision function."""
        chosen = self._chosen(X)
        return self.estimator_.decision_function(chosen)

    @available_if(_estimator_has("explain"))
    def explain(self, X: Any) -> pd.DataFrame:
        """The rule learner's account of each row."""
        chosen = self._chosen(X)
        return self.estimator_.explain(chosen)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The estimator's own score."""
        chosen = self._chosen(X)
        return own_score(self.estimator_, chosen, y, sample_weight)
