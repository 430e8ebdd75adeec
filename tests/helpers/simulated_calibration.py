"""Simulated calibrations, and how often their intervals and limits are right."""

from typing import NamedTuple

import numpy as np

import obliq

SLOPE, INTERCEPT = 40.0, 3.0

# The standard deviation of a reading, in the unit of x, given x and the lowest standard above 0.
ERRORS = {
    "even": lambda x, lowest: 0.1 * lowest + 0 * x,
    "constant CV": lambda x, lowest: 0.05 * np.maximum(x, 0.1 * lowest),
    "√x": lambda x, lowest: 0.05 * np.sqrt(lowest * (x + 0.2 * lowest)),
    "floor and CV": lambda x, lowest: np.hypot(0.15 * lowest, 0.04 * x),
}
# The share of the blank's reading that is lost at the top standard, and the same for its standard deviation.
FALLING = {"falling, even": (0.5, 0.0), "falls to a half": (0.5, 0.5), "falls to a fifth": (0.8, 0.8)}


class Rates(NamedTuple):
    """In percent."""

    covers_lowest: float
    covers_top: float
    blanks_detected: float
    detects_at_limit: float
    called_not_straight: float
    width_lowest: float
    """The median interval at the lowest standard, over what known errors would give."""
    width_top: float


def rates(levels, repeats, error, runs, method=None, step=0.0, seed=0, new=20):
    """Each of `runs` calibrations reads `new` fresh unknowns of each kind. `step` rounds readings, in the unit of x."""
    from scipy.special import ndtr

    rng, x = np.random.default_rng(seed), np.repeat(np.array(levels, float), repeats)
    lowest, top, found = x[x > 0].min(), x.max(), []
    lost, quieter = FALLING.get(error, (0.0, 0.0))
    slope, intercept = (-SLOPE, SLOPE * top / lost) if lost else (SLOPE, INTERCEPT)

    def sd(at):
        return 0.1 * lowest * (1 - quieter * at / top) if lost else ERRORS[error](at, lowest)

    def read(at, offset):
        y = offset + slope * (at + sd(at) * rng.normal(size=len(at)))
        return np.round(y / (SLOPE * step)) * SLOPE * step if step else y

    truths = np.repeat([lowest, top, 0.0], new)
    design = np.column_stack([np.ones(len(x)), x]) / sd(x)[:, None]
    ends = np.array([[1, lowest], [1, top]])
    best = 2 * 1.96 * np.sqrt(sd(ends[:, 1]) ** 2 + np.diag(ends @ np.linalg.solve(design.T @ design, ends.T)))
    for _ in range(runs):
        offset = intercept + SLOPE * step * rng.uniform()
        study = obliq.calibrate(x, read(x, offset), method, unknowns=read(truths, offset))
        value, low, high = np.array([(each.value, each.low, each.high) for each in study.unknowns]).T
        covers = ((low <= truths) & (truths <= high)).reshape(3, new).mean(axis=1)
        threshold, limit = (study.fit.predict(study.critical_value) - offset) / slope, study.detection_limit
        tests = [test.p_value for test in (study.lack_of_fit, study.curvature) if test]
        detected = np.mean(value[-new:] > study.critical_value)
        power = ndtr((limit - threshold) / sd(limit)) if limit < np.inf else 1.0
        widths = np.median((high - low).reshape(3, new)[:2], axis=1) / best
        found.append([*covers[:2], detected, power, min(tests, default=1) < 0.01, *widths])
    found = 100 * np.array(found)
    return Rates(*found.mean(axis=0)[:-2], *np.median(found[:, -2:], axis=0))
