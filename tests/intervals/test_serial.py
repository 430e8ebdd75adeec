"""Neighbouring rows that move together."""

import pickle

import numpy as np
import pandas as pd
import pytest
from dependent import autoregressive, covered, sensor, species, trend

import obliq

KNOWN = {"x_sd": 1, "y_sd": 1}
EVERY = ["y-on-x", "sma", "ranged-ma", obliq.WeightedDeming(lam=1), "theil-sen", "passing-bablok", "repeated-median"]
EVERY += [obliq.York(**KNOWN), obliq.BCES(**KNOWN, line="y-on-x"), obliq.IntrinsicScatter(**KNOWN)]


def share_flagged(fits):
    return 0 if fits.effective_n is None else np.mean(fits.effective_n > 0)


@pytest.mark.parametrize(
    ("design", "method"),
    [
        (trend, "y-on-x"),
        (lambda rng, runs: trend(rng, runs, 60, 0.5), "y-on-x"),
        (lambda rng, runs: trend(rng, runs, 300, 0.4, 0.45, heavy=True), "y-on-x"),
        (lambda rng, runs: trend(rng, runs, 120), "theil-sen"),
        (sensor, "orthogonal"),
        (sensor, obliq.York(**KNOWN)),
        (species, "sma"),
        (species, "passing-bablok"),
    ],
)
def test_the_default_covers(rng, design, method):
    fits = obliq.fit_axis(*design(rng, 1000)[:2], method)
    assert all(0.9 <= share <= 0.98 for share in covered(fits))
    assert "serial" in fits.interval


@pytest.mark.parametrize("n", [12, 40, 400])
@pytest.mark.parametrize("errors", ["even", "proportional", "rounded", "heavy"])
@pytest.mark.parametrize("method", ["orthogonal", "x-on-y"])
def test_independent_rows_are_left_alone_however_sorted(rng, n, errors, method):
    level = rng.lognormal(1, 1, (1000, n)) if errors == "proportional" else rng.normal(10, 3, (1000, n))
    noise = rng.standard_t(3, (2, 1000, n)) if errors == "heavy" else rng.normal(size=(2, 1000, n))
    x, y = level + noise * (0.15 * level if errors == "proportional" else 1)
    x, y = (x.round(), y.round()) if errors == "rounded" else (x, y)
    for keys in ([0 * x], [x], [-y], [y, x]):
        order = np.lexsort(keys)
        assert share_flagged(obliq.fit_axis(*(np.take_along_axis(each, order, 1) for each in (x, y)), method)) < 0.04


def test_robust_by_name_never_allows_for_it_and_serial_always_does(rng, cloud):
    x, y = (each[0] for each in trend(rng, 1))
    default, robust, serial = (obliq.fit(x, y, "y-on-x", interval=name) for name in ("auto", "robust", "serial"))
    assert (default.interval, robust.interval, robust.effective_n) == ("serial", "robust", None)
    assert default.slope_ci == serial.slope_ci
    assert f"worth about {default.effective_n:.0f} independent" in default.notes[0]
    assert "published (exact)" in str(pickle.loads(pickle.dumps(default)))
    assert obliq.fit(*cloud, "sma").slope_ci == obliq.fit(*cloud, "sma", interval="robust").slope_ci
    assert obliq.fit(*cloud, "sma", interval="serial").interval == "serial"


def test_the_worth_of_the_points_is_that_of_theory(rng):
    """n(1 − ρ)/(1 + ρ) for an autoregression."""
    assert np.median(obliq.fit_axis(*trend(rng, 300, 1800), "y-on-x").effective_n) == pytest.approx(200, rel=0.25)


def test_the_band_covers(rng):
    bands = [obliq.fit(x, y, "y-on-x").band([0, 5, 10]) for x, y in zip(*trend(rng, 400), strict=True)]
    assert np.mean([(low <= [1, 6, 11]) & (high >= [1, 6, 11]) for _, low, high in bands], axis=0).min() > 0.9


