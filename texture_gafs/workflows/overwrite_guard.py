"""Refuse a bad destination before the work starts, and replace a file only if nothing of the user's is lost by it.

A ledger in the user's state folder holds the kind and the digest of each file that was written. A file that still has
its digest holds nothing that the same command could not write again.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import Self

from platformdirs import user_state_path

from texture_gafs.data.files.folders import is_image_name
from texture_gafs.data.files.paths import FilePath
from texture_gafs.errors import InputError, WriteError
from texture_gafs.utils.atomic_writes import Stamp, expected_stamps, stamp_of

MODEL = "model"
CHECKPOINT = "checkpoint"

_OUTPUT_SUFFIXES = (".json", ".html", ".csv", ".sql", ".py", ".onnx")
_COMPANION = re.compile(r"(?i)labelmap\.txt|(.*_)?(label|class)_names\.txt|.*\.(nhdr|raw|raw\.gz|hdr|img|ima)")


def digest_of(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _ledger_entry(path: Path) -> Path:
    return user_state_path("texture-gafs") / "outputs" / hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:32]


def record(path: Path, kind: str) -> None:
    with suppress(OSError):  # without its entry, a file is merely not replaced
        entry = _ledger_entry(path)
        entry.parent.mkdir(parents=True, exist_ok=True)
        entry.write_text(f"{digest_of(path)} {kind}")


def recorded_kind(path: Path) -> str | None:
    """None unless the file is as it was written."""
    try:
        digest, _, kind = _ledger_entry(path).read_text().partition(" ")
        return kind if digest == digest_of(path) else None
    except OSError:
        return None


def _is_fitted_model(path: Path) -> bool:
    """A model carries its own checksum. One that `evaluate` has renewed had been edited by hand."""
    from texture_gafs.model import Model

    try:
        estimate = Model.load(path).estimate
    except InputError:
        return False
    return estimate is not None and estimate.n_splits > 0


def _is_replaceable(path: Path, kind: str) -> bool:
    if kind == CHECKPOINT:  # it is read first, and refused unless it is of this very search
        return True
    return not path.stat().st_size or recorded_kind(path) == kind or (kind == MODEL and _is_fitted_model(path))


def _is_same(path: Path, other: Path) -> bool:
    if os.path.exists(path) and os.path.exists(other):
        return path.samefile(other)
    return path.resolve() == other.resolve()


def _is_source_data(path: Path) -> bool:
    """A scan, an annotation or a list of classes. An input may lead to such a file from anywhere."""
    with path.open("rb") as stream:
        start = stream.read(132)
    if start[128:] == b"DICM" or _COMPANION.fullmatch(path.name):
        return True
    if path.suffix.lower() != ".json":
        return False
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        return False
    return isinstance(content, dict) and ("shapes" in content or "annotations" in content)


def _is_input(path: Path, given: Path) -> bool:
    """The file itself, or one in a folder that was given, unless it is of a kind that we write and never read there."""
    if not os.path.isdir(given):
        return _is_same(path, given)
    if not os.path.isfile(path) or not path.resolve().is_relative_to(given.resolve()):
        return False
    return is_image_name(path) or (path.suffix.lower() not in _OUTPUT_SUFFIXES and recorded_kind(path) is None)


class Outputs:
    """The files that one command writes. On leaving the block, those that were written are entered in the ledger.

    Parameters
    ----------
    inputs : files and folders that are never written over
    force : whether to replace any other file
    """

    def __init__(self, inputs: Iterable[FilePath | None], force: bool = False) -> None:
        self._inputs = [Path(path) for path in inputs if path is not None]
        self._force = force
        self._claims: dict[Path, tuple[str, Stamp]] = {}
        self._expected: dict[Path, Stamp] = {}

    def claim(self, path: Path | None, kind: str, is_image: bool = False, source: str = "") -> None:
        """With a `source`, a file is replaced only by one that was made from the same."""
        if path is None:
            return
        stamp = stamp_of(path)
        self.check_place(path, kind, is_image)
        if os.path.isfile(path) and not self._force and not _is_replaceable(path, kind + source):
            raise WriteError(
                f"{path} exists, and is not the {kind} as texture-gafs wrote it, so something might be lost. "
                "Choose another name, or replace it with --force."
            )
        self._claims[path.resolve()] = (kind + source, stamp)
        self._expected[path.resolve()] = stamp

    def check_place(self, path: Path, kind: str, is_image: bool = False) -> None:
        """Refuse a path that must not be written to, whatever --force says."""
        if os.path.isdir(path):
            raise WriteError(f"Cannot write {path}: it is a folder.")
        if any(_is_input(path, given) for given in self._inputs):
            raise WriteError(f"Cannot write {path}: it is also an input.")
        if os.path.isfile(path) and _is_source_data(path):
            raise WriteError(f"Cannot write {path}: it is a scan or an annotation, and may be an input.")
        if is_image_name(path) and not is_image:
            raise WriteError(f"Cannot write {path}: that is the name of an image, and the {kind} is none.")
        if path.resolve() in self._claims:
            raise WriteError(
                f"The {self._claims[path.resolve()][0]} and the {kind} need different names; both are {path}."
            )
        folder = next(parent for parent in path.resolve().parents if os.path.exists(parent))
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise WriteError(f"Cannot write {path}: {folder} is not a folder that you can write to.")

    def note_written(self) -> None:
        """For files that were moved into place while other runs were held off."""
        self._expected.update({path: stamp_of(path) for path in self._expected})

    def __enter__(self) -> Self:
        self._token = expected_stamps.set(self._expected)
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        expected_stamps.reset(self._token)
        for path, (kind, before) in self._claims.items():
            if before != self._expected[path] == stamp_of(path):
                record(path, kind)
