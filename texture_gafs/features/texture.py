"""Texture features as a scikit-learn transformer."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from texture_gafs._parallel import workers_for
from texture_gafs.errors import InputError, check_count
from texture_gafs.features import _statistics, bank
from texture_gafs.features.families import Batch
from texture_gafs.features.pixels import as_stack, fit_grey_ranges, grey_range_for, is_coloured, to_pixels
from texture_gafs.features.stacks import stacks_of

_STRIP_CELLS = 2**20  # windows × features in one strip of a map


def _windows(stack: np.ndarray, size: int, step: int) -> np.ndarray:
    """Every `step`th window along a stack of one picture that is `size` rows high."""

    def cut(picture: np.ndarray) -> np.ndarray:
        return np.moveaxis(sliding_window_view(picture, size, axis=1)[:, ::step], (1, -1), (0, 2))

    windows = cut(np.ma.getdata(stack)[0])
    return np.ma.masked_array(windows, cut(np.ma.getmaskarray(stack)[0])) if np.ma.is_masked(stack) else windows


class TextureFeatures(TransformerMixin, BaseEstimator):
    """Named texture features of patches or whole images.

    Images come as an (n, height, width) array, or as a sequence of arrays of any sizes, with or without a
    last axis of channels. A sequence that loads its images on demand is streamed. Masked, NaN and fully
    transparent pixels are left out; a feature with nothing to count is NaN.

    Parameters
    ----------
    features : "default", "extended" or sequence of str, default="default"
        The 18 features, the extended bank (with colour statistics if any training image has colour), or
        just the named ones. Only what is asked for is computed.
    levels : int, default=32
        Grey levels for histograms and co-occurrence matrices, from 2 to 256.
    grey_range : (low, high), optional
        The pixel values of black and white. By default 8-bit images run from 0 to 255, and `fit` finds one
        range for all images of another type. Features in grey units are scaled as if it ran from 0 to 255.
    normalise_lighting : bool, default=False
        Give each image the same mean and contrast first.
    n_jobs : int, optional

    Attributes
    ----------
    names_ : list of str
    grey_ranges_ : dict
        The range for each type of pixel seen: "uint8", "integer" or "float".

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
        n_jobs: int | None = None,
    ) -> None:
        self.features = features
        self.levels = levels
        self.grey_range = grey_range
        self.normalise_lighting = normalise_lighting
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any = None, masks: Any = None) -> Self:
        """Settle the grey range and the feature names."""
        check_count("levels", self.levels, 2, 256)
        if self.grey_range is None:
            self.grey_ranges_ = fit_grey_ranges(stacks_of(X, masks))
        elif np.shape(self.grey_range) == (2,) and self.grey_range[0] < self.grey_range[1]:
            low, high = map(float, self.grey_range)
            self.grey_ranges_ = dict.fromkeys(("uint8", "integer", "float"), (low, high))
        else:
            raise InputError(f"grey_range must be (low, high), with low < high; got {self.grey_range!r}.")
        is_extended = isinstance(self.features, str) and self.features == "extended"
        self.names_ = bank.names_for(self.features, is_extended and any(map(is_coloured, stacks_of(X))))
        return self

    def _describe(self, stack: np.ndarray) -> np.ndarray:
        grey_range = grey_range_for(stack, self.grey_ranges_)
        return bank.compute(Batch(to_pixels(stack, grey_range, int(self.levels), self.normalise_lighting)), self.names_)

    def transform(self, X: Any, masks: Any = None) -> np.ndarray:
        """Images × features. Each of `masks` is nonzero where its image's pixels count."""
        check_is_fitted(self)
        with workers_for(self._describe, self.n_jobs, releases_gil=True) as workers:
            return np.concatenate(list(workers.map(stacks_of(X, masks))))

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
        return bank.feature_costs(self.names_)

    # Maps

    def can_slide(self) -> bool:
        """Whether a dense map can update one window from the last, instead of starting afresh."""
        return not self.normalise_lighting and set(self.names_) <= set(bank.DEFAULT_NAMES)

    def map_strips(self, image: Any, size: int = 30, step: int = 1) -> Iterator[np.ndarray]:
        """`map`, a few rows of windows at a time, in bounded memory."""
        check_is_fitted(self)
        check_count("size", size, 2)
        check_count("step", step)
        stack = as_stack(np.asanyarray(image)[None])
        height, width = stack.shape[1:3]
        if min(height, width) < size:
            raise InputError(f"A {width}×{height} image is too small for {size}×{size} windows.")
        grey_range, levels = grey_range_for(stack, self.grey_ranges_), int(self.levels)

        def slide(strip: np.ndarray) -> np.ndarray:
            pixels = to_pixels(strip, grey_range, levels)
            transposed = np.ascontiguousarray(pixels.values[0].T, float), np.ascontiguousarray(pixels.levels[0].T)
            features = _statistics.sliding_windows(*transposed, levels, int(size), _statistics.make_logs(size**2))
            return features.take([bank.DEFAULT_NAMES.index(name) for name in self.names_], axis=2)

        def crop(strip: np.ndarray) -> np.ndarray:
            stacks = stacks_of(_windows(strip, size, step))
            batches = (Batch(to_pixels(each, grey_range, levels, self.normalise_lighting)) for each in stacks)
            return np.concatenate([bank.compute(batch, self.names_) for batch in batches])[None]

        slides = step == 1 and self.can_slide()
        n_rows = max(_STRIP_CELLS // (width * len(bank.DEFAULT_NAMES)), 1) if slides else 1
        strips = (stack[:, top : top + n_rows + size - 1] for top in range(0, height - size + 1, n_rows * step))
        with workers_for(slide if slides else crop, self.n_jobs, releases_gil=True) as workers:
            yield from workers.map(strips)

    def map(self, image: Any, size: int = 30, step: int = 1) -> np.ndarray:
        """Rows × columns × features: cell (i, j) describes the window with its corner at (i·step, j·step)."""
        out, top = None, 0
        for strip in self.map_strips(image, size, step):
            if out is None:
                out = np.empty(((len(image) - size) // step + 1, *strip.shape[1:]))
            out[top : top + len(strip)] = strip
            top += len(strip)
        return np.asarray(out)
