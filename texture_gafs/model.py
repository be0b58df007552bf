"""A fitted model: rules, and all that it takes to compute their features. Saved as versioned JSON."""

import json
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter

from texture_gafs import __version__
from texture_gafs._atomic import write_atomically
from texture_gafs._stored import read_stored
from texture_gafs.errors import InputError, check_count, listed
from texture_gafs.features import EigenFeatures, TextureFeatures
from texture_gafs.features.bank import look_up
from texture_gafs.features.patches import cut, spread_corners
from texture_gafs.features.pixels import check_in_range, left_out
from texture_gafs.features.stacks import check_collection
from texture_gafs.rules import Condition, RuleSet
from texture_gafs.rules.conditions import show
from texture_gafs.rules.encoding import as_table

FORMAT = 1
GreyRanges = dict[Literal["uint8", "integer", "float"], tuple[float, float]]
_MOST_MAP_CELLS = 2**25  # windows × classes, unless the user sets the step


class ImageError(InputError):
    """One image cannot be classified. `position` lets a caller name its file."""

    def __init__(self, position: int, reason: str) -> None:
        super().__init__(f"Image {position}: {reason}")
        self.position, self.reason = position, reason


def _check_ranges(grey_ranges: GreyRanges) -> None:
    if not grey_ranges or not all(low < high for low, high in grey_ranges.values()):
        raise ValueError("each grey range needs low < high")


@dataclass(frozen=True)
class TextureInput:
    """Texture features of whole images or, if `by_patches`, of patches with the side `window`."""

    kind: Literal["texture"]
    levels: int
    grey_ranges: GreyRanges
    normalise_lighting: bool
    window: int
    by_patches: bool
    masked: bool = False  # in training

    def __post_init__(self) -> None:
        check_count("levels", self.levels, 2, 256)
        check_count("window", self.window)
        _check_ranges(self.grey_ranges)

    def extractor(self, names: list[str], n_jobs: int | None = None) -> TextureFeatures:
        extractor = TextureFeatures(
            names, levels=self.levels, normalise_lighting=self.normalise_lighting, n_jobs=n_jobs
        )
        extractor.names_, extractor.grey_ranges_ = names, {str(kind): span for kind, span in self.grey_ranges.items()}
        return extractor


@dataclass(frozen=True)
class EigenInput:
    """Projections of aligned images, with a component for each of the rule set's features."""

    kind: Literal["eigen"]
    shape: tuple[int, int]
    grey_ranges: GreyRanges
    equalise: bool
    mean: list[float]
    components: dict[str, list[float]]

    def __post_init__(self) -> None:
        _check_ranges(self.grey_ranges)
        if any(len(vector) != self.shape[0] * self.shape[1] for vector in (self.mean, *self.components.values())):
            raise ValueError("the mean and each component need one number a pixel")

    def extractor(self, names: list[str]) -> EigenFeatures:
        extractor = EigenFeatures(len(names), equalise=self.equalise)
        extractor.names_, extractor.grey_ranges_ = names, {str(kind): span for kind, span in self.grey_ranges.items()}
        extractor.image_shape_, extractor.mean_ = self.shape, np.array(self.mean)
        extractor.components_ = np.array([self.components[name] for name in names])
        return extractor


@dataclass(frozen=True)
class TableInput:
    """A table's columns. `values` lists what each nominal column held in training."""

    kind: Literal["table"]
    target: str
    values: dict[str, list[str]]

    @staticmethod
    def word(value: str) -> str:
        """What spellings of one value share. Letter case parts only short codes, such as Aa and aa."""
        return value.casefold() if len(value) > 2 or value.casefold() == "no" else value

    def with_all_spellings(self, condition: Condition) -> Condition:
        """So that the exports, which compare text exactly, agree with the model on all that training saw."""
        if not condition.is_nominal:
            return condition
        words = {self.word(str(value)) for value in condition.values}
        return replace(
            condition, values=tuple(each for each in self.values[condition.feature] if self.word(each) in words)
        )

    def respelt(self, name: str, column: pd.Series) -> pd.Series:
        """A nominal column in training's spelling: "3" for the number 3, or "yes" for "YES"."""
        alike = {self.word(value): value for value in self.values[name]}
        values = column.dropna().unique().tolist()
        texts = (show(value) if isinstance(value, float) else str(value) for value in values)
        spelling = dict(zip(values, (alike.get(self.word(text), text) for text in texts), strict=True))
        return column.astype(object).map(spelling).astype(object)

    def unseen(self, name: str, column: pd.Series) -> list[str]:
        return sorted(set(self.respelt(name, column).dropna()) - set(self.values[name]))


@dataclass(frozen=True)
class Estimate:
    """Accuracy on `unit` that the whole procedure, selection included, had not seen."""

    accuracy: float
    spread: float
    n_splits: int
    unit: str
    commonest: float  # the share of the commonest class
    recalls: dict[str, float]  # for each class, the share of it that was found

    def __str__(self) -> str:
        spread = f" ± {100 * self.spread:.1f} over {self.n_splits} splits" if self.n_splits > 1 else " in one split"
        text = f"{100 * self.accuracy:.1f}%{spread}, on {self.unit} that neither the selection nor the rules had seen."
        text += f"\nAlways naming the commonest class would give {self.commonest:.1%}."
        weak = [f"{show(label)} ({recall:.0%})" for label, recall in self.recalls.items() if recall < 0.5]
        return text + (f"\nFound less than half of the time: {listed(weak, 10)}." if weak else "")


