"""Write small scans as their usual programs do. Arrays are slices × rows × columns, in DICOM's directions."""

import nibabel
import numpy as np
import pandas as pd
import pydicom
import pytest
from pydicom.dataset import Dataset, FileMetaDataset
from scipy.ndimage import gaussian_filter

from texture_gafs import workflows

SPACING = np.array([3.0, 1.25, 1.0])
AFFINE = np.array([[0, 0, 1.0, -7], [0, 1.25, 0, 11], [3.0, 0, 0, 40], [0, 0, 0, 1]])
FRAME = "1.2.3"
STUDY = {
    "StudyInstanceUID": "1.2.9",
    "StudyID": "1",
    "StudyDate": "20200101",
    "StudyTime": "0900",
    "AccessionNumber": "",
}
STUDY |= {"PatientID": "Secret1", "PatientBirthDate": "19570321", "PatientSex": "F"}


def measure(image, mask, features=("shape_voxel_volume", "intensity_mean"), spacing="native", **options):
    table = workflows.extract(image, features, masks=mask, spacing=spacing, **options)
    assert len(table) == 1
    return table.iloc[0, 1:].astype(float)


def tissue(seed=0, blur=1.0):
    noise = gaussian_filter(np.random.default_rng(seed).normal(size=(9, 20, 24)), (0.3, blur, blur))
    return np.rint(400 + 50 * noise / noise.std())


def block():
    mask = np.zeros((9, 20, 24), np.uint8)
    mask[2:7, 4:15, 5:20] = 1
    mask[4, 8:10, 9:12] = 0
    return mask


def nifti(path, voxels, affine=AFFINE):
    path.parent.mkdir(exist_ok=True, parents=True)
    nibabel.save(nibabel.Nifti1Image(voxels, np.diag([-1, -1, 1, 1]) @ affine), path)
    return path


def _dataset(kind, **elements):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
    dataset.update({"SOPClassUID": kind, "SOPInstanceUID": pydicom.uid.generate_uid(), "PatientName": "Secret^Name"})
    dataset.update(elements)
    return dataset


def series(folder, voxels, modality="MR", uid="1.2.4", affine=AFFINE, **elements):
    """Under shuffled names, and with a scale of its own for each slice."""
    folder.mkdir(exist_ok=True, parents=True)
    spacing = np.linalg.norm(affine[:3, :3], axis=0)
    for layer, name in enumerate(np.random.default_rng(0).permutation(len(voxels))):
        slope = 0.5 if layer % 2 else 0.25
        intercept = min(voxels.min(), 0) - layer
        dataset = _dataset(pydicom.uid.MRImageStorage, Modality=modality, SeriesInstanceUID=uid, **STUDY)
        dataset.set_pixel_data(((voxels[layer] - intercept) / slope).astype(np.uint16), "MONOCHROME2", 16)
        dataset.update({"RescaleSlope": slope, "RescaleIntercept": float(intercept), "FrameOfReferenceUID": FRAME})
        dataset.ImagePositionPatient = (affine @ [layer, 0, 0, 1])[:3].round(6).tolist()
        dataset.ImageOrientationPatient = (affine[:3, :3] / spacing).T[[2, 1]].ravel().round(9).tolist()
        dataset.PixelSpacing = spacing[1:].round(6).tolist()
        dataset.SliceThickness = spacing[0].round(6)
        dataset.update(elements)
        dataset.save_as(folder / f"{uid}-{name}", enforce_file_format=True)
    return folder


def _item(**elements):
    item = Dataset()
    item.update(elements)
    return item


def contour(layer, top, bottom, left, right, affine=AFFINE):
    """Around the voxels of these rows and columns, as a slice of an array would take them."""
    corners = [
        [layer, row - 0.5, column - 0.5, 1]
        for row, column in [(top, left), (top, right), (bottom, right), (bottom, left)]
    ]
    points = (corners @ affine.T)[:, :3].ravel().round(6).tolist()
    return _item(ContourGeometricType="CLOSED_PLANAR", ContourData=points)


