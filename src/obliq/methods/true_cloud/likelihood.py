"""The likelihood of the scatter model, with its gradient and information.

The work is done in the frame of x and the residual e = y − height − slopes·x. There the true covariance has two blocks,
and a tight relation costs no digits. The derivatives are first taken with respect to the mean and the covariance in
that frame, and then carried over to the parameters.

A point with one limit lies somewhere along a ray. Its score is the mean of the scores along the ray, and its
information the mean information less the variance of those scores (Louis 1982).
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats, Indexes
from obliq.methods.true_cloud.model import Measurements, TrueCloud, places
from obliq.methods.true_cloud.tails import corner_derivatives, tail_cumulants

# A block has about this many cells of its points' covariances, so that its arrays stay in the processor's cache.
_BLOCK_CELLS, _FEWEST_BLOCK_ROWS = 100_000, 400


class Likelihood(NamedTuple):
    log: float
    gradient: Floats
    information: Floats
    """The observed one."""
    expected: Floats
    """The expected information if the limits were values. It is positive definite everywhere."""


class _Terms(NamedTuple):
    """Of each point in a block. Symmetric matrices have a row for each of the cells in `Slots`."""

    log: Floats
    scores: Floats
    precision: Floats
    hidden: list[tuple[Indexes, Floats, Floats]]
    """For points with one limit, two arrays whose product, left·rightᵀ, is the information that the limit hides."""
    corners: Floats | None
    """The information of each point with two limits."""


@np.errstate(all="ignore")
def evaluate(readings: Measurements, parameters: Floats) -> Likelihood:
    d = len(readings.values)
    cloud, at = TrueCloud.of(parameters, d), places(d)
    log, gradient, rest = 0.0, np.zeros(at.size), np.zeros((at.size, at.size))
    sums: Any = 0.0
    for block in _blocks(readings):
        terms, counts, both = _terms(block, cloud), block.counts, block.limit_rows[1]
        log, gradient = log + float(counts @ terms.log), gradient + terms.scores @ counts
        weighted, precision, scores = terms.precision * counts, terms.precision, terms.scores
        if terms.corners is not None:
            # With these scores the general formula gives no information but the expected, which is then taken back.
            scores[:, both] = 0.0
            own = np.vstack([scores[:, both], precision[:, both], np.ones(len(both))])
            rest += terms.corners @ counts[both] - _informations(weighted[:, both] @ own.T, d)[0]
        for rows, left, right in terms.hidden:
            rest -= (left * counts[rows]) @ right.T
        sums = sums + np.hstack([weighted @ scores.T, weighted @ precision.T, weighted.sum(axis=1, keepdims=True)])
    observed, expected = _informations(sums, d)
    observed, expected = (_carried(_carried(each, cloud).T, cloud) for each in (observed + rest, expected))

    # The mean and the covariance in this frame also have second derivatives with respect to the parameters.
    p, of_shared, curvature = d - 1, gradient[at.slopes], np.zeros((at.size, d - 1))
    first, second, unit = at.first[p:-1], at.second[p:-1], np.eye(p)
    curvature[at.mean], curvature[at.slopes] = gradient[at.height] * unit, gradient[-1] * cloud.covariance
    crossed = of_shared[first, None] * unit[second] + of_shared[second, None] * unit[first]
    curvature[d + p : -1] = at.halves[p:-1, None] * crossed
    observed[:, at.slopes] -= curvature
    observed[at.slopes] -= curvature.T
    return Likelihood(log, _carried(gradient, cloud), observed, expected)


@np.errstate(all="ignore")
def row_scores(readings: Measurements, parameters: Floats, mixture: Floats | None = None) -> tuple[Floats, Floats]:
    """Each point's scores, with a row for each parameter, and its information on the height. They ignore its count.

    With a `mixture`, such as some rows of the parameters' covariance, the scores come multiplied by that matrix.
    """
    cloud, scores, weights = TrueCloud.of(parameters, d := len(readings.values)), [], []
    for block in _blocks(readings):
        terms = _terms(block, cloud)
        weight, found = terms.precision[-1], _carried(terms.scores, cloud)
        for rows, left, right in terms.hidden:
            weight[rows] -= left[d - 1] * right[d - 1]
        if terms.corners is not None:
            weight[block.limit_rows[1]] = terms.corners[1, 1]
        scores.append(found if mixture is None else mixture @ found)
        weights.append(weight)
    return np.hstack(scores), np.maximum(np.concatenate(weights), 0.0)


def residual_blocks(
    readings: Measurements, cloud: TrueCloud
) -> Iterator[tuple[Measurements, Floats, Floats, Floats, Floats]]:
    """Some points, the covariance of their e with each x, their e, its variance, and the variance that a limit hides.

    Only y may be a limit. Its e is then the mean of those beyond it, given the x that was read.
    """
    for block in _blocks(readings):
        matrices, residuals, one = _covariances(block, cloud), cloud.residuals(block.values), block.limit_rows[0]
        hidden = np.zeros(len(residuals))
        if len(one):
            assert block.sides is not None
            _invert(inverse := matrices.take(one, axis=2))
            offsets = np.vstack([block.values[:-1, one] - cloud.mean[:, None], residuals[one]])
            sd = block.sides[-1, one] / np.sqrt(inverse[-1, -1])
            mean, variance, _, _ = tail_cumulants(start := (inverse[-1] * offsets).sum(axis=0) * sd)
            residuals[one] += sd * (mean - start)
            hidden[one] = sd * sd * variance
        yield block, matrices[-1, :-1], residuals, matrices[-1, -1], hidden


def _blocks(readings: Measurements) -> Iterator[Measurements]:
    d, n = readings.values.shape
    size = max(_BLOCK_CELLS // (d * d), _FEWEST_BLOCK_ROWS)
    return iter([readings]) if n <= size else (readings.taken(slice(at, at + size)) for at in range(0, n, size))


def _terms(block: Measurements, cloud: TrueCloud) -> _Terms:
    from scipy.special import log_ndtr

    (d, n), (one, both), at = block.values.shape, block.limit_rows, places(len(block.values))
    first, second, halves = at.first, at.second, at.halves[:, None]
    offsets = np.empty((d, n))
    offsets[:-1], offsets[-1] = block.values[:-1] - cloud.mean[:, None], cloud.residuals(block.values)
    inverse = _covariances(block, cloud)
    corners = _corners(block.taken(both), cloud, inverse.take(both, axis=2)) if len(both) else None
    log = -_invert(inverse) / 2
    if len(one):
        assert block.sides is not None
        ray = block.sides.take(one, axis=1)
        ray[-1] -= cloud.slopes @ ray[:-1]
        along = (inverse.take(one, axis=2) * ray).sum(axis=1)
        length = np.sqrt((along * ray).sum(axis=0))
        along /= length
        start = (along * offsets[:, one]).sum(axis=0)
        offsets[:, one] -= ray * (start / length)
        log[one] += log_ndtr(-start) - np.log(length)
    scores, hidden = np.empty((at.size, n)), []
    pull = np.einsum("jkn,kn->jn", inverse, offsets, out=scores[:d])
    log -= np.einsum("jn,jn->n", pull, offsets) / 2
    if len(one):
        mean, variance, third, fourth = tail_cumulants(start)
        pull[:, one] = own = pull[:, one] + along * mean
    precision = inverse[first, second]
    np.multiply(pull[first], pull[second], out=scores[d:])
    scores[d:] -= precision
    scores[d:] *= halves
    if len(one):
        # Along the ray the scores are a quadratic in the standardised distance, with these two coefficients.
        linear, square = np.empty((at.size, len(one))), np.zeros((at.size, len(one)))
        linear[:d], linear[d:] = along, halves * (along[first] * own[second] + along[second] * own[first])
        square[d:] = halves * along[first] * along[second]
        scores[:, one] += variance * square
        hidden.append((one, linear, variance * linear + third * square))
        hidden.append((one, square, third * linear + (fourth + 2 * variance * variance) * square))
    if corners is not None:
        log[both], scores[:, both] = corners[:2]
    return _Terms(log, scores, precision, hidden, corners and corners[2])


def _covariances(block: Measurements, cloud: TrueCloud) -> Floats:
    """Of each point's readings of x and e."""
    (d, n), sd = block.values.shape, block.sd
    if block.corr is None:
        matrix, variances = np.zeros((d, d, n)), sd * sd
        matrix.reshape(d * d, n)[:: d + 1] = variances
        shared = -cloud.slopes[:, None] * variances[:-1]
    else:
        matrix = block.corr * sd * sd[:, None]
        shared = matrix[-1, :-1] - np.einsum("j,jkn->kn", cloud.slopes, matrix[:-1, :-1])
    matrix[-1, :-1] = matrix[:-1, -1] = shared
    matrix[-1, -1] = block.error_variance(cloud.slopes) + cloud.scatter_variance
    matrix[:-1, :-1] += cloud.covariance[:, :, None]
    return matrix


