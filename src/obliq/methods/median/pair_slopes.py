"""The slopes of all pairs, in order: listed for a few points, counted for many."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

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
# The repeated median ranks one median for each point.
SIGNED, ABSOLUTE, SHIFTED, REPEATED = range(4)

# Fewer slopes than this are quicker to list than to narrow down.
FEWEST_NARROWED = 30_000
_MOST_LISTED, _MOST_SAMPLED = 12_000_000, 2_000_000
# In a bracket with this share of the slopes, they lie evenly enough to be guessed without a sample.
_EVEN_SHARE = 1e-4


class Ranked(NamedTuple):
    total: int
    shift: int
    """The 1983 line moves its ranks up by this many, which its paper calls K."""
    at: Callable[[Sequence[int]], list[float]]
    """The slopes at these ranks, counted from 0, in the points' scaled units."""


class ListedPairs:
    """Every pair, sorted once. Each resample then only weights them."""

    def __init__(self, points: SortedPoints, kind: int) -> None:
        self.points, self.kind = points, kind

    @cached_property
    def _pairs(self) -> tuple[Floats, Rows, Rows, int]:
        """The sorted slopes, the rows of each one's two points, and how many of them shift the ranks."""
        points, room = self.points, math.comb(len(self.points.x), 2)
        slopes, pairs = np.empty(room), np.empty(2 * room, dtype=np.int32)
        order = np.argsort(slopes[: list_pairs(points.x, points.y, self.kind, points.unit_slope, slopes, pairs)])
        below = int(slopes[order].searchsorted(-1 / points.unit_slope)) if self.kind == SHIFTED else 0
        return slopes[order], points.rows[pairs[::2][order]], points.rows[pairs[1::2][order]], below

    def is_falling(self, counts: Floats | None) -> bool:
        x, y, rows, *_ = self.points
        return kendall_sum(x, y, np.ones(len(x)) if counts is None else counts[rows]) < 0

    def ranked(self, counts: Floats | None) -> Ranked:
        assert counts is not None
        slopes, first, second, below = self._pairs
        before = np.empty(len(slopes) + 1)
        _weigh_pairs(first, second, counts, before)
        return Ranked(
            int(before[-1]),
            int(before[below]),
            lambda ranks: [slopes.item(before.searchsorted(float(rank), "right") - 1) for rank in ranks],
        )


@kernel
def list_pairs(x: Floats, y: Floats, kind: int, unit: float, slopes: Floats, pairs: Rows) -> int:
    """List the slopes that this kind of line ranks, and return their number. The points are sorted.

    `unit` is the true slope of a scaled slope of 1. Unless `pairs` is empty, it gets each slope's two points in turn.
    """
    count, one = np.uint64(0), np.uint64(1)
    for i in range(one, np.uint64(len(x))):
        own_x, own_y, first = x[i], y[i], count
        for j in range(i):  # The divisions have a loop of their own, so that it is vectorised.
            slope = (own_y - y[j]) / (own_x - x[j])
            slopes[first + np.uint64(j)] = abs(slope) if kind == ABSOLUTE else slope
        if kind != SHIFTED and own_x > x[i - one] and not len(pairs):
            count += np.uint64(i)
            continue
        for j in range(i):
            dx, dy = own_x - x[j], own_y - y[j]
            slopes[count] = slopes[first + np.uint64(j)]
            if len(pairs):
                pairs[count + count], pairs[count + count + one] = i, j
            kept = (dx > 0) | ((kind != SIGNED) & (dy > 0))
            if kind == SHIFTED:
                size = (abs(own_x) + abs(own_y) * unit) + (abs(x[j]) + abs(y[j]) * unit)
                kept &= abs(dx + dy * unit) > DECIMAL_TOLERANCE * size
            count += np.uint64(kept)
    return int(np.int64(count))


@kernel
def _weigh_pairs(first: Rows, second: Rows, counts: Floats, before: Floats) -> None:
    before[0] = total = 0.0
    for k in range(len(first)):
        total += counts[np.uint32(first[k])] * counts[np.uint32(second[k])]
        before[k + 1] = total


@kernel
def kendall_sum(x: Floats, y: Floats, counts: Floats) -> float:
    total = 0.0
    for i in range(len(x)):
        if counts[i]:
            own = 0.0
            for j in range(i):
                own = accumulate(own, counts[j] * (x[j] < x[i]) * (1.0 * (y[j] < y[i]) - 1.0 * (y[j] > y[i])))
            total += counts[i] * own
    return total


class CountedPairs:
    """The pairs are counted and never all listed, in expected time O(n log n) and memory O(n)."""

    def __init__(self, points: SortedPoints, kind: int) -> None:
        self.points, self.kind = points, kind

    def _taken(self, counts: Floats | None) -> SortedPoints:
        return self.points if counts is None else self.points.repeated(counts)

    def is_falling(self, counts: Floats | None) -> bool:
        slopes = _Slopes(self._taken(counts))
        rising = slopes.finite - slopes.cut(FLATTEST).below
        return 2 * rising < slopes.finite and slopes.cut(-FLATTEST).below > rising

    def ranked(self, counts: Floats | None) -> Ranked:
        points = self._taken(counts)
        slopes = _AbsoluteSlopes(points) if self.kind == ABSOLUTE else _Slopes(points)
        if self.kind == SIGNED:
            return Ranked(slopes.finite, 0, slopes.at)
        total = math.comb(len(points.x), 2) - pairs_within(run_starts(points.x, points.y))
        if self.kind == ABSOLUTE:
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
