"""Notes and progress, all on standard error, so that standard output can be piped."""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from texture_gafs.errors import DataNote

_SECONDS_BETWEEN_LINES = 10  # of progress, where standard error is a file


def say(text: str) -> None:
    """Control characters in a file's name or cells are shown, not obeyed."""
    print("".join(each if each.isprintable() else ascii(each)[1:-1] for each in text), file=sys.stderr, flush=True)


@contextmanager
def warnings_as_notes() -> Iterator[None]:
    said: set[str] = set()

    def show(message: Any, *_: Any, **__: Any) -> None:
        if str(message) not in said:
            said.add(str(message))
            say(f"Note: {message}")

    with warnings.catch_warnings(action="always", category=DataNote):
        warnings.showwarning = show
        yield


@contextmanager
def progress() -> Iterator[Callable[[str, int, int], None]]:
    """A bar on a terminal; otherwise a line now and then."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    console, tasks, last_line = Console(stderr=True), {}, 0.0
    bars = Progress(*columns, console=console, transient=True, redirect_stdout=False)

    def show(stage: str, done: int, total: int) -> None:
        nonlocal last_line
        if stage not in tasks:
            tasks[stage], last_line = bars.add_task(stage), -_SECONDS_BETWEEN_LINES
        bars.update(tasks[stage], completed=done, total=total)
        if not console.is_terminal and time.monotonic() - last_line >= _SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            say(f"{stage}: {done:,} of {total:,}")

    with bars if console.is_terminal else nullcontext():
        yield show
