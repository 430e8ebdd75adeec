"""Huber's cloud and York's spine, against their definitions, plain minimisation and simulation."""

import numpy as np
import pytest
from scipy import optimize, stats
from simulated_groups import rejections
from simulated_outliers import coverage, isochrons

import obliq
from obliq import SMA, Deming, NoLine, ObliqError, Orthogonal, York, fit
from obliq.core import huber
from obliq.methods.york import spine as york_spine

X, Y, X_SD, Y_SD = (each[0] for each in isochrons(np.random.default_rng(1), 1, 120, outliers=0.15))
SPINE = York(x_sd=X_SD, y_sd=Y_SD, corr=0.6, resistant=True)


def by_definition(points):
    (n, d), centre, covariance = points.shape, points.mean(axis=0), np.eye(points.shape[1])
    normal = stats.chi2.cdf(d + 1, d + 2) + (d + 1) / d * stats.chi2.sf(d + 1, d)
    for _ in range(200):
        gaps = points - centre
        u = np.minimum(1, (d + 1) / np.sum(gaps @ np.linalg.inv(covariance) * gaps, axis=1))
        centre, covariance = np.average(points, axis=0, weights=u**0.5), (u * gaps.T) @ gaps / n / normal
    return centre, covariance, u


@pytest.mark.parametrize("d", [1, 2, 4])
def test_the_cloud_is_the_fixed_point_in_any_number_of_variables(d):
    points = np.random.default_rng(d).standard_t(2, (1500, d)) @ np.tri(d).T
    found, (centre, covariance, u) = (
        huber.huber_clouds(points.T.copy(), np.ones(1500), np.array([0, 1500])),
        by_definition(points),
    )
    assert found.origin[0] + found.offset[0] == pytest.approx(centre, abs=1e-10)
    assert found.factor[0] @ found.factor[0].T == pytest.approx(covariance, rel=1e-10)
    assert found.weights == pytest.approx(u, rel=1e-9)


def test_the_influences_are_the_derivatives_by_the_counts():
    points, edges, counts = np.random.default_rng(0).standard_t(2, (3, 40)), np.array([0, 40]), np.ones(40)
    found = huber.huber_clouds(points, counts, edges)
    pulls, back = huber.influences(found, counts, edges, np.eye(9)[None]), np.linalg.inv(found.factor[0])
    for row in (found.weights.argmin(), found.weights.argmax()):
        moved = huber.huber_clouds(points, counts + 1e-6 * (np.arange(40) == row), edges)
        shift, factor = back @ (moved.origin + moved.offset - found.origin - found.offset)[0], back @ moved.factor[0]
        change = [*shift, *((factor @ factor.T - np.eye(3))[pair] for pair in huber.pairs_of(3))]
        assert pulls[:, row] == pytest.approx(np.divide(change, 1e-6), abs=1e-5)


@pytest.mark.parametrize("kind", [SMA, Orthogonal, lambda **more: Deming(lam=4, mu=0.5, **more)])
def test_the_line_is_that_of_the_cloud(kind):
    centre, covariance, u = by_definition(np.column_stack([X, Y]))
    line = fit(np.append(np.nan, X), np.append(1, Y), kind(resistant=True))
    assert line.slope == pytest.approx(obliq.fit_moments(obliq.Moments.from_covariance(covariance), kind()).slope)
    assert line.center == pytest.approx(centre)
    assert line.outlier_weights == pytest.approx(np.append(np.nan, u), nan_ok=True)
    assert fit(X, Y, kind()).outlier_weights is None


def test_how_far_out_an_outlier_lies_costs_no_digits():
    near, far = (fit(np.append(size, X), np.append(-size, Y), SMA(resistant=True)).slope for size in (1e10, 1e100))
    assert near == pytest.approx(far, rel=1e-9)


