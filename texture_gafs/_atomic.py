"""Write a file whole or not at all."""

import hashlib
import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from texture_gafs.errors import InputError


def write_atomically(
    path: str | os.PathLike[str], content: bytes | str | Iterable[bytes] | Callable[[BinaryIO], Any]
) -> None:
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
            if target.is_file():
                shutil.copymode(target, draft)
            elif target.exists():
                raise InputError(f"Cannot write {path}: it is not an ordinary file.")
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


@contextmanager
def taking_turns(folder: str | os.PathLike[str]) -> Iterator[None]:
    """Hold off other runs while several files are written. The lock lies elsewhere, to leave the folder clean."""
    from filelock import FileLock

    name = hashlib.sha256(os.fsencode(Path.home()) + os.fsencode(Path(folder).resolve())).hexdigest()[:24]
    with FileLock(Path(tempfile.gettempdir(), f"texture-gafs-{name}.lock")):
        yield


def _move_in(stage: Path, folder: Path) -> None:
    """If one file cannot be moved, those before it are taken back."""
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
    """Gives a hidden folder to write in. Its files move to `folder` only if the whole block succeeds."""
    target = folder.resolve()
    stage = next(place for place in (target, *target.parents) if place.exists()) / f".{uuid.uuid4().hex}.tmp"
    try:
        stage.mkdir()
        yield stage
        with taking_turns(target):
            target.mkdir(parents=True, exist_ok=True)
            _move_in(stage, target)
    except OSError as error:
        raise InputError(f"Cannot write into {folder}: {error.strerror}.") from error
    finally:
        shutil.rmtree(stage, ignore_errors=True)
