"""Turn the contours of a structure set (RTSTRUCT) into voxels. Neither SimpleITK nor highdicom reads them."""

from itertools import pairwise
from typing import Any

import numpy as np
from skimage.draw import line

from texture_gafs.data.files.limits import check_limit
from texture_gafs.data.scans.stored import Structure
from texture_gafs.data.scans.structures import check_filled, title_of
from texture_gafs.datatypes.volume import MISFIT, Box, Volume, bounding_box
from texture_gafs.errors import InputError

_IN_PLANE = 0.1  # in voxels, or in gaps between contours
_ON_CENTRE = 0.01  # in voxels
_BEYOND_CHANCE = 8  # rows or columns with a vertex
_THICKEST_SLICE = 10.5  # mm
_REMEDY = "Save the outline as a label volume."


def fill(points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The pixels whose centres a polygon of rows and columns encloses.

    A centre on its edge counts on the top and left sides only, so the pixels have the polygon's area. scikit-image
    counts it on all sides, and tests every pixel against every edge.
    """
    starts = points.round(9)
    ends = np.roll(starts, -1, axis=0)
    first_rows = np.ceil(np.minimum(starts[:, 0], ends[:, 0])).astype(int)
    n_rows = np.ceil(np.maximum(starts[:, 0], ends[:, 0])).astype(int) - first_rows
    edges = np.repeat(np.arange(len(starts)), n_rows)
    rows = first_rows[edges] + np.arange(len(edges)) - (np.cumsum(n_rows) - n_rows)[edges]
    rises, runs = (ends - starts)[edges].T
    columns = starts[edges, 1] + (rows - starts[edges, 0]) * runs / rises
    crossings = np.zeros(shape, bool)
    np.logical_xor.at(crossings, (rows, np.ceil(columns.round(9)).astype(int)), True)
    return np.logical_xor.accumulate(crossings, axis=1)


def _filled_box(points: np.ndarray) -> tuple[Box, np.ndarray]:
    start = np.floor(points.min(axis=0)).astype(int)
    stop = np.ceil(points.max(axis=0)).astype(int) + 2
    return tuple(map(slice, start, stop)), fill(points - start, tuple(stop - start))


def _plane(contours: list[np.ndarray], shape: tuple[int, ...], is_traced: bool, is_exclusive: bool) -> np.ndarray:
    """A contour inside another is a hole. Contours that cross are joined, unless their type asks for exclusion."""
    mask = np.zeros(shape, bool)
    distinct = {points.tobytes(): points for points in contours}.values()
    for box, inside in sorted(map(_filled_box, distinct), key=lambda each: -np.count_nonzero(each[1])):
        is_hole = mask[box][inside].all()
        mask[box] = mask[box] ^ inside if is_hole or is_exclusive else mask[box] | inside
    if is_traced:
        for points in distinct:
            for start, end in pairwise(np.vstack([points, points[0]]).astype(int).tolist()):
                mask[line(*start, *end)] = True
    return mask


def _slab_thickness(heights: np.ndarray, planes: list[np.ndarray], slice_spacing: float, is_own: bool) -> float:
    """In the scan's slices. Contours of a thicker series, or of every other slice, stand for all that lies between."""
    is_on_slices = np.abs(heights - np.rint(heights)).max() < _IN_PLANE
    gaps = np.diff(np.rint(heights) if is_on_slices else heights)
    overlaps = np.array([(below & above).any() for below, above in pairwise(planes)], bool)
    is_thin = gaps.min(initial=np.inf) <= max(_THICKEST_SLICE / slice_spacing, 1)
    if not (is_thin and (overlaps.any() or not (is_on_slices and is_own))):
        if is_on_slices and is_own and not overlaps.any():
            return 1.0
        raise InputError(f"its contours are too few, or too far apart, to tell how thick each is. {_REMEDY}")
    n_steps = np.rint(gaps / np.median(gaps[gaps < 1.5 * gaps.min()]))
    thickness = gaps.sum() / n_steps.sum()
    is_uneven = np.abs(np.cumsum(gaps) / thickness - np.cumsum(n_steps)).max() > 2 * _IN_PLANE
    # One gap may part two lesions. Several short ones, or several lone contours, are slices that somebody skipped.
    is_apart = np.r_[True, n_steps > 1, True]
    is_stacked = np.r_[False, overlaps, False]
    n_alone = np.count_nonzero(is_apart[:-1] & is_apart[1:] & (is_stacked[:-1] | is_stacked[1:]))
    n_skips = np.count_nonzero((n_steps > 1) & overlaps & (gaps * slice_spacing <= _THICKEST_SLICE))
    if is_uneven or n_alone > 1 or n_skips > 1:
        raise InputError("its contours are unevenly spaced, so what lies between them is in doubt. Draw every slice.")
    return float(thickness)


def _skips_voxels(vertices: np.ndarray, is_own: bool) -> bool:
    """Whether all lie on a coarser lattice. The few of a rectangle may do so by chance."""
    places = [np.unique(np.rint(column).astype(int)) for column in vertices.T]
    return any(np.gcd.reduce(np.diff(own)) > 1 and (len(own) >= _BEYOND_CHANCE or not is_own) for own in places)


def _points_of(contour: Any) -> np.ndarray:
    """NumPy parses the numbers many times as fast as pydicom."""
    numbers = contour.get_item("ContourData").value
    return np.array(numbers.strip(b"\0 ").split(b"\\") if isinstance(numbers, bytes) else numbers, float).reshape(-1, 3)


def read_contours(header: Any, structure: Structure, image: Volume, is_own: bool) -> Volume:
    """On the image's grid within each slice. `is_own` is False if they are known to be drawn on another series."""
    drawn = [
        contour
        for each in header.ROIContourSequence
        if each.ReferencedROINumber == structure.layer
        for contour in each.get("ContourSequence") or ()
        if contour.ContourGeometricType.startswith("CLOSED") and contour.get_item("ContourData").value
    ]
    if not drawn:
        raise InputError(f"its structure {title_of(structure)} is empty.")
    to_indices = np.linalg.inv(image.affine)
    contours = [_points_of(each) @ to_indices[:3, :3].T + to_indices[:3, 3] for each in drawn]
    sides = np.array(image.voxels.shape)
    if not (np.abs(np.concatenate(contours) - sides / 2) < sides + 1).all():
        raise InputError(f"its contours lie far off the image. {MISFIT}")
    extents = np.max([np.ptp(points, axis=0) for points in contours], axis=0)
    if extents.min() > _IN_PLANE:
        raise InputError(f"its contours are not parallel to the image's slices. {_REMEDY}")
    axes = np.roll(range(3), -int(extents.round(2).argmin()))
    contours = sorted((points[:, axes] for points in contours), key=lambda points: points[:, 0].mean())

    # rt-utils and OpenCV trace a mask through the centres of its outermost voxels, which belong to it.
    in_plane = np.concatenate(contours)[:, 1:]
    is_traced = bool(np.abs(in_plane - np.rint(in_plane)).max() < _ON_CENTRE)
    if header.get("ManufacturerModelName") == "rt-utils" and (not is_traced or _skips_voxels(in_plane, is_own)):
        raise InputError(f"rt-utils traced it through the voxels of another scan, which hides its edge. {_REMEDY}")
    corner = np.floor(in_plane.min(axis=0))
    shape = tuple((np.ceil(in_plane.max(axis=0)) - corner + 2).astype(int))
    levels = np.array([points[:, 0].mean() for points in contours])
    starts = np.flatnonzero(np.diff(levels, prepend=-np.inf) * image.spacing[axes[0]] > _IN_PLANE * image.spacing.min())
    check_limit("samples", len(starts) * shape[0] * shape[1], "it")
    flat = [(np.rint(points[:, 1:]) if is_traced else points[:, 1:]) - corner for points in contours]
    is_exclusive = drawn[0].ContourGeometricType.endswith("XOR")
    planes = [_plane(flat[start:stop], shape, is_traced, is_exclusive) for start, stop in pairwise([*starts, None])]

    heights = levels[starts]
    thickness = _slab_thickness(heights, planes, image.spacing[axes[0]], is_own)
    layers = np.rint((heights - heights[0]) / thickness).astype(int)
    check_limit("samples", (layers[-1] + 1) * shape[0] * shape[1], "it")
    mask = np.zeros((layers[-1] + 1, *shape), bool)
    mask[layers] = planes
    check_filled(mask, structure)
    lowest = np.rint(heights[0]) if np.abs(heights - np.rint(heights)).max() < _IN_PLANE else heights[0]
    affine = image.affine[:, [*axes, 3]]
    affine[:, 3] = affine @ [lowest, *corner, 1]
    affine[:, 0] *= thickness
    region = next(each for each in header.StructureSetROISequence if each.ROINumber == structure.layer)
    outline = Volume(mask, affine, frame=str(region.get("ReferencedFrameOfReferenceUID") or ""))
    return outline.cropped(bounding_box(mask))
