"""Simulated studies for the methods with known errors and for the median lines, and how often each covers."""

from contextlib import suppress
from functools import partial

import numpy as np
from simulation import covers

import obliq

DESIGNS = ("even", "uneven", "proportional", "even, skewed levels")


def _without_errors(method):
    return lambda **_: method


# Each with the share of the error that x has, and the intrinsic scatter in units of the typical error.
METHODS = {
    "york": (obliq.York, 1, 0),
    **{f"bces, {line}": (partial(obliq.BCES, line=line), 1, 0) for line in obliq.methods.bces.LINES},
    "intrinsic-scatter": (obliq.IntrinsicScatter, 1, 1),
    "weighted-deming": (_without_errors(obliq.WeightedDeming(lam=1)), 1, 0),
    "theil-sen": (_without_errors(obliq.TheilSen()), 0, 0),
    "passing-bablok": (_without_errors(obliq.PassingBablok()), 1, 0),
    "passing-bablok, equivariant": (_without_errors(obliq.PassingBablok(equivariant=True)), 1, 0),
}


def fits(rng, name, design, n, runs, **options):
    """About y = x. Levels are normal or log-normal; errors are about a quarter of their spread, or 5 % of each."""
    make, in_x, scatter = METHODS[name]
    found = []
    for _ in range(runs):
        levels = rng.normal(15, 3, n) if design in DESIGNS[:2] else rng.lognormal(2, 1, n)
        sd = {"uneven": rng.uniform(0.2, 1.5, n), "proportional": 0.05 * levels}.get(design, 0.75)
        x, y = rng.normal(levels, in_x * sd), rng.normal(rng.normal(levels, scatter * np.median(sd)), sd)
        with suppress(obliq.errors.NoLine):
            found.append(obliq.fit(x, y, make(x_sd=sd, y_sd=sd), **options))
    return found


def shares_covered(found):
    """Of the slope and of the intercept."""
    return covers(np.array([f.slope_ci for f in found]), 1), covers(np.array([f.intercept_ci for f in found]), 0)
