"""Simulated points about y = 2 + 1.5·x that scatter by more than their stated errors, and how often a fit covers."""

from typing import NamedTuple

import numpy as np

import obliq

SLOPE, INTERCEPT = 1.5, 2.0


class Design(NamedTuple):
    errors: str = "even"
    scatter: float = 0.0
    """The real scatter in y. The typical error of a residual is about 0.5."""
    understated: float = 1.0
    corr: float = 0.0
    levels: str = "normal"
    shape: str = "normal"
    """Of the scatter: "normal", "heavy" for Student's t on 3 degrees of freedom, or "growing" with x."""


def simulate(rng, design, n, runs):
    """x, y and their stated errors, with a row for each run."""
    size = runs, n
    level = rng.normal(5, 1.5, size) if design.levels == "normal" else rng.lognormal(1.3, 0.8, size)
    x_sd, y_sd = np.full(size, 0.25), np.full(size, 0.35)
    if design.errors == "uneven":
        x_sd, y_sd = rng.uniform(0.05, 0.45, size), rng.uniform(0.1, 0.6, size)
    elif design.errors == "very uneven":
        x_sd, y_sd = np.multiply((x_sd, y_sd), rng.lognormal(-0.5, 1, size))
    elif design.errors == "proportional":
        x_sd, y_sd = 0.05 * np.abs(level), 0.07 * np.abs(level)
    elif design.errors == "large in x":
        x_sd, y_sd = rng.uniform(0.4, 1, size), rng.uniform(0.1, 0.3, size)
    elif design.errors.endswith("precise"):
        count = int(design.errors.split()[0])
        x_sd[:, :count] = y_sd[:, :count] = 0.005
    first, second, third = rng.normal(size=(3, *size))
    third = {"normal": third, "heavy": rng.standard_t(3, size) / 3**0.5, "growing": third * level / 5}[design.shape]
    x = level + design.understated * x_sd * first
    y_error = design.understated * y_sd * (design.corr * first + (1 - design.corr**2) ** 0.5 * second)
    return x, INTERCEPT + SLOPE * level + design.scatter * third + y_error, x_sd, y_sd


def fit_runs(kind, design, data, **options):
    x, y, x_sd, y_sd = data
    errors = {"x_sd": x_sd.ravel(), "y_sd": y_sd.ravel(), "corr": design.corr}
    return obliq.fit_groups(x.ravel(), y.ravel(), kind(**errors), by=np.arange(x.size) // x.shape[1], **options)


def share_covered(limits, truth):
    """Among the runs that have a line."""
    low, high = limits
    return np.mean(((low <= truth) & (truth <= high))[~np.isnan(low)])


def judge(kind, design, data, **options):
    """The coverage of the slope, of the intercept and of the height amid the points, and the slope's widths."""
    fits = fit_runs(kind, design, data, **options)
    shares = [share_covered(fits.slope_ci, SLOPE), share_covered(fits.intercept_ci, INTERCEPT)]
    if "through" not in options:
        moved = fit_runs(kind, design, (data[0] - 5, *data[1:]), **options)
        shares.append(share_covered(moved.intercept_ci, INTERCEPT + 5 * SLOPE))
    return shares, fits.slope_ci[1] - fits.slope_ci[0]
