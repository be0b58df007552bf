"""Choosing features, by elimination or by a wrapper search, and what else there is to say about the features."""

from texture_gafs.selection.all_relevant import relevant_features, stand_ins
from texture_gafs.selection.elimination import Elimination
from texture_gafs.selection.selector import SubsetSelector

__all__ = ["Elimination", "SubsetSelector", "relevant_features", "stand_ins"]
