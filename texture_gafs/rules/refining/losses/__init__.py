"""What the refinement minimises. The rest of it knows neither classes nor targets.

Each loss is one file: a `Loss` object, and a `LossKernel` that the compiled code calls.
"""

from texture_gafs.rules.refining.losses.base import Loss, derivatives
from texture_gafs.rules.refining.losses.hazards import ProportionalHazards
from texture_gafs.rules.refining.losses.log_link import Gamma, Poisson
from texture_gafs.rules.refining.losses.log_loss import LogLoss
from texture_gafs.rules.refining.losses.ordinal import Ordinal
from texture_gafs.rules.refining.losses.squared_error import SquaredError

__all__ = ["Gamma", "LogLoss", "Loss", "Ordinal", "Poisson", "ProportionalHazards", "SquaredError", "derivatives"]
