"""Kernel: AQ's covering loop, around either star."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from texture_gafs.rules.covering._bitsets import (
    ALL,
    MAX_LITERALS,
    NONE,
    Index,
    Rows,
    Scratch,
    Star,
    Subset,
    copy_into,
    first_of_both,
    remove,
    weigh,
)
from texture_gafs.utils._jit import helper

_BLOCK = 32  # literals are padded to whole blocks with ones that no row passes, so vector loops have no tail


class Covers(NamedTuple):
    """The rules of a batch of subsets. Each `first_*` array has one entry more, as in a CSR matrix."""

    first_rule: np.ndarray
    label: np.ndarray
    coverage: np.ndarray  # the t-weight
    errors: np.ndarray
    gain: np.ndarray  # positives that no earlier rule covers, less errors
    first_selector: np.ndarray
    feature: np.ndarray
    allowed: np.ndarray


class Work(NamedTuple):
    space: Subset
    rows: Rows
    scratch: Scratch
    stars: tuple[Star, Star]


@helper
def _gather(index: Index, mask: np.ndarray, space: Subset) -> tuple[int, int]:
    """Copy the literals of the features in `mask` into `space`, and count the features and the literals."""
    n_slots = 0
    count = 0
    for feature in range(len(mask)):
        if mask[feature]:
            start = index.first_literal[feature]
            stop = index.first_literal[feature + 1]
            space.features[n_slots] = feature
            space.first_literal[n_slots] = count
            for word in range(len(space.rows)):
                copy_into(index.literal_rows[word, start:stop], space.rows[word, count:])
            copy_into(index.literal_allowed[start:stop], space.allowed[count:])
            copy_into(index.literal_margin[start:stop], space.margin[count:])
            space.slot[count : count + stop - start].fill(n_slots)
            n_slots = n_slots + 1
            count = count + stop - start
    space.first_literal[n_slots] = count
    padded = -(-count // _BLOCK) * _BLOCK
    for word in range(len(space.rows)):
        space.rows[word, count:padded].fill(NONE)
    return n_slots, padded


@helper
def _start_class(index: Index, label: int, rows: Rows) -> None:
    copy_into(index.class_rows[label], rows.new)
    rows.old.fill(NONE)
    for word in range(len(rows.new)):
        anyone = NONE
        for digit in range(len(index.weight_planes)):
            anyone |= index.weight_planes[digit, word]
        rows.negative[word] = anyone & ~rows.new[word]


@helper
def _record(index: Index, subset: Subset, rows: Rows, allowed: np.ndarray, label: int, rule: int, out: Covers) -> None:
    """Write out the rule in hand and mark its positives as covered."""
    new = weigh(index, rows.rule, rows.new)
    errors = weigh(index, rows.rule, rows.negative)
    out.label[rule] = label
    out.errors[rule] = errors
    out.gain[rule] = new - errors
    out.coverage[rule] = weigh(index, rows.rule, index.class_rows[label])
    selector = out.first_selector[rule]
    for slot in range(len(subset.features)):
        if allowed[slot] != ALL:
            out.feature[selector] = subset.features[slot]
            out.allowed[selector] = allowed[slot]
            selector += 1
    out.first_selector[rule + 1] = selector
    for word in range(len(rows.new)):
        rows.old[word] |= rows.new[word] & rows.rule[word]
    remove(rows.new, rows.rule)


@helper(inline="always")
def cover_classes(
    find_rule: Callable[..., bool], index: Index, settings: Any, masks: np.ndarray, work: Work, out: Covers
) -> bool:
    """Cover every class on each subset. False if `out` has too little room."""
    space, rows, scratch, stars = work
    rule = out.first_rule[0] = out.first_selector[0] = 0
    for position in range(len(masks)):
        n_slots, n_literals = _gather(index, masks[position], space)
        features = space.features[:n_slots]
        margin = space.margin[:n_literals]
        subset = Subset(features, space.first_literal, space.rows, space.allowed, margin, space.slot)
        for label in range(len(index.class_rows)):
            _start_class(index, label, rows)
            while first_of_both(rows.new, rows.new) >= 0:
                if not find_rule(index, settings, subset, rows, scratch, stars, label):
                    break
                if rule == len(out.label) or out.first_selector[rule] + len(subset.features) > len(out.feature):
                    return False
                _record(index, subset, rows, scratch.allowed, label, rule, out)
                rule += 1
        out.first_rule[position + 1] = rule
    return True


def cover(cover_batch: Callable[..., bool], index: Index, settings: Any, maxstar: int, masks: np.ndarray) -> Covers:
    """Induce a rule set for each row of `masks`. All memory is allocated here, once a batch."""
    n_words = len(index.literal_rows)
    n_slots = int(masks.sum(axis=1).max())
    n_literals = (int((masks @ np.diff(index.first_literal)).max()) // _BLOCK + 1) * _BLOCK

    def whole(*shape: int) -> np.ndarray:
        return np.empty(shape, np.int64)

    def bits(*shape: int) -> np.ndarray:
        return np.empty(shape, np.uint64)

    def aligned(*shape: int) -> np.ndarray:
        """On a cache line's edge, or every vector load would touch two."""
        room = whole(math.prod(shape) + 8)
        return room[-room.ctypes.data % 64 // 8 :][: math.prod(shape)].reshape(shape)

    def star(size: int = maxstar) -> Star:
        rules = bits(size, n_words), whole(size, MAX_LITERALS), bits(size, n_slots)
        return Star(np.empty(size), whole(size), whole(size), *rules)

    literals = (
        aligned(n_words, n_literals).view(np.uint64),
        bits(n_literals),
        np.empty(n_literals, np.int32),
        whole(n_literals),
    )
    space = Subset(whole(n_slots), whole(n_slots + 1), *literals)
    rows = Rows(*bits(5, n_words))
    scratch = Scratch(aligned(3, n_literals), np.empty(n_literals, np.int32), whole(MAX_LITERALS), bits(n_slots))
    n_rules = len(masks) * (64 + 16 * len(index.class_rows) + 16 * n_words)
    while True:
        n_selectors = 4 * n_rules + n_slots
        weights = np.empty(n_rules), np.empty(n_rules), np.empty(n_rules)
        selectors = whole(n_rules + 1), whole(n_selectors), bits(n_selectors)
        out = Covers(whole(len(masks) + 1), whole(n_rules), *weights, *selectors)
        if cover_batch(index, settings, masks, Work(space, rows, scratch, (star(), star())), out):
            return out
        n_rules *= 4
