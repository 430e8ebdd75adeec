"""Theil-Sen, Passing-Bablok and the repeated median."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from obliq.arrays import Floats, Indexes
from obliq.core.solver import SOLVED
from obliq.data.parts import Parts
from obliq.data.sample import Sample
from obliq.elementwise import larger, smaller
from obliq.errors import ObliqError
from obliq.kernels import kernel
from obliq.methods.base import Anchor, Estimate, parameter
from obliq.methods.median.clouds import CloudRows, columns_of, note_with_numbers
from obliq.methods.median.line import MedianLine, Ranker
from obliq.methods.median.pair_slopes import ABSOLUTE, REPEATED, SHIFTED, SIGNED, CountedPairs, ListedPairs, Ranked
from obliq.methods.median.point_medians import CountedMedians, ListedMedians
from obliq.methods.median.points import SortedPoints
from obliq.methods.median.quickselect import select
from obliq.methods.request import Request

MOST_ROWS_BOOTSTRAPPED_BY_DEFAULT = 1000
_GROSS_SCALE_RATIO = 3.0
_UNLIKE_SCALES = (
    "The spreads of x and y differ {:.3g}-fold, but the 1983 line assumes the same units. "
    "The equivariant line does not: use `equivariant=True`."
)


@dataclass(frozen=True)
class TheilSen(MedianLine):
    """The median of the slopes between all pairs of points: a y on x that outliers hardly move.

    It has no parameters. Pairs with the same x are left out, and the intercept is the median of y − slope·x.

    See Also
    --------
    PassingBablok : A median line that allows error in x too.
    RepeatedMedian : A median line that withstands more outliers.

    Notes
    -----
    It assumes that x is exact and that the points are independent. The errors in y may have any distribution, and up
    to 29 % of the points may be outliers. Error in x flattens the slope, as it does in least squares.

    The default interval, ``"robust"``, takes the variance of Kendall's sum from the points themselves, so it allows
    for uneven scatter, and for rounding. ``"rank"`` is Sen's published interval. It assumes the same scatter at every
    x, and gives no standard errors and no band.

    References
    ----------
    Sen, P. K. (1968). Estimates of the regression coefficient based on Kendall's tau. *Journal of the American
    Statistical Association* 63, 1379–1389.

    Examples
    --------
    One wild value leaves the line where it was.

    >>> import obliq
    >>> fit = obliq.fit([1, 2, 3, 4, 5, 6], [3, 5, 7, 9, 11, 60], obliq.TheilSen())
    >>> fit.slope, fit.intercept
    (2.0, 1.0)
    """

    name = "theil-sen"
    assumes = "x is exact; up to 29 % of the points may be outliers"
    promises = ("units", "shift")
    kind = SIGNED

    def ranker(self, points: SortedPoints, listed: bool) -> Ranker:
        pairs = (ListedPairs if listed else CountedPairs)(points, SIGNED)
        return lambda counts: (pairs.ranked(counts), points.unit_slope)


@dataclass(frozen=True)
class PassingBablok(MedianLine):
    """A median of pairwise slopes that allows error in both variables.

    It is the usual line for comparing two methods of measurement. The intercept is the median of y − slope·x.

    Parameters
    ----------
    equivariant : bool, default False
        False gives the 1983 line: the median of the slopes other than −1, with its rank moved up by the number of
        slopes below −1. It needs x and y in the same units. True gives the median of the absolute slopes, which is
        free of units.

    See Also
    --------
    Deming : The line for normal errors with a known ratio.
    TheilSen : The median line for an exact x.

    Notes
    -----
    It assumes that the points are independent, and that the errors of x and y have distributions of one shape, with
    standard deviations in the ratio of the slope. Outliers are allowed. If Kendall's sum is negative, the line is
    fitted to (x, −y) and then negated.

    The default interval, ``"robust"``, allows for uneven scatter, such as a constant CV, and for rounding. ``"rank"``
    is the published interval. It allows for neither, and gives no standard errors and no band.

    References
    ----------
    Passing, H. and Bablok, W. (1983). A new biometrical procedure for testing the equality of measurements from two
    different analytical methods. *Journal of Clinical Chemistry and Clinical Biochemistry* 21, 709–720.

    Bablok, W., Passing, H., Bender, R. and Schneider, B. (1988). A general regression procedure for method
    transformation. *Journal of Clinical Chemistry and Clinical Biochemistry* 26, 783–790.

    Examples
    --------
    >>> import obliq
    >>> x, y = [3.0, 3.1, 4.8, 5.0, 5.5, 5.8, 6.6], [3.3, 2.9, 4.6, 5.2, 5.9, 5.6, 6.7]
    >>> fit = obliq.fit(x, y, obliq.PassingBablok())
    >>> round(fit.slope, 3), round(fit.intercept, 3)
    (1.02, -0.032)
    """

    equivariant: bool = parameter(False, "The form that is free of units.", kind=bool)

    name = "passing-bablok"
    assumes = "errors of any distribution, in the ratio of the slope; outliers are allowed"

    @property
    def promises(self) -> tuple[str, ...]:
        return ("units", "shift") if self.equivariant else ("shift",)

    def __post_init__(self) -> None:
        if self.equivariant not in (True, False):
            raise ObliqError(f"equivariant is {self.equivariant!r}. Give True or False.")

    @property
    def kind(self) -> int:
        return ABSOLUTE if self.equivariant else SHIFTED

    def ranker(self, points: SortedPoints, listed: bool) -> Ranker:
        pairs = ListedPairs if listed else CountedPairs
        rising, falling = pairs(points, self.kind), cache(lambda: pairs(points.reflected(), self.kind))

        def rank(counts: Floats | None) -> tuple[Ranked, float]:
            if rising.is_falling(counts):
                return falling().ranked(counts), -points.unit_slope
            return rising.ranked(counts), points.unit_slope

        return rank

    def notes(self, clouds: CloudRows, status: Any) -> dict[str, Any]:
        if self.equivariant:
            return {}
        _central_ranges(clouds.x, clouds.y, clouds.starts, clouds.stops, table := np.zeros((len(clouds.starts), 2)))
        ranges = columns_of(table, isinstance(status, np.ndarray))
        wide, narrow = larger(*ranges), smaller(*ranges)
        applies = (status == SOLVED) & (wide > _GROSS_SCALE_RATIO * narrow) & (narrow > 0)
        return note_with_numbers(applies, lambda wide, narrow: _UNLIKE_SCALES.format(wide / narrow), wide, narrow)


@kernel
def _central_ranges(x: Floats, y: Floats, starts: Indexes, stops: Indexes, table: Floats) -> None:
    """Find the range of the middle three quarters of each cloud's x and y, from at most 2,000 evenly spaced rows."""
    room = np.empty(2000)
    for cloud in range(len(starts)):
        rows = stops[cloud] - starts[cloud]
        step = 1 + rows // len(room)
        size = (rows + step - 1) // step
        for axis in range(2 if size else 0):
            column, values, no_counts = y if axis else x, room[:size], room[:0]
            for k in range(size):
                values[k] = column[starts[cloud] + k * step]
            high = select(values, no_counts, float(size), float(size - 1 - size // 8))[0]
            table[cloud, axis] = high - select(values, no_counts, float(size), float(size // 8))[0]


@dataclass(frozen=True)
class RepeatedMedian(MedianLine):
    """The median, over the points, of each one's median slope to the others.

    It has no parameters. Pairs with the same x are left out, and the intercept is the median of y − slope·x.

    See Also
    --------
    TheilSen : A median line that is more precise where outliers are few.

    Notes
    -----
    It assumes that x is exact and that the points are independent. Up to half of them may be outliers.

    Its only interval is ``"bootstrap"``. Past 1,000 rows that is slow, and is given only if it is asked for by name.

    References
    ----------
    Siegel, A. F. (1982). Robust regression using repeated medians. *Biometrika* 69, 242–244.

    Examples
    --------
    Three of these eight values are wild.

    >>> import obliq
    >>> fit = obliq.fit(range(8), [1, 3, 5, 7, 9, 40, 50, 60], obliq.RepeatedMedian(), interval=None)
    >>> fit.slope, fit.intercept
    (2.0, 1.0)
    """

    name = "repeated-median"
    assumes = "x is exact; up to half of the points may be outliers"
    promises = ("units", "shift")
    intervals = ("bootstrap",)
    kind = REPEATED

    def ranker(self, points: SortedPoints, listed: bool) -> Ranker:
        medians = (ListedMedians if listed else CountedMedians)(points)
        return lambda counts: (medians.ranked(counts), points.unit_slope)

    def estimate_rows(self, rows: Sample | Parts, anchor: Anchor, request: Request) -> Estimate:
        estimate = super().estimate_rows(rows, anchor, request)
        if request.interval == "auto" and len(estimate.sample.x) > MOST_ROWS_BOOTSTRAPPED_BY_DEFAULT:
            note = (
                f"Past {MOST_ROWS_BOOTSTRAPPED_BY_DEFAULT:,} rows the repeated median has no interval by default, "
                "because its bootstrap is slow. Ask for the bootstrap interval if you want one."
            )
            estimate = replace(estimate, defaults={None: True}, notes={note: True})
        return estimate
