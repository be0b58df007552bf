import numpy as np
from sklearn.datasets import make_classification

from texture_gafs.selection import relevant_features, stand_ins


def test_the_relevant_set_holds_the_informative_and_the_redundant():
    X, y = make_classification(
        1500, 100, n_informative=5, n_redundant=10, n_clusters_per_class=8, class_sep=2, shuffle=False, random_state=0
    )
    is_relevant = relevant_features(X, y)["relevant"].to_numpy()
    assert is_relevant[:15].sum() >= 14 and not is_relevant[15:].any()


def test_on_noise_it_is_empty_19_times_in_20():
    noises = (np.random.default_rng(seed).normal(size=(80, 20)) for seed in range(100))
    assert sum(relevant_features(noise, np.arange(80) % 2)["relevant"].any() for noise in noises) <= 5


def test_a_stand_in_carries_the_same_information(parts):
    X = parts.iloc[:, :3].assign(kelvin=np.log(parts.heat + 273), symbol=parts.metal.str[:2])
    assert stand_ins(X, ["heat", "metal", "noise"]) == {"heat": {"kelvin": 1}, "metal": {"symbol": 1}, "noise": {}}
    assert relevant_features(X, parts.verdict)["relevant"].tolist() == [True, True, False, True, True]


def test_a_strong_feature_makes_no_other_seem_relevant():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 4))
    assert relevant_features(X, X[:, 0] + 0.3 * rng.normal(size=1000))["relevant"].tolist() == [1, 0, 0, 0]


def test_a_feature_that_bears_only_on_the_censoring_is_not_relevant():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 3))
    times, ends = rng.exponential(size=(2, 600)) * np.exp([0.4 * X[:, 0], 1.5 * X[:, 1]])
    y = np.rec.fromarrays([times < ends, np.minimum(times, ends)])
    assert relevant_features(X, y)["relevant"].tolist() == [1, 0, 0]
