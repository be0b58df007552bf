"""Kernel: rows as bitsets, and the star of rules under way, which both covering algorithms work on.

A *literal* is one test on one feature. It is held twice: as the bitset of rows that pass, and as the
mask of value codes that it allows. A rule is a mask for each feature; its rows are an AND of bitsets.
A *slot* is a feature's position within the subset being learnt on.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint64
from numba.extending import intrinsic

from texture_gafs.utils._jit import helper

MISSING_CODE = 63
MAX_LITERALS = 12
NONE = np.uint64(0)
ONE = np.uint64(1)
ALL = np.uint64(2**64 - 1)
MISSING = np.uint64(1 << MISSING_CODE)


class Index(NamedTuple):
    """Training rows as bitsets.

    A feature's literals start at `first_literal[feature]` and come in pairs: `≤ cut` and `> cut` for each
    cut, or `= code` and `≠ code` for each code. Then come value sets and, if any value is missing,
    `is missing` and `is known`.
    """

    literal_rows: np.ndarray  # words × literals
    literal_allowed: np.ndarray
    literal_margin: np.ndarray  # 0 to 255: how wide a gap the cut lies in
    first_literal: np.ndarray
    class_rows: np.ndarray  # classes × words
    weight_planes: np.ndarray  # binary digits × words
    weight_unit: float
    codes: np.ndarray  # features × rows
    known: np.ndarray  # for each feature, the mask of all codes but the missing one
    is_categorical: np.ndarray


class Subset(NamedTuple):
    """The chosen features' literals, copied side by side so that one long loop counts them all."""

    features: np.ndarray
    first_literal: np.ndarray
    rows: np.ndarray
    allowed: np.ndarray
    margin: np.ndarray
    slot: np.ndarray


class Rows(NamedTuple):
    """Bitsets of the class being covered. `rule` holds the rows of the rule in hand."""

    new: np.ndarray
    old: np.ndarray
    negative: np.ndarray
    rule: np.ndarray
    spare: np.ndarray


class Star(NamedTuple):
    """Rules under way, best first. `parent` and `literal` say how each arose from the star before."""

    key: np.ndarray
    parent: np.ndarray
    literal: np.ndarray
    rows: np.ndarray
    literals: np.ndarray
    allowed: np.ndarray


class Scratch(NamedTuple):
    counts: np.ndarray  # new positives, old positives and negatives × literals
    keys: np.ndarray
    literals: np.ndarray  # of the rule in hand
    allowed: np.ndarray  # of the rule in hand


@intrinsic
def popcount(_: Any, word: Any) -> Any:
    """LLVM's own, which loops turn into vector instructions where the processor has them."""
    return int64(uint64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@helper
def copy_into(source: np.ndarray, target: np.ndarray) -> None:
    for position in range(len(source)):
        target[position] = source[position]


@helper
def has_row(rows: np.ndarray, row: int) -> bool:
    return rows[row >> 6] >> np.uint64(row & 63) & ONE != NONE


@helper
def first_of_both(rows: np.ndarray, among: np.ndarray) -> int:
    for word in range(len(rows)):
        both = rows[word] & among[word]
        if both:
            return 64 * word + popcount(~both & (both - ONE))
    return -1


@helper
def remove(rows: np.ndarray, unwanted: np.ndarray) -> None:
    for word in range(len(rows)):
        rows[word] &= ~unwanted[word]


@helper
def narrow(rows: np.ndarray, literal_rows: np.ndarray, literal: int, out: np.ndarray) -> None:
    for word in range(len(rows)):
        out[word] = rows[word] & literal_rows[word, literal]


@helper
def weigh(index: Index, rows: np.ndarray, among: np.ndarray) -> float:
    planes = index.weight_planes
    total = 0
    for digit in range(len(planes)):
        for word in range(len(rows)):
            total += popcount(rows[word] & among[word] & planes[digit, word]) << digit
    return total * index.weight_unit


@helper(inline="always")
def _add_two_words(
    one: np.uint64, passing_one: np.ndarray, other: np.uint64, passing_other: np.ndarray, digit: int, out: np.ndarray
) -> None:
    for literal in range(len(out)):
        out[literal] += (popcount(one & passing_one[literal]) + popcount(other & passing_other[literal])) << digit


@helper
def weigh_literals(
    planes: np.ndarray, literal_rows: np.ndarray, rows: np.ndarray, among: np.ndarray, out: np.ndarray
) -> None:
    """For every literal, the weight in units of the given rows that pass it. This is the hot loop."""
    for literal in range(len(out)):
        out[literal] = 0
    for digit in range(len(planes)):
        held = NONE
        held_word = 0
        for word in range(len(rows)):
            # Rows are sorted by class, so most words hold none of `among`. The others are counted in pairs.
            wanted = rows[word] & among[word] & planes[digit, word]
            if wanted and held:
                _add_two_words(held, literal_rows[held_word], wanted, literal_rows[word], digit, out)
                held = NONE
            elif wanted:
                held = wanted
                held_word = word
        if held:
            _add_two_words(held, literal_rows[held_word], NONE, literal_rows[held_word], digit, out)


@helper
def offer(star: Star, size: int, key: float, parent: int, literal: int) -> int:
    """Insert a candidate in order, dropping the worst if the star is full. Returns the new size."""
    position = size
    while position > 0 and star.key[position - 1] < key:
        position -= 1
    size = min(size + 1, len(star.key))
    for later in range(size - 1, position, -1):
        star.key[later], star.parent[later] = star.key[later - 1], star.parent[later - 1]
        star.literal[later] = star.literal[later - 1]
    if position < size:
        star.key[position] = key
        star.parent[position] = parent
        star.literal[position] = literal
    return size
