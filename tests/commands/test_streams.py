"""No answer is lost: to a signal, a full disk, another run, or a file that appears."""

import errno
import io
import json
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tests.conftest import scratched
from tests.stored.make import HERE
from texture_gafs import InputError, Model, workflows
from texture_gafs.workflows import fitting, map_outputs

MODEL = HERE / "model-3-anomaly.json"


@pytest.fixture
def frames(tmp_path):
    paths = [tmp_path / "frames" / f"{number}.png" for number in range(6)]
    paths[0].parent.mkdir()
    for number, path in enumerate(paths):
        Image.fromarray(scratched(number)[0]).save(path)
    (tmp_path / "bad.png").write_bytes(b"no picture")
    return paths


@pytest.fixture
def feed(cli, monkeypatch):
    """Runs a command on some paths from standard input, each taken only when the command asks for it."""

    def run(paths, *arguments):
        monkeypatch.setattr(sys, "stdin", type("Feed", (), {"buffer": (f"{path}\n".encode() for path in paths)}))
        return cli(*arguments)

    return run


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_each_answered_row_is_on_disk_when_the_line_is_stopped(tmp_path, frames, stop):
    out = tmp_path / "line.csv"
    paths = [tmp_path / "bad.png", *frames[:2]]
    command = [sys.executable, "-m", "texture_gafs", "predict", MODEL, "-", "--skip-bad", "-o", out]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, text=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        for n_sent, path in enumerate(paths, 1):
            print(path, file=process.stdin, flush=True)
            deadline = time.monotonic() + 200
            while not out.exists() or len(out.read_text().splitlines()) <= n_sent:
                assert time.monotonic() < deadline and process.poll() is None
                time.sleep(0.02)
        process.send_signal(stop)
        assert process.wait() != 0
    rows = pd.read_csv(out)
    assert rows.file.tolist() == list(map(str, paths)) and rows.prediction.isna().tolist() == [True, False, False]


def test_a_line_that_starts_again_adds_to_its_file(cli, feed, frames):
    for paths in (frames[:2], [], frames[2:]):
        assert feed(paths, "predict", MODEL, "-", "-o", "line.csv").code == 0
    before = Path("line.csv").read_text()
    assert before == cli("predict", MODEL, "frames").out.replace("frames/", f"{frames[0].parent}/")
    assert "other columns" in feed(frames, "predict", MODEL, "-", "--skip-bad", "-o", "line.csv").err
    assert "--force" in cli("predict", MODEL, "frames", "-o", "line.csv").err
    assert feed([], "predict", MODEL, "-", "--skip-bad", "--force", "-o", "line.csv").code == 0
    assert Path("line.csv").read_text() == before


