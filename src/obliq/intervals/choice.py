"""Which interval a line or a plane gets, and how it allows for rows that are not independent."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Generic, NamedTuple

from obliq.arrays import Indexes
from obliq.data.runs import Split, by_cluster
from obliq.elementwise import anywhere, choose
from obliq.intervals.clusters import cluster_labels
from obliq.intervals.neighbours import AS_GIVEN, Finding, Order, neighbour_test
from obliq.intervals.serial import Known, has_larger_errors, serial, wider
from obliq.methods.base import DEFERRED, Estimate
from obliq.methods.request import RESAMPLING, Request

# Below this many clusters their bootstrap is too narrow, so as a default it also holds their jackknife's limits.
_FEWEST_TO_RESAMPLE = 30
_CLUSTERS_IN_TIME = "Rows that are neighbours in time also move together. The interval allows for that too."


class Measured(NamedTuple, Generic[Known]):
    """Of one line, of a batch or of a plane."""

    uncertainty: Known
    intervals: list[str | None]
    """The names of those that were used."""
    counts: dict[str, Any] = {}  # noqa: RUF012
    """`n_clusters` or `effective_n`, where the points are not independent."""


class Choice(ABC, Generic[Known]):
    """The rules. A subclass has the sums that they call for."""

    def __init__(self, line: Estimate, request: Request, first: Any, defaults: Any) -> None:
        """`line` has the rows: for a plane it is the view edge-on. `defaults` may take the place of `first`."""
        self.line, self.request, self.first = line, request, first
        self.defaults = defaults if request.interval == "auto" else {}

    @abstractmethod
    def by_name(self, name: str | None) -> Known:
        """For independent rows."""

    @abstractmethod
    def bootstrap(self, name: str, labels: Indexes) -> Known:
        """Of the clusters that `labels` number."""

    @abstractmethod
    def by_clusters(self, split: Split, order: Order = AS_GIVEN, *, refitted: bool = False) -> tuple[Known, Any]:
        """The delete-a-cluster jackknife, which may be linearised unless it must be `refitted`, and their number."""

    @abstractmethod
    def is_unbounded(self, found: Known) -> Any: ...

    def neighbours(self) -> Callable[[], list[Finding]]:
        return neighbour_test(self.line, self.request.is_serial)

    def measured(self, is_regular: Any) -> Measured[Known]:
        """Dependence is allowed for only where the fit `is_regular`, with a finite slope and points to spare."""
        if self.line.sample.variables.has_clusters and anywhere(is_regular):
            return self._of_clusters(is_regular)
        if self.request.interval == "auto" and anywhere(is_regular) and not self.line.method.knows_dependence:
            return self.of_neighbours(is_regular)
        return self.of_independent()

    def of_independent(self) -> Measured[Known]:
        for name, applies in self.defaults.items():
            if applies:
                return Measured(self.in_place_of_first(name), [name])
        return Measured(self.by_name(self.first), [self.first])

    def in_place_of_first(self, name: str | None) -> Known:
        """The sandwich knows only the scatter, which may be small by chance. It must not undercut known errors."""
        found = self.by_name(name)
        return wider(found, self.by_name(self.first)) if name == "robust" else found

    def _of_clusters(self, is_regular: Any) -> Measured[Known]:
        name, is_default = self.first, self.request.interval == "auto"
        if name in ("bootstrap", "bca"):
            labels = cluster_labels(self.line, by_cluster)
            found, count = self.bootstrap(name, labels), int(labels.max()) + 1
            if is_default and count < _FEWEST_TO_RESAMPLE:
                found = found.holding(self.by_clusters(by_cluster, refitted=True)[0])
            return Measured(found, [name], {"n_clusters": count})
        if self._is_deferred(is_regular):
            return Measured(self.by_name(None), [])
        found, count = self.by_clusters(by_cluster, refitted=name == "jackknife")
        if name not in RESAMPLING:
            # Clusters cannot settle a direction or a sign that the same number of independent points would leave open.
            # Nor do they show a bias: that of a median which sticks at a tie, or one that made the default change.
            name, independent = "robust", self.of_independent().uncertainty
            is_held = self.line.method.is_from_ranks | (is_open := self.is_unbounded(independent))
            for applies in self.defaults.values():
                is_held = is_held | applies
            found = found.unless(is_held, found.holding(independent))
            found = found.unless((found.own_se[0] == math.inf) & is_open, independent)
        if is_default and self.line.sample.variables.time == "asked":
            in_time, _, counts = self.of_neighbours(is_regular)
            is_wider = has_larger_errors(in_time, found) & (counts.get("effective_n", 0) > 0)
            found = found.unless(is_wider, wider(replace(in_time, notes={_CLUSTERS_IN_TIME: True}), found))
        return Measured(found, [name], {"n_clusters": count})

    def of_neighbours(self, is_regular: Any) -> Measured[Known]:
        """The default, which is the serial interval wherever neighbours move together."""
        test = self.neighbours()
        measured: Measured[Known] = self.of_independent()
        independent = measured.uncertainty
        if measured.intervals == [None]:
            return measured
        orders, is_serial = test(), False
        for _, _, applies in orders:
            is_serial = is_serial | (applies & is_regular)
        if not anywhere(is_serial) or self._is_deferred(is_serial):
            return measured
        found, effective_n, matters = serial(self.line, self.by_clusters, independent, orders, is_serial)
        if not anywhere(is_serial := is_serial if self.request.is_serial else matters):
            return measured
        names: list[str | None] = [*measured.intervals, "serial"] if anywhere(is_regular != is_serial) else ["serial"]
        return Measured(
            independent.unless(is_serial, found), names, {"effective_n": choose(is_serial, effective_n, math.nan)}
        )

    def _is_deferred(self, applies: Any) -> bool:
        """Clouds that could only be refitted leave their batch, to be fitted singly."""
        if is_deferred := self.line.is_batch and not self.line.has_influence:
            self.line.status[applies] = DEFERRED
        return is_deferred
