"""A table of results goes back as the kind of frame that the data came in."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from obliq.errors import ObliqError, require_extra

if TYPE_CHECKING:
    import polars as pl

# The input's package decides the kind of frame returned.
# A lazy frame gives the kind that it would collect into.
_KINDS = {"pandas": "pandas", "dask": "pandas", "polars": "polars", "pyarrow": "pyarrow", "duckdb": "pyarrow"}


class FrameKind(NamedTuple):
    name: str = "polars"
    row_labels: Any = None
    """The pandas index, for results that follow the input's rows."""

    @classmethod
    def of(cls, *arguments: Any, by_row: bool = False) -> "FrameKind":
        for argument in arguments:
            for kind in type(argument).__mro__:
                if name := _KINDS.get(kind.__module__.partition(".")[0].lstrip("_")):
                    return cls(name, argument.index if by_row and hasattr(argument, "iloc") else None)
        return cls()

    def convert(self, table: "pl.DataFrame", name: str | None) -> Any:
        """A column of a few words may come as an Enum, and leaves as text."""
        import polars as pl

        name = name or self.name
        if name != "pandas":
            table = pl.DataFrame([column.cast(pl.String) if column.dtype == pl.Enum else column for column in table])
        if name == "polars":
            return table
        if name == "pyarrow":
            with require_extra("frames"):
                import pyarrow as pa

            # The frame's own conversion needs threads, which a forked process lacks.
            return pa.table({column.name: column.to_arrow() for column in table})
        if name != "pandas":
            raise ObliqError(f'kind is {name!r}. Choose "pandas", "polars" or "pyarrow".')
        with require_extra("frames"):
            import pandas as pd

        def values_of(column: pl.Series) -> Any:
            """Polars' own conversion needs PyArrow, which pandas users may not have."""
            if isinstance(kind := column.dtype, pl.Enum):
                return pd.Series(kind.categories.to_list()).array.take(column.to_physical().to_numpy().astype(np.intp))
            return column.to_numpy()

        frame = pd.DataFrame({column.name: values_of(column) for column in table}, index=self.row_labels)
        for column in table:
            if zone := getattr(column.dtype, "time_zone", None):
                frame[column.name] = frame[column.name].dt.tz_localize("UTC").dt.tz_convert(zone)
        return frame


def key_array(keys: "pl.DataFrame") -> NDArray[Any]:
    kind = keys.dtypes[0]
    if keys.width == 1 and not getattr(kind, "time_zone", None) and "128" not in str(kind):
        return keys.to_series().to_numpy()
    return np.fromiter(keys.rows() if keys.width > 1 else keys.to_series(), object, len(keys))


def plain_keys(keys: "pl.DataFrame") -> list[Any]:
    """As JSON can hold them: dates become text."""
    rows = [[key if isinstance(key, int | float) else str(key) for key in row] for row in keys.rows()]
    return rows if keys.width > 1 else [key for (key,) in rows]
