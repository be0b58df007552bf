"""What each stage of the learner is given, and hands on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from texture_gafs.rules.additive.drafts import Body, Draft
from texture_gafs.rules.additive.stepwise import Stepwise
from texture_gafs.rules.preprocessing.encoding import Encoded
from texture_gafs.rules.ruleset.conditions import Condition

Cover = list[tuple[Condition, ...]]


@dataclass(frozen=True)
class State:
    """A stage returns a copy with its changes, by `dataclasses.replace`.

    Attributes
    ----------
    table : the training rows
    cover_of : gives AQ's cover of some of them, or of all for None
    raw : the search on the true targets
    stepwise : the search that goes on from the draft. It allows no interactions, and its targets may be blended
        with a reference, until some are accepted. From then on it is `raw`
    draft : the rules so far
    crisp : whether all conditions must end as thresholds
    seeds : the interactions that a search on fewer columns should try again
    has_signal : False if the columns say no more than chance would, so that no subset of them gets rules either
    """

    table: Encoded
    cover_of: Callable[[np.ndarray | None], Cover]
    raw: Stepwise
    stepwise: Stepwise
    draft: Draft
    crisp: bool
    seeds: tuple[Body, ...] = ()
    has_signal: bool = True

    @property
    def allows_interactions(self) -> bool:
        return self.stepwise is self.raw

    @property
    def has_interactions(self) -> bool:
        return self.draft.n_conditions > self.draft.n_rules


Stage = Callable[[State], State]
