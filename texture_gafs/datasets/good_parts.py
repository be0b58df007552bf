"""Images of good parts as a dataset, for anomaly detection."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from texture_gafs.dataset import Dataset, Examples
from texture_gafs.datasets.annotated_images import AnnotatedImages
from texture_gafs.datasets.image_set import ImageSet
from texture_gafs.datasets.options import Options
from texture_gafs.datasets.pixel_sampling import dense_names, unlabelled_image_set
from texture_gafs.features.featurizers import PixelFeaturizer
from texture_gafs.image import Image
from texture_gafs.io.paths import image_files
from texture_gafs.tasks import AnomalyDetection
from texture_gafs.tasks.anomaly_scoring import GOOD
from texture_gafs.tasks.tuning import ANOMALY
from texture_gafs.values import counted


@dataclass(frozen=True)
class GoodParts(Examples):
    """Features are chosen among the `candidates`, against synthetic defects and any real `defects`."""

    images: ImageSet
    candidates: list[str]
    defects: Sequence[Image]
    is_bank: bool = False

    @property
    def X(self) -> pd.DataFrame:
        """The features are those of cells, so a row has none."""
        return pd.DataFrame(index=range(len(self.images)))

    @property
    def folds(self) -> np.ndarray:
        """Of each image. Those of a group, or of a period, are held out together."""
        grouping = self.images.grouping
        if grouping.groups is None and grouping.times is not None:
            return np.argsort(np.argsort(grouping.times)) * ANOMALY.n_folds // len(self.images)
        groups = np.arange(len(self.images)) if grouping.groups is None else pd.factorize(grouping.groups)[0]
        return groups % ANOMALY.n_folds

    def view(self, row: int) -> tuple[str, np.ndarray]:
        return self.images.view(row)


def anomaly_dataset(found: AnnotatedImages, options: Options, n_jobs: int | None) -> Dataset:
    """It has no outer splits, since good parts give no accuracy. The task cross-validates its limit."""
    of_manifest = options.of_manifest if found.is_from_manifest else []
    options.allow_only("one class", "features", "one_class", options.pixels, options.anomalies, *of_manifest)
    images = unlabelled_image_set(found, options, n_jobs)
    featurizer = PixelFeaturizer(pixel_format=images.pixel_format)
    candidates = dense_names(options, images.pixel_format.bands, ANOMALY.longest_reach)
    featurizer.restrict(candidates)
    is_masked = found.images.masks is not None and all(image.valid is not None for image in images)
    defects = []
    if options.anomalies.defects is not None:
        files = image_files(options.anomalies.defects, None)
        positions = np.unique(np.linspace(0, len(files) - 1, ANOMALY.selecting_images).astype(int))
        defects = [featurizer.checked(files.open(position), candidates) for position in positions]
    return Dataset(
        examples=GoodParts(images, candidates, defects),
        y=np.full(len(images), GOOD, object),
        featurizer=featurizer,
        task=AnomalyDetection(false_alarms=options.anomalies.false_alarms, is_masked=is_masked),
        splits=[],
        groups=images.groups,
        description=f"{images.title}: good parts, in {counted(len(images), 'image')}",
        unit="images",
        notes=[*images.notes, *images.duplicate_notes()],
        split=images.grouping.description,
    )
