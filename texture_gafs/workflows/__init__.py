"""What the commands do, as library calls: from files to a comparison, a model, predictions or a map."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
