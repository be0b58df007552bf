"""The constants of segmentation, each with its reason. `python -m benchmarks.segmentation` measures them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PixelConstants:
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
class PostprocessingConstants:
    """For the choice of a segmentation's blur, thresholds and least object."""

    sigmas: tuple[int, ...] = (0, 1, 2, 4, 8, 16)
    least_sizes: tuple[int, ...] = (16, 48)
    pixels_per_class: int = 150_000
    # The IoU that a threshold or a least size must add, so that neither follows the luck of a few images.
    least_gain: float = 0.01
    # A greater blur steadies a map, so it is taken if it costs no more IoU than this.
    blur_tolerance: float = 0.001


PIXELS = PixelConstants()
POSTPROCESSING = PostprocessingConstants()
