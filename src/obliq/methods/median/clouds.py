"""One cloud or many, in the form that the median lines' kernels take."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats, Indexes
from obliq.data.sample import Sample
from obliq.data.values import for_kernels
from obliq.elementwise import anywhere
from obliq.methods.median.quickselect import ONCE_EACH


class CloudRows(NamedTuple):
    x: Floats
    y: Floats
    counts: Floats
    starts: Indexes
    stops: Indexes

    @classmethod
    def of(cls, sample: Sample, starts: Any, stops: Any) -> "CloudRows":
        counts = ONCE_EACH if sample.counts is None else sample.counts
        return cls(sample.x, sample.y, counts, for_kernels(np.asarray(starts)), for_kernels(np.asarray(stops)))

    @classmethod
    def drawn(cls, sample: Sample, counts: Floats) -> "CloudRows":
        """A cloud for each row of counts, with only the points that it counts."""
        clouds, rows = np.nonzero(counts)
        edges = np.searchsorted(clouds, np.arange(len(counts) + 1))
        drawn = Sample.of(x=sample.x[rows], y=sample.y[rows], counts=counts[clouds, rows])
        return cls.of(drawn, edges[:-1], edges[1:])


def columns_of(table: Floats, is_batch: bool) -> Any:
    """A table with a row for each cloud gives arrays for a batch, and plain numbers for one fit."""
    return table.T if is_batch else table[0].tolist()


def note_with_numbers(applies: Any, write: Callable[..., str], *numbers: Any) -> dict[str, Any]:
    """A batch quotes a note only for the first cloud that has it, so only that cloud's numbers are written out."""
    if not anywhere(applies):
        return {}
    return {write(*(np.ravel(each)[np.argmax(applies)] for each in numbers)): applies}
