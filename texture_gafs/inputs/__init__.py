"""What a model takes in, and how that becomes the features that its rules read."""

from typing import Any, Protocol, Self

from texture_gafs.inputs.described import Described, ImageError
from texture_gafs.inputs.eigen import EigenInput
from texture_gafs.inputs.pixels import PixelInput
from texture_gafs.inputs.table import TableInput
from texture_gafs.inputs.texture import TextureInput

__all__ = ["Described", "EigenInput", "ImageError", "Input", "PixelInput", "TableInput", "TextureInput"]


class Input(Protocol):
    """Each kind is a frozen dataclass, which the model's file holds as it is."""

    def describe(self, X: Any, names: list[str], measurements: Any = None) -> Described:
        """The named features of some examples."""

    def restricted(self, names: list[str]) -> Self:
        """With only what those features need. It refuses a name that it cannot give."""

    def meaning(self, name: str) -> str:
        """A feature in plain words."""

    def method(self) -> list[str]:
        """How the features are computed, for someone who has only an export."""
