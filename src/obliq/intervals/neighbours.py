"""The test of whether neighbouring rows move together: in their given order, or in that of time."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats, Indexes
from obliq.core.lags import OWN_LINE, SKIPPED, LagSums, lag_sums, lag_sums_of_spans
from obliq.core.summary import Summary, summarise
from obliq.data.sample import Sample
from obliq.data.spans import Spans, rows_within
from obliq.data.values import for_kernels
from obliq.elementwise import anywhere, choose
from obliq.methods.base import Estimate
from obliq.methods.batch import Batch, InMemory
from obliq.threads import map_chunks

# A smaller correlation hardly moves the limits. Among sorted rows, error in x can bend the residuals enough for one.
_LEAST_CORRELATION, _LEAST_IF_SORTED = 0.02, 0.1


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


def _judge(estimate: Estimate, order: Order, sums: LagSums, is_forced: bool) -> Finding:
    correlation, is_found = sums.correlation(_LEAST_CORRELATION)
    if anywhere(is_found) and anywhere(is_sorted := is_found & ((use := sums.residuals_to_use) != OWN_LINE)):
        again = _lag_sums(estimate, order.batch or estimate.batch, choose(is_sorted, use, SKIPPED))()
        second, is_confirmed = again.correlation(_LEAST_IF_SORTED)
        correlation, is_found = choose(is_sorted, second, correlation), choose(is_sorted, is_confirmed, is_found)
    return order, correlation, is_found | is_forced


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


def _lag_sums(estimate: Estimate, batch: Batch | None, use: Any) -> Callable[[], LagSums]:
    sample, line = estimate.sample, estimate.line
    own = estimate.batch or (InMemory(estimate.spans) if estimate.is_batch else None)
    cloud = summarise(sample)[1] if own is None else Summary(*own.known_summaries().stack.T)
    lift = math.nan
    if estimate.method.is_from_ranks:
        run, rise = line.run_to(cloud.origin_x) + cloud.offset_x, line.rise_to(cloud.origin_y) + cloud.offset_y
        lift = line.slope * run - rise
    if batch := batch or own:
        return _of_batch(batch, np.column_stack(np.broadcast_arrays(*cloud, line.slope, lift, use)), estimate.is_batch)

    def of_chunk(rows: slice) -> tuple[float, ...]:
        with_next = slice(rows.start, rows.stop + 1)
        return lag_sums(sample.x[with_next], sample.y[with_next], cloud, line.slope, lift, use)

    parts = map_chunks(of_chunk, len(sample.x))
    return lambda: LagSums._make(parts[0] if len(parts) == 1 else np.sum(parts, axis=0).tolist())


class _Part(NamedTuple):
    which: Indexes
    sums: Floats
    """A row of lag sums for each of those clouds."""
    ends: Floats
    """The first and the last x and y of each."""


def _of_batch(batch: Batch, lines: Floats, is_batch: bool) -> Callable[[], LagSums]:
    folded = batch.fold_with_next(partial(_of_part, lines), partial(_merge, lines))

    def finish() -> LagSums:
        (which, sums, _), total = folded(), np.zeros((len(LagSums._fields), len(lines)))
        total[:, which] = sums.T
        return LagSums._make(total if is_batch else total[:, 0].tolist())

    return finish


def _of_part(lines: Floats, spans: Spans, which: Indexes) -> _Part:
    filled = spans.stops > spans.starts
    sample, starts, stops, which = spans.sample, spans.starts[filled], spans.stops[filled], which[filled]
    sums = lag_sums_of_spans(sample.x, sample.y, for_kernels(starts), for_kernels(stops), lines[which])
    rows = np.column_stack([starts, stops - 1])
    return _Part(which, sums, np.stack([sample.x[rows], sample.y[rows]], axis=1))


def _merge(lines: Floats, parts: list[_Part]) -> _Part:
    """The last row of a cloud in one part and its first in the next are neighbours too."""
    which, sums, ends = (np.concatenate(field) for field in zip(*parts, strict=True))
    order = np.argsort(which, kind="stable")
    which, sums, ends = which[order], sums[order], ends[order]
    joins = np.flatnonzero(which[1:] == which[:-1])
    x, y = np.stack([ends[joins, :, 1], ends[joins + 1, :, 0]], axis=-1).transpose(1, 0, 2).reshape(2, -1)
    starts = 2 * np.arange(len(joins))
    sums[joins] += _of_part(lines, Spans(Sample.of(x=x, y=y), starts, starts + 2, starts), which[joins]).sums
    firsts, lasts = np.flatnonzero(np.diff(which, prepend=-1)), np.flatnonzero(np.diff(which, append=-1))
    total = np.add.reduceat(sums, firsts) if len(firsts) else sums
    return _Part(which[firsts], total, np.stack([ends[firsts, :, 0], ends[lasts, :, 1]], axis=-1))
