"""Simulated studies with a known line, and how often an interval covers it."""

import numpy as np

import obliq

SLOPE, INTERCEPT = 1.5, 2.0
ERRORS = ("even", "proportional", "heavy-tailed", "heavy-tailed, skewed levels")

# Each line with the errors for which it is the right one: their standard deviations in x and in y/SLOPE,
# and their correlation.
LINES = {
    "y-on-x": (obliq.YOnX(), 0, 1, 0),
    "x-on-y": (obliq.XOnY(), 1, 0, 0),
    "orthogonal": (obliq.Orthogonal(), 1, 1 / SLOPE, 0),
    "deming": (obliq.Deming(x_sd=1, y_sd=2 * SLOPE), 0.5, 1, 0),
    "deming, correlated": (obliq.Deming(x_sd=1, y_sd=SLOPE, corr=0.5), 1, 1, 0.5),
    "oblique": (obliq.Oblique(direction=-SLOPE), 1, 1, -1),
    "sma": (obliq.SMA(), 1, 1, 0),
    "bisector": (obliq.Bisector(), 1, 1, 0),
    "ranged-ma": (obliq.RangedMA(), 1, 1, 0),
}


def error_size_for(r, x_sd, y_sd, corr):
    """The size of the errors, over the spread of the true values, that leaves the correlation r."""
    from scipy.optimize import brentq

    def correlation(size):
        return (1 + corr * x_sd * y_sd * size**2) / np.sqrt((1 + (x_sd * size) ** 2) * (1 + (y_sd * size) ** 2))

    return brentq(lambda size: correlation(size) - r, 0, 20)


def studies(rng, line, errors, n, runs, r=None):
    """Arrays x and y of shape (runs, n), and the slope and intercept that the line estimates.

    Heavy tails are t on 3 degrees of freedom. Levels are normal, or log-normal where the errors are proportional
    or the levels skewed. Without r, errors are 25 % of the normal levels' spread, or 5 % of the log-normal level.
    """
    _, x_sd, y_sd, corr = LINES[line]
    if errors in ("proportional", "heavy-tailed, skewed levels"):
        levels = rng.lognormal(2, 1, (runs, n))
        mean, spread = np.exp(2.5), np.exp(2.5) * np.sqrt(np.e - 1)
        shape, usual = levels / np.exp(3) if errors == "proportional" else 1, 0.05 * np.exp(3) / spread
    else:
        levels = rng.normal(10, 3, (runs, n))
        mean, spread, shape, usual = 10, 3, 1, 0.25
    if r is not None and corr > 0:
        raise ValueError("Errors correlated along the line cannot give weak data.")
    size = usual if r is None else error_size_for(r, x_sd, y_sd, corr)
    draws = (2, runs, n)
    first, second = rng.standard_t(3, draws) / np.sqrt(3) if "heavy" in errors else rng.normal(size=draws)
    x = levels + size * spread * shape * x_sd * first
    y = INTERCEPT + SLOPE * (levels + size * spread * shape * y_sd * (corr * first + np.sqrt(1 - corr**2) * second))
    slope = SLOPE
    if line == "bisector":  # No error model makes it consistent, so it is judged against the population's bisector.
        slope = np.tan((np.arctan(SLOPE / (1 + size**2)) + np.arctan(SLOPE * (1 + size**2))) / 2)
    return x, y, slope, INTERCEPT + (SLOPE - slope) * mean


def coverage(rng, line, errors, n, runs, r=None, interval="auto"):
    """The shares of runs whose interval covers the slope, covers the intercept, and is unbounded."""
    xs, ys, slope, intercept = studies(rng, line, errors, n, runs, r)
    fits = [obliq.fit(x, y, LINES[line][0], interval=interval) for x, y in zip(xs, ys, strict=True)]
    slopes, intercepts = np.array([f.slope_ci for f in fits]), np.array([f.intercept_ci for f in fits])
    return covers(slopes, slope), covers(intercepts, intercept), np.isinf(slopes[:, 0]).mean()


def covers(limits, value):
    return np.mean((limits[:, 0] <= value) & (value <= limits[:, 1]))
