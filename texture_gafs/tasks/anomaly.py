"""Anomaly detection: learn from good parts alone, and score how far each pixel lies from them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from texture_gafs._parallel import workers_for
from texture_gafs.errors import InputError, check_count
from texture_gafs.evaluation.estimate import Estimate
from texture_gafs.image import Image
from texture_gafs.legend import BLACK, RED, Legend, LegendEntry
from texture_gafs.maps.strip import Strip
from texture_gafs.novelty import Novelty, fit_ranges, with_gaussians, with_logarithms
from texture_gafs.rules.ruleset import RuleSet
from texture_gafs.tasks.base import FitRun, LabelledData, Learnt, Review, Settings
from texture_gafs.tasks.pixel_task import PixelTask, pixel_featurizer
from texture_gafs.tasks.tuning import ANOMALY
from texture_gafs.values import as_text

if TYPE_CHECKING:
    from texture_gafs.dataset import Dataset, Fold
    from texture_gafs.datasets.pixel_sampling import PixelSample
    from texture_gafs.model import Model
    from texture_gafs.report.model_page import ModelPage

GOOD = "good"
ANOMALOUS = "departs"
NO_ACCURACY = "A model of one class has no accuracy. `predict` gives each image's score."


@dataclass(frozen=True)
class AnomalyEstimate(Estimate):
    """`accuracy` is the share of the held-out good images that score at most 1."""

    task: Literal["anomaly"] = "anomaly"


def _fit_mixture(names: list[str], values: np.ndarray, seed: int) -> Novelty:
    """A mixture of Gaussians, by k-means and then a few rounds of hard expectation-maximisation."""
    from sklearn.cluster import KMeans

    from texture_gafs.criteria.relevance import standardise

    ranges = with_logarithms(fit_ranges(names, values), values)
    scaled = ranges.scaled(values)
    n_distinct = len(np.unique(values, axis=0))
    n_components = int(np.clip(n_distinct // ANOMALY.pixels_per_component, 1, ANOMALY.max_components))
    components = KMeans(n_components, n_init=1, random_state=seed).fit_predict(standardise(scaled))
    for _ in range(ANOMALY.em_rounds):
        mixture = with_gaussians(ranges, values, components, n_components)
        log_scales = np.log(np.diagonal(mixture.whiteners, axis1=1, axis2=2)).sum(axis=1)
        surprises = [
            np.square(mixture.whitened(scaled, component)).sum(axis=1) / 2 - log_scales[component]
            for component in range(n_components)
        ]
        components = np.argmin(surprises, axis=0)
    return mixture


def _mixture(model: "Model") -> Novelty:
    assert model.novelty is not None
    return model.novelty


@dataclass(frozen=True)
class AnomalyDetection(PixelTask):
    """The model has no rules. Its `novelty` is a mixture of Gaussians, whose scores are blurred by `smoothing`."""

    kind: Literal["anomaly"] = "anomaly"
    smoothing: int = ANOMALY.smoothing

    estimate_type = AnomalyEstimate
    map_scores: ClassVar[str] = "heat"

    def __post_init__(self) -> None:
        check_count("smoothing", self.smoothing, 0, 64)

    # Fitting

    def settle(self, settings: Settings, dataset: "Dataset") -> Settings:
        refused = [*settings.given, *settings.goal.given]
        if settings.plan.methods != ("ga",):
            refused.append("method")
        if settings.plan.classifiers != ("aq",):
            refused.append("classifier")
        if refused:
            raise InputError(f"--{refused[0].replace('_', '-')} does not apply to one class.")
        return settings

    def learn(self, fold: "Fold", settings: Settings, **search: Any) -> Learnt:
        names = list(fold.X)
        step = -(-len(fold.train) // ANOMALY.max_pixels)
        mixture = _fit_mixture(names, fold.X.iloc[::step].to_numpy(float), fold.seed)
        ruleset = RuleSet(rules=(), classes=(GOOD,), feature_names=tuple(names), decision="vote", base_points=(0.0,))
        return Learnt(ruleset, self, fold.train[::step], novelty=mixture)

    def test(self, model: "Model", fold: "Fold") -> Any:
        raise InputError(NO_ACCURACY)

    def complete(self, model: "Model", fold: "Fold") -> "Model":
        return model

    def _score_image(self, model: "Model", sample: "PixelSample", position: int) -> float:
        return self._summary(model, sample.images[position])["score"]

    def assess(self, run: FitRun) -> "Model":
        """The limit is set on the good images that the final fold left out."""
        sample: PixelSample = run.fold.dataset.examples
        positions = sample.places["image"].drop(run.fold.train).unique()
        with workers_for(partial(self._score_image, run.model, sample), run.n_jobs, releases_gil=True) as workers:
            scores = np.array(list(workers.map(positions)))
        margin = 1 + 0.5 / len(scores)  # a few images show less than there is
        limit = np.quantile(scores, ANOMALY.good_share, method="higher") * margin
        images = "1 good image" if len(scores) == 1 else f"{len(scores)} good images"
        extent = "whole" if sample.labels.held_out == "images" else "in part"
        estimate = AnomalyEstimate(
            accuracy=float(np.mean(scores <= limit)),
            n_splits=1,
            unit="images",
            commonest=1.0,
            split=f"That limit was set on {images}, held out {extent}.",
        )
        mixture = replace(_mixture(run.model), limit=float(f"{max(limit, 1):.4g}"))
        return replace(run.model, novelty=mixture, estimate=estimate)

    def page(self, run: FitRun) -> "ModelPage":
        raise InputError("--report does not apply to one class.")

    # Using

    def check(self, model: "Model") -> None:
        super().check(model)
        if model.novelty is None or not model.novelty.centres or len(model.ruleset.classes) != 1:
            raise ValueError("a model of one class needs that class and its Gaussians")

    def classes(self, ruleset: RuleSet) -> tuple[Any, ...]:
        return (*ruleset.classes, ANOMALOUS)

    def map_strips(self, model: "Model", image: Any, step: int | None, n_jobs: int | None) -> Iterator[Strip]:
        from texture_gafs.maps.anomalies import anomaly_strips

        featurizer = pixel_featurizer(model)
        features = featurizer.look_up(list(_mixture(model).features))
        return anomaly_strips(
            _mixture(model), features, self.smoothing, featurizer.checked(image, model.needed), n_jobs
        )

    def stored_scores(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def _summary(self, model: "Model", image: Image) -> dict[str, Any]:
        """The highest score, and where it is."""
        peak = 0.0
        place = ""
        top = 0
        for strip in model.map_strips(image):
            if strip.scores.max() > peak:
                peak = float(strip.scores.max())
                row, column = np.unravel_index(strip.scores.argmax(), strip.labels.shape)
                place = f"the surroundings of x {column}, y {top + row}"
            top += len(strip.labels)
        is_anomalous = peak > 1
        return {
            "prediction": model.classes[1 if is_anomalous else 0],
            "score": peak,
            "unfamiliar": is_anomalous,
            "out_of_range": place if is_anomalous else "",
        }

    def evaluate(self, model: "Model", data: LabelledData) -> Estimate:
        raise InputError(NO_ACCURACY)

    def review(self, model: "Model", data: LabelledData) -> Review:
        raise InputError(NO_ACCURACY)

    # Describing

    def legend_of(self, ruleset: RuleSet) -> Legend:
        return Legend(
            (LegendEntry(as_text(ruleset.classes[0]), BLACK), LegendEntry(ANOMALOUS, RED)), has_background=True
        )

    def features_shown(self, model: "Model") -> list[str]:
        return model.needed

    def describe(self, model: "Model") -> list[str]:
        lines = ["A score above 1 marks an anomaly: it departs from the good parts."]
        return lines if model.estimate is None else [*lines, model.estimate.split]

    def describe_as_html(self, model: "Model") -> tuple[list[str], str]:
        return str(model).splitlines(), ""

    def exported_rules(self, model: "Model") -> RuleSet:
        raise InputError("A model of one class has no rules to export.")