@dataclass(frozen=True)
class Model:
    """Predicts from images or a table, computing only the features that its rules use."""

    ruleset: RuleSet
    input: TextureInput | EigenInput | TableInput
    estimate: Estimate | None = None
    written_by: str = f"texture-gafs {__version__}"

    def __post_init__(self) -> None:
        if isinstance(self.input, TextureInput):
            look_up(self.ruleset.feature_names)
        if isinstance(self.input, EigenInput) and set(self.ruleset.feature_names) - set(self.input.components):
            raise ValueError("a feature has no component")

    def __str__(self) -> str:
        ruleset, used = self.ruleset, self.ruleset.features_used
        lines = [f"Features ({len(used)}): {', '.join(map(show, used))}"]
        lines += [f"Rules ({len(ruleset)}, with {ruleset.n_conditions} conditions):", str(ruleset)]
        return "\n".join(lines + ([f"Held-out accuracy: {self.estimate}"] if self.estimate else []))

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(path, json.dumps({"format": FORMAT, **asdict(self)}, indent=1, allow_nan=False) + "\n")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Model":
        try:
            return read_stored(Path(path).read_bytes(), cls, FORMAT, "model file")
        except OSError as error:
            raise InputError(f"Cannot read the model {path}: {error.strerror}.") from error
        except InputError as error:
            raise InputError(f"{path}: {error}") from error

    @property
    def _needed(self) -> list[str]:
        return self.ruleset.features_used or list(self.ruleset.feature_names[:1])

    def _views(self, image: np.ndarray) -> Any:
        """What the rules are applied to: the image itself, or patches spread over it."""
        if not (isinstance(self.input, TextureInput) and self.input.by_patches):
            return image[None]
        return cut(image, spread_corners(image, self.input.window), self.input.window)

    def _features(self, images: Any) -> Iterator[np.ndarray]:
        if isinstance(self.input, TableInput):
            raise InputError("This model was fitted on a table, not on images.")
        extractor = self.input.extractor(self._needed)
        for position, image in enumerate(images):
            try:
                check_in_range(np.asanyarray(image), extractor.grey_ranges_)
                features = extractor.transform(self._views(np.asanyarray(image)))
            except InputError as error:
                raise ImageError(position, str(error)) from error
            if np.isnan(features).all():
                raise ImageError(position, "it has too few pixels to describe.")
            yield features

    def predict(self, X: Any) -> pd.DataFrame:
        """A row for each image, or each row of a table, with the columns of `RuleSet.explain`.

        An image that is read by patches gets the class with the greatest mean probability, and the account
        of the patch that speaks most for that class.
        """
        if isinstance(self.input, TableInput):
            if not isinstance(X, pd.DataFrame):
                raise InputError("This model finds its columns by name, so give it a DataFrame.")
            table = pd.DataFrame(as_table(X)).copy()
            for name in self.input.values.keys() & set(table):
                table[name] = self.input.respelt(name, table[name])
            return self.ruleset.explain(table)
        check_collection(X)
        speakers, classes, confidences = [], [], []
        for features in self._features(X):
            probabilities = self.ruleset.predict_proba(pd.DataFrame(features, columns=self._needed))
            winner = probabilities.mean(axis=0).argmax()
            speakers.append(features[probabilities[:, winner].argmax()])
            classes.append(self.ruleset.classes[winner])
            confidences.append(probabilities[:, winner].mean())
        accounts = self.ruleset.explain(pd.DataFrame(speakers, columns=self._needed))
        return accounts.assign(prediction=classes, confidence=confidences)

    def map(self, image: np.ndarray, step: int | None = None, n_jobs: int | None = None) -> np.ndarray:
        """Each pixel's class, as a position in `ruleset.classes`; −1 where the pixel is left out.

        Windows `step` apart are classified, and neighbouring windows pool their probabilities.
        """
        if not isinstance(self.input, TextureInput):
            raise InputError("Only a model of texture features can map an image.")
        image = np.asanyarray(image)
        size, n_classes = self.input.window, len(self.ruleset.classes)
        check_in_range(image, self.input.grey_ranges)
        if min(image.shape[:2]) < size and not self.input.by_patches:
            raise InputError(f"The model learnt from whole images of {size} pixels a side. Fit it with a patch size.")
        if step is None:
            step = max(size // 10, int(np.sqrt(image.shape[0] * image.shape[1] * n_classes / _MOST_MAP_CELLS)) + 1)
        strips = []
        for strip in self.input.extractor(self._needed, n_jobs).map_strips(image, size, step):
            windows = pd.DataFrame(strip.reshape(-1, strip.shape[2]), columns=self._needed)
            strips.append(self.ruleset.predict_proba(windows).astype(np.float32).reshape(*strip.shape[:2], n_classes))
        pooled = uniform_filter(np.concatenate(strips), (size // step | 1, size // step | 1, 1), mode="nearest")
        cells = pooled.argmax(axis=2).astype(np.int16)
        rows, columns = (
            np.rint((np.arange(length) - (size - 1) / 2) / step).astype(int).clip(0, n_cells - 1)
            for length, n_cells in zip(image.shape[:2], cells.shape, strict=True)
        )
        labels, invalid = cells[np.ix_(rows, columns)], left_out(image[None])
        return labels if invalid is None else np.where(invalid[0], np.int16(-1), labels)
