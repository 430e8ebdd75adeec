"""The scatter model's fit, refits and profile limits, for each cloud in turn."""

import math
from typing import Any

import numpy as np

from obliq.arrays import Floats, Indexes
from obliq.core.solver import NOT_DETERMINED, SOLVED
from obliq.kernels import accumulate, kernel
from obliq.methods.clouds import Statuses, rows_of
from obliq.methods.point_errors import EXACT, Cloud, Five, point_at
from obliq.methods.scatter.likelihood import (
    INFORMATION,
    POSITIVE_PART,
    SCATTER_VARIANCE,
    STATE_ROWS,
    STEP,
    evaluate,
    maximise,
    solve,
)

# The results have the five parameters, the inverse information row by row, the height and slope of the line that was
# subtracted, the log-likelihood, and the expected information on the scatter's variance.
COVARIANCE, BASE, _LOG_LIKELIHOOD, SCATTER_INFORMATION, RESULTS = 5, 30, 32, 33, 34


@kernel
def _least_squares(cloud: Cloud, least_variance: float, x_share: float) -> Five:
    """A rough estimate of the parameters, with the weights 1/(least_variance + x_share·var x + var y).

    The variance of x comes out as 0 if the errors explain all of it.
    """
    points, counts, start, stop, anchored = cloud
    total = mean_u = mean_v = 0.0

    def weight_of(i: Any) -> Any:
        _, _, x_error, shared, y_error = point_at(points, i)
        return counts[i] / (least_variance + x_share * x_error * x_error + shared * shared + y_error * y_error)

    for i in rows_of(start, stop):
        total = accumulate(total, weight_of(i))
    for i in rows_of(start, stop):
        weight = weight_of(i) / total
        mean_u, mean_v = accumulate(mean_u, weight * points[0, i]), accumulate(mean_v, weight * points[1, i])
    pivot_u, pivot_v = (0.0, 0.0) if anchored else (mean_u, mean_v)
    squares = products = x_variance = error_variance = scatter = 0.0
    for i in rows_of(start, stop):
        weight, (u, v, x_error, _, _) = weight_of(i) / total, point_at(points, i)
        squares = accumulate(squares, weight * (u - pivot_u) ** 2)
        products = accumulate(products, weight * (u - pivot_u) * (v - pivot_v))
        x_variance = accumulate(x_variance, weight * (u - mean_u) ** 2)
        error_variance = accumulate(error_variance, weight * x_error * x_error)
    slope = products / squares
    height = pivot_v - slope * pivot_u
    for i in rows_of(start, stop):
        scatter = accumulate(scatter, weight_of(i) / total * (points[1, i] - height - slope * points[0, i]) ** 2)
    return mean_u, height, slope, x_variance if x_variance > error_variance else 0.0, scatter


@kernel
def _has_exact_point(cloud: Cloud) -> bool:
    found = False
    for i in rows_of(cloud[2], cloud[3]):
        found |= cloud[0][4, i] == EXACT
    return found


@kernel
def fit_each(points: Floats, counts: Floats, edges: Indexes, anchored: bool, status: Statuses, results: Floats) -> None:
    """A rough line is first subtracted from the points and their errors, in place.

    The model is the same. But the residuals of precise points are then rounded once, and not anew at each trial
    line, which would make the likelihood too rough to climb.
    """
    state = np.empty((STATE_ROWS, 5))
    hold_scatter: Any = np.bool_(False)
    for k in range(len(status)):
        if status[k] != SOLVED:
            continue
        cloud, base_height, base_slope = (points, counts, edges[k], edges[k + 1], anchored), 0.0, 0.0
        # The first weights are all but even. The second follow the most precise points, which need the most digits.
        for least_variance, x_share in ((1.0, 1.0), (1e-32, 0.0)):
            _, height, slope, _, _ = _least_squares(cloud, least_variance, x_share)
            for i in rows_of(edges[k], edges[k + 1]):
                points[1, i] -= height + slope * points[0, i]
                points[3, i] -= slope * points[2, i]
            base_height, base_slope = base_height + height, base_slope + slope

        # It climbs from all the scatter and from none, since with uneven errors there can be a peak near each.
        best = rough = _least_squares(cloud, 1.0, 1.0)
        highest = -math.inf
        if rough[3] > 0:
            for start in (rough, (rough[0], 0.0, 0.0, rough[3], 0.0)):
                log_likelihood, peak = maximise(cloud, start, hold_scatter, state)
                if log_likelihood > highest:
                    highest, best = log_likelihood, peak
                # Any line through an exact point has a spike of likelihood at no scatter, which is no evidence.
                if best[SCATTER_VARIANCE] > 0 and highest > -math.inf and _has_exact_point(cloud):
                    break
        if highest == -math.inf:
            status[k] = NOT_DETERMINED
            continue
        results[BASE, k], results[BASE + 1, k] = base_height, base_slope
        results[_LOG_LIKELIHOOD, k] = evaluate(cloud, best, state)
        results[SCATTER_INFORMATION, k] = state[POSITIVE_PART + 4, 4] - state[INFORMATION + 4, 4]
        for parameter in range(5):
            for j in range(5):
                state[STEP, j] = j == parameter
            solve(state, np.int64(INFORMATION), anchored, best[SCATTER_VARIANCE] > 0)  # type: ignore[arg-type]
            for j in range(5):
                results[j, k], results[COVARIANCE + 5 * parameter + j, k] = best[j], state[STEP, j]


