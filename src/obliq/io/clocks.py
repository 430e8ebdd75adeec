"""Times of day and durations, written as text, become days."""

from dataclasses import dataclass

import polars as pl

from obliq.io.cells import CLOCK, whole


@dataclass(frozen=True)
class Clocks:
    what = "a time"
    note = " They are read as hours:minutes, then any seconds."

    def quick(self, text: pl.Series) -> pl.Series:
        return self.careful(text)

    def careful(self, text: pl.Series) -> pl.Series:
        parts = text.str.extract_groups(whole(CLOCK)).struct.unnest()
        return parts.select(pl.when(pl.col("hour").is_not_null()).then(clock_days())).to_series()

    def way_out(self, cell: str) -> str:
        return "The column's others are written as hours:minutes:seconds."


def clock_days() -> pl.Expr:
    hour, minute, second, zone_hour, zone_minute = (
        pl.col(name).str.replace(",", ".", literal=True).cast(pl.Float64).fill_null(0)
        for name in ("hour", "minute", "second", "zone_hour", "zone_minute")
    )
    half = pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm").cast(pl.Float64))
    zone = (60 * zone_hour + zone_minute) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    return (60 * (60 * hour + minute - zone) + second) / 86_400
