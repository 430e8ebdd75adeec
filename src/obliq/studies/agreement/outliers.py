"""Rosner's generalised extreme studentised deviate (ESD), on the differences about their trend."""

import math

import numpy as np

from obliq.arrays import Floats
from obliq.studies.agreement.differences import relative_variances
from obliq.studies.agreement.result import Outlier
from obliq.studies.agreement.rounding import NEGLIGIBLE
from obliq.studies.agreement.samples import Samples
from obliq.studies.agreement.scatter import scatter_of, weighted_line

FEWEST_SCREENED = 8
_MOST_SHARE, _MOST_ROUNDS = 0.1, 50
# With this many samples no point moves the line, so all that are beyond the critical value can go in one round.
_MANY = 500


def find_outliers(samples: Samples, level: float) -> dict[int, Outlier]:
    """The outliers by the sample's index, the most extreme first."""
    if len(samples.rows) < FEWEST_SCREENED:
        return {}
    mean, values = samples.mean / samples.size, samples.difference / samples.size
    variances = scatter_of(mean, values, relative_variances(samples.x, samples.y)).variances
    # Rounding two results to one step adds step²/6, however many of the differences come out as 0.
    least_variance = max(samples.step / samples.size, NEGLIGIBLE) ** 2 / 6
    return {
        index: Outlier(
            sample=samples.label(index, listed),
            row=int(samples.rows[index]),
            x=float(samples.x.mean[index]),
            y=float(samples.y.mean[index]),
            difference=float(samples.y.mean[index] - samples.x.mean[index]),
            statistic=statistic,
            critical=critical,
        )
        for listed, (index, statistic, critical) in enumerate(esd(mean, values, variances, least_variance, 1 - level))
    }


def esd(
    mean: Floats, values: Floats, variances: Floats, least_variance: float, alpha: float
) -> list[tuple[int, float, float]]:
    """Set the most extreme aside, again and again. The outliers are all those up to the last that is significant."""
    from scipy.special import stdtrit

    left, most, flagged = np.arange(len(values)), math.ceil(_MOST_SHARE * len(values)), 0
    aside: list[tuple[int, float, float]] = []
    for _ in range(_MOST_ROUNDS):
        if len(aside) >= most:
            break
        n, own = len(left), variances[left]
        residuals, leverages = weighted_line(mean[left], values[left], 1 / own)
        squares = residuals * residuals / np.maximum(1 - leverages, 1e-9)
        scale_of_others = ((residuals * residuals / own).sum() - squares / own) / (n - 3)
        statistics = np.sqrt(squares / np.maximum(scale_of_others * own, least_variance))
        critical = -float(stdtrit(n - 3, alpha / (2 * n)))
        beyond = int(np.count_nonzero(statistics > critical))
        taken = np.argsort(-statistics)[: min(max(beyond, 1), most - len(aside)) if n > _MANY else 1]
        aside += [(int(left[k]), float(statistics[k]), critical) for k in taken]
        flagged = len(aside) if beyond else flagged
        left = np.delete(left, taken)
    return aside[:flagged]
