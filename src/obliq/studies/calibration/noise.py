"""How far a new reading may lie from the fitted line, at any x. All is in the units of the line.

Two things add up: the reading's own error, and the line's, which all unknowns share.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats
from obliq.core.uncertainty import t_quantile
from obliq.fitting.result import Fit
from obliq.studies.calibration.least_squares import Design
from obliq.studies.calibration.weights import telling

# The prior weights below keep simulated coverage closest to 95 % at both ends of the range (benchmarks/calibration.py).
# Powers above 2 and dips are seldom real. They are there so that, under a constant CV, the estimate can err both ways.
_POWERS = np.arange(0, 4.01, 0.25)
_PRIOR_OF_POWER = {0.0: 40, 1.0: 4}
_PRIOR_OF_FLOORS = np.full(8, 1.5)
_PRIOR_OF_DIPS = 1.75 * 1.4 ** np.arange(8)
# This is for a constant CV of readings that fall toward 0 as x rises.
_PRIOR_OF_FALL = 60
# Under even weights the textbook's scatter is a floor, which keeps even errors covered. So they count only this much.
_EVEN_UNDER_EVEN = 0.5
# Blanks let the estimate err both ways too, so with them the dips count only this much.
_DIPS_WITH_BLANKS = 0.15
# This share of the spread between the curves is taken from the degrees of freedom.
_DOUBT = 0.7
# With blanks, a curve levels off at one of these shares of the lowest standard.
_BLANK_LEVELS = (1, 0.3, 0.1, 0.03)
# Falling readings keep at least this share of their scatter.
_LEAST_LEFT = 0.1
_LEAST_PROBABILITY = 1e-5
# So many x under every curve stay in the processor's cache.
_AT_A_TIME = 500


class Noise(ABC):
    @abstractmethod
    def reading_sd(self, x: Any) -> Any:
        """Of one reading."""

    @abstractmethod
    def spread(self, x: Any, repeats: Any = 1) -> tuple[Any, Any]:
        """The standard deviation of a mean of readings less the line, and its degrees of freedom."""

    @abstractmethod
    def shared(self, x: Floats, repeats: Any) -> Floats:
        """Two numbers for each unknown, whose dot product is the correlation between two unknowns."""

    def margins(self, x: Any, level: float, repeats: Any = 1) -> tuple[Any, Any]:
        """How far below and above the line that mean may lie."""
        sd, df = self.spread(x, repeats)
        return (t_quantile(level, df) * sd,) * 2


@dataclass(frozen=True)
class FittedNoise(Noise):
    """The textbook's: the fit's own uncertainty, and one model of a reading's error, as in `Fit.band_x`."""

    fit: Fit
    sd_at: Callable[[Any], Any]
    df: float

    def reading_sd(self, x: Any) -> Any:
        return self.sd_at(x) + np.zeros(np.shape(x))

    def spread(self, x: Any, repeats: Any = 1) -> tuple[Any, Any]:
        line_se = self.fit._uncertainty.se_at(self.fit._line.run_to(x))
        return np.hypot(line_se, self.reading_sd(x) / np.sqrt(repeats)), self.df

    def shared(self, x: Floats, repeats: Any) -> Floats:
        errors = self.fit._uncertainty
        turn = errors.slope_se * (self.fit._line.run_to(x) - errors.pivot)
        return np.array([np.full(len(x), errors.height_se), turn]).T / self.spread(x, repeats)[0][:, None]  # type: ignore[no-any-return]

    def margins(self, x: Any, level: float, repeats: Any = 1) -> tuple[Any, Any]:
        own = t_quantile(level, self.df) * self.reading_sd(x) / np.sqrt(repeats)
        below, above = self.fit._uncertainty.margins_at(self.fit._line.run_to(x))
        return np.hypot(below, own), np.hypot(above, own)


class VarianceCurves(NamedTuple):
    """Ways in which a reading's variance may follow x, as arrays with a value for each curve.

    From `start` to `top` the variance is in proportion to xᵖ·(1 + (knee/x)²)^bend. A bend of 1 gives a floor with a
    constant CV above it, which is the two-component model of Rocke and Lorenzato (1995), and -1 gives a dip. Below
    `start` the variance falls as x², down to `least`. Above `top` it grows no faster than x². On the way from 0 to
    `top` the standard deviation also loses the share `fall`, along a straight line.
    """

    power: Floats
    knee: Floats
    bend: Floats
    least: Floats
    start: Floats
    top: Floats
    fall: Floats

    def __call__(self, x: Any) -> Floats:
        """With an axis for the curves after those of x."""
        x = np.maximum(x, self.least.min())[..., None]
        # Powers are slow, so both are taken at once, from one logarithm for each x.
        log_x, log_top = np.maximum(np.log(x), np.log(self.least)), np.log(self.top)
        log_level = np.minimum(np.maximum(log_x, np.log(self.start)), log_top)
        beyond = log_x - log_level
        power = self.power * (log_level - log_top) + np.minimum(2 * beyond, np.minimum(self.power, 2) * beyond)
        knee = 1 + (self.knee / np.minimum(np.maximum(x, self.start), self.top)) ** 2
        left = 1 - self.fall * np.minimum(np.maximum(x, self.least) / self.top, 1)
        return np.exp(power) * np.where(self.bend < 0, 1 / knee, knee) * left**2  # type: ignore[no-any-return]


