"""Values in memory: each container, mask and unit gives what the plain numbers give."""

import pickle
from datetime import timedelta

import astropy.units as u
import numpy as np
import pandas as pd
import pint
import pyarrow as pa
import pytest
from astropy.table import MaskedColumn, QTable, Table
from astropy.utils.masked import Masked
from matplotlib.figure import Figure
from uncertainties import unumpy

import obliq
from obliq import Deming, ObliqError, York, fit

Q = pint.UnitRegistry().Quantity
RNG = np.random.default_rng(3)
X = np.linspace(10, 30, 24) + RNG.normal(0, 0.3, 24)
Y = 1 + np.linspace(10, 30, 24) + RNG.normal(0, 0.5, 24)
SD = RNG.uniform(0.2, 0.6, 24)
GROUP = np.arange(24) % 2
GAPS = np.isin(np.arange(24), [3, 8])


@pytest.fixture(params=[u.Quantity, Q], ids=["astropy", "pint"])
def q(request):
    return request.param


def assert_same(found, expected):
    for name in ("slope", "intercept", "slope_se", "n", "n_dropped"):
        np.testing.assert_allclose(getattr(found, name), getattr(expected, name), rtol=1e-9, err_msg=name)


@pytest.mark.parametrize("kind", [Table, QTable])
def test_an_astropy_table_with_masks_units_and_bytes(kind):
    table = kind(
        {
            "a": MaskedColumn(np.where(GAPS, 0, X).astype(">f8"), mask=GAPS, unit="km/s"),
            "b": Y * u.K,
            "e": 1000 * SD * u.m / u.s,
            "g": MaskedColumn(np.where(GROUP, b"odd", b"even"), mask=np.arange(24) == 0),
            "k": GROUP.astype(">i4"),
        }
    )
    found = fit("a", "b", York(x_sd="e", y_sd=0.5), data=table)
    assert_same(found, fit(np.where(GAPS, np.nan, X), Y, York(x_sd=SD, y_sd=0.5)))
    assert (found.x_unit, found.y_unit) == ("km / s", "K")
    fits = obliq.fit_groups("a", "b", "sma", "g", data=table)
    assert (fits.keys.tolist(), fits.n.tolist()) == (["even", "odd"], [10, 11])
    assert obliq.fit_groups("a", "b", "sma", "k", data=table).keys.tolist() == [0, 1]


def coded(values, nulls_in_dictionary):
    return pa.array(values, mask=GAPS).dictionary_encode("encode" if nulls_in_dictionary else "mask")


@pytest.mark.parametrize(
    "values",
    [
        Masked(X * u.m, mask=GAPS),
        Masked(X, mask=GAPS),
        Q(np.ma.MaskedArray(X, GAPS), "m"),
        coded(X, False),
        coded(X, True),
        pa.chunked_array([coded(X, False)]),
        pd.Series(pd.arrays.ArrowExtensionArray(coded(X, False))),
        [None if gap else value * u.m for value, gap in zip(X, GAPS, strict=True)],
        dict(enumerate(np.where(GAPS, np.nan, X))).values(),
    ],
    ids=lambda values: type(values).__name__,
)
def test_gaps_are_dropped(values):
    assert_same(fit(values, Y, "sma"), fit(np.where(GAPS, np.nan, X), Y, "sma"))


@pytest.mark.parametrize("in_dictionary", [False, True])
@pytest.mark.parametrize("keys", [GROUP, GROUP.astype(str)])
def test_a_null_in_coded_keys_is_no_key(keys, in_dictionary):
    table = pa.table({"x": X, "y": Y, "g": coded(keys, in_dictionary)})
    assert obliq.fit_groups("x", "y", "sma", "g", data=table).n.tolist() == [11, 11]


@pytest.mark.parametrize(
    "verb",
    [
        fit,
        lambda *given, **more: obliq.fit_groups(*given, by=GROUP, **more),
        obliq.fit_axis,
        lambda *given, **more: obliq.fit_rolling(*given, window=12, **more),
    ],
)
@pytest.mark.parametrize(("kind", "x_sd"), [(York, SD), (York, 0.3), (Deming, 0.3)])
def test_errors_and_through_take_their_variables_unit(q, verb, kind, x_sd):
    method = kind(x_sd=q(1000 * x_sd, "m/s"), y_sd=q(50, "cm"))
    found = verb(q(X, "km/s"), q(Y, "m"), method, through=(q(2000, "m/s"), q(300, "cm")))
    assert_same(found, verb(X, Y, kind(x_sd=x_sd, y_sd=0.5), through=(2, 3)))
    assert found.through == pytest.approx((2, 3))
    assert "y in m" in str(found)


