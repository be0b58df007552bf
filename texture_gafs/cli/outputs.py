"""Refuse a bad destination before the work starts, and never write over what is not ours."""

import errno
import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from texture_gafs._atomic import write_atomically
from texture_gafs.errors import InputError
from texture_gafs.signatures import is_output


def _is_same(path: Path, other: Path) -> bool:
    return path.resolve() == other.resolve() or (
        os.path.exists(path) and os.path.exists(other) and path.samefile(other)
    )


def check_destinations(outputs: Iterable[tuple[Path | None, str]], inputs: Iterable[Path | None], force: bool) -> None:
    """Each output is a path and a kind. Without `force`, only a file of that kind is replaced; an input never is."""
    wanted, given = [(path, kind) for path, kind in outputs if path is not None], list(filter(None, inputs))
    for number, (path, kind) in enumerate(wanted):
        if os.path.isdir(path):
            raise InputError(f"Cannot write {path}: it is a folder.")
        if any(_is_same(path, each) for each in given):
            raise InputError(f"Cannot write {path}: it is also an input.")
        for other_kind in (other_kind for other, other_kind in wanted[:number] if _is_same(path, other)):
            raise InputError(f"The {other_kind} and the {kind} need different names; both are {path}.")
        folder = next(parent for parent in path.resolve().parents if os.path.exists(parent))
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise InputError(f"Cannot write {path}: {folder} is not a folder that you can write to.")
        if not force and os.path.isfile(path) and path.stat().st_size and not is_output(path, kind):
            article = "an" if re.match("[aeiou]|SQL|ONNX", kind) else "a"
            raise InputError(
                f"{path} exists and is not {article} {kind}. Choose another name, or replace it with --force."
            )


def check_csv_name(path: Path | None) -> None:
    if path is not None and path.suffix.lower() not in ("", ".csv", ".txt"):
        raise InputError(f"Cannot write {path}: the output is CSV, so name it .csv.")


def _write_out(content: bytes) -> None:
    """Unbuffered, a write may take only part of what it is given."""
    remaining = memoryview(content)
    while remaining:
        if (n_written := sys.stdout.buffer.write(remaining)) is None:
            raise BlockingIOError(errno.EAGAIN, os.strerror(errno.EAGAIN))
        remaining = remaining[n_written:]
    sys.stdout.buffer.flush()


def emit(content: str | bytes | Iterable[str], path: Path | None = None) -> None:
    """To a file or to standard output; text as UTF-8. It may come in parts, each of whole lines."""
    texts = [content.removesuffix("\n") + "\n"] if isinstance(content, str) else content
    parts = [texts] if isinstance(texts, bytes) else (text.encode(errors="backslashreplace") for text in texts)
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
