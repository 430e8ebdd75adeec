"""A line with real scatter about it, beyond the measurement errors."""

import math
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from obliq.arrays import Floats
from obliq.core.line import Line
from obliq.core.spread import Changes, Spread
from obliq.core.uncertainty import Uncertainty, symmetric, t_quantile
from obliq.data.sample import Sample
from obliq.errors import NoLine
from obliq.methods.base import Anchor, Estimate, degrees_of_freedom
from obliq.methods.point_errors import Frame, PointErrorMethod
from obliq.methods.scatter_likelihood import HEIGHT, MEAN_X, SCATTER_VARIANCE, SLOPE, Likelihood, Point


@dataclass(frozen=True, eq=False, kw_only=True)
class IntrinsicScatter(PointErrorMethod):
    """Maximum likelihood for the line and the vertical `scatter` of the true points about it.

    The true x are modelled as normal; leaving them free would bias the slope. The errors are as for `York`.
    """

    name = "intrinsic-scatter"
    assumes = "each point's errors are known, and the true points scatter vertically about the line"
    promises = ("units", "shift")

    def estimate(self, sample: Sample, anchor: Anchor) -> Estimate:
        sample, cloud, frame, points, counts = self.measure(sample, anchor)
        if cloud.x_ss == 0:
            raise NoLine(
                f"{sample.describe('x')} is constant, so it cannot carry a slope. Check the column.", "constant x"
            )
        base_height, base_slope = _shear(points, counts, anchor is not None)
        likelihood = Likelihood(points, counts, anchor is not None)
        best = _maximum(likelihood)
        if best is None:
            raise NoLine(
                f"The line is not determined: the errors in {sample.describe('x')} explain all its spread, or "
                "there are too few points. Check that x_sd is 1σ, or add points over a wider range."
            )
        n, (mean_x, height, slope, _, variance) = int(cloud.n), best.parameters.tolist()
        freedom = degrees_of_freedom(n, anchor)
        middle = 0.0 if anchor else mean_x
        scatter = math.sqrt(variance) * frame.unit_y
        return _Estimate(
            self,
            sample,
            frame.line(middle, (base_height + base_slope * middle) + (height + slope * middle), base_slope + slope),
            anchor=anchor,
            reading_sd=partial(_constant, scatter),
            spread=_analytic(likelihood, best, frame, n / max(freedom, 1)),
            extras={"scatter": scatter},
            notes={"The errors explain all the scatter, so the intrinsic scatter is 0.": not variance},
            frame=frame,
            likelihood=likelihood,
            best=best,
        )


def _constant(scatter: float, line: Line, x: Any) -> float:
    return scatter


def _mild_weights(points: Floats, counts: Floats) -> Any:
    """All but even, except for a point whose errors rival the spread of the data. They sum to 1."""
    weights = counts / (1 + points[2] ** 2 + points[3] ** 2 + points[4] ** 2)
    return weights / weights.sum()


def _least_squares(u: Floats, v: Floats, weights: Floats, anchored: bool) -> tuple[float, float]:
    """Height and slope."""
    mean_u, mean_v = (0.0, 0.0) if anchored else ((weights * u).sum(), (weights * v).sum())
    slope = (weights * (u - mean_u) * (v - mean_v)).sum() / (weights * (u - mean_u) ** 2).sum()
    return float(mean_v - slope * mean_u), float(slope)


def _shear(points: Floats, counts: Floats, anchored: bool) -> tuple[float, float]:
    """Subtract a rough line from the points and their errors, in place, and return its height and slope.

    The model is the same. But the residuals of precise points are now rounded once, and not anew at each trial
    line, which would make the likelihood too rough to climb.
    """
    weights, base = _mild_weights(points, counts), np.zeros(2)
    for _ in range(2):  # The second line follows the most precise points, whose residuals need the most digits.
        height, slope = _least_squares(points[0], points[1], weights, anchored)
        points[1] -= height + slope * points[0]
        points[3] -= slope * points[2]
        base += height, slope
        weights = counts / (points[3] ** 2 + points[4] ** 2 + 1e-32)
        weights /= weights.sum()
    return base.item(0), base.item(1)


