"""New files in; predictions, features or a map out."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from texture_gafs.errors import InputError, check_count, listed, notify
from texture_gafs.features.bank import names_for
from texture_gafs.features.pixels import for_display
from texture_gafs.io.folders import find_images, find_masks
from texture_gafs.io.images import ImageFiles, read_masked
from texture_gafs.io.tables import is_table_name, read_table
from texture_gafs.model import ImageError, Model, TableInput, TextureInput
from texture_gafs.report import ClassMap
from texture_gafs.workflows.dataset import FilePath, as_paths
from texture_gafs.workflows.sources import Source, survey
from texture_gafs.workflows.tabular import find_columns

Paths = FilePath | Sequence[FilePath]


def _image_files(data: Paths, masks: FilePath | None) -> ImageFiles:
    files, notes = find_images(as_paths(data))
    if not files:
        raise InputError("Give at least one image.")
    notify(*notes)
    return ImageFiles(files, None if masks is None else find_masks(files, as_paths(masks)[0]))


def _predict_table(
    model: Model, path: Path, copy: Sequence[str], sheet: str | None, decimal: str | None
) -> pd.DataFrame:
    assert isinstance(model.input, TableInput)
    if not is_table_name(path):
        raise InputError(f"This model was fitted on a table, but {path} is not one (CSV, TSV, xlsx, Parquet or ARFF).")
    table, values = read_table(path, sheet=sheet, decimal=decimal), model.input.values
    notify(*table.notes)
    X = pd.DataFrame(index=table.cells.index)
    for name in model.ruleset.feature_names:
        X[name] = (table.nominal if name in values else table.numeric)(table.find(name))
        if name in values and (unseen := model.input.unseen(name, X[name])):
            notify(f"Column {name!r} of {path} has values that training did not see: {listed(unseen)}.")
    predicted = model.predict(X).rename_axis(table.row_word).reset_index()
    for name in reversed(dict.fromkeys(find_columns(table, copy))):
        predicted.insert(0, f"{name} (input)" if name in predicted else name, table.text(name).to_numpy())
    return predicted


def predict(
    model: Model,
    data: Paths,
    *,
    masks: FilePath | None = None,
    copy: Sequence[str] = (),
    sheet: str | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """A row for each image, or for each row of each table. `copy` names columns to carry over from a table."""
    paths = as_paths(data)
    if isinstance(model.input, TableInput):
        if masks is not None or not paths:
            raise InputError("This model was fitted on a table: give it a table, and no masks.")
        frames = [_predict_table(model, path, copy, sheet, decimal) for path in paths]
        if len(frames) == 1:
            return frames[0]
        return pd.concat(frames, keys=map(str, paths), names=["source_file"]).reset_index(0).reset_index(drop=True)
    if copy or sheet or decimal or any(map(is_table_name, paths)):
        raise InputError("This model was fitted on images: give it images or folders, and no options for tables.")
    if masks is None and isinstance(model.input, TextureInput) and model.input.masked:
        if not model.input.by_patches:
            raise InputError("This model was fitted on masked images, so give their masks with --masks.")
        notify("This model was fitted on masked images. Without --masks, backgrounds count too.")
    images = _image_files(paths, masks)
    try:
        predicted = model.predict(images)
    except ImageError as error:
        raise InputError(f"Cannot classify {images.paths[error.position]}: {error.reason}") from error
    predicted.insert(0, "file", list(map(str, images.paths)))
    return predicted


def extract(
    data: Paths,
    features: str | Sequence[str] = "default",
    *,
    patch_size: int | None = None,
    levels: int = 32,
    normalise_lighting: bool = False,
    masks: FilePath | None = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Texture features: a row for each image or, with `patch_size`, for each patch of a grid over it."""
    check_count("The number of grey levels", levels, 2, 256)
    files = _image_files(data, masks)
    images = survey([Source("", str(path), partial(files.__getitem__, n)) for n, path in enumerate(files.paths)])
    names = names_for(features, images.has_colour)
    extractor = TextureInput("texture", levels, images.grey_ranges, normalise_lighting, 1, False).extractor(
        names, n_jobs
    )
    if patch_size is None:
        places = pd.DataFrame({"file": list(map(str, files.paths))})
        return places.join(pd.DataFrame(extractor.transform(files), columns=names))
    frames = []
    for path, image in zip(files.paths, files, strict=True):
        try:
            grid = extractor.map(image, patch_size, patch_size)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        tops, lefts = np.indices(grid.shape[:2]).reshape(2, -1) * patch_size
        places = pd.DataFrame({"file": str(path), "top": tops, "left": lefts})
        frames.append(places.join(pd.DataFrame(grid.reshape(-1, len(names)), columns=names)))
    return pd.concat(frames, ignore_index=True)


def map_image(
    model: Model, image: FilePath, *, step: int | None = None, mask: FilePath | None = None, n_jobs: int | None = None
) -> ClassMap:
    """The class of every pixel of an image file."""
    (path,) = as_paths(image)
    pixels = read_masked(path, None if mask is None else Path(mask))
    try:
        labels = model.map(pixels, step, n_jobs)
    except InputError as error:
        raise InputError(f"Cannot map {path}: {error}") from error
    assert isinstance(model.input, TextureInput)
    return ClassMap(labels, model.ruleset.classes, for_display(pixels, model.input.grey_ranges))
