"""Groups, axes and windows give what `fit` gives on each cloud alone."""

import json
import math
import pickle
from datetime import UTC, date, datetime, timedelta
from uuid import UUID

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from many_fits import MOMENT_LINES, OTHERS, assert_is_fit, assert_same, awkward_groups

import obliq
from obliq import ObliqError, fit_axis, fit_groups, fit_rolling


@pytest.mark.parametrize("method", MOMENT_LINES, ids=str)
@pytest.mark.parametrize("interval", [None, "auto", "hc3", "exact", "jackknife"])
@pytest.mark.parametrize("options", [{}, {"through": (0.5, 0.25)}, {"log": "y", "counts": True}], ids=str)
def test_groups_are_single_fits(rng, method, interval, options):
    x, y, keys = awkward_groups(rng)
    if interval == "exact" and method in ("bisector", "ranged-ma"):
        with pytest.raises(ObliqError, match="has no interval"):
            fit_groups(x, y, method, keys, interval=interval)
        return
    counts = rng.integers(0, 4, len(x)) if "counts" in options else None
    options = options | {"interval": interval}
    fits = fit_groups(x, y, method, keys, **options | {"counts": counts})
    assert fits.keys.tolist() == list(range(keys.max() + 1))
    for key in fits.keys:
        rows = keys == key
        own = options | {"counts": None if counts is None else counts[rows]}
        assert_is_fit(fits, key, x[rows], y[rows], method, rel=1e-6, **own)


@pytest.mark.parametrize("name", OTHERS)
def test_every_method_goes_through_each_verb(rng, name):
    method, options = OTHERS[name], {"resamples": 99, "interval": "auto"}
    x, y, keys = awkward_groups(rng)
    sd = rng.uniform(0.05, 0.2, len(x))
    fits = fit_groups(x, y, method(sd), keys, **options)
    for key in fits.keys:
        assert_is_fit(fits, key, x[keys == key], y[keys == key], method(sd[keys == key]), **options)

    x, y, sd = x[:24], y[:24], sd[:24]
    x[7] = math.nan
    fits = fit_rolling(x, y, method(sd), 8, **options)
    for end in range(8, 25):
        assert_is_fit(fits, end - 1, x[end - 8 : end], y[end - 8 : end], method(sd[end - 8 : end]), **options)
    x, y, sd = x.reshape(8, 3), y.reshape(8, 3), sd[:8]
    fits = fit_axis(x, y, method(sd), 0, **options)
    for column in range(3):
        assert_is_fit(fits, column, x[:, column], y[:, column], method(sd), **options)


@pytest.mark.parametrize("method", MOMENT_LINES, ids=str)
@pytest.mark.parametrize("window", [2, 3, 7, 40])
@pytest.mark.parametrize(
    "options", [{"interval": None}, {"interval": "auto", "through": (0, 1), "counts": True}], ids=str
)
def test_windows_are_single_fits(rng, method, window, options):
    x = rng.uniform(1, 9, 40)
    y = 2 + x + rng.normal(0, 0.5, 40)
    x[[5, 20, 21]], y[11] = math.nan, math.nan
    counts = rng.integers(0, 3, 40) if "counts" in options else None
    fits = fit_rolling(x, y, method, window, **options | {"counts": counts})
    assert fits.status[: window - 1].tolist() == ["window not full"] * (window - 1)
    assert np.isnan(fits.slope[: window - 1]).all()
    for end in range(window, 41):
        rows = slice(end - window, end)
        own = options | {"counts": None if counts is None else counts[rows]}
        assert_is_fit(fits, end - 1, x[rows], y[rows], method, **own)


@pytest.mark.parametrize("wild", [1e15, 1e200])
@pytest.mark.parametrize("method", ["orthogonal", "ranged-ma"])
def test_a_wild_value_leaves_no_trace(rng, wild, method):
    x = 1e9 + rng.normal(size=40_000)
    y = 2 * x + rng.normal(size=len(x))
    clean = fit_rolling(x, y, method, 250)
    x[16_300] = wild
    fits, without = fit_rolling(x, y, method, 250), np.r_[:16_300, 16_550 : len(x)]
    np.testing.assert_array_equal(fits.slope[without], clean.slope[without])
    assert fits.interval is None
    for end in (250, 16_250, 16_251, 16_551, 32_600, 40_000):
        assert_is_fit(fits, end - 1, x[end - 250 : end], y[end - 250 : end], method, 1e-11, interval=None)
    assert fits.status[16_400] == ("ok" if wild < 1e100 else "out of range")


