"""The refinement's constants. `benchmarks/tuning.py` chose them, on tables that give none of the reported figures."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Tuning:
    """Prices are in nats of training loss, and widths are half-widths in normal scores."""

    condition_price: float = 0.85
    set_price: float = 1.9  # a condition on categories has no ramp, whose prior would cost something too
    choice_price: float = 0.7  # for each nat that it takes to name a condition's column
    value_price: float = 0.5  # and its values
    product_price: float = 0.6  # for each condition of a rule after its first
    point_price: float = 0.3
    price_per_row: float = 1.7e-4  # in large tables, trifles are significant too
    ridge: float = 0.05
    centre_pull: float = 0.5
    usual_width: float = 1.7
    width_pull: float = 5.0
    least_evidence: float = 0.0  # the log Bayes factor at which a ramp becomes a threshold
    shrinkage: float = 5.5  # of a rule's points, for each condition, since the search picked it for its luck too
    leniency: float = 0.6  # the share of the prices that is charged while growing
    n_cycles: int = 3
    beam: int = 4
    n_revised: int = 8  # rules and conditions that one round tries to extend or replace


GRADED = Tuning()
CRISP = Tuning(
    condition_price=1.6,
    set_price=2.1,
    choice_price=0.8,
    product_price=1.0,
    price_per_row=3.2e-4,
    ridge=0.06,
    usual_width=0.3,
    width_pull=30.0,
    shrinkage=7.0,
)
REGRESSION = Tuning(condition_price=2.0, set_price=3.0, price_per_row=8e-4, ridge=4.0, shrinkage=3.0)
CRISP_REGRESSION = replace(REGRESSION, usual_width=CRISP.usual_width, width_pull=CRISP.width_pull)
