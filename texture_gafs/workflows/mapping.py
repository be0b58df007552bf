"""Image files in; the class of every pixel out."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from texture_gafs._atomic import write_atomically
from texture_gafs._parallel import workers_for
from texture_gafs.errors import InputError
from texture_gafs.features.pixels import for_display
from texture_gafs.image import Image
from texture_gafs.inputs import PixelInput, TextureInput
from texture_gafs.io.image_files import ImageFiles
from texture_gafs.io.writing import to_csv
from texture_gafs.maps.summaries import areas, count_objects
from texture_gafs.maps.tiles import Strip
from texture_gafs.model import Model
from texture_gafs.report.maps import ClassMap, write_planes
from texture_gafs.workflows.paths import FilePath, Paths, as_paths, image_files

AREAS = "areas.csv"


def _opened(image: FilePath, mask: FilePath | None) -> tuple[Path, Image]:
    (path,) = as_paths(image)
    return path, ImageFiles([path], None if mask is None else [Path(mask)]).open(0)


class _Collector:
    """Keeps the labels of the strips that pass, and as much else as a picture needs."""

    def __init__(self, model: Model, image: Image) -> None:
        self._model, self._image, self._top = model, image, 0
        self.labels, self._step = np.empty(image.size, np.int16), -(-max(image.size) // 1600)
        self._thinned: list[np.ndarray] = []
        self.n_unfamiliar = np.zeros(len(model.classes), int)

    def scores(self, strips: Iterator[Strip]) -> Iterator[np.ndarray]:
        for labels, scores, is_unfamiliar in strips:
            shown = scores[0] if self._model.is_one_class else is_unfamiliar
            self.n_unfamiliar += np.bincount(labels[is_unfamiliar & (labels >= 0)], minlength=len(self.n_unfamiliar))
            self._thinned.append(shown[-self._top % self._step :: self._step, :: self._step].copy())
            self.labels[self._top : self._top + len(labels)], self._top = labels, self._top + len(labels)
            yield scores

    def class_map(self) -> ClassMap:
        model, image, thinned = self._model, self._image, np.concatenate(self._thinned)
        backdrop = for_display(model.input.pixel_format.conform(image))  # type: ignore[union-attr]
        extra = {"heat": thinned} if model.is_one_class else {"is_unfamiliar": thinned}
        return ClassMap(self.labels, model.classes, backdrop, image.georeference, **extra)


def _mapped(
    model: Model, path: Path, image: Image, step: int | None, n_jobs: int | None, scores: Path | None = None
) -> _Collector:
    collector = _Collector(model, image)
    try:
        strips = collector.scores(model.map_strips(image, step, n_jobs))
        if scores is None:
            for _ in strips:
                pass
        else:
            planes = strips if model.is_one_class else ((255 * each + 0.5).astype(np.uint8) for each in strips)
            write_planes(scores, planes, image)
    except InputError as error:
        raise InputError(f"Cannot map {path}: {error}") from error
    return collector


def map_image(
    model: Model, image: FilePath, *, step: int | None = None, mask: FilePath | None = None, n_jobs: int | None = None
) -> ClassMap:
    """The class of every pixel of an image file."""
    return _mapped(model, *_opened(image, mask), step, n_jobs).class_map()


def output_stems(files: list[Path]) -> list[str]:
    """A name for each file's outputs: its own, or with its folder's where that recurs."""
    for stems in (
        [file.stem for file in files],
        [f"{file.resolve().parent.name}-{file.name}".replace(".", "-") for file in files],
    ):
        if len({stem.casefold() for stem in stems}) == len(stems):
            return stems
    raise InputError(
        f"Two images would both be mapped to {Counter(stems).most_common(1)[0][0]}. Map them in separate runs."
    )


def outputs_of(folder: Path, stem: str, file: Path, is_one_class: bool) -> dict[str, Path]:
    """By kind. The labels of a TIFF are a TIFF, which can keep a georeference."""
    labels, scores = (
        "tif" if file.suffix.lower() in (".tif", ".tiff", ".btf", ".tf8") else "png",
        "heat" if is_one_class else "probabilities",
    )
    return {
        "map": folder / f"{stem}-overlay.jpg",
        "label map": folder / f"{stem}-labels.{labels}",
        "image of values": folder / f"{stem}-{scores}.tif",
    }


def _map_one(
    model: Model, images: ImageFiles, folder: Path, step: int | None, n_jobs: int | None, task: tuple[int, str]
) -> list[dict[str, Any]]:
    path = images.paths[task[0]]
    outputs = outputs_of(folder, task[1], path, model.is_one_class)
    collector = _mapped(model, path, images.open(task[0]), step, n_jobs, outputs["image of values"])
    drawn, counts = collector.class_map(), areas(collector.labels, len(model.classes))
    drawn.save_labels(outputs["label map"])
    drawn.save_overlay(outputs["map"])
    return [
        {
            "file": str(path),
            "number": number,
            "class": label,
            "pixels": count,
            "share": round(count / max(counts.sum(), 1), 6),
            "objects": count_objects(drawn.labels, number) if count else 0,
            "unfamiliar_pixels": int(collector.n_unfamiliar[number]),
        }
        for number, (label, count) in enumerate(zip(model.classes, counts.tolist(), strict=True))
    ]


def map_images(
    model: Model,
    data: Paths,
    folder: FilePath,
    *,
    step: int | None = None,
    masks: FilePath | None = None,
    n_jobs: int | None = None,
) -> dict[str, list[Any]]:
    """Write each image's overlay, labels and probabilities, and a table of each class's area and objects.

    That table is returned, as columns. Small images are shared among the workers, and a large one's tiles are.
    """
    images = image_files(data, masks)
    are_many = len(images) >= 4 and max(path.stat().st_size for path in images.paths) < 2**23
    job = partial(_map_one, model, images, Path(folder), step, 1 if are_many else n_jobs)
    with workers_for(job, n_jobs if are_many else 1, releases_gil=True) as workers:
        rows = [row for found in workers.map(enumerate(output_stems(list(images.paths)))) for row in found]
    table = {name: [row[name] for row in rows] for name in rows[0]}
    write_atomically(Path(folder, AREAS), to_csv(table))
    return table


def _feature_strips(
    model: Model, image: Image, name: str, step: int | None, n_jobs: int | None
) -> Iterator[np.ndarray]:
    from texture_gafs.maps.pixels import feature_strips
    from texture_gafs.maps.windows import checked_step, nearest_windows

    how = model.input
    if isinstance(how, PixelInput):
        return feature_strips(how.look_up([name]), how.checked(image, [name]), n_jobs)
    if not isinstance(how, TextureInput):
        raise InputError("Only a model of textures or of pixels has features that can be mapped.")
    image, step = how.checked(image, [name]), checked_step(how, image, step, 1)
    cells, (rows, columns) = (
        how.extractor([name], n_jobs).map(image, how.window, step)[..., 0].astype(np.float32),
        nearest_windows(image, how.window, step),
    )
    return (cells[np.ix_(rows[top : top + 256], columns)][None] for top in range(0, len(rows), 256))


def map_feature(
    model: Model,
    image: FilePath,
    name: str,
    out: FilePath,
    *,
    step: int | None = None,
    mask: FilePath | None = None,
    n_jobs: int | None = None,
) -> None:
    """Save one feature of every pixel, computed as the model would: exactly as .tif or .npy, or stretched as .png."""
    _, pixels = _opened(image, mask)
    write_planes(out, _feature_strips(model, pixels, name, step, n_jobs), pixels)
