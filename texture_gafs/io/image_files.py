"""Many images, each with its mask if it has one."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from texture_gafs.image import Image
from texture_gafs.io.images import open_image


@dataclass(frozen=True)
class ImageFiles(Sequence[np.ndarray]):
    """Images that are read when asked for and not kept, so that a folder of any size can be streamed."""

    paths: Sequence[Path]
    masks: Sequence[Path] | None = None

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, position: Any) -> Any:
        return self.open(position).to_array()

    def some(self, positions: slice) -> "ImageFiles":
        return ImageFiles(self.paths[positions], self.masks and self.masks[positions])

    def open(self, position: int) -> Image:
        path = self.paths[position]
        if self.masks is None:
            return open_image(path)
        from texture_gafs.io.labels import apply_mask

        return apply_mask(open_image(path), path, self.masks[position])
