"""Rows as the search for summaries sees them: their numbers, and any mark that sets them apart from points."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from obliq.arrays import Floats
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


class MarkReader:
    """Gives rows as their line, first label and mark, and their numbers."""

    def __init__(self, body: Body, numbers: Sequence[int]) -> None:
        cells = (cell for row in body.head[-50:] for cell in cells_at(row, numbers))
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

    def __call__(self, batch: Batch) -> pl.DataFrame:
        frame = batch.frame
        values = {f"value {column}": self._read(frame[str(column)]) for column in self.numbers}
        texts = {
            column: pl.col(str(column)).str.strip_chars().replace("", None)
            for column in self.columns
            if frame.schema[str(column)] == pl.String
            and (column not in self.numbers or values[f"value {column}"].has_nulls())
        }
        labels = [pl.when(pl.col(f"value {c}").is_null()).then(t) if c in self.numbers else t for c, t in texts.items()]
        marks = [pl.when(label.str.to_lowercase().str.contains(whole(SUMMARY))).then(label) for label in labels]
        marks += [pl.when(texts.get(c, pl.col(str(c))).is_null()).then(pl.lit(f"{NO_LABEL}{c}")) for c in self._filled]
        rows = frame.lazy().with_columns(line=pl.Series(np.asarray(batch.lines), dtype=pl.Int64), **values)
        rows = rows.select(
            "line", *values, label=pl.coalesce(*labels, pl.lit("")), mark=pl.coalesce(*marks, pl.lit(""))
        )
        return rows.filter(pl.any_horizontal(pl.col(list(values)).is_not_null())).collect()

    def of_rows(self, rows: Sequence[Row]) -> tuple[Floats, list[MarkedRow]]:
        cells = {str(column): [row[column] if column < len(row) else "" for row in rows] for column in self.columns}
        frame = self(Batch(pl.DataFrame(cells, dict.fromkeys(cells, pl.String)), range(len(rows))))
        return values_of(frame), rows_of(frame)


def values_of(frame: pl.DataFrame) -> Floats:
    return np.array([column.to_numpy() for column in frame if column.name.startswith("value")]).T


def rows_of(frame: pl.DataFrame) -> list[MarkedRow]:
    return list(map(MarkedRow, frame["line"], values_of(frame), frame["label"], frame["mark"]))
