"""The sparse additive learner, as a list of stages: effects for the features that matter, interactions that pay."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from texture_gafs.rules.additive.binning import bin_columns
from texture_gafs.rules.additive.columns import Column
from texture_gafs.rules.additive.constants import Constants
from texture_gafs.rules.additive.dispersion import estimate_dispersion
from texture_gafs.rules.additive.finishing import Finished, Finisher, Style
from texture_gafs.rules.additive.interactions import add_interactions, try_exact_cover
from texture_gafs.rules.additive.kept_features import add_kept_features
from texture_gafs.rules.additive.losses import Loss
from texture_gafs.rules.additive.penalties import Constraints
from texture_gafs.rules.additive.significance import drop_if_noise
from texture_gafs.rules.additive.state import Cover, Stage, State
from texture_gafs.rules.additive.stepwise import Stepwise
from texture_gafs.rules.additive.target_blending import blend_with_reference
from texture_gafs.rules.additive.thresholds import harden_ramps, merge_twins, try_plain_thresholds
from texture_gafs.rules.preprocessing.encoding import Encoded


class TrainingRows(NamedTuple):
    """The rows to learn from, each once, in an order that depends on their contents alone. So does the columns'."""

    table: Encoded
    loss: Loss
    weights: np.ndarray


def fit_effects(state: State) -> State:
    """Grow and prune rules on one feature each."""
    return replace(state, draft=state.stepwise.search())


# A selector eliminates features between the two lists, and a smaller model is pruned there.
SEARCH_STAGES: tuple[Stage, ...] = (
    estimate_dispersion,
    blend_with_reference,
    fit_effects,
    add_interactions,
    try_exact_cover,
    drop_if_noise,
)
FINISHING_STAGES: tuple[Stage, ...] = (harden_ramps, merge_twins, try_plain_thresholds, add_kept_features)


def run_stages(stages: tuple[Stage, ...], state: State) -> State:
    for stage in stages:
        if stage.__name__ not in state.raw.constants.skipped_stages:
            state = stage(state)
    return state


def initial_state(
    columns: list[Column],
    training: TrainingRows,
    cover_of: Callable[[np.ndarray | None], Cover],
    constraints: Constraints,
    constants: Constants,
    crisp: bool,
) -> State:
    """With no rules. Some column, and the target, must vary."""
    names = [training.table.names[column.feature] for column in columns]
    binned = bin_columns(columns, constants)
    binned.direction[:] = [constraints.directions.get(name, 0) for name in names]
    is_kept = np.isin(names, list(constraints.kept))
    binned.penalty[is_kept] = np.minimum(binned.penalty[is_kept], constants.condition_penalty)
    raw = Stepwise(columns, binned, training.loss, training.weights, constraints, constants)
    return State(training.table, cover_of, raw, raw.without_interactions(), raw.empty, crisp)


def finish(state: State, style: Style) -> Finished:
    """The draft as it is printed, with round numbers, and points that are fitted to those and shrunk."""
    state = run_stages(FINISHING_STAGES, state)
    favoured = state.raw.loss.favoured if style.unit is None else -state.raw.loss.favoured
    return Finisher(state.stepwise, state.table, favoured).finish(state.draft, *style)


def smaller_sizes(n_conditions: int) -> list[int]:
    """Round caps under a size, the largest first."""
    steps = {int(step * 2**power) for step in (1, 1.5) for power in range(14)}
    return sorted((size for size in steps if size < n_conditions), reverse=True)


def ever_smaller_models(state: State, style: Style) -> Iterator[Finished]:
    """The model and then, for as long as they are asked for, those left at each of its `smaller_sizes`."""
    stepwise = state.stepwise
    model = finish(state, style)
    yield model
    for size in smaller_sizes(sum(map(len, model.premises))):
        pruned = stepwise.prune(state.draft, replace(stepwise.constraints, max_conditions=size))
        state = replace(state, draft=stepwise.converged(pruned.bodies, pruned.points))
        yield finish(state, style)
