"""Each statement of the two papers, on random clouds. Equation numbers are those of McCartin (2012)."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.optimize import minimize, minimize_scalar

import obliq
from obliq import Moments


@st.composite
def clouds(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n = draw(st.integers(5, 40))
    x = rng.normal(rng.uniform(-5, 5), rng.uniform(0.5, 3), n)
    return x, rng.uniform(-3, 3) * x + rng.normal(rng.uniform(-5, 5), rng.uniform(0.5, 3), n)


slopes = st.floats(-20, 20).map(lambda slope: round(slope, 3))


def oblique_line(x, y, direction):
    fit = obliq.fit(x, y, obliq.Oblique(direction=direction), interval=None)
    assume(abs(fit.slope) < 1e3)
    return fit


def summed_squares(x, y, slope, intercept, direction):
    """Eq. 8, by intersecting each point's ray with the line."""
    foot_x = (y - direction * x - intercept) / (slope - direction)
    return np.sum((x - foot_x) ** 2 + (y - intercept - slope * foot_x) ** 2)


@given(clouds(), slopes)
def test_centroid_lemma(cloud, direction):
    x, y = cloud
    fit = oblique_line(x, y, direction)
    best = minimize_scalar(lambda intercept: summed_squares(x, y, fit.slope, intercept, direction)).x
    assert best + fit.slope * x.mean() == pytest.approx(y.mean(), abs=1e-5 * (1 + abs(fit.slope)))
    assert fit.predict(x.mean()) == pytest.approx(y.mean(), abs=1e-10)


@given(clouds(), slopes)
def test_equation_13(cloud, direction):
    (xx, xy), (_, yy) = np.cov(*cloud)
    wanted = (yy - direction * xy) / (xy - direction * xx)
    assert oblique_line(*cloud, direction).slope == pytest.approx(wanted, rel=1e-9)
    assert Moments.from_data(*cloud).conjugate(direction) == pytest.approx(wanted, rel=1e-9)


@given(clouds(), slopes)
def test_reciprocity(cloud, direction):
    back = oblique_line(*cloud, oblique_line(*cloud, direction).slope)
    assert back.slope == pytest.approx(direction, rel=1e-8, abs=1e-9)


@given(clouds(), slopes)
def test_galton_pearson_mccartin(cloud, direction):
    """The best line meets both ellipses where their tangent has the direction of projection."""
    fit, moments = oblique_line(*cloud, direction), Moments.from_data(*cloud)
    for ellipse in (moments.concentration_ellipse(), moments.inertia_ellipse()):
        ends = np.array(ellipse.diameter(fit.slope)).T - moments.mean
        gradient = np.linalg.solve(np.cov(*cloud), ends[0])
        assert gradient @ [1, direction] / np.hypot(*gradient) == pytest.approx(0, abs=1e-8)
        touching = ellipse.tangent_points(direction)
        assert fit.residuals(*touching, along="orthogonal") == pytest.approx([0, 0], abs=1e-9)
        assert np.hypot(*(np.array(touching).T - moments.mean).T) == pytest.approx(np.hypot(*ends.T))


@given(clouds(), slopes)
def test_corollary(cloud, direction):
    x, y = cloud
    best = oblique_line(x, y, direction).slope
    mean_squares = [np.var(y - slope * x) / (1 + slope**2) for slope in (best, direction)]
    constant = Moments.from_data(x, y).apollonius_constant
    assert sum(1 / value for value in mean_squares) == pytest.approx(constant, rel=1e-9)


@given(clouds(), slopes)
def test_first_theorem_of_apollonius(cloud, slope):
    ellipse = Moments.from_data(*cloud).concentration_ellipse()
    halves = [np.hypot(*np.diff(ends).ravel()) / 2 for ends in ellipse.conjugate_diameters(slope)]
    assert np.hypot(*halves) == pytest.approx(np.hypot(*ellipse.axes))


@given(clouds())
def test_concentration_ellipse_has_the_moments_of_the_data(cloud):
    """Integrate over the filled outline, as a fan of triangles."""
    outline = np.array(Moments.from_data(*cloud).concentration_ellipse().outline(4001)).T - np.mean(cloud, axis=1)
    a, b = outline[:-1], outline[1:]
    area = (a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0]) / 2
    second = sum(np.einsum("i,ij,ik->jk", area, v, v) for v in (a, b, a + b)) / 12
    assert area @ (a + b) / 3 / area.sum() == pytest.approx([0, 0], abs=1e-9)
    assert second / area.sum() == pytest.approx(np.cov(*cloud, bias=True), rel=1e-5)


@given(clouds(), slopes)
def test_inertia_ellipse_measures_the_orthogonal_sum_of_squares(cloud, slope):
    x, y = cloud
    moments, inertia = Moments.from_data(x, y), len(x) * np.var(y - slope * x) / (1 + slope**2)
    assert moments.orthogonal_ss(slope) == pytest.approx(inertia)
    assert moments.inertia_ellipse().semi_diameter(slope) ** -2 == pytest.approx(inertia)


@given(clouds())
def test_axes_are_the_eigenvectors(cloud):
    ellipse = Moments.from_data(*cloud).concentration_ellipse()
    values, vectors = np.linalg.eigh(np.cov(*cloud, bias=True))
    assert ellipse.axes == pytest.approx(2 * np.sqrt(values[::-1]))
    assert np.tan(ellipse.angle) == pytest.approx(vectors[1, 1] / vectors[0, 1])


