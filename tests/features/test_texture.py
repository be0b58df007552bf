import tracemalloc

import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from tests.features import reference
from texture_gafs import InputError, TextureFeatures
from texture_gafs.features import feature_names

RAMP = np.tile(np.arange(4), (4, 1))
GRAVEL = skimage.data.gravel()


def described(image, names="default", mask=None, **settings):
    extractor = TextureFeatures(names, **settings)
    values = extractor.fit_transform([image], masks=None if mask is None else [mask])[0]
    return dict(zip(extractor.get_feature_names_out(), values, strict=True))


def noise(seed, *shape):
    return np.random.default_rng(seed).integers(0, 256, shape, dtype=np.uint8)


@given(st.integers(0, 999), st.integers(3, 40), st.integers(3, 40), st.sampled_from([2, 7, 32, 256]))
def test_the_18_equal_scikit_image_and_scipy(seed, height, width, levels):
    patch = noise(seed, height, width)
    assert_allclose(
        list(described(patch, levels=levels).values()), reference.default_features(patch, levels), atol=1e-9
    )


@pytest.mark.parametrize("patch", [GRAVEL[:30, :30], skimage.data.brick()[100:145, 60:97], noise(0, 33, 31)])
def test_the_extended_bank_equals_its_references(patch):
    expected = reference.extended_features(patch)
    for name, value in described(patch, "extended").items():
        # scikit-image breaks a tie between a pixel and its interpolated neighbour by rounding error.
        assert value == pytest.approx(expected[name], rel=1e-4, abs=0.02 if name.startswith("lbp") else 1e-7), name


def test_a_large_image_outgrows_the_table_of_logarithms():
    image = np.where(noise(0, 600, 600) > 20, 200, 0).astype(np.uint8)
    assert_allclose(list(described(image).values()), reference.default_features(image), atol=1e-9)


def test_colour_statistics_join_the_bank_for_colour_images():
    image = noise(1, 20, 20, 3)
    found = described(image, "extended")
    assert len(found) == len(feature_names("extended")) + 9
    assert (found["red_mean"], found["blue_std"]) == pytest.approx((image[..., 0].mean(), image[..., 2].std()))


def test_checkerboard():
    found = described(np.indices((4, 4)).sum(axis=0) % 2, levels=2, grey_range=(0, 1))
    names = "contrast_h", "correlation_h", "asm_h", "homogeneity_h", "glcm_entropy_h", "entropy"
    assert [found[name] for name in names] == pytest.approx([1, -1, 0.5, 0.5, 1, 1])


def test_offsets_point_where_their_names_say():
    two_levels = {"levels": 2, "grey_range": (0, 1)}
    assert list(described(np.eye(3, dtype=int), ["contrast_ur", "contrast_ul"], **two_levels).values()) == [0.5, 0]
    stripes = np.tile(np.arange(6)[:, None] % 2, 6)
    assert list(described(stripes, ["contrast_ul", "contrast_ul2"], **two_levels).values()) == [1, 0]


@pytest.mark.parametrize(
    ("image", "grey_range"),
    [((RAMP * 256).astype(np.uint16), (0, 1023)), (RAMP / 4 + 0.1, (0, 1)), ((RAMP - 2).astype(np.int16), (-2, 1))],
)
@pytest.mark.parametrize("stated", [True, False])
def test_a_ramp_of_any_type_has_contrast_1(image, grey_range, stated):
    assert described(image, levels=4, grey_range=grey_range if stated else None)["contrast_h"] == 1


def test_12_bits_in_16_keep_their_levels():
    image = noise(0, 30, 30)
    assert described(image.astype(np.uint16) * 16)["contrast_h"] == described(image)["contrast_h"]


def test_a_hot_pixel_leaves_the_grey_levels_alone():
    images = noise(0, 3, 40, 40).astype(np.uint16) * 4
    expected = TextureFeatures().fit_transform(images)
    images[0, 5, 5] = 65535
    assert_array_equal(TextureFeatures().fit_transform(images)[1:], expected[1:])


def test_the_full_16_bit_range_takes_little_memory():
    image = (np.indices((8, 8)).sum(axis=0) % 2 * 65535).astype(np.uint16)
    described(image)
    tracemalloc.start()
    contrast, peak = described(image)["contrast_h"], tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (contrast, peak < 2e6) == (31**2, True)


def test_one_grey_range_serves_every_patch():
    faint, strong = (np.tile(np.array(pair, np.uint8), (8, 4)) for pair in ([100, 101], [0, 255]))
    together = TextureFeatures().fit_transform([faint, strong])
    assert together[:, 6].tolist() == [0, 31**2]
    assert_array_equal(together[:1], TextureFeatures().fit_transform([faint]))


