"""Speed as ratios to the peers, on data that the dependencies ship: python -m benchmarks.speed"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import psutil
import skimage.data
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC

from benchmarks import data, peers
from benchmarks.measuring import duration, in_new_process, peak_megabytes, print_table, seconds
from texture_gafs import AQClassifier, EigenFeatures, SubsetSelector, TextureFeatures, workflows
from texture_gafs.criteria import EstimatorScore, MatchScore, Problem
from texture_gafs.features import feature_names
from texture_gafs.search import Exhaustive, Genetic


class Row(NamedTuple):
    """`floor` is a count of operations, what they are, and how many the processor could do in a cycle."""

    work: str
    ours: float
    peer_name: str
    peer: float
    megabytes: float
    floor: tuple[float, str, int] | None = None


def _each(function: Callable[[Any], Any], items: Any, repeats: int = 3) -> float:
    return seconds(lambda: [function(item) for item in items], repeats) / len(items)


def features() -> list[Row]:
    patches, _ = data.patches(20_000)
    extractor = TextureFeatures().fit(patches)
    ours, peak = seconds(lambda: extractor.transform(patches)) / len(patches), peak_megabytes()
    by_hand = partial(peers.scikit_image_features, first_order=peers.first_order_by_hand)
    work, floor = "18 features of a 30×30 patch", (900 + 2 * 870, "pixels and pairs counted", 1)
    return [
        Row(work, ours, "scikit-image loop", _each(peers.scikit_image_features, patches[:500]), peak, floor),
        Row(work, ours, "the same, with NumPy for scipy.stats", _each(by_hand, patches[:500]), peak),
        Row(work, ours, "mahotas loop", _each(peers.mahotas_features, patches[:500]), peak),
    ]


def radiomics() -> list[Row]:
    """Nyxus gives each direction's statistics as well as their mean, and a few more of them."""
    from nyxus import Nyxus

    names, rows = [name for name in feature_names("ibsi") if not name.startswith(("glszm", "ng"))], []
    peer = Nyxus(["*ALL_GLCM*", "*ALL_GLRLM*"], coarse_gray_depth=32, n_feature_calc_threads=1)
    for side, count in ((30, 200), (500, 4)):
        images = np.array([skimage.data.gravel()[top : top + side, :side] for top in range(count)])
        extractor, given = (
            TextureFeatures(names).fit(images),
            (images.astype(np.uint32) + 1, np.ones(images.shape, np.uint32)),
        )
        ours, theirs = (
            seconds(job) / count for job in (partial(extractor.transform, images), partial(peer.featurize, *given))
        )
        rows.append(Row(f"co-occurrence and run lengths of {side}×{side}", ours, "Nyxus", theirs, peak_megabytes()))
    return rows


def dense_map() -> list[Row]:
    image = np.block([[getattr(skimage.data, name)() for name in ("brick", "grass", "gravel", "moon")]] * 4)
    extractor = TextureFeatures().fit([image])
    ours, peak = seconds(lambda: extractor.map(image), 2) / (2048 - 29) ** 2, peak_megabytes()
    peer, floor = _each(peers.scikit_image_features, data.patches(500)[0]), (2 * (30 + 30 + 29), "counts updated", 1)
    return [Row("a window of a dense map, 2,048²", ours, "scikit-image loop", peer, peak, floor)]


def one_subset() -> list[Row]:
    X, y, (train, validation) = data.halves(workflows.load())
    masks = np.random.default_rng(0).random((1000, 18)) < 0.5
    labels = np.unique(y, return_inverse=True)[1]

    def ours(learner: AQClassifier) -> float:
        scorer = MatchScore().bind(Problem(X, y, learner, [(train, validation)]))
        return seconds(lambda: scorer(masks)) / len(masks)

    def by_tree(mask: np.ndarray) -> float:
        return peers.tree().fit(X[train][:, mask], labels[train]).score(X[validation][:, mask], labels[validation])

    tolerant, classic, peak = ours(AQClassifier()), ours(AQClassifier("classic")), peak_megabytes()
    work, tree = "a subset covered and scored, 400 + 400 rows", _each(by_tree, masks[:200])
    return [
        Row(work, tolerant, "scikit-learn tree", tree, peak),
        Row("the same, classic AQ15", classic, "scikit-learn tree", tree, peak),
    ]


