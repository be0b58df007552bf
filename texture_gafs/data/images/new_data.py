"""New images for a model of textures, of eigen-features or of pixels."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from texture_gafs.data.files.folders import find_classes
from texture_gafs.data.files.paths import image_files
from texture_gafs.data.images.image_files import ImageFiles
from texture_gafs.data.new_data import NewDataReader, NewExamples
from texture_gafs.errors import InputError, notify
from texture_gafs.features.featurizers import TextureFeaturizer

if TYPE_CHECKING:
    from texture_gafs.data.leakage.grouping import Grouping
    from texture_gafs.data.tables.reading import Table

_IMAGES_A_BATCH = 256


class NewImages(NewDataReader):
    def listed_in(self, table: "Table", usual_column: str | None = None, has_masks: bool = False) -> ImageFiles:
        from texture_gafs.data.tables.file_columns import image_columns, listed_images

        candidates = image_columns(table, table.names)
        if not (self.sources.images or candidates):
            raise InputError(f"This model was fitted on images, but no column of {table.path} names any.")
        column = table.find(self.sources.images or (usual_column if usual_column in candidates else candidates[0]))
        others = [name for name in candidates if name != column] if has_masks else []
        return listed_images(table, column, others, self.sources.masks)

    def of(self, images: ImageFiles) -> NewExamples:
        def picture(row: int) -> np.ndarray:
            from texture_gafs.features.grey_levels import for_display

            return for_display(self.model.featurizer.conform(images.open(row)))

        names = {"file": np.array(list(map(str, images.paths)), object)}
        return NewExamples(images.some, names, 1 if self.sources.skip_bad else _IMAGES_A_BATCH, picture=picture)

    def from_table(self, table: "Table") -> NewExamples:
        return self.of(self.listed_in(table))

    def from_files(self, paths: list[Path]) -> NewExamples:
        return self.of(image_files(paths, self.sources.masks))

    def from_class_folders(self, paths: list[Path]) -> tuple[NewExamples, np.ndarray, "Grouping"]:
        from texture_gafs.data.images.labelled_images import class_files

        if self.model.ruleset.is_regression:
            return super().from_class_folders(paths)
        classes, notes = find_classes(paths)
        notify(*notes)
        folder_name = paths[0].resolve().name
        if len(paths) == 1 and folder_name in self.model.classes and not set(classes) & set(self.model.classes):
            classes = {folder_name: [file for files in classes.values() for file in files]}
        images, labels, grouping = class_files(classes, self.sources.masks)
        return self.of(images), np.array(labels, object), grouping


class NewTextures(NewImages):
    """The training images may have had masks, and their manifest measurements."""

    @property
    def _featurizer(self) -> TextureFeaturizer:
        return cast(TextureFeaturizer, self.model.featurizer)

    def of(self, images: ImageFiles) -> NewExamples:
        if images.masks is None and self._featurizer.masked:
            if not self._featurizer.by_patches:
                raise InputError("This model was fitted on masked images, so give their masks with --masks.")
            notify("This model was fitted on masked images. Without --masks, backgrounds count too.")
        return super().of(images)

    def from_table(self, table: "Table") -> NewExamples:
        measurements = self._columns(table, self._featurizer.measurements)
        images = self.listed_in(table, self._featurizer.column, self._featurizer.masked)
        return replace(self.of(images), measurements=measurements or None)
