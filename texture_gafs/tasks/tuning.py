"""The constants that decide what the tasks learn, each with its reason.

`python -m benchmarks.images` and `python -m benchmarks.segmentation` show what a change to one of them does.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class BankTuning:
    """For a whole bank of image features, which are only computed, where a table's columns must be measured."""

    # A feature pays this power of its time to compute: enough to break ties in favour of the cheap one.
    cost_exponent: float = 0.05
    # The price of a feature in the search, far below a table's.
    parsimony: float = 0.002
    # Images are labelled with little noise, and one more condition costs no time, so its penalty is lowered.
    penalty_factor: float = 0.5


@dataclass(frozen=True)
class RowTuning:
    """For classification and regression."""

    # The lag-one autocorrelation of the target is capped, or a slow series would leave no rule at all.
    max_autocorrelation: float = 0.9
    # Where it is in doubt whether rows depend on each other, so many shuffled folds show what that doubt is worth.
    shuffled_splits: int = 2
    # Of the cross-validation behind the report's plot of accuracy against size, which needs only the curve's shape.
    size_path_folds: int = 3


@dataclass(frozen=True)
class PixelTuning:
    """For segmentation."""

    # Pixels are so many that the data would support far more than fits on a page, so these caps set the size.
    max_features: int = 10
    max_conditions: int = 40
    conditions_per_class: int = 4
    max_evaluations: int = 100
    parsimony: float = 0.0003
    # A small pilot model finds the hard pixels, which are then drawn more often for the real one.
    pilot_rows: int = 3000
    pilot_conditions: int = 20
    rows: int = 12_000
    easy_chance: float = 0.05
    # A class weighs this power of its area: nearly equal weights, or a thin crack would be lost in its background.
    area_exponent: float = 0.2
    # Noise on each feature, as a multiple of how much it differs between the held-out parts. Strokes show the least
    # of a class, so they get the most.
    noise: float = 0.2
    noise_on_strokes: float = 1.5
    # The post-processing is chosen on this much, from rules that had not seen it.
    inner_folds: int = 3
    validated_pixels: int = 8_000_000


@dataclass(frozen=True)
class PostprocessingTuning:
    """For the choice of a segmentation's blur, thresholds and least object."""

    sigmas: tuple[int, ...] = (0, 1, 2, 4, 8, 16)
    least_sizes: tuple[int, ...] = (16, 48)
    pixels_per_class: int = 150_000
    # The IoU that a threshold or a least size must add, so that neither follows the luck of a few images.
    least_gain: float = 0.01
    # A greater blur steadies a map, so it is taken if it costs no more IoU than this.
    blur_tolerance: float = 0.001


@dataclass(frozen=True)
class AnomalyTuning:
    """For anomaly detection."""

    # A good part shows a few kinds of surface, each of which needs enough pixels for a covariance.
    max_components: int = 12
    pixels_per_component: int = 1000
    max_pixels: int = 60_000
    em_rounds: int = 4
    # One odd pixel is noise; a defect covers several.
    smoothing: int = 2
    # Of held-out good images, this share scores at most 1.
    good_share: float = 0.95


BANK = BankTuning()
ROWS = RowTuning()
PIXELS = PixelTuning()
POSTPROCESSING = PostprocessingTuning()
ANOMALY = AnomalyTuning()
