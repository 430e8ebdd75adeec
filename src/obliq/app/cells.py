"""A table's cells as they were read, each row with its line in the file."""

from copy import copy
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from obliq.io.single import SingleFile
from obliq.io.survey import Survey, shown_rows, survey
from obliq.studies.panel.sheets import sheet_of

LINES_SHOWN, COLUMNS_SHOWN = 100, 40
_LONGEST_LINE = 200


class ShownLine(NamedTuple):
    number: int
    cells: list[str]
    remark: str = ""
    """Why it is no row. Its cells are then one text."""


class TableCells:
    def __init__(self, table: SingleFile) -> None:
        self.table = table
        self.names = list(table.names[:COLUMNS_SHOWN])
        columns = range(len(self.names))
        batches = list(table.chosen(columns, checked=False))
        frames = [batch.frame.select(*map(str, columns)) for batch in batches]
        self._frame = pl.concat(frames, how="vertical_relaxed") if frames else pl.DataFrame()
        self.lines = np.concatenate([np.zeros(0, int), *(np.asarray(batch.lines, int) for batch in batches)])
        """Of each row that a fit is given."""

    @cached_property
    def survey(self) -> Survey:
        """A survey sets the table's doubt aside, which a fit must still meet. So it gets a copy."""
        table = copy(self.table)
        table.body = copy(table.body)
        return survey(table)

    @property
    def last_line(self) -> int:
        return max([1, *self.lines[-1:].tolist(), *(each.last for each in self.survey.left_out)])

    def row(self, line: int) -> ShownLine | None:
        index = int(np.searchsorted(self.lines, line))
        if index == len(self.lines) or self.lines[index] != line:
            return None
        return ShownLine(line, shown_rows(self._frame[index])[0])

    def page(self, first: int) -> list[ShownLine]:
        lines, found = range(first, first + LINES_SHOWN), self.survey
        remarks = {line: "outside the lines to read" for line in lines if line not in self.table.options.rows}
        for each in found.left_out:
            remarks |= dict.fromkeys(range(max(each.first, first), min(each.last + 1, lines.stop)), each.reason)
        remarks = {line: f"left out: {reason}" for line, reason in remarks.items()} | {
            found.header_line or 0: "the header"
        }
        written = dict(zip(lines, self._as_written(lines), strict=False))
        shown = []
        for line in lines:
            if row := self.row(line):
                shown.append(row)
            elif line in remarks and (line in written or line <= self.last_line):
                shown.append(ShownLine(line, [written.get(line, "")[:_LONGEST_LINE]], remarks[line]))
        return shown

    def _as_written(self, lines: range) -> list[str]:
        body: Any = self.table.body
        if sheet_of(self.table):
            return ["   ".join(row).strip() for row in shown_rows(body.cells[lines.start - 1 : lines.stop - 1])]
        if not body.separator:
            return []
        with body.source.lines() as file:
            return [text.rstrip().replace("\t", "   ") for text in islice(file, lines.start - 1, lines.stop - 1)]
