"""A search's scores on disk. Resuming replays the seed against them, so no other state is saved."""

import json
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from texture_gafs.errors import InputError
from texture_gafs.utils.atomic_writes import write_atomically
from texture_gafs.utils.versioned_json import read_stored, validated

FORMAT = 1
_LEAST_SECONDS_BETWEEN_SAVES = 0.2


@dataclass(frozen=True)
class _Saved:
    seed: int
    fingerprint: str
    scores: dict[str, float | None]  # by packed mask, in hexadecimal; None if it could not be scored


class Checkpoint:
    """Opening it reads what was saved before, if anything was."""

    def __init__(self, path: str | os.PathLike[str], seed: int) -> None:
        self.path = Path(path)
        self.seed = seed
        self.scores: dict[bytes, float] = {}
        self._fingerprint: str | None = None
        self._next_save = 0.0
        try:
            saved = read_stored(
                self.path.read_bytes(), {FORMAT: partial(validated, kind=_Saved, what="checkpoint")}, "checkpoint"
            )
            self.scores = {
                bytes.fromhex(key): np.nan if score is None else score for key, score in saved.scores.items()
            }
            self.seed = saved.seed
            self._fingerprint = saved.fingerprint
        except FileNotFoundError:
            pass
        except (OSError, ValueError) as error:
            raise InputError(f"{path}: {error}") from error

    def belongs_to(self, fingerprints: Iterator[str]) -> None:
        """Tie it to the data and settings on which scores depend. It may have any of them, and is given the first."""
        fingerprint = next(fingerprints)
        if self._fingerprint not in (None, fingerprint) and self._fingerprint not in fingerprints:
            raise InputError(
                f"The checkpoint {self.path} was made with other data, folds, estimator, criterion or random_state. "
                "Delete it, or give another path."
            )
        self._fingerprint = fingerprint

    def check_scorer(self, scorer: Callable[[np.ndarray], np.ndarray], n_features: int) -> None:
        """A fingerprint knows a user's function by name alone, so see that it still gives a saved score."""
        for key, score in islice(self.scores.items(), 2):
            mask = np.unpackbits(np.frombuffer(key, np.uint8), count=n_features).astype(bool)
            if not np.isclose(scorer(mask[None])[0], score, equal_nan=True):
                raise InputError(
                    f"The checkpoint {self.path} was made with another scoring. Delete it, or give another path."
                )

    def save(self, only_if_due: bool = False) -> None:
        started = time.monotonic()
        if only_if_due and started < self._next_save:
            return
        scores = {key.hex(): score if np.isfinite(score) else None for key, score in self.scores.items()}
        content = {"format": FORMAT, "seed": self.seed, "fingerprint": self._fingerprint, "scores": scores}
        write_atomically(self.path, json.dumps(content))
        # As the file grows it is saved less often, so saving takes at most a twentieth of the run.
        self._next_save = started + max(20 * (time.monotonic() - started), _LEAST_SECONDS_BETWEEN_SAVES)