def spine_loss(line, x, y, x_sd, y_sd):
    slope, intercept = line
    size = np.abs(y - intercept - slope * x) / np.sqrt(y_sd**2 + (slope * x_sd) ** 2 - 1.2 * slope * x_sd * y_sd)
    return np.where(size < 1.4, size**2, 2.8 * size - 1.96).sum()


@pytest.mark.parametrize("design", [{"outliers": 0.3}, {"understated": 30}, {"skewed": True, "understated": 8}])
def test_no_start_finds_a_lower_loss_than_the_spine(design):
    for points in zip(*isochrons(np.random.default_rng(2), 4, 9, **design), strict=True):
        line = fit(*points[:2], York(x_sd=points[2], y_sd=points[3], corr=0.6, resistant=True))
        own = line.slope, line.intercept
        least = min(
            optimize.fmin(spine_loss, each, points, disp=0, full_output=1)[1] for each in (own, (-9, 50), (9, -40))
        )
        assert spine_loss(own, *points) <= least * (1 + 1e-12)


def test_the_spine_reports_its_width_weights_and_published_errors():
    line = fit(X, Y, SPINE, interval="analytic")
    sd = np.sqrt(Y_SD**2 + (line.slope * X_SD) ** 2 - 1.2 * line.slope * X_SD * Y_SD)
    residuals = (Y - line.predict(X)) / sd
    assert line.extras["spine_width"] == pytest.approx(1.4826 * stats.median_abs_deviation(residuals))
    assert line.outlier_weights == pytest.approx(np.minimum(1, 1.4 / np.abs(residuals)))
    assert line.mswd == pytest.approx(residuals @ residuals / 118)
    design = (np.array([line.adjusted.x, np.ones(120)]) / sd)[:, np.abs(residuals) < 1.4]
    assert (line.slope_se, line.intercept_se) == pytest.approx(np.diag(np.linalg.inv(design @ design.T)) ** 0.5)
    wide = fit(X, Y, York(x_sd=X_SD, y_sd=Y_SD, corr=0.6, sigma=3, resistant=True))
    assert "spine width" in wide.notes[0]


