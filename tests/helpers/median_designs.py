"""Simulated studies of a known line, for judging the median lines' intervals."""

from typing import NamedTuple

import numpy as np

import obliq
from obliq.data.sample import Sample
from obliq.data.spans import Spans
from obliq.intervals import measure
from obliq.methods.batch import InMemory

METHODS = {
    "theil-sen": obliq.TheilSen(),
    "passing-bablok": obliq.PassingBablok(),
    "equivariant": obliq.PassingBablok(equivariant=True),
}


def uniform(low, high):
    return lambda rng, shape: rng.uniform(low, high, shape)


def log_normal(middle, sigma):
    return lambda rng, shape: middle * rng.lognormal(0, sigma, shape)


def even(sd):
    return lambda rng, level: rng.normal(0, sd, level.shape)


def proportional(cv, floor=0.0):
    return lambda rng, level: rng.normal(0, np.hypot(cv * level, floor))


def heavy(rng, level):
    return rng.standard_t(2, level.shape)


def outlying(rng, level):
    return rng.normal(0, np.where(rng.random(level.shape) < 0.08, 25, 1))


class Design(NamedTuple):
    levels: object
    errors: object
    slope: float = 1.0
    step: float = 0.0
    intercept: float = 0.0


DESIGNS = {
    "even": Design(uniform(50, 100), even(2)),
    "even, from 0": Design(uniform(0, 100), even(2)),
    "even, log-normal": Design(log_normal(20, 1), even(1)),
    "even, around 0": Design(uniform(-5, 5), even(1), intercept=3),
    "weak": Design(uniform(20, 30), even(2)),
    "CV": Design(uniform(5, 100), proportional(0.05)),
    "CV, log-normal": Design(log_normal(20, 1), proportional(0.05)),
    "CV and floor": Design(log_normal(20, 0.7), proportional(0.06, 0.7), 1.1),
    "heavy tails": Design(uniform(0, 50), heavy),
    "outliers": Design(uniform(20, 80), outlying),
    "falling, CV": Design(uniform(5, 100), proportional(0.05), -1.0, intercept=7),
    "whole, 1.07": Design(uniform(5, 25), even(0.5), 1.07, 1),
    "whole, 1.03": Design(uniform(130, 150), even(1), 1.03, 1, -4),
    "whole, 1.00": Design(uniform(130, 150), even(1), 1.0, 1),
    "whole, 1.07, precise": Design(uniform(0, 12), even(0.2), 1.07, 1),
    "whole, falling": Design(uniform(5, 25), even(0.7), -1.05, 1, 40.3),
    "tenths, 1.03, CV": Design(log_normal(1.2, 0.5), proportional(0.04), 1.03, 0.1),
    "tenths, 1.07": Design(uniform(3, 6), even(0.08), 1.07, 0.1),
    "tenths, fine": Design(uniform(3, 60), even(1), 1.0, 0.1),
    "counts": Design(uniform(10, 80), lambda rng, level: rng.poisson(level) - level),
}


def draw(rng, design, shape, is_x_exact):
    """The errors are in the ratio of the slope, as Passing-Bablok assumes. An exact x is on the grid already."""
    levels, errors, slope, step, intercept = DESIGNS[design]

    def rounded(values):
        return np.round(np.round(values / step) * step, 6) if step else values

    level = rounded(levels(rng, shape)) if is_x_exact else levels(rng, shape)
    x = level if is_x_exact else rounded(level + errors(rng, level))
    return x, rounded(intercept + slope * (level + errors(rng, level)))


class Verdict(NamedTuple):
    """Of the slope, the intercept, and the line at the levels that have a tenth of the points below and above."""

    covered: np.ndarray
    widths: np.ndarray


def judge(rng, name, design, n, runs, interval="auto"):
    method, truth = METHODS.get(name) or obliq.RepeatedMedian(), DESIGNS[design]
    x, y = draw(rng, design, (runs, n), method.name != "passing-bablok")
    places, request = (0.0, *np.quantile(x, [0.1, 0.9])), method.request(interval, resamples=399)

    def limits(estimate):
        line, found = estimate.line, measure(estimate, request)[0]
        margins = [(line.y_at(at), *found.margins_at(line.run_to(at))) for at in places[1:]]
        bands = [(height - below, height + above) for height, below, above in margins]
        return [*map(found.coefficients(line).get, ("slope_ci", "intercept_ci")), *bands]

    if n <= 350 and name in METHODS and interval != "bootstrap":
        starts = n * np.arange(runs)
        batch = InMemory(Spans(Sample.of(x=x.ravel(), y=y.ravel()).complete(), starts, starts + n, 0 * starts))
        with np.errstate(all="ignore"):
            low, high = np.array(limits(method.estimate_batch(batch, None, request))).transpose(1, 2, 0)
    else:
        estimates = (method.estimate_rows(Sample.of(x=a, y=b), None, request) for a, b in zip(x, y, strict=True))
        low, high = np.array([limits(each) for each in estimates]).transpose(2, 0, 1)
    true = np.array([truth.slope, *(truth.intercept + truth.slope * np.array(places))])
    return Verdict(((low <= true + 1e-9) & (true - 1e-9 <= high)).mean(axis=0), np.median(high - low, axis=0))
