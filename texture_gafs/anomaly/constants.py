"""The constants of anomaly detection, each with its reason. `python -m benchmarks.inspection` measures them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AnomalyConstants:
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


ANOMALY = AnomalyConstants()
