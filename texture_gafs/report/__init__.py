"""A comparison or a model to text, plots and one HTML page; a map of classes to a picture."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
