"""The test of whether neighbouring rows move together: in their given order, or in that of time."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from obliq.arrays import Floats, Indexes
from obliq.core.lags import OWN_LINE, SKIPPED, SUMS, add_lag_sums, judge_lags
from obliq.core.summary import Summary, summarise
from obliq.data.sample import Sample
from obliq.data.spans import Spans, count_before, rows_within
from obliq.elementwise import anywhere, choose, larger
from obliq.methods.base import Estimate
from obliq.methods.batch import Batch, InMemory

T = TypeVar("T")

# Series in time mostly have some memory, and a short one cannot prove it. So there this correlation needs no proof. It
# already makes the variance of a trend two thirds larger.
_LIKELY_IN_TIME = 0.25


class Order(NamedTuple):
    """An order of each cloud's rows."""

    batch: Batch | None = None
    """The rows in that order, unless it is the given one."""
    rows: Indexes | None = None
    """Where each of those is in the estimate's sample."""


AS_GIVEN = Order()
Finding = tuple[Order, Any, Any]
"""An order, the lag-1 correlation in it, and whether that must be allowed for."""


def neighbour_test(estimate: Estimate, is_forced: bool) -> Callable[[], list[Finding]]:
    """The first pass waits for the next one over the rows, so that a file is read once for both.

    The given order is tried as well as that of time, since a table may be stored site by site. So are the means of the
    rows of each time, since in the order of time the neighbours may be of different series.
    """
    first, has_time = _lag_sums(estimate, estimate.batch, OWN_LINE), estimate.sample.variables.time

    def finish() -> list[Finding]:
        sums = first()
        found = [(AS_GIVEN, *_judge(estimate, estimate.batch, sums, is_forced))]
        if not has_time:
            return found
        own = estimate.batch or InMemory(estimate.spans)
        if order := _time_order(own):
            sums, found = _lag_sums(estimate, order.batch, OWN_LINE)(), [] if is_forced else found
            found.append((order, *_judge(estimate, order.batch, sums, is_forced)))
        order, correlation, is_found = found.pop()
        of_means = _lag_sums(estimate, means := _TimeMeans(order.batch or own), OWN_LINE)()
        between_times, in_means = _judge(estimate, means, of_means, False, _LIKELY_IN_TIME)
        # The blocks are counted in rows, so a correlation between times is spread over the rows of one time.
        rows = np.maximum(np.round(sums[:, 0] / np.maximum(of_means[:, 0], 1)), 1)
        between_rows = between_times ** (1 / (rows if estimate.is_batch else rows.item()))
        return [*found, (order, larger(correlation, in_means * between_rows), is_found | in_means)]

    return finish


def _judge(
    estimate: Estimate, batch: Batch | None, sums: Floats, is_forced: bool, enough: float = math.inf
) -> tuple[Any, Any]:
    """A correlation above `enough` counts even if chance could give it."""
    correlation, is_found, use = _verdicts(estimate, sums, False, enough)
    if anywhere(is_sorted := is_found & (use != OWN_LINE)):
        again = _lag_sums(estimate, batch, choose(is_sorted, use, SKIPPED))()
        second, is_confirmed, _ = _verdicts(estimate, again, True, enough)
        correlation, is_found = choose(is_sorted, second, correlation), choose(is_sorted, is_confirmed, is_found)
    return correlation, is_found | is_forced


class _TimeMeans(Batch):
    """Rows in the order of time, with one point in place of all those of one time."""

    def __init__(self, rows: Batch) -> None:
        self._rows = rows

    @property
    def spans(self) -> Spans:
        return _time_means(self._rows.spans)

    def fold(self, work: Callable[[Spans, Indexes], T], merge: Callable[[list[T]], T]) -> T:
        return self._rows.fold(partial(_on_time_means, work), merge)


def _on_time_means(work: Callable[[Spans, Indexes], T], spans: Spans, which: Indexes) -> T:
    return work(_time_means(spans), which)


def _time_means(spans: Spans) -> Spans:
    time = spans.sample.columns["time"]
    if not len(spans.starts) or (time[1:] != time[:-1]).all():
        return spans
    sample, starts, stops, n_dropped = spans.end_to_end()
    is_first = np.diff(sample.columns["time"], prepend=math.nan) != 0
    is_first[starts[stops > starts]] = True
    codes, before = np.cumsum(is_first) - 1, count_before(is_first)
    counts = np.bincount(codes, sample.counts).astype(np.float64)
    x, y = (
        np.bincount(codes, each * (1 if sample.counts is None else sample.counts)) / counts
        for each in (sample.x, sample.y)
    )
    return Spans(Sample.of(x=x, y=y, counts=counts), before[starts], before[stops], n_dropped)


