"""The stack that people glue together today, at its usual settings."""

import time
from typing import Any

import numpy as np
from scipy import stats
from skimage.feature import graycomatrix, graycoprops
from sklearn.tree import DecisionTreeClassifier

_PROPERTIES = ("contrast", "dissimilarity", "homogeneity", "ASM", "correlation", "entropy")


def tree() -> DecisionTreeClassifier:
    return DecisionTreeClassifier(random_state=0)


def _first_order(patch: np.ndarray) -> list[float]:
    values, shares = patch.ravel().astype(float), np.bincount(patch.ravel() >> 3, minlength=32) / patch.size
    moments = [values.mean(), values.std(), stats.skew(values), stats.kurtosis(values)]
    return [*moments, stats.entropy(shares, base=2), shares @ shares]


def first_order_by_hand(patch: np.ndarray) -> list[float]:
    """The same six numbers without scipy.stats, whose calls take longer than their sums."""
    centred, shares = patch.ravel() - patch.mean(), np.bincount(patch.ravel() >> 3) / patch.size
    squares, shares = centred * centred, shares[shares > 0]
    variance = squares.mean()
    shape = (squares @ centred) / patch.size / variance**1.5, (squares @ squares) / patch.size / variance**2 - 3
    return [patch.mean(), variance**0.5, *shape, -shares @ np.log2(shares), shares @ shares]


def scikit_image_features(patch: np.ndarray, first_order: Any = _first_order) -> list[float]:
    matrices = graycomatrix(patch >> 3, [1], [0, np.pi / 2], 32, symmetric=True, normed=True)
    return [*first_order(patch), *np.array([graycoprops(matrices, name)[0] for name in _PROPERTIES]).T.ravel()]


def mahotas_features(patch: np.ndarray) -> list[float]:
    """It has no way to ask for less than 13 statistics in 4 directions."""
    import mahotas

    return [*_first_order(patch), *mahotas.features.haralick(patch >> 3)[:2].ravel()]


def genetic_opt(X: np.ndarray, y: np.ndarray, cv: Any, estimator: Any, seed: int = 0) -> tuple[Any, int, float]:
    """sklearn-genetic-opt: the fitted selector, its count of distinct subsets, and its seconds."""
    from sklearn_genetic import GAFeatureSelectionCV

    selector = GAFeatureSelectionCV(
        estimator, cv=cv, scoring="accuracy", population_size=30, generations=20, verbose=False, random_state=seed
    )
    started = time.perf_counter()
    selector.fit(X, y)
    elapsed = time.perf_counter() - started
    return selector, len({tuple(features) for features in selector.cv_results_["features"]}), elapsed


def floating_search(X: np.ndarray, y: np.ndarray, cv: Any) -> tuple[Any, int, float]:
    """mlxtend's floating forward search with a tree, and the same three figures."""
    from mlxtend.feature_selection import SequentialFeatureSelector

    seen = set()

    def accuracy(model: Any, part: np.ndarray, truth: np.ndarray) -> float:
        seen.add(part.tobytes())
        return model.score(part, truth)

    started = time.perf_counter()
    selector = SequentialFeatureSelector(tree(), (1, min(X.shape[1], 15)), floating=True, scoring=accuracy, cv=cv).fit(
        X, y
    )
    return selector, len(seen) // cv.get_n_splits(), time.perf_counter() - started
