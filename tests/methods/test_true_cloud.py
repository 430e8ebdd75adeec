"""The scatter model's limits, lines and outliers, against direct maximisation and by simulation."""

import numpy as np
import pytest
from conftest import ROOT
from numpy.testing import assert_allclose
from scipy import integrate, optimize, special, stats
from simulated_limits import simulate, spoil

import obliq
from obliq import IntrinsicScatter, NoLine, ObliqError
from obliq.methods.true_cloud.likelihood import evaluate, row_scores
from obliq.methods.true_cloud.model import Measurements
from obliq.methods.true_cloud.outliers import resistant_peak
from obliq.methods.true_cloud.peak import find_peak
from obliq.methods.true_cloud.tails import log_corner

LINES = ["y-on-x", "x-on-y", "orthogonal", "sma", "bisector"]


def log_likelihood(parameters, x, y, errors, x_side, y_side):
    """From the definition. Two limits are integrated over x by Gauss's rule."""
    mean_x, height, slope, x_sd, scatter = parameters
    xx, yy = x_sd**2 + errors["x_sd"] ** 2, (slope * x_sd) ** 2 + scatter**2 + errors["y_sd"] ** 2
    xy = slope * x_sd**2 + errors["corr"] * errors["x_sd"] * errors["y_sd"]
    u, v = (x - mean_x) / np.sqrt(xx), (y - height - slope * mean_x) / np.sqrt(yy)
    s = np.sqrt(1 - (r := xy / np.sqrt(xx * yy)) ** 2)
    nodes, weights = np.polynomial.legendre.leggauss(60)
    along = u + x_side * 4 * (nodes[:, None] + 1)
    cases = [
        np.exp(-(u**2 + ((v - r * u) / s) ** 2) / 2) / (s * np.sqrt(xx * yy)),
        np.exp(-(u**2) / 2) / np.sqrt(xx) * special.ndtr(y_side * (r * u - v) / s),
        np.exp(-(v**2) / 2) / np.sqrt(yy) * special.ndtr(x_side * (r * v - u) / s),
        weights @ (np.exp(-(along**2) / 2) * special.ndtr(y_side * (r * along - v) / s)),
    ]
    return np.log(np.choose(2 * (x_side != 0) + (y_side != 0), cases) + 1e-300).sum()


def limited(seed, n):
    x, y, errors = simulate(seed, n)
    x_side, y_side = 1.0 * (x > 1.2) - (x < -0.6), 1.0 * (y > 3.5) - (y < 1.0)
    marks = {"x_upper_limit": x_side < 0, "x_lower_limit": x_side > 0}
    marks |= {"y_upper_limit": y_side < 0, "y_lower_limit": y_side > 0}
    return x.clip(-0.6, 1.2), y.clip(1.0, 3.5), errors, marks, (x_side, y_side)


@pytest.mark.parametrize("through", [None, (0, 2)])
def test_limits_on_both_match_direct_maximisation(through):
    x, y, errors, marks, sides = limited(1, 80)
    fit = obliq.fit(x, y, IntrinsicScatter(**errors, **marks), through=through, interval="analytic")

    def cost(p):
        return -log_likelihood([p[0], 2 if through else p[1], *p[2:]], x, y, errors, *sides)

    best = optimize.minimize(cost, [0, 2, 1, 1, 1], jac="3-point", options={"gtol": 1e-7})
    assert_allclose([fit.intercept, fit.slope, fit.scatter], best.x[[1, 2, 4]], rtol=1e-5)
    assert_allclose(fit.true_moments.covariance[0][0], best.x[3] ** 2, rtol=1e-5)
    assert fit.extras["censored"] == np.any(sides, axis=0).sum()

    # The limits of the scatter and the slope's error are those of the profile likelihood.
    n, df = 80 - fit.extras["censored"], 80 - fit.extras["censored"] - (1 if through else 2)
    low = optimize.minimize(lambda p: cost([*p, fit.scatter_ci[0]]), best.x[:4]).fun
    assert_allclose(2 * (low - best.fun), n * np.log1p(stats.t.isf(0.025, df) ** 2 / df), rtol=0.01)
    turned = [
        optimize.minimize(lambda p, b=b: cost([*p[:2], b, *p[2:]]), best.x[[0, 1, 3, 4]], jac="3-point").fun
        for b in (fit.slope - 0.01, fit.slope + 0.01)
    ]
    assert_allclose(fit.slope_se**2, 1e-4 / (sum(turned) - 2 * best.fun) * n / df, rtol=0.01)


