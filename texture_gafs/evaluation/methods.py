"""The classifiers and selection methods that a comparison can name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from texture_gafs.criteria import AccuracyAndZeros, Criterion, EstimatorScore, EuclideanSeparability, MatchScore
from texture_gafs.errors import InputError, check_choice, check_count
from texture_gafs.evaluation.sample import Trial
from texture_gafs.rules import AQClassifier, RipperClassifier
from texture_gafs.rules.base import RuleClassifier
from texture_gafs.search import NSGA2, CrossGenerational, Exhaustive, Genesis, RandomSearch, Ranking, Sequential
from texture_gafs.selection import SubsetSelector

CLASSIFIERS: dict[str, Callable[[], Any]] = {
    "aq": AQClassifier,
    "aq15": lambda: AQClassifier("classic"),
    "ripper": RipperClassifier,
    "svm": SVC,
    "svm-unscaled": SVC,
    "bayes": GaussianNB,
    "lda": LinearDiscriminantAnalysis,
    "nn": lambda: MLPClassifier((10,), solver="lbfgs", alpha=1.0, max_iter=100, random_state=0),
    "tree": lambda: DecisionTreeClassifier(random_state=0),
    "forest": lambda: RandomForestClassifier(random_state=0),
}
RULE_LEARNERS = ("aq", "aq15", "ripper")


@dataclass(frozen=True)
class Plan:
    """What to compare. `population` and `generations` are for "sun-bebis"; the limits bind every search."""

    methods: tuple[str, ...]
    classifiers: tuple[str, ...] = ("aq",)
    seed: int = 0
    max_features: int | None = None
    max_evaluations: int | None = None
    max_time: float | None = None
    max_rules: int | None = None
    balanced: bool = False
    costs: tuple[float, ...] | None = None
    population: int = 100
    generations: int = 40

    def __post_init__(self) -> None:
        check_count("The seed", self.seed, 0, 2**31 - 1)
        for method in self.methods:
            check_choice("A method", method, METHODS)
        for classifier in self.classifiers:
            check_choice("A classifier", classifier, CLASSIFIERS)
        for name in ("max_features", "max_evaluations", "max_rules"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        if self.balanced and self.classifiers != ("aq",):
            raise InputError("balanced applies to the classifier aq only.")
        if self.max_rules is not None and "ripper" in self.classifiers:
            raise InputError("max_rules applies to AQ only, not to ripper.")


def make_classifier(name: str, X: pd.DataFrame, max_rules: int | None = None, balanced: bool = False) -> Any:
    """With the preparation that it needs."""
    classifier = CLASSIFIERS[name]()
    if isinstance(classifier, AQClassifier):
        return classifier.set_params(max_rules=max_rules, class_weight="balanced" if balanced else None)
    if isinstance(classifier, RuleClassifier):
        return classifier
    if (X.dtypes == np.float64).all() and X.notna().all(axis=None):
        return make_pipeline(StandardScaler(), classifier) if name in ("nn", "svm") else classifier
    numbers = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler())
    texts = OneHotEncoder(handle_unknown="ignore", sparse_output=False, max_categories=64)
    columns = make_column_transformer((numbers, make_column_selector(dtype_include="number")), remainder=texts)
    return make_pipeline(columns, classifier)


def papers_criterion(classifier: Any) -> Criterion:
    """The 1992 fitness or, for a classifier that has no match score, its accuracy."""
    return MatchScore() if isinstance(classifier, RuleClassifier) else EstimatorScore(parsimony=0)


class Method(NamedTuple):
    """`search` is None for all features. A `criterion` of "default" cross-validates; the others use one hold-out."""

    description: str
    search: Callable[[Plan], Any] | None
    criterion: str = "default"


METHODS = {
    "all": Method("all features", None),
    "sbs": Method("backward selection on Euclidean separability", lambda _: Sequential(), "separability"),
    "genesis": Method("Vafaie and De Jong's GA on one hold-out", lambda _: Genesis(), "1992"),
    "random": Method("random subsets, at GENESIS's 1,000 trials", lambda _: RandomSearch(1000), "1992"),
    "ga": Method("the default selector: a GA on cross-validated scores", lambda _: None),
    "sbs-fitness": Method("backward selection on the GA's fitness", lambda _: Sequential(), "1992"),
    "genesis-separability": Method("GENESIS on Euclidean separability", lambda _: Genesis(), "separability"),
    "exhaustive": Method("the exact optimum of the GA's fitness", lambda _: Exhaustive(), "1992"),
    "sfs": Method("forward selection, cross-validated", lambda _: Sequential("forward")),
    "sffs": Method("floating forward selection, cross-validated", lambda _: Sequential("forward", floating=True)),
    "nsga2": Method("NSGA-II on score and size, cross-validated", lambda _: NSGA2()),
    "mutual-information": Method("the top k by mutual information", lambda _: Ranking()),
    "relieff": Method("the top k by ReliefF", lambda _: Ranking("relieff")),
    "top-k": Method("the first k features, k chosen on one hold-out", lambda _: Ranking("order"), "2002"),
    "top-k-cv": Method("the first k features, k chosen by cross-validation", lambda _: Ranking("order"), "accuracy"),
    "top-k-mean": Method("the first k features, averaged over k = 10, 20, …", None),
    "sfbs": Method("floating backward selection on one hold-out", lambda _: Sequential(floating=True), "2002"),
    "sun-bebis": Method(
        "Sun and Bebis's GA on one hold-out", lambda plan: CrossGenerational(plan.population, plan.generations), "2002"
    ),
}


def make_selector(name: str, classifier: Any, plan: Plan, seed: int, trial: Trial | None = None) -> SubsetSelector:
    method = METHODS[name]
    criteria = {
        "default": None,
        "accuracy": EstimatorScore("accuracy", parsimony=0),
        "separability": EuclideanSeparability(),
        "1992": papers_criterion(classifier),
        "2002": AccuracyAndZeros(),
    }
    return SubsetSelector(
        classifier,
        search=method.search(plan) if method.search else None,
        criterion=criteria[method.criterion],
        cv=None if trial is None or method.criterion in ("default", "accuracy") else [trial.guide],
        max_features=plan.max_features,
        max_evaluations=None if name == "exhaustive" else plan.max_evaluations,
        max_time=None if name == "exhaustive" else plan.max_time,
        costs=plan.costs,
        random_state=seed,
    )