def _invert(matrices: Floats) -> Any:
    """In place, by the sweeps of Gauss and Jordan. Returns the logarithms of their determinants."""
    log, old, new = 0.0, matrices, np.empty_like(matrices)
    for _ in range(len(matrices)):  # Each sweep moves its variable to the end, so that the others stay side by side.
        log = log + np.log(old[0, 0])
        new[:-1, -1] = row = np.divide(old[0, 1:], old[0, 0], out=new[-1, :-1])
        np.subtract(old[1:, 1:], np.multiply(old[0, 1:, None], row, out=new[:-1, :-1]), out=new[:-1, :-1])
        np.divide(-1, old[0, 0], out=new[-1, -1])
        old, new = new, old
    np.negative(old, out=matrices)
    return log


def _corners(block: Measurements, cloud: TrueCloud, covariances: Floats) -> tuple[Floats, Floats, Floats]:
    """The log-likelihood, the scores and the information of points whose x and y are both limits.

    A derivative with respect to a cell of a normal covariance is a second derivative with respect to the mean, so all
    of them come from one table.
    """
    assert block.sides is not None
    ((xx, xe), (_, ee)), (b,), mean = covariances, cloud.slopes, cloud.moments()[0]
    scales = block.sides / np.sqrt([xx, ee + b * (2 * xe + b * xx)])
    (h, k), both = scales * (mean[:, None] - block.values), scales[0] * scales[1]
    log, table = corner_derivatives(h, k, (xe + b * xx) * both, np.sqrt(xx * ee - xe * xe) * np.abs(both))
    in_x, in_y = np.array([[1, 0, 1, 2, 0], [0, 1, 1, 0, 2]])
    factors = np.vstack([scales, both, scales * scales / 2])
    scores = factors * table[in_x, in_y]
    seconds = factors * factors[:, None] * table[in_x + in_x[:, None], in_y + in_y[:, None]]
    shear = np.array([[1, b, 0, 0, 0], [0, 1, 0, 0, 0], [0, 0, 1, 0, 2 * b], [0, 0, b, 1, b * b], [0, 0, 0, 0, 1]])
    information = shear @ (scores * scores[:, None] - seconds).transpose(2, 0, 1) @ shear.T
    return log, shear @ scores, information.transpose(1, 2, 0)


