"""Windows in time and within groups give what `fit` gives on each window's rows, and what pandas and Polars do."""

import json
import math
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from many_fits import MOMENT_LINES, OTHERS, assert_is_fit

import obliq
from obliq import ObliqError, fit_rolling

START = np.datetime64("2024-03-01T00:00", "us")
HOUR = np.timedelta64(1, "h")


def panel(rng, n=48):
    """Unsorted and interleaved, with ties, a long gap, and something missing in each column."""
    hours = rng.integers(0, 20, n) + 50.0 * (rng.random(n) < 0.15)
    x = rng.uniform(1, 9, n)
    y = 2 + x + rng.normal(0, 0.5, n)
    keys = rng.integers(0, 2, n) * 1.0
    x[3], y[9], hours[[5, 30]], keys[[7, 30]], keys[11] = math.nan, math.nan, math.nan, math.nan, 5
    return x, y, hours, keys


def as_dates(hours):
    return np.where(np.isnan(hours), np.datetime64("NaT", "us"), START + np.nan_to_num(hours).astype(int) * HOUR)


def window_of(row, hours, keys, window):
    """Its rows in the order of time, or why it has none. A window is so many rows, or text such as "8h"."""
    if math.isnan(keys[row]):
        return "no key"
    if math.isnan(hours[row]):
        return "no time"
    own = sorted((k for k in range(len(keys)) if keys[k] == keys[row] and hours[k] == hours[k]), key=hours.__getitem__)
    if isinstance(window, str):
        return [k for k in own if hours[row] - int(window[:-1]) < hours[k] <= hours[row]]
    stop = own.index(row) + 1
    return own[stop - window : stop] if stop >= window else "window not full"


def assert_windows(fits, x, y, hours, keys, window, method_of, columns=None, **options):
    assert len(fits) == len(x)
    for row in range(len(x)):
        if isinstance(rows := window_of(row, hours, keys, window), str):
            assert (fits.status[row], fits.n[row], math.isnan(fits.slope[row])) == (rows, 0, True)
            continue
        own = {name: values[rows] for name, values in (columns or {}).items()}
        assert_is_fit(fits, row, x[rows], y[rows], method_of(rows), 1e-6, **own, **options)
        if "omit" in own:
            assert fits.n_omitted[row] == own["omit"].sum()


@pytest.mark.parametrize("method", MOMENT_LINES, ids=str)
@pytest.mark.parametrize("window", ["8h", 6])
@pytest.mark.parametrize("interval", [None, "auto"])
def test_moment_lines_are_single_fits(rng, method, window, interval):
    x, y, hours, keys = panel(rng)
    columns = {"counts": rng.integers(0, 3, len(x)), "omit": rng.random(len(x)) < 0.1}
    fits = fit_rolling(x, y, method, window, time=as_dates(hours), by=keys, interval=interval, **columns)
    assert_windows(fits, x, y, hours, keys, window, lambda rows: method, columns, interval=interval)
    assert {"Left out 2 rows with no key.", "Left out 1 row with no time."} <= set(fits.notes)


@pytest.mark.parametrize("name", OTHERS)
@pytest.mark.parametrize("interval", [None, "auto"])
def test_other_methods_are_single_fits(rng, name, interval):
    x, y, hours, keys = panel(rng, 36)
    sd, options = rng.uniform(0.05, 0.2, len(x)), {"interval": interval, "resamples": 99}
    fits = fit_rolling(x, y, OTHERS[name](sd), "12h", time=as_dates(hours), by=keys, **options)
    assert_windows(fits, x, y, hours, keys, "12h", lambda rows: OTHERS[name](sd[rows]), **options)


@pytest.mark.parametrize("interval", ["auto", "jackknife", "bootstrap"])
def test_clusters_within_windows(rng, interval):
    x, y, hours, keys = panel(rng)
    columns, options = {"cluster": rng.integers(0, 9, len(x))}, {"interval": interval, "resamples": 99}
    fits = fit_rolling(x, y, "sma", "15h", time=as_dates(hours), by=keys, **columns, **options)
    assert_windows(fits, x, y, hours, keys, "15h", lambda rows: "sma", columns, **options)
    assert 2 < np.nanmax(fits.n_clusters) <= 9


