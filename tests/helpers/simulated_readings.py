"""Simulated studies whose scatter may depend on the level, and how often a band holds a new reading."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

import obliq

QUANTILES = (0.05, 0.5, 0.95)

LEVELS = {
    "uniform": lambda rng, size: rng.uniform(1, 100, size),
    "normal": lambda rng, size: rng.normal(50, 12, size),
    "log-normal": lambda rng, size: rng.lognormal(3, 1, size),
    "three decades": lambda rng, size: 10 ** rng.uniform(0, 3, size),
    "both signs": lambda rng, size: rng.uniform(-100, 100, size),
    "five standards": lambda rng, size: np.resize([5.0, 10, 20, 50, 100], size),
}


class Design(NamedTuple):
    levels: str
    sd: object
    is_heavy: bool = False
    """Whether the errors are t on 3 degrees of freedom."""


class Figures(NamedTuple):
    held: np.ndarray
    held_if_even: np.ndarray
    over_even: np.ndarray
    over_ideal: np.ndarray


DESIGNS = {
    "even": Design("uniform", lambda x: 2 + 0 * x),
    "even, normal levels": Design("normal", lambda x: 2 + 0 * x),
    "even, log-normal levels": Design("log-normal", lambda x: 2 + 0 * x),
    "even, heavy tails": Design("uniform", lambda x: 2 + 0 * x, True),
    "even, heavy tails, log-normal levels": Design("log-normal", lambda x: 2 + 0 * x, True),
    "constant CV": Design("uniform", lambda x: 0.05 * x),
    "constant CV, log-normal levels": Design("log-normal", lambda x: 0.05 * x),
    "constant CV, normal levels": Design("normal", lambda x: 0.05 * abs(x)),
    "constant CV, three decades": Design("three decades", lambda x: 0.05 * x),
    "constant CV, five standards": Design("five standards", lambda x: 0.05 * x),
    "constant CV, both signs": Design("both signs", lambda x: 0.05 * abs(x)),
    "constant CV, heavy tails": Design("uniform", lambda x: 0.05 * x, True),
    "linear with a floor": Design("uniform", lambda x: 1 + 0.04 * x),
    "linear with a floor, log-normal levels": Design("log-normal", lambda x: 1 + 0.04 * x),
    "square root": Design("uniform", lambda x: 0.3 * np.sqrt(x)),
    "square root, log-normal levels": Design("log-normal", lambda x: 0.3 * np.sqrt(x)),
    "exponential": Design("uniform", lambda x: 0.5 * np.exp(x / 40)),
    "falling": Design("uniform", lambda x: 5 - 0.045 * x),
    "falling, log-normal levels": Design("log-normal", lambda x: 0.5 + 40 / (x + 10)),
    "growing toward both ends": Design("uniform", lambda x: 1 + ((x - 50) / 25) ** 2),
    "greatest in the middle": Design("uniform", lambda x: 0.06 * np.sqrt(x * (101 - x))),
}


def band_figures(rng, design, n, runs, method="y-on-x", **options):
    """At a low, a middle and a high level: the share of new readings that the band holds, its mean width over that with
    even scatter, and its median width over that with the line and the scatter known.

    The line is y = x. For any method but y on x the error is shared equally between x and y, and each new reading is
    judged at its own observed x. `method` may be a function of the errors' standard deviations.
    """
    levels, sd, is_heavy = DESIGNS[design]
    in_x = 0.0 if method == "y-on-x" else np.sqrt(0.5)

    def read(truth):
        errors = rng.standard_t(3, (2, *truth.shape)) / np.sqrt(3) if is_heavy else rng.normal(size=(2, *truth.shape))
        return truth + in_x * sd(truth) * errors[0], truth + np.sqrt(1 - in_x**2) * sd(truth) * errors[1]

    at, figures = np.quantile(LEVELS[levels](rng, 100_000), QUANTILES), []
    for _ in range(runs):
        truth = LEVELS[levels](rng, n)
        points = read(truth)
        fit = obliq.fit(*points, method(in_x * sd(truth)) if callable(method) else method, **options)
        x, y = read(np.tile(at, (100, 1)))
        shares, widths = [], []
        for band in fit.band(x, observation=True), with_even_scatter(fit, *points, x):
            shares.append(np.mean((band.low <= y) & (y <= band.high), axis=0))
            widths.append(np.mean(band.high - band.low, axis=0))
        figures.append([*shares, widths[0] / widths[1], widths[0] / (2 * 1.96 * sd(at))])
    return Figures(*np.mean(figures, axis=0)[:3], np.median(figures, axis=0)[3])


def with_even_scatter(fit, x, y, at):
    """The fit's own band for the line, widened by the textbook's scatter about y on x."""
    (u, v), df = (
        np.array([x, y]) - np.reshape(fit.through or (x.mean(), y.mean()), (2, 1)),
        len(x) - 2 + bool(fit.through),
    )
    slope = u @ v / (u @ u)
    sd = np.hypot(np.linalg.norm(v - slope * u) / np.sqrt(df), (fit.slope - slope) * (at - fit.center[0]))
    (value, low, high), margin = fit.band(at), stdtrit(df, (1 + fit.level) / 2) * sd
    return obliq.Band(value, value - np.hypot(value - low, margin), value + np.hypot(high - value, margin))
