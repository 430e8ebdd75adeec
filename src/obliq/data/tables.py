"""Columns by name, from a mapping, a data frame or a file."""

import io
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from obliq.data.containers import is_a
from obliq.errors import ObliqError
from obliq.forks import require_polars
from obliq.io.columns import Columns, Table

if TYPE_CHECKING:
    from obliq.io.source import Readable


class _MappingTable(Table):
    def __init__(self, columns: Mapping[str, Any]) -> None:
        self.columns = columns

    @property
    def names(self) -> Sequence[str]:
        return list(self.columns)

    def find(self, name: str) -> str:
        return name if name in self.columns else super().find(name)

    def read(self, names: Sequence[str], labels: Sequence[str] = ()) -> Columns:
        return Columns([self.columns[name] for name in (*names, *labels)])


class _FrameTable(Table):
    def __init__(self, data: Any) -> None:
        import narwhals as nw

        try:
            self.frame = nw.from_native(data)
        except TypeError:
            raise ObliqError(
                f"data is a {type(data).__name__}. Give a mapping of columns, a data frame or a file's path."
            ) from None
        except nw.exceptions.DuplicateError:
            raise ObliqError("data has several columns of one name. Rename them.") from None
        self.is_lazy = isinstance(self.frame, nw.LazyFrame)
        if self.is_lazy and self.frame.implementation.is_polars():
            require_polars()
        self._names: list[str] = self.frame.collect_schema().names() if self.is_lazy else self.frame.columns

    @property
    def names(self) -> Sequence[str]:
        return self._names

    def read(self, names: Sequence[str], labels: Sequence[str] = ()) -> Columns:
        names = [*names, *labels]  # Read all in one query, since a second might order the rows differently.
        frame = self.frame.select(*dict.fromkeys(names)).collect() if self.is_lazy else self.frame
        native = frame.to_native()
        return Columns([native[name] for name in names])


def as_table(data: Any) -> Table:
    if isinstance(data, Table):
        if hasattr(data, "batches"):
            require_polars()
        return data
    if is_a(data, "astropy.table", "Table"):
        return _MappingTable(data.columns)
    # A pandas frame is a mapping in all but name, and wrapping it takes longer than a small fit.
    if isinstance(data, Mapping) or (hasattr(data, "iloc") and data.ndim == 2 and data.columns.is_unique):
        return _MappingTable(data)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _MappingTable({name: data[name] for name in data.dtype.names})
    if isinstance(data, str | os.PathLike | bytes | io.IOBase):
        from obliq.io.opening import open_table

        return open_table(cast("Readable", data))
    return _FrameTable(data)
