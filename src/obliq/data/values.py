"""One argument of any array-like kind becomes float64, with NaN for what is missing."""

import math
import re
import sys
from collections.abc import Callable
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from obliq.arrays import Floats, Mask
from obliq.data.containers import is_a, is_uncertain, row_namer, unwrapped
from obliq.data.units import Amount, convert, unit_of
from obliq.errors import ObliqError
from obliq.io.cells import LIMIT_SIGN, LIMIT_WAY_OUT
from obliq.io.digits import rounding_matters, too_many_digits
from obliq.times import TIME_CELLS, array_as_days, cell_as_days, period_start

_FLOAT64 = np.dtype(np.float64)


def as_number(value: Any, name: str, *, infinite: bool = False) -> float:
    """A single real number: never NaN, and infinite only where that has a meaning."""
    if type(value) is float and math.isfinite(value):
        return value
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()] if value.dtype.kind in "Mm" else value.item()
    if isinstance(value := period_start(value), TIME_CELLS):
        value = cell_as_days(value, name)
    if isinstance(value, bool) or not isinstance(value, float | int | Real | Decimal):
        shown = repr(value) if value is None or isinstance(value, str | complex) else f"a {type(value).__name__}"
        raise ObliqError(f"{name} must be one real number, not {shown}.")
    number = _as_float(value, name)
    if math.isnan(number) or (math.isinf(number) and not infinite):
        raise ObliqError(f"{name} is {number}. Give a {'' if infinite else 'finite '}number.")
    return number


def is_many(value: Any) -> bool:
    """Whether it is a sequence or array, and not one number."""
    value = unwrapped(value)
    return bool(getattr(value, "shape", hasattr(value, "__len__")))


def as_amount(value: Any, name: str) -> float | Amount:
    """A single number that may have a unit."""
    if isinstance(value, Amount):
        return value
    unit = unit_of(value)
    return as_number(value, name) if unit is None else Amount(as_number(unwrapped(value), name), unit)


def in_unit(amount: float | Amount, unit: Any, name: str, *, difference: bool = False) -> float:
    if isinstance(amount, Amount):
        return float(convert(amount.number, amount.unit, unit, name, difference=difference))
    return amount


def as_point(value: Any, name: str, x_unit: Any = None, y_unit: Any = None) -> tuple[float, float]:
    try:
        x, y = value
    except (TypeError, ValueError):
        raise ObliqError(
            f"`{name}` must be a pair of numbers, x and y, not {value!r}. "
            "A comma stands between numbers, so write decimals with a point."
        ) from None
    of_x, of_y = f"The x of {name}", f"The y of {name}"
    return in_unit(as_amount(x, of_x), x_unit, of_x), in_unit(as_amount(y, of_y), y_unit, of_y)


def as_floats(values: Any, name: str, omits: Mask | None = None) -> Floats:
    """Values of any shape, in the unit that `unit_of` gives. Float64 arrays are not copied. Times become days.

    A cell that is no number is refused, unless `omits` marks it.
    """
    if type(values) is np.ndarray and values.dtype == np.float64:
        return values
    if is_a(values, "pandas", "Series") and values.dtype is _FLOAT64:
        return as_floats(values.to_numpy(), name)
    if is_a(getattr(values, "dtype", None), "pandas", "DatetimeTZDtype"):  # NumPy would make an object of each.
        return array_as_days(sys.modules["pandas"].DatetimeIndex(values).tz_convert(None).to_numpy(), name)
    given = values
    values = unwrapped(values.data if is_a(values, "xarray", "DataArray") else values)
    if getattr(getattr(values, "dtype", None), "kind", "O") == "O" and (unit := unit_of(values)) is not None:
        values = [_in_common_unit(cell, unit, name) for cell in values]
    if isinstance(values, np.ma.MaskedArray):
        present = ~np.ma.getmaskarray(values)
        floats: Floats = np.full(values.shape, np.nan)
        floats[present] = as_floats(values.data[present], name)
        return floats
    try:
        # A pandas Series answers NumPy's search for an array interface slowly.
        array = np.asarray(values.to_numpy() if hasattr(values, "iloc") else values)
    except TypeError:  # A quantity among plain numbers, which is named below.
        array = values = np.fromiter(values, object)
    except ValueError:
        raise ObliqError(f"{name} holds sequences of unequal length. Give one number for each point.") from None
    if array.dtype == np.float64 and getattr(values, "dtype", None) is array.dtype:
        return array
    if array.dtype.kind == "c":
        raise ObliqError(f"{name} holds complex numbers. Fit their real part or their magnitude.")
    if array.dtype.kind in "Mm":
        return array_as_days(array, name)
    if array.dtype.kind not in "fiub":
        array = np.asarray(values, dtype=object)
        locate, spared = row_namer([given]), omits.ravel() if omits is not None and omits.size == array.size else None
        _refuse_limits(array, name, locate, spared)
        cells = [_cell_as_float(cell, name, index, locate, spared) for index, cell in enumerate(array.flat)]
        floats = np.array(cells, dtype=np.float64).reshape(array.shape)
    else:
        with np.errstate(over="ignore"):
            floats = array.astype(np.float64, copy=False)
    # Lists and nullable integers arrive here as floats already, so the source's own type decides.
    kind = str(getattr(values, "dtype", getattr(values, "type", "object"))).lower()
    if floats.size and ("int64" in kind or "128" in kind or kind == "object"):
        _refuse_rounded(values, floats, name)
    return floats


