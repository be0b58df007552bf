import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skimage.data
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage

from tests.conftest import scratched
from tests.files.masks import save
from texture_gafs import Model, workflows
from texture_gafs.datatypes.legend import Legend
from texture_gafs.io import open_image, read_image
from texture_gafs.maps.areas import count_objects
from texture_gafs.maps.segments import Segmenter, probabilities_of


@pytest.fixture(scope="module")
def model(masked_folder):
    return workflows.fit(workflows.load(masked_folder / "images", labels=masked_folder / "labels", repeats=2))


def test_scratches_are_found_in_new_images_as_the_estimate_says(model):
    images, masks = zip(*map(scratched, range(100, 110)), strict=True)
    maps = np.array(list(map(model.map, images)))
    overlap = (maps & masks).sum() / (maps | masks).sum()
    assert overlap > 0.8 and model.estimate.accuracy == pytest.approx(overlap, abs=0.08)
    assert model.evaluate(images, [mask * 1 for mask in masks]).accuracy == pytest.approx(overlap)
    assert len(model.ruleset.features_used) <= 10 and model.ruleset.n_conditions <= 40


def test_the_pixel_kernel_equals_the_predictor(model):
    predictor, rng = model.ruleset.predictor, np.random.default_rng(0)
    values = rng.uniform(model.novelty.low, model.novelty.high, (30, 30, len(predictor.features))).T.astype(np.float32)
    expected = predictor.probabilities(values.reshape(len(values), -1).astype(float))
    assert_allclose(probabilities_of(predictor, values).reshape(2, -1), expected, atol=1e-4)


@settings(max_examples=10)
@given(st.integers(0, 999), st.integers(40, 150), st.sampled_from([0, 2]), st.sampled_from([0, 16]), st.booleans())
def test_a_tiled_map_equals_an_untiled_one(model, seed, side, smoothing, least_size, has_holes):
    rng = np.random.default_rng(seed)
    features = model.featurizer.look_up(model.needed)
    segmenter = Segmenter(model.ruleset, features, model.novelty, smoothing, least_size)
    pixels = scratched(seed, 400)[0][:, :333] - 50 * ndimage.binary_dilation(
        rng.random((400, 333)) < 0.003, iterations=2
    ).astype(np.uint8)
    image = model.featurizer.checked(
        np.ma.masked_array(pixels, (rng.random(pixels.shape) < 0.02) & has_holes), model.needed
    )
    whole, tiled = (list(segmenter.strips(image, *each)) for each in ((1, 999), (2, side)))
    assert len(whole) == 1 < len(tiled)
    for one, parts in zip(whole[0][:3], zip(*(strip[:3] for strip in tiled), strict=True), strict=True):
        assert_array_equal(one, np.concatenate(parts, axis=-2))


@given(st.integers(0, 999), st.integers(1, 9))
def test_objects_are_counted_across_strips(seed, rows):
    labels = np.random.default_rng(seed).integers(3, size=(25, 20))
    assert count_objects(labels, 1, rows) == ndimage.label(labels == 1, np.ones((3, 3)))[1]


def test_a_folder_is_mapped_and_evaluated(cli, model, masked_folder):
    model.save("m.json")
    assert [cli("map", "m.json", masked_folder / "images", "-o", "maps").code for _ in range(2)] == [0, 0]
    areas, labels = pd.read_csv("maps/areas.csv"), read_image("maps/3-labels.png")
    assert_array_equal(labels, model.map(scratched(3)[0]))
    assert areas[areas.file.str.endswith("3.png")].pixels.tolist() == np.bincount(labels.ravel()).tolist()
    shares = tifffile.imread("maps/3-probabilities.tif")
    assert (
        shares.shape == (96, 96, 2)
        and shares[labels == 1, 1].min() >= shares[labels == 0, 1].max()
        and Path("maps/3-overlay.jpg").exists()
    )
    found = json.loads(
        cli("evaluate", "m.json", masked_folder / "images", "--labels", masked_folder / "labels", "--json").out
    )
    assert found["iou"] > 0.8 and found["dice"] == pytest.approx(2 * found["iou"] / (1 + found["iou"]))