def svm_subset() -> list[Row]:
    patches, y = data.patches(350, ("brick", "gravel"))
    X, rows = EigenFeatures().fit(patches[:300]).transform(patches), []
    X /= X[:300].std(axis=0)
    scorer = EstimatorScore().bind(Problem(X, y, SVC(), [(np.arange(300), np.arange(300, 350))]))
    for size in (20, 125):
        masks = np.random.default_rng(0).permuted(np.tile(np.arange(250) < size, (100, 1)), axis=1)
        ours = seconds(partial(scorer, masks)) / len(masks)
        peer = _each(lambda mask: SVC().fit(X[:300, mask], y[:300]).score(X[300:, mask], y[300:]), masks)
        floor = 300 * 350 * size, "squared differences", 8
        rows.append(Row(f"an SVM on {size} components, 300 + 50 rows", ours, "SVC", peer, peak_megabytes(), floor))
    return rows


def whole_search() -> list[Row]:
    (X, y), cv = load_breast_cancer(return_X_y=True), StratifiedKFold(3, shuffle=True, random_state=0)
    _, count, peer = peers.genetic_opt(X, y, cv, peers.tree())

    def ours(estimator: Any, repeats: int) -> float:
        selector = SubsetSelector(
            estimator, search=Genetic(patience=None), cv=cv, max_evaluations=count, random_state=0
        )
        elapsed = seconds(lambda: selector.fit(X, y), repeats)
        assert selector.result_.n_evaluated == count
        return elapsed

    with_rules, with_tree, peak = ours(None, 3), ours(peers.tree(), 1), peak_megabytes()
    _, floated, floating = peers.floating_search(X, y, cv)
    work = f"a search of {count} subsets, 3 folds"
    return [
        Row(f"{work}, AQ", with_rules, "sklearn-genetic-opt, tree", peer, peak),
        Row(f"{work}, AQ", with_rules, "mlxtend floating, tree, for as many", floating * count / floated, peak),
        Row(f"{work}, tree", with_tree, "sklearn-genetic-opt, tree", peer, peak),
    ]


def two_threads() -> list[Row]:
    patches, _ = data.patches(100_000)
    X, y, split = data.halves(workflows.load())
    extractor = TextureFeatures().fit(patches)
    search = SubsetSelector(search=Exhaustive(), criterion=MatchScore(), cv=[split], random_state=0)
    jobs = {
        "100,000 patches, two threads": (lambda n: extractor.set_params(n_jobs=n).transform(patches), 20),
        "all 262,143 subsets, two threads": (lambda n: search.set_params(n_jobs=n).fit(X, y), 3),
    }
    rows = []
    for name, (job, runs) in jobs.items():
        # In turns, so that a slow spell of the machine falls on both.
        two, one = np.min([[seconds(partial(job, n_jobs), 1) for n_jobs in (2, 1)] for _ in range(runs)], axis=0)
        rows.append(Row(name, two, "one thread", one, peak_megabytes()))
    return rows


def _quietly(job: Callable[[], Any]) -> Any:
    with warnings.catch_warnings(action="ignore"):  # the peers' deprecations
        return job()


def main() -> None:
    jobs = features, radiomics, dense_map, one_subset, svm_subset, whole_search, two_threads
    rows = [row for job in jobs for row in in_new_process(_quietly, job)]
    print_table(
        ("Work", "Ours", "Peer", "Peer's time", "Ratio", "Peak MB"),
        (
            (
                row.work,
                duration(row.ours),
                row.peer_name,
                duration(row.peer),
                f"{row.peer / row.ours:,.1f}×",
                f"{row.megabytes:.0f}",
            )
            for row in rows
        ),
    )
    hertz = 1e6 * psutil.cpu_freq().current
    floors = [(row, *row.floor) for row in rows if row.floor]
    print_table(
        ("Kernel", "Operations", "At best, a cycle", f"Floor at {hertz / 1e9:.1f} GHz", "Ours ÷ floor"),
        (
            (
                row.work,
                f"{count:,.0f} {what}",
                rate,
                duration(least := count / rate / hertz),
                f"{row.ours / least:.1f}",
            )
            for row, count, what, rate in floors
        ),
    )


if __name__ == "__main__":
    main()