def test_a_window_longer_than_the_data():
    fits = fit_rolling([1, 2, 3], [1, 2, 4], "sma", 10**15)
    assert fits.status.tolist() == ["window not full"] * 3
    assert "never full" in fits.notes[0]
    assert len(fits.to_frame()) == 3


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_any_axis_of_any_array(rng, axis, kind):
    x = rng.normal(size=(5, 6, 7)).astype(kind)
    y = (2 * x + rng.normal(size=x.shape)).astype(kind)
    y[1, 2, 3] = math.nan
    line = rng.normal(size=x.shape[axis])
    fits, shared = fit_axis(x, y, "orthogonal", axis), fit_axis(line, y, "sma", axis)
    x, y = np.moveaxis(x, axis, -1), np.moveaxis(y, axis, -1)
    assert fits.slope.shape == fits.status.shape == x.shape[:-1]
    for index in np.ndindex(x.shape[:-1]):
        assert fits.slope_ci[1][index] == pytest.approx(obliq.fit(x[index], y[index], "orthogonal").slope_ci[1])
        assert shared.slope[index] == pytest.approx(obliq.fit(line, y[index], "sma").slope)
    assert fits.n_dropped.sum() == 1
    assert fits.to_frame().filter(pl.col("n_dropped") == 1).select("^index_.*$").row(0) == tuple(
        np.delete([1, 2, 3], axis)
    )


def test_one_line_of_values_and_none():
    assert fit_axis([1, 2, 3], [2, 4, 6], "sma").slope == 2
    assert "1 ok" in str(fit_axis([1, 2, 3], [2, 4, 6], "sma"))
    assert fit_axis(np.ones((0, 4)), np.ones((0, 4)), "sma").slope.shape == (0,)
    assert fit_axis(np.ones((2, 0)), np.ones((2, 0)), "sma").status.tolist() == ["too few points"] * 2
    assert len(fit_groups([], [], "sma", np.array([], int)).to_frame()) == 0


def test_many_blocks_on_any_number_of_threads(rng, monkeypatch):
    keys = rng.integers(0, 40_000, 700_000)
    x = 1e9 + rng.normal(size=len(keys))
    y = 3 * x + rng.normal(size=len(keys))
    for interval in (None, "auto"):
        monkeypatch.setenv("OBLIQ_THREADS", "1")
        single = fit_groups(x, y, "orthogonal", keys, interval=interval)
        monkeypatch.setenv("OBLIQ_THREADS", "3")
        fits = fit_groups(x, y, "orthogonal", keys, interval=interval)
        assert_same(fits, single, rel=0)
        for index in (0, 16_383, 16_384, 39_999):
            rows = keys == fits.keys[index]
            assert_is_fit(fits, index, x[rows], y[rows], "orthogonal", interval=interval)


X, Y = [1.0, 2, 3, 1, 2, 3], [3.0, 6, 9, 2, 4, 6]
KEYS = {
    "text": (["b", "a"], list),
    "empty text": (["b", ""], np.array),
    "negative": ([10**15, -5], np.array),
    "unsigned": ([2**63 + 1, 2**63], lambda keys: np.array(keys, np.uint64)),
    "floats": ([0.5, -0.5], np.array),
    "booleans": ([True, False], np.array),
    "dates": ([date(2024, 2, 1), date(2023, 12, 1)], list),
    "zoned": ([datetime(2024, 2, 1, tzinfo=UTC), datetime(2023, 12, 1, tzinfo=UTC)], pd.Series),
    "categories": (["b", "a"], lambda keys: pd.Categorical(keys, ["z", "b", "a"])),
    "polars": (["b", "a"], lambda keys: pl.Series(keys, dtype=pl.Categorical)),
    "arrow": (["b", "a"], pa.array),
    "pairs": ([("a", 10), ("a", 9)], list),
}


