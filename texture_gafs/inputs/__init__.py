"""What a model takes in, and how that becomes the features that its rules read."""

from typing import Any, Protocol, Self

import pandas as pd

from texture_gafs.inputs.eigen import EigenInput
from texture_gafs.inputs.images import ImageError
from texture_gafs.inputs.table import TableInput
from texture_gafs.inputs.texture import TextureInput

__all__ = ["EigenInput", "ImageError", "Input", "TableInput", "TextureInput"]


class Input(Protocol):
    """Each kind is a frozen dataclass, which the model's file holds as it is."""

    def features(self, X: Any, names: list[str]) -> pd.DataFrame:
        """The named features. An example that is seen in several parts has a row for each, under one index."""

    def restricted(self, names: list[str]) -> Self:
        """With only what those features need. It refuses a name that it cannot give."""
