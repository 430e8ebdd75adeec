"""Errors that are known for each point, as York, BCES and the scatter model take them."""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from obliq.arrays import Floats, Indexes
from obliq.core.line import Line
from obliq.core.summary import Summary
from obliq.data.sample import Sample
from obliq.data.values import as_amount, as_number, for_kernels, is_many
from obliq.errors import ObliqError
from obliq.kernels import accumulate, inlined, kernel
from obliq.methods.alike import ComparedByValue
from obliq.methods.base import Anchor, Method, parameter
from obliq.methods.clouds import CloudMethod, Clouds, rows_of, unit_above
from obliq.methods.request import RESAMPLING

# An error this many times the spread of the data, or this many times smaller, has a fourth power that float64 holds.
_FARTHEST_ERROR = 1e60
# In a frame, a point with no error is given this one in y, which stands for its rounding.
EXACT = 2.0**-50
# A frame is set by the medians of at most this many points.
_MOST_FOR_MEDIAN = 512

Five = tuple[float, float, float, float, float]
Cloud = tuple[Floats, Floats, int, int, bool]
"""The points, their counts, where the cloud's rows start and stop, and whether the line is anchored."""


class Frame(NamedTuple):
    """An origin among the points and a unit for each axis, in which sums neither cancel nor overflow."""

    origin_x: Any
    origin_y: Any
    unit_x: Any
    unit_y: Any

    @property
    def unit_slope(self) -> Any:
        return self.unit_y / self.unit_x

    def cloud(self, n: int, u: float, v: float, slope: float, u_variance: float, scatter_variance: float) -> Summary:
        """From its centre, and its variances as y on x divides them, in this frame."""
        sums = n * u_variance * self.unit_x**2, slope * self.unit_slope, n * scatter_variance * self.unit_y**2
        return Summary(float(n), self.origin_x, self.origin_y, u * self.unit_x, v * self.unit_y, *sums)

    def line(self, u: Any, v: Any, slope: Any) -> Line:
        """From a point and a slope in this frame."""
        return Line(self.origin_x, self.origin_y, u * self.unit_x, v * self.unit_y, slope * self.unit_slope)


@dataclass(frozen=True, eq=False, kw_only=True)
class PointErrorMethod(ComparedByValue, CloudMethod):
    """Each of x_sd, y_sd and corr is one number, a value for each point, or the name of a column."""

    x_sd: Any = parameter(None, "The standard deviation of the error in x.", per_point=True)
    y_sd: Any = parameter(None, "The standard deviation of the error in y.", per_point=True)
    corr: Any = parameter(0.0, "The correlation of the two errors.", per_point=True)
    sigma: float = parameter(1.0, "2 if the errors are given as 2σ.")
    percent: bool = parameter(False, "The errors are percentages of the values.", kind=bool)

    takes_exact_points: ClassVar[bool] = False
    intervals: ClassVar[tuple[str, ...]] = ("analytic", *RESAMPLING)

    @property
    def promises(self) -> tuple[str, ...]:
        return ("swap", "units", "shift")

    def __post_init__(self) -> None:
        if self.x_sd is None or self.y_sd is None:
            raise ObliqError(
                f"{self.name} needs `x_sd` and `y_sd`: numbers, values or columns. Use 0 where a variable is exact."
            )
        for name in ("x_sd", "y_sd", "corr"):
            if not isinstance(value := getattr(self, name), str) and not is_many(value):
                object.__setattr__(self, name, as_amount(value, name))
        object.__setattr__(self, "sigma", as_number(self.sigma, "sigma"))
        if self.sigma <= 0:
            raise ObliqError(f"`sigma` is {self.sigma:g}. Give 1 or 2: how many standard deviations the errors are.")
        if self.percent not in (True, False):
            raise ObliqError(f"`percent` is {self.percent!r}. Give True or False.")

    def reading(self) -> dict[str, Any]:
        return self.per_point | {"percent": self.percent}

    def true_lines(self) -> dict[str, Method]:
        line = self.declared().get("line")
        return {name: replace(self, line=name) for name in line.choices} if line else {}  # type: ignore[call-arg]

    def standard_deviation(self, given: Floats, values: Floats) -> Floats:
        """An error as given, at these values in the original units, as an absolute 1σ."""
        absolute = given * np.abs(values) / 100 if self.percent else given
        return absolute if self.sigma == 1 else absolute / self.sigma

    def error_ellipses(self, sample: Sample) -> dict[str, Any]:
        errors = {"corr": (corr := sample.columns["corr"])}
        sample.refuse_rows(np.abs(corr) > 1, "corr", "beyond ±1", "Give the errors' correlation, not their covariance.")
        for axis, scale in zip("xy", sample.scales, strict=True):
            given, way_out = sample.columns[name := f"{axis}_sd"], f"Use 0 where {axis} is exact."
            sample.refuse_rows(given < 0, name, "negative", f"Give standard deviations. {way_out}")
            errors[name] = self.standard_deviation(given, scale.back(sample.columns[axis]))
        if self.takes_exact_points:
            return errors
        is_exact = (errors["x_sd"] == 0) & (errors["y_sd"] == 0)
        way_out = "A percentage of 0 leaves this point no error at all. Give absolute errors, or remove the row."
        for axis in "xy" if self.percent else "":
            sample.refuse_rows(is_exact & (sample.columns[f"{axis}_sd"] > 0), axis, "zero", way_out)
        way_out = "That leaves it no error at all. Give it one or, to force the line through it, use `through`."
        sample.refuse_rows(is_exact, "y_sd", "zero, like `x_sd`,", way_out)
        return errors

    def measure(self, clouds: Clouds, anchor: Anchor) -> tuple[Frame, Floats]:
        """Each cloud's frame, and the points in it.

        The points are five rows: u, v, and x_error, shared and y_error as in `Rule`, a form in which no variance can
        be negative.
        """
        sample, columns = clouds.sample, clouds.sample.columns
        x_sd, y_sd = columns["x_sd"], columns["y_sd"]
        if self.percent or self.sigma != 1 or sample.scales.log:
            x_sd, y_sd = (
                for_kernels(scale.forward_sd(self.standard_deviation(given, values := scale.back(column)), values))
                for given, column, scale in zip((x_sd, y_sd), (sample.x, sample.y), sample.scales, strict=True)
            )
        frames, points, origin = clouds.table(5), np.empty((5, len(x_sd))), anchor or (math.nan, math.nan)
        least = EXACT if self.takes_exact_points else 0.0
        _put_in_frames(sample.x, sample.y, x_sd, y_sd, columns["corr"], least, clouds.edges, origin, frames, points)
        *frame, unusual_rows = clouds.unpack(frames)
        if clouds.needs_checks(unusual_rows > 0):
            self.error_ellipses(sample)
            size = np.maximum(points[2], np.hypot(points[3], points[4]))
            extreme = ~((size <= _FARTHEST_ERROR) & (size >= 1 / _FARTHEST_ERROR))
            way_out = "Check its units, or remove the row."
            sample.refuse_rows(extreme, "y_sd", "(or `x_sd` is) out of all proportion to the spread", way_out)
        return Frame(*frame), points


