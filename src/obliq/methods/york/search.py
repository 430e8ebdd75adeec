"""The global minimum of York's χ² over the line's angle, by branch and bound.

For any t, r²/v ≥ 2tr − t²v. Take t = r/v from the line at one angle and sum over the points: the intercept drops
out, and χ² at the angle atan τ further on is at least χ² + χ²′·τ − Q·τ², where Q = Σt²·(error variance along the
line). So every evaluation gives a parabola that lies under χ² everywhere, and an arc whose ends' parabolas stay
above the best value found holds nothing better.

Where the errors are small beside the spread there is a shorter proof, which is tried first: see `_with_held_weights`.
"""

import math
from typing import TypeVar

import numpy as np

from obliq.arrays import Floats, Indexes
from obliq.kernels import accumulate, accumulate_product, formula, inlined, kernel
from obliq.methods.clouds import rows_of
from obliq.methods.point_errors import Cloud, point_at

# A sum may be the difference of terms this many times its size.
_MOST_CANCELLED = 30.0
_FIRST_NODES = 8
_MOST_NODES = 4096
# The first nodes avoid the axes and diagonals, where an exact coordinate makes a weight infinite.
_OFF_AXIS = 0.4871
# An unsplit arc may hide a dip this deep, in units of the MSWD: where the best line could be, and where only a rival.
_FINE, _COARSE = 1e-5, 0.05
# These are the tangents of an arc's width after each number of halvings.
_TANGENTS = np.tan(math.pi / _FIRST_NODES / 2.0 ** np.arange(64))

Node = tuple[float, float, float, float, float]
"""An angle, and there χ², its derivative, Q, and the line's distance from the origin."""
Tried = TypeVar("Tried", bound=tuple[float, ...])
Bracket = tuple[Tried, Tried, float, float, float]
"""A falling node and a rising one, the derivatives that count for them, and the side that moved last."""
_MISSING = math.nan, math.inf, math.nan, math.nan, math.nan
Room = tuple[Floats, Indexes]
"""Working space: the nodes, and the links between them."""

# These are the rows of the links. An arc goes by the index of its left node; rows 0 and 1 list the arcs still open.
_RIGHT, _DEPTH = 2, 3
# This column of the nodes holds the arc's lower bound.
_BOUND = 5


def new_room() -> Room:
    return np.empty((2 * _MOST_NODES, 6)), np.empty((4, 2 * _MOST_NODES), np.int64)


@formula
def errors_across(x_error: float, shared: float, y_error: float, cos: float, sin: float) -> tuple[float, float, float]:
    """The two independent parts of a point's error across the line, and the point's weight."""
    first, second = cos * shared - sin * x_error, cos * y_error
    return first, second, 1 / (first * first + second * second + 1e-200)


@formula
def errors_along(x_error: float, shared: float, y_error: float, cos: float, sin: float) -> tuple[float, float]:
    return sin * shared + cos * x_error, sin * y_error


@kernel
def _evaluate(cloud: Cloud, angle: float) -> Node:
    """One pass over the rows will do, since each sum is a quadratic in the line's distance.

    It is made for a line through the frame's origin. Where moving from there would cancel digits, it is made again.
    """
    points, counts, start, stop, anchored = cloud
    cos, sin, distance = math.cos(angle), math.sin(angle), 0.0
    for is_placed in (anchored, True):
        total = pull = chi2 = derivative = curvature = 0.0
        derivative_1 = derivative_2 = curvature_1 = curvature_2 = 0.0
        for i in rows_of(start, stop):
            u, v, x_error, shared, y_error = point_at(points, i)
            first, second, weight = errors_across(x_error, shared, y_error, cos, sin)
            first_along, second_along = errors_along(x_error, shared, y_error, cos, sin)
            residual, mass = (cos * v - sin * u) - distance, counts[i] * weight
            lean = weight * (first * first_along + second * second_along)
            stretch = mass * (weight * (first_along * first_along + second_along * second_along))
            score, shift = mass * residual, lean * residual
            lever = shift - (sin * v + cos * u)
            total, pull = accumulate(total, mass), accumulate(pull, score)
            chi2, derivative = accumulate_product(chi2, score, residual), accumulate_product(derivative, score, lever)
            curvature = accumulate_product(curvature, score, weight * residual * (first_along**2 + second_along**2))
            derivative_1 = accumulate_product(derivative_1, mass, lever + shift)
            derivative_2 = accumulate_product(derivative_2, mass, lean)
            curvature_1, curvature_2 = (
                accumulate_product(curvature_1, stretch, residual),
                accumulate(curvature_2, stretch),
            )
        if is_placed:
            break
        distance = pull / total
        chi2 -= distance * pull
        derivative -= distance * (derivative_1 - distance * derivative_2)
        curvature -= distance * (2 * curvature_1 - distance * curvature_2)
        if distance * pull < _MOST_CANCELLED * chi2 and distance * distance * curvature_2 < _MOST_CANCELLED * curvature:
            break
    return angle, chi2, 2 * derivative, curvature, distance


