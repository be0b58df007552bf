"""A rule set in other languages. Each repeats the predictor's arithmetic step for step."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
