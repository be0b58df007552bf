"""Decode a text file, and count its lines."""

import codecs
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TextIO

import numpy as np

from texture_gafs.errors import InputError

_CHUNK = 2**18
_MARKED = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[TextIO]:
    """Decoded strictly: as its byte-order mark says, or as `encoding`, or as UTF-8. Lines keep their endings."""
    with path.open("rb") as raw:
        start = raw.read(4)
    encoding = next((name for mark, name in _MARKED.items() if start.startswith(mark)), encoding or "utf-8")
    with path.open(encoding=encoding, newline="") as stream:
        try:
            yield stream
        except UnicodeDecodeError as error:
            place = os.lseek(stream.fileno(), 0, os.SEEK_CUR) - len(error.object) + error.start
            line = path.read_bytes().count(b"\n", 0, place) + 1
            raise InputError(
                f"{path} is not {encoding.removesuffix('-sig').upper()} text: see line {line}. "
                "Save it as UTF-8, or name its encoding, such as --encoding cp1252 for Western European Windows."
            ) from error


def check_encoding(encoding: str | None) -> None:
    try:
        b"\0\0\0\0".decode(encoding or "utf-8")
    except (LookupError, UnicodeError) as error:
        raise InputError(f"--encoding {encoding} is not a text encoding. Try utf-8, cp1252 or cp1251.") from error


def count_lines(path: Path) -> int:
    with path.open("rb") as raw:
        chunks = iter(partial(raw.read, _CHUNK), b"")
        ends = (np.frombuffer(chunk, np.uint8) == ord("\n" if b"\n" in chunk else "\r") for chunk in chunks)
        return sum(int(np.count_nonzero(each)) for each in ends)


def rest_as_utf8(start: str, stream: TextIO) -> bytearray:
    """A chunk at a time, which spares a long file two copies of itself."""
    content = bytearray(start.encode())
    while chunk := stream.read(_CHUNK):
        content += chunk.encode()
    return content
