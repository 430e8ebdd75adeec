"""Units of astropy and pint. Numbers are converted to their variable's unit on the way in, and are plain from then."""

import sys
from collections.abc import MappingView
from dataclasses import dataclass
from typing import Any

import numpy as np

from obliq.data.containers import is_a
from obliq.errors import ObliqError

PERCENT = "percent"


@dataclass(frozen=True)
class Amount:
    """One number with a unit, which waits for the data to say what it must be converted to."""

    number: float
    unit: Any

    def __str__(self) -> str:
        return f"{self.number:g} {unit_name(self.unit) or ''}".rstrip()


def unit_of(values: Any) -> Any:
    """Or None. A list of quantities has the unit of its first."""
    if isinstance(values, float | int) or ("astropy.units" not in sys.modules and "pint" not in sys.modules):
        return None
    if (type(values) is np.ndarray or is_a(values, "pandas", "Series")) and values.dtype.kind != "O":
        return None
    if is_a(values, "pint", "Quantity"):
        return values.units
    if (
        isinstance(values, Amount)
        or is_a(values, "astropy.units", "Quantity")
        or is_a(values, "astropy.table.column", "BaseColumn")
    ):
        return values.unit
    if is_a(values, "xarray", "DataArray"):
        return unit_of(values.data)
    holds_objects = getattr(getattr(values, "dtype", None), "kind", "") == "O" and getattr(values, "ndim", 0)
    if isinstance(values, list | tuple | MappingView) or holds_objects:
        return unit_of(next((cell for cell in values if cell is not None and not _is_nan(cell)), None))
    return None


def _is_nan(cell: Any) -> bool:
    return isinstance(cell, float) and cell != cell


def unit_name(unit: Any) -> str | None:
    """None for a pure number too."""
    if unit is None:
        return None
    return (f"{unit:~P}" if is_a(unit, "pint", "Unit") else str(unit)) or None


def convert(numbers: Any, unit: Any, target: Any, name: str, *, difference: bool = False) -> Any:
    """From `unit` to `target`. Numbers with no unit are in the target's already.

    An error is a `difference`, which a change of zero does not move: 0.5 °C is then 0.5 K.
    """
    if unit is None or (type(unit) is type(target) and str(unit) == str(target)):
        return numbers
    source = unit_name(unit)
    hint = " If these are percentages of the values, use york with percent=True." * (difference and source == "%")
    if target is None:
        if source is None:
            return numbers
        raise ObliqError(
            f"{name} is in {source}, but its variable has no unit to convert it to. "
            f"Give the variable its unit, or give {name} as plain numbers.{hint}"
        )
    try:
        return (_by_pint if is_a(unit, "pint", "Unit") else _by_astropy)(numbers, unit, target, difference)
    except (TypeError, ValueError, AttributeError):
        raise ObliqError(
            f"{name} is in {source or 'no unit'}, which cannot be converted to {unit_name(target) or 'a pure number'}. "
            f"Check that it is the right quantity, and that astropy's and pint's units are not mixed.{hint}"
        ) from None


def _by_pint(numbers: Any, unit: Any, target: Any, difference: bool) -> Any:
    if is_a(target, "astropy.units", "UnitBase"):
        raise TypeError
    quantity, target = unit._REGISTRY.Quantity, str(target)
    if difference:
        unit, target = ((quantity(1.0, each) - quantity(0.0, each)).units for each in (unit, target))
    return quantity(numbers, unit).m_as(target)


def _by_astropy(numbers: Any, unit: Any, target: Any, difference: bool) -> Any:
    import astropy.units as u

    if is_a(target, "pint", "Unit"):
        raise TypeError
    if not difference:
        return unit.to(target, numbers, u.temperature())
    # A difference of two AB magnitudes is in plain magnitudes.
    unit, target = (getattr(each, "function_unit", each) for each in (unit, target))
    if unit.is_equivalent(target):
        return unit.to(target, numbers)
    zero, far = unit.to(target, [0.0, 2.0**30], u.temperature())  # At 2³⁰, subtracting the zero point loses no digits.
    return numbers * float((far - zero) / 2.0**30)
