"""The step between a user's units and those that the line is straight in."""

import math
from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats
from obliq.data.units import convert, unit_name, unit_of
from obliq.data.values import as_floats, as_point
from obliq.errors import ObliqError


class Scale(NamedTuple):
    is_log: bool
    unit: Any = None
    """The variable's own, from astropy or pint."""

    def plain(self, values: Any, name: str, *, difference: bool = False) -> Floats:
        """As numbers in the variable's unit."""
        floats, unit = as_floats(values, name), unit_of(values)
        return floats if unit is None else np.asarray(convert(floats, unit, self.unit, name, difference=difference))

    def titled(self, name: str) -> str:
        """For an axis."""
        return f"{name} ({unit})" if (unit := unit_name(self.unit)) else name

    def forward(self, values: Any, name: str) -> Floats:
        floats = self.plain(values, name)
        if not self.is_log:
            return floats
        if (floats <= 0).any():
            raise ObliqError(
                f"{name} holds {np.nanmin(floats):g}, but its axis is logarithmic. "
                "Give positive values, in the original units."
            )
        return np.log10(floats)

    def back(self, values: Any) -> Any:
        if not self.is_log:
            return values
        with np.errstate(over="ignore"):
            return np.power(10.0, values)

    def forward_sd(self, sd: Floats, values: Floats) -> Floats:
        """First-order propagation of an error in the original `values`."""
        return sd / (values * math.log(10)) if self.is_log else sd


class Scales(NamedTuple):
    x: Scale
    y: Scale

    @staticmethod
    def from_log(log: Any) -> "Scales":
        if log is None:
            return LINEAR
        if log not in ("x", "y", "xy"):
            raise ObliqError(f'log is {log!r}. Choose "x", "y" or "xy", or leave it out.')
        return Scales(Scale("x" in log), Scale("y" in log))

    def with_units(self, x: Any, y: Any) -> "Scales":
        return self if x is None and y is None else Scales(Scale(self.x.is_log, x), Scale(self.y.is_log, y))

    def point(self, through: Any) -> tuple[float, float] | None:
        """As numbers in the variables' units."""
        return None if through is None else as_point(through, "through", self.x.unit, self.y.unit)

    @property
    def unit_names(self) -> dict[str, Any]:
        """As the fields of a result."""
        return {"x_unit": unit_name(self.x.unit), "y_unit": unit_name(self.y.unit)}

    @property
    def log(self) -> str | None:
        return "x" * self.x.is_log + "y" * self.y.is_log or None


LINEAR = Scales(Scale(False), Scale(False))
