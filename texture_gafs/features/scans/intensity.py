"""The IBSI standard's statistics of the intensities, and of their histogram."""

import numpy as np

from texture_gafs.features.families.firstorder import FIRST_ORDER
from texture_gafs.features.feature import Meaning
from texture_gafs.features.scans.region import Region

_SHARED = {
    "mean": FIRST_ORDER["mean"],
    "variance": Meaning("variance of the intensity", "mixed tissue"),
    "skewness": FIRST_ORDER["skewness"],
    "kurtosis": Meaning("excess kurtosis of the intensity", "a few voxels that stand far out"),
    "median": Meaning("median intensity"),
    "min": Meaning("minimum intensity"),
    "p10": Meaning("10th percentile of the intensity"),
    "p90": Meaning("90th percentile of the intensity"),
    "max": Meaning("maximum intensity"),
    "iqr": Meaning("interquartile range of the intensity", "mixed tissue"),
    "range": Meaning("range of the intensity"),
    "mad": Meaning("mean absolute deviation of the intensity", "mixed tissue"),
    "robust_mad": Meaning("robust mean absolute deviation of the intensity", "mixed tissue"),
    "median_ad": Meaning("median absolute deviation of the intensity", "mixed tissue"),
    "cov": Meaning("coefficient of variation of the intensity"),
    "qcod": Meaning("quartile coefficient of dispersion of the intensity"),
}
INTENSITY = {f"intensity_{name}": meaning for name, meaning in _SHARED.items()} | {
    "intensity_energy": Meaning("sum of the squared intensities", "a large or bright region"),
    "intensity_rms": Meaning("root mean square intensity"),
}
HISTOGRAM = {f"histogram_{name}": meaning.qualified("in grey levels") for name, meaning in _SHARED.items()} | {
    "histogram_mode": Meaning("commonest grey level"),
    "histogram_entropy": Meaning("histogram entropy", "voxels spread over many grey levels"),
    "histogram_uniformity": Meaning("histogram uniformity", "voxels in few grey levels"),
    "histogram_max_gradient": Meaning("steepest rise of the histogram"),
    "histogram_max_gradient_level": Meaning("grey level of the histogram's steepest rise"),
    "histogram_min_gradient": Meaning("steepest fall of the histogram"),
    "histogram_min_gradient_level": Meaning("grey level of the histogram's steepest fall"),
}


def _ratio(dividend: float, divisor: float) -> float:
    return dividend / divisor if divisor else 0.0


def _statistics(values: np.ndarray, counts: np.ndarray) -> list[float]:
    """`_SHARED`, of rising values that occur so many times each."""
    cumulative = np.cumsum(counts)
    shares = counts / cumulative[-1]
    ranks = np.array([0, 0.1, 0.25, 0.5, 0.75, 0.9, 1]) * (cumulative[-1] - 1)
    below, above = (values[np.searchsorted(cumulative, edge(ranks), "right")] for edge in (np.floor, np.ceil))
    lowest, p10, p25, median, p75, p90, highest = below + (above - below) * (ranks % 1)
    mean = shares @ values
    gaps = values - mean if highest > lowest else np.zeros(len(values))
    squares = gaps * gaps
    variance = shares @ squares
    middle = slice(np.searchsorted(values, p10), np.searchsorted(values, p90, "right"))
    middle_share = shares[middle].sum()
    middle_mean = _ratio(shares[middle] @ values[middle], middle_share)
    return [
        mean,
        variance,
        _ratio(shares @ (squares * gaps), variance**1.5),
        _ratio(shares @ (squares * squares) - 3 * variance**2, variance**2),
        median,
        lowest,
        p10,
        p90,
        highest,
        p75 - p25,
        highest - lowest,
        shares @ np.abs(gaps),
        _ratio(shares[middle] @ np.abs(values[middle] - middle_mean), middle_share),
        shares @ np.abs(values - median),
        _ratio(variance**0.5, mean),
        _ratio(p75 - p25, p75 + p25),
    ]


def intensity(region: Region) -> np.ndarray:
    values = np.sort(region.measured)
    sum_of_squares = values @ values
    # Counted in resampled voxels, or it would tell the size of the scanner's.
    energy = sum_of_squares * (len(region.intensities) / len(values))
    return np.array([*_statistics(values, np.ones(len(values), int)), energy, np.sqrt(sum_of_squares / len(values))])


def histogram(region: Region) -> np.ndarray:
    counts = np.bincount(region.discretised, minlength=region.n_levels)
    levels = np.arange(1.0, len(counts) + 1)
    statistics = _statistics(levels, counts)
    modes = levels[counts == counts.max()]
    shares = counts[counts > 0] / counts.sum()
    gradients = np.asarray(np.gradient(counts)) if len(counts) > 1 else np.zeros(1)
    return np.array(
        [
            *statistics,
            modes[np.abs(modes - statistics[0]).argmin()],
            -shares @ np.log2(shares),
            shares @ shares,
            gradients.max(),
            levels[gradients.argmax()],
            gradients.min(),
            levels[gradients.argmin()],
        ]
    )
