"""Find the scans among the paths that a user names, and the outline of each."""

import os
import re
from collections import Counter
from pathlib import Path

from texture_gafs.data.files.folders import files_below
from texture_gafs.data.files.matching import (
    Mask,
    Named,
    folders_to,
    in_real_folder,
    match_strictly,
    names_an_outline,
    subject_of,
    words_of,
)
from texture_gafs.data.files.paths import FilePath, as_path
from texture_gafs.data.scans.files import ScanFile
from texture_gafs.data.scans.names import VOLUMES, has_suffix, is_dicom, is_medical, is_stack, stem_of, without_sequence
from texture_gafs.data.scans.privacy import reading
from texture_gafs.errors import InputError, listed

_NUMBER = re.compile(r"\d+")
_LETTER = re.compile(r"\D")
_NAMING_FOLDERS = 3  # a scan's own name, and those of the folders above it, that may name its patient


def are_scans(paths: list[Path], masks: FilePath | None) -> bool:
    """Told by the first path and the masks, so that a stray DICOM file among pictures is only that."""
    if masks is None:
        return bool(paths) and all(map(is_medical, paths))
    return is_medical(Path(masks)) or is_stack(Path(masks))


# DICOM files are known by their headers


def _patient_of_slices(files: list[Path]) -> str | None:
    """None if there are no slices. A damaged file counts as one, so that reading its series names it."""
    for file in filter(is_dicom, files):
        try:
            with reading(file):
                from texture_gafs.data.scans.dicom_folders import dicom_files, is_slice

                for each in filter(is_slice, dicom_files(file)):
                    return f"{each.header.get('PatientID')} {each.header.get('PatientName')}"
        except InputError:
            return ""
    return None


def _dicom_outlines(files: list[Path]) -> dict[Path, set[str]]:
    """With the series that each was drawn on. A damaged file counts too, so that its scan names the damage."""
    found: dict[Path, set[str]] = {}
    for file in filter(is_dicom, files):
        try:
            with reading(file):
                from texture_gafs.data.scans.dicom_folders import dicom_files, is_outline, series_drawn_on

                for outline in filter(is_outline, dicom_files(file)):
                    found[file] = series_drawn_on(outline)
        except InputError:
            found[file] = set()
    return found


def _drawn_on(scan: Path, outlines: dict[Path, set[str]]) -> list[Path]:
    """Those of the outlines that name a series of the scan."""
    found: list[Path] = []
    seen = set()
    with reading(scan):
        from texture_gafs.data.scans.dicom_folders import dicom_files

        for file in dicom_files(scan):
            series = str(file.header.get("SeriesInstanceUID"))
            if series not in seen:
                seen.add(series)
                found += (outline for outline, own in outlines.items() if series in own and outline not in found)
            if len(found) == len(outlines):
                break
    return found


# Scans


def _scans_in(folder: Path, has_one_outline: bool) -> list[Path]:
    """A folder of slices is one scan, and the volumes that lie in it are its masks or copies."""
    files = files_below(folder)
    by_folder: dict[Path, list[Path]] = {}
    for file in files:
        by_folder.setdefault(file.parent, []).append(file)
    patients = {place: _patient_of_slices(own) for place, own in by_folder.items()}
    series = [place for place in patients if patients[place] is not None]
    volumes = [file for file in files if has_suffix(file, VOLUMES) and not set(series).intersection(file.parents)]
    if not series:
        return volumes
    top = Path(os.path.commonpath(series))
    is_one_patient = len(set(filter(None, patients.values()))) <= 1
    if (has_one_outline and is_one_patient) or top in series:
        return [top, *volumes]
    return [*dict.fromkeys(top / place.relative_to(top).parts[0] for place in series), *volumes]


def _without_structure(subject: str, roi: str | None) -> str:
    structure = "" if roi is None or roi.isdecimal() else subject_of(roi)
    return f"_{subject}_".replace(f"_{structure}_", "_").strip("_")


def _is_structure(outline: Path, roi: str | None) -> bool:
    return roi is not None and words_of(stem_of(outline)) == words_of(roi) and not roi.isdecimal()


def _is_outline(scan: Path, place: Path, roi: str | None) -> bool:
    if scan.is_dir():
        return False
    if not place.is_dir():
        return scan.resolve() == place.resolve() or names_an_outline(scan.name)
    subject = subject_of(stem_of(scan))
    is_in_place = in_real_folder(scan).is_relative_to(place.resolve())
    return names_an_outline(scan.name) or (is_in_place and _without_structure(subject, roi) != subject)


def _find_scans(paths: list[Path], place: Path, has_one_outline: bool, roi: str | None) -> list[Path]:
    found = [scan for path in paths for scan in (_scans_in(path, has_one_outline) if path.is_dir() else [path])]
    named = set(paths) if len(paths) == 1 else set()
    scans = [scan for scan in found if scan in named or not _is_outline(scan, place, roi)]
    scans = scans or [path for path in paths if not path.is_dir()]
    if not scans:
        raise InputError(f"There are no scans in {listed(paths)}.")
    outside = [scan for scan in scans if not in_real_folder(scan).is_relative_to(place.resolve())]
    return outside or scans


# Outlines


