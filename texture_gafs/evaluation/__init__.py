"""Figures that hold on unseen data: selection is repeated inside every outer split."""

from texture_gafs.evaluation.methods import make_classifier
from texture_gafs.evaluation.selectors import Evaluation, evaluate_selection
from texture_gafs.evaluation.statistics import paired_interval, stability

__all__ = ["Evaluation", "evaluate_selection", "make_classifier", "paired_interval", "stability"]
