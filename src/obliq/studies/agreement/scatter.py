"""How differences depend on the level: a resistant line through them, and their spread about it."""

from typing import NamedTuple

import numpy as np

from obliq.arrays import Floats

# The variance is 1 − w + w·(level/typical level)². These w run from a constant SD to a constant CV.
_MIXES = np.array([0, 0.01, 0.03, 0.07, 0.15, 0.3, 0.45, 0.6, 0.75, 0.87, 0.95, 0.99, 0.999])
_TAIL_DF, _ROUNDS, _MOST_USED = 4, 25, 2000


class Scatter(NamedTuple):
    residuals: Floats
    variances: Floats
    """The variance of each residual, up to a common factor."""


def weighted_line(level: Floats, values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Residuals and leverages, for each row of weights."""
    total = weights.sum(axis=-1, keepdims=True)
    run, rise = (each - (weights * each).sum(axis=-1, keepdims=True) / total for each in (level, values))
    spread = np.maximum((weights * run * run).sum(axis=-1, keepdims=True), 1e-300)
    slope = (weights * run * rise).sum(axis=-1, keepdims=True) / spread
    return rise - slope * run, weights / total + weights * run * run / spread


def scatter_of(level: Floats, values: Floats, relative: Floats) -> Scatter:
    """Fit both by maximum likelihood with Student's t errors, which outliers hardly move.

    `relative` is what the numbers of replicates do to each variance. Values and levels should be of order 1.
    """
    typical = float(np.median(np.abs(level))) or 1.0
    some = np.argsort(level)[:: 1 + len(level) // _MOST_USED]
    mixes = _MIXES[:, None]
    variances = (1 - mixes + mixes * (level[some] / typical) ** 2) * relative[some]
    mix = _MIXES[_fit(level[some], values[some], variances)[1].argmin()]
    variances = (1 - mix + mix * (level / typical) ** 2) * relative
    return Scatter(_fit(level, values, variances)[0], variances)


def _fit(level: Floats, values: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """Residuals and −2·log likelihood, for each row of variances, by the EM algorithm."""
    weights = np.ones_like(variances)
    for _ in range(_ROUNDS):
        residuals = weighted_line(level, values, weights / variances)[0]
        squares = residuals * residuals / variances
        scale = (weights * squares).sum(axis=-1, keepdims=True) / weights.sum(axis=-1, keepdims=True) + 1e-28
        weights = 1 / (_TAIL_DF + squares / scale) * (_TAIL_DF + 1)
    return residuals, (np.log(scale * variances) - (_TAIL_DF + 1) * np.log(weights)).sum(axis=-1)
