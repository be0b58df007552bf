"""The selector's constants. `python -m benchmarks.ablation selector` shows what each does."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SelectionConstants:
    # Elimination. A feature must take this much, times the parsimony, off the mean loss. A narrow table's pay less.
    nats_a_row: float = 0.04
    surely_worth: float = 4  # times its penalty: a feature that seems worth so much is not tried without
    # The seeded genetic search
    offered_by_rank: int = 64
    subsets_a_gene: int = 14
    race_doubt: float = 0.8  # standard errors that a subset may still make up
    n_finalists: int = 12


SELECTION = SelectionConstants()
