"""A line with real scatter about it, beyond the measurement errors."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from obliq.arrays import Floats
from obliq.core.line import Line
from obliq.core.solver import CONSTANT_X, SOLVED
from obliq.core.spread import Changes, Spread
from obliq.core.uncertainty import Uncertainty, symmetric, t_quantile
from obliq.elementwise import choose, larger, sqrt
from obliq.errors import NoLine
from obliq.methods.base import Anchor, Estimate, Influence
from obliq.methods.clouds import CloudEstimate, Clouds
from obliq.methods.point_errors import Frame, PointErrorMethod
from obliq.methods.request import Request
from obliq.methods.scatter_kernels import BASE, OF_HEIGHT, OF_SLOPE, RESULTS, fit_each, profile_each, refit_each
from obliq.methods.scatter_likelihood import HEIGHT, MEAN_X, SLOPE, X_VARIANCE, row_terms


@dataclass(frozen=True, eq=False, kw_only=True)
class IntrinsicScatter(PointErrorMethod):
    """A line about which the true points scatter, fitted by maximum likelihood.

    The result also has `scatter`, the vertical standard deviation of the true points about the line, and its
    profile-likelihood limits `scatter_ci`.

    Parameters
    ----------
    x_sd, y_sd : float, array_like or str
        The standard deviations of the errors: one number, a value for each point, or a column's name. Use 0 where a
        variable is exact.
    corr : float, array_like or str, default 0
        The correlation of each point's two errors.

    See Also
    --------
    York : For points whose errors explain all their scatter.

    Notes
    -----
    The errors and the scatter are assumed to be normal and independent from point to point, and the scatter to be
    the same at every x. The true x are modelled as normal too, because leaving them free would bias the slope. The
    default interval, ``"analytic"``, comes from the observed information and Student's t.

    References
    ----------
    Kelly, B. C. (2007). Some aspects of measurement error in linear regression of astronomical data. The
    Astrophysical Journal 665, 1489–1506. This is its model with one normal component.

    Examples
    --------
    >>> import obliq
    >>> x, y = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0], [2.3, 3.6, 6.4, 7.7, 10.4, 11.8]
    >>> line = obliq.fit(x, y, obliq.IntrinsicScatter(x_sd=0.05, y_sd=0.1))
    >>> round(line.slope, 2), round(line.scatter, 2)
    (1.98, 0.31)
    """

    name = "intrinsic-scatter"
    assumes = "each point's errors are known, and the true points scatter vertically about the line"
    promises = ("units", "shift")

    def estimate_clouds(self, clouds: Clouds, anchor: Anchor, request: Request) -> Estimate:
        sample, (frame, points), results = clouds.sample, self.measure(clouds, anchor), clouds.table(RESULTS)
        clouds.status[(clouds.status == SOLVED) & (clouds.low_x == clouds.high_x)] = CONSTANT_X
        fit_each(points, clouds.counts, clouds.edges, anchor is not None, clouds.status, results)
        if clouds.failure == CONSTANT_X:
            raise NoLine(
                f"{sample.describe('x')} is constant, so it cannot carry a slope. Check the column.", "constant x"
            )
        if clouds.failure:
            raise NoLine(
                f"The line is not determined: the errors in {sample.describe('x')} explain all its spread, or "
                "there are too few points. Check that `x_sd` is 1σ, or add points over a wider range."
            )
        mean_x, height, slope, _, variance = clouds.unpack(results[:OF_HEIGHT])
        base_height, base_slope = clouds.unpack(results[BASE : BASE + 2])
        middle, scatter = 0.0 if anchor else mean_x, sqrt(variance) * frame.unit_y
        return _Estimate(
            self,
            sample,
            frame.line(middle, (base_height + base_slope * middle) + (height + slope * middle), base_slope + slope),
            anchor=anchor,
            reading_sd=partial(_constant, scatter),
            extras={"scatter": scatter},
            notes={"The errors explain all the scatter, so the intrinsic scatter is 0.": variance == 0},
            frame=frame,
            points=points,
            results=results,
            **clouds.as_fields(),
        )


def _constant(scatter: float, line: Line, x: Any) -> float:
    return scatter


@dataclass(frozen=True, eq=False, kw_only=True)
class _Estimate(CloudEstimate):
    frame: Frame
    points: Floats
    results: Floats

    def own_interval(self, name: str, level: float) -> Uncertainty:
        """From the observed information. With n/df and t, it is the textbook interval when the errors vanish."""
        results, frame = self.clouds.unpack(self.results), self.frame
        covariance, slope_variance = results[OF_SLOPE + HEIGHT], results[OF_SLOPE + SLOPE]
        height_per_slope = covariance / slope_variance
        height_variance = larger(results[OF_HEIGHT + HEIGHT] - height_per_slope * covariance, 0.0)
        pivot = 0.0 if self.anchor else (-height_per_slope - results[MEAN_X]) * frame.unit_x
        spread = Spread(sqrt(slope_variance) * frame.unit_slope, pivot, sqrt(height_variance) * frame.unit_y)
        return symmetric(spread.times(self.n / self.df), t_quantile(level, self.df))

    def refit(self, counts: Floats) -> Changes:
        best: Any = tuple(self.clouds.unpack(self.results[:OF_HEIGHT]))
        refit_each(self.points, counts, self.anchor is not None, best, moves := np.empty((2, len(counts))))
        slopes = moves[0] * self.frame.unit_slope
        return Changes(slopes, moves[1] * self.frame.unit_y + slopes * self.line.offset_x)

    def influence(self) -> Influence:
        """Each row's scores times the inverse of the observed information. A scatter of 0 is held there.

        As for weighted Deming, they are divided by 1 − h, h being the row's diagonal of the hat matrix.
        """
        by_row, is_free = self.clouds.by_row, self.anchor is None
        results = [by_row(each) for each in self.clouds.unpack(self.results[:BASE])]
        with np.errstate(all="ignore"):
            _, _, (_, _, weights), scores = row_terms(self.points, results[:OF_HEIGHT])
            true_x = results[MEAN_X] + results[X_VARIANCE] * scores[MEAN_X]
            shares = is_free * weights / by_row(self.total(weights))
            leverage = weights * (true_x - by_row(self.total(shares * true_x))) ** 2
            leverage /= by_row(self.total(leverage))
            remainder = np.where((remainder := 1 - leverage - shares) < 1e-12, np.nan, remainder)
            heights, slopes = (
                sum(results[row + j] * score for j, score in enumerate(scores)) / remainder
                for row in (OF_HEIGHT, OF_SLOPE)
            )
            slopes *= by_row(self.frame.unit_slope)
            return Influence(
                slopes, heights * by_row(self.frame.unit_y) + slopes * by_row(self.line.offset_x), leverage
            )

    def extra_limits(self, level: float) -> dict[str, Any]:
        """Profile-likelihood limits for the scatter, which reach 0 where the data allow none."""
        clouds, df, limits = self.clouds, choose(self.df > 0, self.df, math.nan), self.clouds.table(2)
        # At this drop the ratio test of a normal mean is exactly Student's. It tends to χ²₁/2.
        drops = np.atleast_1d(self.n * np.log1p(t_quantile(level, df) ** 2 / df) / 2)
        profile_each(self.points, clouds.counts, clouds.edges, self.anchor is not None, self.results, drops, limits)
        low, high = clouds.unpack(limits)
        # Fitting the line uses up part of the scatter, which maximum likelihood does not give back.
        return {"scatter_ci": (sqrt(low) * self.frame.unit_y, sqrt(high * self.n / df) * self.frame.unit_y)}
