"""From a data set of pixels to a model that labels them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from texture_gafs.criteria.splits import make_folds
from texture_gafs.errors import InputError
from texture_gafs.evaluation.methods import Plan, make_selectors
from texture_gafs.evaluation.nested import OnStep, run_nested, uninterrupted
from texture_gafs.evaluation.sample import Columns, Sample, Trial
from texture_gafs.evaluation.statistics import frequencies, spread
from texture_gafs.familiar import familiar_ranges
from texture_gafs.maps.pixels import probabilities_of
from texture_gafs.model import Model
from texture_gafs.rules import AQClassifier, RuleSet
from texture_gafs.scoring import confusion_of, objects_among, score_pixels
from texture_gafs.selection import stand_ins
from texture_gafs.workflows.cutting import choose_cut
from texture_gafs.workflows.dataset import Dataset
from texture_gafs.workflows.paths import FilePath
from texture_gafs.workflows.scenes import Scenes, features_in, windows

# Pixels are so many that the data would support far more, and a page would be lost.
_MOST_FEATURES, _MOST_CONDITIONS, _MOST_SUBSETS = 10, 40, 100
_PILOT_ROWS, _ROWS = 3000, 12_000
_BALANCE = 0.2  # the power of a class's area that it weighs
_EASY = 0.05  # an easy pixel's chance to be drawn, beside a mistaken one's
_DRIFT = {"images": 0.2, "tiles": 0.2, "strokes": 1.5}
_PARSIMONY = 0.0003  # the cap on features does its work
_INNER_FOLDS, _MOST_VALIDATED_PIXELS = 3, 8_000_000


class _Tested(NamedTuple):
    """A confusion matrix for each of the held-out parts."""

    confusions: list[np.ndarray]
    parts: list[int]
    features: list[str]


def _drawn(chances: np.ndarray, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """About `count` rows, and the chance that each had."""
    chances = np.minimum(chances * (count / chances.sum()), 1)
    rows = np.flatnonzero(rng.random(len(chances)) < chances)
    return rows, chances[rows]


@dataclass(frozen=True)
class _Segmenter:
    scenes: Scenes
    places: pd.DataFrame
    plan: Plan

    def _learner(self) -> AQClassifier:
        most = max(_MOST_CONDITIONS, 4 * len(self.scenes.classes))
        return AQClassifier(max_rules=self.plan.max_rules, max_conditions=most).set_params(**self.plan.shape)

    def _examples(self, trial: Trial) -> tuple[Trial, np.ndarray]:
        """Pixels to learn from, most of which a first model found hard, and their rows in the pool."""
        places, rng = self.places.iloc[trial.train], np.random.default_rng(trial.seed)
        labels, areas = places["label"].to_numpy(), places["stands_for"].to_numpy(float)
        sizes = np.maximum(np.bincount(labels, areas), 1e-9)
        wanted = areas * (sizes ** (_BALANCE - 1))[labels]
        rows, chances = _drawn(areas / sizes[labels], _PILOT_ROWS, rng)
        pilot = (
            self._learner()
            .set_params(max_conditions=20, crisp=False)
            .fit(trial.X.iloc[rows], labels[rows], wanted[rows] / chances)
        )
        hardness = 1 - (pilot.predict_proba(trial.X) * (labels[:, None] == pilot.classes_)).sum(axis=1) + _EASY
        rows, chances = _drawn(wanted * hardness, _ROWS, rng)
        weights = wanted[rows] / chances
        groups, times = (None if each is None else each[rows] for each in (trial.groups, trial.times))
        X = trial.X.iloc[rows]
        # A few parts show little of a class. Noise on each feature, in proportion to how much it differs between
        # them, makes the rules lean on several features, and on those that are steady.
        means = X.groupby([labels[rows], places["part"].to_numpy()[rows]]).mean()
        drift = np.sqrt(means.groupby(level=0).var().mean().fillna(0).to_numpy())
        X = X + _DRIFT[self.scenes.parts_are] * drift * rng.standard_normal(X.shape, np.float32)
        sample = Sample(Columns(X), labels[rows], groups, [], times=times, weights=weights)
        return Trial(sample, np.arange(len(rows)), rows[:0], trial.number, trial.seed), trial.train[rows]

    def _truths(self, rows: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Each image that these pixels of the pool lie in, with the labels of their parts alone."""
        for position, parts in self.places.iloc[rows].groupby("image")["part"]:
            truth = self.scenes.truth(position)
            is_whole = self.scenes.parts_are == "images"
            yield (
                position,
                truth
                if is_whole
                else np.where(np.isin(self.scenes.parts(position), parts.unique()), truth, np.int16(-1)),
            )

    def _validated(
        self, examples: Trial, pool_rows: np.ndarray, names: list[str]
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Probabilities and labels of windows, each from rules that had not seen its part."""
        X, n_classes = examples.X[names], len(self.scenes.classes)
        for train, test in make_folds(
            len(X), examples.y, examples.groups, _INNER_FOLDS, _INNER_FOLDS, examples.seed, examples.times
        ):
            ruleset = self._learner().fit(X.iloc[train], examples.y[train], examples.weights[train]).ruleset_
            features, room = (
                self.scenes.input.look_up(ruleset.features_used),
                _MOST_VALIDATED_PIXELS * 2 // n_classes // _INNER_FOLDS,
            )
            for position, truth in self._truths(pool_rows[test]) if features else ():
                image = self.scenes.images[position]
                for window in (each for each in windows(truth.shape, 640) if room > 0 and truth[each].max() >= 0):
                    probabilities, room = (
                        np.zeros((n_classes, *truth[window].shape), np.float32),
                        room - truth[window].size,
                    )
                    probabilities[np.array(ruleset.classes)] = probabilities_of(
                        ruleset.predictor, features_in(image, window, features)
                    )
                    yield probabilities, truth[window]

    def _named(self, ruleset: RuleSet, offsets: np.ndarray) -> RuleSet:
        """With every class, by name. One that the training pixels lacked is never chosen."""
        classes, present = tuple(self.scenes.classes), np.array(ruleset.classes)
        base, rates = np.full(len(classes), -20 / ruleset.unit), np.zeros(len(classes))
        base[present], rates[present] = ruleset.base_points, ruleset.base_rates
        rules = tuple(
            replace(rule, points=tuple((classes[int(label)], points) for label, points in rule.points))
            for rule in ruleset
        )
        names = tuple(ruleset.features_used or ruleset.feature_names[:1])
        return replace(
            ruleset,
            rules=rules,
            classes=classes,
            feature_names=names,
            base_points=tuple(base.tolist()),
            base_rates=tuple(rates.tolist()),
            offsets=tuple(((offsets / ruleset.unit).round(2) + 0.0).tolist()),
        )

    def learn(self, trial: Trial, **search: Any) -> tuple[Model, np.ndarray]:
        """The model, and the rows of the pool that it learnt from."""
        examples, rows = self._examples(trial)
        plan = replace(
            self.plan,
            parsimony=_PARSIMONY,
            max_features=self.plan.max_features or _MOST_FEATURES,
            max_evaluations=self.plan.max_evaluations or _MOST_SUBSETS,
        )
        selectors = make_selectors(plan.methods[0], self._learner(), plan, examples) if np.ptp(examples.y) else []
        fitted = uninterrupted(examples.fitted(selectors[0].set_params(**search) if selectors else self._learner()))
        ruleset, how = getattr(fitted, "estimator_", fitted).ruleset_, self.scenes.input
        offsets, can_validate = (
            np.zeros(len(self.scenes.classes)),
            examples.groups is not None and ruleset.features_used,
        )
        if validated := list(self._validated(examples, rows, ruleset.features_used)) if can_validate else []:
            maps, truths = map(list, zip(*validated, strict=True))
            offsets, smoothing, least_size = choose_cut(
                maps, truths, objects_among(self.scenes.classes), self.scenes.parts_are == "strokes"
            )
            how = replace(how, smoothing=smoothing, least_size=least_size)
        places = self.places.iloc[trial.train]
        truth = pd.Index(ruleset.classes).get_indexer(places["label"])
        ruleset = ruleset.counted_on(trial.X, truth, places["stands_for"].to_numpy(float))  # as pixels of the images
        familiar = familiar_ranges(ruleset.features_used, trial.X[ruleset.features_used].to_numpy(), 0.5)
        return Model(self._named(ruleset, offsets), how, familiar=familiar), rows

    def test(self, trial: Trial) -> _Tested:
        model = self.learn(trial)[0]
        tested, count = _Tested([], [], model.ruleset.features_used), len(self.scenes.classes)
        for position, truth in self._truths(trial.test):
            labels, parts = model.map(self.scenes.images[position]), self.scenes.parts(position)
            for part in pd.unique(parts[truth >= 0]):
                tested.confusions.append(confusion_of(np.where(parts == part, truth, -1), labels, count))
                tested.parts.append(part)
        return tested


def fit_pixels(
    dataset: Dataset, plan: Plan, search: dict[str, Any], report: FilePath | None, on_step: OnStep | None
) -> Model:
    sample = dataset.examples
    source: Any = sample.source
    segmenter, classes = _Segmenter(source.scenes, source.places, plan), source.scenes.classes
    model, rows = segmenter.learn(Trial(sample, dataset.final_rows, dataset.final_rows[:0], -1, plan.seed), **search)
    if not model.ruleset.features_used:
        raise InputError(f"No rule could be learnt from {dataset.description}. No feature tells the classes apart.")
    try:
        (tests,) = run_nested(sample, {"fit": segmenter.test}, plan.seed, search["n_jobs"], True, on_step).values()
    except KeyboardInterrupt:
        return model
    confusions, parts = (
        np.concatenate([each.confusions for each in tests]),
        np.concatenate([each.parts for each in tests]),
    )
    estimate = replace(
        score_pixels(confusions, classes, parts),
        spread=spread(
            [score_pixels(np.array(each.confusions), classes, np.array(each.parts)).accuracy for each in tests]
        ),
        n_splits=len(tests),
        split=dataset.split,
        frequencies=frequencies([each.features for each in tests]),
        stand_ins=stand_ins(sample.X.iloc[rows], model.ruleset.features_used),
    )
    model = replace(model, estimate=estimate)
    if report is not None:
        from texture_gafs.workflows.reporting import report_pixels

        assert dataset.view is not None
        scenes, view = source.scenes, dataset.view
        views = [
            (scenes.images.sources[n].name, partial(scenes.images.__getitem__, n), partial(scenes.truth, n))
            for n in range(len(scenes.images))
        ]
        report_pixels(
            report,
            model,
            dataset.description,
            views,
            (sample.X.iloc[rows], sample.y[rows], lambda row: view(rows[row])),
        )
    return model
