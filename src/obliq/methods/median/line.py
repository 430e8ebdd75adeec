"""What the median lines have in common: from ranked slopes to a line."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from obliq.arrays import Floats
from obliq.core.line import Line
from obliq.core.summary import summarise
from obliq.data.sample import Sample
from obliq.errors import NoLine, ObliqError
from obliq.methods.base import Anchor, Changes, Estimate, Method, require_points
from obliq.methods.median.pair_slopes import Ranked
from obliq.methods.median.points import SortedPoints

MOST_POINTS = 50_000_000
# Up to these sizes listing every pair is the quicker way: for one fit, and for many resamples.
LISTED_ONCE, LISTED_FOR_RESAMPLES = 350, 1200

# From counts of the rows (None for once each) to the ranked slopes, and the factor that makes them true slopes.
Ranker = Callable[[Floats | None], tuple[Ranked, float]]


@dataclass(frozen=True)
class MedianLine(Method):
    intervals: ClassVar[tuple[str, ...]] = ("rank", "bootstrap")

    @abstractmethod
    def ranker(self, points: SortedPoints, listed: bool) -> Ranker: ...

    @property
    def has_published_intercept_limits(self) -> bool:
        return False

    def notes(self, sample: Sample) -> tuple[str, ...]:
        return ()

    def estimate(self, sample: Sample, anchor: Anchor) -> tuple[Sample, Estimate]:
        return self.estimate_for(sample, anchor, None, 0.95)

    def estimate_for(
        self, sample: Sample, anchor: Anchor, interval: str | None, level: float
    ) -> tuple[Sample, Estimate]:
        if anchor is not None:
            raise ObliqError(f"{self.name} cannot be anchored. Leave out through, or use deming or y-on-x.")
        sample, cloud = summarise(sample)
        require_points(n := int(cloud.n), sample.n_dropped, None, sample.n_omitted)
        if n > MOST_POINTS:
            raise ObliqError(f"{self.name} takes up to {MOST_POINTS:,} points, not {n:,}. Use a moment line.")
        points, rows = SortedPoints.of(sample), len(sample.x)
        listed = rows <= LISTED_ONCE or (rows <= LISTED_FOR_RESAMPLES and n > 20 * rows)
        ranked, factor = self.ranker(points, listed)(sample.counts)
        middle = _middle_ranks(ranked)
        if middle is None:
            raise self._refusal(ranked, sample)
        limits = self._limit_ranks(ranked, sample, points, level) if interval in ("auto", "rank") else None
        first, second, *ends = (factor * slope + 0.0 for slope in ranked.at([*middle, *(limits or ())]))
        slope = first / 2 + second / 2 if math.isfinite(second) else math.inf

        origin_x, origin_y = sample.x.item(row := points.rows[rows // 2]), sample.y.item(row)
        if math.isinf(slope):
            line = Line(origin_x, origin_y, float(median(sample.x - origin_x, sample.counts)), 0.0, slope)
        else:
            height = median((sample.y - origin_y) - slope * (sample.x - origin_x), sample.counts)
            line = Line(origin_x, origin_y, 0.0, float(height), slope)
        return sample, MedianEstimate(
            line=line,
            n=n,
            anchor=None,
            notes=self.notes(sample),
            method=self,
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

        n = len(sample.x) if sample.counts is None else int(sample.counts.sum())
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


def order_statistics(values: Floats, counts: Floats | None, ranks: tuple[int, int]) -> tuple[Floats, Floats]:
    """Along the last axis, with ranks counted from 0."""
    if counts is None:
        ordered = np.sort(values).T
        return ordered[ranks[0]], ordered[ranks[1]]
    order = np.argsort(values)
    through = np.cumsum(np.take_along_axis(counts, order, -1), axis=-1)
    rows = (np.take_along_axis(order, (through > rank).argmax(axis=-1, keepdims=True), -1) for rank in ranks)
    first, second = (np.take_along_axis(values, row, -1)[..., 0] for row in rows)
    return first, second


def median(values: Floats, counts: Floats | None) -> Floats:
    """Along the last axis. Every row of counts has the same sum."""
    n = values.shape[-1] if counts is None else int(counts.sum(axis=-1).max())
    first, second = order_statistics(values, counts, ((n - 1) // 2, n // 2))
    return (first + second) / 2


@dataclass(frozen=True, eq=False, kw_only=True)
class MedianEstimate(Estimate):
    method: MedianLine
    points: SortedPoints
    slope_limits: tuple[float, float] | None
    """Of the rank interval, if it was asked for and its ranks are on the list."""

    @cached_property
    def _ranker(self) -> Ranker:
        return self.method.ranker(self.points, len(self.points.x) <= LISTED_FOR_RESAMPLES)

    def refit(self, sample: Sample, counts: Floats) -> Changes:
        slopes = np.full(len(counts), np.nan)
        for k, row in enumerate(counts):
            ranked, factor = self._ranker(row)
            if (middle := _middle_ranks(ranked)) is not None:
                slopes[k] = factor * sum(ranked.at(middle)) / 2
        finite = np.where(np.isfinite(slopes), slopes, 0.0)
        heights = median(self.line.rise_to(sample.y) - finite[:, None] * self.line.run_to(sample.x), counts)
        return Changes(slopes - self.line.slope, heights)
