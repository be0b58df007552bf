"""Eigen-features of aligned images, as a scikit-learn transformer."""

from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy.linalg import eigh
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from texture_gafs.errors import InputError, check_choice
from texture_gafs.features.flattening import as_images, flatten
from texture_gafs.features.pixel_format import fit_pixel_format
from texture_gafs.features.stacks import stacks_of


def _discriminants(centred: np.ndarray, y: Any) -> tuple[np.ndarray, np.ndarray]:
    """Directions, and their shares of the variance between classes.

    The scatter within classes is shrunk, as there are often nearly as many components as images. scikit-learn's
    own "eigen" solver would let that shrinkage leak into the scatter between them.
    """
    lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto").fit(centred, y)
    between = lda.means_.T @ (lda.priors_[:, None] * lda.means_)
    ridge = 1e-9 * centred.var() * np.eye(len(between))
    ratios, directions = eigh(between, lda.covariance_ + ridge)
    leading = np.argsort(-ratios)[: len(lda.classes_) - 1]
    return directions.T[leading], ratios[leading] / ratios[leading].sum()


class EigenFeatures(TransformerMixin, BaseEstimator):
    """Project aligned images of one size on their principal components or linear discriminants.

    Images come as for `TextureFeatures`, or flattened, a row each. They are read as grey, from 0 to 255.

    Parameters
    ----------
    n_components : int or float, default=250
        How many components, or (below 1) what share of the variance. Never more than the images span.
    method : {"pca", "lda"}, default="pca"
        "lda" needs labels. It works on the principal components and gives one feature less than there are
        classes.
    equalise : bool, default=False
        Equalise each image's histogram first.

    Attributes
    ----------
    components_ : ndarray of shape (n_features, n_pixels)
    mean_ : ndarray of shape (n_pixels,)
    explained_variance_ratio_ : ndarray of shape (n_features,)
        Shares of the pixels' variance or, for "lda", of the variance between classes.
    image_shape_, names_, pixel_format_
    """

    def __init__(self, n_components: float = 250, *, method: str = "pca", equalise: bool = False) -> None:
        self.n_components = n_components
        self.method = method
        self.equalise = equalise

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.target_tags.required = self.method == "lda"
        return tags

    def _flattened(self, X: Any) -> Iterator[np.ndarray]:
        return flatten(X, self.pixel_format_, self.image_shape_, self.equalise)

    def _principal_components(self, rows: np.ndarray) -> PCA:
        wanted = self.n_components
        most = min(len(rows) - 1, rows.shape[1])
        if not isinstance(wanted, Real) or not (wanted >= 1 if isinstance(wanted, Integral) else 0 < wanted < 1):
            raise InputError(f"n_components must be a count, or a share between 0 and 1; got {wanted!r}.")
        if most < 1 or not np.ptp(rows, axis=0).any():
            raise InputError("Eigen-features need at least two images that differ.")
        if wanted < 1 or most <= 4 * wanted:
            return PCA(min(wanted, most), svd_solver="full").fit(rows)
        return PCA(wanted, random_state=0).fit(rows)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the components. Give it training images only."""
        check_choice("method", self.method, ("pca", "lda"))
        self.pixel_format_ = fit_pixel_format(stacks_of(as_images(X)))
        self.image_shape_ = next(stacks_of(as_images(X))).size
        rows = np.concatenate(list(self._flattened(X)))
        pca = self._principal_components(rows)
        spanned = pca.explained_variance_ratio_ > 1e-12
        self.mean_ = pca.mean_
        components = pca.components_[spanned]
        shares = pca.explained_variance_ratio_[spanned]
        if self.method == "lda":
            if y is None or len(np.unique(y)) < 2:
                raise InputError("method='lda' requires y to be passed, with at least two classes.")
            directions, shares = _discriminants((rows - self.mean_) @ components.T, y)
            components = directions @ components
        self.components_ = np.ascontiguousarray(components)
        self.explained_variance_ratio_ = shares
        self.names_ = [f"{'pc' if self.method == 'pca' else 'ld'}{number + 1}" for number in range(len(components))]
        return self

    def as_seen(self, X: Any) -> np.ndarray:
        """Images as they are projected: grey, from 0 to 255, and equalised if that was asked for."""
        check_is_fitted(self)
        return np.concatenate(list(self._flattened(X))).reshape(-1, *self.image_shape_)

    def transform(self, X: Any) -> np.ndarray:
        """Images × components."""
        check_is_fitted(self)
        return np.concatenate([(rows - self.mean_) @ self.components_.T for rows in self._flattened(X)])

    def inverse_transform(self, X: Any, subset: Any = None) -> np.ndarray:
        """Images from features. With `subset` (a mask or positions), X holds only those components."""
        check_is_fitted(self)
        components = self.components_ if subset is None else self.components_[subset]
        if not len(components):
            raise InputError("The subset of components is empty: keep at least one.")
        return (np.asarray(X) @ np.linalg.pinv(components).T + self.mean_).reshape(-1, *self.image_shape_)

    def reconstruct(self, X: Any, subset: Any = None) -> np.ndarray:
        """What is left of images when only a subset of the components describes them."""
        features = np.asarray(self.transform(X))
        return self.inverse_transform(features if subset is None else features[:, subset], subset)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """pc1, pc2, … or ld1, ld2, …"""
        check_is_fitted(self)
        return np.array(self.names_, object)
