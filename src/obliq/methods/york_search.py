"""The global minimum of York's χ² over the line's angle, by branch and bound.

For any t, r²/v ≥ 2tr − t²v. Take t = r/v from the line at one angle and sum over the points: the intercept drops
out, and χ² at the angle atan τ further on is at least χ² + χ²′·τ − Q·τ², where Q = Σt²·(error variance along the
line). So every evaluation gives a parabola that lies under χ² everywhere, and an arc whose ends' parabolas stay
above the best value found holds nothing better.
"""

import math

import numpy as np

from obliq.arrays import Floats
from obliq.kernels import accumulate, kernel

_FIRST_NODES = 8
_MOST_NODES = 4096
# How deep a dip an unsplit arc may hide, in units of the MSWD: where the best line could be, and where only a rival.
_FINE, _COARSE = 1e-5, 0.05

# Angle, χ², its derivative, Q, and the line's distance from the origin.
Node = tuple[float, float, float, float, float]


@kernel
def _evaluate(points: Floats, counts: Floats, anchored: bool, angle: float, weights: Floats) -> Node:
    u, v, x_error, shared, y_error = points[0], points[1], points[2], points[3], points[4]
    cos, sin = math.cos(angle), math.sin(angle)
    total = distance = 0.0
    for i in range(len(u)):
        first, second = cos * shared[i] - sin * x_error[i], cos * y_error[i]
        weight = 1 / (first * first + second * second + 1e-200)
        weights[i] = weight
        total = accumulate(total, counts[i] * weight)
        distance = accumulate(distance, counts[i] * weight * (cos * v[i] - sin * u[i]))
    distance = 0.0 if anchored else distance / total

    chi2 = rise = curvature = 0.0
    for i in range(len(u)):
        residual = (cos * v[i] - sin * u[i]) - distance
        t = weights[i] * residual
        first_along, second_along = sin * shared[i] + cos * x_error[i], sin * y_error[i]
        cross = (cos * shared[i] - sin * x_error[i]) * first_along + cos * y_error[i] * second_along
        pull = counts[i] * t
        chi2 = accumulate(chi2, pull * residual)
        rise = accumulate(rise, pull * (t * cross - (sin * v[i] + cos * u[i])))
        curvature = accumulate(curvature, pull * t * (first_along * first_along + second_along * second_along))
    return angle, chi2, 2 * rise, curvature, distance


@kernel
def _floor(left: Node, right: Node) -> float:
    """A lower bound on χ² between two nodes: each parabola serves the whole arc, or its own half."""
    whole, half = math.tan(right[0] - left[0]), math.tan((right[0] - left[0]) / 2)
    from_left, from_right = (
        left[1] + whole * (left[2] - whole * left[3]),
        right[1] - whole * (right[2] + whole * right[3]),
    )
    halves = min(left[1] + half * (left[2] - half * left[3]), right[1] - half * (right[2] + half * right[3]))
    return min(min(left[1], right[1]), max(max(from_left, from_right), halves))


@kernel
def _descend(points: Floats, counts: Floats, anchored: bool, left: Node, right: Node, weights: Floats) -> Node:
    """The zero of χ²′ between a falling node and a rising one, by the Illinois rule."""
    fall, rise, last_side = left[2], right[2], 0
    for _ in range(100):
        angle = left[0] + (right[0] - left[0]) * (fall / (fall - rise))
        if not left[0] < angle < right[0] or right[0] - left[0] < 1e-17:
            break
        node = _evaluate(points, counts, anchored, angle, weights)
        if node[2] < 0:
            left, fall, rise, last_side = node, node[2], rise / 2 if last_side < 0 else rise, -1
        else:
            right, rise, fall, last_side = node, node[2], fall / 2 if last_side > 0 else fall, 1
    return left if -left[2] < right[2] else right


@kernel
def search(points: Floats, counts: Floats, anchored: bool, rival_gap: float) -> tuple[Node, Node]:
    """The best line, and the next best local minimum if that is within rival_gap·max(MSWD, 1) of it.

    A missing one has an infinite χ²; the best is missing where every angle fits alike.
    """
    weights = np.empty(len(counts))
    n = 0.0
    for count in counts:
        n += count
    # The first nodes avoid the axes and diagonals, where an exact coordinate makes a weight infinite.
    nodes = [
        _evaluate(points, counts, anchored, (k / _FIRST_NODES - 0.4871) * math.pi, weights)
        for k in range(_FIRST_NODES + 1)
    ]
    least, most = math.inf, 0.0
    for node in nodes:
        least, most = min(least, node[1]), max(most, node[1])
    best = rival = (math.nan, math.inf, math.nan, math.nan, math.nan)
    if not most - least > 1e-13 * most:
        return best, rival

    known = 0
    while known < len(nodes) < _MOST_NODES:
        known, finer = len(nodes), [nodes[0]]
        for k in range(1, known):
            left, right = nodes[k - 1], nodes[k]
            floor, width, mswd = _floor(left, right), right[0] - left[0], least / n
            hidden = max(left[3], right[3]) * width * width
            may_be_best = floor < least and hidden > _FINE * mswd
            may_be_rival = floor < least + rival_gap * max(mswd, 1.0) and hidden > _COARSE * max(mswd, 1.0)
            if (may_be_best or may_be_rival) and width > 1e-14:
                finer.append(_evaluate(points, counts, anchored, left[0] + width / 2, weights))
                least = min(least, finer[-1][1])
            finer.append(right)
        nodes = finer

    for k in range(1, len(nodes)):
        left, right = nodes[k - 1], nodes[k]
        if left[2] < 0 <= right[2] and _floor(left, right) <= least + (rival_gap + 1e-3) * max(least / n, 1.0):
            found = _descend(points, counts, anchored, left, right, weights)
            if found[1] < best[1]:
                best, rival = found, best
            elif found[1] < rival[1]:
                rival = found
    return best, rival
