"""What any release has written must open whole."""

import json
from dataclasses import asdict

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from tests.stored.make import HERE, LABELS, TABLE, new_inputs
from texture_gafs import InputError, Model, RuleSet
from texture_gafs.report import render
from texture_gafs.storage import model_file


def test_there_is_a_fixture_of_every_model_format():
    assert {path.name.split("-")[1] for path in HERE.glob("model-*")} == {str(n + 1) for n in range(model_file.FORMAT)}


@pytest.mark.parametrize("path", sorted(HERE.glob("model-*.json")), ids=lambda path: path.stem)
def test_a_stored_model_predicts_as_it_did(path):
    loaded = Model.load(path)
    types = {"prediction": float if loaded.ruleset.is_regression else str}
    expected = pd.read_csv(path.with_suffix(".csv"), keep_default_na=False, dtype=types)
    assert_frame_equal(loaded.predict(new_inputs(loaded.featurizer.kind))[list(expected)], expected, check_dtype=False)
    stored = json.loads(path.read_text())["estimate"] | {"task": loaded.task.kind}
    assert json.loads(json.dumps(asdict(loaded.estimate))).items() >= stored.items()


@pytest.mark.parametrize("path", sorted(HERE.glob("ruleset-*.json")), ids=lambda path: path.stem)
def test_a_stored_rule_set_opens(path):
    assert RuleSet.from_json(path.read_text()).predict(TABLE).tolist() == LABELS.tolist()


def test_stored_results_open():
    assert "parts.csv: 2 classes" in render(json.loads((HERE / "results-1.json").read_text()))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[1]", "not a model"),
        (lambda text: text.replace('"format": 1', '"format": 99'), "format 99.*Upgrade"),
        (lambda text: text.replace('"<="', '"<"'), "damaged at ruleset.rules"),
        (lambda text: text.replace('"near": 0.8', '"near": NaN'), "damaged at ruleset.near"),
        (lambda text: text.replace('"label": "', '"label": "x', 1), "unknown class"),
        (lambda text: text.replace('"levels": 32', '"levels": 0'), "damaged"),
    ],
)
def test_a_damaged_or_newer_model_gets_a_clear_message(tmp_path, damage, message):
    (tmp_path / "m.json").write_text(damage((HERE / "model-1-texture.json").read_text()))
    with pytest.raises(InputError, match=f"m.json.*{message}"):
        Model.load(tmp_path / "m.json")


def test_a_failed_write_leaves_the_old_model(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "m.json").write_text("old")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(InputError, match="No space left"):
        Model.load(HERE / "model-1-table.json").save(tmp_path / "m.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("is_current", [False, True])
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"threshold"', '"treshold"', "treshold: no such key"),
        ('"threshold": 4.2', '"threshold": "4.2"', "threshold: Input should be a valid number"),
        ('"threshold": 4.2,', "", "threshold"),
        ('"threshold": 4.2', '"threshold": 4.2, "threshold": 5', "'threshold' occurs twice"),
        ('"target"', '"targt"', "targt: no such key"),
    ],
)
def test_a_slip_in_a_stored_file_is_refused(tmp_path, is_current, old, new, message):
    path = tmp_path / "m.json"
    path.write_text((HERE / "model-1-table.json").read_text())
    if is_current:
        Model.load(path).save(path)
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=message):
        Model.load(path)


def test_results_of_a_later_format_are_refused():
    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        render(json.loads((HERE / "results-1.json").read_text()) | {"format": 99})


def test_an_edited_model_is_out_of_date_even_after_saving(tmp_path):
    path = tmp_path / "m.json"
    Model.load(HERE / "model-1-table.json").save(path)
    path.write_text(json.dumps(json.loads(path.read_text()), indent=4))
    assert "out of date" not in str(Model.load(path)) and Model.load(path).estimate
    path.write_text(path.read_text().replace("4.2", "6"))
    Model.load(path).save(path)
    edited = Model.load(path)
    assert "size <= 6" in str(edited) and "out of date" in str(edited)
    assert edited.estimate is None and " 24" not in str(edited)
