"""Which structure is measured, and which voxels its contours stand for."""

import re

import nrrd
import numpy as np
import pandas as pd
import pydicom
import pytest
from skimage.measure import grid_points_in_poly

from tests.scans.files import AFFINE, block, contour, measure, nifti, segmentation, series, structure, tissue, traced
from texture_gafs import InputError, Model, workflows
from texture_gafs.data.scans.contours import fill
from texture_gafs.errors import DataNote

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def grid(slice_spacing):
    return np.diag([slice_spacing, 1, 1, 1])[[2, 1, 0, 3]]


def volume_of(folder, slice_spacing, contours, **elements):
    scan = series(folder / "scan", np.full((round(60 / slice_spacing), 32, 32), 100), affine=grid(slice_spacing))
    return measure(scan, structure(folder / "rt.dcm", contours={"GTV": contours}, **elements)).shape_voxel_volume


def squares(heights, start=5, stop=25):
    return [contour(height, start, stop, start, stop, grid(1)) for height in heights]


@pytest.mark.parametrize("slice_spacing", [5, 2.5, 1.25, 1, 2, 3])
def test_contours_fill_the_space_between_them_on_any_series(slice_spacing, tmp_path):
    assert volume_of(tmp_path, slice_spacing, squares(range(15, 45, 5))) == pytest.approx(12_000)


def test_contours_of_a_thinner_series_keep_their_volume(tmp_path):
    assert volume_of(tmp_path, 5, squares(np.arange(15, 45, 1.25))) == 12_000


def test_two_lesions_stay_apart(tmp_path):
    assert volume_of(tmp_path, 5, squares([5, 10, 15, 35, 40])) == 10_000
    assert volume_of(tmp_path, 5, squares([5], 2, 12) + squares([15], 15, 25)) == 1_000


@pytest.mark.parametrize(
    "heights",
    [
        [5, 7.5, 12.5, 17.5, 22.5],
        [5, 25, 45],
        [5, 10, 17.5, 22.5, 30],
        [10, 12.5, 17.5, 20, 25, 27.5],
        [10, 15, 17.5, 22.5, 25],
    ],
)
def test_slices_that_were_skipped_unevenly_are_refused(heights, tmp_path):
    with pytest.raises(InputError, match=r"unevenly spaced|too far apart"):
        volume_of(tmp_path, 2.5, squares(heights))


def test_one_contour_of_another_series_has_no_known_thickness(tmp_path):
    assert volume_of(tmp_path, 1.25, squares([15]), drawn_on="1.2.4") == 500
    with pytest.raises(InputError, match="how thick"):
        volume_of(tmp_path, 1.25, squares([15]), drawn_on="1.2.99")


def test_contours_that_cross_or_repeat_are_joined(tmp_path):
    assert volume_of(tmp_path, 5, squares([15, 15], 5, 15) + squares([15], 10, 20)) == 5 * 175


@pytest.mark.parametrize("seed", range(20))
def test_filling_a_polygon_equals_testing_each_pixel(seed):
    points = np.random.default_rng(seed).uniform(0, 30, (3 + seed, 2))
    assert (fill(points, (32, 32)) == grid_points_in_poly((32, 32), points)).all()


def test_a_mask_that_rt_utils_traced_keeps_its_edge_or_is_refused(tmp_path):
    mask = block()[:, :, :20]
    affine = AFFINE @ np.diag([1, 0.78125, 0.9765625, 1])
    scan = series(tmp_path / "scan", tissue()[:, :, :20], affine=affine)
    outline = traced(tmp_path / "rt.dcm", scan, mask)
    assert measure(scan, outline).intensity_mean == pytest.approx(tissue()[:, :, :20][mask > 0].mean())
    with pytest.raises(InputError, match="another scan, which hides its edge"):
        measure(series(tmp_path / "other", tissue()), outline)


def test_a_trace_of_rt_utils_is_refused_on_a_finer_grid_with_the_same_origin(tmp_path):
    ball = np.linalg.norm(np.indices((9, 20, 20)).T - [4, 10, 10], axis=-1).T < 8
    outline = traced(tmp_path / "rt.dcm", series(tmp_path / "scan", tissue()[:, :, :20]), ball)
    finer = nifti(tmp_path / "finer.nii", np.kron(tissue(), np.ones((1, 2, 2))), AFFINE @ np.diag([1, 0.5, 0.5, 1]))
    with pytest.raises(InputError, match="another scan, which hides its edge"):
        measure(finer, outline)


