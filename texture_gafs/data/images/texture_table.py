"""The texture features of some images or patches, each computed when it is first needed."""

import threading
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np
import pandas as pd

from texture_gafs.data.images.image_set import ImageSet
from texture_gafs.data.options import Options
from texture_gafs.data.ridge_screening import left_out_ridge
from texture_gafs.errors import InputError, listed
from texture_gafs.features.bank import feature_costs, names_for
from texture_gafs.features.examples import Examples, SearchHints
from texture_gafs.features.featurizers.texture import TextureFeaturizer
from texture_gafs.features.scans.processing import DEFAULT_LEVELS

# For novelty detection: cheap, and quick to show a change of exposure, focus or noise, or another kind of picture.
WATCHED = ("mean", "std", "entropy", *(f"wavelet_{way}{level}" for level in "123" for way in "hvd"), "wavelet_avg4")
_EXPENSIVE = 5.0  # times the first-order pass
_FEW_ERRORS = 0.002  # of the rows; below this, more features could gain nothing that an estimate would show
_POOLING = 4  # a texture drifts across an image, which leaves a patch model's mistakes in blobs larger than a window
_COMPUTING = threading.Lock()


class Pictures(Protocol):
    """The whole images, or the patches, that are the examples."""

    @property
    def image_of(self) -> np.ndarray:
        """Each example's position in the image set."""

    def compute(self, names: list[str]) -> np.ndarray:
        """Examples × features."""

    def view(self, row: int) -> tuple[str, np.ndarray]:
        """An example's name and picture."""


def texture_featurizer(images: ImageSet, options: Options, window: int, by_patches: bool) -> TextureFeaturizer:
    return TextureFeaturizer(
        levels=options.textures.levels or DEFAULT_LEVELS,
        pixel_format=images.pixel_format,
        normalise_lighting=options.textures.normalise_lighting,
        window=window,
        by_patches=by_patches,
        masked=images.is_masked,
        pooling=_POOLING if by_patches else 1,
        manifest=None if images.manifest is None else images.manifest.featurizer,
        column=images.column,
        measurements=() if images.manifest is None else tuple(images.manifest.features),
    )


def _ridge_error(values: np.ndarray, y: np.ndarray) -> float:
    """The leave-one-out error rate of a ridge classifier on these features."""
    targets, left_out = left_out_ridge(values, pd.get_dummies(y).to_numpy(float), penalty=10.0)
    return float(np.mean(left_out.argmax(axis=1) != targets.argmax(axis=1)))


@dataclass(frozen=True)
class TextureTable(Examples):
    """`names` is None for the whole bank, of which only what is worth it is computed."""

    images: ImageSet
    pictures: Pictures
    names: list[str] | None
    is_bank: bool
    measurements: pd.DataFrame
    has_shape: bool
    computed: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, images: ImageSet, pictures: Pictures, options: Options, has_shape: bool = False) -> "TextureTable":
        features = options.form.features
        bands = images.pixel_format.bands
        names = None if features is None else names_for(features, bands)
        measurements = pd.DataFrame()
        if images.manifest is not None:
            measurements = images.manifest.features.iloc[pictures.image_of].reset_index(drop=True)
        clashes = set(measurements) & {*WATCHED, *names_for("shape", bands), *(names or names_for("all", bands))}
        if clashes:
            raise InputError(
                f"The column {min(clashes)!r} has the name of a texture feature. Rename it, or give it to --drop."
            )
        return cls(images, pictures, names, features in (None, "all"), measurements, has_shape)

    def frame(self, names: list[str]) -> pd.DataFrame:
        with _COMPUTING:
            missing = [name for name in names if name not in self.computed and name not in self.measurements]
            if missing:
                self.computed.update(zip(missing, self.pictures.compute(missing).T, strict=True))
        return pd.DataFrame(
            {name: self.measurements[name] if name in self.measurements else self.computed[name] for name in names}
        )

    def as_published(self) -> "TextureTable":
        """With the paper's 18 features, unless others were named."""
        return replace(self, names=self.names or names_for("default", self.images.pixel_format.bands), is_bank=False)

    @property
    def X(self) -> pd.DataFrame:
        return self.frame(list(self.as_published().costs()))

    def costs(self) -> dict[str, float]:
        """Every feature that might be offered, with its cost."""
        bands = self.images.pixel_format.bands
        names = self.names or names_for("all", bands)
        if self.is_bank and self.has_shape:
            names = [*names, *names_for("shape", bands)]
        return dict(zip(names, feature_costs(names, bands).tolist(), strict=True)) | dict.fromkeys(
            self.measurements, 1.0
        )

    def _worth_computing(self, train: np.ndarray, y: np.ndarray) -> list[str]:
        """The expensive families are left out if the cheap ones already tell the training rows' classes apart."""
        costs = self.costs()
        if self.names or y.dtype != object:
            return list(costs)
        cheap = [name for name, cost in costs.items() if cost < _EXPENSIVE and name not in self.measurements]
        if _ridge_error(self.frame(cheap).to_numpy()[train], y) > _FEW_ERRORS:
            return list(costs)
        return [*cheap, *self.measurements]

    def offered(self, train: np.ndarray, y: np.ndarray) -> pd.DataFrame:
        return self.frame(self._worth_computing(train, y))

    def search_hints(self) -> SearchHints:
        return SearchHints(self.costs(), is_bank=self.is_bank)

    def watched(self, used: pd.DataFrame, train: np.ndarray) -> pd.DataFrame:
        return self.frame(list(dict.fromkeys([*used, *WATCHED]))).iloc[train].dropna(axis=1, how="all")

    def rivals(self) -> dict[str, pd.DataFrame]:
        rivals = {"the area alone": self.frame(["shape_area"])} if self.has_shape else {}
        if len(self.measurements.columns):
            rivals[f"the columns {listed(list(self.measurements))} alone"] = self.measurements
        return rivals

    def view(self, row: int) -> tuple[str, np.ndarray]:
        return self.pictures.view(row)

    def view_source(self, row: int) -> tuple[str, np.ndarray]:
        return self.images.view(self.pictures.image_of[row])
