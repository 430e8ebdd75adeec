"""A line with real scatter about it, beyond the measurement errors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from obliq.arrays import Floats
from obliq.core.line import Line
from obliq.core.solver import CONSTANT_X, OUTCOMES, SOLVED
from obliq.data.limits import MARKS, SIDES, limits_of
from obliq.data.sample import Sample
from obliq.data.values import is_many
from obliq.errors import NoLine, ObliqError
from obliq.methods.base import Anchor, Estimate, Method, parameter
from obliq.methods.batch import Batch
from obliq.methods.classical import SMA, Bisector, Orthogonal, XOnY, YOnX
from obliq.methods.clouds import Clouds
from obliq.methods.point_errors import PointErrorMethod
from obliq.methods.request import RESAMPLING, Request
from obliq.methods.weighting import Weighting


class _Line(NamedTuple):
    method: Method
    """Whose rule chooses the line of the true cloud."""
    scatters: str
    promises: tuple[str, ...]
    across: str | None = None


LINES = {
    "y-on-x": _Line(YOnX(), "vertically about the line", ("units", "shift")),
    "x-on-y": _Line(XOnY(), "horizontally about the line", ("units", "shift"), "horizontal"),
    "orthogonal": _Line(Orthogonal(), "at right angles to the line", ("swap", "shift"), "orthogonal"),
    "sma": _Line(SMA(), "in x and y in proportion to their spreads", ("swap", "units", "shift")),
    "bisector": _Line(Bisector(), "about the bisector of y on x and x on y", ("swap", "shift")),
}
_ASSUMES = "each point's errors are known, and the true points scatter {}"


@dataclass(frozen=True, eq=False, kw_only=True)
class IntrinsicScatter(PointErrorMethod):
    """A line about which the true points scatter, fitted by maximum likelihood.

    It finds the normal cloud of the true values, and then takes a line of that cloud. Values may be upper or lower
    limits, and outliers can be left out. The result also has `true_moments`, the vertical standard deviation `scatter`
    of the true points about the line, and its profile-likelihood limits `scatter_ci`.

    Parameters
    ----------
    x_sd, y_sd : float, array_like or str, default 0
        The standard deviations of the errors: one number, a value for each point, or a column's name.
    corr : float, array_like or str, default 0
        The correlation of each point's two errors.
    sigma, percent
        As for `York`: 2 if the errors are given as 2σ, and whether they are percentages of the values.
    line : {"y-on-x", "x-on-y", "orthogonal", "sma", "bisector"}
        Which line of the true cloud, and so in which direction the points scatter. For x on y and the orthogonal line,
        `extras` also has ``"horizontal_scatter"`` or ``"orthogonal_scatter"``.
    x_upper_limit, x_lower_limit, y_upper_limit, y_lower_limit : array_like or str, optional
        True or 1 for each row whose value is such a limit on the measured value. Cells of x and y such as ``<5`` and
        ``>2500`` are limits without these. With no errors and limits on y, this is Tobit regression.
    resistant : bool, default False
        Leave out gross outliers, up to about a fifth of the points. `outlier_weights` is 0 for those, else 1.

    See Also
    --------
    York : For points whose errors explain all their scatter.

    Notes
    -----
    The errors and the scatter are assumed to be normal and independent from point to point, and the scatter to be
    the same at every x. The true x are modelled as normal too, because leaving them free would bias the slope. The
    default interval, ``"analytic"``, comes from the observed information and Student's t. Where the line rests on a
    few precise points, the scatter is too uncertain for that. The default is then ``"envelope"``, whose limits also
    hold those at a larger scatter that the restricted likelihood allows. The envelope is also the default where the
    scatter is uneven, or where the line leans on the normal shape of x: through errors that depend on x, or limits on
    x. It then holds the limits of a line that does not. A limit whose error is missing takes that of the measured
    values nearest to it.

    References
    ----------
    Kelly, B. C. (2007). Some aspects of measurement error in linear regression of astronomical data. The
    Astrophysical Journal 665, 1489–1506. This is its model with one normal component.

    Tobin, J. (1958). Estimation of relationships for limited dependent variables. Econometrica 26, 24–36.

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
    >>> round(obliq.fit(x, ["<3", *y[1:]], obliq.IntrinsicScatter()).slope, 2)
    2.04
    """

    x_sd: Any = parameter(0.0, "The standard deviation of the error in x.", per_point=True)
    y_sd: Any = parameter(0.0, "The standard deviation of the error in y.", per_point=True)
    line: str = parameter("y-on-x", "Which line.", kind=str, choices=tuple(LINES))
    x_upper_limit: Any = parameter(None, "A column that is true where x is an upper limit.", kind=bool, per_point=True)
    x_lower_limit: Any = parameter(None, "A column that is true where x is a lower limit.", kind=bool, per_point=True)
    y_upper_limit: Any = parameter(None, "A column that is true where y is an upper limit.", kind=bool, per_point=True)
    y_lower_limit: Any = parameter(None, "A column that is true where y is a lower limit.", kind=bool, per_point=True)
    resistant: bool = parameter(False, "Discount outliers.", kind=bool)

    name = "intrinsic-scatter"
    takes_exact_points = True
    assumes = _ASSUMES.format(LINES["y-on-x"].scatters)
    intervals = ("analytic", "envelope", "robust", *RESAMPLING)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.line not in LINES:
            raise ObliqError(f"{self.name} needs `line` to be one of {', '.join(LINES)}, not {self.line!r}.")
        object.__setattr__(self, "assumes", _ASSUMES.format(LINES[self.line].scatters))
        if self.resistant not in (True, False):
            raise ObliqError(f"`resistant` is {self.resistant!r}. Give True or False.")
        for name, marks in self.limit_marks.items():
            if not (isinstance(marks, str) or is_many(marks)):
                raise ObliqError(
                    f"`{name}` is {marks!r}. It marks the rows whose {name[0]} is such a limit: "
                    "give a column, or true or false for each point."
                )

    @property
    def promises(self) -> tuple[str, ...]:
        """Outliers are looked for in y, so a resistant line need not survive a swap."""
        return tuple(each for each in LINES[self.line].promises if not (self.resistant and each == "swap"))

    @property
    def limit_marks(self) -> dict[str, Any]:
        """Those of the four arguments for limits that were given."""
        return {name: marks for name in MARKS if (marks := getattr(self, name)) is not None}

    @cached_property
    def per_point(self) -> dict[str, Any]:
        return {"x_sd": self.x_sd, "y_sd": self.y_sd, "corr": self.corr}

    def reading(self) -> dict[str, Any]:
        return super().reading() | {"limits": self.limit_marks}

    def limits(self, sample: Sample) -> dict[str, Floats]:
        return limits_of(sample.columns)

    def estimate_batch(self, batch: Batch, anchor: Anchor, request: Request) -> Estimate | None:  # type: ignore[override]
        return None if self._is_general(batch.spans.sample) else super().estimate_batch(batch, anchor, request)

    def _is_general(self, sample: Sample) -> bool:
        return self.resistant or any(name in sample.columns for name in SIDES.values())

    def weighting(self, sample: Sample, line: Line) -> Weighting:
        if self.limits(sample):
            raise ObliqError("`slope` and `through_sd` cannot be used with upper or lower limits. Leave them out.")
        return Weighting.of_errors(self.scaled_errors(sample), line.slope, "least")

    def estimate_clouds(self, clouds: Clouds, anchor: Anchor, request: Request) -> Estimate:
        from obliq.methods.scatter.fits import GeneralFit, PlainFits
        from obliq.methods.scatter.line import y_on_x
        from obliq.methods.scatter.other_lines import other_line

        sample, chosen = clouds.sample, LINES[self.line]
        # The other lines through an anchor are diameters of the free cloud's ellipse about it.
        own_anchor = anchor if self.line == "y-on-x" else None
        clouds.status[(clouds.status == SOLVED) & (clouds.low_x == clouds.high_x)] = CONSTANT_X
        frame, points = self.measure(clouds, own_anchor)
        if clouds.failure:
            raise NoLine(
                f"{sample.describe('x')} is constant, so it cannot carry a slope. Check the column.", "constant x"
            )
        if self._is_general(sample):
            fits: PlainFits = GeneralFit(clouds, points, own_anchor is not None, self.resistant)
        else:
            fits = PlainFits(clouds, points, own_anchor is not None)
        if clouds.failure:
            raise NoLine(
                f"The line is not determined: the errors in {sample.describe('x')} explain all its spread, or "
                "there are too few points. Check `x_sd` and `sigma`, or add points over a wider range."
            )
        estimate = y_on_x(self, fits, frame, own_anchor)
        if self.line != "y-on-x":
            estimate = other_line(estimate, chosen.method.projection_rule(sample), anchor, chosen.across)
        if clouds.failure:
            raise NoLine(
                f"The true x and y are uncorrelated, so the {self.line} line is not determined. Use y-on-x.",
                OUTCOMES[clouds.failure],
            )
        if request.interval == "auto":
            estimate.choose_default()
        return estimate
