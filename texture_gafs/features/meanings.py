"""What each texture feature says, in one line."""

import re

from texture_gafs.features.bank import look_up
from texture_gafs.image import RGB

_STEMS = {
    "mean": "average brightness",
    "std": "how much the brightness varies",
    "skewness": "whether the outlying pixels are bright (positive) or dark (negative)",
    "kurtosis": "how far a few pixels stand out from the rest",
    "entropy": "how evenly the pixels spread over the grey levels",
    "uniformity": "how much the pixels keep to a few grey levels",
    "min": "brightness of the darkest pixel",
    "p5": "brightness that the darkest 5% of the pixels reach",
    "median": "median brightness",
    "p95": "brightness from which the brightest 5% of the pixels start",
    "max": "brightness of the brightest pixel",
    "peak": "how far the brightest pixel lies above the median",
    "dip": "how far the darkest pixel lies below the median",
    "contrast": "mean squared difference within pairs",
    "dissimilarity": "mean difference within pairs",
    "homogeneity": "likeness within pairs",
    "asm": "how much the same pairs of grey levels recur",
    "correlation": "how well a pixel predicts another",
    "glcm_entropy": "how varied the pairs of grey levels are",
    "glcm_variance": "variance of the grey levels of pairs",
    "sum_average": "average brightness of pairs",
    "sum_variance": "how much the brightness of pairs varies",
    "sum_entropy": "how varied the brightness of pairs is",
    "difference_variance": "how much the difference within pairs varies",
    "difference_entropy": "how varied the differences within pairs are",
    "imc1": "how much a pixel tells of another (more if more negative)",
    "imc2": "how much a pixel tells of another",
    "cluster_shade": "whether outlying pairs are bright (positive) or dark (negative)",
    "cluster_prominence": "how far a few pairs stand out in brightness",
    "max_probability": "share of the commonest pair of grey levels",
    "glcm_joint_average": "average grey level of neighbouring pairs",
    "glcm_sum_average": "average sum of neighbours' grey levels",
    "glcm_autocorrelation": "average product of neighbours' grey levels",
    "glcm_imc2": "how much a pixel tells of its neighbour",
    "glcm_inverse_difference": "how alike neighbours are",
    "glcm_inverse_difference_norm": "how alike neighbours are, for the number of grey levels",
    "glcm_homogeneity_norm": "how seldom neighbours differ widely, for the number of grey levels",
    "glcm_inverse_variance": "how often neighbours differ slightly",
    "short_runs": "how much of the image is short runs of one tone",
    "long_runs": "mean squared length of the runs of one tone",
    "run_level_nonuniformity": "how much the runs keep to a few tones",
    "run_length_nonuniformity": "how much the runs keep to a few lengths",
    "run_percentage": "how often the tone changes",
    "ngtdm_coarseness": "how little pixels differ from their surroundings",
    "ngtdm_contrast": "range of tones, times how much pixels differ from their surroundings",
    "ngtdm_busyness": "how rapidly the tone changes from pixel to pixel",
    "ngtdm_complexity": "how many different, sharp changes of tone there are",
    "ngtdm_strength": "how large and distinct the elements of the pattern are",
    "hue": "average hue in degrees: about 40 is red, 100 yellow, 135 green and −55 blue",
    "chroma": "how vivid the average colour is",
    "colour_spread": "how much the colour varies, brightness aside",
    "gabor": "strength of stripes",
    "wavelet": "strength of detail",
}
_BY_SIZE = {
    "small_emphasis": "weight of small {}",
    "large_emphasis": "weight of large {}",
    "low_level_emphasis": "weight of dark {}",
    "high_level_emphasis": "weight of bright {}",
    "small_low_emphasis": "weight of small, dark {}",
    "small_high_emphasis": "weight of small, bright {}",
    "large_low_emphasis": "weight of large, dark {}",
    "large_high_emphasis": "weight of large, bright {}",
    "level_nonuniformity": "how many {} share a grey level",
    "level_nonuniformity_norm": "how much the {} keep to a few grey levels",
    "size_nonuniformity": "how many {} share a size",
    "size_nonuniformity_norm": "how much the {} keep to a few sizes",
    "percentage": "number of {} for each pixel",
    "level_variance": "how much the {} vary in brightness",
    "size_variance": "how much the {} vary in size",
    "entropy": "how varied the {} are in size and brightness",
    "energy": "how much the {} keep to a few sizes and grey levels",
}
_THINGS = {"glrlm": "runs of one grey level", "glszm": "zones of one grey level", "ngldm": "groups of equal neighbours"}
_STEMS |= {
    f"{family}_{stem}": text.format(things) for family, things in _THINGS.items() for stem, text in _BY_SIZE.items()
}
_PATTERNS = (
    "bright spots",
    "tips of bright lines",
    "bright corners",
    "bright bends",
    "straight edges",
    "dark bends",
    "dark corners",
    "tips of dark lines",
    "dark spots or flat",
)
_LAWS = {"L5": "level", "E5": "edges", "S5": "spots", "W5": "waves", "R5": "ripples"}
WAYS = {
    "h": "across",
    "v": "down",
    "ur": "towards the upper right",
    "ul": "towards the upper left",
    "d": "on the diagonals",
    "avg": "in any direction",
}
_PLANES = {"lab_l": "lightness", "lab_a": "redness against greenness", "lab_b": "yellowness against blueness"} | {
    name: name for name in RGB
}
_MOMENTS = {
    "mean": "average {}",
    "std": "how much the {} varies",
    "skewness": "whether the outlying pixels have more or less {}",
}
_BANDS = {
    "half": "at half the resolution",
    "quarter": "at a quarter of the resolution",
    "saturation": "in the saturation",
}
_ENDINGS = {
    "_rel": "for the image's contrast",
    "_vs_avg": "against the other directions",
    "_vs_mean": "for the image's brightness",
}


def _plain(name: str) -> str:
    if found := re.fullmatch(r"(.*?)(_rel|_vs_avg|_vs_mean|_vs_\d+)", name):
        return f"{_plain(found[1])}, {_ENDINGS.get(found[2], 'against coarser ones')}"
    if found := re.fullmatch(r"lbp(\d)_(\w+)", name):
        kind = "irregular" if found[2] == "other" else _PATTERNS[int(found[2])]
        return f"share of the pixels that are {kind}, at a radius of {found[1]}"
    if name.startswith("laws_"):
        return f"strength of {_LAWS[name[5:7]]} going down and {_LAWS[name[7:]]} going across, within 5 pixels"
    if found := re.fullmatch(r"(.*)_(h|v|ur|ul|d|avg)(\d*)", name):
        length = int(found[3] or 1)
        scale = f" {2**length} pixels wide" if found[1] == "wavelet" else f" {length} pixels apart" * (length > 1)
        return f"{_STEMS[found[1]]}{scale}, {WAYS[found[2]]}"
    plane, _, moment = name.rpartition("_")
    return _STEMS.get(name) or _MOMENTS[moment].format(_PLANES[plane])


def feature_meaning(name: str, bands: tuple[str, ...] = RGB) -> str:
    """What a texture feature says, in plain words.

    >>> feature_meaning("contrast_h2")
    'mean squared difference within pairs 2 pixels apart, across'
    """
    (feature,) = look_up([name], bands)
    if feature.band is not None:
        return f"{_plain(name[len(feature.band) + 1 :])}, {_BANDS.get(feature.band, f'in the band {feature.band}')}"
    if name.startswith("nd_"):
        return _MOMENTS[name.rpartition("_")[2]].format("excess of {} over {}".format(*feature.step[2:]))
    return _plain(name)
