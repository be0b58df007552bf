"""What a loss must supply, and how compiled code reaches it."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from texture_gafs._jit import method


class LossKernel(Protocol):
    """A named tuple of the loss's constants. numba compiles the fitting kernel once for each such type."""

    @property
    def differentiate(self) -> Callable[..., float]:
        """A helper that takes (self, scores, targets, start, weights, spare, hessians).

        It gives the loss of the rows from `start` on, whose `scores` (outputs × rows) become its gradients. `hessians`
        is filled too, unless it has no rows. `spare` has two rows of scratch.
        """

    @property
    def in_nats(self) -> Callable[..., tuple[float, float]]:
        """A helper that takes (self, the loss of all rows, their weight).

        It gives the negative log-likelihood, and the factor that puts the derivatives on that scale.
        """


class Loss(Protocol):
    kernel: LossKernel
    targets: np.ndarray  # outputs × rows
    labels: np.ndarray  # classes for AQ to cover

    def base_points(self, weights: np.ndarray) -> np.ndarray:
        """The best constant scores."""

    def of_rows(self, scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The loss of each of some rows, given their scores."""


differentiate: Any = method("differentiate")
in_nats: Any = method("in_nats")
