"""The defaults of York and the scatter model where the scatter is real, or poorly known."""

import pickle
import re

import numpy as np
import pytest
from scipy import stats
from simulated_scatter import Design, fit_runs, judge, share_covered, simulate

import obliq
from obliq import IntrinsicScatter, York


def one_study(rng, design, n):
    x, y, x_sd, y_sd = (column[0] for column in simulate(rng, design, n, 1))
    return x, y, {"x_sd": x_sd, "y_sd": y_sd}


@pytest.mark.parametrize("options", [{}, {"through": (0, 2)}], ids=str)
@pytest.mark.parametrize(
    "design",
    [Design("even", 2), Design("very uneven", 1), Design("uneven", 1, corr=0.8), Design("uneven", understated=2)],
    ids=str,
)
def test_york_covers_whatever_causes_the_excess_scatter(rng, design, options):
    shares, _ = judge(York, design, simulate(rng, design, 30, 1000), **options)
    assert min(shares) >= 0.92


def test_york_notices_precise_points_that_disagree_where_chi2_does_not(rng):
    design = Design("5 precise", 0.03)
    data = simulate(rng, design, 200, 500)
    assert np.mean(fit_runs(York, design, data).mswd_p_value < 0.05) < 0.6
    assert min(judge(York, design, data)[0]) > 0.8


@pytest.mark.parametrize("kind", [York, IntrinsicScatter])
@pytest.mark.parametrize("errors", ["even", "uneven"])
def test_the_default_is_hardly_wider_where_the_errors_explain_the_scatter(rng, kind, errors):
    data = simulate(rng, design := Design(errors), 20, 4000)
    widths, analytic = (judge(kind, design, data, interval=name)[1] for name in ("auto", "analytic"))
    assert np.mean(widths) < 1.1 * np.mean(analytic)
    assert np.mean(np.isclose(widths, analytic)) > 0.85


@pytest.mark.parametrize("scatter", [0.1, 0.3])
def test_scatter_model_covers_with_two_precise_points(rng, scatter):
    data = simulate(rng, design := Design("2 precise", scatter), 15, 1000)
    assert max(judge(IntrinsicScatter, design, data, interval="analytic")[0]) < 0.6
    assert min(judge(IntrinsicScatter, design, data)[0]) >= 0.9


@pytest.mark.parametrize("options", [{}, {"through": (1, 3.5)}, {"log": "xy"}, {"counts": [1, 2, 3] * 8}], ids=str)
def test_yorks_envelope_is_the_least_that_holds_both_models(rng, options):
    x, y, errors = one_study(rng, Design("uneven", 1), 24)
    fit, grid = obliq.fit(x, y, York(**errors), interval="envelope", **options), np.linspace(0.5, 12, 9)
    parts = [
        obliq.fit(x, y, kind(**errors), interval=name, **options)
        for kind, name in ((York, "scaled"), (IntrinsicScatter, "envelope"))
    ]
    for limits in (lambda f: f.slope_ci, lambda f: f.intercept_ci, lambda f: tuple(f.band(grid))[1:]):
        lows, highs = zip(*map(limits, parts), strict=True)
        np.testing.assert_allclose(limits(fit), (np.min(lows, 0), np.max(highs, 0)), rtol=1e-7)


def test_with_even_errors_the_envelope_is_students_interval(cloud):
    fit, textbook = (
        obliq.fit(*cloud, IntrinsicScatter(x_sd=0, y_sd=1e-3), interval="envelope"),
        stats.linregress(*cloud),
    )
    assert fit.slope_ci[1] - fit.slope == pytest.approx(stats.t.isf(0.025, 28) * textbook.stderr, rel=0.01)
    assert fit.slope_se == pytest.approx(textbook.stderr, rel=0.01)


def test_the_printout_has_the_published_limits_too(rng):
    x, y, errors = one_study(rng, Design("even", 2.5), 100)
    assert "published (scaled)" in str(pickle.loads(pickle.dumps(obliq.fit(x, y, York(**errors)))))
    x, y, errors = one_study(rng, Design("2 precise"), 10)
    assert "published (analytic)" in str(pickle.loads(pickle.dumps(obliq.fit(x, y, IntrinsicScatter(**errors)))))


def test_york_says_when_the_scatter_model_has_no_line(cloud):
    fit, scaled = (obliq.fit(*cloud, York(x_sd=30, y_sd=1), interval=name) for name in ("envelope", "scaled"))
    assert fit.slope_ci == scaled.slope_ci
    assert "finds no line" in fit.notes[-1]


