"""Gathers the numbers, statuses and notes of many fits as they come, in any order and from any thread."""

import math
import re
import threading
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from obliq.arrays import Indexes
from obliq.core.solver import OUTCOMES, SOLVED
from obliq.data.rows import take
from obliq.fitting.result import PER_ROW

_NOTES_SHOWN = 8
_COUNTS = "n", "n_dropped"


class Places(NamedTuple):
    """Where in the result the fits go. They are kept in their own order, after the blanks, until all are in."""

    size: int
    blanks: Mapping[str, int] = {}
    """How many entries have no fit, by their status."""
    sources: Indexes | None = None
    """Which of the blanks and fits each entry of the result is, unless they are in order."""


class Collector:
    def __init__(self, places: Places) -> None:
        self.places, self._first = places, sum(places.blanks.values())
        self.values: dict[str, list[NDArray[Any]]] = {"n": [np.zeros(places.size, np.int64)]}
        """One array for each number, and two for a pair."""
        self.codes, self.statuses = np.zeros(places.size, np.int8), list(OUTCOMES)
        self.intervals: set[str | None] = set()
        self._notes: dict[str, tuple[int, str, int]] = {}
        self._lock = threading.Lock()

    def code_of(self, status: str) -> int:
        if status not in self.statuses:
            self.statuses.append(status)
        return self.statuses.index(status)

    def put(self, where: slice | int, codes: Any, values: Mapping[str, Any], intervals: list[str | None]) -> None:
        """A block must give the same names as every other. Single fits may differ; what they leave out is NaN.

        So are the numbers of a cloud with no line.
        """
        self.intervals.update(intervals)
        is_block = isinstance(where, slice)
        start, stop = (where.start, where.stop) if isinstance(where, slice) else (where, where + 1)
        place = slice(self._first + start, self._first + stop)
        self.codes[place] = codes
        has_no_line = place.start + np.flatnonzero(self.codes[place] != SOLVED)
        for name, value in values.items():
            if value is None or name in PER_ROW:
                continue
            parts = value if isinstance(value, tuple) else (value,)
            if name not in self.values:
                self.values.setdefault(name, [self._new(name, is_block) for _ in parts])
            for array, part in zip(self.values[name], parts, strict=True):
                array[place] = part
                if len(has_no_line) and name not in _COUNTS:
                    array[has_no_line] = math.nan

    def _new(self, name: str, is_for_blocks: bool) -> NDArray[Any]:
        if name in _COUNTS:
            return np.zeros(self.places.size, np.int64)
        array = np.empty(self.places.size)
        array[: self._first if is_for_blocks else None] = math.nan
        return array

    def finish(self, n_omitted: Indexes | None) -> None:
        """Once every fit is in, put them in the order of the result."""
        size, blanks, sources = self.places
        self.codes[: self._first] = np.repeat([self.code_of(status) for status in blanks], list(blanks.values()))
        if n_omitted is not None:
            self.values["n_omitted"] = [np.pad(n_omitted, (self._first, size - self._first - len(n_omitted)))]
        if sources is not None:
            take(self.codes.copy(), sources, self.codes)
            spare = np.empty(size)  # Each array is moved into the memory of the one before, since new memory is slow.
            for arrays in self.values.values():
                for number, array in enumerate(arrays):
                    arrays[number], spare = spare.view(array.dtype), array
                    take(array, sources, arrays[number])
        self.values.setdefault("n_dropped", [np.zeros(size, np.int64)])

    def note(self, text: str, first: int, count: int = 1) -> None:
        """Notes that differ only in their numbers count as one."""
        kind = re.sub(r"([=<] )?[-+]?\d+([.,]\d+)*(e[-+]?\d+)?", "", text)
        with self._lock:
            earliest, example, total = self._notes.get(kind, (first, text, 0))
            self._notes[kind] = (*min((earliest, example), (first, text)), total + count)

    def notes(self, name_of: Callable[[int], str]) -> tuple[str, ...]:
        found = sorted(self._notes.values(), key=lambda note: (-note[2], note[0], note[1]))[:_NOTES_SHOWN]
        return tuple(
            f"{name_of(first)}{f' and {count - 1:,} more' if count > 1 else ''}: {text}" for first, text, count in found
        )
