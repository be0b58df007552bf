"""Give every pixel a class, and score that by intersection over union."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

import numpy as np

from texture_gafs import evaluation
from texture_gafs.datatypes.image import Image
from texture_gafs.datatypes.legend import Legend
from texture_gafs.errors import InputError, check_count
from texture_gafs.evaluation.estimate import Estimate
from texture_gafs.evaluation.intervals import Figures, RestsOn, with_intervals
from texture_gafs.evaluation.labelled_data import LabelledData
from texture_gafs.features.featurizers import ImageError
from texture_gafs.fitted_model import AnyModel, FittedModel, Review
from texture_gafs.maps.areas import areas
from texture_gafs.maps.strip import Strip
from texture_gafs.rules.ruleset.ruleset import RuleSet
from texture_gafs.segmentation.constants import PIXELS
from texture_gafs.stats.metrics import class_metrics, mean_of_defined, pixel_confusion
from texture_gafs.stats.novelty import Novelty, fit_ranges
from texture_gafs.stats.sample_design import SampleDesign, Support
from texture_gafs.tasks.base import FitRun, Learnt, Settings
from texture_gafs.tasks.pixel_task import PixelTask, pixel_featurizer
from texture_gafs.tasks.row_task import with_bank_costs
from texture_gafs.utils.formatting import as_text

if TYPE_CHECKING:
    from texture_gafs.dataset import Dataset, Fold
    from texture_gafs.report.model_page import ModelPage
    from texture_gafs.segmentation.pixel_sample import PixelSample


@dataclass(frozen=True)
class SegmentationEstimate(Estimate):
    task: Literal["segmentation"] = "segmentation"

    name: ClassVar[str] = "iou"


class FoldResult(NamedTuple):
    """A confusion matrix for each of the held-out parts."""

    confusions: np.ndarray
    parts: np.ndarray
    features: list[str]


def score_pixels(confusions: np.ndarray, legend: Legend, blocks: np.ndarray) -> Estimate:
    """From a confusion matrix for each image, or part of one. The means leave out a background."""

    def measure(weights: np.ndarray) -> Figures:
        by_class = class_metrics(np.tensordot(weights, confusions, 1))
        figures: Figures = {}
        for name in ("iou", "dice"):  # with no object, and none found, the map is perfect
            figures[None, name] = np.nan_to_num(mean_of_defined(by_class[name][legend.objects]), nan=1.0)
        for label in range(len(legend.entries)):
            figures |= {(label, name): values[label] for name, values in by_class.items()}
        return figures

    def support_of(pixels: np.ndarray) -> Support:
        return Support(float(pixels.sum()), len(np.unique(blocks[pixels > 0])))

    true = confusions.sum(axis=2).T
    predicted = confusions.sum(axis=1).T
    behind = {"iou": true + predicted, "dice": true + predicted, "precision": predicted, "recall": true}
    rests_on: RestsOn = {}
    for name, pixels in behind.items():
        supports = list(map(support_of, pixels))
        rests_on |= {(label, name): [own] for label, own in enumerate(supports)}
        rests_on[None, name] = supports[legend.objects]
    figures = with_intervals(measure, SampleDesign.of(blocks), rests_on)
    return SegmentationEstimate.of_classes(figures, confusions.sum(axis=0), legend.names, "pixels")


@dataclass(frozen=True, kw_only=True)
class Segmentation(PixelTask):
    """Probabilities are blurred by `smoothing`, and objects of under `least_size` pixels become background.

    `scenes` is what the blocks of the training images looked like, by which a strange picture is known.
    """

    kind: Literal["segmentation"] = "segmentation"
    legend: Legend
    smoothing: int = 0
    least_size: int = 0
    scenes: Novelty | None = None

    estimate_type = SegmentationEstimate

    def __post_init__(self) -> None:
        check_count("smoothing", self.smoothing, 0, 64)
        check_count("least_size", self.least_size, 0, 1024)

    def comparison_notes(self) -> list[str]:
        return ["These figures are of a sample that favours rare and hard pixels. `fit` gives the IoU of whole images."]

    # Fitting

    def settle(self, settings: Settings, dataset: "Dataset") -> Settings:
        if settings.plan.classifiers != ("aq",) or settings.plan.balanced:
            raise InputError("Pixels are learnt by the classifier aq, without --balanced.")
        if settings.goal.moves_threshold or settings.goal.metric not in (None, "iou"):
            raise InputError("A model of pixels aims at IoU, so --metric, --cost and required rates do not apply.")
        plan = with_bank_costs(settings, dataset).plan
        plan = replace(
            plan,
            parsimony=PIXELS.parsimony,
            max_features=plan.max_features or PIXELS.max_features,
            max_evaluations=plan.max_evaluations or PIXELS.max_evaluations,
        )
        return replace(settings, plan=plan)

    def learn(self, fold: "Fold", settings: Settings, **search: Any) -> Learnt:
        from texture_gafs.segmentation.learning import PixelLearner

        learner = PixelLearner(fold, settings.plan, self.legend).fit(**search)
        task = replace(self, smoothing=learner.postprocessing.smoothing, least_size=learner.postprocessing.least_size)
        return Learnt(learner.ruleset, task, learner.rows, learner.is_interrupted, method=learner.method)

    def test(self, model: FittedModel, fold: "Fold") -> FoldResult:
        import pandas as pd

        sample: PixelSample = fold.dataset.examples
        confusions = []
        parts = []
        for position, truth in sample.labels_around(fold.test):
            labels = model.map(sample.images[position])
            part_of = sample.labels.parts(position)
            for part in pd.unique(part_of[truth >= 0]):
                confusions.append(pixel_confusion(np.where(part_of == part, truth, -1), labels, len(model.classes)))
                parts.append(part)
        return FoldResult(np.array(confusions), np.array(parts), model.ruleset.features_used)

    def complete(self, model: AnyModel, fold: "Fold") -> AnyModel:
        from texture_gafs.segmentation.scenes import fit_scenes

        used = model.ruleset.features_used
        if not used:
            raise InputError(
                f"No rule could be learnt from {fold.dataset.description}. No feature tells the classes apart."
            )
        scenes = fit_scenes(fold.dataset.examples.images, fold.dataset.examples.images.groups)
        return replace(model, task=replace(self, scenes=scenes), novelty=fit_ranges(used, fold.X[used].to_numpy()))

    def assess(self, run: FitRun[AnyModel]) -> AnyModel:
        from texture_gafs.selection import stand_ins

        results: list[FoldResult] = run.results
        dataset = run.fold.dataset
        confusions = np.concatenate([result.confusions for result in results])
        by_fold = [score_pixels(result.confusions, self.legend, result.parts).accuracy for result in results]
        estimate = replace(
            score_pixels(confusions, self.legend, np.concatenate([result.parts for result in results])),
            spread=evaluation.spread(by_fold),
            n_splits=len(results),
            split=dataset.split,
            frequencies=evaluation.frequencies([result.features for result in results]),
            stand_ins=stand_ins(dataset.X.iloc[run.rows], run.model.ruleset.features_used),
        )
        return replace(run.model, estimate=estimate)

    def page(self, run: FitRun) -> "ModelPage":
        from texture_gafs.report.model_page import Sample
        from texture_gafs.segmentation.page import LabelledImages, SegmentationPage

        dataset = run.fold.dataset
        pixels: PixelSample = dataset.examples
        sample = Sample(
            values=run.model.ruleset.predictor.read(pixels.X.iloc[run.rows]),
            truth=pixels.places["label"].to_numpy()[run.rows],
            weights=np.ones(len(run.rows)),
            evidence=np.ones(len(run.rows)),
            view=lambda row: pixels.view(run.rows[row]),
        )
        images = LabelledImages(pixels.images, pixels.labels, lambda position: pixels.images.sources[position].name)
        return SegmentationPage(run.model, dataset.description, images, sample)

    # Using

    def check(self, model: FittedModel) -> None:
        super().check(model)
        if len(self.legend.entries) != len(model.ruleset.classes):
            raise ValueError("the legend needs an entry for each class")

    def legend_of(self, ruleset: RuleSet) -> Legend:
        """The rules have the last word on the names, which a user may have edited there."""
        names = map(as_text, ruleset.classes)
        entries = (replace(entry, name=name) for entry, name in zip(self.legend.entries, names, strict=True))
        return replace(self.legend, entries=tuple(entries))

    def map_strips(self, model: FittedModel, image: Any, step: int | None, n_jobs: int | None) -> Iterator[Strip]:
        from texture_gafs.maps.segments import Segmenter

        featurizer = pixel_featurizer(model)
        features = featurizer.look_up(model.ruleset.features_used or list(model.ruleset.feature_names[:1]))
        segmenter = Segmenter(model.ruleset, features, model.novelty, self.smoothing, self.least_size)
        return segmenter.strips(featurizer.checked(image, model.needed), n_jobs)

    def map(self, model: FittedModel, image: Any, step: int | None, n_jobs: int | None) -> np.ndarray:
        """Labels alone need no novelty detection."""
        return super().map(replace(model, novelty=None), image, step, n_jobs)

    def _summary_names(self, model: FittedModel) -> list[str]:
        return ["prediction", "unfamiliar", "out_of_range", *(f"share_{as_text(label)}" for label in model.classes)]

    def _summary(self, model: FittedModel, image: Image) -> dict[str, Any]:
        """Each class's share, and the largest that is no background."""
        from texture_gafs.segmentation.scenes import strangeness

        counts = np.zeros(len(model.classes))
        n_unfamiliar = 0
        for strip in model.map_strips(image):
            counts += areas(strip.labels, len(counts))
            n_unfamiliar += strip.is_unfamiliar[strip.labels >= 0].sum()
        first = self.legend.objects.start if counts[1:].any() else 0
        reason = "most pixels" if n_unfamiliar > counts.sum() / 2 else ""
        if not reason and self.scenes is not None:
            reason = strangeness(self.scenes, pixel_featurizer(model).checked(image, model.needed))
        summary = {
            "prediction": model.classes[first + counts[first:].argmax()],
            "unfamiliar": bool(reason),
            "out_of_range": reason,
        }
        shares = counts / max(counts.sum(), 1)
        return summary | {f"share_{as_text(label)}": share for label, share in zip(model.classes, shares, strict=True)}

    def evaluate(self, model: FittedModel, data: LabelledData) -> Estimate:
        n_classes = len(model.classes)
        confusions = []
        for position, (image, truth) in enumerate(zip(self._images(model, data.X), data.y, strict=True)):
            if np.shape(truth) != image.size or not -1 <= np.min(truth) <= np.max(truth) < n_classes:
                raise ImageError(position, f"its labels must have its size, and run from -1 to {n_classes - 1}.")
            confusions.append(pixel_confusion(np.asarray(truth), model.map(image), n_classes))
        return score_pixels(np.array(confusions), self.legend_of(model.ruleset), data.blocks)

    def review(self, model: AnyModel, data: LabelledData) -> Review[AnyModel]:
        ruleset = model.ruleset
        if not ruleset.is_counted:  # counting every pixel is not worth the time, so the stale counts are cleared
            cleared = tuple(replace(rule, t_weight=0.0, u_weight=0.0, coverage=0.0) for rule in ruleset)
            ruleset = replace(ruleset, rules=cleared, is_counted=True)
        measured = replace(model, ruleset=ruleset, estimate=self.evaluate(model, data))

        def page() -> "ModelPage":
            from texture_gafs.segmentation.page import LabelledImages, SegmentationPage

            return SegmentationPage(measured, data.title, LabelledImages(data.X, data.y, data.name))

        return Review(measured, has_counts=False, unfamiliar=None, page=page)

    def postprocessing(self) -> list[str]:
        sentence = f"A map blurs the probabilities with a sigma of {self.smoothing} first."
        return [f"{sentence} It drops objects of under {self.least_size} pixels." if self.least_size else sentence]

    def describe(self, model: FittedModel) -> list[str]:
        return ["Legend:", str(self.legend_of(model.ruleset)), *super().describe(model)]
