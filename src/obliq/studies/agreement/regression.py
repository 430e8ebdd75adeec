"""The line of a study, with any of its intervals."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from obliq.arrays import Floats
from obliq.core.line import Line
from obliq.core.spread import Changes, Spread
from obliq.core.uncertainty import UNBOUNDED, Uncertainty, symmetric, t_quantile
from obliq.data.sample import Sample
from obliq.errors import ObliqError
from obliq.fitting.assembly import assemble
from obliq.fitting.result import Fit
from obliq.intervals import measure
from obliq.intervals.bootstrap import Resampled
from obliq.methods.base import Estimate, Method
from obliq.methods.request import RESAMPLING, Request
from obliq.studies.agreement.result import Limits

MOST_BOOTSTRAPPED = 10_000
_RANDOM_GROUPS, _GROUPS = "random groups", 100
_NO_BOUNDS = Uncertainty(math.inf, UNBOUNDED, 0.0, math.inf, math.inf)


def line_through(method: Method, x: Floats, y: Floats) -> Line | None:
    """None if the points give no y at x."""
    try:
        line = method.estimate_rows(Sample.of(x=x, y=y), None, Request()).line
    except ObliqError:
        return None
    return None if line.is_vertical else line


@dataclass(frozen=True, eq=False)
class Regression:
    method: Method
    sample: Sample
    estimate: Estimate
    request: Request

    @classmethod
    def of(cls, method: Method, sample: Sample, request: Request) -> "Regression":
        method.check(sample.variables, None)
        estimate = method.estimate_rows(sample, None, request)
        if estimate.line.is_vertical:
            raise ObliqError(
                f"The line is vertical: {sample.describe('x')} hardly varies, or does not follow y. "
                "Check the columns, or add samples at other levels."
            )
        if request.interval == "auto":
            default = next((name for name, applies in estimate.defaults.items() if applies), method.intervals[0])
            request = request._replace(interval=default)
        return cls(method, sample, estimate, request)

    @cached_property
    def fit(self) -> Fit:
        if self.request.interval != _RANDOM_GROUPS:
            return assemble(self.estimate, self.request)
        bare = assemble(self.estimate, self.request._replace(interval=None))
        return replace(bare, interval=_RANDOM_GROUPS, _uncertainty=self._from_random_groups())

    @property
    def uncertainty(self) -> Uncertainty:
        return self.fit._uncertainty

    def with_band(self) -> "Regression":
        """The same line with an interval that has a band, which the rank interval has not."""
        interval, level, resamples, seed = self.request
        if interval != "rank":
            return self
        if self.estimate.n > MOST_BOOTSTRAPPED:
            return replace(self, request=self.request._replace(interval=_RANDOM_GROUPS))
        return replace(self, request=self.method.request("bootstrap", level, resamples, seed))

    def limits_at(self, level: float) -> tuple[Limits, Limits]:
        """Of the slope and of the intercept. Resampling is not repeated."""
        estimate, request, known = self.estimate, self.request._replace(level=level), self.uncertainty
        if level == self.request.level:
            found = known
        elif isinstance(known, Resampled):
            found = known.at_level(level) if known.resolves(level) else _NO_BOUNDS
        elif request.interval in (*RESAMPLING, _RANDOM_GROUPS):
            freedom = _GROUPS - 1 if request.interval == _RANDOM_GROUPS else estimate.df
            found = symmetric(Spread(known.slope_se, known.pivot, known.height_se), t_quantile(level, freedom))
        else:
            found = measure(estimate, request)[0]
        coefficients = found.coefficients(estimate.line)
        return coefficients["slope_ci"], coefficients["intercept_ci"]

    def _from_random_groups(self) -> Uncertainty:
        """The whole varies as the mean of the lines of k disjoint groups does. That costs one fit, not thousands."""
        x, y, center = self.sample.x, self.sample.y, self.estimate.line.center[0]
        groups = np.array_split(np.random.default_rng(self.request.seed).permutation(len(x)), _GROUPS)
        lines = [line for rows in groups if (line := line_through(self.method, x[rows], y[rows]))]
        if len(lines) < _GROUPS:
            return _NO_BOUNDS
        changes = Changes(*np.array([(line.slope, line.y_at(center)) for line in lines]).T)
        spread = Spread.of(changes, None).times(1 / (_GROUPS * (_GROUPS - 1)))
        return symmetric(spread, t_quantile(self.request.level, _GROUPS - 1))
