"""Numbers to rules."""

from texture_gafs.rules.aq import AQClassifier
from texture_gafs.rules.conditions import Condition, Rule
from texture_gafs.rules.ripper import RipperClassifier
from texture_gafs.rules.ruleset import RuleSet

__all__ = ["AQClassifier", "Condition", "RipperClassifier", "Rule", "RuleSet"]
