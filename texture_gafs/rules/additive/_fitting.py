"""Kernel: fit a model's points and ramps together, by preconditioned L-BFGS.

The parameters are the points, and then each literal's centre and log-width. Rule 0 has no literals, and its points
are the base points.
"""

import math
from typing import NamedTuple

import numpy as np

from texture_gafs.rules.additive._literals import BLOCK, RAMP, Rules, fill, meet, multiply, ramp_ends
from texture_gafs.rules.additive.losses.base import LossKernel, differentiate, in_nats
from texture_gafs.utils._jit import helper, kernel

MEMORY = 12
BASE_RIDGE = 0.01  # holds a class that has no rows
_LONGEST_SHIFT = 0.5  # of a centre or a log-width, in one step
_PATIENCE = 3


class Objective(NamedTuple):
    values: np.ndarray  # float32, columns × rows
    knots: np.ndarray  # float64, columns × N_KNOTS
    targets: np.ndarray  # float32, outputs × rows
    weights: np.ndarray  # float32
    loss: LossKernel
    total_weight: float
    ridge: float  # the Gaussian priors' precisions
    centre_pull: float
    width_pull: float
    usual_log_width: float


class Points(NamedTuple):
    """Rule r gives points to `output[first[r] : first[r + 1]]`."""

    first: np.ndarray  # int64
    output: np.ndarray  # int64
    ridge: np.ndarray  # float64: the precision of each point's Gaussian prior


class Scratch(NamedTuple):
    """The float32 arrays have BLOCK columns."""

    met: np.ndarray  # float32, a row for each literal
    matches: np.ndarray  # float32, for each rule
    gradients: np.ndarray  # float32, for each output
    hessians: np.ndarray  # float32, for each output
    spare: np.ndarray  # float32, 3 rows
    by_literal: np.ndarray  # float64, literals × 4: how fast its two ends move, and the loss's slope at each
    by_parameter: np.ndarray  # float64, (8 + 2 × MEMORY) × parameters
    by_pair: np.ndarray  # float64, 2 × MEMORY


class Statistics(NamedTuple):
    """float32, outputs × rows: the loss's derivatives with respect to the scores."""

    gradients: np.ndarray
    hessians: np.ndarray


@helper(fastmath=True)
def _add_scaled(out: np.ndarray, factor: float, values: np.ndarray) -> None:
    for row in range(len(out)):
        out[row] += factor * values[row]


@helper(fastmath=True)
def _dot(one: np.ndarray, other: np.ndarray, total: float) -> float:
    for row in range(len(one)):
        total += one[row] * other[row]
    return total


@helper
def _place_ramps(problem: Objective, literals: np.ndarray, shapes: np.ndarray, by_literal: np.ndarray) -> None:
    for number in range(len(literals)):
        literal = literals[number]
        if literal["kind"] == RAMP:
            literal["centre"] = shapes[2 * number]
            literal["log_width"] = shapes[2 * number + 1]
            literal["zero"], literal["one"], by_literal[number, 0], by_literal[number, 1] = ramp_ends(
                problem.knots[literal["column"]], literal["sign"], literal["centre"], math.exp(literal["log_width"])
            )
        by_literal[number, 2] = by_literal[number, 3] = 0.0


@helper
def _score(
    values: np.ndarray, start: int, n_rows: int, rules: Rules, points: Points, worth: np.ndarray, scratch: Scratch
) -> None:
    for output in range(len(scratch.gradients)):
        fill(scratch.gradients[output, :n_rows], np.float32(0))
    for rule in range(len(scratch.matches)):
        match = scratch.matches[rule, :n_rows]
        fill(match, np.float32(1))
        for number in range(rules.first[rule], rules.first[rule + 1]):
            literal = rules.literals[number]
            met = scratch.met[number, :n_rows]
            meet(literal, values[literal["column"], start:], met)
            multiply(match, met)
        for point in range(points.first[rule], points.first[rule + 1]):
            _add_scaled(scratch.gradients[points.output[point], :n_rows], np.float32(worth[point]), match)


@helper(fastmath=True)
def _sums_on_ramp(pull: np.ndarray, met: np.ndarray, match: np.ndarray, squared: bool) -> tuple[float, float]:
    """Over the rows on the slope: Σ pull × the rule's other literals, and the same times the ramp's own value."""
    plain = np.float32(0)
    scaled = np.float32(0)
    for row in range(len(pull)):
        others = match[row] / (met[row] + np.float32(1e-20)) if met[row] < 1 else np.float32(0)
        term = pull[row] * others * (others if squared else np.float32(1))
        plain += term
        scaled += term * met[row]
    return plain, scaled


