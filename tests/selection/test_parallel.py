import json
import os
import re
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
from joblib import parallel_config
from sklearn.datasets import load_wine
from sklearn.naive_bayes import GaussianNB
from threadpoolctl import threadpool_info, threadpool_limits

from texture_gafs import SubsetSelector
from texture_gafs.utils.parallel import workers_for

distributed = pytest.importorskip("distributed")
WINE = load_wine(return_X_y=True)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A real scheduler on loopback: its address, and a function that starts one more worker process."""
    folder, processes = tmp_path_factory.mktemp("dask"), []

    def start(*arguments):
        command = [
            sys.executable,
            "-m",
            "dask",
            *arguments,
            "--host",
            "127.0.0.1",
            "--scheduler-file",
            folder / "at.json",
        ]
        quiet = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        processes.append(subprocess.Popen([*command, *quiet], cwd=folder, stderr=subprocess.DEVNULL))
        return processes[-1]

    def add_worker():
        return start("worker", "--nthreads", "1", "--no-nanny")

    try:
        start("scheduler", "--port", "0")
        workers = [add_worker(), add_worker()]
        deadline = time.monotonic() + 120
        while not (folder / "at.json").exists() and time.monotonic() < deadline:
            time.sleep(0.1)
        with distributed.Client(scheduler_file=folder / "at.json", set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield client, workers
    finally:
        for process in processes:
            process.kill()
            process.wait()


def searched(estimator, **settings):
    return SubsetSelector(estimator, max_evaluations=120, random_state=0, **settings).fit(*WINE).result_


@pytest.mark.parametrize("estimator", [None, GaussianNB()])
def test_serial_threads_processes_and_dask_give_one_history(cluster, estimator):
    serial = searched(estimator)
    for backend in ("threading", "loky"):
        with parallel_config(backend=backend):
            assert searched(estimator, n_jobs=2) == serial
    with cluster[0].as_current(), parallel_config(backend="dask", client=cluster[0]):
        assert searched(estimator, n_jobs=-1) == serial


def test_data_reaches_each_worker_once(cluster):
    class Carrier:
        def __call__(self, _):
            return distributed.get_worker().address, id(self)

    with parallel_config(backend="dask", client=cluster[0]), workers_for(Carrier(), -1, False) as workers:
        copies = set(workers.map(range(40)))
    assert len(copies) == len(dict(copies)) == 2


def test_the_commands_give_the_same_results_on_a_scheduler(cluster, photo_folder, tmp_path):
    # In a new process, which takes its kernels from the same cache as the workers do.
    def run(*arguments):
        return subprocess.check_output([sys.executable, "-m", "texture_gafs", *arguments], cwd=tmp_path)

    outputs = []
    for where in (["--jobs", "1"], ["--scheduler", cluster[0].scheduler.address]):
        run("compare", photo_folder, "--methods", "all,ga", "--max-evaluations", "40", "--out", "r", *where)
        record = json.loads(re.sub(r'"seconds": [^,]+', '"seconds": 0', (tmp_path / "r/results.json").read_text()))
        outputs.append((record, run("extract", photo_folder, *where)))
    assert outputs[0] == outputs[1]


def test_a_worker_killed_in_mid_run_changes_nothing(cluster):
    client, workers = cluster

    def kill(progress):
        if progress.n_evaluated > 40:
            workers[0].kill()

    with parallel_config(backend="dask", client=client):
        assert searched(GaussianNB(), n_jobs=-1, callback=kill) == searched(GaussianNB(), n_jobs=1)
    assert workers[0].wait() == -9


def test_an_unreachable_scheduler_gets_one_clear_error(cli):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        ran = cli("compare", "--scheduler", address)
    assert ran.code == 1
    assert ran.err.startswith(f"Error: Cannot reach a Dask scheduler at {address}") and ran.err.count("\n") == 1


def test_blas_has_one_thread_during_a_search_and_its_own_number_after():
    def n_threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    X, seen = np.random.default_rng(0).normal(size=(100, 6)), set()
    with threadpool_limits(2, "blas"):
        before = n_threads()
        SubsetSelector(n_jobs=2, max_evaluations=20, callback=lambda _: seen.update(n_threads())).fit(X, X[:, 0] > 0)
        assert seen <= {1} and n_threads() == before


def test_a_first_run_gives_the_same_digits_as_one_from_the_kernel_cache(tmp_path):
    program = "import skimage.data, texture_gafs as t; X = skimage.data.gravel().reshape(-1, 32, 32)\n"
    program += "print(t.TextureFeatures().fit_transform(X).tobytes().hex())"
    settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (subprocess.check_output([sys.executable, "-c", program], env=settings) for _ in range(2))
    assert first == second and any(tmp_path.rglob("*.nbc"))
