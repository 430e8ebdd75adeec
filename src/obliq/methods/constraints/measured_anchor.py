"""A line through a point that is itself measured, so that it is weighed against the others (Theil and Goldberger 1961).

The line is the method's own anchored one, through the likeliest true place of that point. The weighted residuals add
up to a force on the anchor, and the anchor moves by its covariance times that force. For York's line this is exactly
the fit with one more point. As the errors grow, the line becomes the free one.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from obliq.core.line import Line
from obliq.data.sample import Sample
from obliq.data.scales import Scales
from obliq.data.variables import Variables
from obliq.errors import NoLine, ObliqError
from obliq.methods.base import Anchor, Estimate, Method
from obliq.methods.constraints.weighed import Pull, weighed
from obliq.methods.constraints.wrapper import Wrapper
from obliq.methods.request import Request
from obliq.methods.weighting import Weights

_DEFAULT = Request("auto")
_FEWEST_FOR_FREE_LINE = 4
# An anchor's error counts as at most this many times that of a point, so that their ratio can be squared.
_VAGUEST = 1e100
_UNDAMPED_ROUNDS, _MOST_ROUNDS, _SETTLED = 15, 300, 1e-7
# The anchor is moved this many standard errors of the mean residual each way, to see how the line responds.
_NUDGE = 0.05


@dataclass(frozen=True, eq=False)
class MeasuredAnchor(Wrapper):
    sd: tuple[Any, Any]

    @classmethod
    def of(cls, inner: Method, sd: Any) -> "MeasuredAnchor":
        try:
            x_sd, y_sd = sd
        except (TypeError, ValueError):
            raise ObliqError(
                f"`through_sd` is {sd!r}. Give the pair (x_sd, y_sd), with 0 for a coordinate that is exact."
            ) from None
        return cls(inner, (x_sd, y_sd))

    def constraints(self, scales: Scales) -> dict[str, Any]:
        return {"through_sd": tuple(self._in_units(scales))}

    def _in_units(self, scales: Scales) -> list[float]:
        found = [scale.plain(sd, "through_sd", difference=True) for scale, sd in zip(scales, self.sd, strict=True)]
        if not all(sd.ndim == 0 and 0 <= sd < math.inf for sd in found):
            raise ObliqError(f"`through_sd` is {self.sd!r:.60}. Give two finite standard deviations, from 0 up.")
        return [float(sd) for sd in found]

    def check(self, variables: Variables, anchor: Anchor) -> None:
        self._in_units(variables.scales)
        super().check(variables, anchor)

    def estimate(self, sample: Sample, anchor: Anchor) -> Estimate:
        assert anchor is not None
        given = zip(sample.scales, self._in_units(sample.scales), anchor, strict=True)
        x_sd, y_sd = (float(scale.forward_sd(np.array(sd), scale.back(at))) for scale, sd, at in given)
        if x_sd == y_sd == 0:
            return replace(self.inner.estimate_rows(sample, anchor, _DEFAULT), method=self)
        # A poor anchor may lie where the anchored slope has the other sign, so the search starts on the free line.
        free, spent = self._free_line(sample), 0.0
        place = anchor if free is None else (anchor[0], float(free.y_at(anchor[0])))
        for done in range(_MOST_ROUNDS):
            fitted = self._anchored(sample, place, _DEFAULT)
            slope, pull = fitted.line.slope, self._pull(fitted, spent, free)
            sd, unit = math.hypot(y_sd, slope * x_sd), pull.weights.unit
            rise = (place[1] - anchor[1]) - slope * (place[0] - anchor[0])
            # The points have the share `freedom` in the line's height at the anchor, which has the rest.
            ratio = min(sd / unit, _VAGUEST) ** 2 if unit else 0.0
            rest = 1 / (1 + ratio * pull.stiffness)
            freedom = ratio * pull.stiffness * rest
            per_variance = (freedom * rise + rest * ratio * pull.force * unit) / sd if sd else 0.0
            step_x = (anchor[0] - place[0]) - per_variance * slope * x_sd * (x_sd / (sd or 1.0))
            step_y = (anchor[1] - place[1]) + per_variance * y_sd * (y_sd / (sd or 1.0))
            rounding = 8 * sum(math.ulp(y) + abs(slope) * math.ulp(x) for x, y in (place, anchor))
            is_still = abs(step_y) + abs(slope * step_x) <= _SETTLED * sd * math.sqrt(rest) + rounding
            # The later rounds are damped and keep their degrees of freedom, so that they cannot cycle.
            is_late = done >= _UNDAMPED_ROUNDS
            if is_still and (is_late or abs(freedom - spent) < 1e-4):
                return weighed(self, fitted, pull, min(sd, _VAGUEST * unit or sd), rise, freedom, rest)
            damping, spent = (0.4, spent) if is_late else (1.0, freedom)
            place = place[0] + damping * step_x, place[1] + damping * step_y
        raise NoLine(
            "The line did not settle between the points and `through`. Check `through_sd`, or leave it out.",
            "no convergence",
        )

    def _free_line(self, sample: Sample) -> Line | None:
        try:
            free = self.inner.estimate_rows(sample, None, Request()).line
        except NoLine:
            return None
        return None if free.is_vertical or sample.n < _FEWEST_FOR_FREE_LINE else free

    def _anchored(self, sample: Sample, place: tuple[float, float], request: Request) -> Estimate:
        fitted = self.inner.estimate_rows(sample, place, request)
        if fitted.line.is_vertical:
            raise NoLine("The line is vertical, so `through_sd` cannot be weighed. Swap x and y.", "constant x")
        return fitted

    def _pull(self, fitted: Estimate, freedom: float, free: Line | None) -> Pull:
        sample, line, counts = fitted.sample, fitted.line, fitted.sample.repeats
        weighting, (x, y) = self.inner.weighting(sample, line), line.center
        # These weights only come near the method's own. So they are taken about the free line, which pulls as a spring.
        is_spring = free is not None and (self.is_resistant or weighting.size == "least")
        about = free if free is not None and is_spring else line
        residuals, df = about.steps(sample.x, sample.y, 0.0, 1.0), fitted.df - (1 if is_spring else freedom)
        weighting = self.inner.weighting(sample, about) if is_spring else weighting
        weights = Weights.of(weighting, residuals, counts, df, self.is_resistant)
        stiff, runs = counts * weights.stiffness, line.run_to(sample.x)
        if is_york := weighting.size == "known" and weights.inverse is None and not is_spring:
            # York's standard errors are those of least squares on the adjusted points.
            direction = line.error_direction(*self.inner.scaled_errors(sample))
            runs = line.run_to(line.project(sample.x, sample.y, *direction).x)
        turn = by_least_squares = float(-(stiff @ runs) / (counts @ (runs * weights.stiffened(runs))))
        if not weights.unit:
            return Pull(weights, 0.0, 0.0, turn)
        if not is_york:
            nudge = max(_NUDGE * weights.unit / math.sqrt(stiff.sum()), 1e4 * math.ulp(y))
            lower, upper = (self._anchored(sample, (x, y + way * nudge), Request()).line.slope for way in (-1, 1))
            turn = (upper - lower) / (2 * nudge)
        stiffness = max(float(stiff @ (1 + (by_least_squares if is_spring else turn) * runs)), 0.0)
        force = stiffness * (about.y_at(x) - y) if is_spring else counts @ weights.times(residuals)
        return Pull(weights, float(force) / weights.unit, stiffness, turn)
