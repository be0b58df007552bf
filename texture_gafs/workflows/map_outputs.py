"""`map` into a folder: each image's overlay, labels and scores, and a table of areas. All are written, or none."""

import csv
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from texture_gafs.data.files.folders import is_image_name
from texture_gafs.data.files.paths import FilePath, Paths, as_paths, image_files
from texture_gafs.data.images.georeference import world_file_of
from texture_gafs.data.images.image_files import ImageFiles
from texture_gafs.data.images.reading import open_image
from texture_gafs.data.tables.csv_output import to_csv
from texture_gafs.errors import InputError, WriteError, notify
from texture_gafs.maps.areas import areas, count_objects
from texture_gafs.model import Model
from texture_gafs.utils.atomic_writes import move_in, staged_folder, taking_turns, write_atomically
from texture_gafs.utils.parallel import workers_for
from texture_gafs.workflows.mapping import MapBuilder
from texture_gafs.workflows.overwrite_guard import Outputs, digest_of, recorded_kind
from texture_gafs.workflows.streaming import answer_each

AREAS = "areas.csv"
_AREAS_KIND = "table of areas"
_OUR_ENDINGS = re.compile(r".*-(overlay\.jpg|labels\.(png|tif)|(probabilities|heat)\.tif)", re.DOTALL)
_TIFF_SUFFIXES = (".tif", ".tiff", ".btf", ".tf8")
_SMALL_FILE = 2**23  # bytes; such images are shared among the workers, whereas a large one's tiles are
_PICTURES_TO_JUDGE = 5


def _stem_with_folder(file: Path) -> str:
    return f"{file.resolve().parent.name}-{file.name}".replace(".", "-")


def _stems(files: Sequence[Path]) -> list[str]:
    """A name for each file's outputs: its own, or with its folder's where that recurs."""
    for stems in ([file.stem for file in files], list(map(_stem_with_folder, files))):
        if len({stem.casefold() for stem in stems}) == len(stems):
            return stems
    raise InputError(
        f"Two images would both be mapped to {Counter(stems).most_common(1)[0][0]}. Map them in separate runs."
    )


def _names(model: Model, file: Path, stem: str) -> dict[str, str]:
    """The labels of a TIFF are a TIFF, which keeps its georeference. A PNG needs a world file for that."""
    is_tiff = file.suffix.lower() in _TIFF_SUFFIXES
    names = {
        "overlay": f"{stem}-overlay.jpg",
        "label image": f"{stem}-labels.{'tif' if is_tiff else 'png'}",
        "score image": f"{stem}-{model.task.map_scores}.tif",
    }
    if not is_tiff and world_file_of(file) is not None:
        names["world file"] = f"{stem}-labels.pgw"
    return names


def _check_folder(folder: Path, inputs: list[Path], files: Sequence[Path], force: bool) -> None:
    """A later fit would take the maps for images, or for the truth."""
    if any(folder.resolve().is_relative_to(given.resolve()) for given in inputs):
        raise WriteError(
            f"Cannot write into {folder}: its maps would be taken for images or masks. Choose a folder outside them."
        )
    pictures = [path for path in folder.glob("[!.]*") if is_image_name(path) and not _OUR_ENDINGS.fullmatch(path.name)]
    pictures = [path for path in pictures if path.is_file() and recorded_kind(path) is None]
    if not pictures:
        return
    from texture_gafs.data.masks.label_images import looks_like_a_mask
    from texture_gafs.data.masks.pairing import masks_of

    suspects = list(filter(None, masks_of(files, pictures, folder))) or ([] if force else sorted(pictures))
    if suspects and all(looks_like_a_mask(open_image(path)) for path in suspects[:_PICTURES_TO_JUDGE]):
        raise WriteError(
            f"Cannot write into {folder}: it holds masks, such as {suspects[0].name}, and the maps would be taken for "
            "more. Choose another folder."
        )


def _map_one(
    model: Model, images: ImageFiles, stage: Path, step: int | None, n_jobs: int | None, job: tuple[int, str]
) -> list[dict[str, Any]]:
    """Write one image's files, and give its rows of the table but for their first column."""
    position, stem = job
    path = images.paths[position]
    names = _names(model, path, stem)
    builder = MapBuilder(model, images.open(position))
    drawn = builder.build(path, step, n_jobs, stage / names["score image"])
    drawn.save_labels(stage / names["label image"])
    drawn.save_overlay(stage / names["overlay"])
    if "world file" in names and (world_file := world_file_of(path)):
        write_atomically(stage / names["world file"], world_file.read_bytes())
    counts = areas(drawn.labels, len(model.classes))
    return [
        {
            "number": number,
            "class": label,
            "pixels": count,
            "share": round(count / max(counts.sum(), 1), 6),
            "objects": count_objects(drawn.labels, number) if count else 0,
            "unfamiliar_pixels": int(builder.n_unfamiliar[number]),
        }
        for number, (label, count) in enumerate(zip(model.classes, counts.tolist(), strict=True))
    ]


