"""One sheet of a workbook, as text that keeps every digit."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from itertools import groupby, islice
from pathlib import Path
from xml.etree.ElementTree import ParseError

import fastexcel
import numpy as np
import polars as pl

from obliq.io.body import HEAD_CELLS, HEAD_ROWS, TAIL_ROWS, Batch
from obliq.io.cells import Row, numeric_columns
from obliq.io.columns import choose_part, list_names
from obliq.io.grid import Grid, is_in_head
from obliq.io.options import Options
from obliq.io.source import Source
from obliq.io.xlsx import appearance_of, with_known_errors
from obliq.threads import thread_count


class Sheet(Grid):
    def __init__(self, source: Source, options: Options) -> None:
        super().__init__(source, options)
        with open(source.path, "rb") as file:  # Given a path, fastexcel would trust its extension.
            self._bytes = file.read()
        try:
            self._book = fastexcel.read_excel(self._bytes)
            self.sheet = self._choose(options.sheet)
            self.cells = self._load().head(options.rows.stop - 1)
        except (fastexcel.FastExcelError, ParseError):
            raise source.refusal(
                "it is a damaged or password-protected workbook. Save it again as xlsx or CSV."
            ) from None
        if not self._appearance.is_known:
            self.notes += (
                "Only the values of this kind of workbook are read. If it has hidden rows or percentages, save it as "
                "xlsx first.",
            )
        length = min(HEAD_ROWS, HEAD_CELLS // max(1, self.cells.width))
        first = list(islice((line for line in range(1, len(self.cells) + 1) if is_in_head(line, options)), length))
        last = range(max(first, default=0) + 1, len(self.cells) + 1)[-TAIL_ROWS:]
        head, tail = (
            list(zip(lines, _rows(self.cells[[n - 1 for n in lines]]), strict=True)) for lines in (first, last)
        )
        self.find_table(head)
        hidden = [line for line in self._appearance.hidden if self.first_line <= line <= len(self.cells)]
        filled = {
            line: "" for line, row in zip(hidden, _rows(self.cells[[n - 1 for n in hidden]]), strict=True) if any(row)
        }
        self.set_aside(filled, "as hidden or filtered out")
        if filled and not options.keep_all:
            self.notes = (*self.notes[:-1], f"{self.notes[-1]} `keep_all=True` reads them.")
        self.find_end(head, tail)

    @property
    def estimated_rows(self) -> int:
        return max(0, len(self.cells) + 1 - self.first_line)

    def place(self, line: int) -> str:
        return f"row {line} of sheet {self.sheet!r}"

    def shown_as_percent(self, column: int) -> bool:
        cells = self.cells.to_series(column)
        rows = {row for row in range(self.first_line, len(cells) + 1) if row not in self.left_out}
        shown = rows.intersection(self._appearance.percent_rows(self._offset + column))
        if shown and not cells.gather([row - 1 for row in rows - shown]).cast(pl.Float64, strict=False).is_null().all():
            raise self.source.refusal(
                f"only some cells of column {self.names[column]!r} are percentages. Format all alike."
            )
        return bool(shown)

    def _read(self, sheet: str, kind: "fastexcel.DType", rows: int | None = None) -> "fastexcel.ExcelSheet":
        book = self._book if kind == "string" else fastexcel.read_excel(self._bytes)  # Each thread needs its own.
        try:
            loaded = book.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=rows, dtypes=kind)
        except fastexcel.CalamineError as error:
            if "cell error" not in str(error):
                raise
            book = fastexcel.read_excel(with_known_errors(self._bytes))
            loaded = book.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=rows, dtypes=kind)
        self.refuse_many_columns(loaded.width)
        return loaded

    def _choose(self, sheet: str | int | None) -> str:
        names = self._book.sheet_names
        if sheet is not None or len(names) == 1:
            return choose_part(1 if sheet is None else sheet, names, self.source.name)
        chosen = next(filter(self._shows_table, names), names[0])
        self.notes = (f"Read the sheet {chosen!r}. The sheets are {list_names(names)}: choose another with `sheet`.",)
        return chosen

    def _shows_table(self, name: str) -> bool:
        sheet = self._read(name, "string", HEAD_ROWS)
        return sheet.visible == "visible" and len(numeric_columns(_rows(sheet.to_polars()))) >= 2

    def _load(self) -> pl.DataFrame:
        """Text, numbers and appearance each take a pass over the sheet, and the passes run side by side."""
        with ThreadPoolExecutor(thread_count(), thread_name_prefix="obliq-read") as pool:
            passes = [pool.submit(self._read, self.sheet, kind) for kind in ("string", "float")]
            self._appearance = appearance_of(self._bytes, self.sheet)
        sheet, epoch = passes[0].result(), self._appearance.epoch
        texts, numbers = sheet.to_polars(), passes[1].result().to_polars()
        self._offset = min((column.absolute_index for column in sheet.available_columns()), default=0)
        """How many empty columns fastexcel has left off at the left."""
        columns = [_exact_text(*pair, self.options.decimal, epoch) for pair in zip(texts, numbers, strict=True)]
        # The sheet may go on past the cells that fastexcel gives.
        unread = self._appearance.unread
        length = max([len(texts), *(row for _, row in unread)])
        columns = [cells.extend_constant(None, length - len(cells)) for cells in columns]
        for column, cells in groupby(sorted(unread), lambda cell: cell[0] - self._offset):
            columns += [pl.Series([None] * length, dtype=pl.String)] * (column + 1 - len(columns))
            if column >= 0:
                found = {row - 1: unread[at, row] for at, row in cells}
                columns[column] = columns[column].clone().scatter(list(found), list(found.values()))
        return pl.DataFrame(cells.alias(str(column)) for column, cells in enumerate(columns))

    def _batches(self, columns: Sequence[int], numbers: Sequence[int]) -> Iterator[Batch]:
        """A merged label counts in each of its rows. A merged number does not, or it would make several points."""
        start, texts = self.first_line - 1, self.cells[self.first_line - 1 :]
        frame = self.cells.select(*map(str, columns), *self.cells.columns[len(self.names) :])
        for column, merges in groupby(sorted(self._appearance.merged), lambda merge: merge[0] - self._offset):
            if column in columns and column not in numbers:
                sources = np.arange(len(frame))
                for _, top, bottom in merges:
                    sources[top:bottom] = top - 1 if top > start else sources[top:bottom]
                frame = frame.with_columns(frame[str(column)].gather(sources))
        yield self.sift(Batch(frame[start:], range(start + 1, len(frame) + 1)), texts.lazy())


def sheet_names(source: Source) -> list[str]:
    """Empty for a file that is no workbook, or a damaged one."""
    try:
        return fastexcel.read_excel(Path(source.path).read_bytes()).sheet_names if source.is_workbook else []
    except fastexcel.FastExcelError:
        return []


def _rows(cells: pl.DataFrame) -> list[Row]:
    return list(map(list, cells.fill_null("").iter_rows()))


def _exact_text(texts: pl.Series, numbers: pl.Series, decimal: str | None, epoch: datetime) -> pl.Series:
    """fastexcel's text rounds a number to nine decimals, and shows a time or duration as a date near the epoch."""
    text, number = pl.col("text"), pl.col("number")
    rounded = text.cast(pl.Float64, strict=False)
    exact = pl.when(rounded != number).then(number.cast(pl.String)).otherwise(text)
    moment = text.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)
    hours = (moment - epoch).dt.total_hours()
    result = (
        pl.when(rounded.is_not_null())
        .then(exact.str.replace(".", decimal or ".", literal=True))
        .when(moment.is_between(epoch, epoch + timedelta(days=60), closed="left"))
        .then(hours.cast(pl.String) + text.str.slice(13))
        .otherwise(text)
    )
    return pl.DataFrame({"text": texts.cast(pl.String), "number": numbers}).select(result).to_series()
