"""Times of day and durations, written as text, become days."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from obliq.io.cells import CLOCK, BadCell, whole

_MINUTES = 24 * 60


@dataclass(frozen=True)
class Clocks:
    day_starts: float = -math.inf
    """Earlier times than this belong to the next day."""
    is_doubtful: bool = False
    what = "a time"

    @property
    def note(self) -> str:
        wraps = " Those after midnight count as the next day." if self.day_starts > 0 else ""
        return f" They are read as hours:minutes, then any seconds.{wraps}"

    def quick(self, text: pl.Series) -> pl.Series:
        return self.careful(text)

    def careful(self, text: pl.Series) -> pl.Series:
        parts = text.str.extract_groups(whole(CLOCK)).struct.unnest()
        days = parts.select(pl.when(pl.col("hour").is_not_null()).then(clock_days())).to_series()
        if self.is_doubtful and (is_early := days < 0.5).any():
            raise BadCell(
                is_early.arg_true()[0],
                "can be read two ways, as the column runs through midnight and does not show which day this is. "
                "Write the date with each time, such as 2024-02-01 00:30, or write hours as plain numbers.",
            )
        return days + (days < self.day_starts).cast(pl.Float64)

    def way_out(self, cell: str) -> str:
        return "Write it as hours:minutes:seconds, or empty the cell to drop the row."


def find_day(batches: Iterable[pl.Series]) -> Clocks:
    """Whether the times run through midnight, as 23:50, 00:10 do."""
    ends: list[float] = []
    is_used = np.zeros(_MINUTES, bool)
    forward = backward = wraps = 0
    for cells in batches:
        days = Clocks().careful(cells).drop_nulls().to_numpy()
        if ((days < 0) | (days >= 1)).any():
            return Clocks()
        if len(days):
            steps = np.diff(np.concatenate([ends[1:], days]))
            shortest = steps - np.round(steps)
            forward += int((shortest > 0).sum())
            backward += int((shortest < 0).sum())
            wraps += int((np.abs(steps) > 2 / 3).sum())
            is_used[(days * _MINUTES).astype(int)] = True
            ends = [ends[0] if ends else days[0], days[-1]]
    if not wraps:
        return Clocks()
    start, stop = ends if forward >= backward else ends[::-1]
    if wraps == 1 and not (forward and backward) and stop < start:
        return Clocks(start)
    is_a_log = min(forward, backward) <= (forward + backward) / 10
    is_one_night = np.diff(np.flatnonzero(is_used)).max() > _MINUTES / 2
    return Clocks(is_doubtful=bool(is_a_log or is_one_night))


def clock_days() -> pl.Expr:
    hour, minute, second, zone_hour, zone_minute = (
        pl.col(name).str.replace(",", ".", literal=True).cast(pl.Float64).fill_null(0)
        for name in ("hour", "minute", "second", "zone_hour", "zone_minute")
    )
    half = pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm").cast(pl.Float64))
    zone = (60 * zone_hour + zone_minute) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    return (60 * (60 * hour + minute - zone) + second) / 86_400
