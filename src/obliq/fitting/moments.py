"""The moments of a cloud of points, and their geometry. Equation numbers are those of McCartin (2012)."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike

from obliq.arrays import Floats, Number
from obliq.core.ellipse import Ellipse, as_count
from obliq.core.line import Points, direction_of
from obliq.core.solver import ROUNDING
from obliq.core.summary import LARGEST_SPREAD, SMALLEST_SPREAD, Summary, merge
from obliq.data.provenance import Missing
from obliq.data.scales import LINEAR, Scales
from obliq.data.streaming import gather_or_stream
from obliq.data.values import as_floats, as_number, as_point
from obliq.errors import ObliqError
from obliq.methods.summaries import summarise_any


class YGivenX(NamedTuple):
    """A cloud described from x: the spread of x, and the regression of y on it.

    Attributes
    ----------
    x_sd : float
        The standard deviation of x, with divisor n.
    slope : float
        The slope of y on x, dy/dx.
    residual_sd : float
        The standard deviation of y about that line, with divisor n.

    Examples
    --------
    >>> Moments.from_covariance([[4, 2], [2, 10]]).y_given_x()
    YGivenX(x_sd=2.0, slope=0.5, residual_sd=3.0)
    """

    x_sd: float
    slope: float
    residual_sd: float


class XGivenY(NamedTuple):
    """A cloud described from y: the spread of y, and the regression of x on it.

    Attributes
    ----------
    y_sd : float
        The standard deviation of y, with divisor n.
    slope : float
        The slope of x on y, as dx/dy. It is the reciprocal of the slope that `XOnY` reports.
    residual_sd : float
        The standard deviation of x about that line, with divisor n.

    Examples
    --------
    >>> round(Moments.from_covariance([[10, 2], [2, 4]]).x_given_y().slope, 9)
    0.5
    """

    y_sd: float
    slope: float
    residual_sd: float


@dataclass(frozen=True, repr=False)
class Moments:
    """The count, means and covariance of a cloud of points, from which `fit_moments` fits a line.

    Make one with `from_data`, `from_covariance`, `from_y_given_x` or `from_x_given_y`. ``a + b`` summarises both clouds
    together, so data can be summarised in pieces.

    Attributes
    ----------
    n, n_dropped, n_omitted : int
        The number of points used, of incomplete rows, and of rows that `omit` marked.
    mean : (float, float)
        The centroid.
    covariance : ndarray
        The 2 × 2 covariance matrix, with divisor n.
    r : float
        Pearson's correlation.

    References
    ----------
    McCartin, B. J. (2012). Corollary to a theorem of oblique linear regression.

    Examples
    --------
    >>> both = Moments.from_data([1, 2], [2, 3]) + Moments.from_data([3, 4], [7, 8])
    >>> both.n, both.mean
    (4, (2.5, 5.0))
    """

    summary: Summary
    n_dropped: int = 0
    n_omitted: int = 0
    scales: Scales = LINEAR
    """The scales hold the units of the data, if those had any."""

    @classmethod
    def from_data(
        cls, x: Any, y: Any, *, data: Any = None, counts: Any = None, omit: Any = None, missing: Missing = "drop"
    ) -> "Moments":
        """Summarise points.

        Parameters
        ----------
        x, y : array_like or str
            The values, or names of columns in `data`.
        data, counts, omit, missing : optional
            The table, the repeats of each point, the points to leave out and the rule for gaps, as for `fit`.

        Returns
        -------
        Moments
            With no rows it is empty, and can only be added to.

        Examples
        --------
        >>> Moments.from_data([0, 4], [1, 5], counts=[3, 1]).mean
        (1.0, 2.0)
        """
        rows = gather_or_stream(x, y, data=data, counts=counts, omit=omit, log=None, missing=missing)
        sample, summary, _ = summarise_any(rows)
        return cls(summary, sample.provenance.n_dropped, sample.provenance.n_omitted, sample.scales)

    @classmethod
    def from_covariance(cls, cov: ArrayLike, mean: ArrayLike = (0.0, 0.0), n: int = 1) -> "Moments":
        """Make moments from a covariance matrix.

        Parameters
        ----------
        cov : array_like
            [[var x, cov], [cov, var y]], with divisor n, as ``numpy.cov(x, y, bias=True)`` gives it.
        mean : (float, float), default (0, 0)
            The centroid.
        n : int, default 1
            The number of points. Intervals and sums of moments need the true one; a line does not.

        Returns
        -------
        Moments

        Examples
        --------
        >>> Moments.from_covariance([[1, 0.5], [0.5, 1]], mean=(2, 3), n=20)
        Moments(n=20, mean=(2.0, 3.0), covariance=[[1.0, 0.5], [0.5, 1.0]])
        """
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
        """Make the moments of y = ȳ + slope·(x − x̄) + noise, where the noise is independent of x.

        Parameters
        ----------
        x_sd, slope, residual_sd : float
            The standard deviation of x, the slope dy/dx, and the standard deviation of the noise.
        mean : (float, float), default (0, 0)
            The centroid.
        n : int, default 1
            The number of points. Intervals and sums of moments need the true one; a line does not.

        Returns
        -------
        Moments

        Examples
        --------
        >>> Moments.from_y_given_x(2, 0.5, 3).covariance.tolist()
        [[4.0, 2.0], [2.0, 10.0]]
        """
        x_sd, residual_sd = _as_sd(x_sd, "x_sd"), _as_sd(residual_sd, "residual_sd")
        slope = as_number(slope, "slope")
        return cls._from_factor(x_sd * x_sd, slope if x_sd else 0.0, residual_sd * residual_sd, mean, n)

    @classmethod
    def from_x_given_y(
        cls, y_sd: float, slope: float, residual_sd: float, *, mean: ArrayLike = (0.0, 0.0), n: int = 1
    ) -> "Moments":
        """Make the moments of x = x̄ + slope·(y − ȳ) + noise, where the noise is independent of y.

        Parameters
        ----------
        y_sd, slope, residual_sd : float
            The standard deviation of y, the slope dx/dy, and the standard deviation of the noise.
        mean : (float, float), default (0, 0)
            The centroid.
        n : int, default 1
            The number of points. Intervals and sums of moments need the true one; a line does not.

        Returns
        -------
        Moments

        Examples
        --------
        >>> Moments.from_x_given_y(2, 0.5, 3).covariance.round(9).tolist()
        [[10.0, 2.0], [2.0, 4.0]]
        """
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
        return self if other == 0 else NotImplemented  # The built-in sum starts from 0.

    def __repr__(self) -> str:
        if not self.n:
            return "Moments(n=0)"
        return f"Moments(n={self.n}, mean={self.mean}, covariance={self.covariance.tolist()})"

    @property
    def n(self) -> int:
        """The number of points, repeats included."""
        return int(self.summary.n)

    @property
    def mean(self) -> tuple[float, float]:
        """The centroid, (x̄, ȳ)."""
        cloud = self._cloud
        return cloud.origin_x + cloud.offset_x, cloud.origin_y + cloud.offset_y

    @property
    def covariance(self) -> Floats:
        """The matrix [[var x, cov], [cov, var y]], with divisor n (McCartin 2012, eq. 2 and 3)."""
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
        """Describe the cloud by the regression of y on x.

        Returns
        -------
        YGivenX
            The standard deviation of x, the slope dy/dx, and the residual standard deviation.

        Examples
        --------
        >>> Moments.from_covariance([[4, 2], [2, 10]]).y_given_x().slope
        0.5
        """
        cloud = self._cloud
        return YGivenX(math.sqrt(cloud.x_ss / cloud.n), cloud.slope, math.sqrt(cloud.residual_ss / cloud.n))

    def x_given_y(self) -> XGivenY:
        """Describe the cloud by the regression of x on y.

        Returns
        -------
        XGivenY
            The standard deviation of y, the slope dx/dy, and the residual standard deviation.

        Examples
        --------
        >>> round(Moments.from_covariance([[4, 2], [2, 10]]).x_given_y().slope, 9)
        0.2
        """
        return XGivenY(*_swap_axes(*self.y_given_x()))

    def sample(self, n: int, rng: int | np.random.Generator | None = 0) -> Points:
        """Simulate points from the normal distribution with these moments.

        Parameters
        ----------
        n : int
            The number of points.
        rng : int, numpy.random.Generator or None, default 0
            The seed.

        Returns
        -------
        Points
            Their own moments differ from these by sampling error.

        Examples
        --------
        >>> x, y = Moments.from_covariance([[1, 0.5], [0.5, 1]]).sample(100)
        >>> x.shape
        (100,)
        """
        x_sd, slope, residual_sd = self.y_given_x()
        try:
            generator = np.random.default_rng(rng)
        except (TypeError, ValueError):
            raise ObliqError(f"rng is {rng!r}. Give a whole number from 0 up, a NumPy Generator, or None.") from None
        along, across = generator.standard_normal((2, as_count(n, "n", least=0)))
        return Points(self.mean[0] + x_sd * along, self.mean[1] + (slope * x_sd * along + residual_sd * across))

    @overload
    def conjugate(self, slope: Number) -> float: ...
    @overload
    def conjugate(self, slope: ArrayLike) -> Floats: ...
    def conjugate(self, slope: ArrayLike) -> Any:
        """Return the slope of the best line when points are projected along `slope` (McCartin 2012, eq. 13).

        Parameters
        ----------
        slope : float or array_like
            The direction of projection; inf is vertical.

        Returns
        -------
        float or ndarray
            The conjugate slope, whose own conjugate is `slope`.

        Examples
        --------
        >>> print(f"{Moments.from_covariance([[1, 0.5], [0.5, 1]]).conjugate(-3):.4f}")
        0.7143
        """
        return self.concentration_ellipse().conjugate(slope)

    @overload
    def orthogonal_ss(self, slope: Number) -> float: ...
    @overload
    def orthogonal_ss(self, slope: ArrayLike) -> Floats: ...
    def orthogonal_ss(self, slope: ArrayLike) -> Any:
        """Return the sum of squared perpendicular distances to a line through the centroid (McCartin 2012, eq. 27).

        Parameters
        ----------
        slope : float or array_like
            The line's slope; inf is vertical.

        Returns
        -------
        float or ndarray
            The sum over the n points, for each slope.

        Examples
        --------
        >>> Moments.from_covariance([[1, 0.5], [0.5, 1]]).orthogonal_ss([1, -1]).round(9).tolist()
        [0.5, 1.5]
        """
        cloud = self._cloud
        dx, dy = direction_of(as_floats(slope, "slope"))
        return ((dy - cloud.slope * dx) * cloud.x_spread) ** 2 + cloud.residual_ss * dx * dx

    @overload
    def oblique_ss(self, slope: Number, direction: Number) -> float: ...
    @overload
    def oblique_ss(self, slope: ArrayLike, direction: ArrayLike) -> Floats: ...
    def oblique_ss(self, slope: ArrayLike, direction: ArrayLike) -> Any:
        """Return the sum of squared oblique distances to a line through the centroid (McCartin 2012, eq. 11).

        Parameters
        ----------
        slope, direction : float or array_like
            The line's slope, and the slope along which distances are measured. They broadcast; inf is vertical.

        Returns
        -------
        float or ndarray
            The sum over the n points. It is infinite if `direction` is parallel to the line.

        Examples
        --------
        >>> print(f"{Moments.from_covariance([[1, 0.5], [0.5, 1]]).oblique_ss(0.5, math.inf):.2f}")
        0.75
        """
        dx, dy = direction_of(as_floats(slope, "slope"))
        sx, sy = direction_of(as_floats(direction, "direction"))
        sine = dx * sy - dy * sx
        with np.errstate(all="ignore"):
            return self.orthogonal_ss(slope) / sine / sine

    @property
    def apollonius_constant(self) -> float:
        """The sum n/orthogonal_ss(m) + n/orthogonal_ss(s), which all conjugate slopes m and s share.

        It is infinite for points on a line. See McCartin (2012), eq. 35.
        """
        x_sd, _, residual_sd = self.y_given_x()
        if x_sd == 0 or residual_sd == 0:
            return math.inf
        root = math.hypot(x_sd, self.x_given_y().y_sd) / x_sd / residual_sd
        return root * root

    def concentration_ellipse(self) -> Ellipse:
        """Return the ellipse that, evenly filled, has the data's centroid and covariance (McCartin 2012, eq. 25).

        Returns
        -------
        Ellipse
            It reaches two standard deviations from the centroid. It is not a confidence region.

        Examples
        --------
        >>> Moments.from_covariance([[4, 0], [0, 1]]).concentration_ellipse().axes
        (4.0, 2.0)
        """
        x_sd, slope, residual_sd = self.y_given_x()
        return Ellipse(self.mean, 2 * x_sd, slope, 2 * residual_sd)

    def inertia_ellipse(self) -> Ellipse:
        """Return the ellipse whose semi-diameter along a slope is 1/√orthogonal_ss(slope) (McCartin 2012, eq. 26).

        Returns
        -------
        Ellipse
            It has the shape of the concentration ellipse. Points on one line have none, and are refused.

        Examples
        --------
        >>> Moments.from_covariance([[4, 0], [0, 1]]).inertia_ellipse().axes
        (1.0, 0.5)
        """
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
    """Turn the regression of y on x into that of x on y, or the reverse."""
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
