"""Where a table ends: above its totals and footnotes."""

from collections.abc import Callable, Container, Iterator, Sequence

import numpy as np
import polars as pl

from obliq.arrays import Floats
from obliq.io.arithmetic import Arithmetic, Figures, Match
from obliq.io.cells import SYMBOL, Kind, Row, quoted
from obliq.io.layout import count_values, filled_width, kinds_at
from obliq.io.numbers import Marks, Numbers

_LABELS_SHOWN = 6


def label_of(row: Row) -> str:
    return next((cell.strip() for cell in row if cell.strip()), "")


def left_out_note(labels: Sequence[str], where: str) -> str:
    shown = ", ".join(map(quoted, labels[:_LABELS_SHOWN])) + ", …" * (len(labels) > _LABELS_SHOWN)
    rows = "1 row" if len(labels) == 1 else f"{len(labels):,} rows"
    return f"Left out {rows} {where} the table, as a summary or remark: {shown}."


def table_end(rows: Sequence[Row], numeric: Sequence[int], width: int, summaries: Container[int]) -> int:
    """How many of the rows lie above the footer."""
    marks_remarks = not _is_marked(next(filter(filled_width, rows), []))  # Or else the points are labelled like that.

    def is_remark(row: Row) -> bool:
        kinds = kinds_at(row, numeric)
        is_point = count_values(kinds) or (Kind.MISSING in kinds and not label_of(row).startswith("---"))
        return not is_point or (marks_remarks and _is_marked(row))

    def is_bad_point(row: Row) -> bool:
        if not filled_width(row) or len(row) < width or _is_marked(row) or label_of(row).startswith(("#", "---")):
            return False
        return Kind.WORD not in kinds_at(row, numeric) or sum(bool(cell.strip()) for cell in row) > 1

    end = len(rows)
    while numeric and end and (end - 1 in summaries or is_remark(rows[end - 1])):
        end -= 1
    while end < len(rows) and end not in summaries and is_bad_point(rows[end]):
        end += 1
    return end


def _is_marked(row: Row) -> bool:
    return label_of(row).endswith(":") or label_of(row).startswith("# ")


class LongTable:
    """Tests one of the last rows against all that lie above it. That takes a pass, so it first has to look likely."""

    def __init__(self, batches: Callable[[Sequence[int], int], Iterator[pl.DataFrame]]) -> None:
        """`batches` gives some columns, without so many of the last rows."""
        self._batches = batches
        self._passed: tuple[int, Floats] | None = None

    def __call__(self, seen: Arithmetic, index: int, is_marked: bool) -> Match | None:
        """To be asked about rows from the top down."""
        sample = [Figures.of(column[np.isfinite(column)], False) for column in seen.values[:index].T]
        cells = zip(sample, seen.values[index], strict=True)
        outlying = sum(abs(value - it.total / it.count) > 5 * it.spread for it, value in cells if it)
        if not is_marked and outlying < 2:
            return None
        if self._passed is None:
            frames = self._batches(seen.columns, len(seen.values) - index)
            blocks = (np.column_stack([_lenient(cells, seen.decimal) for cells in frame]) for frame in frames)
            self._passed = index, sum(map(_counts_and_sums, blocks), np.zeros((2, len(sample))))
        counts, sums = self._passed[1] + _counts_and_sums(seen.values[self._passed[0] : index])
        found = zip(sample, counts, sums, strict=True)
        return seen.match_columns(index, [it and Figures(max(1, int(n)), total, it.spread) for it, n, total in found])


def _counts_and_sums(rows: Floats) -> Floats:
    return np.array([np.isfinite(rows).sum(axis=0), rows.sum(axis=0, where=np.isfinite(rows))])


def _lenient(cells: pl.Series, decimal: str) -> pl.Series:
    if cells.dtype != pl.String:
        return cells.cast(pl.Float64, strict=False)
    reader, cells = Numbers(Marks(decimal, True)), cells.str.replace_all(SYMBOL, "")
    values = reader.quick(cells)
    return values.fill_null(reader.careful(cells.str.strip_chars())) if values.has_nulls() else values
