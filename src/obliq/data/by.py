"""The forms that the argument `by` takes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from obliq.data.tables import as_table
from obliq.errors import ObliqError
from obliq.io.columns import Table, matching_names


def key_arguments(by: Any, table: Table | None) -> list[tuple[str, Any]]:
    """A name for each key, and its values or the name of its column."""
    if isinstance(by, str):
        return [(by, by)]
    if getattr(by, "nlevels", 1) > 1:
        by = by.to_frame(index=False)
    if isinstance(by, Mapping):
        found = [(str(name), values) for name, values in by.items()]
    elif hasattr(by, "columns") and getattr(by, "ndim", 2) == 2:
        frame = as_table(by)
        found = list(zip(map(str, frame.names), frame.read([], frame.names).values, strict=True))
    else:
        columns = _columns(by, table)
        default = ["group"] if len(columns) == 1 else [f"group_{k + 1}" for k in range(len(columns))]
        found = [(_own_name(column) or name, column) for name, column in zip(default, columns, strict=True)]
    if not found:
        raise ObliqError("by has no columns. Give a key for each point, or a column's name.")
    return found


def _columns(by: Any, table: Table | None) -> Sequence[Any]:
    if isinstance(by, np.ndarray) and by.ndim == 2:
        return list(by.T)
    if not isinstance(by, list | tuple) or not by:
        return [by]
    if all(isinstance(item, tuple) and len(item) == len(by[0]) for item in by):  # Each row has a tuple of keys.
        return list(zip(*by, strict=True))
    if any(hasattr(item, "__len__") and not isinstance(item, str | bytes) for item in by):
        return by
    if table is not None and all(isinstance(item, str) for item in by):
        names = [str(name) for name in table.names]
        if len(by) <= len(names) or matching_names(by[0], names):
            return by
    return [by]


def _own_name(column: Any) -> str | None:
    name = column if isinstance(column, str) else getattr(column, "name", None)
    return name if isinstance(name, str) else None
