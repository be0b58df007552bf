"""One scan and its outline give one volume and one mean, whichever programs wrote them, or are refused."""

from collections import Counter
from itertools import permutations, product

import imagecodecs
import nibabel
import nrrd
import numpy as np
import pydicom
import pytest
import SimpleITK
import tifffile
from scipy import ndimage
from scipy.spatial.transform import Rotation

from tests.scans.files import AFFINE, block, measure, nifti, segmentation, series, tissue, traced
from texture_gafs import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

EXPECTED = [block().sum() * 3.75, tissue()[block() > 0].mean()]
ORIENTATIONS = ["".join(letters) for pairs in permutations(("LR", "PA", "SI")) for letters in product(*pairs)]  # all 48


def itk_image(voxels, affine=AFFINE):
    image = SimpleITK.GetImageFromArray(voxels)
    axes = affine[:3, 2::-1]
    image.SetSpacing(np.linalg.norm(axes, axis=0).tolist())
    image.SetDirection((axes / image.GetSpacing()).ravel().tolist())
    image.SetOrigin(affine[:3, 3].tolist())
    return image


def by_itk(path, voxels, affine=AFFINE, orientation=None, is_compressed=False):
    image = itk_image(voxels, affine)
    SimpleITK.WriteImage(SimpleITK.DICOMOrient(image, orientation) if orientation else image, path, is_compressed)
    return path


def placed_forms(folder, voxels, affine, rng):
    """Each in an axis order of its own."""
    folder.mkdir()
    files = [
        by_itk(folder / name, voxels, affine, rng.choice(ORIENTATIONS), rng.random() < 0.5)
        for name in ("itk.nii.gz", "itk.nrrd", "teem.nhdr", "itk.mha", "meta.mhd")
    ]
    turned = np.column_stack([rng.permutation(3), rng.choice([-1, 1], 3)])
    nibabel.save(nibabel.load(files[0]).as_reoriented(turned), folder / "nibabel.nii")
    return [*files, folder / "nibabel.nii"]


def stacks(folder, voxels, affine):
    slices, rows, columns = np.linalg.norm(affine[:3, :3], axis=0)
    metadata = {"axes": "ZYX", "spacing": slices, "unit": "mm"}
    tifffile.imwrite(folder / "imagej.tif", voxels, imagej=True, resolution=(1 / columns, 1 / rows), metadata=metadata)
    sizes = {"PhysicalSizeZ": 1000 * slices, "PhysicalSizeY": 1000 * rows, "PhysicalSizeX": 1000 * columns}
    tifffile.imwrite(folder / "stack.ome.tif", voxels, metadata={"axes": "ZYX", **sizes})
    np.save(folder / "array.npy", voxels)
    return [folder / name for name in ("imagej.tif", "stack.ome.tif", "array.npy")]