@pytest.mark.parametrize(
    "method", [SMA(resistant=True), Deming(lam=4, resistant=True), SPINE], ids=lambda each: each.name
)
@pytest.mark.parametrize(
    "options", [{}, {"through": (0, 1)}, {"cluster": np.arange(120) // 3}], ids=["free", "anchored", "clusters"]
)
def test_the_sandwich_is_near_the_jackknife(method, options):
    sandwich, jackknife = (fit(X, Y, method, interval=each, **options) for each in ("robust", "jackknife"))
    assert (sandwich.slope_se, sandwich.intercept_se) == pytest.approx(
        (jackknife.slope_se, jackknife.intercept_se), rel=0.15
    )


@pytest.mark.parametrize("method", [SMA(resistant=True), York(x_sd=0.1, y_sd=0.2, resistant=True)], ids=["sma", "york"])
@pytest.mark.parametrize("options", [{}, {"cluster": "c"}, {"counts": "k", "through": (0, 1)}], ids=str)
def test_groups_match_single_fits(method, options):
    rows = np.arange(120)
    table = {"x": X, "y": np.where(rows % 4 == 1, np.nan, Y), "g": rows % 4, "c": rows // 12, "k": rows % 3 + 1}
    many = obliq.fit_groups("x", "y", method, "g", data=table, **options)
    assert many.status.tolist() == ["ok", "too few points", "ok", "ok"]
    for g in (0, 3):
        one = fit("x", "y", method, data={name: each[g::4] for name, each in table.items()}, **options)
        assert (many.slope_ci[0][g], many.intercept_se[g]) == pytest.approx((one.slope_ci[0], one.intercept_se))
        assert {name: many.to_frame()[name][g] for name in one.extras} == pytest.approx(one.extras)


@pytest.mark.parametrize("name", ["sma", "deming", "york"])
@pytest.mark.parametrize("outliers", [0, 0.1])
def test_the_default_interval_holds(name, outliers):
    assert all(0.93 < each < 0.985 for each in coverage(np.random.default_rng(4), name, 800, 30, outliers=outliers)[:2])


def test_the_tests_between_groups_keep_their_size():
    own, published = rejections(np.random.default_rng(5), "sma", [25] * 2, 80, resistant=True, outliers=0.1)
    assert max(own.values()) < 0.11
    assert own == published


def test_outliers_have_little_say_between_groups():
    x, y = X[:60], 1 + 2 * X[:60] + np.random.default_rng(6).normal(size=60)
    y[np.argsort(x[:30])[-2:]] += 60
    plain, resistant = (
        obliq.compare_groups(x, y, SMA(resistant=each), by=np.arange(60) // 30, interval="exact")
        for each in (False, True)
    )
    assert plain.slopes_equal.p_value < 1e-5 < 0.01 < resistant.slopes_equal.p_value
    assert (
        obliq.compare_groups(
            x, y - 5 * (np.arange(60) // 30), SMA(resistant=True), by=np.arange(60) // 30
        ).elevation.p_value
        < 1e-4
    )


def test_points_on_a_line_give_that_line():
    x = np.arange(20.0)
    for y, has_note in ((3 + x / 3, False), (3 + x / 3 + 9 * (x == 4) - 5 * (x == 15), True)):
        line = fit(x, y, SMA(resistant=True))
        assert (line.slope, line.intercept, line.slope_se) == pytest.approx((1 / 3, 3, 0))
        assert ("exactly on this line" in str(line.notes)) == has_note
    with pytest.raises(NoLine, match=r"discounted the outliers.*y is constant"):
        fit(x, 7.0 + (x == 4), SMA(resistant=True))


def test_a_fit_that_does_not_settle_says_why(monkeypatch):
    x = np.arange(58.0)
    y = x + np.where(x % 4 == 1, (-1.0) ** (x // 4) * 5, 0)
    with pytest.raises(NoLine, match=r"did not settle.*three points in four"):
        fit(x, y, SMA(resistant=True))
    assert obliq.fit_axis(x, [y, y + np.sin(x)], SMA(resistant=True)).status.tolist() == ["no convergence", "ok"]
    monkeypatch.setattr(york_spine, "_SETTLED", -1)
    with pytest.raises(NoLine, match="did not settle"):
        fit(X, Y, SPINE)


def test_what_resistance_cannot_do_is_refused():
    with pytest.raises(ObliqError, match="True or False"):
        SMA(resistant="yes")
    with pytest.raises(ObliqError, match="needs the points"):
        obliq.fit_moments(obliq.Moments.from_data(X, Y), SMA(resistant=True))


@pytest.mark.parametrize("method", [obliq.SMA(resistant=True), obliq.York(x_sd=0.1, y_sd=0.2, resistant=True)])
def test_outliers_do_not_hide_neighbours_that_move_together(method):
    rng = np.random.default_rng(0)
    x, drift = rng.normal(size=200), np.convolve(rng.normal(size=209), np.full(10, 0.07), "valid")
    wild = np.where(np.arange(200) % 20 == 0, rng.choice([-5.0, 5.0], 200), 0.0)
    assert obliq.fit(x, x + drift + wild, method).interval == "serial"
    assert obliq.fit(x, x + rng.permutation(drift) + wild, method).interval == "robust"


def test_two_points_in_a_batch_have_the_interval_of_their_errors():
    method = obliq.York(x_sd=0.1, y_sd=0.1, resistant=True)
    fits = obliq.fit_groups([1, 2, 1, 2, 3], [1, 3, 1, 3, 4.9], method, by=[0, 0, 1, 1, 1])
    # Each end is off by √(0.1² + 2²·0.1²) in y, and they are 1 apart.
    assert fits.slope_se[0] == pytest.approx(0.1 * 10**0.5)
