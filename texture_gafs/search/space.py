"""The subsets that the constraints allow.

A search works on *genes*. A gene is one feature, or several that go together. Features that are always
kept, or that a screening has closed, are no gene at all, so those two constraints cannot be broken.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from texture_gafs.errors import InputError, check_count


def _checked_costs(costs: Any, n_features: int) -> np.ndarray:
    checked = np.ones(n_features) if costs is None else np.asarray(costs, float)
    if checked.shape != (n_features,) or not np.isfinite(checked).all() or (checked < 0).any():
        raise InputError(f"costs needs a finite number, at least 0, for each of the {n_features} features.")
    return checked


def _link(n_features: int, together: Sequence[Sequence[int]]) -> np.ndarray:
    """A number for each feature, shared by those that go together, directly or through others."""
    pairs = np.array([(group[0], member) for group in together for member in group], int).reshape(-1, 2)
    return connected_components(coo_array((np.ones(len(pairs)), pairs.T), (n_features, n_features)), directed=False)[1]


class Space:
    """Features are given by position. `ranking` lists the genes, most promising first, and `seeds` subsets to try."""

    def __init__(
        self,
        n_features: int,
        *,
        min_features: int = 1,
        max_features: int | None = None,
        keep: Sequence[int] = (),
        together: Sequence[Sequence[int]] = (),
        costs: Any = None,
        max_cost: float | None = None,
        offered: np.ndarray | None = None,
    ) -> None:
        check_count("min_features", min_features, 0, n_features)
        if max_features is not None:
            check_count("max_features", max_features, max(min_features, 1))
        self.n_features = n_features
        self.feature_costs = _checked_costs(costs, n_features)
        linked = _link(n_features, together)
        self.kept = np.isin(linked, linked[list(keep)])
        self._is_free = ~self.kept if offered is None else ~self.kept & np.isin(linked, linked[offered])
        self.seeds: list[np.ndarray] = []
        self._gene_of = np.unique(linked[self._is_free], return_inverse=True)[1]
        self.sizes = np.bincount(self._gene_of)
        self.costs = np.bincount(self._gene_of, self.feature_costs[self._is_free])
        self.n_genes = len(self.sizes)
        self.ranking = np.arange(self.n_genes)
        # The limits on what the genes add to the kept features.
        self.least = max(min_features - int(self.kept.sum()), 0)
        self.most = min(max_features or n_features, int((self.kept | self._is_free).sum())) - int(self.kept.sum())
        self.budget = np.inf if max_cost is None else max_cost * (1 + 1e-12) - self.feature_costs[self.kept].sum()
        self._is_plain = self.n_genes == n_features
        self._fallback = self._find_any()

    def rank_by(self, relevance: np.ndarray) -> None:
        """Order the genes by their most relevant feature."""
        best = np.full(self.n_genes, -np.inf)
        np.maximum.at(best, self._gene_of, relevance[self._is_free])
        self.ranking = np.argsort(-best, kind="stable")

    def _find_any(self) -> np.ndarray:
        """The cheapest genes of an allowed size, as a knapsack: it proves that the constraints can be met."""
        top = min(self.most, self.least + int(self.sizes.max(initial=0)))
        cheapest = np.full(max(top, 0) + 1, np.inf)
        cheapest[0] = 0.0
        taken = np.zeros((self.n_genes, len(cheapest)), bool)
        for gene in np.flatnonzero(self.sizes <= top).tolist():
            size = int(self.sizes[gene])
            with_gene = cheapest[:-size] + self.costs[gene]
            taken[gene, size:] = with_gene < cheapest[size:]
            cheapest[size:] = np.minimum(cheapest[size:], with_gene)
        cheapest[: self.least] = np.inf
        size = int(cheapest.argmin())
        if self.most < 0 or np.isinf(cheapest[size]) or not cheapest[size] <= self.budget:
            raise InputError("No subset meets all of min_features, max_features, max_cost, keep and together.")
        genes = np.zeros(self.n_genes, bool)
        for gene in reversed(range(self.n_genes)):
            if taken[gene, size]:
                genes[gene] = True
                size = size - int(self.sizes[gene])
        return genes

    def features(self, genes: np.ndarray) -> np.ndarray:
        """Rows of genes as rows of features."""
        if self._is_plain:
            return genes
        masks = np.tile(self.kept, (len(genes), 1))
        masks[:, self._is_free] = genes[:, self._gene_of]
        return masks

    def genes(self, mask: np.ndarray) -> np.ndarray:
        """The genes of one subset."""
        return np.bincount(self._gene_of, mask[self._is_free], self.n_genes) > 0

    def allows(self, genes: np.ndarray) -> Any:
        """For one row of genes, or for each of many."""
        size = genes @ self.sizes
        fits = (self.least <= size) & (size <= self.most)
        return fits if self.budget == np.inf else fits & (genes @ self.costs <= self.budget)

    def fill(self, order: Iterable[int], size: float = np.inf, start: np.ndarray | None = None) -> np.ndarray:
        """Take each gene of `order` that still fits, until they hold `size` features."""
        genes = np.zeros(self.n_genes, bool) if start is None else start.copy()
        held = genes @ self.sizes
        spent = genes @ self.costs
        for gene in order:
            if held >= min(size, self.most):
                break
            if not genes[gene] and held + self.sizes[gene] <= self.most and spent + self.costs[gene] <= self.budget:
                genes[gene] = True
                held = held + self.sizes[gene]
                spent = spent + self.costs[gene]
        return genes

    def widened(self, mask: np.ndarray) -> np.ndarray:
        """With the features that must be kept, that go with these, or that make up the least size."""
        return self.features(self.fill(self.ranking, self.least, self.genes(mask))[None])[0]

    def allowed_among(self, masks: Iterable[np.ndarray]) -> np.ndarray:
        """Each once, in order."""
        found = {mask.tobytes(): mask for mask in masks if mask.any() and self.allows(self.genes(mask))}
        return np.array(list(found.values()))

    def repair(self, genes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """An allowed subset that is close to `genes`."""
        if self.allows(genes):
            return genes
        genes = self.fill(rng.permutation(np.flatnonzero(genes)))
        if genes @ self.sizes < self.least:
            genes = self.fill(rng.permutation(self.n_genes), self.least, genes)
        return genes if self.allows(genes) else self._fallback.copy()

    def top(self, size: float) -> np.ndarray:
        """An allowed subset of the best-ranked genes, with about `size` features."""
        genes = self.fill(self.ranking, max(size, self.least))
        return genes if self.allows(genes) else self._fallback.copy()

    def gene_counts(self) -> range:
        """The numbers of genes that an allowed subset may have."""
        fewest = np.searchsorted(np.cumsum([0, *np.sort(self.sizes)[::-1]]), self.least)
        by_size = np.searchsorted(np.cumsum(np.sort(self.sizes)), self.most, "right")
        by_cost = np.searchsorted(np.cumsum(np.sort(self.costs)), self.budget, "right")
        return range(int(fewest), int(min(by_size, by_cost)) + 1)