@pytest.mark.parametrize("seed", range(6))
def test_every_pair_of_formats_gives_the_same_volume_and_mean(seed, tmp_path):
    rng = np.random.default_rng(seed)
    side = rng.integers(14, 20)
    shape = (side if seed == 0 else rng.integers(6, 12), side, side)
    spacing = np.array([rng.choice([0.6, 1.25, 2.5, 5]), *[round(rng.uniform(0.5, 2), 3)] * 2])
    planes = [np.eye(3), Rotation.from_euler("y", 90, degrees=True).as_matrix(), Rotation.random(rng=rng).as_matrix()]
    affine = np.eye(4)
    affine[:3] = np.column_stack([(planes[seed % 3].round(12) * spacing[::-1])[:, ::-1], rng.uniform(-200, 200, 3)])
    voxels = rng.integers(100, 900, shape).astype(np.int16)
    distances = np.linalg.norm((np.indices(shape).T - np.array(shape) * rng.uniform(0.4, 0.5, 3)) / shape, axis=-1).T
    mask = (distances + 0.3 * ndimage.gaussian_filter(rng.normal(size=shape), 1.5) < 0.3).astype(np.uint8)
    mask[shape[0] // 2, side // 2, side // 2] = 0

    dicom = series(tmp_path / "dicom", voxels, affine=affine)
    images = [*placed_forms(tmp_path / "images", voxels, affine, rng), dicom]
    masks = placed_forms(tmp_path / "masks", mask, affine, rng)
    masks += [traced(tmp_path / "rt.dcm", dicom, mask), segmentation(tmp_path / "seg.dcm", dicom, {"GTV": mask})]
    expected = [mask.sum() * spacing.prod(), voxels[mask > 0].mean()]
    for image, outline in product(images, masks):
        assert measure(image, outline).tolist() == pytest.approx(expected, rel=1e-4), (image, outline)

    # A stack has no place, so it can only meet a file that keeps the order of its voxels.
    image_stacks = stacks(tmp_path / "images", voxels, affine)
    mask_stacks = stacks(tmp_path / "masks", mask, affine)
    plain_images = [by_itk(tmp_path / f"image.{suffix}", voxels, affine) for suffix in ("nii", "nrrd", "mha")]
    plain_masks = [by_itk(tmp_path / f"mask.{suffix}", mask, affine) for suffix in ("nii", "nrrd", "mha")]
    pairs = [*product(image_stacks, [*plain_masks, *masks[-2:]]), *product([*plain_images, dicom], mask_stacks)]
    refusals = Counter()
    for image, outline in [*pairs, *product(image_stacks[:2], mask_stacks)]:
        try:
            assert measure(image, outline).tolist() == pytest.approx(expected, rel=1e-4), (image, outline)
        except InputError as error:
            refusals["cube" if "two of its sides are equal" in str(error) else outline.suffix] += 1
    assert refusals == Counter({".dcm": 6, "cube": 6 if seed == 0 else 0})


def test_a_tiff_mask_of_a_cube_has_slices_for_pages(tmp_path):
    voxels = np.arange(12.0**3).reshape(12, 12, 12)
    mask = np.zeros(voxels.shape, np.uint8)
    mask[1:3, 4:7, 8:11] = 1
    found = measure(by_itk(tmp_path / "cube.nii.gz", voxels), by_itk(tmp_path / "mask.tif", mask))
    assert found.intensity_mean == voxels[mask > 0].mean()


@pytest.mark.parametrize("origin", [0, -8])
@pytest.mark.parametrize("header", [np.eye(4), np.diag([1, 1.25, 3, 1]), np.diag([-1, -1, 1, 1])])
def test_a_mask_whose_header_was_never_filled_in_lies_on_the_scans_grid(origin, header, tmp_path):
    affine = np.diag([-1, -1, 1, 1]) @ AFFINE[:, [2, 1, 0, 3]]
    affine[:3, 3] = origin
    nibabel.save(nibabel.Nifti1Image(tissue().T, affine), tmp_path / "image.nii")
    nibabel.save(nibabel.Nifti1Image(block().T, header), tmp_path / "mask.nii")
    assert measure(tmp_path / "image.nii", tmp_path / "mask.nii").tolist() == pytest.approx(EXPECTED)
    nibabel.save(nibabel.Nifti1Image(block().T[2:, 2:], header), tmp_path / "cropped.nii")
    with pytest.raises(InputError, match="header of its scan"):
        measure(tmp_path / "image.nii", tmp_path / "cropped.nii")
    with pytest.raises(InputError, match="in two ways"):
        measure(series(tmp_path / "dicom", tissue()), tmp_path / "mask.nii")


def test_a_stack_is_refused_on_slices_that_are_numbered_against_their_positions(tmp_path):
    folder = series(tmp_path / "dicom", tissue())
    for file in folder.iterdir():
        dataset = pydicom.dcmread(file)
        dataset.InstanceNumber = 100 - int(dataset.ImagePositionPatient[2])
        dataset.save_as(file)
    with pytest.raises(InputError, match="in two ways"):
        measure(folder, by_itk(tmp_path / "mask.tif", block()))


def test_the_mask_tells_a_qform_from_an_sform_or_it_is_refused(tmp_path):
    image = nibabel.load(by_itk(tmp_path / "plain.nii", tissue()))
    shifted = image.affine + np.outer([4, 0, 0, 0], [0, 0, 0, 1])
    image.set_sform(shifted, 2)
    nibabel.save(image, tmp_path / "both.nii")
    nibabel.save(nibabel.Nifti1Image(block().T, shifted), tmp_path / "by_sform.nii")
    for mask in (by_itk(tmp_path / "by_qform.nii", block()), tmp_path / "by_sform.nii"):
        assert measure(tmp_path / "both.nii", mask).tolist() == pytest.approx(EXPECTED)
    with pytest.raises(InputError, match="qform and an sform disagree"):
        measure(tmp_path / "both.nii", by_itk(tmp_path / "part.nii", block()[:8]))


@pytest.mark.parametrize(
    ("metadata", "voxel"),
    [
        ({"unit": "mm"}, 0.25),
        ({"unit": "microns", "spacing": 2}, 0.5e-9),
        ({"unit": "\\u00B5m", "spacing": 50, "zunit": "nm"}, 0.0125e-9),
        ({"PhysicalSizeX": 5, "PhysicalSizeY": 5, "PhysicalSizeZ": 5}, 125e-9),
        ({"PhysicalSizeX": 4, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 0.004, "PhysicalSizeZ": 0.0305}, 4.88e-16),
    ],
)
def test_a_stack_has_the_voxels_that_it_declares(metadata, voxel, tmp_path):
    kind = {"imagej": True, "resolution": (2, 2)} if "unit" in metadata else {"ome": True}
    tifffile.imwrite(tmp_path / "image.tif", tissue().astype(np.uint16), metadata={"axes": "ZYX", **metadata}, **kind)
    found = measure(tmp_path / "image.tif", by_itk(tmp_path / "mask.tif", block()))
    assert found.shape_voxel_volume / voxel == pytest.approx(block().sum())


def test_the_unit_of_an_nrrd_is_followed_or_refused(tmp_path):
    def with_unit(unit):
        header = {"space dimension": 3, "space directions": 5 * np.eye(3), "space units": [unit] * 3}
        nrrd.write(str(tmp_path / "image.nrrd"), tissue().T, header)
        return measure(tmp_path / "image.nrrd", by_itk(tmp_path / "mask.tif", block()))

    assert with_unit("microns").shape_voxel_volume / 125e-9 == pytest.approx(block().sum())
    with pytest.raises(InputError, match="unit that is not known"):
        with_unit("furlong")


@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (pydicom.uid.JPEGLosslessSV1, imagecodecs.ljpeg_encode),
        (pydicom.uid.JPEGLSLossless, imagecodecs.jpegls_encode),
        (pydicom.uid.JPEG2000Lossless, lambda pixels: imagecodecs.jpeg2k_encode(pixels, 0, codecformat="J2K")),
        (pydicom.uid.RLELossless, None),
        (pydicom.uid.DeflatedExplicitVRLittleEndian, None),
    ],
    ids=lambda value: getattr(value, "keyword", ""),
)
def test_compressed_dicom_is_read(syntax, encode, tmp_path):
    folder = series(tmp_path / "dicom", tissue())
    for file in folder.iterdir():
        dataset = pydicom.dcmread(file)
        if encode is not None:
            dataset.PixelData = pydicom.encaps.encapsulate([bytes(encode(dataset.pixel_array))])
        elif syntax.is_compressed:
            dataset.compress(syntax)
        dataset.file_meta.TransferSyntaxUID = syntax
        dataset.save_as(file)
    assert measure(folder, nifti(tmp_path / "mask.nii", block())).tolist() == pytest.approx(EXPECTED)


