"""The interval that a user has asked for."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from obliq.data.values import as_number
from obliq.data.variables import Variables
from obliq.errors import ObliqError

Interval = Literal[
    "auto",
    "robust",
    "serial",
    "hc3",
    "exact",
    "analytic",
    "scaled",
    "envelope",
    "rank",
    "jackknife",
    "bootstrap",
    "bca",
]
Rng = int | np.random.Generator | None

RESAMPLING = ("jackknife", "bootstrap", "bca")
_FOR_CLUSTERS = (None, "auto", "robust", *RESAMPLING)
MOST_RESAMPLES = 10_000_000


class Request(NamedTuple):
    """The default asks for no interval."""

    interval: str | None = None
    level: float = 0.95
    resamples: int = 1999
    seed: int = 0
    is_serial: bool = False
    """Whether the default must allow for neighbours that move together, even if the data do not show any."""

    def first_of(self, intervals: Sequence[str]) -> Any:
        """The interval that this means for a method which has those."""
        return intervals[0] if self.interval == "auto" else self.interval

    def named(self, interval: str | None) -> "Request":
        return Request(interval, self.level, self.resamples, self.seed)

    def check(self, variables: Variables) -> None:
        if variables.has_clusters and (self.is_serial or self.interval not in _FOR_CLUSTERS):
            raise ObliqError(
                f"The {'serial' if self.is_serial else self.interval} interval cannot allow for `cluster`. "
                "Leave out `interval`, or choose robust, jackknife or bootstrap."
            )

    @classmethod
    def checked(
        cls, name: str, intervals: Sequence[str], interval: Any, level: Any, resamples: Any, rng: Any
    ) -> "Request":
        """For a method of this name, which has these intervals."""
        if interval not in (None, "auto", "serial", *intervals):
            raise ObliqError(f"{name} has no interval {interval!r}. Choose {', '.join(intervals)}, serial or None.")
        if is_serial := interval == "serial":
            interval = "auto"
        level, count = as_number(level, "level"), as_number(resamples, "resamples")
        if not 0 < level < 1:
            raise ObliqError(f"level is {level:g}. Give a fraction between 0 and 1, such as 0.95.")
        is_resampled = (intervals[0] if interval == "auto" else interval) in ("bootstrap", "bca")
        fewest = max(math.ceil(2 / (1 - level) - 1 - 1e-6), 2) if is_resampled else 2
        if not (count.is_integer() and fewest <= count <= MOST_RESAMPLES):
            raise ObliqError(
                f"resamples is {count:g}. At this level, give a whole number from {fewest:,} to {MOST_RESAMPLES:,}."
            )
        return cls(interval, level, int(count), _as_seed(rng), is_serial)


def _as_seed(rng: Any) -> int:
    if isinstance(rng, int | np.integer) and rng >= 0:
        return int(rng)
    try:
        return int(np.random.default_rng(rng).integers(2**63))
    except (TypeError, ValueError):
        raise ObliqError(f"rng is {rng!r}. Give a whole number from 0 up, a NumPy Generator, or None.") from None
