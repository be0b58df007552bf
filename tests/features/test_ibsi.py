"""The digital phantom and 2-D reference values of the Image Biomarker Standardisation Initiative.

A. Zwanenburg and others, CC BY 4.0. Each value is a mean over the four slices, given to three figures.
"""

from itertools import product

import numpy as np
import pytest

from texture_gafs import TextureFeatures
from texture_gafs.features import feature_names
from texture_gafs.features.batch import Framed
from texture_gafs.features.families import glcm, glrlm, glszm, ngldm
from texture_gafs.features.families.entropy_sums import logs_for
from texture_gafs.features.families.neighbourhoods import count_neighbourhoods
from texture_gafs.features.families.ngtdm import MEANINGS as TONE
from texture_gafs.features.families.size_matrix import BY_SIZE

SLICES = ["14411 14611 41641 44641", "14411 11611 01311 44611", "14400 11111 11011 11611", "14400 11111 11111 11611"]
PHANTOM = np.array([[list(map(int, row)) for row in each.split()] for each in SLICES])  # 0 is outside the mask

COOCCURRENCE = {
    "max_probability_avg": 0.519, "glcm_joint_average": 2.14, "glcm_variance_avg": 2.69, "glcm_entropy_avg": 2.05,
    "dissimilarity_avg": 1.42, "difference_variance_avg": 2.9, "difference_entropy_avg": 1.4, "glcm_sum_average": 4.28,
    "sum_variance_avg": 5.47, "sum_entropy_avg": 1.6, "asm_avg": 0.368, "contrast_avg": 5.28,
    "glcm_inverse_difference": 0.678, "glcm_inverse_difference_norm": 0.851, "homogeneity_avg": 0.619,
    "glcm_homogeneity_norm": 0.899, "glcm_inverse_variance": 0.0567, "correlation_avg": -0.0121,
    "glcm_autocorrelation": 5.09, "cluster_shade_avg": 7.0, "cluster_prominence_avg": 79.1, "imc1_avg": -0.155,
    "glcm_imc2": 0.487,
}  # fmt: skip
FAMILIES = {
    "glrlm": "0.641 3.78 0.604 9.82 0.294 8.57 3.14 17.4 5.2 0.46 6.12 0.492 0.627 3.35 0.761 2.17",
    "glszm": "0.363 43.9 0.371 16.4 0.0259 10.3 40.4 113 1.41 0.323 1.49 0.333 0.24 3.97 21 1.93",
    "ngldm": "0.158 19.2 0.702 7.49 0.0473 3.06 17.6 49.5 10.2 0.562 3.96 0.212 1 2.7 2.73 2.71 0.17",
    "ngtdm": "0.121 0.925 2.99 10.4 2.88",
}
REFERENCE = COOCCURRENCE | {
    f"{family}_{name.removeprefix('ngtdm_')}": float(value)
    for family, values in FAMILIES.items()
    for name, value in zip(TONE if family == "ngtdm" else BY_SIZE, values.split(), strict=False)
}


def test_every_feature_of_the_bank_meets_its_reference_value():
    extractor = TextureFeatures("ibsi", levels=6, grey_range=(1, 6))
    means = extractor.fit_transform(PHANTOM, masks=PHANTOM > 0).mean(axis=0)
    found = {name: float(f"{mean:.3g}") for name, mean in zip(feature_names("ibsi"), means, strict=True)}
    assert found == pytest.approx(REFERENCE)


def test_the_kernels_meet_the_3d_reference_values():
    levels = np.where(PHANTOM > 0, PHANTOM - 1, 6).astype(np.uint16)[None]
    volume = Framed(levels, 6)
    offsets = [offset for offset in product((-1, 0, 1), repeat=3) if offset > (0, 0, 0)]
    pairs = [glcm.full_kernel(levels.reshape(1, -1), PHANTOM.shape, 6, each, logs_for(levels.size)) for each in offsets]
    found = [
        np.mean(pairs, axis=0)[0, list(glcm.COOCCURRENCE).index("contrast")],
        *np.mean([glrlm.run_statistics(volume, offset) for offset in offsets], axis=0)[0, :2],
        *glszm.zone_statistics(volume)[0, :2],
        *ngldm.dependence_statistics(count_neighbourhoods(volume).dependence)[0, :2],
    ]
    assert [float(f"{value:.3g}") for value in found] == [5.32, 0.705, 3.06, 0.255, 550, 0.045, 109]
