"""Read a volume from NIfTI, NRRD or MetaImage."""

import math
import re
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from texture_gafs.data.files.limits import check_limit
from texture_gafs.data.scans.names import METAIMAGE, NIFTI, NRRD, TIFF, has_suffix
from texture_gafs.data.scans.payload import check_claim, check_payload
from texture_gafs.data.scans.stacks import read_array, read_tiff
from texture_gafs.data.scans.stored import (
    REVERSED,
    StoredVolume,
    Structure,
    millimetres_in,
    three_axes,
    unplaced_affine,
)
from texture_gafs.errors import InputError

_FROM_RAS = np.diag([-1.0, -1, 1, 1])
_NRRD_METHODS = {"raw": "raw", "gz": "deflate", "gzip": "deflate", "bz2": "bzip2", "bzip2": "bzip2"}
_SEGMENT_NAME = re.compile(r"Segment(\d+)_Name")


def _read_nifti(path: Path) -> StoredVolume:
    import nibabel
    from isal import igzip

    is_compressed = has_suffix(path, (".gz",))
    # Decompressing is most of a scan's time, and ISA-L does it twice as fast as nibabel's zlib.
    with (igzip.open if is_compressed else open)(path, "rb") as stream:
        is_second_version = nibabel.Nifti2Header.may_contain_header(stream.read(nibabel.Nifti2Header.sizeof_hdr))
        stream.seek(0)
        header: Any = (nibabel.Nifti2Header if is_second_version else nibabel.Nifti1Header).from_fileobj(stream)
        shape = three_axes(header.get_data_shape())[::-1]
        n_bytes = math.prod(shape) * header.get_data_dtype().itemsize
        check_claim(n_bytes, path.stat().st_size, "deflate" if is_compressed else "raw")
        voxels = np.empty(shape, header.get_data_dtype())
        stream.seek(max(header.get_data_offset(), header.single_vox_offset))  # as the standard reads an offset of 0
        for plane in voxels:
            if stream.readinto(plane) < plane.nbytes:
                raise InputError("it is cut short.")
        least_surplus = n_bytes // max(shape)  # of a side that is stated too short. Less is padding.
        if len(stream.read(least_surplus)) == least_surplus:  # reaching the end also tests the checksum
            raise InputError("it holds more voxels than its header claims.")

    def in_patient_space(affine: np.ndarray) -> np.ndarray:
        scale = millimetres_in(header.get_xyzt_units()[0])
        return np.diag([scale, scale, scale, 1]) @ _FROM_RAS @ affine[:, REVERSED]

    slope, intercept = header.get_slope_inter()
    has_both_forms = header["sform_code"] and header["qform_code"]
    return StoredVolume(
        voxels,
        in_patient_space(header.get_best_affine()),
        slope or 1.0,
        intercept or 0.0,
        is_placed=bool(header["sform_code"] or header["qform_code"]),
        other_affine=in_patient_space(header.get_qform()) if has_both_forms else None,
    )


def _check_voxels(stream: BinaryIO, detached: Path | None, n_bytes: int, method: str) -> None:
    """They follow the header, or lie in a file of their own."""
    if detached is None:
        check_payload(stream, n_bytes, method)
        return
    with detached.open("rb") as own_stream:
        check_payload(own_stream, n_bytes, method)


def _slicer_segments(header: dict[str, Any], is_layered: bool) -> tuple[Structure, ...]:
    """Before version 4.11, Slicer gave each segment a layer of its own, and stated no label."""
    numbers = [found[1] for found in map(_SEGMENT_NAME.fullmatch, header) if found]
    return tuple(
        Structure(
            header[f"Segment{number}_Name"],
            int(header.get(f"Segment{number}_LabelValue", 1)),
            int(header.get(f"Segment{number}_Layer") or (number if is_layered else 0)),
        )
        for number in numbers
    )


