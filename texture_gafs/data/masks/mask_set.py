"""One legend for a whole set of masks, settled once over all of them, and each mask read by it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from texture_gafs.data.files.limits import check_limit
from texture_gafs.data.masks.blending import drawn_colours, tally_of, total_of, unblended
from texture_gafs.data.masks.drawing import BACKGROUND, OBJECT, Annotation, Drawing, aligned_with
from texture_gafs.data.masks.instances import are_object_numbers
from texture_gafs.data.masks.labelmap import find_labelmap, read_labelmap
from texture_gafs.datatypes.image import Image
from texture_gafs.datatypes.legend import Legend, LegendEntry, class_colours, mask_value, to_hex, to_rgb
from texture_gafs.errors import InputError, check_choice, listed
from texture_gafs.utils.formatting import show

_ON = ("1", "255", "65535")  # how programs write the object of a binary mask
_TRANSPARENT = "transparent"
_LEAST_BACKGROUND_SHARE = 0.6  # of the area and of the border, for another value than black to be the background
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[+-]\d+)?")


@dataclass(frozen=True)
class MaskOptions:
    """What the user says of the masks.

    Attributes
    ----------
    unlabelled : the values that mark no class, joined by commas or as a sequence
    background : the value or name of the background, or "none"
    mask_values : "classes", or "objects" if each object has a value of its own
    """

    unlabelled: str | int | Sequence[str | int] | None = None
    background: str | int | None = None
    mask_values: str | None = None

    def __post_init__(self) -> None:
        if self.mask_values is not None:
            check_choice("--mask-values", self.mask_values, ("classes", "objects"))

    @property
    def unlabelled_values(self) -> list[str]:
        given = self.unlabelled
        parts = [] if given is None else str(given).split(",") if isinstance(given, str | int) else given
        return [mask_value(str(part)) for part in parts if str(part).strip()]


@dataclass
class _Census:
    """What all the masks hold. `indices` gives each value's positions in the files' palettes."""

    drawn: np.ndarray | None
    labelmap: dict[str, tuple[str, str]]
    pixels: Counter[str] = field(default_factory=Counter)
    border: Counter[str] = field(default_factory=Counter)
    by_image: list[set[str]] = field(default_factory=list)
    indices: dict[str, set[str]] = field(default_factory=dict)

    def add(self, drawing: Drawing) -> None:
        codes = drawing.codes
        edge = replace(drawing, codes=np.concatenate([codes[0], codes[-1], codes[:, 0], codes[:, -1]]))
        counts = Counter(dict(zip(drawing.values, drawing.counts().tolist(), strict=True)))
        self.pixels += counts + Counter({_TRANSPARENT: np.count_nonzero(codes < 0)})
        self.border += Counter(dict(zip(drawing.values, edge.counts().tolist(), strict=True)))
        self.by_image.append(set(+counts))
        for value, index in drawing.indices.items():
            self.indices.setdefault(value, set()).add(index)

    @property
    def values(self) -> list[str]:
        return sorted(set(self.pixels) - {_TRANSPARENT}, key=_sort_key)

    def spellings(self, value: str) -> list[str]:
        """What a user may call a value: its class's name, itself, or its palette index if all files agree on that."""
        names = [self.labelmap[value][0].casefold()] if value in self.labelmap else []
        indices = self.indices.get(value, set())
        blank = ["0"] if value == BACKGROUND else []
        return [*names, value.casefold(), *(indices if len(indices) == 1 else []), *blank]

    def find(self, given: str) -> str | None:
        found = [value for value in self.values if given in self.spellings(value)]
        return min(found, key=lambda value: value.casefold() != given, default=None)

    def is_binary(self, values: list[str]) -> bool:
        """Whether these are only different ways to write the object: some files have 1 for it, and others 255."""
        return set(values) <= set(_ON) and all(len(own.intersection(values)) <= 1 for own in self.by_image)


def _colour_of(value: str) -> np.ndarray | None:
    if _NUMBER.fullmatch(value):
        return np.full(3, float(value))
    return np.array(to_rgb(value), float) if re.fullmatch("#[0-9a-f]{6}", value) else None


def _sort_key(value: str) -> tuple[list[float], str]:
    colour = _colour_of(value)
    return [np.inf] if colour is None else colour.tolist(), value


