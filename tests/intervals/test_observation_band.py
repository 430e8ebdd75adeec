"""The band for a new reading follows the level where the scatter does."""

import pickle

import numpy as np
import pytest
from simulated_readings import band_figures, with_even_scatter

import obliq

AT = np.array([5.0, 50, 95])
DEMING = obliq.Deming(lam=1)


def constant_cv(rng, n):
    x = rng.uniform(1, 100, n)
    return x, x * rng.normal(1, 0.05, n)


def margins(fit, at=AT):
    value, low, high = fit.band(at, observation=True)
    return np.array([value - low, high - value])


@pytest.mark.parametrize("design", ["constant CV", "constant CV, log-normal levels", "linear with a floor", "falling"])
@pytest.mark.parametrize("method", ["y-on-x", DEMING], ids=["y-on-x", "deming"])
def test_holds_at_every_level(rng, design, method):
    figures = band_figures(rng, design, 50, 200, method)
    assert figures.held_if_even.min() < 0.87
    assert figures.held.min() >= 0.9
    assert figures.over_even.min() < 0.8


@pytest.mark.parametrize("design", ["constant CV, both signs", "growing toward both ends"])
def test_holds_at_both_ends_and_between(rng, design):
    assert band_figures(rng, design, 300, 100).held.min() >= 0.9


@pytest.mark.parametrize("options", [{}, {"through": (0, 0)}, {"interval": "jackknife"}, {"interval": "hc3"}], ids=str)
def test_many_points_give_the_true_scatter(rng, options):
    fit = obliq.fit(*constant_cv(rng, 300_000), "y-on-x", **options)
    assert margins(fit, [20, 50, 95])[0] == pytest.approx(1.96 * 0.05 * np.array([20, 50, 95]), rel=0.05)


@pytest.mark.parametrize("design", ["even", "even, log-normal levels", "even, heavy tails"])
@pytest.mark.parametrize("n", [10, 50])
def test_even_scatter_costs_little(rng, design, n):
    figures = band_figures(rng, design, n, 300)
    assert figures.over_even.max() <= 1.1
    assert figures.held.min() >= 0.92


def test_exact_keeps_even_scatter(rng):
    x, y = constant_cv(rng, 200)
    fit = obliq.fit(x, y, DEMING, interval="exact")
    assert np.array(fit.band(AT, observation=True)) == pytest.approx(np.array(with_even_scatter(fit, x, y, AT)))


def test_counts_are_repeats(rng):
    points, counts = constant_cv(rng, 200), rng.integers(0, 4, 200)
    repeated = obliq.fit(*np.repeat(points, counts, axis=1), DEMING, interval="robust")
    assert margins(obliq.fit(*points, DEMING, counts=counts, interval="robust")) == pytest.approx(margins(repeated))


@pytest.mark.parametrize(("size", "shift"), [(1e-140, 0), (1e140, 0), (-1, 0), (1, 1e9)])
def test_units_do_not_matter(rng, size, shift):
    x, y = constant_cv(rng, 200)
    moved = obliq.fit(size * x + shift, abs(size) * y, "y-on-x")
    assert margins(moved, size * AT + shift) / abs(size) == pytest.approx(margins(obliq.fit(x, y, "y-on-x")), rel=1e-5)


def test_log_judges_the_scatter_of_the_logarithms(rng):
    x, y = constant_cv(rng, 200)
    limits = obliq.fit(x, y, "y-on-x", log="xy").band(AT, observation=True)
    logs = obliq.fit(np.log10(x), np.log10(y), "y-on-x").band(np.log10(AT), observation=True)
    assert np.log10(limits) == pytest.approx(np.array(logs))


def test_copies_in_a_cluster_are_no_evidence_of_uneven_scatter(rng):
    ratios = []
    for _ in range(100):
        x, y = np.repeat([rng.uniform(1, 100, 30), rng.normal(size=30)], 20, axis=1)
        fit = obliq.fit(x, y, "y-on-x", cluster=np.arange(600) // 20)
        ratios.append(margins(fit)[1] / (with_even_scatter(fit, x, y, AT).high - fit.predict(AT)))
    assert np.median(abs(np.log(ratios))) < 0.03


def test_a_fit_pickles_without_its_rows(rng):
    fit = obliq.fit(*constant_cv(rng, 100_000), DEMING)
    assert len(saved := pickle.dumps(fit)) < 5000
    assert (margins(pickle.loads(saved)) == margins(fit)).all()


@pytest.mark.parametrize(
    ("x", "y", "through"),
    [
        ([1, 2, 4], [1, 3, 4], None),
        ([1, 2, 3, 4], [2, 4, 6, 8], None),
        ([3, 3, 3, 3], [1, 2, 4, 3], (0, 0)),
        ([1, 1, 1, 9, 9, 9], [1, 1, 1, 8, 9, 10], None),
        ([1, 2, 3, 4, 2.5, 1e6], [1.1, 2.3, 2.9, 4.2, 2.2, 1.2e6], None),
    ],
)
def test_awkward_clouds_have_limits(x, y, through):
    fit = obliq.fit(x, y, "y-on-x", through=through)
    assert np.isfinite(margins(fit)).all()
    assert (fit.band(AT, observation=True).high >= fit.band(AT).high).all()
