"""How far the true y of a new object scatters about the scatter model's line, where that depends on the level.

Under the model, each residual over its own standard deviation scatters alike at every x, whatever the errors. So any
shape that `ReadingScatter` finds in those is the real scatter's, and the change of variance is given to it.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats
from obliq.core.line import Line
from obliq.core.summary import merge_all, summarise_rows
from obliq.data.values import for_kernels
from obliq.methods.moment.readings import RangeSums, ReadingScatter, ranges_of, sum_ranges

Rows = tuple[Floats, Floats, Floats, Floats | None]
"""Some rows' x, residuals, standard deviations of those, and counts."""
# So many rows' arrays take little memory beside those of a large fit.
_ROWS_AT_ONCE = 1 << 15


class LevelScatter(NamedTuple):
    """It holds no rows."""

    scatter: float
    shape: ReadingScatter
    precisions: RangeSums
    """As for residuals, but of the reciprocal of each one's standard deviation, in `unit`."""
    mean_precision: float
    unit: float

    @classmethod
    def of(
        cls, scatter: float, rows_at: Callable[[slice], Rows], length: int, unit: float, worth: Any
    ) -> "LevelScatter | None":
        """The residuals and their standard deviations are in `unit`. None if they can show no shape."""

        @lru_cache(1)
        @np.errstate(all="ignore")
        def standardised(start: int) -> Rows:
            x, residuals, sd, counts = rows_at(slice(start, start + _ROWS_AT_ONCE))
            return x, for_kernels(residuals / sd), for_kernels(1 / sd), counts

        starts = range(0, length, _ROWS_AT_ONCE)
        cloud = merge_all(summarise_rows(x, standard, counts) for x, standard, _, counts in map(standardised, starts))
        if cloud.n < 6 or not (cloud.x_ss > 0 and 0 < cloud.residual_ss < math.inf):
            return None
        ranges, sums, mean = ranges_of(cloud, cloud), np.zeros((2, 9)), 0.0
        level = cloud._replace(origin_y=0.0, offset_y=0.0, slope=0.0, residual_ss=cloud.n)
        for x, standard, precisions, counts in map(standardised, starts):
            sums += sum_ranges(x, standard, counts, cloud, ranges), sum_ranges(x, precisions, counts, level, ranges)
            mean += float(precisions @ (precisions if counts is None else precisions * counts)) / cloud.n
        of_residuals, of_precisions = sums.tolist()
        return cls(
            scatter, ReadingScatter(cloud, cloud, cloud.n - 2, 0.0, of_residuals, worth), of_precisions, mean, unit
        )

    def sd_at(self, line: Line | None, x: Any) -> Any:
        cloud = self.shape.cloud
        own = Line(cloud.origin_x, 0.0, cloud.offset_x, 0.0, 0.0)
        if np.all((sd := self.shape.sd_at(own, x) / self.shape._replace(sums=None).sd_at(own, x)) == 1):
            return self.scatter
        # A typical residual's standard deviation is taken as straight in x, through those of the three ranges.
        ends = np.reshape(self.precisions[:-1], (2, 4))
        table = np.vstack([ends, (cloud.n, 0, 0, cloud.n * self.mean_precision) - ends.sum(axis=0)])
        count, runs, _, precisions = table[(table[:, 0] > 0) & (table[:, 3] > 0)].T
        runs, typical = runs / count, np.sqrt(count / precisions)
        middle, mean = np.average([runs, typical], axis=1, weights=count)
        growth = (count * (runs - middle)) @ typical / ((count * (runs - middle)) @ (runs - middle) or 1.0)
        typical = np.maximum(mean + growth * (own.run_to(x) - middle), typical.min())
        even = (self.scatter / self.unit) ** 2
        return self.unit * np.sqrt(np.maximum(even + (sd * sd - 1) * typical**2, even * np.minimum(sd * sd, 1.0)))
