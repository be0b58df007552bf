"""`extract`: image files in, a table of texture features out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import ndimage

from texture_gafs.data.files.paths import FilePath, Paths, as_paths, image_files
from texture_gafs.data.files.table_suffixes import is_table_name
from texture_gafs.data.images.image_files import ImageFiles
from texture_gafs.data.images.reading import open_image
from texture_gafs.data.masks.drawing import Annotation
from texture_gafs.data.masks.label_images import apply_mask, read_objects
from texture_gafs.data.options import ScanOptions
from texture_gafs.data.scans.pairing import are_scans
from texture_gafs.datatypes.image import GREY, RGB, Image, Range
from texture_gafs.errors import InputError, check_count, notify
from texture_gafs.features.bank import names_for
from texture_gafs.features.extractor import Extractor
from texture_gafs.features.featurizers import TextureFeaturizer
from texture_gafs.features.pixel_format import PixelFormat, checked_range, pixel_type, range_of, refuse_if_empty
from texture_gafs.model import Model
from texture_gafs.utils.parallel import workers_for
from texture_gafs.workflows.extracting_scans import extract_scans


class _Extracted(NamedTuple):
    """One file's rows. `range` is set where it had to be found from the pixels."""

    path: str
    places: dict[str, np.ndarray]
    values: np.ndarray
    names: list[str]
    bands: tuple[str, ...]
    pixel_type: str
    range: Range | None


