"""Sun and Bebis's gender study: python experiments/sun_bebis.py FOLDER {classifiers,published,splits}

FOLDER has a subfolder of aligned images for each class. Every split gives 3/4 of them to PCA and training,
1/8 to the published methods' validation, and 1/8 to the test.
"""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold, train_test_split

from texture_gafs import EigenFeatures, SubsetSelector, workflows
from texture_gafs.criteria import AccuracyAndZeros, EstimatorScore, SmoothAccuracy
from texture_gafs.evaluation import make_classifier, paired_interval
from texture_gafs.search import CrossGenerational, Ranking, Sequential

CLASSIFIERS = ("svm", "svm-unscaled", "bayes", "lda", "nn", "aq")
FLOATED = {"svm": 250, "lda": 50, "nn": 50}  # components offered to SFBS, which scores their square; otherwise 100
BASELINE = "top-k by cross-validation"


def published_searches(study: str, classifier: str) -> Iterator[tuple[str, Any, int]]:
    """Each search's name, its settings, and how many of the components it is offered."""
    sizes = (2000, 200) if study == "published" else (100, 40)
    if study != "published":
        yield "top-k by validation", Ranking("order"), 250
        yield "SFBS", Sequential(floating=True), 100 if study == "splits" else FLOATED.get(classifier, 100)
    for reading in ("individual", "bit") if classifier.startswith("svm") else ("individual",):
        yield f"published GA, mutation per {reading}", CrossGenerational(*sizes, mutate_per=reading), 250


def tuned(svm: Any, n_features: int, seed: int) -> Any:
    """On folds of the training images, by a score that moves smoothly."""
    grid = {"svc__C": [1, 3, 10], "svc__gamma": np.array([0.125, 0.25, 0.5, 1]) / n_features}
    return GridSearchCV(
        svm, grid, scoring="roc_auc", cv=RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=seed)
    )


def run(
    images: np.ndarray, y: np.ndarray, study: str, name: str, seed: int, skips_published: bool
) -> list[dict[str, Any]]:
    warnings.simplefilter("ignore", ConvergenceWarning)  # the network's iterations are capped on purpose
    train, rest = train_test_split(np.arange(len(y)), test_size=0.25, stratify=y, random_state=seed)
    validation, test = train_test_split(rest, test_size=0.5, stratify=y[rest], random_state=seed)
    eigen = EigenFeatures(250).fit(images[train])
    X = eigen.transform(images)
    classifier = make_classifier(name, pd.DataFrame(X))

    def judge(method: str, chosen: Any, own_error: float = np.nan, model: Any = classifier) -> dict[str, Any]:
        error = np.mean(clone(model).fit(X[train][:, chosen], y[train]).predict(X[test][:, chosen]) != y[test])
        variance = eigen.explained_variance_ratio_[chosen].sum()
        figures = {"test error %": 100 * error, "validation error %": 100 * own_error, "variance %": 100 * variance}
        return {"classifier": name, "method": method, "seed": seed, "components": len(chosen), **figures}

    rows = [judge("top-k, mean over k", range(k)) for k in range(10, X.shape[1] + 1, 10)]
    seen = np.concatenate([train, validation])
    hold_out = [(np.arange(len(train)), np.arange(len(train), len(seen)))]
    for method, search, offered in () if skips_published else published_searches(study, name):
        selector = SubsetSelector(
            classifier, search=search, criterion=AccuracyAndZeros(), cv=hold_out, random_state=seed
        )
        best = selector.fit(X[seen, :offered], y[seen]).result_.best
        rows.append(judge(method, list(best.features), 1 - best.score))
    prior = (EstimatorScore if name in ("bayes", "lda", "nn") else SmoothAccuracy)(component_prior=True)
    cross_validated: dict[str, dict[str, Any]] = {
        BASELINE: {"search": Ranking("order"), "criterion": EstimatorScore(parsimony=0)},
        "default selector": {"criterion": prior, "max_evaluations": 500 if name == "nn" else None},
    }
    if study == "splits":
        cross_validated["default selector, with no prior"] = {}
    for method, settings in cross_validated.items() if study != "published" else ():
        selector = SubsetSelector(classifier, random_state=seed, **settings).fit(X[train], y[train])
        rows.append(judge(method, chosen := list(selector.result_.best.features)))
        if study == "splits" and name == "svm":
            rows.append(judge(f"{method}, C and gamma tuned", chosen, model=tuned(classifier, len(chosen), seed)))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "study",
        choices=("classifiers", "published", "splits"),
        help="each classifier on 3 splits; the SVM at the published budget on 3; or the SVM on 30",
    )
    parser.add_argument("--classifier", choices=CLASSIFIERS, default="svm", help="for the last two studies")
    parser.add_argument("--splits", type=int)
    parser.add_argument("--skip-published", action="store_true", help="leave out the searches on one hold-out")
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    sample, study = workflows.load(arguments.folder, features="eigen"), arguments.study
    seeds = range(arguments.splits or (30 if study == "splits" else 3))
    names = CLASSIFIERS if study == "classifiers" else (arguments.classifier,)
    runs = Parallel(arguments.jobs)(
        delayed(run)(sample.X, sample.y, study, name, seed, arguments.skip_published)
        for name in names
        for seed in seeds
    )
    by_split = (
        pd.DataFrame(row for rows in runs for row in rows).groupby(["classifier", "method", "seed"], sort=False).mean()
    )
    print(by_split.groupby(["classifier", "method"], sort=False).mean().round(1).to_string())
    if study == "splits":
        by_split = by_split.sort_index()
        errors = by_split.loc[names[0], "test error %"].unstack("method")
        for method in errors.columns.drop(BASELINE) if len(errors) > 1 else ():
            low, high = paired_interval(errors[method] - errors[BASELINE], 1 / 6)
            print(f"{method}, less {BASELINE}: 95% interval {low:+.1f} to {high:+.1f}")
        print(
            "Most components that the default kept:", by_split.loc[(names[0], "default selector"), "components"].max()
        )


if __name__ == "__main__":
    main()
