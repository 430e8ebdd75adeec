"""Find order statistics among more values than can be listed, by narrowing a bracket around each.

The samples only choose where to cut. The counts at each cut are exact, so the answer does not depend on them.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from obliq.arrays import Floats
from obliq.threads import map_chunks

T = TypeVar("T")

# For points scaled to a size near 1: slopes past the first count as vertical, and those within the second as level.
STEEPEST, FLATTEST = 1e150, 1e-100
_ROWS_WORTH_THREADS = 20_000
_ROWS_IN_FLIGHT = 8_000_000


class Cut(NamedTuple):
    value: float
    below: int
    """How many values lie below."""
    state: Any


class Values(ABC):
    rows: int

    @abstractmethod
    def cut(self, value: float) -> Cut: ...

    @abstractmethod
    def listing(self, low: Cut, high: Cut) -> Floats | None:
        """All the values between two cuts, if they are few enough."""

    @abstractmethod
    def sample(self, low: Cut, high: Cut, exact: bool) -> Floats:
        """Draw some of the values between two cuts at random. Unless `exact`, estimates of them will do."""

    def each(self, work: Callable[[Any], T], items: Sequence[Any]) -> list[T]:
        if self.rows < _ROWS_WORTH_THREADS or not items:
            return [work(item) for item in items]
        # Each job holds several arrays of the points' length, so memory would otherwise grow with the cores.
        chunk = math.ceil(len(items) / max(_ROWS_IN_FLIGHT // self.rows, 2))
        parts = map_chunks(lambda some: [work(item) for item in items[some]], len(items), chunk)
        return [result for part in parts for result in part]

    def select(self, low: Cut, high: Cut, ranks: Sequence[int], depth: int = 0) -> dict[int, float]:
        """The value at each rank, counted from 0. All lie between the two cuts."""
        places = [rank - low.below for rank in ranks]
        if (listed := self.listing(low, high)) is not None:
            listed.sort()
            return {rank: listed.item(min(place, len(listed) - 1)) for rank, place in zip(ranks, places, strict=True)}
        tied = high.value <= _nudged(low.value, 3)
        sample = self.sample(low, high, exact=tied or depth % 3 == 0)
        sample.sort()
        places = [place * len(sample) // (high.below - low.below) for place in places]
        if tied:
            return {rank: sample.item(place) for rank, place in zip(ranks, places, strict=True)}

        pivots = sorted(pivot for pivot in _pivots(sample, places) if low.value < pivot < high.value)
        cuts = [low, *self.each(self.cut, pivots or [low.value / 2 + high.value / 2]), high]
        del sample
        brackets = []
        for first, last in pairwise(cuts):
            if inside := [rank for rank in ranks if first.below <= rank < last.below]:
                brackets.append((first, last, inside, depth + 1))
        del cuts
        if 2 * self.rows > _ROWS_IN_FLIGHT:
            found = [self.select(*brackets.pop()) for _ in range(len(brackets))]
        else:
            found = self.each(lambda bracket: self.select(*bracket), brackets)
        return {rank: value for part in found for rank, value in part.items()}


def _nudged(value: float, steps: int) -> float:
    """Step away from a computed slope, which is within 2 ulp of the true one, so that its ties all lie on one side."""
    return value + steps * max(abs(value) * 2.0**-51, FLATTEST)


def _pivots(sample: Floats, places: list[int]) -> set[float]:
    """Cuts that very likely enclose each place. Ranks close together share theirs."""
    size = len(sample)
    margin = math.ceil((1.3 if size > 100 else 0.4) * math.sqrt(size))  # A place's standard error is at most √size/2.
    groups: list[list[int]] = []
    for place in sorted(places):
        if groups and place - groups[-1][-1] <= 2 * margin:
            groups[-1].append(place)
        else:
            groups.append([place])
    pivots = set()
    for group in groups:
        first, last = max(group[0] - margin, 0), min(group[-1] + margin, size - 1)
        low, high = _nudged(sample.item(first), -1), _nudged(sample.item(last), 1)
        pivots |= {low, high}
        enclosed = np.searchsorted(sample, high) - np.searchsorted(sample, low)
        if enclosed > min(2 * (last - first), 0.8 * size):  # Ties hold the bracket open, so cut a tie out whole.
            pivots |= {_nudged(sample.item(place), side) for place in group for side in (-1, 1)}
    return pivots
