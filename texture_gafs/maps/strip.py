"""Some whole rows of a map."""

from typing import NamedTuple

import numpy as np


class Strip(NamedTuple):
    """Some whole rows of a map.

    Attributes
    ----------
    labels : each pixel's position in the classes, or −1 where it is left out
    scores : planes × rows × columns: each class's probability, or one plane of anomaly scores
    is_unfamiliar : for each pixel
    heat : for each pixel, where a picture should show how high it scores and not only its class
    """

    labels: np.ndarray
    scores: np.ndarray
    is_unfamiliar: np.ndarray
    heat: np.ndarray | None = None
