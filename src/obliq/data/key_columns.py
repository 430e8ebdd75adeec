"""Labels of any kind become one Polars column, with null for what is missing."""

import sys
from contextlib import suppress
from datetime import MAXYEAR, MINYEAR, date, time, timedelta, timezone
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from obliq.data.containers import unwrapped
from obliq.errors import ObliqError
from obliq.threads import map_chunks

_PLAIN = (str, bytes, int, float, Decimal, date, time, timedelta, np.generic, type(None))
_CHUNK = 1 << 16


def as_keys(values: Any, name: str) -> pl.Series:
    """Keys with an order of their own, such as months and bins, become an Enum of their names."""
    if np.isscalar(values) or getattr(values, "ndim", 1) != 1 or not hasattr(values, "__len__"):
        raise ObliqError(f"{name} must hold one key for each point, or name a column of data.")
    try:
        keys = _series(unwrapped(values)).alias("key")
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        keys = None
    if keys is None or keys.dtype.is_nested() or keys.dtype == pl.Object:
        raise ObliqError(f"The keys in {name} are not of one plain kind. Make them all text, all numbers or all dates.")
    if keys.dtype in (pl.Date, pl.Datetime) and not _are_python_dates(keys):
        raise ObliqError(
            f"{name} holds a date outside the years {MINYEAR} to {MAXYEAR}, which cannot be a label. "
            "Check the unit of those dates, or give them as text."
        )
    return (keys.fill_nan(None) if keys.dtype.is_float() else keys).alias(name)


def _are_python_dates(keys: pl.Series) -> bool:
    ends = keys.to_frame().select(pl.all().min().append(pl.all().max())).to_series().drop_nulls()
    return ends.dt.year().is_between(MINYEAR, MAXYEAR).fill_null(False).all()


def _series(values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values
    if hasattr(values, "isna"):
        return _from_pandas(sys.modules["pandas"].Series(values))
    if isinstance(values, np.ma.MaskedArray):
        return _series(values.data).scatter(np.flatnonzero(values.mask), None)
    if hasattr(values, "dims"):
        values = values.to_numpy()
    if isinstance(values, np.ndarray) and (kind := values.dtype.kind) in "Mm":
        unit = np.datetime_data(values.dtype)[0]
        return pl.Series(
            values.astype("M8[D]" if kind == "M" and unit in "YMWD" else f"{kind}8[{unit if unit == 'ns' else 'us'}]")
        )
    if isinstance(values, np.ndarray):  # FITS has text as bytes, and numbers with their bytes in reverse order.
        values = values.astype(values.dtype.newbyteorder("="), copy=False) if not values.dtype.isnative else values
        if values.dtype.kind in "SU":
            return pl.concat(map_chunks(lambda rows: _from_padded(values[rows]), len(values), _CHUNK))
    if isinstance(values, list | tuple) or getattr(values, "dtype", None) is np.dtype(object):
        return _from_cells(values)
    return pl.Series(values)


def _from_padded(text: NDArray[Any]) -> pl.Series:
    """Bytes and ASCII go to Polars as they lie in memory, which spares making a Python object of each key."""
    letters = np.ascontiguousarray(text).view(np.uint8 if text.dtype.kind == "S" else np.uint32)
    if not letters.size or (text.dtype.kind == "U" and letters.max() > 127):
        return pl.Series(text.tolist(), dtype=pl.String)
    rows = pl.Series(letters.astype(np.uint8, copy=False).reshape(len(text), -1))
    return rows.cast(pl.List(pl.UInt8)).cast(pl.Binary).cast(pl.String).str.strip_chars_end("\0")


def _from_pandas(values: Any) -> pl.Series:
    pandas, dtype = sys.modules["pandas"], values.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return _series(values.to_numpy())
    if isinstance(dtype, pandas.StringDtype) and dtype.storage == "pyarrow":
        return pl.Series(values.array.__arrow_array__())
    holds_objects = isinstance(dtype, np.dtype | pandas.StringDtype)
    if holds_objects and (text := _all_text(np.asarray(values))) is not None:
        return text
    if isinstance(getattr(dtype, "tz", None), timezone):  # Polars takes named time zones, but not fixed offsets.
        values = values.dt.tz_convert("UTC")
    is_ordered = isinstance(dtype, pandas.PeriodDtype | pandas.IntervalDtype) or getattr(dtype, "ordered", False)
    codes, distinct = pandas.factorize(values, sort=is_ordered)
    keys = _from_cells(distinct.tolist())
    if keys.dtype == pl.String:  # The rows then hold numbers, which need no hashing.
        keys = keys.cast(pl.Enum(keys) if is_ordered else pl.Categorical)
    return keys.extend_constant(None, 1).gather(codes)  # A missing key has the code -1, the last.


def _all_text(cells: Any) -> pl.Series | None:
    if len(cells) and isinstance(cells[0], str):
        with suppress(TypeError, ValueError):  # The conversion fails if some keys are not text.
            return pl.Series(cells, dtype=pl.String)
    return None


def _from_cells(cells: Any) -> pl.Series:
    if (text := _all_text(cells)) is not None:
        return text
    absent = getattr(sys.modules.get("pandas"), "NA", None)
    if any(isinstance(cell, list | tuple | dict | np.ndarray) for cell in cells):
        raise TypeError
    cells = [
        None if cell is absent or cell != cell else cell if isinstance(cell, _PLAIN) else str(cell) for cell in cells
    ]
    kinds = {type(cell) for cell in cells if cell is not None}
    return pl.Series(cells, dtype=pl.Float64 if kinds == {int, float} else None)
