"""Results on standard output, so that they can be piped; notes and progress on standard error."""

import errno
import logging
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from texture_gafs.errors import DataNote, InputError
from texture_gafs.utils.atomic_writes import write_atomically
from texture_gafs.utils.formatting import printable

_SECONDS_BETWEEN_LINES = 10  # of progress, where standard error is a file


def say(text: str) -> None:
    """Control characters in a file's name or cells are shown, not obeyed."""
    print("".join(each if each.isprintable() else ascii(each)[1:-1] for each in text), file=sys.stderr, flush=True)


def _write_out(content: bytes) -> None:
    """Unbuffered, a write may take only part of what it is given."""
    remaining = memoryview(content)
    while remaining:
        n_written = sys.stdout.buffer.write(remaining)
        if n_written is None:
            raise BlockingIOError(errno.EAGAIN, os.strerror(errno.EAGAIN))
        remaining = remaining[n_written:]
    sys.stdout.buffer.flush()


def emit(content: str | bytes | Iterable[str], path: Path | None = None) -> None:
    """To a file or to standard output; text as UTF-8. It may come in parts, each of whole lines."""
    parts: Iterable[bytes]
    if isinstance(content, bytes):
        parts = [content]
    else:
        texts = [content.removesuffix("\n") + "\n"] if isinstance(content, str) else content
        if path is None and sys.stdout.isatty():
            texts = map(printable, texts)
        parts = (text.encode(errors="backslashreplace") for text in texts)
    if path is not None:
        return write_atomically(path, parts)
    try:
        for part in parts:
            _write_out(part)
    except BrokenPipeError:
        raise
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python would fail on the same bytes as it exits
        raise InputError(f"Cannot write to standard output: {error.strerror}.") from error


@contextmanager
def warnings_as_notes() -> Iterator[None]:
    said: set[str] = set()

    def show(message: Any, *_: Any, **__: Any) -> None:
        if str(message) not in said:
            said.add(str(message))
            say(f"Note: {message}")

    logger = logging.getLogger("texture_gafs")
    handler = logging.StreamHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    with ExitStack() as stack, warnings.catch_warnings(action="always", category=DataNote):
        stack.callback(logger.removeHandler, handler)
        warnings.showwarning = show
        yield


@contextmanager
def progress() -> Iterator[Callable[[str, int, int], None]]:
    """A bar on a terminal; otherwise a line now and then."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    console = Console(stderr=True)
    tasks: dict[str, TaskID] = {}
    last_line = 0.0
    bars = Progress(*columns, console=console, transient=True, redirect_stdout=False)

    def show(stage: str, done: int, total: int) -> None:
        nonlocal last_line
        if stage not in tasks:
            tasks[stage] = bars.add_task(stage)
            last_line = -_SECONDS_BETWEEN_LINES
        bars.update(tasks[stage], completed=done, total=total)
        if not console.is_terminal and time.monotonic() - last_line >= _SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            say(f"{stage}: {done:,} of {total:,}")

    with bars if console.is_terminal else nullcontext():
        yield show
