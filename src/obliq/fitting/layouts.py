"""The ways in which rows fall into many clouds: by key, along an axis, and in windows."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from obliq.arrays import Indexes
from obliq.core.ends import window_ends
from obliq.core.stack import summarise_windows
from obliq.core.summary import Summary
from obliq.data.grid import SeriesArray
from obliq.data.parts import Parts
from obliq.data.provenance import Provenance
from obliq.data.sample import Sample
from obliq.data.spans import Spans, count_before, omitted_by_group
from obliq.data.values import for_kernels
from obliq.data.variables import Variables
from obliq.methods.batch import Batch, InMemory, Summarised
from obliq.methods.summaries import Summaries, summaries_of_groups, summaries_of_parts, summaries_of_spans
from obliq.threads import CHUNK_ROWS

# The arrays of this many fits stay in the cache from one step to the next.
_BLOCK_FITS = 1 << 15


class Layout(ABC):
    """The clouds are fitted in blocks, on all threads."""

    variables: Variables
    count: int
    block: int
    n_omitted: Indexes | None = None

    @abstractmethod
    def batch(self, some: slice) -> Batch: ...


class Groups(Layout):
    def __init__(self, sample: Sample, needs_rows: bool) -> None:
        assert sample.grouping is not None
        self.variables, self.keys, self.n_keyless = sample.variables, sample.grouping.keys, sample.grouping.n_keyless
        self.count = len(self.keys)
        self.n_omitted = None if sample.provenance.omitted is None else omitted_by_group(sample)
        self._found = Spans.of_groups(sample) if needs_rows else summaries_of_groups(sample)
        self.block = _block_of(len(sample.x) // max(self.count, 1), self.count) if needs_rows else _BLOCK_FITS

    def batch(self, some: slice) -> Batch:
        found = self._found.select(some)
        return InMemory(found) if isinstance(found, Spans) else Summarised(found, self.variables)


class GroupsInParts(Layout):
    """One block, since each further pass reads all the parts."""

    def __init__(self, parts: Parts, with_ends: bool) -> None:
        from obliq.data.keys import from_text

        found, keys, self.n_keyless, notes, n_omitted = summaries_of_parts(parts, with_ends)
        assert keys is not None
        self.variables, self.keys = parts.variables._replace(notes=notes), keys
        if parts.selection.has_text_keys:
            self.keys, places = from_text(keys)
            keys, found, n_omitted = keys[order := np.argsort(places)], found.select(order), n_omitted[order]
        self.count = self.block = len(keys)
        self.n_omitted = None if parts.selection.omit is None else n_omitted
        self._batch = Summarised(found, self.variables, parts, keys)

    def batch(self, some: slice) -> Batch:
        return self._batch


class Axis(Layout):
    def __init__(self, grid: SeriesArray, needs_rows: bool) -> None:
        self.variables, self.count, self.block = grid.variables, grid.count, _block_of(grid.length, grid.count)
        self.n_omitted = None if grid.omits is None else grid.omits.sum(axis=1)
        self._grid, self._needs_rows = grid, needs_rows

    def batch(self, some: slice) -> Batch:
        sample, starts = self._grid.sample(some), self._grid.length * np.arange(some.stop - some.start)
        stops = starts + self._grid.length
        if not self._needs_rows and sample.provenance.kept is None:
            # The search for missing values waits for a sum that is not finite.
            found = summaries_of_spans(Spans(sample, starts, stops, np.zeros(len(starts), np.int64)), False)
            if np.isfinite(Summary(*found.stack.T).residual_ss).all():
                return Summarised(found, self.variables)
        return InMemory(Spans.over(sample, starts, stops))


class Windows(Layout):
    """The full windows: the first starts at the first row."""

    def __init__(self, sample: Sample, window: int, needs_rows: bool) -> None:
        provenance, self.variables = sample.provenance, sample.variables
        self.window, self._present = window, sample.complete().provenance.present
        columns = {name: for_kernels(provenance.by_input_row(column)) for name, column in sample.columns.items()}
        self._rows = Sample(columns, sample.variables, Provenance(provenance.locate))
        self.n_rows, self._needs_rows = len(self._rows.x), needs_rows
        self.count = max(self.n_rows - window + 1, 0)
        self.block = _block_of(window, self.count) if needs_rows else window * max(_BLOCK_FITS // window, 1)
        if provenance.omitted is not None:
            self.n_omitted = _in_windows(np.isin(np.arange(self.n_rows), provenance.omitted.rows), window)

    def batch(self, some: slice) -> Batch:
        reach = slice(some.start, some.stop + self.window - 1)
        is_dropped = np.zeros(reach.stop - reach.start, bool) if self._present is None else ~self._present[reach]
        batch = _WindowBatch(self._rows.run(reach), self.window, _in_windows(is_dropped, self.window))
        return InMemory(batch.spans) if self._needs_rows else batch


class _WindowBatch(Batch):
    def __init__(self, rows: Sample, window: int, n_dropped: Indexes) -> None:
        self._rows, self._window, self._n_dropped, self.variables = rows, window, n_dropped, rows.variables

    @property
    def n_dropped(self) -> Indexes:
        return self._n_dropped

    @cached_property
    def spans(self) -> Spans:
        starts = np.arange(len(self._n_dropped))
        return Spans.over(self._rows, starts, starts + self._window)._replace(n_dropped=self._n_dropped)

    def summaries(self, with_ends: bool) -> Summaries:
        x, y, counts = self._rows.chunk(slice(None))
        summarise_windows(x, y, counts, self._window, stack := np.empty((len(Summary._fields), len(self._n_dropped))).T)
        return Summaries(stack, self._n_dropped, window_ends(x, y, self._window) if with_ends else None)


def _in_windows(marks: Any, window: int) -> Indexes:
    if not marks.any():
        return np.zeros(max(len(marks) - window + 1, 0), np.int64)
    before = count_before(marks)
    return before[window:] - before[:-window]


def _block_of(rows_each: int, count: int) -> int:
    """A small job is still cut in several blocks, so that a slow method has them for its threads."""
    return max(min(2 * CHUNK_ROWS // max(rows_each, 1), _BLOCK_FITS, max(-(-count // 8), 2048)), 1)
