"""No command loses what the user has, or what it has computed."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from tests.conftest import scratched
from tests.files.masks import save
from texture_gafs import Model, workflows

MODEL = Path(__file__).parents[1] / "stored" / "model-2-pixels.json"


@pytest.fixture(autouse=True)
def days(cli):
    for seed, name in enumerate(["day1/a", "day1/b", "day2/a", "day3/c"]):
        save(f"{name}.png", scratched(seed)[0])
    for name in "ab":
        save(f"masks/{name}.png", scratched(0)[1])


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "edit", [lambda text: text.replace("\n", ",checked\n"), lambda text: text.replace("False", "True", 1)]
)
def test_predictions_that_the_user_has_edited_are_theirs(cli, edit):
    command = ("predict", MODEL, "day1", "-o", "p.csv")
    assert [cli(*command).code, cli(*command).code] == [0, 0]
    Path("p.csv").write_text(edit(Path("p.csv").read_text()))
    before = everything()
    assert "--force" in cli(*command).err and everything() == before
    assert cli(*command, "--force").code == 0


def test_a_fitted_model_is_replaced_and_an_edited_one_is_not(cli, parts):
    parts.to_csv("t.csv", index=False)
    command = ("fit", "t.csv", "--method", "all", "--repeats", "1", "-o", "m.json")
    shutil.copy(MODEL, "m.json")
    assert cli(*command).code == 0
    Path("m.json").write_text(Path("m.json").read_text().replace('"unit": ', '"unit": 1', 1))
    assert cli(*command).code == 1
    assert cli("evaluate", "m.json", "t.csv").code == 0 and cli(*command).code == 1


def test_maps_of_other_images_are_kept_and_their_areas_too(cli):
    assert cli("map", MODEL, "day1", "-o", "maps").code == 0
    before = everything()
    assert "--force" in cli("map", MODEL, "day2", "-o", "maps").err and everything() == before
    assert [cli("map", MODEL, day, "-o", "maps").code for day in ("day3", "day1")] == [0, 0]
    assert [Path(file).name for file in pd.read_csv("maps/areas.csv").file[::2]] == ["c.png", "a.png", "b.png"]
    assert cli("map", MODEL, "day2", "-o", "maps", "--force").code == 0
    assert {Path(file).as_posix() for file in pd.read_csv("maps/areas.csv").file} == {
        "day1/b.png",
        "day2/a.png",
        "day3/c.png",
    }


@pytest.mark.parametrize("is_new", [True, False])
def test_a_folder_of_maps_is_written_whole_or_not_at_all(cli, is_new):
    assert is_new or cli("map", MODEL, "day3", "-o", "maps").code == 0
    Path("day1/z.png").write_bytes(Path("day1/a.png").read_bytes()[:200])
    before = everything(), set(Path().rglob("*"))
    assert "z.png" in cli("map", MODEL, "day1", "-o", "maps").err
    assert (everything(), set(Path().rglob("*"))) == before


def test_files_that_were_moved_in_are_taken_back_if_a_later_one_fails(cli, monkeypatch):
    cli("map", MODEL, "day1", "-o", "maps")
    before, replace = everything(), Path.replace

    def failing(source, destination):
        if destination == Path("maps/areas.csv").resolve() and source.parent.name != ".replaced":
            raise OSError(28, "No space left on device")
        return replace(source, destination)

    monkeypatch.setattr(Path, "replace", failing)
    assert "No space left" in cli("map", MODEL, "day2", "-o", "maps", "--force").err
    assert everything() == before


@pytest.mark.parametrize(
    "command",
    [
        "map MODEL day1 -o masks --force",
        "map MODEL day3 -o masks",
        "map MODEL day1/a.png --mask masks -o masks/a.png --force",
        "evaluate MODEL day1/a.png --labels masks/a.png --report masks/a.png --force",
        "fit day1 --labels masks -o m.json --report masks/b.png --force",
        "predict MODEL day1 -o day1/a.png --force",
    ],
)
def test_not_even_force_writes_over_an_input_or_among_the_masks(cli, command):
    before = everything()
    ran = cli(*(MODEL if word == "MODEL" else word for word in command.split()))
    assert ran.code == 1 and "Cannot write" in ran.err and everything() == before


def test_the_model_outlives_a_report_that_fails(cli, parts, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    parts.to_csv("t.csv", index=False)
    monkeypatch.setattr("texture_gafs.report.model_page.fill", full)
    monkeypatch.setattr("os._exit", lambda code: (_ for _ in ()).throw(SystemExit(code)))
    assert cli("fit", "t.csv", "--method", "all", "-o", "m.json", "--report", "r.html").code == 1
    assert Model.load("m.json").estimate.accuracy > 0.9
    with pytest.warns(match="its report failed"):
        assert workflows.fit(workflows.load("t.csv"), "all", report="r.html").estimate.accuracy > 0.9
