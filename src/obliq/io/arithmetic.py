"""Whether a row holds the sums, means or other statistics of some rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from obliq.arrays import Floats, Mask

STATISTICS = ("total", "sd", "se", "variance", "cv", "count", "median", "min", "max", "range")
_POWERS = 10.0 ** np.arange(15)
_MOST_KEPT = 10_000
_FEWEST_IRREGULAR = 10
_quietly = np.errstate(all="ignore")


@dataclass(frozen=True)
class Totals:
    """Of each column of some rows. They add up, so that a long table need not be in memory."""

    count: Floats
    total: Floats
    squares: Floats
    """About the mean."""
    low: Floats
    high: Floats
    rows: tuple[Floats, ...]
    """For the median, while they are few."""

    @staticmethod
    @_quietly
    def of(rows: Floats) -> "Totals":
        add = np.nansum if (gaps := np.isnan(rows)).any() else np.add.reduce
        count, total = len(rows) - gaps.sum(axis=0), add(rows, axis=0)
        squares = add((rows - total / count) ** 2, axis=0)
        low, high = np.fmin.reduce(rows, initial=np.inf), np.fmax.reduce(rows, initial=-np.inf)
        return Totals(count, total, squares, low, high, (rows,) * (0 < len(rows) <= _MOST_KEPT))

    @_quietly
    def __add__(self, other: "Totals") -> "Totals":
        count, shift = self.count + other.count, self.total / self.count - other.total / other.count
        between = np.where(shift == shift, shift**2 * self.count * other.count / count, 0)
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        rows = self.rows + other.rows if count.max() <= _MOST_KEPT else ()
        return Totals(count, self.total + other.total, self.squares + other.squares + between, low, high, rows)

    @staticmethod
    @_quietly
    def stacked(parts: Sequence[tuple["Totals", Floats]]) -> "Totals":
        """Only the counts and sums, with a row for each part: some totals, and a few more rows."""
        count = np.array([most.count + (few == few).sum(axis=0) for most, few in parts])
        total = np.array([most.total + few.sum(axis=0, where=few == few) for most, few in parts])
        return Totals(count, total, unknown := np.full(count.shape, np.nan), unknown, unknown, ())

    @property
    def sd(self) -> Floats:
        return np.sqrt(self.squares / (self.count - 1))

    def readings(self, statistic: str) -> Iterator[tuple[Floats, Floats]]:
        """What the statistic may be, each with how far it moves when the values are rounded by 1."""
        n, mean = self.count, self.total / self.count
        if statistic == "total":
            yield from ((self.total, n**0.5), (mean, n**-0.5))
        elif statistic in ("sd", "se", "variance", "cv"):
            for sd in (self.sd, np.sqrt(self.squares / n)):
                factors = {"sd": [n / n], "se": [n**-0.5], "variance": [sd], "cv": [1 / mean, 100 / mean]}
                yield from ((sd * factor, 2 * abs(factor) * n**-0.5) for factor in factors[statistic])
        elif statistic == "median" and self.rows:
            columns = (column[~np.isnan(column)] for column in np.vstack(self.rows).T)
            yield np.array([np.median(column) if len(column) else np.nan for column in columns]), n / n
        elif statistic in (exact := {"count": n, "min": self.low, "max": self.high, "range": self.high - self.low}):
            yield exact[statistic], 0 * n


class Arithmetic:
    """Compares rows with totals, to the digits that a table's first rows show to be fitting."""

    @_quietly
    def __init__(self, first_rows: Floats) -> None:
        self._first_rows = first_rows
        self._spread = np.nan_to_num(Totals.of(first_rows[: max(2, len(first_rows) * 2 // 3)]).sd)
        self._step = np.fmin.reduce(_last_digit(first_rows), initial=1)

    @_quietly
    def agreeing(self, row: Floats, totals: Totals, statistics: Sequence[str]) -> Mask:
        """The columns that agree, if at least half of the row's numbers do, and two where it has as many.

        It also takes a stack of rows, each with its own totals.
        """
        # A spreadsheet works on the numbers before it rounds them for display.
        rounding = self._step * (self._step < 1) / 2
        slack, found = self._precision(row) / 2 + 1e-12 * abs(row), np.zeros(row.shape, bool)
        for statistic in statistics:
            for value, effect in totals.readings(statistic):
                found |= (abs(row - value) <= slack + rounding * effect) & (totals.count > 0)
        tried = (np.isfinite(row) & (totals.count > 0)).sum(axis=-1, keepdims=True)
        found &= found.sum(axis=-1, keepdims=True) >= np.maximum(np.minimum(2, tried), tried / 2)
        return found

    @_quietly
    def is_beyond_chance(self, row: Floats, totals: Totals, found: Mask) -> bool:
        """Whether a row is the sum or mean of the others in the columns `found`, more closely than a point would be."""
        if _is_unlikely_sum(row, totals, found):
            return True
        found = found & (totals.count >= _FEWEST_IRREGULAR) & [_is_irregular(column) for column in self._first_rows.T]
        is_outside = (row > totals.high + 2 * totals.sd) | (row < totals.low - 2 * totals.sd)
        chances = np.where(is_outside, 0, np.minimum(1, self._precision(row) / totals.sd))[found]
        # The columns of a table to be fitted are correlated, so two agreements count as their geometric mean.
        return bool(np.sqrt(np.sort(chances)[:2]).prod() < 0.02)

    @_quietly
    def chance(self, row: Floats, totals: Totals, agreeing: Mask) -> float:
        """Roughly, that a point would agree as well. It is high among small whole numbers, and falls far from them."""
        spread = np.fmax(self._spread, totals.sd)
        distance = (row - totals.total / totals.count) / spread
        chances = np.fmin(1, np.fmax(self._precision(row), self._step * (row % 1 == 0)) / spread)
        chances = np.sort((chances * np.exp(-np.nan_to_num(distance**2, posinf=0) / 8))[agreeing])[:2]
        return float(chances.prod() ** (1 / len(chances)))

    def _precision(self, row: Floats) -> Floats:
        """Its last digit, unless that is too coarse to tell a mean from a point: 40 may stand for 40.0."""
        coarsest = np.minimum(np.maximum(self._step, self._spread / 20), self._spread / 4)
        return np.minimum(_last_digit(row), coarsest)


def _last_digit(values: Floats) -> Floats:
    """A unit of the last decimal that is not 0. It depends on the value alone, and so not on the file's format."""
    scaled = values[..., None] * _POWERS
    is_whole = ~(abs(scaled - np.rint(scaled)) > 4e-16 * abs(scaled))
    return np.where(is_whole.any(axis=-1), 1 / _POWERS[is_whole.argmax(axis=-1)], 0)


def _is_unlikely_sum(row: Floats, totals: Totals, agreeing: Mask) -> bool:
    """A sum is measured in the largest step that divides all its terms. Standards of 10, 20, 30 and 40 make 10 steps,
    which a top standard often equals. Columns in exact proportion are one witness.
    """
    columns = np.flatnonzero(agreeing & (abs(row) > np.fmax(totals.high, -totals.low)) & (totals.count > 2))
    if len(columns) < 2 or not totals.rows:
        return False
    terms = np.nan_to_num(np.vstack(totals.rows)[:, columns])
    digit = np.fmax(_last_digit(terms).min(axis=0), 1e-12 * abs(row[columns]))
    units = np.rint(terms / digit).astype(np.int64)
    steps = np.unique(abs(units.sum(axis=0)) // np.maximum(1, np.gcd.reduce(units))).astype(float)
    return bool(len(steps) > 1 and steps[0] > 10 and steps[-2:].prod() >= 1000)


def _is_irregular(column: Floats) -> bool:
    """In a planned series, a few steps or ratios come again and again."""
    values = column[np.isfinite(column)][:_FEWEST_IRREGULAR]
    changes = np.diff(values), values[1:] / values[:-1]
    return all(len({f"{change:.3g}" for change in kind}) > 3 for kind in changes)
