"""The rows of a file in any format, in batches of the columns that are wanted."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from obliq.arrays import Indexes, Mask
from obliq.errors import ObliqError
from obliq.io.cells import Row, quoted
from obliq.io.options import Options
from obliq.io.source import Source
from obliq.words import counted

MOST_COLUMNS = 10_000
HEAD_ROWS, TAIL_ROWS = 1000, 200
HEAD_CELLS = 200_000
"""A wide table is judged from fewer rows."""
EXTRA = "extra"
BLANK, COMMENT, COMMENTED_OUT = "blank", "a comment", "commented out"
_LINES_SHOWN = 6


@dataclass(frozen=True)
class Batch:
    frame: pl.DataFrame
    """Its columns are named by position: "0", "1" and so on. EXTRA has a row's first cell beyond the header."""
    lines: range | Indexes
    """Where each row is in the file, counted from 1."""
    left_out: Mapping[int, str] = field(default_factory=dict)
    """The lines among them that are no rows, each with the reason."""
    met: Mask | None = None
    """If a condition chose these rows: which of those before it met it."""

    def keeping(self, rows: Mask, reason: str | None = None) -> "Batch":
        if rows.all():
            return self
        lines = np.arange(self.lines.start, self.lines.stop) if isinstance(self.lines, range) else self.lines
        left_out = dict.fromkeys(lines[~rows].tolist(), reason) if reason else {}
        return Batch(self.frame.filter(rows), lines[rows], {**left_out, **self.left_out})


class Body(ABC):
    names: list[str]
    numeric: list[int]
    """The columns that hold mostly numbers, dates or times."""
    written: Sequence[int]
    """The columns whose cells are text."""
    dated: Mapping[int, str] = {}
    """The columns that are stored as dates or times, each with how it is counted."""
    other_names: Sequence[list[str]] = ()
    header_line: int | None = None
    separator = separator_as_given = ""
    is_text = True

    def __init__(self, source: Source, options: Options) -> None:
        self.source, self.options = source, options
        self.notes: tuple[str, ...] = ()
        self.left_out: dict[int, str] = {}
        """The lines that are known beforehand to hold no point, each with the reason."""
        self.doubt: ObliqError | None = None
        """A question that must be settled before the rows are used. They can still be shown."""
        self._ends: Sequence[tuple[int, Row]] = ()
        """The first and last rows as text, with their lines. Those of a long text count back from -1 at its end."""

    @property
    @abstractmethod
    def estimated_rows(self) -> int: ...

    @abstractmethod
    def _batches(self, columns: Sequence[int], numbers: Sequence[int]) -> Iterator[Batch]: ...

    def place(self, line: int) -> str:
        return f"row {line}"

    def unit(self, column: int) -> Any:
        return None

    def shown_as_percent(self, column: int) -> bool:
        """Whether a stored 0.05 is shown as 5%."""
        return False

    def _line(self, line: int) -> int:
        return line

    @property
    def head(self) -> list[Row]:
        """Points from the two ends of the file, as text."""
        has_footer = max(self.left_out, default=0) >= (self._ends[0][0] if self._ends else 0)
        return [row for line, row in self._ends if not has_footer or self._line(line) not in self.left_out]

    def batches(self, columns: Sequence[int], numbers: Sequence[int] = (), *, checked: bool = True) -> Iterator[Batch]:
        """Text stays text, except that the columns in `numbers` may come parsed where all their cells are plain."""
        unwanted = np.array(sorted(self.left_out), np.int64)
        for batch in self._batches(columns, numbers):
            if len(batch.lines):
                some = unwanted[slice(*np.searchsorted(unwanted, [batch.lines[0], batch.lines[-1] + 1]))]
                batch = batch.keeping(~np.isin(batch.lines, some)) if len(some) else batch
            if checked and EXTRA in batch.frame and not self.options.keep_all:
                for index in batch.frame[EXTRA].is_not_null().arg_true().head(1):
                    raise self.too_wide(batch.lines[index], batch.frame[EXTRA][index])
            yield batch

    def texts(self, column: int) -> Iterator[pl.Series]:
        """For what only the whole of a column can show."""
        return (batch.frame[str(column)].cast(pl.String).str.strip_chars() for batch in self.batches([column]))

    def leave_out(self, labels: Mapping[int, str], reason: str) -> None:
        """With a note. `labels` has a cell of each line by which to know it."""
        self.left_out |= dict.fromkeys(labels, reason.removeprefix("as "))
        self.notes += (self.note_on(labels, reason),) * bool(labels)

    def set_aside(self, labels: Mapping[int, str], reason: str) -> None:
        """Leave them out, unless the user has asked for every row, perhaps with quite another row in mind."""
        if not self.options.keep_all:
            self.leave_out(labels, reason)
        elif labels:
            note = self.note_on(labels, f"that would otherwise be left out {reason}", "`keep_all=True` keeps")
            self.notes += (f"{note} To leave rows out, use `rows` or `where`.",)

    def note_on(self, labels: Mapping[int, str], reason: str, verb: str = "Left out") -> str:
        first = sorted(labels)[:_LINES_SHOWN]
        shown = ", ".join(self.place(line) + f" ({quoted(labels[line])})" * bool(labels[line]) for line in first)
        rows = counted(len(labels), "row")
        return f"{verb} {rows} {reason}: {shown}{', …' if len(labels) > len(first) else '.'}"

    def too_wide(self, line: int, cell: str) -> ObliqError:
        hint = " A number that holds a comma needs quotes." if self.separator == "," and cell[-1].isdigit() else ""
        if line - 1 == self.header_line:  # Passing over the last cells would put every name on the wrong column.
            hint += f" If each row starts with a row name, give `header='none'`, `rows='{line}:'` and column numbers."
        return self.source.refusal(
            f"{self.place(line)} is wider than the header, which has {len(self.names)} columns: the cell "
            f"{quoted(cell)} is out of place.{hint} Choose the table with `header`, `rows` or `separator`, or pass "
            "over such cells with `keep_all=True`."
        )

    def refuse_many_columns(self, count: int) -> None:
        if count > MOST_COLUMNS:
            raise self.source.refusal(
                f"it has {count:,} columns, and the limit is {MOST_COLUMNS:,}. Save only the columns that you need, "
                "with one row for each point."
            )
