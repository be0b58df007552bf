"""The additive learner's constants. `python -m benchmarks.ablation constants` shows what each does."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Constants:
    """Penalties are in nats of training loss, and widths are half-widths in normal scores."""

    skipped_stages: frozenset[str] = frozenset()

    # Penalties
    condition_penalty: float = 1.0
    set_penalty: float = 1.9  # a condition on categories has no ramp, whose prior would cost something too
    value_penalty: float = 0.5  # for each nat that it takes to name a set's values
    choice_penalty: float = 0.7  # and a condition's column, among more than `usual_n_columns`
    product_penalty: float = 1.5  # for each condition of a rule after its first
    joining_penalty: float = 1.0  # once for each column in an interaction, for each nat that it takes to name it
    turn_penalty: float = 3.0  # for an effect that both rises and falls
    point_penalty: float = 0.3  # for each class that a rule gives points to
    penalty_per_row: float = 1.7e-4  # in large tables, trifles are significant too
    rows_for_full_penalty: float = 30  # a handful of rows could never pay for the rules that they plainly show
    # With fewer, somebody chose each, so weak ones are shrunk and kept.
    usual_n_columns: float = 20
    narrow_penalty: float = 0.5  # the share of the penalties that is charged in the narrowest table

    # Priors
    ridge: float = 0.05
    centre_pull: float = 0.5
    usual_width: float = 1.7
    width_pull: float = 5.0
    shrinkage: float = 4.0  # of a rule's points, for each condition, since the search picked it for its luck too

    # The reference
    reference_share: float = 0.85  # of the targets, at most
    half_share_rows: float = 2000.0  # that halve it
    least_penalty: float = 0.2  # the share of the penalties that is charged where the targets have no noise left
    r2_prior: float = 4.0  # the power of 1 − R² against R². With more columns than rows, the data say little of it.
    ridge_rounds: int = 3

    # The stepwise search
    n_cycles: int = 2
    leniency: float = 0.6  # the share of the penalties that is charged while growing
    patience: int = 2  # rounds without a gain
    beam: int = 4
    depth: int = 3  # of a new rule; later rounds may extend it
    n_revised: int = 8  # rules and conditions that one round tries to extend or replace
    most_shared: float = 0.35  # of a move's worth, with the moves that are made beside it

    # Interactions
    interaction_gain: float = 0.008  # in nats, off the loss of a held-out row
    certain_profit: float = 0.5  # as a share of the rules' whole penalty; from there on no held-out rows are needed
    least_agreement: float = 0.08  # between an interaction alone and the targets, as a correlation
    n_pairs: int = 3
    seed_width: float = 0.6  # of the ramps that are proposed
    most_exact_rules: int = 32

    # The chances that pure noise passes for many weak effects, and for one strong one: 15% in all
    significance: float = 0.13
    significance_of_strongest: float = 0.02

    # Finishing
    twin_distance: float = 0.02  # the mean squared difference of two rules' matches, as a share of their variance
    clean_error: float = 0.01  # the share of the training rows that is wrong, where classes separate cleanly
    rounding_loss: float = 0.002  # of what there is to explain, which whole points may cost


CLASSIFICATION = Constants()
REGRESSION = Constants(condition_penalty=1.5, set_penalty=2.3, penalty_per_row=4e-4, ridge=2.0, reference_share=0.7)
SURVIVAL = Constants(ridge=1.0, least_penalty=0.1)


def as_crisp(constants: Constants) -> Constants:
    """With ramps so narrow that little is lost in making them thresholds."""
    return replace(constants, usual_width=0.3, width_pull=30.0)


SCORECARD = replace(as_crisp(CLASSIFICATION), condition_penalty=1.6, set_penalty=2.1, least_penalty=0.15)