def _take_census(annotations: Sequence[Annotation], known: Sequence[str] = ()) -> _Census:
    tallies = [tally_of(drawing) for each in annotations if not (drawing := each.read()).names]
    colours = [colour for colour in map(_colour_of, known) if colour is not None]
    labelmap = find_labelmap(annotations[0].path) if tallies else None
    census = _Census(
        drawn=drawn_colours(total_of(tallies), colours) if tallies else None,
        labelmap=read_labelmap(labelmap) if labelmap else {},
    )
    for annotation in annotations:
        census.add(unblended(annotation.read(), census.drawn))
    return census


class MaskSet(NamedTuple):
    """Annotations with their legend. `class_of` gives each value's position in it, or −1 if it is unlabelled."""

    annotations: Sequence[Annotation]
    legend: Legend
    class_of: dict[str, int]
    drawn: np.ndarray | None
    notes: Sequence[str] = ()

    def legend_notes(self, where: object) -> list[str]:
        """What was understood, so that a user can stop a long fit at once."""
        classes = [f"{show(entry.name)} ({entry.percentage})" for entry in self.legend.entries]
        note = f"The classes of {where} are {listed(classes, 12)}."
        if self.legend.has_background:
            note += " The first is the background; name another with --background."
        if len(classes) > 2 and not self.legend.unlabelled:
            note += " Name a value that marks no class with --unlabelled."
        return [note]

    def labels(self, position: int, image: Image) -> np.ndarray:
        """Each pixel's class, or −1 where it is unlabelled or does not count."""
        annotation = self.annotations[position]
        drawing = aligned_with(image, unblended(annotation.read(), self.drawn), annotation.path)
        classes = [self.class_of.get(value, -1) for value in (*drawing.values, _TRANSPARENT)]
        labels = np.array(classes, np.int16)[drawing.codes]
        return labels if image.valid is None else np.where(image.valid, labels, np.int16(-1))


def _named(census: _Census, given: str, where: object) -> str:
    if (value := census.find(given)) is None:
        raise InputError(f"{where} has no value {given}; its values are {listed(census.values)}.")
    return value


def _find_background(census: _Census, values: list[str]) -> str | None:
    """One that is named so, or else black, unless another value surrounds the objects: black membranes on white."""
    for value in values:
        if value != BACKGROUND and census.labelmap.get(value, ("", ""))[0] == BACKGROUND:
            return value
    drawn = [value for value in values if value != BACKGROUND]
    if any(_colour_of(value) is None for value in drawn) or len(values) < len(census.values):
        return next((value for value in (BACKGROUND, "0") if value in values), None)
    commonest = max(drawn, key=census.pixels.__getitem__, default=None)
    if commonest is not None and (len(drawn) == 2 or commonest in _ON[1:]):
        shares = (
            counts[commonest] / sum(counts[value] for value in drawn) for counts in (census.pixels, census.border)
        )
        if all(share > _LEAST_BACKGROUND_SHARE for share in shares):
            return commonest
    return next((value for value in ("0", BACKGROUND) if value in values), None)


def _class_name(census: _Census, value: str, is_in_colour: bool) -> str:
    if value in census.labelmap:
        return census.labelmap[value][0]
    colour = _colour_of(value)
    return to_hex(colour.tolist()) if is_in_colour and colour is not None else value


def _make_legend(census: _Census, classes: dict[str, list[str]], has_background: bool) -> Legend:
    drawn_as = [census.labelmap.get(values[0], ("", values[0]))[1] for values in classes.values()]
    counts = [sum(census.pixels[value] for value in values) for values in classes.values()]
    entries = (
        LegendEntry(name, colour, tuple(values), round(count / sum(counts), 6))
        for (name, values), colour, count in zip(
            classes.items(), class_colours(drawn_as, has_background), counts, strict=True
        )
    )
    return Legend(tuple(entries), has_background)


