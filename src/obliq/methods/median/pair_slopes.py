"""The slopes of all pairs, in order: listed for a few points, counted for many."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from obliq.arrays import Floats
from obliq.kernels import accumulate, kernel
from obliq.methods.median.inversions import earlier_at_least, random_slopes, slopes_between
from obliq.methods.median.minus_one import DECIMAL_TOLERANCE, near_minus_one
from obliq.methods.median.order import Rows, order_at
from obliq.methods.median.points import SortedPoints, pairs_within, run_starts
from obliq.methods.median.selection import FLATTEST, STEEPEST, Cut, Values

# Theil-Sen takes the pairs with two values of x. Passing-Bablok takes the others too, as +∞, but not identical
# points; its equivariant form takes absolute values, and the 1983 form drops −1 and shifts its ranks.
Kind = Literal["signed", "absolute", "shifted"]

# Fewer slopes than this are quicker to list than to narrow down.
FEWEST_NARROWED = 30_000
_MOST_LISTED, _MOST_SAMPLED = 12_000_000, 2_000_000
# In a bracket with this share of the slopes, they lie evenly enough to be guessed without a sample.
_EVEN_SHARE = 1e-4


class Ranked(NamedTuple):
    total: int
    shift: int
    """K: how far the 1983 line moves its ranks up."""
    at: Callable[[Sequence[int]], list[float]]
    """The slopes at these ranks, counted from 0, in the points' scaled units."""


class ListedPairs:
    """Every pair, sorted once. Each resample then only weights them."""

    def __init__(self, points: SortedPoints, kind: Kind) -> None:
        self.points, self.kind = points, kind

    def _list(self) -> tuple[Floats, Rows]:
        """The slopes in no order, and the rows of each one's two points."""
        points, kind = self.points, self.kind
        slopes = np.empty(math.comb(len(points.x), 2))
        rows = np.empty((2, len(slopes)), dtype=np.int32)
        minus_one = points.unit_slope if kind == "shifted" else 0.0
        count = _list_pairs(points.x, points.y, points.rows, kind != "signed", minus_one, slopes, rows)
        return np.abs(slopes[:count]) if kind == "absolute" else slopes[:count], rows

    def _shift(self, slopes: Floats) -> int:
        return int(slopes.searchsorted(-1 / self.points.unit_slope)) if self.kind == "shifted" else 0

    @cached_property
    def _pairs(self) -> tuple[Floats, Rows, Rows, int]:
        slopes, rows = self._list()
        order = np.argsort(slopes)
        return slopes[order], rows[0][order], rows[1][order], self._shift(slopes[order])

    def is_falling(self, counts: Floats | None) -> bool:
        x, y, rows, *_ = self.points
        return _kendall_sum(x, y, np.ones(len(x)) if counts is None else counts[rows]) < 0

    def ranked(self, counts: Floats | None) -> Ranked:
        if counts is None:
            listed = np.sort(self._list()[0])
            return Ranked(len(listed), self._shift(listed), lambda ranks: [listed.item(rank) for rank in ranks])
        slopes, first, second, below = self._pairs
        before = np.empty(len(slopes) + 1)
        _weigh_pairs(first, second, counts, before)
        return Ranked(
            int(before[-1]),
            int(before[below]),
            lambda ranks: [slopes.item(before.searchsorted(float(rank), "right") - 1) for rank in ranks],
        )


@kernel
def _list_pairs(x: Floats, y: Floats, rows: Rows, vertical: bool, unit: float, slopes: Floats, pairs: Rows) -> int:
    """With a `unit`, the true slope of a scaled slope of 1, drop the slopes of −1."""
    count = np.uint32(0)
    for i in range(len(x)):
        for j in range(i):
            dx, dy = x[i] - x[j], y[i] - y[j]
            slopes[count], pairs[0, count], pairs[1, count] = dy / dx, rows[i], rows[j]
            kept = dx > 0 or (vertical and dy > 0)
            if unit:
                size = (abs(x[i]) + abs(y[i]) * unit) + (abs(x[j]) + abs(y[j]) * unit)
                kept = kept and abs(dx + dy * unit) > DECIMAL_TOLERANCE * size
            count += np.uint32(kept)
    return int(count)


@kernel
def _weigh_pairs(first: Rows, second: Rows, counts: Floats, before: Floats) -> None:
    before[0] = total = 0.0
    for k in range(len(first)):
        total += counts[np.uint32(first[k])] * counts[np.uint32(second[k])]
        before[k + 1] = total


@kernel
def _kendall_sum(x: Floats, y: Floats, counts: Floats) -> float:
    total = 0.0
    for i in range(len(x)):
        if counts[i]:
            own = 0.0
            for j in range(i):
                own = accumulate(own, counts[j] * (x[j] < x[i]) * (1.0 * (y[j] < y[i]) - 1.0 * (y[j] > y[i])))
            total += counts[i] * own
    return total


