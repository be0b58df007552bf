"""The families beyond the extended bank, and the features of pixels, each against a plain reference."""

import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import ndimage
from skimage.color import rgb2hsv, rgb2lab

from tests.features.test_texture import described, noise
from texture_gafs.datatypes.image import GREY, RGB, Image
from texture_gafs.features import feature_meaning, feature_names
from texture_gafs.features.dense import compute_dense, dense_bank, look_up_dense
from texture_gafs.features.tiles import dense_in


def test_every_feature_has_a_meaning_of_one_line():
    names = {*feature_names("all", colour=True), *feature_names("ibsi")}
    meanings = [*map(feature_meaning, names), *(str(each.meaning) for each in dense_bank(RGB).values())]
    assert all(10 < len(each) < 130 and "\n" not in each and "{" not in each for each in meanings)


def test_colour_features_equal_scikit_image():
    image = skimage.data.astronaut()[100:160, 180:230]
    found, lab, (red, green) = described(image, "all"), rgb2lab(image), np.moveaxis(image[..., :2] * 1.0, 2, 0)
    for channel, name in enumerate(("lab_l", "lab_a", "lab_b")):
        own = lab[..., channel]
        assert (found[f"{name}_mean"], found[f"{name}_std"]) == pytest.approx((own.mean(), own.std()), abs=0.01)
    assert found["hue"] == pytest.approx(np.degrees(np.arctan2(lab[..., 2].mean(), lab[..., 1].mean())), abs=0.05)
    assert found["saturation_mean"] == pytest.approx(255 * rgb2hsv(image)[..., 1].mean(), rel=1e-3)
    assert found["nd_green_red_mean"] == pytest.approx(np.mean((green - red) / np.maximum(green + red, 1)), abs=1e-5)


@given(st.integers(0, 999), st.integers(16, 50), st.integers(16, 50))
def test_wavelet_energies_are_those_of_haars_pyramid(seed, height, width):
    plane = noise(seed, height, width)
    found = described(plane, [f"wavelet_{way}{level}" for level in "1234" for way in "hvd"])
    for level in "1234":
        plane = plane[: len(plane) // 2 * 2, : plane.shape[1] // 2 * 2] * 1.0
        a, b, c, d = plane[::2, ::2], plane[::2, 1::2], plane[1::2, ::2], plane[1::2, 1::2]
        details, plane = (a - b + c - d, a + b - c - d, a - b - c + d), (a + b + c + d) / 4
        expected = [np.abs(each).mean() / 4 for each in details]
        assert [found[f"wavelet_{way}{level}"] for way in "hvd"] == pytest.approx(expected, rel=1e-4, abs=1e-4)


@given(st.integers(0, 999), st.integers(3, 30), st.integers(3, 30), st.sampled_from([2, 4, 32]))
def test_size_zones_equal_scipys_labelling(seed, height, width, levels):
    patch = noise(seed, height, width)
    zones = (ndimage.label(patch * float(levels) // 256 == level, np.ones((3, 3)))[0] for level in range(levels))
    sizes = np.concatenate([np.bincount(each.ravel())[1:] for each in zones])
    found = described(patch, ["glszm_large_emphasis", "glszm_percentage", "glszm_size_variance"], levels=levels)
    assert list(found.values()) == pytest.approx([np.mean(sizes**2.0), len(sizes) / patch.size, sizes.var()], abs=1e-9)


def test_local_patterns_do_not_change_with_a_quarter_turn():
    names, patch = [name for name in feature_names("all") if "lbp" in name], noise(0, 64, 64)
    assert described(np.rot90(patch), names) == pytest.approx(described(patch, names), abs=0.01)


def plain_dense(grey):
    def blur(plane, sigma):
        return ndimage.gaussian_filter(plane, sigma, truncate=2.5)

    def eigenvalues(one, other, mixed):
        return np.linalg.eigvalsh(np.moveaxis([[one, mixed], [mixed, other]], (0, 1), (2, 3)))

    smooth, (down, across) = blur(grey, 1), np.gradient(blur(grey, 1))
    bends = (ndimage.correlate1d(smooth, [1, -2, 1], axis) for axis in (0, 1))
    return {
        "smooth_8": blur(grey, 8),
        "detail_2": blur(grey, 2) - blur(grey, 8),
        "gradient_1": np.hypot(down, across),
        "deviation_4": np.sqrt(blur(grey**2, 4) - blur(grey, 4) ** 2),
        "hessian_max_1": eigenvalues(*bends, np.gradient(down, axis=1))[..., 1],
        "tensor_min_4": np.sqrt(eigenvalues(blur(down**2, 4), blur(across**2, 4), blur(down * across, 4))[..., 0]),
        "top_hat_4": ndimage.white_tophat(smooth, 9),
        "black_hat_2": ndimage.black_tophat(smooth, 5),
    }


@given(st.integers(0, 999), st.integers(5, 60), st.integers(5, 60))
def test_the_features_of_pixels_equal_scipy(seed, height, width):
    pixels = noise(seed, height, width)
    expected, image = (
        plain_dense(np.pad(pixels * 1.0, 40, "symmetric")),
        Image(pixels[..., None], GREY, None, ((0, 255),)),
    )
    planes = dense_in(image, (slice(0, height), slice(0, width)), look_up_dense(list(expected), GREY))
    for (name, plane), found in zip(expected.items(), planes, strict=True):
        assert_allclose(found, plane[40:-40, 40:-40], atol=5e-3, err_msg=name)


def test_no_feature_of_pixels_looks_past_its_reach():
    image = Image(noise(0, 200, 200)[..., None], GREY, None, ((0, 255),))
    for name, feature in dense_bank(GREY).items():
        near = slice(95 - feature.reach, 105 + feature.reach)
        assert (
            compute_dense(image[near, near], [feature], feature.reach) == compute_dense(image, [feature], 95)
        ).all(), name
