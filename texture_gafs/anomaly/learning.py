"""Learn what good parts look like: choose features against defects, keep prototypes, and set the limit."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from texture_gafs.anomaly.constants import ANOMALY
from texture_gafs.anomaly.normality import Normality, neighbourhood_means, rings, stretched
from texture_gafs.anomaly.synthetic_defects import with_defect
from texture_gafs.datatypes.image import Image
from texture_gafs.features.cell_grid import CellGrid, block_means, cell_features
from texture_gafs.utils.parallel import one_blas_thread, workers_for


class Limit(NamedTuple):
    """The resolutions, the score that good images seldom pass, and the held-out ones' scores."""

    resolutions: tuple[Normality, ...]
    limit: float
    scores: np.ndarray


def _stored(numbers: Any) -> Any:
    return float(f"{numbers:.4g}") if np.ndim(numbers) == 0 else tuple(map(_stored, numbers))


def _counted(grids: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """Cells × features: a sample of those that count."""
    share = ANOMALY.max_cells / sum(grid[..., 0].size for grid in grids)
    return np.concatenate([grid[~np.isnan(grid[..., 0]) & (rng.random(grid.shape[:2]) < share)] for grid in grids])


def _shifts(grids: Sequence[np.ndarray]) -> np.ndarray:
    """Most features change by factors, so their logarithms are taken. The shift keeps values near 0 from ruling."""
    return (_counted(grids, np.random.default_rng(0)).mean(axis=0) / 10).clip(1e-3)


def _place_means(grids: Sequence[np.ndarray], is_aligned: bool) -> np.ndarray:
    """On a grid of places, or at one place."""
    overall = _counted(grids, np.random.default_rng(0)).mean(axis=0)
    if not is_aligned:
        return overall[None, None]
    shape = tuple(np.minimum(grids[0].shape[:2], ANOMALY.max_places))
    total = sum(np.nan_to_num(stretched(grid, shape) - overall) for grid in grids)
    return np.asarray(overall + total / len(grids))


def _are_aligned(grids: Sequence[np.ndarray]) -> bool:
    """Whether a cell's place in other images tells much of its features."""
    shapes = np.array([grid.shape[:2] for grid in grids])
    if len(grids) < ANOMALY.least_aligned or (np.ptp(shapes, axis=0) > 0.1 * shapes.max(axis=0)).any():
        return False
    errors = []
    for is_aligned in (True, False):
        means = _place_means(grids[::2], is_aligned)
        gaps = _counted([grid - stretched(means, grid.shape) for grid in grids[1::2]], np.random.default_rng(0))
        errors.append(np.square(gaps).mean(axis=0) + 1e-9)
    return bool(np.mean(errors[0] / errors[1]) < 1 - ANOMALY.least_explained)


def _covariance(gaps: np.ndarray) -> np.ndarray:
    covariance = gaps.T.astype(float) @ gaps / len(gaps)
    return np.asarray(covariance + np.diag(ANOMALY.ridge * covariance.diagonal() + 1e-5))


def _forward_selection(good: list[np.ndarray], defective: list[np.ndarray], weights: np.ndarray) -> list[int]:
    """Add, one by one, the feature that best lifts the defects' Mahalanobis distances above those in good images.

    Each item is cells × features, and counts by its farthest cell. Gram-Schmidt scores all the candidates at once.
    """
    covariance = _covariance(np.concatenate(good))
    residuals = np.concatenate([*good, *defective])
    starts = np.cumsum([0, *map(len, [*good, *defective])])[:-1]
    squares = np.zeros((len(residuals), 1), np.float32)
    chosen: list[int] = []
    for _ in range(min(ANOMALY.n_features, len(covariance))):
        tried = squares + np.square(residuals) / covariance.diagonal().clip(1e-12).astype(np.float32)
        farthest = np.maximum.reduceat(tried, starts).astype(float) + 1e-9
        ratios = farthest[: len(good), None] / farthest[len(good) :]
        merits = weights @ (1 / (1 + ratios**3)).mean(axis=0)
        merits[chosen] = -np.inf
        best = int(merits.argmax())
        chosen.append(best)
        squares = tried[:, [best]]
        slopes = covariance[best] / covariance[best, best]
        residuals = residuals - residuals[:, [best]] * slopes.astype(np.float32)
        covariance = covariance - np.outer(covariance[best], slopes)
    return chosen


def _prototypes(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The centre, and cells that are drawn the more readily the farther they lie from those drawn before."""
    chosen = [np.zeros(points.shape[1], np.float32)]
    lengths = np.square(points).sum(axis=1)
    squares = lengths.copy()
    for _ in range(min(ANOMALY.max_prototypes, len(points) // ANOMALY.cells_per_prototype)):
        chances = np.cumsum(np.square(squares, dtype=float))
        chosen.append(points[np.searchsorted(chances, rng.random() * chances[-1])])
        np.minimum(squares, lengths - 2 * points @ chosen[-1] + chosen[-1] @ chosen[-1], out=squares)
    return np.array(chosen)


def _with_spreads(normality: Normality, grids: Sequence[np.ndarray]) -> Normality:
    """Good parts vary more in some places, such as along their edges."""
    squares = [np.square(normality.raw_distances(grid)) for grid in grids]
    overall = np.nanmean(np.concatenate([each.ravel() for each in squares])) + 1e-6
    squares = [np.nan_to_num(each / overall, nan=1.0) for each in squares]
    if normality.is_aligned:
        shape = (normality.n_rows, len(normality.means) // normality.n_rows)
        means = sum((stretched(each, shape) for each in squares), np.ones(shape)) / (len(squares) + 1)
        return replace(normality, spreads=_stored(np.sqrt(neighbourhood_means(means)).ravel()))
    places = np.concatenate([rings(each.shape).clip(0, ANOMALY.n_rings).ravel() for each in squares])
    sums = np.bincount(places, np.concatenate([each.ravel() for each in squares]))
    return replace(normality, edge_spreads=_stored(np.sqrt((sums + 10) / (np.bincount(places) + 10))))


def _fit(grids: Sequence[np.ndarray], names: list[str], grid: CellGrid, is_aligned: bool, seed: int) -> Normality:
    rng = np.random.default_rng(seed)
    shifts = np.array(_stored(_shifts(grids)), np.float32)
    logged = [np.log(each + shifts) for each in grids]
    means = _place_means(logged, is_aligned)
    gaps = _counted([each - stretched(means, each.shape) for each in logged], rng)
    whitener = np.linalg.inv(np.linalg.cholesky(_covariance(gaps))).T.astype(np.float32)
    normality = Normality(
        reduction=grid.reduction,
        cell=grid.cell,
        features=tuple(names),
        shifts=_stored(shifts),
        n_rows=len(means),
        means=_stored(means.reshape(-1, len(names))),
        whitener=_stored(whitener),
        prototypes=_stored(_prototypes(gaps @ whitener, rng)),
        spreads=(1.0,) * means[..., 0].size,
    )
    return _with_spreads(normality, grids)


def limit_for(scores: np.ndarray, rate: float) -> float:
    """The score that a new good image passes at this rate. Past the highest that was seen, the tail is exponential."""
    ordered = np.sort(scores)[::-1]
    rank = rate * (len(ordered) + 1)
    if rank >= 1:
        return float(np.interp(rank, np.arange(1, len(ordered) + 1), ordered))
    tail = ordered[: max(len(ordered) // 4, 3)]
    return float(ordered[0] - np.log(rank) * max(np.mean(tail[:-1] - tail[-1]), 0.05 * ordered[0]))


class AnomalyLearner:
    """`folds` numbers the good images' folds. If there is one, each image is cut into parts, which are held out."""

    def __init__(
        self, images: Sequence[Image], folds: np.ndarray, defects: Sequence[Image], seed: int, n_jobs: int | None
    ) -> None:
        self._images = images
        self._folds = folds
        self._defects = defects
        self._seed = seed
        self._n_jobs = n_jobs
        self._size = images[0].size

    def _grids(self) -> list[CellGrid]:
        """A fine grid for small defects, and a coarse one for wide ones."""
        finest = 2 if min(self._size) >= ANOMALY.least_halved or np.prod(self._size) >= ANOMALY.least_halved**2 else 1
        return [CellGrid(finest * factor, ANOMALY.cell) for factor in ANOMALY.reductions]

    def _each(self, function: Any, positions: Sequence[int]) -> list[Any]:
        with workers_for(function, self._n_jobs, releases_gil=True) as workers:
            return list(workers.map(positions))

    def _some(self, n_pixels: int, most: int) -> np.ndarray:
        """Positions of about so many pixels' worth of images, and of one from each of the first folds."""
        count = int(np.clip(n_pixels // np.prod(self._size), 1, min(most, len(self._images))))
        spread = np.linspace(0, len(self._images) - 1, count).astype(int)
        return np.union1d(spread, np.unique(self._folds, return_index=True)[1][:3])

    def _cells(self, names: list[str], grid: CellGrid, position: int) -> np.ndarray:
        return cell_features(self._images[position], names, grid)

    def _sample(self, position: int) -> Image:
        """The middle of a very large image serves to choose features."""
        image = self._images[position]
        middle = image.middle(ANOMALY.sample_side)
        return middle if middle.valid is None or middle.valid.mean() > 0.1 else image

    def _sample_cells(self, names: list[str], grid: CellGrid, position: int) -> np.ndarray:
        return cell_features(self._sample(position), names, grid)

    def _made_up(
        self, names: list[str], grid: CellGrid, positions: np.ndarray, number: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The cells of an image with a synthetic defect, and which of them it touches."""
        image = self._sample(positions[number % len(positions)])
        rng = np.random.default_rng([self._seed, number])
        image, blot = with_defect(image, min(ANOMALY.longest_defect * grid.side, max(image.size) / 2), rng)
        blot = np.pad(blot, [(0, -length % grid.side) for length in blot.shape])
        return cell_features(image, names, grid), block_means(blot, grid.side) > 0

    def _choose(self, names: list[str], grid: CellGrid) -> list[str]:
        if len(names) <= ANOMALY.n_features:
            return names
        positions = self._some(ANOMALY.selecting_pixels, ANOMALY.selecting_images)
        good = self._each(partial(self._sample_cells, names, grid), positions.tolist())
        shifts = _shifts(good)
        good = [np.log(each + shifts) for each in good]
        means = _place_means(good, _are_aligned(good))

        def gaps(logged: np.ndarray, where: Any = True) -> np.ndarray:
            return np.asarray((logged - stretched(means, logged.shape))[where & ~np.isnan(logged[..., 0])])

        made_up = self._each(partial(self._made_up, names, grid, positions), range(ANOMALY.n_synthetic))
        synthetic = [gaps(np.log(cells + shifts), is_touched) for cells, is_touched in made_up]
        real = [gaps(np.log(cell_features(image, names, grid) + shifts)) for image in self._defects]
        synthetic, real, usual = (list(filter(len, each)) for each in (synthetic, real, map(gaps, good)))
        # The real defects together count at most as much as the synthetic ones, since the next may be of a new kind.
        weights = np.repeat([1 / max(len(synthetic), 1), 1 / max(len(real), 10)], [len(synthetic), len(real)])
        return [names[each] for each in _forward_selection(usual, [*synthetic, *real], weights)]

    def _held_out_items(self, grids: list[np.ndarray], folds: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        if folds.any():
            return grids, folds
        parts = [
            part
            for grid in grids
            for band in np.array_split(grid, ANOMALY.parts_a_side)
            for part in np.array_split(band, ANOMALY.parts_a_side, axis=1)
        ]
        return parts, np.arange(len(parts)) % ANOMALY.parts_a_side**2 % ANOMALY.n_folds

    def _learn(self, candidates: list[str], grid: CellGrid) -> tuple[Normality, np.ndarray] | None:
        """With the held-out score of each image or part. There is none if the images have too few such cells."""
        positions = self._some(ANOMALY.learning_pixels, len(self._images))
        if np.isnan(self._cells(candidates[:1], grid, positions[0])).mean() > 0.99:
            return None
        names = self._choose(candidates, grid)
        grids = self._each(partial(self._cells, names, grid), positions.tolist())
        shifts = _shifts(grids[:5])
        is_aligned = bool(self._folds.any()) and _are_aligned([np.log(each + shifts) for each in grids[:200]])
        items, folds = self._held_out_items(grids, self._folds[positions])
        counts = np.array([not np.isnan(item).all() for item in items])
        if len(set(folds[counts])) < 2:
            return None
        scores = np.full(len(items), np.nan)
        for fold in np.unique(folds[counts]):
            others = [items[each] for each in np.flatnonzero(counts & (folds != fold))]
            normality = _fit(others, names, grid, is_aligned, self._seed)
            for each in np.flatnonzero(counts & (folds == fold)):
                scores[each] = normality.scores(items[each]).max()
        usual = _stored(max(np.nanquantile(scores, ANOMALY.usual_share), 0.1))
        return replace(_fit(grids, names, grid, is_aligned, self._seed), usual=usual), scores / usual

    @one_blas_thread
    def fit(self, candidates: list[str], false_alarms: float) -> Limit | None:
        """None if the images are too small."""
        learnt = list(filter(None, (self._learn(candidates, grid) for grid in self._grids())))
        if not learnt:
            return None
        resolutions, by_resolution = zip(*learnt, strict=True)
        scores = np.fmax.reduce(by_resolution)
        scores = scores[~np.isnan(scores)]
        rate = false_alarms if self._folds.any() else false_alarms / ANOMALY.parts_a_side**2
        return Limit(resolutions, _stored(max(limit_for(scores, rate), 1e-3) if scores.any() else 1.0), scores)
