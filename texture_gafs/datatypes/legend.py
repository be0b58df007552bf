"""What the values of a set of masks mean, and the colour in which each class is shown."""

import colorsys
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from texture_gafs.utils.formatting import aligned, as_text, show

BLACK = "#000000"
RED = "#ff2600"
# Grey is kept for what is unfamiliar.
PALETTE = ("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b", "#e377c2", "#bcbd22", "#17becf")
_HEX_COLOUR = re.compile("#[0-9a-f]{6}")
_LEAST_CHROMA = 64  # of a colour that shows on a grey picture


def to_rgb(colour: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour[1:]))


def to_hex(rgb: Sequence[float]) -> str:
    return "#" + "".join(f"{round(channel):02x}" for channel in rgb)


def mask_value(text: str) -> str:
    """One spelling for each value of a mask: a grey is its number, and a colour is #rrggbb."""
    text = text.strip().casefold()
    if _HEX_COLOUR.fullmatch(text) and len(set(to_rgb(text))) == 1:
        return str(to_rgb(text)[0])
    return text


def _is_vivid(value: str) -> bool:
    return bool(_HEX_COLOUR.fullmatch(value)) and max(to_rgb(value)) - min(to_rgb(value)) > _LEAST_CHROMA


def class_colours(drawn_as: Sequence[str], has_background: bool) -> list[str]:
    """Classes that were all painted in vivid colours keep them. A background is black."""
    objects = list(drawn_as[1:] if has_background else drawn_as)
    if not all(map(_is_vivid, objects)):
        usual = [RED, PALETTE[2], PALETTE[0], *PALETTE[4:]] if has_background else list(PALETTE)
        if len(objects) > len(usual):
            usual = [to_hex(colorsys.hsv_to_rgb(number * 0.618 % 1, 0.9, 255)) for number in range(len(objects))]
        objects = usual[: len(objects)]
    return [BLACK, *objects] if has_background else objects


@dataclass(frozen=True)
class LegendEntry:
    """One class: the `values` that it was drawn as, and its `share` of the labelled pixels, if that is known."""

    name: str
    colour: str
    values: tuple[str, ...] = ()
    share: float | None = None

    def __post_init__(self) -> None:
        if not _HEX_COLOUR.fullmatch(self.colour):
            raise ValueError("a colour must be written as #rrggbb")

    @property
    def percentage(self) -> str:
        return "" if self.share is None else f"{self.share:.{1 if self.share >= 0.001 else 3}%}"


@dataclass(frozen=True)
class Legend:
    """The classes of a map, in the order of their numbers.

    Attributes
    ----------
    entries : tuple of LegendEntry
    has_background : bool
        Whether the first class is a background. The mean IoU leaves it out, and an overlay does not tint it.
    unlabelled : tuple of str
        The values that mark no class.
    numbers_objects : bool
        Whether each object had a value of its own, so that every value but the background's is the one object class.
    """

    entries: tuple[LegendEntry, ...]
    has_background: bool = False
    unlabelled: tuple[str, ...] = ()
    numbers_objects: bool = False

    @classmethod
    def of_classes(cls, classes: Sequence[Any], unlabelled: Sequence[str] = ()) -> "Legend":
        """For classes of which only the names are known. One named after black is a background."""
        names = list(map(as_text, classes))
        values = list(map(mask_value, names))
        has_background = values[0] == "0"
        colours = class_colours(values, has_background)
        entries = (
            LegendEntry(name, colour, (value,)) for name, colour, value in zip(names, colours, values, strict=True)
        )
        return cls(tuple(entries), has_background, tuple(map(mask_value, unlabelled)))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(entry.name for entry in self.entries)

    @property
    def objects(self) -> slice:
        """The positions of all classes but the background."""
        return slice(1 if self.has_background else 0, None)

    def _drawn_as(self, position: int) -> str:
        values = ", ".join(map(show, self.entries[position].values))
        if self.has_background and position == 0:
            return f"{values} (background)"
        return "a value for each object" if self.numbers_objects else values

    def rows(self) -> list[list[str]]:
        """A heading, then each class."""
        rows = [["class", "number", "share", "drawn as"]]
        for position, entry in enumerate(self.entries):
            rows.append([show(entry.name), str(position), entry.percentage, self._drawn_as(position)])
        return rows

    def __str__(self) -> str:
        lines = aligned(self.rows())
        if self.unlabelled:
            lines.append(f"Unlabelled: {', '.join(map(show, self.unlabelled))}.")
        return "\n".join(lines)
