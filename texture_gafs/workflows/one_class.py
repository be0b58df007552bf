"""From good parts alone to a model of what departs from them."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.cluster import KMeans

from texture_gafs._parallel import workers_for
from texture_gafs.criteria.relevance import standardise
from texture_gafs.estimate import Estimate
from texture_gafs.familiar import familiar_ranges, with_gaussians, with_logarithms
from texture_gafs.model import Model
from texture_gafs.rules import RuleSet
from texture_gafs.workflows.dataset import Dataset

_KINDS_OF_SURFACE, _ROUNDS, _MOST_PIXELS = 12, 4, 60_000
_SMOOTHING = 2
_GOOD_SHARE = 0.95  # of held-out good images, which score at most 1


def fit_one_class(dataset: Dataset, n_jobs: int | None) -> Model:
    """A mixture of Gaussians over the pixels' features. Its limit comes from good images that it has not seen."""
    source: Any = dataset.examples.source
    (train, test), scenes, names = dataset.examples.splits[0], source.scenes, list(source.X)
    values = source.X.to_numpy(float)[train[:: -(-len(train) // _MOST_PIXELS)]]
    ranges = with_logarithms(familiar_ranges(names, values, 0.5), values)
    n_kinds = int(np.clip(len(np.unique(values, axis=0)) // 1000, 1, _KINDS_OF_SURFACE))
    scaled = ranges.scaled(values)
    kinds = KMeans(n_kinds, n_init=1, random_state=dataset.reading.seed).fit_predict(standardise(scaled))
    for _ in range(_ROUNDS):
        familiar = with_gaussians(ranges, values, kinds, n_kinds)
        sizes = np.log(np.diagonal(familiar.whiteners, axis1=1, axis2=2)).sum(axis=1)
        kinds = np.argmin(
            [np.square(familiar.whitened(scaled, kind)).sum(axis=1) / 2 - sizes[kind] for kind in range(n_kinds)],
            axis=0,
        )
    ruleset = RuleSet((), ("good",), tuple(names), "vote", (0.0,))
    model = Model(ruleset, replace(scenes.input, smoothing=_SMOOTHING), familiar=familiar)
    positions = source.places["image"].iloc[test].unique()
    with workers_for(
        lambda position: model.columns([scenes.images[position]])["score"][0], n_jobs, releases_gil=True
    ) as workers:
        scores = np.array(list(workers.map(positions)))
    limit = np.quantile(scores, _GOOD_SHARE, method="higher") * (1 + 0.5 / len(scores))  # a few show less than there is
    how = (
        f"That limit was set on {len(scores)} good image{'s' * (len(scores) > 1)}, held out "
        f"{'whole' if scenes.parts_are == 'images' else 'in part'}."
    )
    estimate = Estimate(float(np.mean(scores <= limit)), 0.0, 1, "images", 1.0, {}, split=how)
    return replace(model, familiar=replace(familiar, limit=float(f"{max(limit, 1):.4g}")), estimate=estimate)
