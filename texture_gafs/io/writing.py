"""Tables and pictures as bytes that other programs will read as intended."""

import io
import re

import numpy as np
import pandas as pd
from PIL import Image

_FORMULA = re.compile(r"\s*[=+@-].|[\t\r]", re.DOTALL)
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d+)?")


def _as_text(cell: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def to_csv(frame: pd.DataFrame) -> str:
    texts = {name: column.map(_as_text) for name, column in frame.items() if column.dtype.kind not in "fiub"}
    return frame.assign(**texts).rename(columns=_as_text).to_csv(index=False, lineterminator="\n")


def to_png(pixels: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG")
    return buffer.getvalue()


def to_npy(array: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()
