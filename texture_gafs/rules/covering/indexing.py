"""Build the bitsets on which rules are induced. This is done once a fold, whatever the subset."""

import numpy as np

from texture_gafs.rules.covering._bitsets import MISSING_CODE, Index
from texture_gafs.rules.covering.binning import Bins

_ONE = np.uint64(1)
_MISSING = 1 << MISSING_CODE
_WEIGHT_BITS = 20


def pack_rows(flags: np.ndarray) -> np.ndarray:
    """Booleans along the last axis as 64-bit words, with the padding bits clear."""
    packed = np.zeros((*flags.shape[:-1], -(-flags.shape[-1] // 64) * 8), np.uint8)
    packed[..., : -(-flags.shape[-1] // 8)] = np.packbits(flags, axis=-1, bitorder="little")
    return packed.view("<u8")


def _weight_planes(weights: np.ndarray) -> tuple[np.ndarray, float]:
    """Weights as whole multiples of a unit, one bitset a binary digit, so that popcounts can sum them."""
    finest = weights.max() / 2**_WEIGHT_BITS
    unit = max(1.0 if np.all(weights % 1 == 0) else weights.min() / 64, finest)
    multiples = np.maximum(np.rint(weights / unit), 1).astype(np.int64)
    digits = np.arange(int(multiples.max()).bit_length())
    return pack_rows((multiples >> digits[:, None] & 1).astype(bool)), float(unit)


def _class_leaning_sets(codes: np.ndarray, n_codes: int, labels: np.ndarray, weights: np.ndarray) -> list[int]:
    """For each class, the values among which it is commoner than overall."""
    tally = np.zeros((MISSING_CODE + 1, labels.max() + 1))
    np.add.at(tally, (codes, labels), weights)
    leans = tally * tally.sum() > np.outer(tally.sum(axis=1), tally.sum(axis=0))
    masks = {int(mask) for mask in pack_rows(leans[:n_codes].T).ravel()}
    return sorted(mask for mask in masks if 1 < mask.bit_count() < n_codes - 1)


def _literals(
    bins: Bins, feature: int, codes: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> tuple[int, list[int]]:
    """The mask of a feature's known values, and its literals in the order that `Index` describes."""
    n_codes = int(bins.n_codes[feature])
    if feature in bins.code_of:
        known = (2 << n_codes) - 1
        masks = [mask for code in range(n_codes + 1) for mask in (1 << code, known ^ (1 << code))]
        masks += _class_leaning_sets(codes, n_codes, labels, weights)
    else:
        known = (1 << n_codes) - 1
        masks = [mask for cut in range(1, n_codes) for mask in ((1 << cut) - 1, known >> cut << cut)]
    if codes.max() == MISSING_CODE:
        masks += [_MISSING, known]
    return known, masks


def build_index(bins: Bins, recoded: np.ndarray, labels: np.ndarray, weights: np.ndarray, n_classes: int) -> Index:
    codes = bins.codes(recoded)
    known, masks = zip(
        *(_literals(bins, feature, column, labels, weights) for feature, column in enumerate(codes)),
        strict=True,
    )
    first_literal = np.cumsum([0, *map(len, masks)])
    allowed = np.array([mask for feature_masks in masks for mask in feature_masks], np.uint64)
    rows = np.empty((-(-len(labels) // 64), len(allowed)), np.uint64)
    margin = np.zeros(len(allowed), np.int32)
    relative_gap = bins.cuts.gap / np.maximum(bins.cuts.gap + bins.cuts.spread, np.finfo(float).tiny)
    accepts = (allowed[:, None] >> np.arange(64, dtype=np.uint64) & _ONE).astype(bool)
    for feature, column in enumerate(codes):
        start, stop = first_literal[feature : feature + 2]
        rows[:, start:stop] = pack_rows(accepts[start:stop].take(column, axis=1)).T
        if feature not in bins.code_of:
            n_cuts = bins.cuts.n_cuts[feature]
            margin[start : start + 2 * n_cuts] = np.repeat(255 * np.sqrt(relative_gap[feature, :n_cuts]), 2)
    planes, unit = _weight_planes(weights)
    return Index(
        literal_rows=rows,
        literal_allowed=allowed,
        literal_margin=margin,
        first_literal=first_literal,
        class_rows=pack_rows(labels == np.arange(n_classes)[:, None]),
        weight_planes=planes,
        weight_unit=unit,
        codes=codes,
        known=np.array(known, np.uint64),
        is_categorical=np.isin(np.arange(len(codes)), list(bins.code_of)),
    )
