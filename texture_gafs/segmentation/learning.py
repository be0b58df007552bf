"""Learn a segmentation in one fold: draw the hard pixels, select features, learn rules, choose the post-processing."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from texture_gafs.dataset import Fold, TrainingSet
from texture_gafs.datatypes.legend import Legend
from texture_gafs.evaluation.methods import Plan, make_selectors, method_that_ran
from texture_gafs.features.tiles import dense_in, tile_slices
from texture_gafs.maps.segments import probabilities_of
from texture_gafs.rules import AQClassifier, RuleSet
from texture_gafs.rules.preprocessing.weighting import relative
from texture_gafs.segmentation.constants import PIXELS
from texture_gafs.segmentation.pixel_sample import PixelSample
from texture_gafs.segmentation.postprocessing import Postprocessing, choose_postprocessing

_VALIDATION_TILE = 640
_NEVER = -20  # the log-odds of a class that the training pixels lacked


def _draw_rows(priorities: np.ndarray, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """About `count` rows, and the chance that each had."""
    chances = np.minimum(priorities * (count / priorities.sum()), 1)
    rows = np.flatnonzero(rng.random(len(chances)) < chances)
    return rows, chances[rows]


class PixelLearner:
    """After `fit`, it has the `ruleset`, its `postprocessing`, and the dataset's `rows` that the rules saw."""

    def __init__(self, fold: Fold, plan: Plan, legend: Legend) -> None:
        self._fold = fold
        self._plan = plan
        self._legend = legend
        self._sample: PixelSample = fold.dataset.examples
        self._places = self._sample.places.iloc[fold.train]
        self._n_classes = len(legend.entries)

    def _learner(self) -> AQClassifier:
        max_conditions = max(PIXELS.max_conditions, PIXELS.conditions_per_class * self._n_classes)
        return AQClassifier(max_rules=self._plan.max_rules, max_conditions=max_conditions).set_params(
            **self._plan.shape
        )

    def _with_noise(self, X: pd.DataFrame, rows: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
        """A few parts show little of a class. Noise makes the rules lean on several features, and on steady ones."""
        places = self._places.iloc[rows]
        means = X.groupby([places["label"].to_numpy(), places["part"].to_numpy()]).mean()
        between_parts = np.sqrt(means.groupby(level=0).var().mean().fillna(0).to_numpy())
        strength = PIXELS.noise_on_strokes if self._sample.labels.held_out == "strokes" else PIXELS.noise
        return X + strength * between_parts * rng.standard_normal(X.shape, np.float32)

    def _mine_hard_pixels(self) -> tuple[TrainingSet, np.ndarray]:
        """Pixels to learn from, most of which a pilot model found hard, and their rows in the dataset."""
        fold = self._fold
        rng = np.random.default_rng(fold.seed)
        labels = self._places["label"].to_numpy()
        areas = self._places["stands_for"].to_numpy(float)
        class_areas = np.maximum(np.bincount(labels, areas), 1e-9)
        weights = areas * (class_areas ** (PIXELS.area_exponent - 1))[labels]

        rows, chances = _draw_rows(areas / class_areas[labels], PIXELS.pilot_rows, rng)
        pilot = self._learner().set_params(
            max_conditions=PIXELS.pilot_conditions, crisp=False, pdo=None, base_score=None
        )
        pilot.fit(fold.X.iloc[rows], labels[rows], counts=relative(weights[rows] / chances))
        right = (pilot.predict_proba(fold.X) * (labels[:, None] == pilot.classes_)).sum(axis=1)

        rows, chances = _draw_rows(weights * (1 - right + PIXELS.easy_chance), PIXELS.rows, rng)
        training = TrainingSet(
            self._with_noise(fold.X.iloc[rows], rows, rng),
            labels[rows],
            groups=None if fold.groups is None else fold.groups[rows],
            times=None if fold.times is None else fold.times[rows],
            weights=relative(weights[rows] / chances),
            are_counts=True,  # rows that were drawn for being hard tell more than their unequal weights suggest
            seed=fold.seed,
        )
        return training, fold.train[rows]

    def _validation_tiles(self, ruleset: RuleSet, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The probabilities and the labels of tiles of the parts that these rows lie in."""
        features = self._sample.featurizer.look_up(ruleset.features_used)
        pixels_left = PIXELS.validated_pixels * 2 // self._n_classes // PIXELS.inner_folds
        for position, truth in self._sample.labels_around(rows):
            if pixels_left <= 0 or not features:
                return
            image = self._sample.images[position]
            for tile in tile_slices(truth.shape, _VALIDATION_TILE):
                if pixels_left > 0 and truth[tile].max() >= 0:
                    pixels_left -= truth[tile].size
                    probabilities = np.zeros((self._n_classes, *truth[tile].shape), np.float32)
                    values = dense_in(image, tile, features)
                    probabilities[np.array(ruleset.classes)] = probabilities_of(ruleset.predictor, values)
                    yield probabilities, truth[tile]

    def _choose_postprocessing(self, training: TrainingSet, names: list[str]) -> Postprocessing:
        """On out-of-fold maps: each is from rules that had not seen its part."""
        tiles: list[tuple[np.ndarray, np.ndarray]] = []
        if training.groups is not None and names and not self.is_interrupted:
            for train, test in training.inner_splits(training.y, PIXELS.inner_folds):
                tiles += self._validation_tiles(training.fit(self._learner(), names, train).ruleset_, self.rows[test])
        if not tiles:
            return Postprocessing(np.zeros(self._n_classes))
        maps, truths = map(list, zip(*tiles, strict=True))
        return choose_postprocessing(maps, truths, self._legend.objects, self._sample.labels.are_strokes)

    def _with_class_names(self, ruleset: RuleSet) -> RuleSet:
        """The rules were learnt on the classes' positions, of which the training pixels may have lacked some."""
        names = self._legend.names
        present = np.array(ruleset.classes)
        base_points = np.full(len(names), _NEVER / ruleset.unit)
        base_points[present] = ruleset.base_points
        base_rates = np.zeros(len(names))
        base_rates[present] = ruleset.base_rates
        offsets = (self.postprocessing.offsets / ruleset.unit).round(2) + 0.0  # no negative zero
        rules = (
            replace(rule, points=tuple((names[int(label)], points) for label, points in rule.points))
            for rule in ruleset
        )
        tallies = {
            feature: tuple(replace(tally, label=names[int(tally.label)]) for tally in own)
            for feature, own in ruleset.tallies.items()
        }
        return replace(
            ruleset,
            tallies=tallies,
            rules=tuple(rules),
            classes=names,
            feature_names=tuple(ruleset.features_used or ruleset.feature_names[:1]),
            base_points=tuple(base_points.tolist()),
            base_rates=tuple(base_rates.tolist()),
            offsets=tuple(offsets.tolist()),
        )

    def fit(self, **search: Any) -> "PixelLearner":
        training, self.rows = self._mine_hard_pixels()
        selectors = make_selectors(self._plan.methods[0], self._learner(), self._plan, training)
        if selectors and np.ptp(training.y):
            selector = training.fit(selectors[0].set_params(**search))
            ruleset = selector.estimator_.ruleset_
            self.method = method_that_ran(self._plan.methods[0], selector)
            self.is_interrupted = selector.result_.stop_reason == "interrupted"
        else:
            ruleset = training.fit(self._learner()).ruleset_
            self.method = ""
            self.is_interrupted = False
        try:
            self.postprocessing = self._choose_postprocessing(training, ruleset.features_used)
        except KeyboardInterrupt:
            self.postprocessing = Postprocessing(np.zeros(self._n_classes))
            self.is_interrupted = True
        truth = pd.Index(ruleset.classes).get_indexer(self._places["label"])
        counted = ruleset.counted_on(self._fold.X, truth, self._places["stands_for"].to_numpy(float))  # as image pixels
        self.ruleset = self._with_class_names(counted)
        return self
