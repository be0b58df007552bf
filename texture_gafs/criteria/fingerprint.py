"""A digest of all that a subset's score depends on, by which a checkpoint knows its own problem."""

import hashlib
import inspect
from ast import literal_eval
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import clone

from texture_gafs.criteria.base import Criterion, Problem
from texture_gafs.stats.time_to_event import as_plain_target

_NO_EFFECT = ("n_jobs", "verbose")


class _Described(str):
    __repr__ = str.__str__


def _describe(setting: Any) -> str:
    """Text that holds no addresses and leaves out defaults, so that it outlasts a process and an upgrade."""
    if hasattr(setting, "get_params") and not isinstance(setting, type):
        defaults = inspect.signature(type(setting)).parameters
        changed = {
            name: value
            for name, value in setting.get_params(deep=False).items()
            if name not in _NO_EFFECT
            and (name not in defaults or _describe(value) != _describe(defaults[name].default))
        }
        return f"{type(setting).__name__}{_describe(changed)}"
    if isinstance(setting, dict):
        return str(sorted((str(name), _describe(value)) for name, value in setting.items()))
    if isinstance(setting, list | tuple | np.ndarray | range):
        return str([_describe(item) for item in setting])
    if isinstance(setting, partial):
        return _describe([setting.func, setting.args, setting.keywords])
    if hasattr(setting, "__qualname__"):
        return setting.__qualname__
    if " at 0x" in repr(setting):
        return f"{type(setting).__name__}{_describe(getattr(setting, '__dict__', {}))}"
    return repr(setting.item() if isinstance(setting, np.generic) else setting)


def _digest(problem: Problem, criterion: Any, seed: int) -> str:
    digest = hashlib.sha256(_describe([problem.estimator, criterion, seed, problem.names]).encode())
    if issparse(problem.X):
        columns: Any = problem.X.data, problem.X.indices, problem.X.indptr
    else:
        digest.update(_describe(problem.table.categories).encode())
        columns = problem.table.values.T
    digest.update("\n".join(pd.Series(as_plain_target(problem.y)).astype(str)).encode())
    for numbers in (*columns, problem.weights, *(rows for split in problem.splits for rows in split)):
        digest.update(np.nan_to_num(numbers.astype("<f8"), nan=np.inf).tobytes() + b"|")
    return digest.hexdigest()


def fingerprints(problem: Problem, criterion: Criterion, seed: int) -> Iterator[str]:
    """The problem's own, and then those of problems with the same scores."""
    yield _digest(problem, criterion, seed)
    if hasattr(criterion, "component_prior"):  # it changes no score, and format 1 has been written under either default
        plain = _describe(clone(criterion).set_params(component_prior=False))
        settings = sorted([*literal_eval(plain[plain.index("[") :]), ("component_prior", "False")])
        for text in (plain, f"{type(criterion).__name__}{settings}"):
            yield _digest(problem, _Described(text), seed)
