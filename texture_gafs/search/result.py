"""What a search leaves behind, as frozen plain data."""

from dataclasses import dataclass, field, fields

import numpy as np


@dataclass(frozen=True)
class Point:
    """One scored subset. `cost` is its size unless the features have costs."""

    features: tuple[int, ...]
    score: float
    cost: float


@dataclass(frozen=True, eq=False)
class History:
    """Each distinct subset, in the order in which it was first scored.

    `objectives` are what the search maximised: the scores less any price on features, with −inf for NaN.
    `trials` lists every proposal, repeats included, as a position in those arrays.
    """

    n_features: int
    packed_masks: np.ndarray
    scores: np.ndarray
    objectives: np.ndarray
    costs: np.ndarray
    trials: np.ndarray

    def __post_init__(self) -> None:
        for array in (self.packed_masks, self.scores, self.objectives, self.costs, self.trials):
            array.setflags(write=False)

    def __len__(self) -> int:
        return len(self.scores)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, History) and all(
            np.array_equal(getattr(self, each.name), getattr(other, each.name), equal_nan=True) for each in fields(self)
        )

    @property
    def masks(self) -> np.ndarray:
        return self.masks_at(slice(None))

    def masks_at(self, positions: int | slice | np.ndarray) -> np.ndarray:
        return np.unpackbits(self.packed_masks[positions], axis=-1, count=self.n_features).astype(bool)

    @property
    def sizes(self) -> np.ndarray:
        return np.bitwise_count(self.packed_masks).sum(axis=1, dtype=int)

    def point(self, position: int) -> Point:
        features = tuple(np.flatnonzero(self.masks_at(position)).tolist())
        return Point(features, float(self.scores[position]), float(self.costs[position]))

    def ranked(self) -> np.ndarray:
        """Positions, best first. A tie goes to the cheaper subset, then the smaller, then the earlier."""
        return np.lexsort((self.sizes, self.costs, -self.objectives))

    def leaders(self) -> np.ndarray:
        """After each trial, the position of the best subset so far."""
        ranked = self.ranked()
        return ranked[np.minimum.accumulate(np.argsort(ranked)[self.trials])]

    def front(self) -> np.ndarray:
        """Positions, cheapest first, of the subsets that nothing as cheap outscores."""
        scores = np.where(np.isfinite(self.objectives), self.scores, -np.inf)
        order = np.lexsort((-scores, self.costs))
        best_before = np.maximum.accumulate(np.append(-np.inf, scores[order]))[:-1]
        return order[scores[order] > best_before]


@dataclass(frozen=True)
class SearchResult:
    """`best.score` is the search's own score. It was optimised, so it is no estimate for unseen data.

    `stop_reason` is "finished", "budget", "time", "callback" or "interrupted".
    """

    best: Point
    history: History = field(repr=False)
    stop_reason: str
    seconds: float = field(compare=False)

    @property
    def mask(self) -> np.ndarray:
        return np.isin(np.arange(self.history.n_features), self.best.features)

    @property
    def score(self) -> float:
        return self.best.score

    @property
    def n_evaluated(self) -> int:
        """Distinct subsets scored."""
        return len(self.history)

    @property
    def n_trials(self) -> int:
        return len(self.history.trials)

    @property
    def front(self) -> list[Point]:
        """The best score found at each cost, where it beats all that is cheaper."""
        return [self.history.point(position) for position in self.history.front()]

    @property
    def online(self) -> float:
        """GENESIS's online performance: the mean score of all trials."""
        return float(np.nanmean(self.history.scores[self.history.trials]))

    @property
    def offline(self) -> float:
        """GENESIS's offline performance: the mean, over trials, of the best score so far."""
        return float(np.nanmean(self.history.scores[self.history.leaders()]))

    def best_of_size(self, size: int) -> Point:
        """The best subset scored with `size` features, or with the nearest size that was tried."""
        ranked = self.history.ranked()
        return self.history.point(ranked[np.abs(self.history.sizes[ranked] - size).argmin()])