@pytest.mark.parametrize(("q", "celsius"), [(u.Quantity, "deg_C"), (Q, "degC")])
def test_an_error_is_a_difference_and_a_point_is_not(q, celsius):
    plain = fit(X, Y, York(x_sd=SD, y_sd=0.5))
    found = fit(q(X, celsius), q(Y, "K"), York(x_sd=q(1000 * SD, "mK"), y_sd=q(0.5, celsius)))
    assert_same(found, plain)
    assert found.predict(q(293.15, "K")) == pytest.approx(plain.predict(20))


def test_a_fit_converts_its_arguments_and_returns_plain_numbers(q):
    plain, found = fit(X, Y, "y-on-x"), pickle.loads(pickle.dumps(fit(q(X, "m"), q(Y, "m"), "y-on-x")))
    x, y = q(100 * X, "cm"), q(Y / 1000, "km")
    for name in ("predict", "predict_x", "band", "bias"):
        np.testing.assert_allclose(getattr(found, name)(x), getattr(plain, name)(X))
    errors = {"x_sd": q(30, "cm"), "y_sd": q(1000 * SD, "mm")}
    for name in ("residuals", "project"):
        np.testing.assert_allclose(getattr(found, name)(x, y, **errors), getattr(plain, name)(X, Y, x_sd=0.3, y_sd=SD))
    assert type(found.predict(x)) is np.ndarray
    np.testing.assert_allclose(fit(q(X, "m"), y, "y-on-x").bias(x), plain.bias(X))


def test_percentages_and_magnitudes(q):
    found = fit(q(X, "m"), q(Y, "s"), York(x_sd=q(2, "percent"), y_sd=q(SD, "percent"), percent=True))
    assert_same(found, fit(X, Y, York(x_sd=2, y_sd=SD, percent=True)))
    assert_same(fit(X * u.ABmag, Y, York(x_sd=1000 * SD * u.mmag, y_sd=1)), fit(X, Y, York(x_sd=SD, y_sd=1)))


@pytest.mark.parametrize(
    "call",
    [
        lambda q: fit(q(X, "m"), Y, York(x_sd=q(SD, "s"), y_sd=1)),
        lambda q: fit(q(X, "m"), Y, York(x_sd=q(2, "percent"), y_sd=1)),
        lambda q: fit(q(X, "m"), Y, York(x_sd=q(2, "m"), y_sd=1, percent=True)),
        lambda q: fit(X, Y, Deming(x_sd=q(1, "m"), y_sd=1)),
        lambda q: fit(q(X, "m"), Y, "sma", through=(q(0, "s"), 0)),
        lambda q: fit(q(X, "m"), Y, "sma").predict(q(1, "s")),
        lambda q: fit([q(1, "m"), q(2, "s"), q(4, "m")], [1, 2, 3], "sma"),
        lambda q: fit([q(1, "m"), 2, q(4, "m")], [1, 2, 3], "sma"),
        lambda q: fit([1, q(2, "m"), q(4, "m")], [1, 2, 3], "sma"),
        lambda q: obliq.agreement(q(X, "m"), q(Y, "s")),
        lambda q: obliq.Moments.from_data(q(X, "m"), Y) + obliq.Moments.from_data(q(X, "km"), Y),
        lambda q: fit(q(X, "m"), Y, York(x_sd=(Q if q is u.Quantity else u.Quantity)(1, "cm"), y_sd=1)),
    ],
)
def test_units_that_do_not_convert_are_refused(q, call):
    with pytest.raises(ObliqError, match=r"convert|unit"):
        call(q)


def test_a_list_of_quantities_takes_the_unit_of_its_first(q):
    values = [q(100 * value, "cm") if k % 2 else q(value, "m") for k, value in enumerate(X)]
    assert_same(fit(values, Y, "sma"), fit(X, Y, "sma"))
    assert_same(obliq.agreement(values, q(Y, "m"), "sma").fit, fit(X, Y, "sma"))


