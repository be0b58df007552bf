"""Where a volume of labels lies on its scan: by their positions, voxel for voxel, or in doubt, which is refused."""

from itertools import product

import numpy as np

from texture_gafs.data.scans.stored import REVERSED, StoredVolume
from texture_gafs.datatypes.volume import SAME_PLACE
from texture_gafs.errors import InputError

Affines = tuple[np.ndarray, np.ndarray]  # the scan's, and the labels'
_TWO_FORMS = "a qform and an sform disagree, so the outline could lie in two places. Save the file with one of them."
_REMEDY = "Save the outline with the header of its scan."


def _corners(shape: tuple[int, ...], affine: np.ndarray) -> np.ndarray:
    """Of the whole block of voxels."""
    return np.array(list(product(*((-0.5, length - 0.5) for length in shape), [1]))) @ affine.T


def _on_scan(labels: StoredVolume, affines: Affines) -> np.ndarray:
    """The corners of the labels, in the scan's indices."""
    return _corners(labels.shape, np.linalg.solve(*affines))


def _covers(image: StoredVolume, labels: StoredVolume, affines: Affines, tolerance: float) -> bool:
    gaps = _on_scan(labels, affines)[:, None] - _corners(image.shape, np.eye(4))
    return bool(np.abs(gaps).max(axis=2).min(axis=1).max() < tolerance)


def _has_default_place(volume: StoredVolume) -> bool:
    """As nibabel and SimpleITK leave an array whose header nobody filled in: at the origin, along the axes."""
    if volume.kind != "volume":
        return False
    signs = np.sign(volume.affine[:3, REVERSED])
    return any(np.array_equal(signs, np.eye(3, 4) * [[side], [side], [1]]) for side in (1, -1))


def _agree(labels: StoredVolume, one: Affines, other: Affines) -> bool:
    """To half a voxel, since a qform is rounded far more coarsely than an sform."""
    return bool(np.abs(_on_scan(labels, one) - _on_scan(labels, other)).max() < 0.5)


def check_has_one_place(image: StoredVolume) -> None:
    """As a scan must, to meet an outline in DICOM."""
    if not image.is_placed:
        raise InputError("the scan does not say where it lies, so an outline in DICOM cannot be put on it.")
    qform = image.other_affine
    if qform is not None and not _agree(image, (image.affine, image.affine), (image.affine, qform)):
        raise InputError(_TWO_FORMS)


def _by_position(image: StoredVolume, labels: StoredVolume) -> Affines:
    """nibabel follows a NIfTI file's sform, and SimpleITK its qform. Where they differ, the outline must tell."""
    first = (image.affine, labels.affine)
    image_qform = image.affine if image.other_affine is None else image.other_affine
    labels_qform = labels.affine if labels.other_affine is None else labels.other_affine
    second = (image_qform, labels_qform)
    if _agree(labels, first, second):
        return first
    for affines in (first, second):
        if _covers(image, labels, affines, 0.5):
            return affines
    raise InputError(_TWO_FORMS)


def _voxel_for_voxel(image: StoredVolume, labels: StoredVolume) -> Affines:
    kinds = {image.kind, labels.kind}
    fits_as_stored = image.shape == labels.shape
    fits_reversed = image.shape == labels.shape[::-1] and "dicom" not in kinds
    if kinds == {"dicom", "volume"} or image.is_numbered_backwards:
        raise InputError(f"the outline does not say where it lies, and could fit the slices in two ways. {_REMEDY}")
    if not (fits_as_stored or fits_reversed):
        raise InputError(
            f"the outline has the shape {labels.shape}, and the scan has {image.shape}. "
            f"They must be equal, as one of the files does not say where it lies. {_REMEDY}"
        )
    if fits_as_stored and fits_reversed and kinds == {"array", "volume"}:
        raise InputError(f"the array could be x × y × z or z × y × x, as two of its sides are equal. {_REMEDY}")
    order = [0, 1, 2, 3] if fits_as_stored else REVERSED
    scan_states_nothing = (not image.is_placed or _has_default_place(image)) and (image.spacing == 1).all()
    if scan_states_nothing and not (labels.spacing == 1).all():
        return labels.affine[:, order], labels.affine
    return image.affine, image.affine[:, order]


def common_affines(image: StoredVolume, labels: StoredVolume) -> Affines:
    """Those under which the two meet."""
    if not (image.is_placed and labels.is_placed):
        return _voxel_for_voxel(image, labels)
    as_stated = (image.affine, labels.affine)
    is_same_grid = np.abs(_on_scan(labels, as_stated) - _corners(labels.shape, np.eye(4))).max() < SAME_PLACE
    if is_same_grid and image.shape != labels.shape and sorted(image.shape) == sorted(labels.shape):
        raise InputError(
            f"the outline has the header of the scan, but the shape {labels.shape} for {image.shape}. "
            "Were its axes swapped when it was saved?"
        )
    has_equal_shapes = image.shape in (labels.shape, labels.shape[::-1])
    may_have_lost_place = _has_default_place(labels) or (_has_default_place(image) and has_equal_shapes)
    if not may_have_lost_place or (is_same_grid and has_equal_shapes):
        return _by_position(image, labels)
    # Resampling keeps a scan's field of view, to within a voxel of the coarser grid.
    coarser_voxel = max(1, labels.spacing.max() / image.spacing.min())
    if _covers(image, labels, as_stated, SAME_PLACE if has_equal_shapes else coarser_voxel):
        return as_stated
    return _voxel_for_voxel(image, labels)
