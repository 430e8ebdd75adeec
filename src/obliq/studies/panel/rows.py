"""A table is read once, and each study gets some of its rows as a table of their own.

A file's cells stay text until then, so that a bad cell stops only the study that it belongs to.
"""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from obliq.arrays import Indexes
from obliq.errors import ObliqError
from obliq.io.body import HEAD_ROWS, Batch, Body
from obliq.io.cells import numeric_columns
from obliq.io.columns import Columns, Table
from obliq.io.single import SingleFile
from obliq.io.table import FileTable
from obliq.memory import require_room
from obliq.studies.labels import as_labels

NO_ROW = -1
_BYTES_PER_CELL = 100


class Taken(NamedTuple):
    """The cells of one column in some rows. `NO_ROW` gives an empty cell."""

    column: str
    rows: Indexes


class WholeTable:
    def __init__(self, table: Table) -> None:
        self.table, self.names = table, list(table.names)
        if table.estimated_rows:
            require_room(table.estimated_rows, _BYTES_PER_CELL * len(self.names))
        found = table.read([], self.names)
        self.columns, self.notes = dict(zip(self.names, found.values, strict=True)), found.notes
        self.locate, self.length = found.locate, len(found.values[0]) if self.names else 0

    def labels(self, name: str, *, are_ids: bool = False) -> list[str | None]:
        """A column as text. "Na" is an analyte, but no id."""
        return as_labels(self.column(name), name, are_ids=are_ids)

    def column(self, name: str) -> Any:
        values = self.columns[name]
        if len(values) != self.length:
            raise ObliqError(
                f"{self.names[0]} and {name} differ in length: {self.length} and {len(values)} values. "
                "Give one of each for every row."
            )
        return values

    def excerpt(self, columns: Mapping[str, Taken], origins: Sequence[Indexes]) -> Table:
        """`origins` are the rows by which its own rows are located."""

        def locate(index: int) -> str:
            return " and ".join(self.locate(int(rows[index])) for rows in origins if rows[index] != NO_ROW)

        if isinstance(self.table, FileTable):
            return _FileExcerpt(self, _Cells(self, next(self.table.files()).body, columns, locate))
        return _MemoryExcerpt(self, columns, locate)

    @cached_property
    def fingerprint(self) -> tuple[str, str]:
        """Of several files, the checksum is that of their checksums."""
        found = [file.fingerprint() for file in self.table.files()]  # type: ignore[attr-defined]
        digest = hashlib.sha256("".join(sha256 for _, sha256 in found).encode()).hexdigest()
        return found[0] if len(found) == 1 else (f"{len(found):,} files", digest)


class _MemoryExcerpt(Table):
    def __init__(self, source: WholeTable, columns: Mapping[str, Taken], locate: Callable[[int], str]) -> None:
        self._source, self._columns, self._locate = source, columns, locate

    @property
    def names(self) -> Sequence[str]:
        return list(self._columns)

    def read(self, names: Sequence[str], labels: Sequence[str] = ()) -> Columns:
        taken = (self._columns[name] for name in (*names, *labels))
        values = [_take(self._source.column(name), rows) for name, rows in taken]
        return Columns([*map(_as_numbers, values[: len(names)]), *values[len(names) :]], (), self._locate)


def _as_numbers(values: Any) -> Any:
    """One analyte's "<5" makes text of a frame's whole column, in which the others' results are still numbers."""
    if not isinstance(values, np.ndarray) and any(isinstance(cell, str) for cell in values):
        with suppress(TypeError, ValueError):
            return np.array([np.nan if cell is None else float(cell) for cell in values])
    return values


def _take(values: Any, rows: Indexes) -> Any:
    if isinstance(values, pl.Series):
        return values.gather(pl.Series(rows).replace(NO_ROW, None))
    if hasattr(values, "iloc"):
        return values.reset_index(drop=True).reindex(rows).reset_index(drop=True)
    if hasattr(values, "unit") or getattr(values, "dtype", np.dtype(object)).kind == "f":
        found = values[rows].astype(float)
        found[rows == NO_ROW] *= np.nan
        return found
    cells = values.to_pylist() if hasattr(values, "to_pylist") else values
    return [None if row == NO_ROW else cells[row] for row in rows.tolist()]


class _Cells(Body):
    def __init__(
        self, source: WholeTable, parent: Body, columns: Mapping[str, Taken], locate: Callable[[int], str]
    ) -> None:
        super().__init__(parent.source, replace(parent.options, where=None))
        self._whole, self._locate = [source.columns[each.column] for each in columns.values()], locate
        self._frame = pl.DataFrame(
            _take(cells, each.rows).alias(str(number))
            for number, (cells, each) in enumerate(zip(self._whole, columns.values(), strict=True))
        )
        texts = self._frame.head(HEAD_ROWS).select(
            pl.col(name).cast(pl.String).fill_null("") if not kind.is_nested() else pl.lit("").alias(name)
            for name, kind in self._frame.schema.items()
        )
        self._ends = list(enumerate(texts.iter_rows(), 1))
        self.names, self.numeric = list(columns), numeric_columns(self.head)
        self.written = [number for number, cells in enumerate(self._whole) if cells.dtype == pl.String]
        self.separator, self.is_text, self.sheet = parent.separator, parent.is_text, getattr(parent, "sheet", None)
        self.origins = [each.column for each in columns.values()]
        places = [source.names.index(name) for name in self.origins]
        self.other_names = [[row[at] if at < len(row) else "" for at in places] for row in parent.other_names]
        self._table = source.table

    @property
    def estimated_rows(self) -> int:
        return len(self._frame)

    def _batches(self, columns: Sequence[int], numbers: Sequence[int]) -> Iterator[Batch]:
        yield Batch(self._frame.select(*map(str, columns)), range(1, len(self._frame) + 1))

    def place(self, line: int) -> str:
        return self._locate(line - 1)

    def unit(self, column: int) -> Any:
        return self._table.unit(self.origins[column])

    def texts(self, column: int) -> Iterator[pl.Series]:
        """The rows of the other studies can show the decimal mark too."""
        yield self._whole[column].cast(pl.String).str.strip_chars()


class _FileExcerpt(SingleFile):
    def __init__(self, source: WholeTable, body: Body) -> None:
        super().__init__(body, {})
        self._source = source

    def fingerprint(self) -> tuple[str, str]:
        return self._source.fingerprint
