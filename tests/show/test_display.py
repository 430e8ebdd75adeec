"""What is printed is true, whatever the size of the numbers."""

import re

import numpy as np
import pytest

import obliq
from obliq.show.figures.page import offscreen_axes

# Origin and unit of x, then of y.
PLACES = {
    "plain": (0, 1, 0, 1),
    "years": (2000, 1, 0, 1),
    "seconds, in days": (20_000, 1e-5, 0, 1),
    "seconds": (1.7e9, 1, 0, 1),
    "microseconds": (-1.7e15, 10, 0, 1),
    "a clock in y": (0, 1, 1.7e9, 1e-2),
    "two clocks": (1.7e15, 100, 1.7e15, 100),
    "tiny": (1e-20, 1e-27, 5, 1e-9),
}


def printed(x, y, method, **options):
    fit = obliq.fit(x, y, method, **options)
    title = obliq.plot.fit(x, y, method, ax=offscreen_axes(), **options).get_title("left").replace("\n", " ")
    return fit, [str(fit).splitlines()[0], re.search("<strong>(.*?)</strong>", fit._repr_html_())[1], title]


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("method", ["sma", "theil-sen"])
@pytest.mark.parametrize("interval", ["auto", None])
def test_every_equation_reproduces_the_line(cloud, place, method, interval):
    x0, x_unit, y0, y_unit = PLACES[place]
    x, y = x0 + x_unit * cloud[0], y0 + y_unit * cloud[1]
    fit, equations = printed(x, y, method, interval=interval)
    for equation in equations:
        values = eval(equation.removeprefix("y = ").replace("×", "*"), {"x": x})
        assert np.abs(values - fit.predict(x)).max() < 0.03 * y_unit, equation


@pytest.mark.parametrize("options", [{"log": "y"}, {"log": "xy"}, {"through": (1.7e9 + 0.25, 3.5)}], ids=str)
def test_equations_hold_with_logarithms_and_anchors(cloud, options):
    x = cloud[0] + 1.7e9
    fit, equations = printed(x, cloud[1], "y-on-x", **options)
    for equation in equations:
        values = eval(equation.split(" = ")[1].replace("×", "*"), {"x": x, "log10": np.log10})
        assert (10**values if "log" in options else values) == pytest.approx(fit.predict(x), rel=0.003), equation


def test_simple_lines_have_simple_equations():
    assert str(obliq.fit([1, 2, 4, 7], [0.4, 0.5, 0.7, 1], "sma")).startswith("y = 0.3 + 0.1 × x\n")
    assert str(obliq.fit([1, 2], [2, 4], "y-on-x", through=(0, 0))).startswith("y = 0 + 2 × x\n")


@pytest.mark.parametrize(
    ("x", "y", "words"),
    [
        ([1, 1, 1], [1, 2, 4], "gives a vertical line."),
        ([1, 2, 4], [1, 1, 1], "gives the slope 0."),
        ([1, 2, 3, 2], [1, 2, 1, 0], "from 0.000 to vertical."),
    ],
)
def test_the_range_of_slopes_in_words(x, y, words):
    assert words in str(obliq.compare_lines(x, y)).replace("\n", " ")


@pytest.mark.parametrize("interval", ["robust", "bootstrap"])
def test_values_past_float64_raise_no_warning(cloud, interval):
    fit = obliq.fit(cloud[0], 10 * cloud[1], "y-on-x", interval=interval)
    assert fit.predict(1e308) == fit.band(1e308).value == fit.bias(1e308).value == np.inf
    assert fit.residuals(1e308, 0) == -np.inf
    with pytest.raises(obliq.ObliqError, match="infinite"):
        fit.band([1, np.inf])


@pytest.mark.parametrize("bad", [-1, 2.5, "many"])
def test_bad_counts_and_seeds_are_refused_by_name(cloud, bad):
    moments = obliq.Moments.from_data(*cloud)
    with pytest.raises(obliq.ObliqError, match="rng"):
        moments.sample(3, rng=bad)
    with pytest.raises(obliq.ObliqError, match="points"):
        moments.concentration_ellipse().outline(bad)
