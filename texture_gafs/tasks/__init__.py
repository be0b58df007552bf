"""The tasks: each owns what is learnt, how it is scored and decided, and its part of the report.

A task is loaded with every model, so each imports what only fitting needs inside the methods that fit.
"""

from texture_gafs.tasks.anomaly import AnomalyDetection
from texture_gafs.tasks.base import Task
from texture_gafs.tasks.classification import Classification
from texture_gafs.tasks.ordinal import Grading
from texture_gafs.tasks.regression import Regression
from texture_gafs.tasks.segmentation import Segmentation
from texture_gafs.tasks.survival import Survival

StoredTask = Classification | Grading | Regression | Survival | Segmentation | AnomalyDetection

__all__ = [
    "AnomalyDetection",
    "Classification",
    "Grading",
    "Regression",
    "Segmentation",
    "StoredTask",
    "Survival",
    "Task",
]
