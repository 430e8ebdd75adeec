"""Dates, written as text, become days."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl

from obliq.errors import ObliqError
from obliq.io.cells import DATE, DAY, BadCell, Kind, kind_of, whole
from obliq.io.clocks import clock_days
from obliq.times import series_as_days

_ISO = ("%Y-%m-%d", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.fZ")
_YEAR_LAST = r"^([0-9]{1,2})([-/.])([0-9]{1,2})[-/.]([0-9]{2,4})"
_SHORT_YEAR = (
    r"^(?:[0-9]{1,2}[-/. ]+[0-9a-zA-Z]+[-/. ]+|[a-zA-Z]+[-. ]+(?:[0-9]{1,2},? )?)([0-9]{2})(?:$|[T ,]+[0-9]+:)"
)
_MONTH_AND_TWO = r"^([a-zA-Z]+)[-. ]+([0-9]{2})$"
OPEN_DATE = f"{_YEAR_LAST}|{_SHORT_YEAR}"
"""What can be read only in the light of the whole column."""
_DAY_FIRST, _MONTH_FIRST = "%d-%m", "%m-%d"
_IN_FULL = "Say how the dates are written, as in `date_format='%d/%m/%Y'`."


def find_calendar(batches: Iterable[pl.Series]) -> "Dates":
    days = pl.concat(cells.str.extract(DAY, 0).unique() for cells in batches).unique().drop_nulls()
    months, numbers = (days.str.extract(_MONTH_AND_TWO, group).drop_nulls() for group in (1, 2))
    # Jan-24, Feb-24 are months of a year, where Jan-24, Jan-25 may be days.
    are_months = months.n_unique() > numbers.n_unique() or not all(1 <= int(number) <= 31 for number in numbers)
    years = sorted(days.str.extract(_SHORT_YEAR).drop_nulls().cast(pl.Int32).unique())
    return Dates(_find_order(days), _find_years(years), are_months)


def _find_order(days: pl.Series) -> str | None:
    """Whether 01/02/2024 has its day or its month first, if any cell of the column shows it."""
    cell = pl.first()
    first, second, third = (cell.str.extract(_YEAR_LAST, group).cast(pl.Int32) for group in (1, 3, 4))
    signs = days.to_frame().select(
        day=(first > 12).sum(),
        month=(second > 12).sum(),
        dotted=(cell.str.extract(_YEAR_LAST, 2) == ".").any(),
        may_lead_with_year=(third.max() <= 31) & (second.max() <= 12) & (third.n_unique() > first.n_unique()),
    )
    day, month, dotted, may_lead_with_year = signs.row(0)
    if may_lead_with_year or not (day or month or dotted):
        return None
    return _DAY_FIRST if day >= month else _MONTH_FIRST


def _find_years(years: Sequence[int]) -> range | None:
    """The shortest span that holds these two-digit years and ends before 2050, unless a longer one is as likely."""
    if not years:
        return None
    length, first = min(((years[index - 1] - year) % 100, year) for index, year in enumerate(years))
    last = 1950 + (first + length - 50) % 100
    is_latest_reading = last <= date.today().year < last - length + 100
    return range(last - length, last + 1) if length <= 30 or is_latest_reading else None


@dataclass(frozen=True)
class Dates:
    order: str | None = None
    years: range | None = None
    """What the two-digit years stand for."""
    are_months: bool = False
    """Whether Jan-24 is known to be a month of 2024."""
    what = "a date"

    @property
    def note(self) -> str:
        note = f" They are read with the {'day' if self.order == _DAY_FIRST else 'month'} first." if self.order else ""
        if self.years:
            span = " to ".join(map(str, sorted({self.years[0], self.years[-1]})))
            note += f" Two-digit years are read as {span}."
        return note

    def quick(self, text: pl.Series) -> pl.Series:
        start = text.drop_nulls().head(1)
        form = next((f for f in _ISO if start.str.to_datetime(f, strict=False).is_not_null().any()), _ISO[0])
        days = series_as_days(text.str.to_datetime(form, strict=False, time_unit="us", cache=False))
        return days.set(~text.str.contains("^[0-9]{4}-").fill_null(False), None)

    def careful(self, text: pl.Series) -> pl.Series:
        doubts = [
            (self.order, _YEAR_LAST, "no date in the column shows whether the day or the month comes first"),
            (self.are_months, _MONTH_AND_TWO, "its number may be a day or a year"),
            (self.years, _SHORT_YEAR, "the column does not show its century"),
        ]
        for settled, pattern, reason in doubts:
            if not settled and (doubtful := text.str.contains(pattern)).any():
                raise BadCell(doubtful.arg_true()[0], f"can be read two ways, as {reason}. {_IN_FULL}")
        parts = text.str.extract_groups(whole(DATE)).struct.unnest()
        day = pl.col("day").str.replace_all("[-/., ]+", "-").str.replace("([a-zA-Z]{3})[a-zA-Z]*", "${1}")
        if self.years:
            short = pl.col("day").str.extract(_SHORT_YEAR).cast(pl.Int32)
            year = (short + (100 - self.years[0] % 100)) % 100 + self.years[0]
            day = pl.coalesce(day.str.head(-2) + year.cast(pl.String), day)
        forms = [
            (r"\d{4}-\d+-\d+", day, "%Y-%m-%d"),
            (r"\d{4}-\d+", day + "-01", "%Y-%m-%d"),
            (r"\d\d?-\d+-\d{4}", day, f"{self.order or _DAY_FIRST}-%Y"),
            (r"\d+-\D+-\d{4}", day, "%d-%b-%Y"),
            (r"\D+-\d+-\d{4}", day, "%b-%d-%Y"),
            (r"\D+-\d{4}", "01-" + day, "%d-%b-%Y"),
        ]
        dates = pl.coalesce(
            pl.when(day.str.contains(whole(shape))).then(written).str.to_date(form, strict=False)
            for shape, written, form in forms
        )
        is_valid = pl.col("hour").cast(pl.Float64).fill_null(0) <= 24
        return parts.select(pl.when(is_valid).then(dates.cast(pl.Float64) + clock_days())).to_series()

    def way_out(self, cell: str) -> str:
        return "If the column's dates are written in another way, say how with `date_format`."


@dataclass(frozen=True)
class Formatted:
    """Dates or times in a pattern that the user has given."""

    pattern: str

    @property
    def what(self) -> str:
        return "a date" if re.search("%-?[YyFDsc+]", self.pattern) else "a time"

    @property
    def note(self) -> str:
        return f" They are read as {self.pattern}."

    def suits(self, cells: Sequence[str]) -> bool:
        """Whether most of a column's first cells are written so."""
        filled = [cell.strip().removesuffix(".0") for cell in cells if kind_of(cell) is not Kind.MISSING]
        return 2 * self.careful(pl.Series(filled, dtype=pl.String)).count() > len(filled)

    def quick(self, text: pl.Series) -> pl.Series:
        # Polars wants a whole date and time, so the fields that the pattern lacks are added to it and to each cell.
        fields = {
            "YyFDsc+": "%Y 1970",
            "mbBhjFDsc+": "%m 01",
            "dejFDsc+": "%d 01",
            "HkIlTRsc+": "%H 00",
            "MTRsc+": "%M 00",
        }
        added = [field.split() for codes, field in fields.items() if not re.search(f"%-?[{codes}]", self.pattern)]
        pattern = re.sub(r"\.%f", "%.f", self.pattern) + "".join(f"|{code}" for code, _ in added)
        cells = text + "".join(f"|{value}" for _, value in added)
        try:
            return series_as_days(cells.str.to_datetime(pattern, strict=False, time_unit="us", cache=False))
        except pl.exceptions.PolarsError as error:
            raise ObliqError(f"`date_format` is {self.pattern!r}: {error}. Give one such as %d/%m/%Y.") from None

    def careful(self, text: pl.Series) -> pl.Series:
        return self.quick(text)

    def way_out(self, cell: str) -> str:
        return f"The column's others are written as {self.pattern}."
