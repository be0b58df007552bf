"""Every texture feature, by name. A name never changes its value, and the banks keep this order."""

from collections.abc import Iterable, Iterator
from itertools import chain, combinations, product

from texture_gafs.features.families import (
    colour,
    firstorder,
    gabor,
    glcm,
    glrlm,
    glszm,
    laws,
    lbp,
    ngldm,
    ngtdm,
    shape,
    wavelet,
)
from texture_gafs.features.feature import DIRECTIONS, Feature


def _by_name(*families: Iterable[Feature]) -> dict[str, Feature]:
    return {feature.name: feature for feature in chain(*families)}


def _ratios(known: dict[str, Feature]) -> Iterator[Feature]:
    for name, feature in known.items():
        if name.startswith(("laws", "gabor", "peak", "dip")):
            yield feature.divided_by(known["std"], f"{name}_rel", "the standard deviation")
    scales = [("contrast", glcm.distance_suffix(distance)) for distance in glcm.DISTANCES]
    scales += [("gabor", str(wavelength)) for wavelength in gabor.WAVELENGTHS]
    for (stem, scale), direction in product(scales, DIRECTIONS):
        name = f"{stem}_{direction}{scale}"
        yield known[name].divided_by(known[f"{stem}_avg{scale}"], f"{name}_vs_avg", "all directions")
    for fine, coarse in combinations(gabor.WAVELENGTHS, 2):
        name = f"gabor_avg{fine}"
        yield known[name].divided_by(known[f"gabor_avg{coarse}"], f"{name}_vs_{coarse}", f"wavelength {coarse}")
    yield known["std"].divided_by(known["mean"], "std_vs_mean", "the mean")


EXTENDED = _by_name(
    firstorder.features(),
    glcm.features(),
    firstorder.percentile_features(),
    lbp.features(),
    laws.features(),
    gabor.features(),
    glrlm.coarse_features(),
    colour.rgb_features(),
)
EXTENDED |= _by_name(_ratios(EXTENDED))
# The families of the IBSI standard, less the GLCM statistics that the extended bank has.
IBSI = _by_name(glcm.standard_features(), glrlm.features(), glszm.features(), ngldm.features(), ngtdm.features())
CATALOGUE = EXTENDED | IBSI | _by_name(wavelet.features(), colour.lab_features())
CATALOGUE |= _by_name(wavelet.ratios(CATALOGUE))
# Only a mask has a shape, so these are in no other bank.
SHAPE = _by_name(shape.features())
