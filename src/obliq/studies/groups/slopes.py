"""The likelihood of one slope for several groups.

At a trial slope, a group's *misfit* is q² = r²/(1 − r²), r being the correlation of its residuals with position
along the line. From a summary it is a product, and so keeps its digits as the cloud thins:

    SMA           q = K·sinh(turn)    turn = ln(own slope/trial slope)
    major axis    q = K·sin(2·turn)   turn = the angle between the two

with K = (1 − κ)/(2√|κ|), κ being the solution's roundness.

That r is also 0 at a slope's *twin*: its negative for SMA, its perpendicular for the major axis. Alone it would
call slopes of 2 and −2 equal. So a group that clearly lies on the twin's side gets the likelihood's constrained
maximum, at which its cloud is round.

The last axis of every array runs over groups. The first runs over separate comparisons, such as pairs.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats
from obliq.core.line import direction_of, slope_of
from obliq.core.uncertainty import t_quantile

# A group's side is clear when its own data settle it at this level.
_CLEAR = 0.99
_MOST_CANDIDATES, _MOST_STARTS = 64, 8
_HALVINGS = 54


class Rotations(NamedTuple):
    """The turn from a trial slope to each group's own: an angle or, for SMA, the logarithm of their ratio."""

    size: Floats
    is_opposite: Any
    """For SMA: whether the signs differ."""