def _in_common_unit(cell: Any, unit: Any, name: str) -> Any:
    """One of a list of quantities."""
    numbers, own = as_floats(cell, name), unit_of(cell)
    if own is None and not np.isnan(numbers).all():
        raise ObliqError(f"{name} holds {cell!r:.60} among values with units. Give all of them a unit, or none.")
    return convert(numbers, own, unit, name)


def as_column(values: Any, name: str, omits: Mask | None = None) -> Floats:
    """One value for each point, laid out as the kernels read it."""
    floats = as_floats(values, name, omits)
    if floats.ndim != 1:
        found = "is a single value" if floats.ndim == 0 else f"has the shape {floats.shape}"
        hint = " For several x, use fit_plane." * (name == "x" and floats.ndim == 2 and floats.shape[1] > 1)
        raise ObliqError(f"{name} {found}. Give a one-dimensional sequence, with one number for each point.{hint}")
    return for_kernels(floats)


def for_kernels(values: NDArray[Any]) -> NDArray[Any]:
    """Numba compiles anew for each layout and for writable arrays, so every column takes this one form."""
    column = (values if values.flags.c_contiguous and values.flags.aligned else values.copy()).view()
    column.flags.writeable = False
    return column


def _refuse_limits(cells: NDArray[Any], name: str, locate: Callable[[int], str], omits: Mask | None) -> None:
    """A limit makes its whole column text, so it is named before any other cell."""
    for index, cell in enumerate(cells.flat):
        if isinstance(cell, str) and re.match(rf"\s*{LIMIT_SIGN}", cell) and (omits is None or not omits[index]):
            raise ObliqError(
                f"{name} holds {cell!r:.60} in {locate(index)}, which is a limit, not a real number. {LIMIT_WAY_OUT}."
            )


def _cell_as_float(cell: Any, name: str, index: int, locate: Callable[[int], str], omits: Mask | None) -> float:
    if cell is None or cell is np.ma.masked or cell is getattr(sys.modules.get("pandas"), "NA", None):
        return math.nan
    if isinstance(cell := period_start(cell), TIME_CELLS):
        return cell_as_days(cell, name)
    if not isinstance(cell, float | int | Real | Decimal | np.bool_):
        if is_uncertain(cell):
            return float(cell.nominal_value)
        if omits is not None and omits[index]:
            return math.nan
        if unit_of(cell) is not None:
            raise ObliqError(f"{name} holds {cell} in {locate(index)}, among plain numbers. Give all a unit, or none.")
        raise ObliqError(
            f"{name} holds {cell!r:.60} in {locate(index)}, which is not a real number. "
            "Give a sequence of numbers, with NaN or None where one is missing."
        )
    return _as_float(cell, name)


def _as_float(number: Any, name: str) -> float:
    try:
        return float(number)
    except OverflowError:
        raise ObliqError(f"{name} holds a number too large for float64. Rescale it.") from None


def _refuse_rounded(values: Any, floats: Floats, name: str) -> None:
    """Numbers past 2⁵³, such as nanosecond timestamps, round. Refuse where that could reach a slope's 11th digit."""
    low, high = float(np.fmin.reduce(floats, axis=None)), float(np.fmax.reduce(floats, axis=None))
    if rounding_matters(low, math.nextafter(high, math.inf)):
        exact = np.ravel(values) if isinstance(values, np.ndarray) or not floats.ndim else values
        for cell, rounded in zip(exact, floats.flat, strict=False):
            cell = cell.as_py() if hasattr(cell, "as_py") else cell
            if math.isfinite(rounded) and isinstance(cell, int | np.number | Decimal) and int(cell) != int(rounded):
                raise too_many_digits(name)
