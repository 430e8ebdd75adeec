"""The compiled loops that fit many clouds, or one. Each takes the rows, and where each cloud's rows start and stop.

They fill a table with a row for each cloud: the five fields of its `Line`, then the slope's two rank limits, and
how far Kendall's sum is from 0 at each.
"""

import math

import numpy as np
from numpy.typing import NDArray

from obliq.arrays import Floats, Indexes
from obliq.core.solver import CONSTANT_X, ONE_PLACE, SOLVED, TOO_FEW
from obliq.kernels import formula, kernel
from obliq.methods.base import DEFERRED
from obliq.methods.median.pair_slopes import ABSOLUTE, SHIFTED, SIGNED, kendall_sum, list_pairs
from obliq.methods.median.point_medians import slopes_from
from obliq.methods.median.quickselect import median, median_in_place, select, total_count

ORIGIN_X, ORIGIN_Y, OFFSET_X, OFFSET_Y, SLOPE, LOW, HIGH, REACH = COLUMNS = range(8)


@formula
def middle_ranks(total: float, shift: float) -> tuple[float, float]:
    """There is no median if the second is not below `total`."""
    return (total - 1) // 2 + shift, total // 2 + shift


@formula
def limit_ranks(total: float, shift: float, n: float, ties: float, z: float) -> tuple[float, float]:
    """The ranks of the slope's limits for the normal quantile z. There are none if the second is not below `total`."""
    variance = max(n * (n - 1.0) * (2.0 * n + 5) - ties, 0.0) / 18
    outside = math.floor((total - z * math.sqrt(variance)) / 2 + 0.5)
    return outside - 1 + shift, total - outside + shift


@formula
def slope_and_limits(factor: float, first: float, second: float, low: float, high: float) -> tuple[float, float, float]:
    """Turn the values at the four ranks into true slopes. Adding 0 turns −0 into 0."""
    first, second, low, high = factor * first + 0.0, factor * second + 0.0, factor * low + 0.0, factor * high + 0.0
    return first / 2 + second / 2 if math.isfinite(second) else math.inf, min(low, high), max(low, high)


@kernel
def tie_term(x: Floats, counts: Floats) -> float:
    """What ties in the sorted x take from 18 times the variance of Kendall's sum."""
    term = size = 0.0
    for k in range(len(x)):
        size += counts[k] if len(counts) else 1.0
        if k + 1 == len(x) or x[k + 1] != x[k]:
            term, size = term + size * (size - 1) * (2 * size + 5), 0.0
    return term


@kernel
def _sort_points(x: Floats, y: Floats, counts: Floats) -> None:
    """Sort by x and then y. Insertion costs less than listing the pairs, and nothing for a series in order."""
    for k in range(1, len(x)):
        own_x, own_y, own_count, place = x[k], y[k], counts[k], k
        while place and (x[place - 1] > own_x or (x[place - 1] == own_x and y[place - 1] > own_y)):
            x[place], y[place], counts[place] = x[place - 1], y[place - 1], counts[place - 1]
            place -= 1
        x[place], y[place], counts[place] = own_x, own_y, own_count


@kernel
def _list_point_medians(x: Floats, y: Floats, counts: Floats, medians: Floats, weights: Floats) -> int:
    """List each point's median slope to the points with another x, and its count. Return how many there are."""
    slopes, partners, start, stop = np.empty(len(x)), np.empty(len(counts)), int(np.int64(0)), int(np.int64(0))
    if x[0] == x[-1]:
        return 0
    for row in range(len(x)):
        if row == stop:
            start = row
            while stop < len(x) and x[stop] == x[row]:
                stop += 1
        others = len(x) - (stop - start)
        slopes_from(x, y, row, start, stop, slopes)
        if len(counts):
            weights[row] = counts[row]
            for k in range(others):
                partners[k] = counts[k if k < start else k + stop - start]
        medians[row] = median_in_place(slopes[:others], partners[:others])
    return len(x)


@kernel
def _select_again(slopes: Floats, weights: Floats, total: float, split: int, below: float, rank: float) -> float:
    """An earlier selection has split the list, so only one side of it is searched."""
    if rank < below:
        return select(slopes[:split], weights[:split], below, rank)[0]
    return select(slopes[split:], weights[split:], total - below, rank - below)[0]


