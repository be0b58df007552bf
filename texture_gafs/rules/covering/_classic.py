"""Kernel: the star of AQ15. One seed is extended against one negative after another."""

from typing import NamedTuple

import numpy as np

from texture_gafs.rules.covering._bitsets import (
    ALL,
    MISSING,
    MISSING_CODE,
    NONE,
    ONE,
    Index,
    Rows,
    Scratch,
    Star,
    Subset,
    copy_into,
    first_of_both,
    has_row,
    narrow,
    offer,
    popcount,
    remove,
    weigh,
)
from texture_gafs.rules.covering._covering import Covers, Work, cover_classes
from texture_gafs.utils._jit import helper, kernel

GENERAL, MINIMAL, SPECIFIC = range(3)


class Settings(NamedTuple):
    trim: int
    preference: tuple[float, float, float]  # worth of a new positive, of any positive, of a condition less


@helper(inline="always")
def _extension_against(index: Index, subset: Subset, slot: int, seed: int, negative: int) -> int:
    """The most general literal of one feature that keeps the seed and drops the negative, or −1."""
    feature = subset.features[slot]
    kept = np.int64(index.codes[feature, seed])
    dropped = np.int64(index.codes[feature, negative])
    if kept == dropped:
        return -1
    if kept == MISSING_CODE or dropped == MISSING_CODE:
        return subset.first_literal[slot + 1] - (2 if kept == MISSING_CODE else 1)
    if index.is_categorical[feature] or dropped < kept:
        return subset.first_literal[slot] + 2 * dropped + 1
    return subset.first_literal[slot] + 2 * (dropped - 1)


@helper
def _find_twins(index: Index, subset: Subset, seed: int, out: np.ndarray) -> None:
    """The rows that the chosen features cannot tell from the seed."""
    out.fill(ALL)
    for literal in range(len(subset.margin)):
        if subset.rows[seed >> 6, literal] >> np.uint64(seed & 63) & ONE:
            narrow(out, subset.rows, literal, out)


@helper
def _majority(index: Index, rows: np.ndarray) -> int:
    best = 0
    most = 0.0
    for label in range(len(index.class_rows)):
        weight = weigh(index, rows, index.class_rows[label])
        if weight > most:
            best = label
            most = weight
    return best


@helper(inline="always")
def _weigh_passing(
    planes: np.ndarray, literal_rows: np.ndarray, literal: int, rows: np.ndarray, among: np.ndarray
) -> int:
    total = 0
    for word in range(len(rows)):
        if among[word]:
            for digit in range(len(planes)):
                total += popcount(rows[word] & among[word] & literal_rows[word, literal] & planes[digit, word]) << digit
    return total


@helper(inline="always")
def _extend_member(
    index: Index,
    settings: Settings,
    subset: Subset,
    rows: Rows,
    star: Star,
    member: int,
    pair: tuple[int, int],
    grown: Star,
    size: int,
) -> int:
    """Offer `grown` one member as it is or, if it covers the negative, in each form that does not."""
    seed, negative = pair
    if not has_row(star.rows[member], negative):
        return offer(grown, size, star.key[member], member, -1)
    allowed = star.allowed[member]
    n_conditions = 0
    for slot in range(len(subset.features)):
        n_conditions += allowed[slot] != ALL
    per_new, per_positive, per_condition = settings.preference
    planes = index.weight_planes
    covered = star.rows[member]
    for slot in range(len(subset.features)):
        literal = _extension_against(index, subset, slot, seed, negative)
        if literal >= 0:
            new = _weigh_passing(planes, subset.rows, literal, covered, rows.new) * index.weight_unit
            old = (
                _weigh_passing(planes, subset.rows, literal, covered, rows.old) * index.weight_unit
                if per_positive
                else 0.0
            )
            key = per_new * new + per_positive * (new + old) - per_condition * (n_conditions + (allowed[slot] == ALL))
            if size < len(grown.key) or key > grown.key[-1]:
                size = offer(grown, size, key, member, literal)
    return size


