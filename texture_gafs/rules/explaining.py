"""Why each row got its answer: the rule that adds most to it, and the ledger of all."""

from functools import cached_property

import numpy as np

from texture_gafs.rules.description import Description
from texture_gafs.rules.predictor import Predictor
from texture_gafs.rules.printing import list_names
from texture_gafs.values import show

_BASE = "base points"


class Explainer:
    def __init__(self, ruleset: Description, predictor: Predictor) -> None:
        self._ruleset = ruleset
        self._predictor = predictor
        self._points = predictor.points
        self._name_list = list_names(ruleset).get

    def deciding_rules(self, matches: np.ndarray, winners: np.ndarray) -> np.ndarray:
        """The rule that does most for the winner's lead, or that moves a regression most; −1 if none does any."""
        if self._ruleset.decision == "best":
            return matches[:-1].argmax(axis=0)
        if self._ruleset.is_regression:
            support = np.abs(self._points) * matches
        else:
            totals = self._predictor.add_up(matches) + self._predictor.offsets
            totals[winners, np.arange(len(winners))] = -np.inf
            support = (self._points[:, winners] - self._points[:, totals.argmax(axis=0)]) * matches
        support[-1] = 0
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

    @cached_property
    def _rule_texts(self) -> np.ndarray:
        is_sum = self._ruleset.is_regression
        ends = (
            f"{'add' if rule.weight > 0 else 'subtract'} {show(abs(rule.weight))}" if is_sum else rule.conclusion
            for rule in self._ruleset
        )
        texts = (
            f"if {rule.premise(self._name_list)} then {end}" for rule, end in zip(self._ruleset, ends, strict=True)
        )
        return np.array([*texts, _BASE], object)

    def _account(self, values: np.ndarray, winners: np.ndarray | None) -> dict[str, np.ndarray]:
        predictor = self._predictor
        met = self._predictor.met(values)
        rows = np.arange(values.shape[1])
        matches = met.take(predictor.factors, axis=0).prod(axis=0)
        winners = predictor.decide(matches) if winners is None else winners
        if self._ruleset.is_regression:
            answer = {"prediction": predictor.add_up(matches)[0] * predictor.unit}
        else:
            answer = {"prediction": predictor.classes[winners], "confidence": predictor.weigh(matches)[winners, rows]}
        rules = self.deciding_rules(matches, winners)
        return answer | {
            "rule_number": rules + 1,
            "rule": rules,
            "match": matches[rules, rows],
            "missed": self._missed(values, met, rules),
        }

    def accounts(self, values: np.ndarray, winners: np.ndarray | None = None) -> dict[str, np.ndarray]:
        """The answer and its deciding rule. Given `winners`, those classes are accounted for instead."""
        blocks = self._predictor.blocks(values)
        parts = [self._account(values[:, rows], None if winners is None else winners[rows]) for rows in blocks]
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]} if parts[1:] else parts[0]
        return columns | {"rule": self._rule_texts[columns["rule"]]}

    def ledger(self, values: np.ndarray) -> dict[str, np.ndarray]:
        """`score`, and the entries that sum to it: `base`, `rule 1`, `rule 2` and so on."""
        predictor = self._predictor
        positive = self._ruleset.positive
        matches = predictor.blockwise(predictor.matches, values)
        winners = predictor.positions(values)
        if self._ruleset.decision == "best":
            entries = matches * (np.arange(len(matches))[:, None] == self.deciding_rules(matches, winners))
        elif positive is None:
            entries = matches * self._points[:, winners]
        else:
            entries = matches * (self._points[:, [positive]] - self._points[:, [1 - positive]])
        rules = {f"rule {number}": entry + 0.0 for number, entry in enumerate(entries[:-1], 1)}
        return {"score": entries.sum(axis=0), "base": entries[-1]} | rules