@kernel
def find_slopes(
    x: Floats,
    y: Floats,
    counts: Floats,
    starts: Indexes,
    stops: Indexes,
    kind: int,
    is_repeated: bool | None,
    z: float,
    most_rows: int,
    table: Floats,
    status: NDArray[np.int8],
) -> None:
    """List each cloud's slopes, and fill in its origin, its slope and, unless z is NaN, the slope's limits.

    `is_repeated` is True or None. Numba compiles no branch that a None rules out, which shortens the first run.
    """
    is_counted, room = len(counts) > 0, max(most_rows * (most_rows - 1) // 2, most_rows)
    all_x, all_y, all_counts = np.empty(most_rows), np.empty(most_rows), np.empty(most_rows)
    all_slopes, all_weights, pairs = (
        np.empty(room),
        np.empty(room * is_counted),
        np.empty(2 * room * is_counted, np.int32),
    )
    for cloud in range(len(starts)):
        start, rows = starts[cloud], stops[cloud] - starts[cloud]
        own_x, own_y, repeats, n, is_level = all_x[:rows], all_y[:rows], all_counts[:rows], 0.0, True
        for k in range(rows):
            own_x[k], own_y[k], repeats[k] = x[start + k], y[start + k], counts[start + k] if is_counted else 1.0
            n, is_level = n + repeats[k], is_level & (own_y[k] == own_y[0])
        if n < 2:
            status[cloud] = TOO_FEW
            continue
        _sort_points(own_x, own_y, repeats)
        table[cloud, ORIGIN_X], table[cloud, ORIGIN_Y], sign = own_x[rows // 2], own_y[rows // 2], 1.0
        if kind in (ABSOLUTE, SHIFTED) and kendall_sum(own_x, own_y, repeats) < 0:
            sign = -1.0
            for k in range(rows):
                own_y[k] = -own_y[k]
            _sort_points(own_x, own_y, repeats)

        if is_repeated is not None:
            size = _list_point_medians(own_x, own_y, repeats[: rows * is_counted], all_slopes, all_weights)
        else:
            size = list_pairs(own_x, own_y, kind, 1.0, all_slopes, pairs)
            for k in range(size * is_counted):
                all_weights[k] = repeats[pairs[2 * k]] * repeats[pairs[2 * k + 1]]
        slopes, weights = all_slopes[:size], all_weights[:size]
        total, shift = total_count(weights, size), 0.0
        for k in range(size if kind == SHIFTED else 0):
            shift += (slopes[k] < -1) * (weights[k] if is_counted else 1.0)
        first_rank, second_rank = middle_ranks(total, shift)
        if second_rank >= total:
            status[cloud] = DEFERRED if total else ONE_PLACE if is_level else CONSTANT_X
            continue

        first, following, split, below = select(slopes, weights, total, first_rank)
        second, low, high = following if second_rank > first_rank else first, math.nan, math.nan
        if not math.isnan(z):
            low_rank, high_rank = limit_ranks(total, shift, n, tie_term(own_x, repeats) if kind == SIGNED else 0.0, z)
            if high_rank < total:
                table[cloud, REACH] = high_rank - low_rank
                low = _select_again(slopes, weights, total, split, below, low_rank)
                high = _select_again(slopes, weights, total, split, below, high_rank)
        table[cloud, SLOPE], table[cloud, LOW], table[cloud, HIGH] = slope_and_limits(sign, first, second, low, high)
        status[cloud] = SOLVED


@kernel
def residuals_of(x: Floats, y: Floats, line: Floats) -> Floats:
    """The vertical distances of one cloud's points from the line in its row of the table."""
    residuals = np.empty(len(x))
    origin_x, origin_y, height, slope = line[ORIGIN_X], line[ORIGIN_Y], line[OFFSET_Y], line[SLOPE]
    for k in range(len(x)):
        residuals[k] = ((y[k] - origin_y) - height) - slope * (x[k] - origin_x)
    return residuals


@kernel
def find_offsets(x: Floats, y: Floats, counts: Floats, starts: Indexes, stops: Indexes, table: Floats) -> None:
    """Move each line that has a slope from its origin, so that its median residual is 0."""
    for cloud in range(len(starts)):
        start, stop, line = starts[cloud], stops[cloud], table[cloud]
        line[OFFSET_X] = line[OFFSET_Y] = 0.0
        if math.isinf(line[SLOPE]):
            runs = np.empty(stop - start)
            for k in range(len(runs)):
                runs[k] = x[start + k] - line[ORIGIN_X]
            line[OFFSET_X] = median(runs, counts[start:stop])
        elif not math.isnan(line[SLOPE]):
            line[OFFSET_Y] = median(residuals_of(x[start:stop], y[start:stop], line), counts[start:stop])
