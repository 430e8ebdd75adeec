import math

import numpy as np
import pytest
from scipy import stats

import obliq
from obliq import ObliqError, York
from obliq.methods.york.search import _only_minimum


def chi2(slopes, x, y, x_sd, y_sd, corr, through=None):
    m = np.atleast_1d(slopes)[:, None]
    weights, offsets = 1 / (y_sd**2 - 2 * m * corr * x_sd * y_sd + (m * x_sd) ** 2), y - m * x
    if through is None:
        intercepts = np.average(offsets, weights=weights, axis=1)[:, None]
    else:
        intercepts = through[1] - m * through[0]
    return (weights * (offsets - intercepts) ** 2).sum(axis=1)


@pytest.fixture
def errors(rng):
    return {"x_sd": rng.uniform(0.3, 1, 30), "y_sd": rng.uniform(0.5, 2, 30), "corr": rng.uniform(-0.8, 0.8, 30)}


@pytest.mark.parametrize("through", [None, (0.3, -0.2)])
def test_no_angle_beats_the_fit_on_wild_data(rng, through):
    grid = np.tan(np.linspace(-np.pi / 2, np.pi / 2, 20_001)[:-1] + 1e-5)
    rivals = 0
    for _ in range(200):
        n = rng.integers(4, 12)
        x, y = rng.normal(size=(2, n))
        x_sd, y_sd = 10 ** rng.uniform(-3, 0.5, (2, n))
        x_sd[rng.random(n) < 0.15] = 0
        corr = rng.choice([0, 0.5, -0.99, 1], n)
        fit = obliq.fit(x, y, York(x_sd=x_sd, y_sd=y_sd, corr=corr), through=through)
        found = chi2(fit.slope, x, y, x_sd, y_sd, corr, through)[0]
        assert found <= chi2(grid, x, y, x_sd, y_sd, corr, through).min() * (1 + 1e-9)
        assert fit.mswd == pytest.approx(found / (n - (1 if through else 2)), rel=1e-6)
        rivals += any("rival" in note for note in fit.notes)
    assert rivals > 10


def test_a_rival_minimum_is_named():
    x, y = np.array([[2, 3, 5, 7, 8, 10], [9.4, 7.2, 3.3, 7.2, 2.5, 7.1]])
    x_sd, y_sd = np.array([[2, 2, 3, 1, 3, 2], [3, 3, 0.2, 2, 0.2, 0.2]])
    rising = np.linspace(0.2, 5, 48001)
    rival = rising[chi2(rising, x, y, x_sd, y_sd, 0).argmin()]
    assert f"rival minimum at the slope {rival:.4g}" in obliq.fit(x, y, York(x_sd=x_sd, y_sd=y_sd)).notes[0]


@pytest.mark.parametrize("sds", [(0.5, 1.2, 0), (0.5, 1.2, 0.6), (0, 1, 0), (1, 0, 0), (1, 2, -1)])
@pytest.mark.parametrize("through", [None, (1, 4)])
@pytest.mark.parametrize(("x_unit", "y_unit", "shift"), [(1, 1, 0), (1e-9, 1e9, 0), (1e140, 1e140, 0), (1, 1, 1e13)])
def test_equal_errors_give_demings_line(cloud, sds, through, x_unit, y_unit, shift):
    x, y = (cloud[0] + shift) * x_unit, (cloud[1] + shift) * y_unit
    through = through and ((through[0] + shift) * x_unit, (through[1] + shift) * y_unit)
    given = {"x_sd": sds[0] * x_unit, "y_sd": sds[1] * y_unit, "corr": sds[2]}
    york, deming = (
        obliq.fit(x, y, kind(**given), through=through, interval="bca", resamples=99) for kind in (York, obliq.Deming)
    )
    assert york.slope == pytest.approx(deming.slope, rel=1e-12)
    assert (*york.slope_ci, *york.intercept_ci) == pytest.approx((*deming.slope_ci, *deming.intercept_ci), rel=1e-8)


