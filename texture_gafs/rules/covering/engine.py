"""AQ on one set of training rows: bin and index once, then induce on any number of feature subsets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from texture_gafs.rules.covering import _classic, _covering, _tolerant, _voting
from texture_gafs.rules.covering._conditions import Scales, write_conditions
from texture_gafs.rules.covering._covering import Covers
from texture_gafs.rules.covering._voting import Ballots, Verdicts
from texture_gafs.rules.covering.binning import fit_bins
from texture_gafs.rules.covering.indexing import build_index
from texture_gafs.rules.preprocessing.encoding import Encoded, Value
from texture_gafs.rules.ruleset.conditions import Condition, Operator

TRIMS = {"general": _classic.GENERAL, "minimal": _classic.MINIMAL, "specific": _classic.SPECIFIC}
PREFERENCES = ("new", "total", "conditions")

# Flexible matching in tolerant mode: a missed condition scores from _NEAR down to _FLOOR, and would
# reach 0 at _REACH times the column's spread.
_NEAR = 0.8
_FLOOR = 0.2
_REACH = 0.6
_CLASSIC_NEAR = 1 - 1e-12  # not 1: a row on the very threshold belongs to the rule that it meets
_UNKNOWN = 0.5
_OPERATORS: dict[int, Operator] = {
    _voting.AT_MOST: "<=",
    _voting.ABOVE: ">",
    _voting.MISSING: "is missing",
    _voting.KNOWN: "is known",
}


@dataclass(frozen=True)
class CoverOptions:
    """The covering's parameters, checked."""

    classic: bool = False
    maxstar: int = 1
    penalty: float = 1.0
    n_bins: int = 16
    preferences: Sequence[str] = ("new", "conditions")
    trim: str = "general"
    min_coverage: float = 0
    max_rules: int | None = None


def _two_digits(numbers: np.ndarray) -> np.ndarray:
    numbers = np.clip(np.nan_to_num(numbers), 1e-290, 1e290)
    digits = 1 - np.floor(np.log10(numbers))
    scale = 10.0 ** np.abs(digits)
    with np.errstate(over="ignore"):
        return np.where(digits > 0, np.rint(numbers * scale) / scale, np.rint(numbers / scale) * scale)


