"""What a loss must supply, and how compiled code reaches it."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from texture_gafs.utils._jit import kernel, method


class LossKernel(Protocol):
    """A named tuple of the loss's constants. numba compiles the fitting kernel once for each such type."""

    @property
    def differentiate(self) -> Callable[..., float]:
        """A helper that takes (self, scores, targets, start, weights, spare, hessians).

        It gives the loss of the rows from `start` on, whose `scores` (outputs × rows) become its gradients. `hessians`
        is filled too, unless it has no rows. `spare` has three rows of scratch.
        """

    @property
    def in_nats(self) -> Callable[..., tuple[float, float]]:
        """A helper that takes (self, the loss of all rows, their weight).

        It gives the negative log-likelihood, and the factor that puts the derivatives on that scale.
        """


class Pilot(Protocol):
    """A quick fit of the plainest effects. Its first loss chooses them, and later ones only refit their points."""

    n_parameters: int

    def scores(self, loss: "Loss") -> np.ndarray: ...


class Loss(Protocol):
    kernel: LossKernel
    targets: np.ndarray  # outputs × rows
    labels: np.ndarray  # classes for AQ to cover
    favoured: int  # the sign of a single score's effects, as they are printed
    has_log_link: bool = False

    def base_points(self, weights: np.ndarray) -> np.ndarray:
        """The best constant scores."""

    def of_rows(self, scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The loss of each of some rows, given their scores."""

    def calibrated(self, pilot: Pilot, weights: np.ndarray) -> "Loss":
        """With those of its constants that depend on the fit, such as a dispersion, set from a pilot."""
        return self

    def in_target_units(self, scores: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
        """The offset and the scale that turn a regression's last scores into its target, or its logarithm."""
        return 0.0, 1.0

    def are_wrong(self, scores: np.ndarray) -> np.ndarray:
        """Whether the scores miss each row's class. A number is always missed."""
        return np.ones(scores.shape[1], bool)

    def blended(self, scores: np.ndarray, share: float, weights: np.ndarray) -> "Loss":
        """The same loss, with each target moved that share of the way to what the scores predict."""


differentiate: Any = method("differentiate")
in_nats: Any = method("in_nats")


@kernel
def _differentiate_all(
    loss: LossKernel, scores: np.ndarray, targets: np.ndarray, weights: np.ndarray, spare: np.ndarray, out: np.ndarray
) -> float:
    return differentiate(loss, scores, targets, np.int64(0), weights, spare, out)


def derivatives(loss: Loss, scores: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """The weighted loss of all rows, with its gradients and Hessians (outputs × rows)."""
    gradients = scores.astype(np.float32, order="C")
    hessians = np.empty_like(gradients)
    spare = np.empty((3, len(weights)), np.float32)
    value = _differentiate_all(loss.kernel, gradients, loss.targets, weights.astype(np.float32), spare, hessians)
    return value, gradients, hessians
