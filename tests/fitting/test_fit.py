"""What a result can do."""

import dataclasses
import math
from xml.etree import ElementTree

import numpy as np
import pytest

import obliq
from obliq import ObliqError


@pytest.mark.parametrize("log", ["x", "y", "xy"])
def test_log_fits_the_logarithms_and_answers_in_the_original_units(cloud, log):
    def logged(x, y):
        return np.log10(x) if "x" in log else x, np.log10(y) if "y" in log else y

    fit = obliq.fit(*cloud, "sma", log=log, through=(2, 6))
    by_hand = obliq.fit(*logged(*cloud), "sma", through=logged(2, 6))
    assert (fit.slope, fit.intercept, *fit.slope_ci) == (by_hand.slope, by_hand.intercept, *by_hand.slope_ci)
    assert fit.center == (2, 6)
    assert fit.predict_x(fit.predict(5)) == pytest.approx(5)
    at, band = logged(5, np.array(fit.band(5)))
    assert band == pytest.approx(by_hand.band(at))
    assert np.array(logged(*fit.project(*cloud))) == pytest.approx(np.array(by_hand.project(*logged(*cloud))))
    assert fit.bias(5).high == pytest.approx(fit.band(5).high - 5)


def test_residuals_along_each_direction(cloud):
    x, y = cloud[0], -cloud[1]
    fit = obliq.fit(x, y, "orthogonal")
    vertical = y - fit.intercept - fit.slope * x
    assert fit.residuals(x, y, along="y") == pytest.approx(vertical)
    assert fit.residuals(x, y, along="x") == pytest.approx(x - fit.predict_x(y))
    assert fit.residuals(x, y) == pytest.approx(vertical / math.hypot(1, fit.slope))
    assert fit.residuals(x, y, along="orthogonal") == pytest.approx(fit.residuals(x, y))


def test_a_point_with_errors_lands_where_it_is_likeliest(cloud, rng):
    x, y = cloud
    x_sd, y_sd, corr = rng.uniform(0.1, 1, 30), rng.uniform(0.1, 1, 30), rng.uniform(-0.9, 0.9, 30)
    fit = obliq.fit(x, y, "orthogonal")
    foot = fit.project(x, y, x_sd=x_sd, y_sd=y_sd, corr=corr)

    def distance(at):
        u, v = (x - at) / x_sd, (y - fit.predict(at)) / y_sd
        return u * u - 2 * corr * u * v + v * v

    assert foot.y == pytest.approx(fit.predict(foot.x))
    assert (distance(foot.x) < np.minimum(distance(foot.x - 1e-5), distance(foot.x + 1e-5))).all()


def test_residuals_keep_their_digits_far_from_the_origin(cloud):
    x, y = np.round(np.multiply(cloud, 64)) / 64
    far = obliq.fit(x + 1e13, y + 1e13, "sma").residuals(x + 1e13, y + 1e13)
    assert far == pytest.approx(obliq.fit(x, y, "sma").residuals(x, y), abs=1e-12)


def test_a_vertical_line_projects_but_does_not_predict():
    x, y = np.array([1, 2, 3, 4, 5]), np.array([4, 1, 0, 1, 4])
    fit = obliq.fit(x, y, "orthogonal")
    assert fit.residuals(x, y) == pytest.approx(x - 3)
    assert np.array(fit.project(x, y)) == pytest.approx(np.array([[3] * 5, y]))
    with pytest.raises(ObliqError, match="vertical"):
        fit.predict(1)


def test_a_line_without_an_error_model_has_no_band_for_a_reading(cloud):
    with pytest.raises(ObliqError, match="y-on-x"):
        obliq.fit(*cloud, "sma").band(3, observation=True)


def test_a_result_is_frozen_and_says_what_it_is(cloud):
    fit = obliq.fit(*cloud, obliq.Deming(lam=2))
    said = {"method": "deming", "parameters": {"lam": 2}, "interval": "robust", "n": 30, "n_dropped": 0, "notes": []}
    assert fit.to_dict().items() >= said.items()
    with pytest.raises(dataclasses.FrozenInstanceError):
        fit.slope = 0


def test_comparison_brackets_every_deming_line(cloud):
    for y in (cloud[1], -cloud[1]):
        comparison = obliq.compare_lines(cloud[0], y)
        slopes = [obliq.fit(cloud[0], y, obliq.Deming(lam=lam)).slope for lam in (0, 1e-3, 1, 1e3, math.inf)]
        assert comparison.slope_range == (min(slopes), max(slopes))
        for name, fit in comparison.fits.items():
            assert fit == obliq.fit(cloud[0], y, name)


@pytest.mark.parametrize(
    ("slope", "scatter", "n", "matters", "words"),
    [(1, 0.02, 20, False, "little"), (1, 0.5, 2000, True, "times"), (0, 1, 30, True, "no clear trend")],
)
def test_comparison_says_whether_the_choice_matters(slope, scatter, n, matters, words):
    comparison = obliq.compare_lines(*obliq.Moments.from_y_given_x(1, slope, scatter).sample(n))
    assert comparison.choice_matters is matters
    assert words in comparison.verdict
    assert "depends on the units" in comparison.assumptions["orthogonal"]


def test_comparison_goes_on_without_the_lines_that_do_not_exist():
    comparison = obliq.compare_lines([1, 2, 3, 4, 5], [4, 1, 0, 1, 4])
    assert list(comparison.fits) == ["y-on-x", "x-on-y", "orthogonal"]
    assert "sign of the sma slope" in " ".join(str(comparison).split())


def test_a_notebook_shows_a_table_in_which_names_stay_text(cloud):
    data = {"<script>x</script>": cloud[0], "a & b": cloud[1]}
    fit = obliq.fit(*data, "sma", data=data)
    for result in (fit, obliq.compare_lines(*data, data=data)):
        page = ElementTree.fromstring(result._repr_html_().replace("<br>", "<br/>"))
        assert "<script>x</script>" in page.find("p/strong").text
        row = next(row for row in page.iter("tr") if row[0].text in ("slope", "sma"))
        assert float(row[1].text) == pytest.approx(fit.slope, abs=fit.slope_se / 100)


@pytest.mark.parametrize("offset", [0, 1e5, 1.7e9, -1.7e12])
def test_the_printed_equation_reproduces_the_line(cloud, offset):
    x = cloud[0] + offset
    fit = obliq.fit(x, cloud[1], "sma")
    right_side = str(fit).splitlines()[0].removeprefix("y = ").replace("×", "*")
    assert eval(right_side, {"x": x}) == pytest.approx(fit.predict(x), abs=0.02)
