"""Find the few features that matter and turn them into rules a person can read."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from texture_gafs.errors import InputError
    from texture_gafs.features import EigenFeatures, TextureFeatures
    from texture_gafs.model import Model
    from texture_gafs.rules import AQClassifier, RipperClassifier, RuleSet
    from texture_gafs.selection import SubsetSelector

__all__ = [
    "AQClassifier",
    "EigenFeatures",
    "InputError",
    "Model",
    "RipperClassifier",
    "RuleSet",
    "SubsetSelector",
    "TextureFeatures",
]

# Loaded on first use, so that `texture-gafs --help` does not wait for numba and scikit-learn.
_MODULE_OF = {
    "AQClassifier": "rules",
    "EigenFeatures": "features",
    "InputError": "errors",
    "Model": "model",
    "RipperClassifier": "rules",
    "RuleSet": "rules",
    "SubsetSelector": "selection",
    "TextureFeatures": "features",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
