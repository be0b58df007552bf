"""Intensities that can be compared between patients, and one modality for a cohort."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pydicom
import pytest

from tests.scans.files import AFFINE, block, contour, measure, nifti, series, structure, tissue
from texture_gafs import InputError, Model, workflows
from texture_gafs.errors import DataNote
from texture_gafs.features.scans.modality import commonest_modality

pytestmark = pytest.mark.filterwarnings("ignore::texture_gafs.errors.DataNote")

HALF_LIFE = 6586.2
DECAY = np.log(2) / HALF_LIFE
PER_BECQUEREL = 70_000 / 350e6  # the SUV of 1 Bq/ml, at the time of injection
AFTER_AN_HOUR = PER_BECQUEREL * np.exp(DECAY * 3600)
RELEASED = Path(__file__).parents[1] / "stored/model-3-scans.json"


def pet(folder, tracer=(), private=(), **elements):
    injection = pydicom.Dataset()
    injection.update({"RadiopharmaceuticalStartTime": "100000", "RadionuclideTotalDose": 350e6})
    injection.update({"RadionuclideHalfLife": HALF_LIFE, **dict(tracer)})
    usual = {"Units": "BQML", "DecayCorrection": "START", "PatientWeight": 70, "PatientSize": 1.75}
    usual |= {"SeriesDate": "20200101", "SeriesTime": "110000", "AcquisitionDate": "20200101"}
    usual |= {"AcquisitionTime": "111000", "ActualFrameDuration": 120_000, "FrameReferenceTime": 660_000}
    series(folder, tissue(), "PT", RadiopharmaceuticalInformationSequence=[injection], **usual | elements)
    for file in folder.iterdir():
        dataset = pydicom.dcmread(file)
        for tag, value in dict(private).items():
            dataset.add_new(tag, "LO", value)
        dataset.save_as(file)
    return folder, nifti(folder.parent / "mask.nii", block())


@pytest.mark.parametrize(
    ("changes", "factor"),
    [
        ({}, AFTER_AN_HOUR),
        ({"PatientWeight": 70_000, "tracer": {"RadionuclideTotalDose": 350}}, AFTER_AN_HOUR),
        ({"SeriesTime": "140000"}, AFTER_AN_HOUR),
        ({"SeriesTime": "140000", "Manufacturer": "GE MEDICAL SYSTEMS", "FrameReferenceTime": 600_000}, AFTER_AN_HOUR),
        ({"SeriesTime": "103000", "Manufacturer": "GE", "private": {0x0009100D: "20200101110000"}}, AFTER_AN_HOUR),
        ({"tracer": {"RadiopharmaceuticalStartDateTime": "20170505100000+0100"}}, AFTER_AN_HOUR),
        (
            {"SeriesTime": "003000", "AcquisitionTime": "003000", "tracer": {"RadiopharmaceuticalStartTime": "2330"}},
            AFTER_AN_HOUR,
        ),
        (
            {"tracer": {"RadiopharmaceuticalStartDateTime": "20191229110000", "RadionuclideHalfLife": 259_200}},
            2 * PER_BECQUEREL,
        ),
        ({"DecayCorrection": "ADMIN"}, PER_BECQUEREL),
        ({"DecayCorrection": "NONE"}, PER_BECQUEREL * np.exp(DECAY * 4260)),
        ({"Units": "GML"}, 1),
        ({"Units": "GML", "SUVType": "LBM"}, 70 / 51.22),
        ({"Units": "GML", "SUVType": "IBW", "PatientSex": "M"}, 70 / 72.38),
        ({"Units": "CM2ML"}, 70_000 / 18_481),
        ({"Units": "CNTS", "Manufacturer": "Philips", "private": {0x70531000: "0.002"}}, 0.002),
        ({"Units": "CNTS", "Manufacturer": "Philips", "private": {0x70531009: "3"}}, 3 * AFTER_AN_HOUR),
    ],
)
def test_pet_is_measured_in_suv_by_body_weight(changes, factor, tmp_path):
    found = measure(*pet(tmp_path / "pet", **changes)).intensity_mean
    assert found == pytest.approx(factor * tissue()[block() > 0].mean(), rel=1e-3)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"PatientWeight": None}, "no PatientWeight"),
        ({"Units": "PROPCPS"}, "Units"),
        ({"Units": "CNTS"}, "Units"),
        ({"CorrectedImage": ["DECY", "NORM"]}, "attenuation"),
        ({"tracer": {"RadiopharmaceuticalStartTime": ""}}, "no time of injection"),
        ({"tracer": {"RadiopharmaceuticalStartTime": "120000"}}, "do not fit together"),
        ({"tracer": {"RadionuclideHalfLife": 259_200}}, "do not fit together"),
        ({"tracer": {"RadionuclideTotalDose": 0.001}}, "more activity than was injected"),
    ],
)
def test_pet_that_cannot_be_converted_is_refused(changes, cause, tmp_path):
    files = pet(tmp_path / "pet", **changes)
    with pytest.raises(InputError, match=f"converted to SUV.*{cause}"):
        measure(*files)
    assert measure(*files, modality="other").intensity_mean == pytest.approx(tissue()[block() > 0].mean())


def test_a_released_model_keeps_its_processing_and_its_way_to_a_structure(tmp_path):
    folder, mask = pet(tmp_path / "pet")
    model = Model.load(RELEASED)
    found = workflows.extract(folder, ["intensity_mean"], masks=mask, model=model).intensity_mean[0]
    assert found == pytest.approx(measure(folder, mask, spacing=1, modality="other").intensity_mean)
    content = json.loads(RELEASED.read_text())
    content["input"]["roi"] = "GT"
    (tmp_path / "model.json").write_text(json.dumps(content))
    by_prefix = workflows.predict(Model.load(tmp_path / "model.json"), folder, masks=structure(tmp_path / "rt.dcm"))
    assert by_prefix.equals(workflows.predict(model, folder, masks=mask))
    drawn = [*(contour(layer, 4, 15, 5, 20) for layer in range(2, 7)), contour(4, 8, 10, 9, 12)]
    outline = structure(tmp_path / "rt.dcm", contours={"GTVn": [], "GTVp": drawn})
    for stored in (model, Model.load(tmp_path / "model.json")):
        assert workflows.predict(stored, folder, masks=outline).equals(by_prefix)


def test_default_intensities_are_of_the_scans_own_voxels(tmp_path):
    affine = AFFINE @ np.diag([2, 3.3, 4.1, 1])
    voxels = np.zeros(block().shape)
    voxels[4] = 500.0 * block()[4]
    voxels[4, 6, 7] = 900
    files = (
        nifti(tmp_path / "image.nii", voxels, affine),
        nifti(tmp_path / "mask.nii", (voxels > 0).astype(np.uint8), affine),
    )
    names = [
        "intensity_max",
        "intensity_mean",
        "intensity_min",
        "intensity_energy",
        "intensity_rms",
        "shape_voxel_volume",
    ]
    found = measure(*files, names, spacing=None)
    assert found[:3].tolist() == pytest.approx([900, voxels[voxels > 0].mean(), 500])
    assert found.intensity_energy == pytest.approx(found.intensity_rms**2 * found.shape_voxel_volume / 27)
    assert measure(*files, names, spacing=3).intensity_max < 900


def manifest(folder, scans):
    nifti(folder / "mask.nii", block())
    for number, voxels in enumerate(scans):
        nifti(folder / f"{number}.nii", voxels)
    rows = [(f"{number}.nii", "mask.nii", "ab"[number % 2]) for number in range(len(scans))]
    pd.DataFrame(rows, columns=["image", "mask", "kind"]).to_csv(folder / "m.csv", index=False)
    return folder / "m.csv"


@pytest.mark.parametrize("features", [None, "all"])
def test_no_feature_of_mr_tells_the_scanners_gain(features, tmp_path):
    X = workflows.load(
        manifest(tmp_path, [tissue() * 2**power for power in range(10)]), features=features, shuffle=True
    ).X
    assert "zscore_intensity_mean" in X and "intensity_mean" not in X
    np.testing.assert_allclose(X, X.iloc[[0] * len(X)], 1e-9, 1e-9)


def test_z_scores_are_of_the_body_however_much_air_there_is(tmp_path):
    voxels = tissue() + 100 * block()
    expected = (voxels[block() > 0].mean() - voxels.mean()) / voxels.std()
    for air in (2, 30):
        padding = [(0, 0), (0, air), (0, air)]
        files = nifti(tmp_path / "t1.nii", np.pad(voxels, padding)), nifti(tmp_path / "m.nii", np.pad(block(), padding))
        assert measure(*files, None).zscore_intensity_mean == pytest.approx(expected)


def test_redrawn_outlines_move_the_intensities_too(tmp_path):
    X = workflows.load(manifest(tmp_path, [tissue(seed) for seed in range(10)]), robust_to="outline").X
    assert X.zscore_intensity_mean.nunique() == 30


def test_crops_without_air_are_ct_as_the_rest_of_their_cohort(tmp_path):
    lung, liver = np.where(block(), tissue() - 370, -950), np.rint(tissue() / 5) + 0.25
    alone = workflows.extract(manifest(tmp_path, [liver]), modality="CT")
    mixed = workflows.extract(manifest(tmp_path, [liver, liver, liver, lung]))
    assert mixed.iloc[:1].equals(alone) and alone.intensity_max[0] % 1 == 0


def test_a_scan_of_another_modality_than_its_cohort_is_refused(tmp_path):
    lung, mr = np.where(block(), tissue() - 370, -950), 3 * tissue()
    with pytest.raises(InputError, match=r"2\.nii: its values are not those of CT"):
        workflows.extract(manifest(tmp_path, [lung, lung, mr]))
    with pytest.raises(InputError, match=r"2\.nii: its values are not those of MR"):
        workflows.extract(manifest(tmp_path, [mr, mr, lung]))
    with pytest.raises(InputError, match="too high for SUV"):
        workflows.extract(manifest(tmp_path, [mr]), modality="pet")
    with pytest.raises(InputError, match="it is MR, where CT is expected"):
        measure(series(tmp_path / "dicom", tissue()), tmp_path / "mask.nii", modality="ct")


def test_one_stray_scan_does_not_change_the_modality_of_its_cohort(tmp_path):
    lung, mr = np.where(block(), tissue() - 370, -950), tissue() / 2
    for scans, expected in [([lung, lung, 3 * tissue()], "CT"), ([mr] * 11 + [lung], "MR")]:
        errors = workflows.extract(manifest(tmp_path, scans), skip_bad=True).error
        assert not errors.iloc[:-1].any() and f"not those of {expected}" in errors.iloc[-1]
    assert commonest_modality([["pet", "mr"], ["pet", "mr"], ["mr"]]) == "pet"


@pytest.mark.parametrize(
    ("name", "voxels"),
    [("pet", 30 * tissue()), ("ct", tissue() + 700), ("p1_T1", np.where(block(), tissue() - 370, -950))],
    ids=["activity", "no offset", "a time point"],
)
def test_a_name_that_the_values_belie_is_refused(name, voxels, tmp_path):
    files = nifti(tmp_path / f"{name}.nii", voxels), nifti(tmp_path / "mask.nii", block())
    with pytest.raises(InputError, match=r"its name suggests.*--modality"):
        measure(*files)
    assert measure(*files, modality="other").intensity_mean == pytest.approx(voxels[block() > 0].mean())


@pytest.mark.parametrize(
    ("voxels", "modality"), [(tissue() / 100, "PET"), ((tissue() - 400) / 50, "MR"), (tissue() / 1000, "MR")]
)
def test_coarse_mr_that_was_normalised_is_no_pet(voxels, modality, tmp_path):
    affine = AFFINE @ np.diag([1, 3, 3, 1])
    with pytest.warns(DataNote, match=f"taken for {modality}"):
        measure(nifti(tmp_path / "a.nii", voxels, affine), nifti(tmp_path / "b.nii", block(), affine))


@pytest.mark.parametrize(("voxels", "elements"), [(tissue(), {"RescaleType": "MGML"}), (tissue() + 700, {})])
def test_ct_that_is_not_in_hounsfield_units_is_not_said_to_be(voxels, elements, tmp_path):
    with pytest.warns(DataNote, match="mm³, in the file's own units"):
        measure(series(tmp_path / "scan", voxels, "CT", **elements), nifti(tmp_path / "mask.nii", block()))


def test_a_model_that_finds_nothing_is_fitted_and_used(tmp_path):
    path = manifest(tmp_path, [tissue(number // 2) for number in range(12)])
    model = workflows.fit(workflows.load(path, shuffle=True))
    assert not model.ruleset.features_used
    assert len(workflows.predict(model, path)) == 12