@pytest.mark.parametrize("name", KEYS)
def test_keys_of_any_kind_come_back_sorted(name):
    (last, first), wrap = KEYS[name]
    fits = fit_groups(X, Y, "sma", wrap([last] * 3 + [first] * 3))
    assert (fits.keys.tolist(), fits.slope.tolist()) == ([first, last], [2, 3])
    assert len(json.loads(json.dumps(fits.to_dict()))["keys"]) == len(fits.to_frame("pandas")) == 2


@pytest.mark.parametrize("far", [3 * 10**17, -3 * 10**17, 2**62])
@pytest.mark.parametrize("unit", ["ms", "us"])
def test_a_date_that_python_cannot_hold_is_no_key(far, unit):
    days = pl.Series([far, far, None, 0, 0]).cast(pl.Datetime(unit))
    with pytest.raises(ObliqError, match="outside the years 1 to 9999"):
        obliq.fit_groups([1, 2, 3, 4, 5], [1, 3, 4, 7, 9], "sma", days)


def test_zero_is_one_key_whatever_its_sign():
    assert fit_groups(X, Y, "sma", [0.0, -0.0] * 3).n.tolist() == [6]


@pytest.mark.parametrize("keys", [["a", "a", None, "b", "b", None], [1, 1, math.nan, 2, 2, math.nan]])
@pytest.mark.parametrize("interval", [None, "auto"])
def test_a_row_with_no_key_is_counted(keys, interval):
    fits = fit_groups(X, Y, "sma", keys, interval=interval)
    assert (fits.n.tolist(), fits.slope.tolist()) == ([2, 2], [3, 2])
    assert "Left out 2 rows with no key." in fits.notes
    with pytest.raises(ObliqError, match="missing in row 3"):
        fit_groups(X, Y, "sma", keys, missing="raise")


COLUMNS = {"a": X, "b": Y, "site": list("qqqppp"), "slope": [1, 1, 1, 0, 0, 0]}
TABLES = {
    "mapping": (dict, pl.DataFrame),
    "pandas": (pd.DataFrame, pd.DataFrame),
    "polars": (pl.DataFrame, pl.DataFrame),
    "lazy": (pl.LazyFrame, pl.DataFrame),
    "arrow": (pa.table, pa.Table),
    "duckdb": (lambda columns: duckdb.from_arrow(pa.table(columns)), pa.Table),
}


@pytest.mark.parametrize("name", TABLES)
def test_any_table_in_and_the_same_kind_out(name):
    make, kind = TABLES[name]
    fits = fit_groups("a", "b", "sma", ["site", "slope"], data=make(COLUMNS))
    assert fits.keys.tolist() == [("p", 0), ("q", 1)]
    assert isinstance(frame := fits.to_frame(), kind)
    assert pl.DataFrame(frame).select("site", "by_slope", "slope", "status").rows() == [
        ("p", 0, 2, "ok"),
        ("q", 1, 3, "ok"),
    ]
    assert fit_rolling("a", "b", "sma", 3, data=make(COLUMNS)).slope[[2, 5]].tolist() == [3, 2]
    assert obliq.fit("a", "b", "y-on-x", data=make(COLUMNS)).slope == pytest.approx(2.5)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_columns_are_not_copied(make):
    from obliq.data.gather import gather

    frame = make({"x": np.arange(5.0), "y": np.arange(5.0)})
    assert np.shares_memory(gather("x", "y", data=frame).x, np.asarray(frame["x"]))


def test_rolling_keeps_the_pandas_index_and_refuses_two():
    frame = pd.DataFrame(COLUMNS, index=pd.date_range("2024-01-01", periods=6))
    assert fit_rolling(frame.a, frame.b, "sma", 3).to_frame().index.equals(frame.index)
    for call in (
        lambda: fit_rolling(frame.a, frame.b[::-1], "sma", 3),
        lambda: fit_groups(frame.a, frame.b, "sma", frame.site[::-1]),
        lambda: fit_axis(frame.a, frame.b[::-1], "sma"),
        lambda: fit_axis(frame[["a", "b"]], frame[["a", "b"]][::-1], "sma"),
    ):
        with pytest.raises(ObliqError, match="different indexes"):
            call()


