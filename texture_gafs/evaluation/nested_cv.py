"""The one nested cross-validation: a whole procedure, selection included, runs anew inside every outer fold."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice, product
from typing import Any, Generic, TypeVar

from texture_gafs.utils.parallel import workers_for

AnyFold = TypeVar("AnyFold")
Key = TypeVar("Key")
Result = TypeVar("Result")
OnStep = Callable[[str, int, int], None]  # what is under way, the steps done, and all steps
_STAGE = "Selecting and testing"


def uninterrupted(fitted: Any) -> Any:
    """A selector takes Ctrl-C as the end of its own search. Here it must end the whole cross-validation."""
    if hasattr(fitted, "result_") and fitted.result_.stop_reason == "interrupted":
        raise KeyboardInterrupt
    return fitted


class _Runner(Generic[AnyFold]):
    """It keeps the latest fold, since the next procedure wants the same features."""

    def __init__(self, make_fold: Callable[[int], AnyFold], procedures: Mapping[Any, Callable[[AnyFold], Any]]) -> None:
        self._make_fold = make_fold
        self._procedures = procedures
        self._latest: dict[int, AnyFold] = {}

    def __call__(self, job: tuple[int, Any]) -> Any:
        number, key = job
        fold = self._latest.get(number) or self._make_fold(number)
        self._latest = {number: fold}
        return self._procedures[key](fold)


@dataclass(frozen=True)
class NestedCV(Generic[AnyFold, Key, Result]):
    """Runs each of `procedures` on each fold. The results are the same however many run at once.

    Attributes
    ----------
    make_fold, n_folds : gives each numbered fold
    procedures : functions of a fold, by name
    releases_gil : whether they do, so that threads can run them
    """

    make_fold: Callable[[int], AnyFold]
    n_folds: int
    procedures: Mapping[Key, Callable[[AnyFold], Result]]
    n_jobs: int | None = None
    releases_gil: bool = False
    on_step: OnStep | None = None

    def _report(self, n_done: int) -> None:
        if self.on_step is not None and self.n_folds:
            self.on_step(_STAGE, n_done, self.n_folds * len(self.procedures))

    @contextmanager
    def started(self) -> Iterator[Callable[[], dict[Key, list[Result]]]]:
        """Gives a function that finishes the run. Until it is called, all workers but one get a head start."""
        jobs = list(product(range(self.n_folds), self.procedures))
        with workers_for(_Runner(self.make_fold, self.procedures), self.n_jobs, self.releases_gil) as workers:
            early = list(map(workers.submit, jobs[: workers.count - 1])) if workers.submit else []

            def finish() -> dict[Key, list[Result]]:
                self._report(0)
                later = workers.map(jobs[len(early) :])
                first_later = list(islice(later, 1))  # sets the others going
                in_order = chain((future.result() for future in early), first_later, later)
                results: dict[Key, list[Result]] = {key: [] for key in self.procedures}
                for n_done, ((_, key), result) in enumerate(zip(jobs, in_order, strict=True), 1):
                    results[key].append(result)
                    self._report(n_done)
                return results

            yield finish

    def run(self) -> dict[Key, list[Result]]:
        """For each procedure, its result in each fold."""
        with self.started() as finish:
            return finish()
