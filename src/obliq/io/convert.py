"""How each wanted column is to be read, settled once and then applied to batch after batch."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from obliq.arrays import Floats
from obliq.io.body import Body
from obliq.io.cells import CENSORED, MISSING, BadCell, Kind, kind_of, whole
from obliq.io.clocks import Clocks, find_day
from obliq.io.dates import OPEN_DATE, Dates, find_calendar
from obliq.io.digits import refuse_rounded_text
from obliq.io.numbers import Marks, Numbers, marks_shown, may_group_by_points, shared_symbol, telling_cells
from obliq.io.source import ENCODING_WAY_OUT
from obliq.times import DATE_UNIT, DURATION_UNIT, series_as_days, time_unit

_CELLS_JUDGED = 200


@dataclass
class Converter:
    name: str
    reader: Numbers | Dates | Clocks
    drop_censored: bool
    unit: str | None = None
    long_cells: list[str] = field(default_factory=list)
    """Whole numbers that float64 may round. Whether that matters depends on the range of the whole column."""
    n_censored: int = 0
    has_values: bool = False
    extremes: list[float] = field(default_factory=list)

    @property
    def is_plain(self) -> bool:
        """Whether whatever Polars takes for a float is right."""
        return isinstance(self.reader, Numbers) and self.reader.marks.decimal == "." and not self.reader.symbol

    @property
    def form(self) -> str:
        """What has to be the same in every file of a table."""
        if self.unit and self.unit.startswith((DATE_UNIT, DURATION_UNIT)):
            return "dates" if self.unit.startswith(DATE_UNIT) else "times"
        return f"numbers with {self.reader.symbol!r}" if self.unit and isinstance(self.reader, Numbers) else "numbers"

    def __call__(self, cells: pl.Series) -> Floats:
        floats = self._as_floats(cells)
        self.has_values = self.has_values or not np.isnan(floats).all()
        if (self.long_cells or cells.dtype.is_integer()) and len(floats):
            self.extremes += [np.fmin.reduce(floats), np.fmax.reduce(floats)]
        return floats

    def finish(self) -> None:
        refuse_rounded_text(self.long_cells, np.array(self.extremes), f"Column {self.name!r}")

    def _as_floats(self, cells: pl.Series) -> Floats:
        if cells.dtype.is_integer():
            rounded = cells.cast(pl.Float64)
            if not self.long_cells:
                self.long_cells = cells.filter(rounded.abs() >= 2.0**53).head(_CELLS_JUDGED).cast(pl.String).to_list()
            return rounded.to_numpy()
        if cells.dtype == pl.Float64:
            return cells.to_numpy()
        if cells.dtype != pl.String:
            self.unit = time_unit(cells)
            return (series_as_days(cells) if cells.dtype.is_temporal() else cells.cast(pl.Float64)).to_numpy()
        values = self.reader.quick(cells)
        odd = (values.is_null() & cells.is_not_null()).arg_true()
        if odd.is_empty():
            return values.to_numpy()
        floats = values.to_numpy(writable=True)
        try:
            floats[odd.to_numpy()] = self._read_odd(cells.gather(odd).str.strip_chars())
        except BadCell as bad:
            raise BadCell(odd[bad.index], bad.reason) from None
        return floats

    def _read_odd(self, text: pl.Series) -> Floats:
        values = self.reader.careful(text)
        bad = values.is_null() & ~text.str.contains(whole(MISSING))
        if self.drop_censored:
            censored = bad & text.str.contains(whole(CENSORED))
            self.n_censored += int(censored.sum())
            bad &= ~censored
        if bad.any():
            index = bad.arg_true()[0]
            raise BadCell(index, self._reason(text[index]))
        return np.asarray(values.to_numpy(), dtype=np.float64)

    def _reason(self, cell: str) -> str:
        if re.fullmatch(CENSORED, cell):
            return (
                "is a limit, not a measurement. Give the measured value, or leave such rows out with "
                "--drop-censored (drop_censored=True in open_table)."
            )
        if cell == self.name:
            return "repeats the header. Remove that row, or save each table in a file of its own."
        return f"is not {self.reader.what}. {ENCODING_WAY_OUT if '�' in cell else self.reader.way_out(cell)}"

    def notes(self) -> list[str]:
        notes = [f"Column {self.name!r} {self.unit}"] if self.unit else []
        if self.n_censored:
            cells = "1 censored cell" if self.n_censored == 1 else f"{self.n_censored:,} censored cells"
            notes.append(f"Dropped {cells} of {self.name!r}. Cutting off one end of the range can bias the line.")
        return notes


def plan(body: Body, names: dict[int, str], decimal: str | None, drop_censored: bool) -> dict[int, Converter]:
    """A converter for each column in `names`."""
    heads = {column: [row[column] for row in body.head if column < len(row) and row[column]] for column in names}
    kinds = {column: _commonest_kind(cells[:_CELLS_JUDGED]) for column, cells in heads.items()}
    numbers = {column: heads[column] for column in names if kinds[column] is Kind.NUMBER}
    marks = Marks(decimal, True) if decimal else _find_marks(body, numbers)
    converters = {}
    for column, name in names.items():
        reader: Numbers | Dates | Clocks
        if kinds[column] is Kind.DATE:
            is_iso = not any(re.match(OPEN_DATE, cell.strip()) for cell in heads[column])
            reader = Dates() if is_iso else find_calendar(body.texts(column))
            unit = DATE_UNIT + reader.note
        elif kinds[column] is Kind.CLOCK:
            reader = find_day(body.texts(column))
            unit = DURATION_UNIT + reader.note
        else:
            reader = Numbers(marks, shared_symbol(heads[column][:_CELLS_JUDGED]))
            unit = f"is read as written, without its {reader.symbol!r}." if reader.symbol else ""
        long_cells = [cell for cell in heads[column] if len(cell) > 15 and cell.strip(" -").isdecimal()]
        converters[column] = Converter(name, reader, drop_censored, unit or None, long_cells)
    return converters


def _commonest_kind(cells: Sequence[str]) -> Kind:
    counts = Counter(map(kind_of, cells))
    return max((Kind.NUMBER, Kind.DATE, Kind.CLOCK), key=counts.__getitem__)


def _find_marks(body: Body, heads: dict[int, list[str]]) -> Marks:
    """The wanted columns speak first, then the ends of the other columns, then the whole of the wanted ones."""
    cells = [cell for column in heads.values() for cell in column]
    marks = marks_shown(cells, body.separator)
    if marks.decimal is None and body.separator:
        others = (row[column] for row in body.head for column in body.numeric[:_CELLS_JUDGED] if column < len(row))
        marks = marks_shown(others, body.separator)
    if marks.decimal is not None or not cells:
        return marks if marks.decimal or body.separator == ";" else Marks(".", False)
    is_doubtful = bool(body.separator) and any(map(may_group_by_points, heads.values()))
    if body.separator == "," and not is_doubtful and not any("," in cell for cell in cells):
        return Marks(".", False)
    later = {column: telling_cells(body.texts(column)) for column in heads if body.separator or heads[column]}
    marks = marks_shown((cell for column in later.values() for cell in column), body.separator)
    is_doubtful = bool(body.separator) and any(may_group_by_points(heads[c] + later[c]) for c in later)
    # Semicolons are the sign of a country where 1.234 may be a thousand.
    return marks if marks.decimal or is_doubtful or body.separator == ";" else Marks(".", False)
