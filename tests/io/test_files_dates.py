"""Dates and durations count in days, wherever they come from."""

from datetime import UTC, date, datetime, time, timedelta, timezone

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

import obliq
from obliq.io.opening import open_table

MOMENTS = [datetime(2024, 1, 5, 0, 30), datetime(2024, 1, 17, 12), datetime(2024, 3, 2, 18, 45)]
DAYS = np.array([moment.replace(tzinfo=UTC).timestamp() / 86_400 for moment in MOMENTS])
ZONED = [moment.replace(tzinfo=UTC).astimezone(timezone(-timedelta(hours=3.5))) for moment in MOMENTS]
SPANS = [timedelta(hours=6), timedelta(hours=12), timedelta(hours=36)]
Y = [1.0, 2.0, 4.0]


def read(tmp_path, cells):
    (path := tmp_path / "dated.csv").write_text("t,y\n" + "".join(f'"{cell}",1\n' for cell in cells))
    return open_table(path).read(["t"])


@pytest.mark.parametrize(
    "day", ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%d %B %Y", "%b %d, %Y"]
)
@pytest.mark.parametrize("clock", ["", "T%H:%M:%S.%f", " %I:%M %p"])
def test_written_dates(tmp_path, day, clock):
    found = read(tmp_path, [moment.strftime(day + clock) for moment in MOMENTS] + ["NA"])
    np.testing.assert_allclose(found.values[0], [*(DAYS if clock else np.floor(DAYS)), np.nan], rtol=1e-15)
    assert "days since 1970-01-01" in found.notes[0]


def test_zones_and_clocks(tmp_path):
    np.testing.assert_allclose(read(tmp_path, [moment.isoformat() for moment in ZONED]).values[0], DAYS, rtol=1e-15)
    assert read(tmp_path, ["6:00", "12:00:00", "36:00"]).values[0].tolist() == [0.25, 0.5, 1.5]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "03/04/2024"], "line 2.*two ways"),
        (["24/01/02", "24/01/15", "24/02/07"], "line 2.*two ways"),
        (["13/02/2024", "14/02/2024", "02/15/2024"], "line 4.*not a date"),
        (["13/01/45", "13/01/99", "13/01/05"], "line 2.*century"),
        (["Jan-24", "Jan-25", "Jan-26"], "line 2.*a day or a year"),
        (["20:10", "22:40", "04:05"], "line 4.*midnight"),
        (["23:10", "00:30", "22:45", "01:00"], "line 3.*midnight"),
        ([f"{hour % 24}:00" for hour in range(20, 70)], "line 6.*midnight"),
        (["2024-02-28", "2024-02-30"], "line 3.*not a date"),
        (["2024-02-28", "2024-02-29", "45000"], "line 4.*not a date"),
    ],
)
def test_doubtful_dates(tmp_path, cells, message):
    with pytest.raises(obliq.ObliqError, match=message):
        read(tmp_path, cells)


@pytest.mark.parametrize("form", ["%d/%m/%y", "%d-%b-%y", "%b %d, %y", "%m/%d/%y %H:%M", "%b-%y"])
@pytest.mark.parametrize("years", [(1965, 1968, 1972), (1998, 2000, 2003), (2024, 2024, 2024), (1960, 1985, 2010)])
def test_two_digit_years(tmp_path, form, years):
    dates = [date(year, month, 1 if form == "%b-%y" else 25) for month, year in enumerate(years, 1)]
    found = read(tmp_path, [day.strftime(form) for day in dates])
    assert found.values[0].tolist() == [(day - date(1970, 1, 1)).days for day in dates]
    assert f"read as {years[0]}" in found.notes[0]


@pytest.mark.parametrize(
    ("hours", "options"),
    [
        ([22, 23, 24, 25, 30], {"date_format": "overnight"}),
        ([23, 2, 14, 9, 20, 6], {"keep_all": True}),
        ([0, 1, 2, 8, 23], {}),
        ([8, 12, 17, 8, 12, 17], {}),
    ],
)
def test_midnight(tmp_path, hours, options):
    frame = pl.DataFrame({"t": [time(hour % 24) for hour in hours], "y": 1})
    frame.write_csv(tmp_path / "t.csv", time_format="%H:%M")
    frame.write_parquet(tmp_path / "t.parquet")
    for name in ("t.csv", "t.parquet"):
        np.testing.assert_allclose(open_table(tmp_path / name, **options).read(["t"]).values[0] * 24, hours)


def test_stored_dates(tmp_path):
    columns = {"t": MOMENTS, "span": SPANS, "clock": [time(6), time(12), time(18)]}
    pl.DataFrame(columns).write_parquet(tmp_path / "t.parquet")
    book = openpyxl.Workbook()
    for row in [list(columns), *zip(*columns.values(), strict=True)]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    for name in ("t.parquet", "t.xlsx"):
        found = open_table(tmp_path / name).read(list(columns))
        np.testing.assert_allclose(found.values, [DAYS, [0.25, 0.5, 1.5], [0.25, 0.5, 0.75]], rtol=1e-15)
        assert len(found.notes) == 3


@pytest.mark.parametrize(
    "x",
    [
        MOMENTS,
        ZONED,
        np.array(MOMENTS, "M8[ns]"),
        np.array(MOMENTS, "M8[m]"),
        pd.Series(MOMENTS),
        pd.Series(ZONED),
        pd.DatetimeIndex(MOMENTS),
        pl.Series(MOMENTS),
        pl.Series(ZONED).dt.convert_time_zone("Asia/Tokyo"),
    ],
)
def test_dates_in_memory(x):
    fit = obliq.fit(x, Y, "ols")
    slope, intercept = np.polyfit(DAYS, Y, 1)
    assert fit.slope == pytest.approx(slope, rel=1e-10)
    np.testing.assert_allclose(fit.predict(x), intercept + slope * DAYS, rtol=1e-9)
    assert fit.predict(date(2024, 1, 1)) == pytest.approx(intercept + slope * 19723)
    assert "days since 1970-01-01" in fit.notes[0]


@pytest.mark.parametrize("kind", [list, pd.Series, pl.Series, lambda spans: np.array(spans, "m8[s]")])
def test_durations_in_memory(kind):
    fit = obliq.fit(kind([None, *SPANS]), [9, 1, 2, 6], "ols")
    assert (fit.slope, fit.n_dropped) == (pytest.approx(4), 1)
    assert "days" in fit.notes[0]