@inlined
def _load(nodes: Floats, k: int) -> Node:
    return nodes[k, 0], nodes[k, 1], nodes[k, 2], nodes[k, 3], nodes[k, 4]


@inlined
def _store(nodes: Floats, k: int, node: Node) -> None:
    nodes[k, 0], nodes[k, 1], nodes[k, 2], nodes[k, 3], nodes[k, 4] = node


@inlined
def _lower_bound(left: Node, right: Node, depth: int) -> float:
    """Of χ² between two nodes. Each parabola serves the whole arc, or its own half."""
    whole, half = _TANGENTS[depth], _TANGENTS[depth + 1]
    from_left, from_right = (
        left[1] + whole * (left[2] - whole * left[3]),
        right[1] - whole * (right[2] + whole * right[3]),
    )
    halves = min(left[1] + half * (left[2] - half * left[3]), right[1] - half * (right[2] + half * right[3]))
    return min(min(left[1], right[1]), max(max(from_left, from_right), halves))


@kernel
def inside(bracket: Bracket[Tried]) -> float:
    """The next angle to try, by false position. It is NaN once the bracket is as narrow as it can be."""
    left, right, fall, rise, _ = bracket
    angle = left[0] + (right[0] - left[0]) * (fall / (fall - rise))
    return angle if left[0] < angle < right[0] and right[0] - left[0] >= 1e-17 else math.nan


@kernel
def narrowed(bracket: Bracket[Tried], node: Tried) -> Bracket[Tried]:
    """By the Illinois rule: an end that stays put twice has its derivative halved."""
    left, right, fall, rise, last_side = bracket
    if node[2] < 0:
        return node, right, node[2], rise / 2 if last_side < 0 else rise, -1.0
    return left, node, fall / 2 if last_side > 0 else fall, node[2], 1.0


@kernel
def _descend(cloud: Cloud, left: Node, right: Node) -> Node:
    """The zero of χ²′ between a falling node and a rising one."""
    bracket = left, right, left[2], right[2], 0.0
    for _ in range(100):
        angle = inside(bracket)
        if math.isnan(angle):
            break
        bracket = narrowed(bracket, _evaluate(cloud, angle))
    return bracket[0] if -bracket[0][2] < bracket[1][2] else bracket[1]


@kernel
def _with_held_weights(cloud: Cloud, angle: float, rival_gap: float) -> tuple[float, float, float]:
    """The best angle if the weights stayed as they are here, the second derivative of that χ², and a reach.

    Within the reach of `angle` χ² is convex, and beyond it there is no rival. It is NaN if that cannot be shown.

    At the angle atan τ further on, the held weights give χ² = R + S·(τ − τ₀)². No point's error across the line has
    changed by more than the share K·|τ|, where K is the greatest ratio of an error along the line to that across. That
    bounds the true χ² on both sides. By Cauchy and Schwarz it is convex wherever S > 9·K²·χ².
    """
    points, counts, start, stop, anchored = cloud
    cos, sin = math.cos(angle), math.sin(angle)
    n = total = mean_u = mean_v = 0.0
    for i in rows_of(start, stop):
        u, v, x_error, shared, y_error = point_at(points, i)
        mass = counts[i] * errors_across(x_error, shared, y_error, cos, sin)[2]
        n, total = accumulate(n, counts[i]), accumulate(total, mass)
        mean_u, mean_v = accumulate_product(mean_u, mass, u), accumulate_product(mean_v, mass, v)
    mean_u, mean_v = (0.0, 0.0) if anchored else (mean_u / total, mean_v / total)
    chi2 = cross = spread = ratios = 0.0
    for i in rows_of(start, stop):
        u, v, x_error, shared, y_error = point_at(points, i)
        weight, u, v = errors_across(x_error, shared, y_error, cos, sin)[2], u - mean_u, v - mean_v
        first, second = errors_along(x_error, shared, y_error, cos, sin)
        residual, run, mass = cos * v - sin * u, cos * u + sin * v, counts[i] * weight
        chi2, cross = accumulate(chi2, mass * residual * residual), accumulate(cross, mass * residual * run)
        spread, ratios = accumulate(spread, mass * run * run), max(ratios, weight * (first * first + second * second))
    turn, ratio = cross / spread, math.sqrt(ratios)
    least, most = chi2 - turn * cross, chi2 + (rival_gap + 1e-3) * max(chi2 / n, 1.0)
    found, rough = angle + math.atan(turn), math.sqrt(most / spread)
    if not ratio * (rough + abs(turn)) < 0.3:
        return found, 2 * spread, math.nan
    share = ratio * (rough + abs(turn)) / (1 - ratio * rough)
    reach = abs(turn) + math.sqrt((most * (1 + share) ** 2 - least) / spread)
    share, highest = ratio * reach, least + spread * (reach + abs(turn)) ** 2
    is_convex = spread * (1 - share) ** 4 > 9 * ratios * highest * (1 + share) ** 2
    return found, 2 * spread, math.atan(reach) if is_convex else math.nan


