"""Dates and durations become days, the one unit of time. Dates count from 1970-01-01 UTC, as Matplotlib's do."""

import math
import sys
from datetime import UTC, date, datetime, time, timedelta
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from obliq.errors import ObliqError

if TYPE_CHECKING:
    import polars as pl

DATE_UNIT = "holds dates, counted in days since 1970-01-01 00:00 UTC."
DURATION_UNIT = "holds times, counted in days (an hour is 1/24)."
TIME_CELLS = (date, time, timedelta, np.datetime64, np.timedelta64)

_DAY = timedelta(days=1)


def array_as_days(array: NDArray[Any], name: str) -> NDArray[np.float64]:
    """Convert an array of datetime64 or timedelta64 to days."""
    if np.datetime_data(array.dtype)[0] in ("Y", "M", "generic"):
        if array.dtype.kind == "m" and not np.isnat(array).all():
            raise ObliqError(f"{name} holds durations with no fixed length in days. Give them as plain numbers.")
        array = array.astype(f"{array.dtype.kind}8[D]")
    spans = array.view(array.dtype.str.replace("M8", "m8"))
    return np.asarray(spans / np.timedelta64(1, "D"), dtype=np.float64)


def series_as_days(series: "pl.Series") -> "pl.Series":
    import polars as pl

    return pl.Series(array_as_days(series.to_numpy(), series.name), nan_to_null=True)


def time_unit_of(kind: "pl.DataType") -> str:
    """Of a temporal type."""
    import polars as pl

    return DATE_UNIT if kind in (pl.Date, pl.Datetime) else DURATION_UNIT


def period_start(cell: Any) -> Any:
    """A pandas period stands at its first instant. Any other cell is left as it is."""
    period: Any = getattr(sys.modules.get("pandas"), "Period", ())
    return cell.start_time if isinstance(cell, period) else cell


def cell_as_days(cell: Any, name: str) -> float:
    if cell is getattr(sys.modules.get("pandas"), "NaT", None):
        return math.nan
    if isinstance(cell, np.datetime64 | np.timedelta64):
        return float(array_as_days(np.asarray(cell), name))
    if isinstance(cell, time):
        cell = datetime.combine(date(1970, 1, 1), cell)
    elif isinstance(cell, date) and not isinstance(cell, datetime):
        cell = datetime.combine(cell, time())
    if isinstance(cell, datetime):
        cell = cell - datetime(1970, 1, 1, tzinfo=None if cell.utcoffset() is None else UTC)
    return float(cell / _DAY)


def time_unit(values: Any) -> str | None:
    """Return the end of a note that says how dates or durations were counted, or None for other values."""
    dtype: Any = getattr(values, "dtype", None)
    kind = getattr(dtype, "kind", None)
    if kind in ("f", "i", "u", "b"):
        return None
    if kind in ("M", "m"):
        return DATE_UNIT if kind == "M" else DURATION_UNIT
    if hasattr(dtype, "is_temporal") and (dtype.is_temporal() or dtype.is_numeric()):
        values = values.drop_nulls().head(1)  # Polars would make Python objects of many thousands of cells.
    cells = (cell.as_py() if hasattr(cell, "as_py") else cell for cell in values) if np.iterable(values) else ()
    kinds = (*TIME_CELLS, int, float, getattr(sys.modules.get("pandas"), "Period", int))
    first = next((cell for cell in cells if isinstance(cell, kinds) and cell == cell), None)
    if period_start(first) is not first:
        return f"{DATE_UNIT} Each period stands at its start."
    if not isinstance(first, TIME_CELLS):
        return None
    return DATE_UNIT if isinstance(first, date | np.datetime64) else DURATION_UNIT
