"""The ways in which rows fall into many clouds: by key, along an axis, and in windows."""

from abc import ABC, abstractmethod

import numpy as np

from obliq.arrays import Indexes
from obliq.core.ends import window_ends
from obliq.core.stack import summarise_windows
from obliq.core.summary import Summary
from obliq.core.tally import Tally, tally_groups, tally_spans
from obliq.data.grid import Grid
from obliq.data.sample import Sample
from obliq.data.spans import Spans, count_before
from obliq.data.values import for_kernels
from obliq.threads import CHUNK_ROWS

# The arrays of this many fits stay in the cache from one step to the next.
_BLOCK_FITS = 1 << 15


class Layout(ABC):
    """The clouds are fitted in blocks, on all threads."""

    count: int
    block: int

    @abstractmethod
    def spans(self, some: slice) -> Spans: ...

    def tally(self, some: slice, with_ends: bool) -> Tally:
        """For a job that needs no further pass."""
        return tally_spans(self.spans(some), with_ends)


class Groups(Layout):
    def __init__(self, sample: Sample, needs_rows: bool) -> None:
        assert sample.grouping is not None
        self.count = len(sample.grouping.keys)
        self._found = Spans.of_groups(sample) if needs_rows else tally_groups(sample)
        self.block = _block_of(len(sample.x) // max(self.count, 1)) if needs_rows else _BLOCK_FITS

    def spans(self, some: slice) -> Spans:
        assert isinstance(self._found, Spans)
        return self._found.select(some)

    def tally(self, some: slice, with_ends: bool) -> Tally:
        return self._found.select(some) if isinstance(self._found, Tally) else super().tally(some, with_ends)


class Axis(Layout):
    def __init__(self, grid: Grid) -> None:
        self.grid, self.count, self.block = grid, grid.count, _block_of(grid.length)

    def spans(self, some: slice) -> Spans:
        return Spans.over(self.grid.sample(some), *self._bounds(some))

    def tally(self, some: slice, with_ends: bool) -> Tally:
        """The search for missing values waits for a sum that is not finite."""
        sample, bounds = self.grid.sample(some), self._bounds(some)
        if sample.kept is None:
            tally = tally_spans(Spans(sample, *bounds, np.zeros(len(bounds[0]), np.int64)), with_ends)
            if np.isfinite(Summary(*tally.stack.T).residual_ss).all():
                return tally
        return tally_spans(Spans.over(sample, *bounds), with_ends)

    def _bounds(self, some: slice) -> tuple[Indexes, Indexes]:
        starts = self.grid.length * np.arange(some.stop - some.start)
        return starts, starts + self.grid.length


class Windows(Layout):
    """The full windows: the first starts at the first row."""

    def __init__(self, sample: Sample, window: int) -> None:
        self.window, self._present = window, sample.complete().present
        columns = {name: for_kernels(sample.by_input_row(column)) for name, column in sample.columns.items()}
        self._rows = Sample(columns, sample.labels, scales=sample.scales, locate=sample.locate)
        self.n_rows = len(self._rows.x)
        self.count = max(self.n_rows - window + 1, 0)
        self.block = window * max(_BLOCK_FITS // window, 1)

    def spans(self, some: slice) -> Spans:
        starts = np.arange(some.stop - some.start)
        spans = Spans.over(self._rows.run(self._reach(some)), starts, starts + self.window)
        return spans._replace(n_dropped=self._dropped(some))

    def tally(self, some: slice, with_ends: bool) -> Tally:
        x, y, counts = self._rows.chunk(self._reach(some))
        summarise_windows(
            x, y, counts, self.window, stack := np.empty((len(Summary._fields), some.stop - some.start)).T
        )
        return Tally(stack, self._dropped(some), window_ends(x, y, self.window) if with_ends else None)

    def _reach(self, some: slice) -> slice:
        return slice(some.start, some.stop + self.window - 1)

    def _dropped(self, some: slice) -> Indexes:
        if self._present is None:
            return np.zeros(some.stop - some.start, np.int64)
        before = count_before(~self._present[self._reach(some)])
        return before[self.window :] - before[: -self.window]


def _block_of(rows_each: int) -> int:
    return max(min(2 * CHUNK_ROWS // max(rows_each, 1), _BLOCK_FITS), 1)
