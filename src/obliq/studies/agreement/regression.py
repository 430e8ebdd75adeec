"""The line of a study, its tests against y = x, and the line that the bias is read from."""

import math
from dataclasses import dataclass

import numpy as np

from obliq.data.sample import Sample
from obliq.errors import ObliqError
from obliq.fitting.assembly import assemble
from obliq.fitting.result import Fit
from obliq.fitting.single import estimate_line
from obliq.methods.base import Method
from obliq.methods.estimate import Estimate
from obliq.methods.request import Request
from obliq.methods.york.method import York
from obliq.studies.agreement.dependence import Dependence
from obliq.studies.agreement.findings import CoefficientTest, IdentityTests, Test
from obliq.studies.agreement.rounding import NEGLIGIBLE, snapped
from obliq.studies.agreement.samples import Samples

MOST_BOOTSTRAPPED = 10_000
# A median line sticks to a step if this share of the samples are all at one distance from it.
_STUCK_SHARE, _FEWEST_STUCK = 0.1, 4
_CLIPPED = 3.0
# p-values are searched for up to this many standard errors, which is p = 2.6e-12.
_FARTHEST_Z, _HALVINGS = 7.0, 20


@dataclass(frozen=True, eq=False)
class Regression:
    fit: Fit
    estimate: Estimate
    request: Request

    @classmethod
    def of(cls, method: Method, sample: Sample, request: Request) -> "Regression":
        estimate = estimate_line(sample, method, request)
        if estimate.line.is_vertical:
            raise ObliqError(
                f"The line is vertical: {sample.describe('x')} hardly varies, or does not follow y. "
                "Check the columns, or add samples at other levels."
            )
        return cls(assemble(estimate, request), estimate, request)

    def with_band(self) -> Fit:
        """The same line with an interval that has a band, which the rank interval has not."""
        if self.fit.interval != "rank":
            return self.fit
        name = "bootstrap" if self.fit.n <= MOST_BOOTSTRAPPED else "robust"
        _, level, resamples, seed, _ = self.request
        return assemble(self.estimate, self.estimate.method.request(name, level, resamples, seed))

    def within_steps(self, samples: Samples, dependence: Dependence | None) -> Fit | None:
        """A line that sees within a step of rounding, if this is a median line that sticks to one.

        Whole-number results with a bias of 0.45 have a median difference of 0, but their mean shows the bias.
        """
        if not (self.estimate.method.is_from_ranks and samples.step):
            return None
        residuals = snapped(samples.y.mean - self.fit.predict(samples.x.mean), 1000 * samples.size)
        if np.unique(residuals, return_counts=True)[1].max() < max(_STUCK_SHARE * len(residuals), _FEWEST_STUCK):
            return None
        sd = samples.scatter.sd / math.sqrt(2)
        reach = np.maximum(_CLIPPED * samples.scatter.sd, 2 * samples.step)
        excess = residuals - np.clip(residuals, -reach, reach)
        sample = samples.for_fitting(y=samples.y.mean - excess, x_sd=sd, y_sd=sd, corr=0 * sd)
        method, name = York(x_sd=sd, y_sd=sd), "serial" if dependence and dependence.is_serial else "robust"
        return self.of(method, sample, method.request(name, *self.request[1:4])).fit

    def identity_tests(self, size: float) -> IdentityTests:
        """`size` is that of the largest result."""
        fit, alpha = self.fit, 1 - self.fit.level
        found = fit.test(slope=1, intercept=0) if math.isfinite(fit.slope_ci[1] - fit.slope_ci[0]) else None

        def alone(p_value: float | None, name: str, null: float, tolerance: float) -> CoefficientTest:
            ci = getattr(fit, name)
            if p_value is None or not math.isfinite(ci[1] - ci[0]):
                return CoefficientTest(math.nan, None, ci)
            p_value = self._by_ranks(name, null) if fit.interval == "rank" else p_value
            is_outside = bool(null < ci[0] - tolerance or null > ci[1] + tolerance)
            return CoefficientTest(p_value if is_outside or p_value >= alpha else 1.0, is_outside, ci)

        joint = Test(math.nan, None)
        if found and NEGLIGIBLE * size < fit.band(fit.pivot).se < math.inf:
            joint = Test(found.p_value, found.p_value < alpha)
        return IdentityTests(
            slope=alone(found.slope_p_value if found else None, "slope_ci", 1.0, 10 * NEGLIGIBLE),
            intercept=alone(found.intercept_p_value if found else None, "intercept_ci", 0.0, NEGLIGIBLE * size),
            joint=None if self.estimate.method.is_from_ranks else joint,
        )

    def _by_ranks(self, name: str, null: float) -> float:
        """The p-value at which the rank limits reach the value. A fit keeps no slopes, and could only interpolate."""
        outside, inside = 0.0, _FARTHEST_Z
        for _ in range(_HALVINGS):
            z = (outside + inside) / 2
            limits = self.estimate.own_interval("rank", math.erf(z / math.sqrt(2)))
            low, high = limits.coefficients(self.estimate.line)[name]
            outside, inside = (z, inside) if null < low or null > high else (outside, z)
        return math.erfc(outside / math.sqrt(2))
