import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tests.commands.test_commands import frame
from texture_gafs import Model, workflows
from texture_gafs.io import read_image


@pytest.fixture
def manifest(cli, photo_folder):
    """Its paths are relative to itself, not to where the command runs."""
    files = sorted(shutil.copytree(photo_folder, Path("data/photos")).glob("*/*"))
    names = [str(file.relative_to("data")) for file in files]
    return pd.DataFrame({"shot": names, "tile": np.arange(75) // 5, "kind": [file.parent.name for file in files]})


def test_a_manifest_goes_through_fit_predict_and_evaluate(cli, manifest):
    manifest.to_csv("data/m.csv", index=False)
    assert "same tile stay on one side" in cli("fit", "data/m.csv", "--groups", "tile", "-o", "m.json").out
    assert set(frame(cli("predict", "m.json", "data/photos/moon")).prediction) == {"moon"}
    predicted = frame(cli("predict", "m.json", "data/m.csv", "--copy", "tile", "--probabilities"))
    assert (
        predicted.tile.equals(manifest.tile) and predicted.filter(like="probability").sum(axis=1).round(4).eq(1).all()
    )
    for data in ("data/m.csv", "data/photos"):
        assert (
            json.loads(cli("evaluate", "m.json", data, "--json").out)["accuracy"]
            == (predicted.prediction == manifest.kind).mean()
        )


def test_measurements_beside_the_images_join_the_rules(cli, manifest):
    weight = np.random.default_rng(0).uniform(size=75).round(3)
    table = manifest.drop(columns="tile").assign(
        weight=weight, kind=np.where((manifest.kind != "moon") & (weight > 0.4), "x", "y")
    )
    table.to_csv("data/m.csv", index=False)
    cli("fit", "data/m.csv", "--target", "kind", "-o", "m.json", "--repeats", 1)
    assert Model.load("m.json").featurizer.measurements == ("weight",)
    assert (frame(cli("predict", "m.json", "data/m.csv")).prediction == table.kind).mean() > 0.95
    assert "also needs the measurements weight" in cli("predict", "m.json", "data/photos").err


def test_a_number_is_learnt_from_images_in_a_frame(manifest):
    files = "data/" + manifest.shot
    contrast = [np.abs(np.diff(read_image(file) * 1.0)).mean() for file in files]
    model = workflows.fit(workflows.load(pd.DataFrame({"file": files, "roughness": contrast}), repeats=2))
    assert model.estimate.task == "regression" and model.estimate.accuracy > 0.9
    assert np.corrcoef(workflows.predict(model, files.tolist()).prediction, contrast)[0, 1] > 0.97


def test_a_manifest_may_name_masks_or_label_images(cli, manifest, masked_folder):
    Image.fromarray(np.tile(np.arange(64) < 20, (64, 1))).save("data/left.png")
    manifest.assign(mask="left.png").to_csv("data/m.csv", index=False)
    examples = workflows.load("data/m.csv", target="kind")
    assert examples.X["mean"][0] == pytest.approx(read_image(f"data/{manifest.shot[0]}")[:, :20].mean())
    pd.DataFrame({kind: sorted((masked_folder / kind).iterdir()) for kind in ("images", "labels")}).to_csv(
        "p.csv", index=False
    )
    assert "Held-out IoU" in cli("fit", "p.csv", "-o", "m.json", "--repeats", 1).out
    assert json.loads(cli("evaluate", "m.json", "p.csv", "--json").out)["iou"] > 0.8


def test_a_missing_file_is_named_with_its_line(cli, manifest):
    Path("data", manifest.shot[40]).unlink()
    manifest.to_csv("data/m.csv", index=False)
    ran = cli("fit", "data/m.csv", "-o", "m.json")
    assert ran.code == 1 and "line 42" in ran.err and "15.png" in ran.err


def test_a_specimens_subfolder_stays_together(manifest):
    for name, tile in zip(manifest.shot, manifest.tile, strict=True):
        (folder := Path("data", name).parent / f"specimen{tile:02}").mkdir(exist_ok=True)
        shutil.move(Path("data", name), folder)
    splits = workflows.load("data/photos").splits
    assert all(set(train // 5).isdisjoint(test // 5) for train, test in splits)


def test_survival_is_learnt_from_the_images_of_a_manifest(cli, manifest):
    days = np.random.default_rng(0).exponential(np.where(manifest.kind == "moon", 30, 900)).round() + 1
    manifest[["shot"]].assign(days=days.clip(0, 1000), event=days < 1000).to_csv("data/m.csv", index=False)
    cli("fit", "data/m.csv", "--target", "days", "--event", "event", "-o", "m.json", "--report", "m.html")
    assert Model.load("m.json").estimate.accuracy > 0.65
    assert "Concordance" in cli("evaluate", "m.json", "data/m.csv").out
    assert "survival_" in cli("predict", "m.json", "data/photos").out
