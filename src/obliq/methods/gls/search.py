"""The global minimum of χ² = rᵀV⁻¹r over the line's angle, where the residuals' covariance V turns with the line.

Each angle costs a Cholesky factor, so few are tried. As for York's line, each gives a parabola that lies under χ²
everywhere, and an arc whose ends' parabolas stay above the best value holds nothing better.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from obliq.arrays import Floats
from obliq.core.solver import NO_CONVERGENCE, OUTCOMES, ROUND
from obliq.errors import NoLine
from obliq.methods.gls.matrices import Matrices

_FIRST_ARCS, _MOST_TRIALS = 6, 600
# An arc that is not searched may hide a dip this deep, in units of the MSWD.
_HIDDEN_DIP = 1e-3
# V is singular if the other points leave less than this share of some point's variance unexplained.
_LEAST_OWN_VARIANCE = 1e-13


class Trial(NamedTuple):
    angle: float
    chi2: float = math.inf
    derivative: float = math.nan
    curvature: float = math.nan
    """Q, such that at the angle atan τ further on χ² is at least χ² + χ²′·τ − Q·τ²."""
    distance: float = math.nan
    adjusted: Floats = np.empty((2, 0))
    """The likeliest true points."""
    middle: float = math.nan
    """How far along the line the height is uncorrelated with the angle."""
    angle_se: float = math.nan
    distance_se: float = math.nan


def try_angle(points: Floats, errors: Matrices, is_anchored: bool, angle: float) -> Trial:
    """χ² is infinite where V is singular."""
    from scipy.linalg.lapack import dpotrf, dtrtrs

    (u, v), cos, sin = points, math.cos(angle), math.sin(angle)
    variances = np.diagonal(covariance := errors.mixed(-sin, cos)).copy()
    factor, failure = dpotrf(covariance.T, lower=True, overwrite_a=True, clean=False)
    if failure or (np.diagonal(factor) ** 2 < _LEAST_OWN_VARIANCE * variances).any():
        return Trial(angle)

    def whitened(values: Floats, transposed: bool = False) -> Floats:
        return dtrtrs(factor, values, lower=True, trans=transposed)[0]  # type: ignore[no-any-return]

    across, ones = whitened(cos * v - sin * u), whitened(np.ones(len(u)))
    per_total = 0.0 if is_anchored else 1 / float(ones @ ones)
    distance = per_total * float(ones @ across)
    scores = whitened(residuals := across - distance * ones, True)
    adjusted = points - errors.with_mix(-sin, cos, scores)
    runs = whitened(along := cos * adjusted[0] + sin * adjusted[1])
    runs -= (middle := per_total * float(ones @ runs)) * ones
    in_u, in_v = errors.with_mix(cos, sin, scores)
    curvature, information = float(scores @ (cos * in_u + sin * in_v)), float(runs @ runs)
    found = float(residuals @ residuals), -2 * float(scores @ (along - middle)), curvature, distance
    return Trial(angle, *found, adjusted, middle, information**-0.5 if information else math.inf, per_total**0.5)


def search(points: Floats, errors: Matrices, is_anchored: bool) -> Trial:
    from scipy.optimize import brentq

    trials: dict[float, Trial] = {}

    def at(angle: float) -> Trial:
        if angle not in trials:
            trials[angle] = try_angle(points, errors, is_anchored, angle)
        return trials[angle]

    # The first angles avoid the axes and diagonals, where an exact coordinate makes V singular.
    first = [at((k / _FIRST_ARCS - 0.4371) * math.pi) for k in range(_FIRST_ARCS)]
    trials[first[0].angle + math.pi] = _turned_over(first[0])
    _refuse_if_alike([trial.chi2 for trial in first])
    best = Trial(math.nan)
    while len(trials) < _MOST_TRIALS:
        least = min(trial.chi2 for trial in trials.values())
        ordered = itertools.pairwise(trials[angle] for angle in sorted(trials))
        floor = best.chi2 * (1 - _HIDDEN_DIP / points.shape[1])
        arcs = [arc for arc in ordered if arc[1].angle - arc[0].angle > 1e-13 and _lower_bound(*arc) < floor]
        if not arcs:
            return best if best.chi2 <= least * (1 + 1e-6) else min(trials.values(), key=lambda trial: trial.chi2)
        left, right = min(arcs, key=lambda arc: (not _holds_minimum(*arc), min(arc[0].chi2, arc[1].chi2)))
        count = len(trials)
        if _holds_minimum(left, right):
            found = at(
                brentq(
                    lambda angle: np.nan_to_num(at(angle).derivative), left.angle, right.angle, xtol=1e-15, disp=False
                )
            )
            best = found if found.chi2 < best.chi2 else best
        if len(trials) == count:
            at((left.angle + right.angle) / 2)
    raise NoLine(
        "The search for the least χ² did not settle: very different lines fit about equally well. "
        "Check the columns and the matrices.",
        OUTCOMES[NO_CONVERGENCE],
    )


def _turned_over(trial: Trial) -> Trial:
    """The same line, half a turn further on."""
    return trial._replace(angle=trial.angle + math.pi, distance=-trial.distance, middle=-trial.middle)


def _refuse_if_alike(values: list[float]) -> None:
    if min(values) == math.inf:
        raise NoLine(
            "`x_cov` and `y_cov` leave some point, or some combination of points, with no error at all, so χ² is not "
            "defined. Add each point's own variance to the diagonal, beside what the points share.",
            "exact points",
        )
    if min(values) >= max(values) * (1 - 1e-13):
        raise NoLine(
            "The points are all in one place, or their cloud is round, with the shape of their errors: "
            "every line through it fits equally well. Check the columns and the matrices.",
            OUTCOMES[ROUND],
        )


def _holds_minimum(left: Trial, right: Trial) -> bool:
    return left.derivative < 0 < right.derivative


def _lower_bound(left: Trial, right: Trial) -> float:
    """Of χ² between two trials. Each parabola serves the whole arc, or its own half."""

    def least(width: float) -> list[float]:
        turn, ends = math.tan(width), ((left, 1), (right, -1))
        return [
            min(end.chi2, end.chi2 + turn * (side * end.derivative - turn * end.curvature))
            for end, side in ends
            if end.chi2 < math.inf
        ]

    whole, halves = least(width := right.angle - left.angle), least(width / 2)
    return max(*whole, min(halves) if len(halves) == 2 else 0.0, 0.0) if whole else math.inf
