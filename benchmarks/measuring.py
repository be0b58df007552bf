"""Timing, memory and Markdown tables."""

import argparse
import multiprocessing
import resource
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any


def seconds(job: Callable[[], Any], repeats: int = 5) -> float:
    """The quickest of several runs, so that neither compiling nor a busy moment counts."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        job()
        times.append(time.perf_counter() - started)
    return min(times)


def peak_megabytes() -> float:
    """Of this whole process so far, with the interpreter and its libraries."""
    if (status := Path("/proc/self/status")).exists():  # Linux's other figure starts from the parent's peak
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def in_new_process(job: Callable[..., Any], *arguments: Any) -> Any:
    """So that each job has a peak of its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


def duration(value: float) -> str:
    scale, unit = (1, "s") if value >= 1 else (1e3, "ms") if value >= 1e-3 else (1e6, "µs")
    return f"{value * scale:.3g} {unit}"


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    print(f"\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def arguments(description: str | None) -> tuple[Path, list[str]]:
    """The data folder, and the parts of the benchmark that are wanted; none for all."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*")
    given = parser.parse_args()
    warnings.simplefilter("ignore")  # the peers' deprecations, and classes with fewer rows than folds
    return given.folder, given.parts


def run_parts(description: str | None, *parts: Callable[[Path], None]) -> None:
    """Each part is named after its function."""
    folder, wanted = arguments(description)
    named = {part.__name__: part for part in parts}
    for name in wanted or named:
        named[name](folder)
