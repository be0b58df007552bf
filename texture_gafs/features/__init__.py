"""Pixels to numbers."""

from texture_gafs.features.bank import feature_costs, feature_names
from texture_gafs.features.eigen import EigenFeatures
from texture_gafs.features.texture import TextureFeatures

__all__ = ["EigenFeatures", "TextureFeatures", "feature_costs", "feature_names"]
