"""A file that names and types its columns itself, as Parquet does."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from obliq.io.body import HEAD_CELLS, HEAD_ROWS, Batch, Body
from obliq.io.cells import Row, numeric_columns
from obliq.io.options import Options
from obliq.io.source import Source
from obliq.times import time_unit_of

_BATCH_ROWS = 1 << 19
_FEWEST_JUDGED = 100


class Typed(Body):
    is_text = False

    def __init__(self, source: Source, options: Options, scan: pl.LazyFrame, units: Mapping[str, Any]) -> None:
        super().__init__(source, options)
        if options.header or options.separator or options.comment:
            raise source.refusal("it names its columns itself. Leave out `header`, `separator` and `comment`.")
        self._scan, self._units, schema = scan, units, scan.collect_schema()
        self.refuse_many_columns(len(schema))
        self.names, self._kinds = schema.names(), schema.dtypes()
        length = scan.select(pl.len()).collect().item()
        self.rows = rows = range(length)[options.rows.start - 1 : options.rows.stop - 1]
        """Those to be read, counted from 0."""
        self.written = texts = [column for column, kind in enumerate(self._kinds) if is_text(kind)]
        self.dated = {column: time_unit_of(kind) for column, kind in enumerate(self._kinds) if kind.is_temporal()}
        numbers = [column for column, kind in enumerate(self._kinds) if kind.is_numeric()]
        n_first = max(_FEWEST_JUDGED, min(HEAD_ROWS, HEAD_CELLS // max(1, len(self.names))) * bool(texts))
        ends = rows[:n_first], rows[n_first:][-_FEWEST_JUDGED:]
        self._ends = [row for some in ends if some for row in self._as_text(texts + numbers, some)]
        written = numeric_columns([[row[column] for column in texts] for row in self.head])
        self.numeric = sorted([*numbers, *self.dated, *(texts[at] for at in written)])

    def _as_text(self, columns: Sequence[int], rows: range) -> Iterator[tuple[int, Row]]:
        cells = self._select(columns).slice(rows.start, len(rows)).cast(pl.String).fill_null("").collect()
        found = (cells[str(at)].to_list() if str(at) in cells else [""] * len(rows) for at in range(len(self.names)))
        return enumerate(zip(*found, strict=True), rows.start + 1)

    @property
    def estimated_rows(self) -> int:
        return len(self.rows)

    def unit(self, column: int) -> Any:
        return self._units.get(self.names[column])

    def _batches(self, columns: Sequence[int], numbers: Sequence[int]) -> Iterator[Batch]:
        scan, first = self._select(columns).slice(self.rows.start, len(self.rows)), self.rows.start + 1
        for frame in (
            [scan.collect()] if len(self.rows) <= _BATCH_ROWS else scan.collect_batches(chunk_size=_BATCH_ROWS)
        ):
            yield Batch(frame, range(first, first + len(frame)))
            first += len(frame)

    def _select(self, columns: Sequence[int]) -> pl.LazyFrame:
        return self._scan.select(_as_read(pl.nth(column), self._kinds[column]).alias(str(column)) for column in columns)


def _as_read(column: pl.Expr, kind: pl.DataType) -> pl.Expr:
    if kind.is_nested():  # It is neither number nor label, and Polars cannot load an interval, which it shows as one.
        return pl.repeat(None, pl.len(), dtype=kind)
    if isinstance(kind, pl.Datetime) and re.search("[+-][0-9]", kind.time_zone or ""):
        column = column.cast(pl.Int64).cast(pl.Datetime(kind.time_unit, "UTC"))
    if kind in (pl.Date, pl.Datetime):  # Databases store the date "infinity" as the largest integer. It is missing.
        never = 2 ** (31 if kind == pl.Date else 63) - 1
        return pl.when(column.to_physical().is_between(-never, never, closed="none")).then(column)
    return column.cast(pl.String) if is_text(kind) else column


def scan_parquet(path: str) -> pl.LazyFrame:
    # Without these Polars panics at a zone such as +05:30, or at an interval, even in a column that is not read.
    if unset := {"POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "POLARS_IMPORT_INTERVAL_AS_STRUCT"} - os.environ.keys():
        os.environ.update(dict.fromkeys(unset, "1"))
        pl.Config.reload_env_vars()
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


def is_text(kind: pl.DataType) -> bool:
    return kind in (pl.String, pl.Categorical, pl.Enum)
