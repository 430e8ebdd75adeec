"""How each wanted column is to be read, settled once and then applied to batch after batch."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from obliq.arrays import Floats, Mask
from obliq.errors import ObliqError
from obliq.io.body import Body
from obliq.io.cells import (
    BELOW,
    CENSORED,
    FORMULA,
    LIMIT_SIGN,
    LIMIT_WAY_OUT,
    MISSING,
    BadCell,
    Kind,
    Row,
    shape_of,
    whole,
)
from obliq.io.clocks import Clocks
from obliq.io.columns import matching_names
from obliq.io.dates import OPEN_DATE, Dates, Formatted, find_calendar
from obliq.io.digits import refuse_rounded_text
from obliq.io.doubts import Extremes, Locate, Midnight, compact_date_format
from obliq.io.numbers import (
    Marks,
    Numbers,
    marks_shown,
    may_group_by_points,
    missing_numbers,
    shared_symbol,
    telling_cells,
)
from obliq.io.options import OVERNIGHT, Options
from obliq.io.source import ENCODING_WAY_OUT
from obliq.times import DATE_UNIT, DURATION_UNIT, series_as_days, time_unit_of
from obliq.words import counted

_CELLS_JUDGED = 200
_SIGNED = rf"{LIMIT_SIGN}([-+−–$€£¥]*[.,]?\d)"
_Reader = Numbers | Dates | Clocks | Formatted


class Converter:
    def __init__(self, name: str, reader: _Reader, options: Options, head: Sequence[str]) -> None:
        self.name, self.reader, self._options = name, reader, options
        self.has_values = False
        self._unit = _unit_read_by(reader)
        self._long_cells = [cell for cell in head if len(cell) > 15 and cell.strip(" -").isdecimal()]
        """Whole numbers that float64 may round. Whether that matters depends on the range of the whole column."""
        self._missing = missing_numbers(options.na, options.decimal) if options.na and not self._unit else []
        self._compact_date = None if self._unit else compact_date_format(head)
        self._extremes, self._midnight = Extremes(), Midnight(options.date_format == OVERNIGHT)
        self._n_censored = 0
        self._takes_limits = not self._unit and bool(matching_names(name, options.limited))
        self.sides: Floats | None = None
        """Of the last batch, if it holds limits, as in `Columns.limits`."""

    @property
    def is_plain(self) -> bool:
        """Whether whatever Polars takes for a float is right."""
        return isinstance(self.reader, Numbers) and self.reader.marks.decimal == "." and not self.reader.symbol

    @property
    def form(self) -> str:
        """What has to be the same in every file of a table."""
        if self._unit:
            return "dates" if self._unit == DATE_UNIT else "times"
        return f"numbers with {symbol!r}" if (symbol := getattr(self.reader, "symbol", "")) else "numbers"

    def __call__(self, cells: pl.Series, locate: Locate, omitted: Mask | None = None) -> Floats:
        """In the rows that are `omitted`, a cell that is no number is missing, and a code raises no question."""
        self.sides = None
        floats = self._as_floats(cells, omitted)
        measured = True if self.sides is None else self.sides == 0
        if self._missing:
            codes = np.array(self._missing, np.float32 if cells.dtype == pl.Float32 else np.float64)
            floats = np.where(np.isin(floats, codes) & measured, np.nan, floats)
        if not self._unit:
            is_seen = measured if omitted is None else measured & ~omitted
            self._extremes.see(floats if is_seen is True else np.where(is_seen, floats, np.nan), locate)
        elif cells.dtype == pl.Time or isinstance(self.reader, Clocks):
            floats = self._midnight.see(floats, locate)
        self.has_values = self.has_values or not np.isnan(floats).all()
        return floats

    def join(self, other: "Converter") -> None:
        """Take in what was seen of the same column in another file."""
        self._long_cells = self._long_cells or other._long_cells
        self._extremes.join(other._extremes)
        self._midnight = self._midnight if self._midnight.doubt() else other._midnight

    def finish(self) -> None:
        """Refuse what only the whole column shows."""
        if self._long_cells:
            refuse_rounded_text(self._long_cells, self._extremes.low, self._extremes.high, f"Column {self.name!r}")
        if self._options.keep_all:
            return
        if self._compact_date:
            raise ObliqError(
                f"Column {self.name!r} may hold dates such as {self._extremes.low:.0f}. If it does, give "
                f"`date_format={self._compact_date!r}`. If they are plain numbers, give `keep_all=True`."
            )
        if doubt := self._extremes.doubt() or self._midnight.doubt():
            raise ObliqError(doubt)

    def _as_floats(self, cells: pl.Series, omitted: Mask | None) -> Floats:
        if cells.dtype.is_temporal():
            self._unit = time_unit_of(cells.dtype)
            return series_as_days(cells.cast(pl.Duration("ns")) if cells.dtype == pl.Time else cells).to_numpy()
        if not (cells.dtype.is_numeric() or cells.dtype in (pl.String, pl.Boolean, pl.Null)):
            raise ObliqError(f"Column {self.name!r} holds {cells.dtype}, not numbers. Choose another column.")
        if cells.dtype != pl.String and isinstance(self.reader, Numbers):
            rounded = cells.cast(pl.Float64)
            if cells.dtype.is_integer() and not self._long_cells:
                self._long_cells = cells.filter(rounded.abs() >= 2.0**53).head(_CELLS_JUDGED).cast(pl.String).to_list()
            return rounded.to_numpy()
        cells = cells.cast(pl.String).str.strip_suffix(".0") if cells.dtype != pl.String else cells
        if self._options.na:
            cells = cells.set(cells.str.strip_chars().is_in(self._options.na).fill_null(False), None)
        values = self.reader.quick(cells)
        odd = (values.is_null() & cells.is_not_null()).arg_true()
        if odd.is_empty():
            return values.to_numpy()
        floats = values.to_numpy(writable=True)
        is_excused = False if omitted is None else pl.Series(omitted).gather(odd)
        text = cells.gather(odd).str.strip_chars()
        if self._takes_limits and (is_limit := text.str.contains(f"^{_SIGNED}")).any():
            self.sides = np.zeros(len(floats))
            self.sides[odd.to_numpy()] = np.where(text.str.contains(f"^[{BELOW}]"), -1, 1) * is_limit.to_numpy()
            text = text.str.replace(f"^{_SIGNED}", "${1}")
        try:
            floats[odd.to_numpy()] = self._read_odd(text, is_excused)
        except BadCell as bad:
            raise BadCell(odd[bad.index], bad.reason) from None
        return floats

    def _read_odd(self, text: pl.Series, is_excused: pl.Series | bool) -> Floats:
        values = self.reader.careful(text)
        bad = values.is_null() & ~(text.str.contains(whole(MISSING)) | is_excused)
        if self._options.drop_censored:
            censored = bad & text.str.contains(whole(CENSORED))
            self._n_censored += int(censored.sum())
            bad &= ~censored
        if bad.any():
            index = bad.arg_true()[0]
            raise BadCell(index, self._reason(text[index]))
        return np.asarray(values.to_numpy(), dtype=np.float64)

    def _reason(self, cell: str) -> str:
        if re.fullmatch(CENSORED, cell):
            way_out = "Write it with its number, as in <0.5" if self._takes_limits else LIMIT_WAY_OUT
            return f"is a limit, not a measurement. {way_out}, or leave such rows out with `drop_censored=True`."
        if cell == self.name:
            return (
                "repeats the header. Choose one table with `rows`, or pass over such rows by giving the names as `na`."
            )
        if cell == FORMULA:
            return (
                "stands for a formula whose value was never stored. Open and save the workbook in a spreadsheet, or "
                f"treat such cells as missing with `na={FORMULA!r}`."
            )
        hint = ENCODING_WAY_OUT if "�" in cell else self.reader.way_out(cell)
        way_out = "Correct it, mark it as missing with `na`, or choose the table's lines with `rows` and `header`."
        return " ".join(filter(None, [f"is not {self.reader.what}.", hint, way_out]))

    def notes(self) -> list[str]:
        notes = [f"Column {self.name!r} {self._unit}{getattr(self.reader, 'note', '')}"] if self._unit else []
        if symbol := getattr(self.reader, "symbol", ""):
            notes.append(f"Column {self.name!r} is read as written, without its {symbol!r}.")
        if self._n_censored:
            cells = counted(self._n_censored, "censored cell")
            notes.append(f"Dropped {cells} of {self.name!r}. Cutting off one end of the range can bias the line.")
        return notes


def plan(body: Body, names: Mapping[int, str], options: Options) -> dict[int, Converter]:
    """A converter for each column in `names`."""
    rows = body.head
    heads = {column: _head_of(rows, column, options) for column in names}
    for column in (column for column, name in names.items() if matching_names(name, options.limited)):
        heads[column] = [re.sub(rf"^\s*{_SIGNED}", r"\1", cell) for cell in heads[column]]
    readers = {column: _time_reader(cells, options.date_format) for column, cells in heads.items()}
    for column, reader in readers.items():
        if isinstance(reader, Dates) and any(re.match(OPEN_DATE, cell.strip()) for cell in heads[column]):
            readers[column] = find_calendar(body.texts(column))
    numbers = {column: heads[column] for column in names if readers[column] is None and column in body.written}
    marks = Marks(options.decimal, True) if options.decimal else _find_marks(body, numbers)
    converters = {}
    for column, name in names.items():
        reader = readers[column] or Numbers(marks, shared_symbol(heads[column][:_CELLS_JUDGED]))
        converters[column] = Converter(name, reader, options, heads[column])
    return converters


def time_unit_in(body: Body, column: int, options: Options) -> str | None:
    """How a column of dates or times will be counted. Its head shows that, though not the order of day and month."""
    return body.dated.get(column) or _unit_read_by(
        _time_reader(_head_of(body.head, column, options), options.date_format)
    )


def _head_of(rows: Sequence[Row], column: int, options: Options) -> list[str]:
    return [cell for row in rows if column < len(row) and (cell := row[column]) and cell not in options.na]


def _unit_read_by(reader: _Reader | None) -> str | None:
    if reader is None or isinstance(reader, Numbers):
        return None
    return DATE_UNIT if reader.what == "a date" else DURATION_UNIT


def _time_reader(head: Sequence[str], date_format: str | None) -> _Reader | None:
    if date_format and date_format != OVERNIGHT and (given := Formatted(date_format)).suits(head[:_CELLS_JUDGED]):
        return given
    counts = Counter(shape_of(head[:_CELLS_JUDGED]))
    kind = max((Kind.NUMBER, Kind.DATE, Kind.CLOCK), key=counts.__getitem__)
    return Dates() if kind is Kind.DATE else Clocks() if kind is Kind.CLOCK else None


def _find_marks(body: Body, heads: dict[int, list[str]]) -> Marks:
    """The wanted columns speak first, then the ends of the other columns, then the whole of the wanted ones."""
    cells = [cell for column in heads.values() for cell in column]
    marks = marks_shown(cells, body.separator)
    if marks.decimal is None and body.separator:
        others = [row[column] for row in body.head for column in body.numeric[:_CELLS_JUDGED] if column < len(row)]
        marks = marks_shown(others, body.separator)
    if marks.decimal is not None or not cells:
        return marks if marks.decimal or body.separator == ";" else Marks(".", False)
    is_doubtful = bool(body.separator) and any(map(may_group_by_points, heads.values()))
    if body.separator == "," and not is_doubtful and not any("," in cell for cell in cells):
        return Marks(".", False)
    later = {column: telling_cells(body.texts(column)) for column in heads if body.separator or heads[column]}
    marks = marks_shown([cell for column in later.values() for cell in column], body.separator)
    is_doubtful = bool(body.separator) and any(may_group_by_points(heads[c] + later[c]) for c in later)
    # Semicolons are the sign of a country where 1.234 may be a thousand.
    return marks if marks.decimal or is_doubtful or body.separator == ";" else Marks(".", False)
