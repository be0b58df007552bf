import shutil

import numpy as np
import pytest
import skimage.data
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from texture_gafs import InputError, workflows
from texture_gafs.data.images.image_set import ImageSource, inspect_images
from texture_gafs.data.images.patch_plan import FINAL, TEST
from texture_gafs.data.images.patches import patch_dataset
from texture_gafs.data.leakage.grouping import Grouping
from texture_gafs.data.options import Options


def sampled(seed, shape, n_images, size=10, patches=60):
    rng = np.random.default_rng(seed)
    sources = [
        ImageSource(label, label, rng.integers(0, 256, shape, np.uint8).copy) for label in "ab" for _ in range(n_images)
    ]
    options = Options.of(seed=seed, repeats=3, patches=patches, patch_size=size, features=["mean"])
    dataset = patch_dataset(inspect_images(sources, "noise", Grouping(), options), options, None)
    return dataset, dataset.examples.pictures.origins


def pixels(origins, size=10):
    return {
        (image, top + down, left + across)
        for image, top, left in origins[["image", "top", "left"]].to_numpy()
        for down in range(size)
        for across in range(size)
    }


@settings(max_examples=12)
@given(st.integers(0, 999), st.tuples(st.integers(30, 130), st.integers(30, 130)), st.sampled_from([1, 2, 3, 7]))
def test_the_three_parts_share_no_pixel_nor_any_image_that_need_not_be_shared(seed, shape, n_images):
    sample, origins = sampled(seed, shape, n_images)
    for (train, test), (inner, validation) in zip(sample.splits, sample.hold_outs, strict=True):
        parts = train[inner], train[validation], test
        for one, other in ((0, 1), (0, 2), (1, 2)):
            assert pixels(origins.loc[parts[one]]).isdisjoint(pixels(origins.loc[parts[other]]))
            assert set(sample.groups[parts[one]]).isdisjoint(sample.groups[parts[other]])
        assert all(set(sample.y[part]) == {"a", "b"} for part in parts)
        assert n_images == 1 or set(origins.image[train]).isdisjoint(origins.image[test])


def test_every_part_spans_the_whole_image():
    _, origins = sampled(0, (640, 640), 1, size=30, patches=200)
    by_part = origins.groupby(["image", "split", "role"])
    assert (by_part[["top", "left"]].min() < 130).all(axis=None) and (by_part[["top", "left"]].max() > 480).all(
        axis=None
    )
    assert by_part.size().groupby("role").max().to_dict() == {0: 100, 1: 100, TEST: 100, FINAL: 400}


def test_pure_noise_scores_at_chance(tmp_path):
    for seed in range(4):
        Image.fromarray(np.random.default_rng(seed).integers(0, 256, (400, 400), np.uint8)).save(
            tmp_path / f"{seed}.png"
        )
    results = workflows.compare(workflows.load(tmp_path, repeats=3), ["all", "genesis", "ga"], max_evaluations=100)
    assert [abs(each["accuracy"] - 0.25) < 0.07 for each in results.record["methods"]] == [True] * 3
    assert "little or nothing" in " ".join(str(results).split())


def test_noise_and_lighting_are_seeded():
    plain, one, again = (workflows.load(repeats=1, **each).X for each in ({}, *[{"noise": 10, "lighting": 0.2}] * 2))
    assert one.equals(again)
    assert one.contrast_h.mean() > plain.contrast_h.mean() + 2
    assert (one["mean"] / plain["mean"]).std() == pytest.approx(0.2 / np.sqrt(3), rel=0.1)


def test_identical_images_stay_on_one_side(photo_folder, tmp_path):
    folder = shutil.copytree(photo_folder, tmp_path / "photos")
    for path in list(folder.glob("*/*.png")):
        Image.open(path).convert("RGB").save(path.with_suffix(".bmp"))
    sample = workflows.load(folder)
    assert len(sample.y) == 150
    assert all(set(sample.X["std"][train]).isdisjoint(sample.X["std"][test]) for train, test in sample.splits)


def test_masks_hide_what_lies_outside(photo_folder, tmp_path):
    for path in photo_folder.glob("*/*.png"):
        (tmp_path / path.parent.name).mkdir(exist_ok=True)
        Image.fromarray(np.tile(np.arange(64) < 20, (64, 1))).save(tmp_path / path.parent.name / path.name)
    dataset = workflows.load(photo_folder, masks=tmp_path, repeats=1)
    assert dataset.X["mean"][0] == pytest.approx(skimage.data.brick()[:64, :20].mean())
    with pytest.raises(InputError, match="fitted on masked images"):
        workflows.predict(workflows.fit(dataset, "all"), photo_folder)


def test_16_bits_are_refused_by_a_model_of_12(tmp_path):
    images = {name: getattr(skimage.data, name)().astype(np.uint16) * 16 for name in ("brick", "grass")}
    for name, image in images.items():
        Image.fromarray(image).save(tmp_path / f"{name}.tif")
    model = workflows.fit(workflows.load(tmp_path, repeats=1), "all")
    assert model.predict(list(images.values())).prediction.tolist() == list(images)
    for use in (model.map, lambda image: model.predict([image])):
        with pytest.raises(InputError, match="ran from 0 to 4095"):
            use(images["grass"] * 16)


def test_one_image_with_a_label_mask(tmp_path):
    labels = np.repeat([[1] * 200 + [0] * 100 + [2] * 200], 300, axis=0).astype(np.uint8)
    Image.fromarray(labels * 100).save(tmp_path / "scene.png")
    Image.fromarray(labels).save(tmp_path / "labels.png")
    sample = workflows.load(tmp_path / "scene.png", labels=tmp_path / "labels.png", unlabelled="0", patch_size=30)
    assert set(zip(sample.y, sample.X["mean"], strict=True)) == {("1", 100), ("2", 200)}


def test_one_picture_cannot_be_two_classes(tmp_path):
    for name in ("a.png", "b.bmp"):
        Image.fromarray(skimage.data.brick()).save(tmp_path / name)
    with pytest.raises(InputError, match="same picture"):
        workflows.load(tmp_path)
