"""Run a search against a scorer. The cache, limits, parallelism, progress and history all live here."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from texture_gafs.errors import InputError, check_count
from texture_gafs.search.base import Search
from texture_gafs.search.checkpoint import Checkpoint
from texture_gafs.search.result import History, SearchResult
from texture_gafs.search.simple import Exhaustive
from texture_gafs.search.space import Space
from texture_gafs.utils.parallel import Workers, workers_for

Objective = Callable[[np.ndarray, np.ndarray], np.ndarray]  # of scores and their masks
_LEADERS = 4  # a raced subset must be able to join so many
_TASK_SECONDS = 0.1  # long enough to hide the dispatch, short enough for limits and Ctrl-C


class NothingScoredError(InputError):
    """Every subset failed or scored NaN."""


@dataclass(frozen=True)
class Progress:
    """What a callback is told. `expected` and `seconds_left` are None where they cannot be known."""

    n_evaluated: int
    expected: int | None
    best_score: float
    best_mask: np.ndarray
    seconds: float
    seconds_left: float | None


@dataclass(frozen=True)
class Limits:
    """`callback` is called after every few subsets, and stops the search by returning True."""

    max_evaluations: int | None = None
    max_time: float | None = None
    callback: Callable[[Progress], Any] | None = None

    def __post_init__(self) -> None:
        if self.max_evaluations is not None:
            check_count("max_evaluations", self.max_evaluations)
        if self.max_time is not None and not self.max_time > 0:
            raise InputError(f"max_time must be a positive number of seconds; got {self.max_time!r}.")


class _StopError(Exception):
    """Ends the run from any depth; its argument is the reason."""


class _Run:
    def __init__(
        self, search: Search, space: Space, objective: Objective, limits: Limits, checkpoint: Checkpoint | None
    ) -> None:
        self.search = search
        self.space = space
        self.objective = objective
        self.limits = limits
        self.checkpoint = checkpoint
        self.budget = limits.max_evaluations or search.default_budget(space)
        natural = search.expected_evaluations(space)
        is_open_ended = search.default_budget(space) is not None
        self.expected = self.budget if is_open_ended or not natural else min(natural, self.budget or natural)
        self.position_of: dict[bytes, int] = {}
        self.parts: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []  # packed masks, scores, objectives
        self.told: list[float] = []  # for each position, what the search is sent
        self.trials: list[int] = []
        self.races = False
        self.best = (-np.inf, np.nan, np.zeros(space.n_features, bool))  # objective, score, mask
        self.started = time.monotonic()
        self.n_computed = 0
        self.task_size = 1

    def _compute(
        self, masks: np.ndarray, bar: float | None, workers: Workers
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Masks and their scores, in order, a task at a time. Tasks grow or shrink to take `_TASK_SECONDS`."""
        done = 0
        while done < len(masks):
            wave = masks[done : done + self.task_size * workers.count * (1 if self.n_computed == 0 else 16)]
            n_tasks = -(-len(wave) // (self.task_size * workers.count)) * workers.count
            tasks = np.array_split(wave, min(n_tasks, len(wave)))
            started = time.monotonic()
            given = tasks if bar is None else [(task, bar) for task in tasks]
            for task, scores in zip(tasks, workers.map(given), strict=True):
                self.n_computed += len(task)
                yield task, np.asarray(scores, float)
            seconds_each = (time.monotonic() - started) * workers.count / len(wave)
            self.task_size = int(np.clip(_TASK_SECONDS / max(seconds_each, 1e-9), 1, 8192))
            done += len(wave)

    def _record(self, masks: np.ndarray, scores: np.ndarray) -> None:
        scores = np.where(np.isfinite(scores), scores, np.nan)
        objectives = np.where(np.isnan(scores), -np.inf, self.objective(scores, masks))
        packed = np.packbits(masks, axis=1)
        self.parts.append((packed, scores, objectives))
        is_plain = self.search.weighs_cost_itself
        self.told += (np.where(np.isnan(scores), -np.inf, scores) if is_plain else objectives).tolist()
        if objectives.max() > self.best[0]:
            self.best = objectives.max(), scores[objectives.argmax()], masks[objectives.argmax()].copy()
        if self.checkpoint is not None:
            self.checkpoint.scores.update(zip(_keys(packed), scores.tolist(), strict=True))
            self.checkpoint.save(only_if_due=True)

    def _report(self) -> None:
        limits = self.limits
        seconds = time.monotonic() - self.started
        if limits.callback is not None:
            left = [] if limits.max_time is None else [max(limits.max_time - seconds, 0)]
            if self.expected and self.n_computed:
                left.append(max(self.expected - len(self.told), 0) * seconds / self.n_computed)
            _, score, mask = self.best
            if limits.callback(Progress(len(self.told), self.expected, score, mask, seconds, min(left, default=None))):
                raise _StopError("callback")
        if limits.max_time is not None and seconds >= limits.max_time:
            raise _StopError("time")

    def _score_new(self, masks: np.ndarray, keys: list[bytes], workers: Workers) -> None:
        # It is settled before the batch, so that no score depends on how the batch is divided.
        bar = [*[-np.inf] * _LEADERS, *sorted(self.told)][-_LEADERS] if self.races else None
        saved = {} if self.checkpoint is None else self.checkpoint.scores
        n_saved = next((position for position, key in enumerate(keys) if key not in saved), len(keys))
        if n_saved:
            self._record(masks[:n_saved], np.array([saved[key] for key in keys[:n_saved]]))
        for task, scores in self._compute(masks[n_saved:], bar, workers):
            self._record(task, scores)
            self._report()

    def answer(self, genes: np.ndarray, workers: Workers) -> np.ndarray:
        """Score one batch, from the cache where possible."""
        allowed = self.space.allows(genes)
        masks = self.space.features(genes[allowed])
        known = len(self.position_of)
        positions = []
        new_rows = list[int]()
        new_keys = []
        for row, key in enumerate(_keys(np.packbits(masks, axis=1))):
            position = self.position_of.setdefault(key, len(self.position_of))
            if position == self.budget:
                break
            positions.append(position)
            if position == known + len(new_rows):
                new_rows.append(row)
                new_keys.append(key)
        self.trials += positions
        self._score_new(masks[new_rows], new_keys, workers)
        if len(self.told) == self.budget:
            raise _StopError("budget")
        answers = np.full(len(genes), -np.inf)
        answers[allowed] = [self.told[position] for position in positions]
        return answers

    def result(self, stop_reason: str) -> SearchResult:
        if self.checkpoint is not None:
            self.checkpoint.save()
        if self.best[0] == -np.inf:
            if stop_reason == "interrupted":
                raise KeyboardInterrupt
            raise NothingScoredError("No subset could be scored: every score was NaN.")
        packed, scores, objectives = (np.concatenate(column) for column in zip(*self.parts, strict=True))
        n_features = self.space.n_features
        costs = self.space.feature_costs
        spent = [cost_of(np.unpackbits(part, axis=1, count=n_features), costs) for part, _, _ in self.parts]
        trials = np.array(self.trials)
        history = History(n_features, packed, scores, objectives, np.concatenate(spent), trials[trials < len(scores)])
        return SearchResult(history.point(history.ranked()[0]), history, stop_reason, time.monotonic() - self.started)


def cost_of(masks: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Summed row by row, because a matrix product's last digit depends on the size of the batch."""
    return (masks * costs).sum(axis=1)


def _keys(packed: np.ndarray) -> list[bytes]:
    return np.ascontiguousarray(packed).view(f"V{packed.shape[1]}").ravel().tolist()


def run_search(
    search: Search,
    scorer: Callable[[Any], np.ndarray],
    space: Space,
    seed: int | None,
    *,
    objective: Objective = lambda scores, masks: scores,
    limits: Limits | None = None,
    checkpoint: Checkpoint | None = None,
    n_jobs: int | None = None,
) -> SearchResult:
    """The history depends on the seed alone, however the scoring is divided among workers."""
    search = search if space.n_genes else Exhaustive()  # everything is kept: one subset
    run = _Run(search, space, objective, limits or Limits(), checkpoint)
    run.races = getattr(scorer, "takes_bar", False)
    proposals = search.propose(space, np.random.default_rng(seed))
    try:
        with workers_for(scorer, n_jobs, getattr(scorer, "releases_gil", False)) as workers:
            genes = next(proposals)
            while True:
                genes = proposals.send(run.answer(genes, workers))
    except StopIteration:
        stop_reason = "finished"
    except _StopError as stop:
        stop_reason = stop.args[0]
    except KeyboardInterrupt:
        stop_reason = "interrupted"
    return run.result(stop_reason)


def maximise(
    function: Callable[[np.ndarray], float],
    n_bits: int,
    search: Search,
    *,
    max_evaluations: int | None = None,
    random_state: int | None = None,
) -> SearchResult:
    """Run any search on a plain function of a boolean vector, with no data.

    >>> from texture_gafs.search import Genetic
    >>> maximise(lambda bits: bits[::2].sum() - bits[1::2].sum(), 12, Genetic(), random_state=0).best.features
    (0, 2, 4, 6, 8, 10)
    """
    check_count("n_bits", n_bits)

    def scorer(masks: np.ndarray) -> np.ndarray:
        return np.array([function(mask) for mask in masks], float)

    return run_search(search, scorer, Space(n_bits, min_features=0), random_state, limits=Limits(max_evaluations))
