"""What the samples say of the bias at a level if the line does not hold: those near it, or a curve through all."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from obliq.arrays import Floats, Indexes
from obliq.core.uncertainty import t_quantile
from obliq.fitting.result import Fit
from obliq.studies.agreement.dependence import Dependence
from obliq.studies.agreement.findings import Limits, Nearby
from obliq.studies.agreement.samples import Samples
from obliq.studies.agreement.scatter import median, resistant_sd, weighted_line

_FEWEST = 7
# A sample is near if it is within this share of the range, and this share of the level itself.
_OF_THE_RANGE, _OF_THE_LEVEL = 0.15, 0.5
# The samples contradict the line if they are this many standard errors from it, which has a chance of about 1%.
_CONTRADICTS = 2.5
_CLIPPED = 2.0
# A curve that is too slight to be found still moves the bias. Allowing for one from this many standard errors up keeps
# false passes under a parabola or an S to about 5%, and leaves most verdicts on a straight line alone.
_LEANS = 0.5
# For passes to come four times in five, that rule costs as much as this share of the curves' variance, at any level.
_OF_THE_BENDS = 0.75


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    fit: Fit
    samples: Samples
    dependence: Dependence | None

    @cached_property
    def _residuals(self) -> Floats:
        return np.asarray(self.fit.residuals(self.samples.x.mean, self.samples.y.mean, along="y"))

    @cached_property
    def _sd(self) -> Floats:
        """Of each residual. It comes from the steps between samples in order of level, which a curve hardly widens."""
        samples, shape = self.samples, self.samples.scatter.sd
        order = np.lexsort((samples.y.mean, samples.x.mean))
        own = np.hypot(shape[order][1:], shape[order][:-1])
        steps = resistant_sd(np.diff(self._residuals[order]), own, samples.least_sd * math.sqrt(2))
        return shape * median(steps / own)

    @cached_property
    def _places(self) -> Floats:
        """Each sample's x, less the share of its residual that the line puts down to error in x.

        Otherwise the ends of a narrow range would pick out the samples that erred that way. A residual that is far too
        large is not taken to be an error of x.
        """
        x, errors = self.samples.x.mean, np.clip(self._residuals, -3 * self._sd, 3 * self._sd)
        share = -float((x - x.mean()) @ errors) / (float(errors @ errors) or math.inf)
        return x + min(max(share, 0.0), 1 / max(abs(self.fit.slope), 1e-3)) * errors

    def _near(self, at: float) -> Indexes:
        x, distances = self.samples.x.mean, np.abs(self._places - at)
        nearest = np.argsort(distances, kind="stable")[: max(round(1.5 * math.sqrt(len(x))), 5)]
        reach = min(_OF_THE_RANGE * float(np.ptp(x)), _OF_THE_LEVEL * abs(at) if x.min() > 0 else math.inf)
        return nearest[distances[nearest] <= max(reach, 2 * distances[nearest[0]])]

    def doubt(self, at: float, line_se: float, is_curved: bool) -> Nearby | None:
        """Their bias, if the relation is curved or they contradict the line. Else the line can be trusted here."""
        if (n := len(self.samples.mean)) < _FEWEST:
            return None
        near = self._near(at)
        residuals, sd = self._residuals[near], float(np.sqrt(np.mean(self._sd[near] ** 2)))
        middle = median(residuals)
        departure = middle + float(np.clip(residuals - middle, -_CLIPPED * sd, _CLIPPED * sd).mean())
        se = sd / math.sqrt(len(near) if self.dependence is None else self.dependence.select(near).worth)
        if not (is_curved or abs(departure) > _CONTRADICTS * math.hypot(se, line_se)):
            return None
        # The neighbours may lie mostly on one side, where the bias is another, so they are given a slope of their own.
        runs = self._places[near] - at
        if len(near) > 2 and np.ptp(runs) > sd:
            departure, leverage = _height_at_zero(runs, residuals, sd)
            se *= math.sqrt(leverage * len(near))
        value, margin = float(self.fit.predict(at)) - at + departure, t_quantile(self.fit.level, n - 2) * se
        return Nearby(n=len(near), value=value, low=value - margin, high=value + margin)

    def flanks(self, at: float) -> Limits:
        """The differences of the next sample on each side, the lesser first."""
        x = self.samples.x.mean
        sides = np.where(x <= at, x, -np.inf).argmax(), np.where(x >= at, x, np.inf).argmin()
        low, high = sorted(float(self.samples.difference[side]) for side in sides)
        return low, high

    def with_bend(self, at: float, value: float, low: float, high: float) -> Limits:
        """The line's interval of the bias. If the samples lean towards a bow or an S, it reaches as far as theirs."""
        z, reach = t_quantile(self.fit.level, math.inf), [low, high]
        for shift, se in self._bends(at + value / 2):
            if abs(shift) > _LEANS * se:
                reach.append(value + shift + math.copysign(math.hypot((high - low) / 2, z * se), shift))
        return min(reach), max(reach)

    def usual_bend_se(self, at: float, value: float) -> float:
        """What `with_bend` adds to the standard error in effect, where the relation is straight."""
        return math.sqrt(_OF_THE_BENDS) * math.hypot(*(se for _, se in self._bends(at + value / 2)))

    def _bends(self, mean: float) -> Iterator[tuple[float, float]]:
        """How far a parabola moves the bias at this mean of x and y, with its standard error. Then a cubic's part."""
        samples, sd = self.samples, self.samples.scatter.sd
        # The level itself comes last, with no weight.
        levels, weights = np.append(samples.mean, mean), np.append((sd.min() / sd) ** 2, 0.0)
        levels, bow = (levels - levels.mean()) / (np.ptp(levels) or 1.0), None
        for power in (2, 3):
            curve = weighted_line(levels, levels**power, weights)[0]
            if bow is not None:
                curve -= bow * ((weights * bow) @ curve) / ((weights * bow) @ bow)
            if len(sd) < _FEWEST or np.abs(curve[:-1]).max() < 1e-9:  # As with only two or three levels.
                return
            bow, shape = curve, curve[:-1] / sd
            pulls, se = shape * samples.scatter.scores, abs(curve[-1]) / float(np.linalg.norm(shape))
            inflation = self.dependence.inflation(pulls) if self.dependence else 1.0
            yield float(curve[-1] * pulls.sum() / (shape @ shape)), se * math.sqrt(inflation)


def _height_at_zero(runs: Floats, values: Floats, sd: float) -> tuple[float, float]:
    """Of Huber's line, and its variance as a share of that of one value."""
    runs, values, weights = np.append(runs, 0.0), np.append(values, 0.0), np.append(np.ones(len(runs)), 0.0)
    for _ in range(10):
        residuals = weighted_line(runs, values, weights)[0]
        weights[:-1] = 1 / np.maximum(np.abs(residuals[:-1]) / (_CLIPPED * sd), 1.0)
    return -float(residuals[-1]), float((1 + runs[:-1].mean() ** 2 / runs[:-1].var()) / (len(runs) - 1))