def _curves(design: Design) -> tuple[VarianceCurves, Floats]:
    """The curves, and the prior weight of each."""
    lowest, top = design.lowest, float(design.x.max())
    knees = np.geomspace(lowest / 2, top / 2, len(_PRIOR_OF_FLOORS))
    shares, dips = (_BLANK_LEVELS, _DIPS_WITH_BLANKS) if has_blanks(design) else ((1,), 1.0)
    # The line can pass through single readings at the lowest levels, so only replicates there could rule a dip out.
    low = design.x[design.x <= lowest]
    dips *= len(low) > len(np.unique(low))
    rows: list[tuple[float, ...]] = []
    center_x, center_y, slope = design.line(np.ones(len(design.x)))
    at_zero, at_top = center_y + slope * (np.array([0.0, top]) - center_x)
    for least in lowest * np.array(shares):
        rows += [(p, 0, 0, least if p else lowest, lowest, top, 0, _PRIOR_OF_POWER.get(p, 1)) for p in _POWERS.tolist()]
        for knee, of_floor, of_dip in zip(knees, _PRIOR_OF_FLOORS, dips * _PRIOR_OF_DIPS, strict=True):
            rows += [(2, knee, 1, least, least, top, 0, of_floor), (2, knee, -1, least, lowest, top, 0, of_dip)]
        if abs(at_top) < abs(at_zero):
            rows += [(0, 0, 0, lowest, lowest, top, 1 - max(at_top / at_zero, _LEAST_LEFT), _PRIOR_OF_FALL)]
    *columns, priors = np.array(rows).T
    return VarianceCurves(*columns), priors


def has_blanks(design: Design) -> bool:
    """Whether there are blanks that show their own scatter."""
    return len(np.unique(design.y[design.x == 0])) > 1


@dataclass(frozen=True)
class AveragedNoise(Noise):
    """For a weighted line: an average over many curves of the variance, each by how well it fits the residuals.

    Real errors seldom follow 1/x or 1/x² exactly, and a few standards do not settle which they follow. To take the
    weights as true gives limits that cover as little as 70 % at the lowest standard. Here the logarithm of the
    variance is averaged, and its spread between the curves costs degrees of freedom, as in Satterthwaite's rule.
    """

    curves: VarianceCurves
    probabilities: Floats
    scales: Floats
    """The factor that turns each curve into a variance."""
    center: float
    line: Floats
    """Under each curve: the variance of the line's height at `center`, its covariance with the slope, the slope's."""
    least_variance: float
    df: int

    @classmethod
    def of(cls, design: Design, weights: Floats, least_sd: float = 0.0) -> "AveragedNoise":
        """For the line that these weights give."""
        judged = telling(design)
        curves, priors = _curves(judged)
        if not np.ptp(weights):
            priors = priors * np.where(curves.power + curves.fall == 0, _EVEN_UNDER_EVEN, 1.0)
        likelihoods, scales = judged.likelihood(1 / curves(judged.x).T)
        odds = priors * np.exp(np.minimum(likelihoods - likelihoods[priors > 0].max(), 0))
        kept = odds > _LEAST_PROBABILITY * odds.sum()
        curves, odds, scales = VarianceCurves(*(each[kept] for each in curves)), odds[kept], scales[kept]

        center = np.asarray(design.center(weights)[0]).item()
        run = design.x - center
        on_height, on_slope = weights / weights.sum() * (design.anchor is None), weights * run / (weights @ run**2)
        # A level near the edge between two steps reads as either, so rounding alone can scatter it by half a step.
        least = max(design.step / 2, least_sd) ** 2
        variances = np.maximum(scales * curves(design.x), least)
        line = np.array([on_height**2, on_height * on_slope, on_slope**2]) @ variances
        return cls(curves, odds / odds.sum(), scales, center, line, least, judged.df)

    def reading_sd(self, x: Any) -> Any:
        return np.exp(np.log(self._reading_variances(x)) @ self.probabilities / 2)

    def spread(self, x: Any, repeats: Any = 1) -> tuple[Any, Any]:
        if np.size(x) > _AT_A_TIME:
            count = math.ceil(np.size(x) / _AT_A_TIME)
            parts = (np.array_split(each.ravel(), count) for each in np.broadcast_arrays(x, repeats))
            sd, df = np.hstack([*map(self.spread, *parts)]).reshape(2, *np.shape(x))
            return sd, df
        logs = np.log(self._variances(x, repeats))
        mean = logs @ self.probabilities
        doubt = (logs - mean[..., None]) ** 2 @ self.probabilities
        # The logarithm of a variance on df degrees of freedom has a variance of about 2/df.
        return np.exp(mean / 2), np.maximum(1 / (1 / self.df + _DOUBT * doubt / 2), min(self.df, 2))

    def shared(self, x: Floats, repeats: Any) -> Floats:
        height, both, slope = self.line @ self.probabilities
        turn = math.sqrt(slope) * (x - self.center + both / slope)
        shift = np.full(len(x), math.sqrt(max(height - both * (both / slope), 0)))
        return np.array([shift, turn]).T / np.sqrt(self._variances(x, repeats) @ self.probabilities)[:, None]  # type: ignore[no-any-return]

    def _reading_variances(self, x: Any) -> Floats:
        return np.maximum(self.scales * self.curves(x), self.least_variance)

    def _variances(self, x: Any, repeats: Any) -> Floats:
        run, (height, both, slope) = np.asarray(x)[..., None] - self.center, self.line
        own = self._reading_variances(x) / np.asarray(repeats)[..., None]
        return own + height + run * (2 * both + run * slope)  # type: ignore[no-any-return]
