"""Errors that are known for each point, as York, BCES and the scatter model take them."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple

import numpy as np

from obliq.arrays import Floats
from obliq.core.line import Line
from obliq.core.summary import Summary, summarise
from obliq.data.sample import Sample
from obliq.data.units import Amount, unit_of
from obliq.data.values import as_amount, as_floats, is_many
from obliq.errors import NoLine, ObliqError
from obliq.methods.base import Anchor, Method, parameter
from obliq.methods.request import RESAMPLING

# An error this many times the spread of the data, or this many times smaller, has a fourth power that float64 holds.
_FARTHEST_ERROR = 1e60


@contextmanager
def as_no_line(status: str) -> Iterator[None]:
    """For a row that is sound in itself, and is refused only beside these other points."""
    try:
        yield
    except ObliqError as refusal:
        raise NoLine(str(refusal), status) from None


class Frame(NamedTuple):
    """An origin among the points and a unit for each axis, in which sums neither cancel nor overflow."""

    origin_x: float
    origin_y: float
    unit_x: float
    unit_y: float

    @property
    def unit_slope(self) -> float:
        return self.unit_y / self.unit_x

    def line(self, u: float, v: float, slope: float) -> Line:
        """From a point and a slope in this frame."""
        return Line(self.origin_x, self.origin_y, u * self.unit_x, v * self.unit_y, slope * self.unit_slope)


class Measured(NamedTuple):
    """A complete sample with its errors, in a frame."""

    sample: Sample
    cloud: Summary
    frame: Frame
    points: Floats
    """Five rows: u, v, and x_error, shared and y_error as in `Rule`, a form in which no variance can go negative."""
    counts: Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class PointErrorMethod(Method):
    """Each of x_sd, y_sd and corr is one number, a value for each point, or the name of a column."""

    x_sd: Any = parameter(None, "The standard deviation of the error in x.", per_point=True)
    y_sd: Any = parameter(None, "The standard deviation of the error in y.", per_point=True)
    corr: Any = parameter(0.0, "The correlation of the two errors.", per_point=True)

    intervals: ClassVar[tuple[str, ...]] = ("analytic", *RESAMPLING)
    takes_anchor = takes_counts = True

    @property
    def promises(self) -> tuple[str, ...]:
        return ("swap", "units", "shift")

    def __post_init__(self) -> None:
        if self.x_sd is None or self.y_sd is None:
            raise ObliqError(
                f"{self.name} needs x_sd and y_sd (--x-sd and --y-sd): numbers, values or columns. "
                "Use 0 where a variable is exact."
            )
        for name in ("x_sd", "y_sd", "corr"):
            if not isinstance(value := getattr(self, name), str) and not is_many(value):
                object.__setattr__(self, name, as_amount(value, name))

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(
            _alike(getattr(self, f.name), getattr(other, f.name)) for f in fields(self)
        )

    def __hash__(self) -> int:
        return hash((self.name, *self.parameters.items()))

    def standard_deviation(self, given: Floats, values: Floats) -> Floats:
        """An error as given, at these values in the original units, as an absolute 1σ."""
        return given

    def error_ellipses(self, sample: Sample) -> dict[str, Any]:
        errors = {"corr": (corr := sample.columns["corr"])}
        sample.refuse_rows(np.abs(corr) > 1, "corr", "beyond ±1", "Give the errors' correlation, not their covariance.")
        for axis, scale in zip("xy", sample.scales, strict=True):
            given, way_out = sample.columns[name := f"{axis}_sd"], f"Use 0 where {axis} is exact."
            sample.refuse_rows(given < 0, name, "negative", f"Give standard deviations. {way_out}")
            errors[name] = self.standard_deviation(given, scale.back(sample.columns[axis]))
        way_out = "That leaves it no error at all. Give it one or, to force the line through it, use through."
        sample.refuse_rows((errors["x_sd"] == 0) & (errors["y_sd"] == 0), "y_sd", "zero, like x_sd,", way_out)
        return errors

    def measure(self, sample: Sample, anchor: Anchor) -> Measured:
        sample, cloud = summarise(sample)
        x_sd, y_sd, corr = self.scaled_errors(sample)
        origin_x, unit_x = _origin_and_unit(sample.x, x_sd, None if anchor is None else anchor[0])
        origin_y, unit_y = _origin_and_unit(sample.y, y_sd, None if anchor is None else anchor[1])
        points = np.empty((5, len(corr)))
        with np.errstate(over="ignore"):
            points[0], points[1] = (sample.x - origin_x) / unit_x, (sample.y - origin_y) / unit_y
            points[2], y_sd = x_sd / unit_x, y_sd / unit_y
        size = np.maximum(points[2], y_sd)
        way_out = "Check its units, or remove the row."
        extreme = (size > _FARTHEST_ERROR) | (size < 1 / _FARTHEST_ERROR)
        sample.refuse_rows(extreme, "y_sd", "(or x_sd is) out of all proportion to the spread", way_out)
        points[3], points[4] = corr * y_sd, np.sqrt((1 - corr) * (1 + corr)) * y_sd
        counts = np.ones(len(corr)) if sample.counts is None else sample.counts.copy()
        return Measured(sample, cloud, Frame(origin_x, origin_y, unit_x, unit_y), points, counts)


def _alike(first: Any, second: Any) -> bool:
    """Of numbers, names or whole columns."""
    if isinstance(first, Amount) or isinstance(second, Amount):
        return type(first) is type(second) and bool(first == second)
    if str(unit_of(first)) != str(unit_of(second)):
        return False
    if first is second or np.isscalar(first) or np.isscalar(second):
        return first is second or (np.isscalar(first) and np.isscalar(second) and bool(first == second))
    return np.array_equal(as_floats(first, "the errors"), as_floats(second, "the errors"), equal_nan=True)


def _origin_and_unit(values: Floats, sd: Floats, origin: float | None) -> tuple[float, float]:
    """Medians, so that a wild point with a matching error costs no digits; a power of 2, so that dividing is exact."""
    some = np.sort(values[:: 1 + len(values) // 512])
    origin = some.item(len(some) // 2) if origin is None else origin
    reach = np.sort(np.abs(some - origin)).item(len(some) // 2) or np.abs(values - origin).max() or sd.max() or 1.0
    return origin, math.ldexp(1.0, math.frexp(reach)[1])
