"""Points in the form that the median lines work on."""

import math
from typing import NamedTuple

import numpy as np

from obliq.arrays import Floats
from obliq.data.sample import Sample
from obliq.methods.median.order import Rows, order_at

_ROWS_SORTED_PLAINLY = 1000


class SortedPoints(NamedTuple):
    """In order of x, then of y, and divided by powers of 2 that bring typical values near 1."""

    x: Floats
    y: Floats
    rows: Rows
    """This is the row that each point had in the sample."""
    unit_x: float
    unit_y: float

    @classmethod
    def of(cls, sample: Sample) -> "SortedPoints":
        unit_x, unit_y = _unit(sample.x), _unit(sample.y)
        x, y = sample.x / unit_x, sample.y / unit_y
        rows = _lexical_order(x, y)
        return cls(x[rows], y[rows], rows, unit_x, unit_y)

    def reflected(self) -> "SortedPoints":
        order = order_within_ties(self.x)
        return self._replace(y=-self.y[order], rows=self.rows[order])

    def repeated(self, counts: Floats) -> "SortedPoints":
        """`counts` follows the sample's rows."""
        order = np.repeat(np.arange(len(self.x)), counts[self.rows].astype(np.intp))
        return self._replace(x=self.x[order], y=self.y[order], rows=self.rows[order])

    @property
    def unit_slope(self) -> float:
        return self.unit_y / self.unit_x


def run_starts(*columns: Floats) -> Rows:
    """Where each run of equal rows starts, and then the number of rows."""
    changes = np.ones(len(columns[0]) + 1, dtype=bool)
    changes[1:-1] = np.logical_or.reduce([column[1:] != column[:-1] for column in columns])
    return np.flatnonzero(changes).astype(np.int32)


def pairs_within(starts: Rows) -> int:
    sizes = np.diff(starts).astype(np.int64)
    return int((sizes * (sizes - 1)).sum()) // 2


def order_within_ties(x: Floats) -> Rows:
    """The order that reverses each run of equal x."""
    starts = run_starts(x)
    order: Rows = np.repeat(starts[:-1] + starts[1:] - 1, np.diff(starts)) - np.arange(len(x), dtype=np.int32)
    return order


def _lexical_order(x: Floats, y: Floats) -> Rows:
    if len(x) <= _ROWS_SORTED_PLAINLY:
        return np.lexsort((y, x)).astype(np.int32)
    by_y = order_at(y, y, 0.0)
    ordered = x[by_y]
    return by_y[order_at(ordered, ordered, 0.0)]


def _unit(values: Floats) -> float:
    sizes = np.abs(values[:: 1 + len(values) // 256])
    sizes.sort()
    return math.ldexp(1.0, math.frexp(sizes[len(sizes) // 2] or np.abs(values).max() or 1.0)[1])
