"""How often SMA's default 95 % interval settles the slope's sign, in small simulated studies of weak trends.

python benchmarks/slope_sign.py [RUNS]

Each cell has the percentages of intervals that cover the slope, are unbounded, and have the wrong sign. At r = 0 the
true slope is taken as positive, which is the hardest case.
"""

import sys

import numpy as np
from interval_coverage import heading, row

import obliq

SIZES = (10, 17, 40)


def normal(rng, size):
    return rng.normal(size=size), rng.normal(size=(2, *size))


def heavy_tails(rng, size):
    return rng.normal(size=size), rng.standard_t(3, (2, *size)) / np.sqrt(3)


def proportional(rng, size):
    levels = rng.uniform(0, 1, size)
    return levels * np.sqrt(12), levels * np.sqrt(3) * rng.normal(size=(2, *size))


def proportional_on_skewed_levels(rng, size):
    levels = rng.lognormal(size=size)
    return levels / np.sqrt(np.e * (np.e - 1)), levels / np.e * rng.normal(size=(2, *size))


def shared_error(design):
    """Each design gives levels and errors of variance 1, so that SMA's true slope is 1."""

    def draw(rng, size, r):
        levels, errors = design(rng, size)
        return np.sqrt(r) * levels + np.sqrt(1 - r) * errors

    return draw


def fan(rng, size, r):
    x = rng.normal(size=size)
    return x, r * x + np.sqrt(1 - r * r) * x * rng.normal(size=size)


DESIGNS = {
    **{
        design.__name__.replace("_", " "): shared_error(design)
        for design in (normal, heavy_tails, proportional, proportional_on_skewed_levels)
    },
    "error in y, growing toward both ends": fan,
}


def main(runs):
    rng = np.random.default_rng(2027)
    heading("Data", "r", *(f"n = {n}" for n in SIZES))
    for name, draw in DESIGNS.items():
        for r in (0, 0.3, 0.58, 0.7):
            cells = []
            for n in SIZES:
                low, high = obliq.fit_axis(*draw(rng, (runs, n), r), "sma", interval="robust").slope_ci
                shares = (low <= 1) & (high >= 1), np.isinf(low), high < 0
                cells.append("; ".join(f"{100 * share.mean():.1f}" for share in shares))
            row(name, f"{r:g}", *cells)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
