"""First-order features: moments, histogram and percentiles of the intensities, wherever the pixels lie."""

import math
from collections.abc import Iterator

import numpy as np

from texture_gafs.features.batch import Batch
from texture_gafs.features.families.entropy_sums import Logs, information_of, logs_for
from texture_gafs.features.feature import (
    Feature,
    Meaning,
    columns,
)
from texture_gafs.utils._jit import REORDER, helper, kernel

FIRST_ORDER = {
    "mean": Meaning("mean intensity"),
    "std": Meaning("standard deviation of the intensity"),
    "skewness": Meaning("skewness of the intensity", "bright outliers, and negative for dark ones"),
    "kurtosis": Meaning("kurtosis of the intensity", "a few pixels that stand far out"),
    "entropy": Meaning("histogram entropy", "pixels spread over many grey levels"),
    "uniformity": Meaning("histogram uniformity", "pixels in few grey levels"),
}
MOMENTS = ("mean", "std", "skewness")
_PERCENTILES = (0, 5, 50, 95, 100)
_N_FIRST_ORDER = len(FIRST_ORDER)
_OF_PERCENTILES = {
    "min": Meaning("minimum intensity"),
    "p5": Meaning("5th percentile of the intensity"),
    "median": Meaning("median intensity"),
    "p95": Meaning("95th percentile of the intensity"),
    "max": Meaning("maximum intensity"),
    "peak": Meaning("maximum less median intensity", "a bright spot"),
    "dip": Meaning("median less minimum intensity", "a dark spot"),
}


@helper(fastmath=REORDER)
def write_moments(values: np.ndarray, out: np.ndarray) -> None:
    """Mean, deviation, skewness and excess kurtosis. A constant has 0 for the last two."""
    count = 0
    total = 0.0
    for pixel in range(len(values)):
        is_valid = not math.isnan(values[pixel])
        count += is_valid
        total += values[pixel] if is_valid else 0.0
    mean = total / count
    second = third = fourth = 0.0
    for pixel in range(len(values)):
        deviation = 0.0 if math.isnan(values[pixel]) else values[pixel] - mean
        square = deviation * deviation
        second += square
        third += square * deviation
        fourth += square * square
    variance = second / count
    out[0] = mean
    if variance < 1e-20:  # all that is left of a constant is the rounding of its mean
        out[1] = out[2] = out[3] = 0.0
    else:
        out[1] = math.sqrt(variance)
        out[2] = third / count / (variance * out[1])
        out[3] = fourth / count / variance**2 - 3


@helper
def describe_histogram(histogram: np.ndarray, logs: Logs, out: np.ndarray) -> None:
    total = squares = information = 0
    for level in range(len(histogram) - 1):
        count = np.int64(histogram[level])
        total = total + count
        squares = squares + count * count
        information = information + information_of(logs, count)
    out[4] = (information_of(logs, total) - information) / logs.scale / total
    out[5] = squares / total**2


@kernel
def first_order_kernel(values: np.ndarray, levels: np.ndarray, n_levels: int, logs: Logs) -> np.ndarray:
    """`FIRST_ORDER` of each patch, from patches × pixels."""
    out = np.empty((len(values), _N_FIRST_ORDER))
    histogram = np.empty(n_levels + 1, np.int32)
    for patch in range(len(values)):
        write_moments(values[patch], out[patch])
        histogram.fill(0)
        line = levels[patch]
        for pixel in range(len(line)):
            histogram[line[pixel]] += 1
        describe_histogram(histogram, logs, out[patch])
    return out


@kernel
def moments_kernel(values: np.ndarray) -> np.ndarray:
    """The first three of `FIRST_ORDER`, from patches × pixels."""
    out = np.empty((len(values), 4))
    for patch in range(len(values)):
        write_moments(values[patch], out[patch])
    return out[:, :3]


def first_order(batch: Batch) -> np.ndarray:
    return first_order_kernel(
        batch.flat_values, batch.flat_levels, batch.n_levels, logs_for(batch.height * batch.width)
    )


def centred(batch: Batch) -> np.ndarray:
    """Each patch less its mean, in float32, with 0 for the pixels that are left out."""
    if not batch.is_whole:
        return batch.pixels.centred()[0].astype(np.float32)
    means = batch.run((first_order,))[:, 0, None, None]
    values = batch.pixels.values
    return np.subtract(values, means, out=np.empty(values.shape, np.float32), casting="unsafe")


def percentiles(batch: Batch) -> np.ndarray:
    """`_PERCENTILES`, then how far the brightest and the darkest pixel lie from the median."""
    is_bytes = batch.flat_values.dtype == np.uint8  # NumPy sorts 32 bits far faster than 8
    ordered = np.sort(batch.flat_values.astype(np.int32) if is_bytes else batch.flat_values, axis=1)  # NaN last
    counts = np.full(batch.size, ordered.shape[1]) if batch.is_whole else batch.valid.sum(axis=(1, 2))
    place = np.outer(np.maximum(counts - 1, 0), _PERCENTILES) / 100
    rows = np.arange(batch.size)[:, None]
    below, above = (ordered[rows, edge(place).astype(int)] for edge in (np.floor, np.ceil))
    found = below + (above - below) * (place % 1)
    return np.column_stack([found, found[:, -1] - found[:, 2], found[:, 2] - found[:, 0]])


def features() -> Iterator[Feature]:
    return columns(FIRST_ORDER, (first_order,), cost=1.0)


def percentile_features() -> Iterator[Feature]:
    return columns(_OF_PERCENTILES, (percentiles,), cost=2.0)
