"""The inputs behind the files in this folder. When a format changes, add new files and keep the old ones.

python -m tests.stored.make
"""

import json
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import skimage.data
from PIL import Image

from tests.scans.files import AFFINE, block, cohort, tissue
from texture_gafs import SubsetSelector, workflows
from texture_gafs.datatypes.volume import Scan, Volume
from texture_gafs.report import record
from texture_gafs.rules.ruleset import ruleset
from texture_gafs.search import Exhaustive, checkpoint
from texture_gafs.storage import model_file

HERE = Path(__file__).parent
TABLE = pd.DataFrame(
    {"size": np.arange(60) * 37 % 23 / 2, "metal": np.tile(["tin", "zinc", "iron"], 20), "age": np.arange(60) % 7}
)
LABELS = np.where((TABLE["size"] > 4) & (TABLE.metal != "iron"), "scrap", "good")


def crops(start):
    return [
        getattr(skimage.data, name)()[top : top + 8, start : start + 8]
        for name in ("grass", "moon")
        for top in range(0, 500, 25)
    ]


def new_inputs(kind):
    if kind == "scans":
        scans = (Scan.of(Volume(tissue(blur=blur), AFFINE), Volume(block() > 0, AFFINE)) for blur in (0.6, 1.2, 2.0))
        return [{"T1": SimpleNamespace(open=lambda modality, scan=scan: scan)} for scan in scans]
    if kind == "table":
        return TABLE.assign(size=TABLE["size"] + 0.3, verdict=LABELS)[:12]
    return (
        crops(300)[::4]
        if kind == "eigen"
        else [getattr(skimage.data, name)()[:90, :90] for name in ("brick", "grass", "moon")]
    )


def checkpointed_fit(path, **settings):
    return SubsetSelector(search=Exhaustive(), checkpoint=path, random_state=0, **settings).fit(TABLE, LABELS)


def _datasets(folder):
    TABLE.assign(verdict=LABELS).to_csv(folder / "parts.csv", index=False)
    for number, crop in enumerate(crops(0)):
        (folder / "crops" / "ab"[number // 20]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(crop).save(folder / "crops" / "ab"[number // 20] / f"{number}.png")
    Image.fromarray(np.hstack([skimage.data.brick()[-128:, :96], skimage.data.grass()[-128:, :96]])).save(
        folder / "scene.png"
    )
    Image.fromarray(np.tile(np.arange(192) >= 96, (128, 1))).save(folder / "labels.png")
    return {
        "table": workflows.load(folder / "parts.csv"),
        "texture": workflows.load(features="extended", repeats=1),
        "pixels": workflows.load(folder / "scene.png", labels=folder / "labels.png", repeats=1),
        "regression": workflows.load(folder / "parts.csv", target="size"),
        "counts": workflows.load(folder / "parts.csv", target="age", loss="poisson"),
        "grades": workflows.load(folder / "parts.csv", target="metal", order="iron,tin,zinc"),
        "survival": workflows.load(folder / "parts.csv", target="size", event="metal=tin", censored="zinc"),
        "anomaly": workflows.load(folder / "scene.png", one_class=True),
        "scans": workflows.load(cohort(folder), drop=["age", "T2"]),
        "eigen": workflows.load(folder / "crops", features="eigen", components=3),
    }


def _write_new(name, text):
    if not (HERE / name).exists():
        (HERE / name).write_text(text)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        datasets = _datasets(folder)
        for kind, dataset in datasets.items():
            fitted = workflows.fit(dataset, **{} if kind == "anomaly" else {"max_features": 4, "max_evaluations": 200})
            fitted.save(folder / "model")
            _write_new(f"model-{model_file.FORMAT}-{kind}.json", (folder / "model").read_text())
            _write_new(
                f"model-{model_file.FORMAT}-{kind}.csv",
                fitted.predict(new_inputs(fitted.featurizer.kind)).to_csv(index=False),
            )
        _write_new(
            f"results-{record.FORMAT}.json", json.dumps(workflows.compare(datasets["table"], ["all", "ga"]).record)
        )
        rules = checkpointed_fit(folder / "checkpoint", max_evaluations=5).estimator_.ruleset_
        _write_new(f"checkpoint-{checkpoint.FORMAT}.json", (folder / "checkpoint").read_text())
        _write_new(f"ruleset-{ruleset.FORMAT}.json", rules.to_json())
