"""Kernel: the tolerant star. All uncovered positives are seeds, extended against all covered negatives at once."""

import math
from typing import NamedTuple

import numpy as np

from texture_gafs.rules.covering._bitsets import (
    ALL,
    MAX_LITERALS,
    Index,
    Rows,
    Scratch,
    Star,
    Subset,
    copy_into,
    narrow,
    offer,
    weigh,
    weigh_literals,
)
from texture_gafs.rules.covering._covering import Covers, Work, cover_classes
from texture_gafs.utils._jit import helper, kernel

_COVERED_CREDIT = 0.03  # the worth of a positive that an earlier rule covers
_SMOOTHING = 3.0  # rows added to a rule's coverage, against rules that cover very few
_CONDITION_RATE = 0.63  # nats of evidence that a condition must bring, for each nat it takes to name it
_RULE_RATE = 0.36  # the same for a whole rule, for each condition and once more
_FEWEST_FEATURES_PRICED = 20  # so that dropping a feature that no rule wants leaves the rules as they are
_LEAST_PRICE_PER_ROW = 6e-4  # in large tables, trifles are significant too


class Settings(NamedTuple):
    penalty: float


@helper
def _rate_literals(
    scratch: Scratch, margin: np.ndarray, unit: float, positives: float, negatives: float, covered: float
) -> None:
    """Key each literal by the quality of the rule that it would make, and then by its margin.

    Quality is (p/P − n/N)² · P/(p + n + smoothing): the square of a binomial z-score, at most 1.
    A literal that keeps no seed, or drops none of the `covered` negatives, gets −1.
    """
    new = scratch.counts[0]
    old = scratch.counts[1]
    wrong = scratch.counts[2]
    keys = scratch.keys
    credit = np.float32(_COVERED_CREDIT)
    smoothing = np.float32(_SMOOTHING / unit)
    per_positive = np.float32(unit / positives)
    per_negative = np.float32(unit / negatives)
    scale = np.float32(2**22 * positives / unit)
    all_covered = int(covered / unit + 0.5)
    for literal in range(len(margin)):
        right = np.float32(new[literal]) + credit * np.float32(old[literal])
        lift = max(right * per_positive - np.float32(wrong[literal]) * per_negative, np.float32(0))
        quality = np.int32(lift * lift * scale / (right + np.float32(wrong[literal]) + smoothing))
        useful = (new[literal] > 0) & (wrong[literal] < all_covered)
        keys[literal] = quality << 8 | margin[literal] if useful else -1


@helper
def _best_literal(keys: np.ndarray, below: int) -> int:
    """The first literal with the greatest key under `below`, or −1."""
    best = -1
    for literal in range(len(keys)):
        # The position rides in the low bits, which makes this a plain, vectorised maximum.
        best = max(best, keys[literal] << 32 | (0xFFFFFFF - literal) if keys[literal] < below else -1)
    return 0xFFFFFFF - (best & 0xFFFFFFF) if best >= 0 else -1


@helper
def _positives(index: Index, rows: Rows, covered: np.ndarray) -> float:
    return weigh(index, covered, rows.new) + _COVERED_CREDIT * weigh(index, covered, rows.old)


@helper
def _specialise_member(
    index: Index, subset: Subset, rows: Rows, scratch: Scratch, star: Star, member: int, grown: Star, size: int
) -> int:
    """Offer `grown` the best specialisations that improve on one member of the star."""
    covered = star.rows[member]
    wrong = weigh(index, covered, rows.negative)
    if wrong == 0:
        return size
    n_literals = len(subset.margin)
    for kind, among in enumerate((rows.new, rows.old, rows.negative)):
        weigh_literals(index.weight_planes, subset.rows, covered, among, scratch.counts[kind, :n_literals])
    positives = weigh(index, rows.new, rows.new) + _COVERED_CREDIT * weigh(index, rows.old, rows.old)
    negatives = weigh(index, rows.negative, rows.negative)
    _rate_literals(scratch, subset.margin, index.weight_unit, positives, negatives, wrong)
    below = 2**31
    for _ in range(len(grown.key)):
        literal = _best_literal(scratch.keys[:n_literals], below)
        if literal < 0 or scratch.keys[literal] >> 8 <= star.key[member]:
            break
        quality = scratch.keys[literal] >> 8
        below = quality << 8
        is_repeat = False  # an equal quality nearly always means the same rows, reached another way
        for rival in range(size):
            is_repeat |= grown.key[rival] == quality
        if not is_repeat:
            size = offer(grown, size, float(quality), member, literal)
    return size


