from itertools import permutations

import nrrd
import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image

from tests.scans.files import AFFINE, block, cohort, enhanced, nifti, series, structure, tissue
from texture_gafs import InputError, Model, TextureFeatures, workflows

pytestmark = pytest.mark.filterwarnings("ignore::texture_gafs.errors.DataNote")


def features(image, mask, bank="ibsi", **options):
    return workflows.extract(image, bank, masks=mask, **options).iloc[0, 1:].astype(float)


@pytest.fixture
def plain(tmp_path):
    return nifti(tmp_path / "image.nii.gz", tissue()), nifti(tmp_path / "mask.nii.gz", block())


def restored(voxels, order, flipped):
    """The same volume with its axes in another order, and one of them reversed."""
    affine = AFFINE[:, [*order, 3]]
    voxels = np.flip(voxels.transpose(order), flipped)
    affine[:, 3] += affine[:, flipped] * (voxels.shape[flipped] - 1)
    affine[:, flipped] *= -1
    return voxels, affine


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_the_order_and_direction_of_the_axes_change_nothing(order, plain, tmp_path):
    image = nifti(tmp_path / "turned.nii", *restored(tissue(), order, order[0]))
    voxels, affine = restored(block(), order[::-1], 1)
    header = {"space": "left-posterior-superior", "space directions": affine[:3, :3].T, "space origin": affine[:3, 3]}
    nrrd.write(str(tmp_path / "turned.nrrd"), voxels, header)
    np.testing.assert_allclose(features(image, tmp_path / "turned.nrrd", "all"), features(*plain, "all"), 1e-7, 1e-9)


def test_a_shuffled_dicom_series_with_its_structure_set_equals_nifti(plain, tmp_path):
    found = features(series(tmp_path / "dicom", tissue()), structure(tmp_path / "rt.dcm"), roi="gtv")
    np.testing.assert_allclose(found, features(*plain), 1e-9)


def test_an_outline_on_a_finer_grid_meets_the_image(plain, tmp_path):
    finer = AFFINE @ [[1, 0, 0, 0], [0, 0.5, 0, -0.25], [0, 0, 1, 0], [0, 0, 0, 1]]
    mask = nifti(tmp_path / "finer.nii", block().repeat(2, axis=1), finer)
    np.testing.assert_allclose(features(plain[0], mask), features(*plain))


def test_stacks_keep_their_units(tmp_path):
    np.save(tmp_path / "image.npy", tissue())
    tifffile.imwrite(tmp_path / "mask.tif", block() * 255, photometric="minisblack")
    found = features(tmp_path / "image.npy", tmp_path / "mask.tif")
    assert found.intensity_mean == pytest.approx(tissue()[block() > 0].mean())
    assert found.shape_voxel_volume == block().sum()


def test_a_feature_does_not_depend_on_which_others_are_asked_for(plain):
    everything = features(*plain, "all")
    for name in ("log_2mm_intensity_mean", "wavelet_hhl_glcm_contrast", "glszm_entropy"):
        assert features(*plain, [name])[name] == pytest.approx(everything[name])


def test_bad_outlines_are_named(plain, tmp_path):
    two = block() * (1 + (np.arange(24) > 12)).astype(np.uint8)
    elsewhere = AFFINE.copy()
    elsewhere[0, 3] += 15
    for mask, affine, message in [
        (0 * two, AFFINE, "is empty"),
        (two, AFFINE, "--roi: 1, 2"),
        (block(), elsewhere, "off the image"),
    ]:
        with pytest.raises(InputError, match=f"bad.nii.*{message}"):
            features(plain[0], nifti(tmp_path / "bad.nii", mask, affine))
    found = features(plain[0], nifti(tmp_path / "two.nii", two), roi="2", spacing="native")
    assert found.shape_voxel_volume == (two == 2).sum() * 3.75


