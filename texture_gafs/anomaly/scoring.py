"""How well anomaly scores tell defective images, and their defective pixels, from good ones."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from texture_gafs.evaluation.estimate import Estimate, with_interval
from texture_gafs.evaluation.intervals import Figures, add_class_shares, with_intervals
from texture_gafs.stats.metrics import area_under_roc, curve
from texture_gafs.stats.sample_design import SampleDesign

GOOD = "good"
ANOMALOUS = "departs"
_SCORE_BINS = 2048


@dataclass(frozen=True)
class AnomalyEstimate(Estimate):
    """After `fit`, `accuracy` is the share of the held-out good images that score at most 1."""

    task: Literal["anomaly"] = "anomaly"

    def _leading(self) -> list[str]:
        return ["roc_auc" if "roc_auc" in self.metrics else self.name]

    def sentences(self) -> list[str]:
        return [self.split] if self.n_splits else super().sentences()

    def _remarks(self) -> list[str]:
        remarks = []
        if "recall" in self.by_class.get(ANOMALOUS, {}):
            caught = with_interval("recall", self.by_class[ANOMALOUS]["recall"])
            remarks.append(f"Defective images caught at the model's limit: {caught}.")
        if "recall" in self.by_class.get(GOOD, {}):
            passed, low, high = self.by_class[GOOD]["recall"]
            flagged = (1 - passed, None, None) if low is None or high is None else (1 - passed, 1 - high, 1 - low)
            remarks.append(f"False alarms on good images: {with_interval('recall', flagged)}.")
        return remarks


def pixel_counts(heat: np.ndarray, is_defect: np.ndarray) -> np.ndarray:
    """2 × bins: an image's good and defective pixels by their score, highest first. No map need then be kept."""
    bins = ((_SCORE_BINS - 1) / (1 + heat)).astype(int)
    return np.bincount((bins + _SCORE_BINS * is_defect).ravel(), minlength=2 * _SCORE_BINS).reshape(2, -1)


def score_images(
    scores: np.ndarray, is_defective: np.ndarray, design: SampleDesign, pixels: np.ndarray | None
) -> AnomalyEstimate:
    """`pixels` has each image's `pixel_counts`, if there are masks."""

    def measure(weights: np.ndarray) -> Figures:
        figures: Figures = {(None, "roc_auc"): area_under_roc(*curve(is_defective, scores, weights)[1:])}
        if pixels is not None:
            good, defective = np.tensordot(weights, pixels, 1).cumsum(axis=1)
            figures[None, "pixel_roc_auc"] = area_under_roc(defective, good)
        return figures

    truth = is_defective.astype(int)
    is_flagged = (scores > 1).astype(int)
    supports = design.supports(truth, 2)
    figures = with_intervals(measure, design, {(None, "roc_auc"): supports, (None, "pixel_roc_auc"): supports})
    add_class_shares(figures, truth, is_flagged, 2, design)
    confusion = np.bincount(2 * truth + is_flagged, design.weights, 4).reshape(2, 2)
    estimate = AnomalyEstimate.of_classes(figures, confusion, (GOOD, ANOMALOUS), "images")
    return replace(estimate, metric="roc_auc")
