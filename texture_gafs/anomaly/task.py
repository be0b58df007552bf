"""Anomaly detection: learn from good parts alone, and score how far each pixel lies from them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from texture_gafs.anomaly.normality import Normality
from texture_gafs.anomaly.scoring import ANOMALOUS, GOOD, AnomalyEstimate, pixel_counts, score_images
from texture_gafs.datatypes.image import Image
from texture_gafs.datatypes.legend import BLACK, RED, Legend, LegendEntry
from texture_gafs.errors import InputError, check_count
from texture_gafs.evaluation.estimate import Estimate
from texture_gafs.evaluation.labelled_data import LabelledData
from texture_gafs.features.featurizers import ImageError
from texture_gafs.fitted_model import AnyModel, FittedModel, Review
from texture_gafs.maps.strip import Strip
from texture_gafs.rules.ruleset.ruleset import RuleSet
from texture_gafs.tasks.base import FitRun, Learnt, Settings
from texture_gafs.tasks.pixel_task import PixelTask, pixel_featurizer
from texture_gafs.utils.formatting import as_text, counted

if TYPE_CHECKING:
    from texture_gafs.anomaly.good_parts import GoodParts
    from texture_gafs.anomaly.heat_maps import CellScores
    from texture_gafs.anomaly.page import AnomalyPage
    from texture_gafs.dataset import Dataset, Fold

_NO_ACCURACY = "A model of one class has no accuracy."
_SIZE_TOLERANCE = 0.2


@dataclass(frozen=True)
class AnomalyDetection(PixelTask):
    """The model has no rules. A cell's score is its highest at any of the `resolutions`, over the `limit`.

    Attributes
    ----------
    false_alarms : the share of good images that the limit was set to flag
    n_held_out, passed : how many held-out images or parts set it, and the share of them that it passes
    is_masked, size : whether the good images had masks, and their height and width if they were aligned
    smoothing : a model of format 2 has no resolutions. Its `novelty` is a mixture of Gaussians, blurred by this.
    """

    kind: Literal["anomaly"] = "anomaly"
    resolutions: tuple[Normality, ...] = ()
    limit: float = 1.0
    false_alarms: float = 0.05
    n_held_out: int = 0
    passed: float = 1.0
    is_masked: bool = False
    size: tuple[int, int] | None = None
    smoothing: int = 2

    estimate_type = AnomalyEstimate
    map_scores: ClassVar[str] = "heat"

    def __post_init__(self) -> None:
        check_count("smoothing", self.smoothing, 0, 64)
        if not 0 < self.false_alarms <= 0.5:
            raise InputError(
                f"--false-alarms must be a share above 0 and at most 0.5, such as 0.05; got {self.false_alarms:g}."
            )
        if not self.limit > 0:
            raise InputError("The limit must be above 0.")

    # Fitting

    def settle(self, settings: Settings, dataset: "Dataset") -> Settings:
        refused = [name for name in (*settings.given, *settings.goal.given) if name != "report"]
        if settings.plan.methods not in (("auto",), ("ga",)):
            refused.append("method")
        if settings.plan.classifiers != ("aq",):
            refused.append("classifier")
        if refused:
            raise InputError(f"--{refused[0].replace('_', '-')} does not apply to one class.")
        return settings

    def learn(self, fold: "Fold", settings: Settings, **search: Any) -> Learnt:
        from texture_gafs.anomaly.learning import AnomalyLearner

        parts: GoodParts = fold.dataset.examples
        learner = AnomalyLearner(parts.images, parts.folds, parts.defects, fold.seed, search.get("n_jobs"))
        found = learner.fit(parts.candidates, self.false_alarms)
        if found is None:
            raise InputError(f"{fold.dataset.description}: too few pixels count to learn from.")
        names = tuple(dict.fromkeys(name for each in found.resolutions for name in each.features))
        ruleset = RuleSet(rules=(), classes=(GOOD,), feature_names=names, decision="vote", base_points=(0.0,))
        passed = float(np.mean(found.scores <= found.limit))
        task = replace(
            self, resolutions=found.resolutions, limit=found.limit, n_held_out=len(found.scores), passed=passed
        )
        if any(each.is_aligned for each in found.resolutions):
            task = replace(task, size=parts.images[0].size)
        return Learnt(ruleset, task, fold.train)

    def test(self, model: FittedModel, fold: "Fold") -> Any:
        raise InputError(_NO_ACCURACY)

    def complete(self, model: AnyModel, fold: "Fold") -> AnyModel:
        return model

    def assess(self, run: FitRun[AnyModel]) -> AnyModel:
        parts: GoodParts = run.fold.dataset.examples
        held_out = (
            counted(self.n_held_out, "held-out good image") if parts.folds.any() else "held-out parts of the images"
        )
        split = f"The limit was set on {held_out}, to flag {100 * self.false_alarms:g}% of new good ones."
        if self.false_alarms * (self.n_held_out + 1) < 1 or not parts.folds.any():
            needed = int(np.ceil(1 / self.false_alarms)) - 1
            split += f" That is an extrapolation, as it takes {needed} different parts to show it."
        estimate = AnomalyEstimate(accuracy=self.passed, n_splits=1, unit="images", commonest=1.0, split=split)
        return replace(run.model, estimate=estimate)

    def page(self, run: FitRun) -> "AnomalyPage":
        from texture_gafs.anomaly.page import AnomalyPage

        images = run.fold.dataset.examples.images
        scores = run.model.columns(images)["score"]
        return AnomalyPage(
            model=run.model,
            title=run.fold.dataset.description,
            scores=scores,
            is_defective=np.zeros(len(scores), bool),
            view=lambda position: (images.sources[position].name, images[position]),
        )

    # Using

    def check(self, model: FittedModel) -> None:
        super().check(model)
        has_mixture = model.novelty is not None and model.novelty.centres
        if not (self.resolutions or has_mixture) or len(model.ruleset.classes) != 1:
            raise ValueError("a model of one class needs that class and what its good parts look like")
        pixel_featurizer(model).restrict(self.features_shown(model))

    def classes(self, ruleset: RuleSet) -> tuple[Any, ...]:
        return (*ruleset.classes, ANOMALOUS)

    def _cell_scores(self, image: Image) -> list["CellScores"]:
        from texture_gafs.anomaly.heat_maps import CellScores

        found = [CellScores.of(image, each, self.limit) for each in self.resolutions]
        if all(np.isnan(each.cells[..., 0]).all() for each in found):
            raise InputError("too few of its pixels count for any spot to be judged.")
        return found

    def _checked(self, model: FittedModel, image: Any) -> Image:
        checked = pixel_featurizer(model).checked(image, self.features_shown(model))
        if self.is_masked and checked.valid is None:
            raise InputError("this model was fitted on masked images, so give their masks.")
        if self.size is not None and not np.allclose(checked.size, self.size, rtol=_SIZE_TOLERANCE):
            sizes = [f"{width}×{height}" for height, width in (checked.size, self.size)]
            raise InputError(f"it has {sizes[0]} pixels, but the model learnt from aligned parts of {sizes[1]}.")
        return checked

    def map_strips(self, model: FittedModel, image: Any, step: int | None, n_jobs: int | None) -> Iterator[Strip]:
        from texture_gafs.anomaly.heat_maps import heat_strips
        from texture_gafs.anomaly.mixture_scores import mixture_strips

        image = self._checked(model, image)
        if model.novelty is None:
            return heat_strips(self._cell_scores(image), image)
        features = pixel_featurizer(model).look_up(list(model.novelty.features))
        return mixture_strips(model.novelty, features, self.smoothing, image, n_jobs)

    def stored_scores(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def _peak_of_mixture(self, model: FittedModel, image: Image) -> tuple[float, str]:
        peak = 0.0
        place = ""
        top = 0
        for strip in model.map_strips(image):
            if strip.scores.max() > peak:
                peak = float(strip.scores.max())
                row, column = np.unravel_index(strip.scores.argmax(), strip.labels.shape)
                place = f"the surroundings of x {column}, y {top + row}"
            top += len(strip.labels)
        return peak, place

    def _summary_names(self, model: FittedModel) -> list[str]:
        return ["prediction", "score", "unfamiliar", "out_of_range"]

    def _summary(self, model: FittedModel, image: Image) -> dict[str, Any]:
        """The highest score and, if it is above 1, where and why."""
        if model.novelty is None:
            worst = max(self._cell_scores(self._checked(model, image)), key=lambda each: each.peak)
            peak = worst.peak
            reason = worst.reason() if peak > 1 else ""
        else:
            peak, reason = self._peak_of_mixture(model, image)
        is_anomalous = peak > 1
        return {
            "prediction": model.classes[1 if is_anomalous else 0],
            "score": peak,
            "unfamiliar": is_anomalous,
            "out_of_range": reason if is_anomalous else "",
        }

    def _measure(self, model: FittedModel, data: LabelledData) -> tuple[np.ndarray, np.ndarray, Estimate]:
        """Each image's score and whether it is defective, and the figures. A label is a class, or a mask of defects."""
        scores = []
        is_defective = []
        pixels = []
        for position, (image, truth) in enumerate(zip(self._images(model, data.X), data.y, strict=True)):
            try:
                scores.append(self._summary(model, image)["score"])
                if np.ndim(truth) and np.shape(truth) != image.size:
                    raise InputError("its mask must have its size.")
            except InputError as error:
                raise ImageError(position, str(error)) from error
            if np.ndim(truth):
                heat = np.concatenate([strip.scores[0] for strip in model.map_strips(image)])
                counts = np.ones(image.size, bool) if image.valid is None else image.valid
                pixels.append(pixel_counts(heat[counts], np.asarray(truth)[counts] > 0))
            is_defective.append(truth != model.classes[0] if isinstance(truth, str) else np.any(np.greater(truth, 0)))
        found = np.array(scores), np.array(is_defective, bool)
        return *found, score_images(*found, data.design, np.array(pixels) if len(pixels) == len(scores) else None)

    def evaluate(self, model: FittedModel, data: LabelledData) -> Estimate:
        return self._measure(model, data)[2]

    def review(self, model: AnyModel, data: LabelledData) -> Review[AnyModel]:
        scores, is_defective, estimate = self._measure(model, data)
        measured = replace(model, ruleset=replace(model.ruleset, is_counted=True), estimate=estimate)

        def page() -> "AnomalyPage":
            from texture_gafs.anomaly.page import AnomalyPage

            return AnomalyPage(measured, data.title, scores, is_defective, lambda row: (data.name(row), data.X[row]))

        return Review(measured, has_counts=False, unfamiliar=None, page=page)

    # Describing

    def legend_of(self, ruleset: RuleSet) -> Legend:
        return Legend(
            (LegendEntry(as_text(ruleset.classes[0]), BLACK), LegendEntry(ANOMALOUS, RED)), has_background=True
        )

    def features_shown(self, model: FittedModel) -> list[str]:
        return list(dict.fromkeys(name for each in self.resolutions for name in each.features)) or model.needed

    def describe(self, model: FittedModel) -> list[str]:
        lines = ["A score above 1 marks an anomaly: it departs from the good parts."]
        if any(each.is_aligned for each in self.resolutions):
            lines.append("The parts are aligned, so each place is compared with the same place in them.")
        return lines if model.estimate is None or not model.estimate.split else [*lines, model.estimate.split]

    def describe_as_html(self, model: FittedModel) -> tuple[list[str], str]:
        return str(model).splitlines(), ""

    def exported_rules(self, model: FittedModel) -> RuleSet:
        raise InputError("A model of one class has no rules to export.")
