"""A batch of median lines gives what the single fits give. Those are held to exact fractions in test_median_lines."""

import numpy as np
import pytest

import obliq
from obliq.methods.median.line import MedianLine
from obliq.methods.median.quickselect import median, select

METHODS = [obliq.TheilSen(), obliq.PassingBablok(), obliq.PassingBablok(equivariant=True), obliq.RepeatedMedian()]
CASES = [(method, None) for method in METHODS] + [(m, name) for m in METHODS[:3] for name in ("rank", "auto")]
every_case = pytest.mark.parametrize(("method", "interval"), CASES, ids=repr)
NUMBERS = ("n", "n_dropped", "slope", "intercept", "center")
LIMITS = ("slope_ci", "intercept_ci", "slope_se", "intercept_se")


def awkward_clouds(rng):
    for n in (1, 2, 3, 5, 12, 40):
        x = rng.uniform(0, 9, n)
        yield x, x + rng.normal(size=n)
        yield x, 50 * x + rng.normal(size=n)
        yield np.round([x - 4, rng.normal(size=n) - x])
        yield rng.integers(0, 3, (2, n)) * 0.1
        yield x**4, x**4 + rng.normal(size=n)
        yield x, x + (np.arange(n) == 2)
        yield x, np.where(rng.random(n) < 0.4, np.nan, x + rng.normal(size=n))
        yield from ((x, 0 * x), (0 * x, x), (0 * x, 0 * x), (x, np.nan * x), (x * 1e-170, x), (1.0 * (x > 8), x))
    yield rng.normal(size=(2, 400))


def same_as_singly(fit_all, interval, monkeypatch):
    batch = fit_all()
    monkeypatch.setattr(MedianLine, "estimate_batch", lambda *_: None)
    singly = fit_all()
    assert batch.status.tolist() == singly.status.tolist()
    assert (batch.notes, batch.interval) == (singly.notes, singly.interval)
    for name in NUMBERS + LIMITS * bool(interval):
        np.testing.assert_allclose(getattr(batch, name), getattr(singly, name), rtol=1e-14, atol=1e-14, err_msg=name)
    return batch


@every_case
@pytest.mark.parametrize("is_counted", [False, True])
def test_groups(rng, method, interval, is_counted, monkeypatch):
    clouds = list(awkward_clouds(rng))
    x, y = np.concatenate(clouds, axis=1)
    by = np.repeat(np.arange(len(clouds)), [len(cloud[0]) for cloud in clouds])
    options = {"interval": interval, "counts": rng.integers(0, 4, len(x)) if is_counted else None}
    fits = same_as_singly(lambda: obliq.fit_groups(x, y, method, by, **options), interval, monkeypatch)
    assert {"ok", "too few points", "one place", "out of range"} <= set(fits.status.tolist())


@every_case
def test_windows(rng, method, interval, monkeypatch):
    x = np.round(rng.uniform(0, 9, 90))
    y = np.where(rng.random(90) < 0.2, np.nan, x + rng.normal(size=90))
    options = {"interval": interval, "counts": rng.integers(0, 3, 90)}
    same_as_singly(lambda: obliq.fit_rolling(x, y, method, 15, **options), interval, monkeypatch)


@every_case
def test_empty_and_constant_pixels_stay_in_the_loop(rng, method, interval, monkeypatch):
    y = rng.normal(size=(4, 20)) + np.arange(20)
    y[0], y[1], y[2, 1:] = np.nan, 0.1, np.nan
    monkeypatch.delattr("obliq.fitting.batch.Job._fit_one")
    fits = obliq.fit_axis(np.arange(20), y, method, interval=interval)
    assert fits.status.tolist() == ["too few points", "ok", "too few points", "ok"]
    assert fits.slope[[1, 3]].tolist() == [0, obliq.fit(np.arange(20), y[3], method, interval=None).slope]


@pytest.mark.parametrize("is_counted", [False, True])
def test_selection_matches_sorting(rng, is_counted):
    for size in range(1, 70):
        values = np.where(rng.random(size) < 0.2, np.inf, np.round(rng.normal(size=size), size % 3))
        counts = rng.integers(1, 4, size * is_counted).astype(float)
        ordered = np.sort(np.repeat(values, counts.astype(int) if is_counted else 1))
        for rank in range(len(ordered)):
            first, second, _, below = select(values.copy(), counts.copy(), float(len(ordered)), float(rank))
            assert (first, second) == (ordered[rank], np.append(ordered, np.inf)[rank + 1])
            assert below == np.searchsorted(ordered, first)
        assert median(values, counts) == np.median(ordered)
