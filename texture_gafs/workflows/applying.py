"""New files in; predictions out."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from texture_gafs.errors import InputError, listed, notify
from texture_gafs.inputs import ImageError, TableInput, TextureInput
from texture_gafs.io.names import is_table_name
from texture_gafs.model import Model
from texture_gafs.workflows.paths import FilePath, Paths, as_paths, image_files

if TYPE_CHECKING:
    import pandas as pd

    from texture_gafs.io.image_files import ImageFiles
    from texture_gafs.io.tables import Table

Part = dict[str, np.ndarray]
_ROWS_A_PART, _IMAGES_A_PART = 50_000, 256


def usual_marks(model: Model) -> tuple[str | None, str | None]:
    how = model.input if isinstance(model.input, TableInput) else getattr(model.input, "manifest", None)
    return (None, None) if how is None else (how.decimal, how.delimiter)


def read_features(model: Model, table: "Table") -> Part:
    """The columns of a table, or of a manifest, that the rules use."""
    names = (
        model.ruleset.features_used if isinstance(model.input, TableInput) else getattr(model.input, "measurements", ())
    )
    spellings, columns = model.ruleset.predictor.spellings, {}
    for name in names:
        columns[name] = (table.categories if name in spellings else table.numbers)(table.find(name))
        found = set(columns[name].tolist()) if name in spellings else set()
        if unseen := sorted(each for each in found if spellings[name].code(each) == len(spellings[name].values)):
            notify(f"Column {name!r} of {table.path} has values that training did not see: {listed(unseen)}.")
    return columns


def listed_images(model: Model, table: "Table", column: str | None, masks: FilePath | None) -> "ImageFiles":
    """The images of a manifest, with their masks if the model had any."""
    from texture_gafs.io.folders import find_masks
    from texture_gafs.io.image_files import ImageFiles
    from texture_gafs.io.manifests import files_in, image_columns, masks_in

    found, usual = image_columns(table, table.names), getattr(model.input, "column", None)
    if not (column or found):
        raise InputError(f"This model was fitted on images, but no column of {table.path} names any.")
    column = table.find(column or (usual if usual in found else found[0]))
    others = [name for name in found if name != column and getattr(model.input, "masked", False)]
    files, given = files_in(table, column), masks_in(table, others, masks)
    return ImageFiles(files, given if given is None or isinstance(given, list) else find_masks(files, Path(given)))


def check_masks(model: Model, images: "ImageFiles") -> None:
    if images.masks is None and isinstance(model.input, TextureInput) and model.input.masked:
        if not model.input.by_patches:
            raise InputError("This model was fitted on masked images, so give their masks with --masks.")
        notify("This model was fitted on masked images. Without --masks, backgrounds count too.")


def _some(columns: Part, rows: slice) -> Part:
    return {name: column[rows] for name, column in columns.items()}


def _of_images(
    model: Model, images: "ImageFiles", measurements: Part | None, probabilities: bool
) -> Iterator[tuple[slice, Part]]:
    check_masks(model, images)
    for rows in (slice(start, start + _IMAGES_A_PART) for start in range(0, len(images), _IMAGES_A_PART)):
        try:
            found = model.columns(some := images.some(rows), measurements and _some(measurements, rows), probabilities)
        except ImageError as error:
            raise InputError(f"Cannot classify {some.paths[error.position]}: {error.reason}") from error
        yield rows, {"file": np.array(list(map(str, some.paths)), object)} | found


def _of_table(
    model: Model, table: "Table", copy: Sequence[str], probabilities: bool, **of_images: Any
) -> Iterator[Part]:
    notify(*table.notes)
    columns, copied = read_features(model, table), {name: table.texts(name) for name in table.find_all(copy)}
    if isinstance(model.input, TableInput):
        spans = (slice(start, start + _ROWS_A_PART) for start in range(0, len(table.line_numbers), _ROWS_A_PART))
        parts = (
            (
                rows,
                {table.row_word: table.line_numbers[rows]} | model.columns(_some(columns, rows), None, probabilities),
            )
            for rows in spans
        )
    else:
        parts = _of_images(model, listed_images(model, table, **of_images), columns, probabilities)  # type: ignore[assignment]
    for rows, found in parts:
        yield {f"{name} (input)" if name in found else name: column[rows] for name, column in copied.items()} | found


def prediction_parts(
    model: Model,
    data: Paths,
    *,
    masks: FilePath | None = None,
    copy: Sequence[str] = (),
    images: str | None = None,
    probabilities: bool = False,
    **reading: str | None,
) -> Iterator[Part]:
    """`predict` a few rows at a time, as plain arrays."""
    paths, is_of_table = as_paths(data), isinstance(model.input, TableInput)
    if is_of_table and (masks is not None or images or not paths):
        raise InputError("This model was fitted on a table: give it a table, and no masks.")
    if not is_of_table and not any(map(is_table_name, paths)):
        if copy or images or any(reading.values()):
            raise InputError("This model was fitted on images: options for tables need a manifest.")
        yield from (found for _, found in _of_images(model, image_files(paths, masks), None, probabilities))
        return
    from texture_gafs.io.tables import read_table

    for path in (path for path in paths if not is_table_name(path)):
        what = "This model was fitted on a table" if is_of_table else "Manifests and images cannot be mixed"
        raise InputError(f"{what}, but {path} is not one (CSV, TSV, a workbook, Parquet or ARFF).")
    for path in paths:
        table = read_table(path, usual=usual_marks(model), needed=model.ruleset.features_used, **reading)
        for part in _of_table(model, table, copy, probabilities, column=images, masks=masks):
            yield {"source_file": np.full(len(part["prediction"]), str(path), object)} | part if paths[1:] else part


def predict(model: Model, data: Paths, **options: Any) -> "pd.DataFrame":
    """A row for each image, or for each row of each table or manifest.

    `options` are `masks`, `images`, `sheet`, `decimal` and `encoding`; `probabilities`, for a column a class; and
    `copy`, which names columns to carry over from a table.
    """
    import pandas as pd

    return pd.concat(map(pd.DataFrame, prediction_parts(model, data, **options)), ignore_index=True)
