"""A Parquet file, whose names and types need no guessing."""

from collections.abc import Iterator, Sequence

import polars as pl

from obliq.io.body import Body, Records
from obliq.io.cells import Row
from obliq.io.layout import HEAD_CELLS, HEAD_ROWS, numeric_columns
from obliq.io.source import PARQUET_MARK, Source

_BATCH_ROWS = 1 << 18
_TAIL_ROWS = 30
_MOST_JUDGED = 20


class Parquet(Body):
    def __init__(self, source: Source, share: range | None = None) -> None:
        """`share` has the rows to read, if not all."""
        self.source = source
        self._scan = scan_parquet(source.path)
        schema = self._scan.collect_schema()
        self.refuse_many_columns(len(schema))
        self.names, self._kinds = schema.names(), schema.dtypes()
        self._length = self._scan.select(pl.len()).collect().item()
        self._share = range(self._length)
        texts = [column for column, kind in enumerate(self._kinds) if is_text(kind) or kind == pl.Time]
        numbers = [column for column, kind in enumerate(self._kinds) if kind.is_numeric()][:_MOST_JUDGED]
        head_rows = max(_TAIL_ROWS, min(HEAD_ROWS, HEAD_CELLS // len(self.names)) if texts else 0)
        tail_rows = _TAIL_ROWS if self._length > head_rows + _TAIL_ROWS else 0
        rows = self._rows(texts + numbers, 0, head_rows if tail_rows else self._length)
        rows += self._rows(texts + numbers, self._length - tail_rows, tail_rows) if tail_rows else []
        shown = numeric_columns(rows)
        summaries = self.find_summaries(rows, shown, tail_rows)
        end = next((index + 1 for index in reversed(range(len(rows))) if index not in summaries.found), 0)
        self.leave_out(rows, end, tail_rows, summaries)
        self.head = (
            [[cell * (column in texts) for column, cell in enumerate(row)] for row in rows[:end]] if texts else []
        )
        typed = [column for column, kind in enumerate(self._kinds) if kind.is_numeric() or kind.is_temporal()]
        self.numeric = sorted({*typed, *shown})
        if share is not None:
            self._share, self._within = share, {index - share.start: label for index, label in self._within.items()}

    def _rows(self, columns: Sequence[int], start: int, length: int) -> list[Row]:
        cells = self._select(columns).slice(start, length).cast(pl.String).fill_null("").collect()
        return [[row.get(str(at), "") for at in range(len(self.names))] for row in cells.iter_rows(named=True)]

    @property
    def estimated_rows(self) -> int:
        return self._rows_above(self.footer_rows)

    def _rows_above(self, footer_rows: int) -> int:
        return max(0, min(self._share.stop, self._length - footer_rows) - self._share.start)

    def _records(self, columns: Sequence[int], floats: Sequence[int], footer_rows: int) -> Iterator[Records]:
        length = self._rows_above(footer_rows)
        scan = self._select(columns).slice(self._share.start, length)
        return map(Records, [scan.collect()] if length <= _BATCH_ROWS else scan.collect_batches(chunk_size=_BATCH_ROWS))

    def _select(self, columns: Sequence[int]) -> pl.LazyFrame:
        return self._scan.select(_as_read(pl.nth(column), self._kinds[column]).alias(str(column)) for column in columns)

    def locate(self, record: int) -> str:
        return f"row {self._share.start + record + 1}"


def _as_read(column: pl.Expr, kind: pl.DataType) -> pl.Expr:
    """Times of day go the way of text, where a run through midnight is seen to."""
    return (
        column.dt.to_string("%H:%M:%S%.f") if kind == pl.Time else column.cast(pl.String) if is_text(kind) else column
    )


def scan_parquet(path: str) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


def is_text(kind: pl.DataType) -> bool:
    return kind in (pl.String, pl.Categorical, pl.Enum)


def is_parquet(start: bytes) -> bool:
    return start.startswith(PARQUET_MARK) and b"\0" in start
