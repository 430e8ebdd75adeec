"""The public face of a summary. Equation numbers are those of McCartin (2012)."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from obliq.arrays import Floats
from obliq.core.ellipse import Ellipse, as_count
from obliq.core.line import Points, direction_of
from obliq.core.solver import ROUNDING
from obliq.core.summary import LARGEST_SPREAD, SMALLEST_SPREAD, Summary, merge
from obliq.data.parts import gather_or_stream
from obliq.data.provenance import Missing
from obliq.data.scales import LINEAR, Scales
from obliq.data.values import as_floats, as_number, as_point
from obliq.errors import ObliqError
from obliq.methods.summaries import summarise_any


class YGivenX(NamedTuple):
    """x has the spread x_sd; given x, y scatters by residual_sd about a line of this slope (dy/dx)."""

    x_sd: float
    slope: float
    residual_sd: float


class XGivenY(NamedTuple):
    """y has the spread y_sd; given y, x scatters by residual_sd about a line of this slope (dx/dy)."""

    y_sd: float
    slope: float
    residual_sd: float


@dataclass(frozen=True, repr=False)
class Moments:
    """Count, centroid and covariance of a cloud. `a + b` is the summary of both clouds together.

    >>> both = Moments.from_data([1, 2], [2, 3]) + Moments.from_data([3, 4], [7, 8])
    >>> both.n, both.mean
    (4, (2.5, 5.0))
    """

    summary: Summary
    n_dropped: int = 0
    n_omitted: int = 0
    scales: Scales = LINEAR
    """They hold the units of the data, if those had any."""

    @classmethod
    def from_data(
        cls, x: Any, y: Any, *, data: Any = None, counts: Any = None, omit: Any = None, missing: Missing = "drop"
    ) -> "Moments":
        """The arguments are those of `fit`. No rows give an empty summary, which can only be added to."""
        rows = gather_or_stream(x, y, data=data, counts=counts, omit=omit, log=None, missing=missing)
        sample, summary, _ = summarise_any(rows)
        return cls(summary, sample.provenance.n_dropped, sample.provenance.n_omitted, sample.scales)

    @classmethod
    def from_covariance(cls, cov: ArrayLike, mean: ArrayLike = (0.0, 0.0), n: int = 1) -> "Moments":
        """From a 2 × 2 covariance with divisor n. Intervals and merges need the true n; lines do not."""
        matrix = as_floats(cov, "cov")
        if matrix.shape != (2, 2) or not np.isfinite(matrix).all():
            raise ObliqError("cov must be a 2 × 2 matrix of finite numbers: [[var x, cov], [cov, var y]].")
        (x_var, cross), (mirrored, y_var) = matrix.tolist()
        if x_var < 0 or y_var < 0:
            raise ObliqError("cov has a negative variance. Give [[var x, cov], [cov, var y]].")
        largest = math.sqrt(x_var) * math.sqrt(y_var)
        if abs(cross - mirrored) > ROUNDING * largest:
            raise ObliqError(f"cov is not symmetric: {cross} and {mirrored}. Give [[var x, cov], [cov, var y]].")
        if abs(cross) > largest * (1 + ROUNDING):
            raise ObliqError(f"cov is not positive semi-definite: the covariance can be at most ±{largest:g}.")
        slope = cross / x_var if x_var else 0.0
        return cls._from_factor(x_var, slope, max(y_var - slope * cross, 0.0), mean, n)

    @classmethod
    def from_y_given_x(
        cls, x_sd: float, slope: float, residual_sd: float, *, mean: ArrayLike = (0.0, 0.0), n: int = 1
    ) -> "Moments":
        """x ~ Normal(x̄, x_sd), then y ~ Normal(ȳ + slope·(x − x̄), residual_sd)."""
        x_sd, residual_sd = _as_sd(x_sd, "x_sd"), _as_sd(residual_sd, "residual_sd")
        slope = as_number(slope, "slope")
        return cls._from_factor(x_sd * x_sd, slope if x_sd else 0.0, residual_sd * residual_sd, mean, n)

    @classmethod
    def from_x_given_y(
        cls, y_sd: float, slope: float, residual_sd: float, *, mean: ArrayLike = (0.0, 0.0), n: int = 1
    ) -> "Moments":
        """y ~ Normal(ȳ, y_sd), then x ~ Normal(x̄ + slope·(y − ȳ), residual_sd)."""
        given = _as_sd(y_sd, "y_sd"), as_number(slope, "slope"), _as_sd(residual_sd, "residual_sd")
        return cls.from_y_given_x(*_swap_axes(*given), mean=mean, n=n)

    @classmethod
    def _from_factor(cls, x_var: float, slope: float, residual_var: float, mean: Any, n: Any) -> "Moments":
        count = float(as_count(n, "n", least=1))
        summary = Summary(count, *as_point(mean, "mean"), 0.0, 0.0, count * x_var, slope, count * residual_var)
        _as_sd(summary.x_spread / math.sqrt(count), "The standard deviation of x")
        _as_sd(summary.y_spread / math.sqrt(count), "The standard deviation of y")
        return cls(summary)

    def __add__(self, other: "Moments") -> "Moments":
        if not isinstance(other, Moments):
            return NotImplemented
        scales = other.scales if self.scales == LINEAR else self.scales
        if other.scales != LINEAR and other.scales.unit_names != scales.unit_names:
            raise ObliqError("These moments are in different units. Convert the data to one before summarising them.")
        total = merge(self.summary, other.summary)
        if not math.isfinite(total.x_ss + total.residual_ss):
            raise ObliqError("The clouds are too far apart for their squares to fit float64. Rescale the data.")
        return Moments(total, self.n_dropped + other.n_dropped, self.n_omitted + other.n_omitted, scales)

    def __radd__(self, other: int) -> "Moments":
        return self if other == 0 else NotImplemented  # So that sum() works.

    def __repr__(self) -> str:
        if not self.n:
            return "Moments(n=0)"
        return f"Moments(n={self.n}, mean={self.mean}, covariance={self.covariance.tolist()})"

    @property
    def n(self) -> int:
        return int(self.summary.n)

    @property
    def mean(self) -> tuple[float, float]:
        cloud = self._cloud
        return cloud.origin_x + cloud.offset_x, cloud.origin_y + cloud.offset_y

    @property
    def covariance(self) -> Floats:
        """With divisor n (eq. 2 and 3)."""
        cloud = self._cloud
        cross = cloud.slope * cloud.x_ss
        sums: Floats = np.array([[cloud.x_ss, cross], [cross, cloud.slope * cross + cloud.residual_ss]])
        return sums / cloud.n

    @property
    def r(self) -> float:
        """The correlation; NaN if a column is constant."""
        cloud = self._cloud
        return cloud.slope * cloud.x_spread / cloud.y_spread if cloud.x_ss and cloud.y_spread else math.nan

    def y_given_x(self) -> YGivenX:
        cloud = self._cloud
        return YGivenX(math.sqrt(cloud.x_ss / cloud.n), cloud.slope, math.sqrt(cloud.residual_ss / cloud.n))

    def x_given_y(self) -> XGivenY:
        return XGivenY(*_swap_axes(*self.y_given_x()))

    def sample(self, n: int, rng: int | np.random.Generator | None = 0) -> Points:
        """Draw n points from the normal distribution with these moments."""
        x_sd, slope, residual_sd = self.y_given_x()
        try:
            generator = np.random.default_rng(rng)
        except (TypeError, ValueError):
            raise ObliqError(f"rng is {rng!r}. Give a whole number from 0 up, a NumPy Generator, or None.") from None
        along, across = generator.standard_normal((2, as_count(n, "n", least=0)))
        return Points(self.mean[0] + x_sd * along, self.mean[1] + (slope * x_sd * along + residual_sd * across))

    def conjugate(self, slope: ArrayLike) -> Any:
        """The slope of the best line when points are projected along `slope`, and the reverse (eq. 13)."""
        return self.concentration_ellipse().conjugate(slope)

    def orthogonal_ss(self, slope: ArrayLike) -> Any:
        """The sum of squared perpendicular distances to the line of this slope through the centroid (eq. 27)."""
        cloud = self._cloud
        dx, dy = direction_of(as_floats(slope, "slope"))
        return ((dy - cloud.slope * dx) * cloud.x_spread) ** 2 + cloud.residual_ss * dx * dx

    def oblique_ss(self, slope: ArrayLike, direction: ArrayLike) -> Any:
        """The same for distances measured along `direction` (eq. 11). Infinite if that is parallel to the line."""
        dx, dy = direction_of(as_floats(slope, "slope"))
        sx, sy = direction_of(as_floats(direction, "direction"))
        sine = dx * sy - dy * sx
        with np.errstate(all="ignore"):
            return self.orthogonal_ss(slope) / sine / sine

    @property
    def apollonius_constant(self) -> float:
        """n/S⊥(m) + n/S⊥(s), the same for every conjugate pair (eq. 35). Infinite for points on a line."""
        x_sd, _, residual_sd = self.y_given_x()
        if x_sd == 0 or residual_sd == 0:
            return math.inf
        root = math.hypot(x_sd, self.x_given_y().y_sd) / x_sd / residual_sd
        return root * root

    def concentration_ellipse(self) -> Ellipse:
        """The ellipse that, evenly filled, has the data's centroid and covariance (eq. 25)."""
        x_sd, slope, residual_sd = self.y_given_x()
        return Ellipse(self.mean, 2 * x_sd, slope, 2 * residual_sd)

    def inertia_ellipse(self) -> Ellipse:
        """The ellipse whose semi-diameter along a slope is 1/√orthogonal_ss(slope) (eq. 26)."""
        cloud = self._cloud
        if cloud.x_ss == 0 or cloud.residual_ss == 0:
            raise ObliqError(
                "The points lie on one line, so the inertia ellipse is infinitely long. Use concentration_ellipse()."
            )
        return Ellipse(self.mean, 1 / math.sqrt(cloud.residual_ss), cloud.slope, 1 / cloud.x_spread)

    @property
    def _cloud(self) -> Summary:
        if not self.summary.n:
            raise ObliqError("These moments summarise no points. Add the moments of some data to them.")
        return self.summary


def _swap_axes(sd: float, slope: float, residual_sd: float) -> tuple[float, float, float]:
    """From either conditional form to the other."""
    other_sd = math.hypot(slope * sd, residual_sd)
    if other_sd == 0:
        return 0.0, 0.0, sd
    return other_sd, (slope * sd / other_sd) * (sd / other_sd), sd * (residual_sd / other_sd)


def _as_sd(value: Any, name: str) -> float:
    sd = as_number(value, name)
    if sd < 0:
        raise ObliqError(f"{name} is negative ({sd:g}). Give a standard deviation.")
    if sd > LARGEST_SPREAD or (0 < sd < SMALLEST_SPREAD and name != "residual_sd"):
        raise ObliqError(f"{name} is {sd:g}. Rescale it to lie between {SMALLEST_SPREAD:g} and {LARGEST_SPREAD:g}.")
    return sd