def test_a_geotiff_keeps_its_georeference_and_any_feature_can_be_saved(cli, model):
    tags = [(33550, "d", 3, (10.0, 10.0, 0.0), True), (33922, "d", 6, (0, 0, 0, 5e5, 4e6, 0), True)]
    tifffile.imwrite("scene.tif", scratched(0, 300)[0], extratags=tags)
    model.save("m.json")
    cli("map", "m.json", "scene.tif", "-o", "maps")
    cli("map", "m.json", "scene.tif", "--feature", "smooth_2", "-o", "smooth.tif")
    for name in ("maps/scene-labels.tif", "maps/scene-probabilities.tif", "smooth.tif"):
        assert open_image(name).georeference == open_image("scene.tif").georeference != ()
    assert_allclose(
        tifffile.imread("smooth.tif"), ndimage.gaussian_filter(scratched(0, 300)[0] * 1.0, 2, truncate=2.5), atol=1e-3
    )


def test_coloured_strokes_label_a_mosaic(cli):
    squares = [getattr(skimage.data, name)()[:192, :192] for name in ("brick", "grass", "moon")]
    strokes = np.zeros((192, 576, 3), np.uint8)
    for number, top in np.ndindex(3, 3):
        strokes[
            30 + 60 * top : 35 + 60 * top, 192 * number + 30 + 40 * top : 192 * number + 80 + 40 * top, 2 - number
        ] = 255
    Image.fromarray(np.hstack(squares)).save("mosaic.png")
    Image.fromarray(strokes).save("strokes.png")
    ran = cli("fit", "mosaic.png", "--labels", "strokes.png", "--unlabelled", "#000000", "-o", "m.json", "--repeats", 1)
    assert "Whole strokes are held out" in ran.out
    assert np.mean(Model.load("m.json").map(np.hstack(squares)) == np.arange(576) // 192) > 0.93


def test_a_model_of_good_parts_points_at_a_scratch(cli):
    Path("good").mkdir()
    for seed in range(20):
        Image.fromarray(scratched(seed)[0] + np.uint8(50) * scratched(seed)[1]).save(f"good/{seed}.png")
    assert cli("fit", "good", "--one-class", "-o", "m.json").code == 0
    model, (image, mask) = Model.load("m.json"), scratched(99)
    assert model.predict([image + np.uint8(50) * mask, image]).unfamiliar.tolist() == [False, True]
    Image.fromarray(image).save("bad.png")
    cli("map", "m.json", "bad.png", "-o", "maps")
    heat = tifffile.imread("maps/bad-heat.tif")
    assert heat[mask].min() > 1 > heat.min() and ndimage.binary_dilation(mask, iterations=3).flat[heat.argmax()]


def test_two_labelled_images_are_enough_and_each_is_held_out(masked_folder):
    images = [masked_folder / f"images/{number}.png" for number in (0, 1)]
    model = workflows.fit(workflows.load(images, labels=masked_folder / "labels", repeats=2))
    assert "Whole images" in model.estimate.split and np.sum(model.estimate.confusion) == 2 * 96 * 96
    image, mask = scratched(0)
    assert np.mean(model.map(image) == mask) > 0.99


def test_the_areas_count_unfamiliar_pixels(model, tmp_path):
    Image.fromarray(np.random.default_rng(0).choice(np.uint8([0, 255]), (64, 64))).save(tmp_path / "noise.png")
    greyed = workflows.map_image(model, tmp_path / "noise.png").is_unfamiliar.sum()
    assert (
        sum(workflows.map_images(model, tmp_path / "noise.png", tmp_path / "maps")["unfamiliar_pixels"]) == greyed > 0
    )


def test_classes_that_were_painted_in_colours_keep_them():
    legend = Legend.of_classes(("#000000", "#00ff00", "#ff0000"))
    assert legend.has_background and [entry.colour for entry in legend.entries[1:]] == ["#00ff00", "#ff0000"]


def test_a_class_in_one_image_of_many_leaves_images_held_out_whole(tmp_path):
    for number in range(8):
        image, mask = scratched(number)
        labels = mask.astype(np.uint8)
        labels[:9, :9] = 2 * (number == 0)
        save(tmp_path / f"images/{number}.png", image)
        save(tmp_path / f"labels/{number}.png", labels)
    dataset = workflows.load(tmp_path / "images", labels=tmp_path / "labels")
    image_of = dataset.examples.places["image"]
    assert all(set(image_of[train]).isdisjoint(image_of[test]) for train, test in dataset.splits)
    assert workflows.fit(dataset, "all").estimate.by_class["1"]["iou"][0] > 0.7
