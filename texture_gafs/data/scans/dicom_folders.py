"""What the DICOM files of a folder are: the slices of which series, or outlines drawn on which."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import pydicom
from pydicom import uid

from texture_gafs.data.files.folders import files_below
from texture_gafs.data.scans.names import is_dicom
from texture_gafs.data.scans.payload import check_deflated_dicom
from texture_gafs.data.scans.stored import Structure
from texture_gafs.data.scans.structures import matching
from texture_gafs.errors import InputError, listed

_LABEL_MAP_STORAGE = "1.2.840.10008.5.1.4.1.1.66.7"
_OUTLINE_CLASSES = (uid.RTStructureSetStorage, uid.SegmentationStorage, _LABEL_MAP_STORAGE)
_POSITIONS = ("ImagePositionPatient", "PerFrameFunctionalGroupsSequence")
_REFERENCES = ("ReferencedFrameOfReferenceSequence", "ReferencedSeriesSequence")
_MODALITIES = {"CT": "ct", "MR": "mr", "PT": "pet", "NM": "other", "US": "other"}
_SPECTRAL_UNITS = ("MGML", "Z_EFF", "ED", "EDW", "HU_MOD", "PCT")  # of CT that is not in Hounsfield units
_NO_VOLUME = ("POINT", "OPEN_PLANAR", "OPEN_NONPLANAR")


class DicomFile(NamedTuple):
    """Pixels are read from the file only when `header` is asked for them."""

    path: Path
    header: Any


Series = list[DicomFile]


def dicom_files(path: Path) -> Iterable[DicomFile]:
    """Without DICOMDIR and its like, which only list the others."""
    for file in files_below(path) if path.is_dir() else [path]:
        if not is_dicom(file):
            continue
        check_deflated_dicom(file)
        header = pydicom.dcmread(file, defer_size="16 KB", force=True)
        if "SOPClassUID" in header:
            yield DicomFile(file, header)
        elif "DirectoryRecordSequence" not in header:
            raise InputError(f"{file.name} is damaged.")


def is_outline(file: DicomFile) -> bool:
    return file.header.SOPClassUID in _OUTLINE_CLASSES


def is_slice(file: DicomFile) -> bool:
    """No outline, dose, report or localiser. A class that is not known may be a vendor's own, or damaged."""
    kind = uid.UID(str(file.header.SOPClassUID))
    is_image = "Image" in kind.name or (not kind.keyword and "Rows" in file.header)
    return is_image and not is_outline(file) and "LOCALIZER" not in (file.header.get("ImageType") or ())


def modality_of(header: Any) -> str:
    if header.get("RescaleType") in _SPECTRAL_UNITS:
        return "other"
    return _MODALITIES.get(str(header.get("Modality")), "")


def series_in(path: Path, modality: str | None) -> list[Series]:
    """Those of the modality, if there are any. Screenshots, such as dose reports, are passed over."""
    by_uid = defaultdict(list)
    for file in filter(is_slice, dicom_files(path)):
        by_uid[str(file.header.get("SeriesInstanceUID"))].append(file)
    placed = [own for own in by_uid.values() if any(name in file.header for file in own for name in _POSITIONS)]
    acquired = [own for own in placed if own[0].header.SOPClassUID != uid.SecondaryCaptureImageStorage]
    if not placed:
        raise InputError("it holds no DICOM slices that give their positions.")
    return [own for own in acquired if modality_of(own[0].header) == modality] or acquired or placed


def outlines_in(paths: Iterable[Path]) -> list[DicomFile]:
    found = [file for path in paths for file in dicom_files(path) if is_outline(file)]
    if not found:
        raise InputError("an outline in DICOM must be a structure set (RTSTRUCT) or a segmentation (SEG).")
    return found


