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


class Turns(NamedTuple):
    """Of each group's own slope, from a trial slope."""

    size: Floats
    is_opposite: Any
    """For SMA: whether the signs differ."""


@dataclass(frozen=True)
class Slopes:
    is_sma: bool
    n: Floats
    own: Floats
    sharpness: Floats
    """K"""
    is_clear: Any

    @classmethod
    def of(cls, is_sma: bool, n: Floats, own: Floats, roundness: Floats) -> "Slopes":
        sharpness = (1 - roundness) / (2 * np.sqrt(np.abs(roundness)))
        return cls(is_sma, n, own, sharpness, sharpness > np.hypot(is_sma, t_quantile(_CLEAR, n - 2) / np.sqrt(n - 2)))

    def among(self, groups: Any) -> "Slopes":
        """From one row of all the groups, a comparison for each row of indexes."""
        return Slopes(self.is_sma, self.n[groups], self.own[groups], self.sharpness[groups], self.is_clear[groups])

    def misfits(self, slope: Any) -> Any:
        """q² of each group."""
        return self._misfits(self._turns(slope))

    def statistic(self, slope: Any) -> Any:
        """−2 ln of the likelihood ratio, with n − 2.5 for n so that it is close to χ² in small groups."""
        return self._cost(self._turns(slope), self.n - 2.5)

    def common(self) -> Any:
        """The likeliest slope. Thin groups that disagree make a peak each, so several are climbed."""
        count = self.own.shape[-1]
        some = np.linspace(0, count - 1, min(count, _MOST_CANDIDATES)).round().astype(int)
        candidates = np.sort(self.own)[:, some].T
        # With every group taken as clear, the likelihood tells a slope from its twin.
        costs = replace(self, is_clear=True)._cost(self._turns(candidates), self.n)
        starts = np.take_along_axis(candidates, costs.argsort(axis=0)[:_MOST_STARTS], axis=0)
        turns = self._turns(starts)
        downhill = np.sign(self._pull(turns))
        steps = downhill * self._first_step(lambda step: downhill * self._pull(turns, downhill * step) <= 0)
        peaks = self._turned(starts, np.where(np.isfinite(steps), steps, 0.0))
        costs = np.where(self._is_twin(peaks, peaks[0]), math.inf, self._cost(self._turns(peaks), self.n))
        return np.take_along_axis(peaks, costs.argmin(axis=0)[None], axis=0)[0]

    def limits(self, slope: Floats, rise: float) -> tuple[float, float]:
        """The nearest slope on each side at which the statistic has risen so much, for one comparison."""
        turns, sides, ceiling = self._turns(slope), np.array([[-1.0], [1.0]]), self.statistic(slope) + rise
        steps = sides * self._first_step(lambda step: self._cost(turns, self.n - 2.5, sides * step) >= ceiling)
        if np.isfinite(steps).all():
            low, high = self._turned(slope, steps)[:, 0].tolist()
            if self.is_sma or low <= slope[0] <= high:  # Or else it has passed through the vertical.
                return min(low, high), max(low, high)
        return -math.inf, math.inf

    def _turns(self, slope: Any) -> Turns:
        slope = np.asarray(slope)[..., None]
        if self.is_sma:
            return Turns(np.log(np.abs(self.own / slope)), (self.own < 0) != (slope < 0))
        (run, rise), (own_run, own_rise) = direction_of(slope), direction_of(self.own)
        return Turns(np.arctan(slope_of(run * own_run + rise * own_rise, run * own_rise - rise * own_run)), False)

    def _turned(self, slope: Floats, step: Floats) -> Any:
        if self.is_sma:
            return slope * np.exp(step)
        (run, rise), lean = direction_of(slope), np.tan(step)
        return slope_of(run - lean * rise, rise + lean * run)

    def _is_twin(self, slope: Floats, other: Floats) -> Any:
        turns = replace(self, own=slope[..., None])._turns(other)
        return (turns.is_opposite if self.is_sma else np.abs(turns.size) > math.pi / 4)[..., 0]

    def _q(self, turns: Turns, step: Any) -> tuple[Floats, Floats, Any]:
        """After a further step: q, its rate of change with the turn, and what the twin's side adds to q²."""
        turn, sharpness = turns.size - np.asarray(step)[..., None], self.sharpness
        if self.is_sma:  # K² − 1 is the q² of x and y themselves.
            beyond = np.where(self.is_clear & turns.is_opposite, sharpness * sharpness - 1, 0.0)
            return sharpness * np.sinh(turn), sharpness * np.cosh(turn), beyond
        sin, cos = np.sin(2 * turn), np.cos(2 * turn)
        is_round = self.is_clear & (cos < 0)
        return sharpness * np.where(is_round, 1.0, sin), 2 * sharpness * np.where(is_round, 0.0, cos), 0.0

    def _misfits(self, turns: Turns, step: Any = 0.0) -> Any:
        q, _, beyond = self._q(turns, step)
        return q * q + beyond

    def _cost(self, turns: Turns, weights: Floats, step: Any = 0.0) -> Any:
        return (weights * np.log1p(self._misfits(turns, step))).sum(axis=-1)

    def _pull(self, turns: Turns, step: Any = 0.0) -> Any:
        """Half the rate at which a further step lowers the cost."""
        q, rate, beyond = self._q(turns, step)
        return (self.n * rate * (q / (1 + q * q + beyond))).sum(axis=-1)

    def _first_step(self, has_arrived: Callable[[Floats], Any]) -> Floats:
        """The least step that arrives, or NaN. The search starts well inside the narrowest peak."""
        farthest = 700.0 if self.is_sma else math.pi / 2
        far = np.minimum(0.1 / (self.sharpness * np.sqrt(self.n)).max(axis=-1), 0.01)
        arrived, near = has_arrived(far), np.zeros(1)
        while (going := ~arrived & (far < farthest)).any():
            near, far = np.where(going, far, near), np.where(going, np.minimum(2 * far, far + farthest / 32), far)
            arrived = has_arrived(far)
        for _ in range(_HALVINGS):
            middle = (near + far) / 2
            is_there = has_arrived(middle)
            near, far = np.where(is_there, near, middle), np.where(is_there, middle, far)
        return np.where(arrived, far, math.nan)
