"""An ellipse and its diameters."""

import math
from dataclasses import dataclass
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from obliq.arrays import Floats, Number
from obliq.core.line import Points, direction_of, slope_of
from obliq.data.values import as_floats, as_number
from obliq.errors import ObliqError


@dataclass(frozen=True)
class Ellipse:
    """An ellipse, as `Moments.concentration_ellipse` and `Moments.inertia_ellipse` return it.

    Its points are center + (w·cos t, shear·w·cos t + h·sin t), for w = half_width and h = half_thickness. With either
    at 0 it is a line segment. Any slope given to its methods may be infinite, for the vertical.

    Parameters
    ----------
    center : (float, float)
        Its centre.
    half_width : float
        Half its extent in x.
    shear : float
        The slope of the diameter that joins the vertical tangents.
    half_thickness : float
        Half the vertical diameter.

    References
    ----------
    McCartin, B. J. (2012). Corollary to a theorem of oblique linear regression.

    Examples
    --------
    >>> ellipse = Ellipse((0, 0), 2, 0, 1)
    >>> ellipse.axes, ellipse.angle
    ((2.0, 1.0), 0.0)
    """

    center: tuple[float, float]
    half_width: float
    shear: float
    half_thickness: float

    @property
    def axes(self) -> tuple[float, float]:
        """The semi-major and semi-minor axes."""
        width, rise, thickness = self.half_width, self.shear * self.half_width, self.half_thickness
        major = (math.hypot(width + thickness, rise) + math.hypot(width - thickness, rise)) / 2
        return major, width * (thickness / major) if major else 0.0

    @property
    def angle(self) -> float:
        """The angle from the x axis to the major axis, in radians from −π/2 to π/2. A circle has 0."""
        size = self.axes[0] or 1.0
        width, thickness = self.half_width / size, self.half_thickness / size
        rise = self.shear * width
        return math.atan2(2 * width * rise, (width - thickness) * (width + thickness) - rise * rise) / 2

    def outline(self, points: int = 201) -> Points:
        """Return points around the ellipse, for drawing it.

        Parameters
        ----------
        points : int, default 201
            How many.

        Returns
        -------
        Points
            A closed curve: the last point is the first.

        Examples
        --------
        >>> Ellipse((0, 0), 2, 0, 1).outline(3).x.tolist()
        [2.0, -2.0, 2.0]
        """
        turn = np.linspace(0, 2 * np.pi, as_count(points, "points", least=2)) % (2 * np.pi)
        return self._at(np.cos(turn), np.sin(turn))

    @overload
    def semi_diameter(self, slope: Number) -> float: ...
    @overload
    def semi_diameter(self, slope: ArrayLike) -> Floats: ...
    def semi_diameter(self, slope: ArrayLike) -> Any:
        """Return the distance from the centre to the outline.

        Parameters
        ----------
        slope : float or array_like
            The direction in which to measure.

        Returns
        -------
        float or ndarray
            The distance along each slope.

        Examples
        --------
        >>> Ellipse((0, 0), 2, 0, 1).semi_diameter([0, math.inf]).tolist()
        [2.0, 1.0]
        """
        dx, dy = direction_of(as_floats(slope, "slope"))
        across = dy - self.shear * dx
        with np.errstate(all="ignore"):  # Along a flat ellipse the ratio is 0/0, which is taken as 0.
            cos = np.where(dx == 0, 0.0, dx / self.half_width)
            sin = np.where(across == 0, 0.0, across / self.half_thickness)
        return 1 / np.hypot(cos, sin)

    @overload
    def conjugate(self, slope: Number) -> float: ...
    @overload
    def conjugate(self, slope: ArrayLike) -> Floats: ...
    def conjugate(self, slope: ArrayLike) -> Any:
        """Return the slope of the conjugate diameter (McCartin 2012, eq. 33).

        Parameters
        ----------
        slope : float or array_like
            The slope of a diameter.

        Returns
        -------
        float or ndarray
            The slope of the tangents at that diameter's ends. It is NaN along a flat ellipse, which has none.

        Examples
        --------
        >>> print(f"{Ellipse((0, 0), 2, 0, 1).conjugate(1):.2f}")
        -0.25
        """
        cos, sin = self._eccentric_angle(as_floats(slope, "slope"))
        return slope_of(-sin * self.half_width, cos * self.half_thickness - sin * self.half_width * self.shear)

    def diameter(self, slope: float) -> Points:
        """Return the ends of a diameter.

        Parameters
        ----------
        slope : float
            The diameter's slope.

        Returns
        -------
        Points
            Its two ends.

        Examples
        --------
        >>> Ellipse((0, 0), 2, 0, 1).diameter(0).x.tolist()
        [2.0, -2.0]
        """
        slope = as_number(slope, "slope", infinite=True)
        dx, dy = direction_of(slope)
        reach = self.semi_diameter(slope) * np.array([1.0, -1.0])
        return Points(self.center[0] + reach * dx, self.center[1] + reach * dy)

    def tangent_points(self, slope: float) -> Points:
        """Return the points where the tangent has a given slope.

        Parameters
        ----------
        slope : float
            The tangent's slope.

        Returns
        -------
        Points
            Two points, which are the ends of the conjugate diameter.

        Examples
        --------
        >>> Ellipse((0, 0), 2, 0, 1).tangent_points(0).y.tolist()
        [-1.0, 1.0]
        """
        cos, sin = self._eccentric_angle(as_number(slope, "slope", infinite=True))
        return self._at(np.array([sin, -sin]), np.array([-cos, cos]))

    def conjugate_diameters(self, slope: float) -> tuple[Points, Points]:
        """Return the ends of a diameter and of its conjugate.

        Parameters
        ----------
        slope : float
            The first diameter's slope.

        Returns
        -------
        (Points, Points)
            The results of `diameter` and `tangent_points`.

        Examples
        --------
        >>> first, second = Ellipse((0, 0), 2, 0, 1).conjugate_diameters(0)
        >>> first.x.tolist(), second.y.tolist()
        ([2.0, -2.0], [-1.0, 1.0])
        """
        return self.diameter(slope), self.tangent_points(slope)

    def _at(self, cos: Any, sin: Any) -> Points:
        run = self.half_width * cos
        return Points(self.center[0] + run, self.center[1] + (self.shear * run + self.half_thickness * sin))

    def _eccentric_angle(self, slope: Any) -> tuple[Any, Any]:
        """(cos t, sin t) at an end of the diameter of this slope."""
        dx, dy = direction_of(slope)
        cos, sin = dx * self.half_thickness, (dy - self.shear * dx) * self.half_width
        with np.errstate(invalid="ignore"):
            return cos / np.hypot(cos, sin), sin / np.hypot(cos, sin)


def as_count(value: Any, name: str, least: int) -> int:
    count = as_number(value, name)
    if count < least or not count.is_integer():
        raise ObliqError(f"{name} is {value!r}. Give a whole number from {least} up.")
    return int(count)