BIG = np.ones((3000, 200))
BIG[[1400, 2900], 5] = math.inf


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit_groups(X, Y, "sma"), "needs by"),
        (lambda: fit_groups(X, Y, "sma", [None] * 6), "missing in every row"),
        (lambda: fit_groups(X, Y, "sma", [1, 2]), "differ in length"),
        (lambda: fit_groups(X, Y, "sma", [1, "a"] * 3), "not of one plain kind"),
        (lambda: fit_groups([1, math.inf], [1, 2], "sma", [1, 2], interval=None), "infinite in row 2"),
        (lambda: fit_groups([1, math.nan], [1, 2], "sma", [1, 2], interval=None, missing="raise"), "missing in row 2"),
        (lambda: fit_groups(X, Y, obliq.York(x_sd=[1, -1, 1, 1, 1, 1], y_sd=1), list("bbbaaa")), "row 2"),
        (lambda: fit_rolling([1, math.inf, 3], [1, 2, 3], "sma", 2), "infinite in row 2"),
        (lambda: fit_rolling(X, Y, "sma", 1), "from 2 up"),
        (lambda: fit_rolling(X, Y, "sma", 2.5), "whole number"),
        (lambda: fit_rolling(X, Y, "sma"), "window must be"),
        (lambda: fit_axis(X, Y, "sma", 1), "axis is 1"),
        (lambda: fit_axis(np.ones((2, 3)), np.ones((2, 4)), "sma"), "shapes do not match"),
        (lambda: fit_axis(BIG, BIG, "sma"), r"infinite in the element \[1400, 5\]"),
        (lambda: fit_axis(X, Y, "sma").to_frame("excel"), "Choose"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ObliqError, match=message):
        call()


def test_results_pickle_and_print(rng):
    x, y, keys = awkward_groups(rng)
    fits = fit_groups(x, y, "orthogonal", [f"<b>\x1b{key:02}" for key in keys])
    assert_same(pickle.loads(pickle.dumps(fits)), fits, rel=0)
    assert "too few points" in str(fits)
    assert "\x1b" not in str(fits)
    assert "<b>" not in fits._repr_html_()
    assert any(note.startswith("Group <b>\x1b15: The line is vertical") for note in fits.notes)
    assert len(str(fit_rolling(x, y, "sma", 5)).splitlines()) < 40


def test_command_writes_groups_and_windows(command, tmp_path):
    (path := tmp_path / "in.csv").write_text(
        "a,b,site,plot\n"
        + "".join(
            f"{x},{y},{s},{p}\n"
            for x, y, s, p in zip(X, Y, ["=1+1"] * 3 + ["007"] * 3, [10] * 3 + [9] * 3, strict=True)
        )
    )
    fit = ["fit", path, "-x", "a", "-y", "b", "--method", "sma"]
    code, text, _ = command(*fit, "--by", "plot", "--json")
    assert (code, json.loads(text)["keys"], json.loads(text)["slope"]) == (0, [9, 10], [2, 3])
    out = tmp_path / "out.csv"
    assert command(*fit, "--by", "site", "--by", "plot", "-o", out)[:2] == (0, "")
    assert pl.read_csv(out).select("site", "plot", "slope").rows() == [("007", 9, 2), ("'=1+1", 10, 3)]
    out = tmp_path / "out.parquet"
    assert command(*fit, "--window", 3, "--id", "site", "-o", out)[0] == 0
    assert pl.read_parquet(out).select("id", "slope", "status").row(5) == ("007", 2, "ok")
    assert "slope_low" not in pl.read_parquet(out).columns
    assert json.loads(command(*fit, "--window", 3, "--interval", "auto", "--json")[1])["interval"] == "robust"
    for flags in (["--by", "site", "--points", out], ["-o", out], ["--by", "site", "-o", path], ["--by", "nowhere"]):
        assert command(*fit, *flags)[:2] == (2, "")


