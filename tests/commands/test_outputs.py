import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import skimage.data
from PIL import Image

from texture_gafs import Model, workflows
from texture_gafs.workflows import comparing

STORED = Path(__file__).parents[1] / "stored"
PROGRAM = [sys.executable, "-m", "texture_gafs"]


@pytest.fixture
def files(cli, parts):
    Image.fromarray(skimage.data.grass()[:60, :60]).save("a.png")
    Path("m.json").write_bytes((STORED / "model-1-texture.json").read_bytes())
    parts.to_csv("parts.csv", index=False)


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    "command",
    [
        *(f"map m.json a.png -o out.{suffix}" for suffix in ("png", "jpg", "tif", "pdf", "svg")),
        *(f"map m.json a.png -o map.png --save-labels out.{suffix}" for suffix in ("png", "tif", "npy")),
        *(f"show m.json --format {form} -o out.json" for form in ("text", "csv", "json", "python", "sql")),
        "predict m.json a.png -o out.csv",
        "extract a.png --patch-size 20 -o out.csv",
        "fit parts.csv --method all -o out.json",
        "compare parts.csv --methods all -o out",
    ],
)
def test_only_a_commands_own_kind_of_output_is_replaced_without_force(cli, command):
    arguments = command.split()
    path = Path("out/report.html" if arguments[-1] == "out" else arguments[-1])
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".npy":
        np.save(path, np.zeros((3, 3), np.int16))
    else:
        theirs = {".json": "parts.csv" if "fit" in command else "m.json", ".csv": "parts.csv"}
        path.write_bytes(Path(theirs.get(path.suffix, "a.png")).read_bytes())
    before, refused = path.read_bytes(), cli(*arguments)
    assert (refused.code, path.read_bytes()) == (1, before) and "--force" in refused.err
    assert cli(*arguments, "--force").code == 0 and path.read_bytes() != before
    assert cli(*arguments).code == 0


@pytest.mark.usefixtures("files")
def test_extracted_features_with_classes_added_are_the_users_own(cli):
    Path("out.csv").write_text("file,mean,std,class\na.png,1,2,x\n")
    assert cli("extract", "a.png", "-o", "out.csv").code == 1


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("command", ["fit parts.csv -o x.json --checkpoint ./x.json", "fit parts.csv -o parts.csv"])
def test_force_lets_no_two_files_share_a_name(cli, command):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cli(*command.split(), "--force").code == 1
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the size of files")
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_short_write_is_an_error(tmp_path, unbuffered):
    import resource

    with (tmp_path / "out").open("wb") as out:
        ran = subprocess.run(
            [*PROGRAM, "show", STORED / "model-1-texture.json"],
            stdout=out,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        )
    assert (ran.returncode, ran.stderr) == (1, "Error: Cannot write to standard output: File too large.\n")


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.usefixtures("files")
def test_sigterm_saves_the_best_so_far():
    arguments = ["fit", "parts.csv", "-o", "out.json", "--repeats", "1000", "--checkpoint", "search.json"]
    with subprocess.Popen([*PROGRAM, *arguments], stderr=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        assert any(b"Selecting and testing" in line for line in process.stderr)
        process.send_signal(signal.SIGTERM)
        assert b"Interrupted" in process.stderr.read()
    assert process.returncode == 130 and Model.load("out.json").estimate is None


@pytest.mark.usefixtures("files")
def test_two_comparisons_into_one_folder_leave_one_runs_files(monkeypatch):
    runs = [workflows.compare(workflows.load("parts.csv", seed=seed), ["all"]) for seed in (111, 222)]
    write, has_written = comparing.write_atomically, threading.Event()

    def dawdling(path, content):
        write(path, content)
        if not has_written.is_set():
            has_written.set()
            time.sleep(1)

    monkeypatch.setattr(comparing, "write_atomically", dawdling)
    (first := threading.Thread(target=runs[0].save, args=["out"])).start()
    has_written.wait()
    runs[1].save("out")
    first.join()
    assert f"Seed {json.loads(Path('out/results.json').read_text())['seed']}." in Path("out/report.html").read_text()