def test_bad_series_are_named(plain, tmp_path):
    folder = series(tmp_path / "dicom", tissue())
    with pytest.raises(InputError, match="--roi: GTV, Body"):
        features(folder, structure(tmp_path / "rt.dcm"))
    with pytest.raises(InputError, match="another scan"):
        features(folder, structure(tmp_path / "rt.dcm", "9.9"), roi="GTV")
    (folder / "1.2.4-3").unlink()
    with pytest.raises(InputError, match="slice is missing"):
        features(folder, plain[1])
    with pytest.raises(InputError, match="mixes 2 DICOM series"):
        features(series(folder, tissue(), uid="1.2.5"), plain[1])
    plain[0].write_bytes(plain[0].read_bytes()[:-30])
    with pytest.raises(InputError, match=r"Cannot use .*image\.nii\.gz"):
        features(*plain)


def test_from_a_manifest_to_a_prediction_on_dicom(tmp_path):
    manifest = cohort(tmp_path)
    dataset = workflows.load(manifest, robust_to="outline", repeats=2)
    workflows.fit(dataset, report=tmp_path / "report.html").save(tmp_path / "model.json")
    model = Model.load(tmp_path / "model.json")
    assert model.estimate.accuracy > 0.9 and model.estimate.changed["outline"] > 0.9
    assert [sequence.column for sequence in model.featurizer.sequences] == ["T1"]
    page = (tmp_path / "report.html").read_text()
    assert "beats a linear one on the volume alone" in page and "clinical columns alone" in page
    assert "cubic voxels of 1 mm" in page

    new = series(tmp_path / "new", tissue(77, 2.0))
    assert workflows.predict(model, new, masks=structure(tmp_path / "rt.dcm"), roi="GTV").prediction[0] == "coarse"
    assert workflows.evaluate(model, manifest, report=tmp_path / "again.html").estimate.accuracy == 1
    extracted = workflows.extract(manifest, model=model)
    assert list(model.ruleset.predict(extracted)) == list(pd.read_csv(manifest).grade)


def test_a_masked_picture_has_a_shape(tmp_path):
    rng = np.random.default_rng(0)
    rows, columns = np.indices((48, 48)) - 24
    lines = ["image,mask,kind"]
    for number in range(24):
        stretch = 1.5 if number % 2 else 1.0
        mask = np.hypot(rows / stretch, columns * stretch) < rng.uniform(9, 14)
        Image.fromarray(rng.integers(0, 256, (48, 48), np.uint8)).save(tmp_path / f"{number}.png")
        Image.fromarray(mask).save(tmp_path / f"m{number}.png")
        lines.append(f"{number}.png,m{number}.png,{'long' if number % 2 else 'round'}")
    (tmp_path / "list.csv").write_text("\n".join(lines))
    model = workflows.fit(workflows.load(tmp_path / "list.csv", repeats=2))
    assert model.estimate.accuracy == 1 and model.ruleset.features_used[0].startswith("shape_")
    assert TextureFeatures(["shape_area"]).fit_transform([rows + 24.0], masks=[mask])[0, 0] == mask.sum()


@pytest.mark.parametrize("rows", [slice(0, 0), slice(None)])
def test_a_missing_file_never_drops_a_sequence(rows, tmp_path):
    table = pd.read_csv(cohort(tmp_path, 8))
    table.loc[rows, "T2"] = "gone.nii.gz"
    table.to_csv(tmp_path / "scans.csv", index=False)
    with pytest.raises(InputError, match=r"line 2, column 'T2'.*no file gone"):
        workflows.load(tmp_path / "scans.csv")


def test_workers_change_nothing(tmp_path):
    from distributed import Client
    from joblib import parallel_config

    manifest = cohort(tmp_path, 10)
    alone = workflows.load(manifest).X
    pd.testing.assert_frame_equal(workflows.load(manifest, n_jobs=2).X, alone)
    with Client(processes=False, n_workers=2, dashboard_address=None), parallel_config(backend="dask"):
        model = workflows.fit(dataset := workflows.load(manifest, repeats=2, n_jobs=-1), n_jobs=-1)
    pd.testing.assert_frame_equal(dataset.X, alone)
    assert model.ruleset == workflows.fit(workflows.load(manifest, repeats=2)).ruleset


def test_an_enhanced_dicom_file_equals_its_series(plain, tmp_path):
    np.testing.assert_allclose(features(enhanced(tmp_path / "one.dcm", tissue()), plain[1]), features(*plain))
