"""New files in; predictions out."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from texture_gafs.errors import InputError, listed, notify
from texture_gafs.inputs import ImageError, TableInput, TextureInput
from texture_gafs.io.tables import is_table_name, read_table
from texture_gafs.model import Model
from texture_gafs.workflows.paths import FilePath, Paths, as_paths, image_files


def _predict_table(model: Model, path: Path, copy: Sequence[str], **reading: str | None) -> pd.DataFrame:
    assert isinstance(model.input, TableInput)
    if not is_table_name(path):
        raise InputError(
            f"This model was fitted on a table, but {path} is not one (CSV, TSV, a workbook, Parquet or ARFF)."
        )
    table, values = read_table(path, usual=(model.input.decimal, model.input.delimiter), **reading), model.input.values
    notify(*table.notes)
    X = pd.DataFrame(index=table.lines)
    for name in model.ruleset.feature_names:
        X[name] = (table.nominal if name in values else table.numeric)(table.find(name))
        if name in values and (unseen := model.input.unseen(name, X[name])):
            notify(f"Column {name!r} of {path} has values that training did not see: {listed(unseen)}.")
    predicted = model.predict(X).rename_axis(table.row_word).reset_index()
    for name in reversed(dict.fromkeys(table.find_all(copy))):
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
    encoding: str | None = None,
) -> pd.DataFrame:
    """A row for each image, or for each row of each table. `copy` names columns to carry over from a table."""
    paths = as_paths(data)
    if isinstance(model.input, TableInput):
        if masks is not None or not paths:
            raise InputError("This model was fitted on a table: give it a table, and no masks.")
        frames = [_predict_table(model, path, copy, sheet=sheet, decimal=decimal, encoding=encoding) for path in paths]
        if len(frames) == 1:
            return frames[0]
        return pd.concat(frames, keys=map(str, paths), names=["source_file"]).reset_index(0).reset_index(drop=True)
    if copy or sheet or decimal or encoding or any(map(is_table_name, paths)):
        raise InputError("This model was fitted on images: give it images or folders, and no options for tables.")
    if masks is None and isinstance(model.input, TextureInput) and model.input.masked:
        if not model.input.by_patches:
            raise InputError("This model was fitted on masked images, so give their masks with --masks.")
        notify("This model was fitted on masked images. Without --masks, backgrounds count too.")
    images = image_files(paths, masks)
    try:
        predicted = model.predict(images)
    except ImageError as error:
        raise InputError(f"Cannot classify {images.paths[error.position]}: {error.reason}") from error
    predicted.insert(0, "file", list(map(str, images.paths)))
    return predicted