def test_adjusted_points_and_shares_follow_the_input_rows(cloud, errors):
    x, y = cloud
    y[4] = np.nan
    fit = obliq.fit(x, y, York(**errors))
    foot = fit.project(x, y, **errors)
    assert np.array(fit.adjusted) == pytest.approx(np.array(foot), nan_ok=True)
    u, v, corr = (x - foot.x) / errors["x_sd"], (y - foot.y) / errors["y_sd"], errors["corr"]
    each = (u * u - 2 * corr * u * v + v * v) / (1 - corr**2)
    assert fit.chi2_shares == pytest.approx(each / np.nansum(each), nan_ok=True)
    assert fit.mswd_p_value == pytest.approx(stats.chi2.sf(np.nansum(each), 27))


def test_overdispersion_scales_the_default_and_says_so(cloud):
    fair = obliq.fit(*cloud, York(x_sd=0.7, y_sd=1.4))
    assert (fair.interval, fair.notes) == ("analytic", ())
    assert fair.slope_ci[1] - fair.slope == pytest.approx(stats.norm.isf(0.025) * fair.slope_se)
    tight = obliq.fit(*cloud, York(x_sd=0.07, y_sd=0.14))
    scaled = obliq.fit(*cloud, York(x_sd=0.07, y_sd=0.14), interval="scaled")
    assert (tight.interval, tight.slope_se) == ("envelope", scaled.slope_se)
    assert tight.slope_se == pytest.approx(fair.slope_se * math.sqrt(fair.mswd))
    assert scaled.slope_ci[1] - scaled.slope == pytest.approx(stats.t.isf(0.025, 28) * tight.slope_se)
    assert "intrinsic-scatter" in tight.notes[0]


def test_exact_x_through_the_origin_is_weighted_least_squares(cloud, errors):
    (x, y), weights = cloud, errors["y_sd"] ** -2
    fit = obliq.fit(x, y, York(x_sd=0, y_sd=errors["y_sd"]), through=(0, 0), interval="analytic")
    assert (fit.slope, fit.slope_se) == pytest.approx((weights @ (x * y) / (weights @ x**2), (weights @ x**2) ** -0.5))
    assert fit.intercept_ci == (0, 0)


def test_log_propagates_the_errors(cloud, errors):
    x, y = cloud
    logged = errors | {"x_sd": errors["x_sd"] / x / math.log(10), "y_sd": errors["y_sd"] / y / math.log(10)}
    fit, by_hand = obliq.fit(x, y, York(**errors), log="xy"), obliq.fit(*np.log10(cloud), York(**logged))
    assert (fit.slope, fit.slope_se, fit.mswd) == pytest.approx((by_hand.slope, by_hand.slope_se, by_hand.mswd))


def test_a_wild_point_with_a_matching_error_changes_nothing(cloud):
    x, y = np.c_[cloud, (5, 1e14)]
    fit = obliq.fit(x, y, York(x_sd=0.5, y_sd=np.r_[np.ones(30), 1e14]))
    assert fit.slope == pytest.approx(obliq.fit(*cloud, York(x_sd=0.5, y_sd=1)).slope, rel=1e-12)


def test_degenerate_clouds():
    spread, flat, york = [1, 2, 4, 8], [0.1] * 4, York(x_sd=1, y_sd=[1, 2, 1, 3])
    assert (obliq.fit(spread, flat, york).slope, obliq.fit(flat, spread, york).slope) == (0, math.inf)
    assert obliq.fit(spread, np.multiply(spread, 3), york).slope == pytest.approx(3, rel=1e-14)
    assert math.isnan(obliq.fit([2, 5], [1, 7], York(x_sd=1, y_sd=1)).mswd)
    for x, y in ((flat, flat), ([1, 0, -1, 0], [0, 1, 0, -1])):
        with pytest.raises(ObliqError, match="equally well"):
            obliq.fit(x, y, York(x_sd=1, y_sd=1))
    with pytest.raises(ObliqError, match="constant"):
        obliq.fit(flat, spread, York(x_sd=0, y_sd=1))


