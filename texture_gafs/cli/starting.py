"""What shortens the wait before a command's real work: compiling, and imports."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.abc import MetaPathFinder
from subprocess import DEVNULL, Popen
from typing import Any

from texture_gafs.cli.terminal import say


@contextmanager
def announcing_compilation(learns_rules: bool = False) -> Iterator[None]:
    """numba compiles on one core, so a second process takes half of what learning rules needs."""
    from numba.core import event

    class Announcer(event.Listener):
        has_spoken = False

        def on_start(self, _: event.Event) -> None:
            if self.has_spoken:
                return
            self.has_spoken = True
            say("Compiling kernels. Each is compiled only once; all take about half a minute.")
            if learns_rules:
                command = [sys.executable, "-P", "-m", "texture_gafs.rules.refining.compiling"]
                ending.callback(ending.enter_context(Popen(command, stdout=DEVNULL, stderr=DEVNULL)).terminate)

        def on_end(self, _: event.Event) -> None:
            pass

    with ExitStack() as ending, event.install_listener("numba:compile", Announcer()):
        yield


class _NoPandas(MetaPathFinder):
    def find_spec(self, name: str, *_: Any, **__: Any) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


@contextmanager
def without_pandas() -> Iterator[None]:
    """pyarrow imports pandas if it can, which takes as long as all the rest of predicting a table."""
    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