@pytest.mark.parametrize("header", [np.eye(4), AFFINE])
def test_a_mask_whose_axes_were_swapped_under_the_scans_header_is_refused(header, tmp_path):
    nibabel.save(nibabel.Nifti1Image(tissue(), header), tmp_path / "image.nii")
    corner = np.zeros((24, 20, 9), np.uint8)
    corner[1:5, 1:5, 1:5] = 1
    nibabel.save(nibabel.Nifti1Image(corner, header), tmp_path / "mask.nii")
    with pytest.raises(InputError, match="axes swapped"):
        measure(tmp_path / "image.nii", tmp_path / "mask.nii")


def test_a_crop_of_a_mask_is_refused_when_neither_header_was_filled_in(tmp_path):
    nibabel.save(nibabel.Nifti1Image(tissue(), np.eye(4)), tmp_path / "image.nii")
    nibabel.save(nibabel.Nifti1Image(block()[:, 4:, 4:], np.eye(4)), tmp_path / "mask.nii")
    with pytest.raises(InputError, match="header of its scan"):
        measure(tmp_path / "image.nii", tmp_path / "mask.nii")


def test_voxels_follow_the_header_of_a_nifti_that_gives_no_offset(tmp_path):
    path = nifti(tmp_path / "image.nii", tissue())
    path.write_bytes(path.read_bytes()[:108] + bytes(4) + path.read_bytes()[112:])
    assert measure(path, nifti(tmp_path / "mask.nii", block())).tolist() == pytest.approx(EXPECTED)


def test_a_time_series_is_no_volume(tmp_path):
    tifffile.imwrite(tmp_path / "image.tif", tissue().astype(np.uint16), imagej=True, metadata={"axes": "TYX"})
    with pytest.raises(InputError, match="time points"):
        measure(tmp_path / "image.tif", by_itk(tmp_path / "mask.tif", block()))
