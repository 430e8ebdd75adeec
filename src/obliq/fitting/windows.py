"""The layout of moving windows: so many rows, or a span of time, within each group."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from obliq.arrays import Floats, Indexes, Mask
from obliq.core.ends import new_ends
from obliq.core.summary import Summary
from obliq.core.windows import TIME_ROUNDING, find_starts, find_window_ends, summarise_windows
from obliq.data.provenance import Provenance
from obliq.data.rows import put, take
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

    starts: Indexes | None
    """None if every window is as long as the longest."""
    stops: Indexes | range
    longest: int
    is_stop: Mask | None = None
    """Of each place and one more, unless the stops are a range."""

    @classmethod
    def of_rows(cls, line: Timeline, size: int) -> "Bounds":
        """The full windows."""
        edges, total = line.edges, int(line.edges[-1])
        size = min(size, total + 1)
        if len(edges) == 2:
            return cls(None, range(size, total + 1), size)
        is_stop = np.ones(total + 1, bool)
        is_stop[0] = is_stop[rows_within(edges[:-1] + 1, np.minimum(edges[:-1] + size, edges[1:] + 1))] = False
        return cls(None, np.flatnonzero(is_stop), size, is_stop)

    @classmethod
    def of_span(cls, line: Timeline, span: float) -> "Bounds":
        times, edges = line.times, line.edges
        assert times is not None
        if not len(times):
            return cls(None, range(0), 1)
        filled = edges[1:] > edges[:-1]
        largest = max(-times[edges[:-1][filled]].min(), times[edges[1:][filled] - 1].max())
        if span <= 4 * TIME_ROUNDING * largest:
            raise ObliqError("The window is as short as the rounding of the times. Count them from the first one.")
        is_stop = np.empty(len(times) + 1, bool)
        np.not_equal(times[1:], times[:-1], out=is_stop[1:-1])
        is_stop[edges], is_stop[0] = True, False
        stops = range(1, len(is_stop)) if is_stop[1:].all() else np.flatnonzero(is_stop)
        starts = np.empty(len(stops), np.int64)

        def find(some: slice) -> int:
            find_starts(times, edges, span, own := for_kernels(_array(stops[some])), starts[some])
            return int((own - starts[some]).max())

        longest = max(map_chunks(find, len(stops), BLOCK_FITS))
        return cls(starts, stops, longest, None if isinstance(stops, range) else is_stop)

    def select(self, some: slice) -> tuple[slice, Indexes, Indexes]:
        """The places that these windows cover, and their starts and stops among those."""
        stops = self.stops[some]
        first = int(stops[0] - self.longest if self.starts is None else self.starts[some][0])
        own = _array(stops, first)
        starts = own - self.longest if self.starts is None else self.starts[some] - first
        return slice(first, int(stops[-1])), for_kernels(starts), for_kernels(own)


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
        self._rows = Sample(columns, self.variables, Provenance(provenance.locate)).placed(line.places)
        self._line, self._is_dropped = line, None if present is None else _placed(~present, line)
        self._bounds = bounds = Bounds.of_rows(line, int(length)) if in_rows else Bounds.of_span(line, length)

        self.count, self.largest_group = len(bounds.stops), int(np.diff(line.edges).max(initial=0))
        # A block reads back by one window's length, so it must not be shorter than that.
        whole_windows = bounds.longest * max(BLOCK_FITS // bounds.longest, 1)
        self.block = block_of(bounds.longest, self.count) if needs_rows else whole_windows
        if provenance.omitted is not None:
            is_omitted = np.zeros(self.n_rows, bool)
            is_omitted[provenance.omitted.rows] = True
            reach, *own = bounds.select(slice(None)) if self.count else (slice(0), np.arange(0), np.arange(0))
            self.n_omitted = _within(_placed(is_omitted, line)[reach], *own)
        n_placed = int(line.edges[-1])
        is_keyless = np.zeros(0, bool)
        if n_placed < self.n_rows:
            is_keyless = _placed(np.zeros(self.n_rows, bool) if codes is None else codes == n_groups, line)[n_placed:]
        self._places = _places(line, bounds, is_keyless, in_rows)

    def last_row(self, index: int) -> int:
        """The row of the input at which a window ends."""
        place = int(self._bounds.stops[index]) - 1
        return place if self._line.places is None else int((self._line.places == place).argmax())

    @property
    def places(self) -> Places:
        return self._places

    def batch(self, some: slice) -> Batch:
        reach, starts, stops = self._bounds.select(some)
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


def _places(line: Timeline, bounds: Bounds, is_keyless: Mask, in_rows: bool) -> Places:
    """The line of a window goes to the row at which it ends, and that of one in time to all the rows of that time.

    `is_keyless` is of the places that are in no group. The others among those have no time.
    """
    n_placed, n_keyless, is_stop = int(line.edges[-1]), int(is_keyless.sum()), bounds.is_stop
    n_rows, n_not_full = n_placed + len(is_keyless), n_placed - len(bounds.stops) if in_rows else 0
    blanks = {NO_KEY: n_keyless, NO_TIME: len(is_keyless) - n_keyless, NOT_FULL: n_not_full}
    if is_stop is None and n_placed == n_rows:
        return Places(n_rows, blanks, line.places)
    sources, first = np.empty(n_rows, np.int64), sum(blanks.values())
    sources[n_placed:] = np.where(is_keyless, 0, n_keyless)

    def number(some: slice) -> None:
        if is_stop is None:
            sources[some] = _array(range(n_placed)[some], -len(is_keyless))
            return
        np.cumsum(is_stop[some], out=sources[some])
        sources[some] += first + np.searchsorted(bounds.stops, some.start)
        if in_rows:
            np.copyto(sources[some], first - 1, where=~is_stop[1:][some])

    map_chunks(number, n_placed)
    if line.places is not None:
        take(sources, line.places, sources := np.empty_like(sources))
    return Places(n_rows, blanks, sources)


def _placed(marks: Mask, line: Timeline) -> Mask:
    return marks if line.places is None else put(marks, line.places)


def _array(places: Indexes | range, first: int = 0) -> Indexes:
    """Counted from `first`. A range is spelled out a block at a time, since all at once would slow the plain case."""
    return np.arange(places.start - first, places.stop - first) if isinstance(places, range) else places - first


def _within(marks: Mask | None, starts: Indexes, stops: Indexes) -> Indexes:
    if marks is None or not marks.any():
        return np.zeros(len(starts), np.int64)
    before = count_before(marks)
    counts: Indexes = before[stops] - before[starts]
    return counts
