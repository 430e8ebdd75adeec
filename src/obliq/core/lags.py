"""Whether neighbouring rows move together: sums over pairs of neighbours, and the test that they give.

Each point has a residual e across the line and a position u along it, both in the cloud's whitened frame. Its pull on
the height is e, and on the slope e·u. Every sum is over pairs, so that the sums of adjoining parts add up.
"""

import math
from typing import Any

import numpy as np

from obliq.arrays import Floats, Indexes
from obliq.core.solver import ROUNDING
from obliq.core.stack import load
from obliq.core.summary import Summary
from obliq.kernels import accumulate, inlined, kernel

OWN_LINE, Y_ON_X, X_ON_Y, SKIPPED = range(4)
"""Whose residuals are used."""

SUMS = 13
"""The pairs; four sums for each pull; and how often x rises and falls, and y."""

_FEWEST_PAIRS = 9
# One-sided normal quantiles for the pulls on height and slope. Together they are a test at about 1 %.
_CRITICAL = 2.33, 2.7
_LEAST_Z = 1.9
# A smaller correlation hardly moves the limits. Among sorted rows, error in x can bend the residuals enough for one.
_LEAST_CORRELATION, _LEAST_IF_SORTED = 0.02, 0.1
# Rows count as sorted if at most this share of the steps go the other way, as where sorted files are joined.
_MOST_REVERSALS = 0.1
# This many pairs find the least correlation at 3.6 standard errors, so a larger cloud is read in even stretches.
ENOUGH_PAIRS, STRETCH = 1 << 15, 1 << 8


@inlined
def _at_most(value: float, most: float) -> float:
    return most if value > most else -most if value < -most else value


