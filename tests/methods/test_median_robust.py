"""The robust interval of the median lines: its sums against every pair, and its coverage in simulated studies."""

import pickle

import numpy as np
import pytest
from median_designs import METHODS, draw, judge

import obliq
from obliq.data.sample import Sample
from obliq.methods.median.concordance import classify, concordances, rounding_step
from obliq.methods.request import Request

every_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
NUMBERS = ("slope_se", "intercept_se", "slope_intercept_cov", "slope_ci", "intercept_ci")


def numbers(fit):
    return np.hstack([getattr(fit, name) for name in NUMBERS])


@pytest.mark.parametrize("step", [0.0, 0.7])
@pytest.mark.parametrize("n", [5, 40, 64, 900])
def test_each_points_sum_is_that_over_every_pair(rng, n, step):
    places, residuals = np.round(rng.normal(size=(2, n)), 1 if n < 100 else 5)
    residuals[0] = 1e30
    counts = rng.integers(1, 4, n).astype(float) if n < 20 else np.ones(n)
    classes, sums = np.empty(n, np.int32), np.empty(n)
    classify(places, counts, counts.sum(), 0.0, classes)
    total, error = concordances(classes, residuals, counts, step, 0.0, sums)
    gaps = residuals[:, None] - residuals
    expected = (np.sign(places[:, None] - places) * (np.clip(gaps / step, -1, 1) if step else np.sign(gaps))) @ counts
    assert sums == pytest.approx(expected, abs=1e-9 if n <= 64 else n / 64)
    assert error == pytest.approx(np.sqrt(counts @ expected**2), rel=1e-9 if n <= 64 else 2e-3)
    assert total == pytest.approx(counts @ sums / 2)


@pytest.mark.parametrize("step", [0, 0.01, 0.25, 5])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_the_rounding_step_is_found_in_spite_of_a_stray_value(rng, step, offset):
    values = offset + (step * rng.integers(0, 200, 60) if step else rng.normal(size=60))
    values[3] += 0.00123
    assert rounding_step(values, np.arange(60, dtype=np.int32), 1e-15 * offset) == pytest.approx(step, rel=1e-6)


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize(
    ("design", "n"), [("CV, log-normal", 100), ("even, log-normal", 60), ("whole, 1.07", 100), ("whole, falling", 30)]
)
def test_coverage_where_the_rank_interval_fails(rng, name, design, n):
    covered = judge(rng, name, design, n, 1500).covered
    assert ((covered > 0.92) & (covered < 0.985)).all()


def test_coverage_where_the_scatter_is_too_small_to_mix_the_rounding_errors(rng):
    assert (judge(rng, "theil-sen", "whole, 1.07, precise", 40, 1000).covered > 0.92).all()


@pytest.mark.parametrize("name", METHODS)
def test_on_even_data_it_is_hardly_wider_than_the_rank_interval(name):
    robust, rank = (judge(np.random.default_rng(1), name, "even", 30, 500, each) for each in ("auto", "rank"))
    assert (robust.widths[:2] < 1.1 * rank.widths[:2]).all()


@every_method
@pytest.mark.parametrize("design", ["CV", "whole, 1.00"])
@pytest.mark.parametrize("n", [30, 500])
def test_the_pulls_add_up_to_the_standard_errors(rng, method, design, n):
    x, y = draw(rng, design, n, False)
    fit = obliq.fit(x, y, method, interval="robust")
    estimate = method.estimate_rows(Sample.of(x=x, y=y), None, Request())
    slope, height, leverage = estimate.influence()
    intercept = height - estimate.line.center[0] * slope
    assert 0 < fit.slope_se < np.inf
    assert (slope @ slope, intercept @ intercept, slope @ intercept, leverage.sum()) == pytest.approx(
        (fit.slope_se**2, fit.intercept_se**2, fit.slope_intercept_cov, 1)
    )


