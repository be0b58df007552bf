"""Slow, plain features of one 8-bit patch, from scikit-image, scipy or the formula."""

from itertools import groupby, product

import numpy as np
from scipy import ndimage, signal, stats
from skimage.feature import graycomatrix, graycoprops, local_binary_pattern
from skimage.filters import gabor_kernel

OFFSETS = {"h": (0, 1), "v": (1, 0), "ur": (1, -1), "ul": (1, 1)}
TAPS = {
    "L5": [1, 4, 6, 4, 1],
    "E5": [-1, -2, 0, 2, 1],
    "S5": [-1, 0, 2, 0, -1],
    "W5": [-1, 2, 0, -2, 1],
    "R5": [1, -4, 6, -4, 1],
}


def bits(shares):
    return stats.entropy(np.ravel(shares), base=2)


def first_order(patch, levels=32):
    values = patch.ravel().astype(float)
    shares = np.bincount(patch.ravel().astype(int) * levels // 256) / patch.size
    return {
        "mean": values.mean(),
        "std": values.std(),
        "skewness": stats.skew(values),
        "kurtosis": stats.kurtosis(values),
        "entropy": bits(shares),
        "uniformity": shares @ shares,
    }


def matrix(patch, down, across, levels=32):
    quantised = patch.astype(int) * levels // 256
    return graycomatrix(quantised, [np.hypot(down, across)], [np.arctan2(down, across)], levels, True, True)


def cooccurrence(glcm):
    names = {
        "contrast": "contrast",
        "dissimilarity": "dissimilarity",
        "homogeneity": "homogeneity",
        "asm": "ASM",
        "correlation": "correlation",
    }
    found = {ours: graycoprops(glcm, theirs).item() for ours, theirs in names.items()}
    return {**found, "glcm_entropy": graycoprops(glcm, "entropy").item() / np.log(2)}


def haralick(glcm):
    p = glcm[:, :, 0, 0]
    i, j = np.indices(p.shape)
    margin, mean = p.sum(axis=0), (p * i).sum()
    independent = np.outer(margin, margin)
    cross = -(p[p > 0] * np.log2(independent[p > 0])).sum()
    return {
        "glcm_variance": graycoprops(glcm, "variance").item(),
        "sum_average": (p * (i + j)).sum(),
        "sum_variance": (p * (i + j - 2 * mean) ** 2).sum(),
        "sum_entropy": bits(np.bincount((i + j).ravel(), p.ravel())),
        "difference_variance": (p * (abs(i - j) - (p * abs(i - j)).sum()) ** 2).sum(),
        "difference_entropy": bits(np.bincount(abs(i - j).ravel(), p.ravel())),
        "imc1": (bits(p) - cross) / bits(margin),
        "imc2": np.sqrt(1 - np.exp(-2 * np.log(2) * (bits(independent) - bits(p)))),
        "cluster_shade": (p * (i + j - 2 * mean) ** 3).sum(),
        "cluster_prominence": (p * (i + j - 2 * mean) ** 4).sum(),
        "max_probability": p.max(),
    }


def default_features(patch, levels=32):
    pairs = [cooccurrence(matrix(patch, *OFFSETS[direction], levels)) for direction in "hv"]
    return [*first_order(patch, levels).values(), *pairs[0].values(), *pairs[1].values()]


def run_lengths(patch):
    runs = np.array([(level, len(list(run))) for row in patch // 32 for level, run in groupby(row)], int)
    levels, lengths = runs.T
    return {
        "short_runs": np.mean(1 / lengths**2),
        "long_runs": np.mean(lengths**2),
        "run_level_nonuniformity": np.sum(np.bincount(levels) ** 2) / len(runs) ** 2,
        "run_length_nonuniformity": np.sum(np.bincount(lengths) ** 2) / len(runs) ** 2,
        "run_percentage": len(runs) / patch.size,
    }


def gabor(centred, wavelength, down, across):
    # scikit-image cuts a diagonal kernel shorter, so ask for a wide one and cut it at three deviations.
    half = len(gabor_kernel(1 / wavelength)) // 2
    kernel = gabor_kernel(1 / wavelength, np.arctan2(down, across), n_stds=6)
    middle = len(kernel) // 2
    kernel = kernel[middle - half : middle + half + 1, middle - half : middle + half + 1]
    return {"gabor": np.abs(ndimage.convolve(centred, kernel, mode="reflect")).mean()}


def with_average(by_direction, suffix=""):
    found = {
        f"{name}_{direction}{suffix}": value for direction, own in by_direction.items() for name, value in own.items()
    }
    averages = {
        f"{name}_avg{suffix}": np.mean([own[name] for own in by_direction.values()]) for name in by_direction["h"]
    }
    return {**found, **averages}


def extended_features(patch):
    found, centred = first_order(patch), patch - patch.mean()
    for step in (1, 2, 4, 8):
        matrices = {name: matrix(patch, down * step, across * step) for name, (down, across) in OFFSETS.items()}
        described = {name: {**cooccurrence(glcm), **haralick(glcm)} for name, glcm in matrices.items()}
        found |= with_average(described, step if step > 1 else "")
    found |= zip(("min", "p5", "median", "p95", "max"), np.percentile(patch, [0, 5, 50, 95, 100]), strict=True)
    for radius in (1, 2, 3):
        codes = local_binary_pattern(patch, 8, radius, "uniform")[radius:-radius, radius:-radius]
        found |= {f"lbp{radius}_{'other' if code == 9 else code}": np.mean(codes == code) for code in range(10)}
    energies = {"peak": patch.max() - np.median(patch), "dip": np.median(patch) - patch.min()}
    for down, first in TAPS.items():
        for across, second in TAPS.items():
            mask = np.outer(first, second)
            energies[f"laws_{down}{across}"] = np.abs(
                signal.correlate2d(centred, mask / np.abs(mask).sum(), "valid")
            ).mean()
    for wavelength in (3, 6, 12):
        energies |= with_average(
            {name: gabor(centred, wavelength, *offset) for name, offset in OFFSETS.items()}, wavelength
        )
    found |= energies | {f"{name}_rel": energy / patch.std() for name, energy in energies.items()}
    for stem, scales in {"contrast": ("", 2, 4, 8), "gabor": (3, 6, 12)}.items():
        for scale, way in product(scales, OFFSETS):
            found[f"{stem}_{way}{scale}_vs_avg"] = found[f"{stem}_{way}{scale}"] / found[f"{stem}_avg{scale}"]
    for fine, coarse in ((3, 6), (3, 12), (6, 12)):
        found[f"gabor_avg{fine}_vs_{coarse}"] = found[f"gabor_avg{fine}"] / found[f"gabor_avg{coarse}"]
    found["std_vs_mean"] = patch.std() / patch.mean()
    return found | with_average({"h": run_lengths(patch), "v": run_lengths(patch.T)})
