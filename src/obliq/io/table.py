"""What a file and a folder of files have in common: columns by name, batch by batch."""

from abc import abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, Self

import numpy as np
import polars as pl

from obliq.arrays import Mask
from obliq.errors import ObliqError
from obliq.io.columns import Columns, Table
from obliq.io.options import Options
from obliq.io.pieces import Piece


@dataclass(frozen=True)
class _JoinedPlaces:
    starts: Sequence[int]
    batches: Sequence[Callable[[int], str]]

    def __call__(self, index: int) -> str:
        batch = bisect_right(self.starts, index) - 1
        return self.batches[batch](index - self.starts[batch])


class FileTable(Table):
    """A table in a file or a folder of files, as `open_table` gives it."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self._read: dict[tuple[Any, ...], tuple[dict[tuple[str, bool], Any], Columns]] = {}

    @property
    @abstractmethod
    def estimated_rows(self) -> int:
        """Exact for Parquet. For text it comes from the size of the file and the length of its first lines."""

    @abstractmethod
    def numeric_names(self) -> list[str]:
        """The columns that hold mostly numbers or dates in the head of the file, bar an unnamed index."""

    @abstractmethod
    def pieces(self, count: int) -> list[Piece]:
        """At most `count` shares of the rows, in their order, for processes that see the same paths."""

    @abstractmethod
    def batches(self, names: Sequence[str], labels: Sequence[str] = ()) -> Iterator[Columns]:
        """What `read` gives, in bounded memory. Each batch has the notes so far, and locates its own rows.

        Some refusals come only after the last batch.
        """

    @abstractmethod
    def files(self) -> Iterator[Any]:
        """The table of each file."""

    def omitting(self, name: str, rule: Callable[[Any], Mask]) -> Self:
        return self.with_options(omit=(name, rule))

    def limiting(self, names: tuple[str, ...]) -> Self:
        return self if self.options.drop_censored else self.with_options(limited=names)

    def with_options(self, **changes: Any) -> Self:
        table = copy(self)
        table.options = replace(self.options, **changes)
        return table

    def no_rows(self, name: str) -> ObliqError:
        if self.options.where:
            return ObliqError(f"No row of {name} meets `where` {self.options.where!r}. Check its names and values.")
        return ObliqError(
            f"Cannot read {name}: it has no rows of data. Check the file, and `rows` or `header` if given."
        )

    def read(self, names: Sequence[str], labels: Sequence[str] = ()) -> Columns:
        names, labels = [*map(self.find, names)], [*map(self.find, labels)]
        if not names and not labels:
            return Columns([])
        key = frozenset(names), frozenset(labels), self.options.omit, self.options.limited
        if not names:  # Labels alone, as when they are copied beside results, may have come with an earlier read.
            key = next((known for known in self._read if key[1] <= known[1]), key)
        if key not in self._read:
            self._read[key] = self._read_whole([*dict.fromkeys(names)], [*dict.fromkeys(labels)])
        values, found = self._read[key]
        return replace(found, values=[values[column] for column in _tagged(names, labels)])

    def _read_whole(self, names: list[str], labels: list[str]) -> tuple[dict[tuple[str, bool], Any], Columns]:
        found = joined(list(self.batches(names, labels)))
        return dict(zip(_tagged(names, labels), found.values, strict=True)), found


def joined(batches: list[Columns]) -> Columns:
    """As one. The list is emptied, so that each column's batches are freed once they are joined."""
    starts = [0, *accumulate(len(batch.values[0]) for batch in batches[:-1])]
    notes, places = batches[-1].notes, _JoinedPlaces(starts, [batch.locate for batch in batches])
    columns = list(zip(*(batch.values for batch in batches), strict=True))
    limits = {
        name: np.concatenate([batch.limits.get(name, np.zeros(len(batch.values[0]))) for batch in batches])
        for name in {name for batch in batches for name in batch.limits}
    }
    met = [batch.met for batch in batches if batch.met is not None]
    batches.clear()
    values = []
    while columns:
        parts = columns.pop(0)
        values.append(np.concatenate(parts) if isinstance(parts[0], np.ndarray) else pl.concat(parts, rechunk=True))
    return Columns(values, notes, places, limits, np.concatenate(met) if met else None)


def _tagged(names: Sequence[str], labels: Sequence[str]) -> list[tuple[str, bool]]:
    """A column may be wanted both as numbers and as labels."""
    return [*((name, False) for name in names), *((name, True) for name in labels)]
