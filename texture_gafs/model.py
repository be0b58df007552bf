"""A fitted model: rules, and all that it takes to compute their features. Saved as versioned JSON."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from texture_gafs import __version__
from texture_gafs._atomic import write_atomically
from texture_gafs._stored import read_stored, validated
from texture_gafs.errors import InputError, listed
from texture_gafs.image import as_image
from texture_gafs.inputs import EigenInput, TableInput, TextureInput
from texture_gafs.migration import upgrade_model
from texture_gafs.rules.ruleset import RuleSet
from texture_gafs.values import show

FORMAT = 2
_MOST_MAP_CELLS = 2**25  # windows × classes, unless the user sets the step
_OUT_OF_DATE = "Edited since it was measured: its counts and estimate are out of date until `evaluate` renews them."


@dataclass(frozen=True)
class Estimate:
    """Accuracy on `unit` that the whole procedure, selection included, had not seen."""

    accuracy: float
    spread: float
    n_splits: int
    unit: str
    commonest: float  # the share of the commonest class
    recalls: dict[str, float]  # for each class, the share of it that was found

    def __str__(self) -> str:
        spread = f" ± {100 * self.spread:.1f} over {self.n_splits} splits" if self.n_splits > 1 else " in one split"
        text = f"{100 * self.accuracy:.1f}%{spread}, on {self.unit} that neither the selection nor the rules had seen."
        text += f"\nAlways naming the commonest class would give {self.commonest:.1%}."
        weak = [f"{show(label)} ({recall:.0%})" for label, recall in self.recalls.items() if recall < 0.5]
        return text + (f"\nFound less than half of the time: {listed(weak, 10)}." if weak else "")


@dataclass(frozen=True)
class Model:
    """Predicts from images or a table, computing only the features that its rules use."""

    ruleset: RuleSet
    input: TextureInput | EigenInput | TableInput
    estimate: Estimate | None = None
    written_by: str = f"texture-gafs {__version__}"

    def __post_init__(self) -> None:
        self.input.restricted(list(self.ruleset.feature_names))

    def __str__(self) -> str:
        ruleset, used = self.ruleset, self.ruleset.features_used
        lines = [f"Features ({len(used)}): {', '.join(map(show, used))}"]
        lines += [f"Rules ({len(ruleset)}, with {ruleset.n_conditions} conditions):", str(ruleset)]
        lines += [] if ruleset.is_counted else [_OUT_OF_DATE]
        return "\n".join(lines + ([f"Held-out accuracy: {self.estimate}"] if self.estimate else []))

    @property
    def _checksum(self) -> str:
        """Of all that the counts and the estimate depend on."""
        return hashlib.sha256(json.dumps([asdict(self.ruleset), asdict(self.input)]).encode()).hexdigest()[:16]

    def save(self, path: str | os.PathLike[str]) -> None:
        content = {"format": FORMAT, **asdict(self)}
        as_read = validated(asdict(self), Model, "model")  # in which every number has its declared type
        write_atomically(path, json.dumps(content | {"checksum": as_read._checksum}, indent=1, allow_nan=False) + "\n")

    @classmethod
    def _from_content(cls, content: dict[str, Any]) -> "Model":
        checksum = content.pop("checksum", None)
        model = validated(content, cls, "model file")
        if checksum == model._checksum:
            return model
        return replace(model, ruleset=replace(model.ruleset, is_counted=False), estimate=None)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Model":
        """A model that was edited by hand has no estimate, and no counts, until it is evaluated again."""
        readers = {1: lambda content: validated(upgrade_model(content), cls, "model file"), FORMAT: cls._from_content}
        try:
            return read_stored(Path(path).read_bytes(), readers, "model file")
        except OSError as error:
            raise InputError(f"Cannot read the model {path}: {error.strerror}.") from error
        except InputError as error:
            raise InputError(f"{path}: {error}") from error

    @property
    def _needed(self) -> list[str]:
        return self.ruleset.features_used or list(self.ruleset.feature_names[:1])

    def predict(self, X: Any) -> pd.DataFrame:
        """A row for each image, or each row of a table, with the columns of `RuleSet.explain`.

        An image that is read by patches gets the class with the greatest mean probability, and the account
        of the patch that speaks most for that class.
        """
        features = self.input.features(X, self._needed)
        if features.index.is_unique:
            accounts = self.ruleset.explain(features)
            return accounts.set_axis(X.index) if isinstance(X, pd.DataFrame) else accounts.reset_index(drop=True)
        probabilities, owners = self.ruleset.predict_proba(features), features.index.to_numpy()
        means = pd.DataFrame(probabilities).groupby(owners).mean().to_numpy()
        winners = means.argmax(axis=1)
        speakers = pd.Series(probabilities[np.arange(len(owners)), winners[owners]]).groupby(owners).idxmax()
        accounts = self.ruleset.explain(features.iloc[speakers]).reset_index(drop=True)
        return accounts.assign(prediction=np.array(self.ruleset.classes)[winners], confidence=means.max(axis=1))

    def map(self, image: Any, step: int | None = None, n_jobs: int | None = None) -> np.ndarray:
        """Each pixel's class, as a position in `ruleset.classes`; −1 where the pixel is left out.

        Windows `step` apart are classified, and neighbouring windows pool their probabilities.
        """
        if not isinstance(self.input, TextureInput):
            raise InputError("Only a model of texture features can map an image.")
        from scipy.ndimage import uniform_filter

        image = self.input.checked(as_image(image, self.input.pixel_format.bands), self._needed)
        size, n_classes = self.input.window, len(self.ruleset.classes)
        if min(image.size) < size and not self.input.by_patches:
            raise InputError(f"The model learnt from whole images of {size} pixels a side. Fit it with a patch size.")
        if step is None:
            step = max(size // 10, int(np.sqrt(np.prod(image.size) * n_classes / _MOST_MAP_CELLS)) + 1)
        strips = []
        for strip in self.input.extractor(self._needed, n_jobs).map_strips(image, size, step):
            windows = pd.DataFrame(strip.reshape(-1, strip.shape[2]), columns=self._needed)
            strips.append(self.ruleset.predict_proba(windows).astype(np.float32).reshape(*strip.shape[:2], n_classes))
        pooled = uniform_filter(np.concatenate(strips), (size // step | 1, size // step | 1, 1), mode="nearest")
        cells = pooled.argmax(axis=2).astype(np.int16)
        rows, columns = (
            np.rint((np.arange(length) - (size - 1) / 2) / step).astype(int).clip(0, n_cells - 1)
            for length, n_cells in zip(image.size, cells.shape, strict=True)
        )
        labels = cells[np.ix_(rows, columns)]
        return labels if image.valid is None else np.where(image.valid, labels, np.int16(-1))
