"""Check that a file holds the voxels that its header claims, no fewer and no more."""

import bz2
import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from texture_gafs.data.files.limits import check_limit
from texture_gafs.errors import InputError

# The most that each method can expand a byte.
_LARGEST_RATIO = {"raw": 1, "deflate": 1032, "bzip2": 46_000_000}
_CHUNK = 2**22
_ZLIB_OR_GZIP = 32 + 15
_BARE_DEFLATE = -15
_META_START = 144  # in DICOM, after the preamble and the length of the file's meta information
_LARGEST_HEADER = 2**28  # bytes of DICOM that are no pixels, such as contours


def check_claim(n_claimed: int, n_held: int, method: str) -> None:
    """In bytes, before any is decompressed."""
    if n_claimed > n_held * _LARGEST_RATIO[method]:
        raise InputError("it is cut short, or its header claims more voxels than it holds.")


def _chunks(unpacker: Any, packed: bytes) -> Iterator[bytes]:
    yield unpacker.decompress(packed, _CHUNK)
    while not unpacker.eof:
        chunk = unpacker.decompress(getattr(unpacker, "unconsumed_tail", b""), _CHUNK)
        if not (chunk or unpacker.eof):
            raise InputError("it is cut short.")
        yield chunk


def _length_up_to(chunks: Iterator[bytes], most: int) -> int:
    """Or the first count that passes it."""
    length = 0
    while length <= most and (chunk := next(chunks, None)) is not None:
        length += len(chunk)
    return length


def check_deflated_dicom(path: Path) -> None:
    """pydicom inflates all of such a file before it reads a tag."""
    from isal import isal_zlib
    from pydicom import filereader, uid

    with path.open("rb") as stream:
        if uid.DeflatedExplicitVRLittleEndian.encode() not in stream.read(1024):
            return
        stream.seek(_META_START + filereader.read_file_meta_info(path).FileMetaInformationGroupLength)
        chunks = _chunks(isal_zlib.decompressobj(_BARE_DEFLATE), stream.read())
    header = filereader.read_dataset(io.BytesIO(next(chunks)), False, True, stop_when=lambda tag, *_: tag.group > 0x28)
    n_pixels = int(header.get("NumberOfFrames") or 1) * header.get("Rows", 0) * header.get("Columns", 0)
    check_limit("samples", n_pixels, "it")
    most = n_pixels * header.get("BitsAllocated", 0) // 8 + _LARGEST_HEADER
    if _length_up_to(chunks, most) > most:
        raise InputError(f"{path.name} holds far more than its header claims.")


def check_payload(stream: BinaryIO, n_claimed: int, method: str) -> None:
    """Of the rest of a stream. pynrrd would inflate any surplus, and SimpleITK fills a damaged MetaImage with junk."""
    from isal import isal_zlib

    n_held = os.fstat(stream.fileno()).st_size - stream.tell()
    check_claim(n_claimed, n_held, method)
    n_found = n_held
    if method != "raw":
        unpacker: Any = bz2.BZ2Decompressor() if method == "bzip2" else isal_zlib.decompressobj(_ZLIB_OR_GZIP)
        n_found = _length_up_to(_chunks(unpacker, stream.read()), n_claimed)
    if n_found != n_claimed:
        raise InputError(f"it holds {'more' if n_found > n_claimed else 'fewer'} voxels than its header claims.")