@helper
def _grow_classic(
    index: Index,
    settings: Settings,
    subset: Subset,
    rows: Rows,
    scratch: Scratch,
    stars: tuple[Star, Star],
    seed: int,
) -> None:
    """Leave in hand the best rule that covers the seed and none of the negatives in `rows.spare`."""
    star, grown = stars
    star.rows[0].fill(ALL)
    star.allowed[0].fill(ALL)
    size = 1
    while True:
        negative = -1
        for member in range(size):
            if negative < 0:
                negative = first_of_both(star.rows[member], rows.spare)
        if negative < 0:
            break
        grown_size = 0
        for member in range(size):
            if grown_size == len(grown.key) and star.key[member] <= grown.key[-1]:
                break  # extending a rule never makes it preferable
            grown_size = _extend_member(
                index, settings, subset, rows, star, member, (seed, negative), grown, grown_size
            )
        for member in range(grown_size):
            parent = grown.parent[member]
            literal = grown.literal[member]
            copy_into(star.rows[parent], grown.rows[member])
            copy_into(star.allowed[parent], grown.allowed[member])
            if literal >= 0:
                narrow(grown.rows[member], subset.rows, literal, grown.rows[member])
                grown.allowed[member, subset.slot[literal]] &= subset.allowed[literal]
        star, grown, size = grown, star, grown_size
    copy_into(star.rows[0], rows.rule)
    copy_into(star.allowed[0], scratch.allowed)


@helper
def _rows_allowed(subset: Subset, allowed: np.ndarray, out: np.ndarray) -> None:
    """A mask's rows are those of all the literals that it implies."""
    out.fill(ALL)
    for slot in range(len(subset.features)):
        if allowed[slot] != ALL:
            for literal in range(subset.first_literal[slot], subset.first_literal[slot + 1]):
                if allowed[slot] & ~subset.allowed[literal] == NONE:
                    narrow(out, subset.rows, literal, out)


@helper
def _drop_needless(subset: Subset, rows: Rows, allowed: np.ndarray) -> None:
    """Drop the conditions that later ones have made needless against the negatives in `rows.spare`."""
    for slot in range(len(subset.features)):
        condition = allowed[slot]
        if condition != ALL:
            allowed[slot] = ALL
            _rows_allowed(subset, allowed, rows.rule)
            if first_of_both(rows.rule, rows.spare) >= 0:
                allowed[slot] = condition
    _rows_allowed(subset, allowed, rows.rule)


@helper
def _values_covered(index: Index, rows: Rows, feature: int) -> np.uint64:
    """The tightest condition on a feature that keeps all the positives of the rule in hand."""
    seen = NONE
    for word in range(len(rows.rule)):
        remaining = rows.rule[word] & (rows.new[word] | rows.old[word])
        while remaining:
            row = 64 * word + popcount(~remaining & (remaining - ONE))
            seen |= ONE << np.uint64(index.codes[feature, row])
            remaining &= remaining - ONE
    if seen & MISSING:
        return MISSING if seen == MISSING else ALL
    if index.is_categorical[feature]:
        return seen
    up_to_highest = seen
    for shift in (1, 2, 4, 8, 16, 32):
        up_to_highest |= up_to_highest >> np.uint64(shift)
    return up_to_highest & ~(~seen & (seen - ONE))


@helper
def _classic_rule(
    index: Index,
    settings: Settings,
    subset: Subset,
    rows: Rows,
    scratch: Scratch,
    stars: tuple[Star, Star],
    label: int,
) -> bool:
    """Grow and trim a consistent rule. False once no seed is left.

    Rows that are equal on the chosen features belong to their heaviest class, or the first such class.
    """
    while True:
        seed = first_of_both(rows.new, rows.new)
        if seed < 0:
            return False
        _find_twins(index, subset, seed, rows.rule)
        if _majority(index, rows.rule) == label:
            break
        remove(rows.new, rows.rule)
    copy_into(rows.negative, rows.spare)
    remove(rows.spare, rows.rule)
    _grow_classic(index, settings, subset, rows, scratch, stars, seed)
    _drop_needless(subset, rows, scratch.allowed)
    for slot in range(len(subset.features)):
        is_used = scratch.allowed[slot] != ALL
        if settings.trim == SPECIFIC or (settings.trim == MINIMAL and is_used):
            feature = subset.features[slot]
            covered = _values_covered(index, rows, feature)
            if is_used or covered != index.known[feature]:
                scratch.allowed[slot] = covered
    return True


@kernel
def cover_batch(index: Index, settings: Settings, masks: np.ndarray, work: Work, out: Covers) -> bool:
    return cover_classes(_classic_rule, index, settings, masks, work, out)
