import numpy as np
import pytest
import skimage.data
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from texture_gafs import EigenFeatures, InputError

IMAGES, IS_FACE = skimage.data.lfw_subset(), np.arange(200) < 100


@pytest.mark.parametrize("n_components", [60, 0.9])
def test_equals_scikit_learn_on_unseen_images(n_components):
    flat = 255 * IMAGES.reshape(200, -1)
    expected = PCA(n_components, svd_solver="full").fit(flat[::2]).transform(flat[1::2])
    assert_allclose(EigenFeatures(n_components).fit(IMAGES[::2]).transform(IMAGES[1::2]), expected, atol=1e-6)


def test_never_more_components_than_the_images_span():
    assert EigenFeatures().fit_transform(IMAGES[:20]).shape == (20, 19)


def test_reconstruction_from_all_is_exact_and_from_a_subset_is_its_projection():
    eigen = EigenFeatures().fit(IMAGES[:20])
    assert_allclose(eigen.reconstruct(IMAGES[:20]), 255 * IMAGES[:20], atol=1e-8)
    expected = eigen.mean_ + eigen.transform(IMAGES[:3])[:, [1, 4]] @ eigen.components_[[1, 4]]
    assert_allclose(eigen.reconstruct(IMAGES[:3], [1, 4]).reshape(3, -1), expected)


def test_equalising_ignores_any_rising_change_of_grey():
    assert_allclose(
        *(EigenFeatures(5, equalise=True).fit_transform(each) for each in (IMAGES.round(2), IMAGES.round(2) ** 0.5)),
        atol=1e-6,
    )


def test_lda_in_a_pipeline():
    assert EigenFeatures(30, method="lda").fit_transform(IMAGES, IS_FACE).shape == (200, 1)
    assert cross_val_score(make_pipeline(EigenFeatures(30, method="lda"), SVC()), IMAGES, IS_FACE).mean() > 0.9


def test_images_of_another_size_are_refused():
    with pytest.raises(InputError, match="25×25; got one of 20×25"):
        EigenFeatures(3).fit(IMAGES).transform(IMAGES[:, :, :20])
