"""Tests of a line against y = x."""

import math
from collections.abc import Callable
from functools import cache

from obliq.core.uncertainty import UNBOUNDED, t_quantile
from obliq.studies.agreement.regression import Regression
from obliq.studies.agreement.result import CoefficientTest, IdentityTests, Limits, Test
from obliq.studies.agreement.rounding import NEGLIGIBLE

# p-values are searched for up to this many standard errors, which is p = 2.6e-12.
_FARTHEST_Z, _HALVINGS = 7.0, 20


def identity_tests(regression: Regression, size: float) -> IdentityTests:
    """`size` is that of the largest result."""
    limits_at, level = cache(regression.limits_at), regression.request.level
    return IdentityTests(
        slope=_by_inversion(lambda at: limits_at(at)[0], 1.0, 10 * NEGLIGIBLE, level),
        intercept=_by_inversion(lambda at: limits_at(at)[1], 0.0, NEGLIGIBLE * size, level),
        joint=None if regression.estimate.method.is_from_ranks else _joint_test(regression, size),
    )


def _by_inversion(limits_at: Callable[[float], Limits], null: float, tolerance: float, level: float) -> CoefficientTest:
    """p is 1 less the level at which the interval first holds the null value, so the two never disagree."""

    def rejects(at: float) -> bool:
        low, high = limits_at(at)
        return bool(null < low - tolerance or null > high + tolerance)

    low, high = map(float, limits_at(level))
    if not math.isfinite(high - low):
        return CoefficientTest(math.nan, None, (low, high))
    z = t_quantile(level, math.inf)
    outside, inside = (z, max(z, _FARTHEST_Z)) if rejects(level) else (0.0, z)
    for _ in range(_HALVINGS):
        middle = (outside + inside) / 2
        outside, inside = (middle, inside) if rejects(math.erf(middle / math.sqrt(2))) else (outside, middle)
    p_value = math.erfc((outside + inside) / 2 / math.sqrt(2)) if outside else 1.0
    return CoefficientTest(p_value, rejects(level), (low, high))


def _joint_test(regression: Regression, size: float) -> Test:
    """Wald's F, from the slope and the height at the pivot, which are uncorrelated."""
    from scipy.special import fdtrc, stdtridf

    known, line, level = regression.fit._uncertainty, regression.estimate.line, regression.request.level
    if not (NEGLIGIBLE * size < known.height_se < math.inf and known.slope_se and known.slope_margins != UNBOUNDED):
        return Test(math.nan, None)
    pivot = line.center[0] + known.pivot
    z = math.hypot((line.slope - 1) / known.slope_se, (line.y_at(pivot) - pivot) / known.height_se)
    # Take the degrees of df that the interval took, which for the robust one allow for leverage.
    quantile, df = known.height_margin / known.height_se, float(regression.estimate.df)
    if not math.isnan(quantile):
        df = float(stdtridf((1 + level) / 2, quantile))
    statistic = z * z / 2
    if regression.fit.n_clusters or regression.fit.effective_n:  # Hotelling's T², since the sets of samples may be few.
        df = max(df - 1, 1.0)
        statistic *= df / (df + 1)
    p_value = float(fdtrc(2, df, statistic))
    return Test(p_value, p_value < 1 - level)