@pytest.mark.parametrize("n_keys", [7, 5000])
@pytest.mark.parametrize("rare", [[], ["rare", "rare"], [None]])
def test_text_keys_of_many_rows(rng, n_keys, rare):
    keys = [f"site {key}" for key in rng.integers(n_keys, size=300_000)]
    keys[1001:1001] = rare
    x = rng.normal(size=len(keys))
    fits, expected = fit_groups(x, x, "sma", keys), pd.Series(x).groupby(pd.Series(keys)).mean()
    assert fits.keys.tolist() == expected.index.tolist()
    np.testing.assert_allclose(fits.center[0], expected)


MONTHS = pd.to_datetime(["2020-10-05"] * 3 + ["2020-02-01"] * 3)
NAMED_KEYS = {
    "bins": (pd.cut([12, 12, 12, 3, 3, 3], [2, 10, 20]), ["(2, 10]", "(10, 20]"]),
    "months": (MONTHS.to_period("M"), ["2020-02", "2020-10"]),
    "grades": (pd.Categorical(["high"] * 3 + ["low"] * 3, ["low", "high"], ordered=True), ["low", "high"]),
    "enum": (pl.Series(["high"] * 3 + ["low"] * 3, dtype=pl.Enum(["low", "high"])), ["low", "high"]),
    "levels": (pd.MultiIndex.from_arrays([list("bbbaaa"), [1] * 6]), [("a", 1), ("b", 1)]),
    "offset": (MONTHS.tz_localize("+05:30"), list(MONTHS.tz_localize("+05:30")[[3, 0]])),
    "days": (np.array([2, 2, 2, 1, 1, 1], "m8[D]"), [timedelta(1), timedelta(2)]),
    "nullable": (pd.array([2, 2, 2, 1, 1, None], "Int64"), [1, 2]),
    "cells": (["b", "b", pd.NA, "a", "a", pd.NaT], ["a", "b"]),
    "objects": (pd.Series([UUID(int=2)] * 3 + [UUID(int=1)] * 3), [str(UUID(int=1)), str(UUID(int=2))]),
    "huge": ([10**30] * 3 + [1] * 3, [1, 10**30]),
    "pattern": ({"^a.*$": [2.5] * 3 + [1] * 3}, [1, 2.5]),
}


@pytest.mark.parametrize("name", NAMED_KEYS)
def test_keys_keep_their_names_and_their_own_order(name):
    keys, expected = NAMED_KEYS[name]
    fits = fit_groups(X, Y, "sma", keys)
    assert (fits.keys.tolist(), fits.slope.tolist()) == (expected, [2, 3])
    assert pl.Enum not in fits.to_frame("polars").dtypes


def test_the_names_of_keys():
    by = {"status": "site", "by_status": "slope"}
    assert fit_groups("a", "b", "sma", by, data=COLUMNS).to_frame().row(0)[:3] == ("p", 0, 2)
    assert "'NA' is taken as a group" in fit_groups(X, Y, "sma", ["NA", "EU"] * 3).notes[0]
    assert (
        "'Coast', 'coast.' are taken as separate" in fit_groups(X, Y, "sma", ["Coast", "coast.", "hill"] * 2).notes[0]
    )


def test_labelled_arrays_are_never_paired_by_position():
    time = xr.DataArray([0.0, 1, 3], {"time": [1, 2, 3]})
    image, frame = xr.DataArray(np.zeros((3, 3)), dims=["time", "lon"]) + 2 * time, pd.DataFrame(np.eye(3))
    assert fit_axis(time, image, "y-on-x", axis=0).slope.tolist() == [2, 2, 2]
    for call, message in [
        (lambda: fit_axis(time, image, "y-on-x"), "do not line up"),
        (lambda: fit_axis(image.T, image, "y-on-x"), "do not line up"),
        (lambda: obliq.fit(time, time[::-1], "y-on-x"), "different coordinates"),
        (lambda: fit_axis(frame, frame[[2, 1, 0]], "y-on-x"), "orders of columns"),
    ]:
        with pytest.raises(ObliqError, match=message):
            call()
