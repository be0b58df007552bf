import io
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skimage.data
from PIL import Image

from texture_gafs import Model, TextureFeatures, workflows
from texture_gafs.data.tables.csv_output import to_csv
from texture_gafs.evaluation.methods import CLASSIFIERS, METHODS
from texture_gafs.features.batch import Batch
from texture_gafs.features.families import gabor, glcm, lbp
from texture_gafs.io import read_image

QUICK = ("--repeats", 2, "--max-evaluations", 60)


def record():
    return json.loads(Path("texture-gafs-results/results.json").read_text())


def frame(ran):
    assert ran.code == 0, ran.err
    return pd.read_csv(io.StringIO(ran.out), keep_default_na=False)


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "texture_gafs.compare", "--help"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--repeats" in ran.stdout
    assert "numba" not in ran.stderr and "sklearn" not in ran.stderr


def test_predicting_a_table_loads_no_heavy_library(tmp_path):
    (tmp_path / "t.csv").write_text("size,metal\n5,tin\n")
    model = Path(__file__).parents[1] / "stored/model-2-table.json"
    command = [sys.executable, "-X", "importtime", "-m", "texture_gafs", "predict", model, tmp_path / "t.csv"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "2,scrap," in ran.stdout
    assert not re.findall(r"\| +(numba|sklearn|pandas.core|scipy|matplotlib|deap)$", ran.stderr, re.MULTILINE)


def test_every_message_names_the_selection_that_ran(cli, parts):
    parts.to_csv("parts.csv", index=False)
    assert "Chosen by backward elimination" in cli("fit", "parts.csv", "-o", "a.json").out
    assert "Chosen by a GA" in cli("fit", "parts.csv", "--method", "ga", "-o", "b.json").out
    assert "Chosen by" not in cli("fit", "parts.csv", "--method", "all", "-o", "c.json").out
    cli("compare", "--methods", "auto,ga,elimination", "--repeats", 1)
    evaluations = {each["name"]: each["evaluations"] for each in record()["methods"]}
    assert evaluations["auto (elimination)"] == evaluations["elimination"] < 20 < 100 < evaluations["ga"]


def test_the_default_comparison(cli):
    ran = cli("compare", "--repeats", 2)
    first, methods = record(), {each["name"]: each for each in record()["methods"]}
    assert (
        ran.code == 0
        and "stand in for the paper's Brodatz" in ran.err
        and re.search(r"base +[-+][\d.]+ +brick", ran.out)
    )
    assert (first["format"], first["seed"], list(methods)) == (1, 0, ["all", "sbs", "genesis", "random", "ga"])
    assert all(each["accuracy"] > 0.9 for each in methods.values())
    assert methods["ga"]["n_features"] < 10 < methods["all"]["n_features"]
    cli("compare", "--repeats", 2, "--jobs", 1)
    for one, other in zip(first["methods"], record()["methods"], strict=True):
        assert one | {"seconds": 0} == other | {"seconds": 0}


def test_every_method_runs_and_none_beats_the_optimum(cli, parts):
    parts.to_csv("parts.csv", index=False)
    assert cli("compare", "parts.csv", "--methods", ",".join(METHODS), "--generations", 2, *QUICK).code == 0
    regrets = {each["name"]: each["regret"] for each in record()["methods"] if each["name"] != "top-k-mean"}
    assert len(regrets) == len(METHODS) - 1 and regrets["exhaustive"] == min(regrets.values()) == 0


def test_every_classifier_takes_text_and_gaps(cli, parts):
    parts.assign(noise=parts.noise.mask(parts.noise > 1), metal=parts.metal.mask(parts.metal == "gold")).to_csv(
        "parts.csv", index=False
    )
    assert (
        cli(
            "compare", "parts.csv", "--classifier", ",".join(CLASSIFIERS), "--methods", "all,top-k", "--repeats", 1
        ).code
        == 0
    )
    assert [each["accuracy"] > 0.7 for each in record()["methods"]] == [True] * 2 * len(CLASSIFIERS)


def test_eigen_features_offline(cli):
    assert cli("compare", "--features", "eigen", "--components", 20, "--classifier", "svm,bayes", *QUICK).code == 0
    ga = next(each for each in record()["methods"] if (each["name"], each["classifier"]) == ("ga", "svm"))
    assert ga["accuracy"] > 0.9 and 0 < ga["variance_kept"] < 1
    page = Path("texture-gafs-results/report.html").read_text()
    assert all(
        words in page
        for words in ("eigen-images", "rebuilt from each subset", "Error by classifier", "chosen components lie")
    )


@pytest.mark.parametrize("kind", ["table", "whole images", "patches", "eigen"])
def test_a_saved_model_predicts_the_same_in_a_new_process(tmp_path, parts, photo_folder, kind):
    parts.to_csv(tmp_path / "parts.csv", index=False)
    data = tmp_path / "parts.csv" if kind == "table" else photo_folder
    options = {"whole images": {"features": "extended"}, "patches": {"patch_size": 20}, "eigen": {"features": "eigen"}}
    model = workflows.fit(workflows.load(data, repeats=1, **options.get(kind, {})), max_evaluations=60)
    model.save(tmp_path / "m.json")
    assert Model.load(tmp_path / "m.json") == model
    ran = subprocess.run(
        [sys.executable, "-m", "texture_gafs", "predict", tmp_path / "m.json", data], capture_output=True, check=True
    )
    predicted = workflows.predict(model, data)
    assert ran.stdout.decode() == to_csv(predicted.round({"confidence": 4, "match": 4}))
    truth = parts.verdict if kind == "table" else predicted.file.map(lambda name: Path(name).parent.name)
    assert (predicted.prediction == truth).mean() > (0.6 if kind == "eigen" else 0.95)


def test_a_table_from_fit_to_predict_and_show(cli, parts):
    parts.to_excel("parts.xlsx", index=False)
    fitted = cli("fit", "parts.xlsx", "-o", "m.json")
    assert "Features (2): heat, metal" in fitted.out and "Held-out accuracy" in fitted.out
    assert cli("show", "m.json").out == fitted.out
    Path("new.csv").write_text("id;METAL;Heat\nA1;Tin;60,5\nA2;iron;60,5\n\nA3;lead;\n")
    ran = cli("predict", "m.json", "new.csv", "--copy", "id")
    assert frame(ran)[["id", "line", "prediction"]].to_numpy().tolist()[:2] == [["A1", 2, "scrap"], ["A2", 3, "good"]]
    assert len(frame(ran)) == 3 and "did not see: lead" in ran.err
    assert list(frame(cli("show", "m.json", "--format", "csv")))[:3] == ["rule", "conditions", "label"]
    assert 'FROM "parts"' in cli("show", "m.json", "--format", "sql", "--table", "parts").out


def test_a_model_computes_only_the_features_it_uses_or_watches(photo_folder, monkeypatch):
    offered = {"contrast_h": glcm.cooccurrence, "gabor_h3": gabor.gabor, "lbp1_8": lbp.binary_patterns}
    model = workflows.fit(workflows.load(photo_folder, features=list(offered), repeats=1), max_features=1)
    steps, run = [], Batch.run
    monkeypatch.setattr(Batch, "run", lambda batch, step: steps.append(step[0]) or run(batch, step))
    model.predict([skimage.data.brick()[:64, :64]])
    assert [name for name, family in offered.items() if family in steps] == model.ruleset.features_used
    assert len(model.ruleset.features_used) == 1


def test_fit_owns_up_to_a_class_that_it_seldom_finds_and_balanced_finds_it(cli):
    y = np.arange(1000) < 50
    pd.DataFrame({"x": np.random.default_rng(0).normal(size=1000) + 1.5 * y, "fraud": y}).to_csv("t.csv", index=False)
    plain = cli("fit", "t.csv", "-o", "m.json").out
    assert "Majority-class baseline: 95.0%" in plain and "Recall is below 50% for: True" in plain
    assert "Held-out average precision" in plain
    assert "below 50%" not in cli("fit", "t.csv", "-o", "m.json", "--balanced").out


def test_extract(cli, photo_folder):
    table = frame(cli("extract", photo_folder / "moon"))
    expected = TextureFeatures().fit_transform([read_image(name) for name in table.file])
    assert table.shape == (25, 19) and table.iloc[:, 1:].to_numpy() == pytest.approx(expected, rel=1e-12)
    grid = frame(cli("extract", table.file[0], "--patch-size", 30, "--features", "mean,std"))
    assert grid.loc[1, ["top", "left", "mean"]].tolist() == [
        0,
        30,
        pytest.approx(skimage.data.moon()[:30, 30:60].mean()),
    ]


def test_map_labels_a_mosaic_of_unseen_regions(cli):
    images = {name: getattr(skimage.data, name)() for name in ("brick", "gravel", "moon")}
    for name, image in images.items():
        Image.fromarray(image[:, :256]).save(f"{name}.png")
    Image.fromarray(np.hstack([image[:200, 290:] for image in images.values()])).save("mosaic.png")
    cli("fit", *(f"{name}.png" for name in images), "-o", "m.json", *QUICK)
    ran = cli("map", "m.json", "mosaic.png", "-o", "map.png", "--save-labels", "labels.npy")
    assert np.mean(np.load("labels.npy") == np.repeat([0, 1, 2], 222)) > 0.95
    assert ran.out.splitlines()[3].endswith("moon") and read_image("map.png").shape[2] == 3


def test_ctrl_c_in_fit_saves_the_best_so_far_beside_a_finished_model(cli, parts, monkeypatch):
    def press(*_):
        raise KeyboardInterrupt

    parts.to_csv("parts.csv", index=False)
    cli("fit", "parts.csv", "-o", "m.json", *QUICK)
    monkeypatch.setattr("texture_gafs.workflows.fitting._show_search", press)
    monkeypatch.setattr("os._exit", sys.exit)
    assert cli("fit", "parts.csv", "-o", "m.json", "--max-evaluations", 50).code == 130
    assert Model.load("m.json").estimate and Model.load("m-interrupted.json").estimate is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("compare a.png missing.png", "no file or folder missing.png"),
        ("compare a.png broken.png", "broken.png is not a PNG"),
        ("compare a.png", "only one class"),
        ("compare a.png tiny.png", "tiny.png is too small to split"),
        ("compare a.png b.png --features ,", "subset of features is empty"),
        ("compare a.png b.png --target x", "--target does not apply"),
        ("compare a.png parts.csv", "give it alone"),
        ("compare --methods best", "A method must be one of"),
        ("compare --repeats 0", "repeats must be"),
        ("compare --out parts.csv", "not a folder"),
        ("compare parts.csv --target colour", "no column 'colour'"),
        ("compare a.png tiny.png b.png --features eigen", "aligned images of one size"),
        ("fit parts.csv -o parts.csv", "also an input"),
        ("fit -o a.png b.png tiny.png", "a.png: that is the name of an image"),
        ("predict table.json a.png", "fitted on a table"),
        ("predict texture.json parts.csv", "fitted on images"),
        ("predict table.json parts.csv", "no column 'size'"),
        ("predict texture.json a.png speck.png", "Cannot classify speck.png"),
        ("predict texture.json a.png -o out.xlsx", "output is CSV"),
        ("show a.png", "not a model"),
        ("extract a.png broken.png", "broken.png"),
        ("map texture.json a.png -o a.png", "also an input"),
        ("map texture.json speck.png -o map.png", "speck.png.*too small"),
        ("map table.json a.png -o map.png", "Only a model that classifies by texture"),
        ("map texture.json a.png -o map.doc", "must end in"),
    ],
)
def test_bad_input_gets_one_clear_error_and_nothing_is_written(cli, parts, tmp_path, arguments, message):
    for name, side in {"a": 200, "b": 210, "tiny": 50, "speck": 5}.items():
        Image.fromarray(skimage.data.grass()[:side, :side]).save(f"{name}.png")
    Path("broken.png").write_text("not a picture")
    parts.to_csv("parts.csv", index=False)
    for kind in ("table", "texture"):
        shutil.copy(Path(__file__).parents[1] / f"stored/model-1-{kind}.json", f"{kind}.json")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    ran = cli(*arguments.split())
    assert (ran.code, ran.out, ran.err.count("Error: ")) == (1, "", 1)
    assert re.search(message, ran.err.splitlines()[-1])
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_one_group_a_class_is_refused_with_its_cause_and_the_way_out(cli, parts):
    parts.assign(lot=parts.verdict + " lot").to_csv("parts.csv", index=False)
    ran = cli("fit", "parts.csv", "--target", "verdict", "--groups", "lot", "-o", "m.json")
    assert ran.code == 1 and all(words in ran.err for words in ("only one group", "lot", "--shuffle"))


def test_two_groups_are_enough_and_each_is_held_out(cli, parts):
    parts.assign(site=["north", "south"] * 100).to_csv("parts.csv", index=False)
    options = "--target", "verdict", "--groups", "site", "--min-recall", 0.9, "--report", "m.html"
    assert cli("fit", "parts.csv", "-o", "m.json", *options, *QUICK).code == 0
    assert Model.load("m.json").estimate.accuracy > 0.9
