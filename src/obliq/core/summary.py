"""The small summary that a cloud reduces to, its merge, and the pass that computes it."""

import math
from collections.abc import Iterable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats
from obliq.data.sample import Sample
from obliq.elementwise import sqrt
from obliq.errors import NoLine
from obliq.kernels import accumulate, inlined, kernel
from obliq.threads import map_chunks

# Two columns of this length stay in the L1 cache for the three loops of a block.
BLOCK_ROWS = 1024

# Between these standard deviations, squares summed over any count and scaled by 1 − r² stay normal float64 numbers.
SMALLEST_SPREAD = 1e-146
LARGEST_SPREAD = 1e146


class Summary(NamedTuple):
    """Count, centroid and the Cholesky factor of the sums of squares.

    The determinant is the product x_ss·residual_ss, so it keeps its digits as |r| → 1.
    The centroid is origin + offset, the origin being one of the rows, so that timestamps keep theirs.
    The fields may be arrays, for many clouds.
    """

    n: float
    origin_x: float
    origin_y: float
    offset_x: float
    offset_y: float
    x_ss: float
    """Σ(x − x̄)²"""
    slope: float
    """The slope of y on x, or 0 where x is constant."""
    residual_ss: float
    """The sum of squared residuals about the line of y on x."""

    @property
    def x_spread(self) -> Any:
        """√Σ(x − x̄)²"""
        return sqrt(self.x_ss)

    @property
    def y_spread(self) -> float:
        """√Σ(y − ȳ)²"""
        return math.hypot(self.slope * self.x_spread, math.sqrt(self.residual_ss))


EMPTY = Summary(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


@inlined
def _pool(a: Summary, b: Summary, weight: float, dx: float, dy: float) -> tuple[float, float, float]:
    """x_ss, slope and residual_ss of two clouds whose centroids are (dx, dy) apart. No sum has a negative term."""
    x_ss = a.x_ss + b.x_ss + weight * dx * dx
    slope = (a.x_ss * a.slope + b.x_ss * b.slope + weight * dx * dy) / x_ss if x_ss > 0 else 0.0
    turn_a, turn_b, gap = a.slope - slope, b.slope - slope, dy - slope * dx
    between = a.x_ss * turn_a * turn_a + b.x_ss * turn_b * turn_b + weight * gap * gap
    return x_ss, slope, a.residual_ss + b.residual_ss + between


@inlined
def merge(a: Summary, b: Summary) -> Summary:
    if a.n == 0:
        return b
    if b.n == 0:
        return a
    return merge_filled(a, b)


@inlined
def merge_filled(a: Summary, b: Summary) -> Summary:
    """Of two clouds that both have points."""
    n = a.n + b.n
    share = b.n / n
    dx = (b.origin_x - a.origin_x) + (b.offset_x - a.offset_x)
    dy = (b.origin_y - a.origin_y) + (b.offset_y - a.offset_y)
    x_ss, slope, residual_ss = _pool(a, b, a.n * share, dx, dy)
    offset_x, offset_y = a.offset_x + share * dx, a.offset_y + share * dy
    return Summary(n, a.origin_x, a.origin_y, offset_x, offset_y, x_ss, slope, residual_ss)


@kernel
def about(cloud: Summary, x: float, y: float) -> Summary:
    """The sums of squares about (x, y): a merge with a point of infinite weight there."""
    dx, dy = (cloud.origin_x - x) + cloud.offset_x, (cloud.origin_y - y) + cloud.offset_y
    x_ss, slope, residual_ss = _pool(cloud, EMPTY, cloud.n, dx, dy)
    return Summary(cloud.n, x, y, 0.0, 0.0, x_ss, slope, residual_ss)


@kernel
def _summarise_block(x: Floats, y: Floats, weights: Floats | None, start: int, stop: int) -> Summary:
    if weights is not None:  # The origin must be a row that counts, or a constant column would not come out constant.
        while weights[start] == 0:
            start += 1
            if start == stop:
                return EMPTY
    # Unsigned indexes spare the test for a negative one, which would stop vectorisation.
    rows = range(np.uint64(start), np.uint64(stop))
    origin_x, origin_y = x[start], y[start]
    n = sum_x = sum_y = 0.0
    for i in rows:
        weight = 1.0 if weights is None else weights[i]
        n = accumulate(n, weight)
        sum_x = accumulate(sum_x, weight * (x[i] - origin_x))
        sum_y = accumulate(sum_y, weight * (y[i] - origin_y))
    offset_x, offset_y = sum_x / n, sum_y / n

    x_ss = cross = 0.0
    for i in rows:
        weight = 1.0 if weights is None else weights[i]
        u, v = (x[i] - origin_x) - offset_x, (y[i] - origin_y) - offset_y
        x_ss = accumulate(x_ss, weight * u * u)
        cross = accumulate(cross, weight * u * v)
    slope = cross / x_ss if x_ss > 0 else 0.0

    residual_ss = 0.0
    for i in rows:
        weight = 1.0 if weights is None else weights[i]
        residual = ((y[i] - origin_y) - offset_y) - slope * ((x[i] - origin_x) - offset_x)
        residual_ss = accumulate(residual_ss, weight * residual * residual)
    return Summary(n, origin_x, origin_y, offset_x, offset_y, x_ss, slope, residual_ss)


@kernel
def summarise_rows(x: Floats, y: Floats, weights: Floats | None) -> Summary:
    """One pass over memory. A value that is not finite ends it early, with a residual_ss that is not."""
    total = EMPTY
    for start in range(0, len(x), BLOCK_ROWS):
        total = merge(total, _summarise_block(x, y, weights, start, min(start + BLOCK_ROWS, len(x))))
        if not math.isfinite(total.residual_ss):
            break
    return total


def merge_all(parts: Iterable[Summary]) -> Summary:
    return reduce(merge, parts)


def summarise(sample: Sample) -> tuple[Sample, Summary]:
    """The sample's complete rows, and their summary."""
    if known := sample.memo.get("summary"):
        return known[0] or sample, known[1]
    summary = merge_all(map_chunks(lambda rows: summarise_rows(*sample.chunk(rows)), len(sample.x)))
    if not math.isfinite(summary.residual_ss) and not sample.provenance.is_complete:
        sample.memo["summary"] = found = summarise(sample.complete())
        return found
    if summary.n:
        _check_spread(sample, "x", summary.x_spread / math.sqrt(summary.n))
        _check_spread(sample, "y", summary.y_spread / math.sqrt(summary.n))
    # None stands for the sample itself, since a circular reference would keep its memory until garbage collection.
    sample.memo["summary"] = None, summary
    return sample, summary


def _check_spread(sample: Sample, axis: str, sd: float) -> None:
    if not SMALLEST_SPREAD <= sd <= LARGEST_SPREAD:
        # Squares that underflow look like a constant column, so look at the values themselves.
        values = sample.columns[axis]
        if (low := values.min()) != (high := values.max()):
            raise NoLine(
                f"{sample.describe(axis)} runs from {low:.3g} to {high:.3g}. Its spread is too "
                f"{'small' if sd < 1 else 'large'} to square in float64: rescale it, so that its standard "
                f"deviation is between {SMALLEST_SPREAD:g} and {LARGEST_SPREAD:g}.",
                "out of range",
            )
