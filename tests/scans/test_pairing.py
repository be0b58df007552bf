"""Each scan gets its own outline, or none."""

from pathlib import Path

import numpy as np
import pandas as pd
import pydicom
import pytest

from tests.scans.files import FRAME, block, cohort, contour, measure, nifti, series, structure, tissue
from texture_gafs import InputError, Model, workflows
from texture_gafs.data.scans.pairing import scan_files

pytestmark = pytest.mark.filterwarnings("ignore::texture_gafs.errors.DataNote")
MEAN = pytest.approx(tissue()[block() > 0].mean())


def paired(folder, names, scans, masks, roi=None):
    for name in names.split():
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).touch()
    files = scan_files([folder / name for name in scans.split()], folder / masks, roi)
    return " ".join(f"{each.image.relative_to(folder)}={each.outline.relative_to(folder)}" for each in files)


@pytest.mark.parametrize(
    ("pairs", "others", "scans", "masks", "roi"),
    [
        ("i/p1.nii.gz=m/p1.seg.nrrd i/p10.nii.gz=m/P10-Mask.mha", "m/p2.nii", "i", "m", None),
        ("p1/image.nii=p1/mask.nii p2/image.nii=p2/mask.nii", "", ".", ".", None),
        ("p1/ct.nii=p1/label.nii p2/ct.nii=p2/label.nii", "", ".", ".", None),
        ("i/p1/image.nii=m/p1.nii i/p2/image.nii=m/p2.nii", "", "i", "m", None),
        ("a/CT_image.nii=a/CT_mask.nii b/CT_image.nii=b/CT_mask.nii", "", ".", ".", None),
        ("p1.nii=masks/p1.nii p2.nii=masks/p2.nii", "", ".", "masks", None),
        ("p1.nii=p1_GTV.nii p2.nii=p2_GTV.nii", "", ".", ".", "GTV"),
        (
            "p1/ct.nii=p1/segmentations/liver.nii",
            "p1/segmentations/spleen.nii",
            "p1/ct.nii",
            "p1/segmentations",
            "liver",
        ),
        ("p1/ct.nii=totalseg/liver.nii", "totalseg/spleen.nii", "p1/ct.nii", "totalseg", "liver"),
        ("i/case_1_0000.nii=m/case_1.nii i/case_2_0000.nii=m/case_2.nii", "", "i", "m", None),
        ("p1_mr_t2.nii=p1_mask.nii", "", ".", ".", None),
        ("p1/ct.nii=p1/tumour.nii", "", "p1", "p1/tumour.nii", None),
    ],
)
def test_the_usual_layouts_are_paired(pairs, others, scans, masks, roi, tmp_path):
    assert paired(tmp_path, f"{pairs.replace('=', ' ')} {others}", scans, masks, roi) == pairs


@pytest.mark.parametrize(
    ("names", "scans", "masks"),
    [
        ("p1.nii m/p2_mask.nii", "p1.nii", "m"),
        ("p1.nii m/p10.nii", "p1.nii", "m"),
        ("p10.nii m/p1.nii", "p10.nii", "m"),
        ("case_1_2.nii m/case_1_mask.nii", "case_1_2.nii", "m"),
        ("p1_followup.nii m/p1_mask.nii", "p1_followup.nii", "m"),
        ("i/TCGA-AB-1234/ct.nii m/TCGA-CD-5678/ct_mask.nii", "i", "m/TCGA-CD-5678"),
        ("2020_smith.nii m/2020_jones.nii", "2020_smith.nii", "m"),
        ("p1/image.nii p2/mask.nii", "p1", "p2"),
        ("i/p1/ct.nii m/p2/ct_mask.nii", "i/p1/ct.nii", "m"),
        ("i/p1/ct.nii m/p2/ct_mask.nii", "i/p1/ct.nii", "m/p2"),
        ("i/smith/ct.nii m/jones/ct.nii", "i", "m"),
        ("i/p1/ct.nii i/p2/ct.nii m/ct_mask.nii", "i", "m"),
        ("i/p1.nii i/p2.nii masks/mask.nii", "i", "masks"),
        ("p1.nii m/p1_mask.nii m/p1_seg.nii", "p1.nii", "m"),
    ],
)
def test_an_outline_that_may_be_anothers_is_refused(names, scans, masks, tmp_path):
    with pytest.raises(InputError, match=r"no outline of its own|several outlines"):
        paired(tmp_path, names, scans, masks)


def test_a_mask_among_the_slices_is_not_the_scan(tmp_path):
    folder = series(tmp_path / "scan", tissue())
    mask = nifti(folder / "tumour.nii.gz", block())
    assert measure(folder, mask).intensity_mean == MEAN
    assert measure(folder, folder).intensity_mean == MEAN
    with pytest.raises(InputError, match="an outline and not a scan"):
        measure(mask, mask)


