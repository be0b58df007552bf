"""A damaged file is refused by its name, before it takes memory, and nothing of its header is shown."""

import gzip
import logging
import traceback
import tracemalloc
import warnings

import imagecodecs
import nibabel
import numpy as np
import pydicom
import pytest

from tests.scans.files import AFFINE, block, contour, measure, nifti, segmentation, series, structure, tissue
from tests.scans.test_formats import by_itk
from texture_gafs import InputError

pytestmark = pytest.mark.filterwarnings("ignore::texture_gafs.errors.DataNote")


@pytest.mark.parametrize("damaged", ["slice", "structure set"])
def test_no_flipped_bit_shows_the_patient(damaged, tmp_path, caplog, capfd):
    scan = series(tmp_path / "scan", tissue()[:3])
    outline = structure(tmp_path / "rt.dcm", contours={"GTV": [contour(1, 4, 15, 5, 20)]}, PatientID="Secret1")
    file = next(scan.iterdir()) if damaged == "slice" else outline
    intact = file.read_bytes()
    shown = []
    caplog.set_level(logging.DEBUG)
    with warnings.catch_warnings(record=True, action="always") as caught:
        for position in range(132, intact.index(b"Secret") + 40):
            file.write_bytes(intact[:position] + bytes([intact[position] ^ 64]) + intact[position + 1 :])
            try:
                measure(scan, outline)
            except InputError as error:
                shown += traceback.format_exception(error)
    assert shown
    text = " ".join([*shown, *(str(each.message) for each in caught), caplog.text, *capfd.readouterr()])
    assert "Secret" not in text and "19570321" not in text


def long_nrrd(folder):
    header = b"NRRD0004\ntype: uint8\ndimension: 3\nsizes: 32 32 32\nencoding: gzip\n\n"
    (folder / "bad.nrrd").write_bytes(header + gzip.compress(bytes(100_000_000), 1))
    return folder / "bad.nrrd"


def empty_nifti(folder):
    header = nibabel.Nifti1Header()
    header.set_data_shape((1250,) * 3)
    header.set_data_dtype(float)
    (folder / "bad.nii.gz").write_bytes(gzip.compress(header.binaryblock + bytes(1000)))
    return folder / "bad.nii.gz"


def wide_dicom(folder):
    series(folder / "bad", tissue(), Rows=14_000, Columns=14_000)
    return folder / "bad"


def narrowed_nifti(folder):
    path = by_itk(folder / "bad.nii", tissue())
    path.write_bytes(path.read_bytes()[:42] + bytes([23]) + path.read_bytes()[43:])
    return path


def with_one_slice_changed(change):
    def write(folder):
        file = series(folder / "bad", tissue()) / "1.2.4-3"
        dataset = pydicom.dcmread(file)
        dataset.PixelData, dataset.file_meta.TransferSyntaxUID = change()
        dataset.save_as(file)
        return folder / "bad"

    return write


def deflated_surplus():
    return bytes(300_000_000), pydicom.uid.DeflatedExplicitVRLittleEndian


def large_jpeg_ls():
    frame = imagecodecs.jpegls_encode(np.zeros((6000, 6000), np.uint16))
    return pydicom.encaps.encapsulate([bytes(frame)]), pydicom.uid.JPEGLSLossless


def changed_metaimage(change):
    def write(folder):
        path = by_itk(folder / "bad.mha", tissue(), is_compressed=True)
        path.write_bytes(change(path.read_bytes()))
        return path

    return write


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (long_nrrd, "holds more voxels"),
        (empty_nifti, "claims more voxels"),
        (narrowed_nifti, "holds more voxels"),
        (with_one_slice_changed(deflated_surplus), "far more than its header claims"),
        (with_one_slice_changed(large_jpeg_ls), "cannot be decoded"),
        (wide_dicom, "claims more voxels"),
        (changed_metaimage(lambda text: text.replace(b"24 20 9", b"24 20 18")), "fewer voxels"),
        (changed_metaimage(lambda text: text.replace(b"24 20 9", b"999 999 999")), "claims more voxels"),
        (changed_metaimage(lambda text: text[:-500] + bytes([text[-500] ^ 4]) + text[-499:]), ""),
    ],
)
def test_a_false_claim_is_refused_before_it_takes_memory(write, cause, tmp_path):
    files = write(tmp_path), nifti(tmp_path / "mask.nii", block())
    measure(series(tmp_path / "good", tissue()), files[1])  # so that importing is not counted
    tracemalloc.start()
    with pytest.raises(InputError, match=f"Cannot use .*bad.*{cause}"):
        measure(*files)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40_000_000


def test_contours_in_another_unit_are_refused(tmp_path):
    scaled = [contour(layer, 4, 15, 5, 20, np.diag([1000, 1000, 1000, 1]) @ AFFINE) for layer in range(2, 7)]
    with pytest.raises(InputError, match=r"rt\.dcm.*far off the image"):
        measure(series(tmp_path / "scan", tissue()), structure(tmp_path / "rt.dcm", contours={"GTV": scaled}))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda dataset: dataset.pop("RescaleSlope"), "others do not"),
        (lambda dataset: dataset.ImagePositionPatient.__setitem__(0, 30), "out of line"),
        (lambda dataset: dataset.pop("PixelData"), "cut short"),
    ],
)
def test_one_odd_slice_is_refused(change, cause, tmp_path):
    scan = series(tmp_path / "scan", tissue())
    dataset = pydicom.dcmread(scan / "1.2.4-3")
    change(dataset)
    dataset.save_as(scan / "1.2.4-3")
    with pytest.raises(InputError, match=cause):
        measure(scan, nifti(tmp_path / "mask.nii", block()))


def test_a_segmentation_with_a_frame_far_away_is_refused(tmp_path):
    scan = series(tmp_path / "scan", tissue())
    dataset = pydicom.dcmread(segmentation(tmp_path / "seg.dcm", scan, {"GTV": block()}))
    dataset.PerFrameFunctionalGroupsSequence[0].PlanePositionSequence[0].ImagePositionPatient[2] += 300_000
    dataset.save_as(tmp_path / "seg.dcm")
    with pytest.raises(InputError, match="far off the image"):
        measure(scan, tmp_path / "seg.dcm")
