"""What the additive learner minimises. The rest of it knows neither classes nor targets.

Each loss is one file: a `Loss` object, and a `LossKernel` that the compiled code calls.
"""

from texture_gafs.rules.additive.losses.base import Loss, derivatives
from texture_gafs.rules.additive.losses.hazards import ProportionalHazards
from texture_gafs.rules.additive.losses.log_link import Gamma, Poisson
from texture_gafs.rules.additive.losses.log_loss import LogLoss
from texture_gafs.rules.additive.losses.ordinal import Ordinal
from texture_gafs.rules.additive.losses.squared_error import SquaredError

__all__ = ["Gamma", "LogLoss", "Loss", "Ordinal", "Poisson", "ProportionalHazards", "SquaredError", "derivatives"]
