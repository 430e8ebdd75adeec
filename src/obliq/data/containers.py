"""What other libraries wrap around values comes off, and a mask stays. None of those libraries is imported here."""

import sys
from collections.abc import Callable, Iterable, MappingView
from functools import partial
from typing import Any

import numpy as np

from obliq.io.columns import row_name


def is_a(value: Any, module: str, kind: str) -> bool:
    """A value cannot be of a class that was never imported."""
    return isinstance(value, getattr(sys.modules.get(module), kind, ()))


def unwrapped(values: Any) -> Any:
    """The same values, with no unit, in a form that NumPy and Polars read rightly."""
    if type(values) in (list, tuple, float, np.ndarray):
        return values
    if isinstance(values, MappingView):
        return list(values)  # type: ignore[call-overload]
    if is_a(values, "pint", "Quantity"):
        return values.magnitude
    if is_a(values, "astropy.utils.masked", "Masked"):
        return np.ma.MaskedArray(np.asarray(values.unmasked), values.mask)
    if is_a(values, "astropy.table", "MaskedColumn"):
        return np.ma.MaskedArray(np.asarray(values), np.ma.getmaskarray(values))
    if is_a(values, "astropy.units", "Quantity") or is_a(values, "astropy.table", "Column"):
        return np.asarray(values)
    if is_a(getattr(values, "dtype", None), "pandas", "ArrowDtype") and _is_coded(values.dtype.pyarrow_dtype):
        values = values.array.__arrow_array__()
    if type(values).__module__.startswith("pyarrow") and _is_coded(getattr(values, "type", None)):
        return values.cast(values.type.value_type)  # Arrow's own conversion gives a null the value of another row.
    return values


def _is_coded(kind: Any) -> bool:
    return is_a(kind, "pyarrow", "DictionaryType")


def is_uncertain(cell: Any) -> bool:
    """Whether it is a number of the uncertainties package."""
    return is_a(cell, "uncertainties", "UFloat")


def holds_uncertain(values: Any) -> bool:
    if "uncertainties" not in sys.modules or getattr(getattr(values, "dtype", None), "kind", "O") != "O":
        return False
    return any(map(is_uncertain, np.asarray(unwrapped(values), dtype=object).flat))


def row_namer(arguments: Iterable[Any]) -> Callable[[int], str]:
    """Names a row as its owner would: by its label, if any of the arguments is a pandas series."""
    for values in arguments:
        if hasattr(type(values), "iloc") and values.ndim == 1:
            return partial(_labelled_row, values.index)
    return row_name


def _labelled_row(labels: Any, index: int) -> str:
    (label,) = labels[index : index + 1].tolist()
    parts = [
        repr(part) if isinstance(part, str) else str(part) for part in (label if type(label) is tuple else [label])
    ]
    return f"row {index + 1} (index {', '.join(parts)})"
