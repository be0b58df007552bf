"""`map`: an image file in; the class, or one feature, of every pixel out."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from texture_gafs.data.files.paths import FilePath, as_path, with_masks
from texture_gafs.datatypes.image import Image
from texture_gafs.errors import InputError, WriteError
from texture_gafs.features.grey_levels import DISPLAY_SIDE, for_display
from texture_gafs.maps.rasters import write_planes
from texture_gafs.maps.strip import Strip
from texture_gafs.model import Model
from texture_gafs.report.class_map import ClassMap


class MapBuilder:
    """Keeps the labels of the strips that pass, and as much else as a picture needs."""

    def __init__(self, model: Model, image: Image) -> None:
        self._model = model
        self._image = image
        self._thinning = -(-max(image.size) // DISPLAY_SIDE)
        self._top = 0
        self._unfamiliar: list[np.ndarray] = []
        self._heat: list[np.ndarray] = []
        self.labels = np.empty(image.size, np.int16)
        self.n_unfamiliar = np.zeros(len(model.classes), int)

    def _thinned(self, plane: np.ndarray) -> np.ndarray:
        return plane[-self._top % self._thinning :: self._thinning, :: self._thinning].copy()

    def _add(self, strip: Strip) -> np.ndarray:
        unfamiliar_labels = strip.labels[strip.is_unfamiliar & (strip.labels >= 0)]
        self.n_unfamiliar += np.bincount(unfamiliar_labels, minlength=len(self.n_unfamiliar))
        self._unfamiliar.append(self._thinned(strip.is_unfamiliar))
        if strip.heat is not None:
            self._heat.append(self._thinned(strip.heat))
        self.labels[self._top : self._top + len(strip.labels)] = strip.labels
        self._top += len(strip.labels)
        return strip.scores

    def build(self, path: Path, step: int | None, n_jobs: int | None, scores_file: Path | None = None) -> ClassMap:
        """The scores are written as they come, and not kept. `path` names the image in an error."""
        try:
            scores: Iterator[np.ndarray] = map(self._add, self._model.map_strips(self._image, step, n_jobs))
            if scores_file is not None:
                write_planes(scores_file, map(self._model.task.stored_scores, scores), self._image)
            for _ in scores:
                pass
        except WriteError:
            raise
        except InputError as error:
            raise InputError(f"Cannot map {path}: {error}") from error
        return ClassMap(
            labels=self.labels,
            legend=self._model.legend,
            backdrop=for_display(self._model.featurizer.conform(self._image)),
            georeference=self._image.georeference,
            is_unfamiliar=np.concatenate(self._unfamiliar),
            heat=np.concatenate(self._heat) if self._heat else None,
        )


def _open(image: FilePath, mask: FilePath | None) -> Image:
    return with_masks([as_path(image)], mask)[0].open(0)


def map_image(
    model: Model, image: FilePath, *, step: int | None = None, mask: FilePath | None = None, n_jobs: int | None = None
) -> ClassMap:
    """The class of every pixel of an image file."""
    return MapBuilder(model, _open(image, mask)).build(Path(image), step, n_jobs)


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
    pixels = _open(image, mask)
    write_planes(out, model.featurizer.feature_strips(pixels, name, step, n_jobs), pixels)
