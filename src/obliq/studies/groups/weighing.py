"""Tests that weigh each group by its own uncertainty, and so hold wherever the groups' intervals do.

Arrays are shaped as in `slopes`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats
from obliq.core.line import direction_of
from obliq.core.uncertainty import t_quantile
from obliq.studies.groups.centroids import Centroids
from obliq.studies.groups.evenness import Shape
from obliq.studies.groups.evidence import Evidence
from obliq.studies.groups.outcomes import Outcome, Quantity, known, shares_of, squared_deviates
from obliq.studies.groups.slopes import Slopes


class Common(NamedTuple):
    """The common slope of each comparison, as a weighted mean of the groups' own."""

    slope: Floats
    shares: Floats
    error: Floats
    """In the units of `gaps`."""
    df: Floats
    gaps: Quantity
    """From the common slope to each group's own."""
    pace: Any
    """The change of slope for a unit of those."""


@dataclass(frozen=True)
class Weighing:
    """Of groups whose errors are independent of each other's."""

    lines: Evidence
    centroids: Centroids
    likelihood: Slopes | None
    """SMA and the major axis keep their likeliest common slope, and measure gaps as its likelihood does."""
    shape: Shape

    def among(self, groups: Any) -> "Weighing":
        """From one row of all the groups, a comparison for each row of indexes."""
        likelihood = self.likelihood and self.likelihood.among(groups)
        return Weighing(self.lines.among(groups), self.centroids.among(groups), likelihood, self.shape)

    @property
    def x(self) -> Any:
        """Of the point at which each group's height is taken."""
        return self.centroids.x + self.lines.x

    def gaps(self, slope: Any) -> Quantity:
        """From this slope to each group's own."""
        lines = self.lines
        if self.likelihood:
            errors = known(lines.slope_se / self.likelihood.pace(lines.slope))
            return Quantity(self.likelihood.gaps(slope), errors, lines.df)
        errors = lines.error_toward(slope := np.asarray(slope)[..., None])
        return Quantity(np.where(errors < math.inf, lines.slope - slope, 0.0), errors, lines.df)

    def common(self) -> Common:
        if self.likelihood:
            slope = self.likelihood.common()
            gaps, pace, even = self.gaps(slope), self.likelihood.pace(slope), self.likelihood.even_errors
            # A group with no limits still moves the likeliest slope. The error of even scatter stands in for its own.
            shares, errors, inflation = shares_of(even), np.where(gaps.errors < math.inf, gaps.errors, even), 1.0
        else:
            shares, inflation = self._steady_shares()
            slope = (shares * np.where(shares > 0, self.lines.slope, 0.0)).sum(axis=-1)
            gaps, pace = self.gaps(slope), 1.0
            errors = gaps.errors
        error, df = self.error_of_sum(np.where(shares > 0, shares * errors, 0.0), gaps.df)
        is_known = gaps.count > 0
        error, df = np.where(is_known, error * np.sqrt(inflation), math.inf), np.where(is_known, df, 1.0)
        return Common(slope, shares, error, df, gaps, pace)

    def _steady_shares(self) -> tuple[Any, Any]:
        """Weights for the slopes, and what their being estimates adds to the variance of the mean (Meier 1953).

        Plain inverse variances favour the groups whose errors are too small by chance. So the variances for one point
        are drawn toward each other, as far as chance could account for their differences.
        """
        from scipy.special import digamma, polygamma

        lines = self.lines
        has_limits, half_df = lines.below < math.inf, lines.df / 2

        def mean(values: Floats) -> Any:
            return np.where(has_limits, values, 0.0).sum(axis=-1, keepdims=True) / count.clip(1)

        count, chance = has_limits.sum(axis=-1, keepdims=True), polygamma(1, half_df)
        logs = 2 * np.log(lines.below + lines.above) + np.log(lines.units * half_df) - digamma(half_df)
        apart = logs - mean(logs)
        real = (mean(apart * apart) * count / (count - 1).clip(1) - mean(chance)).clip(0)
        kept = real / (real + chance)
        # If no group has limits, the slopes are weighed by the groups' sizes alone.
        errors = np.where(has_limits, np.exp(kept * apart / 2), np.where(count > 0, math.inf, 1.0))
        shares = shares_of(errors / np.sqrt(lines.units))
        return shares, np.exp(2 * (kept * chance * shares * (1 - shares)).sum(axis=-1))

    def error_of_sum(self, parts: Floats, df: Floats) -> tuple[Any, Any]:
        """Of these parts of the slopes' errors, with Satterthwaite's degrees of freedom."""
        error = np.hypot.reduce(parts, axis=-1)
        # Under uneven scatter the groups' errors fail together, so their degrees of freedom are averaged, not added.
        power = 4 if self.shape.is_even or self.likelihood else 2
        return error, 1 / ((parts / error[:, None]) ** power / df).sum(axis=-1)

    def limits(self, common: Common, level: float) -> tuple[float, float]:
        """Of the common slope of one comparison."""
        slope, margin = float(common.slope[0]), float(t_quantile(level, common.df[0]) * common.error[0])
        if margin == math.inf:
            return -math.inf, math.inf
        if self.likelihood:
            even = np.hypot.reduce(common.shares * self.likelihood.even_errors, axis=-1)[0]
            return self.likelihood.limits(common.slope, (margin / even) ** 2)
        sides = [common.shares * self.gaps(slope + side * margin).errors for side in (-1, 0, 1)]
        below, middle, above = (float(np.hypot.reduce(parts[common.shares > 0])) for parts in sides)
        return slope - margin * (below / middle), slope + margin * (above / middle)

    def each_slope_is(self, slope: float) -> Outcome:
        """The statistic is t², on each group's own degrees of freedom."""
        from scipy.special import stdtr

        values, errors, df = self.gaps(slope)
        t = np.where(errors < math.inf, values / errors, math.nan)
        return Outcome(t * t, df, 2 * stdtr(df, -np.abs(t)))

    def all_slopes_are(self, slope: float) -> Outcome:
        gaps = self.gaps(slope)
        return Outcome.of(squared_deviates(gaps.values / gaps.errors, gaps.df).sum(axis=-1), gaps.count)

    def tests(self, common: Common) -> tuple[Outcome, Outcome, Outcome]:
        """Of slope, elevation and shift."""
        return common.gaps.all_equal(), self._elevation(common), self.places(common).all_equal()

    def tests_of_all(self, common: Common, pairs: Sequence[Outcome]) -> Sequence[Outcome]:
        """The same for all the groups, whose pairs had these outcomes."""
        return self.tests(common)

    def heights(self, common: Common) -> Quantity:
        """Of lines of the common slope through each group's point, measured across them, were that slope exact."""
        lines, (run, rise) = self.lines, direction_of(common.slope[:, None])
        own_run, own_rise = direction_of(lines.slope)
        errors = lines.height_se * own_run
        if self.shape.is_even:  # A fit measures the scatter about its own line, and the test needs it about this one.
            errors = errors * self.centroids.error_of(-rise, run) / self.centroids.error_of(-own_rise, own_run)
        errors = np.where(common.gaps.errors < math.inf, known(errors), math.inf)
        return Quantity(run * (self.centroids.y + lines.y) - rise * self.x, errors, lines.height_df)

    def _elevation(self, common: Common) -> Outcome:
        """One line through the groups' points, with the common slope as one more measurement of its slope."""
        heights, run = self.heights(common), direction_of(common.slope)[0]
        precision = (1 / (run * common.pace * common.error))[:, None]
        means, loadings = heights.standardised(heights.values), heights.standardised(self.x)
        size = known(np.hypot(np.hypot.reduce(loadings, axis=-1, keepdims=True), precision))
        turn = (means * (loadings / size)).sum(axis=-1, keepdims=True)
        statistic = squared_deviates(means - turn * (loadings / size), heights.df).sum(axis=-1)
        statistic += squared_deviates((turn * (precision / size))[:, 0], common.df)
        return Outcome.of(statistic, heights.count - 1)

    def along(self, common: Common) -> tuple[Any, Any]:
        """The mix of x and y that measures a place on the line: smatr's for its two lines, and otherwise x."""
        if not self.likelihood:
            return 1.0, 0.0
        run, rise = direction_of(common.slope[:, None])
        return (rise, run) if self.likelihood.is_sma else (run, rise)

    def places(self, common: Common) -> Quantity:
        (of_x, of_y), centroids = self.along(common), self.centroids
        errors, df = known(centroids.error_of(of_x, of_y)), centroids.df
        if (
            self.shape.is_skewed
        ):  # A small group that misses the long tail has both too low a mean and too small an error.
            parts = np.where(errors < math.inf, errors * np.sqrt((df + 1) * df), 0.0)
            pooled = np.hypot.reduce(parts, axis=-1, keepdims=True) / np.sqrt(df.sum(axis=-1, keepdims=True))
            errors = np.maximum(errors, pooled / np.sqrt(df + 1))
        return Quantity(of_x * centroids.x + of_y * centroids.y, errors, df)
