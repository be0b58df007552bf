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

    # Rows that depend less on each other count as independent, with no trial on held-out groups.
    least_design_effect: float = 1.5
    # That trial stops once it has held out so many groups.
    design_effect_folds: int = 3
    enough_held_out_blocks: int = 30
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

    # Images with at least this side are halved, which keeps a line of two pixels and quarters the time.
    least_halved: int = 160
    # Cells have so many pixels a side, at that resolution and at a quarter of it for wide defects.
    cell: int = 4
    reductions: tuple[int, ...] = (1, 4)
    # Wider filters are left to the coarse resolution.
    longest_reach: int = 22
    # The choice of features. A synthetic defect reaches up to `longest_defect` cells from its centre.
    n_features: int = 16
    n_synthetic: int = 150
    longest_defect: float = 6.0
    selecting_images: int = 40
    selecting_pixels: int = 8_000_000
    sample_side: int = 640
    # What is learnt from. Cells in excess of these add time, and little else.
    learning_pixels: int = 400_000_000
    max_cells: int = 60_000
    ridge: float = 0.02
    max_prototypes: int = 400
    cells_per_prototype: int = 20
    # Parts count as aligned if there are enough, and a cell's place explains this share of its features' variance.
    least_aligned: int = 10
    least_explained: float = 0.15
    max_places: int = 48
    # Otherwise only the outermost rings of cells, where filters meet the edge, have spreads of their own.
    n_rings: int = 3
    # The limit is cross-validated. A single image is cut into parts for that.
    n_folds: int = 10
    parts_a_side: int = 3
    # Each resolution is scaled to pass this share of good images, so that the false alarms of one do not blind another.
    usual_share: float = 0.9


BANK = BankTuning()
ROWS = RowTuning()
PIXELS = PixelTuning()
POSTPROCESSING = PostprocessingTuning()
ANOMALY = AnomalyTuning()
