"""Kernel: AQ's covering loop and its two star searches, on bitsets.

A *literal* is one test on one feature. It is held twice: as the bitset of rows that pass, and as the
mask of value codes that it allows. A rule is a mask for each feature; its rows are an AND of bitsets.
A *slot* is a feature's position within the subset being learnt on.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint64
from numba.extending import intrinsic

from texture_gafs._jit import helper, kernel

MISSING_CODE = 63
MAX_LITERALS = 12
GENERAL, MINIMAL, SPECIFIC = range(3)

_BLOCK = 32  # literals are padded to whole blocks with ones that no row passes, so vector loops have no tail
_NONE, _ONE, _ALL = np.uint64(0), np.uint64(1), np.uint64(2**64 - 1)
_MISSING = np.uint64(1 << MISSING_CODE)

# The tolerant search's constants were chosen together, across many tables: see docs/rules.md.
_COVERED_CREDIT = 0.03  # the worth of a positive that an earlier rule covers
_SMOOTHING = 3.0  # rows added to a rule's coverage, against rules that cover very few
_CONDITION_RATE = 0.63  # nats of evidence that a condition must bring, for each nat it takes to name it
_RULE_RATE = 0.36  # the same for a whole rule, for each condition and once more
_FEWEST_FEATURES_PRICED = 20  # so that dropping a feature that no rule wants leaves the rules as they are
_LEAST_PRICE_PER_ROW = 6e-4  # in large tables, trifles are significant too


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
    is_nominal: np.ndarray


class Settings(NamedTuple):
    classic: bool
    maxstar: int
    penalty: float
    trim: int
    preference: tuple[float, float, float]  # worth of a new positive, of any positive, of a condition less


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


class _Subset(NamedTuple):
    """The chosen features' literals, copied side by side so that one long loop counts them all."""

    features: np.ndarray
    first_literal: np.ndarray
    rows: np.ndarray
    allowed: np.ndarray
    margin: np.ndarray
    slot: np.ndarray


class _Rows(NamedTuple):
    """Bitsets of the class being covered. `rule` holds the rows of the rule in hand."""

    new: np.ndarray
    old: np.ndarray
    negative: np.ndarray
    rule: np.ndarray
    spare: np.ndarray


class _Star(NamedTuple):
    """Rules under way, best first. `parent` and `literal` say how each arose from the star before."""

    key: np.ndarray
    parent: np.ndarray
    literal: np.ndarray
    rows: np.ndarray
    literals: np.ndarray
    allowed: np.ndarray


class _Scratch(NamedTuple):
    counts: np.ndarray  # new positives, old positives and negatives × literals
    keys: np.ndarray
    literals: np.ndarray  # of the rule in hand
    allowed: np.ndarray  # of the rule in hand


# Bitsets


