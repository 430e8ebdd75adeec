"""Many clouds, each a run of the rows of one sample."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from obliq.arrays import Floats, Indexes, Mask
from obliq.data.rows import sort_by_code, take
from obliq.data.sample import Sample
from obliq.data.values import for_kernels


class Spans(NamedTuple):
    sample: Sample
    """Complete."""
    starts: Indexes
    stops: Indexes
    n_dropped: Indexes

    @classmethod
    def over(cls, sample: Sample, starts: Indexes, stops: Indexes) -> "Spans":
        """`starts` and `stops` count the rows of the input."""
        sample = sample.complete()
        n_dropped = np.zeros(len(starts), np.int64)
        if sample.present is not None:
            before = count_before(~sample.present)
            n_dropped = before[stops] - before[starts]
        if sample.kept is not None:
            before = count_before(sample.kept)
            starts, stops = before[starts], before[stops]
        return cls(sample, starts, stops, n_dropped)

    @classmethod
    def of_groups(cls, sample: Sample) -> "Spans":
        """One for each key, in order, or one for all rows if there are no keys."""
        sample = sample.complete()
        if sample.grouping is None:
            return cls(sample, np.array([0]), np.array([len(sample.x)]), np.array([sample.n_dropped]))
        order, starts = sort_by_code(sample.codes, len(sample.grouping.keys))
        columns = {name: take(column, order) for name, column in sample.columns.items()}
        in_order = replace(sample, columns=columns, locate=lambda row: sample.place(order[row]), kept=None)
        return cls(in_order, starts[:-1], starts[1:], dropped_by_group(sample))

    @property
    def rows(self) -> tuple[Floats, Floats, Floats | None, Indexes, Indexes]:
        """As the kernels take them."""
        return self.sample.x, self.sample.y, self.sample.counts, for_kernels(self.starts), for_kernels(self.stops)

    def select(self, some: slice) -> "Spans":
        return Spans(self.sample, self.starts[some], self.stops[some], self.n_dropped[some])

    def sample_at(self, index: int) -> Sample:
        rows = slice(int(self.starts[index]), int(self.stops[index]))
        return replace(self.sample.run(rows), n_dropped=int(self.n_dropped[index]))


def count_before(marks: Mask) -> Indexes:
    counts = np.zeros(len(marks) + 1, np.int64)
    np.cumsum(marks, out=counts[1:])
    return counts


def omitted_by_group(sample: Sample) -> Indexes:
    """Or of all the rows, if there are no keys."""
    if sample.grouping is None:
        return np.array([sample.n_omitted])
    keys, codes = sample.grouping
    return np.bincount(codes[:0] if sample.omitted is None else codes[sample.omitted.rows], minlength=len(keys) + 1)[
        :-1
    ]


def dropped_by_group(sample: Sample) -> Indexes:
    assert sample.grouping is not None
    keys, codes = sample.grouping
    return np.bincount(codes[:0] if sample.present is None else codes[~sample.present], minlength=len(keys) + 1)[:-1]
