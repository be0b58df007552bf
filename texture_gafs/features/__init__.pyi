from .bank import feature_costs as feature_costs
from .bank import feature_meaning as feature_meaning
from .bank import feature_names as feature_names
from .eigen import EigenFeatures as EigenFeatures
from .texture import TextureFeatures as TextureFeatures
