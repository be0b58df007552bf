"""What a search is."""

from collections.abc import Generator

import numpy as np
from sklearn.base import BaseEstimator

from texture_gafs.search.space import Space

Proposals = Generator[np.ndarray, np.ndarray, None]


class Search(BaseEstimator):
    """Settings only. All of a run's state lives in the generator that `propose` returns."""

    weighs_cost_itself = False  # if true, it is sent plain scores, with no price on features

    def propose(self, space: Space, rng: np.random.Generator) -> Proposals:
        """Yield batches of genes (subsets × genes, boolean) and be sent their scores, higher better.

        A subset that is not allowed, or that could not be scored, gets −inf.
        """
        raise NotImplementedError

    def relevance_needed(self, space: Space) -> str:
        """How `space.ranking` is to be ordered: "order", "mutual_information", "relieff" or "both"."""
        return "order"

    def default_budget(self, space: Space) -> int | None:
        """The distinct subsets to score if the user sets no limit. None if the search ends by itself."""
        return None

    def expected_evaluations(self, space: Space) -> int | None:
        """About how many distinct subsets it scores with no limit, for the progress display."""
        return self.default_budget(space)


def budget_for(space: Space) -> int:
    """The default budget of the open-ended searches."""
    return int(np.clip(40 * space.n_genes, 300, 4000))