@intrinsic
def _popcount(_: Any, word: Any) -> Any:
    """LLVM's own, which loops turn into vector instructions where the processor has them."""
    return int64(uint64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@helper
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for position in range(len(source)):
        target[position] = source[position]


@helper
def _has(rows: np.ndarray, row: int) -> bool:
    return rows[row >> 6] >> np.uint64(row & 63) & _ONE != _NONE


@helper
def _first_of_both(rows: np.ndarray, among: np.ndarray) -> int:
    for word in range(len(rows)):
        both = rows[word] & among[word]
        if both:
            return 64 * word + _popcount(~both & (both - _ONE))
    return -1


@helper
def _remove(rows: np.ndarray, unwanted: np.ndarray) -> None:
    for word in range(len(rows)):
        rows[word] &= ~unwanted[word]


@helper
def _narrow(rows: np.ndarray, literal_rows: np.ndarray, literal: int, out: np.ndarray) -> None:
    for word in range(len(rows)):
        out[word] = rows[word] & literal_rows[word, literal]


@helper
def _weigh(index: Index, rows: np.ndarray, among: np.ndarray) -> float:
    planes, total = index.weight_planes, 0
    for digit in range(len(planes)):
        for word in range(len(rows)):
            total += _popcount(rows[word] & among[word] & planes[digit, word]) << digit
    return total * index.weight_unit


@helper(inline="always")
def _add_two_words(
    one: np.uint64, passing_one: np.ndarray, other: np.uint64, passing_other: np.ndarray, digit: int, out: np.ndarray
) -> None:
    for literal in range(len(out)):
        out[literal] += (_popcount(one & passing_one[literal]) + _popcount(other & passing_other[literal])) << digit


@helper
def _weigh_literals(
    planes: np.ndarray, literal_rows: np.ndarray, rows: np.ndarray, among: np.ndarray, out: np.ndarray
) -> None:
    """For every literal, the weight in units of the given rows that pass it. This is the hot loop."""
    for literal in range(len(out)):
        out[literal] = 0
    for digit in range(len(planes)):
        held, held_word = _NONE, 0
        for word in range(len(rows)):
            # Rows are sorted by class, so most words hold none of `among`. The others are counted in pairs.
            wanted = rows[word] & among[word] & planes[digit, word]
            if wanted and held:
                _add_two_words(held, literal_rows[held_word], wanted, literal_rows[word], digit, out)
                held = _NONE
            elif wanted:
                held, held_word = wanted, word
        if held:
            _add_two_words(held, literal_rows[held_word], _NONE, literal_rows[held_word], digit, out)


# The star


@helper
def _offer(star: _Star, size: int, key: float, parent: int, literal: int) -> int:
    """Insert a candidate in order, dropping the worst if the star is full. Returns the new size."""
    position = size
    while position > 0 and star.key[position - 1] < key:
        position -= 1
    size = min(size + 1, len(star.key))
    for later in range(size - 1, position, -1):
        star.key[later], star.parent[later] = star.key[later - 1], star.parent[later - 1]
        star.literal[later] = star.literal[later - 1]
    if position < size:
        star.key[position], star.parent[position], star.literal[position] = key, parent, literal
    return size


# The tolerant search: all uncovered positives are seeds, extended against all covered negatives at once.


@helper
def _rate_literals(
    scratch: _Scratch, margin: np.ndarray, unit: float, positives: float, negatives: float, covered: float
) -> None:
    """Key each literal by the quality of the rule that it would make, and then by its margin.

    Quality is (p/P − n/N)² · P/(p + n + smoothing): the square of a binomial z-score, at most 1.
    A literal that keeps no seed, or drops none of the `covered` negatives, gets −1.
    """
    new, old, wrong, keys = scratch.counts[0], scratch.counts[1], scratch.counts[2], scratch.keys
    credit, smoothing = np.float32(_COVERED_CREDIT), np.float32(_SMOOTHING / unit)
    per_positive, per_negative = np.float32(unit / positives), np.float32(unit / negatives)
    scale, all_covered = np.float32(2**22 * positives / unit), int(covered / unit + 0.5)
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
def _positives(index: Index, rows: _Rows, covered: np.ndarray) -> float:
    return _weigh(index, covered, rows.new) + _COVERED_CREDIT * _weigh(index, covered, rows.old)


@helper
def _specialise_member(
    index: Index, subset: _Subset, rows: _Rows, scratch: _Scratch, star: _Star, member: int, grown: _Star, size: int
) -> int:
    """Offer `grown` the best specialisations that improve on one member of the star."""
    covered = star.rows[member]
    wrong = _weigh(index, covered, rows.negative)
    if wrong == 0:
        return size
    n_literals = len(subset.margin)
    for kind, among in enumerate((rows.new, rows.old, rows.negative)):
        _weigh_literals(index.weight_planes, subset.rows, covered, among, scratch.counts[kind, :n_literals])
    positives = _weigh(index, rows.new, rows.new) + _COVERED_CREDIT * _weigh(index, rows.old, rows.old)
    negatives = _weigh(index, rows.negative, rows.negative)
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
            size = _offer(grown, size, float(quality), member, literal)
    return size


@helper
def _grow_tolerant(index: Index, subset: _Subset, rows: _Rows, scratch: _Scratch, star: _Star, grown: _Star) -> int:
    """Leave the best rule's literals in `scratch.literals` and return their count."""
    star.rows[0].fill(_ALL)
    star.key[0] = best_key = -1.0
    size, length = 1, 0
    for depth in range(MAX_LITERALS):
        grown_size = 0
        for member in range(size):
            grown_size = _specialise_member(index, subset, rows, scratch, star, member, grown, grown_size)
        if grown_size == 0:
            break
        for member in range(grown_size):
            parent, literal = grown.parent[member], grown.literal[member]
            _narrow(star.rows[parent], subset.rows, literal, grown.rows[member])
            _copy(star.literals[parent], grown.literals[member])
            grown.literals[member, depth] = literal
        if grown.key[0] > best_key:
            best_key, length = grown.key[0], depth + 1
            _copy(grown.literals[0], scratch.literals)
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
def _rows_passing(subset: _Subset, literals: np.ndarray, skipped: int, out: np.ndarray) -> None:
    out.fill(_ALL)
    for position in range(len(literals)):
        if position != skipped:
            _narrow(out, subset.rows, literals[position], out)


@helper
def _price(subset: _Subset, literal: int) -> float:
    """The nats that it takes to name a literal: its feature, and then its test."""
    slot = subset.slot[literal]
    n_tests = subset.first_literal[slot + 1] - subset.first_literal[slot]
    return math.log(max(len(subset.features), _FEWEST_FEATURES_PRICED) * n_tests)


@helper
def _prune(index: Index, subset: _Subset, rows: _Rows, literals: np.ndarray, rate: float, least_price: float) -> int:
    """Drop, weakest first, the literals whose evidence is under `rate` × their price. Returns how many stay."""
    length = len(literals)
    while True:
        _rows_passing(subset, literals[:length], length, rows.rule)
        right, wrong = _positives(index, rows, rows.rule), _weigh(index, rows.rule, rows.negative)
        weakest, least_profit = -1, 0.0
        for position in range(length if length > 1 else 0):
            _rows_passing(subset, literals[:length], position, rows.spare)
            positives, negatives = _positives(index, rows, rows.spare), _weigh(index, rows.spare, rows.negative)
            price = rate * max(_price(subset, literals[position]), least_price)
            profit = _evidence(right, wrong, positives, negatives) - price
            if profit < least_profit:
                weakest, least_profit = position, profit
        if weakest < 0:
            return length
        length -= 1
        _copy(literals[weakest + 1 :], literals[weakest:])


@helper
def _tolerant_rule(
    index: Index, settings: Settings, subset: _Subset, rows: _Rows, scratch: _Scratch, stars: tuple[_Star, _Star]
) -> bool:
    """Grow and prune a rule. False if none is worth its price; a class's first rule is free."""
    length = _grow_tolerant(index, subset, rows, scratch, stars[0], stars[1])
    if length == 0:
        return False
    new, old = _weigh(index, rows.new, rows.new), _weigh(index, rows.old, rows.old)
    negatives = _weigh(index, rows.negative, rows.negative)
    least_price = _LEAST_PRICE_PER_ROW * min(new + old, negatives)
    length = _prune(index, subset, rows, scratch.literals[:length], settings.penalty * _CONDITION_RATE, least_price)
    scratch.allowed.fill(_ALL)
    price = 0.0
    for literal in scratch.literals[:length]:
        scratch.allowed[subset.slot[literal]] &= subset.allowed[literal]
        price += max(_price(subset, literal), least_price) * (length + 1) / length
    right, wrong = _weigh(index, rows.rule, rows.new), _weigh(index, rows.rule, rows.negative)
    return old == 0 or _evidence(right, wrong, new, negatives) >= settings.penalty * _RULE_RATE * price


# The classic search: one seed, extended against one negative after another.


@helper(inline="always")
def _extension_against(index: Index, subset: _Subset, slot: int, seed: int, negative: int) -> int:
    """The most general literal of one feature that keeps the seed and drops the negative, or −1."""
    feature = subset.features[slot]
    kept, dropped = np.int64(index.codes[feature, seed]), np.int64(index.codes[feature, negative])
    if kept == dropped:
        return -1
    if kept == MISSING_CODE or dropped == MISSING_CODE:
        return subset.first_literal[slot + 1] - (2 if kept == MISSING_CODE else 1)
    if index.is_nominal[feature] or dropped < kept:
        return subset.first_literal[slot] + 2 * dropped + 1
    return subset.first_literal[slot] + 2 * (dropped - 1)


@helper
def _find_twins(index: Index, subset: _Subset, seed: int, out: np.ndarray) -> None:
    """The rows that the chosen features cannot tell from the seed."""
    out.fill(_ALL)
    for literal in range(len(subset.margin)):
        if subset.rows[seed >> 6, literal] >> np.uint64(seed & 63) & _ONE:
            _narrow(out, subset.rows, literal, out)


@helper
def _majority(index: Index, rows: np.ndarray) -> int:
    best, most = 0, 0.0
    for label in range(len(index.class_rows)):
        weight = _weigh(index, rows, index.class_rows[label])
        if weight > most:
            best, most = label, weight
    return best


@helper(inline="always")
def _weigh_passing(
    planes: np.ndarray, literal_rows: np.ndarray, literal: int, rows: np.ndarray, among: np.ndarray
) -> int:
    total = 0
    for word in range(len(rows)):
        if among[word]:
            for digit in range(len(planes)):
                total += (
                    _popcount(rows[word] & among[word] & literal_rows[word, literal] & planes[digit, word]) << digit
                )
    return total


@helper(inline="always")
def _extend_member(
    index: Index,
    settings: Settings,
    subset: _Subset,
    rows: _Rows,
    star: _Star,
    member: int,
    pair: tuple[int, int],
    grown: _Star,
    size: int,
) -> int:
    """Offer `grown` one member as it is or, if it covers the negative, in each form that does not."""
    seed, negative = pair
    if not _has(star.rows[member], negative):
        return _offer(grown, size, star.key[member], member, -1)
    allowed, n_conditions = star.allowed[member], 0
    for slot in range(len(subset.features)):
        n_conditions += allowed[slot] != _ALL
    per_new, per_positive, per_condition = settings.preference
    planes, covered = index.weight_planes, star.rows[member]
    for slot in range(len(subset.features)):
        literal = _extension_against(index, subset, slot, seed, negative)
        if literal >= 0:
            new = _weigh_passing(planes, subset.rows, literal, covered, rows.new) * index.weight_unit
            old = (
                _weigh_passing(planes, subset.rows, literal, covered, rows.old) * index.weight_unit
                if per_positive
                else 0.0
            )
            key = per_new * new + per_positive * (new + old) - per_condition * (n_conditions + (allowed[slot] == _ALL))
            if size < len(grown.key) or key > grown.key[-1]:
                size = _offer(grown, size, key, member, literal)
    return size


@helper
def _grow_classic(
    index: Index,
    settings: Settings,
    subset: _Subset,
    rows: _Rows,
    scratch: _Scratch,
    stars: tuple[_Star, _Star],
    seed: int,
) -> None:
    """Leave in hand the best rule that covers the seed and none of the negatives in `rows.spare`."""
    star, grown = stars
    star.rows[0].fill(_ALL)
    star.allowed[0].fill(_ALL)
    size = 1
    while True:
        negative = -1
        for member in range(size):
            if negative < 0:
                negative = _first_of_both(star.rows[member], rows.spare)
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
            parent, literal = grown.parent[member], grown.literal[member]
            _copy(star.rows[parent], grown.rows[member])
            _copy(star.allowed[parent], grown.allowed[member])
            if literal >= 0:
                _narrow(grown.rows[member], subset.rows, literal, grown.rows[member])
                grown.allowed[member, subset.slot[literal]] &= subset.allowed[literal]
        star, grown, size = grown, star, grown_size
    _copy(star.rows[0], rows.rule)
    _copy(star.allowed[0], scratch.allowed)


@helper
def _rows_allowed(subset: _Subset, allowed: np.ndarray, out: np.ndarray) -> None:
    """A mask's rows are those of all the literals that it implies."""
    out.fill(_ALL)
    for slot in range(len(subset.features)):
        if allowed[slot] != _ALL:
            for literal in range(subset.first_literal[slot], subset.first_literal[slot + 1]):
                if allowed[slot] & ~subset.allowed[literal] == _NONE:
                    _narrow(out, subset.rows, literal, out)


@helper
def _drop_needless(subset: _Subset, rows: _Rows, allowed: np.ndarray) -> None:
    """Drop the conditions that later ones have made needless against the negatives in `rows.spare`."""
    for slot in range(len(subset.features)):
        condition = allowed[slot]
        if condition != _ALL:
            allowed[slot] = _ALL
            _rows_allowed(subset, allowed, rows.rule)
            if _first_of_both(rows.rule, rows.spare) >= 0:
                allowed[slot] = condition
    _rows_allowed(subset, allowed, rows.rule)


@helper
def _values_covered(index: Index, rows: _Rows, feature: int) -> np.uint64:
    """The tightest condition on a feature that keeps all the positives of the rule in hand."""
    seen = _NONE
    for word in range(len(rows.rule)):
        remaining = rows.rule[word] & (rows.new[word] | rows.old[word])
        while remaining:
            row = 64 * word + _popcount(~remaining & (remaining - _ONE))
            seen |= _ONE << np.uint64(index.codes[feature, row])
            remaining &= remaining - _ONE
    if seen & _MISSING:
        return _MISSING if seen == _MISSING else _ALL
    if index.is_nominal[feature]:
        return seen
    up_to_highest = seen
    for shift in (1, 2, 4, 8, 16, 32):
        up_to_highest |= up_to_highest >> np.uint64(shift)
    return up_to_highest & ~(~seen & (seen - _ONE))


@helper
def _classic_rule(
    index: Index,
    settings: Settings,
    subset: _Subset,
    rows: _Rows,
    scratch: _Scratch,
    stars: tuple[_Star, _Star],
    label: int,
) -> bool:
    """Grow and trim a consistent rule. False once no seed is left.

    Rows that are equal on the chosen features belong to their heaviest class, or the first such class.
    """
    while True:
        seed = _first_of_both(rows.new, rows.new)
        if seed < 0:
            return False
        _find_twins(index, subset, seed, rows.rule)
        if _majority(index, rows.rule) == label:
            break
        _remove(rows.new, rows.rule)
    _copy(rows.negative, rows.spare)
    _remove(rows.spare, rows.rule)
    _grow_classic(index, settings, subset, rows, scratch, stars, seed)
    _drop_needless(subset, rows, scratch.allowed)
    for slot in range(len(subset.features)):
        is_used = scratch.allowed[slot] != _ALL
        if settings.trim == SPECIFIC or (settings.trim == MINIMAL and is_used):
            feature = subset.features[slot]
            covered = _values_covered(index, rows, feature)
            if is_used or covered != index.known[feature]:
                scratch.allowed[slot] = covered
    return True


# The covering loop


@helper
def _gather(index: Index, mask: np.ndarray, space: _Subset) -> tuple[int, int]:
    """Copy the literals of the features in `mask` into `space`, and count the features and the literals."""
    n_slots, count = 0, 0
    for feature in range(len(mask)):
        if mask[feature]:
            start, stop = index.first_literal[feature], index.first_literal[feature + 1]
            space.features[n_slots], space.first_literal[n_slots] = feature, count
            for word in range(len(space.rows)):
                _copy(index.literal_rows[word, start:stop], space.rows[word, count:])
            _copy(index.literal_allowed[start:stop], space.allowed[count:])
            _copy(index.literal_margin[start:stop], space.margin[count:])
            space.slot[count : count + stop - start].fill(n_slots)
            n_slots, count = n_slots + 1, count + stop - start
    space.first_literal[n_slots] = count
    padded = -(-count // _BLOCK) * _BLOCK
    for word in range(len(space.rows)):
        space.rows[word, count:padded].fill(_NONE)
    return n_slots, padded


@helper
def _start_class(index: Index, label: int, rows: _Rows) -> None:
    _copy(index.class_rows[label], rows.new)
    rows.old.fill(_NONE)
    for word in range(len(rows.new)):
        anyone = _NONE
        for digit in range(len(index.weight_planes)):
            anyone |= index.weight_planes[digit, word]
        rows.negative[word] = anyone & ~rows.new[word]


@helper
def _record(
    index: Index, subset: _Subset, rows: _Rows, allowed: np.ndarray, label: int, rule: int, out: Covers
) -> None:
    """Write out the rule in hand and mark its positives as covered."""
    new, errors = _weigh(index, rows.rule, rows.new), _weigh(index, rows.rule, rows.negative)
    out.label[rule], out.errors[rule], out.gain[rule] = label, errors, new - errors
    out.coverage[rule] = _weigh(index, rows.rule, index.class_rows[label])
    selector = out.first_selector[rule]
    for slot in range(len(subset.features)):
        if allowed[slot] != _ALL:
            out.feature[selector], out.allowed[selector] = subset.features[slot], allowed[slot]
            selector += 1
    out.first_selector[rule + 1] = selector
    for word in range(len(rows.new)):
        rows.old[word] |= rows.new[word] & rows.rule[word]
    _remove(rows.new, rows.rule)


@kernel
def _cover_batch(
    index: Index,
    settings: Settings,
    masks: np.ndarray,
    space: _Subset,
    rows: _Rows,
    scratch: _Scratch,
    stars: tuple[_Star, _Star],
    out: Covers,
) -> bool:
    """Cover every class on each subset. False if `out` has too little room."""
    rule = out.first_rule[0] = out.first_selector[0] = 0
    for position in range(len(masks)):
        n_slots, n_literals = _gather(index, masks[position], space)
        features, margin = space.features[:n_slots], space.margin[:n_literals]
        subset = _Subset(features, space.first_literal, space.rows, space.allowed, margin, space.slot)
        for label in range(len(index.class_rows)):
            _start_class(index, label, rows)
            while _first_of_both(rows.new, rows.new) >= 0:
                if settings.classic:
                    found = _classic_rule(index, settings, subset, rows, scratch, stars, label)
                else:
                    found = _tolerant_rule(index, settings, subset, rows, scratch, stars)
                if not found:
                    break
                if rule == len(out.label) or out.first_selector[rule] + len(subset.features) > len(out.feature):
                    return False
                _record(index, subset, rows, scratch.allowed, label, rule, out)
                rule += 1
        out.first_rule[position + 1] = rule
    return True


def cover(index: Index, settings: Settings, masks: np.ndarray) -> Covers:
    """Induce a rule set for each row of `masks`. All memory is allocated here, once a batch."""
    n_words, n_slots = len(index.literal_rows), int(masks.sum(axis=1).max())
    n_literals = (int((masks @ np.diff(index.first_literal)).max()) // _BLOCK + 1) * _BLOCK

    def whole(*shape: int) -> np.ndarray:
        return np.empty(shape, np.int64)

    def bits(*shape: int) -> np.ndarray:
        return np.empty(shape, np.uint64)

    def aligned(*shape: int) -> np.ndarray:
        """On a cache line's edge, or every vector load would touch two."""
        room = whole(math.prod(shape) + 8)
        return room[-room.ctypes.data % 64 // 8 :][: math.prod(shape)].reshape(shape)

    def star(size: int = settings.maxstar) -> _Star:
        rules = bits(size, n_words), whole(size, MAX_LITERALS), bits(size, n_slots)
        return _Star(np.empty(size), whole(size), whole(size), *rules)

    literals = (
        aligned(n_words, n_literals).view(np.uint64),
        bits(n_literals),
        np.empty(n_literals, np.int32),
        whole(n_literals),
    )
    space = _Subset(whole(n_slots), whole(n_slots + 1), *literals)
    rows = _Rows(*bits(5, n_words))
    scratch = _Scratch(aligned(3, n_literals), np.empty(n_literals, np.int32), whole(MAX_LITERALS), bits(n_slots))
    n_rules = len(masks) * (64 * n_words if settings.classic else 64 + 16 * len(index.class_rows))
    while True:
        n_selectors = 4 * n_rules + n_slots
        weights = np.empty(n_rules), np.empty(n_rules), np.empty(n_rules)
        selectors = whole(n_rules + 1), whole(n_selectors), bits(n_selectors)
        out = Covers(whole(len(masks) + 1), whole(n_rules), *weights, *selectors)
        if _cover_batch(index, settings, masks, space, rows, scratch, (star(), star()), out):
            return out
        n_rules *= 4
