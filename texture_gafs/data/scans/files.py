"""A scan's file with its outline's, read when asked for."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from texture_gafs.data.scans.names import is_dicom, modality_in, stem_of
from texture_gafs.data.scans.placing import check_has_one_place, common_affines
from texture_gafs.data.scans.privacy import in_own_words, reading, silent_readers
from texture_gafs.data.scans.stored import StoredVolume
from texture_gafs.data.scans.structures import chosen, labelled_voxels, title_of
from texture_gafs.data.scans.volumes import read_volume
from texture_gafs.datatypes.volume import Scan, Volume
from texture_gafs.errors import InputError

if TYPE_CHECKING:
    from texture_gafs.data.scans.dicom_folders import DicomFile, Series

_MOST_SHEAR = 0.02  # the cosine between two axes


def _is_in_dicom(path: Path) -> bool:
    return path.is_dir() or is_dicom(path)


def _check_voxels(volume: StoredVolume) -> None:
    if volume.voxels.dtype.kind not in "buif":
        raise InputError("its voxels must be single real numbers.")
    if not (np.isfinite(volume.affine).all() and volume.spacing.all()):
        raise InputError("it gives no size for its voxels.")


def _check_scan(image: StoredVolume) -> None:
    _check_voxels(image)
    if image.structures:
        raise InputError("it is a segmentation. Were the scan and the outline swapped?")
    directions = image.affine[:3, :3] / image.spacing
    if np.abs(directions.T @ directions - np.eye(3)).max() > _MOST_SHEAR:
        raise InputError("its axes are not at right angles, as after a gantry tilt. Resample it to a square grid.")


@dataclass(frozen=True)
class _Image:
    """`series` is None for a scan that is not in DICOM."""

    volume: StoredVolume
    series: "Series | None" = None
    in_suv: Callable[[], Volume] | None = None


@dataclass(frozen=True)
class ScanFile:
    """`column` is that of a manifest. `problem` says why there is nothing to read, under --skip-bad.

    `more_outlines` are other DICOM files of the scan's, any of which may hold the structure.
    """

    image: Path
    outline: Path
    roi: str | None = None
    column: str = ""
    problem: str = ""
    more_outlines: tuple[Path, ...] = ()

    def __str__(self) -> str:
        return str(self.image)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        """A Dask worker opens the files itself, and may have another working folder."""
        more = tuple(path.absolute() for path in self.more_outlines)
        return ScanFile, (self.image.absolute(), self.outline.absolute(), self.roi, self.column, self.problem, more)

    def _in_suv(self, volume: StoredVolume, headers: list[Any]) -> Volume:
        from texture_gafs.data.scans.suv import in_suv

        with in_own_words():
            return in_suv(volume, headers).upright()

    def _read_dicom(self, outlines: "list[DicomFile]", modality: str | None) -> _Image:
        from texture_gafs.data.scans.dicom import ordered_slices, read_series
        from texture_gafs.data.scans.dicom_folders import only_series, series_in, series_of

        all_series = series_in(self.image, modality)
        series = series_of(all_series, outlines) if outlines else only_series(all_series)
        slices, affine = ordered_slices(series)
        volume = read_series(series, slices, affine)
        if volume.modality != "pet":
            return _Image(volume, series)
        return _Image(volume, series, partial(self._in_suv, volume, [each.header for each in slices]))

    def _read_image(self, outlines: "list[DicomFile]", modality: str | None) -> _Image:
        """Of several series in a folder, it is the one of the modality that the outlines were drawn on."""
        with reading(self.image):
            image = (
                self._read_dicom(outlines, modality) if _is_in_dicom(self.image) else _Image(read_volume(self.image))
            )
            _check_scan(image.volume)
        return image

    def _with_dicom_outline(self, modality: str | None) -> tuple[_Image, Volume, str]:
        with reading(self.outline):
            from texture_gafs.data.scans import dicom_folders

            outlines = dicom_folders.outlines_in([self.outline, *self.more_outlines])
        image = self._read_image(outlines, modality)
        with reading(f"{self.image} with {self.outline}"):
            file = dicom_folders.outline_of(image.series, outlines, self.roi)
            check_has_one_place(image.volume)
            is_own = True
            if image.series is not None:
                dicom_folders.check_same_patient(image.series, file)
                is_own = dicom_folders.may_be_drawn_on(image.series, file)
        with reading(file.path):
            structure = chosen(dicom_folders.structures_in(file.header), self.roi)
            if "SegmentSequence" in file.header:
                from texture_gafs.data.scans.segments import read_segment

                return image, read_segment(file, structure, image.volume), title_of(structure)
            from texture_gafs.data.scans.contours import read_contours

            return image, read_contours(file.header, structure, image.volume, is_own), title_of(structure)

    def _with_labels(self, modality: str | None) -> tuple[_Image, Volume, str]:
        with reading(self.outline):
            labels = read_volume(self.outline)
            _check_voxels(labels)
            mask, box, name = labelled_voxels(labels, self.roi)
        labels = replace(labels, voxels=np.broadcast_to(False, labels.shape))  # so one whole volume is held at a time
        image = self._read_image([], modality)
        with reading(f"{self.image} with {self.outline}"):
            image_affine, labels_affine = common_affines(image.volume, labels)
        outline = replace(Volume(labels.voxels, labels_affine).cropped(box), voxels=mask)
        return replace(image, volume=replace(image.volume, affine=image_affine)), outline, name

    @silent_readers  # once for all its files
    def open(self, modality: str | None = None) -> Scan:
        """`modality` chooses among the series of a folder, such as those of a PET/CT."""
        if self.problem:
            raise InputError(self.problem)
        with reading(self.outline):
            read = self._with_dicom_outline if _is_in_dicom(self.outline) else self._with_labels
        image, outline, structure = read(modality or modality_in(self.column))
        with reading(f"{self.image} with {self.outline}"):
            scan = Scan.of(image.volume, outline)
        named_as = modality_in(self.column) or modality_in(stem_of(self.image))
        if named_as is None and image.volume.kind == "tiff":  # which no hospital's scanner writes
            named_as = "other"
        return scan._replace(
            structure=structure, outline_name=self.outline.name, named_as=named_as, in_suv=image.in_suv
        )
