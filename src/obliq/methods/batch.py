"""Many clouds that are to be fitted together, wherever their rows are."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from obliq.arrays import Indexes
from obliq.data.parts import Parts
from obliq.data.sample import Sample
from obliq.data.spans import Spans
from obliq.data.variables import Variables
from obliq.methods.summaries import Summaries, summaries_of_spans

if TYPE_CHECKING:
    import polars as pl

T = TypeVar("T")


class Batch(ABC):
    variables: Variables

    @property
    @abstractmethod
    def spans(self) -> Spans:
        """The rows of each cloud. Only a method that is not from moments may count on these."""

    @property
    def n_dropped(self) -> Indexes:
        return self.spans.n_dropped

    def summaries(self, with_ends: bool) -> Summaries:
        return summaries_of_spans(self.spans, with_ends)

    def fold(self, work: Callable[[Spans, Indexes], T], merge: Callable[[list[T]], T]) -> T:
        """One pass. `work` is given some rows, and the index of the cloud that each of their spans belongs to."""
        return work(self.spans, np.arange(len(self.spans.starts)))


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

    @property
    def spans(self) -> Spans:
        raise AssertionError("The method said that it needs no rows.")

    @property
    def n_dropped(self) -> Indexes:
        return self._found.n_dropped

    def summaries(self, with_ends: bool) -> Summaries:
        return self._found

    def fold(self, work: Callable[[Spans, Indexes], T], merge: Callable[[list[T]], T]) -> T:
        assert self._parts is not None
        return self._parts.fold(partial(_on_groups, work, self._keys), merge)


def _on_groups(work: Callable[[Spans, Indexes], T], keys: "pl.DataFrame | None", sample: Sample) -> T:
    which = np.zeros(1, np.int64) if keys is None or sample.grouping is None else sample.grouping.places_in(keys)
    return work(Spans.of_groups(sample), which)
