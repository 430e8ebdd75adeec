"""The ways in which rows fall into many clouds: by key, and along an axis."""

from abc import ABC, abstractmethod

import numpy as np

from obliq.arrays import Indexes
from obliq.core.stack import new_stack, summarise_across
from obliq.data.grid import SeriesArray
from obliq.data.parts import Parts
from obliq.data.sample import Sample
from obliq.data.spans import Spans, omitted_by_group
from obliq.data.variables import Variables
from obliq.fitting.collector import Places
from obliq.methods.batch import Batch, InMemory, Summarised
from obliq.methods.summaries import Summaries, summaries_of_groups, summaries_of_parts, summaries_of_spans
from obliq.threads import CHUNK_ROWS

# The arrays of this many fits stay in the cache from one step to the next.
BLOCK_FITS = 1 << 15
# This many clouds that lie side by side in memory are summarised there, which is quicker than a copy.
_FEWEST_ACROSS = 1 << 10


class Layout(ABC):
    """The clouds are fitted in blocks, on all threads."""

    variables: Variables
    count: int
    block: int
    n_omitted: Indexes | None = None

    @property
    def places(self) -> Places:
        return Places(self.count)

    @abstractmethod
    def batch(self, some: slice) -> Batch: ...


class Groups(Layout):
    def __init__(self, sample: Sample, needs_rows: bool) -> None:
        assert sample.grouping is not None
        self.variables, self.keys, self.n_keyless = sample.variables, sample.grouping.keys, sample.grouping.n_keyless
        self.count = len(self.keys)
        self.n_omitted = None if sample.provenance.omitted is None else omitted_by_group(sample)
        self._found = Spans.of_groups(sample) if needs_rows else summaries_of_groups(sample)
        self.block = block_of(len(sample.x) // max(self.count, 1), self.count) if needs_rows else BLOCK_FITS

    def batch(self, some: slice) -> Batch:
        found = self._found.select(some)
        return InMemory(found) if isinstance(found, Spans) else Summarised(found, self.variables)


class GroupsInParts(Layout):
    """One block, since each further pass reads all the parts."""

    def __init__(self, parts: Parts, needs_rows: bool, with_ends: bool) -> None:
        from obliq.data.keys import from_text

        parts.is_read_again = needs_rows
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
        self.variables, self.count, self.block = grid.variables, grid.count, block_of(grid.length, grid.count)
        self.n_omitted = None if grid.omits is None else grid.omits.sum(axis=1)
        self._grid, self._needs_rows = grid, needs_rows
        is_wide = min(self.block, self.count) >= _FEWEST_ACROSS and grid.length > 1
        self._columns = grid.as_columns if is_wide and not needs_rows else None

    def batch(self, some: slice) -> Batch:
        if self._columns:
            summarise_across(*self._columns, some.start, stack := new_stack(some.stop - some.start, "F"))
            if (found := Summaries(stack, np.zeros(len(stack), np.int64))).is_finite:
                return Summarised(found, self.variables)
        sample, starts = self._grid.sample(some), self._grid.length * np.arange(some.stop - some.start)
        stops = starts + self._grid.length
        if not self._needs_rows and sample.provenance.kept is None:
            found = summaries_of_spans(Spans(sample, starts, stops, np.zeros(len(starts), np.int64)), False)
            if found.is_finite:
                return Summarised(found, self.variables)
        return InMemory(Spans.over(sample, starts, stops))


def block_of(rows_each: int, count: int) -> int:
    """A small job is still cut in several blocks, so that a slow method has them for its threads.

    Tiny clouds come in larger blocks, since the Python that each block needs cannot run beside another's.
    """
    fewest = max(2048, min(-(-count // 2), CHUNK_ROWS // 2 // max(rows_each, 1)))
    return max(min(2 * CHUNK_ROWS // max(rows_each, 1), BLOCK_FITS, max(-(-count // 8), fewest)), 1)