def _rank_within(groups: np.ndarray, *keys: np.ndarray) -> np.ndarray:
    """Each item's rank in its group, by the keys in turn, least first."""
    order = np.lexsort((*keys[::-1], groups))
    rank = np.empty(len(order), int)
    rank[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return rank


class Engine:
    """Induces rules on the `rows` of a table, with a positive weight each. `labels` covers the whole table."""

    def __init__(
        self, table: Encoded, labels: np.ndarray, rows: np.ndarray, weights: np.ndarray, options: CoverOptions
    ) -> None:
        self.options = options
        n_classes = int(labels.max()) + 1
        by_class = np.argsort(labels[rows], kind="stable")
        rows = rows[by_class]
        weights = weights[by_class]
        labels = labels[rows].astype(np.int64)
        values = np.ascontiguousarray(table.values.T.take(rows, axis=1))
        n_categories = {j: len(found) for j, found in enumerate(table.categories) if found is not None}
        self._bins = fit_bins(values, n_categories, labels, weights, options.n_bins)
        self._values = self._bins.recode_categories(values)
        self._index = build_index(self._bins, self._values, labels, weights, n_classes)
        self._targets = (labels == np.arange(n_classes)[:, None]).astype(np.float32)
        self._weights = weights.astype(np.float32)
        self._priors = np.bincount(labels, weights, n_classes) / weights.sum()
        self._scales = self._make_scales()
        self._settings = self._classic_settings(weights) if options.classic else _tolerant.Settings(options.penalty)

    def _make_scales(self) -> Scales:
        bins = self._bins
        index = self._index
        if self.options.classic:
            extent = np.fmax.reduce(self._values, axis=1) - np.fmin.reduce(self._values, axis=1)
            reach = np.repeat(extent[:, None], bins.cuts.spread.shape[1], axis=1)
        else:
            reach = _two_digits(_REACH * bins.cuts.spread)
        has_other = (index.codes == bins.n_codes[:, None]).any(axis=1)
        floor = 0.0 if self.options.classic else _FLOOR
        return Scales(index.is_categorical, bins.n_codes, has_other, bins.cuts.threshold, reach, floor)

    def _classic_settings(self, weights: np.ndarray) -> _classic.Settings:
        # Each preference outweighs the whole range of those after it, so one sum orders rules by all.
        options = self.options
        step = self._index.weight_unit
        worth = dict.fromkeys(PREFERENCES, 0.0)
        scale = 1.0
        for name in reversed(options.preferences):
            counts_rows = name != "conditions"
            worth[name] = scale / step if counts_rows else scale
            scale *= 1 + (weights.sum() / step if counts_rows else len(self._values))
        preference = worth["new"], worth["total"], worth["conditions"]
        return _classic.Settings(TRIMS[options.trim], preference)

    def _truncate(self, covers: Covers) -> np.ndarray:
        """The rules that stay. Each class's best rule is the last to go."""
        options = self.options
        kept = np.arange(covers.first_rule[-1])
        if not options.min_coverage and options.max_rules is None:
            return kept
        ruleset = np.repeat(np.arange(len(covers.first_rule) - 1), np.diff(covers.first_rule))
        coverage = covers.coverage[kept]
        gain = covers.gain[kept]
        is_spare = _rank_within(ruleset * len(self._priors) + covers.label[kept], -coverage) > 0
        kept = kept[~is_spare | (coverage >= options.min_coverage)]
        if options.max_rules is not None:
            kept = kept[_rank_within(ruleset[kept], is_spare[kept], -gain[kept]) < options.max_rules]
        return kept

    def induce(self, masks: np.ndarray, weighed: bool = True) -> Ballots:
        """A rule set for each row of `masks`."""
        classic = self.options.classic
        star = _classic.cover_batch if classic else _tolerant.cover_batch
        masks = np.array(masks, bool, order="C")
        covers = _covering.cover(star, self._index, self._settings, self.options.maxstar, masks)
        kept = self._truncate(covers)
        label = covers.label[kept]
        coverage = covers.coverage[kept]
        precision = (coverage + 2 * self._priors[label]) / (coverage + covers.errors[kept] + 2)
        room = 2 * covers.first_selector[covers.first_rule[-1]]
        log_priors = np.log(np.maximum(self._priors / self._priors.max(), 1e-9))
        table = Ballots(
            first_rule=np.searchsorted(kept, covers.first_rule),
            label=label,
            weight=coverage if classic else precision,
            first_condition=np.empty(len(kept) + 1, np.int64),
            feature=np.zeros(room, np.int64),
            operator=np.zeros(room, np.int64),
            threshold=np.zeros(room),
            allowed=np.zeros(room, np.uint64),
            reach=np.ones(room),
            floor=np.full(room, self._scales.floor),
            base_votes=np.tile(np.maximum(log_priors / 2, -3.0), (len(masks), 1)),
            near=_CLASSIC_NEAR if classic else _NEAR,
            unknown=_UNKNOWN,
        )
        write_conditions(covers, kept, self._scales, table)
        if weighed and not classic:
            _voting.weigh(table, self._values, self._targets, self._weights)
        return table

    def prepare(self, table: Encoded, rows: np.ndarray) -> np.ndarray:
        """Other rows of the table, as `classify` wants them."""
        return self._bins.recode_categories(np.ascontiguousarray(table.values.T.take(rows, axis=1)))

    def classify(self, rules: Ballots, prepared: np.ndarray, truth: np.ndarray) -> Verdicts:
        shape = len(rules.base_votes), len(truth)
        verdicts = Verdicts(np.empty(shape, np.int64), np.empty(shape), np.empty(shape))
        _voting.classify(rules, not self.options.classic, prepared, truth, verdicts)
        return verdicts

    def conditions(self, rules: Ballots, rule: int, table: Encoded) -> tuple[Condition, ...]:
        """One rule's conditions, with the table's names and values."""
        found = []
        for position in range(rules.first_condition[rule], rules.first_condition[rule + 1]):
            feature = int(rules.feature[position])
            code = int(rules.operator[position])
            name = table.names[feature]
            floor = float(rules.floor[position])
            unknown = max(rules.unknown, floor)
            if code == _voting.AMONG:
                operator, values = self._value_set(feature, int(rules.allowed[position]), table)
                found.append(Condition(name, operator, values=values, floor=floor, if_missing=unknown))
            elif code in (_voting.MISSING, _voting.KNOWN):
                found.append(Condition(name, _OPERATORS[code], floor=floor))
            else:
                threshold = float(rules.threshold[position])
                reach = float(rules.reach[position])
                found.append(Condition(name, _OPERATORS[code], threshold, (), reach, rules.near, floor, unknown))
        return tuple(found)

    def _value_set(self, feature: int, allowed: int, table: Encoded) -> tuple[Operator, tuple[Value, ...]]:
        allows_others = allowed >> int(self._bins.n_codes[feature]) & 1
        coded = zip(table.categories[feature] or (), self._bins.code_of[feature].tolist(), strict=True)
        listed = tuple(value for value, code in coded if allowed >> code & 1 != allows_others)
        return "not in" if allows_others else "in", listed


class CoveringFold:
    """Covers one fold's training rows on any subsets, and classifies its validation rows."""

    def __init__(self, engine: Engine, table: Encoded, labels: np.ndarray, validation: np.ndarray) -> None:
        self._engine = engine
        self._values = engine.prepare(table, validation)
        self._truth = labels[validation]

    def __call__(self, masks: np.ndarray) -> Verdicts:
        return self._engine.classify(self._engine.induce(masks), self._values, self._truth)
