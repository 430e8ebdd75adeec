"""Deming's slope as a function of the error ratio λ = var(y error)/var(x error)."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from obliq.arrays import Floats
from obliq.errors import ObliqError
from obliq.fitting.result import Fit
from obliq.methods.base import Method
from obliq.methods.classical import SMA, Orthogonal, XOnY, YOnX
from obliq.methods.deming import Deming
from obliq.studies.cloud import Cloud

_STEPS = 97
# The slope moves from one end to the other around λ = var(y)/var(x), and has all but arrived this far from it.
_DECADES = 3
_LARGEST_EXPONENT = 200


class RatioCurve(NamedTuple):
    """The slope and its limits are NaN at a ratio where the data determine no line."""

    lam: Floats
    slope: Floats
    low: Floats
    high: Floats
    intervals: list[str]
    """The kinds that the limits are of. The default may be serial at some ratios only."""
    ends: list[Fit]
    """y on x and x on y, which the curve approaches."""
    marks: list[tuple[float, Fit]]
    """Named lines that lie on the curve, each with its λ. That of the chosen method comes first."""


def slope_by_ratio(cloud: Cloud, fit_line: Callable[[Method], Fit]) -> RatioCurve:
    x_sd, y_sd = cloud.moments.y_given_x().x_sd, cloud.moments.x_given_y().y_sd
    if not (x_sd and y_sd):
        raise ObliqError(
            f"{'y' if x_sd else 'x'} is constant, so the error ratio changes nothing. Draw the fit instead."
        )
    middle = 2 * (math.log10(y_sd) - math.log10(x_sd))
    if abs(middle) > _LARGEST_EXPONENT:
        raise ObliqError("The spreads of x and y differ too much for their ratio to be drawn. Rescale one of them.")
    first, last = middle - _DECADES, middle + _DECADES

    marks = []
    if cloud.method is not None:
        lam = cloud.method.error_ratio(cloud.sample.variables)
        if lam is None or not 10.0**-_LARGEST_EXPONENT <= lam <= 10.0**_LARGEST_EXPONENT:
            raise ObliqError(
                "The only method that can be marked on the error-ratio curve is deming, with uncorrelated errors and a "
                "ratio between 0 and infinity. Give such a one, or no `method`: the classical lines are always marked."
            )
        marks.append((lam, fit_line(cloud.method)))
        first, last = min(first, math.log10(lam) - 0.5), max(last, math.log10(lam) + 0.5)
    named = [(10**middle, SMA()), *([(1.0, Orthogonal())] if first < 0 < last else [])]
    marks += [(lam, fit) for lam, method in named if (fit := _fit_if_any(fit_line, method))]

    ratios = np.logspace(first, last, _STEPS)
    fits = [_fit_if_any(fit_line, Deming(lam=lam)) for lam in ratios]
    if not any(fits):
        fit_line(Deming(lam=ratios[0]))  # Every ratio was refused, so give the reason.
    slope, low, high = np.array([(fit.slope, *fit.slope_ci) if fit else (math.nan,) * 3 for fit in fits]).T
    ends = [fit for end in (YOnX(), XOnY()) if (fit := _fit_if_any(fit_line, end))]
    intervals = sorted({fit.interval for fit in [*fits, *ends] if fit and fit.interval})
    return RatioCurve(ratios, slope, low, high, intervals, ends, marks)


def _fit_if_any(fit_line: Callable[[Method], Fit], method: Method) -> Fit | None:
    with suppress(ObliqError):
        return fit_line(method)
    return None
