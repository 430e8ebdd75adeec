"""What the columns of a sample stand for."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from obliq.data.scales import LINEAR, Scale, Scales
from obliq.times import DATE_UNIT


class Variables(NamedTuple):
    labels: Mapping[str, str] = {}
    """The table's name for each argument that came from one."""
    scales: Scales = LINEAR
    notes: tuple[str, ...] = ()
    """What the reader should know of how they were read."""
    has_clusters: bool = False
    """Whether the column "cluster" numbers the rows that belong together."""
    time: Literal["asked", "found"] | None = None
    """Whether the column "time" was given as such, or holds dates that came with the data."""
    axes: Mapping[str, Scale] = {}
    """For a plane, in place of `scales`: the columns x1, x2, … and y, each with its scale."""
    time_units: Mapping[str, str] = {}
    """Dates and durations are plain days here. This has the arguments that held them, with how they were counted."""

    def name(self, argument: str) -> str:
        return self.labels.get(argument, argument)

    def holds_dates(self, argument: str) -> bool:
        return self.time_units.get(argument, "").startswith(DATE_UNIT)

    @property
    def dated_x(self) -> str | None:
        """The first x that holds dates. It serves as the time, unless that or the clusters are given."""
        if not self.time_units or self.has_clusters or self.time == "asked":
            return None
        return next((name for name in self.time_units if is_axis(name, "x") and self.holds_dates(name)), None)

    def describe(self, argument: str) -> str:
        return describe(argument, self.labels)


def is_axis(argument: str, axes: str = "xy") -> bool:
    """A plane's further x are x2, x3 and so on."""
    return argument.rstrip("0123456789") in tuple(axes)


def describe(argument: str, labels: Mapping[str, str]) -> str:
    return f"{argument} (column {labels[argument]!r})" if argument in labels else argument
