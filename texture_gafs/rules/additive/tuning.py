"""The refinement's constants. `benchmarks/tuning.py` shows what each does, on tables that give no reported figure."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Tuning:
    """Prices are in nats of training loss, and widths are half-widths in normal scores."""

    condition_price: float = 1.0
    set_price: float = 1.9  # a condition on categories has no ramp, whose prior would cost something too
    choice_price: float = 0.7  # for each nat that it takes to name a condition's column
    value_price: float = 0.5  # and its values
    product_price: float = 1.5  # for each condition of a rule after its first
    joining_price: float = 1.0  # once for each column that rules join, for each nat that it takes to name it
    turn_price: float = 3.0  # for an effect that both rises and falls
    point_price: float = 0.3
    price_per_row: float = 1.7e-4  # in large tables, trifles are significant too
    ridge: float = 0.05
    centre_pull: float = 0.5
    usual_width: float = 1.7
    width_pull: float = 5.0
    least_evidence: float = 0.0  # the log Bayes factor at which a ramp becomes a threshold
    shrinkage: float = 4.0  # of a rule's points, for each condition, since the search picked it for its luck too
    leniency: float = 0.6  # the share of the prices that is charged while growing
    significance: float = 0.15  # the chance that pure noise gets any effect
    # Rules may join features only if that takes so many nats off the loss of a held-out row.
    join_gain: float = 0.008
    least_agreement: float = 0.08  # between a joined rule alone and the targets, as a correlation
    certain_profit: float = 0.5  # as a share of the rules' whole price; from there on no held-out rows are needed
    # The reference's share of the targets: the most, the rows that halve it, and how a clear signal lowers it.
    most_trust: float = 0.85
    half_trust_rows: float = 2000.0
    clarity_power: float = 3.0
    strictness: float = 1.7  # times the prices, for the few strong effects that may be a better reference than ridge
    rows_a_column: float = 3.0  # with more, ridge blurs too little for that to matter
    sparse_doubt: float = 1.8  # times that price, which they must make up against it
    softness: float = 2.0  # nats by which they must be better to get 73% of the say
    least_penalty: float = 0.15  # the share of the prices that is charged where the targets have no noise left
    # The size of effect that the reference expects, against that of a wide ramp.
    bend_scale: float = 1.0
    category_scale: float = 1.4
    # The powers of R² and of 1 − R² in the reference's prior. With more columns than rows, the data say little of it.
    optimism: float = 1.0
    scepticism: float = 4.0
    n_cycles: int = 3
    beam: int = 4
    n_revised: int = 8  # rules and conditions that one round tries to extend or replace


GRADED = Tuning()
CRISP = Tuning(
    condition_price=1.6,
    set_price=2.1,
    choice_price=0.8,
    price_per_row=2e-4,
    least_penalty=0.1,
    ridge=0.06,
    usual_width=0.3,
    width_pull=30.0,
    shrinkage=6.0,
)
REGRESSION = Tuning(
    condition_price=1.5, set_price=2.3, price_per_row=4e-4, ridge=2.0, shrinkage=3.0, most_trust=0.7, scepticism=2.0
)
SURVIVAL = Tuning(price_per_row=2e-4, ridge=1.0, least_penalty=0.07)


def as_crisp(tuning: Tuning) -> Tuning:
    """With ramps so narrow that little is lost in making them thresholds."""
    return replace(tuning, usual_width=CRISP.usual_width, width_pull=CRISP.width_pull)
