"""The time of every row of the input, and the order in which windows pass over the rows."""

from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats, Indexes
from obliq.data.containers import is_a
from obliq.data.gather import Selection
from obliq.data.rows import inverse, places_by_code, put, take
from obliq.data.sample import Sample
from obliq.data.values import as_column, for_kernels
from obliq.errors import ObliqError


class TimedSelection(Selection):
    """Keeps the times of the rows that are dropped or omitted too, since a window ends at each of those."""

    times: Floats | None = None
    needs_times = False
    """If so, and `time` is not given, the dates that come with the data serve."""
    needs_days = False
    """If so, the times must be dates or durations, since plain numbers have no known unit."""

    def as_read(self, sample: Sample, given: dict[str, Any]) -> Sample:
        if "time" in given:
            self.times = sample.columns["time"]
            if self.needs_days and "time" not in sample.variables.time_units and not np.isnan(self.times).all():
                raise ObliqError(
                    f"`window` is a duration, but {sample.describe('time')} holds plain numbers, whose unit is not "
                    "known. Give dates, or give the window's length in those numbers as `span`."
                )
        elif self.needs_times:
            self.times = sample.x if sample.variables.holds_dates("x") else _index_times(given)
            return Sample(
                sample.columns | {"time": self.times},
                sample.variables._replace(time="asked"),
                sample.provenance,
                sample.grouping,
            )
        return sample


def _index_times(given: dict[str, Any]) -> Floats:
    for index in (getattr(values, "index", None) for values in given.values()):
        dates: Any = index
        if is_a(index, "pandas", "PeriodIndex"):
            return as_column(dates.to_timestamp(), "The index")
        if is_a(index, "pandas", "DatetimeIndex") or is_a(index, "pandas", "TimedeltaIndex"):
            return as_column(dates, "The index")
    raise ObliqError("A window in time needs the time of each row. Give `time`, or count the window in rows.")


class Timeline(NamedTuple):
    """The rows one group after another, each in the order of time. Ties keep their given order."""

    places: Indexes | None
    """Of each row of the input, or None if every row is in its place."""
    edges: Indexes
    """The place at which each group starts, and then that of the rows that are in none."""
    times: Floats | None
    """At each place."""

    @classmethod
    def of(cls, n_rows: int, times: Floats | None, codes: Indexes | None, n_groups: int) -> "Timeline":
        """A row with no time, or with the code `n_groups`, is in no group."""
        if times is not None and not (has_time := np.isfinite(times)).all():
            codes = np.where(has_time, 0 if codes is None else codes, n_groups)
        places, edges = (None, for_kernels(np.array([0, n_rows]))) if codes is None else places_by_code(codes, n_groups)
        if times is None:
            return cls(places, edges, None)
        placed = (times if places is None else put(times, places))[: edges[-1]]
        falls = np.zeros(len(placed) + 1, bool)
        np.less(placed[1:], placed[:-1], out=falls[1:-1])
        falls[edges] = False
        if not falls.any():
            return cls(places, edges, placed)
        by_time = np.argsort(times, kind="stable")
        places = None if codes is None else places_by_code(take(codes, by_time), n_groups)[0]
        places = inverse(by_time) if places is None else put(places, by_time)
        return cls(places, edges, put(times, places)[: edges[-1]])
