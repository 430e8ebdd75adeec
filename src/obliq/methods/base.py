"""What every method provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from obliq.arrays import Floats
from obliq.core.line import Line
from obliq.data.sample import Sample
from obliq.data.units import Amount
from obliq.errors import NoLine

Anchor = tuple[float, float] | None
# The vertical scatter of a new reading about a line, at given x, where the method has a model of the errors.
ReadingSd = Callable[[Line, Any], Any]

RESAMPLING = ("jackknife", "bootstrap", "bca")


class Changes(NamedTuple):
    """How refits differ from the fit: in slope, and in height at the x of the fit's centre. NaN where one failed."""

    slope: Floats
    height: Floats


class Analytic(NamedTuple):
    """Standard errors from a method's own theory, in the terms of `Uncertainty`."""

    slope_se: float
    pivot: float
    height_se: float
    freedom: float
    """Infinite for normal limits."""
    widening: float = 1.0
    """Of the limits, where the standard errors are known to be too small."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Estimate(ABC):
    """A fitted line, before any interval."""

    line: Line
    n: int
    anchor: Anchor
    direction: float | None = None
    reading_sd: ReadingSd | None = None
    analytic: Analytic | None = None
    default_interval: str | None = None
    """Where the data call for another than the method's first."""
    statistics: dict[str, Any] = field(default_factory=dict)
    """The fields of `Fit` that only some methods have."""
    notes: tuple[str, ...] = ()

    @property
    def degrees_of_freedom(self) -> int:
        return degrees_of_freedom(self.n, self.anchor)

    @property
    def worst_slope(self) -> float | None:
        """A refit beyond this slope has turned through the vertical. None if the line cannot."""
        return self.direction

    @abstractmethod
    def refit(self, sample: Sample, counts: Floats) -> Changes:
        """One refit for each row of `counts`, which says how often each point is taken. Called from any thread."""

    def leave_one_out(self, sample: Sample) -> Changes | None:
        """The refit without each row (one repeat of it), for a method with a quicker way than `refit`."""
        return None

    def statistics_at(self, level: float) -> dict[str, Any]:
        """Those fields that are intervals themselves."""
        return {}


@dataclass(frozen=True)
class Method(ABC):
    """A way of fitting a line. Its fields are what the user knows about the errors."""

    name: ClassVar[str]
    assumes: ClassVar[str]
    """In plain words, to follow the name."""
    intervals: ClassVar[tuple[str, ...]]
    """Those that have a meaning here, the default first."""

    @property
    def promises(self) -> tuple[str, ...]:
        """The changes that give the same line, if the errors are changed to match: "swap" x and y, other "units"
        for each, and a "shift" of both. No method minds the order of rows, missing ones, or counts for repeats."""
        return ("swap", "units", "shift")

    @abstractmethod
    def estimate(self, sample: Sample, anchor: Anchor) -> tuple[Sample, Estimate]:
        """Fit the sample's complete rows; return those too."""

    def estimate_for(
        self, sample: Sample, anchor: Anchor, interval: str | None, level: float
    ) -> tuple[Sample, Estimate]:
        """The same, for a method that saves work by knowing the interval in advance."""
        return self.estimate(sample, anchor)

    def per_point(self) -> dict[str, Any]:
        """The arguments that become columns of the sample."""
        return {}

    def reading(self) -> dict[str, Any]:
        """Those arguments, with what `Selection` must know to put them in the right unit."""
        return self.per_point()

    def error_ellipses(self, sample: Sample) -> dict[str, Any]:
        """x_sd, y_sd and corr of each point of a complete sample, as absolute 1σ in the original units, if known."""
        return {}

    def scaled_errors(self, sample: Sample) -> tuple[Floats, ...]:
        """The same three in the units of the line, or nothing."""
        if not (errors := self.error_ellipses(sample)):
            return ()
        x_sd, y_sd = (
            scale.forward_sd(errors[f"{axis}_sd"], scale.back(sample.columns[axis]))
            for axis, scale in zip("xy", sample.scales, strict=True)
        )
        return x_sd, y_sd, errors["corr"]

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """The fields that were given, with a word in place of a whole column."""
        given: dict[str, Any] = {}
        for parameter in fields(self):
            value = getattr(self, parameter.name)
            if isinstance(value, Amount):
                given[parameter.name] = str(value)
            elif not (value is None or np.isscalar(value)):
                given[parameter.name] = "per point"
            elif value != parameter.default:
                given[parameter.name] = value
        return given


def degrees_of_freedom(n: int, anchor: Anchor) -> int:
    return n - (2 if anchor is None else 1)


def require_points(n: int, n_dropped: int, anchor: Anchor, n_omitted: int = 0) -> None:
    if degrees_of_freedom(n, anchor) < 0:
        found = "There is only 1 point" if n else "There are no points"
        causes = [f"dropping {n_dropped} with missing values"] * bool(n_dropped)
        causes += [f"leaving out the {n_omitted} that omit marks"] * bool(n_omitted)
        found += f" after {' and '.join(causes)}" if causes else ""
        raise NoLine(f"{found}. A line needs at least 2 points, or 1 and a point to pass through.", "too few points")
