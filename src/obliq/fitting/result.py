"""The result of one fit."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from obliq.arrays import Floats
from obliq.core.line import Line, Points, direction_of
from obliq.core.uncertainty import Uncertainty, t_quantile
from obliq.data.containers import row_namer
from obliq.data.scales import Scales
from obliq.data.units import convert
from obliq.data.values import as_floats, as_number
from obliq.errors import ObliqError
from obliq.fitting.plain import public_fields
from obliq.methods.base import ReadingSd

# A result beyond float64 is infinite, or NaN, without NumPy's warning.
_quietly = np.errstate(over="ignore", invalid="ignore")


EXTRAS_WITH_FIELDS = ("mswd", "mswd_p_value", "scatter", "scatter_ci", "adjusted", "chi2_shares")


class Band(NamedTuple):
    """Values with their limits, in the shape of the argument."""

    value: Any
    low: Any
    high: Any


@dataclass(frozen=True, kw_only=True)
class Fit:
    """The line y = intercept + slope·x, and how far it can be trusted.

    Under `log`, slope, intercept, direction and residuals are in log₁₀ units. Points, `center` and `through`
    among them, and predictions are in the original units. What was not computed is NaN.
    """

    method: str
    assumes: str
    parameters: dict[str, Any] = field(hash=False)
    """What the method was given, such as lam."""
    slope: float
    intercept: float
    slope_se: float = math.nan
    intercept_se: float = math.nan
    slope_intercept_cov: float = math.nan
    slope_ci: tuple[float, float] = (math.nan, math.nan)
    intercept_ci: tuple[float, float] = (math.nan, math.nan)
    center: tuple[float, float]
    """A point on the line."""
    direction: float | None
    """The slope along which points are projected, and so that of the worst line."""
    mswd: float | None = None
    """χ² over its degrees of freedom."""
    mswd_p_value: float | None = None
    scatter: float | None = None
    """The standard deviation of the true y about the line."""
    scatter_ci: tuple[float, float] | None = None
    adjusted: Points | None = field(default=None, repr=False, compare=False)
    """York's estimate of each true point. Like chi2_shares, it follows the input's rows, with NaN if dropped."""
    chi2_shares: Floats | None = field(default=None, repr=False, compare=False)
    extras: dict[str, Any] = field(hash=False)
    """Further results of a method from outside the package, by name."""
    n: int
    n_dropped: int
    n_omitted: int
    interval: str | None
    level: float
    failed_resamples: int | None
    log: str | None
    through: tuple[float, float] | None
    x_name: str
    y_name: str
    x_unit: str | None
    y_unit: str | None
    """The units of x and y, if the data had any. Every number here is plain, and in those."""
    notes: tuple[str, ...]
    _scales: Scales = field(repr=False, compare=False)
    _line: Line = field(repr=False)
    _uncertainty: Uncertainty = field(repr=False, compare=False)
    _reading_sd: ReadingSd | None = field(repr=False, compare=False)
    _df: int = field(repr=False)

    @_quietly
    def predict(self, x: ArrayLike) -> Any:
        """The line's y at x."""
        scales = self._scales
        return scales.y.back(self._function_of_x().y_at(scales.x.forward(x, "x")))

    @_quietly
    def predict_x(self, y: ArrayLike) -> Any:
        """The x at which the line reaches y."""
        if self.slope == 0:
            raise ObliqError(f"The line is horizontal, at y = {self.center[1]:g}, so y does not determine x.")
        scales = self._scales
        return scales.x.back(self._line.x_at(scales.y.forward(y, "y")))

    @_quietly
    def band(self, x: ArrayLike, *, observation: bool = False) -> Band:
        """Pointwise limits for the line at x or, with `observation`, for the y of a new point read at x.

        The limits are NaN if the fit has no interval.
        """
        scales, line = self._scales, self._function_of_x()
        at = scales.x.forward(x, "x")
        if np.isinf(at).any():
            raise ObliqError("x is infinite, where the line has no limits. Give finite values, or NaN for a gap.")
        value = line.y_at(at)
        below, above = self._uncertainty.margins_at(line.run_to(at))
        if observation:
            if self._reading_sd is None:
                raise ObliqError(
                    f"{self.method} does not say what error a new observation would have, so it has no band for one. "
                    "To predict a reading, use y-on-x."
                )
            scatter = t_quantile(self.level, self._df) * self._reading_sd(line, at)
            below, above = np.hypot(below, scatter), np.hypot(above, scatter)
        return Band(*(scales.y.back(values) for values in (value, value - below, value + above)))

    @_quietly
    def bias(self, at: ArrayLike) -> Band:
        """The line's y less x, at these values of x and in the unit of x, with its limits."""
        x, y = self._scales
        levels = x.plain(at, "at")
        band = self.band(levels)
        if x.unit is not None:
            band = Band(*(convert(values, y.unit, x.unit, "y") for values in band))
        return Band(*(values - levels for values in band))

    @_quietly
    def project(
        self,
        x: ArrayLike,
        y: ArrayLike,
        *,
        along: str | float | None = None,
        x_sd: ArrayLike | None = None,
        y_sd: ArrayLike | None = None,
        corr: ArrayLike = 0.0,
    ) -> Points:
        """Where each point lands on the line. The keywords choose the direction, as for `residuals`."""
        scales = self._scales
        landed = self._line.project(*self._rays(x, y, along, x_sd, y_sd, corr))
        return Points(scales.x.back(landed.x), scales.y.back(landed.y))

    @_quietly
    def residuals(
        self,
        x: ArrayLike,
        y: ArrayLike,
        along: str | float | None = None,
        *,
        x_sd: ArrayLike | None = None,
        y_sd: ArrayLike | None = None,
        corr: ArrayLike = 0.0,
    ) -> Any:
        """Each point's signed distance from the line: positive above it or, if measured level, to its right.

        `along` is "y", "x", "orthogonal" or a slope. By default it is the fit's own `direction`, or vertical
        where there is none. With `x_sd` and `y_sd`, each point takes the direction that its errors make likeliest.
        """
        return self._line.distance(*self._rays(x, y, along, x_sd, y_sd, corr))

    def to_dict(self) -> dict[str, Any]:
        """The fields, as plain Python values, but for those with a value for each point."""
        return public_fields(self)

    def __str__(self) -> str:
        from obliq.show.text import describe_fit

        return describe_fit(self)

    def _repr_html_(self) -> str:
        from obliq.show.notebook import fit_html

        return fit_html(self)

    def _function_of_x(self) -> Line:
        if self._line.is_vertical:
            raise ObliqError(f"The line is vertical, at x = {self.center[0]:g}, so it has no y at x. Use predict_x.")
        return self._line

    def _rays(self, x: Any, y: Any, along: Any, x_sd: Any, y_sd: Any, corr: Any) -> tuple[Floats, Floats, Any, Any]:
        """The points in the line's units, and the direction in which each is projected."""
        scales = self._scales
        locate = row_namer([x, y, x_sd, y_sd, corr])
        x, y = scales.x.plain(x, "x"), scales.y.plain(y, "y")
        if x.shape != y.shape:
            raise ObliqError(f"x and y differ in length: shapes {x.shape} and {y.shape}. Give one y for each x.")
        points = scales.x.forward(x, "x"), scales.y.forward(y, "y")
        if x_sd is None and y_sd is None and not np.any(corr):
            return *points, *self._direction_along(along)
        if x_sd is None or y_sd is None or along is not None:
            raise ObliqError("Give the direction either as along, or as both x_sd and y_sd (and corr).")
        x_sd = _errors(scales.x.plain(x_sd, "x_sd", difference=True), "x_sd", x, 0, math.inf, locate)
        y_sd = _errors(scales.y.plain(y_sd, "y_sd", difference=True), "y_sd", x, 0, math.inf, locate)
        if (exact := (x_sd == 0) & (y_sd == 0)).any():
            raise ObliqError(f"x_sd and y_sd are both 0 in {locate(int(exact.argmax()))}. Give one of them an error.")
        errors = scales.x.forward_sd(x_sd, x), scales.y.forward_sd(y_sd, y), _errors(corr, "corr", x, -1, 1, locate)
        return *points, *self._line.error_direction(*errors)

    def _direction_along(self, along: Any) -> tuple[Any, Any]:
        if along is None:
            return direction_of(math.inf if self.direction is None else self.direction)
        if not isinstance(along, str):
            slope = as_number(along, "along", infinite=True)
        elif along in ("orthogonal", "perpendicular"):
            slope = -1 / self.slope if self.slope else math.inf
        elif along in ("y", "vertical", "x", "horizontal"):
            slope = math.inf if along in ("y", "vertical") else 0.0
        else:
            raise ObliqError(f'along is {along!r}. Choose "y", "x", "orthogonal" or a slope.')
        if slope == self.slope or (math.isinf(slope) and math.isinf(self.slope)):
            raise ObliqError(f"along={along!r} is parallel to the line and never meets it. Choose another direction.")
        return direction_of(slope)


def _errors(values: Any, name: str, x: Floats, least: float, most: float, locate: Callable[[int], str]) -> Floats:
    errors = as_floats(values, name)
    if errors.ndim and errors.shape != x.shape:
        raise ObliqError(f"{name} has the shape {errors.shape}, and x {x.shape}. Give one number, or one for each x.")
    if (bad := (errors < least) | (errors > most) | np.isinf(errors)).any():
        index = int(bad.argmax())
        allowed = "a finite standard deviation, from 0 up" if least == 0 else "a correlation from -1 to 1"
        raise ObliqError(f"{name} is {errors.flat[index]:g} in {locate(index)}. Give {allowed}.")
    return errors
