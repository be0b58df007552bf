"""Slips and corners that a new user meets."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tests.commands.test_commands import frame
from tests.conftest import scratched
from texture_gafs import InputError, Model, workflows

STORED = Path(__file__).parents[1] / "stored"


def test_a_series_in_which_no_rule_lasts_still_gets_a_model_and_the_truth():
    days = np.arange(400.0)
    table = pd.DataFrame({"year": 2020, "day": days, "heat": days**2, "level": np.sin(days / 20) + days % 7 / 99})
    estimate = workflows.fit(workflows.load(table, time="day", repeats=2)).estimate
    assert estimate.accuracy < 0 and "no better than predicting the mean" in str(estimate)


def test_a_manifest_whose_images_are_not_there_is_refused_or_noted(cli, parts):
    parts.assign(file=[f"{n}.png" for n in range(200)])[["file", "verdict"]].to_csv("m.csv", index=False)
    assert "line 2, column 'file': there is no file 0.png" in cli("fit", "m.csv", "-o", "m.json").err
    notes = workflows.load(parts.assign(file=[f"{n}.png" for n in range(200)]), target="verdict").notes
    assert "are not there" in " ".join(notes)


def test_a_word_among_numeric_targets_is_named(cli, parts):
    parts.assign(verdict=parts.heat.astype(object).mask(parts.index == 5, "on request")).to_csv("t.csv", index=False)
    assert "line 7, column 'verdict': 'on request'" in cli("fit", "t.csv", "-o", "m.json").err


def test_a_folder_of_one_class_says_how_it_was_read(photo_folder):
    with pytest.raises(InputError, match=r"a class of its own.*--one-class.*--labels"):
        workflows.load(photo_folder / "brick")


def test_the_name_of_an_export_gives_its_format(cli):
    cli("show", STORED / "model-2-table.json", "-o", "rules.SQL")
    assert "SELECT" in Path("rules.SQL").read_text()


def test_labels_of_which_none_is_known_and_names_for_images_are_refused():
    with pytest.raises(InputError, match="labels are yes, but the model's classes are good, scrap"):
        Model.load(STORED / "model-2-table.json").evaluate(pd.DataFrame({"size": [1], "metal": ["tin"]}), ["yes"])
    with pytest.raises(InputError, match=r"workflows\.predict"):
        Model.load(STORED / "model-2-texture.json").predict(["a.png"])


def test_a_small_defect_is_the_prediction_and_a_clean_image_is_no_failure(cli, masked_folder):
    cli("fit", masked_folder / "images", "--labels", masked_folder / "labels", "-o", "m.json", "--repeats", 1)
    image, mask = scratched(50)
    Image.fromarray(image + np.uint8(50) * mask).save("clean.png")
    Image.fromarray(mask & False).save("none.png")
    shutil.copy(masked_folder / "images/0.png", "cracked.png")
    assert frame(cli("predict", "m.json", "clean.png", "cracked.png")).prediction.tolist() == [0, 255]
    assert json.loads(cli("evaluate", "m.json", "clean.png", "--labels", "none.png", "--json").out)["iou"] == 1
