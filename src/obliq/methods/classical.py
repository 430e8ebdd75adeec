"""The lines that need no knowledge of the errors' sizes."""

import math
from dataclasses import dataclass

from obliq.core.solver import BISECTING, STANDARDISED, Rule, error_rule
from obliq.data.values import as_number
from obliq.data.variables import Variables
from obliq.errors import ObliqError
from obliq.methods.base import parameter
from obliq.methods.moment.line import MomentLine
from obliq.methods.request import RESAMPLING


@dataclass(frozen=True)
class YOnX(MomentLine):
    """Ordinary least squares: minimises vertical distances. The line for predicting y from an observed x."""

    name = "y-on-x"
    assumes = "x is exact; all the error is in y"
    promises = ("units", "shift")

    def rule(self, variables: Variables) -> Rule:
        return error_rule(0.0, 0.0, 1.0)


@dataclass(frozen=True)
class XOnY(MomentLine):
    """Minimises horizontal distances. Like every slope, its slope is dy/dx."""

    name = "x-on-y"
    assumes = "y is exact; all the error is in x"
    promises = ("units", "shift")

    def rule(self, variables: Variables) -> Rule:
        return error_rule(1.0, 0.0, 0.0)


@dataclass(frozen=True)
class Orthogonal(MomentLine):
    """The major axis: minimises perpendicular distances. It changes with the units; `SMA` does not."""

    name = "orthogonal"
    assumes = "errors of equal size in x and y; depends on the units"
    promises = ("swap", "shift")

    def rule(self, variables: Variables) -> Rule:
        return error_rule(1.0, 0.0, 1.0)


@dataclass(frozen=True)
class Oblique(MomentLine):
    """Minimises distances along the slope `direction`: inf is y on x, and 0 is x on y (McCartin 2012, eq. 13)."""

    direction: float | None = parameter(None, "The slope to project along.")

    name = "oblique"
    assumes = "every error lies along one given direction"

    def __post_init__(self) -> None:
        if self.direction is None:
            raise ObliqError("oblique needs the slope to project along: Oblique(direction=…), or --direction.")
        object.__setattr__(self, "direction", as_number(self.direction, "direction", infinite=True))

    def rule(self, variables: Variables) -> Rule:
        assert self.direction is not None
        return error_rule(0.0, 0.0, 1.0) if math.isinf(self.direction) else error_rule(1.0, self.direction, 0.0)


@dataclass(frozen=True)
class SMA(MomentLine):
    """The standardised major axis, or geometric-mean line: slope ±sd(y)/sd(x). Free of units."""

    name = "sma"
    assumes = "each error is in proportion to its variable's spread"
    has_error_model = False

    def rule(self, variables: Variables) -> Rule:
        return Rule(STANDARDISED)


@dataclass(frozen=True)
class Bisector(MomentLine):
    """Halves the angle between y on x and x on y. It changes with the units; `SMA` does not."""

    name = "bisector"
    assumes = "no error model: halves the angle of y-on-x and x-on-y; depends on the units"
    promises = ("swap", "shift")
    intervals = ("robust", *RESAMPLING)
    has_error_model = False

    def rule(self, variables: Variables) -> Rule:
        return Rule(BISECTING)