class CountedPairs:
    """In expected time O(n log n) and memory O(n)."""

    def __init__(self, points: SortedPoints, kind: Kind) -> None:
        self.points, self.kind = points, kind

    def _taken(self, counts: Floats | None) -> SortedPoints:
        return self.points if counts is None else self.points.repeated(counts)

    def is_falling(self, counts: Floats | None) -> bool:
        slopes = _Slopes(self._taken(counts))
        rising = slopes.finite - slopes.cut(FLATTEST).below
        return 2 * rising < slopes.finite and slopes.cut(-FLATTEST).below > rising

    def ranked(self, counts: Floats | None) -> Ranked:
        points = self._taken(counts)
        slopes = _AbsoluteSlopes(points) if self.kind == "absolute" else _Slopes(points)
        if self.kind == "signed":
            return Ranked(slopes.finite, 0, slopes.at)
        total = math.comb(len(points.x), 2) - pairs_within(run_starts(points.x, points.y))
        if self.kind == "absolute":
            return Ranked(total, 0, slopes.at)

        near = near_minus_one(points)

        def at(ranks: Sequence[int]) -> list[float]:
            """Step over the dropped slopes that lie below each answer, until that passes no more."""
            skips: list[int] = []
            wanted = [near.count_up_to(-math.inf)] * len(ranks)
            while wanted != skips:
                skips = wanted
                found = slopes.at([rank + skip for rank, skip in zip(ranks, skips, strict=True)])
                wanted = [max(near.count_up_to(slope), skip) for slope, skip in zip(found, skips, strict=True)]
            return found

        return Ranked(total - near.dropped, near.kept_below, at)


class _Slopes(Values):
    """A pair's slope is below t just if the order at t has it the other way round from the order of x."""

    def __init__(self, points: SortedPoints) -> None:
        self.x, self.y, self.rows = points.x, points.y, len(points.x)
        self.finite = math.comb(self.rows, 2) - pairs_within(run_starts(self.x))

    def cut(self, value: float) -> Cut:
        order = order_at(self.x, self.y, value)
        return Cut(value, earlier_at_least(order, order, np.empty_like(order)), order)

    def ends(self) -> tuple[Cut, Cut]:
        in_order = np.arange(self.rows, dtype=np.int32)
        falling_x = in_order[::-1] if self.finite == math.comb(self.rows, 2) else order_at(self.x, -self.x, 0.0)
        return Cut(-STEEPEST, 0, in_order), Cut(STEEPEST, self.finite, falling_x.copy())

    def between(self, low: Cut, high: Cut, stride: float) -> Floats:
        return slopes_between(self.x, self.y, low.state, high.state, max(high.below - low.below, 0), stride)

    def listing(self, low: Cut, high: Cut) -> Floats | None:
        few = high.below - low.below <= max(min(8 * self.rows, _MOST_LISTED), FEWEST_NARROWED)
        return self.between(low, high, 1.0) if few else None

    def sample(self, low: Cut, high: Cut, exact: bool) -> Floats:
        count, size = high.below - low.below, max(min(self.rows, _MOST_SAMPLED), FEWEST_NARROWED // 4)
        if not exact and count < _EVEN_SHARE * self.finite and max(-low.value, high.value) < STEEPEST:
            return np.linspace(low.value, high.value, min(size, count // 1000 + 1000))
        if count == self.finite > self.rows**2 / 4 and len(slopes := self.of_any_pairs(size)):
            return slopes
        return self.between(low, high, max(count / size, 1.0))

    def of_any_pairs(self, size: int) -> Floats:
        return random_slopes(self.x, self.y, size)

    def at(self, ranks: Sequence[int]) -> list[float]:
        finite = sorted({rank for rank in ranks if rank < self.finite})
        found = self.select(*self.ends(), finite) if finite else {}
        return [found.get(rank, math.inf) for rank in ranks]


class _AbsoluteSlopes(_Slopes):
    """Each cut is two cuts of the signed slopes, at ±t."""

    def cut(self, value: float) -> Cut:
        below, above = map(super().cut, [-value, value])
        return Cut(value, above.below - below.below, (below, above))

    def ends(self) -> tuple[Cut, Cut]:
        level = super().cut(0.0)
        return Cut(0.0, 0, (level, level)), Cut(STEEPEST, self.finite, super().ends())

    def between(self, low: Cut, high: Cut, stride: float) -> Floats:
        signed, sides = super().between, [(high.state[0], low.state[0]), (low.state[1], high.state[1])]
        slopes: Floats = np.concatenate(self.each(lambda side: signed(side[0], side[1], stride), sides))
        np.abs(slopes, out=slopes)
        return slopes

    def of_any_pairs(self, size: int) -> Floats:
        return np.abs(super().of_any_pairs(size))