@pytest.mark.parametrize("has_time", [False, True])
@pytest.mark.parametrize("arrangement", ["one group", "stored together", "interleaved"])
@pytest.mark.parametrize("step", [1, -1])
def test_each_arrangement_of_rows(rng, has_time, arrangement, step):
    x, y, hours = rng.normal(size=30), rng.normal(size=30), np.arange(30.0)[::step]
    keys = {"one group": np.zeros(30), "stored together": np.arange(30) // 13, "interleaved": np.arange(30) % 3}
    by = None if arrangement == "one group" else keys[arrangement]
    for window in (5, "7h") if has_time else (5,):
        fits = fit_rolling(x, y, "sma", window, time=as_dates(hours) if has_time else None, by=by)
        order = hours if has_time else np.arange(30.0)
        assert_windows(fits, x, y, order, keys[arrangement], window, lambda rows: "sma", interval=None)


def test_neighbours_are_judged_in_the_order_of_time(rng):
    x, order = rng.normal(size=220), rng.permutation(220)
    y = x + np.sin(np.arange(220) / 9)
    fits = fit_rolling(x[order], y[order], "y-on-x", 200, time=order, interval="auto")
    assert fits.interval == "serial"
    assert_is_fit(fits, order.argmax(), x[20:], y[20:], "y-on-x")


@pytest.mark.parametrize("n_groups", [1, 3, 2000])
@pytest.mark.parametrize("seconds", [40_000, 3_000_000])
def test_against_pandas_over_many_blocks(rng, n_groups, seconds, monkeypatch):
    n = 90_000
    time = START + np.cumsum(rng.integers(1, 4, n) * rng.choice([10, 2000], n, p=[0.99, 0.01])).astype("m8[s]")
    frame = pd.DataFrame({"x": rng.normal(size=n), "key": rng.integers(n_groups, size=n), "time": time})
    frame["y"] = frame.x + rng.normal(size=n)
    frame["xy"] = frame.x * frame.y
    shuffled = frame.sample(frac=1, random_state=0)

    def own(method):
        return fit_rolling("x", "y", method, f"{seconds}s", time="time", by="key", data=shuffled).to_frame()

    found, ranged = own("y-on-x"), own("ranged-ma")
    assert found.index.equals(shuffled.index)
    windows = frame.set_index("time").groupby("key")[["x", "y", "xy"]].rolling(f"{seconds}s")
    count, mean, var, size = windows.count().x, windows.mean(), windows.var(ddof=0), windows.max() - windows.min()
    rows, cov, enough = frame.sort_values(["key", "time"]).index, mean.xy - mean.x * mean.y, (count > 3).to_numpy()
    np.testing.assert_array_equal(found.n[rows], count)
    np.testing.assert_allclose(found.slope[rows][enough], (cov / var.x)[enough], rtol=1e-7, atol=1e-9)
    angle = np.arctan2(2 * cov / (size.x * size.y), var.x / size.x**2 - var.y / size.y**2) / 2
    np.testing.assert_allclose(ranged.slope[rows][enough], (np.tan(angle) * size.y / size.x)[enough], rtol=1e-6)
    monkeypatch.setenv("OBLIQ_THREADS", "1")
    pd.testing.assert_frame_equal(own("y-on-x"), found, check_exact=True)


def test_against_rolling_cov_and_var(rng):
    index = pd.DatetimeIndex(START + np.cumsum(rng.integers(1, 4, 2000)) * HOUR)
    x, y = (pd.Series(values, index) for values in rng.normal(size=(2, 2000)))
    expected = x.rolling("3D").cov(y) / x.rolling("3D").var()
    np.testing.assert_allclose(fit_rolling(x, y, "y-on-x", "3D").slope, expected, rtol=1e-8)


def test_ties_share_a_window_as_in_polars(rng):
    n = 150_000
    frame = pl.DataFrame(
        {"x": rng.normal(size=n), "y": rng.normal(size=n), "t": as_dates(rng.integers(n // 2, size=n))}
    )
    expected = frame.select(pl.col("x").rolling_mean_by("t", "1d"))["x"]
    np.testing.assert_allclose(fit_rolling("x", "y", "sma", "1d", time="t", data=frame).center[0], expected, atol=1e-12)


@pytest.mark.parametrize("start", ["1905-01-01", "1969-12-31T23:59:59", "2024-03-01", "2100-01-01"])
@pytest.mark.parametrize("unit", ["D", "h", "min", "s", "ms"])
@pytest.mark.parametrize("stored", ["us", "ns"])
def test_a_row_one_window_back_is_outside(rng, start, unit, stored):
    time = pd.date_range(start, periods=3000, freq=unit, unit=stored)
    x, y = rng.normal(size=(2, len(time)))
    for steps in (1, 7, 90):
        found = fit_rolling(x, y, "sma", f"{steps}{unit}", time=time).n
        np.testing.assert_array_equal(found, np.minimum(np.arange(len(time)) + 1, steps))
        barely = pd.Timedelta(steps, unit) + pd.Timedelta(5, "us")
        assert (fit_rolling(x, y, "sma", barely, time=time).n[steps:] == steps + 1).all()


@pytest.mark.parametrize(
    ("time", "span"),
    [
        (np.arange(500) * 0.1, 0.7),
        (np.arange(-250, 250) / 10, 0.7),
        (1.7e15 + np.arange(500), 7),
        (np.arange(500), 6.5),
    ],
)
def test_a_span_of_plain_numbers(rng, time, span):
    found = fit_rolling(*rng.normal(size=(2, 500)), "sma", span=span, time=time).n
    np.testing.assert_array_equal(found, np.minimum(np.arange(500) + 1, 7))


@pytest.mark.parametrize(
    "window",
    [
        *("36h", "1.5d", "1d12h", "1 day 12 hours", "36H", "2160min", "2160m", "129600s"),
        *(timedelta(hours=36), pd.Timedelta("36h"), 36 * HOUR, np.array(36 * HOUR)),
    ],
    ids=repr,
)
def test_the_forms_of_a_duration(rng, window):
    assert fit_rolling(*rng.normal(size=(2, 50)), "sma", window, time=START + np.arange(50) * HOUR).n.max() == 36


DAYS = pd.DatetimeIndex(["2024-03-04", "2024-03-01", "2024-03-02", "2024-03-05", None, "2024-03-03"])
X, Y, COUNTS = [1.0, 2, 4, 7, 8, 9], [2.0, 3, 7, 8, 9, 14], [3, 1, 2, 3, 0, 3]


@pytest.mark.parametrize("index", [DAYS, DAYS.tz_localize("Asia/Tokyo"), DAYS.to_period("D"), DAYS - DAYS[1]])
def test_an_index_of_times_serves_unasked(index):
    frame = pd.DataFrame({"a": X, "b": Y, "t": index}, index=index)
    for fits in (
        fit_rolling("a", "b", "sma", "3d", data=frame),
        fit_rolling(frame.a, frame.b, "sma", "3d"),
        fit_rolling(X, Y, "sma", "3d", time=frame.t),
    ):
        assert (fits.n.tolist(), fits.status[4]) == (COUNTS, "no time")
        assert fits.to_frame().index.equals(index)


def test_dates_as_x_serve_for_a_duration_but_do_not_reorder_rows(tmp_path):
    assert fit_rolling(DAYS, Y, "y-on-x", "3d").n.tolist() == COUNTS
    frame = pl.DataFrame({"day": DAYS.to_numpy(), "b": Y}).cast({"day": pl.Date})
    frame.write_csv(tmp_path / "in.csv")
    frame.write_parquet(tmp_path / "in.parquet")
    for data in (frame, frame.lazy(), frame.to_arrow(), tmp_path / "in.csv", tmp_path / "in.parquet"):
        assert fit_rolling("day", "b", "y-on-x", "3d", data=data).n.tolist() == COUNTS
    np.testing.assert_allclose(fit_rolling(DAYS, Y, "y-on-x", 2).slope[1:4], [-1 / 3, 4, 1 / 3])
    indexed = pd.Series(Y[:4], DAYS[:4])
    np.testing.assert_allclose(fit_rolling(X[:4], indexed, "y-on-x", 2).slope[1:], [1, 2, 1 / 3])


@pytest.mark.parametrize("method", ["orthogonal", "ranged-ma"])
def test_a_wild_value_leaves_no_trace(rng, method):
    time, x = np.cumsum(rng.exponential(size=2000)), 1e9 + rng.normal(size=2000)
    y = 2 * x + rng.normal(size=len(x))
    clean = fit_rolling(x, y, method, span=100, time=time)
    x[700] = 1e15
    fits, holds = fit_rolling(x, y, method, span=100, time=time), (time >= time[700]) & (time < time[700] + 100)
    np.testing.assert_array_equal(fits.slope[~holds], clean.slope[~holds])
    rows = time > time[-1] - 100
    assert_is_fit(fits, -1, x[rows], y[rows], method, 1e-11, interval=None)


def test_notes_and_refusals_name_the_row_of_the_input():
    fits = fit_rolling([5, 1, 5, 2], [1, 2, 3, 4], "orthogonal", 2, time=[9, 1, 8, 2])
    assert fits.notes[0].startswith("The window that ends in row 1 (index 0): The line is vertical")
    with pytest.raises(ObliqError, match="row 2"):
        fit_rolling(X, Y, obliq.York(x_sd=[1, -1, 1, 1, 1, 1], y_sd=1), 3, time=[6, 5, 4, 3, 2, 1])
    assert "the largest group has 4" in fit_rolling(X, Y, "sma", 5, by=list("aabbaa")).notes[0]


@pytest.mark.parametrize("options", [{"window": 3}, {"span": 3, "time": []}, {"window": "3d", "time": [], "by": []}])
def test_no_rows(options):
    assert len(fit_rolling([], [], "sma", **options).to_frame()) == 0


@pytest.mark.parametrize(
    ("window", "options", "message"),
    [
        *(
            (each, {"time": DAYS}, "no fixed length")
            for each in ("1mo", "3M", "1MS", "2 years", np.timedelta64(1, "Y"))
        ),
        *((each, {"time": DAYS}, "such as 30d") for each in ("3", "", "d", "-3d", "3 fortnights", date(2024, 1, 1))),
        *((each, {"time": DAYS}, "above zero") for each in ("0d", timedelta(-1), np.timedelta64("NaT", "s"))),
        (pd.offsets.MonthEnd(), {"time": DAYS}, "such as 30d"),
        ("1us", {"time": DAYS}, "rounding"),
        ("3d", {}, "Give `time`"),
        ("3d", {"time": X}, "plain numbers.*`span`"),
        (2.5, {"time": X}, "`span`"),
        (3, {"span": 3, "time": X}, "one of them"),
        (None, {"span": 0, "time": X}, "above zero"),
        (None, {"span": "3d", "time": DAYS}, "plain number"),
        (3, {"time": X[1:]}, "differ in length"),
        (3, {"time": [math.inf, *X[1:]]}, "infinite in row 1"),
        (3, {"time": DAYS, "missing": "raise"}, "missing in row 5"),
        (3, {"time": [math.nan] * 6}, "`time` is missing in every row"),
        (3, {"by": [None] * 6}, "`by` is missing in every row"),
        ("3d", {"by": [None] * 6, "time": DAYS}, "`by` is missing in every row"),
    ],
)
def test_refusals(window, options, message):
    with pytest.raises(ObliqError, match=message):
        fit_rolling(X, Y, "sma", window, **options)


def test_command(command, tmp_path):
    table = {"a": X, "b": Y, "day": DAYS.to_numpy(), "hour": [4, 1, 2, 5, None, 3], "n": list("ppqqpp")}
    pl.DataFrame(table).cast({"day": pl.Date}).write_csv(path := tmp_path / "in.csv")
    fit = ["fit", path, "-x", "a", "-y", "b", "--method", "sma"]
    for flags in (["--window", "3d", "--time", "day"], ["--span", 3, "--time", "hour"]):
        assert json.loads(command(*fit, *flags, "--json")[1])["n"] == COUNTS
    out = tmp_path / "out.csv"
    assert command(*fit, "--window", "3d", "--time", "day", "--by", "n", "--id", "day", "-o", out)[0] == 0
    found = pl.read_csv(out)
    assert (found["by_n"].to_list(), found["n"].to_list()) == (table["n"], [2, 1, 1, 1, 0, 2])
    assert found["id"][0] == found["day"][0] == "2024-03-04"
    for flags, message in (
        (["--window", "3d", "--time", "hour"], "--span"),
        (["--window", "3d"], "--time"),
        (["--window", "2.5"], "whole number"),
        (["--span", 3, "--points", out], "do not go together"),
    ):
        code, _, error = command(*fit, *flags)
        assert (code, message in error) == (2, True)
