"""Kernel: an RBF support vector classifier, fitted and applied without leaving compiled code.

It solves the problem that libsvm does, by the same working-set rule (Fan, Chen and Lin, 2005) and to the
same tolerance, with kernel rows computed on demand and held in single precision as there.
"""

from typing import NamedTuple

import numpy as np

from texture_gafs.utils._jit import helper, kernel

_TINY_CURVATURE = 1e-12
_FAR = 1e300
_MOST_STEPS = 10_000_000


class Fold(NamedTuple):
    """Features × rows. The training rows are in order of class, which starts at `first_row[class]`."""

    train: np.ndarray
    first_row: np.ndarray
    validation: np.ndarray
    truth: np.ndarray


class _Machine(NamedTuple):
    """One two-class problem. `beta` is label × alpha, and `residual` is label − Σ beta·K."""

    points: np.ndarray
    kernel: np.ndarray
    has_row: np.ndarray
    beta: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    residual: np.ndarray
    spare: np.ndarray


@helper(fastmath=True, inline="always")
def _exp_minus(x: float) -> float:
    """Good to 1e-10 and, unlike the C library's, vectorised."""
    small = -min(x, 80.0) / 1024
    power = 1 + small * (1 + small * (1 / 2 + small * (1 / 6 + small * (1 / 24 + small * (1 / 120 + small / 720)))))
    for _ in range(10):
        power *= power
    return power


@helper(fastmath=True)
def _similarities(points: np.ndarray, others: np.ndarray, other: int, gamma: float, out: np.ndarray) -> None:
    out.fill(0.0)
    for feature in range(len(points)):
        values = points[feature]
        value = others[feature, other]
        for row in range(len(out)):
            out[row] += (values[row] - value) ** 2
    for row in range(len(out)):
        out[row] = _exp_minus(gamma * out[row])


@helper(fastmath=True)
def _need_row(machine: _Machine, row: int, gamma: float) -> None:
    if not machine.has_row[row]:
        _similarities(machine.points, machine.points, row, gamma, machine.spare)
        stored = machine.kernel[row]
        computed = machine.spare
        for other in range(len(computed)):
            stored[other] = computed[other]
        machine.has_row[row] = True


@helper
def _last_greatest(values: np.ndarray) -> int:
    """For numbers that are not negative, whose bits then order as integers do. That loop is vectorised."""
    bits = values.view(np.int64)
    greatest = -1
    position = -1
    for row in range(len(bits)):
        greatest = max(greatest, bits[row])
    for row in range(len(bits)):
        position = max(position, row if bits[row] == greatest else -1)
    return position


@helper(fastmath=True)
def _working_pair(machine: _Machine, gamma: float, tolerance: float, offset: float) -> tuple[int, int]:
    """The row that most wants its beta raised, and the partner that gains most; (−1, −1) at the optimum."""
    beta = machine.beta
    residual = machine.residual
    spare = machine.spare
    lower = machine.lower
    upper = machine.upper
    for row in range(len(beta)):
        spare[row] = residual[row] + offset if beta[row] < upper[row] else -1.0
    rising = _last_greatest(spare)
    if rising < 0:
        return -1, -1
    _need_row(machine, rising, gamma)
    similarity = machine.kernel[rising]
    top = residual[rising]
    n_violating = 0
    for row in range(len(beta)):
        gap = top - residual[row] if beta[row] > lower[row] else 0.0
        n_violating += gap >= tolerance
        spare[row] = gap * gap / max(2.0 - 2.0 * similarity[row], _TINY_CURVATURE) if gap > 0 else -1.0
    return (rising, _last_greatest(spare)) if n_violating else (-1, -1)