def settle_legend(
    annotations: Sequence[Annotation], images: Sequence[Image], options: MaskOptions, where: object
) -> MaskSet:
    """Find the classes of some training masks. `where` names them in messages."""
    census = _take_census(annotations)
    unlabelled = [_named(census, given, where) for given in options.unlabelled_values]
    values = [value for value in census.values if value not in unlabelled]
    if len(values) == 1 and _TRANSPARENT in census.pixels and not unlabelled:
        values.insert(0, _TRANSPARENT)
        background: str | None = _TRANSPARENT
    elif options.background is None:
        background = _find_background(census, values)
    else:
        given = mask_value(str(options.background))
        background = None if given == "none" else _named(census, given, where)
    if background in unlabelled:
        raise InputError(f"{background} cannot be both --unlabelled and the --background.")
    # An image with no mask is background, whatever the masks call that.
    blank = [value for value in dict.fromkeys([background, BACKGROUND]) if value in values] if background else []
    objects = [value for value in values if value not in blank]

    def read(position: int) -> tuple[Image, Drawing]:
        image = images[position]
        annotation = annotations[position]
        return image, aligned_with(image, unblended(annotation.read(), census.drawn), annotation.path)

    notes = []
    has_names = bool(census.labelmap) or any(_colour_of(value) is None for value in objects)
    numbers_objects = options.mask_values == "objects"
    if options.mask_values is None and background and not has_names and len(objects) > 1:
        by_image = [own.intersection(objects) for own in census.by_image]
        if numbers_objects := are_object_numbers(by_image, background, read):
            notes.append("Each object has its own value, so all are one class. Undo with --mask-values classes.")
    if numbers_objects and not blank:
        raise InputError(f"Cannot tell the objects of {where} from their background. Name it with --background.")

    is_in_colour = any(value.startswith("#") for value in census.values)
    classes: dict[str, list[str]] = {}
    if blank:
        is_plain = numbers_objects or background == _TRANSPARENT
        classes[BACKGROUND if is_plain else _class_name(census, blank[0], is_in_colour)] = blank
    if numbers_objects:
        classes[OBJECT] = objects
    elif len(objects) > 1 and background == "0" and not has_names and census.is_binary(objects):
        classes["255" if "255" in objects else objects[-1]] = objects
    else:
        for value in objects:
            classes.setdefault(_class_name(census, value, is_in_colour), []).append(value)
    check_limit("classes", len(classes), where)
    if len(classes) < 2:
        remedy = "Leave out --unlabelled." if unlabelled else "At least two are needed."
        raise InputError(
            f"{where} gives {f'only one class, {listed(list(classes))}' if classes else 'no class'}. {remedy}"
        )

    legend = _make_legend(census, classes, has_background=bool(blank))
    entries = legend.entries
    if numbers_objects:
        entries = (entries[0], replace(entries[1], values=(), colour=class_colours(["", ""], True)[1]))
    elif len(blank) > 1:
        entries = (replace(entries[0], values=entries[0].values[:1]), *entries[1:])
    legend = replace(legend, entries=entries, unlabelled=tuple(unlabelled), numbers_objects=numbers_objects)
    class_of = {value: position for position, own in enumerate(classes.values()) for value in own}
    return MaskSet(annotations, legend, class_of, census.drawn, notes)


def _known_class(legend: Legend, census: _Census, value: str) -> int | None:
    """A value may be a class's name, a value that it was drawn as, or the colour that our own maps give it."""
    spellings = [[entry.name.casefold(), *map(str.casefold, entry.values)] for entry in legend.entries]
    if value == BACKGROUND and legend.has_background:
        return 0
    for spelling in census.spellings(value):
        for position, own in enumerate(spellings):
            if spelling in own:
                return position
    colours = [mask_value(entry.colour) for entry in legend.entries]
    if value in colours:
        return colours.index(value)
    if legend.numbers_objects:
        return 1
    if legend.has_background and len(legend.entries) == 2:
        objects = [each for each in census.values if each not in ("0", BACKGROUND)]
        was_binary = set(legend.entries[1].values) <= set(_ON)
        if census.is_binary(objects) or (was_binary and len(objects) == 1 and _colour_of(value) is None):
            return 1
    return None


def read_by_legend(annotations: Sequence[Annotation], legend: Legend, options: MaskOptions) -> MaskSet:
    """New masks, read as the training masks were."""
    unlabelled = legend.unlabelled if options.unlabelled is None else options.unlabelled_values
    census = _take_census(annotations, [value for entry in legend.entries for value in entry.values])
    left_out = set(map(census.find, map(str.casefold, unlabelled)))
    found = {value: _known_class(legend, census, value) for value in census.values if value not in left_out}
    class_of = {value: position for value, position in found.items() if position is not None}
    if unknown := [value for value in found if value not in class_of]:
        raise InputError(
            f"The masks have the values {listed(unknown)}, but the model's classes are {listed(legend.names)}. "
            f"If {unknown[0]} marks no class, give --unlabelled '{unknown[0]}'."
        )
    if _TRANSPARENT in legend.entries[0].values:
        class_of[_TRANSPARENT] = 0
    return MaskSet(annotations, legend, class_of, census.drawn)
