"""The line of a study, with any of its intervals."""

import math
from dataclasses import dataclass, replace

import numpy as np

from obliq.arrays import Floats
from obliq.core.line import Line
from obliq.core.spread import Changes, Spread
from obliq.core.uncertainty import UNBOUNDED, Uncertainty, symmetric, t_quantile
from obliq.data.sample import Sample
from obliq.errors import ObliqError
from obliq.fitting.assembly import assemble
from obliq.fitting.result import Fit
from obliq.fitting.single import estimate_line
from obliq.intervals import measure
from obliq.intervals.bootstrap import Resampled
from obliq.methods.base import Estimate, Method
from obliq.methods.request import RESAMPLING, Request
from obliq.studies.agreement.result import Limits

MOST_BOOTSTRAPPED = 10_000
_RANDOM_GROUPS, _GROUPS = "random groups", 100
_NO_BOUNDS = Uncertainty(math.inf, UNBOUNDED, 0.0, math.inf, math.inf)


def line_through(method: Method, x: Floats, y: Floats) -> Line | None:
    """The method's line for these points, or None if there is none or it is vertical."""
    try:
        line = estimate_line(Sample.of(x=x, y=y), method, Request()).line
    except ObliqError:
        return None
    return None if line.is_vertical else line


@dataclass(frozen=True, eq=False)
class Regression:
    fit: Fit
    estimate: Estimate
    """It is kept so that a test can try some forty levels without fitting the line again."""
    request: Request

    @classmethod
    def of(cls, method: Method, sample: Sample, request: Request) -> "Regression":
        estimate = estimate_line(sample, method, request)
        if estimate.line.is_vertical:
            raise ObliqError(
                f"The line is vertical: {sample.describe('x')} hardly varies, or does not follow y. "
                "Check the columns, or add samples at other levels."
            )
        fit = assemble(estimate, request)
        return cls(
            fit, estimate, request if fit.interval == "serial" or fit.n_clusters else request.named(fit.interval)
        )

    def with_band(self) -> "Regression":
        """The same line with an interval that has a band, which the rank interval has not."""
        interval, level, resamples, seed, _ = self.request
        if interval != "rank":
            return self
        if self.estimate.n > MOST_BOOTSTRAPPED:
            fit = replace(
                assemble(self.estimate, Request(None, level)),
                interval=_RANDOM_GROUPS,
                _uncertainty=self._from_random_groups(),
            )
            return Regression(fit, self.estimate, self.request._replace(interval=_RANDOM_GROUPS))
        request = self.estimate.method.request("bootstrap", level, resamples, seed)
        return Regression(assemble(self.estimate, request), self.estimate, request)

    def limits_at(self, level: float) -> tuple[Limits, Limits]:
        """The limits of the slope and of the intercept. Resampling is not repeated."""
        estimate, request, known = self.estimate, self.request._replace(level=level), self.fit._uncertainty
        if level == self.request.level:
            found = known
        elif isinstance(known, Resampled):
            found = known.at_level(level) if known.resolves(level) else _NO_BOUNDS
        elif request.interval in (*RESAMPLING, _RANDOM_GROUPS):
            df = _GROUPS - 1 if request.interval == _RANDOM_GROUPS else estimate.df
            df = self.fit.n_clusters - 1 if self.fit.n_clusters else df
            found = symmetric(Spread(known.slope_se, known.pivot, known.height_se), t_quantile(level, df))
        else:
            found = measure(estimate, request)[0]
        coefficients = found.coefficients(estimate.line)
        return coefficients["slope_ci"], coefficients["intercept_ci"]

    def _from_random_groups(self) -> Uncertainty:
        """The whole varies as the mean of the lines of k disjoint groups does. That costs one fit, not thousands."""
        method, center = self.estimate.method, self.estimate.line.center[0]
        x, y = self.estimate.sample.x, self.estimate.sample.y
        groups = np.array_split(np.random.default_rng(self.request.seed).permutation(len(x)), _GROUPS)
        lines = [line for rows in groups if (line := line_through(method, x[rows], y[rows]))]
        if len(lines) < _GROUPS:
            return _NO_BOUNDS
        changes = Changes(*np.array([(line.slope, line.y_at(center)) for line in lines]).T)
        spread = Spread.of(changes, None).times(1 / (_GROUPS * (_GROUPS - 1)))
        return symmetric(spread, t_quantile(self.request.level, _GROUPS - 1))
