"""Run one function on many arguments: in turn, on threads, through joblib, or on a Dask cluster.

The function may carry the data. Threads share it, and a Dask worker is sent it once.
"""

import sys
import threading
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ContextDecorator, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from texture_gafs.errors import InputError

_CONNECT_SECONDS = 5


@dataclass(frozen=True)
class Workers:
    """`map` yields results in order, and reads only a little ahead in its arguments."""

    count: int
    map: Callable[[Iterable[Any]], Iterator[Any]]
    submit: Callable[[Any], Any] | None = None  # gives a future, where the workers have them


@cache
def _blas_libraries() -> Any:
    """Finding them takes longer than a small fit. SciPy brings a BLAS of its own, so it is loaded first."""
    import scipy.linalg  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class SharedContext(ContextDecorator):
    """A setting that belongs to the process, so the first thread to enter makes it and the last to leave lifts it."""

    def __init__(self, setting: Callable[[], AbstractContextManager[Any]]) -> None:
        self._setting = setting
        self._lock = threading.Lock()
        self._stack = ExitStack()
        self._n_inside = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._n_inside:
                self._stack.enter_context(self._setting())
            self._n_inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._n_inside -= 1
            if not self._n_inside:
                self._stack.close()


# On our small matrices, and beside our own threads, more would only spin and double the time.
one_blas_thread = SharedContext(lambda: _blas_libraries().limit(limits=1))


def _with_futures(count: int, submit: Callable[[Any], Any]) -> Workers:
    return Workers(count, partial(_in_order, submit, 2 * count), submit)


def _in_order(submit: Callable[[Any], Any], ahead: int, arguments: Iterable[Any]) -> Iterator[Any]:
    pending: deque[Any] = deque()
    try:
        for argument in arguments:
            pending.append(submit(argument))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def _through_joblib(parallel: Any, function: Callable[[Any], Any], arguments: Iterable[Any]) -> Iterator[Any]:
    from joblib import delayed

    results = parallel(map(delayed(function), arguments))
    if isinstance(results, list):
        yield from results
        return
    try:
        for result in results:  # noqa: UP028 - `yield from` would close it aloud
            yield result
    finally:
        with warnings.catch_warnings(action="ignore"):  # of the tasks that an early stop cancels
            results.close()


def _as_configured(settings: dict[str, Any], function: Callable[[Any], Any], argument: Any) -> Any:
    """scikit-learn's settings belong to a thread, so a worker must be handed them."""
    from sklearn import config_context

    with config_context(**settings):
        return function(argument)


def _call_held(name: str, argument: Any) -> Any:
    from distributed import get_worker
    from joblib import parallel_config

    # A task's own parallel work stays on its worker.
    with parallel_config(backend="sequential"):
        held: Any = get_worker().plugins[name]
        return held.function(argument)


@contextmanager
def _dask_workers(client: Any, function: Callable[[Any], Any]) -> Iterator[Workers]:
    from distributed import WorkerPlugin

    # Scattered data dies with its worker and is thinned to one copy. A plugin stays on every worker,
    # and reaches those that join later.
    class Held(WorkerPlugin):
        def __init__(self) -> None:
            self.function = function

    name = f"texture-gafs-{uuid.uuid4().hex}"
    client.register_plugin(Held(), name=name)
    try:
        count = max(sum(client.nthreads().values()), 1)
        yield _with_futures(count, partial(client.submit, _call_held, name, pure=False))
    finally:
        with suppress(OSError):  # a worker that has died took its copy with it
            client.unregister_worker_plugin(name)


@contextmanager
def workers_for(function: Callable[[Any], Any], n_jobs: int | None, releases_gil: bool) -> Iterator[Workers]:
    """Follows `joblib.parallel_config` where the caller has set a backend."""
    if n_jobs in (None, 1) and "joblib" not in sys.modules:  # then no backend is set, and predicting need not load it
        yield Workers(1, partial(map, function))
        return
    from joblib import Parallel, effective_n_jobs
    from joblib.parallel import get_active_backend

    backend, _ = get_active_backend(prefer="threads" if releases_gil else None)
    if sklearn := sys.modules.get("sklearn"):
        function = partial(_as_configured, sklearn.get_config(), function)
    if hasattr(backend, "client") and n_jobs != 1:
        with _dask_workers(backend.client, function) as workers:
            yield workers
    elif (count := effective_n_jobs(n_jobs)) == 1:
        yield Workers(1, partial(map, function))
    elif getattr(backend, "uses_threads", False):
        # joblib polls its threads every 10 ms, which is longer than a generation takes.
        pool = ThreadPoolExecutor(count)
        try:
            with one_blas_thread:
                yield _with_futures(count, lambda each: pool.submit(function, each))
        finally:
            pool.shutdown(wait=False)  # Ctrl-C should not wait for the tasks under way
    else:
        with Parallel(count, return_as="generator" if backend.supports_return_generator else "list") as parallel:
            yield Workers(count, partial(_through_joblib, parallel, function))


@contextmanager
def dask_cluster(address: str) -> Iterator[None]:
    """Within this block, send parallel work to the Dask scheduler at `address`."""
    from joblib import parallel_config

    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("A scheduler needs Dask: install texture-gafs with its [dask] extra.") from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=2 * _CONNECT_SECONDS)
        except TimeoutError as error:
            raise InputError(f"The scheduler at {address} has no workers: run `dask worker {address}`.") from error
        with parallel_config(backend="dask", client=client):
            yield