def _nrrd_affine(header: dict[str, Any]) -> np.ndarray:
    if "space directions" not in header:
        spacing = np.nan_to_num(header.get("spacings", np.ones(3))[-3:], nan=1)
        return unplaced_affine((spacing * list(map(millimetres_in, header.get("units", ["mm"])[-3:])))[::-1])
    affine = np.eye(4)
    affine[:3, :3] = np.transpose(header["space directions"][-3:])
    affine[:3, 3] = header.get("space origin", 0)
    space = header.get("space", "LPS").lower()
    initials = space if len(space) == 3 else "".join(word[0] for word in space.split("-"))
    if initials in ("ras", "las"):
        affine[:2] *= [[-1 if initials == "ras" else 1], [-1]]
    affine[:3] *= [[millimetres_in(unit)] for unit in header.get("space units", ["mm"])]
    return affine[:, REVERSED]


def _read_nrrd(path: Path) -> StoredVolume:
    import nrrd
    from nrrd.reader import _determine_datatype

    with path.open("rb") as stream:
        # pynrrd would drop every letter of a segment's name that is not ASCII.
        header = nrrd.read_header(line.decode(errors="replace") for line in stream)
        sizes = header["sizes"].tolist()
        structures = _slicer_segments(header, is_layered=len(sizes) == 4)
        if len(sizes) != 3 and not (structures and len(sizes) == 4):
            raise InputError(f"it has {len(sizes)} axes. Save each time point or channel as a volume of its own.")
        check_limit("samples", math.prod(sizes), "it")
        start = stream.tell()
        fields = {name.replace(" ", ""): value for name, value in header.items()}
        method = _NRRD_METHODS.get(header["encoding"])
        if method == "raw" and (fields.get("byteskip") or fields.get("lineskip")):
            method = None  # as for text, no more is read than the file holds
        if method is not None:
            detached = path.parent / fields["datafile"] if "datafile" in fields else None
            n_bytes = math.prod(sizes) * _determine_datatype(header).itemsize + max(fields.get("byteskip", 0), 0)
            _check_voxels(stream, detached, n_bytes, method)
        stream.seek(start)
        voxels = nrrd.read_data(header, stream, str(path), index_order="C")
    return StoredVolume(voxels, _nrrd_affine(header), is_placed="space directions" in header, structures=structures)


def _metaimage_fields(stream: BinaryIO) -> dict[str, str]:
    fields = {}
    while "ElementDataFile" not in fields:
        name, value = stream.readline(10_000).decode().split("=", 1)
        fields[name.strip()] = value.strip()
    return fields


def _read_metaimage(path: Path) -> StoredVolume:
    import SimpleITK

    with path.open("rb") as stream:
        fields = _metaimage_fields(stream)
        shape = three_axes(tuple(map(int, fields["DimSize"].split())))
        reader = SimpleITK.ImageFileReader()
        reader.SetFileName(str(path))
        reader.SetImageIO("MetaImageIO")
        reader.ReadImageInformation()
        if reader.GetDimension() != 3 or reader.GetNumberOfComponents() != 1:
            raise InputError("it needs three axes and one channel. Save each channel as a volume of its own.")
        n_bytes = math.prod(shape) * SimpleITK.Image(1, 1, reader.GetPixelID()).GetSizeOfPixelComponent()
        detached = None if fields["ElementDataFile"].upper() == "LOCAL" else path.parent / fields["ElementDataFile"]
        is_compressed = fields.get("CompressedData", "").lower() == "true"
        _check_voxels(stream, detached, n_bytes, "deflate" if is_compressed else "raw")
    image = reader.Execute()
    affine = np.eye(4)
    affine[:3, :3] = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    affine[:3, 3] = image.GetOrigin()
    return StoredVolume(SimpleITK.GetArrayFromImage(image), affine[:, REVERSED])


_READERS = {NIFTI: _read_nifti, NRRD: _read_nrrd, METAIMAGE: _read_metaimage, TIFF: read_tiff, (".npy",): read_array}


def read_volume(path: Path) -> StoredVolume:
    for suffixes, read in _READERS.items():
        if has_suffix(path, suffixes):
            return read(path)
    raise InputError("it is not a NIfTI, NRRD, MetaImage, DICOM, TIFF or .npy volume.")
