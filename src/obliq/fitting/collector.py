"""Gathers the numbers, statuses and notes of many fits as they come, in any order and from any thread."""

import math
import re
import threading
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from obliq.arrays import Indexes
from obliq.core.solver import OUTCOMES
from obliq.threads import map_chunks

_NOTES_SHOWN = 8
_PER_POINT = ("adjusted", "chi2_shares")


class Collector:
    """The first places hold no fit, for the reasons that `blanks` counts. Indexes count from after them."""

    def __init__(self, n_fits: int, blanks: Mapping[str, int]) -> None:
        self.skipped = sum(blanks.values())
        self.count = count = self.skipped + n_fits
        self.values: dict[str, NDArray[Any]] = {name: np.zeros(count, np.int64) for name in ("n", "n_dropped")}
        self.codes, self.statuses = np.zeros(count, np.int8), list(OUTCOMES)
        self.codes[: self.skipped] = np.repeat(np.array([*map(self.code_of, blanks)], np.int8), [*blanks.values()] or 0)
        self.intervals: set[str | None] = set()
        self._notes: dict[str, tuple[int, str, int]] = {}
        self._lock = threading.Lock()

    def code_of(self, status: str) -> int:
        if status not in self.statuses:
            self.statuses.append(status)
        return self.statuses.index(status)

    def put(self, where: slice | int, codes: Any, values: Mapping[str, Any], intervals: list[str | None]) -> None:
        """A block must give the same names as every other. Single fits may differ; what they leave out is NaN."""
        is_block, skipped = isinstance(where, slice), self.skipped
        self.intervals.update(intervals)
        place = slice(where.start + skipped, where.stop + skipped) if isinstance(where, slice) else where + skipped
        self.codes[place] = codes
        for name, value in values.items():
            if value is None or name in _PER_POINT:
                continue
            is_pair = isinstance(value, tuple)
            if name not in self.values:
                fresh = np.empty((2, self.count) if is_pair else self.count)
                fresh[..., : skipped if is_block else None] = math.nan
                self.values.setdefault(name, fresh)
            if is_pair:
                self.values[name][0, place], self.values[name][1, place] = value
            else:
                self.values[name][place] = value

    def rearrange(self, entries: Indexes) -> None:
        """Once all are in, let each place take the entry that it names."""
        self.codes = _taken(self.codes, entries)
        for name, values in self.values.items():
            self.values[name] = _taken(values, entries)

    def note(self, text: str, first: int, count: int = 1) -> None:
        """Notes that differ only in their numbers count as one."""
        kind = re.sub(r"[-+]?\d+([.,]\d+)*(e[-+]?\d+)?", "", text)
        with self._lock:
            earliest, example, total = self._notes.get(kind, (first, text, 0))
            self._notes[kind] = (*min((earliest, example), (first, text)), total + count)

    def notes(self, name_of: Callable[[int], str]) -> tuple[str, ...]:
        found = sorted(self._notes.values(), key=lambda note: (-note[2], note[0], note[1]))[:_NOTES_SHOWN]
        return tuple(
            f"{name_of(first + self.skipped)}{f' and {count - 1:,} more' if count > 1 else ''}: {text}"
            for first, text, count in found
        )


def _taken(values: NDArray[Any], entries: Indexes) -> NDArray[Any]:
    taken = np.empty((*values.shape[:-1], len(entries)), values.dtype)

    def take(some: slice) -> None:
        for source, target in zip(np.atleast_2d(values), np.atleast_2d(taken), strict=True):
            np.take(source, entries[some], out=target[some], mode="clip")

    map_chunks(take, len(entries))
    return taken