@every_method
def test_the_pulls_are_what_leaving_rows_out_does(rng, method):
    x, y = draw(rng, "CV", 600, False)
    estimate = method.estimate_rows(Sample.of(x=x, y=y), None, Request())
    kept = 1.0 * (rng.random((150, 600)) > 0.2)
    for change, pulls in zip(estimate.refit(kept), estimate.influence(), strict=False):
        expected = (kept - 1) @ pulls / 0.8
        assert np.corrcoef(change, expected)[0, 1] > 0.75
        assert 0.6 < change.std() / expected.std() < 1.6


@pytest.mark.parametrize("method", [*METHODS.values(), obliq.RepeatedMedian()], ids=repr)
@pytest.mark.parametrize("n", [25, 1300])
def test_refits_may_have_unequal_totals(rng, method, n):
    x, y = draw(rng, "CV", n, False)
    estimate, counts = (
        method.estimate_rows(Sample.of(x=x, y=y), None, Request()),
        rng.poisson([[0.6], [1], [3]], (3, n)),
    )
    for row, slope, height in zip(counts, *estimate.refit(1.0 * counts), strict=True):
        fit, (at, center) = obliq.fit(x, y, method, counts=row, interval=None), estimate.line.center
        assert (estimate.line.slope + slope, center + height) == pytest.approx((fit.slope, fit.predict(at)))


@every_method
@pytest.mark.parametrize("design", ["CV", "tenths, 1.07"])
@pytest.mark.parametrize("n", [25, 300])
def test_counts_and_the_order_of_rows_change_nothing(rng, method, design, n):
    (x, y), counts = draw(rng, design, n, False), rng.integers(1, 4, n)
    rows = rng.permutation(np.repeat(np.arange(n), counts))
    repeated, counted = (
        obliq.fit(x[some], y[some], method, counts=each, interval="robust")
        for some, each in ((rows, None), (slice(None), counts))
    )
    assert numbers(repeated) == pytest.approx(numbers(counted), rel=1e-8, abs=1e-9)  # A limit may lie near 0.


@every_method
def test_points_on_a_line_have_no_width_and_one_step_off_it_has_some(method):
    x = np.arange(40) / 10
    exact, coarse = (obliq.fit(x, x + 0.3 + off * (x == 0.7), method, interval="robust") for off in (0, 0.1))
    assert not exact.notes
    assert (*exact.slope_ci, *exact.intercept_ci) == pytest.approx((1, 1, 0.3, 0.3))
    # A line that drifts by one step over the range of x would round to much the same values.
    assert coarse.slope_ci[1] - 1 == pytest.approx(0.1 / 3.9, rel=0.5)


@pytest.mark.parametrize("level", [0.9, 0.95])
def test_the_printout_has_the_published_limits(rng, level):
    x, y = draw(rng, "whole, 1.03", 200, False)
    fit = pickle.loads(pickle.dumps(obliq.fit(x, y, "passing-bablok", level=level)))
    rank = obliq.fit(x, y, "passing-bablok", level=level, interval="rank")
    assert fit._published.uncertainty().coefficients(fit._line)["intercept_ci"] == rank.intercept_ci
    assert "published (rank)" in str(fit)


@pytest.mark.parametrize("method", ["theil-sen", "passing-bablok"])
def test_rounding_is_allowed_for_under_log(rng, method):
    """Whole numbers tie many slopes at 1, in logarithms too."""
    level, noise = 3 * np.exp(rng.uniform(0, 2, (200, 150))), np.exp(0.05 * rng.normal(size=(2, 200, 150)))
    x = (level * noise[0]).round()
    y = (3 * ((x if method == "theil-sen" else level) * noise[1] / 3) ** 1.04).round()
    for interval, least, most in (("rank", 0, 0.7), ("auto", 0.92, 1)):
        low, high = obliq.fit_axis(x, y, method, log="xy", interval=interval).slope_ci
        assert least <= np.mean((low <= 1.04) & (high >= 1.04)) <= most
    assert np.median(high - low) < 0.08
