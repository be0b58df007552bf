"""Run the same tasks under each of several changes, in a process for each core."""

import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

Change = dict[str, Any]


def halved_and_doubled(constants: Any) -> list[Change]:
    numbers = {name: value for name, value in asdict(constants).items() if isinstance(value, int | float)}
    return [{name: type(value)(value * factor) or 1} for name, value in numbers.items() for factor in (0.5, 2)]


@contextmanager
def changed(constants: Any, change: Change) -> Iterator[None]:
    """Every module that has imported the constants sees the changed ones."""
    own = replace(constants, **change)
    with ExitStack() as stack:
        for module in [each for name, each in sys.modules.items() if name.startswith("texture_gafs.")]:
            for name in [name for name, value in vars(module).items() if value is constants]:
                stack.enter_context(patch.object(module, name, own))
        yield


def trials(measure: Callable[[Change, Any], Any], changes: list[Change], tasks: Sequence[Any]) -> Iterator[np.ndarray]:
    """For each change, tasks × figures."""
    for task in (tasks[0], tasks[-1]):  # the workers inherit the kernels that these load
        measure({}, task)
    with ProcessPoolExecutor(initializer=threadpool_limits, initargs=(1,)) as pool:
        for change in changes:
            yield np.array(list(pool.map(partial(measure, change), tasks)))


def with_error(differences: np.ndarray, digits: int = 1) -> str:
    """The mean over the tables, and its standard error."""
    return f"{differences.mean():+.{digits}f} ± {differences.std() / np.sqrt(len(differences)):.{digits}f}"


def title_of(change: Change) -> str:
    return ", ".join(f"`{name}` {value:g}" for name, value in change.items())
