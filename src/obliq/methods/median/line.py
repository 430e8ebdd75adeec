"""What the median lines have in common: from ranked slopes to a line, or to a batch of lines."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from obliq.arrays import Floats
from obliq.core.line import Line
from obliq.core.solver import SOLVED
from obliq.core.spread import Bounds, Changes
from obliq.core.stack import is_in_range
from obliq.core.summary import Summary, summarise
from obliq.core.uncertainty import Uncertainty
from obliq.data.parts import Parts
from obliq.data.sample import Sample
from obliq.data.values import for_kernels
from obliq.errors import NoLine, ObliqError
from obliq.methods.base import DEFERRED, Anchor, Estimate, Influence, Method, Published, require_points
from obliq.methods.batch import Batch
from obliq.methods.median import listing
from obliq.methods.median.clouds import CloudRows, columns_of
from obliq.methods.median.pair_slopes import REPEATED, SHIFTED, SIGNED, Ranked
from obliq.methods.median.points import SortedPoints
from obliq.methods.median.pulls import MEASURED_LEVEL
from obliq.methods.median.quickselect import median_of_each_row
from obliq.methods.median.rank import rank_interval
from obliq.methods.median.robust import Pulled
from obliq.methods.request import Request
from obliq.methods.weighting import Weighting
from obliq.threads import map_chunks

MOST_POINTS = 50_000_000
# Up to these sizes listing every pair is the quicker way: for one fit, and for many resamples.
LISTED_ONCE, LISTED_FOR_RESAMPLES = 350, 1200
# Up to this size each resample is listed afresh, since a call from Python would take longer.
LISTED_FOR_EACH_RESAMPLE = 100
_PAIRS_PER_TASK = 1 << 22

# A ranker takes counts of the rows (None for once each). It gives the ranked slopes, and the factor that unscales them.
Ranker = Callable[[Floats | None], tuple[Ranked, float]]


@dataclass(frozen=True)
class MedianLine(Method):
    intervals: ClassVar[tuple[str, ...]] = ("robust", "rank", "bootstrap")
    takes_counts = is_from_ranks = True

    @property
    @abstractmethod
    def kind(self) -> int:
        """Which slopes are ranked, as `pair_slopes` numbers the choices."""

    @abstractmethod
    def ranker(self, points: SortedPoints, listed: bool) -> Ranker: ...

    def notes(self, clouds: CloudRows, status: Any) -> dict[str, Any]:
        return {}

    def weighting(self, sample: Sample, line: Line) -> Weighting:
        return Weighting(is_median=True, has_error_model=False)

    def estimate(self, sample: Sample, anchor: Anchor) -> Estimate:
        return self.estimate_rows(sample, anchor, Request())

    def estimate_rows(self, rows: Sample | Parts, anchor: Anchor, request: Request) -> Estimate:
        assert isinstance(rows, Sample)
        sample, cloud = summarise(rows)
        require_points(n := int(cloud.n), None, sample.provenance)
        if n > MOST_POINTS:
            raise ObliqError(f"{self.name} takes up to {MOST_POINTS:,} points, not {n:,}. Use a moment line.")
        clouds, level = CloudRows.of(sample, [0], [len(sample.x)]), self._rank_level(request)
        if _is_listed(len(sample.x), n):
            points, (table, status) = None, self._by_listing(clouds, len(sample.x), level)
            if status[0] != SOLVED:
                raise _refusal(status[0] == DEFERRED, sample)
        else:
            table = self._by_counting(sample, points := SortedPoints.of(sample), level)
        return self._estimate(sample, clouds, table, SOLVED, n, level, points)

    def estimate_batch(self, batch: Batch, anchor: Anchor, request: Request) -> Estimate:
        level = self._rank_level(request)
        spans = batch.spans if level is None else batch.spans.end_to_end()  # Each row has a pull in each of its clouds.
        n, rows = spans.n, spans.stops - spans.starts
        is_usual = _is_listed(rows, n) & (n <= MOST_POINTS) & is_in_range(Summary(*batch.summaries(False).stack.T))
        rows = np.where(is_usual, rows, 0)
        clouds = CloudRows.of(spans.sample, spans.starts, spans.starts + rows)
        table, status = self._by_listing(clouds, int(rows.max()), level)
        status, bounds = np.where(is_usual, status, DEFERRED), None if level is None else spans.bounds
        return self._estimate(spans.sample, clouds, table, status, n, level, None, bounds)

    def _rank_level(self, request: Request) -> float | None:
        """The limits of the rank interval are found with the median, since one search serves all three."""
        if request.interval in (None, "bootstrap") or "rank" not in self.intervals:
            return None
        return request.level if request.interval == "rank" else MEASURED_LEVEL

    def _by_listing(self, clouds: CloudRows, most_rows: int, level: float | None) -> tuple[Floats, NDArray[np.int8]]:
        x, y, counts, starts, stops = clouds
        table, status = np.full((len(starts), len(listing.COLUMNS)), math.nan), np.empty(len(starts), np.int8)
        settings = self.kind, self.kind == REPEATED or None, _normal_quantile(level), most_rows

        def work(some: slice) -> None:
            listing.find_slopes(x, y, counts, starts[some], stops[some], *settings, table[some], status[some])

        map_chunks(work, len(starts), 1 + _PAIRS_PER_TASK // (1 + math.comb(most_rows, 2)))
        return table, status

    def _by_counting(self, sample: Sample, points: SortedPoints, level: float | None) -> Floats:
        ranked, factor = self.ranker(points, False)(sample.counts)
        ranks = list(listing.middle_ranks(ranked.total, ranked.shift))
        if ranks[1] >= ranked.total:
            raise _refusal(ranked.total > 0, sample)
        if level is not None:
            counts = np.empty(0) if sample.counts is None else sample.counts[points.rows]
            ties = listing.tie_term(points.x, counts) if self.kind == SIGNED else 0.0
            limits = listing.limit_ranks(ranked.total, ranked.shift, sample.n, ties, _normal_quantile(level))
            ranks += limits if limits[1] < ranked.total else ()
        slopes, row = [*ranked.at([int(rank) for rank in ranks]), math.nan, math.nan], points.rows[len(sample.x) // 2]
        found = listing.slope_and_limits(factor, *slopes[:4])
        return np.array([[sample.x[row], sample.y[row], 0.0, 0.0, *found, ranks[-1] - ranks[-2]]])

    def _estimate(
        self,
        sample: Sample,
        clouds: CloudRows,
        table: Floats,
        status: Any,
        n: Any,
        level: float | None,
        points: SortedPoints | None,
        bounds: Bounds | None = None,
    ) -> Estimate:
        listing.find_offsets(*clouds, table)
        return MedianEstimate(
            self,
            sample,
            Line(*columns_of(table, isinstance(status, np.ndarray))[: listing.LOW]),
            notes=self.notes(clouds, status),
            status=status,
            bounds=bounds,
            clouds=clouds,
            table=table,
            n_points=n,
            rank_level=level,
            points=points,
        )


def _is_listed(rows: Any, n: Any) -> Any:
    """Counting the pairs takes each repeat as a row, so a table of large counts is quicker to list."""
    return (rows <= LISTED_ONCE) | ((rows <= LISTED_FOR_RESAMPLES) & (n > 20 * rows))


def _normal_quantile(level: float | None) -> float:
    if level is None:
        return math.nan
    from scipy.special import ndtri

    return -float(ndtri((1 - level) / 2))


def _refusal(has_slopes: bool, sample: Sample) -> NoLine:
    if has_slopes:
        return NoLine(
            "Half of the slopes or more are below -1, so the shifted rank of the 1983 line falls off their list. "
            "Use `equivariant=True`."
        )
    message = f"{sample.describe('x')} is constant, so no pair of points has a slope. Check the column."
    return NoLine(message, "constant x" if np.ptp(sample.y) else "one place")


@dataclass(frozen=True, eq=False, kw_only=True)
class MedianEstimate(Estimate):
    own_intervals = ("robust",)

    method: MedianLine = field(kw_only=False)
    clouds: CloudRows
    table: Floats
    """With `clouds`, this is all that a further pass over the rows needs, for one line or a batch."""
    n_points: Any
    rank_level: float | None
    """The level of the slope's limits in the table, if they were asked for."""
    points: SortedPoints | None
    """They are kept for the refits, if the fit had to sort them."""

    @cached_property
    def n(self) -> Any:
        return self.n_points

    @cached_property
    def _ranker(self) -> Ranker:
        points = self.points or SortedPoints.of(self.sample)
        return self.method.ranker(points, len(points.x) <= LISTED_FOR_RESAMPLES)

    def _with_limits(self, level: float) -> Floats:
        """The table with the rank limits at this level. A batch has them already."""
        if level == self.rank_level:
            return self.table
        again = self.method.estimate_rows(self.sample, None, Request("rank", level))
        assert isinstance(again, MedianEstimate)
        return again.table

    @cached_property
    def _pulled(self) -> Pulled:
        is_log_y = self.sample.scales.y.is_log
        return Pulled.of(self.clouds, self._with_limits(MEASURED_LEVEL), self.method.kind, is_log_y)

    def _rank_interval(self, level: float) -> Callable[[], Uncertainty]:
        return rank_interval(self.clouds, self._with_limits(level), self.is_batch, level, self.method.kind == SHIFTED)

    @property
    def has_influence(self) -> bool:
        return "robust" in self.method.intervals

    def influence(self) -> Influence:
        """The pulls are infinite where the robust interval is unbounded."""
        return self._pulled.influence if self.has_influence else super().influence()

    def own_interval(self, name: str, level: float) -> Uncertainty:
        if name == "rank":
            return self._rank_interval(level)()
        return self._pulled.interval(self.is_batch, level, self.df)

    def published(self, level: float) -> Published | None:
        return Published("rank", self._rank_interval(level)) if "rank" in self.method.intervals else None

    def refit(self, counts: Floats) -> Changes:
        slopes, heights = self._refitted_slopes(counts), np.full(len(counts), np.nan)
        runs, rises = self.line.run_to(self.sample.x), self.line.rise_to(self.sample.y)
        residuals = rises - np.where(np.isfinite(slopes), slopes, 0.0)[:, None] * runs
        median_of_each_row(residuals, for_kernels(counts), heights)
        return Changes(slopes - self.line.slope, heights)

    def _refitted_slopes(self, counts: Floats) -> Floats:
        if (rows := len(self.sample.x)) <= LISTED_FOR_EACH_RESAMPLE:
            return self.method._by_listing(CloudRows.drawn(self.sample, counts), rows, None)[0][:, listing.SLOPE]
        slopes = np.full(len(counts), np.nan)
        for k, row in enumerate(counts):
            ranked, factor = self._ranker(row)
            first, second = listing.middle_ranks(ranked.total, ranked.shift)
            if second < ranked.total:
                slopes[k] = factor * sum(ranked.at((int(first), int(second)))) / 2
        return slopes
