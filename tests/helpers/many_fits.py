"""Holds `Fits` to what `fit` gives on each cloud alone."""

import math

import numpy as np
import pytest

import obliq
from obliq.errors import NoLine

MOMENT_LINES = [
    *("y-on-x", "x-on-y", "orthogonal", "sma", "bisector", "ranged-ma"),
    obliq.Oblique(direction=-0.7),
    obliq.Deming(lam=2.5, mu=0.4),
]
OTHERS = {
    "york": lambda sd: obliq.York(x_sd=sd, y_sd=0.3),
    "bces": lambda sd: obliq.BCES(x_sd=sd, y_sd=0.3, line="bisector"),
    "scatter": lambda sd: obliq.IntrinsicScatter(x_sd=sd, y_sd=0.3),
    "weighted": lambda sd: obliq.WeightedDeming(lam=1),
    "theil-sen": lambda sd: "theil-sen",
    "passing-bablok": lambda sd: "passing-bablok",
    "repeated-median": lambda sd: "repeated-median",
}
NUMBERS = [
    *("slope", "intercept", "slope_se", "intercept_se", "slope_intercept_cov", "slope_ci", "intercept_ci", "center"),
    *("direction", "mswd", "mswd_p_value", "scatter", "scatter_ci", "n", "n_dropped"),
]


def assert_is_fit(fits, index, x, y, method, rel=1e-8, **options):
    try:
        alone = obliq.fit(x, y, method, **options)
    except NoLine as failure:
        alone = failure
    if isinstance(alone, NoLine):
        # ranged-ma looks at x first, and the solver at both.
        assert fits.status[index] in (alone.status, "one place" if alone.status == "constant x" else None)
        assert np.isnan(
            [fits.slope[index], fits.intercept[index], fits.slope_ci[0][index], fits.center[0][index]]
        ).all()
        return
    assert fits.status[index] == "ok"
    for name in NUMBERS:
        expected, found = getattr(alone, name), getattr(fits, name)
        if expected is None:
            assert found is None or np.isnan(np.array(found)[..., index]).all(), name
        else:
            found = tuple(part[index] for part in found) if isinstance(found, tuple) else found[index]
            assert found == pytest.approx(expected, rel=rel, abs=1e-11, nan_ok=True), (name, index)


def assert_same(found, expected, rel=1e-9):
    """Two `Fit`s, or two `Fits`."""
    for name in NUMBERS:
        own, other = getattr(found, name), getattr(expected, name)
        assert (own is None) == (other is None), name
        if own is not None:
            np.testing.assert_allclose(own, other, rtol=rel, atol=1e-13, err_msg=name)
    assert (found.interval, found.notes) == (expected.interval, expected.notes)
    if isinstance(found, obliq.Fits):
        assert found.status.tolist() == expected.status.tolist()
        assert found.keys.tolist() == expected.keys.tolist()


def awkward_groups(rng):
    """x, y and keys, shuffled: ordinary groups, weak ones, and every kind that has no line or no interval."""
    clouds = []
    for n in (3, 4, 5, 9, 30, 1500):
        x = rng.uniform(1, 9, n)
        clouds += [(x, 2 + 1.5 * x + rng.normal(0, 0.3, n)), (x, rng.uniform(1, 9, n))]
    clouds += [
        ([1], [2]),
        ([1, 2], [2, 5]),
        ([3, 3, 3], [4, 4, 4]),
        ([3, 3, 3, 3], [1, 2, 4, 7]),
        ([1, 2, 4, 7], [3, 3, 3, 3]),
        ([1, 1, 3, 3], [1, 3, 1, 3]),
        ([1, 2, 3, 4], [3, 5, 7, 9]),
        ([1, 1, 2], [1, 2, 4]),
        ([1, 2, 3, 4, 2.5, 1e6], [1.1, 2.3, 2.9, 4.2, 2.2, 1.2e6]),
        ([math.nan, 1], [1, math.nan]),
        ([1, 2, math.nan, 4, 5.5], [1, 2.5, 3, 3.7, 6]),
    ]
    x, y = (np.concatenate(parts).astype(float) for parts in zip(*clouds, strict=True))
    keys = np.repeat(np.arange(len(clouds)), [len(cloud[0]) for cloud in clouds])
    order = rng.permutation(len(x))
    return x[order], y[order], keys[order]
