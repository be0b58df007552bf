"""Find the few features that matter and turn them into rules a person can read."""

import lazy_loader

__version__ = "0.2.0.dev0"

# Names load on first use, so that a command waits only for the libraries that it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