@kernel
def _only_minimum(cloud: Cloud, rival_gap: float) -> Node:
    """By the secant rule, if it is sure to have no rival. Otherwise its χ² is infinite."""
    middle = _with_held_weights(cloud, (0.5 - _OFF_AXIS) * math.pi, rival_gap)[0]
    if not abs(middle) < math.pi:
        return _MISSING
    angle, rate, reach = _with_held_weights(cloud, middle, rival_gap)
    best = _MISSING
    for _ in range(12):
        if not abs(angle - middle) <= reach:
            break
        node = _evaluate(cloud, angle)
        if abs(angle - best[0]) > 1e-13:
            rate = (node[2] - best[2]) / (angle - best[0])
        elif abs(node[2]) >= abs(best[2]):  # What is left is rounding.
            return best
        best, angle = node, angle - node[2] / rate
        if angle == node[0] or abs(node[2]) < 1e-17 * rate:
            return best
    return _MISSING


@kernel
def search(cloud: Cloud, rival_gap: float, room: Room) -> tuple[Node, Node]:
    """The best line, and the next best local minimum if that is within rival_gap·max(MSWD, 1) of it.

    A missing one has an infinite χ²; the best is missing where every angle fits alike.
    """
    best, rival = _only_minimum(cloud, rival_gap), _MISSING
    if best[1] < math.inf:
        return best, rival
    nodes, links = room
    n, least, most = 0.0, math.inf, 0.0
    for i in rows_of(cloud[2], cloud[3]):
        n = accumulate(n, cloud[1][i])
    for k in range(_FIRST_NODES + 1):
        node = _evaluate(cloud, (k / _FIRST_NODES - _OFF_AXIS) * math.pi)
        _store(nodes, k, node)
        least, most = min(least, node[1]), max(most, node[1])
        links[0, k], links[_RIGHT, k], links[_DEPTH, k] = k, k + 1, 0
        if k:
            nodes[k - 1, _BOUND] = _lower_bound(_load(nodes, k - 1), node, links[_DEPTH, k])
    if not most - least > 1e-13 * most:
        return best, rival

    known, size, arcs, side = 0, _FIRST_NODES + 1, _FIRST_NODES, 0
    while known < size < _MOST_NODES:
        known, kept = size, 0
        for place in range(arcs):
            k, mswd = links[side, place], least / n
            bound = nodes[k, _BOUND]
            if bound > least + (rival_gap + 1e-3) * max(mswd, 1.0):
                continue  # The least χ² can only fall, so this arc is never needed again.
            links[1 - side, kept], kept = k, kept + 1
            left, right = _load(nodes, k), _load(nodes, links[_RIGHT, k])
            width = right[0] - left[0]
            hidden = max(left[3], right[3]) * width * width
            may_be_best = bound < least and hidden > _FINE * mswd
            may_be_rival = bound < least + rival_gap * max(mswd, 1.0) and hidden > _COARSE * max(mswd, 1.0)
            if (may_be_best or may_be_rival) and width > 1e-14:
                node, depth = _evaluate(cloud, left[0] + width / 2), links[_DEPTH, k] + 1
                _store(nodes, size, node)
                nodes[k, _BOUND] = _lower_bound(left, node, depth)
                nodes[size, _BOUND] = _lower_bound(node, right, depth)
                links[_RIGHT, size], links[_RIGHT, k] = links[_RIGHT, k], size
                links[_DEPTH, size] = links[_DEPTH, k] = depth
                links[1 - side, kept], kept, size, least = size, kept + 1, size + 1, min(least, node[1])
        arcs, side = kept, 1 - side

    for place in range(arcs):
        k = links[side, place]
        left, right = _load(nodes, k), _load(nodes, links[_RIGHT, k])
        if left[2] < 0 <= right[2] and nodes[k, _BOUND] <= least + (rival_gap + 1e-3) * max(least / n, 1.0):
            found = _descend(cloud, left, right)
            if found[1] < best[1]:
                best, rival = found, best
            elif found[1] < rival[1]:
                rival = found
    return best, rival