def test_without_errors_it_is_tobit_regression():
    x, y, _ = simulate(2, 60)
    is_limit, y = y < 2, np.maximum(y, 2)

    def cost(p):
        each = stats.norm(p[0] + p[1] * x, np.exp(p[2]))
        return -np.where(is_limit, each.logcdf(y), each.logpdf(y)).sum()

    best = optimize.minimize(cost, [2, 1, 0], jac="3-point").x
    fit = obliq.fit(x, y, IntrinsicScatter(y_upper_limit=is_limit))
    assert_allclose([fit.intercept, fit.slope, np.log(fit.scatter)], best, rtol=1e-5)


@pytest.mark.parametrize("d", [2, 4])
def test_derivatives_match_differences(d):
    rng = np.random.default_rng(d)
    values, sides = rng.normal(size=(d, 40)).cumsum(axis=0), np.zeros((d, 40))
    sides[[0, -1] if d == 2 else -1] = rng.choice([-1, 0, 0, 1], (2, 40) if d == 2 else 40)
    corr = np.eye(d)[..., None] + (1 - np.eye(d))[..., None] * rng.uniform(-0.3, 0.3, 40)
    readings = Measurements.of(values, rng.uniform(0.1, 0.4, (d, 40)), corr, sides, counts := 1.0 + np.arange(40) % 3)
    at = find_peak(readings).parameters * 1.05
    pairs = [(evaluate(readings, at + step), evaluate(readings, at - step)) for step in 1e-5 * np.eye(len(at))]
    here = evaluate(readings, at)
    assert_allclose([(up.log - down.log) / 2e-5 for up, down in pairs], here.gradient, atol=1e-5)
    assert_allclose([(down.gradient - up.gradient) / 2e-5 for up, down in pairs], here.information, atol=1e-4)
    assert_allclose(row_scores(readings, at)[0] @ counts, here.gradient, atol=1e-10)


@pytest.mark.parametrize(("h", "k", "rho"), [(0, 0, 0.5), (0, -1, -0.9), (2, -1, 0.99), (-3, -3, -0.8), (-9, 1, 0.6)])
def test_two_limits_have_their_probability_far_into_the_tail(h, k, rho):
    s = np.sqrt(1 - rho**2)
    area = integrate.quad(lambda x: stats.norm.pdf(x) * special.ndtr((k - rho * x) / s), h - 12, h, epsabs=0)[0]
    assert_allclose(log_corner(*np.array([[h], [k], [rho], [s]], float)), np.log(area), rtol=1e-7)


@pytest.mark.parametrize("through", [None, (0.5, 2)])
@pytest.mark.parametrize("line", LINES)
def test_without_errors_each_line_is_the_classical_one(line, through):
    x, y, _ = simulate(3, 30)
    for interval in ("jackknife", None):
        found, wanted = (
            obliq.fit(x, y, m, through=through, interval=interval) for m in (IntrinsicScatter(line=line), line)
        )
        assert_allclose(
            [found.slope, found.intercept, found.slope_se], [wanted.slope, wanted.intercept, wanted.slope_se], rtol=1e-6
        )
    assert_allclose(found.scatter, np.sqrt(np.mean((y - wanted.predict(x)) ** 2)), rtol=1e-6)


def test_a_swap_mirrors_the_lines_and_their_errors():
    x, y, errors, marks, _ = limited(4, 80)
    given = errors | marks
    swapped = {{"x": "y", "y": "x", "c": "c"}[name[0]] + name[1:]: value for name, value in given.items()}
    for line, mirror in [("x-on-y", "y-on-x"), ("orthogonal", "orthogonal"), ("sma", "sma")]:
        one = obliq.fit(x, y, IntrinsicScatter(**given, line=line), interval="analytic")
        other = obliq.fit(y, x, IntrinsicScatter(**swapped, line=mirror), interval="analytic")
        assert_allclose([one.slope, one.slope_se], [1 / other.slope, other.slope_se / other.slope**2], rtol=1e-4)
        if line == "x-on-y":
            assert_allclose(one.extras["horizontal_scatter"], other.scatter, rtol=1e-6)


