"""Gather what a model's page shows, after `fit` or `evaluate`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from texture_gafs._atomic import write_atomically
from texture_gafs.answers import Answers
from texture_gafs.criteria.splits import make_folds
from texture_gafs.evaluation.sample import Trial
from texture_gafs.features.pixels import for_display
from texture_gafs.inputs import PixelInput
from texture_gafs.model import Model
from texture_gafs.report.maps import ClassMap
from texture_gafs.report.model_page import Examples, ModelPage, Trials, View
from texture_gafs.report.pictures import Picture
from texture_gafs.workflows.dataset import Dataset
from texture_gafs.workflows.paths import FilePath

_PATH_FOLDS, _MOST_MAPPED, _OVERLAYS = 3, 40, 6


def report_fit(
    path: FilePath,
    model: Model,
    dataset: Dataset,
    trial: Trial,
    learner: Any,
    rows: np.ndarray,
    predicted: np.ndarray,
    probabilities: np.ndarray,
) -> None:
    """The last three are the answers of all the splits."""
    y, sizes = dataset.examples.y, None
    truth = y if dataset.is_regression else pd.Index(sorted(set(y))).get_indexer(y)

    def view(row: int) -> tuple[str, np.ndarray | None]:
        return dataset.view(row) if dataset.view else (f"{dataset.lines.name} {dataset.lines[row]}", None)

    examples = Examples(model.ruleset.predictor.read(trial.X), truth[trial.train], lambda row: view(trial.train[row]))
    if hasattr(learner, "size_path") and model.ruleset.decision != "best":
        labels = None if dataset.is_regression else trial.y
        folds = make_folds(len(trial.y), labels, trial.groups, _PATH_FOLDS, _PATH_FOLDS, trial.seed, trial.times)
        sizes = learner.size_path(trial.X[model.ruleset.features_used], trial.y, cv=folds)
    trials = Trials(truth[rows], predicted, probabilities, lambda row: view(rows[row]))
    write_atomically(path, ModelPage(model, dataset.description, examples, trials, sizes).render())


def report_answers(path: FilePath, model: Model, title: str, answers: Answers, y: np.ndarray, view: View) -> None:
    (truth, classes), owners = answers.truth(y), answers.described.owners
    owners = np.arange(len(truth)) if owners is None else owners
    if classes:
        probabilities = np.pad(answers.probabilities().T, ((0, 0), (0, len(classes) - len(model.classes))))
        trials = Trials(truth, answers.winners, probabilities, view)
    else:
        trials = Trials(truth, answers.numbers(), np.zeros(0), view)
    examples = Examples(answers.values, truth[owners], lambda row: view(owners[row]))
    write_atomically(path, ModelPage(model, title, examples, trials).render())


def _overlay(
    model: Model, name: str, read: Callable[[], Any], read_truth: Callable[[], np.ndarray]
) -> tuple[float, list[Picture]]:
    """The share of the labelled pixels that are wrong, and the pictures."""
    assert isinstance(model.input, PixelInput)
    image, truth = model.input.checked(read(), model.needed), read_truth()
    drawn = ClassMap(model.map(image), model.classes, for_display(image))
    views = {
        Path(name).name: drawn.backdrop,
        "labels": 255 * replace(drawn, labels=truth).overlay(),
        "the model": 255 * drawn.overlay(),
    }
    wrong = float(np.mean((drawn.labels != truth)[truth >= 0])) if truth.max() >= 0 else 0.0
    return wrong, [Picture.of(pixels, caption, longest=320) for caption, pixels in views.items()]


def report_pixels(
    path: FilePath,
    model: Model,
    title: str,
    scenes: list[Any],
    drawn: tuple[pd.DataFrame, np.ndarray, View] | None = None,
) -> None:
    """Each of `scenes` is a name, with functions that read the image and its labels. `drawn` are training pixels."""
    overlays = sorted(
        (_overlay(model, *scene) for scene in scenes[:: -(-len(scenes) // _MOST_MAPPED)]), key=lambda each: each[0]
    )
    shown = [
        overlays[place][1] for place in np.unique(np.linspace(0, len(overlays) - 1, _OVERLAYS).round().astype(int))
    ]
    examples = drawn and Examples(
        model.ruleset.predictor.read(drawn[0]), pd.Index(model.classes).get_indexer(drawn[1]), drawn[2]
    )
    write_atomically(path, ModelPage(model, title, examples, overlays=shown).render())
