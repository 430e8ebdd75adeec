"""The likelihood along the scatter: limits for the scatter, and the scatter that leaves the plane least certain."""

import math

import numpy as np

from obliq.errors import NoLine
from obliq.methods.true_cloud.model import TrueCloud, places
from obliq.methods.true_cloud.peak import Peak, climb, is_definite

# The scatter's variance goes up in steps of this many of its standard errors.
_STRIDE = 0.5
_MOST_STRIDES = 300


def _held(near: Peak, variance: float) -> Peak | None:
    """The peak at this variance of the scatter, or None if there is none."""
    start = near.parameters.copy()
    if near.knows_scatter:
        moved = start + near.covariance[-1] / near.covariance[-1, -1] * (variance - start[-1])
        start = moved if is_definite(TrueCloud.of(moved, len(near.readings.values)).covariance) else start
    start[-1] = variance
    try:
        return climb(near.readings, start, hold_scatter=True, tolerance=0.02)
    except NoLine:
        return None


def scatter_limits(peak: Peak, drop: float) -> tuple[float, float]:
    """The variances below and above the fitted one at which the profile log-likelihood has fallen by `drop`.

    The root of the fall is nearly straight against the logarithm of the variance with the errors' share added. So a
    few secants find each limit, to about a thousandth of its distance.
    """
    best, target = peak.parameters[-1], math.sqrt(2 * drop)
    se = math.sqrt(peak.covariance[-1, -1] or 1 / peak.scatter_information)
    total = max(math.sqrt(peak.readings.counts.sum() / (2 * peak.scatter_information)), best * (1 + 1e-9))

    def limit(sign: float) -> float:
        farthest = math.log(total / (total - best)) if sign < 0 else 100.0
        inside, outside, last, reach, near = 0.0, math.inf, (0.0, 0.0), target * se / total, peak
        for _ in range(60):
            reach = min(reach, farthest)
            variance = 0.0 if sign < 0 and reach == farthest else best + total * math.expm1(sign * reach)
            found = _held(near, variance)
            root = math.sqrt(2 * max(peak.likelihood.log - found.likelihood.log, 0.0)) if found else math.inf
            if root < target and reach == farthest:
                return math.inf if sign > 0 else 0.0
            inside, outside, near = (reach, outside, found or near) if root < target else (inside, reach, near)
            guess = reach + (target - root) * (reach - last[0]) / (root - last[1]) if root != last[1] else math.inf
            if not inside <= guess <= min(outside, 4 * reach):
                guess = min((inside + outside) / 2, 4 * reach)
            last, reach = (reach, root), guess
            if abs(root - target) < 0.02 * target or outside - inside < 1e-3 * inside:
                break
        return max(best + total * math.expm1(sign * reach), 0.0)

    return limit(-1.0) if best else 0.0, limit(1.0)


def widest(peak: Peak, reach: float) -> tuple[Peak, float, float] | None:
    """The peak at the least favourable scatter, and the square of the standard errors that it allows about itself.

    Last comes the greatest variance that the data allow, or NaN if that was not needed or not found.
    `scatter.envelope` gives the reasoning, in which `reach` is c. None if no scatter can be judged.
    """
    if peak.knows_scatter:
        return peak, reach * peak.readings.n_measured / peak.readings.df, math.nan
    at = places(len(peak.readings.values))
    fitted = slice(at.slopes.start if peak.readings.anchored else at.height, at.slopes.stop)
    path, highest, most = list[tuple[Peak, float, float]](), -math.inf, math.nan
    here: Peak | None = Peak(peak.readings, peak.parameters, peak.likelihood, peak.free[peak.free != at.size - 1])
    while here is not None and len(path) < _MOST_STRIDES:
        log_size = float(np.linalg.slogdet(here.covariance[fitted, fitted])[1])
        if not (restricted := 2 * here.likelihood.log + log_size) >= highest - reach:
            if path:
                last, _, before = path[-1]
                most = np.interp(highest - reach, [restricted, before], [here.parameters[-1], last.parameters[-1]])
            break
        path.append((here, log_size, restricted))
        highest = max(highest, restricted)
        here = _held(here, here.parameters[-1] + _STRIDE / math.sqrt(here.scatter_information))
    allowed = [(each, size, left) for each, size, restricted in path if (left := reach - highest + restricted) > 0]
    if not allowed:
        return None
    found, _, left = max(allowed, key=lambda each: each[1] + (fitted.stop - fitted.start) * math.log(each[2]))
    return found, left, most
