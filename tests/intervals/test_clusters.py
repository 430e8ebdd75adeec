"""Rows that belong together."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from dependent import covered, species
from scipy import stats

import obliq
from obliq import ObliqError

KNOWN = {"x_sd": 0.5, "y_sd": 0.5}
REFITTED = ["y-on-x", "x-on-y", "sma", "bisector", "ranged-ma", obliq.WeightedDeming(lam=1), obliq.York(**KNOWN)]
REFITTED += [obliq.Deming(lam=2), obliq.BCES(**KNOWN, line="y-on-x"), obliq.IntrinsicScatter(**KNOWN)]
EVERY = [*REFITTED, "theil-sen", "passing-bablok", "repeated-median"]


@pytest.fixture
def leaves(rng):
    """Species of unequal size, with their rows mixed."""
    x, y, labels = species(rng, 1, (3, 9, 5, 7, 4, 8, 6, 6, 2, 10, 5, 5))
    order = rng.permutation(len(labels))
    return x[0, order], y[0, order], labels[order]


@pytest.mark.parametrize("method", REFITTED, ids=lambda method: getattr(method, "name", method))
@pytest.mark.parametrize("through", [None, (0, 1)])
def test_the_jackknife_leaves_out_whole_clusters(leaves, rng, method, through):
    x, y, labels = leaves
    counts = rng.integers(1, 4, len(x))
    refits = [obliq.fit(x, y, method, counts=counts * (labels != g), through=through, interval=None) for g in range(12)]
    found = obliq.fit(x, y, method, counts=counts, through=through, cluster=labels, interval="jackknife")
    slope_se, intercept_se = np.std([(fit.slope, fit.intercept) for fit in refits], axis=0) * math.sqrt(11)
    assert (found.slope_se, found.intercept_se) == pytest.approx((slope_se, intercept_se), rel=1e-5, abs=1e-12)
    assert found.slope_ci[1] - found.slope == pytest.approx(stats.t.ppf(0.975, 11) * slope_se, rel=1e-5)
    assert found.n_clusters == 12


def test_the_sandwich_of_y_on_x_is_cv3(leaves):
    x, y, labels = leaves
    design = np.column_stack([np.ones(len(x)), x])
    bread, pulls = np.linalg.inv(design.T @ design), []
    residuals = y - design @ bread @ design.T @ y
    for rows in (labels == g for g in range(12)):
        hat = design[rows] @ bread @ design[rows].T
        pulls.append(bread @ design[rows].T @ np.linalg.solve(np.eye(len(hat)) - hat, residuals[rows]))
    found = obliq.fit(x, y, "y-on-x", cluster=labels)
    assert (found.intercept_se, found.slope_se) == pytest.approx(np.std(pulls, axis=0) * math.sqrt(11))
    assert found.interval == "robust"
    assert "70 in 12 clusters" in str(found)


@pytest.mark.parametrize("interval", ["bootstrap", "bca"])
def test_the_bootstrap_draws_whole_clusters(cloud, interval):
    """A point that is copied within its cluster adds nothing."""
    x, y = cloud
    found = obliq.fit(np.repeat(x, 4), np.repeat(y, 4), "sma", cluster=np.repeat(np.arange(30), 4), interval=interval)
    assert found.slope_ci == pytest.approx(obliq.fit(x, y, "sma", interval=interval).slope_ci)


@pytest.mark.parametrize("method", EVERY, ids=lambda method: getattr(method, "name", method))
def test_many_fits_are_each_fit(rng, method):
    x, y, labels = species(rng, 3)
    found = obliq.fit_axis(x, y, method, cluster=labels, resamples=99)
    by_key = obliq.fit_groups(x.T.ravel(), y.T.ravel(), method, [0, 1, 2] * 160, cluster=labels.repeat(3), resamples=99)
    for k in range(3):
        one = obliq.fit(x[k], y[k], method, cluster=labels, resamples=99)
        for fits in (found, by_key):
            assert [limit[k] for limit in (*fits.slope_ci, *fits.intercept_ci)] == pytest.approx(
                [*one.slope_ci, *one.intercept_ci]
            )
            assert (fits.interval, fits.n_clusters[k]) == (one.interval, 20)


@pytest.mark.parametrize("method", ["orthogonal", "sma", obliq.York(x_sd=1, y_sd=1), "passing-bablok"], ids=str)
@pytest.mark.parametrize("design", [{}, {"sizes": (30, 20, 10, 5, 5, 4, 3, 3, 2, 2, 1, 1)}, {"shared": 0}], ids=str)
def test_coverage(rng, method, design):
    x, y, labels = species(rng, 1000, **design)
    assert all(0.92 <= share <= 0.985 for share in covered(obliq.fit_axis(x, y, method, cluster=labels)))


def test_clusters_can_narrow_the_interval(rng):
    """Each subject has the same doses and an offset of its own, which cannot affect the slope."""
    x, labels = np.tile(np.arange(6.0), 15), np.repeat(np.arange(15), 6)
    y = x + 5 * rng.normal(size=15)[labels] + rng.normal(0, 0.1, 90)
    assert obliq.fit(x, y, "y-on-x", cluster=labels).slope_se < 0.02


def test_a_sign_that_only_the_repeats_settle_is_unbounded(rng):
    x = np.linspace(0, 1, 12)
    x, y, labels = np.repeat(x, 40), np.repeat(0.8 * x + np.tile([1, -1, -1, 1], 3) / 2, 40), np.repeat(x, 40)
    assert obliq.fit(x, y, "sma", interval="robust").slope_ci[0] > 0
    assert obliq.fit(x, y, "sma", cluster=labels).slope_ci == (-math.inf, math.inf)


@pytest.mark.parametrize("interval", ["auto", "bootstrap"])
@pytest.mark.parametrize(
    "spell",
    [
        lambda labels: [f"species {label}" for label in labels],
        lambda labels: pd.Series(labels).astype(str).astype("category"),
        lambda labels: pl.Series(labels).cast(pl.UInt8),
        lambda labels: 2**62 - labels,
        lambda labels: labels.astype("M8[D]"),
        lambda labels: labels / 10,
    ],
)
def test_the_spelling_of_labels_changes_nothing(leaves, spell, interval):
    x, y, labels = leaves
    found, expected = (obliq.fit(x, y, "sma", cluster=each, interval=interval) for each in (spell(labels), labels))
    assert found.slope_ci == pytest.approx(expected.slope_ci)


def test_a_row_with_no_label_is_missing(leaves):
    x, y, labels = leaves
    data = {"x": x, "y": y, "species": [None, *map(str, labels[1:])]}
    found = obliq.fit("x", "y", "sma", data=data, cluster="species")
    assert found.slope_ci == pytest.approx(obliq.fit(x[1:], y[1:], "sma", cluster=labels[1:]).slope_ci)
    assert found.n_dropped == 1
    with pytest.raises(ObliqError, match=r"cluster.* is missing in row 1"):
        obliq.fit("x", "y", "sma", data=data, cluster="species", missing="raise")


@pytest.mark.parametrize("interval", ["auto", "jackknife", "bootstrap", "bca"])
def test_one_cluster_gives_no_bounds(cloud, interval):
    found = obliq.fit(*cloud, "sma", cluster=np.zeros(30), interval=interval)
    assert found.slope_ci == (-math.inf, math.inf)
    assert any("rests on one cluster" in note for note in found.notes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"interval": "exact"}, "exact interval cannot allow for `cluster`"),
        ({"interval": "serial"}, "serial interval cannot allow for `cluster`"),
        ({"cluster": [1, 2]}, "x and cluster differ in length"),
        ({"cluster": 3}, "one key for each point"),
        ({"cluster": "site"}, "there is no table"),
    ],
)
def test_refusals(cloud, options, message):
    with pytest.raises(ObliqError, match=message):
        obliq.fit(*cloud, "sma", **{"cluster": np.arange(30) // 3} | options)


def test_a_default_bootstrap_of_few_clusters_covers(rng):
    x, y, labels = species(rng, 150, (8,) * 4)
    assert covered(obliq.fit_axis(x, y, "repeated-median", cluster=labels, resamples=99), slope=0.9)[0] > 0.9


def test_too_few_points_for_a_median_line_say_just_that():
    found = obliq.fit([1, 2, 3, 4], [1, 3, 2, 5], "passing-bablok", cluster=["a", "b", "c", "d"])
    assert found.notes == obliq.fit([1, 2, 3, 4], [1, 3, 2, 5], "passing-bablok").notes


def test_an_empty_label_is_missing(cloud):
    assert obliq.fit(*cloud, "sma", cluster=["", "a", "b"] * 10).n_dropped == 10