def full(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_failed_write_stops_the_line_and_leaves_whole_rows(feed, frames, monkeypatch):
    feed(frames[:1], "predict", MODEL, "-", "--skip-bad", "-o", "line.csv")
    before = Path("line.csv").read_text()
    monkeypatch.setattr("os.fsync", full)
    for command in (["predict", "-o", "line.csv"], ["map", "-o", "maps"]):
        ran = feed(frames, command[0], MODEL, "-", "--skip-bad", *command[1:])
        assert ran.code == 1 and "No space left" in ran.err and "Skipped" not in ran.err
    assert Path("line.csv").read_text() == before


@pytest.mark.parametrize("command", [["predict"], ["map", "-o", "maps"]])
def test_a_line_of_bad_frames_fails(feed, frames, command):
    ran = feed(["bad.png", "absent.png"], command[0], MODEL, "-", "--skip-bad", *command[1:])
    assert ran.code == 1 and "No image could be used" in ran.err and "absent.png" in ran.out + ran.err


def test_a_camera_may_use_one_name_for_every_frame(feed, frames):
    def camera():
        for path in frames:
            yield shutil.copy(path, "frames/frame.png")

    ran = feed(camera(), "map", MODEL, "-", "--skip-bad", "-o", "maps")
    stems = set(pd.read_csv(io.StringIO(ran.out)).maps)
    assert ran.code == 0 and len(stems) == 6
    assert {path.name for path in Path("maps").glob("*.jpg")} == {f"{stem}-overlay.jpg" for stem in stems}


def test_two_runs_into_one_folder_keep_all_their_rows(tmp_path, frames, monkeypatch):
    both_ready = Barrier(2, timeout=200)
    original = map_outputs._map_one

    def map_one(*arguments):
        rows = original(*arguments)
        both_ready.wait()
        return rows

    monkeypatch.setattr(map_outputs, "_map_one", map_one)
    with ThreadPoolExecutor(2) as pool:
        list(
            pool.map(
                lambda some: workflows.map_images(Model.load(MODEL), some, tmp_path / "maps"), [frames[:3], frames[3:]]
            )
        )
    assert sorted(pd.read_csv(tmp_path / "maps/areas.csv").file) == sorted(2 * list(map(str, frames)))


@pytest.mark.parametrize("kind", ["2-anomaly", "3-anomaly", "3-pixels", "1-texture", "3-texture", "3-eigen"])
def test_an_image_with_no_data_is_refused_by_every_model(kind):
    model = Model.load(HERE / f"model-{kind}.json")
    size = (8, 8) if "eigen" in kind else (90, 90)
    for empty in (np.full(size, np.nan, np.float32), np.ma.masked_all(size, np.uint8)):
        with pytest.raises(InputError, match="no pixel counts"):
            model.predict([empty])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("labels/labelmap.txt", b"background:0,0,0::\ncrack:255,255,255::\n"),
        ("labelmap.txt", b"background:0,0,0::\ncrack:255,255,255::\n"),
        ("images/IM0001", bytes(128) + b"DICM"),
        ("elsewhere/IM0001", bytes(128) + b"DICM"),
        ("elsewhere/0.json", json.dumps({"shapes": []}).encode()),
        ("images/0.pgw", b"1\n0\n0\n-1\n0\n0\n"),
    ],
)
def test_an_input_is_not_replaced_even_by_force(cli, masked_folder, name, content):
    shutil.copytree(masked_folder, ".", dirs_exist_ok=True)
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(content)
    ran = cli("fit", "images", "--labels", "labels", "-o", name, "--force")
    assert ran.code == 1 and "input" in ran.err and Path(name).read_bytes() == content


@pytest.mark.parametrize("force", [[], ["--force"]])
def test_a_file_that_appears_during_a_fit_stays_and_so_does_the_model(cli, parts, monkeypatch, force):
    parts.to_csv("parts.csv", index=False)
    run_fit = fitting.run_fit

    def interfering(*arguments, **settings):
        Path("m.json").write_text("mine")
        return run_fit(*arguments, **settings)

    monkeypatch.setattr(fitting, "run_fit", interfering)
    ran = cli("fit", "parts.csv", "-o", "m.json", "--repeats", 1, *force)
    assert ran.code == 1 and "m-2.json" in ran.err
    assert Path("m.json").read_text() == "mine" and Model.load("m-2.json").estimate is not None
    assert "--force" in cli("fit", "parts.csv", "-o", "m.json").err


def test_a_table_stays_a_table_beside_folders_that_are_named_as_its_classes(cli, parts):
    parts.to_csv("parts.csv", index=False)
    for label in ("good", "scrap", "tin", "zinc", "iron", "gold"):
        Path(label).mkdir()
        Path(label, "scan.nii.gz").write_bytes(b"")
    assert list(workflows.load("parts.csv").X) == ["heat", "metal", "noise"]


def test_an_image_with_one_pixel_is_not_called_good():
    nearly_empty = np.ma.masked_all((90, 90), np.uint8)
    nearly_empty[1, 1] = 120
    with pytest.raises(InputError, match="too few of its pixels"):
        Model.load(MODEL).predict([nearly_empty])


def test_a_feed_is_an_input_too(tmp_path, frames):
    feed = tmp_path / "feed.csv"
    feed.write_text(f"{frames[0]}\n")
    with feed.open() as paths:
        command = [sys.executable, "-m", "texture_gafs", "predict", MODEL, "-", "-o", feed, "--force"]
        assert b"also an input" in subprocess.run(command, stdin=paths, capture_output=True).stderr
    assert feed.read_text() == f"{frames[0]}\n"
