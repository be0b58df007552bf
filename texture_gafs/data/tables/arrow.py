"""Between Arrow and NumPy through their buffers. Arrow's own conversions import pandas, which `predict` never needs."""

from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Column: TypeAlias = pa.Array | pa.ChunkedArray


def _in_one_chunk(column: Column) -> pa.Array:
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def _stored_values(column: Column, dtype: type) -> np.ndarray:
    chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
    parts: list[np.ndarray] = []
    for chunk in chunks:
        stored: np.ndarray = np.frombuffer(chunk.buffers()[1] or b"", dtype, chunk.offset + len(chunk))
        parts.append(stored[chunk.offset :])
    return np.concatenate(parts) if parts else np.zeros(0, dtype)


def to_flags(column: Column) -> np.ndarray:
    """Booleans, of which a null is False."""
    return _stored_values(pc.and_kleene(column, column.is_valid()).cast(pa.uint8()), np.uint8) > 0


def to_numbers(column: Column, dtype: type = np.float64, null: float = np.nan) -> np.ndarray:
    column = column.cast(pa.from_numpy_dtype(dtype))
    values = _stored_values(column, dtype)
    return np.where(to_flags(column.is_null()), null, values) if column.null_count else values


def take(column: Column, rows: np.ndarray) -> Column:
    rows = np.ascontiguousarray(rows, np.int64)
    return column.take(pa.Array.from_buffers(pa.int64(), len(rows), [None, pa.py_buffer(rows)]))


def distinct(text: Column) -> tuple[list[str], np.ndarray]:
    """The different cells, and each row's position among them, which is −1 for a null."""
    encoded = _in_one_chunk(text).dictionary_encode()
    return encoded.dictionary.to_pylist(), to_numbers(encoded.indices, np.int32, null=-1)


def matches(text: Column, pattern: str) -> np.ndarray:
    """Which cells match a regular expression as a whole."""
    return to_flags(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def may_hold(text: Column, character: str) -> bool:
    """False if no cell has this ASCII character. The stored bytes are far quicker to search than the cells."""
    chunks = text.chunks if isinstance(text, pa.ChunkedArray) else [text]
    return any((np.frombuffer(chunk.buffers()[2] or b"", np.uint8) == ord(character)).any() for chunk in chunks)