@dataclass(frozen=True)
class _Job:
    """Describes one file by its own content and the options alone."""

    files: ImageFiles
    features: str | Sequence[str]
    patch_size: int | None
    levels: int
    normalise_lighting: bool
    range: Range | None
    learnt: TextureFeaturizer | None
    per_object: bool

    def _rows(self, image: Image, extractor: Extractor) -> tuple[dict[str, np.ndarray], np.ndarray]:
        refuse_if_empty(image)
        if self.learnt is not None:
            image = self.learnt.checked(image, extractor.names)
        if self.patch_size is None:
            return {}, extractor.describe(image[None])
        grid = extractor.map(image, self.patch_size, self.patch_size)
        tops, lefts = np.indices(grid.shape[:2]).reshape(2, -1) * self.patch_size
        return {"top": tops, "left": lefts}, grid.reshape(len(tops), -1)

    def _objects(
        self, image: Image, mask: Annotation, extractor: Extractor
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """A mask of one value numbers nothing, so its connected parts are the objects."""
        positions, values = read_objects(image, mask)
        numbered = ndimage.label(positions >= 0, np.ones((3, 3)))[0] if len(values) == 1 else positions + 1
        boxes = {number: box for number, box in enumerate(ndimage.find_objects(numbered), 1) if box is not None}
        rows = [self._rows(image[box].within(numbered[box] == number), extractor)[1] for number, box in boxes.items()]
        names: list[int] | list[str] = list(boxes)
        if len(values) > 1 and all(map(str.isdigit, values)):
            names = [int(values[number - 1]) for number in boxes]
        elif len(values) > 1 and not values[0].startswith("#"):
            names = [values[number - 1] for number in boxes]
        return {"object": np.array(names)}, np.concatenate(rows)

    def _extract(self, position: int) -> _Extracted:
        path = self.files.paths[position]
        whole = open_image(path)
        image = whole if self.files.masks is None else apply_mask(whole, self.files.mask(position))
        own_range = None
        if self.learnt is not None:
            pixel_format = self.learnt.pixel_format
        elif self.range is not None:
            pixel_format = PixelFormat.with_range(whole.bands, self.range)
        else:
            own_range = range_of(whole)
            pixel_format = PixelFormat.with_range(whole.bands, own_range or (0, 1))
        try:
            # A grey picture has colour features too, in case another has colour.
            names = names_for(self.features, RGB if pixel_format.bands == GREY else pixel_format.bands)
            extractor = Extractor(names, pixel_format, self.levels, self.normalise_lighting)
            if self.per_object:
                places, values = self._objects(image, self.files.mask(position), extractor)
            else:
                places, values = self._rows(image, extractor)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        is_declared = whole.ranges is not None or pixel_type(whole) == "uint8"
        found_range = None if is_declared else own_range
        return _Extracted(str(path), places, values, names, pixel_format.bands, pixel_type(whole), found_range)

    def __call__(self, position: int) -> _Extracted | InputError:
        try:
            return self._extract(position)
        except InputError as error:
            return error


def _alike(results: Iterator[_Extracted | InputError], skip_bad: bool) -> list[_Extracted]:
    """The files that could be read and have the first one's bands."""
    found: list[_Extracted] = []
    for result in results:
        if isinstance(result, _Extracted) and found and set(result.names) != set(found[0].names):
            result = InputError(
                f"{result.path} does not have the bands of {found[0].path}: {', '.join(found[0].bands)}."
            )
        if isinstance(result, _Extracted):
            found.append(result)
        elif skip_bad:
            notify(f"Skipped: {result}")
        else:
            raise InputError(f"{result} To go on past such files, give --skip-bad.") from result
    if not found:
        raise InputError("No image could be read.")
    return found


def _check_ranges(found: list[_Extracted]) -> None:
    """Features on different ranges cannot be compared, and no file may change another's."""
    for kind in ("integer", "float"):
        files = {each.range: each.path for each in found if each.range and each.pixel_type == kind}
        if not files:
            continue
        option = f"--range {min(low for low, _ in files):.10g},{max(high for _, high in files):.10g}"
        if len(files) > 1:
            one, other = (f"{path} fits {low:g} to {high:g}" for (low, high), path in list(files.items())[:2])
            raise InputError(
                f"These files declare no range, and {one} while {other}. Give one for all, such as {option}."
            )
        notify(f"The files declare no range, so they were read as with {option}. Give that to read others alike.")


def extract(
    data: Paths,
    features: str | Sequence[str] | None = None,
    *,
    patch_size: int | None = None,
    levels: int | None = None,
    normalise_lighting: bool = False,
    range: Range | str | None = None,
    model: Model | None = None,
    masks: FilePath | None = None,
    per_object: bool = False,
    skip_bad: bool = False,
    n_jobs: int | None = None,
    **scan_options: Any,
) -> pd.DataFrame:
    """Texture features: a row for each image or, with `patch_size`, for each patch of a grid over it.

    With `per_object`, there is a row for each object of its mask.

    With `model`, images are read exactly as it reads them, and the features are its own unless others are named.

    Scans need their outlines as `masks`, or a manifest. They also take `modality`, `spacing`, `bin_width`, `resegment`
    and `roi`.
    """
    paths = as_paths(data, may_lack=skip_bad)
    scans = ScanOptions(**scan_options)
    if are_scans(paths, masks) or any(map(is_table_name, paths)):
        if patch_size or normalise_lighting or range is not None or per_object:
            raise InputError("--patch-size, --normalise-lighting, --range and --per-object do not apply to scans.")
        return extract_scans(paths, masks, features, scans, levels, model, skip_bad, n_jobs)
    if scans.given:
        raise InputError(f"--{scans.given[0].replace('_', '-')} applies to scans.")
    if per_object and (masks is None or patch_size):
        raise InputError("--per-object needs --masks, and no --patch-size.")
    learnt = None
    if model is not None:
        if not isinstance(model.featurizer, TextureFeaturizer):
            raise InputError("--model needs a model of texture features.")
        learnt = model.featurizer
        if levels or normalise_lighting or range is not None:
            raise InputError("--model settles the levels, the lighting and the range, so leave those options out.")
        features = features or [name for name in model.ruleset.features_used if name not in learnt.measurements]
        levels = learnt.levels
        normalise_lighting = learnt.normalise_lighting
        if patch_size is None and learnt.by_patches and not per_object:
            patch_size = learnt.window
    levels = 32 if levels is None else levels
    features = "default" if features is None else features
    check_count("The number of grey levels", levels, 2, 256)
    if patch_size is not None:
        check_count("The patch size", patch_size, 2)
    given = None if range is None else checked_range(range, "--range")
    job = _Job(image_files(data, masks), features, patch_size, levels, normalise_lighting, given, learnt, per_object)
    with workers_for(job, n_jobs, releases_gil=True) as workers:
        found = _alike(workers.map(np.arange(len(job.files))), skip_bad)
    _check_ranges(found)

    names = names_for(features, max((each.bands for each in found), key=len))
    values = [
        each.values[:, list(map(each.names.index, names))] if each.names != names else each.values for each in found
    ]
    places = {name: np.concatenate([each.places[name] for each in found]) for name in found[0].places}
    files = np.repeat([each.path for each in found], list(map(len, values)))
    return pd.DataFrame({"file": files, **places}).join(pd.DataFrame(np.concatenate(values), columns=names))
