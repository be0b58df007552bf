"""Reference values of the standard's second part (P. Whybra and others, Radiology, 2024; CC BY 4.0)."""

import os
from itertools import permutations, product
from pathlib import Path

import nibabel
import numpy as np
import pytest
from scipy import ndimage

from tests.scans.files import block, measure, nifti, tissue
from texture_gafs import InputError
from texture_gafs.features.scans.filters import laplacian_of_gaussian, wavelet_band
from texture_gafs.features.scans.intensity import INTENSITY

pytestmark = pytest.mark.filterwarnings("ignore::texture_gafs.errors.DataNote")
needs_data = pytest.mark.skipif("TEXTURE_GAFS_DATA" not in os.environ, reason="needs the data folder")

# Each value with its tolerance, in the order of INTENSITY.
CONFIGURATION_3B = (
    "-2.94 0.2, 720 33, 0.428 0.009, 6.13 0.27, -0.919 0.024, -173 5, -32.2 0.5, 17.4 1.9, 204 1, 11.4 0.3, 377 5, "
    "15.5 0.4, 6.37 0.19, 15.3 0.4, -9.12 1.63, -2.34 0.07, 2.61e8 1.9e7, 27 0.6"
)
CONFIGURATION_6B = (
    "-0.182 0.024, 250 9, 0.157 0.018, 8.98 0.35, 0.0575 0.0046, -148 1, -13.8 0.5, 12.1 0.4, 155 1, 9.35 0.15, 303 2, "
    "9.26 0.22, 4.21 0.09, 9.25 0.22, -86.9 32.6, -162 27, 8.96e7 5.3e6, 15.8 0.3"
)
DAUBECHIES_3 = np.array([0.0352262919, -0.0854412739, -0.1350110200, 0.4598775021, 0.8068915093, 0.3326705530])
MILLIMETRES = np.diag([1.0, 1, 1, 1])[[2, 1, 0, 3]]


def assert_meets(found, reference):
    values, tolerances = np.array([pair.split() for pair in reference.split(",")], float).T
    assert (np.abs(found.to_numpy() - values) <= tolerances).all(), found - values


@pytest.fixture(scope="module")
def configuration_b():
    """The CT phantom at 1 mm by cubic splines, and its outline within -1000 to 400 HU."""
    folder = Path(os.environ["TEXTURE_GAFS_DATA"]) / "scans/ct_phantom/nifti"
    image, mask = (nibabel.load(next((folder / name).iterdir())) for name in ("image", "mask"))
    steps = 1 / np.array(image.header.get_zooms()[::-1], float)
    sides = np.array(image.shape[::-1])
    shape = np.ceil(sides / steps).astype(int)
    start = (sides - 1 - steps * (shape - 1)) / 2
    voxels, shares = (
        ndimage.affine_transform(each.get_fdata().T, np.diag(steps), start, shape, order=order, mode="nearest")
        for each, order in ((image, 3), (mask, 1))
    )
    voxels = np.rint(voxels)
    counted = (shares >= 0.5) & (voxels >= -1000) & (voxels <= 400)
    box = tuple(slice(max(own.min() - 8, 0), own.max() + 9) for own in counted.nonzero())
    return voxels[box], counted[box].astype(np.uint8)


def intensities(folder, voxels, mask, prefix=""):
    files = nifti(folder / "image.nii", voxels, MILLIMETRES), nifti(folder / "mask.nii", mask, MILLIMETRES)
    return measure(*files, [prefix + name for name in INTENSITY], modality="other")


@needs_data
def test_the_laplacian_of_gaussian_meets_configuration_3b(configuration_b, tmp_path):
    assert_meets(intensities(tmp_path, *configuration_b, "log_1.5mm_"), CONFIGURATION_3B)


@needs_data
def test_the_wavelet_transform_meets_configuration_6b(configuration_b, tmp_path):
    """It is the band LLH of db3, averaged over the 24 turns of a cube. An even kernel gets a 0 at its end."""
    voxels, mask = configuration_b
    low = np.append(DAUBECHIES_3, 0)
    high = np.append(DAUBECHIES_3[::-1] * [-1, 1, -1, 1, -1, 1], 0)
    responses = [
        wavelet_band(voxels, [(low, low, high)[axis][::sign] for axis, sign in zip(order, signs, strict=True)])
        for order, signs in product(permutations(range(3)), product((1, -1), repeat=3))
        if np.linalg.det(np.eye(3)[list(order)] * signs) > 0
    ]
    assert_meets(intensities(tmp_path, np.mean(responses, axis=0), mask), CONFIGURATION_6B)


def test_the_response_to_an_impulse_is_the_standards_kernel():
    impulse = np.zeros((21, 21, 21))
    impulse[10, 10, 10] = 1
    sigma = 3 / 2  # in voxels
    squares = ((np.indices(impulse.shape) - 10) ** 2).sum(axis=0) / sigma**2
    kernel = -(3 - squares) * np.exp(-squares / 2) / (sigma**5 * (2 * np.pi) ** 1.5)
    found = laplacian_of_gaussian(impulse, np.full(3, 2.0), 3)
    assert np.abs(found - kernel).max() < 0.001 * np.ptp(kernel)


def test_a_stored_name_keeps_its_value(tmp_path):
    files = nifti(tmp_path / "image.nii", tissue()), nifti(tmp_path / "mask.nii", block())
    found = measure(*files, ["log2_intensity_variance", "log4_intensity_mean", "wavelet_lhl_intensity_max"], spacing=1)
    assert found.tolist() == pytest.approx([20.639721357629917, 0.03207302095055283, 41.0829039869386])  # as released


def test_a_filter_far_wider_than_the_voxels_is_refused(tmp_path):
    affine = np.diag([1e-3, 1e-3, 1e-3, 1]) @ MILLIMETRES
    files = nifti(tmp_path / "image.nii", tissue(), affine), nifti(tmp_path / "mask.nii", block(), affine)
    with pytest.raises(InputError, match="over 50 voxels wide"):
        measure(*files, ["log_2mm_intensity_mean"])