@kernel
def _add_lag_sums(
    x: Floats, y: Floats, cloud: Summary, slope: float, lift: float, use: int, rows: float, sums: Floats
) -> None:
    """For a line of this slope. `lift` is NaN, or how far a resistant line passes above the centroid."""
    unit = math.sqrt(cloud.residual_ss) / math.sqrt(cloud.x_ss)
    run, rise = (unit, slope - cloud.slope) if use == OWN_LINE else (1.0, 0.0) if use == Y_ON_X else (cloud.slope, unit)
    cos, sin = (0.0, 1.0) if math.isinf(rise) else (run / math.hypot(run, rise), rise / math.hypot(run, rise))
    per_x, per_residual = math.sqrt(cloud.n / cloud.x_ss), math.sqrt(cloud.n / cloud.residual_ss)
    offset_y = cloud.offset_y + (lift if use == OWN_LINE and not math.isnan(lift) else 0.0)
    stored = abs(cloud.origin_y) + abs(cloud.slope * cloud.origin_x) + abs(cloud.slope) / per_x
    if use == SKIPPED or not (cloud.x_ss > 0 and ROUNDING * stored * per_residual < 10):
        return
    by_x, by_y = 1.0 * (use != X_ON_Y), 1.0 * (use != Y_ON_X)

    def place(i: Any) -> tuple[float, float]:
        from_center = (x[i] - cloud.origin_x) - cloud.offset_x
        residual = (((y[i] - cloud.origin_y) - offset_y) - cloud.slope * from_center) * per_residual
        return cos * residual - sin * (from_center * per_x), cos * (from_center * per_x) + sin * residual

    # An outlier has little pull on a resistant line, so residuals beyond their mean size count as that.
    most = math.inf
    if not math.isnan(lift):
        most = 0.0
        for i in range(np.uint64(len(x))):
            most = accumulate(most, abs(place(i)[0]) / len(x))

    for start in range(0, len(x) - 1, STRETCH * max(int(rows) // ENOUGH_PAIRS, 1)):
        pairs = e_sum = e_ss = ee = ee_ss = p_sum = p_ss = pp = pp_ss = 0.0
        x_up = x_down = y_up = y_down = 0
        for i in range(np.uint64(start), np.uint64(min(start + STRETCH, len(x) - 1))):
            j = i + np.uint64(1)
            (e, u), (f, v) = place(i), place(j)
            # A repeated point is as a count. Within ties of the variable that is sorted, the other may be sorted too.
            counts = 1.0 if by_x * abs(x[j] - x[i]) + by_y * abs(y[j] - y[i]) > 0 else 0.0
            e, f = counts * _at_most(e, most), counts * _at_most(f, most)
            p, q = e * u, f * v
            pairs = accumulate(pairs, counts)
            e_sum, e_ss = accumulate(e_sum, e + f), accumulate(e_ss, e * e + f * f)
            ee, ee_ss = accumulate(ee, e * f), accumulate(ee_ss, (e * f) * (e * f))
            p_sum, p_ss = accumulate(p_sum, p + q), accumulate(p_ss, p * p + q * q)
            pp, pp_ss = accumulate(pp, p * q), accumulate(pp_ss, (p * q) * (p * q))
            x_up, x_down = x_up + (x[j] > x[i]), x_down + (x[j] < x[i])
            y_up, y_down = y_up + (y[j] > y[i]), y_down + (y[j] < y[i])
        found = pairs, e_sum / 2, e_ss / 2, ee, ee_ss, p_sum / 2, p_ss / 2, pp, pp_ss
        for field, value in enumerate((*found, 1.0 * x_up, 1.0 * x_down, 1.0 * y_up, 1.0 * y_down)):
            sums[field] += value


@kernel
def add_lag_sums(
    x: Floats, y: Floats, starts: Indexes, stops: Indexes, lines: Floats, has_counts: bool, sums: Floats
) -> None:
    """`lines` has a row for each span: its cloud's summary, and then the slope, the lift and the residuals to use."""
    for k in range(len(starts)):
        rows, cloud = slice(starts[k], stops[k]), load(lines, k)
        length = len(x[rows]) if has_counts else cloud.n
        _add_lag_sums(x[rows], y[rows], cloud, lines[k, 8], lines[k, 9], int(lines[k, 10]), 1.0 * length, sums[k])


@kernel
def judge_lags(all_sums: Floats, is_second_test: bool, enough: float, found: Floats) -> None:
    """A column for each cloud: the larger lag-1 correlation of the two pulls, whether one is beyond chance, and the
    residuals that suit the order of the rows.

    Each pull is tested by the mean of its products over their own standard error, which holds under uneven scatter.
    A correlation of the residuals that is above `enough` needs no test.
    """
    for k in range(len(all_sums)):
        sums, pairs = all_sums[k], max(all_sums[k, 0], 1.0)
        # Sorting by x puts a trend into the residuals of every line but y on x, and sorting by y likewise.
        of_x = min(sums[9], sums[10]) / (sums[9] + sums[10]) if sums[9] + sums[10] else 1.0
        of_y = min(sums[11], sums[12]) / (sums[11] + sums[12]) if sums[11] + sums[12] else 1.0
        use = OWN_LINE if min(of_x, of_y) > _MOST_REVERSALS else Y_ON_X if of_x <= of_y else X_ON_Y
        # Fitting the line lowers the correlation by about 1/n, and by 2/n if its turn is smooth along the rows too.
        bias = (1.0 if use == OWN_LINE else 2.0) / pairs
        # One far point shifts the others' small residuals alike. Their products then agree, but correlate little.
        least = max(_LEAST_IF_SORTED if is_second_test else _LEAST_CORRELATION, _LEAST_Z / math.sqrt(pairs) - bias)
        correlation, is_found = 0.0, False
        for pull in range(2):
            mean, product = sums[4 * pull + 1] / pairs, sums[4 * pull + 3] / pairs
            variance, covariance = max(sums[4 * pull + 2] / pairs - mean * mean, 1e-300), product - mean * mean
            se = math.sqrt(max(sums[4 * pull + 4] / pairs - product * product, 0.0) / pairs)
            is_found |= covariance + bias * variance > _CRITICAL[pull] * se and covariance > least * variance
            is_found |= pull == 0 and covariance > (enough - bias) * variance
            correlation = max(correlation, covariance / variance)
        found[0, k], found[1, k], found[2, k] = correlation, is_found and pairs >= _FEWEST_PAIRS, use