@pytest.mark.parametrize("layers", [[4], [1, 4], [1, 3, 7], [2, 3, 4]])
def test_a_segmentation_that_states_no_spacing_keeps_its_volume(layers, tmp_path):
    scan = series(tmp_path / "scan", tissue())
    mask = np.zeros_like(block())
    mask[layers, 4:8, 5:10] = 1
    dataset = pydicom.dcmread(segmentation(tmp_path / "seg.dcm", scan, {"GTV": mask}))
    dataset.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].pop("SpacingBetweenSlices", None)
    dataset.save_as(tmp_path / "seg.dcm")
    assert measure(scan, tmp_path / "seg.dcm").tolist() == pytest.approx([mask.sum() * 3.75, tissue()[mask > 0].mean()])


def slicer(path, layers, segments):
    directions = AFFINE[:3, 2::-1].T
    header = {"space": "left-posterior-superior", "space origin": AFFINE[:3, 3]}
    header["space directions"] = np.vstack([[np.nan] * 3, directions]) if len(layers) > 1 else directions
    for number, (name, label, layer) in enumerate(segments):
        header |= {
            f"Segment{number}_{key}": value for key, value in [("Name", name), ("LabelValue", label), ("Layer", layer)]
        }
    nrrd.write(str(path), np.stack([each.T for each in layers]).squeeze(), header)
    path.write_bytes(path.read_bytes().replace(b"Laesion", "Läsion".encode()))
    return path


@pytest.fixture(params=["rtstruct", "seg", "fractional seg", "slicer"])
def named(request, tmp_path):
    """GTV is empty, GTVn is a slice of the block, and GTV10 the block."""
    scan = series(tmp_path / "scan", tissue())
    one_slice = block() * (np.arange(9) == 3).astype(np.uint8)[:, None, None]
    if request.param == "rtstruct":
        whole = [*(contour(layer, 4, 15, 5, 20) for layer in range(2, 7)), contour(4, 8, 10, 9, 12)]
        return scan, structure(tmp_path / "rt.dcm", contours={"GTV": [], "GTVn": whole[1:2], "GTV10": whole})
    if request.param == "slicer":
        segments = [("GTV", 1, 0), ("GTVn", 2, 0), ("GTV10", 1, 1)]
        return scan, slicer(tmp_path / "a.seg.nrrd", [2 * one_slice, block()], segments)
    masks = {"GTV": 0 * block(), "GTVn": one_slice, "GTV10": block()}
    if request.param == "seg":
        return scan, segmentation(tmp_path / "seg.dcm", scan, masks)
    shares = {name: 0.2 + 0.5 * mask for name, mask in masks.items()}
    return scan, segmentation(tmp_path / "seg.dcm", scan, shares, "FRACTIONAL")


def test_a_name_matches_whole_in_any_letter_case(named):
    assert measure(*named, roi="gtvN").shape_voxel_volume == 11 * 15 * 3.75
    for roi in ("GTV10", "gtv1*"):
        assert measure(*named, roi=roi).tolist() == pytest.approx([block().sum() * 3.75, tissue()[block() > 0].mean()])
    with pytest.raises(InputError, match="GTV is empty"):
        measure(*named, roi="GTV")
    for roi in (None, "GTV1", "tumour", "G*"):
        with pytest.raises(InputError, match="--roi: GTV, GTVn, GTV10"):
            measure(*named, roi=roi)


def test_a_single_segment_is_not_another(tmp_path):
    files = nifti(tmp_path / "scan.nii", tissue()), slicer(tmp_path / "a.seg.nrrd", [block()], [("Laesion", 1, 0)])
    for roi in (None, "läsion", "1"):
        assert measure(*files, roi=roi).shape_voxel_volume == block().sum() * 3.75
    with pytest.raises(InputError, match="--roi: Läsion"):
        measure(*files, roi="tumour")


