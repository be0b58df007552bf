"""Criteria score subsets."""

from texture_gafs.criteria.base import Criterion, Problem
from texture_gafs.criteria.estimator import AccuracyAndZeros, EstimatorScore, SmoothAccuracy
from texture_gafs.criteria.filters import EuclideanSeparability, RelevanceRedundancy
from texture_gafs.criteria.match_score import MatchScore

__all__ = [
    "AccuracyAndZeros",
    "Criterion",
    "EstimatorScore",
    "EuclideanSeparability",
    "MatchScore",
    "Problem",
    "RelevanceRedundancy",
    "SmoothAccuracy",
]
