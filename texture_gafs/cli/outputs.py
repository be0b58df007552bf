"""Refuse a bad destination before the work starts, and never write over what is not ours."""

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from texture_gafs._atomic import write_atomically
from texture_gafs.errors import InputError


def check_destination(path: Path, inputs: Iterable[Path | None] = ()) -> None:
    if os.path.isdir(path):
        raise InputError(f"Cannot write {path}: it is a folder.")
    if os.path.exists(path) and any(each and os.path.exists(each) and path.samefile(each) for each in inputs):
        raise InputError(f"Cannot write {path}: it is also an input.")
    folder = next(parent for parent in path.resolve().parents if os.path.exists(parent))
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"Cannot write {path}: {folder} is not a folder that you can write to.")


def check_csv_destination(path: Path, inputs: Iterable[Path]) -> None:
    check_destination(path, inputs)
    if path.suffix.lower() not in ("", ".csv", ".txt"):
        raise InputError(f"Cannot write {path}: the output is CSV, so name it .csv.")


def check_model_destination(path: Path, inputs: Iterable[Path | None]) -> None:
    """`fit -o *.png`, with the model's name forgotten, must not cost the first image."""
    check_destination(path, inputs)
    if os.path.isfile(path) and path.stat().st_size:
        with path.open("rb") as stream:
            if not re.match(rb'\s*\{\s*"format":\s*\d+,\s*"ruleset"', stream.read(100)):
                raise InputError(f"{path} exists and is not a model. Delete it, or choose another name.")


def emit(text: str, path: Path | None = None) -> None:
    """As UTF-8, to a file or to standard output."""
    text = text if text.endswith("\n") else text + "\n"
    if path is None:
        sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
        sys.stdout.buffer.flush()
    else:
        write_atomically(path, text.encode(errors="backslashreplace"))