@pytest.mark.parametrize("kind", [Deming, York])
def test_agreement_is_in_the_unit_of_x(q, kind):
    plain = obliq.agreement(X, Y, kind(x_sd=0.3, y_sd=0.5), at=[20], allowable=2)
    method = kind(x_sd=q(30, "cm"), y_sd=500)
    found = obliq.agreement(q(X, "m"), q(1000 * Y, "mm"), method, at=q([2000], "cm"), allowable=q(200, "cm"))
    assert_same(found.fit, plain.fit)
    assert (found.bias[0].value, found.allowable) == pytest.approx((plain.bias[0].value, 2))
    assert (found.fit.y_unit, "y − x (m)" in found.to_html()) == ("m", True)
    repeated = obliq.agreement([q(X, "m"), q(100 * (X + SD), "cm")], q(1000 * Y, "mm"), "sma")
    assert_same(repeated.fit, obliq.agreement([X, X + SD], Y, "sma").fit)


def test_units_are_shown(q):
    x, y = q(X, "km"), q(Y, "s")
    for result in (obliq.compare_lines(x, y), obliq.compare_groups(x, y, "sma", by=GROUP)):
        assert "x in km, y in s" in str(result)
    assert "x in km" in str(obliq.fit_moments(obliq.Moments.from_data(x, y), "sma"))
    for draw, more in ((obliq.plot.fit, {}), (obliq.plot.groups, {"by": GROUP})):
        ax = draw(x, y, "sma", ax=Figure().subplots(), **more)
        assert (ax.get_xlabel(), ax.get_ylabel()) == ("x (km)", "y (s)")


@pytest.mark.parametrize("streamed", [False, True])
def test_a_files_units_count(streamed, tmp_path, monkeypatch):
    pd.DataFrame({"x": X, "y": Y, "e": 1000 * SD}).to_parquet(path := tmp_path / "a.parquet")
    table = obliq.open_table(path)
    table.unit = {"x": u.km, "e": u.m}.get
    monkeypatch.setattr("obliq.data.streaming.FEWEST_STREAMED_ROWS", 1 if streamed else 1000)
    found = fit("x", "y", Deming(x_sd=300 * u.m, y_sd=0.5), data=table, through=(2000 * u.m, 3))
    assert_same(found, fit(X, Y, Deming(x_sd=0.3, y_sd=0.5), through=(2, 3)))
    assert found.x_unit == "km"
    assert_same(fit("x", "y", York(x_sd="e", y_sd=1), data=table), fit(X, Y, York(x_sd=SD, y_sd=1)))


@pytest.mark.parametrize("window", [pd.Timedelta(days=5), timedelta(days=5), np.timedelta64(5, "D")])
def test_a_duration_is_no_number_of_rows(window):
    with pytest.raises(ObliqError, match="needs the time of each row"):
        obliq.fit_rolling(X, Y, "sma", window)


def test_uncertain_numbers():
    x = unumpy.uarray(X, SD)
    found = fit(x, Y, "sma")
    assert_same(found, fit(X, Y, "sma"))
    assert "x_sd=unumpy.std_devs(x)" in found.notes[0]
    found, plain = fit(x, Y, York(x_sd=unumpy.std_devs(x), y_sd=1)), fit(X, Y, York(x_sd=SD, y_sd=1))
    assert (found.slope, found.notes) == (pytest.approx(plain.slope), plain.notes)
    with pytest.raises(ObliqError, match="std_devs"):
        fit(x, Y, York(x_sd=x, y_sd=1))


@pytest.mark.parametrize("wrap", [pd.Series, list, pd.PeriodIndex])
def test_periods_stand_at_their_start(wrap):
    months = pd.period_range("2020-01", periods=24, freq="M")
    found, dated = fit(wrap(months), Y, "y-on-x"), fit(months.to_timestamp(), Y, "y-on-x")
    assert_same(found, dated)
    assert "start" in found.notes[0]
    assert found.predict(months[3]) == dated.predict(pd.Timestamp("2020-04-01"))


@pytest.mark.parametrize(("labels", "shown"), [([7, 40, 2], "40"), (list("abc"), "'b'")])
@pytest.mark.parametrize("cell", [np.inf, "oops", -1.0])
def test_a_message_gives_the_pandas_label(labels, shown, cell):
    frame = pd.DataFrame({"x": [1.0, cell, 3.0], "y": [1, 2, 4]}, index=labels)
    for x, y, data in (("x", "y", frame), (frame.x, frame.y, None)):
        with pytest.raises(ObliqError, match=rf"row 2 \(index {shown}\)"):
            fit(x, y, "sma", data=data, log="x")
