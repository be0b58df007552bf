"""Every command and estimator, beside a peer: python -m benchmarks.commands DATA_FOLDER [PART...]"""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from benchmarks import data, peers
from benchmarks.measuring import duration, print_table, run_parts, seconds
from texture_gafs import (
    AQClassifier,
    AQRegressor,
    EigenFeatures,
    Model,
    RipperClassifier,
    SubsetSelector,
    TextureFeatures,
    workflows,
)
from texture_gafs.io import read_image

_ROOT = Path(__file__).parents[1]
_TREE_ON_TABLE = """import pickle, sys, pandas
tree = pickle.load(open("table.pickle", "rb"))
table = pandas.read_csv(sys.argv[1])
pandas.DataFrame({"prediction": tree.predict(table[tree.feature_names_in_])}).to_csv(sys.stdout)"""
_TREE_ON_IMAGE = """import pickle, sys, numpy, PIL.Image
from benchmarks.peers import first_order_by_hand, scikit_image_features
tree = pickle.load(open("image.pickle", "rb"))
image = numpy.asarray(PIL.Image.open(sys.argv[1]).convert("L"))
print(tree.predict([scikit_image_features(image, first_order_by_hand)]))"""
_FIT = """import sys, time
from benchmarks import data
from texture_gafs import AQClassifier
X, y = data.noisy_rows(20_000)
AQClassifier().fit(X[:500], y[:500])
print("ready", flush=True)
sys.stdin.readline()
started = time.perf_counter()
for _ in range(8):
    AQClassifier().fit(X, y)
print((time.perf_counter() - started) / 8)"""


def _python(place: Path, *arguments: Any) -> None:
    variables = os.environ | {"PYTHONPATH": str(_ROOT)}
    subprocess.run([sys.executable, *map(str, arguments)], cwd=place, env=variables, capture_output=True, check=True)


def _row(work: str, ours: float, theirs: float) -> list[str]:
    return [work, duration(ours), duration(theirs), f"{ours / theirs:.2f}"]


def _predicting(folder: Path, place: Path) -> Iterator[list[str]]:
    (X, y), steel = data.table(folder / "tables", "wdbc"), sorted(folder.glob("neu_steel/*/*"))
    tree, images = peers.tree().fit(X, y), list(map(read_image, steel[::20]))
    of_images = peers.tree().fit(list(map(peers.scikit_image_features, images)), np.arange(len(images)) // 15)
    for name, source, peer in (("table", X.assign(y=y), tree), ("image", folder / "neu_steel", of_images)):
        workflows.fit(workflows.load(source, repeats=1, n_jobs=-1), n_jobs=-1).save(place / f"{name}.json")
        (place / f"{name}.pickle").write_bytes(pickle.dumps(peer))
    for n_rows in (len(X), 500_000):
        X.sample(n_rows, replace=True, random_state=0).to_csv(place / "rows.csv", index=False)
        commands = ("-m", "texture_gafs", "predict", "table.json"), ("-c", _TREE_ON_TABLE)
        yield _row(
            f"`predict` on {n_rows:,} rows", *(seconds(partial(_python, place, *each, "rows.csv")) for each in commands)
        )
    commands = ("-m", "texture_gafs", "predict", "image.json"), ("-c", _TREE_ON_IMAGE)
    yield _row("`predict` on one image", *(seconds(partial(_python, place, *each, steel[0])) for each in commands))
    model, rules, row = Model.load(place / "table.json"), AQClassifier().fit(X.to_numpy(), y), X.iloc[:1]
    jobs = {
        "`AQClassifier.predict`, one row of an array": (
            rules.predict,
            peers.tree().fit(X.to_numpy(), y).predict,
            row.to_numpy(),
        ),
        "`Model.predict_proba`, one row of a frame": (model.predict_proba, tree.predict_proba, row),
        "`Model.predict`, with its explanation": (model.predict, tree.predict, row),
    }
    for work, (*calls, given) in jobs.items():
        yield _row(work, *(seconds(partial(call, given), 500) for call in calls))
    model, one = Model.load(place / "image.json"), images[:1]
    for call, names in ((model.predict_proba, model.ruleset.features_used), (model.predict, model.needed)):
        features = TextureFeatures(names).fit(one)
        yield _row(
            f"`Model.{call.__name__}` on 200 × 200, against its features",
            *(seconds(partial(each, one), 500) for each in (call, features.transform)),
        )


def predicting(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as place:
        print_table(("Work", "Ours", "A pickled tree", "Ours ÷ it"), _predicting(folder.resolve(), Path(place)))


def _fits_at_once(count: int) -> float:
    """The seconds that a fit takes in the slowest of some processes, which start together."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen([sys.executable, "-c", _FIT], cwd=_ROOT, **pipes) for _ in range(count)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        print(file=process.stdin, flush=True)
    return max(float(process.communicate()[0]) for process in processes)


def side_by_side(_: Path) -> None:
    """As in a parallel cross-validation."""
    row = _row("`AQClassifier.fit` on 20,000 rows", _fits_at_once(2), _fits_at_once(1))
    print_table(("Work", "Two at once", "One alone", "Ratio"), [row])


def _estimators() -> Iterator[list[str]]:
    forest = RandomForestClassifier(random_state=0)
    pairs = {
        "AQClassifier": (AQClassifier(), forest),
        "AQClassifier(crisp=True)": (AQClassifier(crisp=True), forest),
        "AQRegressor": (AQRegressor(), RandomForestRegressor(max_features="sqrt", random_state=0)),
        "SubsetSelector": (SubsetSelector(random_state=0), forest),
        "RipperClassifier": (RipperClassifier(), forest),
        "EigenFeatures": (EigenFeatures(50), PCA(50)),
    }
    for name, pair in pairs.items():
        for n_rows in (300, 3000 if name in ("RipperClassifier", "EigenFeatures") else 20_000):
            X, y = data.patches(n_rows) if name == "EigenFeatures" else data.noisy_rows(n_rows)
            y, found = y + X[:, 5] if name == "AQRegressor" else y, []
            for model, own in zip(map(clone, pair), (X, X.reshape(n_rows, -1)), strict=True):
                fitting = seconds(partial(model.fit, own, y), 1 + (n_rows < 1000))
                found.append((fitting, seconds(partial(getattr(model, "predict", None) or model.transform, own), 3)))
            yield [
                f"`{name}`",
                f"{n_rows:,}",
                *(f"{duration(ours)} ({ours / theirs:.2g})" for ours, theirs in zip(*found, strict=True)),
            ]


def estimators(_: Path) -> None:
    """In brackets, our time ÷ that of a forest of 100 trees or, for eigen-features, of PCA."""
    print_table(("Estimator", "Rows", "Fit", "Predict or transform"), _estimators())


if __name__ == "__main__":
    run_parts(__doc__, predicting, side_by_side, estimators)