def test_a_label_map_in_dicom_is_read(tmp_path):
    scan = series(tmp_path / "scan", tissue())
    outline = segmentation(tmp_path / "seg.dcm", scan, {"rest": 1 - block(), "GTV": block()}, "LABELMAP")
    assert measure(scan, outline, roi="GTV").intensity_mean == pytest.approx(tissue()[block() > 0].mean())


def test_one_line_says_what_was_measured(tmp_path):
    with pytest.warns(DataNote, match=r"^Measured GTV in .*scan: 3,071 mm³ of CT, in HU\.$"):
        measure(series(tmp_path / "scan", tissue(), "CT"), structure(tmp_path / "rt.dcm"), roi="gtv")


@pytest.mark.parametrize(("column", "roi"), [("ROI name", None), ("lesion", "lesion")])
def test_a_manifest_names_the_structure_of_each_row(column, roi, tmp_path):
    lesions = {"left": [contour(layer, 2, 18, 2, 12) for layer in range(1, 8)]}
    lesions["right"] = [contour(layer, 6, 14, 15, 22) for layer in range(3, 6)]
    structure(tmp_path / "rt.dcm", contours=lesions)
    for patient in range(12):
        nifti(tmp_path / f"{patient}.nii", tissue(patient))
    rows = [(f"{patient}.nii", "rt.dcm", name, name == "left") for patient in range(12) for name in lesions]
    pd.DataFrame(rows, columns=["image", "mask", column, "large"]).to_csv(tmp_path / "m.csv", index=False)

    extracted = workflows.extract(tmp_path / "m.csv", ["shape_voxel_volume"], spacing="native", roi=roi)
    assert extracted.iloc[:2, 1:].to_numpy().tolist() == [["left", 1120 * 3.75], ["right", 168 * 3.75]]
    dataset = workflows.load(tmp_path / "m.csv", roi=roi, repeats=2)
    assert column not in dataset.X and (dataset.groups[::2] == dataset.groups[1::2]).all()
    workflows.fit(dataset).save(tmp_path / "model.json")
    model = Model.load(tmp_path / "model.json")
    assert workflows.evaluate(model, tmp_path / "m.csv").estimate.accuracy == 1
    assert list(workflows.predict(model, tmp_path / "m.csv").structure[:2]) == ["left", "right"]


@pytest.mark.parametrize("cells", [[12.5, 30.1], [0, 1], ["yes", "no"], [35, 120, 48, 77, 19]])
def test_a_clinical_column_may_be_called_like_the_structure(cells, tmp_path):
    files = {"image": nifti(tmp_path / "scan.nii", tissue()), "mask": structure(tmp_path / "rt.dcm")}
    pd.DataFrame({**files, "gtv": cells}).to_csv(tmp_path / "m.csv", index=False)
    found = workflows.extract(tmp_path / "m.csv", ["shape_voxel_volume"], spacing="native", roi="GTV")
    assert (found.shape_voxel_volume == block().sum() * 3.75).all()


def test_a_column_of_structures_is_read_as_it_was_typed(tmp_path):
    scan = nifti(tmp_path / "scan.nii", tissue())
    structure(tmp_path / "rt.dcm", contours={"01": [contour(3, 1, 3, 1, 3)], "1": [contour(3, 1, 5, 1, 5)]})
    nifti(tmp_path / "labels.nii", 2 * block())
    (tmp_path / "m.csv").write_text(f"image,mask,roi\n{scan},rt.dcm,01\n{scan},labels.nii,2.0\n")
    found = workflows.extract(tmp_path / "m.csv", ["shape_voxel_volume"], spacing="native")
    assert found.shape_voxel_volume.tolist() == [4 * 3.75, block().sum() * 3.75]


def test_the_notes_tell_of_an_unnamed_outline_on_another_grid_and_of_voxels_left_out(tmp_path):
    scan = nifti(tmp_path / "scan.nii", np.where(np.arange(24) < 8, -1024.0, tissue()))
    outline = nifti(tmp_path / "spleen.nii", block()[:, ::2], AFFINE @ np.diag([1, 2, 1, 1]))
    with pytest.warns(DataNote) as notes:
        measure(scan, outline, roi="liver")
    assert re.search(
        r"Measured spleen\.nii in.*Up to 20% .*another grid", " ".join(str(each.message) for each in notes)
    )
