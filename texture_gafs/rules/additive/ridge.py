"""A ridge regression on all the columns at once, whose penalty the data choose."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from texture_gafs.rules.additive._growing import NUMERIC, ORDERED, BinnedColumns
from texture_gafs.rules.additive.binning import quantiles
from texture_gafs.rules.additive.constants import Constants
from texture_gafs.rules.additive.losses import Loss, derivatives

_WIDE_RAMP = np.array([-1.65, 1.65])  # in normal scores: from the 5th to the 95th percentile
_SHORT_RAMPS = np.array([-2.2, -1, 0, 1, 2.2])
_MOST_COLUMNS_TO_BEND = 150  # with more, each gets the wide ramp alone
_LARGEST_MATRIX = 1200  # that is decomposed
_PRIOR_SHARES = np.geomspace(1e-3, 1e3, 40)  # the ratios of signal to noise that are weighed
_LEAST_SHRINKAGE = 0.002  # a direction that the ridge keeps less of is dropped
_LEAST_CURVATURE = 0.05  # of the first round's, so that classes which separate keep some penalty
_STEPS = 25


def _ramps_between(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    low = edges[:, :-1, None].astype(np.float32)
    high = edges[:, 1:, None].astype(np.float32)
    ramps = (values[:, None].clip(low, high) - low) / np.maximum(high - low, np.float32(1e-30))
    return ramps.reshape(-1, values.shape[1])


def _centred(rows: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return rows - (rows @ shares)[:, None]


def effect_basis(binned: BinnedColumns, shares: np.ndarray) -> np.ndarray:
    """Functions × rows, each centred, and scaled by the size of effect that is expected of it."""
    values = binned.values[:, : len(shares)]
    is_numeric = binned.kind == NUMERIC
    knots = binned.knots[is_numeric]
    ends = quantiles(knots, _WIDE_RAMP)
    ends = np.where(ends[:, :1] < ends[:, 1:], ends, knots[:, [0, -1]])
    wide = _centred(_ramps_between(values[is_numeric], ends), shares)
    parts = [wide / (np.sqrt(np.square(wide) @ shares)[:, None] + np.float32(1e-12))]
    if len(knots) <= _MOST_COLUMNS_TO_BEND:
        parts.append(_ramps_between(values[is_numeric], quantiles(knots, _SHORT_RAMPS)))
    for codes, kind in zip(values[~is_numeric], binned.kind[~is_numeric], strict=True):
        levels = np.unique(codes)[:, None]
        if len(levels) == 2:
            indicators = np.sqrt(2) * (codes == levels[1:])  # as one for each level would be
        else:
            indicators = codes >= levels[1:] if kind == ORDERED else codes == levels
        parts.append(indicators)
    return _centred(np.concatenate(parts, dtype=np.float32), shares)


def _principal_components(basis: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Components × rows, and each one's weighted sum of squares."""
    roots = np.sqrt(weights)
    weighted = basis * roots.astype(np.float32)
    is_wide = len(basis) > len(weights)
    sizes, vectors = np.linalg.eigh((weighted.T @ weighted if is_wide else weighted @ weighted.T).astype(float))
    is_kept = sizes > 1e-6 * sizes[-1]
    sizes = sizes[is_kept]
    vectors = vectors[:, is_kept].T
    return (np.sqrt(sizes)[:, None] * vectors / roots if is_wide else vectors.astype(np.float32) @ basis), sizes


def _shrinkage(
    components: np.ndarray, sizes: np.ndarray, residuals: np.ndarray, weights: np.ndarray, constants: Constants
) -> np.ndarray:
    """The share of each component's least-squares fit that is kept, averaged over the evidence for each penalty."""
    total = weights.sum()
    moments = (residuals * weights) @ components.T
    squares = np.square(residuals).sum(axis=0) @ weights
    ratios = sizes * _PRIOR_SHARES[:, None] * total / sizes.sum()
    kept = ratios / (1 + ratios)
    left = np.maximum(squares - kept @ (np.square(moments).sum(axis=0) / sizes), 1e-6 * squares)
    n_free = max(len(residuals) - 1, 1)  # the residuals of several classes sum to 0
    evidence = -n_free * (np.log1p(ratios).sum(axis=1) + (total - 1) * np.log(left)) / 2
    prior = np.log(_PRIOR_SHARES) - (1 + constants.r2_prior) * np.log1p(_PRIOR_SHARES)
    return softmax(evidence + prior) @ kept


def _fitted(
    loss: Loss, design: np.ndarray, weights: np.ndarray, penalties: np.ndarray, start: np.ndarray
) -> np.ndarray:
    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = flat.reshape(start.shape)
        value, gradients, _ = derivatives(loss, coefficients.astype(np.float32) @ design, weights)
        pull = penalties * coefficients
        return value + (pull * coefficients).sum() / 2, (gradients @ design.T + pull).ravel()

    options = {"maxiter": _STEPS, "ftol": 1e-5}
    return minimize(objective, start.ravel(), jac=True, method="L-BFGS-B", options=options).x.reshape(start.shape)


def ridge_scores(binned: BinnedColumns, loss: Loss, weights: np.ndarray, constants: Constants) -> np.ndarray | None:
    """Outputs × rows. None if the table is both too long and too wide for it to be quick."""
    total = weights.sum()
    if min(len(binned.kind), len(weights)) > _LARGEST_MATRIX:
        return None
    basis = effect_basis(binned, (weights / total).astype(np.float32))
    if min(basis.shape) > _LARGEST_MATRIX or not basis.any():
        return None
    components, sizes = _principal_components(basis, weights)
    base_points = loss.base_points(weights)
    scores = np.repeat(base_points[:, None], len(weights), axis=1)
    _, gradients, hessians = derivatives(loss, scores, weights)
    shrinkage = _shrinkage(components, sizes, gradients / weights, weights, constants)

    # In these coordinates the loss is about equally curved in every direction.
    is_used = shrinkage > _LEAST_SHRINKAGE
    scaled = components[is_used] * np.sqrt(shrinkage / sizes)[is_used, None]
    design = np.vstack([np.full(len(weights), total**-0.5), scaled]).astype(np.float32)
    penalties = np.r_[1e-4, 1 - shrinkage[is_used]]
    coefficients = np.zeros((len(base_points), len(design)))
    coefficients[:, 0] = base_points * np.sqrt(total)
    first_curvature = hessians.sum() / (total * len(hessians))
    curvature = first_curvature
    for _ in range(constants.ridge_rounds):
        # The penalty of least squares carries over in proportion to the loss's curvature at the fit.
        coefficients = _fitted(loss, design, weights, curvature * penalties, coefficients)
        scores = coefficients @ design
        before = curvature
        curvature = derivatives(loss, scores, weights)[2].sum() / (total * len(hessians))
        curvature = max(curvature, _LEAST_CURVATURE * first_curvature)
        if curvature > 0.9 * before:
            break
    return scores
