"""Read a segment of a DICOM segmentation (SEG), through highdicom."""

import math
from dataclasses import replace

import highdicom
import numpy as np
from pydicom.uid import RLELossless

from texture_gafs.data.files.limits import check_limit
from texture_gafs.data.scans.dicom import check_pixel_claim
from texture_gafs.data.scans.dicom_folders import DicomFile
from texture_gafs.data.scans.stored import Structure
from texture_gafs.data.scans.structures import check_filled
from texture_gafs.datatypes.volume import MISFIT, Volume, bounding_box
from texture_gafs.errors import InputError

_UNEVEN = 0.1  # of the gap between frames
_WIDEST_SPACING = 1.75  # in thicknesses: MR leaves a gap between its slices
_MOST_EXTENT = 10  # times the scan's


def _with_empty_frames(outline: Volume, thickness: float) -> Volume:
    """A file leaves them out. Unless it states its spacing, highdicom takes the least gap for it, or a millimetre."""
    n_steps = outline.spacing[0] / thickness if len(outline.voxels) > 1 else 1
    if len(outline.voxels) > 1 and n_steps < _WIDEST_SPACING:
        return outline
    step = round(n_steps)
    if abs(n_steps - step) > _UNEVEN:
        raise InputError("its frames lie further apart than they are thick, and it does not state their spacing.")
    shape = ((len(outline.voxels) - 1) * step + 1, *outline.voxels.shape[1:])
    check_limit("samples", math.prod(shape), "it")
    mask = np.zeros(shape, bool)
    mask[::step] = outline.voxels
    return replace(outline, voxels=mask, affine=outline.affine * [thickness / outline.spacing[0], 1, 1, 1])


def read_segment(file: DicomFile, structure: Structure, image: Volume) -> Volume:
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
    if max(geometry.physical_extent) > _MOST_EXTENT * max(image.spacing * image.voxels.shape):
        raise InputError(f"it lies far off the image. {MISFIT}")
    assert structure.number is not None
    volume = segmentation.get_volume(segment_numbers=[int(structure.number)], rtol=_UNEVEN)
    mask = volume.array[..., 0] >= 0.5
    check_filled(mask, structure)
    outline = Volume(mask, volume.affine, frame=str(file.header.get("FrameOfReferenceUID") or ""))
    measures = (file.header.SharedFunctionalGroupsSequence[0].get("PixelMeasuresSequence") or [{}])[0]
    if measures.get("SliceThickness") and not measures.get("SpacingBetweenSlices"):
        outline = _with_empty_frames(outline, float(measures.get("SliceThickness", 1)))
    return outline.cropped(bounding_box(outline.voxels))