@pytest.mark.parametrize("method", EVERY, ids=lambda method: getattr(method, "name", method))
def test_time_gives_the_order(rng, method):
    (x, y), mixed = sensor(rng, 2, 150), rng.permutation(150)
    x, y = x + 20, y + 20
    expected = [obliq.fit(*pair, method, resamples=99) for pair in zip(x, y, strict=True)]
    assert [fit.interval for fit in expected] == ["serial"] * 2
    if method != "repeated-median":  # Its limits also hold the bootstrap's, which depend on the order.
        found = obliq.fit(x[0, mixed], y[0, mixed], method, time=mixed)
        assert found.intercept_ci == pytest.approx(expected[0].intercept_ci)
        x, y = x[:, mixed], y[:, mixed]
    fits = obliq.fit_axis(x, y, method, time=mixed if method != "repeated-median" else None, resamples=99)
    assert np.transpose(fits.slope_ci) == pytest.approx(np.array([fit.slope_ci for fit in expected]))
    assert fits.effective_n == pytest.approx([fit.effective_n for fit in expected])


def test_dates_give_the_order_unasked(rng):
    (x, y), days = (each[0] for each in sensor(rng, 1, 300)), pd.date_range("2026-01-01", periods=300)
    frame = pd.DataFrame({"x": x, "y": y, "day": days}, index=days)
    mixed = frame.sample(frac=1, random_state=0)
    assert obliq.fit(mixed.x.to_numpy(), mixed.y.to_numpy(), "sma").interval == "robust"
    for names, data in ((("x", "y"), mixed), (("day", "y"), mixed.reset_index(drop=True))):
        found, expected = (obliq.fit(*names, "y-on-x", data=rows) for rows in (data, frame))
        assert (found.interval, found.slope_ci) == ("serial", pytest.approx(expected.slope_ci))


def test_dates_do_not_hide_rows_that_are_stored_by_site(rng):
    days = np.tile(np.arange(30), 20).astype("M8[D]")
    assert obliq.fit(days, np.repeat(rng.normal(size=20), 30) + rng.normal(size=600), "y-on-x").interval == "serial"


def test_a_large_cloud_is_judged_from_stretches_of_it(rng):
    x = rng.normal(size=1 << 20)
    noise = rng.normal(size=len(x))
    assert obliq.fit(x, x + noise, "y-on-x").interval == "robust"
    noise[-200_000:] = autoregressive(rng, (1, 200_000), 0.5)[0]
    assert obliq.fit(x, x + noise, "y-on-x").interval == "serial"


def test_points_on_a_line_and_repeated_rows_do_not_set_it_off(cloud):
    x = np.linspace(0.1, 9, 200)
    assert obliq.fit(x, 0.3 * x + 0.7, "sma").interval == "robust"
    assert obliq.fit(*(np.repeat(each, 5) for each in cloud), "sma").interval == "robust"


@pytest.mark.parametrize("order", ["C", "F"], ids=["series by series", "day by day"])
def test_several_series_over_the_same_days(rng, order):
    x, y = (np.array([each.ravel(order) for each in values.reshape(500, 4, 100)]) for values in trend(rng, 2000, 100))
    assert min(covered(obliq.fit_axis(x, y, "y-on-x", time=x))) > 0.9
    assert share_flagged(obliq.fit_axis(x, x + rng.normal(size=x.shape), "y-on-x", time=x)) < 0.04


def test_a_short_series_in_time_needs_no_proof_of_its_memory(rng):
    x, y = trend(rng, 1000, 20, 0.5)
    assert covered(obliq.fit_axis(x, y, "y-on-x"))[0] < 0.88
    assert covered(obliq.fit_axis(x, y, "y-on-x", time=x))[0] > 0.9
    assert share_flagged(obliq.fit_axis(x, x + rng.normal(size=x.shape), "y-on-x", time=x)) < 0.15


def test_time_still_counts_with_clusters(rng):
    x, y = trend(rng, 500, 300)
    assert min(covered(obliq.fit_axis(x, y, "y-on-x", time=x, cluster=np.arange(300) % 10))) > 0.9


