"""The tasks that give each example one answer. `segmentation` and `anomaly` hold those that answer at every pixel.

A task is loaded with every model, so each imports what only fitting needs inside the methods that fit.
"""

from texture_gafs.tasks.base import Task
from texture_gafs.tasks.classification import Classification
from texture_gafs.tasks.ordinal import Grading
from texture_gafs.tasks.regression import Regression
from texture_gafs.tasks.survival import Survival

__all__ = ["Classification", "Grading", "Regression", "Survival", "Task"]
