import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import skimage.data
from hypothesis import HealthCheck, settings
from PIL import Image

from texture_gafs.cli import main

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_ledger(tmp_path_factory):
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="session")
def real_data():
    if "TEXTURE_GAFS_DATA" not in os.environ:
        pytest.skip("TEXTURE_GAFS_DATA does not name a folder of real data")
    return Path(os.environ["TEXTURE_GAFS_DATA"])


class Ran(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in this process, in an empty folder. Any exception that would be a traceback fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        return Ran(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def photo_folder(tmp_path_factory):
    """Three classes of 25 separate 64×64 crops."""
    folder = tmp_path_factory.mktemp("photos")
    for name in ("brick", "grass", "moon"):
        (folder / name).mkdir()
        picture = getattr(skimage.data, name)()
        for number in range(25):
            top, left = 100 * (number // 5), 100 * (number % 5)
            Image.fromarray(picture[top : top + 64, left : left + 64]).save(folder / name / f"{number:02}.png")
    return folder


def scratched(seed, side=96):
    """Noise with a dark line two pixels wide, and the line's mask."""
    rng, (rows, columns) = np.random.default_rng(seed), np.indices((side, side))
    angle, middle = rng.uniform(0, np.pi), rng.uniform(0.3, 0.7, 2) * side
    mask = np.abs((rows - middle[0]) * np.cos(angle) + (columns - middle[1]) * np.sin(angle)) < 1
    return (rng.normal(rng.uniform(110, 160), 8, mask.shape) - 50 * mask).astype(np.uint8), mask


@pytest.fixture(scope="session")
def masked_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scratches")
    for number in range(10):
        for kind, pixels in zip(("images", "labels"), scratched(number), strict=True):
            (folder / kind).mkdir(exist_ok=True)
            Image.fromarray(pixels).save(folder / kind / f"{number}.png")
    return folder


@pytest.fixture
def parts():
    """A part is scrap if it is hot and of tin or zinc."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "heat": rng.normal(50, 10, 200).round(2),
            "metal": rng.choice(["tin", "zinc", "iron", "gold"], 200),
            "noise": rng.normal(size=200).round(3),
        }
    )
    return table.assign(verdict=np.where((table.heat > 48) & table.metal.isin(["tin", "zinc"]), "scrap", "good"))
