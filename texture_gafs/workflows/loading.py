"""Tell which form of data was given, and read it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from texture_gafs.errors import InputError, listed
from texture_gafs.io.tables import is_table_name
from texture_gafs.workflows import sources
from texture_gafs.workflows.dataset import Dataset, Reading
from texture_gafs.workflows.paths import FilePath, as_paths
from texture_gafs.workflows.pictorial import eigen_dataset, texture_dataset
from texture_gafs.workflows.tabular import table_dataset

_OF_TEXTURES = "features patch_size patches whole_images levels range normalise_lighting noise lighting"
_STAND_IN = "These four photographs ship with scikit-image, and stand in for the paper's Brodatz textures."


def load(data: FilePath | Sequence[FilePath] = (), *, n_jobs: int | None = None, **options: Any) -> Dataset:
    """Read labelled data, compute its features and draw its held-out splits.

    `data` is nothing (the embedded textures), image files (one class each), a folder with a subfolder a
    class, one image with `labels=`, or a table. `options` are the fields of `Reading`.
    """
    reading, paths = Reading(**options), as_paths(data)
    if tables := [path for path in paths if is_table_name(path)]:
        if len(paths) > 1:
            raise InputError(f"{tables[0]} is a table, so give it alone. Images and tables cannot be mixed or joined.")
        reading.allow_only("target groups drop nominal use sheet decimal encoding", "a table")
        return table_dataset(paths[0], reading)

    is_eigen, title = reading.features == "eigen", listed([path.resolve().name for path in paths], 4)
    if is_eigen:
        reading.allow_only("features components lda equalise", "eigen-features")
    else:
        of_files = " masks" * bool(paths) + " labels unlabelled" * (reading.labels is not None)
        reading.allow_only(_OF_TEXTURES + of_files, "texture features of these images")
    if reading.labels is not None:
        found, notes = sources.from_label_image(paths, reading)
    elif paths:
        found, notes = sources.from_files(paths, reading)
    elif is_eigen:
        found, notes, title = sources.embedded_faces(), [], "scikit-image's face and non-face crops"
    else:
        found, notes, title = sources.embedded_textures(), [_STAND_IN], listed(sources.EMBEDDED)
    images = sources.survey(found, reading.grey_range)
    try:
        dataset = eigen_dataset(images, reading, title) if is_eigen else texture_dataset(images, reading, title, n_jobs)
    except InputError as error:  # what was passed over, or taken for a class, is often the cause
        raise InputError(" ".join([str(error), *notes])) from error
    return replace(dataset, notes=notes + dataset.notes)
