"""The rule set: what a user keeps. It predicts, explains, prints and exports, with no compiled code."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import softmax

import texture_gafs.rules.export as export
from texture_gafs._stored import read_stored, validated
from texture_gafs.errors import InputError
from texture_gafs.rules.conditions import Condition, Rule, show
from texture_gafs.rules.encoding import Value
from texture_gafs.rules.matching import Block, blocks
from texture_gafs.rules.migration import RuleSet1, upgrade_ruleset

FORMAT = 2


@dataclass(frozen=True, repr=False)
class RuleSet:
    """Rules, and how they decide together.

    With `decision="vote"` a class scores its base vote plus weight × match for each of its rules, and the
    highest score wins. With `decision="best"` the first rule among those that match best names the class.
    A missed numeric condition scores at most `near`, and a missing value scores `unknown`.
    """

    rules: tuple[Rule, ...]
    classes: tuple[Value, ...]
    feature_names: tuple[str, ...]
    decision: Literal["vote", "best"]
    base_votes: tuple[float, ...]
    near: float
    unknown: float
    is_counted: bool = True

    def __post_init__(self) -> None:
        if not self.classes or len(self.base_votes) != len(self.classes):
            raise ValueError("a rule set needs classes, with one base vote each")
        if not {rule.label for rule in self.rules} <= set(self.classes):
            raise ValueError("a rule names an unknown class")
        if not {each.feature for rule in self.rules for each in rule.conditions} <= set(self.feature_names):
            raise ValueError("a rule names an unknown feature")
        if self.decision == "best" and not self.rules:
            raise ValueError("the best rule cannot decide where there are no rules")

    def __len__(self) -> int:
        return len(self.rules)

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.rules)

    @property
    def n_conditions(self) -> int:
        """A range counts as two conditions and a value set as one."""
        return sum(len(rule.conditions) for rule in self.rules)

    @property
    def features_used(self) -> list[str]:
        used = {condition.feature for rule in self.rules for condition in rule.conditions}
        return [name for name in self.feature_names if name in used]

    def renamed(self, names: Sequence[str]) -> "RuleSet":
        """The same rules, with new names for `feature_names`."""
        new_name = dict(zip(self.feature_names, names, strict=True))
        rules = (
            replace(rule, conditions=tuple(replace(each, feature=new_name[each.feature]) for each in rule.conditions))
            for rule in self.rules
        )
        return replace(self, rules=tuple(rules), feature_names=tuple(names))

    # Deciding

    def _blocks(self, X: Any) -> Iterator[Block]:
        return blocks(X, self.feature_names, self.features_used)

    def _tally(self, block: Block) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Classes × rows: the score, the strongest rule (−1 if none) and that rule's match."""
        shape, by_vote = (len(self.classes), len(block)), self.decision == "vote"
        scores = np.broadcast_to(np.array(self.base_votes, float)[:, None], shape).copy()
        strongest, rule_of, match_of = np.full(shape, -1.0), np.full(shape, -1), np.ones(shape)
        for number, rule in enumerate(self.rules):
            label = self.classes.index(rule.label)
            match = block.match(rule.conditions, self.near, self.unknown)
            strength = rule.weight * match if by_vote else match
            scores[label] += strength
            is_stronger = strength > strongest[label]
            np.copyto(strongest[label], strength, where=is_stronger)
            np.copyto(rule_of[label], number, where=is_stronger)
            np.copyto(match_of[label], match, where=is_stronger)
        return scores if by_vote else strongest, rule_of, match_of

    def _decide(self, block: Block) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        scores, rule_of, match_of = self._tally(block)
        rows = np.arange(len(block))
        if self.decision == "vote":
            winner = scores.argmax(axis=0)
            return winner, rule_of[winner, rows], match_of[winner, rows], softmax(scores, axis=0).T
        winner = np.where(scores == scores.max(axis=0), rule_of, len(self)).argmin(axis=0)
        rule, match = rule_of[winner, rows], match_of[winner, rows]
        # The deciding rule's Laplace precision goes to its class, and the rest is shared by the priors.
        precision = np.array([(each.t_weight + 1) / (each.coverage + 2) for each in self.rules])
        trust = np.maximum(precision[rule] * match, 0.501)
        probabilities = np.outer(1 - trust, softmax(self.base_votes))
        probabilities[rows, winner] += trust
        return winner, rule, match, probabilities

    def decide(self, X: Any) -> tuple[np.ndarray, ...]:
        """For each row: the class's position, the deciding rule's (−1 if none), its match, and probabilities."""
        decided = [self._decide(block) for block in self._blocks(X)]
        return tuple(np.concatenate(parts) for parts in zip(*decided, strict=True))

    def predict(self, X: Any) -> np.ndarray:
        return np.array(self.classes)[self.decide(X)[0]]

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.decide(X)[3]

    def explain(self, X: Any) -> pd.DataFrame:
        """A row for each of X: `prediction`, `confidence`, the deciding `rule`, its `match`, and `missed`.

        `rule_number` counts as the printed rules do. It is 0 where a class with no rule won on its base vote.
        """
        winner, rule, match, probabilities = self.decide(X)
        missed = np.full(len(rule), "", object)
        for block in self._blocks(X):
            for number in np.unique(rule[block.rows]):
                for condition in self.rules[number].conditions if number >= 0 else ():
                    rows = (rule[block.rows] == number) & ~block.meets([condition])
                    so_far = missed[block.rows][rows]
                    has_no_value = block.meets([Condition(condition.feature, "is missing")])[rows]
                    text = np.where(has_no_value, f"{condition} (no value)", str(condition)).astype(object)
                    missed[block.rows][rows] = np.where(so_far == "", "", so_far + "; ") + text
        columns = {
            "prediction": np.array(self.classes)[winner],
            "confidence": probabilities.max(axis=1),
            "rule_number": rule + 1,
            "rule": np.array([*map(str, self.rules), "base vote"], object)[rule],
            "match": match,
            "missed": missed,
        }
        return pd.DataFrame(columns, index=X.index if isinstance(X, pd.DataFrame) else None)

    def counted_on(self, X: Any, labels: np.ndarray, weights: np.ndarray) -> "RuleSet":
        """The same rules, with coverage, t- and u-weights counted on X. `labels` are positions in `classes`."""
        counts = np.zeros((len(self), 3))
        for block in self._blocks(X):
            truth, weight = labels[block.rows], weights[block.rows]
            covered = [block.meets(rule.conditions) for rule in self.rules]
            right = [rows & (truth == self.classes.index(rule.label)) for rule, rows in zip(self, covered, strict=True)]
            only_once = sum(right, np.zeros(len(block), int)) == 1
            for number, rows in enumerate(right):
                counts[number] += weight[rows].sum(), weight[rows & only_once].sum(), weight[covered[number]].sum()
        counted = (
            replace(rule, t_weight=total, u_weight=unique, coverage=coverage)
            for rule, (total, unique, coverage) in zip(self.rules, counts.round(6).tolist(), strict=True)
        )
        return replace(self, rules=tuple(counted))

    # As text and as data

    def __str__(self) -> str:
        lines = []
        for number, rule in enumerate(self.rules, 1):
            right = f"{rule.t_weight:.10g} of {rule.coverage:.10g} right"
            facts = (
                f"weight {rule.weight:g}, {right}"
                if self.decision == "vote"
                else f"{right}, {rule.u_weight:.10g} unique"
            )
            lines.append(f"{number:>{len(str(len(self)))}}. {rule}" + f"  ({facts})" * self.is_counted)
        if self.decision == "vote":
            votes = (f"{show(label)} {vote:g}" for label, vote in zip(self.classes, self.base_votes, strict=True))
            lines.append(f"Base votes: {', '.join(votes)}")
        return "\n".join(lines)

    __repr__ = __str__

    def to_frame(self) -> pd.DataFrame:
        """A row for each rule, numbered from 1."""
        facts = ["label", "weight", "coverage", "precision", "t_weight", "u_weight"]
        rows = [[rule.premise, *(getattr(rule, fact) for fact in facts)] for rule in self.rules]
        return pd.DataFrame(rows, pd.RangeIndex(1, len(self) + 1, name="rule"), ["conditions", *facts])

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self)}, indent=1, allow_nan=False)

    @classmethod
    def from_json(cls, text: str) -> "RuleSet":
        what = "rule set"
        readers = {
            1: lambda content: validated(upgrade_ruleset(validated(content, RuleSet1, what)), cls, what),
            FORMAT: lambda content: validated(content, cls, what),
        }
        return read_stored(text, readers, what)

    def to_python(self, function_name: str = "predict") -> str:
        """The source of a function that takes a row, as a mapping or a sequence, and needs no import."""
        if not function_name.isidentifier():
            raise InputError(f"{function_name!r} is not a valid name for a function.")
        return export.to_python(self, function_name)

    def to_sql(self, table: str = "data") -> str:
        """A query that gives the rows of `table` with one more column, `prediction`."""
        return export.to_sql(self, table)
