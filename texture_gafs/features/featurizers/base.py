"""What every featurizer does, and what those of images share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from texture_gafs.datatypes.image import Image
from texture_gafs.datatypes.table_layout import TableLayout
from texture_gafs.errors import InputError
from texture_gafs.features.pixel_format import PixelFormat
from texture_gafs.features.stacks import images_of
from texture_gafs.rules.ruleset.ruleset import RuleSet
from texture_gafs.stats.novelty import Novelty, fit_class_gaussians

if TYPE_CHECKING:
    import pandas as pd


class Features(NamedTuple):
    """`columns` is anything that a rule set reads. Where an example has several rows, `owners` gives each row's."""

    columns: Any
    owners: np.ndarray | None = None


class ComparisonDefaults(NamedTuple):
    """What `compare` runs unless it is told otherwise, and the `kind` that its record gives the data."""

    kind: str
    methods: tuple[str, ...] = ("all", "sbs", "genesis", "random", "ga")
    classifier: str = "aq"


class Windows(NamedTuple):
    """The features of windows `step` apart over an image.

    Attributes
    ----------
    strips : arrays of shape (some rows of windows, columns of windows, features)
    rows, columns : for each row and each column of pixels, the nearest window's
    n_across : how many windows' centres one window covers, along a side
    pooling : how often a map averages its probabilities over a window
    valid : the image's pixels that count, or None for all
    """

    strips: Iterator[np.ndarray]
    rows: np.ndarray
    columns: np.ndarray
    n_across: int
    pooling: int
    valid: np.ndarray | None


class ImageError(InputError):
    """One image cannot be classified. `position` lets a caller name its file."""

    def __init__(self, position: int, reason: str) -> None:
        super().__init__(f"Image {position}: {reason}")
        self.position = position
        self.reason = reason

    def naming(self, file: str) -> InputError:
        return InputError(
            self.reason if self.reason.startswith("Cannot ") else f"Cannot classify {file}: {self.reason}"
        )


class Featurizer(ABC):
    """Turns examples into named features. Each kind is a frozen dataclass, which the model's file holds as it is."""

    kind: str
    unit: ClassVar[str] = "images"  # what new examples are called
    comparison: ClassVar[ComparisonDefaults] = ComparisonDefaults("texture")

    def fit_novelty(self, ruleset: RuleSet, watched: "pd.DataFrame", labels: np.ndarray, blocks: np.ndarray) -> Novelty:
        """What the training rows looked like. `labels` are positions in the rules' classes."""
        return fit_class_gaussians(list(watched), watched.to_numpy(float), labels, len(ruleset.classes), blocks)

    @abstractmethod
    def restrict(self, names: list[str]) -> Self:
        """With only what those features need. It refuses a name that it cannot give."""

    @property
    def layout(self) -> TableLayout | None:
        """How the training table or manifest was written, if there was one."""
        return None

    def needed(self, used: list[str], watched: tuple[str, ...]) -> list[str]:
        """The features to compute, given those that the rules use and those that novelty detection watches."""
        return list(dict.fromkeys([*used, *watched]))

    @abstractmethod
    def transform(self, X: Any, names: list[str], measurements: Any = None) -> Features:
        """The named features of new examples."""

    def conform(self, image: Image) -> Image:
        """An image with the bands and the range of those in training."""
        raise InputError("This model was fitted on a table, and reads no image.")

    def windows(self, image: Any, names: list[str], step: int | None, n_classes: int, n_jobs: int | None) -> Windows:
        raise InputError("Only a model that classifies by texture features alone can map an image.")

    def feature_strips(self, image: Image, name: str, step: int | None, n_jobs: int | None) -> Iterator[np.ndarray]:
        """One feature of every pixel, in strips of 1 × rows × columns."""
        raise InputError("Only a model of textures or of pixels has features that can be mapped.")

    # Describing

    @abstractmethod
    def meaning(self, name: str) -> str:
        """A feature in plain words, or nothing if its name says all that is known."""

    @abstractmethod
    def method(self) -> list[str]:
        """How the features are computed, for someone who has only an export."""


class ImageFeaturizer(Featurizer):
    pixel_format: PixelFormat

    def conform(self, image: Image) -> Image:
        return self.pixel_format.conform(image)

    def _transform_each(self, images: Any, transform: Callable[[Image], np.ndarray], names: list[str]) -> Features:
        """The rows that `transform` gives for each image."""
        parts = []
        for position, image in enumerate(images_of(images, self.pixel_format.bands)):
            try:
                parts.append(transform(image))
            except InputError as error:
                raise ImageError(position, str(error)) from error
            if np.isnan(parts[-1]).all():
                raise ImageError(position, "it has too few pixels to describe.")
        values = np.concatenate(parts)
        owners = None if len(values) == len(parts) else np.repeat(np.arange(len(parts)), list(map(len, parts)))
        return Features(dict(zip(names, values.T, strict=True)), owners)

    def _range_in_words(self) -> str:
        spans = (
            f"{pixel_type} pixels from {low:g} to {high:g}"
            for pixel_type, ranges in self.pixel_format.ranges.items()
            for low, high in dict.fromkeys(ranges)
        )
        return f"Bands: {', '.join(self.pixel_format.bands)}. Scaled to run from 0 to 255: {'; '.join(spans)}."