def structure(path, frame=FRAME, contours=None, drawn_on=None, **elements):
    """By default `block` as GTV, and another outline."""
    contours = contours or {
        "GTV": [*(contour(layer, 4, 15, 5, 20) for layer in range(2, 7)), contour(4, 8, 10, 9, 12)],
        "Body": [contour(3, 1, 19, 1, 23)],
    }
    if drawn_on is not None:
        study = _item(RTReferencedSeriesSequence=[_item(SeriesInstanceUID=drawn_on)])
        elements["ReferencedFrameOfReferenceSequence"] = [_item(RTReferencedStudySequence=[study])]
    path.parent.mkdir(exist_ok=True, parents=True)
    _dataset(
        pydicom.uid.RTStructureSetStorage,
        Modality="RTSTRUCT",
        StructureSetROISequence=[
            _item(ROINumber=number, ROIName=name, ReferencedFrameOfReferenceUID=frame)
            for number, name in enumerate(contours)
        ],
        ROIContourSequence=[
            _item(ReferencedROINumber=number, ContourSequence=own) for number, own in enumerate(contours.values())
        ],
        **elements,
    ).save_as(path, enforce_file_format=True)
    return path


def _in_order(folder):
    """Along the normal of the slices."""
    slices = list(map(pydicom.dcmread, folder.iterdir()))
    normal = np.cross(*np.reshape(slices[0].ImageOrientationPatient, (2, 3)))
    return sorted(slices, key=lambda each: normal @ np.array(each.ImagePositionPatient, float))


def segmentation(path, folder, masks, kind="BINARY"):
    """A DICOM SEG by highdicom, from a mask for each name."""
    import highdicom
    from pydicom.sr.codedict import codes

    descriptions = [
        highdicom.seg.SegmentDescription(number, name, codes.SCT.Tissue, codes.SCT.Tissue, "MANUAL")
        for number, name in enumerate(masks, 1)
    ]
    uids = pydicom.uid.generate_uid(), 2, pydicom.uid.generate_uid(), 1
    pixels = np.stack(list(masks.values()), axis=-1)
    highdicom.seg.Segmentation(
        _in_order(folder), pixels, kind, descriptions, *uids, "maker", "model", "1", "1"
    ).save_as(path)
    return path


def traced(path, folder, mask):
    """A structure set by rt-utils, which takes rows × columns × slices, and only square slices."""
    rt_utils = pytest.importorskip("rt_utils", reason="rt-utils needs libGL", exc_type=ImportError)
    builder = rt_utils.RTStructBuilder.create_new(str(folder))
    builder.add_roi(mask.transpose(1, 2, 0) > 0, name="GTV")
    builder.ds.save_as(path, enforce_file_format=True)
    return path


def cohort(folder, count=30):
    """The class is in the texture of T1. T2 is noise."""
    rows = []
    nifti(folder / "outline.nii.gz", block())
    for number in range(count):
        nifti(folder / f"a{number}.nii.gz", tissue(number, 2.0 if number % 2 else 0.6))
        nifti(folder / f"b{number}.nii.gz", tissue(100 + number))
        rows.append(
            [
                f"a{number}.nii.gz",
                f"b{number}.nii.gz",
                "outline.nii.gz",
                50 + number * 7 % 11,
                ["fine", "coarse"][number % 2],
            ]
        )
    pd.DataFrame(rows, columns=["T1", "T2", "mask", "age", "grade"]).to_csv(folder / "scans.csv", index=False)
    return folder / "scans.csv"


def enhanced(path, voxels):
    """All frames in one file, from the last slice to the first."""
    dataset = _dataset(pydicom.uid.EnhancedMRImageStorage, Modality="MR", SeriesInstanceUID="1.2.6")
    dataset.set_pixel_data((2 * voxels[::-1]).astype(np.uint16), "MONOCHROME2", 16)
    shared = _item(
        PlaneOrientationSequence=[_item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0])],
        PixelMeasuresSequence=[_item(PixelSpacing=SPACING[1:].tolist())],
        PixelValueTransformationSequence=[_item(RescaleSlope=0.5, RescaleIntercept=0)],
    )
    dataset.SharedFunctionalGroupsSequence = [shared]
    dataset.PerFrameFunctionalGroupsSequence = [
        _item(PlanePositionSequence=[_item(ImagePositionPatient=(AFFINE @ [layer, 0, 0, 1])[:3].tolist())])
        for layer in reversed(range(len(voxels)))
    ]
    dataset.save_as(path, enforce_file_format=True)
    return path
