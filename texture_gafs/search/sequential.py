"""Forward and backward selection, plain and floating."""

from collections.abc import Generator

import numpy as np

from texture_gafs.errors import check_choice
from texture_gafs.search.base import Proposals, Search
from texture_gafs.search.space import Space

_Step = tuple[int, float] | None


def _best_flip(space: Space, genes: np.ndarray, among: np.ndarray) -> Generator[np.ndarray, np.ndarray, _Step]:
    """Try flipping each gene of `among`; return the best and its score, or None if none is allowed."""
    flipped = np.flatnonzero(among)
    neighbours = np.tile(genes, (len(flipped), 1))
    neighbours[np.arange(len(flipped)), flipped] ^= True
    allowed = space.allows(neighbours)
    if not allowed.any():
        return None
    scores = yield neighbours[allowed]
    return int(flipped[allowed][scores.argmax()]), float(scores.max())


class Sequential(Search):
    """Add or drop one feature at a time, to the end. The best subset on the way is the result.

    It scores only allowed subsets. So where a limit rules out the full (or empty) set, it starts from the
    largest (or smallest) allowed set of the features that the filters rank highest.

    Parameters
    ----------
    direction : {"backward", "forward"}, default="backward"
    floating : bool, default=False
        After each step, undo other steps while that beats the best subset known at that size.
    """

    def __init__(self, direction: str = "backward", floating: bool = False) -> None:
        self.direction = direction
        self.floating = floating

    def relevance_needed(self, space: Space) -> str:
        starts_at_the_end = space.least <= 1 if self.direction == "forward" else space.top(np.inf).all()
        return "order" if starts_at_the_end else "both"

    def expected_evaluations(self, space: Space) -> int:
        counts = space.gene_counts()
        steps = [space.n_genes - count + 1 if self.direction == "forward" else count for count in counts]
        return sum(steps) * (2 if self.floating else 1)

    def propose(self, space: Space, rng: np.random.Generator) -> Proposals:
        check_choice("direction", self.direction, ("backward", "forward"))
        adding = self.direction == "forward"
        if adding:
            genes = np.zeros(space.n_genes, bool) if space.least <= 1 else space.top(space.least)
        else:
            genes = space.top(np.inf)
        best_at = np.full(space.n_genes + 1, -np.inf)
        best_at[genes.sum()] = (yield genes[None].copy())[0]
        while step := (yield from _best_flip(space, genes, genes != adding)):
            moved, score = step
            genes[moved] = adding
            best_at[genes.sum()] = max(best_at[genes.sum()], score)
            while self.floating:
                undoable = (genes == adding) & (np.arange(space.n_genes) != moved)
                undo = yield from _best_flip(space, genes, undoable)
                size = genes.sum() + (-1 if adding else 1)
                if undo is None or undo[1] <= best_at[size]:
                    break
                genes[undo[0]] = not adding
                best_at[size] = undo[1]
