"""A method defined outside the package works in the figures and studies with no other edit."""

from dataclasses import dataclass

import numpy as np
import pytest

import obliq
from obliq import plot
from obliq.show.figures.page import offscreen_axes, to_bytes
from obliq.studies.points import point_columns


@dataclass(frozen=True)
class Ridge(obliq.Method):
    """Its lam is no error ratio, so a study must leave it alone."""

    lam: float = obliq.parameter(0.0, "The penalty on the slope.")

    name, assumes = "ridge", "x is exact, and the slope is small"

    def estimate(self, sample, anchor):
        x, y = sample.x - sample.x.mean(), sample.y - sample.y.mean()
        line = obliq.Line.through(sample.x.mean(), sample.y.mean(), float(x @ y / (x @ x + self.lam)))
        return obliq.Estimate(self, sample, line)


RNG = np.random.default_rng(0)
X = RNG.uniform(10, 100, 30)
Y = 1.05 * X + RNG.normal(0, 3, 30)
SLOPE, INTERCEPT = np.polyfit(X, Y, 1)


@pytest.mark.parametrize("interval", ["auto", "bootstrap", "bca"])
def test_the_fit_is_drawn_with_its_band(interval):
    ax = plot.fit(X, Y, Ridge(), interval=interval, resamples=99, residuals=True, ax=offscreen_axes())
    x, y = next(line for line in ax.lines if line.get_label() == "ridge").get_data()
    assert y == pytest.approx(INTERCEPT + SLOPE * np.asarray(x))
    assert interval.replace("auto", "jackknife") in ax.get_legend().get_texts()[-1].get_text()
    assert to_bytes(ax, "svg")


@pytest.mark.parametrize("figure", [plot.residuals, plot.sheared])
def test_the_residuals_are_drawn(figure):
    points = figure(X, Y, Ridge(), ax=offscreen_axes()).collections[0].get_offsets()
    assert np.asarray(points) == pytest.approx(np.column_stack([X, Y - INTERCEPT - SLOPE * X]))


def test_projections_are_vertical():
    assert "no direction of its own" in plot.projections(X, Y, Ridge(), ax=offscreen_axes()).get_title("left")


@pytest.mark.parametrize(("figure", "reason"), [(plot.diameters, "not a diameter"), (plot.error_ratio, "be marked")])
def test_a_figure_with_no_meaning_is_refused(figure, reason):
    with pytest.raises(obliq.ObliqError, match=reason):
        figure(X, Y, Ridge(lam=2), ax=offscreen_axes())


def test_point_columns():
    data = {"a": X, "b": Y}
    columns = point_columns(obliq.fit("a", "b", Ridge(), data=data), Ridge(), data)
    assert columns["residual"] == pytest.approx(Y - INTERCEPT - SLOPE * X)
    assert columns["projected_x"] == pytest.approx(X)


@pytest.mark.parametrize("interval", ["auto", "bootstrap", "bca"])
def test_agreement_and_its_report(interval):
    study = obliq.agreement(X, Y, Ridge(), at=50, allowable=10, interval=interval, resamples=199)
    assert study.bias[0].value == pytest.approx(INTERCEPT + (SLOPE - 1) * 50)
    assert study.bias[0].verdict == "pass"
    assert 0 <= study.tests.joint.p_value < 0.05
    assert "ridge" in str(study)
    assert "ridge" in study.to_html()


def test_replicates_leave_its_parameters_alone():
    study = obliq.agreement(X, [Y - 1, Y + 1], Ridge(lam=500))
    assert study.fit.slope == pytest.approx(obliq.fit(X, Y, Ridge(lam=500)).slope)
