"""The ways in which we compile."""

import hashlib
import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit
from numba.core import event
from numba.extending import overload

# Lets sums be vectorised. Unlike full fastmath it keeps NaN, which marks missing pixels and values.
REORDER = {"reassoc", "contract", "nsz"}


class _CompilationNotice(event.Listener):
    """The first run would otherwise seem to hang."""

    is_given = False

    def on_start(self, compilation: event.Event) -> None:
        if not self.is_given and compilation.data["dispatcher"].__module__.startswith("texture_gafs"):
            self.is_given = True
            logging.getLogger(__name__).info("Compiling kernels. Each is compiled only once; all take about a minute.")

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _CompilationNotice())


def helper(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a function that only kernels call.

    It counts no references, so it cannot allocate, and must never return an array. It is always inlined: a call
    would reach one copy of it in the process that compiled it and another in the cache, and they round differently.
    """
    options = {"fastmath": False, **options}  # or it would inherit its first caller's
    compiler: Any = njit  # its annotations do not list these options
    return compiler(function, error_model="numpy", _nrt=False, no_cpython_wrapper=True, forceinline=True, **options)


def method(name: str) -> Callable[..., Any]:
    """A function that, in compiled code, calls the helper `name` of its first argument's class, a named tuple."""

    def call(instance: Any, *arguments: Any) -> Any:
        return getattr(type(instance), name)(instance, *arguments)

    options: Any = {"_nrt": False, "no_cpython_wrapper": True, "forceinline": True}

    @overload(call, jit_options=options)
    def _choose(instance, *arguments):  # type: ignore[no-untyped-def]  # numba wants both signatures alike
        implementation = getattr(instance.instance_class, name)
        return lambda instance, *arguments: implementation(instance, *arguments)

    return call


@cache
def _digest() -> str:
    """Of every module that holds compiled code, since a kernel may inline helpers and constants from any of them."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    return hashlib.sha256(b"".join(source for source in sources if b"._jit import" in source)).hexdigest()[:8]


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    # numba watches only the kernel's own file, but names the cache after the function.
    function.__qualname__ += f"_{_digest()}"
    try:
        return njit(function, nogil=True, error_model="numpy", cache=True)
    except RuntimeError:  # numba found no writable cache folder
        return njit(function, nogil=True, error_model="numpy")
