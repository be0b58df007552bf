from .aq import AQClassifier as AQClassifier
from .conditions import Condition as Condition
from .conditions import Rule as Rule
from .regressor import AQRegressor as AQRegressor
from .ripper import RipperClassifier as RipperClassifier
from .ruleset import RuleSet as RuleSet
from .survival import AQSurvival as AQSurvival
