"""Rows that belong together: clusters that the user names, or blocks of neighbours."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from obliq.arrays import Floats, Indexes
from obliq.data.spans import Spans, rows_within


class Runs(NamedTuple):
    """Runs of rows, each within one cluster of one cloud. A cluster may have several."""

    starts: Indexes
    stops: Indexes
    cloud: Indexes
    key: Floats


Split = Callable[[Spans, Indexes], Runs]
"""From some rows, and the index of the cloud that each of their spans belongs to. It must pickle."""


class Clusters(NamedTuple):
    """The distinct clusters of some runs, one cloud's after another's."""

    of_runs: Indexes
    cloud: Indexes
    key: Floats

    @classmethod
    def of(cls, cloud: Indexes, key: Floats) -> "Clusters":
        order = np.lexsort((key, cloud))
        cloud, key, is_first = cloud[order], key[order], np.ones(len(order), bool)
        is_first[1:] = (cloud[1:] != cloud[:-1]) | (key[1:] != key[:-1])
        of_runs = np.empty(len(order), np.int64)
        of_runs[order] = np.cumsum(is_first) - 1
        return cls(of_runs, cloud[is_first], key[is_first])

    def bounds(self, n_clouds: int) -> tuple[Indexes, Indexes]:
        edges = np.searchsorted(self.cloud, np.arange(n_clouds + 1))
        edges.flags.writeable = False
        return edges[:-1], edges[1:]


def by_cluster(spans: Spans, which: Indexes) -> Runs:
    """By the column "cluster"."""
    keys, sizes = spans.sample.columns["cluster"], spans.stops - spans.starts
    rows, cloud = rows_within(spans.starts, spans.stops), np.repeat(which, sizes)
    keys, is_first = keys[rows], np.ones(len(rows), bool)
    is_first[1:] = (keys[1:] != keys[:-1]) | (cloud[1:] != cloud[:-1])
    firsts = np.flatnonzero(is_first)
    return Runs(rows[firsts], rows[firsts] + np.diff(firsts, append=len(rows)), cloud[firsts], keys[firsts])


@dataclass(frozen=True)
class Blocks:
    """Cuts each cloud's rows into so many blocks of equal length. A cloud with 0 blocks is passed over."""

    counts: Indexes
    lengths: Indexes
    before: Mapping[tuple[int, int], tuple[Indexes, Indexes]]
    """For each part of the data: some clouds, and how many of their rows the earlier parts hold."""

    def __call__(self, spans: Spans, which: Indexes) -> Runs:
        before, (known, rows) = np.zeros(len(self.counts), np.int64), self.before[spans.sample.provenance.part]
        before[known] = rows
        some = np.flatnonzero(self.counts[which])
        cloud, starts, sizes = which[some, None], spans.starts[some, None], (spans.stops - spans.starts)[some, None]
        places = np.arange(self.counts.max() + 1) * self.lengths[cloud] // self.counts[cloud]
        edges = starts + np.clip(places - before[cloud], 0, sizes)
        span, block = np.nonzero(edges[:, 1:] > edges[:, :-1])
        return Runs(edges[span, block], edges[span, block + 1], cloud[span, 0], block.astype(np.float64))
