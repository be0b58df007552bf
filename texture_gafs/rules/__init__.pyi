from .classifier import AQClassifier as AQClassifier
from .regressor import AQRegressor as AQRegressor
from .ripper import RipperClassifier as RipperClassifier
from .ruleset.conditions import Condition as Condition
from .ruleset.conditions import Rule as Rule
from .ruleset.ruleset import RuleSet as RuleSet
from .survival import AQSurvival as AQSurvival
