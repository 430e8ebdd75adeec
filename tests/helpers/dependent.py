"""Simulated studies whose rows move together. Each function gives x and y, a row for each study, about y = 1 + x."""

import numpy as np
from scipy.signal import lfilter


def autoregressive(rng, shape, *coefficients, heavy=False):
    """With unit variance, and long past its start."""
    shocks = rng.standard_t(4, (shape[0], shape[1] + 200)) if heavy else rng.normal(size=(shape[0], shape[1] + 200))
    series = lfilter([1], [1, *(-c for c in coefficients)], shocks)[:, 200:]
    return series / series.std()


def trend(rng, runs, n=365, *coefficients, **options):
    x = np.broadcast_to(np.linspace(0, 10, n), (runs, n))
    return x, 1 + x + autoregressive(rng, x.shape, *(coefficients or [0.8]), **options)


def sensor(rng, runs, n=720, persistence=0.8):
    """A daily cycle and slow weather, read hourly by two instruments with equal errors that drift."""
    level = 10 + 2 * np.sin(np.arange(n) * np.pi / 12) + 3 * autoregressive(rng, (runs, n), 0.95)
    return level + autoregressive(rng, (runs, n), persistence), 1 + level + autoregressive(rng, (runs, n), persistence)


def species(rng, runs, sizes=(8,) * 20, shared=0.7, skewed=False):
    """Stored together. `shared` is the part of the errors' variance that a species has in common."""
    labels = np.repeat(np.arange(len(sizes)), sizes)

    def mix(share):
        common = rng.normal(size=(runs, len(sizes)))[:, labels]
        return share**0.5 * common + (1 - share) ** 0.5 * rng.normal(size=common.shape)

    level = np.exp(0.7 * mix(0.9)) * 4 if skewed else 10 + 3 * mix(0.9)
    size = level / 8 if skewed else 1.0
    return level + size * mix(shared), 1 + level + size * mix(shared), labels


def covered(fits, slope=1.0, intercept=1.0):
    """The shares of studies whose limits hold the true slope, and the true intercept."""
    pairs = (fits.slope_ci, slope), (fits.intercept_ci, intercept)
    return tuple(float(np.mean((low <= true) & (true <= high))) for (low, high), true in pairs)


def monitoring(rng, n=600):
    """The columns of one table: two sites read in turn, each drifting, in batches of 25 rows. One value is missing."""
    x, y = (np.ravel(values, order="F") for values in sensor(rng, 2, n // 2))
    y[7] = np.nan
    rows = np.arange(n)
    return {"x": x, "y": y, "t": rows * 1.0, "site": rows % 2, "batch": [f"b{row // 25}" for row in rows]}
