"""From a scan's files to its features, with copies under other outlines and a picture if they are wanted."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from scipy import ndimage

from texture_gafs.datatypes.volume import Scan
from texture_gafs.errors import InputError
from texture_gafs.features.augmentation import AUGMENTATIONS, redrawn
from texture_gafs.features.scans.catalogue import compute, margin_for
from texture_gafs.features.scans.modality import candidate_modalities, sample_of
from texture_gafs.features.scans.morphology import SHAPE
from texture_gafs.features.scans.processing import Processing, ProcessingRequest
from texture_gafs.features.scans.region import Region, region_of
from texture_gafs.utils.parallel import one_blas_thread

_REDRAWING_MARGIN = 5  # voxels
_LABELS = (*range(9), 255)
_PICTURE_SIDE = 160
_PICTURE_MARGIN = 0.2  # of the outline's width
_OUTLINE_COLOUR = (255, 190, 0)


class ScanSource(Protocol):
    def open(self, modality: str | None = None) -> Scan: ...


Names = Sequence[str] | Callable[[Processing], Sequence[str]]  # they may depend on the modality


class ScanDescription(NamedTuple):
    """`values` has a row for the outline as it was drawn, and one for each copy.

    Attributes
    ----------
    volume : the outline's, in mm³
    excluded_share : of the outline's voxels, those that re-segmentation left out
    """

    names: Sequence[str]
    values: np.ndarray
    processing: Processing
    modalities: list[str]
    is_modality_stated: bool
    structure: str
    outline_name: str
    is_outline_resampled: bool
    volume: float
    excluded_share: float
    picture: np.ndarray | None = None


def picture_of(scan: Scan) -> np.ndarray:
    """The axial slice on which the outline is largest, as radiologists see it, with the outline drawn."""
    layer = int(scan.mask.sum(axis=(1, 2)).argmax())
    spacing = scan.image.spacing[1:]
    width = (spacing * scan.mask.shape[1:]).max() * (1 + 2 * _PICTURE_MARGIN)
    steps = width / _PICTURE_SIDE / spacing
    start = (np.array(scan.mask.shape[1:]) - 1 - steps * (_PICTURE_SIDE - 1)) / 2
    shape = (_PICTURE_SIDE, _PICTURE_SIDE)
    height = scan.corner[0] + layer
    plane = np.nan_to_num(scan.image.values((slice(height, height + 1),))[0])
    grey = ndimage.affine_transform(plane, np.diag(steps), start + scan.corner[1:], shape, order=1, mode="nearest")
    inside = (
        ndimage.affine_transform(scan.mask[layer], np.diag(steps), start, shape, float, order=1, mode="grid-constant")
        > 0.5
    )
    low, high = np.percentile(grey[inside] if inside.any() else grey, [2, 98])
    grey = 64 + 128 * (grey - low) / (high - low or 1)
    picture = np.dstack([grey.clip(0, 255).astype(np.uint8)] * 3)
    picture[ndimage.binary_dilation(inside, iterations=2) & ~inside] = _OUTLINE_COLOUR
    return picture


def _copies(region: Region, seed: Sequence[int]) -> list[Region]:
    rng = np.random.default_rng(seed)
    outlines = [redrawn(region.outline, rng.uniform(*span), rng) for span in AUGMENTATIONS["outline"]]
    return list(map(region.with_outline, outlines))


def _check_is_no_outline(scan: Scan) -> None:
    """A volume of labels is 0 for the most part, and otherwise 255 or a small whole number."""
    box = tuple(map(slice, scan.corner, scan.corner + scan.mask.shape))
    inside = scan.image.values(box)[scan.mask]
    if not np.isin(inside, _LABELS).all():
        return
    values = sample_of(scan.image)
    if np.mean(values == 0) > 0.5 and np.isin(values, _LABELS).all():
        raise InputError("it holds only labels, so it is an outline and not a scan.")


def _description(
    scan: Scan, names: Names, processing: Processing | ProcessingRequest, redrawing_seed: Sequence[int] | None
) -> ScanDescription:
    modalities = []
    if isinstance(processing, ProcessingRequest):
        modalities = [processing.modality] if processing.modality else candidate_modalities(scan)
        processing = processing.settled(modalities[0], processing.spacing_for(scan.image))
    names = names(processing) if callable(names) else names
    spacing = processing.spacing or scan.image.spacing.max()
    margin = margin_for(names, spacing) + (0 if redrawing_seed is None else _REDRAWING_MARGIN * spacing)
    if not set(names) <= set(SHAPE):
        _check_is_no_outline(scan)
    if processing.is_modality_given or not modalities:
        processing.check_modality(scan)
    scan = processing.in_unit(scan)
    with one_blas_thread:
        region = region_of(scan, processing, margin)
        versions = [region] if redrawing_seed is None else [region, *_copies(region, redrawing_seed)]
        values = np.array([compute(version, scan.image, names) for version in versions])
    return ScanDescription(
        names=names,
        values=values,
        processing=processing,
        modalities=modalities,
        is_modality_stated=bool(scan.image.modality) or processing.is_modality_given,
        structure=scan.structure,
        outline_name=scan.outline_name,
        is_outline_resampled=scan.is_outline_resampled,
        volume=scan.volume,
        excluded_share=(region.original or region).excluded_share,
    )


def describe_scan(
    source: ScanSource,
    names: Names,
    processing: Processing | ProcessingRequest,
    redrawing_seed: Sequence[int] | None = None,
    with_picture: bool = False,
) -> ScanDescription:
    scan = source.open(processing.modality)
    try:
        description = _description(scan, names, processing, redrawing_seed)
    except InputError as error:
        raise InputError(f"Cannot use {source}: {error}") from None
    return description._replace(picture=picture_of(scan)) if with_picture else description
