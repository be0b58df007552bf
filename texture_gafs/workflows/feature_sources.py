"""Where the features of images come from: a texture bank that is computed as it is needed, or eigen-features."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from sklearn.base import clone

from texture_gafs.criteria.relevance import standardise
from texture_gafs.evaluation.sample import Columns
from texture_gafs.features import EigenFeatures
from texture_gafs.features.bank import feature_costs, names_for
from texture_gafs.inputs import EigenInput, TextureInput

# Cheap, and quick to show a change of exposure, focus or noise, or another kind of picture.
WATCHED = ("mean", "std", "entropy", *(f"wavelet_{way}{level}" for level in "123" for way in "hvd"), "wavelet_avg4")
_DEAR = 5.0  # times the first-order pass
_MOST_ROWS_TO_TRY, _FEW_ERRORS = 2000, 0.002
_COMPUTING = threading.Lock()


def _leave_room(values: np.ndarray, y: np.ndarray) -> bool:
    """Whether a ridge classifier on these features, leaving one row out, still makes mistakes."""
    step = -(-len(y) // _MOST_ROWS_TO_TRY)
    scores, targets = standardise(values[::step]).clip(-4, 4), pd.get_dummies(y[::step]).to_numpy(float)
    scores = np.column_stack([scores, np.full(len(scores), 10.0)])
    solved = np.linalg.solve(scores.T @ scores + 10 * np.eye(scores.shape[1]), scores.T)
    leverages = (scores * solved.T).sum(axis=1, keepdims=True)
    left_out = targets - (targets - scores @ (solved @ targets)) / (1 - leverages)
    return bool(np.mean(left_out.argmax(axis=1) != targets.argmax(axis=1)) > _FEW_ERRORS)


@dataclass
class Textures:
    """`describe` gives any named features of every example. `names` is None for the whole bank."""

    describe: Callable[[list[str]], np.ndarray]
    input: TextureInput
    names: list[str] | None
    measurements: pd.DataFrame
    computed: dict[str, np.ndarray] = field(default_factory=dict)

    def frame(self, names: list[str]) -> pd.DataFrame:
        with _COMPUTING:
            if missing := [name for name in names if name not in self.computed and name not in self.measurements]:
                self.computed.update(zip(missing, self.describe(missing).T, strict=True))
        return pd.DataFrame(
            {name: self.measurements[name] if name in self.measurements else self.computed[name] for name in names}
        )

    @property
    def X(self) -> pd.DataFrame:
        return self.frame([*(self.names or names_for("default", self.input.pixel_format.bands)), *self.measurements])

    def offered(self) -> dict[str, float]:
        """Every feature that might be, with its cost."""
        bands = self.input.pixel_format.bands
        names = self.names or names_for("all", bands)
        return dict(zip(names, feature_costs(names, bands).tolist(), strict=True)) | dict.fromkeys(
            self.measurements, 1.0
        )

    def fit(self, rows: np.ndarray, y: np.ndarray) -> Columns:
        """The dear families are computed only if the cheap ones leave them something to do."""
        costs = self.offered()
        cheap = [name for name, cost in costs.items() if cost < _DEAR and name not in self.measurements]
        wants_all = self.names or y.dtype != object or _leave_room(self.frame(cheap).to_numpy()[rows], y)
        return Columns(self.frame(list(costs) if wants_all else [*cheap, *self.measurements]), self.input)


@dataclass(frozen=True)
class Projections:
    """Aligned images, on which eigen-features are fitted anew in each split."""

    X: np.ndarray
    eigen: EigenFeatures

    def fit(self, rows: np.ndarray, y: np.ndarray) -> "Projections":
        return Projections(self.X, clone(self.eigen).fit(self.X[rows], y))

    def of(self, rows: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(self.eigen.transform(self.X[rows]), columns=self.eigen.names_)

    @property
    def input(self) -> EigenInput:
        eigen = self.eigen
        components = dict(zip(eigen.names_, eigen.components_.tolist(), strict=True))
        return EigenInput(
            "eigen", eigen.image_shape_, eigen.pixel_format_, eigen.equalise, eigen.mean_.tolist(), components
        )
