"""Read a DICOM series, and the outlines of a structure set (RTSTRUCT)."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pydicom
from pydicom.pixels import pixel_array
from skimage.draw import polygon

from texture_gafs.errors import InputError, listed
from texture_gafs.io.folders import files_below
from texture_gafs.io.limits import check_limit
from texture_gafs.io.scans.names import has_suffix, is_dicom
from texture_gafs.volume import Volume

_UNEVEN = 0.1  # of the usual gap between slices
_IN_PLANE = 0.1  # in voxels
_FRAME_GROUPS = (
    "PlanePositionSequence",
    "PlaneOrientationSequence",
    "PixelMeasuresSequence",
    "PixelValueTransformationSequence",
)


class _Slice(NamedTuple):
    path: Path
    frame: int
    header: Any


def _headers(path: Path) -> dict[Path, Any]:
    files = files_below(path) if path.is_dir() else [path]
    return {
        file: pydicom.dcmread(file, stop_before_pixels=True, force=True)
        for file in files
        if has_suffix(file, (".dcm",)) or is_dicom(file)
    }


def _slices_of(path: Path, header: Any) -> list[_Slice]:
    """An enhanced file holds many frames, each with its own position and scale."""
    if "PerFrameFunctionalGroupsSequence" not in header:
        return [_Slice(path, 0, header)]
    slices = []
    for number, own in enumerate(header.PerFrameFunctionalGroupsSequence):
        merged = pydicom.Dataset(dict(header.items()))
        for groups in (*header.get("SharedFunctionalGroupsSequence", ()), own):
            for name in _FRAME_GROUPS:
                merged.update(groups.get(name, [{}])[0])
        slices.append(_Slice(path, number, merged))
    return slices


def _image_slices(path: Path) -> list[_Slice]:
    slices = []
    for file, header in _headers(path).items():
        if "SOPClassUID" not in header and file.name.upper() != "DICOMDIR":
            raise InputError(f"{file.name} is damaged.")
        if "Image" in header.get("SOPClassUID", pydicom.uid.UID("")).name and "LOCALIZER" not in header.get(
            "ImageType", ()
        ):
            slices += _slices_of(file, header)
    if not slices or any("ImagePositionPatient" not in each.header for each in slices):
        raise InputError("it holds no DICOM slices, or one that does not give its position.")
    n_series = len({each.header.get("SeriesInstanceUID") for each in slices})
    if n_series > 1:
        raise InputError(f"it mixes {n_series} DICOM series. Give each a folder of its own.")
    return slices


def read_series(path: Path) -> Volume:
    """The slices are ordered by their positions, whatever their names and numbers."""
    slices = _image_slices(path)
    first = slices[0].header
    geometry = np.array([[*each.header.ImageOrientationPatient, *each.header.PixelSpacing] for each in slices], float)
    if np.ptp(geometry, axis=0).max() > 1e-3:
        raise InputError("its slices differ in orientation or in pixel spacing.")
    across, down, (row_spacing, column_spacing) = np.split(np.median(geometry, axis=0), [3, 6])
    normal = np.cross(across, down)
    slices.sort(key=lambda each: normal @ np.array(each.header.ImagePositionPatient, float))
    positions = np.array([each.header.ImagePositionPatient for each in slices], float)
    gaps = np.diff(positions @ normal)
    step = normal * float(first.get("SliceThickness") or 1)
    if len(gaps):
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

    check_limit("samples", len(slices) * first.Rows * first.Columns, "it")
    voxels = np.empty((len(slices), first.Rows, first.Columns), np.float32)
    for plane, (file, frame, header) in zip(voxels, slices, strict=True):
        try:
            stored = pixel_array(file, index=frame)
        except (ValueError, RuntimeError, AttributeError) as error:
            cause = " ".join(str(error).split()).rstrip(".")
            raise InputError(f"the pixels of {file.name} are cut short, or cannot be decoded ({cause}).") from error
        plane[:] = stored * float(header.get("RescaleSlope") or 1) + float(header.get("RescaleIntercept") or 0)
    affine = np.eye(4)
    affine[:3] = np.column_stack([step, down * row_spacing, across * column_spacing, positions[0]])
    return Volume(voxels, affine, modality=first.get("Modality", ""), frame=first.get("FrameOfReferenceUID", ""))


def _chosen(structures: Any, roi: str | None) -> Any:
    """By its whole name, or else by the start of it."""
    drawn = {each.ReferencedROINumber for each in structures.ROIContourSequence if each.get("ContourSequence")}
    regions = [each for each in structures.StructureSetROISequence if each.ROINumber in drawn]
    wanted = (roi or "").casefold()
    found = [each for each in regions if each.ROIName.casefold() == wanted]
    found = found or [each for each in regions if each.ROIName.casefold().startswith(wanted)]
    if len(found) != 1:
        names = listed([each.ROIName for each in regions], 30) or "none"
        raise InputError(f"choose one of its outlines with --roi{'' if roi is None else f', not {roi!r}'}: {names}.")
    return found[0]


def read_structure(path: Path, roi: str | None, image: Volume) -> Volume:
    """The voxels whose centres lie inside an odd number of contours, so that one inside another is a hole."""
    sets = [header for header in _headers(path).values() if header.get("Modality") == "RTSTRUCT"]
    if len(sets) != 1:
        raise InputError(f"an outline in DICOM must be one structure set (RTSTRUCT), but it holds {len(sets)}.")
    region = _chosen(sets[0], roi)
    drawn = next(each for each in sets[0].ROIContourSequence if each.ReferencedROINumber == region.ROINumber)
    to_indices = np.linalg.inv(image.affine)
    contours = [
        np.array(each.ContourData, float).reshape(-1, 3) @ to_indices[:3, :3].T + to_indices[:3, 3]
        for each in drawn.ContourSequence
        if each.ContourGeometricType.startswith("CLOSED")
    ]
    if not contours:
        raise InputError(f"{region.ROIName} has no closed contour.")
    extents = np.max([np.ptp(points, axis=0) for points in contours], axis=0)
    if extents.min() > _IN_PLANE:
        raise InputError("its contours are not parallel to the image's slices. Save the outline as a label volume.")
    axes = np.roll(range(3), -int(extents.argmin()))
    contours = [points[:, axes] for points in contours]

    # Contours that were drawn on another series keep the spacing of its slices.
    heights = np.unique([points[:, 0].mean().round(2) for points in contours])
    is_on_slices = len(heights) == 1 or np.abs(heights - np.rint(heights)).max() < _IN_PLANE
    gap = 1.0 if is_on_slices else np.ptp(heights) / np.rint(np.ptp(heights) / np.median(np.diff(heights)))
    corner = np.floor(np.concatenate(contours).min(axis=0))
    corner[0] = np.rint(heights[0]) if is_on_slices else heights[0]
    scales = np.array([gap, 1, 1])
    contours = [(points - corner) / scales for points in contours]
    shape = np.ceil(np.concatenate(contours).max(axis=0)).astype(int) + 1
    check_limit("samples", int(shape.prod()), "it")
    mask = np.zeros(shape, bool)
    for points in contours:
        mask[round(points[0, 0])][polygon(points[:, 1], points[:, 2], mask.shape[1:])] ^= True
    affine = image.affine[:, [*axes, 3]]
    affine[:, 3] = affine @ [*corner, 1]
    affine[:, 0] *= gap
    return Volume(mask, affine, frame=region.get("ReferencedFrameOfReferenceUID", ""))
