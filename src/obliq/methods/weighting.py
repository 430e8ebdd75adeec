"""How a method weighs the vertical distances of its points from a line.

That is all that a known slope or a measured anchor needs to know of it, so both are written once for every method.
"""

import math
from typing import Any, Literal, NamedTuple

import numpy as np

from obliq.arrays import Floats, Indexes
from obliq.errors import NoLine

# Huber's loss turns from squares to distances at this many standard deviations.
_CORNER = 1.4
_MAD_PER_SD = 0.6744897501960817


class Weighting(NamedTuple):
    sd: Any = 1.0
    """Of each row's vertical distance, or of all alike."""
    size: Literal["relative", "known", "least"] = "relative"
    """Whether those are right only up to a factor, are all the scatter, or have a real scatter to be added to them."""
    covariance: Floats | None = None
    """Between the rows' distances, if their errors are shared. The size is then known."""
    is_median: bool = False
    has_error_model: bool = True
    """Whether it also says how a new reading would scatter."""

    @classmethod
    def of_errors(cls, errors: tuple[Floats, ...], slope: float, size: Literal["known", "least"]) -> "Weighting":
        """From each row's x_sd, y_sd and corr."""
        x_sd, y_sd, corr = errors
        sd = np.hypot(y_sd - slope * corr * x_sd, slope * x_sd * np.sqrt((1 - corr) * (1 + corr)))
        if size == "known" and not sd.all():
            raise NoLine(
                f"Along the slope {slope:g}, some points' errors run along the line, so they would have all the "
                "weight. Give them a `y_sd`, or a `corr` short of ±1.",
                "exact points",
            )
        return cls(sd, size, has_error_model=size == "least")


class Weights(NamedTuple):
    """A `Weighting` whose size has been fitted to the residuals. They are in units of `unit`, so that squares fit."""

    unit: float
    of_rows: Floats
    """The reciprocal of each row's variance."""
    discounts: Any
    """How much each row counts under Huber's loss, from 0 to 1."""
    scatter: float
    """The real scatter that was added, in the units of y."""
    inverse: Floats | None
    """Of the covariance between rows, if there is one."""

    @classmethod
    def of(cls, weighting: Weighting, residuals: Floats, counts: Floats, df: float, is_resistant: bool) -> "Weights":
        sd, scatter = np.broadcast_to(weighting.sd, residuals.shape), 0.0
        if weighting.size == "relative":
            sd = sd * _factor(residuals / sd, counts, df, is_resistant)
        elif weighting.size == "least":
            sd = np.hypot(sd, scatter := added_scatter(sd, residuals, counts, df, is_resistant))
        if not (unit := float(sd.max())):  # The points lie on the line.
            alike = np.broadcast_to(weighting.sd if np.all(weighting.sd) else 1.0, sd.shape)
            return cls(0.0, (alike.max() / alike) ** 2, 1.0, 0.0, None)
        sd = np.maximum(sd, 1e-50 * unit)
        discounts = _CORNER / np.maximum(np.abs(residuals) / sd, _CORNER) if is_resistant else 1.0
        if weighting.covariance is None:
            return cls(unit, (unit / sd) ** 2, discounts, scatter, None)
        inverse: Any = np.linalg.inv(weighting.covariance / unit / unit)
        return cls(unit, np.diag(inverse), 1.0, 0.0, inverse)

    def times(self, values: Floats) -> Floats:
        """The weight matrix times a column."""
        return self.of_rows * self.discounts * values if self.inverse is None else self.inverse @ values

    def stiffened(self, values: Floats) -> Floats:
        """The same product for a change in the residuals, to which rows beyond Huber's corner do not respond."""
        return self.stiffness * values if self.inverse is None else self.inverse @ values

    @property
    def stiffness(self) -> Floats:
        """How fast each row's weighted residual falls as the line rises. Beyond Huber's corner it does not."""
        if self.inverse is not None:
            return self.inverse.sum(axis=1)  # type: ignore[no-any-return]
        is_inside = np.equal(self.discounts, 1)
        return self.of_rows * (is_inside if is_inside.any() else self.discounts)  # type: ignore[no-any-return]


def quantiles(values: Floats, counts: Floats, ranks: Any, groups: Indexes | None = None) -> Any:
    """The values at these ranks, counted from 0 and on through `groups`. A rank with a fraction lies between two."""
    order = np.argsort(values) if groups is None else np.lexsort((values, groups))
    ends, ordered = np.cumsum(counts[order]), np.append(values[order], math.nan)
    below, above = (ordered[np.searchsorted(ends, each(ranks), "right")] for each in (np.floor, np.ceil))
    return below + (ranks - np.floor(ranks)) * (above - below)


def median(values: Floats, counts: Floats) -> float:
    return float(quantiles(values, counts, (counts.sum() - 1) / 2))


def _factor(residuals: Floats, counts: Floats, df: float, is_resistant: bool) -> float:
    """The standard deviation of residuals that have these degrees of freedom."""
    if not (df > 0 and (largest := float(np.abs(residuals).max()))):
        return 0.0
    if is_resistant and (middle := median(np.abs(residuals), counts)):
        return middle / _MAD_PER_SD * math.sqrt(counts.sum() / df)
    return largest * math.sqrt(counts @ (residuals / largest) ** 2 / df)


def added_scatter(sd: Floats, residuals: Floats, counts: Floats, chi2: float, is_resistant: bool = False) -> float:
    """The scatter that brings χ² down to this value, or 0 (Paule and Mandel 1982)."""
    from scipy.optimize import brentq

    if not (most := _factor(residuals, counts, chi2, is_resistant)):
        return 0.0

    def excess(share: float) -> float:
        return _factor(residuals / np.hypot(sd, share * most), counts, chi2, is_resistant) - 1

    return most * float(brentq(excess, 1e-9, 2.0, xtol=1e-14)) if excess(1e-9) > 0 else 0.0
