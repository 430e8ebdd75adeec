"""Theil-Sen, Passing-Bablok and the repeated median."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from obliq.arrays import Floats
from obliq.data.parts import Parts
from obliq.data.sample import Sample
from obliq.errors import ObliqError
from obliq.methods.base import Anchor, Estimate, parameter
from obliq.methods.median.line import MedianLine, Ranker
from obliq.methods.median.pair_slopes import CountedPairs, Kind, ListedPairs, Ranked
from obliq.methods.median.point_medians import CountedMedians, ListedMedians
from obliq.methods.median.points import SortedPoints, run_starts
from obliq.methods.request import Request

MOST_ROWS_BOOTSTRAPPED_BY_DEFAULT = 1000
_GROSS_SCALE_RATIO = 3.0


@dataclass(frozen=True)
class TheilSen(MedianLine):
    """The median of the slopes between all pairs of points: a y on x that outliers hardly move."""

    name = "theil-sen"
    assumes = "x is exact; up to 29 % of the points may be outliers"
    promises = ("units", "shift")

    def ranker(self, points: SortedPoints, listed: bool) -> Ranker:
        pairs = (ListedPairs if listed else CountedPairs)(points, "signed")
        return lambda counts: (pairs.ranked(counts), points.unit_slope)

    def tie_term(self, sample: Sample, points: SortedPoints) -> float:
        if sample.counts is None and (points.x[1:] != points.x[:-1]).all():
            return 0.0
        starts = run_starts(points.x)
        sizes = np.diff(starts) if sample.counts is None else np.add.reduceat(sample.counts[points.rows], starts[:-1])
        return float((sizes * (sizes - 1.0) * (2.0 * sizes + 5)).sum())


@dataclass(frozen=True)
class PassingBablok(MedianLine):
    """A median of pairwise slopes that allows error in both variables.

    The 1983 line needs x and y in the same units. `equivariant=True` gives the median of the absolute slopes,
    which is free of units.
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
    def has_published_intercept_limits(self) -> bool:
        return not self.equivariant

    def ranker(self, points: SortedPoints, listed: bool) -> Ranker:
        kind: Kind = "absolute" if self.equivariant else "shifted"
        pairs = ListedPairs if listed else CountedPairs
        rising, falling = pairs(points, kind), cache(lambda: pairs(points.reflected(), kind))

        def rank(counts: Floats | None) -> tuple[Ranked, float]:
            if rising.is_falling(counts):
                return falling().ranked(counts), -points.unit_slope
            return rising.ranked(counts), points.unit_slope

        return rank

    def notes(self, sample: Sample) -> tuple[str, ...]:
        some = (np.sort(values[:: 1 + len(values) // 2000]) for values in (sample.x, sample.y))
        smaller, larger = sorted(values.item(-1 - len(values) // 8) - values.item(len(values) // 8) for values in some)
        if self.equivariant or not larger > _GROSS_SCALE_RATIO * smaller > 0:
            return ()
        return (
            f"The spreads of x and y differ {larger / smaller:.3g}-fold, but the 1983 line assumes the same units. "
            "The equivariant line does not: use PassingBablok(equivariant=True), or --equivariant.",
        )


@dataclass(frozen=True)
class RepeatedMedian(MedianLine):
    """The median, over the points, of each one's median slope to the others."""

    name = "repeated-median"
    assumes = "x is exact; up to half of the points may be outliers"
    promises = ("units", "shift")
    intervals = ("bootstrap",)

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