def _maximum(likelihood: Likelihood) -> Point | None:
    """Climb from no scatter and from all of it, since with uneven errors there can be a peak near each."""
    (u, v, x_error, *_), weights = likelihood.points, _mild_weights(likelihood.points, likelihood.counts)
    mean_u = (weights * u).sum()
    x_variance = (weights * (u - mean_u) ** 2).sum()
    if x_variance <= (weights * x_error**2).sum():
        return None
    height, slope = _least_squares(u, v, weights, likelihood.anchored)
    spread = (weights * (v - height - slope * u) ** 2).sum()
    starts = [mean_u, height, slope, x_variance, spread], [mean_u, 0.0, 0.0, x_variance, 0.0]
    peaks = [likelihood.maximise(np.array(start)) for start in starts]
    return max((peak for peak in peaks if peak is not None), key=lambda peak: peak.log_likelihood, default=None)


def _analytic(likelihood: Likelihood, best: Point, frame: Frame, inflation: float) -> Spread:
    """From the observed information. With n/ν and t, it is the textbook interval when the errors vanish."""
    free = likelihood.free(with_scatter=best.parameters[SCATTER_VARIANCE] > 0)
    covariance = np.zeros((5, 5))
    covariance[np.ix_(free, free)] = inflation * np.linalg.inv(best.information[np.ix_(free, free)])
    lean = covariance[HEIGHT, SLOPE] / covariance[SLOPE, SLOPE]
    height_variance = max(covariance[HEIGHT, HEIGHT] - lean * covariance[HEIGHT, SLOPE], 0.0)
    pivot = 0.0 if likelihood.anchored else float(-lean - best.parameters[MEAN_X]) * frame.unit_x
    slope_se = math.sqrt(covariance[SLOPE, SLOPE]) * frame.unit_slope
    return Spread(slope_se, pivot, math.sqrt(height_variance) * frame.unit_y)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Estimate(Estimate):
    frame: Frame
    likelihood: Likelihood
    best: Point
    spread: Spread

    def own_interval(self, name: str, level: float) -> Uncertainty:
        return symmetric(self.spread, t_quantile(level, self.df))

    def refit(self, counts: Floats) -> Changes:
        peaks = (self.likelihood._replace(counts=row).maximise(self.best.parameters) for row in counts)
        moves = np.array([np.full(5, np.nan) if peak is None else peak.parameters for peak in peaks])
        moves -= self.best.parameters
        slopes = moves[:, SLOPE] * self.frame.unit_slope
        return Changes(slopes, moves[:, HEIGHT] * self.frame.unit_y + slopes * self.line.offset_x)

    def extra_limits(self, level: float) -> dict[str, Any]:
        """Profile-likelihood limits for the scatter, which reach 0 where the data allow none."""
        from scipy.optimize import brentq
        from scipy.special import stdtrit

        freedom, best = self.df, self.best
        # The drop at which the ratio test of a normal mean is exactly Student's; it tends to χ²₁/2.
        drop = self.n * math.log1p(stdtrit(freedom, (1 - level) / 2) ** 2 / freedom) / 2

        @cache
        def excess(variance: float) -> float:
            if variance == fitted:
                return -math.sqrt(drop)
            start = np.append(best.parameters[:SCATTER_VARIANCE], variance)
            peak = self.likelihood.maximise(start, hold_scatter=True) or self.likelihood.at(start)
            fall = best.log_likelihood - peak.log_likelihood
            # The root is nearly linear in the variance, which is what the root finder is quick on.
            return (math.sqrt(max(fall, 0.0)) if math.isfinite(fall) else 1e9) - math.sqrt(drop)

        fitted = best.parameters.item(SCATTER_VARIANCE)
        expected_information = (best.positive_part - best.information)[SCATTER_VARIANCE, SCATTER_VARIANCE]
        first_reach = 2 * math.sqrt(2 * drop / expected_information)
        limits = []
        for reach in (-first_reach, first_reach):
            while (beyond := excess(end := max(fitted + reach, 0.0)) >= 0) is False and 0 < end < 1e100:
                reach *= 4
            limits.append(brentq(excess, fitted, end, xtol=1e-5 * abs(reach)) if beyond else end and math.inf)
        # Fitting the line uses up ν/n of the scatter, which maximum likelihood does not give back.
        low, high = math.sqrt(limits[0]), math.sqrt(limits[1] * self.n / freedom)
        return {"scatter_ci": (low * self.frame.unit_y, high * self.frame.unit_y)}