@kernel
def refit_each(points: Floats, counts: Floats, anchored: bool, best: Five, found: Floats) -> None:
    """A column of parameters for each row of counts."""
    state = np.empty((STATE_ROWS, 5))
    hold_scatter: Any = np.bool_(False)
    start: Any = np.int64(0)
    for k in range(len(counts)):
        height, peak = maximise((points, counts[k], start, counts.shape[1], anchored), best, hold_scatter, state)
        for j in range(5):
            found[j, k] = math.nan if math.isnan(height) else peak[j]


@kernel
def _excess(profile: tuple[Cloud, Five, float, float, Floats], variance: float) -> float:
    """How far the profile likelihood has fallen beyond the drop, in square roots, which are nearly linear."""
    cloud, best, highest, drop, state = profile
    if variance == best[SCATTER_VARIANCE]:
        return -math.sqrt(drop)
    start = best[0], best[1], best[2], best[3], variance
    height = maximise(cloud, start, np.bool_(True), state)[0]  # type: ignore[arg-type]
    fall = highest - (evaluate(cloud, start, state) if math.isnan(height) else height)
    return (math.sqrt(max(fall, 0.0)) if math.isfinite(fall) else 1e9) - math.sqrt(drop)


@kernel
def _root(profile: tuple[Cloud, Five, float, float, Floats], b: float, at_b: float, tolerance: float) -> float:
    """Where the excess is 0, between the fitted variance and b, by the method of Brent (1973, chapter 4).

    b is the best guess, a the one before it, and c the other end of the bracket.
    """
    a, at_a = profile[1][SCATTER_VARIANCE], -math.sqrt(profile[3])
    c, at_c, step, step_before = a, at_a, b - a, b - a
    for _ in range(100):
        if (at_a < 0) != (at_b < 0):
            c, at_c, step, step_before = a, at_a, b - a, b - a
        if abs(at_c) < abs(at_b):
            a, at_a, b, at_b, c, at_c = b, at_b, c, at_c, b, at_b
        least, half = (tolerance + 2.0**-50 * abs(b)) / 2, (c - b) / 2
        if at_b == 0 or abs(half) < least:
            break
        guess = math.inf
        if abs(step_before) > least and abs(at_b) < abs(at_a):
            to_a, to_c = (at_a - at_b) / (a - b), (at_c - at_b) / (c - b)
            guess = -at_b / to_a if a == c else -at_b * (at_c / to_a - at_a / to_c) / (at_c - at_a)
        is_safe = 2 * abs(guess) < min(abs(step_before), 3 * abs(half) - least)
        step_before, step = (step, guess) if is_safe else (half, half)
        a, at_a, b = b, at_b, b + (step if abs(step) > least else math.copysign(least, half))
        at_b = _excess(profile, b)
    return b


@kernel
def profile_each(
    points: Floats, counts: Floats, edges: Indexes, anchored: bool, results: Floats, drops: Floats, limits: Floats
) -> None:
    """The variances below and above the fitted one at which the log-likelihood has fallen by each cloud's drop."""
    state = np.empty((STATE_ROWS, 5))
    for k in range(len(drops)):
        best, cloud = point_at(results, k), (points, counts, edges[k], edges[k + 1], anchored)
        if math.isnan(best[0] + drops[k]):
            continue
        profile = cloud, best, results[_LOG_LIKELIHOOD, k], drops[k], state
        for side in range(2):
            reach = (4 * side - 2) * math.sqrt(2 * drops[k] / results[SCATTER_INFORMATION, k])
            while True:
                end = max(best[SCATTER_VARIANCE] + reach, 0.0)
                excess = _excess(profile, end)
                if excess >= 0 or not 0 < end < 1e100:
                    break
                reach *= 4
            if excess >= 0:
                limits[side, k] = _root(profile, end, excess, 1e-5 * abs(reach))
            else:
                limits[side, k] = math.inf if end else 0.0
