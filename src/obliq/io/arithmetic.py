"""Whether a row holds the sums or means of other rows, and how easily that could be chance."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from obliq.arrays import Floats
from obliq.io.cells import Kind, Row, kind_of
from obliq.io.numbers import marks_shown

_MOST_COLUMNS = 20


@dataclass(frozen=True)
class Match:
    chance: float
    """Roughly, that a point would agree so closely."""
    is_sum: bool
    is_complete: bool
    """Whether every number of the row agrees."""


class Arithmetic:
    """The numbers of some rows, read leniently: a cell that is no number counts as missing."""

    def __init__(self, rows: Sequence[Row], numeric: Sequence[int]) -> None:
        self._rows, self.columns = rows, numeric[:_MOST_COLUMNS]

    @cached_property
    def decimal(self) -> str:
        cells = (row[column] for row in self._rows[-50:] for column in self.columns if column < len(row))
        return marks_shown(cells, "").decimal or "."

    @cached_property
    def values(self) -> Floats:
        return np.array([[value for value, _ in self._read(row)] for row in self._rows]).reshape(-1, len(self.columns))

    def _read(self, row: Row) -> list[tuple[float, float]]:
        return [_value_and_step(row[column] if column < len(row) else "", self.decimal) for column in self.columns]

    def match(self, index: int, others: Sequence[int], *, any_statistic: bool = False) -> Match | None:
        """Against the sums and means of the rows `others`, or against their spreads and the like as well."""
        columns = [column[np.isfinite(column)] for column in self.values[list(others)].T]
        return self.match_columns(index, [Figures.of(column, any_statistic) for column in columns])

    def are_proportional(self, indexes: Sequence[int]) -> bool:
        """Then what one column does by chance, they all do."""
        rows = self.values[list(indexes)]
        with np.errstate(all="ignore"):
            return bool(np.allclose(rows * rows[-1, 0], rows[-1] * rows[:, :1], rtol=1e-9, atol=0))

    def match_columns(self, index: int, columns: Iterable["Figures | None"]) -> Match | None:
        cells = [(*cell, figures) for cell, figures in zip(self._read(self._rows[index]), columns, strict=True)]
        tried = [figures.match(value, step) for value, step, figures in cells if figures and math.isfinite(value)]
        found = sorted(filter(None, tried))
        if not found or len(found) < min(2, len(tried)) or 2 * len(found) < len(tried):
            return None
        # The columns of a table to be fitted are correlated, so a second agreement counts for half, and a third not.
        chance = found[0][0] * math.sqrt(found[1][0] if len(found) > 1 else 1)
        return Match(chance, all(is_sum for _, is_sum in found), len(found) == len(tried) > 1)


@dataclass(frozen=True)
class Figures:
    """Of one column."""

    count: int
    total: float
    spread: float
    others: tuple[float, ...] = ()

    @staticmethod
    def of(values: Floats, any_statistic: bool) -> "Figures | None":
        if len(values) < 2:
            return None
        with np.errstate(all="ignore"):
            spread, total = values.std(ddof=1), values.sum()
            others = [np.median(values), values.min(), values.max(), len(values)] if any_statistic else []
            others += [spread, values.std(), spread**2, spread / math.sqrt(len(values))] * any_statistic
        return Figures(len(values), float(total), float(spread), tuple(map(float, others)))

    def match(self, value: float, step: float) -> tuple[float, bool] | None:
        """The chance of the agreement, and whether it is with the sum. `step` is a unit of the last digit."""
        mean, slack = self.total / self.count, step / 2 + 1e-12 * abs(value)
        # A spreadsheet adds the numbers before it rounds them for display.
        sum_slack = slack * (1 + math.sqrt(self.count) * (step < 1))
        if self.total and abs(value - self.total) <= sum_slack:
            return min(1, 2 * sum_slack / max(self.spread, abs(self.total - mean), sum_slack)), True
        if any(abs(value - figure) <= slack for figure in (mean, *self.others)):
            # A designed point such as 2.500 lies on a coarser grid than its digits suggest.
            grid = next((coarse for coarse in (1, 0.1, 0.01) if round(value / coarse, 9).is_integer()), 0)
            return min(1, max(2 * slack, grid) / max(self.spread, slack)), False
        return None


def _value_and_step(cell: str, decimal: str) -> tuple[float, float]:
    if kind_of(cell) is not Kind.NUMBER:
        return math.nan, math.nan
    plain = re.sub(rf"[^0-9eE+\-{decimal}]", "", re.sub("[−–]", "-", cell)).replace(",", ".").lower()
    digits, _, exponent = plain.partition("e")
    try:
        return float(plain), max(float(f"1e{int(exponent or 0) - len(digits.partition('.')[2])}"), 1e-300)
    except ValueError:
        return math.nan, math.nan
