"""Intervals, each written once for every method that can use it."""

import math
from collections.abc import Callable
from functools import cache, cached_property, reduce
from operator import or_
from typing import Any

import numpy as np

from obliq.arrays import Indexes, Mask
from obliq.core.solver import SOLVED
from obliq.core.uncertainty import NO_POINTS_TO_SPARE, VERTICAL, Uncertainty
from obliq.data.runs import Split
from obliq.intervals.among import filled_in, with_few
from obliq.intervals.bootstrap import bootstrap
from obliq.intervals.choice import Choice, Measured
from obliq.intervals.clusters import cluster_interval
from obliq.intervals.jackknife import jackknife
from obliq.intervals.neighbours import AS_GIVEN, Finding, Order
from obliq.intervals.sandwich import hc3, sandwich
from obliq.methods.base import Estimate
from obliq.methods.request import Request

_SHARED = {"robust": sandwich, "hc3": hc3, "jackknife": jackknife, "bootstrap": bootstrap, "bca": bootstrap}
# Lines that need more than the first interval are fitted again, apart, if they are at most this share of a batch, and
# it has so many rows.
_FEW, _WORTH_SPARING = 1 / 3, 3_000


def measure(estimate: Estimate, request: Request) -> Measured[Uncertainty]:
    if request.interval is None:
        return Measured(Uncertainty(), [None])
    first, is_finite = request.first_of(estimate.method.intervals), abs(estimate.line.slope) != math.inf
    is_solved, is_batch = estimate.status == SOLVED, estimate.is_batch
    choice = (_ForBatch if is_batch else _ForLine)(estimate, request, first, estimate.defaults)
    found = choice.measured(is_solved & is_finite & (estimate.df >= 1))
    if not is_batch:
        widened = estimate.widened(found.uncertainty, request.level)
        return found if widened is found.uncertainty else found._replace(uncertainty=widened)
    is_solved = estimate.status == SOLVED  # Some clouds may since have been deferred.
    has_none = is_solved & (estimate.df < 1) & estimate.needs_spare_points(first)
    for name, applies in choice.defaults.items():
        if name and not estimate.needs_spare_points(name):
            has_none = has_none & np.logical_not(applies)
    uncertainty = found.uncertainty.unless(is_solved & ~is_finite, VERTICAL).unless(has_none, NO_POINTS_TO_SPARE)
    counts = {"n_clusters" if estimate.sample.variables.has_clusters else "effective_n": math.nan} | found.counts
    return Measured(uncertainty.unless(~is_solved, Uncertainty()), found.intervals, counts)


class _ForLine(Choice[Uncertainty]):
    def by_name(self, name: str | None) -> Uncertainty:
        if name is None:
            return Uncertainty()
        if not (estimate := self.line).is_batch:
            if estimate.df < 1 and estimate.needs_spare_points(name):
                return NO_POINTS_TO_SPARE
            if estimate.line.is_vertical:
                return VERTICAL
        if name in _SHARED and name not in estimate.own_intervals:
            return _SHARED[name](estimate, self.request.named(name))
        return estimate.own_interval(name, self.request.level)

    def bootstrap(self, name: str, labels: Indexes) -> Uncertainty:
        return bootstrap(self.line, self.request.named(name), labels)

    def by_clusters(self, split: Split, order: Order = AS_GIVEN, *, refitted: bool = False) -> tuple[Uncertainty, Any]:
        return cluster_interval(self.line, split, self.request.level, refitted=refitted, order=order)

    def is_unbounded(self, found: Uncertainty) -> Any:
        return found.slope_margins[0] == math.inf


class _ForBatch(_ForLine):
    def neighbours(self) -> Callable[[], list[Finding]]:
        return self._test

    @cached_property
    def _test(self) -> Callable[[], list[Finding]]:
        return cache(super().neighbours())

    def of_neighbours(self, is_regular: Any) -> Measured[Uncertainty]:
        """The wider intervals work on whole arrays, so the few lines that need one make a batch of their own."""
        line = self.line
        if line.batch is not None or len(line.sample.x) < _WORTH_SPARING:
            return super().of_neighbours(is_regular)
        is_solved, lines_of = line.status == SOLVED, self._lines_of_each()
        is_serial = is_solved & reduce(or_, (found for _, _, found in self._test()))
        is_wider = is_serial | (is_solved & ~lines_of.get(self.first, ~is_solved))
        is_few = is_wider if is_wider.mean() <= _FEW else is_serial
        if not (0 < is_few.mean() <= _FEW and (apart := line.among(is_few, self.request))):
            return super().of_neighbours(is_regular)
        usual = self.by_name(self.first) if is_few is is_wider else self.of_independent().uncertainty
        found, names, counts = measure(apart, self.request)
        line.status[is_few] = apart.status
        counts = {name: filled_in(math.nan, is_few, each) for name, each in counts.items()}
        return Measured(with_few(usual, is_few, found), list(dict.fromkeys([*lines_of, *names])), counts)

    def of_independent(self) -> Measured[Uncertainty]:
        found, lines_of = self.by_name(self.first), self._lines_of_each()
        for name, applies in lines_of.items():
            found = found if name == self.first else found.unless(applies, self.in_place_of_first(name))
        return Measured(found, list(lines_of))

    def _lines_of_each(self) -> dict[str | None, Mask]:
        """The intervals for independent rows that some line gets."""
        found, is_first = {}, self.line.status == SOLVED
        for name, applies in self.defaults.items():
            found[name], is_first = applies & is_first, is_first & np.logical_not(applies)
        return {name: lines for name, lines in {self.first: is_first, **found}.items() if lines.any()}
