"""Every texture feature's name, the pass that computes it, and what that costs. A name never changes its value."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product

from texture_gafs.features import colour, families
from texture_gafs.features._statistics import COOCCURRENCE, FIRST_ORDER, HARALICK, STANDARD
from texture_gafs.features._zones import BY_SIZE, TONE
from texture_gafs.features.families import Pass
from texture_gafs.image import RGB

# (rows down, columns right). The matrices are symmetric, so upper right is the same as lower left.
DIRECTIONS = {"h": (0, 1), "v": (1, 0), "ur": (1, -1), "ul": (1, 1)}
MOMENTS = FIRST_ORDER[:3]
_STEPS, _RADII, _WAVELENGTHS, _WAVELET_LEVELS = (1, 2, 4, 8), (1, 2, 3), (3, 6, 12), (1, 2, 3, 4)
_COARSE_RUNS = {
    "short_runs": "small_emphasis",
    "long_runs": "large_emphasis",
    "run_level_nonuniformity": "level_nonuniformity_norm",
    "run_length_nonuniformity": "size_nonuniformity_norm",
    "run_percentage": "percentage",
}
_COARSE_LEVELS = 8


@dataclass(frozen=True)
class Feature:
    """Column `column` of the pass `step`, divided by any `divisor`. It takes `cost` times as long as `mean`.

    It is computed on `band`, or on grey if that is None.
    """

    name: str
    step: Pass
    column: int
    cost: float
    band: str | None = None
    divisor: "Feature | None" = None

    @property
    def is_of_colour(self) -> bool:
        return self.step[0] in (families.colour, families.moments, families.hue)


def columns(names: Iterable[str], step: Pass, cost: float, first: int = 0) -> Iterator[Feature]:
    return (Feature(name, step, column, cost) for column, name in enumerate(names, first))


def _directed(stems: dict[str, int], suffix: str, steps: dict[str, Pass], cost: float) -> Iterator[Feature]:
    """A feature in each direction, and its average over them."""
    for direction, step in (steps | {"avg": (families.average, *steps.values())}).items():
        own = cost * (len(steps) if direction == "avg" else 1)
        yield from (Feature(f"{stem}_{direction}{suffix}", step, column, own) for stem, column in stems.items())


def _numbered(stems: Sequence[str], first: int = 0) -> dict[str, int]:
    return {stem: column for column, stem in enumerate(stems, first)}


def _around(function: object, length: int = 1) -> dict[str, Pass]:
    return {name: (function, down * length, across * length) for name, (down, across) in DIRECTIONS.items()}


def _extended() -> Iterator[Feature]:
    yield from columns(FIRST_ORDER, (families.first_order,), 1.0)
    suffixes = {length: str(length) if length > 1 else "" for length in _STEPS}
    for length, suffix in suffixes.items():
        yield from _directed(_numbered(COOCCURRENCE), suffix, _around(families.cooccurrence, length), 1.0)
    for length, suffix in suffixes.items():  # each direction of these would be 176 more near-copies
        found = _directed(_numbered(HARALICK, len(COOCCURRENCE)), suffix, _around(families.haralick, length), 1.2)
        yield from (each for each in found if "_avg" in each.name)
    yield from columns(("min", "p5", "median", "p95", "max", "peak", "dip"), (families.percentiles,), 2.0)
    for radius in _RADII:
        yield from columns(
            (f"lbp{radius}_{kind}" for kind in (*range(9), "other")), (families.binary_patterns, radius), 4.0
        )
    for (column, down), across in product(enumerate(families.LAWS_TAPS), families.LAWS_TAPS):
        if (down, across) != ("L5", "L5"):
            yield Feature(f"laws_{down}{across}", (families.laws, across), column, 2.5)
    for wavelength in _WAVELENGTHS:
        steps = {name: (families.gabor, wavelength, *direction) for name, direction in DIRECTIONS.items()}
        yield from _directed({"gabor": 0}, str(wavelength), steps, 2.0 + wavelength / 2)
    runs = {name: (families.run_lengths, *DIRECTIONS[name], _COARSE_LEVELS) for name in "hv"}
    yield from _directed({name: BY_SIZE.index(each) for name, each in _COARSE_RUNS.items()}, "", runs, 2.0)
    for name in RGB:
        yield from columns((f"{name}_{stem}" for stem in MOMENTS), (families.colour, name), 1.5)


def _ratios(plain: dict[str, Feature], pairs: dict[str, tuple[str, str]]) -> dict[str, Feature]:
    """A rule compares a feature with a number, never with another feature, so the telling ratios are offered."""
    found = {}
    for name, pair in pairs.items():
        part, whole = (plain[each] for each in pair)
        found[name] = replace(
            part, name=name, divisor=whole, cost=whole.cost + (0 if name.endswith("_vs_avg") else part.cost)
        )
    return found


def _extended_ratios(plain: dict[str, Feature]) -> dict[str, tuple[str, str]]:
    pairs = {f"{name}_rel": (name, "std") for name in plain if name.startswith(("laws", "gabor", "peak", "dip"))}
    scales = [("contrast", step if step > 1 else "") for step in _STEPS] + [("gabor", each) for each in _WAVELENGTHS]
    for (stem, scale), direction in product(scales, DIRECTIONS):
        pairs[f"{stem}_{direction}{scale}_vs_avg"] = f"{stem}_{direction}{scale}", f"{stem}_avg{scale}"
    for fine, coarse in combinations(_WAVELENGTHS, 2):
        pairs[f"gabor_avg{fine}_vs_{coarse}"] = f"gabor_avg{fine}", f"gabor_avg{coarse}"
    return pairs | {"std_vs_mean": ("std", "mean")}


def _standard() -> Iterator[Feature]:
    """The families of the IBSI standard, less the co-occurrence statistics that the extended bank has."""
    first, average = len(COOCCURRENCE) + len(HARALICK), (families.average, *_around(families.haralick).values())
    yield from columns(STANDARD, average, 4.8, first)
    yield from columns(
        (f"glrlm_{each}" for each in BY_SIZE[:-1]), (families.average, *_around(families.run_lengths).values()), 6.0
    )
    yield from columns((f"glszm_{each}" for each in BY_SIZE[:-1]), (families.size_zones,), 14.0)
    names = *(f"ngldm_{each}" for each in BY_SIZE), *(f"ngtdm_{each}" for each in TONE)
    yield from columns(names, (families.neighbourhoods,), 4.0)


def _further() -> Iterator[Feature]:
    for level in _WAVELET_LEVELS:
        yield from columns(
            (f"wavelet_{each}{level}" for each in ("h", "v", "d", "avg")), (families.wavelets, level), 1.0
        )
    yield from columns(
        map("_".join, product(("lab_l", "lab_a", "lab_b"), MOMENTS)), (families.moments, colour.lab, RGB), 8.0
    )
    yield from columns(("hue", "chroma", "colour_spread"), (families.hue,), 8.0)


def _wavelet_ratios() -> dict[str, tuple[str, str]]:
    pairs: dict[str, tuple[str, str]] = {}
    for level in _WAVELET_LEVELS:
        mean = f"wavelet_avg{level}"
        pairs |= {f"wavelet_{each}{level}_vs_avg": (f"wavelet_{each}{level}", mean) for each in "hvd"}
        pairs |= {f"{mean}_rel": (mean, "std"), f"{mean}_vs_mean": (mean, "mean")}
        pairs |= {f"{mean}_vs_{coarse}": (mean, f"wavelet_avg{coarse}") for coarse in _WAVELET_LEVELS[level:]}
    return pairs


def _by_name(features: Iterable[Feature]) -> dict[str, Feature]:
    return {feature.name: feature for feature in features}


EXTENDED = _by_name(_extended())
EXTENDED |= _ratios(EXTENDED, _extended_ratios(EXTENDED))
IBSI = _by_name(_standard())
CATALOGUE = EXTENDED | IBSI | _by_name(_further())
CATALOGUE |= _ratios(CATALOGUE, _wavelet_ratios())
