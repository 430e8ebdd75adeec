"""Rows as the search for summaries sees them: their numbers, and any mark that sets them apart from points."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from obliq.arrays import Floats, Indexes
from obliq.io.body import Batch, Body
from obliq.io.cells import Row, cells_at, whole
from obliq.io.labels import SUMMARY, summary_word
from obliq.io.numbers import lenient_reader, marks_shown

NO_LABEL = "no label in column "
_MOST_LABELS = 10


@dataclass(frozen=True)
class MarkedRow:
    line: int
    values: Floats
    label: str
    """Its first."""
    mark: str
    """The cell with a summary word, or the column in which it has no label, or nothing."""

    @property
    def word(self) -> str:
        """Rows with the same word are judged together."""
        return (summary_word(self.mark) or (self.mark,))[0]

    @property
    def statistics(self) -> Sequence[str]:
        return (summary_word(self.mark) or ("", ["total"]))[1]

    @property
    def name(self) -> str:
        return self.mark if summary_word(self.mark) else self.label


@dataclass(frozen=True)
class Rows:
    lines: Indexes
    values: Floats
    labels: pl.Series
    marks: pl.Series

    def __getitem__(self, some: slice | Indexes) -> "Rows":
        return Rows(self.lines[some], self.values[some], self.labels[some], self.marks[some])

    def __add__(self, more: "Rows") -> "Rows":
        lines, values = np.append(self.lines, more.lines), np.hstack([self.values.T, more.values.T]).T
        return Rows(lines, values, pl.concat([self.labels, more.labels]), pl.concat([self.marks, more.marks]))

    def __iter__(self) -> Iterator[MarkedRow]:
        return map(MarkedRow, self.lines.tolist(), self.values, self.labels, self.marks)


class MarkReader:
    """Gives rows as their line, first label and mark, and their numbers."""

    def __init__(self, body: Body, numbers: Sequence[int]) -> None:
        cells = [cell for row in body.head[-50:] for cell in cells_at(row, numbers)]
        decimal = body.options.decimal or marks_shown(cells, "").decimal or "."
        self.numbers, self._read = numbers, lenient_reader(decimal, body.options.na)
        self.plain = numbers if decimal == "." else []
        """The columns that Polars may parse. Beside a decimal comma it would take 1.250 for less than 2."""
        self._labels = [column for column in body.written if column not in body.numeric][:_MOST_LABELS]
        self.columns = sorted({0, *self._labels, *numbers})
        rows = [row for row in body.head[:100] if any(row)]
        # The first two columns may hold labels that are numbers, such as a year and a plot.
        self._filled = [
            column
            for column in dict.fromkeys([0, *self._labels, *self.columns[: min(2, len(numbers) - 1)]])
            if 2 * sum(column < len(row) and bool(row[column].strip()) for row in rows) > len(rows)
        ]

    def __call__(self, batch: Batch) -> Rows:
        """Without the rows that have no number."""
        cells = {column: batch.frame[str(column)] for column in self.columns}
        values = np.array([self._read(cells[column]) for column in self.numbers])
        gaps = dict(zip(self.numbers, np.isnan(values), strict=True))
        texts = {
            column: pl.col(str(column)).str.strip_chars().replace("", None)
            for column in self.columns
            if cells[column].dtype == pl.String and (column not in gaps or gaps[column].any())
        }
        labels = [pl.when(pl.Series(gaps[c])).then(text) if c in gaps else text for c, text in texts.items()]
        marks = [pl.when(label.str.to_lowercase().str.contains(whole(SUMMARY))).then(label) for label in labels]
        empty = {c: texts.get(c, pl.col(str(c))).is_null() for c in self._filled if c in texts or cells[c].has_nulls()}
        marks += [pl.when(is_empty).then(pl.lit(f"{NO_LABEL}{c}")) for c, is_empty in empty.items()]
        found = batch.frame.with_columns(label=pl.coalesce(*labels, pl.lit("")), mark=pl.coalesce(*marks, pl.lit("")))
        rows = Rows(np.asarray(batch.lines), values.T, found["label"], found["mark"])
        is_empty = np.all(list(gaps.values()), axis=0)
        return rows[np.flatnonzero(~is_empty)] if is_empty.any() else rows

    def of_rows(self, rows: Sequence[Row]) -> Rows:
        cells = {str(column): [row[column] if column < len(row) else "" for row in rows] for column in self.columns}
        return self(Batch(pl.DataFrame(cells, dict.fromkeys(cells, pl.String)), range(len(rows))))
