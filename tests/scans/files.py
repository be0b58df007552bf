"""Write small scans as their usual programs do. Arrays are slices × rows × columns, in DICOM's directions."""

import nibabel
import numpy as np
import pandas as pd
import pydicom
from pydicom.dataset import Dataset, FileMetaDataset
from scipy.ndimage import gaussian_filter

SPACING = np.array([3.0, 1.25, 1.0])
AFFINE = np.array([[0, 0, 1.0, -7], [0, 1.25, 0, 11], [3.0, 0, 0, 40], [0, 0, 0, 1]])
FRAME = "1.2.3"


def tissue(seed=0, blur=1.0):
    noise = gaussian_filter(np.random.default_rng(seed).normal(size=(9, 20, 24)), (0.3, blur, blur))
    return np.rint(400 + 50 * noise / noise.std())


def block():
    mask = np.zeros((9, 20, 24), np.uint8)
    mask[2:7, 4:15, 5:20] = 1
    mask[4, 8:10, 9:12] = 0
    return mask


def nifti(path, voxels, affine=AFFINE):
    nibabel.save(nibabel.Nifti1Image(voxels, np.diag([-1, -1, 1, 1]) @ affine), path)
    return path


def _dataset(kind, **elements):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
    dataset.update({"SOPClassUID": kind, "SOPInstanceUID": pydicom.uid.generate_uid(), "PatientName": "Secret^Name"})
    dataset.update(elements)
    return dataset


def series(folder, voxels, modality="MR", uid="1.2.4"):
    """Under shuffled names, and with a scale of its own for each slice."""
    folder.mkdir(exist_ok=True)
    for layer, name in enumerate(np.random.default_rng(0).permutation(len(voxels))):
        slope = 0.5 if layer % 2 else 0.25
        dataset = _dataset(pydicom.uid.MRImageStorage, Modality=modality, SeriesInstanceUID=uid)
        dataset.set_pixel_data(((voxels[layer] + layer) / slope).astype(np.uint16), "MONOCHROME2", 16)
        dataset.update({"RescaleSlope": slope, "RescaleIntercept": -layer, "FrameOfReferenceUID": FRAME})
        dataset.ImagePositionPatient = (AFFINE @ [layer, 0, 0, 1])[:3].tolist()
        dataset.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
        dataset.PixelSpacing = SPACING[1:].tolist()
        dataset.save_as(folder / f"{uid}-{name}", enforce_file_format=True)
    return folder


def _item(**elements):
    item = Dataset()
    item.update(elements)
    return item


def _contour(layer, top, bottom, left, right):
    corners = [
        [layer, row - 0.5, column - 0.5, 1]
        for row, column in [(top, left), (top, right), (bottom, right), (bottom, left)]
    ]
    return _item(ContourGeometricType="CLOSED_PLANAR", ContourData=(corners @ AFFINE.T)[:, :3].ravel().tolist())


def structure(path, frame=FRAME):
    """`block` as GTV, and another outline."""
    contours = {"GTV": [*(_contour(layer, 4, 15, 5, 20) for layer in range(2, 7)), _contour(4, 8, 10, 9, 12)]}
    contours["Body"] = [_contour(3, 1, 19, 1, 23)]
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
    ).save_as(path, enforce_file_format=True)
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
