"""Tests of a stated slope or intercept. A p-value is 1 less the level at which the interval first holds that value."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from obliq.core.line import Line
from obliq.core.uncertainty import Uncertainty, joint_p_value, tail_quantile
from obliq.fitting.plain import public_fields

# The search ends at this many standard errors of a normal estimate, where p is about to underflow.
_FARTHEST_Z, _HALVINGS, _MOST_HALVINGS = 37.0, 20, 48
# A value this close to a limit, beside their size, is on it. Points that lie on a line then agree with that line.
_ROUNDING = 1e-14


@dataclass(frozen=True, kw_only=True)
class LineTest:
    """A test of a stated slope, a stated intercept or both, as `Fit.test` returns it.

    Attributes
    ----------
    slope, intercept : float or None
        The values that were tested.
    p_value : float
        The two-sided p-value of all that was stated. With both values it is that of the joint test.
    slope_p_value, intercept_p_value : float or None
        That of each value alone. It is below 1 − level just when the value lies outside the fit's interval.

    Examples
    --------
    >>> from obliq import fit
    >>> line = fit([1, 2, 3, 4, 5], [2.1, 3.9, 6.2, 7.8, 10.1], "y-on-x", interval="exact")
    >>> print(f"{line.test(slope=2, intercept=0).p_value:.2f}")
    0.96
    """

    slope: float | None
    intercept: float | None
    p_value: float
    slope_p_value: float | None
    intercept_p_value: float | None

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes as plain Python values."""
        return public_fields(self)


@dataclass(frozen=True)
class Inversion:
    """A line with its interval, which leaves out the share `tail` of the chances."""

    line: Line
    uncertainty: Uncertainty
    tail: float
    df: float
    is_from_clusters: bool

    def test(self, slope: float | None, intercept: float | None) -> LineTest:
        of_slope = None if slope is None else self._of_coefficient("slope_ci", slope, abs(slope))
        size = abs(self.line.center[1]) + abs(self.line.slope * self.line.center[0])
        of_intercept = None if intercept is None else self._of_coefficient("intercept_ci", intercept, size)
        found = [each for each in (of_slope, of_intercept) if each is not None]
        p_value = found[0] if slope is None or intercept is None else self._of_both(slope, intercept, *found)
        return LineTest(
            slope=slope, intercept=intercept, p_value=p_value, slope_p_value=of_slope, intercept_p_value=of_intercept
        )

    def _of_coefficient(self, name: str, value: float, size: float) -> float:
        return self._inverted(lambda at: at.coefficients(self.line)[name], value, size)

    def _of_both(self, slope: float, intercept: float, of_slope: float, of_intercept: float) -> float:
        """Wald's F, from the slope and the height at the pivot, which are uncorrelated."""
        line, known = self.line, self.uncertainty
        if math.isnan(known.margins_at(known.pivot)[0]):
            # The rank interval does not say how the two go together, which leaves Bonferroni's bound.
            return min(2 * of_slope, 2 * of_intercept, 1.0)

        def limits(at: Uncertainty) -> tuple[float, float]:
            below, above = at.margins_at(known.pivot)
            return -below, above

        stated = intercept + slope * (pivot := line.center[0] + known.pivot)
        of_height = self._inverted(limits, stated - line.y_at(pivot), abs(intercept) + abs(slope * pivot))
        df = known.degrees_of_freedom(self.tail) or self.df
        return joint_p_value((of_slope, of_height), df, self.is_from_clusters)

    def _inverted(self, limits: Callable[[Uncertainty], tuple[float, float]], value: float, size: float) -> float:
        """The search starts from the fit's own interval, so that the two never disagree."""

        def miss(known: Uncertainty) -> float:
            low, high = limits(known)
            return float(max(-math.inf, low - _ROUNDING * size - value, value - high - _ROUNDING * size))

        own = tail_quantile(self.tail, math.inf), miss(self.uncertainty)
        outside, inside = (own, (_FARTHEST_Z, math.nan)) if own[1] > 0 else ((0.0, math.nan), own)
        for step in range(_MOST_HALVINGS):
            # Between two so near, a finite limit moves in a straight line, which doubles the digits.
            if step >= _HALVINGS and math.isfinite(fall := outside[1] - inside[1]):
                share = min(max(outside[1] / fall, 1e-7), 1 - 1e-7)
                return math.erfc((outside[0] + share * (inside[0] - outside[0])) / math.sqrt(2))
            z = (outside[0] + inside[0]) / 2
            tried = z, miss(self.uncertainty.at_tail(self.tail, math.erfc(z / math.sqrt(2))))
            outside, inside = (tried, inside) if tried[1] > 0 else (outside, tried)
        if inside[0] == _FARTHEST_Z:
            return 0.0
        return math.erfc((outside[0] + inside[0]) / 2 / math.sqrt(2)) if outside[0] else 1.0