def test_york_on_two_points_propagates_their_errors():
    method = York(x_sd=[0.1, 0.2], y_sd=[0.3, 0.4])
    first, second = 0.3**2 + (2 * 0.1) ** 2, 0.4**2 + (2 * 0.2) ** 2
    expected = (first + second) ** 0.5 / 2, (9 * first + second) ** 0.5 / 2
    fit, fits = obliq.fit([1, 3], [2, 6], method), obliq.fit_groups([1, 3], [2, 6], method, by=[0, 0])
    assert (fit.slope_se, fit.intercept_se) == pytest.approx(expected)
    assert (fits.slope_se[0], fits.intercept_se[0]) == pytest.approx(expected)
    assert fit.slope_ci == pytest.approx(stats.norm.interval(0.95, 2, expected[0]))
    assert "no points to spare" in obliq.fit([1, 3], [2, 6], method, interval="scaled").notes[0]


@pytest.mark.parametrize("kind", [obliq.York, obliq.IntrinsicScatter])
def test_scatter_that_grows_with_x(rng, kind):
    design = Design("uneven", 1, levels="skewed", shape="growing")
    assert min(judge(kind, design, simulate(rng, design, 50, 1000))[0]) > 0.93


@pytest.mark.parametrize("kind", [York, IntrinsicScatter])
def test_errors_in_proportion_to_a_skewed_x_bias_the_line_but_not_its_limits(rng, kind):
    data = simulate(rng, design := Design("proportional", 1, levels="skewed"), 600, 100)
    assert share_covered(fit_runs(IntrinsicScatter, design, data, interval="analytic").slope_ci, 1.5) < 0.8
    assert share_covered(fit_runs(kind, design, data).slope_ci, 1.5) > 0.92


@pytest.mark.parametrize(("options", "least"), [({}, -9), ({"resistant": True}, -9), ({"line": "sma"}, -9), ({}, 7)])
def test_the_note_gives_the_slope_without_that_bias(rng, options, least):
    x, y, errors = one_study(rng, Design("proportional", 1, levels="skewed"), 10_000)
    fit = obliq.fit(x, np.maximum(y, least), IntrinsicScatter(**errors, **options, y_upper_limit=y < least))
    truth = np.sqrt(1.5**2 + 1 / stats.lognorm.var(0.8, scale=np.exp(1.3))) if "line" in options else 1.5
    (noted,) = re.findall(r"the slope is about ([\d.]+\d)", " ".join(fit.notes))
    assert fit.slope - truth > 4 * fit.slope_se
    assert float(noted) == pytest.approx(truth, abs=3 * fit.slope_se)


def test_a_planes_limits_hold_the_coefficients_without_that_bias(rng):
    true = rng.lognormal(1.3, 0.6, (3000, 2))
    x, y = true * rng.normal(1, 0.15, true.shape), true @ [1, -0.6] + rng.normal(size=3000)
    method = IntrinsicScatter(x_sd=0.15 * true, y_sd=0.3)
    for interval, is_held in (("analytic", False), ("auto", True)):
        low, high = obliq.fit_plane(x, y, method, interval=interval).coefficient_ci
        assert ((low < [1, -0.6]) & (high > [1, -0.6])).tolist() == [is_held] * 2


@pytest.mark.parametrize("errors", ["1 precise", "2 precise"])
def test_precise_points_do_not_hide_the_scatter_from_its_limits(rng, errors):
    data = simulate(rng, design := Design(errors, 0.3), 15, 300)
    fits = fit_runs(IntrinsicScatter, design, data)
    assert np.mean(fits.scatter < 0.03) > 0.3
    assert share_covered(fits.scatter_ci, 0.3) > 0.92


@pytest.mark.parametrize("resistant", [False, True])
def test_nor_from_the_band_of_a_line_or_a_plane(rng, resistant):
    x, y_sd = rng.normal(size=(20, 2)), np.append(0.002, np.full(19, 0.5))
    y = rng.normal(size=20) * 0.45
    x[0] = y[0] = 0.0
    method = IntrinsicScatter(y_sd=y_sd, resistant=resistant)
    for fit, at in ((obliq.fit(x[:, 0], y, method), 0.0), (obliq.fit_plane(x, y, method), [0.0, 0.0])):
        assert fit.scatter == 0
        assert fit.band(at, observation=True).high > 0.2
        assert fit.scatter_ci[1] > 0.2


def test_two_precise_points_do_not_inflate_a_planes_limits(rng):
    x, y = rng.normal(size=(12, 2)), rng.normal(size=12) * 0.3
    sd = np.full((12, 3), 0.2)
    even = obliq.fit_plane(x, y, IntrinsicScatter(x_sd=0.2, y_sd=0.2))
    sd[:2] = 0.002
    fit = obliq.fit_plane(x, y, IntrinsicScatter(x_sd=sd[:, :2], y_sd=sd[:, 2]))
    assert (np.ptp(fit.coefficient_ci, axis=0) < 2 * np.ptp(even.coefficient_ci, axis=0)).all()


