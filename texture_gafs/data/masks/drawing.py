"""One image's annotation as it was drawn, before anything is known of what its values mean."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from texture_gafs.data.files.limits import check_limit
from texture_gafs.data.images.reading import open_image, turned
from texture_gafs.datatypes.cells import tidy
from texture_gafs.datatypes.image import Image
from texture_gafs.datatypes.legend import to_hex
from texture_gafs.errors import InputError

BACKGROUND = "background"
OBJECT = "object"
_BACKGROUND_NAMES = ("background", "_background_", "__background__")
IGNORED = "__ignore__"
_IGNORED_NAMES = (IGNORED, "_ignore_")
_HARMLESS_PIXELS = 2**22  # so few can be drawn before their number is checked


def value_of(colour: np.ndarray) -> str:
    """A grey as its number, and any other colour as #rrggbb."""
    return f"{colour[0]:.10g}" if np.ptp(colour) == 0 else to_hex(colour.tolist())


@dataclass(frozen=True)
class Drawing:
    """A value at each pixel: a colour, as in a label image, or else a class's name.

    Attributes
    ----------
    codes : each pixel's position in `colours` or `names`, or −1 where it is transparent
    colours : values × 3, in which a grey has three equal channels
    names : the classes, if the annotation names them
    is_lossy : whether compression has moved the colours
    is_upright : whether it is known to follow the picture as it is shown, and not as its file stores it
    indices : the position of each value in the file's palette
    """

    codes: np.ndarray
    colours: np.ndarray = field(default_factory=lambda: np.zeros((0, 3)))
    names: tuple[str, ...] = ()
    is_lossy: bool = False
    is_upright: bool = False
    indices: dict[str, str] = field(default_factory=dict)

    @property
    def values(self) -> list[str]:
        return list(self.names or map(value_of, self.colours))

    def counts(self) -> np.ndarray:
        """The pixels of each value."""
        return np.bincount(self.codes.ravel() + 1, minlength=len(self.names or self.colours) + 1)[1:]


class Annotation(Protocol):
    @property
    def path(self) -> Path:
        """The file, for messages."""

    def read(self) -> Drawing:
        """The value of each pixel."""


def class_name(label: str) -> str:
    label = tidy(label)
    return BACKGROUND if label.casefold() in _BACKGROUND_NAMES else label


class Region(NamedTuple):
    """A mask, and where its first pixel lies in the image."""

    mask: np.ndarray
    top: int = 0
    left: int = 0


def painted(size: tuple[int, int], shapes: Iterable[tuple[str, Region]]) -> Drawing:
    """Named regions on a background. Each covers those before."""
    codes = np.zeros(size, np.int32)
    code_of = {BACKGROUND: 0}
    for label, (mask, top, left) in shapes:
        code = -1 if label in _IGNORED_NAMES else code_of.setdefault(class_name(label), len(code_of))
        np.copyto(codes[top : top + mask.shape[0], left : left + mask.shape[1]], code, where=mask)
    return Drawing(codes, names=tuple(code_of))


def with_names(numbers: np.ndarray, labels: Sequence[str]) -> Drawing:
    """From each pixel's position among the labels, or −1."""
    names = tuple(dict.fromkeys(class_name(label) for label in labels if label not in _IGNORED_NAMES))
    codes = [-1 if label in _IGNORED_NAMES else names.index(class_name(label)) for label in labels]
    return Drawing(np.array([*codes, -1], np.int32)[numbers], names=names)


def _misfit(path: Path, size: tuple[int, ...], image_size: tuple[int, int]) -> InputError:
    return InputError(f"The mask {path} is {size[1]}×{size[0]}, but its image is {image_size[1]}×{image_size[0]}.")


def check_claimed_size(size: tuple[int, int], path: Path, picture: Path | None) -> None:
    """A few bytes of text can claim any size, which must be that of their `picture`."""
    check_limit("pixels", size[0] * size[1], path)
    if picture is not None and size[0] * size[1] > _HARMLESS_PIXELS:
        image_size = open_image(picture).size
        if sorted(size) != sorted(image_size):
            raise _misfit(path, size, image_size)


def aligned_with(image: Image, drawing: Drawing, path: Path) -> Drawing:
    """The drawing on the upright image, whose file may have asked for a turn that the annotation's did not."""
    as_shown = drawing.codes
    as_stored = as_shown if drawing.is_upright else turned(as_shown, image.orientation)
    fitting = [codes for codes in (as_shown, as_stored) if codes.shape == image.size]
    if not fitting:
        raise _misfit(path, as_shown.shape, image.size)
    if len(fitting) == 2 and as_stored is not as_shown and not np.array_equal(as_shown, as_stored):
        raise InputError(
            f"The image of {path} has an EXIF tag that turns or flips it, and the mask has none, so the mask could "
            "lie either way. Save the image without the tag, lying as its mask does."
        )
    return replace(drawing, codes=fitting[0])
