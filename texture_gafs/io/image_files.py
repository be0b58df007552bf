"""Many images, each with its mask if it has one."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from texture_gafs.image import Image
from texture_gafs.io.images import open_image
from texture_gafs.io.labels import apply_mask


@dataclass(frozen=True)
class ImageFiles(Sequence[np.ndarray]):
    """Images that are read when asked for and not kept, so that a folder of any size can be streamed."""

    paths: Sequence[Path]
    masks: Sequence[Path] | None = None

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, position: Any) -> Any:
        return self.open(position).to_array()

    def open(self, position: int) -> Image:
        path = self.paths[position]
        return apply_mask(open_image(path), path, None if self.masks is None else self.masks[position])
