"""Images with label images, or good parts alone, as a data set of pixels."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from texture_gafs.criteria.splits import FOLDS, make_folds
from texture_gafs.dependence.linking import joined
from texture_gafs.errors import InputError
from texture_gafs.evaluation.sample import Columns, Sample
from texture_gafs.features.dense import dense_bank
from texture_gafs.features.pixels import for_display
from texture_gafs.image import GREY
from texture_gafs.inputs import PixelInput
from texture_gafs.io.folders import find_images, find_masks
from texture_gafs.io.labels import values_in
from texture_gafs.io.limits import check_limit
from texture_gafs.io.manifests import files_in, masks_in
from texture_gafs.io.tables import Table
from texture_gafs.workflows import gathering
from texture_gafs.workflows.dataset import Dataset, Reading
from texture_gafs.workflows.paths import as_paths
from texture_gafs.workflows.scenes import Scenes
from texture_gafs.workflows.sources import Collection, survey
from texture_gafs.workflows.tabular import given_dependence

# What a model of one class watches: marks and roughness at several scales, for the brightness around them.
_WATCHED = (
    "smooth_16",
    *(
        f"{stem}_vs_mean"
        for stem in (
            "detail_1",
            "detail_2",
            "detail_4",
            "detail_8",
            "black_hat_4",
            "deviation_4",
            "deviation_16",
            "dissimilarity2_12",
        )
    ),
    "top_hat_4_rel",
    "isotropy_4",
    "direction_h2_4",
)
_AROUND = 24  # pixels shown on each side of one


@dataclass(frozen=True)
class PixelColumns(Columns):
    """The features of the drawn pixels, with where they are from."""

    scenes: Scenes = None  # type: ignore[assignment]
    places: object = None

    def offered(self) -> dict[str, float]:
        return {name: each.cost for name, each in zip(self.X, self.input.look_up(list(self.X)), strict=True)}


def from_files(paths: list[Path], reading: Reading) -> tuple[Collection, list[Path] | None]:
    (files, notes), labels = find_images(paths), None
    if reading.labels is None:
        gathering.refuse_masks_among(files)
    else:
        (place,) = as_paths(reading.labels)
        if not (files := [file for file in files if not file.resolve().is_relative_to(place.resolve())]):
            raise InputError(f"The images and the label images must lie apart; both are in {place}.")
        labels = [place] if len(files) == 1 and place.is_file() else find_masks(files, place)
    return Collection(
        gathering.sources_of(files, [""] * len(files), reading.masks), gathering.title_of(paths), notes
    ), labels


def labels_pixels(table: Table, names: list[str], files: list[str], reading: Reading) -> bool:
    """Whether a manifest's target is a label image."""
    if reading.labels is not None or reading.target is not None:
        return reading.labels is not None or table.find(str(reading.target)) in files[1:]
    return reading.masks is None and len(files) > 1 and set(names) == set(files)


def from_manifest(table: Table, files: list[str], reading: Reading) -> tuple[Collection, list[Path] | None]:
    images, named, labels = files_in(table, files[0]), reading.labels or reading.target or files[-1], None
    if not reading.one_class:
        labels = (
            find_masks(images, Path(named))
            if Path(named).is_dir() and named not in files
            else files_in(table, table.find(str(named)))
        )
    sources = gathering.sources_of(images, [""] * len(images), masks_in(table, [], reading.masks))
    dependence = given_dependence(table, reading)
    return Collection(sources, table.path.name, dependence=dependence, column=files[0]), labels


def _names(reading: Reading, bands: tuple[str, ...]) -> list[str]:
    if reading.features is not None and not isinstance(reading.features, str):
        return list(reading.features)
    bank = dense_bank(bands)
    of_bands = [name for name, each in bank.items() if len(each.source) == 2 and name.endswith("_1") and bands != GREY]
    return [*_WATCHED, *of_bands[:8]] if reading.one_class else list(bank)


def pixel_dataset(collection: Collection, labels: list[Path] | None, reading: Reading, n_jobs: int | None) -> Dataset:
    reading.allow_only("one class" if reading.one_class else "pixels", collection.column is not None)
    images, classes, class_of, notes = survey(collection, reading, n_jobs), ["good"], {}, list[str]()
    if labels is not None:
        value_of = values_in(labels)
        check_limit("classes", len(value_of), reading.labels or collection.title)
        classes, notes = gathering.classes_among(
            list(dict.fromkeys(value_of.values())), reading.unlabelled, reading.labels or "the labels"
        )
        class_of = {name: classes.index(value) if value in classes else -1 for name, value in value_of.items()}
    unlabelled = None if reading.unlabelled is None else str(reading.unlabelled).lower()
    scenes = Scenes(images, labels, class_of, classes, PixelInput("pixels", images.pixel_format, unlabelled=unlabelled))
    scenes.settle_parts()
    X, places = scenes.draw(_names(reading, images.pixel_format.bands), reading.seed, n_jobs)
    y, groups = np.array(classes, object)[places["label"]], joined([places["part"]])
    if len(missing := set(classes) - set(y)):
        raise InputError(f"The class {min(missing)} of {reading.labels} has no pixel that counts.")
    times = None if collection.dependence.times is None else collection.dependence.times[places["image"]]
    rarest_first = np.argsort(
        places["label"].map(places.groupby("label")["stands_for"].sum()).to_numpy(), kind="stable"
    )
    by_rarest = places["label"].iloc[rarest_first].groupby(groups[rarest_first]).first().to_numpy()  # type: ignore[index]
    splits = make_folds(len(y), by_rarest[groups], groups, FOLDS, reading.repeats, reading.seed, times)

    def view(row: int) -> tuple[str, np.ndarray]:
        position, top, left = (int(places[name][row]) for name in ("image", "row", "column"))
        around = images[position][max(top - _AROUND, 0) : top + _AROUND, max(left - _AROUND, 0) : left + _AROUND]
        return f"{images.sources[position].name}, at {left}, {top}", for_display(around)

    sample = Sample(PixelColumns(X, scenes.input, scenes, places), y, groups, splits, times=times)
    what = "good parts" if reading.one_class else f"{len(classes)} classes"
    description = (
        f"{collection.title}: {what}, {X.shape[1]} features of the pixels of "
        f"{len(images):,} image{'s' * (len(images) > 1)}"
    )
    split = f"Whole {scenes.parts_are} are held out. {images.split}".strip()
    notes = collection.notes + notes + images.notes()
    return Dataset(sample, reading, "pixels", description, "pixels", np.arange(len(y)), notes, split, view=view)
