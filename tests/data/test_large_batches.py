"""Keys, groups and series in more rows than one thread takes."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import obliq
from obliq.data.codes import code_column
from obliq.data.key_columns import as_keys
from obliq.data.keys import group_rows
from obliq.data.rows import places_by_code
from obliq.data.text_order import order_of_text

ROWS = 1_200_000


def names(numbers):
    """With a long shared start, ties in the next eight bytes, and letters of two bytes that share their first."""
    tails = pl.Series(["é", "è", "èèèèa", "èèèèb", "\0", ""]).gather(numbers % 6)
    return "the site of " + tails + pl.Series(numbers // 6).cast(pl.String)


@pytest.mark.parametrize("threads", ["1", "3"])
@pytest.mark.parametrize("case", ["few", "one rare", "many", "many floats"])
def test_codes_are_ranks(rng, monkeypatch, threads, case):
    monkeypatch.setenv("OBLIQ_THREADS", threads)
    numbers = rng.integers(30_000 if "many" in case else 12, size=ROWS)
    if case != "few":
        numbers[-2] = 30_001
    distinct = pl.Series(np.arange(30_002) / 7) if "floats" in case else names(np.arange(30_002))
    column = distinct.scatter(3, None).gather(numbers)
    keys, codes = code_column(column)
    assert keys.to_list() == [None, *sorted(set(distinct.gather(np.unique(numbers)).drop_nulls()))]
    assert keys.gather(codes).equals(column)


def test_pairs_of_few_keys_are_numbered_past_sixteen_bits(rng):
    first, second = rng.integers(200, size=(2, 300_000))
    keys, codes = group_rows([pl.Series("a", first / 2), pl.Series("b", second / 2)])
    np.testing.assert_array_equal(keys.to_numpy()[codes].T, [first / 2, second / 2])


@pytest.mark.parametrize("case", ["serial", "paths", "words"])
def test_many_names_are_sorted_as_python_sorts_them(rng, case):
    numbers = pl.Series(rng.permutation(70_000))
    text = numbers.cast(pl.String)
    if case == "paths":  # These tie in their first 64 bytes, and again after a part that varies in length.
        text = "a" * 70 + names(numbers.to_numpy() % 60) + "/shared" * 5 + text
    if case == "words":  # Some are the start of others, and one round of bytes settles few.
        letters = pl.Series(["", "\0", "é", "z", "\U0001f600"])
        text = pl.select(pl.concat_str(letters.gather(rng.integers(5, size=70_000)) for _ in range(12))).to_series()
    text = pl.concat([text.unique(), pl.Series([None, ""])]).unique()
    assert text.gather(order_of_text(text)).to_list() == [None, *sorted(text.drop_nulls())]


@pytest.mark.parametrize("kind", ["U", ">U", "S", "strided", "object", "category"])
def test_text_keys_come_through_any_container(kind):
    keys = ["a", "", "two words ", "in\0side"] * 20_000 + ["Zürich"]
    if kind in ("object", "category"):
        given = pd.Series(keys[-5:], dtype=kind)
    elif kind == "S":
        given = np.array([key.encode() for key in keys])
    else:
        given = np.repeat(keys, 2)[::2] if kind == "strided" else np.array(keys, kind)
    assert as_keys(given, "by").to_list() == keys[-len(given) :]


@pytest.mark.parametrize("threads", ["1", "3"])
def test_rows_are_dealt_as_a_stable_sort_would(rng, monkeypatch, threads):
    monkeypatch.setenv("OBLIQ_THREADS", threads)
    codes = rng.choice([0, 2, 3, 7], 600_000)
    places, starts = places_by_code(codes, 7)
    np.testing.assert_array_equal(places[codes.astype(np.int8).argsort(kind="stable")], np.arange(len(codes)))
    assert starts.tolist() == [np.count_nonzero(codes < code) for code in range(8)]


@pytest.mark.parametrize("counted", [False, True])
def test_few_large_groups_equal_single_fits(rng, counted):
    x = rng.normal(size=300_000)
    x, y, keys = 1e9 + x, x + rng.normal(size=len(x)), np.minimum(rng.geometric(0.6, len(x)), 11)
    x[::97], y[keys == 4], y[keys == 5] = np.nan, 0.1, np.nan
    counts = rng.integers(0, 4, len(x)) if counted else None
    fits = obliq.fit_groups(x, y, "orthogonal", by=keys, counts=counts, interval=None)
    assert (fits.slope[3], fits.n[4]) == (0, 0)
    for key in (1, 2, 3, 9):
        own = keys == key
        fit = obliq.fit(x[own], y[own], "orthogonal", counts=counts[own] if counted else None, interval=None)
        assert (fits.n[key - 1], fits.n_dropped[key - 1]) == (fit.n, fit.n_dropped)
        assert fits.slope[key - 1] == pytest.approx(fit.slope, rel=1e-12)
    y[np.flatnonzero(keys == 1)[5]] = np.inf
    with pytest.raises(obliq.ObliqError, match="infinite"):
        obliq.fit_groups(x, y, "orthogonal", by=keys, interval=None)


def test_series_side_by_side_equal_series_end_to_end(rng):
    x = rng.normal(size=(12, 5000))
    x, y = 1e9 + x, x + rng.normal(size=x.shape)
    x[:, 5], y[:, 6], x[0, 2500], y[-1, 4999] = 0.1, 0.1, np.nan, np.nan
    found = obliq.fit_axis(x, y, "sma", 0, interval=None)
    expected = obliq.fit_axis(x.T.copy(), y.T.copy(), "sma", 1, interval=None)
    for name in ("status", "n", "n_dropped"):
        assert getattr(found, name).tolist() == getattr(expected, name).tolist()
    np.testing.assert_allclose(found.slope, expected.slope, rtol=1e-12)
