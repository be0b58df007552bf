"""Small pictures that a page carries inside itself."""

import base64
import io
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

_LONGEST_SIDE = 160


def data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def evenly_spaced(items: np.ndarray, count: int) -> np.ndarray:
    """At most `count` of them, from the first to the last."""
    return items[np.linspace(0, len(items) - 1, min(count, len(items))).astype(int)]


@dataclass(frozen=True)
class Picture:
    url: str = field(repr=False)
    caption: str
    detail: str = ""

    @classmethod
    def of(cls, pixels: np.ndarray, caption: str, detail: str = "", longest: int = _LONGEST_SIDE) -> "Picture":
        """From grey or RGB values between 0 and 255."""
        image = Image.fromarray(np.rint(pixels).clip(0, 255).astype(np.uint8))
        buffer = io.BytesIO()
        image.thumbnail((longest, longest))
        kind = "png" if max(image.size) <= 64 else "jpeg"
        image.save(buffer, kind, quality=90)
        return cls(data_url(buffer.getvalue(), kind), caption, detail)


@dataclass(frozen=True)
class Gallery:
    """Kept apart from the record, so that results.json holds none of the user's pixels."""

    examples: dict[str, list[Picture]] = field(default_factory=dict)
    mistakes: list[Picture] = field(default_factory=list)
    eigen_images: list[Picture] = field(default_factory=list)
    reconstructions: dict[str, list[Picture]] = field(default_factory=dict)
