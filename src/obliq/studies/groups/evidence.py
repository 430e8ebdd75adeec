"""What each group's own fit says of its line, whatever the method and the interval."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats
from obliq.core.line import Line
from obliq.core.summary import Summary
from obliq.core.uncertainty import Uncertainty, t_quantile
from obliq.fitting.result import Fit
from obliq.studies.groups.outcomes import known

MOST_DF = 1e9
"""This stands for the infinite degrees of freedom of errors that are known."""
# Under uneven scatter a slope has at most this power of its usual degrees of freedom.
_MOST_POWER = 0.75


class Evidence(NamedTuple):
    """The last axis of every array runs over groups. An error that is not known is infinite."""

    slope: Floats
    slope_se: Floats
    below: Floats
    above: Floats
    """The slope's margins, over the t that its interval used."""
    x: Floats
    y: Floats
    """A point of the line where its height hardly depends on its slope, measured from the group's centroid."""
    height_se: Floats
    height_df: Floats
    df: Floats
    t: Floats
    units: Floats
    """The number of points, or of clusters."""

    @classmethod
    def of(
        cls,
        fits: Sequence[Fit],
        uncertainties: Sequence[Uncertainty],
        clouds: Summary,
        is_even: bool,
        is_dependent: bool,
    ) -> "Evidence":
        from scipy.special import stdtridf

        level, lines = fits[0].level, Line(*np.array([fit._line for fit in fits]).T)
        rows = np.array([_numbers(*pair) for pair in zip(fits, uncertainties, strict=True)], dtype=np.float64)
        units, most, slope_se, below, above, pivot, height_se, height_margin = rows.T
        # An interval's t shows how many degrees of freedom it rests on, after leverage and dependence.
        t = np.minimum(height_margin / height_se, np.maximum(below, above) / slope_se)
        is_shown, is_normal = np.isfinite(t), t < t_quantile(level, MOST_DF)
        df = np.where(is_shown, np.where(is_normal, MOST_DF, stdtridf((1 + level) / 2, t)), most.clip(1, MOST_DF))
        t = np.where(is_shown, t, t_quantile(level, df))
        height_se, height_df = np.fmax(height_se, np.where(is_shown, height_margin / t, 0.0)), df
        if not is_even:
            # A group whose far points have small residuals by chance claims too small an error and too many degrees of
            # freedom at once. The other groups show what share of them such scatter leaves.
            most = most.clip(2)
            power = min((np.log(df) / np.log(most)).clip(0, 1).mean(), _MOST_POWER)
            df = np.where(is_normal, df, np.minimum(df, most**power))
        is_bounded = known(below + above) < math.inf
        if fits[0].n_clusters:  # An unbounded interval may have the standard errors of independent points.
            slope_se = np.where(is_bounded, slope_se, math.inf)
        if not is_dependent:  # The far points that the slope rests on have less say in the height.
            height_df = np.maximum(df, np.sqrt(df * most))
        below, above = (np.where(is_bounded, margin / t, math.inf) for margin in (below, above))
        # The centroid's x serves where there is no pivot: the line may point anywhere, or its interval has limits
        # alone. And a few blocks or clusters place the pivot so poorly that the error there would be far too small.
        middle = lines.run_to(clouds.origin_x) + clouds.offset_x
        for k in np.flatnonzero((is_dependent | ~is_bounded) & np.isfinite(slope_se)).tolist():
            margin = sum(uncertainties[k].margins_at(middle[k])) / 2 if is_bounded[k] else 0.0
            height_se[k] = np.fmax(uncertainties[k].se_at(middle[k]), margin / t[k])
        pivot = np.where(is_dependent | ~is_bounded | np.isnan(slope_se), middle, pivot)
        x, rise = pivot - middle, np.where(np.isfinite(lines.slope), lines.slope, 0.0) * pivot
        y = rise - (lines.rise_to(clouds.origin_y) + clouds.offset_y)
        return cls(
            np.array(lines.slope), known(slope_se), below, above, x, y, known(height_se), height_df, df, t, units
        )

    def among(self, groups: Any) -> "Evidence":
        return Evidence(*(values[groups] for values in self))

    def error_toward(self, slope: Any) -> Any:
        """The error for a step to this slope. It grows evenly toward the farther limit, as on an arc of slopes."""
        below, above = self.below, self.above
        error = below + (above - below) * ((slope - self.slope) / self.t + below) / (below + above)
        # Ties can put a limit at the estimate itself, and a short step past it is still little evidence.
        return known(np.maximum(error, np.maximum(np.minimum(below, above), (below + above) / 8)))


def _numbers(fit: Fit, uncertainty: Uncertainty) -> tuple[float, ...]:
    slope_se, below, above, *rest = uncertainty._numbers
    if math.isnan(below):  # An interval may give limits alone.
        low, high = uncertainty.coefficients(fit._line)["slope_ci"]
        below, above = fit.slope - low, high - fit.slope
    units, df = (fit.n_clusters, fit.n_clusters - 1) if fit.n_clusters else (fit.n, fit._df)
    return units, df, slope_se, below, above, *rest
