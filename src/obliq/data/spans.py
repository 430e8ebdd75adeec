"""Many clouds, each a run of the rows of one sample."""

from typing import NamedTuple

import numpy as np

from obliq.arrays import Floats, Indexes, Mask
from obliq.data.rows import keep_rows, places_by_code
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
        n_dropped, present, kept = np.zeros(len(starts), np.int64), sample.provenance.present, sample.provenance.kept
        if present is not None:
            before = count_before(~present)
            n_dropped = before[stops] - before[starts]
        if kept is not None:
            before = count_before(kept)
            starts, stops = before[starts], before[stops]
        return cls(sample, starts, stops, n_dropped)

    @classmethod
    def whole(cls, sample: Sample) -> "Spans":
        return cls(sample, np.array([0]), np.array([len(sample.x)]), np.array([sample.provenance.n_dropped]))

    @classmethod
    def of_groups(cls, sample: Sample) -> "Spans":
        """One for each key, in order, or one for all rows if there are no keys."""
        sample = sample.complete()
        if sample.grouping is None:
            return cls.whole(sample)
        places, starts = places_by_code(group_codes(sample), len(sample.grouping.keys))
        return cls(sample.placed(places), starts[:-1], starts[1:], dropped_by_group(sample))

    @property
    def bounds(self) -> tuple[Indexes, Indexes]:
        return for_kernels(self.starts), for_kernels(self.stops)

    @property
    def rows(self) -> tuple[Floats, Floats, Floats | None, Indexes, Indexes]:
        """As the kernels take them."""
        return self.sample.x, self.sample.y, self.sample.counts, *self.bounds

    @property
    def n(self) -> Indexes:
        """The points of each cloud, repeats included."""
        if self.sample.counts is None:
            return self.stops - self.starts
        before = np.concatenate([[0], np.cumsum(self.sample.counts.astype(np.int64))])
        n: Indexes = before[self.stops] - before[self.starts]
        return n

    def select(self, some: slice) -> "Spans":
        return Spans(self.sample, self.starts[some], self.stops[some], self.n_dropped[some])

    def end_to_end(self) -> "Spans":
        """With a sample of just these clouds' rows, one cloud after another. Windows no longer share theirs."""
        first, sizes = int(self.starts[0]), self.stops - self.starts
        if (self.starts[1:] == self.stops[:-1]).all():
            sample = self.sample.run(slice(first, int(self.stops[-1])))
            return Spans(sample, self.starts - first, self.stops - first, self.n_dropped)
        stops, rows = np.cumsum(sizes), rows_within(self.starts, self.stops)
        return Spans(self.sample.taken(rows), stops - sizes, stops, self.n_dropped)

    def sample_at(self, index: int) -> Sample:
        return self.sample.run(slice(int(self.starts[index]), int(self.stops[index])), int(self.n_dropped[index]))


def rows_within(starts: Indexes, stops: Indexes) -> Indexes:
    """Those of each span, one span after another."""
    sizes = stops - starts
    return np.arange(sizes.sum()) + np.repeat(stops - np.cumsum(sizes), sizes)


def count_before(marks: Mask) -> Indexes:
    counts = np.zeros(len(marks) + 1, np.int64)
    np.cumsum(marks, out=counts[1:])
    return counts


def group_codes(sample: Sample) -> Indexes:
    """The group of each row that was kept."""
    assert sample.grouping is not None
    codes, kept = sample.grouping.codes, sample.provenance.kept
    return codes if kept is None else keep_rows({"codes": codes}, kept)["codes"]


def omitted_by_group(sample: Sample) -> Indexes:
    """Or of all the rows, if there are no keys."""
    if sample.grouping is None:
        return np.array([sample.provenance.n_omitted])
    omitted = sample.provenance.omitted
    return _by_group(sample, None if omitted is None else omitted.rows)


def dropped_by_group(sample: Sample) -> Indexes:
    present = sample.provenance.present
    return _by_group(sample, None if present is None else ~present)


def _by_group(sample: Sample, rows: Indexes | Mask | None) -> Indexes:
    assert sample.grouping is not None
    keys, codes = sample.grouping
    return np.bincount(codes[:0] if rows is None else codes[rows], minlength=len(keys) + 1)[:-1]
