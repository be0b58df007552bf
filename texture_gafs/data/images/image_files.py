"""Many images, each with its mask if it has one."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from texture_gafs.data.images.reading import open_image
from texture_gafs.datatypes.image import Image

if TYPE_CHECKING:
    from texture_gafs.data.masks.drawing import Annotation


@dataclass(frozen=True)
class ImageFiles(Sequence[np.ndarray]):
    """Images that are read when asked for and not kept, so that a folder of any size can be streamed."""

    paths: Sequence[Path]
    masks: "Sequence[Path | Annotation] | None" = None

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        """A Dask worker opens the files itself, and may have another working folder."""
        masks = None if self.masks is None else list(map(self.mask, range(len(self))))
        return ImageFiles, ([Path(path).absolute() for path in self.paths], masks)

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, position: Any) -> Any:
        return self.open(position).to_array()

    def some(self, positions: slice | Sequence[int]) -> "ImageFiles":
        positions = range(len(self))[positions] if isinstance(positions, slice) else positions
        masks = None if self.masks is None else [self.masks[position] for position in positions]
        return ImageFiles([self.paths[position] for position in positions], masks)

    def mask(self, position: int) -> "Annotation":
        from texture_gafs.data.masks.pairing import annotation_of

        assert self.masks is not None
        mask = self.masks[position]
        return annotation_of(Path(mask), Path(self.paths[position])) if isinstance(mask, str | Path) else mask

    def open(self, position: int) -> Image:
        image = open_image(self.paths[position])
        if self.masks is None:
            return image
        from texture_gafs.data.masks.label_images import apply_mask  # only masks need pandas and SciPy

        return apply_mask(image, self.mask(position))