@dataclass(frozen=True)
class Slopes:
    is_sma: bool
    n: Floats
    own: Floats
    elongation: Floats
    """K in the formulas above. It grows as the cloud thins."""
    is_clear: Any

    @classmethod
    def of(cls, is_sma: bool, n: Floats, own: Floats, roundness: Floats) -> "Slopes":
        elongation = (1 - roundness) / (2 * np.sqrt(np.abs(roundness)))
        return cls(
            is_sma, n, own, elongation, elongation > np.hypot(is_sma, t_quantile(_CLEAR, n - 2) / np.sqrt(n - 2))
        )

    def among(self, groups: Any) -> "Slopes":
        """From one row of all the groups, a comparison for each row of indexes."""
        return Slopes(self.is_sma, self.n[groups], self.own[groups], self.elongation[groups], self.is_clear[groups])

    def misfits(self, slope: Any) -> Any:
        """q² of each group."""
        return self._misfits(self._rotations(slope))

    def gaps(self, slope: Any) -> Any:
        """q with its sign, in such units that a small one is the turn."""
        rotations = self._rotations(slope)
        return np.copysign(np.sqrt(self._misfits(rotations)), rotations.size) * self.even_errors * np.sqrt(self.n - 2)

    @property
    def even_errors(self) -> Any:
        """The standard error of each group's turn, if its scatter is even and normal."""
        return 1 / ((1 if self.is_sma else 2) * self.elongation * np.sqrt(self.n - 2))

    def pace(self, slope: Any) -> Any:
        """The change of this slope for a unit of turn."""
        return np.abs(slope) if self.is_sma else 1 + slope * slope

    def statistic(self, slope: Any) -> Any:
        """−2 ln of the likelihood ratio, with n − 2.5 for n so that it is close to χ² in small groups."""
        return self._deviance(self._rotations(slope), self.n - 2.5)

    def common(self) -> Any:
        """The likeliest slope. Thin groups that disagree make a peak each, so several are climbed."""
        count = self.own.shape[-1]
        some = np.linspace(0, count - 1, min(count, _MOST_CANDIDATES)).round().astype(int)
        candidates = np.sort(self.own)[:, some].T
        # With every group taken as clear, the likelihood tells a slope from its twin.
        deviances = replace(self, is_clear=True)._deviance(self._rotations(candidates), self.n)
        starts = np.take_along_axis(candidates, deviances.argsort(axis=0)[:_MOST_STARTS], axis=0)
        rotations = self._rotations(starts)
        downhill = np.sign(self._score(rotations))
        steps = downhill * self._first_step(lambda step: downhill * self._score(rotations, downhill * step) <= 0)
        peaks = self._turned(starts, np.where(np.isfinite(steps), steps, 0.0))
        deviances = np.where(self._is_twin(peaks, peaks[0]), math.inf, self._deviance(self._rotations(peaks), self.n))
        return np.take_along_axis(peaks, deviances.argmin(axis=0)[None], axis=0)[0]

    def limits(self, slope: Floats, rise: float) -> tuple[float, float]:
        """The nearest slope on each side at which the statistic has risen so much, for one comparison."""
        rotations, sides, ceiling = self._rotations(slope), np.array([[-1.0], [1.0]]), self.statistic(slope) + rise
        steps = sides * self._first_step(lambda step: self._deviance(rotations, self.n - 2.5, sides * step) >= ceiling)
        if np.isfinite(steps).all():
            low, high = self._turned(slope, steps)[:, 0].tolist()
            if self.is_sma or low <= slope[0] <= high:  # Otherwise a limit has passed through the vertical.
                return min(low, high), max(low, high)
        return -math.inf, math.inf

    def _rotations(self, slope: Any) -> Rotations:
        slope = np.asarray(slope)[..., None]
        if self.is_sma:
            return Rotations(np.log(np.abs(self.own / slope)), (self.own < 0) != (slope < 0))
        (run, rise), (own_run, own_rise) = direction_of(slope), direction_of(self.own)
        return Rotations(np.arctan(slope_of(run * own_run + rise * own_rise, run * own_rise - rise * own_run)), False)

    def _turned(self, slope: Floats, step: Floats) -> Any:
        if self.is_sma:
            return slope * np.exp(step)
        (run, rise), lean = direction_of(slope), np.tan(step)
        return slope_of(run - lean * rise, rise + lean * run)

    def _is_twin(self, slope: Floats, other: Floats) -> Any:
        rotations = replace(self, own=slope[..., None])._rotations(other)
        return (rotations.is_opposite if self.is_sma else np.abs(rotations.size) > math.pi / 4)[..., 0]

    def _q(self, rotations: Rotations, step: Any) -> tuple[Floats, Floats, Any]:
        """After a further step: q, its rate of change with the turn, and what the twin's side adds to q²."""
        turn, elongation = rotations.size - np.asarray(step)[..., None], self.elongation
        if self.is_sma:  # K² − 1 is the q² of x and y themselves.
            beyond = np.where(self.is_clear & rotations.is_opposite, elongation * elongation - 1, 0.0)
            return elongation * np.sinh(turn), elongation * np.cosh(turn), beyond
        sin, cos = np.sin(2 * turn), np.cos(2 * turn)
        is_round = self.is_clear & (cos < 0)
        return elongation * np.where(is_round, 1.0, sin), 2 * elongation * np.where(is_round, 0.0, cos), 0.0

    def _misfits(self, rotations: Rotations, step: Any = 0.0) -> Any:
        q, _, beyond = self._q(rotations, step)
        return q * q + beyond

    def _deviance(self, rotations: Rotations, weights: Floats, step: Any = 0.0) -> Any:
        return (weights * np.log1p(self._misfits(rotations, step))).sum(axis=-1)

    def _score(self, rotations: Rotations, step: Any = 0.0) -> Any:
        """Half the rate at which a further step lowers the deviance."""
        q, rate, beyond = self._q(rotations, step)
        return (self.n * rate * (q / (1 + q * q + beyond))).sum(axis=-1)

    def _first_step(self, has_arrived: Callable[[Floats], Any]) -> Floats:
        """The least step for which `has_arrived` holds, or NaN. Bracketing starts well inside the narrowest peak."""
        farthest = 700.0 if self.is_sma else math.pi / 2
        far = np.minimum(0.1 / (self.elongation * np.sqrt(self.n)).max(axis=-1), 0.01)
        arrived, near = has_arrived(far), np.zeros(1)
        while (going := ~arrived & (far < farthest)).any():
            near, far = np.where(going, far, near), np.where(going, np.minimum(2 * far, far + farthest / 32), far)
            arrived = has_arrived(far)
        for _ in range(_HALVINGS):
            middle = (near + far) / 2
            is_there = has_arrived(middle)
            near, far = np.where(is_there, near, middle), np.where(is_there, middle, far)
        return np.where(arrived, far, math.nan)