@helper
def _accumulate(
    by_row: np.ndarray,
    n_rows: int,
    squared: bool,
    rules: Rules,
    points: Points,
    worth: np.ndarray,
    scratch: Scratch,
    out: np.ndarray,
) -> None:
    """Carry the rows' gradients back to the points and the ramps' ends or, if `squared`, their Hessians."""
    pull = scratch.spare[0, :n_rows]
    for rule in range(len(scratch.matches)):
        match = scratch.matches[rule, :n_rows]
        fill(pull, np.float32(0))
        for point in range(points.first[rule], points.first[rule + 1]):
            own = by_row[points.output[point], :n_rows]
            out[point] += _dot(own, match, np.float32(0))
            _add_scaled(pull, np.float32(worth[point] ** 2 if squared else worth[point]), own)
        for number in range(rules.first[rule], rules.first[rule + 1]):
            if rules.literals[number]["kind"] == RAMP:
                plain, scaled = _sums_on_ramp(pull, scratch.met[number], match, squared)
                scratch.by_literal[number, 2] += plain - scaled
                scratch.by_literal[number, 3] += scaled


@helper
def _sweep(
    problem: Objective,
    rules: Rules,
    points: Points,
    parameters: np.ndarray,
    scratch: Scratch,
    squared: bool,
    out: np.ndarray,
    statistics: Statistics,
) -> tuple[float, float]:
    """One pass over the rows. Returns the loss in nats, and the factor that puts its derivatives in nats too."""
    _place_ramps(problem, rules.literals, parameters[len(points.output) :], scratch.by_literal)
    for position in range(len(out)):
        out[position] = 0.0
    loss = 0.0
    hessians = scratch.hessians[: len(scratch.hessians) * squared]
    for start in range(0, len(problem.weights), BLOCK):
        weights = problem.weights[start : start + BLOCK]
        _score(problem.values, start, len(weights), rules, points, parameters, scratch)
        loss += differentiate(problem.loss, scratch.gradients, problem.targets, start, weights, scratch.spare, hessians)
        by_row = hessians if squared else scratch.gradients
        _accumulate(by_row, len(weights), squared, rules, points, parameters, scratch, out)
        for output in range(len(hessians)):
            gradients_out = statistics.gradients[output, start:]
            hessians_out = statistics.hessians[output, start:]
            for row in range(len(weights)):
                gradients_out[row] = scratch.gradients[output, row]
                hessians_out[row] = hessians[output, row]
        for rule in range(len(scratch.matches) * squared):
            match = scratch.matches[rule, : len(weights)]
            square = scratch.spare[0, : len(weights)]
            for row in range(len(weights)):
                square[row] = match[row] * match[row]
            for point in range(points.first[rule], points.first[rule + 1]):
                scratch.by_parameter[0, point] += _dot(square, hessians[points.output[point]], np.float32(0))
    return in_nats(problem.loss, loss, problem.total_weight)


@helper
def _objective(
    problem: Objective,
    rules: Rules,
    points: Points,
    parameters: np.ndarray,
    scratch: Scratch,
    statistics: Statistics,
    gradient: np.ndarray,
) -> float:
    """The loss plus the priors' penalties."""
    total, factor = _sweep(problem, rules, points, parameters, scratch, np.bool_(False), gradient, statistics)
    for point in range(len(points.output)):
        ridge = points.ridge[point]
        total += ridge * parameters[point] ** 2 / 2
        gradient[point] = factor * gradient[point] + ridge * parameters[point]
    for number in range(len(rules.literals)):
        literal = rules.literals[number]
        sums = scratch.by_literal[number]
        place = len(points.output) + 2 * number
        if literal["kind"] == RAMP:
            slope = -factor / (literal["one"] - literal["zero"])
            at_zero = slope * sums[2] * sums[0]
            at_one = slope * sums[3] * sums[1]
            excess = literal["log_width"] - problem.usual_log_width
            total += (problem.centre_pull * literal["centre"] ** 2 + problem.width_pull * excess**2) / 2
            gradient[place] = at_zero + at_one + problem.centre_pull * literal["centre"]
            gradient[place + 1] = (at_one - at_zero) * literal["sign"] * math.exp(literal["log_width"])
            gradient[place + 1] += problem.width_pull * excess
    return total


@helper
def _measure_curvature(
    problem: Objective, rules: Rules, points: Points, parameters: np.ndarray, scratch: Scratch, statistics: Statistics
) -> tuple[float, float]:
    """Fill `statistics`, and the first two rows of `by_parameter`: the curvatures, and each point's mean match."""
    curvature = scratch.by_parameter[0]
    means = scratch.by_parameter[1]
    for position in range(len(curvature)):
        curvature[position] = 0.0
    loss, factor = _sweep(problem, rules, points, parameters, scratch, np.bool_(True), means, statistics)
    for point in range(len(points.output) - 1, -1, -1):
        if point < points.first[1]:
            curvature[point] = factor * curvature[point] + 0.1
        else:
            whole = means[points.output[point]] + 1e-9
            curvature[point] = (
                factor * max(curvature[point] - means[point] ** 2 / whole, 0.0) + points.ridge[point] + 0.01
            )
            means[point] /= whole
    for number in range(len(rules.literals)):
        literal = rules.literals[number]
        sums = scratch.by_literal[number]
        place = len(points.output) + 2 * number
        bend = factor * (sums[2] + sums[3]) / 4
        curvature[place] = bend * math.exp(-2 * literal["log_width"]) + problem.centre_pull + 1
        curvature[place + 1] = bend / 3 + problem.width_pull + 1
    return loss, factor


