"""The textbook's sandwich, against explicit matrices."""

import math

import numpy as np
import pytest
from oracles import MOMENT_LINES
from scipy import stats

import obliq


def covariance(fit):
    return np.array([[fit.slope_se**2, fit.slope_intercept_cov], [fit.slope_intercept_cov, fit.intercept_se**2]])


def hc3(design, y):
    solver = np.linalg.pinv(design)
    hat = design @ solver
    return solver * ((y - hat @ y) / (1 - np.diag(hat))) ** 2 @ solver.T


def test_y_on_x(cloud):
    x, y = cloud
    fit, expected = obliq.fit(x, y, "y-on-x", interval="hc3", level=0.9), hc3(np.c_[x, np.ones(30)], y)
    assert fit.interval == "hc3"
    assert covariance(fit) == pytest.approx(expected, rel=1e-10)
    t = stats.t.isf(0.05, 28) * np.array([-1, 1])
    assert fit.slope_ci == pytest.approx(fit.slope + t * math.sqrt(expected[0, 0]), rel=1e-10)
    assert fit.intercept_ci == pytest.approx(fit.intercept + t * math.sqrt(expected[1, 1]), rel=1e-10)
    assert fit.band(7)[1:] == pytest.approx(fit.predict(7) + t * math.sqrt([7, 1] @ expected @ [7, 1]), rel=1e-10)


def test_through_a_point(cloud):
    x, y = cloud
    fit = obliq.fit(x, y, "y-on-x", interval="hc3", through=(1, 4))
    margin = stats.t.isf(0.025, 29) * math.sqrt(hc3((x - 1)[:, None], y - 4).item())
    assert fit.slope_ci == pytest.approx((fit.slope - margin, fit.slope + margin), rel=1e-10)


def test_a_point_with_nearly_all_the_leverage():
    """For y on x, HC3 is the sum of the squared changes on leaving out each point."""
    x, y = np.array([[1, 2, 3, 4, 2.5, 1e7], [1.1, 2.3, 2.9, 4.2, 2.2, 1.2e7]])
    changes = np.array([np.polyfit(np.delete(x, i), np.delete(y, i), 1) - np.polyfit(x, y, 1) for i in range(6)])
    assert covariance(obliq.fit(x, y, "y-on-x", interval="hc3")) == pytest.approx(changes.T @ changes, rel=1e-5)


def test_a_point_with_all_the_leverage():
    assert obliq.fit([1, 1, 1, 1, 5], [2, 3, 1, 2.5, 9], "ols", interval="hc3").slope_ci == (-math.inf, math.inf)


def test_a_sandwich_of_zero_stays():
    assert obliq.fit([1, 2, 3, 2], [1, 3, 3, 1], "y-on-x", interval="hc3").slope_se == pytest.approx(0, abs=1e-14)


@pytest.mark.parametrize("method", [*MOMENT_LINES, obliq.WeightedDeming(lam=1)], ids=repr)
def test_other_lines_have_the_robust_errors_and_plain_limits(rng, method):
    level = rng.uniform(5, 9, 12)
    x, y = rng.normal(level, 1, (2, 12))
    fit, robust = (obliq.fit(x, y, method, interval=interval) for interval in ("hc3", "robust"))
    assert covariance(fit) == pytest.approx(covariance(robust), rel=1e-12)
    margin = stats.t.isf(0.025, 10) * fit.slope_se
    assert fit.slope_ci == pytest.approx((fit.slope - margin, fit.slope + margin))