@inlined
def point_at(points: Floats, i: int) -> Five:
    return points[0, i], points[1, i], points[2, i], points[3, i], points[4, i]


@inlined
def add_five(sums: Five, count: float, terms: Five) -> Five:
    """Sums that are kept in a tuple stay in registers, so that the loop around them can be vectorised."""
    return (
        accumulate(sums[0], count * terms[0]),
        accumulate(sums[1], count * terms[1]),
        accumulate(sums[2], count * terms[2]),
        accumulate(sums[3], count * terms[3]),
        accumulate(sums[4], count * terms[4]),
    )


@kernel
def _median(room: Floats, count: int) -> float:
    """The upper median of room[0, :count], by a quickselect whose inner loop has no branch. It overwrites the room."""
    rank, side = count // 2, 0
    while True:
        pivot, below, above = room[side, count // 2], 0, 0
        for i in range(count):
            value = room[side, i]
            room[0, below] = room[1, above] = value
            below += value < pivot
            above += value > pivot
        if rank < below:
            side, count = 0, below
        elif rank >= count - above:
            side, rank, count = 1, rank - (count - above), above
        else:
            return float(pivot)


@kernel
def _origin_and_unit(
    values: Floats, sd: Floats, start: int, stop: int, origin: float, room: Floats
) -> tuple[float, float]:
    """Medians are used so that a wild point with a matching error costs no digits. A NaN origin is to be found."""
    step = 1 + (stop - start) // _MOST_FOR_MEDIAN
    count = (stop - start + step - 1) // step
    if math.isnan(origin):
        for j in range(count):
            room[0, j] = values[start + j * step]
        origin = _median(room, count)
    for j in range(count):
        room[0, j] = abs(values[start + j * step] - origin)
    reach = _median(room, count)
    if reach == 0:
        largest_sd = 0.0
        for i in range(start, stop):
            reach, largest_sd = max(reach, abs(values[i] - origin)), max(largest_sd, sd[i])
        reach = reach if reach > 0 else largest_sd if largest_sd > 0 else 1.0
    return origin, unit_above(reach)


@kernel
def _put_in_frames(
    x: Floats,
    y: Floats,
    x_sd: Floats,
    y_sd: Floats,
    corr: Floats,
    least: float,
    edges: Indexes,
    origin: tuple[float, float],
    frames: Floats,
    points: Floats,
) -> None:
    """The last row of `frames` counts the points whose errors may have to be refused. An exact y has `least`."""
    room = np.empty((2, _MOST_FOR_MEDIAN))
    for k in range(len(edges) - 1):
        start, stop, unusual = edges[k], edges[k + 1], 0
        if start == stop:
            continue
        origin_x, unit_x = _origin_and_unit(x, x_sd, start, stop, origin[0], room)
        origin_y, unit_y = _origin_and_unit(y, y_sd, start, stop, origin[1], room)
        for i in rows_of(start, stop):
            in_x, in_y, r = x_sd[i] / unit_x, y_sd[i] / unit_y, corr[i]
            if in_x == 0 and in_y == 0:
                in_y, r = math.copysign(least, in_y), r * (abs(r) > 1)
            points[0, i], points[1, i] = (x[i] - origin_x) / unit_x, (y[i] - origin_y) / unit_y
            points[2, i], points[3, i], points[4, i] = in_x, r * in_y, math.sqrt((1 - r) * (1 + r)) * in_y
            # A negative percentage of 0 is −0, so the signs themselves are tested.
            is_negative = math.copysign(1.0, in_x) + math.copysign(1.0, in_y) < 2
            unusual += is_negative | (abs(r) > 1) | (not 1 / _FARTHEST_ERROR <= max(in_x, in_y) <= _FARTHEST_ERROR)
        frames[0, k], frames[1, k], frames[2, k], frames[3, k] = origin_x, origin_y, unit_x, unit_y
        frames[4, k] = unusual
