"""An image file in; the class of every pixel out."""

from pathlib import Path

from texture_gafs.errors import InputError
from texture_gafs.features.pixels import for_display
from texture_gafs.inputs import TextureInput
from texture_gafs.io.images import open_image
from texture_gafs.io.labels import apply_mask
from texture_gafs.model import Model
from texture_gafs.report import ClassMap
from texture_gafs.workflows.paths import FilePath, as_paths


def map_image(
    model: Model, image: FilePath, *, step: int | None = None, mask: FilePath | None = None, n_jobs: int | None = None
) -> ClassMap:
    """The class of every pixel of an image file."""
    (path,) = as_paths(image)
    pixels = apply_mask(open_image(path), path, None if mask is None else Path(mask))
    try:
        labels = model.map(pixels, step, n_jobs)
    except InputError as error:
        raise InputError(f"Cannot map {path}: {error}") from error
    assert isinstance(model.input, TextureInput)
    return ClassMap(
        labels, model.ruleset.classes, for_display(model.input.pixel_format.conform(pixels)), pixels.georeference
    )