def _verdicts(estimate: Estimate, sums: Floats, is_second_test: bool, enough: float) -> tuple[Any, Any, Any]:
    judge_lags(sums, is_second_test, enough, found := np.empty((3, len(sums))))
    correlation, is_found, use = found if estimate.is_batch else found.ravel().tolist()
    return correlation, is_found == 1, use


def _time_order(batch: Batch) -> Order | None:
    """None if the rows are in that order already, or in its reverse."""
    if (spans := batch.out_of_time_order()) is None:
        return None
    sizes, rows = spans.stops - spans.starts, rows_within(spans.starts, spans.stops)
    times = spans.sample.columns["time"][rows]
    by_time = np.argsort(times, kind="stable")
    if len(sizes) > 1:
        by_time = by_time[np.argsort(np.repeat(np.arange(len(sizes)), sizes)[by_time], kind="stable")]
    rows, stops = rows[by_time], np.cumsum(sizes)
    sample = spans.sample.taken(rows)
    return Order(InMemory(Spans(sample, stops - sizes, stops, spans.n_dropped)), rows)


def _lag_sums(estimate: Estimate, batch: Batch | None, use: Any) -> Callable[[], Floats]:
    sample, line = estimate.sample, estimate.line
    own = estimate.batch or (InMemory(estimate.spans) if estimate.is_batch else None)
    cloud = summarise(sample)[1] if own is None else Summary(*own.known_summaries().stack.T)
    lift = math.nan
    if estimate.method.is_from_ranks or estimate.method.parameters.get("resistant"):
        run, rise = line.run_to(cloud.origin_x) + cloud.offset_x, line.rise_to(cloud.origin_y) + cloud.offset_y
        lift = line.slope * run - rise
    if batch := batch or own:
        return _of_batch(batch, np.column_stack(np.broadcast_arrays(*cloud, line.slope, lift, use)))
    lines, sums, stops = np.array([[*cloud, line.slope, lift, use]]), np.zeros((1, SUMS)), np.array([len(sample.x)])
    add_lag_sums(sample.x, sample.y, np.zeros(1, np.int64), stops, lines, sample.counts is not None, sums)
    return lambda: sums


class _Part(NamedTuple):
    which: Indexes
    sums: Floats
    """A row of lag sums for each of those clouds."""
    ends: Floats
    """For each: its first x and y, and its last."""


def _of_batch(batch: Batch, lines: Floats) -> Callable[[], Floats]:
    if kept := batch.sketch and batch.sketch.neighbours():
        return lambda: _of_part(lines, kept, np.zeros_like(kept.starts)).sums.sum(axis=0, keepdims=True)
    folded = batch.fold_with_next(partial(_of_part, lines), partial(_merge, lines))

    def finish() -> Floats:
        which, sums, _ = folded()
        total = np.zeros((len(lines), SUMS))
        total[which] = sums
        return total

    return finish


def _of_part(lines: Floats, spans: Spans, which: Indexes) -> _Part:
    filled = spans.stops > spans.starts
    sample, starts, stops, which = spans.sample, spans.starts[filled], spans.stops[filled], which[filled]
    sums = np.zeros((len(which), SUMS))
    add_lag_sums(sample.x, sample.y, starts, stops, lines.take(which, axis=0), sample.counts is not None, sums)
    return _Part(which, sums, np.array([[column[starts], column[stops - 1]] for column in (sample.x, sample.y)]).T)


def _merge(lines: Floats, parts: list[_Part]) -> _Part:
    """The last row of a cloud in one part and its first in the next are neighbours too."""
    which, sums, ends = (np.concatenate(field) for field in zip(*parts, strict=True))
    order = np.argsort(which, kind="stable")
    which, sums, ends = which[order], sums[order], ends[order]
    joins = np.flatnonzero(which[1:] == which[:-1])
    x, y = np.stack([ends[joins, 1], ends[joins + 1, 0]], axis=1).reshape(-1, 2).T
    starts = 2 * np.arange(len(joins))
    sums[joins] += _of_part(lines, Spans(Sample.of(x=x, y=y), starts, starts + 2, starts), which[joins]).sums
    firsts, lasts = np.flatnonzero(np.diff(which, prepend=-1)), np.flatnonzero(np.diff(which, append=-1))
    total = np.add.reduceat(sums, firsts) if len(firsts) else sums
    return _Part(which[firsts], total, np.stack([ends[firsts, 0], ends[lasts, 1]], axis=1))
