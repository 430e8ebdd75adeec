"""The user's labels of clusters, and the times that give the rows an order, as columns of numbers."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from obliq.arrays import Floats
from obliq.data.values import as_column, for_kernels
from obliq.data.variables import Variables
from obliq.forks import require_polars

# Whole numbers are folded at this prime, below which float64 holds every one.
_LARGEST_CODE = 2**53 - 111


def cluster_codes(labels: Any) -> Floats:
    """A number for each label, which is the same in every part of the data, and NaN where there is none."""
    dtype = getattr(labels, "dtype", None)
    if not (isinstance(dtype, np.dtype) and dtype.kind in "fiu" and np.ndim(labels) == 1):
        require_polars()
        import polars as pl

        from obliq.data.key_columns import as_keys

        keys = as_keys(labels, "cluster")
        if not keys.dtype.is_float():
            is_whole = keys.dtype.is_integer()
            keys = keys if is_whole else keys.cast(pl.String).replace("", None)
            codes = (keys if is_whole else keys.hash()).fill_null(0).to_numpy()
            return for_kernels(np.where(keys.is_null().to_numpy(), np.nan, cluster_codes(codes)))
        labels = keys.to_numpy()
    elif dtype.kind != "f" and dtype.itemsize == 8:
        labels = np.fmod(labels, _LARGEST_CODE)
    return as_column(labels, "cluster")


def dates_given(variables: Variables, columns: Mapping[str, Floats], arguments: Iterable[Any]) -> Floats | None:
    """The dates that come with the data unasked: x, or else a pandas index. One that is in order adds nothing."""
    if variables.dated_x:
        return for_kernels(columns[variables.dated_x])
    pandas = sys.modules.get("pandas")
    kinds = (pandas.DatetimeIndex, pandas.PeriodIndex, pandas.TimedeltaIndex) if pandas else ()
    for values in arguments:
        if isinstance(dates := getattr(values, "index", None), kinds):
            # A missing date is stored as the least whole number, so its row stays, and comes first.
            return None if dates.is_monotonic_increasing else as_column(dates.asi8 * 1.0, "time")
    return None
