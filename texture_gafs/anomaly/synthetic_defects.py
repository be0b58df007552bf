"""Made-up defects, against which features can be chosen where there are only good parts."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from texture_gafs.datatypes.image import Image

_KINDS = ("dark", "dark", "bright", "blurred", "foreign")  # most real defects are dark


def _blot(size: tuple[int, int], centre: np.ndarray, longest: float, rng: np.random.Generator) -> np.ndarray:
    """An ellipse of any size and direction, from a thin line to a disc."""
    half_length = np.exp(rng.uniform(np.log(longest / 16), np.log(longest)))
    half_width = max(half_length * np.exp(rng.uniform(np.log(1 / 16), 0)), 0.8)
    angle = rng.uniform(0, np.pi)
    down = np.arange(size[0], dtype=np.float32)[:, None] - centre[0]
    across = np.arange(size[1], dtype=np.float32) - centre[1]
    along = down * np.cos(angle) + across * np.sin(angle)
    aside = across * np.cos(angle) - down * np.sin(angle)
    return np.asarray(np.square(along / half_length) + np.square(aside / half_width) <= 1)


def with_defect(image: Image, longest: float, rng: np.random.Generator) -> tuple[Image, np.ndarray]:
    """A copy with one blot that reaches at most `longest` pixels from its centre, and the blot's pixels."""
    assert image.ranges is not None
    counts = np.ones(image.size, bool) if image.valid is None else image.valid
    centre = np.array(np.unravel_index(rng.choice(np.flatnonzero(counts)), image.size))
    blot = _blot(image.size, centre, longest, rng) & counts
    low, high = np.transpose(image.ranges)
    pixels = image.pixels.astype(np.float32)
    kind = rng.choice([*_KINDS, "tinted"] if len(image.bands) > 1 else _KINDS)
    if kind == "blurred":
        pixels[blot] = ndimage.uniform_filter(np.nan_to_num(pixels), (7, 7, 1))[blot]
    elif kind == "foreign":
        pixels[blot] = np.resize(np.nan_to_num(pixels).swapaxes(0, 1), pixels.shape)[blot]
    else:
        spans: dict[str, tuple] = {"dark": (0.4, 0.8), "bright": (1.25, 1.8), "tinted": (0.6, 1.4, len(image.bands))}
        pixels[blot] = np.minimum(low + (pixels[blot] - low) * rng.uniform(*spans[kind]), high)
    return replace(image, pixels=pixels), blot
