from .methods import make_classifier as make_classifier
from .methods import make_selectors as make_selectors
from .selector_cv import Evaluation as Evaluation
from .selector_cv import evaluate_selection as evaluate_selection
from .statistics import frequencies as frequencies
from .statistics import paired_interval as paired_interval
from .statistics import spread as spread
from .statistics import stability as stability
