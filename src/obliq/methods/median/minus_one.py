"""The pairs that the 1983 Passing-Bablok line drops, counted without listing them.

A slope is −1, as the decimals mean it, when |dx + dy| is within DECIMAL_TOLERANCE of the pair's four magnitudes:
when the two points' intervals x + y ± tolerance·(|x| + |y|) overlap.
"""

from typing import NamedTuple

import numpy as np

from obliq.arrays import Floats
from obliq.errors import ObliqError
from obliq.kernels import kernel
from obliq.methods.median.inversions import earlier_at_least, places_of
from obliq.methods.median.order import Rows, order_at
from obliq.methods.median.points import SortedPoints, pairs_within, run_starts

DECIMAL_TOLERANCE = 1e-14

# Points that all but coincide are dropped whatever their slope. Such a "stray" is listed if its slope is this far
# above −1; the rest count as lying below every slope that is kept and above −1.
_STRAY_GAP = 1e-3
_MOST_STEPS = 2_000_000_000
_MOST_STRAYS = 20_000_000


class NearMinusOne(NamedTuple):
    dropped: int
    kept_below: int
    strays: Floats
    """Their slopes, sorted, in scaled units."""
    dropped_before: Floats
    """The pairs dropped below each stray, and then all of them."""

    def count_up_to(self, slope: float) -> int:
        return int(self.dropped_before[np.searchsorted(self.strays, slope, "right")])


def near_minus_one(points: SortedPoints) -> NearMinusOne:
    x, y = points.x, points.y * points.unit_slope
    sums, reach = x + y, DECIMAL_TOLERANCE * (np.abs(x) + np.abs(y))
    starts = sums - reach
    order = order_at(starts, starts, 0.0)
    places, past = places_of(order), np.empty_like(order)
    past[order] = np.searchsorted(starts[order], (sums + reach)[order], "right")
    distinct = run_starts(points.x, points.y)
    dropped = int((past - places - 1).sum(dtype=np.int64)) - pairs_within(distinct)
    kept_below = earlier_at_least(places, past, np.empty_like(order))
    if not dropped:
        return NearMinusOne(0, kept_below, np.empty(0), np.zeros(1))

    rows = distinct[:-1]
    arguments = x[rows], y[rows], reach[rows], run_starts(x[rows])
    found = _find_strays(*arguments, np.empty((0, 2), dtype=np.int32))
    if not 0 <= found <= _MOST_STRAYS:
        raise ObliqError(
            "The values are so large beside their spread that rounding hides which slopes are -1. "
            "Subtract an origin from x and y, or use `equivariant=True`."
        )
    pairs = np.empty((found, 2), dtype=np.int32)
    _find_strays(*arguments, pairs)
    (first, second), repeats = rows[pairs.T], np.diff(distinct)[pairs].prod(axis=1, dtype=np.float64)
    with np.errstate(divide="ignore"):
        slopes = (points.y[second] - points.y[first]) / (x[second] - x[first])
    order = np.argsort(slopes).astype(np.int32)
    before = dropped - repeats.sum() + np.concatenate([[0], np.cumsum(repeats[order])])
    return NearMinusOne(dropped, kept_below, slopes[order], before)


@kernel
def _find_strays(x: Floats, y: Floats, reach: Floats, columns: Rows, pairs: Rows) -> int:
    """Count the strays among distinct points, and list as many as `pairs` holds. Return −1 if it takes too long.

    `columns` says where each run of equal x starts.
    """
    found = steps = 0
    for column in range(len(columns) - 1):
        for i in range(columns[column], columns[column + 1]):
            widest = 2.1 * reach[i]  # A stray's partner is so close that its reach is the same.
            for other in range(column, len(columns) - 1):
                j, stop = max(columns[other], i + 1), columns[other + 1]
                dx = x[columns[other]] - x[i]
                if dx * _STRAY_GAP > widest:
                    break
                last = stop
                while j < last:  # This finds the run's first point whose slope from i is at least the gap above −1.
                    middle = (j + last) // 2
                    j, last = (middle + 1, last) if dx + (y[middle] - y[i]) < dx * _STRAY_GAP else (j, middle)
                while j < stop and dx + (y[j] - y[i]) <= reach[i] + reach[j]:
                    if found < len(pairs):
                        pairs[found, 0], pairs[found, 1] = i, j
                    found, j = found + 1, j + 1
                steps += 1
            if steps > _MOST_STEPS or found > _MOST_STRAYS:
                return -1
    return found
