"""The two ways in which we compile.

A cached kernel goes stale when a helper in another file changes, so each kernel module is self-contained.
"""

from collections.abc import Callable
from typing import Any

from numba import njit

# Lets sums be vectorised. Unlike full fastmath it keeps NaN, which marks missing pixels and values.
REORDER = {"reassoc", "contract", "nsz"}


def helper(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a function that only kernels call.

    It counts no references, which makes calls cheap. So it cannot allocate, and must never return an array.
    """
    options = {"fastmath": False, **options}  # or it would inherit its first caller's
    compiler: Any = njit  # its annotations do not list these options
    return compiler(function, error_model="numpy", _nrt=False, no_cpython_wrapper=True, **options)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    try:
        return njit(function, nogil=True, error_model="numpy", cache=True)
    except RuntimeError:  # numba found no writable cache folder
        return njit(function, nogil=True, error_model="numpy")
