"""How differences depend on the level: a resistant line through them, and their spread about it."""

import math
from typing import NamedTuple

import numpy as np

from obliq.arrays import Floats

# The variance is 1 − w + w·(level/typical level)². These w run from a constant SD to a constant CV.
_MIXES = np.array([0, 0.01, 0.03, 0.07, 0.15, 0.3, 0.45, 0.6, 0.75, 0.87, 0.95, 0.99, 0.999])
_TAIL_DF, _ROUNDS, _MOST_USED = 4, 15, 2000
# Many outliers would pass for a spread that grows. So a first fit, with Cauchy's errors, sets aside what is beyond
# this many SDs.
_GROSS, _FEWEST_TO_SET_ASIDE = 6.0, 20
FARTHEST_SCORE = 2.5


class Scatter(NamedTuple):
    residuals: Floats
    sd: Floats
    """The SD of each residual, which outliers hardly move."""

    @property
    def scores(self) -> Floats:
        """The residuals in SDs, and cut off, so that an outlier does not pass for a curve."""
        return np.clip(self.residuals / self.sd, -FARTHEST_SCORE, FARTHEST_SCORE)


def median(values: Floats) -> float:
    """NumPy's own spends ten times as long on its checks, and a plan takes thousands."""
    middle = [(len(values) - 1) // 2, len(values) // 2]
    return float(np.partition(values, middle)[middle].sum()) / 2


def weighted_line(level: Floats, values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Residuals and leverages, for each row of weights."""
    total = weights.sum(axis=-1, keepdims=True)
    run, rise = (each - (weights * each).sum(axis=-1, keepdims=True) / total for each in (level, values))
    spread = np.maximum((weights * run * run).sum(axis=-1, keepdims=True), 1e-300)
    slope = (weights * run * rise).sum(axis=-1, keepdims=True) / spread
    return rise - slope * run, weights / total + weights * run * run / spread


def scatter_of(level: Floats, values: Floats, relative: Floats, least_sd: float) -> Scatter:
    """Fit both by maximum likelihood with Student's t errors, which outliers hardly move.

    `relative` is what the numbers of replicates do to each variance.
    """
    size = float(np.abs(values).max()) or 1.0
    level, values = level / (np.abs(level).max() or 1.0), values / size
    residuals, variances = _resistant_fit(level, values, relative, least_sd / size)
    return Scatter(residuals * size, resistant_sd(residuals, np.sqrt(variances), least_sd / size) * size)


def variances_about_zero(level: Floats, sizes: Floats) -> Floats:
    """How the variance of errors of these sizes changes with the level, up to a factor."""
    both = np.concatenate([sizes, -sizes]) / sizes.max()
    return _resistant_fit(np.tile(level, 2), both, np.ones(len(both)), 0.0)[1][: len(level)]


def resistant_sd(values: Floats, shape: Floats, least: float) -> Floats:
    """The multiple of `shape` that is the root mean square of the values within 3 SDs of 0, but never below `least`."""
    scaled = np.abs(values / shape)
    scale, floor = 1.4826 * median(scaled), least / shape
    for _ in range(5):
        inside, before = scaled[scaled <= 3 * np.maximum(scale, floor)], scale
        # A normal variable that is cut off at 3 SDs keeps 0.9866 of its SD.
        if (scale := math.sqrt(inside @ inside / len(inside)) / 0.9866) == before:
            break
    return np.maximum(scale * shape, least)


def _resistant_fit(level: Floats, values: Floats, relative: Floats, least_sd: float) -> tuple[Floats, Floats]:
    """The residuals, and their variances up to a factor."""
    squares, mixes = (level / (median(np.abs(level)) or 1.0)) ** 2, _MIXES[:, None]
    kept = some = np.argsort(level)[:: 1 + len(level) // _MOST_USED]
    for tail_df in (1, _TAIL_DF):
        candidates = (1 - mixes + mixes * squares[kept]) * relative[kept]
        weights, misfits = _fit(level[kept], values[kept], candidates, tail_df)
        variances = (1 - _MIXES[best := misfits.argmin()] + _MIXES[best] * squares) * relative
        counted = np.zeros(len(level))
        counted[kept] = weights[best] / candidates[best]
        residuals = weighted_line(level, values, counted)[0]
        sd = resistant_sd(residuals[some], np.sqrt(variances[some]), least_sd)
        kept = some[np.abs(residuals[some]) <= _GROSS * sd] if len(some) >= _FEWEST_TO_SET_ASIDE else some
    return residuals, variances


def _fit(level: Floats, values: Floats, variances: Floats, tail_df: int) -> tuple[Floats, Floats]:
    """The weights of the values and −2·log likelihood, for each row of variances, by EM. The levels are in order."""
    # Weight gathers on the low levels, so sums about the middle sample keep their digits where those about the mean
    # would not. One product of matrices then gives every row its line.
    run, rise = level - level[len(level) // 2], values - values[len(level) // 2]
    powers = np.array([np.ones(len(run)), run, rise, run * run, run * rise])
    weights, precisions, ones = np.ones_like(variances), 1 / variances, powers[0]
    for _ in range(_ROUNDS):
        sums = powers @ (weights * precisions).T
        mean_run, mean_rise, square, product = sums[1:] / sums[0]
        slope = (product - mean_run * mean_rise) / np.maximum(square - mean_run * mean_run, 1e-300)
        squares = (rise - np.array([mean_rise - slope * mean_run, slope]).T @ powers[:2]) ** 2 * precisions
        scale = ((weights * squares) @ ones / (weights @ ones) + 1e-28)[:, None]
        weights = (tail_df + 1) * scale / (tail_df * scale + squares)
    return weights, (np.log(scale * variances) - (tail_df + 1) * np.log(weights)).sum(axis=-1)
