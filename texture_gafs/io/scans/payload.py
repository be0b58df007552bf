"""Check that a file holds the voxels that its header claims, no fewer and no more."""

import bz2
import os
from typing import Any, BinaryIO

from texture_gafs.errors import InputError

# The most that each method can expand a byte.
_LARGEST_RATIO = {"raw": 1, "deflate": 1032, "bzip2": 46_000_000}
_CHUNK = 2**22
_ZLIB_OR_GZIP = 32 + 15


def check_claim(n_claimed: int, n_held: int, method: str) -> None:
    """In bytes, before any is decompressed."""
    if n_claimed > n_held * _LARGEST_RATIO[method]:
        raise InputError("it is cut short, or its header claims more voxels than it holds.")


def check_payload(stream: BinaryIO, n_claimed: int, method: str) -> None:
    """Of the rest of a stream. pynrrd would inflate any surplus, and SimpleITK fills a damaged MetaImage with junk."""
    from isal import isal_zlib

    n_held = os.fstat(stream.fileno()).st_size - stream.tell()
    check_claim(n_claimed, n_held, method)
    n_found = n_held
    if method != "raw":
        unpacker: Any = bz2.BZ2Decompressor() if method == "bzip2" else isal_zlib.decompressobj(_ZLIB_OR_GZIP)
        n_found = len(unpacker.decompress(stream.read(), _CHUNK))
        while not unpacker.eof and n_found <= n_claimed:
            chunk = unpacker.decompress(getattr(unpacker, "unconsumed_tail", b""), _CHUNK)
            if not (chunk or unpacker.eof):
                raise InputError("it is cut short.")
            n_found += len(chunk)
    if n_found != n_claimed:
        raise InputError(f"it holds {'more' if n_found > n_claimed else 'fewer'} voxels than its header claims.")
