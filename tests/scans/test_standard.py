"""The 3-D reference values of the Image Biomarker Standardisation Initiative (A. Zwanenburg and others, CC BY 4.0)."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist
from skimage.measure import marching_cubes, mesh_surface_area

from tests.features.test_ibsi import PHANTOM
from tests.scans.files import SPACING, nifti
from texture_gafs import workflows
from texture_gafs.features.scans.catalogue import UNFILTERED
from texture_gafs.features.scans.morphology import SHAPE

pytestmark = pytest.mark.filterwarnings("ignore::texture_gafs.errors.DataNote")

# For the digital phantom, to three figures and in the standard's order.
REFERENCE = {
    "shape": (
        "556 592 388 0.698 0.0411 0.599 1.19 0.843 0.186 0.672 13.1 11.4 9.31 8.54 0.816 0.749 0.869 0.866 1.17 "
        "1.36 0.961 1.03 1200 "
    ),
    "intensity": ("2.15 3.05 1.08 -0.355 1 1 1 4 6 3 5 1.55 1.11 1.15 0.812 0.6 567 2.77 "),
    "histogram": ("2.15 3.05 1.08 -0.355 1 1 1 4 6 1 3 5 1.55 1.11 1.15 0.812 0.6 1.27 0.512 8 3 -50 1 "),
    "glcm": (
        "0.503 2.14 3.1 2.4 1.43 3.06 1.56 4.29 7.07 1.92 0.303 5.32 1.43 0.677 0.851 0.618 0.898 0.0604 0.157 "
        "5.06 7.07 16.6 145 -0.157 0.52 "
    ),
    "glrlm": ("0.705 3.06 0.603 9.7 0.352 8.54 2.39 17.6 21.8 0.43 26.9 0.513 0.68 3.46 0.574 2.43 "),
    "glszm": ("0.255 550 0.253 15.6 0.0256 2.76 503 1490 1.4 0.28 1 0.2 0.0676 2.64 331 2.32 "),
    "ngtdm": ("0.0296 0.584 6.54 13.5 0.763 "),
    "ngldm": ("0.045 109 0.693 7.66 0.00963 0.736 102 235 37.9 0.512 4.86 0.0657 1 3.05 22.1 4.4 0.0533 "),
}
GLCM = (
    "max_probability joint_average variance entropy difference_average difference_variance difference_entropy "
    "sum_average sum_variance sum_entropy asm contrast dissimilarity inverse_difference inverse_difference_norm "
    "homogeneity homogeneity_norm inverse_variance correlation autocorrelation cluster_tendency cluster_shade "
    "cluster_prominence imc1 imc2"
)


def names_in(family):
    if family == "glcm":
        return [f"glcm_{name}" for name in GLCM.split()]
    names = [name for name in UNFILTERED if name.startswith(family)]
    if family == "histogram":
        names.insert(9, names.pop(names.index("histogram_mode")))
    return names


@pytest.mark.parametrize("family", REFERENCE)
def test_the_digital_phantom(family, tmp_path):
    affine = np.diag([2.0, 2, 2, 1])[[2, 1, 0, 3]]
    image = nifti(tmp_path / "image.nii", PHANTOM.astype(np.int16), affine)
    mask = nifti(tmp_path / "mask.nii", (PHANTOM > 0).astype(np.uint8), affine)
    found = workflows.extract(image, names_in(family), masks=mask, spacing="native", bin_width=1).iloc[0, 1:]
    expected = list(map(float, REFERENCE[family].split()))
    if family == "shape":  # the standard allows these about half a percent
        assert found.tolist() == pytest.approx(expected, rel=0.005)
    else:
        assert [float(f"{value:.3g}") for value in found] == expected


@pytest.mark.skipif("TEXTURE_GAFS_DATA" not in os.environ, reason="needs the data folder")
@pytest.mark.parametrize("form", ["nifti", "dicom"])
def test_configuration_c(form):
    data = Path(os.environ["TEXTURE_GAFS_DATA"])
    reference = pd.read_csv(data / "ibsi/reference_3d.csv")
    reference.loc[reference.data == "phantom", "name"] = [name for family in REFERENCE for name in names_in(family)]
    reference["name"] = reference.groupby(["family", "feature"])["name"].transform("first")
    folder = data / "scans/ct_phantom" / form
    found = workflows.extract(folder / "image", masks=folder / "mask", spacing=2, bin_width=25, resegment=(-1000, 400))
    for row in reference[reference.data == "C"].itertuples():
        value = found[row.name][0]
        assert abs(value - row.value) <= row.tolerance or float(f"{value:.3g}") == row.value, row.name


@pytest.mark.parametrize("seed", range(5))
def test_counting_cubes_equals_building_the_mesh(seed, tmp_path):
    mask = (np.random.default_rng(seed).random((1 + seed, 7, 8)) < 0.6).astype(np.uint8)
    path = nifti(tmp_path / "mask.nii", mask)
    found = workflows.extract(path, list(SHAPE), masks=path, spacing="native").iloc[0]
    vertices, faces, *_ = marching_cubes(np.pad(mask, 1), 0.5, spacing=tuple(SPACING))
    volume = abs(np.linalg.det(vertices[faces]).sum()) / 6
    assert found.shape_volume == pytest.approx(volume)
    assert found.shape_surface == pytest.approx(mesh_surface_area(vertices, faces))
    assert found.shape_diameter == pytest.approx(pdist(vertices).max())
    assert found.shape_hull_volume_density == pytest.approx(volume / ConvexHull(vertices).volume)
