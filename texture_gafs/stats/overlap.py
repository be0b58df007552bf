"""Notice training rows among those that a model is evaluated on, without storing any row."""

from dataclasses import dataclass
from typing import Self

import numpy as np

_BITS = 2048
_SAMPLED_ROWS = 200
_STANDARD_ERRORS = 4


def _hashes(values: np.ndarray) -> np.ndarray:
    """Of each row of features × rows, by SplitMix64's mixing."""
    hashes = np.zeros(values.shape[1], np.uint64)
    with np.errstate(over="ignore"):
        cells = np.nan_to_num(values + 0.0, nan=np.inf).astype(np.float32)
    for feature in cells:
        hashes += feature.view(np.uint32)
        for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
            hashes = (hashes ^ (hashes >> np.uint64(30))) * np.uint64(multiplier)
    return hashes >> np.uint64(24)


def _sampled_bits(hashes: np.ndarray, one_in: int) -> np.ndarray:
    """A row's hash says whether it is sampled, so that both tables sample the same rows."""
    return (hashes[hashes // _BITS % one_in == 0] % _BITS).astype(int)


@dataclass(frozen=True)
class RowSketch:
    """A Bloom filter of some training rows. A tenth of all other rows pass it too, so it reveals no single one.

    Attributes
    ----------
    bits : the filter, in hexadecimal
    one_in : one row in so many was sampled
    repeated : the share of the training rows that equal another, which is how often a new row will (Good and Turing)
    """

    bits: str
    one_in: int
    repeated: float

    def __post_init__(self) -> None:
        if 8 * len(bytes.fromhex(self.bits)) != _BITS or self.one_in < 1:
            raise ValueError("the sketch of the training rows has the wrong size")

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        hashes, counts = np.unique(_hashes(values), return_counts=True)
        one_in = -(-len(hashes) // _SAMPLED_ROWS)
        is_set = np.isin(np.arange(_BITS), _sampled_bits(hashes, one_in))
        repeated = 1 - np.count_nonzero(counts == 1) / values.shape[1]
        return cls(np.packbits(is_set).tobytes().hex(), one_in, round(float(repeated), 4))

    def share_seen(self, values: np.ndarray) -> float:
        """About what share of these rows the model learnt from; 0 unless that is beyond doubt."""
        is_set = np.unpackbits(np.frombuffer(bytes.fromhex(self.bits), np.uint8))
        passed = is_set[_sampled_bits(np.unique(_hashes(values)), self.one_in)]
        by_chance = self.repeated + (1 - self.repeated) * is_set.mean()
        if not len(passed) or by_chance >= 1:
            return 0.0
        error = np.sqrt(by_chance * (1 - by_chance) / min(len(passed), _SAMPLED_ROWS)) + 0.25 / len(passed)
        excess = passed.mean() - by_chance
        return float(excess / (1 - by_chance)) if excess > _STANDARD_ERRORS * error else 0.0
