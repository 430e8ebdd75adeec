"""The test of whether neighbouring rows move together: in their given order, or in that of time."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats, Indexes
from obliq.core.lags import OWN_LINE, SKIPPED, SUMS, add_lag_sums, judge_lags
from obliq.core.summary import Summary, summarise
from obliq.data.sample import Sample
from obliq.data.spans import Spans, rows_within
from obliq.elementwise import anywhere, choose
from obliq.methods.base import Estimate
from obliq.methods.batch import Batch, InMemory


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

    Dates that came unasked are tried as well as the given order, since a table may be stored site by site.
    """
    first = _lag_sums(estimate, estimate.batch, OWN_LINE)

    def finish() -> list[Finding]:
        sums, variables = first(), estimate.sample.variables
        order = _time_order(estimate) if variables.time else None
        found = [] if order and variables.time == "asked" else [_judge(estimate, AS_GIVEN, sums, is_forced)]
        if order:
            found.append(_judge(estimate, order, _lag_sums(estimate, order.batch, OWN_LINE)(), is_forced))
        return found

    return finish


def _judge(estimate: Estimate, order: Order, sums: Floats, is_forced: bool) -> Finding:
    correlation, is_found, use = _verdicts(estimate, sums, False)
    if anywhere(is_sorted := is_found & (use != OWN_LINE)):
        again = _lag_sums(estimate, order.batch or estimate.batch, choose(is_sorted, use, SKIPPED))()
        second, is_confirmed, _ = _verdicts(estimate, again, True)
        correlation, is_found = choose(is_sorted, second, correlation), choose(is_sorted, is_confirmed, is_found)
    return order, correlation, is_found | is_forced


def _verdicts(estimate: Estimate, sums: Floats, is_second_test: bool) -> tuple[Any, Any, Any]:
    judge_lags(sums, is_second_test, found := np.empty((3, len(sums))))
    correlation, is_found, use = found if estimate.is_batch else found.ravel().tolist()
    return correlation, is_found == 1, use


def _time_order(estimate: Estimate) -> Order | None:
    """None if the rows are in that order already, or in its reverse."""
    batch = estimate.batch or InMemory(estimate.spans)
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
    if estimate.method.is_from_ranks:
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
