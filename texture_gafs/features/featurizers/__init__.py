"""The featurizers: each turns one form of examples into the named features that rules read.

They import their kernels on first use, so that a model of a table never loads them.
"""

from texture_gafs.features.featurizers.base import Featurizer, ImageError
from texture_gafs.features.featurizers.eigen import EigenFeaturizer
from texture_gafs.features.featurizers.pixels import PixelFeaturizer
from texture_gafs.features.featurizers.scans import ScanFeaturizer
from texture_gafs.features.featurizers.table import TableFeaturizer
from texture_gafs.features.featurizers.texture import TextureFeaturizer

StoredFeaturizer = TextureFeaturizer | EigenFeaturizer | TableFeaturizer | PixelFeaturizer | ScanFeaturizer

__all__ = [
    "EigenFeaturizer",
    "Featurizer",
    "ImageError",
    "PixelFeaturizer",
    "ScanFeaturizer",
    "StoredFeaturizer",
    "TableFeaturizer",
    "TextureFeaturizer",
]