def test_a_planes_band_follows_the_level(rng):
    x = rng.uniform(1, 10, (400, 2))
    plane = obliq.fit_plane(x, x.sum(axis=1) * rng.normal(1, 0.1, 400), IntrinsicScatter(x_sd=0.01, y_sd=0.05))
    _, low, high = pickle.loads(pickle.dumps(plane)).band([[4, 4], [9, 9]], observation=True)
    assert (high - low) / 2 == pytest.approx(1.96 * np.array([0.8, 1.8]), rel=0.2)


@pytest.mark.parametrize("options", [{}, {"through": (0, 2)}], ids=str)
@pytest.mark.parametrize("n", [8, 40])
def test_york_covers_where_precise_points_hide_the_scatter(rng, n, options):
    data = simulate(rng, design := Design("1 precise" if options else "2 precise", 0.15), n, 500)
    assert judge(York, design, data, interval="analytic", **options)[0][0] < 0.3
    assert min(judge(York, design, data, **options)[0]) > 0.92


def test_hidden_scatter_widens_the_limits_and_keeps_the_published_errors():
    x, y = np.arange(8.0), np.array([0, 1.2, 1.7, 3.1, 4.3, 4.8, 6.1, 7])
    method = York(x_sd=0, y_sd=[0.002, *[0.3] * 6, 0.002])
    fit, analytic, named = (obliq.fit(x, y, method, interval=name) for name in ("auto", "analytic", "envelope"))
    assert (fit.interval, fit.slope_ci) == ("envelope", named.slope_ci)
    assert (fit.slope_se, fit.intercept_se) == (analytic.slope_se, analytic.intercept_se)
    assert np.ptp(fit.slope_ci) > 10 * np.ptp(analytic.slope_ci)
    assert ["rule out a real scatter" in note for note in fit.notes] == [True]
    assert obliq.fit(x, y, York(x_sd=0, y_sd=0.3)).interval == "analytic"


def test_one_precise_point_does_not_inflate_the_scatter_models_sandwich(rng):
    data = simulate(rng, design := Design("1 precise"), 12, 20)
    robust, jackknife = (fit_runs(IntrinsicScatter, design, data, interval=name) for name in ("robust", "jackknife"))
    assert np.median(robust.slope_se / jackknife.slope_se) == pytest.approx(1, abs=0.2)


def test_a_far_clump_that_the_others_cannot_check_does_not_decide_the_limits():
    x = np.array([-1.0, -0.7, -0.5, -0.2, 0.0, 0.1, 0.4, 0.6, 0.9, 8.0, 8.2])
    y = np.append(1.5 * x[:9] + [0.9, -1.1, 0.6, -0.8, 1.0, -0.7, -0.9, 0.4, 0.6], [1.0, 1.3])
    method, other = IntrinsicScatter(y_sd=0.2, resistant=True), [0, 1, 1, 0, 0, 1, 0, 1, 0, 0, 1]
    line, inner = obliq.fit(x, y, method), obliq.fit(x[:9], y[:9], method)
    assert line.outlier_weights.all()
    assert obliq.fit(x, y, method, interval="analytic").slope_ci[1] < 0.5
    assert line.slope_ci[1] == pytest.approx(inner.slope_ci[1], rel=0.02)
    assert f"a slope of {inner.slope:.4g} alone" in line.notes[0]
    plane = obliq.fit_plane(np.column_stack([x, other]), y, method)
    assert plane.coefficients[0] < 0.5 < 1.5 < plane.coefficient_ci[1][0]


@pytest.mark.parametrize("line", ["x-on-y", "sma"])
def test_every_line_allows_for_limits_on_a_skewed_x(rng, line):
    true = rng.exponential(size=600)
    x, y = true + 0.25 * rng.normal(size=600), 1.5 * true + 0.5 * rng.normal(size=600)
    whole = obliq.fit(x, y, IntrinsicScatter(x_sd=0.25, line=line)).slope
    method = IntrinsicScatter(x_sd=0.25, line=line, x_upper_limit=x < 0.7)
    analytic, default = (obliq.fit(np.maximum(x, 0.7), y, method, interval=name) for name in ("analytic", "auto"))
    assert analytic.slope_ci[1] < whole < default.slope_ci[1]


def test_wider_limits_do_not_bring_smaller_standard_errors(rng):
    data = simulate(rng, design := Design("proportional", 1, levels="skewed"), 100, 200)
    default, analytic = (fit_runs(IntrinsicScatter, design, data, interval=name) for name in ("envelope", "analytic"))
    assert (default.slope_se >= analytic.slope_se * (1 - 1e-12)).all()


def test_scatter_that_rises_along_an_even_x_widens_the_band_at_its_noisy_end(rng):
    x = rng.uniform(-1, 1, 400)
    y, method = x + (1.1 + x) * rng.normal(size=400), IntrinsicScatter(y_sd=0.05)
    fit, analytic = (obliq.fit(x, y, method, interval=name) for name in ("auto", "analytic"))
    assert fit.band(0.6).high - fit.band(0.6).low > 1.1 * (analytic.band(0.6).high - analytic.band(0.6).low)
