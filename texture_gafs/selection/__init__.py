"""One search joined to one criterion, and what else there is to say about the features."""

from texture_gafs.selection.relevant import relevant_features, stand_ins
from texture_gafs.selection.selector import SubsetSelector

__all__ = ["SubsetSelector", "relevant_features", "stand_ins"]