def structures_in(header: Any) -> list[Structure]:
    """Without points and lines, and without a label map's background. `layer` is a structure set's own number."""
    if "SegmentSequence" in header:
        return [
            Structure(str(each.get("SegmentLabel") or ""), each.SegmentNumber)
            for each in header.SegmentSequence
            if each.SegmentNumber not in (0, header.get("PixelPaddingValue"))
        ]
    marks = {
        each.ReferencedROINumber
        for each in header.ROIContourSequence
        if each.get("ContourSequence") and each.ContourSequence[0].get("ContourGeometricType") in _NO_VOLUME
        if all(contour.get("ContourGeometricType") in _NO_VOLUME for contour in each.ContourSequence)
    }
    drawn = {each.ReferencedROINumber for each in header.ROIContourSequence if each.get("ContourSequence")}
    return [
        Structure(str(each.get("ROIName") or ""), layer=each.ROINumber, is_empty=each.ROINumber not in drawn)
        for each in header.StructureSetROISequence
        if each.ROINumber not in marks
    ]


def series_drawn_on(outline: DicomFile) -> set[str]:
    items = [item for name in _REFERENCES for item in outline.header.get(name) or ()]
    studies = [study for item in items for study in item.get("RTReferencedStudySequence") or ()]
    items += [series for study in studies for series in study.get("RTReferencedSeriesSequence") or ()]
    return {str(item.SeriesInstanceUID) for item in items if item.get("SeriesInstanceUID")}


def _frames_of(outline: DicomFile) -> set[str]:
    regions = outline.header.get("StructureSetROISequence", ())
    frames = [
        outline.header.get("FrameOfReferenceUID"),
        *(each.get("ReferencedFrameOfReferenceUID") for each in regions),
    ]
    return {str(frame) for frame in frames if frame}


def _closeness(series: Series | None, outline: DicomFile) -> int:
    """2 if the outline was drawn on the series, and 1 if it only shares its space."""
    if series is None:
        return 0
    if str(series[0].header.get("SeriesInstanceUID")) in series_drawn_on(outline):
        return 2
    return int(str(series[0].header.get("FrameOfReferenceUID")) in _frames_of(outline))


def may_be_drawn_on(series: Series, outline: DicomFile) -> bool:
    return _closeness(series, outline) == 2 or not series_drawn_on(outline)


def only_series(all_series: list[Series]) -> Series:
    if len(all_series) > 1:
        examples = listed([own[0].path for own in all_series], 4)
        modalities = sorted({modality_of(own[0].header) for own in all_series} - {"", "other"})
        remedy = f", or give --modality {' or '.join(modalities)}" if len(modalities) > 1 else ""
        raise InputError(
            f"it mixes {len(all_series)} DICOM series, those of {examples}. Name the folder of one{remedy}."
        )
    return all_series[0]


def series_of(all_series: list[Series], outlines: list[DicomFile]) -> Series:
    """The one that the outlines belong to."""
    closeness = [max(_closeness(series, outline) for outline in outlines) for series in all_series]
    return only_series([series for series, own in zip(all_series, closeness, strict=True) if own == max(closeness)])


def outline_of(series: Series | None, outlines: list[DicomFile], roi: str | None) -> DicomFile:
    """The one that belongs to the series and has the structure. `series` is None if the scan is not in DICOM."""
    closeness = [_closeness(series, outline) for outline in outlines]
    closest = [outline for outline, own in zip(outlines, closeness, strict=True) if own == max(closeness)]
    found = [each for each in closest if matching(structures_in(each.header), roi)] or closest
    if len(found) > 1:
        raise InputError(
            f"it holds {len(found)} files of outlines. Name one: {listed([each.path for each in found], 4)}."
        )
    return found[0]


def check_same_patient(series: Series, outline: DicomFile) -> None:
    """An outline that names the series is its own, even if the two were given different pseudonyms."""
    ids = [str(file.header.get("PatientID") or "").strip() for file in (series[0], outline)]
    if all(ids) and ids[0] != ids[1] and _closeness(series, outline) < 2:
        raise InputError("the outline was drawn on the scan of another patient.")
