"""Read the slices of a DICOM series into a volume.

SimpleITK spreads slices evenly over a gap without failing, and highdicom takes several times as long and cannot name
the slice at fault. So only the decoding is left to a library.
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pydicom
from pydicom.pixels import iter_pixels

from texture_gafs.data.files.limits import check_limit
from texture_gafs.data.scans.dicom_folders import DicomFile, Series, modality_of
from texture_gafs.data.scans.jpeg import plugin_for
from texture_gafs.data.scans.payload import check_claim
from texture_gafs.data.scans.stored import StoredVolume
from texture_gafs.errors import InputError

_UNEVEN = 0.1  # of the usual gap between slices
_FRAME_GROUPS = (
    "PlanePositionSequence",
    "PlaneOrientationSequence",
    "PixelMeasuresSequence",
    "PixelValueTransformationSequence",
)


class Slice(NamedTuple):
    path: Path
    frame: int
    header: Any


def _slices_of(file: DicomFile) -> list[Slice]:
    """An enhanced file holds many frames, each with its own position and scale."""
    if "PerFrameFunctionalGroupsSequence" not in file.header:
        if int(file.header.get("NumberOfFrames") or 1) > 1:
            raise InputError(f"{file.path.name} holds several frames, but not the position of each.")
        return [Slice(file.path, 0, file.header)]
    common = {tag: file.header[tag] for tag in list(file.header.keys()) if tag < pydicom.tag.Tag("FloatPixelData")}
    slices = []
    for number, own in enumerate(file.header.PerFrameFunctionalGroupsSequence):
        merged = pydicom.Dataset(dict(common))
        for groups in (*file.header.get("SharedFunctionalGroupsSequence", ()), own):
            for name in _FRAME_GROUPS:
                merged.update((groups.get(name) or [{}])[0])
        slices.append(Slice(file.path, number, merged))
    return slices


def _step_between(slices: list[Slice], positions: np.ndarray, normal: np.ndarray) -> np.ndarray:
    if len(slices) == 1:
        return normal * float(slices[0].header.get("SliceThickness") or 1)
    gaps = np.diff(positions @ normal)
    usual = np.quantile(gaps, 0.5, method="lower")
    if gaps.min() <= _UNEVEN * usual:
        raise InputError(f"two slices lie at the position of {slices[gaps.argmin()].path.name}.")
    worst = int(np.abs(gaps - usual).argmax())
    if abs(gaps[worst] - usual) > _UNEVEN * usual:
        raise InputError(
            f"a slice is missing after {slices[worst].path.name}, or the slices are uneven: "
            f"the gap there is {gaps[worst]:.3g} mm, and elsewhere {usual:.3g} mm."
        )
    step = (positions[-1] - positions[0]) / len(gaps)
    strays = np.linalg.norm(positions - positions[0] - np.outer(range(len(slices)), step), axis=1)
    if strays.max() > 2 * _UNEVEN * usual:
        raise InputError(f"its slices are uneven, or out of line at {slices[strays.argmax()].path.name}.")
    return step


def ordered_slices(series: Series) -> tuple[list[Slice], np.ndarray]:
    """By their positions, whatever their names and numbers, and their affine."""
    slices = [each for file in series for each in _slices_of(file)]
    for each in slices:
        if not all(
            each.header.get(name) for name in ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing")
        ):
            raise InputError(f"{each.path.name} does not give its position, orientation and pixel spacing.")
    geometry = np.array([[*each.header.ImageOrientationPatient, *each.header.PixelSpacing] for each in slices], float)
    if not np.ptp(geometry, axis=0).max() <= 1e-3:
        raise InputError("its slices differ in orientation or in pixel spacing.")
    across, down, (row_spacing, column_spacing) = np.split(np.median(geometry, axis=0), [3, 6])
    normal = np.cross(across, down)
    slices.sort(key=lambda each: normal @ np.array(each.header.ImagePositionPatient, float))
    positions = np.array([each.header.ImagePositionPatient for each in slices], float)
    step = _step_between(slices, positions, normal)
    affine = np.eye(4)
    affine[:3] = np.column_stack([step, down * row_spacing, across * column_spacing, positions[0]])
    return slices, affine


def check_pixel_claim(file: DicomFile) -> None:
    header = file.header
    n_pixels = int(header.get("NumberOfFrames") or 1) * header.Rows * header.Columns
    check_limit("samples", n_pixels, "it")
    syntax = header.file_meta.get("TransferSyntaxUID")
    if syntax is not None and not syntax.is_transfer_syntax:
        raise InputError(f"{file.path.name} is compressed in a way that cannot be read. Save it without compression.")
    if syntax is None or not syntax.is_compressed:
        method = "deflate" if syntax is not None and syntax.is_deflated else "raw"
        check_claim(n_pixels * header.BitsAllocated // 8, file.path.stat().st_size, method)


def _frames_in(file: DicomFile) -> list[np.ndarray]:
    header = file.header
    if "TransferSyntaxUID" not in header.file_meta:  # an old file, without a preamble
        header.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian
    try:
        frames = list(iter_pixels(header, decoding_plugin=plugin_for(header.file_meta.TransferSyntaxUID)))
    except (ValueError, RuntimeError, AttributeError):
        raise InputError(f"the pixels of {file.path.name} are cut short, or cannot be decoded.") from None
    header.pop("PixelData", None)  # or the series would be held twice
    return frames


def read_series(series: Series, slices: list[Slice], affine: np.ndarray) -> StoredVolume:
    first = slices[0].header
    for file in series:
        check_pixel_claim(file)
        if (file.header.Rows, file.header.Columns, file.header.get("SamplesPerPixel", 1)) != (
            first.Rows,
            first.Columns,
            1,
        ):
            raise InputError(f"{file.path.name} is in colour, or differs in size from the other slices.")
    if len({"RescaleSlope" in each.header and "RescaleIntercept" in each.header for each in slices}) > 1:
        raise InputError("some of its slices give the scale of their values, and others do not.")
    check_limit("samples", len(slices) * first.Rows * first.Columns, "it")

    voxels = np.empty((len(slices), first.Rows, first.Columns), np.float32)
    layer_of = {(each.path, each.frame): layer for layer, each in enumerate(slices)}
    for file in series:
        frames = _frames_in(file)
        if (file.path, len(frames)) in layer_of or (file.path, len(frames) - 1) not in layer_of:
            raise InputError(f"{file.path.name} does not hold as many frames as it describes.")
        for frame, stored in enumerate(frames):
            layer = layer_of[file.path, frame]
            header = slices[layer].header
            voxels[layer] = stored * float(header.get("RescaleSlope") or 1) + float(header.get("RescaleIntercept") or 0)
    first_number, last_number = (
        (each.header.get("InstanceNumber") or 0, each.frame) for each in (slices[0], slices[-1])
    )
    return StoredVolume(
        voxels,
        affine,
        modality=modality_of(first),
        frame=str(first.get("FrameOfReferenceUID") or ""),
        kind="dicom",
        is_numbered_backwards=first_number > last_number,
    )