@pytest.mark.parametrize("line", LINES[1:])
def test_a_weak_trend_leaves_the_other_lines_unbounded(line):
    x, y = np.random.default_rng(0).normal(size=(2, 30))
    assert obliq.fit(x, y, IntrinsicScatter(x_sd=0.1, line=line)).slope_ci == (-np.inf, np.inf)


def test_bces_and_the_scatter_model_take_the_errors_out_of_the_cloud():
    x, y, _ = simulate(5, 200)
    wanted = np.cov(x, y, bias=True) - np.diag([0.09, 0.16])
    for method in (IntrinsicScatter(x_sd=0.6, y_sd=0.8, sigma=2), obliq.BCES(x_sd=0.3, y_sd=0.4, line="y-on-x")):
        moments = obliq.fit(x, y, method).true_moments
        assert_allclose(moments.covariance, wanted, rtol=1e-6)
        alone, fitted = obliq.compare_lines(moments), obliq.compare_lines(x, y, method)
        assert_allclose([alone.fits[name].slope for name in fitted.fits], [f.slope for f in fitted.fits.values()])
        assert (alone.choice_matters, type(fitted.choice_matters), fitted.r) == (None, bool, moments.r)
    assert obliq.fit(x, y, obliq.BCES(x_sd=0.3, y_sd=1.5, line="y-on-x")).true_moments is None
    relative = obliq.fit(x, y, IntrinsicScatter(y_sd=10, percent=True))
    assert_allclose(relative.slope, obliq.fit(x, y, IntrinsicScatter(y_sd=abs(y) / 10)).slope)


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        ([1, 2, 3, 4], ["<1", "<2", "<2", "<3"], "every y is a limit"),
        ([1, 2, 3, 4], ["<1", "<1", "<1", 5], "settle nothing"),
        ([1, 1, 2, 2, 3, 3, 3, 3], ["<1"] * 4 + [3, 4, 3.5, 5], "settle nothing"),
    ],
)
def test_data_that_settle_nothing_say_so(x, y, cause):
    with pytest.raises(NoLine, match=cause):
        obliq.fit(x, y, "intrinsic-scatter")


def test_a_search_that_does_not_end_says_why(monkeypatch):
    monkeypatch.setattr("obliq.methods.true_cloud.peak._MOST_STEPS", 2)
    x, y, errors, marks, _ = limited(1, 80)
    with pytest.raises(NoLine, match="did not converge, since it was still rising after 2 steps"):
        obliq.fit(x, y, IntrinsicScatter(**errors, **marks))


@pytest.mark.parametrize("floor", [-np.inf, 1.5])
@pytest.mark.parametrize("kind", ["above", "clump", "typing"])
def test_the_resistant_fit_is_the_fit_without_the_outliers(kind, floor):
    x, y, errors = simulate(6, 60)
    x, y = spoil(x, y, kind)
    is_bad = np.arange(60) < 12
    given, y = errors | {"y_upper_limit": (y < floor) & ~is_bad}, np.where(is_bad, y, np.maximum(y, floor))
    found = obliq.fit(x, y, IntrinsicScatter(**given, resistant=True), interval="analytic")
    wanted = obliq.fit(x, y, IntrinsicScatter(**given), omit=is_bad, interval="analytic")
    assert found.outlier_weights.tolist() == (1.0 - is_bad).tolist()
    assert_allclose([*found.slope_ci, found.scatter], [*wanted.slope_ci, wanted.scatter], rtol=1e-4)
    backward = IntrinsicScatter(**{name: values[::-1] for name, values in given.items()}, resistant=True)
    assert_allclose(obliq.fit(x[::-1], y[::-1], backward).slope, found.slope, rtol=1e-9)


def test_sound_points_are_kept():
    x, y, errors = simulate(7, 50)
    x[0], y[0], y[1] = 12.0, 20.0, np.nan
    methods = (IntrinsicScatter(**errors, resistant=each) for each in (True, False))
    found, plain = (obliq.fit(x, y, method, interval="analytic") for method in methods)
    assert_allclose(found.outlier_weights, [1, np.nan] + [1] * 48)
    assert_allclose([*found.slope_ci, *found.scatter_ci], [*plain.slope_ci, *plain.scatter_ci], rtol=1e-3)
    assert plain.outlier_weights is None