@helper(fastmath={"contract"})
def _solve(machine: _Machine, gamma: float, cost: float, tolerance: float) -> int:
    """Returns the number of steps taken."""
    beta = machine.beta
    residual = machine.residual
    offset = 2 + cost * len(beta)  # no residual is further from 0
    for n_steps in range(_MOST_STEPS):
        rising, falling = _working_pair(machine, gamma, tolerance, offset)
        if rising < 0:
            return n_steps
        _need_row(machine, falling, gamma)
        up = machine.kernel[rising]
        down = machine.kernel[falling]
        room_up = machine.upper[rising] - beta[rising]
        room_down = beta[falling] - machine.lower[falling]
        step = (residual[rising] - residual[falling]) / max(2.0 - 2.0 * up[falling], _TINY_CURVATURE)
        step = min(step, room_up, room_down)
        beta[rising] = machine.upper[rising] if step == room_up else beta[rising] + step
        beta[falling] = machine.lower[falling] if step == room_down else beta[falling] - step
        for row in range(len(residual)):
            residual[row] -= step * (np.float64(up[row]) - np.float64(down[row]))
    return _MOST_STEPS


@helper
def _intercept(machine: _Machine) -> float:
    total = 0.0
    n_free = 0
    least = -_FAR
    most = _FAR
    for row in range(len(machine.beta)):
        if machine.beta[row] <= machine.lower[row]:
            least = max(least, machine.residual[row])
        elif machine.beta[row] >= machine.upper[row]:
            most = min(most, machine.residual[row])
        else:
            total = total + machine.residual[row]
            n_free = n_free + 1
    return total / n_free if n_free else (least + most) / 2


@helper
def _pose(fold: Fold, features: np.ndarray, first: int, second: int, cost: float, machine: _Machine) -> None:
    """Set up the problem of one class (+1) against another (−1)."""
    position = 0
    for label, sign in ((first, 1.0), (second, -1.0)):
        start = fold.first_row[label]
        stop = fold.first_row[label + 1]
        for slot in range(len(features)):
            source = fold.train[features[slot], start:stop]
            target = machine.points[slot, position:]
            for row in range(len(source)):
                target[row] = source[row]
        rows = slice(position, position + stop - start)
        machine.lower[rows].fill(min(sign * cost, 0.0))
        machine.upper[rows].fill(max(sign * cost, 0.0))
        machine.residual[rows].fill(sign)
        position += stop - start
    machine.beta.fill(0.0)
    machine.has_row.fill(False)


@helper(fastmath=True)
def _decide(machine: _Machine, validation: np.ndarray, gamma: float, spare: np.ndarray, out: np.ndarray) -> None:
    out.fill(_intercept(machine))
    for support in range(len(machine.beta)):
        if machine.beta[support] != 0:
            _similarities(validation, machine.points, support, gamma, spare)
            for row in range(len(out)):
                out[row] += machine.beta[support] * spare[row]


@kernel
def fit_and_predict(
    fold: Fold, features: np.ndarray, gamma: float, cost: float, tolerance: float, votes: np.ndarray, margin: np.ndarray
) -> bool:
    """One against one. Adds to `votes` (classes × rows), and lowers `margin` to the true class's worst duel.

    Returns whether libsvm might well vote otherwise. In a long run, rounding sooner or later breaks a tie the other
    way; the two then agree only to about the tolerance, which matters for a row on the very boundary.
    """
    is_in_doubt = False
    sizes = fold.first_row[1:] - fold.first_row[:-1]
    n_rows = len(fold.truth)
    validation = fold.validation[features]
    decision = np.empty(n_rows)
    spare = np.empty(n_rows)
    for first in range(len(sizes)):
        for second in range(first + 1, len(sizes)):
            if sizes[first] == 0 or sizes[second] == 0:
                continue
            size = sizes[first] + sizes[second]
            points = np.empty((len(features), size))
            vectors = np.empty((5, size))
            rows = np.empty((size, size), np.float32)
            has_row = np.empty(size, np.bool_)
            machine = _Machine(points, rows, has_row, vectors[0], vectors[1], vectors[2], vectors[3], vectors[4])
            _pose(fold, features, first, second, cost, machine)
            n_steps = _solve(machine, gamma, cost, tolerance)
            doubt = 10 * tolerance if n_steps > 3 * size else 1e-6
            _decide(machine, validation, gamma, spare, decision)
            for row in range(n_rows):
                is_in_doubt |= abs(decision[row]) < doubt
                votes[first if decision[row] > 0 else second, row] += 1
                if fold.truth[row] == first or fold.truth[row] == second:
                    margin[row] = min(margin[row], decision[row] if fold.truth[row] == first else -decision[row])
    return is_in_doubt
