"""The likelihood of the scatter model, and its maximum.

A true x is Normal(μ, τ²), its true y is Normal(height + slope·x, σ²), and both are read with known errors. So the
pair d = x − μ and e = y − height − slope·x is normal about 0, with the covariance [[τ² + vx, k], [k, σ² + ve]],
ve being the variance of e's measurement error and k its covariance with that of x.
"""

import math
from typing import Any

import numpy as np

from obliq.arrays import Floats
from obliq.kernels import accumulate, accumulate_product, formula, inlined, kernel
from obliq.methods.clouds import rows_of
from obliq.methods.point_errors import Cloud, Five, add_five, point_at

MEAN_X, HEIGHT, SLOPE, X_VARIANCE, SCATTER_VARIANCE = range(5)

# The state of a climb is an array with a column for each parameter, and these rows. The observed information has
# five; the expected one is wrong where the errors grow with x, since x is then not normal. Its terms that cannot be
# negative have five more, and give a safe step far from the peak. The last five are working space for `solve`.
GRADIENT, STEP, INFORMATION, POSITIVE_PART, _FACTORS, STATE_ROWS = 0, 1, 2, 7, 12, 17

_MOST_STEPS = 300
_RUN = 32
# The maximum counts as found when a step's squared length, in standard errors, is below this.
_SETTLED = 1e-15


@formula
def row_terms(point: Any, parameters: Any) -> Any:
    """The covariance's determinant, the squared Mahalanobis distance, the covariance's inverse, and the scores.

    The inverse is [[p, q], [q, r]]. The first two scores, z1 and z2, are its product with (d, e).
    """
    u, v, x_error, shared, y_error = point
    mean_x, height, slope, x_variance, scatter_variance = parameters
    shared, unshared = shared - slope * x_error, scatter_variance + y_error * y_error
    d, e = u - mean_x, v - height - slope * u
    determinant = x_variance * (unshared + shared * shared) + x_error * x_error * unshared
    scale = 1 / determinant
    p, q = (unshared + shared * shared) * scale, -x_error * shared * scale
    r = (x_variance + x_error * x_error) * scale
    z1, z2 = p * d + q * e, q * d + r * e
    scores = z1, z2, mean_x * z2 + x_variance * (z1 * z2 - q), (z1 * z1 - p) / 2, (z2 * z2 - r) / 2
    return determinant, z1 * d + z2 * e, (p, q, r), scores


@inlined
def _add_log_determinants(cloud: Cloud, parameters: Five, total: float) -> float:
    """Logarithms are slow and are not vectorised, so one serves a run of rows whose product cannot overflow."""
    points, counts, start, stop, _ = cloud
    for first in range(start, stop, _RUN):
        own = rows_of(first, min(first + _RUN, stop))
        scale, product, others = 1 / row_terms(point_at(points, first), parameters)[0], 1.0, 0.0
        for i in own:
            ratio = scale * row_terms(point_at(points, i), parameters)[0]
            product = accumulate_product(-0.0, product, ratio)  # In this form the product may be reordered.
            others = accumulate(others, 0.0 if (counts[i] == 1) & (ratio > 1e-9) & (ratio < 1e9) else 1.0)
        if others:
            for i in own:
                total += counts[i] * math.log(row_terms(point_at(points, i), parameters)[0])
        else:
            total += math.log(product) - (min(first + _RUN, stop) - first) * math.log(scale)
    return total


@kernel
def evaluate(cloud: Cloud, parameters: Five, state: Floats) -> float:
    """The log-likelihood. The state is given the gradient and the information."""
    (points, counts, start, stop, _), mean_x, x_variance = cloud, parameters[MEAN_X], parameters[X_VARIANCE]
    gradient = first = second = third = rest = others = (0.0, 0.0, 0.0, 0.0, 0.0)
    for i in rows_of(start, stop):
        count, (_, distance, (p, q, r), scores) = counts[i], row_terms(point_at(points, i), parameters)
        z1, z2 = scores[0], scores[1]
        # Each parameter changes the pair's mean, and its covariance times z. The slope does so by (in_d, in_e).
        in_d, in_e = x_variance * z2, mean_x + x_variance * z1
        left, right = p * in_d + q * in_e, q * in_d + r * in_e
        gradient = add_five(gradient, count, scores)
        first = add_five(first, count, (p, q, left, p * z1, q * z2))
        second = add_five(second, count, (r, right, q * z1, r * z2, left * in_d + right * in_e))
        third = add_five(third, count, (left * z1, right * z2, p * z1 * z1, q * z1 * z2, r * z2 * z2))
        of_slope = x_variance * (x_variance * (p * r + q * q) + z2 * z2 - r)
        rest = add_five(
            rest, count, (of_slope, x_variance * p * q + z1 * z2 - q, x_variance * q * r, p * p / 2, q * q / 2)
        )
        others = add_five(others, count, (r * r / 2, distance, 0.0, 0.0, 0.0))
    deviance = _add_log_determinants(cloud, parameters, others[1])

    # These are the upper triangles, row by row, of the positive part and of what is taken from it.
    positive = first + second + third
    taken = (0.0, 0.0, gradient[HEIGHT], 0.0, 0.0, 0.0, 0.0, 0.0, 0.0) + rest + others[:1]  # noqa: RUF005
    cell = 0
    for j in range(5):
        state[GRADIENT, j] = gradient[j]
        for k in range(j, 5):
            state[POSITIVE_PART + j, k] = state[POSITIVE_PART + k, j] = positive[cell]
            state[INFORMATION + j, k] = state[INFORMATION + k, j] = positive[cell] - taken[cell]
            cell += 1
    return -deviance / 2


