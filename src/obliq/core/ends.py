"""The outermost points of a cloud, in a form that merges.

The *ends* of a cloud are a 4 × 3 array, with a row for each of the lowest x, the highest x, the lowest y and the
highest y. A row holds that value, the point's other coordinate, and the next value in. The highest are negated, so
that every end is a minimum. Further axes, in front, stack the ends of many clouds.
"""

import math
from typing import Any

import numpy as np

from obliq.arrays import Floats, Indexes
from obliq.data.sample import Sample
from obliq.data.values import for_kernels
from obliq.kernels import kernel
from obliq.threads import map_chunks


def new_ends(count: int) -> Floats:
    return np.full((count, 4, 3), math.inf)


@kernel
def _admit(ends: Floats, k: int, end: int, value: float, other: float, following: float) -> None:
    if value < ends[k, end, 0]:
        ends[k, end, 2] = min(following, ends[k, end, 0])
        ends[k, end, 0], ends[k, end, 1] = value, other
    elif value < ends[k, end, 2]:
        ends[k, end, 2] = value


@kernel
def find_ends(x: Floats, y: Floats, counts: Floats | None, starts: Indexes, stops: Indexes, ends: Floats) -> None:
    for k in range(len(ends)):
        left = right = bottom = top = math.inf
        for i in range(np.uint64(starts[k]), np.uint64(stops[k])):
            if x[i] < left or -x[i] < right or y[i] < bottom or -y[i] < top:
                for end, (value, other) in enumerate(((x[i], y[i]), (-x[i], y[i]), (y[i], x[i]), (-y[i], x[i]))):
                    _admit(ends, k, end, value, other, value if counts is not None and counts[i] > 1 else math.inf)
                left, right, bottom, top = ends[k, 0, 2], ends[k, 1, 2], ends[k, 2, 2], ends[k, 3, 2]


@kernel
def merge_ends(parts: Floats, codes: Indexes, ends: Floats) -> None:
    for k in range(len(parts)):
        for end in range(4):
            _admit(ends, codes[k], end, parts[k, end, 0], parts[k, end, 1], parts[k, end, 2])


def ends_of(sample: Sample) -> Floats:
    def of_chunk(rows: slice) -> Floats:
        starts, stops = for_kernels(np.array([[rows.start], [rows.stop]]))
        find_ends(sample.x, sample.y, sample.counts, starts, stops, ends := new_ends(1))
        return ends

    parts = map_chunks(of_chunk, len(sample.x))
    for part in parts[1:]:
        merge_ends(part, for_kernels(np.zeros(1, np.int64)), parts[0])
    return np.asarray(parts[0][0])


def end_points(ends: Floats) -> list[tuple[Any, Any]]:
    value, other = _by_end(ends[..., 0].T), _by_end(ends[..., 1].T)
    return [(value[0], other[0]), (-value[1], other[1]), (other[2], value[2]), (other[3], -value[3])]


def ranges(ends: Floats, without: tuple[Any, Any] | None = None) -> tuple[Any, Any]:
    """Of x and of y, perhaps without one of the points."""
    values = ends[..., 0].T
    if without is not None:
        x, y = without
        values = np.where(values == np.array([x, -x, y, -y]), ends[..., 2].T, values)
    left, right, bottom, top = _by_end(values)
    return -right - left, -top - bottom


def _by_end(values: Floats) -> Any:
    """For one cloud, Python's own numbers, which overflow without a warning."""
    return values.tolist() if values.ndim == 1 else values
