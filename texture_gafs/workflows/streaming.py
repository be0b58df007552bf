"""For a production line: answer each image as its path arrives, and go on past those that cannot be used."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from texture_gafs.errors import InputError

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
        except InputError as error:
            if not skip_bad:
                raise InputError(f"{error} To go on past such files, give --skip-bad.") from error
            found = error
        yield path, found
