"""A straight line, and the projection of points onto it."""

import math
from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats
from obliq.elementwise import choose


class Points(NamedTuple):
    """Points in the plane, which unpack as ``x, y = points``.

    Attributes
    ----------
    x, y : ndarray
        Their coordinates, in arrays of one shape.

    Examples
    --------
    >>> x, y = Points(np.array([1.0, 2.0]), np.array([3.0, 5.0]))
    >>> y.tolist()
    [3.0, 5.0]
    """

    x: Floats
    y: Floats


def direction_of(slope: Any) -> tuple[Any, Any]:
    """The unit vector (dx, dy) of a slope, with dx ≥ 0. Vertical is (0, 1)."""
    vertical = np.isinf(slope)
    length = np.hypot(1.0, slope)
    return 1 / length, np.where(vertical, 1.0, slope) / np.where(vertical, 1.0, length)


def slope_of(dx: Any, dy: Any) -> Any:
    """The slope of a direction: +inf for either vertical, NaN for none."""
    with np.errstate(all="ignore"):
        slope = np.divide(dy, dx)
    return np.where(np.isinf(slope), np.inf, slope + 0.0)[()]


class Line(NamedTuple):
    """A straight line, as a method returns it. Make one with `Line.through`.

    Attributes
    ----------
    slope, intercept : float
        The line. A vertical one has an infinite slope and a NaN intercept.
    center : (float, float)
        A point on the line.
    origin_x, origin_y, offset_x, offset_y : float
        That point as origin + offset. It is kept in two parts so that data far from zero lose no digits.

    Examples
    --------
    >>> line = Line.through(1, 5, slope=2)
    >>> line.intercept, line.y_at(2), line.x_at(9)
    (3.0, 7.0, 3.0)
    """

    origin_x: float
    origin_y: float
    offset_x: float
    offset_y: float
    slope: float

    @classmethod
    def through(cls, x: float, y: float, slope: float) -> "Line":
        """The line of this slope through (x, y), which should lie among the points."""
        return cls(float(x), float(y), 0.0, 0.0, float(slope))

    @property
    def center(self) -> tuple[float, float]:
        return self.origin_x + self.offset_x, self.origin_y + self.offset_y

    @property
    def is_vertical(self) -> bool:
        return math.isinf(self.slope)

    @property
    def intercept(self) -> Any:
        """The line's y at x = 0, or NaN if the line is vertical."""
        return choose(abs(self.slope) == math.inf, math.nan, self.y_at(0.0))

    def run_to(self, x: Any) -> Any:
        """Return x, measured from the centre."""
        return (x - self.origin_x) - self.offset_x

    def rise_to(self, y: Any) -> Any:
        """Return y, measured from the centre."""
        return (y - self.origin_y) - self.offset_y

    def y_at(self, x: Any) -> Any:
        """Return the line's y at x, for a number or an array."""
        return self.origin_y + (self.offset_y + self.slope * self.run_to(x))

    def x_at(self, y: Any) -> Any:
        """Return the x at which the line reaches y, for a number or an array."""
        return self.origin_x + (self.offset_x + self.rise_to(y) / self.slope)

    def steps(self, x: Floats, y: Floats, dx: Any, dy: Any) -> Any:
        """How many times (dx, dy) each point lies from the line. NaN where that direction never meets it."""
        run, rise = (0.0, 1.0) if self.is_vertical else (1.0, self.slope)
        approach = run * dy - rise * dx
        return (run * self.rise_to(y) - rise * self.run_to(x)) / np.where(approach == 0, np.nan, approach)

    def project(self, x: Floats, y: Floats, dx: Any, dy: Any) -> Points:
        """Return where each point lands on the line when moved along (dx, dy)."""
        steps = self.steps(x, y, dx, dy)
        return Points(x - steps * dx, y - steps * dy)

    def distance(self, x: Floats, y: Floats, dx: Any, dy: Any) -> Any:
        """Along (dx, dy). Positive above the line; or to its right, if measured level or the line is vertical."""
        side = dx if self.is_vertical else np.where(dy == 0, dx, dy - self.slope * dx)
        return self.steps(x, y, dx, dy) * np.copysign(np.hypot(dx, dy), side)

    def error_direction(self, x_sd: Any, y_sd: Any, corr: Any) -> tuple[Any, Any]:
        """The likeliest direction of a point's error: its covariance times the line's normal."""
        run, rise = direction_of(self.slope)
        across_x, across_y = -rise * x_sd, run * y_sd
        size = np.maximum(np.abs(across_x), across_y)
        size = np.where(size == 0, np.nan, size)
        return x_sd * ((across_x + corr * across_y) / size), y_sd * ((corr * across_x + across_y) / size)