@pytest.mark.parametrize("method", [York, lambda **given: obliq.BCES(line="y-on-x", **given)])
def test_a_point_with_no_error_is_refused(method):
    with pytest.raises(ObliqError, match=r"row 4.*no error at all"):
        obliq.fit([1, 2, 3, 4], [1, 3, 2, 5], method(x_sd=[0.1, 0.1, 0.1, 0], y_sd=[0, 1, 1, 0]))


@pytest.mark.parametrize("method", [York, obliq.IntrinsicScatter, lambda **given: obliq.BCES(line="y-on-x", **given)])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"x_sd": [None, 0.1, -0.2, 0.1]}, "x_sd is negative in row 3"),
        ({"corr": [0, 1.01, 0, 0]}, "corr is beyond ±1 in row 2"),
        ({"y_sd": [1, math.inf, 1, 1]}, "y_sd is infinite in row 2"),
        ({"y_sd": [1, 1]}, "length"),
        ({"y_sd": 1e90}, "proportion"),
        ({"y_sd": None}, "needs `x_sd` and `y_sd`"),
    ],
)
def test_bad_errors_are_refused_by_row(method, change, cause):
    with pytest.raises(ObliqError, match=cause):
        obliq.fit([1, 2, 4, 8], [2, 3, 7, 9], method(**{"x_sd": 0.1, "y_sd": 0.2, **change}))


@pytest.mark.parametrize(
    ("x", "x_sd", "message"),
    [
        ([0, 1, 2], 5, "x is zero in .*percentage of 0"),
        ([1, 2, 3], 0, "y is zero in .*percentage of 0"),
    ],
)
def test_a_percentage_of_zero_is_named_as_the_cause(x, x_sd, message):
    with pytest.raises(obliq.ObliqError, match=message):
        obliq.fit(x, [0, 2, 3], obliq.York(x_sd=x_sd, y_sd=5, percent=True))
    with pytest.raises(obliq.ObliqError, match="percentage of zero"):
        obliq.fit([0, 0, 0], [1, 2, 3], obliq.York(x_sd=5, y_sd=5, percent=True))


def test_a_minimum_that_is_proved_alone_has_no_rival_at_any_angle():
    rng, angles, proved = np.random.default_rng(8), np.linspace(-1.57, 1.57, 1500)[:, None], 0
    for _ in range(150):
        n = rng.integers(3, 12)
        u, errors = rng.normal(size=n), 10 ** rng.uniform(-2, -0.5) * rng.lognormal(0, 0.8, (3, n))
        errors[1] *= rng.choice([-1, 0, 1], n)
        v = rng.normal() * u + errors[2] * rng.normal(0, 2, n)
        angle, least, *_ = _only_minimum((np.vstack([u, v, errors]), np.ones(n), 0, int(n), False), 9.0)
        if least < np.inf:
            cos, sin, proved = np.cos(angles), np.sin(angles), proved + 1
            weights, places = 1 / ((cos * errors[1] - sin * errors[0]) ** 2 + (cos * errors[2]) ** 2), cos * v - sin * u
            chi2 = (weights * (places - np.average(places, 1, weights, keepdims=True)) ** 2).sum(axis=1)
            is_dip = (chi2 < np.roll(chi2, 1)) & (chi2 < np.roll(chi2, -1)) & (chi2 < least + 9 * max(least / n, 1))
            assert chi2.min() >= least * (1 - 1e-12)
            assert np.abs(angles[is_dip] - angle).max(initial=0) < 0.003
    assert 30 < proved < 140


def test_a_fit_that_gives_up_its_points_finds_them_again(cloud):
    kept = obliq.fit(*cloud, method := York(x_sd=0.2, y_sd=0.4), interval="analytic")
    spent = obliq.fit(*cloud, method)
    assert spent.interval == "envelope"
    np.testing.assert_array_equal([*spent.adjusted, spent.chi2_shares], [*kept.adjusted, kept.chi2_shares])