def test_exact_lines_and_rounded_ones():
    x = np.arange(20.0)
    fit = obliq.fit(x, np.where(x < 17, 2 * x + 1, 0), IntrinsicScatter(resistant=True))
    assert_allclose([fit.slope, fit.intercept, fit.scatter, fit.extras["outliers"]], [2, 1, 0, 3], atol=1e-12)
    x, noise = np.random.default_rng(0).normal(size=(2, 100)) * [[5], [0.3]]
    assert obliq.fit(x.round(), (x + noise).round(), IntrinsicScatter(resistant=True)).extras["outliers"] == 0


def test_a_clump_is_found_among_many_variables():
    rng = np.random.default_rng(8)
    x = rng.normal(size=(9, 300))
    values = np.vstack([x, x.sum(axis=0) + 0.5 * rng.normal(size=300)])
    values[:, :60] = 0.2 * rng.normal(size=(10, 60)) + np.append(np.full(9, 2), 0)[:, None]
    peak, kept = resistant_peak(Measurements.of(values, np.full((10, 1), 0.02)))
    assert not kept[:60].any() and kept[60:].mean() > 0.98  # noqa: PT018
    assert_allclose(peak.cloud.slopes, 1, atol=0.12)


def test_counts_batches_and_clusters():
    x, y, errors = simulate(9, 80)
    y = spoil(x, y, "above")[1]
    rows = {"x": x, "y": np.maximum(y, 1.5), "low": y < 1.5, "group": np.arange(80) % 2, **errors}
    names = {name: name for name in errors}
    for method in (
        IntrinsicScatter(**names, y_upper_limit="low", resistant=True, line="sma"),
        IntrinsicScatter(**names, line="orthogonal"),
    ):
        fits = obliq.fit_groups("x", "y", method, by="group", data=rows)
        one = obliq.fit("x", "y", method, data={name: values[1::2] for name, values in rows.items()})
        assert_allclose(
            [fits.slope[1], fits.slope_ci[0][1], fits.scatter_ci[1][1]],
            [one.slope, one.slope_ci[0], one.scatter_ci[1]],
            rtol=1e-7,
        )

        # Three copies of each row are three counts, and as clusters they are worth no more than one copy.
        thrice = {name: values.repeat(3) for name, values in rows.items()}
        counted = obliq.fit("x", "y", method, data=rows, counts=np.full(80, 3), interval="analytic")
        assert_allclose(counted.slope_ci, obliq.fit("x", "y", method, data=thrice, interval="analytic").slope_ci)
        clustered = obliq.fit("x", "y", method, data=thrice, cluster=np.arange(240) // 3)
        assert_allclose(
            clustered.slope_se, obliq.fit("x", "y", method, data=rows, interval="jackknife").slope_se, rtol=0.15
        )


def test_limits_kept_together_are_no_dependence():
    x, y, errors = simulate(10, 400)
    order = np.argsort(y < 2, kind="stable")
    method = IntrinsicScatter(**{name: each[order] for name, each in errors.items()}, y_upper_limit=y[order] < 2)
    assert obliq.fit(x[order], np.maximum(y[order], 2), method).interval == "analytic"


def test_the_band_for_a_new_object_follows_a_constant_cv():
    rng = np.random.default_rng(11)
    x, at = rng.uniform(1, 100, 10_000), np.array([30.0, 95.0])
    y = x * (1 + 0.08 * rng.normal(size=10_000)) + 0.5 * rng.normal(size=10_000)
    band = obliq.fit(x, y, IntrinsicScatter(y_sd=0.5)).band(at, observation=True)
    assert_allclose(band.high - band.value, 1.96 * 0.08 * at, rtol=0.15)


@pytest.mark.parametrize(
    ("given", "cause"),
    [({"line": "ma"}, "one of y-on-x"), ({"y_upper_limit": 5}, "marks the rows"), ({"sigma": 0}, "sigma")],
)
def test_bad_arguments(given, cause):
    with pytest.raises(ObliqError, match=cause):
        IntrinsicScatter(**given)


def test_a_limit_without_an_error_takes_that_of_the_values_near_it():
    x, y, _ = simulate(3, 80, scatter=0.1)
    is_limit, y_sd = y < 1.5, np.where(y < 3.5, 0.3, 0.1)
    y, bare = np.maximum(y, 1.5), np.where(is_limit, np.nan, y_sd)

    def method(y_sd, repeats=1, **more):
        return IntrinsicScatter(y_sd=np.tile(y_sd, repeats), y_upper_limit=np.tile(is_limit, repeats), **more)

    found, wanted, exact = (obliq.fit(x, y, method(each)) for each in (bare, y_sd, np.nan_to_num(bare)))
    assert_allclose([*found.slope_ci, found.scatter], [*wanted.slope_ci, wanted.scatter], rtol=1e-9)
    assert abs(exact.slope - wanted.slope) > 1e-3
    assert ["stands for unknown" in "".join(each.notes) for each in (found, wanted, exact)] == [False, False, True]
    # Under a logarithm it is the relative error that is borrowed.
    logged = obliq.fit(x, np.exp(y), method(100 * bare, percent=True), log="y")
    assert_allclose(logged.slope / np.log10(np.e), wanted.slope, rtol=1e-6)
    # Each group borrows from its own rows.
    both = IntrinsicScatter(y_sd=np.r_[bare, 2 * bare], y_upper_limit=np.tile(is_limit, 2))
    groups = obliq.fit_groups(np.tile(x, 2), np.tile(y, 2), both, by=np.repeat([0, 1], 80))
    assert_allclose(groups.slope, [wanted.slope, obliq.fit(x, y, method(2 * y_sd)).slope], rtol=1e-6)
    columns = np.column_stack([x, np.cos(np.arange(80))])
    assert_allclose(*(obliq.fit_plane(columns, y, method(each)).coefficients for each in (bare, y_sd)), rtol=1e-9)


def test_limits_on_a_skewed_x_widen_the_interval():
    rng = np.random.default_rng(0)
    x = rng.exponential(size=400)
    y, is_limit = x + 0.5 * rng.normal(size=400), x < 0.7
    method = IntrinsicScatter(x_upper_limit=is_limit)
    found, analytic = (obliq.fit(np.maximum(x, 0.7), y, method, interval=each) for each in ("auto", "analytic"))
    assert analytic.slope_ci[1] < 1 < found.slope_ci[1]
    assert f"a slope of {np.polyfit(x[~is_limit], y[~is_limit], 1)[0]:.4g} alone" in found.notes[-1]


def test_gross_outliers_do_not_take_a_sound_point_with_them():
    table = np.genfromtxt(ROOT / "examples" / "simulated_errors.csv", delimiter=",", names=True)
    is_bad, method = np.arange(25) < 3, IntrinsicScatter(x_sd=table["x_sd"], y_sd=table["y_sd"], resistant=True)
    assert obliq.fit(table["x"], table["y"] + 30 * is_bad, method).outlier_weights.tolist() == (1.0 - is_bad).tolist()


def test_a_clump_in_the_long_tail_of_x_does_not_win():
    rng, missed = np.random.default_rng(1), 0
    for _ in range(40):
        x = np.sort(rng.exponential(size=50))
        y = x + 0.6 * rng.normal(size=50) - np.r_[np.zeros(40), rng.uniform(5, 10, 10)]
        missed += resistant_peak(Measurements.of(np.array([x, y]), np.zeros((2, 1))))[1][40:].sum()
    assert missed <= 4


def test_a_reading_is_allowed_the_scatter_that_the_errors_may_hide():
    rng, covered = np.random.default_rng(2), []
    for _ in range(100):
        x = rng.uniform(-2, 2, 30)
        band = obliq.fit(x, x + 0.56 * rng.normal(size=30), IntrinsicScatter(y_sd=0.5)).band(0, observation=True)
        covered.append(np.diff(special.ndtr(np.array([band.low, band.high]) / np.sqrt(0.56**2 - 0.5**2))))
    assert 0.93 < np.mean(covered) < 0.98


def test_without_errors_the_band_for_a_reading_is_the_textbooks():
    x, y, _ = simulate(4, 9)
    # A limit that says nothing keeps the scatter even, as the textbook has it.
    found = obliq.fit([*x, 0], [*y, "<100"], IntrinsicScatter(), interval="analytic").band(0.0, observation=True)
    wanted = obliq.fit(x, y, "y-on-x", interval="exact").band(0.0, observation=True)
    assert_allclose([*found], [*wanted], rtol=1e-5)


@pytest.mark.parametrize("line", LINES)
def test_limits_listed_together_are_no_dependence(line):
    x, y, _ = simulate(5, 120, scatter=1.5)
    order = np.lexsort((x > 0, y < 2))
    method = IntrinsicScatter(y_upper_limit=y[order] < 2, line=line)
    assert obliq.fit(x[order], np.maximum(y[order], 2), method).interval != "serial"