def _name_of(path: Path, roi: str | None = None) -> str:
    """Its own or, if that is only mask, image or the structure's, that of the nearest folder with more of a name."""
    path = path.resolve() if path.is_dir() else in_real_folder(path)
    for name in (stem_of(path), *(folder.name for folder in path.parents)):
        subject = subject_of(name)
        if rest := _without_structure(subject, roi):
            return name if rest == subject else rest
    return ""


def _is_named_for(outline: Path, scan: Path, roi: str | None) -> bool:
    """Whether it has the name of the scan, but for its sequence, or of a folder just above, as p1/mask.nii has."""
    subject = subject_of(_name_of(outline, roi))
    names = [subject_of(stem_of(Path(part))) for part in scan.resolve().parts[-_NAMING_FOLDERS:]]
    return subject in (*names, *map(without_sequence, names))


def _pattern_of(subject: str) -> str:
    """What the names of one study's patients share, as p1 does with p12, and tcga_ab_1234 with tcga_cd_5678."""
    first, *others = subject.split("_")
    if _NUMBER.search(subject):
        others = [_LETTER.sub("a", word) for word in others]
    return _NUMBER.sub("0", "_".join([first, *others]))


def _is_anothers(outline: Path, scan: Path, root: Path, roi: str | None) -> bool:
    """Whether a folder tells so: a subfolder of the masks that the scan is not in, or one such as p2 for p1."""
    own = {subject_of(stem_of(Path(part))) for part in scan.resolve().parts}
    subjects = [_without_structure(subject_of(name), roi) for name in folders_to(outline, root)]
    of_root, *of_subfolders = (subject if subject not in own else "" for subject in subjects)
    patterns = {_pattern_of(subject) for subject in own if subject}
    return any(of_subfolders) or _pattern_of(of_root) in patterns


def _unnamed_outlines(
    scan: Path, outlines: list[Path], drawn_on: dict[Path, set[str]], root: Path, roi: str | None
) -> list[Path]:
    """For a scan with no namesake: those drawn on its series, in its folder, or named after that or the structure."""
    if drawn_on and (scan.is_dir() or is_dicom(scan)) and (own := _drawn_on(scan, drawn_on)):
        return own
    inside = [file for file in outlines if in_real_folder(file).is_relative_to(scan.resolve())]
    named = [file for file in outlines if _is_named_for(file, scan, roi)]
    named = named or [file for file in outlines if file.parent.resolve() == root and _is_structure(file, roi)]
    return inside or [file for file in named if not _is_anothers(file, scan, root, roi)]


def _paired(
    scans: list[Path], outlines: list[Path], drawn_on: dict[Path, set[str]], place: Path, roi: str | None
) -> list[list[Path]]:
    root = place.resolve()
    masks = [Mask(_name_of(file, roi), folders_to(file, root), file) for file in outlines]
    named = [Named(_name_of(scan), in_real_folder(scan)) for scan in scans]
    found = [
        [mask.annotation for mask in own if not _is_anothers(mask.annotation, scan, root, roi)]
        for scan, own in zip(scans, match_strictly(named, masks, root), strict=True)
    ]
    taken = {file for own in found for file in own}
    spare = [file for file in outlines if file not in taken]
    found = [
        own or (_unnamed_outlines(scan, spare, drawn_on, root, roi) if scan.exists() else [])
        for scan, own in zip(scans, found, strict=True)
    ]
    n_claims = Counter(file for _, own in set(zip(named, map(tuple, found), strict=True)) for file in own)
    return [[file for file in own if n_claims[file] == 1] for own in found]


def _scan_file(scan: Path, own: list[Path], place: Path, roi: str | None) -> ScanFile:
    if not scan.exists():
        return ScanFile(scan, place, problem=f"There is no file or folder {scan}.")
    if len(own) == 1 or (own and all(map(is_dicom, own))):  # the structure tells DICOM files apart
        return ScanFile(scan, own[0], roi, more_outlines=tuple(own[1:]))
    if own:
        return ScanFile(scan, place, problem=f"{scan} has several outlines: {listed(own, 3)}. Name one with --masks.")
    problem = (
        f"{scan} has no outline of its own in {place}. Name one {stem_of(scan)}_mask, or give its file to --masks."
    )
    return ScanFile(scan, place, problem=problem)


def scan_files(paths: list[Path], masks: FilePath | None, roi: str | None, skip_bad: bool = False) -> list[ScanFile]:
    """`masks` is one outline for all, or a folder of outlines. With `skip_bad`, a scan may be missing, or have none."""
    if masks is None:
        raise InputError(f"{listed(paths, 1)} is a scan, so give --masks its outline, or the folder that holds it.")
    place = as_path(masks)
    if place.is_dir():
        files = files_below(place)
        drawn_on = _dicom_outlines(files)
        scans = _find_scans(paths, place, len(drawn_on) == 1, roi)
        volumes = set(map(in_real_folder, scans))
        outlines = [file for file in files if has_suffix(file, VOLUMES) and in_real_folder(file) not in volumes]
        found = _paired(scans, [*outlines, *drawn_on], drawn_on, place, roi)
    else:
        scans = _find_scans(paths, place, True, roi)
        found = [[place]] * len(scans)
    pairs = [_scan_file(scan, own, place, roi) for scan, own in zip(scans, found, strict=True)]
    problems = [each.problem for each in pairs if each.problem]
    if problems and not skip_bad:
        raise InputError(problems[0])
    return pairs