@kernel
def solve(state: Floats, matrix: int, anchored: bool, with_scatter: bool) -> bool:
    """Divide the step by the matrix at this row, for the free parameters. Says if that is positive definite.

    It is Gaussian elimination without pivoting, which the parameters' very different scales do not disturb.
    """
    is_free, is_definite = (True, not anchored, True, True, with_scatter), True
    for j in range(5):
        state[STEP, j] = state[STEP, j] if is_free[j] else 0.0
        for k in range(5):
            state[_FACTORS + j, k] = state[matrix + j, k] if is_free[j] and is_free[k] else 1.0 * (j == k)
    for j in range(5):
        is_definite &= state[_FACTORS + j, j] > 0
        for row in range(j + 1, 5):
            factor = state[_FACTORS + j, row] / state[_FACTORS + j, j]
            state[STEP, row] -= factor * state[STEP, j]
            for k in range(row, 5):
                state[_FACTORS + row, k] -= factor * state[_FACTORS + j, k]
    for j in range(4, -1, -1):
        for k in range(j + 1, 5):
            state[STEP, j] -= state[_FACTORS + j, k] * state[STEP, k]
        state[STEP, j] /= state[_FACTORS + j, j]
    return is_definite


@kernel
def _newton_step(state: Floats, anchored: bool, with_scatter: bool) -> float:
    """Set a step that leads uphill, and return its product with the gradient. That is NaN if there is none."""
    for matrix in (INFORMATION, POSITIVE_PART):
        for j in range(5):
            state[STEP, j] = state[GRADIENT, j]
        if solve(state, matrix, anchored, with_scatter):
            gain = 0.0
            for j in range(5):
                gain += state[STEP, j] * state[GRADIENT, j]
            return gain
    state[STEP, SCATTER_VARIANCE] = math.nan
    return math.nan


@kernel
def _line_search(cloud: Cloud, here: Five, height: float, state: Floats) -> tuple[Five, float]:
    """Halve the step until the likelihood does not fall, with both variances in bounds. Failure gives NaN."""
    step = state[STEP, 0], state[STEP, 1], state[STEP, 2], state[STEP, 3], state[STEP, 4]
    to_zero = -here[SCATTER_VARIANCE] / step[SCATTER_VARIANCE] if step[SCATTER_VARIANCE] < 0 else math.inf
    length = min(1.0, to_zero)
    if step[X_VARIANCE] < 0:
        length = min(length, -0.9 * here[X_VARIANCE] / step[X_VARIANCE])
    for _ in range(30):
        moved = add_five(here, length, step)
        there = moved[0], moved[1], moved[2], moved[3], 0.0 if length == to_zero else moved[4]
        new_height = evaluate(cloud, there, state)
        if new_height >= height - 1e-12 * (abs(height) + 1):
            return there, new_height
        length /= 2
    return here, math.nan


@kernel
def maximise(cloud: Cloud, start: Five, hold_scatter: bool, state: Floats) -> tuple[float, Five]:
    """The peak's height and place, by Newton's method with σ² ≥ 0.

    The height is NaN if it does not settle, as when τ² runs to 0.
    """
    here, height, anchored = start, evaluate(cloud, start, state), cloud[4]
    # A profile needs the height of its peak alone, which is off by half the gain.
    tolerance = 1e-7 if hold_scatter else _SETTLED * max(1.0, (cloud[3] - cloud[2]) / 100)
    for _ in range(_MOST_STEPS):
        is_at_zero = here[SCATTER_VARIANCE] == 0
        with_scatter = not (hold_scatter or (is_at_zero and state[GRADIENT, SCATTER_VARIANCE] <= 0))
        gain = _newton_step(state, anchored, with_scatter)
        if is_at_zero and state[STEP, SCATTER_VARIANCE] < 0:
            gain = _newton_step(state, anchored, np.bool_(False))  # type: ignore[arg-type]
        if not gain > tolerance:
            return height if gain >= 0 and math.isfinite(height) else math.nan, here
        there, new_height = _line_search(cloud, here, height, state)
        if math.isnan(new_height):
            return height if gain < 1e-8 else math.nan, here
        here, height = there, new_height
    return math.nan, here
