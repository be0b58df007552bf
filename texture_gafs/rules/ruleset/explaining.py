"""Why each row got its answer: its largest contributions, the rule that adds most, and the ledger of all.

A contribution is measured from the average training row, so a condition that is not met can be a reason too.
"""

from functools import cached_property

import numpy as np

from texture_gafs.rules.ruleset.conditions import Rule, quoted
from texture_gafs.rules.ruleset.predictor import Predictor
from texture_gafs.rules.ruleset.printing import Printer, signed
from texture_gafs.rules.ruleset.schema import Description
from texture_gafs.utils.formatting import show

_BASE = "base points"
_N_REASONS = 3
_MOST_LEVELS = 999  # of a contribution's rounded size, on either side of 0


class Explainer:
    def __init__(self, ruleset: Description, predictor: Predictor) -> None:
        self._ruleset = ruleset
        self._predictor = predictor
        self._points = predictor.points
        self._printer = Printer(ruleset)
        self._printed_points = np.vstack([ruleset.printed_points, [points for _, points in self._printer.base]])
        self._name_list = self._printer.name_list
        self._means = np.array([*(rule.mean_match for rule in ruleset), 1.0])[:, None]

    def _contributions(self, matches: np.ndarray, winners: np.ndarray) -> np.ndarray:
        """Rules × rows: to the one score, or to the winner's lead over the next class. The last row is 0."""
        if self._ruleset.has_one_score:
            return self._printed_points * (matches - self._means)
        totals = self._predictor.add_up(matches) + self._predictor.offsets
        totals[winners, np.arange(len(winners))] = -np.inf
        return (self._points[:, winners] - self._points[:, totals.argmax(axis=0)]) * (matches - self._means)

    def _deciding_rules(self, matches: np.ndarray, contributions: np.ndarray) -> np.ndarray:
        """The rule that does most for the winner's lead, or that moves a regression most; −1 if none does any."""
        if self._ruleset.decision == "best":
            return matches[:-1].argmax(axis=0)
        support = np.abs(contributions) if self._ruleset.has_one_score else contributions
        return np.where(support.max(axis=0) > 0, support.argmax(axis=0), -1)

    def _missed(self, values: np.ndarray, met: np.ndarray, rules: np.ndarray) -> np.ndarray:
        """The deciding rule's conditions that count under 1. Each different text is made once."""
        predictor = self._predictor
        rows = np.arange(len(rules))
        places = predictor.factors[:, rules]
        sources = np.r_[predictor.bounds.source, predictor.sets.source, 0]
        counted = met[places, rows]
        has_no_value = np.isnan(values[sources[places], rows]) if len(values) else False
        is_partial = np.array([*(each.is_ramp for each in predictor.conditions), False])[places] & (counted > 0)
        keys = np.where(counted < 1, 3 * places + np.where(has_no_value, 1, 2 * is_partial), -1)
        kinds, kind_of = np.unique(np.ascontiguousarray(keys.T).view(f"V{8 * len(keys)}").ravel(), return_inverse=True)
        texts = [
            "; ".join(
                predictor.conditions[key // 3].text(self._name_list) + ("", " (no value)", " (partly met)")[key % 3]
                for key in kind
                if key >= 0
            )
            for kind in kinds.view(keys.dtype).reshape(-1, len(keys)).tolist()
        ]
        return np.array(texts, object)[kind_of]

    def _conclusion(self, rule: Rule) -> str:
        if self._ruleset.has_one_score:
            return f"{'add' if rule.weight > 0 else 'subtract'} {show(abs(rule.weight))}"
        return rule.conclusion

    @cached_property
    def _rule_texts(self) -> np.ndarray:
        """Each rule, then each as the reason of a row that does not meet it, and last the base."""
        texts = [f"if {rule.premise(self._name_list)} then {self._conclusion(rule)}" for rule in self._ruleset]
        return np.array([*texts, *(f"not met: {text}" for text in texts), _BASE], object)

    @cached_property
    def _terms(self) -> tuple[list[str], np.ndarray]:
        """The names of the effects and of the other rules, and which rules make up each (terms × rules)."""
        names = [
            " and ".join(dict.fromkeys(quoted(condition.feature) for condition in rule.conditions))
            for rule in self._ruleset
        ]
        terms = list(dict.fromkeys(names))
        return terms, (np.array(terms, object)[:, None] == np.array([*names, None], object)).astype(float)

    @cached_property
    def _step(self) -> float:
        """What contributions are rounded to: two digits of the largest points, or whole points."""
        step = 10.0 ** (np.floor(np.log10(np.abs(self._printed_points[:-1]).max(initial=0) or 1)) - 1)
        return max(step, 1.0) if self._ruleset.is_scorecard and self._ruleset.base_score is not None else step

    def _reason_keys(self, contributions: np.ndarray, winners: np.ndarray) -> np.ndarray:
        """Reasons × rows: the largest contributions, each as one number for its term and size; −1 for none."""
        sums = self._terms[1] @ contributions
        if self._ruleset.positive is not None:
            sums *= np.where(winners == self._ruleset.positive, 1, -1)  # as the one total is printed
        rows = np.arange(sums.shape[1])
        keys = np.full((_N_REASONS, len(rows)), -1)
        sizes = np.abs(sums)
        for own in keys[: len(sums)]:
            term = sizes.argmax(axis=0)
            level = np.rint(sums[term, rows] / self._step).clip(-_MOST_LEVELS, _MOST_LEVELS).astype(int)
            own[:] = np.where(level != 0, term * (2 * _MOST_LEVELS + 1) + level + _MOST_LEVELS, -1)
            sizes[term, rows] = -1
        return keys

    def _reasons(self, keys: np.ndarray) -> np.ndarray:
        """Each different text is made once."""
        used, numbers = np.unique(keys, return_inverse=True)
        texts = []
        for key in used.tolist():
            term, level = divmod(key, 2 * _MOST_LEVELS + 1)
            points = float(f"{(level - _MOST_LEVELS) * self._step:.3g}")
            texts.append("" if key < 0 else f"{self._terms[0][term]} {signed(points)}")
        shape = (len(used),) * _N_REASONS
        kinds, kind_of = np.unique(np.ravel_multi_index(numbers.reshape(keys.shape), shape), return_inverse=True)
        first, *others = np.unravel_index(kinds, shape)
        joined = np.array(texts, object)[first]
        for own in others:
            joined += np.array([f"; {text}" if text else "" for text in texts], object)[own]
        return joined[kind_of]

    def _account(self, values: np.ndarray, winners: np.ndarray | None) -> dict[str, np.ndarray]:
        predictor = self._predictor
        met = predictor.met(values)
        rows = np.arange(values.shape[1])
        matches = met.take(predictor.factors, axis=0).prod(axis=0)
        winners = predictor.decide(matches) if winners is None else winners
        if self._ruleset.is_regression:
            answer = {"prediction": predictor.number(predictor.add_up(matches))}
        else:
            answer = {"prediction": predictor.classes[winners], "confidence": predictor.weigh(matches)[winners, rows]}
        contributions = self._contributions(matches, winners)
        rules = self._deciding_rules(matches, contributions)
        match = matches[rules, rows]
        is_unmet = (match < self._means[rules, 0]) & (rules >= 0)
        return answer | {
            "rule_number": rules + 1,
            "rule": np.where(is_unmet, rules + len(self._ruleset), rules),
            "match": match,
            "missed": self._missed(values, met, rules),
            "reasons": self._reason_keys(contributions, winners),
        }

    def accounts(self, values: np.ndarray, winners: np.ndarray | None = None) -> dict[str, np.ndarray]:
        """The answer and its reasons. Given `winners`, those classes are accounted for instead."""
        blocks = self._predictor.blocks(values)
        parts = [self._account(values[:, rows], None if winners is None else winners[rows]) for rows in blocks]
        columns = {name: np.concatenate([part[name] for part in parts], axis=-1) for name in parts[0]}
        texts = self._rule_texts[columns["rule"]]
        reasons = texts if self._ruleset.decision == "best" else self._reasons(columns["reasons"])
        return columns | {"rule": texts, "reasons": reasons}

    def ledger(self, values: np.ndarray) -> dict[str, np.ndarray]:
        """`score`, and the entries that sum to it: `base`, `rule 1`, `rule 2` and so on."""
        predictor = self._predictor
        matches = predictor.blockwise(predictor.matches, values)
        if self._ruleset.decision == "best":
            entries = matches * (np.arange(len(matches))[:, None] == matches[:-1].argmax(axis=0))
        elif self._ruleset.has_one_score or self._ruleset.positive is not None:
            entries = matches * self._printed_points
        else:
            entries = matches * self._points[:, predictor.positions(values)]
        rules = {f"rule {number}": entry + 0.0 for number, entry in enumerate(entries[:-1], 1)}
        return {"score": entries.sum(axis=0), "base": entries[-1]} | rules
