"""The corrected moments of BCES, and the lines that they give, for each cloud in turn."""

import math

from obliq.arrays import Floats, Indexes
from obliq.core.solver import CONSTANT_X, CONSTANT_Y, NOT_DETERMINED, ROUNDING, SOLVED, UNCORRELATED
from obliq.kernels import accumulate, inlined, kernel
from obliq.methods.clouds import Statuses, rows_of
from obliq.methods.point_errors import Five, add_five, point_at

Y_ON_X, X_ON_Y, BISECTOR, ORTHOGONAL = range(4)

# These are the rows of the results. The centre has two, the means of the five terms five, and the gradient three.
UNIT_SLOPE, UNIT_Y, N, SLOPE, CENTER, MEANS, GRADIENT, RESULTS = 0, 1, 2, 3, 4, 6, 11, 14


@inlined
def _terms(points: Floats, i: int, center_u: float, center_v: float) -> Five:
    """A point's u and v from the centre, and its terms of the two variances and the covariance, less its errors."""
    u, v, x_error, shared, y_error = point_at(points, i)
    u, v = u - center_u, v - center_v
    return u, v, u * u - x_error * x_error, v * v - shared * shared - y_error * y_error, u * v - x_error * shared


@kernel
def _means(points: Floats, counts: Floats, start: int, stop: int, center_u: float, center_v: float) -> Five:
    n, sums = 0.0, (0.0, 0.0, 0.0, 0.0, 0.0)
    for i in rows_of(start, stop):
        n, sums = accumulate(n, counts[i]), add_five(sums, counts[i], _terms(points, i, center_u, center_v))
    return sums[0] / n, sums[1] / n, sums[2] / n, sums[3] / n, sums[4] / n


@inlined
def _line(kind: int, unit: float, x_var: float, y_var: float, covariance: float) -> tuple[float, float, float, float]:
    """The slope in a frame whose slope of 1 is truly `unit`, and its gradient in the three moments."""
    first, second = covariance / x_var, y_var / covariance
    if kind == Y_ON_X:
        return first, -first / x_var, 0.0, 1 / x_var
    if kind == X_ON_Y:
        return second, 0.0, 1 / covariance, -second / covariance
    if kind == BISECTOR:
        length = math.hypot(1.0, first * unit)
        ratio = length / math.hypot(1.0, second * unit)
        slope = (first + ratio * second) / (1 + ratio)
        by_first = (math.hypot(1.0, slope * unit) / length) ** 2 / 2
        by_second = by_first * ratio * ratio
    else:
        gap = second * unit - 1 / (first * unit)
        root = math.hypot(2.0, gap)
        steep = (abs(gap) + root) / 2  # This is the root that does not cancel; the other is its reciprocal.
        sign = math.copysign(1.0, covariance) if covariance else 0.0
        slope = sign * (steep if gap * covariance > 0 else 1 / steep) / unit
        by_first, by_second = abs(slope / first) / (abs(first * unit) * root), abs(slope) * (unit / root)
    by_covariance = by_first / x_var - by_second * (second / covariance)
    return slope, -by_first * (first / x_var), by_second / covariance, by_covariance


@kernel
def fit_each(
    points: Floats,
    counts: Floats,
    edges: Indexes,
    extents: Floats,
    anchored: bool,
    kind: int,
    status: Statuses,
    results: Floats,
) -> None:
    """The results come with their units and n filled in."""
    for k in range(len(status)):
        if status[k] != SOLVED:
            continue
        start, stop, center_u, center_v, size = edges[k], edges[k + 1], 0.0, 0.0, 0.0
        if not anchored:
            center_u, center_v, _, _, _ = _means(points, counts, start, stop, center_u, center_v)
        _, _, x_var, y_var, covariance = means = _means(points, counts, start, stop, center_u, center_v)
        for i in rows_of(start, stop):
            size = accumulate(size, abs(_terms(points, i, center_u, center_v)[4]))
        if x_var <= 0 and kind != X_ON_Y:
            status[k] = CONSTANT_X if extents[0, k] == extents[1, k] else NOT_DETERMINED
        elif y_var <= 0 and kind != Y_ON_X:
            status[k] = CONSTANT_Y if extents[2, k] == extents[3, k] else NOT_DETERMINED
        elif abs(covariance) <= ROUNDING * size / (stop - start) and kind != Y_ON_X:
            status[k] = UNCORRELATED
        line = _line(kind, results[UNIT_SLOPE, k], x_var, y_var, covariance)
        found = line[:1] + (center_u, center_v) + means + line[1:]  # noqa: RUF005
        for field in range(len(found)):
            results[SLOPE + field, k] = found[field]


@kernel
def influence_each(
    points: Floats, counts: Floats, edges: Indexes, anchored: bool, kind: int, results: Floats, rows: Floats
) -> None:
    for k in range(len(edges) - 1):
        slope, total = results[SLOPE, k], 0.0
        per_turn, per_lift = results[UNIT_SLOPE, k] / results[N, k], results[UNIT_Y, k] / results[N, k]
        by_x, by_y, by_covariance = results[GRADIENT, k], results[GRADIENT + 1, k], results[GRADIENT + 2, k]
        for i in rows_of(edges[k], edges[k + 1]):
            u, v, in_x, in_y, in_covariance = _terms(points, i, results[CENTER, k], results[CENTER + 1, k])
            rows[0, i] = (by_x * in_x + by_y * in_y + by_covariance * in_covariance) * per_turn
            rows[1, i] = 0.0 if anchored else (v - slope * u) * per_lift
            rows[2, i] = (u if kind == Y_ON_X else v if kind == X_ON_Y else slope * u + v) ** 2
            total += counts[i] * rows[2, i]
        for i in rows_of(edges[k], edges[k + 1]):
            rows[2, i] /= total


@inlined
def _change(means: Five, anchored: bool, kind: int, results: Floats, k: int) -> tuple[float, float]:
    """Of the slope and the height, when the terms have these means."""
    u, v = (0.0, 0.0) if anchored else (means[0], means[1])
    x_var, y_var, covariance, unit = means[2] - u * u, means[3] - v * v, means[4] - u * v, results[UNIT_SLOPE, k]
    has_line = (x_var > ROUNDING or kind == X_ON_Y) and (y_var > ROUNDING or kind == Y_ON_X)
    slope = _line(kind, unit, x_var, y_var, covariance)[0] if has_line else math.nan
    return (slope - results[SLOPE, k]) * unit, (v - slope * u) * results[UNIT_Y, k]


@kernel
def leave_out_each(points: Floats, edges: Indexes, anchored: bool, kind: int, results: Floats, changes: Floats) -> None:
    for k in range(len(edges) - 1):
        n = results[N, k]
        sums = add_five((0.0, 0.0, 0.0, 0.0, 0.0), n, point_at(results[MEANS:], k))
        for i in range(edges[k], edges[k + 1]):
            u, v, xx, yy, xy = add_five(sums, -1.0, _terms(points, i, results[CENTER, k], results[CENTER + 1, k]))
            means = u / (n - 1), v / (n - 1), xx / (n - 1), yy / (n - 1), xy / (n - 1)
            changes[0, i], changes[1, i] = _change(means, anchored, kind, results, k)


@kernel
def refit_each(points: Floats, counts: Floats, anchored: bool, kind: int, results: Floats, changes: Floats) -> None:
    for k in range(len(counts)):
        means = _means(points, counts[k], 0, counts.shape[1], results[CENTER, 0], results[CENTER + 1, 0])
        changes[0, k], changes[1, k] = _change(means, anchored, kind, results, 0)