@given(clouds(), slopes)
def test_projections_and_residuals_give_the_oblique_sum_of_squares(cloud, direction):
    x, y = cloud
    fit = oblique_line(x, y, direction)
    foot, wanted = fit.project(x, y), summed_squares(x, y, fit.slope, fit.intercept, direction)
    assert fit.predict(foot.x) == pytest.approx(foot.y, abs=1e-8)
    assert y - foot.y == pytest.approx(direction * (x - foot.x), abs=1e-8)
    assert np.sum(fit.residuals(x, y) ** 2) == pytest.approx(wanted)
    assert Moments.from_data(x, y).oblique_ss(fit.slope, direction) == pytest.approx(wanted)


@given(clouds(), st.floats(0.05, 20), st.floats(-0.95, 0.95), st.booleans())
def test_deming_is_the_least_of_its_objective_and_its_direction_the_most(cloud, lam, corr, anchored):
    x, y = cloud
    mu = corr * np.sqrt(lam)
    fit = obliq.fit(x, y, obliq.Deming(lam=lam, mu=mu), through=(1, -2) if anchored else None)
    u, v = (x - 1, y + 2) if anchored else (x - x.mean(), y - y.mean())

    def objective(angle):
        cos, sin = np.cos(angle), np.sin(angle)
        return np.sum((cos * v - sin * u) ** 2) / (lam * cos**2 - 2 * mu * cos * sin + sin**2)

    grid = np.linspace(-np.pi / 2, np.pi / 2, 361)
    for sign, slope in ((1, fit.slope), (-1, fit.direction)):
        start = min(grid, key=lambda angle, sign=sign: sign * objective(angle))
        bounds, options = (start - 0.01, start + 0.01), {"xatol": 1e-10}
        found = minimize_scalar(lambda angle, sign=sign: sign * objective(angle), bounds=bounds, options=options).x
        assert np.sin(found - np.arctan(slope)) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("direction", [-3, 0, 0.4, 9])
def test_oblique_line_minimises_the_distances_over_slope_and_intercept(cloud, direction):
    fit = obliq.fit(*cloud, obliq.Oblique(direction=direction))
    options = {"xatol": 1e-9, "fatol": 1e-13}
    found = minimize(lambda p: summed_squares(*cloud, *p, direction), [2, 0], method="Nelder-Mead", options=options)
    assert (fit.slope, fit.intercept) == pytest.approx(found.x, rel=1e-6)


def test_sma_minimises_the_triangles_and_projects_along_its_mirror(cloud):
    x, y = cloud
    fit = obliq.fit(x, y, "sma")
    assert fit.slope == pytest.approx(minimize_scalar(lambda m: np.var(y - m * x) / m, bounds=(0.1, 9)).x, rel=1e-5)
    assert fit.direction == -fit.slope


@pytest.mark.parametrize(
    ("special", "same"),
    [
        (obliq.Deming(lam=np.inf), obliq.YOnX()),
        (obliq.Deming(x_sd=0, y_sd=2), obliq.YOnX()),
        (obliq.Oblique(direction=-np.inf), obliq.YOnX()),
        (obliq.Deming(lam=0), obliq.XOnY()),
        (obliq.Oblique(direction=0), obliq.XOnY()),
        (obliq.Deming(lam=1), obliq.Orthogonal()),
        (obliq.Deming(lam=0.01, mu=0.1), obliq.Oblique(direction=0.1)),
        (obliq.Deming(x_sd=2, y_sd=3, corr=-1), obliq.Oblique(direction=-1.5)),
        (obliq.Deming(x_sd=2, y_sd=3, corr=0.5), obliq.Deming(lam=2.25, mu=0.75)),
    ],
)
def test_special_cases(cloud, special, same):
    one, other = obliq.fit(*cloud, special), obliq.fit(*cloud, same)
    assert (one.slope, one.direction, *one.slope_ci) == pytest.approx((other.slope, other.direction, *other.slope_ci))


@given(st.floats(0.1, 10), slopes, st.floats(0.1, 10))
def test_the_two_conditional_forms_describe_one_cloud(y_sd, slope, residual_sd):
    moments = Moments.from_x_given_y(y_sd, slope, residual_sd)
    x_var = slope**2 * y_sd**2 + residual_sd**2
    assert moments.covariance == pytest.approx(np.array([[x_var, slope * y_sd**2], [slope * y_sd**2, y_sd**2]]))
    assert moments.y_given_x() == pytest.approx((x_var**0.5, slope * y_sd**2 / x_var, y_sd * residual_sd / x_var**0.5))
    assert Moments.from_y_given_x(*moments.y_given_x()).x_given_y() == pytest.approx((y_sd, slope, residual_sd))


def test_the_three_lines_of_the_second_paper():
    moments = Moments.from_covariance([[1, 0.5], [0.5, 1]])
    lines = [obliq.fit_moments(moments, name).slope for name in ("y-on-x", "orthogonal", "x-on-y")]
    assert lines == pytest.approx([0.5, 1, 2])
    ellipse = moments.concentration_ellipse()
    assert np.divide(*ellipse.tangent_points(np.inf)[::-1]) == pytest.approx([0.5, 0.5])
    assert np.divide(*ellipse.tangent_points(0)[::-1]) == pytest.approx([2, 2])


def test_samples_have_the_moments_they_were_drawn_from():
    moments = Moments.from_y_given_x(2, -0.5, 3, mean=(10, 20))
    points = moments.sample(200_000, rng=1)
    assert np.mean(points, axis=1) == pytest.approx([10, 20], abs=0.03)  # 4 standard errors
    assert np.cov(*points) == pytest.approx(np.array([[4, -2], [-2, 10]]), abs=0.13)
    assert np.array_equal(points, moments.sample(200_000, rng=1))
