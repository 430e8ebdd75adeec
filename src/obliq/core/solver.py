"""The one solver: from a summary and a rule to the best line.

It works in the *whitened frame*, whose axes are x and the residual of y on x, each divided by its spread.
There the cloud is round, conjugate means perpendicular, and units, offsets and |r| → 1 have all gone.
Equation numbers are those of McCartin (2012).
"""

import math
from typing import NamedTuple

from obliq.core.summary import Summary
from obliq.elementwise import larger
from obliq.kernels import inlined

# A correlation, or a relative difference, below this is the rounding of the sums and says nothing of the data.
ROUNDING = 1e-14

# These are the kinds of Rule, which say how the direction of projection is chosen.
ERROR_ELLIPSE, STANDARDISED, BISECTING = range(3)

# These are the solver's status codes, and OUTCOMES has the words for each.
SOLVED, ONE_PLACE, CONSTANT_X, CONSTANT_Y, ALONG_CLOUD, UNCORRELATED, ROUND, TOO_FEW, OUT_OF_RANGE = range(9)
NOT_DETERMINED, NO_CONVERGENCE = range(9, 11)
OUTCOMES = (
    *("ok", "one place", "constant x", "constant y", "along the direction", "uncorrelated", "round cloud"),
    *("too few points", "out of range", "not determined", "no convergence"),
)


class Rule(NamedTuple):
    """How the direction of projection is chosen.

    For ERROR_ELLIPSE the errors are (x_error·z₁, shared·z₁ + y_error·z₂), for independent standard z₁ and z₂.
    Only the ratios matter. With y_error = 0 the ellipse is a segment, which gives oblique regression along it.
    """

    kind: int
    x_error: float = 0.0
    shared: float = 0.0
    y_error: float = 0.0


def error_rule(x_error: float, shared: float, y_error: float) -> Rule:
    size = larger(larger(abs(x_error), abs(shared)), y_error)
    return Rule(ERROR_ELLIPSE, x_error / size, shared / size, y_error / size)


class Solution(NamedTuple):
    status: int
    slope: float
    tilt: float
    """The slope less that of y on x, with the digits that subtracting them would lose."""
    direction: float
    """The slope s of projection, which is also that of the worst line. NaN if the rule has none."""
    cos: float
    sin: float
    """(cos, sin) is the line's unit vector in the whitened frame, with cos ≥ 0."""
    unit: float
    """The tilt of a whitened slope of 1: the residual spread over that of x."""
    roundness: float
    """κ: the errors' variance along the line over that across it, whitened. 0 for a fixed direction, 1 where
    every line fits alike, and negative for SMA, whose rule s = −m is a hyperbola's and not an ellipse's."""


@inlined
def overruled(found: Solution, status: int) -> Solution:
    """With this status, and NaN throughout unless it is SOLVED.

    The solver works every case through to the end and then takes the answer back in this way. Returning early would
    keep a loop over many clouds from being vectorised, which is several times slower.
    """
    keep = 1.0 if status == SOLVED else math.nan
    _, slope, tilt, direction, cos, sin, unit, roundness = found
    return Solution(
        status, keep * slope, keep * tilt, keep * direction, keep * cos, keep * sin, keep * unit, keep * roundness
    )


@inlined
def _projection_slope(rule: Rule, slope: float) -> float:
    """s = (μm − λ)/(m − μ) of section 3.4: the error covariance times the line's normal."""
    across = rule.shared - slope * rule.x_error
    own = 0.0 if rule.y_error == 0 else (rule.y_error / rule.x_error) * (rule.y_error / across)
    is_vertical = (rule.x_error == 0) | ((across == 0) & (rule.y_error != 0))
    return math.inf if is_vertical else rule.shared / rule.x_error + own


@inlined
def _least_error_axis(rule: Rule, slope: float, unit: float) -> tuple[int, float, float, float]:
    """Status, direction and roundness of the minor axis of the whitened error ellipse (eq. 23)."""
    along, across = rule.x_error * unit, rule.shared - slope * rule.x_error
    if abs(across) <= ROUNDING * abs(rule.shared):
        across = 0.0
    size = max(along, abs(across), rule.y_error)
    along, across, own = along / size, across / size, rule.y_error / size
    variance_along, variance_across, covariance = along * along, across * across + own * own, along * across
    half_gap = (variance_across - variance_along) / 2
    root = math.sqrt(half_gap * half_gap + covariance * covariance)
    status = ROUND if root <= ROUNDING else SOLVED
    if size <= ROUNDING * abs(rule.shared):
        status = CONSTANT_Y if rule.shared == 0 else ALONG_CLOUD
    roundness = (along * own / ((variance_along + variance_across) / 2 + root)) ** 2
    if half_gap >= 0:  # The eigenvector has two forms. Use the one that loses no digits to cancellation.
        return status, half_gap + root, -covariance, roundness
    return status, abs(covariance), math.copysign(root - half_gap, -covariance), roundness


@inlined
def _from_correlation(kind: int, slope: float, unit: float) -> tuple[int, float, float, float]:
    """The same for SMA and the bisector."""
    status = SOLVED if slope != 0 else CONSTANT_Y if unit == 0 else UNCORRELATED
    sd_ratio = math.hypot(slope, unit)
    r, rise = abs(slope) / sd_ratio, math.copysign(unit / sd_ratio, slope)
    if kind == STANDARDISED:
        return status, 1 + r, rise, -((rise / (1 + r)) ** 2)
    # The bisector lies along the sum of the unit vectors of y on x and x on y.
    return status, math.hypot(r, sd_ratio) / math.hypot(1.0, slope) + r, rise, 0.0


@inlined
def solve(cloud: Summary, rule: Rule) -> Solution:
    # abs shows the compiler that the argument is not negative, so it need not call the C library for the root.
    unit = math.sqrt(abs(cloud.residual_ss)) / math.sqrt(abs(cloud.x_ss))
    base = cloud.slope if abs(cloud.slope) > ROUNDING * unit else 0.0
    if rule.kind == ERROR_ELLIPSE:
        status, run, rise, roundness = _least_error_axis(rule, base, unit)
    else:
        status, run, rise, roundness = _from_correlation(rule.kind, base, unit)
    if cloud.x_ss == 0:
        can_be_vertical = (rule.kind == ERROR_ELLIPSE) & (rule.x_error != 0)
        status = ONE_PLACE if cloud.residual_ss == 0 else SOLVED if can_be_vertical else CONSTANT_X
        run, rise, roundness = 0.0, 1.0, 0.0

    tilt = math.inf if run == 0 else unit * (rise / run)
    slope = base + tilt
    if rule.kind == ERROR_ELLIPSE:
        direction = _projection_slope(rule, slope)
    else:
        direction = -slope if rule.kind == STANDARDISED else math.nan
    length = math.sqrt(run * run + rise * rise)
    return overruled(Solution(status, slope, tilt, direction, run / length, rise / length, unit, roundness), status)
