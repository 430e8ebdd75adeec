"""Moving windows, at a cost that does not grow with their length.

A window is the rows from its start up to its stop. None is empty, and neither starts nor stops ever fall.
Cut the rows where the first window stops. Each window that starts before the cut is then a tail of the rows before it
and a head of those after it, and the next window makes the next cut. So each row joins one tail and one head.
Nothing is subtracted, and a row leaves no trace in the windows without it.
"""

import math

import numpy as np

from obliq.arrays import Floats, Indexes
from obliq.core.stack import load, point, store
from obliq.core.summary import EMPTY, merge, merge_filled
from obliq.kernels import inlined, kernel

# Rounding moves the difference of two times by less than this share of the larger. For dates it is under 1 µs.
TIME_ROUNDING = 2.0**-51
_LOOKED_AT, _STEADY = 4, 8


@kernel
def find_starts(times: Floats, edges: Indexes, span: float, stops: Indexes, starts: Indexes) -> None:
    """Of the windows (t − span, t], where t is the time before each stop. `edges` says where the groups start.

    A row that is one span back but for rounding is outside. The span must be longer than that rounding.
    """
    group = np.searchsorted(edges, stops[0] - 1, side="right") - 1
    first, steady = edges[group], 0
    start = first + np.searchsorted(times[first : stops[0]], times[stops[0] - 1] - span)
    for k in range(len(stops)):
        last = stops[k] - 1
        while edges[group + 1] <= last:
            group += 1
            start = edges[group]
        now = times[np.uint64(last)]
        reach = span - TIME_ROUNDING * max(abs(now), abs(now - span), span)
        if steady > _STEADY and now - times[start] >= reach > now - times[min(start + 1, last)]:
            start += 1  # With even times this branch is predicted, so no window waits for the one before.
        else:
            before, passed = start, _LOOKED_AT
            while passed == _LOOKED_AT:  # With uneven times, a branch for each row would often be mispredicted.
                passed = 0
                for ahead in range(_LOOKED_AT):
                    passed += now - times[np.uint64(min(start + ahead, last))] >= reach
                start += passed
            steady = (steady + 1) * (start == before + 1)
        starts[k] = start


@inlined
def _next_past(starts: Indexes, k: int, cut: int) -> int:
    while k < len(starts) and starts[np.uint64(k)] < cut:
        k += 1
    return k


@kernel
def summarise_windows(
    x: Floats, y: Floats, counts: Floats | None, starts: Indexes, stops: Indexes, stack: Floats
) -> None:
    heads, first = np.empty((len(EMPTY), len(stack))).T, 0
    while first < len(stack):
        low = high = stops[first]
        end, tail, head = _next_past(starts, first, low), EMPTY, EMPTY
        for k in range(end - 1, first - 1, -1):
            while low > starts[np.uint64(k)]:
                low -= 1
                tail = merge(tail, point(x, y, counts, low))
            store(stack, k, tail)
        for k in range(first, end):
            while high < stops[np.uint64(k)]:
                head = merge(head, point(x, y, counts, high))
                high += 1
            store(heads, k, head)
        first = end
    for k in range(len(stack)):
        tail, head = load(stack, k), load(heads, k)
        both = merge_filled(tail, head)  # Choosing afterwards lets the loop be vectorised.
        store(stack, k, head if tail.n == 0 else tail if head.n == 0 else both)


_Outermost = tuple[float, float, float, float]


@inlined
def _widened(ends: _Outermost, x: float, y: float) -> _Outermost:
    if math.isnan(x) or math.isnan(y):
        return ends
    return min(ends[0], x), min(ends[1], -x), min(ends[2], y), min(ends[3], -y)


@kernel
def find_window_ends(x: Floats, y: Floats, starts: Indexes, stops: Indexes, ends: Floats) -> None:
    """The outermost values alone: not their points' other coordinates, nor the next values in."""
    first = 0
    while first < len(ends):
        low = high = stops[first]
        end = _next_past(starts, first, low)
        tail = head = (math.inf, math.inf, math.inf, math.inf)
        for k in range(end - 1, first - 1, -1):
            while low > starts[k]:
                low -= 1
                tail = _widened(tail, x[low], y[low])
            ends[k, 0, 0], ends[k, 1, 0], ends[k, 2, 0], ends[k, 3, 0] = tail
        for k in range(first, end):
            while high < stops[k]:
                head = _widened(head, x[high], y[high])
                high += 1
            for side in range(4):
                ends[k, side, 0] = min(ends[k, side, 0], head[side])
        first = end
