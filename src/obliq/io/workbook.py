"""One sheet of a workbook, as text that keeps every digit."""

from collections.abc import Iterator, Sequence
from datetime import datetime

import fastexcel
import polars as pl

from obliq.errors import ObliqError
from obliq.io.body import Records
from obliq.io.cells import Row
from obliq.io.columns import list_names, matching_names
from obliq.io.grid import Grid
from obliq.io.layout import HEAD_CELLS, HEAD_ROWS, numeric_columns
from obliq.io.source import Source


class Sheet(Grid):
    def __init__(self, source: Source, sheet: str | int | None, decimal: str | None) -> None:
        self.source = source
        try:
            with open(source.path, "rb") as file:  # Given a path, fastexcel would trust its extension.
                self._book = fastexcel.read_excel(file.read())
            self.sheet = self._choose(sheet)
            self.cells = self._load(decimal)
        except fastexcel.FastExcelError:
            raise source.refusal(
                "it is a damaged or password-protected workbook, or another kind of archive. "
                "Save it again as xlsx or CSV."
            ) from None
        length = min(HEAD_ROWS, HEAD_CELLS // max(1, self.cells.width))
        is_short = self.cells.height <= 2 * length
        head = _rows(self.cells if is_short else self.cells.head(length))
        self.find_table(head)
        self.find_end(head, [] if is_short else _rows(self.cells.tail(length)))

    @property
    def estimated_rows(self) -> int:
        return max(0, self.cells.height - self.footer_rows - self.layout.start)

    def _read(self, sheet: str, kind: "fastexcel.DType", rows: int | None = None) -> pl.DataFrame:
        loaded = self._book.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=rows, dtypes=kind)
        self.refuse_many_columns(loaded.width)
        return loaded.to_polars()

    def _choose(self, sheet: str | int | None) -> str:
        names = self._book.sheet_names
        if sheet is not None:
            found = matching_names(str(sheet), names)
            if not found and str(sheet) in [str(number + 1) for number in range(len(names))]:
                return names[int(sheet) - 1]
            if len(found) != 1:
                raise ObliqError(
                    f"There is no sheet {sheet!r} in {self.source.name}. The sheets are {list_names(names)}: "
                    "choose one with --sheet (sheet= in open_table)."
                )
            return found[0]
        if len(names) == 1:
            return names[0]
        chosen = next(filter(self._shows_table, names), names[0])
        self.notes = (
            f"Read the sheet {chosen!r}. The sheets are {list_names(names)}: "
            "choose another with --sheet (sheet= in open_table).",
        )
        return chosen

    def _shows_table(self, sheet: str) -> bool:
        is_visible = self._book.load_sheet(sheet, header_row=None, n_rows=0).visible == "visible"
        return is_visible and len(numeric_columns(_rows(self._read(sheet, "string", HEAD_ROWS)))) >= 2

    def _load(self, decimal: str | None) -> pl.DataFrame:
        texts, numbers = self._read(self.sheet, "string"), self._read(self.sheet, "float")
        return pl.DataFrame(
            _exact_text(text, number, decimal).alias(str(column))
            for column, (text, number) in enumerate(zip(texts, numbers, strict=True))
        )

    def _records(self, columns: Sequence[int], floats: Sequence[int], footer_rows: int) -> Iterator[Records]:
        rows = self.cells[self.layout.start : self.cells.height - footer_rows]
        yield self.sift(rows.select(*map(str, columns), *rows.columns[len(self.names) :]), rows.lazy())

    def place(self, row: int) -> str:
        return f"row {row + 1} of sheet {self.sheet!r}"


def _rows(cells: pl.DataFrame) -> list[Row]:
    return list(map(list, cells.fill_null("").iter_rows()))


def _exact_text(texts: pl.Series, numbers: pl.Series, decimal: str | None) -> pl.Series:
    """fastexcel's text rounds a number to nine decimals, and shows a time or duration as a date around 1900."""
    text, number = pl.col("text"), pl.col("number")
    rounded = text.cast(pl.Float64, strict=False)
    exact = pl.when(rounded != number).then(number.cast(pl.String)).otherwise(text)
    moment = text.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)
    hours = (moment - datetime(1899, 12, 31)).dt.total_hours()
    result = (
        pl.when(rounded.is_not_null())
        .then(exact.str.replace(".", decimal or ".", literal=True))
        .when(moment < datetime(1900, 3, 1))
        .then(hours.cast(pl.String) + text.str.slice(13))
        .otherwise(text)
    )
    return pl.DataFrame({"text": texts.cast(pl.String), "number": numbers}).select(result).to_series()
