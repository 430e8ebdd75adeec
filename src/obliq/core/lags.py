"""Whether neighbouring rows move together: sums over pairs of neighbours, and the test that they give.

Each point has a residual e across the line and a position u along it, both in the cloud's whitened frame. Its pull on
the height is e, and on the slope e·u. Every sum is over pairs, so that the sums of adjoining parts add up.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats, Indexes
from obliq.core.solver import ROUNDING
from obliq.core.stack import load
from obliq.core.summary import Summary
from obliq.elementwise import choose, larger, smaller, sqrt
from obliq.kernels import accumulate, kernel

OWN_LINE, Y_ON_X, X_ON_Y, SKIPPED = range(4)
"""Whose residuals are used."""

_FEWEST_PAIRS = 9
# One-sided normal quantiles for the pulls on height and slope. Together they are a test at about 1 %.
_CRITICAL = 2.33, 2.7
# Rows count as sorted if at most this share of the steps go the other way, as where sorted files are joined.
_MOST_REVERSALS = 0.1


class LagSums(NamedTuple):
    pairs: Any
    height: Any
    height_squares: Any
    height_products: Any
    height_product_squares: Any
    slope: Any
    slope_squares: Any
    slope_products: Any
    slope_product_squares: Any
    x_rises: Any
    x_falls: Any
    y_rises: Any
    y_falls: Any

    def correlation(self, least: float) -> tuple[Any, Any]:
        """The larger lag-1 correlation of the two pulls, and whether one is significant and at least `least`.

        Each is tested by the mean of its products over their own standard error, which holds under uneven scatter.
        """
        pairs, found, is_found = larger(self.pairs, 1.0), 0.0, False
        for critical, sums in zip(_CRITICAL, (self[1:5], self[5:9]), strict=True):
            total, squares, products, product_squares = sums
            mean, product = total / pairs, products / pairs
            variance, covariance = larger(squares / pairs - mean * mean, 1e-300), product - mean * mean
            se = sqrt(larger(product_squares / pairs - product * product, 0.0) / pairs)
            # Fitting the line lowers the covariance by about one part in n.
            is_significant = covariance + variance / pairs > (critical + 2 / pairs) * se
            is_found = is_found | (is_significant & (covariance > least * variance))
            found = larger(found, covariance / variance)
        return found, is_found & (self.pairs >= _FEWEST_PAIRS)

    @property
    def residuals_to_use(self) -> Any:
        """Sorting by x puts a trend into the residuals of every line but y on x, and sorting by y likewise."""
        x, y = (
            choose(rises + falls > 0, smaller(rises, falls) / larger(rises + falls, 1.0), 1.0)
            for rises, falls in (self[9:11], self[11:13])
        )
        return choose(smaller(x, y) > _MOST_REVERSALS, OWN_LINE, choose(x <= y, Y_ON_X, X_ON_Y))


@kernel
def lag_sums(x: Floats, y: Floats, cloud: Summary, slope: float, lift: float, use: int) -> tuple[float, ...]:
    """For a line of this slope. `lift` is NaN, or how far a resistant line passes above the centroid."""
    unit = math.sqrt(cloud.residual_ss / cloud.x_ss)
    run, rise = (unit, slope - cloud.slope) if use == OWN_LINE else (1.0, 0.0) if use == Y_ON_X else (cloud.slope, unit)
    cos, sin = (0.0, 1.0) if math.isinf(rise) else (run / math.hypot(run, rise), rise / math.hypot(run, rise))
    per_x, per_residual = math.sqrt(cloud.n / cloud.x_ss), math.sqrt(cloud.n / cloud.residual_ss)
    offset_y = cloud.offset_y + (lift if use == OWN_LINE and not math.isnan(lift) else 0.0)
    stored = abs(cloud.origin_y) + abs(cloud.slope * cloud.origin_x) + abs(cloud.slope) / per_x
    length = len(x) if use != SKIPPED and cloud.x_ss > 0 and ROUNDING * stored * per_residual < 10 else 0

    def place(i: Any) -> tuple[float, float]:
        from_center = (x[i] - cloud.origin_x) - cloud.offset_x
        residual = (((y[i] - cloud.origin_y) - offset_y) - cloud.slope * from_center) * per_residual
        return cos * residual - sin * (from_center * per_x), cos * (from_center * per_x) + sin * residual

    # An outlier has little pull on a resistant line, so residuals beyond their mean size count as that.
    most = math.inf
    if not math.isnan(lift):
        most = 0.0
        for i in range(np.uint64(length)):
            most = accumulate(most, abs(place(i)[0]) / length)

    pairs = e_sum = e_ss = ee = ee_ss = p_sum = p_ss = pp = pp_ss = x_up = x_down = y_up = y_down = 0.0
    for i in range(np.uint64(max(length - 1, 0))):
        j = i + np.uint64(1)
        (e, u), (f, v) = place(i), place(j)
        # A repeated point is as a count. Within ties of the variable that is sorted, the other may be sorted too.
        counts = 1.0 * (((x[i] != x[j]) & (use != X_ON_Y)) | ((y[i] != y[j]) & (use != Y_ON_X)))
        e, f = counts * max(min(e, most), -most), counts * max(min(f, most), -most)
        p, q = e * u, f * v
        pairs = accumulate(pairs, counts)
        e_sum, e_ss = accumulate(e_sum, e + f), accumulate(e_ss, e * e + f * f)
        ee, ee_ss = accumulate(ee, e * f), accumulate(ee_ss, (e * f) ** 2)
        p_sum, p_ss = accumulate(p_sum, p + q), accumulate(p_ss, p * p + q * q)
        pp, pp_ss = accumulate(pp, p * q), accumulate(pp_ss, (p * q) ** 2)
        x_up, x_down = accumulate(x_up, 1.0 * (x[j] > x[i])), accumulate(x_down, 1.0 * (x[j] < x[i]))
        y_up, y_down = accumulate(y_up, 1.0 * (y[j] > y[i])), accumulate(y_down, 1.0 * (y[j] < y[i]))
    return pairs, e_sum / 2, e_ss / 2, ee, ee_ss, p_sum / 2, p_ss / 2, pp, pp_ss, x_up, x_down, y_up, y_down


@kernel
def lag_sums_of_spans(x: Floats, y: Floats, starts: Indexes, stops: Indexes, lines: Floats) -> Floats:
    """`lines` has a row for each span: its cloud's summary, and then the last three arguments of `lag_sums`."""
    sums = np.zeros((len(starts), 13))
    for k in range(len(starts)):
        rows = slice(starts[k], stops[k])
        found = lag_sums(x[rows], y[rows], load(lines, k), lines[k, 8], lines[k, 9], int(lines[k, 10]))
        for field in range(13):
            sums[k, field] = found[field]
    return sums
