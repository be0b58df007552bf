"""Write a file whole or not at all."""

import hashlib
import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

from texture_gafs.errors import WriteError

FilePath = str | os.PathLike[str]
Stamp = tuple[int, int] | None

# How each output was when a command claimed it, or last wrote it. One that has changed since is someone else's.
expected_stamps: ContextVar[dict[Path, Stamp]] = ContextVar("expected_stamps")


def stamp_of(path: Path) -> Stamp:
    return (path.stat().st_ino, path.stat().st_mtime_ns) if os.path.isfile(path) else None


def _put_in_place(draft: Path, target: Path) -> None:
    expected = expected_stamps.get({})
    if target in expected and stamp_of(target) not in (None, expected[target]):
        names = (target.with_stem(f"{target.stem}-{number}") for number in count(2))
        free = next(name for name in names if not os.path.lexists(name))
        draft.replace(free)
        raise WriteError(f"{target} was written by something else during this run, and stays. The output is in {free}.")
    if target.is_file():
        shutil.copymode(target, draft)
    elif target.exists():
        raise WriteError(f"Cannot write {target}: it is not an ordinary file.")
    draft.replace(target)
    if target in expected:
        expected[target] = stamp_of(target)


def write_atomically(path: FilePath, content: bytes | str | Iterable[bytes] | Callable[[BinaryIO], Any]) -> None:
    """`content` may come in parts, or be a function that writes it."""
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as stream:
                if callable(content):
                    content(stream)
                else:
                    whole = content.encode() if isinstance(content, str) else content
                    stream.writelines([whole] if isinstance(whole, bytes) else whole)
                stream.flush()
                os.fsync(stream.fileno())
            _put_in_place(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise WriteError(f"Cannot write {path}: {error.strerror}.") from error


@contextmanager
def taking_turns(folder: FilePath) -> Iterator[None]:
    """Hold off other runs while several files are written. The lock lies elsewhere, to leave the folder clean."""
    from filelock import FileLock

    name = hashlib.sha256(os.fsencode(Path.home()) + os.fsencode(Path(folder).resolve())).hexdigest()[:24]
    with FileLock(Path(tempfile.gettempdir(), f"texture-gafs-{name}.lock")):
        yield


def move_in(stage: Path, folder: Path) -> None:
    """If one file cannot be moved, those before it are taken back."""
    folder.mkdir(parents=True, exist_ok=True)
    new_files = sorted(stage.iterdir())
    (replaced := stage / ".replaced").mkdir()
    moves = []
    for file in new_files:
        if os.path.lexists(folder / file.name):
            moves.append((folder / file.name, replaced / file.name))
        moves.append((file, folder / file.name))
    done = []
    try:
        for source, destination in moves:
            source.replace(destination)
            done.append((source, destination))
    except BaseException:
        for source, destination in reversed(done):
            destination.replace(source)
        raise


@contextmanager
def staged_folder(folder: Path) -> Iterator[Path]:
    """Gives a hidden folder to write in, from which `move_in` moves the files. What is left in it is removed."""
    target = folder.resolve()
    stage = next(place for place in (target, *target.parents) if place.exists()) / f".{uuid.uuid4().hex}.tmp"
    try:
        stage.mkdir()
        yield stage
    except OSError as error:
        raise WriteError(f"Cannot write into {folder}: {error.strerror}.") from error
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def append_durably(path: Path, content: bytes) -> None:
    """The content is on disk when this returns. If it does not fit, none of it stays."""
    try:
        with path.open("ab", buffering=0) as stream:
            size = stream.tell()
            try:
                remaining = memoryview(content)
                while remaining:
                    remaining = remaining[stream.write(remaining) :]
                os.fsync(stream.fileno())
            except OSError:
                stream.truncate(size)
                raise
    except OSError as error:
        raise WriteError(f"Cannot write {path}: {error.strerror}.") from error
