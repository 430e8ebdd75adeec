"""The least of Huber's loss over York's standardised residuals.

At any one angle the loss is convex in the line's distance from the origin, so that is solved exactly. What is left is a
function of the angle alone, whose minima are bracketed on a ring of angles and then pinned down.
"""

import math

import numpy as np

from obliq.arrays import Floats, Indexes
from obliq.core.solver import SOLVED
from obliq.kernels import accumulate, kernel
from obliq.methods.clouds import Statuses, rows_of
from obliq.methods.point_errors import Cloud, point_at
from obliq.methods.york.search import errors_across, errors_along, inside, narrowed

# Beyond this many standard deviations, a residual's loss grows in a straight line (Powell and others 2020).
CORNER = 1.4
_ANGLES = 24
# The loss of a few far points has ripples. So the arc about the best angle is searched again, more finely each time.
_RINGS, _MOST_ROWS_TO_RIPPLE = 3, 200

Trial = tuple[float, float, float, float]
"""An angle, and there the loss, its derivative, and the line's distance from the origin."""


@kernel
def _distance(cloud: Cloud, across: Floats, per_sd: Floats, distance: float) -> float:
    """By Newton's steps from the one given, which end exactly, within a bracket that is halved where they leave it."""
    low, high, reach = -math.inf, math.inf, 0.0
    for _ in range(400):
        pull = stiffness = total = 0.0
        for i in rows_of(cloud[2], cloud[3]):
            residual, weight = (across[i] - distance) * per_sd[i], cloud[1][i] * per_sd[i]
            pull = accumulate(pull, weight * min(max(residual, -CORNER), CORNER))
            stiffness = accumulate(stiffness, weight * per_sd[i] if abs(residual) < CORNER else 0.0)
            total = accumulate(total, weight)
        if not abs(pull) > 1e-13 * total:
            break
        low, high, reach = (distance, high, 2 * reach + 1) if pull > 0 else (low, distance, 2 * reach + 1)
        moved = distance + (pull / stiffness if stiffness > 0 else math.copysign(reach, pull))
        if moved == distance:
            break
        moved = moved if low < moved < high else (low + high) / 2
        if not low < moved < high:
            break
        distance = moved
    return distance


@kernel
def _try_angle(cloud: Cloud, angle: float, distance: float, room: Floats) -> Trial:
    (points, counts, start, stop, anchored), across, per_sd = cloud, room[0], room[1]
    cos, sin = math.cos(angle), math.sin(angle)
    for i in rows_of(start, stop):
        u, v, x_error, shared, y_error = point_at(points, i)
        across[i], per_sd[i] = cos * v - sin * u, math.sqrt(errors_across(x_error, shared, y_error, cos, sin)[2])
    distance = 0.0 if anchored else _distance(cloud, across, per_sd, distance)

    loss = derivative = 0.0
    for i in rows_of(start, stop):
        u, v, x_error, shared, y_error = point_at(points, i)
        residual = (across[i] - distance) * per_sd[i]
        clipped = min(max(residual, -CORNER), CORNER)
        first, second, _ = errors_across(x_error, shared, y_error, cos, sin)
        first_along, second_along = errors_along(x_error, shared, y_error, cos, sin)
        along = (sin * v + cos * u) - residual * per_sd[i] * (first * first_along + second * second_along)
        loss = accumulate(loss, counts[i] * clipped * (2 * residual - clipped))
        derivative = accumulate(derivative, -counts[i] * clipped * per_sd[i] * along)
    return angle, loss, derivative, distance


@kernel
def _descend(cloud: Cloud, left: Trial, right: Trial, room: Floats) -> Trial:
    """The zero of the derivative between a falling trial and a rising one."""
    bracket, trial = (left, right, left[2], right[2], 0.0), left
    for _ in range(200):
        angle = inside(bracket)
        if math.isnan(angle):
            break
        trial = _try_angle(cloud, angle, trial[3], room)
        bracket = narrowed(bracket, trial)
    return bracket[0] if -bracket[0][2] < bracket[1][2] else bracket[1]


@kernel
def _search(cloud: Cloud, room: Floats) -> Trial:
    # The first angles avoid the axes and diagonals, where an exact coordinate makes a weight infinite.
    first, step, best = -0.4971 * math.pi, math.pi / _ANGLES, (0.0, math.inf, 0.0, 0.0)
    for _ in range(_RINGS if cloud[3] - cloud[2] <= _MOST_ROWS_TO_RIPPLE else 1):
        left = _try_angle(cloud, first, best[3], room)
        for k in range(1, _ANGLES + 1):
            found = right = _try_angle(cloud, first + k * step, left[3], room)
            if left[2] < 0 <= right[2]:
                found = _descend(cloud, left, right, room)
            # Near a minimum the loss is too flat to tell angles apart, so a mere trial must be clearly better.
            margin = 1e-9 * best[1] if found[0] == right[0] and best[1] < math.inf else 0.0
            best, left = found if found[1] < best[1] - margin else best, right
        first, step = best[0] - 1.47 * step, 3 * step / _ANGLES
    return best


@kernel
def search_each(
    points: Floats, counts: Floats, edges: Indexes, anchored: bool, status: Statuses, found: Floats
) -> None:
    """The angle and distance of each cloud's best line."""
    room = np.empty((2, len(counts)))
    for k in range(len(status)):
        if status[k] == SOLVED:
            best = _search((points, counts, edges[k], edges[k + 1], anchored), room)
            found[0, k], found[1, k] = best[0], best[3]
