"""`predict`: new files in, predictions out."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from texture_gafs.data.files.paths import FilePath, Paths, as_paths
from texture_gafs.data.new_data import Sources
from texture_gafs.errors import InputError
from texture_gafs.features.featurizers import ImageError
from texture_gafs.fitted_model import Columns, Extras
from texture_gafs.model import Model
from texture_gafs.workflows.prediction_data import Batch, read_batches, reader_for
from texture_gafs.workflows.streaming import answer_each

if TYPE_CHECKING:
    import pandas as pd


def _answered(model: Model, batch: Batch, extras: dict[str, Any]) -> Columns:
    try:
        return model.columns(batch.X, batch.measurements, **extras)
    except ImageError as error:
        raise error.naming(batch.names["file"][error.position]) from error


def _labelled(batch: Batch, columns: Columns) -> Columns:
    columns = batch.names | columns
    return {f"{name} (input)" if name in columns else name: column for name, column in batch.copied.items()} | columns


class _Unread(NamedTuple):
    path: Path
    error: InputError


def _row_past_errors(model: Model, batch: Batch | _Unread, extras: dict[str, Any], names: list[str]) -> Columns:
    if isinstance(batch, _Unread):
        return {"file": np.array([str(batch.path)], object), "error": np.array([str(batch.error)], object)}
    try:
        return _labelled(batch, _answered(model, batch, extras) | {"error": np.array([""], object)})
    except InputError as error:
        return _labelled(batch, dict.fromkeys(names, np.array([None])) | {"error": np.array([str(error)], object)})


def _with_equal_columns(rows: Iterator[Columns], names: list[str]) -> Iterator[Columns]:
    """A bad image gets empty cells under the `names` of an answer."""
    blank: Columns = dict.fromkeys(["file", *names, "error"], np.array([None]))
    first_error = ""
    is_any_good = False
    for row in rows:
        first_error = first_error or row["error"][0]
        is_any_good = is_any_good or not row["error"][0]
        yield {name: column for name, column in row.items() if name not in blank} | blank | row
    if first_error and not is_any_good:
        raise InputError(f"No image could be used. {first_error}")


def prediction_parts(
    model: Model,
    data: Paths | Iterator[Path],
    *,
    masks: FilePath | None = None,
    copy: Sequence[str] = (),
    images: str | None = None,
    roi: str | None = None,
    probabilities: bool = False,
    interval: float | None = None,
    times: Sequence[float] | None = None,
    skip_bad: bool = False,
    **file_options: Any,
) -> Iterator[Columns]:
    """`predict` a few rows at a time, as plain arrays. From an iterator, each path is answered as it comes."""
    extras: dict[str, Any] = {"probabilities": probabilities, "interval": interval, "times": times}
    reader = reader_for(model, Sources(masks, images, roi, skip_bad))
    if (skip_bad or isinstance(data, Iterator)) and not reader.reads_files:
        raise InputError("--skip-bad and paths from standard input apply to a model of images or scans.")

    def batches_of(paths: Paths) -> Iterator[Batch]:
        return read_batches(reader, as_paths(paths, skip_bad), copy, file_options)

    def streamed(paths: Iterator[Path]) -> Iterator[Batch | _Unread]:
        for path, found in answer_each(lambda path: list(batches_of(path)), paths, skip_bad):
            yield from [_Unread(path, found)] if isinstance(found, InputError) else found

    batches = streamed(data) if isinstance(data, Iterator) else batches_of(data)
    if skip_bad:
        names = model.task.column_names(model, Extras(**extras))
        return _with_equal_columns((_row_past_errors(model, batch, extras, names) for batch in batches), names)
    return (_labelled(batch, _answered(model, batch, extras)) for batch in batches if isinstance(batch, Batch))


def predict(model: Model, data: Paths, **options: Any) -> "pd.DataFrame":
    """A row for each image, or for each row of each table or manifest.

    `options` are `masks`, `images`, `roi`, `sheet`, `decimal`, `encoding` and `no_header`; `probabilities`, for a
    column for each class; `interval` and `times`, as for `Model.predict`; and `copy`, which names columns to carry
    over from a table. With `skip_bad`, an image that cannot be used gets empty cells, and its cause under `error`.
    """
    import pandas as pd

    return pd.concat(map(pd.DataFrame, prediction_parts(model, data, **options)), ignore_index=True)