def exported_study(folder):
    """As a scanner writes it: with an index, a localiser, a dose report, two series and a viewer."""
    series(folder / "S1", tissue()[:1], uid="1.3.1", ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    series(folder / "S2", tissue(), uid="1.3.2")
    series(folder / "S3", tissue()[:1], uid="1.3.3", SOPClassUID=pydicom.uid.SecondaryCaptureImageStorage)
    index = pydicom.Dataset()
    index.DirectoryRecordSequence = []
    index.file_meta = pydicom.dcmread(next((folder / "S1").iterdir())).file_meta
    index.file_meta.MediaStorageSOPClassUID = pydicom.uid.MediaStorageDirectoryStorage
    for place in (folder, folder / "S2"):
        index.save_as(place / "DIRFILE", enforce_file_format=True)
    for name in ("A.exe", "AUTORUN.INF", "B.dll", "C.dll", "D.dll", "logo.bmp"):
        (folder / name).write_text("viewer")
    return folder


def test_a_vendors_folder_is_read_as_it_was_exported(tmp_path):
    study = exported_study(tmp_path / "study")
    mask = nifti(tmp_path / "mask.nii", block())
    assert measure(study / "S2", mask).intensity_mean == MEAN
    assert measure(study, mask).intensity_mean == MEAN
    series(study / "S4", tissue(1), uid="1.3.4")
    with pytest.raises(InputError, match=r"mixes 2 DICOM series.*S2.*S4"):
        measure(study, mask)
    structure(study / "RS.1.dcm", drawn_on="1.3.2")
    assert measure(study, study, roi="GTV").intensity_mean == MEAN


def test_structure_sets_find_their_series_whatever_their_names(tmp_path):
    for number in (1, 2):
        series(tmp_path / f"scans/p{number}/CT", tissue(number), uid=f"1.4.{number}")
        structure(tmp_path / f"rt/RS.{3 - number}.dcm", drawn_on=f"1.4.{number}")
    files = scan_files([tmp_path / "scans"], tmp_path / "rt", "GTV")
    assert [(each.image.name, each.outline.name) for each in files] == [("p1", "RS.2.dcm"), ("p2", "RS.1.dcm")]
    (tmp_path / "rt/RS.2.dcm").unlink()
    with pytest.raises(InputError, match="no outline of its own"):
        measure(tmp_path / "scans/p1", tmp_path / "rt", roi="GTV")


def test_another_patients_structure_set_is_refused_even_in_the_same_frame(tmp_path):
    with pytest.raises(InputError, match="another patient"):
        measure(series(tmp_path / "scan", tissue()), structure(tmp_path / "rt.dcm", FRAME, PatientID="2"), roi="GTV")


def test_a_missing_file_gets_a_row_with_its_cause(tmp_path):
    table = pd.read_csv(cohort(tmp_path, 4)).drop(columns="T2")
    table.loc[0, "T1"] = "gone.nii.gz"
    table.loc[2, "mask"] = None
    table.to_csv(tmp_path / "m.csv", index=False)
    model = Model.load(Path(__file__).parents[1] / "stored/model-4-scans.json")
    scans = [tmp_path / name for name in ("gone.nii", "a1.nii.gz", "a2.nii.gz", "a3.nii.gz")]
    for name in ("a1", "a3"):
        nifti(tmp_path / f"masks/{name}.nii", block())
    for data, options, cause in [
        (tmp_path / "m.csv", {}, "is empty"),
        (scans, {"masks": tmp_path / "masks"}, "no outline"),
    ]:
        for found in (
            workflows.predict(model, data, skip_bad=True, **options),
            workflows.extract(data, skip_bad=True, **options),
        ):
            assert "no file" in found.error[0] and cause in found.error[2]
            assert list(found.error == "") == list(found.iloc[:, 1].notna()) == [False, True, False, True]


def test_a_scan_with_two_structure_sets_sees_no_other_patients(tmp_path):
    scan = nifti(tmp_path / "p1.nii", tissue())
    structure(tmp_path / "rt/p1_mask.dcm", contours={"Body": [contour(3, 1, 19, 1, 23)]})
    structure(tmp_path / "rt/p1_seg.dcm", contours={"Lung": [contour(3, 1, 9, 1, 13)]})
    structure(tmp_path / "rt/p2_mask.dcm")
    assert measure(scan, tmp_path / "rt", roi="Lung").shape_voxel_volume == 8 * 12 * 3.75
    with pytest.raises(InputError, match="2 files of outlines"):
        measure(scan, tmp_path / "rt", roi="GTV")


def test_a_patient_without_a_structure_set_does_not_vanish(tmp_path):
    for number in (1, 2):
        series(tmp_path / f"scans/p{number}", tissue(), uid=f"1.4.{number}", PatientID=f"p{number}")
    structure(tmp_path / "rt/RS.dcm", drawn_on="1.4.1")
    found = workflows.extract(tmp_path / "scans", masks=tmp_path / "rt", roi="GTV", skip_bad=True)
    assert found.intensity_mean.notna().tolist() == [True, False]
    assert "no outline of its own" in found.error[1]


def test_the_modality_chooses_among_the_series_of_a_folder(tmp_path):
    series(tmp_path / "study", tissue() - 400, "CT", uid="1.5.1")
    study = series(tmp_path / "study", tissue(), "MR", uid="1.5.2")
    outline = structure(tmp_path / "rt.dcm", drawn_on="1.5.1")
    assert measure(study, outline, roi="GTV").intensity_mean + 400 == MEAN
    assert measure(study, outline, roi="GTV", modality="mr").intensity_mean == MEAN
    with pytest.raises(InputError, match="--modality ct or mr"):
        measure(study, nifti(tmp_path / "mask.nii", block()))


@pytest.mark.parametrize("labels", [(2, 2), (1, 4), (255, 255)])
def test_a_volume_of_any_labels_is_no_scan(labels, tmp_path):
    volume = block() * np.where(np.arange(24) < 12, *labels).astype(np.uint8)
    with pytest.raises(InputError, match="an outline and not a scan"):
        measure(nifti(tmp_path / "a.nii", volume), nifti(tmp_path / "b.nii", block()))
