"""The constants of the tasks on rows, each with its reason. `python -m benchmarks.images` measures the bank's."""

from dataclasses import dataclass


@dataclass(frozen=True)
class BankConstants:
    """For a whole bank of image features, which are only computed, where a table's columns must be measured."""

    # A feature pays this power of its time to compute: enough to break ties in favour of the cheap one.
    cost_exponent: float = 0.05
    # The price of a feature in the search, far below a table's.
    parsimony: float = 0.002
    # Images are labelled with little noise, and one more condition costs no time, so its penalty is lowered.
    penalty_factor: float = 0.5


@dataclass(frozen=True)
class RowConstants:
    """For classification and regression."""

    # Rows that depend less on each other count as independent, with no trial on held-out groups.
    least_design_effect: float = 1.5
    # That trial stops once it has held out so many groups.
    design_effect_folds: int = 3
    enough_held_out_blocks: int = 30
    # Where it is in doubt whether rows depend on each other, so many shuffled folds show what that doubt is worth.
    shuffled_splits: int = 2
    # Of the cross-validation behind the report's plot of accuracy against size, which needs only the curve's shape.
    size_path_folds: int = 3


BANK = BankConstants()
ROWS = RowConstants()
