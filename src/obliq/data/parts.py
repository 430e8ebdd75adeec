"""Rows that are never all in memory, and are passed over part by part."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from obliq.data.gather import Selection, is_distributed
from obliq.data.sample import Sample
from obliq.data.tables import as_table
from obliq.io.columns import Columns
from obliq.progress import counter

if TYPE_CHECKING:
    from obliq.io.table import FileTable

T = TypeVar("T")

FAN_IN = 4
# Merging a group costs as much as several rows, so a part is made longer where there are many groups.
_ROWS_PER_GROUP = 4
# A file with fewer rows than this is read whole, not in pieces.
FEWEST_STREAMED_ROWS = 1 << 21
# Parsing text takes far longer than a pass, so up to this much is kept for the next pass.
_KEPT_BYTES = 350_000_000

# This holds the Dask client whose workers read the files, or None if this process reads them.
file_readers: ContextVar[Any] = ContextVar("obliq_file_readers", default=None)


class Parts(ABC):
    def __init__(self, selection: Selection) -> None:
        self.selection, self.variables = selection, selection.variables
        self.memo: dict[str, Any] = {}
        """What one fit has worked out and the next can use."""

    @abstractmethod
    def fold(self, work: Callable[[Sample], T], merge: Callable[[list[T]], T]) -> T:
        """One pass: `work` of each part, merged in order. Both functions must pickle."""


class _FileParts(Parts):
    def __init__(self, selection: Selection, table: "FileTable") -> None:
        super().__init__(selection)
        self.table = table
        self.passes = 0
        self.kept: list[Sample] | None = None

    def fold(self, work: Callable[[Sample], T], merge: Callable[[list[T]], T]) -> T:
        names, _ = self.selection.wanted
        # Groups are not kept, since their keys have no known size.
        if self.table.is_text and not self.selection.keys and 8 * self.table.estimated_rows * len(names) <= _KEPT_BYTES:
            self.kept = self.kept or list(self._read())
        return fold_in_order(map(work, self.kept or self._read()), merge)

    def _read(self) -> Iterator[Sample]:
        self.passes += 1
        left = max(self.table.estimated_rows, 1)
        advance = counter("Reading" if self.passes == 1 else "Reading again, for the interval", left)
        for sample in samples_of(self.table, self.selection):
            yield sample
            advance(step := min(len(sample.x), left - 1))
            left -= step
        advance(left)


def samples_of(table: "FileTable", selection: Selection) -> Iterator[Sample]:
    """The rows in parts. The notes are those of the whole table, and come with the last."""
    import polars as pl

    from obliq.io.table import joined

    names, labels = selection.wanted
    none = [*(np.empty(0) for _ in names), *(pl.Series([]) for _ in labels)]
    waiting: list[Columns] = []
    notes: tuple[str, ...] = ()
    rows = enough = 0
    for batch in selection.lenient(table).batches(names, labels):
        notes, rows = batch.notes, rows + len(batch.values[0])
        waiting.append(batch)
        if rows >= enough:
            found = joined(waiting) if len(waiting) > 1 else waiting.pop()
            yield (sample := selection.sample(replace(found, notes=())))
            rows, enough = 0, 0 if sample.grouping is None else _ROWS_PER_GROUP * len(sample.grouping.keys)
    yield selection.sample(joined(waiting) if waiting else Columns(none, notes))


def fold_in_order(results: Iterable[T], merge: Callable[[list[T]], T]) -> T:
    waiting: list[T] = []
    for result in results:
        waiting.append(result)
        if len(waiting) == FAN_IN:
            waiting = [merge(waiting)]
    return merge(waiting)


def gather_or_stream(
    x: Any, y: Any, *, data: Any, counts: Any, log: Any, missing: Any, by: Any = None, omit: Any = None
) -> Sample | Parts:
    """The arguments are those of `gather`. Dask collections and large files stay where they are."""
    if is_distributed(x, y, data, counts, by, omit):
        from obliq.data.cluster import ClusterParts

        return ClusterParts.of_collections(x, y, data, counts, log, missing, by, omit)
    table = None if data is None else as_table(data)
    selection = Selection(x, y, table, counts, log, missing, by, omit)
    if table is not None and table.estimated_rows is not None and selection.is_all_named:
        file: Any = table
        if (client := file_readers.get()) is not None:
            from obliq.data.cluster import ClusterParts

            return ClusterParts.of_files(selection, file, client)
        if table.estimated_rows >= FEWEST_STREAMED_ROWS:
            return _FileParts(selection, file)
    return selection.read(table)
