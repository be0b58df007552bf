"""A scan's file with its outline's, read when asked for."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from texture_gafs.errors import InputError, listed
from texture_gafs.io.paths import FilePath, as_path
from texture_gafs.io.scans.names import (
    has_suffix,
    is_dicom,
    is_medical,
    is_stack,
    names_an_outline,
    outline_among,
    volumes_in,
)
from texture_gafs.io.scans.volumes import read_volume
from texture_gafs.volume import Scan, Volume, bounding_box

_MOST_LABELS = 255
_MOST_SHEAR = 0.02  # the cosine between two axes


@contextmanager
def _naming(what: object) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except ImportError as error:
        raise InputError(f"Reading {what} needs more: pip install 'texture-gafs[medical]'.") from error
    except InputError as error:
        raise InputError(f"Cannot use {what}: {error}") from error
    except Exception as error:  # each reader has exceptions of its own
        reason = " ".join(str(error).split()).rstrip(".")
        raise InputError(f"Cannot use {what}: it is damaged, cut short or of an unknown kind ({reason}).") from error


def _is_in_dicom(path: Path) -> bool:
    return path.is_dir() or has_suffix(path, (".dcm",)) or is_dicom(path)


def _read_image(path: Path) -> Volume:
    if _is_in_dicom(path):
        from texture_gafs.io.scans.dicom import read_series

        image = read_series(path)
    else:
        image = read_volume(path)
    if image.voxels.dtype.kind not in "buif":
        raise InputError("its voxels must be single real numbers.")
    if not (np.isfinite(image.affine).all() and image.spacing.all()):
        raise InputError("it gives no size for its voxels.")
    directions = image.affine[:3, :3] / image.spacing
    if np.abs(directions.T @ directions - np.eye(3)).max() > _MOST_SHEAR:
        raise InputError("its axes are not at right angles, as after a gantry tilt. Resample it to a square grid.")
    return image


def _outline_of(labels: Volume, roi: str | None) -> Volume:
    """Cropped to its bounding box. Values between 0 and 1 are shares of a voxel."""
    box = bounding_box(labels.voxels) if labels.intercept == 0 else tuple(map(slice, (0, 0, 0), labels.voxels.shape))
    labels = labels.cropped(box)
    values = labels.voxels if (labels.slope, labels.intercept) == (1, 0) else labels.values(()).round(3)
    mask = values >= 0.5
    inside = values[mask]
    if roi is not None and roi.isdigit():
        mask = values == int(roi)
    elif inside.size and inside.max() > max(inside.min(), 1):
        if len(np.unique(inside)) > _MOST_LABELS:
            raise InputError("it has too many values for an outline. Were the scan and the outline swapped?")
        raise InputError(f"choose one of its labels with --roi: {listed([f'{each:g}' for each in np.unique(inside)])}.")
    if not mask.any():
        raise InputError("the outline is empty." if not inside.size else f"no voxel has the label {roi}.")
    return Volume(mask, labels.affine, is_placed=labels.is_placed)


@dataclass(frozen=True)
class ScanFile:
    image: Path
    outline: Path
    roi: str | None = None

    def __str__(self) -> str:
        return str(self.image)

    def __reduce__(self) -> tuple[type, tuple[Path, Path, str | None]]:
        """A Dask worker opens the files itself, and may have another working folder."""
        return ScanFile, (self.image.absolute(), self.outline.absolute(), self.roi)

    def _with_structure(self) -> tuple[Volume, Volume]:
        with _naming(self.image):
            image = _read_image(self.image)
        with _naming(self.outline):
            from texture_gafs.io.scans.dicom import read_structure

            return image, read_structure(self.outline, self.roi, image)

    def _with_labels(self) -> tuple[Volume, Volume]:
        with _naming(self.outline):
            labels = read_volume(self.outline)
            outline = _outline_of(labels, self.roi)
        shape = labels.voxels.shape
        within_labels = np.linalg.solve(labels.affine, outline.affine)
        del labels  # so that only one whole volume is held at a time
        with _naming(self.image):
            image = _read_image(self.image)
        if image.is_placed and outline.is_placed:
            return image, outline
        if image.voxels.shape != shape:
            raise InputError(
                f"{self.outline} has the shape {shape}, and {self.image} has {image.voxels.shape}. "
                "They must be equal, as one of the files does not say where it lies."
            )
        return image, replace(outline, affine=image.affine @ within_labels)

    def open(self) -> Scan:
        image, outline = self._with_structure() if _is_in_dicom(self.outline) else self._with_labels()
        with _naming(f"{self.image} with {self.outline}"):
            return Scan.of(image, outline)


def are_scans(paths: list[Path], masks: FilePath | None) -> bool:
    """Told by the first path and the masks, so that a stray DICOM file among pictures is only that."""
    if masks is None:
        return bool(paths) and all(map(is_medical, paths))
    return is_medical(Path(masks)) or is_stack(Path(masks))


def scan_files(paths: list[Path], masks: FilePath | None, roi: str | None) -> list[ScanFile]:
    """`masks` is one outline for all, or a folder of outlines that are named as the scans."""
    if masks is None:
        raise InputError(f"{listed(paths, 1)} is a scan, so give its outline with --masks.")
    place = as_path(masks)
    outlines = volumes_in(place)
    found = [(image, path) for path in paths for image in volumes_in(path)]
    images = [(image, path) for image, path in found if image == path or not names_an_outline(image.name)]
    if not images:
        raise InputError(f"There are no scans in {listed(paths)}.")
    if len(outlines) == 1 and (len(images) == 1 or outlines == [place]):
        return [ScanFile(image, outlines[0], roi) for image, _ in images]
    scans = {image.resolve() for image, _ in images}
    by_name = {str(file.relative_to(place)): file for file in outlines if file.resolve() not in scans}
    names = [image.name if image == path else str(image.relative_to(path)) for image, path in images]
    return [
        ScanFile(image, by_name[outline_among(list(by_name), name, place)], roi)
        for (image, _), name in zip(images, names, strict=True)
    ]
