"""Many clouds that are to be fitted together, wherever their rows are."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from obliq.arrays import Floats, Indexes
from obliq.data.parts import Parts
from obliq.data.rows import places_by_code
from obliq.data.sample import Sample
from obliq.data.spans import Spans, count_before, rows_within
from obliq.data.variables import Variables
from obliq.errors import ObliqError
from obliq.memory import available_bytes
from obliq.methods.moment.sketch import Sketch
from obliq.methods.summaries import Summaries, summaries_of_spans

if TYPE_CHECKING:
    import polars as pl

T = TypeVar("T")


_BYTES_TO_SORT_A_ROW = 120


class Batch(ABC):
    variables: Variables
    sketch: Sketch | None = None
    """What the first pass kept of a single cloud, which may spare another."""
    _known: Summaries | None = None

    @property
    @abstractmethod
    def spans(self) -> Spans:
        """The rows of each cloud. Only a method that is not from moments may count on these."""

    @property
    def n_dropped(self) -> Indexes:
        return self.spans.n_dropped

    def summaries(self, with_ends: bool) -> Summaries:
        self._known = summaries_of_spans(self.spans, with_ends)
        return self._known

    def known_summaries(self) -> Summaries:
        """Without another pass, if there has been one."""
        return self._known or self.summaries(False)

    def fold(self, work: Callable[[Spans, Indexes], T], merge: Callable[[list[T]], T]) -> T:
        """One pass. `work` is given some rows, and the index of the cloud that each of their spans belongs to."""
        return work(self.spans, np.arange(len(self.spans.starts)))

    def fold_with_next(self, work: Callable[[Spans, Indexes], T], merge: Callable[[list[T]], T]) -> Callable[[], T]:
        """A pass whose result is not needed yet, so that it can share the reading of another."""
        return partial(self.fold, work, merge)

    def out_of_time_order(self) -> Spans | None:
        """The rows, unless each cloud's are in the order of the column "time" or its reverse."""
        _, _, _, rises, falls = _time_steps(self.spans, np.arange(len(self.spans.starts)))[0]
        return self.spans if (rises & falls).any() else None


class InMemory(Batch):
    def __init__(self, spans: Spans) -> None:
        self._spans, self.variables = spans, spans.sample.variables

    @property
    def spans(self) -> Spans:
        return self._spans


class Summarised(Batch):
    """Clouds whose summaries were found without putting their rows in order. A further pass needs `parts`."""

    def __init__(
        self, found: Summaries, variables: Variables, parts: Parts | None = None, keys: "pl.DataFrame | None" = None
    ) -> None:
        self._found, self.variables, self._parts, self._keys = found, variables, parts, keys
        self.sketch = found.sketch
        self._waiting: list[_Pass] = []

    @property
    def spans(self) -> Spans:
        raise AssertionError("The method said that it needs no rows.")

    @property
    def n_dropped(self) -> Indexes:
        return self._found.n_dropped

    def summaries(self, with_ends: bool) -> Summaries:
        return self._found

    def fold(self, work: Callable[[Spans, Indexes], T], merge: Callable[[list[T]], T]) -> T:
        return self.fold_with_next(work, merge)()

    def fold_with_next(self, work: Callable[[Spans, Indexes], T], merge: Callable[[list[T]], T]) -> Callable[[], T]:
        self._waiting.append(own := _Pass(work, merge, []))

        def result() -> T:
            if not own.result:
                assert self._parts is not None
                (works, merges, results), self._waiting = zip(*self._waiting, strict=True), []
                found = self._parts.fold(partial(_on_groups, works, self._keys), partial(_merge_each, merges))
                for place, each in zip(results, found, strict=True):
                    place.append(each)
            return own.result[0]  # type: ignore[no-any-return]

        return result

    def out_of_time_order(self) -> Spans | None:
        """Rows that must be put in order come into memory."""
        last = np.full(len(self._found.stack), np.nan)
        rises, falls = np.zeros((2, len(last)), bool)
        for which, firsts, lasts, up, down in self.fold(_time_steps, joined):
            rises[which] |= up | (firsts > last[which])
            falls[which] |= down | (firsts < last[which])
            last[which] = lasts
        if not (rises & falls).any():
            return None
        if (rows := int(self._found.stack[:, 0].sum())) * _BYTES_TO_SORT_A_ROW > available_bytes():
            raise ObliqError(
                f"The {rows:,} rows are too many to put in the order of `time` here. Sort them by it or, if they are "
                'independent, give `interval="robust"`.'
            )
        parts = self.fold(_own_rows, joined)
        places, starts = places_by_code(np.concatenate([codes for codes, _ in parts]), len(last))
        columns = {name: np.concatenate([part[name] for _, part in parts]) for name in parts[0][1]}
        return Spans(Sample.of(self.variables, **columns).placed(places), starts[:-1], starts[1:], self.n_dropped)


class _Pass(NamedTuple):
    work: Callable[[Spans, Indexes], Any]
    merge: Callable[[list[Any]], Any]
    result: list[Any]


def joined(parts: list[list[Any]]) -> list[Any]:
    return [item for part in parts for item in part]


def _time_steps(spans: Spans, which: Indexes) -> list[tuple[Any, ...]]:
    """Of the clouds that have rows here: the first and the last time, and whether it ever rises and ever falls."""
    filled, time = spans.stops > spans.starts, spans.sample.columns["time"]
    firsts, lasts = spans.starts[filled], spans.stops[filled] - 1
    steps = [count_before(way) if way.any() else None for way in (time[1:] > time[:-1], time[1:] < time[:-1])]
    ways = (np.zeros(len(firsts), bool) if each is None else each[lasts] > each[firsts] for each in steps)
    return [(which[filled], time[firsts], time[lasts], *ways)]


def _own_rows(spans: Spans, which: Indexes) -> list[tuple[Indexes, dict[str, Floats]]]:
    rows = rows_within(spans.starts, spans.stops)
    columns = {name: column[rows] for name, column in spans.sample.columns.items()}
    return [(np.repeat(which, spans.stops - spans.starts), columns)]


def _merge_each(merges: Sequence[Callable[[list[Any]], Any]], parts: list[list[Any]]) -> list[Any]:
    return [merge([part[number] for part in parts]) for number, merge in enumerate(merges)]


def _on_groups(works: Sequence[Callable[..., Any]], keys: "pl.DataFrame | None", sample: Sample) -> list[Any]:
    which = np.zeros(1, np.int64) if keys is None or sample.grouping is None else sample.grouping.places_in(keys)
    spans = Spans.of_groups(sample)
    return [work(spans, which) for work in works]
