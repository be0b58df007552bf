"""A fitted model, with its file."""

import os
from dataclasses import dataclass

from texture_gafs.fitted_model import FittedModel
from texture_gafs.storage.model_file import read_model, write_model
from texture_gafs.tasks.base import Task


@dataclass(frozen=True)
class Model(FittedModel):
    """Predicts from images or a table, computing only the features that its rules use or that it watches.

    X is a frame for a model of a table, and otherwise a sequence of images. `measurements` is a frame with a row for
    each image, for a model whose manifest had columns that the rules use.

    Attributes
    ----------
    ruleset : RuleSet
    featurizer : turns examples into the features that the rules read
    task : turns the rules' points into answers, and scores those
    estimate : the cross-validated figures; None after an edit or an interrupted fit
    novelty : what the training data looked like
    written_by : the release that fitted it
    training_rows : a sketch of them, by which `evaluate` notices them
    """

    task: Task

    def save(self, path: str | os.PathLike[str]) -> None:
        write_model(self, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Model":
        """A model that was edited by hand has no estimate, and no counts, until it is evaluated again."""
        return read_model(cls, path)
