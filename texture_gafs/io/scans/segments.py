"""Read a segment of a DICOM segmentation (SEG), through highdicom."""

import math

import highdicom
from pydicom.uid import RLELossless

from texture_gafs.errors import InputError
from texture_gafs.io.limits import check_limit
from texture_gafs.io.scans.dicom import check_pixel_claim
from texture_gafs.io.scans.dicom_folders import DicomFile
from texture_gafs.io.scans.stored import Structure
from texture_gafs.io.scans.structures import check_filled
from texture_gafs.volume import Volume, bounding_box

_UNEVEN = 0.1  # of the gap between frames


def read_segment(file: DicomFile, structure: Structure) -> Volume:
    """A fractional segment holds the voxels that it fills by half or more."""
    check_pixel_claim(file)
    syntax = file.header.file_meta.TransferSyntaxUID
    if not syntax.is_little_endian or (syntax == RLELossless and file.header.BitsAllocated == 1):
        raise InputError("highdicom cannot read its encoding. Save it in little endian, without compression.")
    segmentation = highdicom.seg.segread(file.path)
    geometry = segmentation.get_volume_geometry(rtol=_UNEVEN)
    if geometry is None:
        raise InputError("its frames do not lie on one even grid.")
    check_limit("samples", math.prod(geometry.spatial_shape), "it")
    assert structure.number is not None
    volume = segmentation.get_volume(segment_numbers=[int(structure.number)], rtol=_UNEVEN)
    mask = volume.array[..., 0] >= 0.5
    check_filled(mask, structure)
    affine = volume.affine
    measures = (file.header.SharedFunctionalGroupsSequence[0].get("PixelMeasuresSequence") or [{}])[0]
    if len(mask) == 1 and not measures.get("SpacingBetweenSlices"):  # highdicom then assumes a millimetre
        affine[:3, 0] *= float(measures.get("SliceThickness") or 1) / volume.spacing[0]
    return Volume(mask, affine, frame=str(file.header.get("FrameOfReferenceUID") or "")).cropped(bounding_box(mask))
