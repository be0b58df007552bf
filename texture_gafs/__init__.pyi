from .datatypes.image import Image as Image
from .errors import InputError as InputError
from .features import EigenFeatures as EigenFeatures
from .features import TextureFeatures as TextureFeatures
from .model import Model as Model
from .rules import AQClassifier as AQClassifier
from .rules import AQRegressor as AQRegressor
from .rules import AQSurvival as AQSurvival
from .rules import RipperClassifier as RipperClassifier
from .rules import RuleSet as RuleSet
from .selection import SubsetSelector as SubsetSelector

__version__: str
