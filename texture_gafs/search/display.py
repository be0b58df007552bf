"""A search's progress as a bar on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TextColumn
from rich.progress import Progress as Bar

from texture_gafs.search.driver import Progress

Callback = Callable[[Progress], Any]


@contextmanager
def with_progress_bar(callback: Callback | None, shown: bool) -> Iterator[Callback | None]:
    """A callback that moves the bar and then calls `callback`."""
    if not shown:
        yield callback
        return
    columns = TextColumn("Subsets"), BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}")
    with Bar(*columns, console=Console(stderr=True)) as bar:
        task = bar.add_task("", total=None)

        def show(progress: Progress) -> Any:
            left = "" if progress.seconds_left is None else f", {timedelta(seconds=round(progress.seconds_left))} left"
            best = f"best {progress.best_score:.4g} with {progress.best_mask.sum()} features{left}"
            bar.update(task, completed=progress.n_evaluated, total=progress.expected, description=best)
            return callback is not None and callback(progress)

        yield show
