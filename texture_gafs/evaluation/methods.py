"""The classifiers and selection methods that a comparison can name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from texture_gafs.criteria import (
    AccuracyAndZeros,
    Criterion,
    EstimatorScore,
    EuclideanSeparability,
    MatchScore,
    Problem,
    SmoothAccuracy,
)
from texture_gafs.dataset import Dataset, TrainingSet
from texture_gafs.datatypes.cells import column_key
from texture_gafs.errors import InputError, check_choice, check_count, listed
from texture_gafs.evaluation.baseline import on_numbers
from texture_gafs.rules import AQClassifier, RipperClassifier
from texture_gafs.rules.base import RuleClassifier
from texture_gafs.search import (
    NSGA2,
    CrossGenerational,
    Exhaustive,
    Genesis,
    Genetic,
    RandomSearch,
    Ranking,
    Sequential,
)
from texture_gafs.selection import Elimination, SubsetSelector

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
    costs: dict[str, float] | None = None
    population: int = 100
    generations: int = 40
    crisp: bool = False
    max_conditions: int | None = None
    max_rule_length: int | None = None
    component_prior: bool = False
    parsimony: float | None = None
    pdo: float | None = None
    base_score: float | None = None
    directions: dict[str, int] = field(default_factory=dict)
    keep: tuple[str, ...] = ()

    @property
    def shape(self) -> dict[str, Any]:
        """The settings of the additive model that were given."""
        settings = {name: getattr(self, name) for name in ("max_conditions", "max_rule_length", "pdo", "base_score")}
        given = {name: value for name, value in settings.items() if value is not None}
        return given | {"crisp": True} if self.crisp else given

    def __post_init__(self) -> None:
        check_count("The seed", self.seed, 0, 2**31 - 1)
        for method in self.methods:
            check_choice("A method", method, METHODS)
        for classifier in self.classifiers:
            check_choice("A classifier", classifier, CLASSIFIERS)
        for name in ("max_features", "max_evaluations", "max_rules", "max_conditions", "max_rule_length"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        if self.classifiers != ("aq",) and (self.shape or self.balanced):
            raise InputError(f"{next(iter(self.shape), 'balanced')} applies to the classifier aq only.")
        if self.classifiers != ("aq",) and self.directions:
            raise InputError("--increasing and --decreasing apply to the classifier aq only.")
        if self.max_rules is not None and "ripper" in self.classifiers:
            raise InputError("max_rules applies to AQ only, not to ripper.")


def _features_named(dataset: Dataset, given: str | Sequence[str], option: str) -> list[str]:
    """In any letter case. Several may be joined by commas, unless a feature has that very name."""
    if not given:
        return []
    features = list(dataset.final_fold().X)
    by_key = {column_key(name): name for name in features} | {name: name for name in features}
    found = []
    for text in [given] if isinstance(given, str) else given:
        for name in [text] if text in by_key else text.split(","):
            if name not in by_key and column_key(name) not in by_key:
                raise InputError(f"{option} names {name!r}, which is not among the features: {listed(features, 20)}.")
            found.append(by_key.get(name) or by_key[column_key(name)])
    return found


def make_plan(
    dataset: Dataset,
    methods: Sequence[str],
    classifiers: Sequence[str],
    weigh_costs: bool,
    *,
    increasing: str | Sequence[str] = (),
    decreasing: str | Sequence[str] = (),
    keep: str | Sequence[str] = (),
    **limits: Any,
) -> Plan:
    directions = dict.fromkeys(_features_named(dataset, increasing, "--increasing"), 1)
    for name in _features_named(dataset, decreasing, "--decreasing"):
        if directions.setdefault(name, -1) > 0:
            raise InputError(f"{name!r} cannot be both --increasing and --decreasing.")
    hints = dataset.examples.search_hints()
    if weigh_costs and hints.costs is None:
        raise InputError("--weigh-costs applies to texture features only.")
    return Plan(
        methods=_without_repeats(methods),
        classifiers=_without_repeats(classifiers),
        seed=dataset.seed,
        costs=hints.costs if weigh_costs else None,
        component_prior=hints.is_ordered,
        directions=directions,
        keep=tuple(_features_named(dataset, keep, "--keep")),
        **limits,
    )


def _without_repeats(names: str | Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(names))


def make_classifier(
    name: str, X: pd.DataFrame, max_rules: int | None = None, balanced: bool = False, **shape: Any
) -> Any:
    """With the preparation that it needs."""
    classifier = CLASSIFIERS[name]()
    if isinstance(classifier, AQClassifier):
        return classifier.set_params(max_rules=max_rules, class_weight="balanced" if balanced else None, **shape)
    if isinstance(classifier, RuleClassifier):
        return classifier
    if (X.dtypes == np.float64).all() and X.notna().all(axis=None):
        return make_pipeline(StandardScaler(), classifier) if name in ("nn", "svm") else classifier
    return on_numbers(classifier)


def papers_criterion(classifier: Any) -> Criterion:
    """The 1992 fitness or, for a classifier that has no match score, its accuracy."""
    return MatchScore() if isinstance(classifier, RuleClassifier) else EstimatorScore(parsimony=0)


class Method(NamedTuple):
    """`search` takes the plan and the number of features, and gives a search, a list of them, or None for no selection.
    In a list, None leaves the choice to the selector.

    A `criterion` of "default" or "accuracy" cross-validates; the others use one hold-out.
    """

    description: str
    search: Callable[[Plan, int], Any]
    criterion: str = "default"


def _first_tens(_: Plan, total: int) -> list[Ranking]:
    return [Ranking("order", size) for size in range(10, total + 1, 10) or range(1, total + 1)]


METHODS = {
    "all": Method("all features", lambda *_: None),
    "sbs": Method("backward selection on Euclidean separability", lambda *_: Sequential(), "separability"),
    "genesis": Method("Vafaie and De Jong's GA on one hold-out", lambda *_: Genesis(), "1992"),
    "random": Method("random subsets, at GENESIS's 1,000 trials", lambda *_: RandomSearch(1000), "1992"),
    "ga": Method("a GA on cross-validated scores, seeded by elimination", lambda *_: Genetic()),
    "elimination": Method("backward elimination on the additive model's objective", lambda *_: Elimination()),
    "auto": Method("elimination where no search could better it, and otherwise ga", lambda *_: [None]),
    "sbs-fitness": Method("backward selection on the GA's fitness", lambda *_: Sequential(), "1992"),
    "genesis-separability": Method("GENESIS on Euclidean separability", lambda *_: Genesis(), "separability"),
    "exhaustive": Method("the exact optimum of the GA's fitness", lambda *_: Exhaustive(), "1992"),
    "sfs": Method("forward selection, cross-validated", lambda *_: Sequential("forward")),
    "sffs": Method("floating forward selection, cross-validated", lambda *_: Sequential("forward", floating=True)),
    "nsga2": Method("NSGA-II on score and size, cross-validated", lambda *_: NSGA2()),
    "mutual-information": Method("the top k by mutual information", lambda *_: Ranking()),
    "relieff": Method("the top k by ReliefF", lambda *_: Ranking("relieff")),
    "top-k": Method("the first k features, k chosen on one hold-out", lambda *_: Ranking("order"), "2002"),
    "top-k-cv": Method("the first k features, k chosen by cross-validation", lambda *_: Ranking("order"), "accuracy"),
    "top-k-mean": Method("the first k features, averaged over k = 10, 20, …", _first_tens, "2002"),
    "sfbs": Method("floating backward selection on one hold-out", lambda *_: Sequential(floating=True), "2002"),
    "sun-bebis": Method(
        "Sun and Bebis's GA on one hold-out",
        lambda plan, _: CrossGenerational(plan.population, plan.generations),
        "2002",
    ),
}


def _default_criterion(classifier: Any, plan: Plan, training: TrainingSet) -> Criterion | None:
    settings: dict[str, Any] = {
        name: value for name in ("component_prior", "parsimony") if (value := getattr(plan, name))
    }
    if not settings:
        return None
    is_smooth = SmoothAccuracy.suits(Problem(training.X, training.y, classifier, []))
    return SmoothAccuracy(**settings) if is_smooth else EstimatorScore(**settings)


def method_that_ran(name: str, selector: SubsetSelector) -> str:
    if name != "auto":
        return name
    return "elimination" if isinstance(selector.search_, Elimination) else "ga"


def make_selectors(name: str, classifier: Any, plan: Plan, training: TrainingSet) -> list[SubsetSelector]:
    method = METHODS[name]
    criteria = {
        "default": _default_criterion(classifier, plan, training),
        "accuracy": EstimatorScore("accuracy", parsimony=0),
        "separability": EuclideanSeparability(),
        "1992": papers_criterion(classifier),
        "2002": AccuracyAndZeros(),
    }
    searches = method.search(plan, training.X.shape[1]) or []
    return [
        SubsetSelector(
            classifier,
            search=search,
            criterion=criteria[method.criterion],
            cv=None if method.criterion in ("default", "accuracy") else [training.hold_out],
            max_features=plan.max_features,
            keep=list(plan.keep) or None,
            max_evaluations=None if name == "exhaustive" else plan.max_evaluations,
            max_time=None if name == "exhaustive" else plan.max_time,
            costs=None if plan.costs is None else [plan.costs[name] for name in training.X],
            random_state=training.seed,
        )
        for search in (searches if isinstance(searches, list) else [searches])
    ]
