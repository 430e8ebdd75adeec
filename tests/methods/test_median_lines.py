import math
from fractions import Fraction
from itertools import combinations
from statistics import NormalDist, median

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from simulation import covers

import obliq
from obliq import ObliqError, PassingBablok, RepeatedMedian, TheilSen
from obliq.methods.median import line as engine
from obliq.methods.median.inversions import earlier_at_least

METHODS = [TheilSen(), PassingBablok(), PassingBablok(equivariant=True), RepeatedMedian()]
every_method = pytest.mark.parametrize("method", METHODS, ids=repr)


def oracle(x, y, method, number=Fraction):
    """The slope and its rank limits from every pair, in exact fractions. None where there is none."""
    points = [(number(float(u)), number(float(v))) for u, v in zip(x, y, strict=True)]
    n, sign, shift = len(points), 1, 0
    variance = n * (n - 1) * (2 * n + 5)
    if method.name == "repeated-median":
        each = [[(v - b) / (u - a) for u, v in points if u != a] for a, b in points]
        return (median(map(median, each)) if all(each) else None), None
    pairs = [(u - a, v - b, abs(a) + abs(b) + abs(u) + abs(v)) for (a, b), (u, v) in combinations(points, 2)]
    if method.name == "theil-sen":
        slopes = [dy / dx for dx, dy, _ in pairs if dx]
        variance -= sum(m * (m - 1) * (2 * m + 5) for m in np.unique(x, return_counts=True)[1].tolist())
    else:
        sign = -1 if sum((dx * dy > 0) - (dx * dy < 0) for dx, dy, _ in pairs) < 0 else 1
        if method.equivariant:
            slopes = [abs(dy / dx) if dx else math.inf for dx, dy, _ in pairs if dx or dy]
        else:
            kept = [(dx, sign * dy) for dx, dy, size in pairs if abs(dx + sign * dy) * 10**14 > size]
            slopes = [dy / dx if dx else math.inf for dx, dy in kept]
            shift = sum(slope < -1 for slope in slopes)
    slopes.sort()
    total = len(slopes)
    if total // 2 + shift >= total:
        return None, None
    slope = (slopes[(total - 1) // 2 + shift] + slopes[total // 2 + shift]) / 2
    m = math.floor((total - NormalDist().inv_cdf(0.975) * math.sqrt(variance / 18)) / 2 + 0.5)
    limits = (-math.inf, math.inf)
    if m >= 1 and shift < m and slopes[total - m + shift] < math.inf:
        limits = sorted(float(sign * slopes[rank + shift]) for rank in (m - 1, total - m))
    return (math.inf if slope == math.inf else sign * slope), limits


SHAPES = {
    "plain": lambda rng, n: (x := rng.normal(size=n), x + rng.normal(size=n)),
    "noise": lambda rng, n: rng.normal(size=(2, n)),
    "decimals": lambda rng, n: np.round((x := rng.uniform(1, 4, n), x + rng.normal(0, 0.4, n)), 1),
    "falling decimals": lambda rng, n: np.round((x := rng.uniform(1, 4, n), 7 - x + rng.normal(0, 0.4, n)), 1),
    "tiny grid": lambda rng, n: rng.integers(-1, 3, (2, n)) * 0.1,
    "averaged replicates": lambda rng, n: (rng.integers(0, 4, (2, 2, n)) * 0.1 + 0.1).mean(axis=0),
    "collinear": lambda rng, n: (x := rng.integers(0, 10**6, n) * 3.0, x / 3),
    "collinear decimals": lambda rng, n: (x := rng.uniform(0, 9, n), 0.1 * x + 0.7),
    "cross": lambda rng, n: (x := rng.integers(-999, 999, n) * 1.0, x * rng.choice([-1, 2], n)),
    "mostly level": lambda rng, n: (rng.normal(size=n), 1.0 * (rng.random(n) < 0.1)),
    "offset": lambda rng, n: (1e9 + (x := rng.normal(size=n)), 1e9 + x + rng.normal(0, 0.3, n)),
    "huge offset": lambda rng, n: (1e13 + (x := rng.normal(0, 30, n)), 2 * x + rng.normal(0, 9, n)),
    "wild values": lambda rng, n: rng.normal(size=(2, n)) * np.where(rng.random((2, n)) < 0.1, 1e30, 1),
    "far units": lambda rng, n: ((x := rng.normal(size=n)) * 1e-140, (x + rng.normal(size=n)) * 1e-122),
}


def check(x, y, method, number=Fraction):
    slope, limits = oracle(x, y, method, number)
    if slope is None:
        with pytest.raises(ObliqError, match=r"constant|falls off"):
            obliq.fit(x, y, method, interval=None)
        return
    fit = obliq.fit(x, y, method, interval="rank" if limits else None)
    # Two middle slopes of opposite sign cancel, so the tolerance has a floor on the scale of a typical slope.
    floor = 1e-15 * np.median(np.abs(y - np.median(y))) / (np.median(np.abs(x - np.median(x))) or 1)
    assert fit.slope == pytest.approx(float(slope), rel=2e-15, abs=floor)
    if limits and len(x) > 2 and math.isfinite(fit.slope):
        assert fit.slope_ci == pytest.approx(limits, rel=2e-15, abs=0)


@every_method
@pytest.mark.parametrize("listed", [0, 100])
@settings(max_examples=100)
@given(st.sampled_from(list(SHAPES)), st.integers(2, 40), st.integers(0, 2**32))
def test_slopes_are_the_exact_order_statistics(method, listed, shape, n, seed):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(engine, "LISTED_ONCE", listed)
        patch.setattr("obliq.methods.median.pair_slopes.FEWEST_NARROWED", 0)
        check(*SHAPES[shape](np.random.default_rng(seed), n), method)


@pytest.mark.parametrize("method", METHODS[:3], ids=repr)
@pytest.mark.parametrize("shape", SHAPES)
def test_guessing_where_slopes_lie_changes_no_answer(rng, method, shape, monkeypatch):
    monkeypatch.setattr(engine, "LISTED_ONCE", 0)
    monkeypatch.setattr("obliq.methods.median.pair_slopes.FEWEST_NARROWED", 0)
    monkeypatch.setattr("obliq.methods.median.pair_slopes._EVEN_SHARE", 1)
    check(*SHAPES[shape](rng, 200), method, float)


@pytest.mark.parametrize("n", [63, 64, 1024, 1025, 20_000])
def test_counts_at_every_depth_of_the_tree(rng, n):
    places, bounds = rng.permutation(n).astype(np.int32), rng.integers(n + 1, size=n, dtype=np.int32)
    bounds[-1], counts = n, np.empty(n, np.int32)
    total = earlier_at_least(places, bounds, counts)
    assert counts.tolist() == [np.count_nonzero(places[:k] >= bounds[k]) for k in range(n)]
    assert total == counts.sum()


@every_method
@pytest.mark.parametrize("shape", SHAPES)
def test_larger_sets_match_every_pair(rng, method, shape):
    check(*SHAPES[shape](rng, 420), method, float)


@every_method
def test_many_points_on_a_grid_match_their_counts(rng, method):
    x = rng.integers(0, 20, 60_000)
    points = np.array([x, np.clip(x + rng.integers(-4, 6, len(x)), 0, 19)]) / 10
    distinct, counts = np.unique(points, axis=1, return_counts=True)
    interval = "rank" if "rank" in method.intervals else None
    whole, counted = (
        obliq.fit(*p, method, counts=c, interval=interval) for p, c in ((points, None), (distinct, counts))
    )
    for field in ("slope", "intercept", "slope_ci", "intercept_ci"):
        assert getattr(whole, field) == pytest.approx(getattr(counted, field), rel=1e-13, abs=1e-13, nan_ok=True)


def test_theil_sen_and_repeated_median_match_scipy(rng):
    x, y = SHAPES["plain"](rng, 1500)
    fit, peer = obliq.fit(x, y, "theil-sen", interval="rank"), stats.theilslopes(y, x, method="joint")
    assert (fit.slope, fit.intercept, *fit.slope_ci) == pytest.approx(tuple(peer), rel=1e-12)
    fit = obliq.fit(x, y, "repeated-median")
    assert (fit.slope, fit.intercept) == pytest.approx(tuple(stats.siegelslopes(y, x)), rel=1e-12)
    assert fit.interval is None
    assert "no interval by default" in fit.notes[0]


@pytest.mark.parametrize("n", [60, 5000])
def test_multiplying_by_100_changes_no_slope(rng, n):
    for _ in range(10):
        x = rng.uniform(0.5, 3, n)
        x, y = np.round([x, 1.1 * x + rng.normal(0, 0.2, n)], 2)
        one, other = (obliq.fit(x * k, y * k, "passing-bablok") for k in (1, 100))
        assert (one.slope, *one.slope_ci) == pytest.approx((other.slope, *other.slope_ci), rel=1e-12)


@every_method
@pytest.mark.parametrize(("afresh", "listed"), [(0, 0), (0, 100), (100, 100)])
def test_bootstrap_equals_plain_refits(rng, method, afresh, listed, monkeypatch):
    monkeypatch.setattr(engine, "LISTED_FOR_EACH_RESAMPLE", afresh)
    monkeypatch.setattr(engine, "LISTED_FOR_RESAMPLES", listed)
    x, y = np.round(SHAPES["plain"](rng, 30), 1)
    drawn = np.random.default_rng([0, 0]).integers(30, size=(99, 30))
    lines = [obliq.fit(x[rows], y[rows], method, interval=None) for rows in drawn]
    fit = obliq.fit(x, y, method, interval="bootstrap", resamples=99, level=0.9)
    assert fit.slope_ci == pytest.approx(np.sort([line.slope for line in lines])[[4, 94]])
    assert fit.bias(2)[1:] == pytest.approx(np.sort([line.predict(2) - 2 for line in lines])[[4, 94]])


@pytest.mark.parametrize("method", METHODS[:3], ids=repr)
@pytest.mark.parametrize("centre", [0, -1, -6])
def test_intercept_limits_hold_where_x_is_negative(rng, method, centre):
    level = rng.uniform(-2, 2, (600, 40)) + centre
    xs, ys = level + rng.normal(0, 0.2 * (method.name != "theil-sen"), level.shape), rng.normal(3 + level, 0.2)
    fits = [obliq.fit(x, y, method, interval="rank") for x, y in zip(xs, ys, strict=True)]
    assert all(fit.intercept_ci[0] <= fit.intercept <= fit.intercept_ci[1] for fit in fits)
    assert 0.92 <= covers(np.array([fit.intercept_ci for fit in fits]), 3) <= 0.995


def test_a_rank_interval_invents_no_band(cloud):
    fit = obliq.fit(*cloud, "passing-bablok", interval="rank")
    assert np.isnan([fit.slope_se, *fit.band(5)[1:], *fit.bias(5)[1:]]).all()
    assert fit.bias(5).value == pytest.approx(fit.intercept + (fit.slope - 1) * 5)


def test_notes(cloud):
    assert "too few points" in obliq.fit([1, 2, 4], [1, 3, 4], "theil-sen").notes[0]
    assert "equivariant" in obliq.fit(cloud[0], cloud[1] * 88.4, "passing-bablok").notes[0]
    assert not obliq.fit(cloud[0], cloud[1] * 88.4, PassingBablok(equivariant=True)).notes
    assert (
        "tied" in obliq.fit(np.arange(40), np.arange(40) + (np.arange(40) == 7), "theil-sen", interval="rank").notes[0]
    )


@every_method
@pytest.mark.parametrize(
    ("options", "cause"),
    [({"through": (0, 0)}, "anchored"), ({"interval": "jackknife"}, "bootstrap"), ({"counts": [1e9] * 30}, "up to")],
)
def test_refusals(cloud, method, options, cause):
    with pytest.raises(ObliqError, match=cause):
        obliq.fit(*cloud, method, **options)


@every_method
@pytest.mark.parametrize("interval", ["published", "bootstrap"])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_an_interval_that_ties_leave_no_width_has_a_note(method, interval, offset):
    interval = "rank" if interval == "published" and "rank" in method.intervals else "bootstrap"
    x = offset + np.arange(40) / 10
    assert "tied" in obliq.fit(x, x + 0.3 + (np.arange(40) == 7), method, interval=interval).notes[0]
    assert not obliq.fit(x, x + 0.3, method, interval=interval).notes


def test_the_repeated_medians_default_interval_needs_enough_resamples(cloud):
    with pytest.raises(ObliqError, match="from 39 to"):
        obliq.fit(*cloud, "repeated-median", resamples=5)