@helper
def _grow_tolerant(index: Index, subset: Subset, rows: Rows, scratch: Scratch, star: Star, grown: Star) -> int:
    """Leave the best rule's literals in `scratch.literals` and return their count."""
    star.rows[0].fill(ALL)
    star.key[0] = best_key = -1.0
    size = 1
    length = 0
    for depth in range(MAX_LITERALS):
        grown_size = 0
        for member in range(size):
            grown_size = _specialise_member(index, subset, rows, scratch, star, member, grown, grown_size)
        if grown_size == 0:
            break
        for member in range(grown_size):
            parent = grown.parent[member]
            literal = grown.literal[member]
            narrow(star.rows[parent], subset.rows, literal, grown.rows[member])
            copy_into(star.literals[parent], grown.literals[member])
            grown.literals[member, depth] = literal
        if grown.key[0] > best_key:
            best_key = grown.key[0]
            length = depth + 1
            copy_into(grown.literals[0], scratch.literals)
        star, grown, size = grown, star, grown_size
    return length


@helper
def _log_likelihood(right: float, wrong: float) -> float:
    if right < 1e-9 or wrong < 1e-9:
        return 0.0
    return right * math.log(right / (right + wrong)) + wrong * math.log(wrong / (right + wrong))


@helper
def _evidence(right: float, wrong: float, positives: float, negatives: float) -> float:
    """Nats gained by setting apart a part that is richer in positives than the whole (half a G-test)."""
    if right * negatives <= wrong * positives:
        return 0.0
    parts = _log_likelihood(right, wrong) + _log_likelihood(positives - right, negatives - wrong)
    return parts - _log_likelihood(positives, negatives)


@helper
def _rows_passing(subset: Subset, literals: np.ndarray, skipped: int, out: np.ndarray) -> None:
    out.fill(ALL)
    for position in range(len(literals)):
        if position != skipped:
            narrow(out, subset.rows, literals[position], out)


@helper
def _price(subset: Subset, literal: int) -> float:
    """The nats that it takes to name a literal: its feature, and then its test."""
    slot = subset.slot[literal]
    n_tests = subset.first_literal[slot + 1] - subset.first_literal[slot]
    return math.log(max(len(subset.features), _FEWEST_FEATURES_PRICED) * n_tests)


@helper
def _prune(index: Index, subset: Subset, rows: Rows, literals: np.ndarray, rate: float, least_price: float) -> int:
    """Drop, weakest first, the literals whose evidence is under `rate` × their price. Returns how many stay."""
    length = len(literals)
    while True:
        _rows_passing(subset, literals[:length], length, rows.rule)
        right = _positives(index, rows, rows.rule)
        wrong = weigh(index, rows.rule, rows.negative)
        weakest = -1
        least_profit = 0.0
        for position in range(length if length > 1 else 0):
            _rows_passing(subset, literals[:length], position, rows.spare)
            positives = _positives(index, rows, rows.spare)
            negatives = weigh(index, rows.spare, rows.negative)
            price = rate * max(_price(subset, literals[position]), least_price)
            profit = _evidence(right, wrong, positives, negatives) - price
            if profit < least_profit:
                weakest = position
                least_profit = profit
        if weakest < 0:
            return length
        length -= 1
        copy_into(literals[weakest + 1 :], literals[weakest:])


@helper
def _tolerant_rule(
    index: Index, settings: Settings, subset: Subset, rows: Rows, scratch: Scratch, stars: tuple[Star, Star], label: int
) -> bool:
    """Grow and prune a rule. False if none is worth its price; a class's first rule is free."""
    length = _grow_tolerant(index, subset, rows, scratch, stars[0], stars[1])
    if length == 0:
        return False
    new = weigh(index, rows.new, rows.new)
    old = weigh(index, rows.old, rows.old)
    negatives = weigh(index, rows.negative, rows.negative)
    least_price = _LEAST_PRICE_PER_ROW * min(new + old, negatives)
    length = _prune(index, subset, rows, scratch.literals[:length], settings.penalty * _CONDITION_RATE, least_price)
    scratch.allowed.fill(ALL)
    price = 0.0
    for literal in scratch.literals[:length]:
        scratch.allowed[subset.slot[literal]] &= subset.allowed[literal]
        price += max(_price(subset, literal), least_price) * (length + 1) / length
    right = weigh(index, rows.rule, rows.new)
    wrong = weigh(index, rows.rule, rows.negative)
    return old == 0 or _evidence(right, wrong, new, negatives) >= settings.penalty * _RULE_RATE * price


@kernel
def cover_batch(index: Index, settings: Settings, masks: np.ndarray, work: Work, out: Covers) -> bool:
    return cover_classes(_tolerant_rule, index, settings, masks, work, out)
