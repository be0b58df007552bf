import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.naive_bayes import GaussianNB

from tests.stored.make import checkpointed_fit
from texture_gafs import InputError, SubsetSelector
from texture_gafs.criteria import EstimatorScore

X, y = load_breast_cancer(return_X_y=True)
SLOW_RUN = """
import sys, time
from sklearn.datasets import load_breast_cancer
from texture_gafs import SubsetSelector
selector = SubsetSelector(max_evaluations=1000, checkpoint=sys.argv[1], random_state=0)
selector.set_params(callback=lambda _: time.sleep(0.1)).fit(*load_breast_cancer(return_X_y=True))
"""


def test_a_run_killed_at_random_moments_resumes_to_the_same_result(tmp_path):
    path, sizes = tmp_path / "search.json", [0]
    for delay in np.random.default_rng(0).uniform(0, 0.5, 3):
        with subprocess.Popen([sys.executable, "-c", SLOW_RUN, path]) as process:
            while process.poll() is None and not (path.exists() and path.stat().st_size > sizes[-1]):
                time.sleep(0.01)
            time.sleep(delay)
            process.kill()
        sizes.append(path.stat().st_size)
    assert 0 < len(json.loads(path.read_text())["scores"]) < 1000
    resumed, unbroken = (
        SubsetSelector(max_evaluations=1000, checkpoint=each, random_state=0).fit(X, y) for each in (path, None)
    )
    assert resumed.result_ == unbroken.result_


def test_an_unseeded_run_resumes_with_its_own_seed(tmp_path):
    first, second = (SubsetSelector(max_evaluations=50, checkpoint=tmp_path / "c").fit(X, y).result_ for _ in range(2))
    assert first == second


def test_other_data_and_other_files_are_refused_and_left_alone(tmp_path):
    path = tmp_path / "search.json"
    selector = SubsetSelector(max_evaluations=20, checkpoint=path, random_state=0).fit(X, y)
    saved = path.read_text()
    with pytest.raises(InputError, match="other data"):
        selector.fit(X + (np.arange(len(X)) == 7)[:, None], y)
    assert path.read_text() == saved
    path.write_text("my notes")
    with pytest.raises(InputError, match="not a checkpoint"):
        selector.fit(X, y)
    assert path.read_text() == "my notes"


def test_another_function_of_the_same_name_is_refused(tmp_path):
    first, second = (EstimatorScore(lambda model, *data, sign=sign: sign * model.score(*data)) for sign in (1, -1))
    selector = SubsetSelector(GaussianNB(), max_evaluations=5, checkpoint=tmp_path / "c", random_state=0)
    selector.set_params(criterion=first).fit(X, y).fit(X, y)
    with pytest.raises(InputError, match="another scoring"):
        selector.set_params(criterion=second).fit(X, y)


def test_a_format_1_checkpoint_resumes_from_its_scores(tmp_path):
    path = Path(shutil.copy(Path(__file__).parents[1] / "stored/checkpoint-1.json", tmp_path))
    saved = json.loads(path.read_text())["scores"]
    history = checkpointed_fit(path).result_.history
    scored = dict(zip((mask.tobytes().hex() for mask in history.packed_masks), history.scores, strict=True))
    assert len(saved) > 1 and saved.items() <= scored.items()
