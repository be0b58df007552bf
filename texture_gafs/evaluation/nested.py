"""The one nested evaluation: a whole procedure, selection included, runs anew inside every outer split."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, islice, product
from typing import Any, TypeVar

from texture_gafs._parallel import workers_for
from texture_gafs.evaluation.sample import Sample, Trial

Key = TypeVar("Key")
Found = TypeVar("Found")
OnStep = Callable[[str, int, int], None]  # what is under way, the steps done, and all steps


def uninterrupted(fitted: Any) -> Any:
    """A selector takes Ctrl-C as the end of its own search. Here it must end the whole evaluation."""
    if hasattr(fitted, "result_") and fitted.result_.stop_reason == "interrupted":
        raise KeyboardInterrupt
    return fitted


class _Runner:
    """It keeps the latest split's features, since the next task wants them too."""

    def __init__(self, sample: Sample, procedures: Mapping[Any, Callable[[Trial], Any]], seed: int) -> None:
        self._sample, self._procedures, self._seed = sample, procedures, seed
        self._latest: dict[int, Trial] = {}

    def __call__(self, task: tuple[int, Any]) -> Any:
        number, key = task
        trial = self._latest.get(number) or self._sample.trial(number, self._seed)
        self._latest = {number: trial}
        return self._procedures[key](trial)


@contextmanager
def nested_run(
    sample: Sample,
    procedures: Mapping[Key, Callable[[Trial], Found]],
    seed: int,
    n_jobs: int | None = None,
    on_threads: bool = False,
    on_step: OnStep | None = None,
) -> Iterator[Callable[[], dict[Key, list[Found]]]]:
    """Gives a function that finishes the run. Until it is called, all workers but one get a head start."""
    tasks, report = list(product(range(len(sample.splits)), procedures)), on_step or (lambda *_: None)
    with workers_for(_Runner(sample, procedures, seed), n_jobs, on_threads) as workers:
        started = list(map(workers.submit, tasks[: workers.count - 1])) if workers.submit else []

        def finish() -> dict[Key, list[Found]]:
            found: dict[Key, list[Found]] = {key: [] for key in procedures}
            report("Selecting and testing", 0, len(tasks))
            results = workers.map(tasks[len(started) :])
            later = list(islice(results, 1))  # sets the others going
            for done, ((_, key), result) in enumerate(
                zip(tasks, chain((each.result() for each in started), later, results), strict=True), 1
            ):
                found[key].append(result)
                report("Selecting and testing", done, len(tasks))
            return found

        yield finish


def run_nested(
    sample: Sample, procedures: Mapping[Key, Callable[[Trial], Found]], *settings: Any, **more: Any
) -> dict[Key, list[Found]]:
    """What each procedure finds in each split. The result is the same however many run at once."""
    with nested_run(sample, procedures, *settings, **more) as finish:
        return finish()
