"""For a production line: answer each image as its path arrives, and go on past those that cannot be used."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from texture_gafs.errors import InputError, WriteError
from texture_gafs.utils.atomic_writes import append_durably, taking_turns, write_atomically

Answer = TypeVar("Answer")


def paths_in(lines: Iterable[bytes]) -> Iterator[Path]:
    """One on each line that is not empty."""
    names = (line.removeprefix(b"\xef\xbb\xbf").rstrip(b"\r\n") for line in lines)
    return (Path(os.fsdecode(name)) for name in names if name.strip())


def answer_each(
    answer: Callable[[Path], Answer], paths: Iterable[Path], skip_bad: bool
) -> Iterator[tuple[Path, Answer | InputError]]:
    for path in paths:
        try:
            found: Answer | InputError = answer(path)
        except WriteError:
            raise
        except InputError as error:
            if not skip_bad:
                raise InputError(f"{error} To go on past such files, give --skip-bad.") from error
            found = error
        yield path, found


def _ends_of(path: Path, n_first: int) -> tuple[bytes, bytes]:
    """A file's first few bytes, and its last. There are none if it is absent."""
    if not path.is_file() or not path.stat().st_size:
        return b"", b""
    with path.open("rb") as stream:
        first = stream.read(n_first)
        stream.seek(-1, os.SEEK_END)
        return first, stream.read()


def append_rows(parts: Iterable[str], path: Path, force: bool) -> None:
    """Put each part of a CSV text on disk as it comes. The first starts with the header.

    Rows of earlier runs, and of others at the same time, stay. Only `force` replaces a file with other columns.
    """
    header = b""
    for part in parts:
        rows = part.encode(errors="backslashreplace")
        if not header:
            names, _, rows = rows.partition(b"\n")
            header = names + b"\n"
        with taking_turns(path):
            first, last = _ends_of(path, len(header))
            if first == header:
                append_durably(path, rows if last == b"\n" else b"\n" + rows)
            elif force or not first:
                write_atomically(path, header + rows)
            else:
                raise WriteError(
                    f"{path} exists, and has other columns than these rows, so they cannot be added to it. "
                    "Choose another name, or replace it with --force."
                )
        force = False
