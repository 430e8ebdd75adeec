"""A line with real scatter about it, beyond the measurement errors."""

from dataclasses import dataclass, replace

from obliq.core.solver import CONSTANT_X, SOLVED
from obliq.errors import NoLine
from obliq.methods.base import Anchor, Estimate
from obliq.methods.clouds import Clouds
from obliq.methods.point_errors import PointErrorMethod
from obliq.methods.request import RESAMPLING, Request
from obliq.methods.scatter_line import fit_scatter


@dataclass(frozen=True, eq=False, kw_only=True)
class IntrinsicScatter(PointErrorMethod):
    """A line about which the true points scatter, fitted by maximum likelihood.

    The result also has `scatter`, the vertical standard deviation of the true points about the line, and its
    profile-likelihood limits `scatter_ci`.

    Parameters
    ----------
    x_sd, y_sd : float, array_like or str
        The standard deviations of the errors: one number, a value for each point, or a column's name. Use 0 where a
        variable is exact.
    corr : float, array_like or str, default 0
        The correlation of each point's two errors.

    See Also
    --------
    York : For points whose errors explain all their scatter.

    Notes
    -----
    The errors and the scatter are assumed to be normal and independent from point to point, and the scatter to be
    the same at every x. The true x are modelled as normal too, because leaving them free would bias the slope. The
    default interval, ``"analytic"``, comes from the observed information and Student's t. Where the line rests on a
    few precise points, the scatter is too uncertain for that. The default is then ``"envelope"``, whose limits also
    hold those at a larger scatter that the restricted likelihood allows.

    References
    ----------
    Kelly, B. C. (2007). Some aspects of measurement error in linear regression of astronomical data. The
    Astrophysical Journal 665, 1489–1506. This is its model with one normal component.

    Cox, D. R. and Reid, N. (1987). Parameter orthogonality and approximate conditional inference. Journal of the
    Royal Statistical Society B 49, 1–39.

    Hardy, R. J. and Thompson, S. G. (1996). A likelihood approach to meta-analysis with random effects. Statistics in
    Medicine 15, 619–629.

    Examples
    --------
    >>> import obliq
    >>> x, y = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0], [2.3, 3.6, 6.4, 7.7, 10.4, 11.8]
    >>> line = obliq.fit(x, y, obliq.IntrinsicScatter(x_sd=0.05, y_sd=0.1))
    >>> round(line.slope, 2), round(line.scatter, 2)
    (1.98, 0.31)
    """

    name = "intrinsic-scatter"
    assumes = "each point's errors are known, and the true points scatter vertically about the line"
    promises = ("units", "shift")
    intervals = ("analytic", "envelope", "robust", *RESAMPLING)

    def estimate_clouds(self, clouds: Clouds, anchor: Anchor, request: Request) -> Estimate:
        clouds.status[(clouds.status == SOLVED) & (clouds.low_x == clouds.high_x)] = CONSTANT_X
        estimate = fit_scatter(self, clouds, *self.measure(clouds, anchor), anchor)
        if clouds.failure == CONSTANT_X:
            raise NoLine(
                f"{clouds.sample.describe('x')} is constant, so it cannot carry a slope. Check the column.",
                "constant x",
            )
        if clouds.failure:
            raise NoLine(
                f"The line is not determined: the errors in {clouds.sample.describe('x')} explain all its spread, or "
                "there are too few points. Check that `x_sd` is 1σ, or add points over a wider range."
            )
        if request.interval != "auto":
            return estimate
        return replace(estimate, defaults={"envelope": estimate.hangs_on_scatter()})
