"""Figures that hold on unseen data: selection is repeated inside every fold of a nested cross-validation."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
