"""How far a new reading scatters about a moment line, where that depends on the level.

The pass that sums the scores also sums the squared residuals of y on x over a low and a high range of x, which leaves
a middle one. Only when a band is asked for are the three compared with variances of the form floor² + (x − x₀)². That
is the two-component model of Rocke and Lorenzato (1995) with a free origin, so it holds a constant CV, a CV with a
floor, scatter that falls, and scatter that grows toward both ends. The answer is the average of these and of even
scatter, each weighted by how well it explains the sums (Hoeting et al. 1999).
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats
from obliq.core.line import Line
from obliq.core.summary import Summary
from obliq.kernels import accumulate, accumulate_product, kernel

# The ranges part this many standard deviations from the mean of x. It is no round number, so that no point of a regular
# design lies on a boundary, where rounding would decide its range.
_CUT = 0.6180339

# Scatter is exactly even unless the odds on uneven scatter exceed this, and only the excess counts. A smaller value
# widens the band on even data, and a larger one needs more points to follow a constant CV
# (benchmarks/observation_band.py).
_LEAST_ODDS = 0.5

# Three ranges cannot show how deep a dip among the points is, so its floor is at least this many deviations of x.
_LEAST_INNER_FLOOR = 0.4

# Σ1, Σu, Σu² and Σe² of the low range, the same of the high one, and Σe⁴ of all points. Here u is x less its mean, and
# e is the residual over the root of its mean square.
RangeSums = Sequence[float]
# The mean of x, measured from the cloud's origin, then the u at which the low range ends and the high one starts.
Ranges = tuple[float, float, float]


def ranges_of(points: Summary, cloud: Summary) -> Ranges:
    """`points` is about the mean, and `cloud` about the anchor if there is one."""
    mean, sd = points.origin_x + points.offset_x, math.sqrt(points.x_ss / points.n)
    outer = _CUT * sd
    # Skewed levels of one sign have no points that far toward 0. A mean very near 0 comes from levels of both signs.
    inner = min(outer, math.sqrt(0.5) * abs(mean)) if abs(mean) > _CUT / 4 * sd else outer
    return (points.origin_x - cloud.origin_x) + points.offset_x, *((-inner, outer) if mean > 0 else (-outer, inner))


@kernel
def sum_ranges(x: Floats, y: Floats, counts: Floats | None, cloud: Summary, ranges: Ranges) -> RangeSums:
    (mean, low, high), per_residual = ranges, math.sqrt(cloud.n) / math.sqrt(cloud.residual_ss)
    low_n = low_u = low_uu = low_ee = high_n = high_u = high_uu = high_ee = fourths = 0.0
    for i in range(len(x)):
        run, count = x[i] - cloud.origin_x, 1.0 if counts is None else counts[i]
        e = (((y[i] - cloud.origin_y) - cloud.offset_y) - cloud.slope * (run - cloud.offset_x)) * per_residual
        u, square = run - mean, e * e
        fourths = accumulate_product(fourths, count * square, square)
        weight, weighted = (count, count * u) if u < low else (0.0, 0.0)
        low_n, low_u = accumulate(low_n, weight), accumulate(low_u, weighted)
        low_uu, low_ee = accumulate_product(low_uu, weighted, u), accumulate_product(low_ee, weight, square)
        weight, weighted = (count, count * u) if u > high else (0.0, 0.0)
        high_n, high_u = accumulate(high_n, weight), accumulate(high_u, weighted)
        high_uu, high_ee = accumulate_product(high_uu, weighted, u), accumulate_product(high_ee, weight, square)
    return low_n, low_u, low_uu, low_ee, high_n, high_u, high_uu, high_ee, fourths


class ReadingScatter(NamedTuple):
    """What a fit keeps of the scatter of its points. It holds no rows."""

    points: Summary
    cloud: Summary
    df: float
    tilt: float
    sums: RangeSums | None
    """Without them the scatter is taken as even."""
    independent_n: float | None
    """What the points are worth, if they move together."""

    def sd_at(self, line: Line, x: Any) -> Any:
        """Readings at an observed x scatter about y on x, which parts from this line away from the centre."""
        points, cloud, run = self.points, self.cloud, line.run_to(x)
        scatter = math.sqrt(cloud.residual_ss / self.df) if self.df > 0 else math.nan
        if self.sums is not None and points.x_ss:
            sd = math.sqrt(points.x_ss / points.n)
            centre = (cloud.offset_x - ranges_of(points, cloud)[0]) / sd
            floor, growth, origin = self._average_shape(self.sums, sd, centre)
            scatter = scatter * np.hypot(floor, growth * (run / sd + (centre - origin)))
        return np.hypot(scatter, self.tilt * run)

    def _average_shape(self, sums: RangeSums, sd: float, centre: float) -> tuple[float, float, float]:
        """The variance is floor² + growth²·(z − origin)² times that of even scatter, z being u/sd. Return those three.

        `centre` is the z about which the line turns.
        """
        n, ends = self.cloud.n, np.reshape(sums[:-1], (2, 4)) / (1, sd, sd * sd, 1)
        table = np.vstack([ends, (n, 0, n, n) - ends.sum(axis=0)])
        count, z_sum, z_ss, squares = table[table[:, 0] > 0].T
        z_mean, squares = z_sum / count, np.maximum(squares, 0.0)
        z_variance = np.maximum(z_ss / count - z_mean**2, 0.0)
        # A range's residuals lack the degrees of freedom that its points' leverage gives to the line.
        leverage = ((z_variance + (z_mean - centre) ** 2) / (1 + centre * centre) + (n - self.df - 1)) / n
        df = count * np.maximum(1 - leverage, 0.0)

        # Heavy tails make a sum of squares vary as if it came from fewer points (Box 1953).
        kurtosis = sums[-1] / np.sum(squares**2 / (count + 2))
        dispersion = max((kurtosis - 1) / 2, 1.0) * n / (self.independent_n or n)

        origins, floors = _shapes()
        is_among_points = (z_mean.min() < origins) & (origins < z_mean.max())
        floors = np.where(is_among_points, np.hypot(floors, _LEAST_INNER_FLOOR), floors)

        # Each shape has the size that suits it best. Its gain is its log-likelihood less that of even scatter.
        variances = floors[:, None] ** 2 + (z_mean - origins[:, None]) ** 2 + z_variance
        sizes = np.sum(squares / variances, axis=1) / n
        gains = -(np.log(variances) @ df + self.df * np.log(sizes)) / (2 * dispersion)
        weights = np.exp(gains - gains.max())
        log_odds = gains.max() + math.log(weights.mean())
        if not log_odds > math.log(_LEAST_ODDS):
            return 1.0, 0.0, 0.0
        even = 1 / (1 + math.exp(min(log_odds, 100.0)) - _LEAST_ODDS)
        growths = (1 - even) * sizes * weights / weights.sum()
        origin = np.average(origins, weights=sizes * weights)
        return math.sqrt(even + growths @ (floors**2 + (origins - origin) ** 2)), math.sqrt(growths.sum()), origin


@cache
def _shapes() -> tuple[Floats, Floats]:
    """The origin and floor of each, in standard deviations of x."""
    origins, floors = np.meshgrid(np.sinh(np.linspace(-2.6, 2.6, 131)), np.geomspace(0.02, 2, 15))
    return origins.ravel(), floors.ravel()
