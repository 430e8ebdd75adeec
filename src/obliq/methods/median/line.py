"""What the median lines have in common: from ranked slopes to a line."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np

from obliq.arrays import Floats
from obliq.core.line import Line
from obliq.core.spread import Changes
from obliq.core.summary import summarise
from obliq.core.uncertainty import Uncertainty
from obliq.data.parts import Parts
from obliq.data.sample import Sample
from obliq.errors import NoLine, ObliqError
from obliq.methods.base import Anchor, Estimate, Method, require_points
from obliq.methods.median.pair_slopes import Ranked
from obliq.methods.median.points import SortedPoints, median
from obliq.methods.median.rank import rank_interval
from obliq.methods.request import Request

MOST_POINTS = 50_000_000
# Up to these sizes listing every pair is the quicker way: for one fit, and for many resamples.
LISTED_ONCE, LISTED_FOR_RESAMPLES = 350, 1200

# From counts of the rows (None for once each) to the ranked slopes, and the factor that makes them true slopes.
Ranker = Callable[[Floats | None], tuple[Ranked, float]]


@dataclass(frozen=True)
class MedianLine(Method):
    intervals: ClassVar[tuple[str, ...]] = ("rank", "bootstrap")
    takes_counts = is_from_ranks = True

    @abstractmethod
    def ranker(self, points: SortedPoints, listed: bool) -> Ranker: ...

    @property
    def has_published_intercept_limits(self) -> bool:
        return False

    def notes(self, sample: Sample) -> tuple[str, ...]:
        return ()

    def estimate(self, sample: Sample, anchor: Anchor) -> Estimate:
        return self.estimate_rows(sample, anchor, Request())

    def estimate_rows(self, rows: Sample | Parts, anchor: Anchor, request: Request) -> Estimate:
        """The limits of the rank interval are found with the median, since one search serves all three."""
        assert isinstance(rows, Sample)
        sample, cloud = summarise(rows)
        require_points(n := int(cloud.n), None, sample.provenance)
        if n > MOST_POINTS:
            raise ObliqError(f"{self.name} takes up to {MOST_POINTS:,} points, not {n:,}. Use a moment line.")
        points, n_rows = SortedPoints.of(sample), len(sample.x)
        listed = n_rows <= LISTED_ONCE or (n_rows <= LISTED_FOR_RESAMPLES and n > 20 * n_rows)
        ranked, factor = self.ranker(points, listed)(sample.counts)
        middle = _middle_ranks(ranked)
        if middle is None:
            raise self._refusal(ranked, sample)
        is_ranked = request.interval in ("auto", "rank") and "rank" in self.intervals
        limits = self._limit_ranks(ranked, sample, points, request.level) if is_ranked else None
        first, second, *ends = (factor * slope + 0.0 for slope in ranked.at([*middle, *(limits or ())]))
        slope = first / 2 + second / 2 if math.isfinite(second) else math.inf

        origin_x, origin_y = sample.x.item(row := points.rows[n_rows // 2]), sample.y.item(row)
        if math.isinf(slope):
            line = Line(origin_x, origin_y, float(median(sample.x - origin_x, sample.counts)), 0.0, slope)
        else:
            height = median((sample.y - origin_y) - slope * (sample.x - origin_x), sample.counts)
            line = Line(origin_x, origin_y, 0.0, float(height), slope)
        return MedianEstimate(
            self,
            sample,
            line,
            notes=dict.fromkeys(self.notes(sample), True),
            limits_level=request.level if is_ranked else None,
            points=points,
            slope_limits=(min(ends), max(ends)) if ends else None,
        )

    def tie_term(self, sample: Sample, points: SortedPoints) -> float:
        """What ties take from 18 times the variance of Kendall's sum."""
        return 0.0

    def _limit_ranks(
        self, ranked: Ranked, sample: Sample, points: SortedPoints, level: float
    ) -> tuple[int, int] | None:
        from scipy.special import ndtri

        n = sample.n
        variance = max(n * (n - 1) * (2 * n + 5) - self.tie_term(sample, points), 0) / 18
        outside = math.floor((ranked.total + ndtri((1 - level) / 2) * math.sqrt(variance)) / 2 + 0.5)
        low, high = outside - 1 + ranked.shift, ranked.total - outside + ranked.shift
        return (low, high) if outside >= 1 and high < ranked.total else None

    def _refusal(self, ranked: Ranked, sample: Sample) -> NoLine:
        if ranked.total:
            return NoLine(
                "Half of the slopes or more are below -1, so the shifted rank of the 1983 line falls off their list. "
                "Use PassingBablok(equivariant=True), or --equivariant."
            )
        message = f"{sample.describe('x')} is constant, so no pair of points has a slope. Check the column."
        return NoLine(message, "constant x" if np.ptp(sample.y) else "one place")


def _middle_ranks(ranked: Ranked) -> tuple[int, int] | None:
    first, second = (ranked.total - 1) // 2 + ranked.shift, ranked.total // 2 + ranked.shift
    return (first, second) if second < ranked.total else None


@dataclass(frozen=True, eq=False, kw_only=True)
class MedianEstimate(Estimate):
    method: MedianLine = field(kw_only=False)
    points: SortedPoints
    limits_level: float | None
    slope_limits: tuple[float, float] | None
    """Of the rank interval, if it was asked for and its ranks are on the list."""

    @cached_property
    def _ranker(self) -> Ranker:
        return self.method.ranker(self.points, len(self.points.x) <= LISTED_FOR_RESAMPLES)

    def own_interval(self, name: str, level: float) -> Uncertainty:
        if level != self.limits_level:
            return self.method.estimate_rows(self.sample, None, Request(name, level)).own_interval(name, level)
        return rank_interval(
            self.line, self.slope_limits, self.sample, level, self.method.has_published_intercept_limits
        )

    def refit(self, counts: Floats) -> Changes:
        sample, slopes = self.sample, np.full(len(counts), np.nan)
        for k, row in enumerate(counts):
            ranked, factor = self._ranker(row)
            if (middle := _middle_ranks(ranked)) is not None:
                slopes[k] = factor * sum(ranked.at(middle)) / 2
        finite = np.where(np.isfinite(slopes), slopes, 0.0)
        heights = median(self.line.rise_to(sample.y) - finite[:, None] * self.line.run_to(sample.x), counts)
        return Changes(slopes - self.line.slope, heights)
