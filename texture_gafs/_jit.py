"""The two ways in which we compile."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit

# Lets sums be vectorised. Unlike full fastmath it keeps NaN, which marks missing pixels and values.
REORDER = {"reassoc", "contract", "nsz"}


def helper(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a function that only kernels call.

    It counts no references, so it cannot allocate, and must never return an array. It is always inlined: a call
    would reach one copy of it in the process that compiled it and another in the cache, and they round differently.
    """
    options = {"fastmath": False, **options}  # or it would inherit its first caller's
    compiler: Any = njit  # its annotations do not list these options
    return compiler(function, error_model="numpy", _nrt=False, no_cpython_wrapper=True, forceinline=True, **options)


@cache
def _digest(folder: Path) -> str:
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(folder.glob("_[!_]*.py"))))).hexdigest()[:8]


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. It releases the GIL and is cached on disk.

    Its helpers and constants may lie in any kernel module of the same folder.
    """
    # numba watches only the kernel's own file, but names the cache after the function.
    function.__qualname__ += f"_{_digest(Path(inspect.getfile(function)).parent)}"
    try:
        return njit(function, nogil=True, error_model="numpy", cache=True)
    except RuntimeError:  # numba found no writable cache folder
        return njit(function, nogil=True, error_model="numpy")
