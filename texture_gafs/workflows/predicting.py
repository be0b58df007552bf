"""`predict`: new files in, predictions out."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from texture_gafs.datasets.prediction_data import Sources, read_batches
from texture_gafs.features.featurizers import ImageError
from texture_gafs.io.paths import FilePath, Paths, as_paths
from texture_gafs.model import Model
from texture_gafs.tasks.base import Columns

if TYPE_CHECKING:
    import pandas as pd


def prediction_parts(
    model: Model,
    data: Paths,
    *,
    masks: FilePath | None = None,
    copy: Sequence[str] = (),
    images: str | None = None,
    roi: str | None = None,
    probabilities: bool = False,
    interval: float | None = None,
    times: Sequence[float] | None = None,
    **file_options: Any,
) -> Iterator[Columns]:
    """`predict` a few rows at a time, as plain arrays."""
    extras = {"probabilities": probabilities, "interval": interval, "times": times}
    for batch in read_batches(model, as_paths(data), Sources(masks, images, roi), copy, file_options):
        try:
            columns = batch.names | model.columns(batch.X, batch.measurements, **extras)
        except ImageError as error:
            raise error.naming(batch.names["file"][error.position]) from error
        yield {
            f"{name} (input)" if name in columns else name: column for name, column in batch.copied.items()
        } | columns


def predict(model: Model, data: Paths, **options: Any) -> "pd.DataFrame":
    """A row for each image, or for each row of each table or manifest.

    `options` are `masks`, `images`, `roi`, `sheet`, `decimal`, `encoding` and `no_header`; `probabilities`, for a
    column for each class; `interval` and `times`, as for `Model.predict`; and `copy`, which names columns to carry
    over from a table.
    """
    import pandas as pd

    return pd.concat(map(pd.DataFrame, prediction_parts(model, data, **options)), ignore_index=True)
