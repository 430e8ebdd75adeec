"""The layout of moving windows: so many rows, or a span of time, within each group."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats, Indexes, Mask
from obliq.core.ends import new_ends
from obliq.core.summary import Summary
from obliq.core.windows import TIME_ROUNDING, find_starts, find_window_ends, summarise_windows
from obliq.data.provenance import Provenance
from obliq.data.rows import take
from obliq.data.sample import Sample
from obliq.data.spans import Spans, count_before, rows_within
from obliq.data.timeline import Timeline
from obliq.data.values import for_kernels
from obliq.errors import ObliqError
from obliq.fitting.collector import Places
from obliq.fitting.layouts import BLOCK_FITS, Layout, block_of
from obliq.methods.batch import Batch, InMemory
from obliq.methods.summaries import Summaries
from obliq.threads import map_chunks

NOT_FULL, NO_TIME, NO_KEY = "window not full", "no time", "no key"


class Bounds(NamedTuple):
    """The distinct windows, as places on a timeline."""

    starts: Indexes | range
    stops: Indexes | range
    longest: int
    idle: Indexes
    """The places at which no window ends. Those of rows are not full, and one in time is that of the next stop."""

    @classmethod
    def of_rows(cls, line: Timeline, size: int) -> "Bounds":
        """The full windows."""
        total, sizes = int(line.edges[-1]), np.diff(line.edges)
        size = min(size, total + 1)
        if len(sizes) == 1:
            return cls(range(total - size + 1), range(size, total + 1), size, np.arange(size - 1))
        full_from = np.minimum(line.edges[:-1] + size - 1, line.edges[1:])
        stops = rows_within(full_from + 1, line.edges[1:] + 1)
        return cls(stops - size, stops, size, rows_within(line.edges[:-1], full_from))

    @classmethod
    def of_span(cls, line: Timeline, span: float) -> "Bounds":
        times, edges = line.times, line.edges
        assert times is not None
        if not len(times):
            return cls(range(0), range(0), 1, np.arange(0))
        filled = edges[1:] > edges[:-1]
        largest = max(-times[edges[:-1][filled]].min(), times[edges[1:][filled] - 1].max())
        if span <= 4 * TIME_ROUNDING * largest:
            raise ObliqError("The window is as short as the rounding of the times. Count them from the first one.")
        is_stop = np.empty(len(times) + 1, bool)
        np.not_equal(times[1:], times[:-1], out=is_stop[1:-1])
        is_stop[edges], is_stop[0] = True, False
        idle = np.flatnonzero(~is_stop[1:])
        stops = np.flatnonzero(is_stop) if len(idle) else range(1, len(is_stop))
        starts = np.empty(len(stops), np.int64)

        def find(some: slice) -> int:
            find_starts(times, edges, span, own := for_kernels(_array(stops[some])), starts[some])
            return int((own - starts[some]).max())

        return cls(starts, stops, max(map_chunks(find, len(stops), BLOCK_FITS)), idle)

    def select(self, some: slice) -> tuple[Indexes, Indexes]:
        return _array(self.starts[some]), _array(self.stops[some])


class Windows(Layout):
    """`times` has one for each row of the input. The length is a number of rows, or else a span of those times."""

    def __init__(self, sample: Sample, times: Floats | None, length: float, in_rows: bool, needs_rows: bool) -> None:
        provenance, grouping, self._needs_rows = sample.provenance, sample.grouping, needs_rows
        present, self.variables = sample.complete().provenance.present, sample.variables
        columns = dict(sample.columns)
        if times is not None:  # Each window's rows will be in their order, so the times have no more to say.
            self.variables = self.variables._replace(time=None)
            del columns["time"]
        columns = {name: for_kernels(provenance.by_input_row(column)) for name, column in columns.items()}
        self.n_rows = len(columns["x"])
        codes, n_groups = (None, 1) if grouping is None else (grouping.codes, len(grouping.keys))
        line = Timeline.of(self.n_rows, times, codes, n_groups)
        in_order = slice(None) if line.order is None else line.order
        rows = Sample(columns, self.variables, Provenance(provenance.locate))
        self._rows = rows if line.order is None else rows.taken(line.order)
        self._is_dropped = None if present is None else ~present[in_order]
        self._bounds = bounds = Bounds.of_rows(line, int(length)) if in_rows else Bounds.of_span(line, length)

        self.count, self.largest_group = len(bounds.stops), int(np.diff(line.edges).max(initial=0))
        # A block reads back by one window's length, so it must not be shorter than that.
        whole_windows = bounds.longest * max(BLOCK_FITS // bounds.longest, 1)
        self.block = block_of(bounds.longest, self.count) if needs_rows else whole_windows
        if provenance.omitted is not None:
            is_omitted = np.zeros(self.n_rows, bool)
            is_omitted[provenance.omitted.rows] = True
            self.n_omitted = _within(is_omitted[in_order], *bounds.select(slice(None)))
        self._places = _places(self.n_rows, line.order, bounds, in_rows)
        if line.edges[-1] < self.n_rows:
            has_key = np.ones(self.n_rows, bool) if codes is None else codes < n_groups
            no_time = np.flatnonzero(has_key & (times is not None and ~np.isfinite(times)))
            blanks = {**self._places.blanks, NO_KEY: np.flatnonzero(~has_key), NO_TIME: no_time}
            self._places = self._places._replace(blanks=blanks)

    @property
    def places(self) -> Places:
        return self._places

    def batch(self, some: slice) -> Batch:
        starts, stops = self._bounds.select(some)
        reach = slice(int(starts[0]), int(stops[-1]))
        starts, stops = for_kernels(starts - reach.start), for_kernels(stops - reach.start)
        n_dropped = _within(None if self._is_dropped is None else self._is_dropped[reach], starts, stops)
        batch = _WindowBatch(self._rows.run(reach), starts, stops, n_dropped)
        return InMemory(batch.spans) if self._needs_rows else batch


class _WindowBatch(Batch):
    def __init__(self, rows: Sample, starts: Indexes, stops: Indexes, n_dropped: Indexes) -> None:
        self._rows, self._bounds, self._n_dropped, self.variables = rows, (starts, stops), n_dropped, rows.variables

    @property
    def n_dropped(self) -> Indexes:
        return self._n_dropped

    @cached_property
    def spans(self) -> Spans:
        return Spans.over(self._rows, *self._bounds)._replace(n_dropped=self._n_dropped)

    def summaries(self, with_ends: bool) -> Summaries:
        (x, y, counts), count = self._rows.chunk(slice(None)), len(self._n_dropped)
        summarise_windows(x, y, counts, *self._bounds, stack := np.empty((len(Summary._fields), count)).T)
        if not with_ends:
            return Summaries(stack, self._n_dropped)
        find_window_ends(x, y, *self._bounds, ends := new_ends(count))
        return Summaries(stack, self._n_dropped, ends)


def _places(n_rows: int, order: Indexes | None, bounds: Bounds, in_rows: bool) -> Places:
    """The line of a window goes to the row of the input at which it ends."""

    def rows_at(places: Any) -> Any:
        if order is None:
            return places
        return order[places.start : places.stop] if isinstance(places, range) else take(order, places)

    stops, idle = bounds.stops, bounds.idle
    lasts = rows_at(range(stops.start - 1, stops.stop - 1) if isinstance(stops, range) else stops - 1)
    if in_rows or not len(idle):
        return Places(n_rows, lasts, {NOT_FULL: rows_at(idle)})
    # The places before an idle one that are not idle themselves each end one window.
    return Places(n_rows, lasts, repeats=(rows_at(idle), take(lasts, idle - np.arange(len(idle)))))


def _array(places: Indexes | range) -> Indexes:
    """A range is spelled out a block at a time, since doing so for all the rows would slow the plainest case."""
    return np.arange(places.start, places.stop) if isinstance(places, range) else places


def _within(marks: Mask | None, starts: Indexes, stops: Indexes) -> Indexes:
    if marks is None or not marks.any():
        return np.zeros(len(starts), np.int64)
    before = count_before(marks)
    counts: Indexes = before[stops] - before[starts]
    return counts