def _informations(sums: Floats, d: int) -> tuple[Floats, Floats]:
    """The observed and the expected one, from the sums of each cell of the precision times the scores, it, and 1."""
    at, (mixed, paired) = places(d), _products(d)
    halves, size = at.halves, at.size
    observed, expected = np.empty((size, size)), np.zeros((size, size))
    both, squares = halves * halves[:, None], sums[:, size:-1] / 2
    observed[:d, :d] = expected[:d, :d] = sums[at.cells, -1]
    observed[:d, d:] = halves * sums[:, :d].take(mixed).sum(axis=0)
    observed[d:, :d] = observed[:d, d:].T
    observed[d:, d:] = both * (sums[:, d:size] / halves + squares).take(paired).sum(axis=0)
    expected[d:, d:] = both * squares.take(paired).sum(axis=0)
    return observed, expected


@lru_cache(maxsize=2)
def _products(d: int) -> tuple[Indexes, Indexes]:
    """Where those sums have the two terms for a mean and a cell, and the four for a pair of cells."""
    at = places(d)
    ends, cells = ((at.first, at.second), (at.second, at.first)), at.cells
    mixed = [cells[:, j] * d + k for j, k in ends]
    paired = [cells[j[:, None], m] * len(j) + cells[k[:, None], n] for j, k in ends for m, n in ends]
    return np.array(mixed), np.array(paired)


def _carried(derivatives: Floats, cloud: TrueCloud) -> Floats:
    """In place, along the first axis: the slopes move the mean of e, and its covariance with x."""
    at = places(len(cloud.mean) + 1)
    moved = np.multiply.outer(cloud.mean, derivatives[at.height])
    derivatives[at.slopes] = cloud.covariance @ derivatives[at.slopes] + moved
    return derivatives
