"""Texture features as a scikit-learn transformer."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from texture_gafs.errors import check_count
from texture_gafs.features import bank
from texture_gafs.features.extractor import Extractor
from texture_gafs.features.pixel_format import checked_range, fit_pixel_format
from texture_gafs.features.stacks import stacks_of


class TextureFeatures(TransformerMixin, BaseEstimator):
    """Named texture features of patches or whole images.

    Images come as an (n, height, width) array, or as a sequence of arrays of any sizes, with or without a
    last axis of bands. A sequence that loads its images on demand is streamed. Masked, NaN and fully
    transparent pixels are left out; a feature with nothing to count is NaN.

    Parameters
    ----------
    features : "default", "extended", "all", "ibsi" or sequence of str, default="default"
        The paper's 18, a larger bank (with colour statistics if any training image has colour), or just the named
        ones. Only what is asked for is computed. Multi-band images get features for each band.
    levels : int, default=32
        Grey levels for histograms and co-occurrence matrices, from 2 to 256.
    grey_range : (low, high), optional
        The pixel values of black and white. By default 8-bit images run from 0 to 255, and `fit` finds one
        range for all images of another type. Features in grey units are scaled as if it ran from 0 to 255.
    normalise_lighting : bool, default=False
        Give each image the same mean and contrast first.
    bands : sequence of str, optional
        Names for the last axis of bare arrays. By default three channels are RGB, a second or fourth that is nearly
        all on or off is alpha, and others are band1, band2, …
    n_jobs : int, optional

    Attributes
    ----------
    names_ : list of str
    pixel_format_ : PixelFormat
        The bands, and their ranges for each type of pixel seen.

    Examples
    --------
    >>> ramp = np.tile(np.arange(4), (1, 4, 1))
    >>> TextureFeatures(["contrast_h", "contrast_v"], levels=4, grey_range=(0, 3)).fit_transform(ramp)
    array([[1., 0.]])
    """

    def __init__(
        self,
        features: str | Sequence[str] = "default",
        *,
        levels: int = 32,
        grey_range: tuple[float, float] | None = None,
        normalise_lighting: bool = False,
        bands: Sequence[str] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.features = features
        self.levels = levels
        self.grey_range = grey_range
        self.normalise_lighting = normalise_lighting
        self.bands = bands
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any = None, masks: Any = None) -> Self:
        """Settle the grey range and the feature names."""
        check_count("levels", self.levels, 2, 256)
        given = None if self.grey_range is None else checked_range(self.grey_range, "grey_range")
        self.pixel_format_ = fit_pixel_format(stacks_of(X, masks, tuple(self.bands) if self.bands else None), given)
        self.names_ = bank.names_for(self.features, self.pixel_format_.bands)
        return self

    @property
    def _extractor(self) -> Extractor:
        check_is_fitted(self)
        return Extractor(self.names_, self.pixel_format_, int(self.levels), self.normalise_lighting, self.n_jobs)

    def transform(self, X: Any, masks: Any = None) -> np.ndarray:
        """Images × features. Each of `masks` is nonzero where its image's pixels count."""
        return self._extractor.transform(X, masks)

    def fit_transform(self, X: Any, y: Any = None, masks: Any = None) -> np.ndarray:
        """`fit`, then `transform`, both with the masks."""
        return self.fit(X, masks=masks).transform(X, masks=masks)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The features' names, in the order of the columns."""
        check_is_fitted(self)
        return np.array(self.names_, object)

    @property
    def costs_(self) -> np.ndarray:
        """Each feature's relative cost, for `SubsetSelector(costs=...)`."""
        return bank.feature_costs(self.names_, self.pixel_format_.bands)

    def map_strips(self, image: Any, size: int = 30, step: int = 1) -> Iterator[np.ndarray]:
        """`map`, a few rows of windows at a time, in bounded memory."""
        return self._extractor.map_strips(image, size, step)

    def map(self, image: Any, size: int = 30, step: int = 1) -> np.ndarray:
        """Rows × columns × features: cell (i, j) describes the window with its corner at (i·step, j·step)."""
        return self._extractor.map(image, size, step)