def test_dates_in_a_file_or_in_an_index_with_a_gap(rng, tmp_path):
    days = pd.date_range("2026-01-01", periods=200)
    x, y = (each[0] for each in trend(rng, 1, 200))
    mixed = pd.DataFrame({"x": x, "y": y, "day": days}, index=[pd.NaT, *days[1:]]).sample(frac=1, random_state=0)
    mixed.to_csv(tmp_path / "mixed.csv", index=False)
    assert obliq.fit("day", "y", "y-on-x", data=tmp_path / "mixed.csv").interval == "serial"
    assert obliq.fit("x", "y", "y-on-x", data=mixed).slope_ci == pytest.approx(obliq.fit(x, y, "y-on-x").slope_ci)


@pytest.mark.parametrize("kept_as", ["csv", "parquet", "streamed csv", "streamed parquet", "dask", "dask series"])
def test_dates_give_the_order_wherever_the_rows_are_kept(rng, tmp_path, monkeypatch, kept_as):
    frame = pd.DataFrame({"day": pd.date_range("2026-01-01", periods=300), "y": trend(rng, 1, 300)[1][0]})
    mixed = frame.assign(load=rng.normal(size=300), site=rng.integers(0, 2, 300)).sample(frac=1, random_state=0)
    mixed, data = mixed.reset_index(drop=True), tmp_path
    if "dask" in kept_as:
        data = pytest.importorskip("dask.dataframe").from_pandas(mixed, npartitions=3)
    else:
        monkeypatch.setattr("obliq.data.streaming.FEWEST_STREAMED_ROWS", 0 if "streamed" in kept_as else 1000)
        for name, rows in enumerate([mixed[:0], mixed[:100], mixed[100:]]):
            getattr(rows, f"to_{kept_as.split()[-1]}")(tmp_path / f"{name}.part", index=False)
    expected = obliq.fit("day", "y", "y-on-x", data=mixed)
    found = obliq.fit(data.day, data.y, "y-on-x") if "series" in kept_as else obliq.fit("day", "y", "y-on-x", data=data)
    assert (found.interval, found.slope_ci) == ("serial", pytest.approx(expected.slope_ci))
    groups, expected = (obliq.fit_groups("day", "y", "y-on-x", "site", data=rows) for rows in (data, mixed))
    np.testing.assert_allclose(groups.slope_ci, expected.slope_ci)
    plane, expected = (obliq.fit_plane(["load", "day"], "y", "y-on-x", data=rows) for rows in (data, mixed))
    assert plane.interval == "serial"
    np.testing.assert_allclose(plane.coefficient_ci, expected.coefficient_ci)


def test_a_folder_of_dates_has_windows_in_time_and_dates_on_its_axis(rng, tmp_path):
    frame = pd.DataFrame({"day": pd.date_range("2026-01-01", periods=40), "y": rng.normal(size=40)})
    frame[:20].to_csv(tmp_path / "a.csv", index=False)
    frame[20:].to_csv(tmp_path / "b.csv", index=False)
    found, expected = (obliq.fit_rolling("day", "y", "y-on-x", "7d", time="day", data=d) for d in (tmp_path, frame))
    np.testing.assert_allclose(found.slope, expected.slope)
    assert "Date" in type(obliq.plot.fit("day", "y", "y-on-x", data=tmp_path).xaxis.get_major_locator()).__name__


@pytest.mark.parametrize("scale", [1e-80, 1e65])
def test_the_units_do_not_hide_neighbours_that_move_together(scale):
    x = np.arange(1.0, 41)
    y = 2 * x + 3 * np.sin(x / 3)
    assert obliq.fit(x * scale, y / scale, "sma").slope_se * scale**2 == pytest.approx(obliq.fit(x, y, "sma").slope_se)


def test_the_default_is_serial_only_where_that_changes_what_the_points_are_worth(rng):
    x = rng.normal(size=(3000, 200))
    worth = obliq.fit_axis(x, x + rng.normal(size=x.shape), "y-on-x").effective_n
    assert 0 < np.nanmax(worth) < 200 / 1.1


def test_a_few_blocks_that_agree_by_chance_do_not_hide_a_strong_dependence(rng):
    assert np.mean(obliq.fit_axis(*trend(rng, 1000, 120), "y-on-x").effective_n < 100) > 0.99