def _earlier_rows(folder: Path, replaced_stems: set[str]) -> list[dict[str, str]]:
    """Those of the images whose maps stay in the folder."""
    if recorded_kind(folder / AREAS) != _AREAS_KIND:
        return []

    def stem_of(file: Path) -> str:
        return _stem_with_folder(file) if (folder / f"{_stem_with_folder(file)}-overlay.jpg").exists() else file.stem

    with (folder / AREAS).open(newline="", encoding="utf-8") as stream:
        return [row for row in csv.DictReader(stream) if stem_of(Path(row["file"])) not in replaced_stems]


def _as_columns(rows: Sequence[dict[str, Any]]) -> dict[str, list[Any]]:
    return {name: [row[name] for row in rows] for name in rows[0]}


def _usable(model: Model, images: ImageFiles) -> ImageFiles:
    positions = []
    for position, path in enumerate(images.paths):
        try:
            model.map_strips(images.open(position))  # this checks the image, and leaves most of the work undone
            positions.append(position)
        except InputError as error:
            notify(f"Skipped {path}: {error}")
    if not positions:
        raise InputError("No image could be used.")
    return images.some(positions)


def map_images(
    model: Model,
    data: Paths,
    folder: FilePath,
    *,
    step: int | None = None,
    masks: FilePath | None = None,
    force: bool = False,
    skip_bad: bool = False,
    n_jobs: int | None = None,
) -> dict[str, list[Any]]:
    """Write each image's overlay, labels and probabilities, and add each class's area and objects to areas.csv.

    The new rows of that table are returned, as columns. Without `force`, a file is replaced only if it is the unchanged
    map of the same image. With `skip_bad`, an image that cannot be used is named in a note, and left out.
    """
    images = image_files(data, masks)
    if skip_bad:
        images = _usable(model, images)
    _check_folder(Path(folder), [*as_paths(data), *as_paths(masks or [])], images.paths, force)
    return _write_maps(model, images, _stems(images.paths), Path(folder), step, force, n_jobs, keeps_areas=True)


def map_each(
    model: Model,
    paths: Iterator[Path],
    folder: Path,
    skip_bad: bool,
    *,
    step: int | None,
    masks: FilePath | None,
    force: bool,
    n_jobs: int | None,
) -> Iterator[dict[str, list[Any]]]:
    """Map each image as its path arrives, and give its rows of areas. No areas.csv is kept, as that would grow.

    A camera may save every frame under one name. The maps of later ones then get their digest too, under `maps`.
    """
    judged_folders = set()

    def map_one(path: Path) -> dict[str, list[Any]]:
        images = image_files(path, masks)
        if path.parent not in judged_folders:
            _check_folder(folder, [path, *as_paths(masks or [])], images.paths, force)
            judged_folders.add(path.parent)
        stems = [_free_stem(model, *each, folder) for each in zip(images.paths, _stems(images.paths), strict=True)]
        areas = _write_maps(model, images, stems, folder, step, force, n_jobs, keeps_areas=False)
        return areas | {"maps": [stem for stem in stems for _ in model.classes]}

    n_skipped = 0
    n_mapped = 0
    for path, found in answer_each(map_one, paths, skip_bad):
        if isinstance(found, InputError):
            n_skipped += 1
            notify(f"Skipped {path}: {found}")
        else:
            n_mapped += 1
            yield found
    if n_skipped and not n_mapped:
        raise InputError("No image could be used.")


def _source_of(file: Path) -> str:
    try:
        return digest_of(file)[:12]
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from error


def _free_stem(model: Model, file: Path, stem: str, folder: Path) -> str:
    overlay = folder / _names(model, file, stem)["overlay"]
    source = _source_of(file)
    is_free = not os.path.lexists(overlay) or (recorded_kind(overlay) or "").endswith(source)
    return stem if is_free else f"{stem}-{source}"


def _write_maps(
    model: Model,
    images: ImageFiles,
    stems: list[str],
    folder: Path,
    step: int | None,
    force: bool,
    n_jobs: int | None,
    keeps_areas: bool,
) -> dict[str, list[Any]]:
    sources = list(map(_source_of, images.paths))

    def claim_all(outputs: Outputs) -> None:
        outputs.claim(folder / AREAS if keeps_areas else None, _AREAS_KIND)
        for file, stem, source in zip(images.paths, stems, sources, strict=True):
            for kind, name in _names(model, file, stem).items():
                outputs.claim(folder / name, f"{kind} of this very image", is_image=True, source=source)

    with taking_turns(folder):
        claim_all(Outputs([], force))
    are_many = len(images) >= 4 and max(path.stat().st_size for path in images.paths) < _SMALL_FILE
    with staged_folder(folder) as stage:
        map_one = partial(_map_one, model, images, stage, step, 1 if are_many else n_jobs)
        with workers_for(map_one, n_jobs if are_many else 1, releases_gil=True) as workers:
            by_image = zip(images.paths, workers.map(enumerate(stems)), strict=True)
            rows = [{"file": str(path)} | row for path, own in by_image for row in own]
        # Another run may have written to the folder since.
        with taking_turns(folder), Outputs([], force) as outputs:
            claim_all(outputs)
            if keeps_areas:
                write_atomically(stage / AREAS, to_csv(_as_columns([*_earlier_rows(folder, set(stems)), *rows])))
            move_in(stage, folder.resolve())
            outputs.note_written()
    return _as_columns(rows)