def test_a_constant_patch_among_many():
    patches = noise(0, 3000, 8, 8)
    patches[1234] = 77
    assert TextureFeatures().fit_transform(patches)[1234].tolist() == [77, 0, 0, 0, 0, 1] + [0, 0, 1, 1, 1, 0] * 2
    assert np.isfinite(list(described(np.full((30, 30), 77, np.uint8), "extended").values())).all()


@pytest.mark.parametrize("scale", [True, 1, 255])
def test_a_mask_hides_what_lies_outside_and_real_zeros_count(scale):
    image, mask = np.where(RAMP < 2, RAMP, [3, 0, 3, 0]), (RAMP < 2) * scale
    found = described(image, mask=mask, levels=4, grey_range=(0, 3))
    assert (found["contrast_h"], found["entropy"]) == (1, 1)


def test_no_feature_sees_through_a_mask():
    mask = np.ones((40, 40), bool)
    mask[10:20, 15:30] = False
    one, other = (described(np.where(mask, GRAVEL[:40, :40], noise(seed, 40, 40)), "extended", mask) for seed in (0, 1))
    assert one == other


def test_a_nan_pixel_takes_only_its_own_pairs():
    image = np.array([[0, 3, 3], [0, np.nan, 0]])
    found = described(image, levels=4, grey_range=(0, 3))
    assert (found["contrast_h"], found["contrast_v"]) == (4.5, 4.5)
    assert np.isnan(described(np.array([[0.5, np.nan, 0.5]]))["contrast_h"])


def test_memory_layout_makes_no_difference():
    patches = noise(0, 5, 12, 14)
    frozen = patches.copy()
    frozen.setflags(write=False)
    expected = TextureFeatures("extended").fit_transform(patches)
    for form in (frozen, np.asfortranarray(patches), np.repeat(patches, 2, axis=2)[..., ::2], list(patches)):
        assert_array_equal(TextureFeatures("extended").fit_transform(form), expected)


@given(st.integers(0, 999), st.integers(2, 9), st.sampled_from([1, 1, 3]), st.booleans())
def test_each_cell_of_a_map_equals_its_crop(seed, size, step, with_holes):
    image = noise(seed, 14, 17).astype(float)
    image[5:12, :8] = 9
    image[(noise(seed + 1, 14, 17) < 20) & with_holes] = np.nan
    extractor = TextureFeatures(grey_range=(0, 255)).fit([image])
    cells = extractor.map(image, size, step)
    crops = [
        image[top : top + size, left : left + size]
        for top in range(0, 15 - size, step)
        for left in range(0, 18 - size, step)
    ]
    assert_allclose(cells.reshape(-1, 18), extractor.transform(crops), atol=1e-8)


def test_a_map_has_no_seams_between_strips():
    extractor = TextureFeatures(n_jobs=2).fit([GRAVEL])
    column = extractor.map(GRAVEL)[:, 400]
    assert_allclose(column, extractor.transform([GRAVEL[top : top + 30, 400:430] for top in range(483)]), atol=1e-8)


def test_normalised_lighting_ignores_gain_and_offset():
    patch = GRAVEL[:30, :30].astype(float)
    one, other = (described(each, grey_range=(0, 255), normalise_lighting=True) for each in (patch, patch / 2 + 30))
    assert one == pytest.approx(other)


def test_threads_and_frames():
    patches, extractor = noise(0, 1000, 30, 30), TextureFeatures().set_output(transform="pandas")
    frame = clone(extractor).set_params(n_jobs=2).fit_transform(patches)
    assert frame.equals(extractor.fit_transform(patches))
    assert list(frame.columns) == feature_names()
    assert extractor.costs_.shape == (18,)


@pytest.mark.parametrize(
    ("extractor", "images", "message"),
    [
        (TextureFeatures([]), [RAMP], "empty"),
        (TextureFeatures(["contrast_x"]), [RAMP], "Did you mean"),
        (TextureFeatures(levels=1), [RAMP], "levels"),
        (TextureFeatures(grey_range=(3, 3)), [RAMP], "grey_range"),
        (TextureFeatures(), RAMP, r"\[image\]"),
        (TextureFeatures(), noise(0, 30, 30, 3), "one colour image"),
        (TextureFeatures(), [], "at least one"),
    ],
)
def test_bad_input(extractor, images, message):
    with pytest.raises(InputError, match=message):
        extractor.fit_transform(images)