@helper
def _precondition(points: Points, curvature: np.ndarray, means: np.ndarray, direction: np.ndarray) -> None:
    """Divide by the curvature, in coordinates where each rule's match is centred, and so free of the base points."""
    for point in range(points.first[1], len(points.output)):
        direction[point] -= means[point] * direction[points.output[point]]
    for position in range(len(direction)):
        direction[position] /= curvature[position]
    for point in range(points.first[1], len(points.output)):
        direction[points.output[point]] -= means[point] * direction[point]


@helper
def _assign(out: np.ndarray, one: np.ndarray, factor: float, other: np.ndarray) -> None:
    for position in range(len(out)):
        out[position] = one[position] + factor * other[position]


@helper
def _find_direction(points: Points, scratch: Scratch, gradient: np.ndarray, n_pairs: int, out: np.ndarray) -> None:
    """L-BFGS's two loops. The step is against `out`."""
    curvature = scratch.by_parameter[0]
    means = scratch.by_parameter[1]
    spare = scratch.by_parameter[7]
    steps = scratch.by_parameter[8 : 8 + MEMORY]
    changes = scratch.by_parameter[8 + MEMORY :]
    products = scratch.by_pair[0]
    shares = scratch.by_pair[1]
    _assign(out, gradient, 0.0, gradient)
    for number in range(n_pairs - 1, max(n_pairs - MEMORY, 0) - 1, -1):
        pair = number % MEMORY
        shares[pair] = _dot(steps[pair], out, 0.0) / products[pair]
        _assign(out, out, -shares[pair], changes[pair])
    _precondition(points, curvature, means, out)
    scale = 0.5
    if n_pairs:
        pair = (n_pairs - 1) % MEMORY
        _assign(spare, changes[pair], 0.0, gradient)
        _precondition(points, curvature, means, spare)
        scale = products[pair] / _dot(spare, changes[pair], 0.0)
    _assign(out, out, scale - 1, out)
    for number in range(max(n_pairs - MEMORY, 0), n_pairs):
        pair = number % MEMORY
        _assign(out, out, shares[pair] - _dot(changes[pair], out, 0.0) / products[pair], steps[pair])


@kernel
def minimise(
    problem: Objective,
    rules: Rules,
    points: Points,
    parameters: np.ndarray,
    most_steps: int,
    tolerance: float,
    scratch: Scratch,
    statistics: Statistics,
) -> tuple[float, float, float]:
    """Improve `parameters` in place, until a few steps in a row gain under `tolerance` each.

    The literals and `statistics` are left as at the end. Returns the objective, the loss, and the factor that puts
    the statistics in nats.
    """
    work = scratch.by_parameter
    gradient = work[2]
    direction = work[3]
    tried = work[4]
    next_gradient = work[5]
    loss, factor = _measure_curvature(problem, rules, points, parameters, scratch, statistics)
    objective = _objective(problem, rules, points, parameters, scratch, statistics, gradient)
    n_pairs = np.int64(0)
    n_idle = 0
    for _ in range(most_steps):
        _find_direction(points, scratch, gradient, n_pairs, direction)
        slope = _dot(gradient, direction, 0.0)
        length = 1.0
        reached = objective
        for position in range(len(points.output), len(direction)):
            length = min(length, _LONGEST_SHIFT / (abs(direction[position]) + 1e-12))
        for _ in range(6):
            _assign(tried, parameters, -length, direction)
            reached = _objective(problem, rules, points, tried, scratch, statistics, next_gradient)
            if reached <= objective - 1e-4 * length * slope:
                break
            length *= 0.3
        if not reached < objective:
            if n_pairs == 0:
                break
            n_pairs = 0
            n_idle = n_idle + 1  # a kink has misled the memory
            continue
        _assign(work[6], next_gradient, -1.0, gradient)
        product = -length * _dot(direction, work[6], 0.0)
        if product > 1e-3 * length * slope:
            pair = n_pairs % MEMORY
            _assign(work[8 + pair], tried, -1.0, parameters)
            _assign(work[8 + MEMORY + pair], next_gradient, -1.0, gradient)
            scratch.by_pair[0, pair] = product
            n_pairs += 1
        n_idle = n_idle + 1 if objective - reached < tolerance else 0
        objective = reached
        _assign(parameters, tried, 0.0, tried)
        _assign(gradient, next_gradient, 0.0, tried)
        if n_idle >= _PATIENCE:
            break
    if most_steps:
        loss, factor = _measure_curvature(problem, rules, points, parameters, scratch, statistics)
    return objective, loss, factor
