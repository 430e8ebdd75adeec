"""Rows that are never all in memory, and are passed over part by part."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from obliq.data.gather import Selection
from obliq.data.sample import Sample
from obliq.io.columns import Columns

if TYPE_CHECKING:
    from obliq.io.table import FileTable

T = TypeVar("T")

FAN_IN = 4
# Merging a group costs as much as several rows, so a part is made longer where there are many groups.
# Up to a length that takes little memory, it is made longer still.
_LEAST_ROWS_PER_GROUP, _ROWS_PER_GROUP, _SHORT_PART = 4, 64, 1 << 20

# This holds the Dask client whose workers read the files, or None if this process reads them.
file_readers: ContextVar[Any] = ContextVar("obliq_file_readers", default=None)


class Parts(ABC):
    is_read_again = False
    """Set by a caller who knows that there will be a second pass."""

    def __init__(self, selection: Selection) -> None:
        self.selection, self.variables = selection, selection.variables
        self.memo: dict[str, Any] = {}
        """What one fit has worked out and the next can use."""

    @abstractmethod
    def fold(self, work: Callable[[Sample], T], merge: Callable[[list[T]], T]) -> T:
        """One pass: `work` of each part, merged in order. Both functions must pickle."""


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
            n_groups = 0 if sample.grouping is None else len(sample.grouping.keys)
            rows, enough = 0, max(_LEAST_ROWS_PER_GROUP * n_groups, min(_ROWS_PER_GROUP * n_groups, _SHORT_PART))
    yield selection.sample(joined(waiting) if waiting else Columns(none, notes))


def numbered(samples: Iterable[Sample], piece: int = 0) -> Iterator[Sample]:
    for number, sample in enumerate(samples):
        yield replace(sample, provenance=sample.provenance._replace(part=(piece, number)))


def fold_in_order(results: Iterable[T], merge: Callable[[list[T]], T]) -> T:
    waiting: list[T] = []
    for result in results:
        waiting.append(result)
        if len(waiting) == FAN_IN:
            waiting = [merge(waiting)]
    return merge(waiting)
