"""How a file is read, for a user to check: its header, its columns, its first rows and all that is left out."""

from dataclasses import asdict, dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np
import polars as pl

from obliq.errors import ObliqError
from obliq.io.cells import MISSING, whole
from obliq.io.options import NO_END
from obliq.io.single import SingleFile

_ROWS_SHOWN = 5


@dataclass(frozen=True)
class ColumnSurvey:
    name: str
    type: str
    unit: str
    missing: int


@dataclass(frozen=True)
class LeftOut:
    first: int
    last: int
    reason: str


@dataclass(frozen=True)
class Survey:
    file: str
    separator: str
    header_line: int | None
    n_rows: int
    columns: list[ColumnSurvey]
    first_rows: dict[int, list[str]]
    left_out: list[LeftOut]
    notes: list[str]
    refusals: list[str]
    """What would stop a fit of these columns."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def survey(table: SingleFile) -> Survey:
    body = table.body
    refusals, body.doubt = [str(body.doubt)] if body.doubt else [], None
    left_out, first_rows, n_rows = dict(body.left_out), dict[int, list[str]](), 0
    notes: list[str] = [*body.notes]
    surveyed = [_survey_column(table, column, notes, refusals) for column in range(len(table.names))]
    columns, unread = [each for each, _ in surveyed], [at for at, (_, is_read) in enumerate(surveyed) if not is_read]
    try:
        for batch in table.chosen(range(len(table.names)), checked=False):
            left_out, n_rows = {**batch.left_out, **left_out}, n_rows + len(batch.lines)
            for at in unread:
                gaps = _count_gaps(batch.frame[str(at)], at in body.numeric, table.options.na)
                columns[at] = replace(columns[at], missing=columns[at].missing + gaps)
            rows = shown_rows(batch.frame[: _ROWS_SHOWN - len(first_rows), : len(columns)])
            first_rows |= zip(map(int, batch.lines), rows, strict=False)
    except ObliqError as error:
        refusals.append(str(error))
    if (rows_given := table.options.rows).start > 1 or rows_given.stop < NO_END:
        notes.append("The lines outside `rows` are left out too.")
    runs = groupby(enumerate(sorted(left_out.items())), lambda item: (item[1][0] - item[0], item[1][1]))
    spans = [([line for _, (line, _) in run], reason) for (_, reason), run in runs]
    return Survey(
        file=body.source.name,
        separator=body.separator_as_given,
        header_line=body.header_line,
        n_rows=n_rows,
        columns=columns,
        first_rows=first_rows,
        left_out=[LeftOut(lines[0], lines[-1], reason) for lines, reason in spans],
        notes=[note for note in dict.fromkeys(notes) if not note.startswith("Left out") or "keep_all" in note],
        refusals=list(dict.fromkeys(refusals)),
    )


def shown_rows(frame: pl.DataFrame) -> list[list[str]]:
    return [[_shown(cells, row) for cells in frame] for row in range(len(frame))]


def _shown(cells: pl.Series, row: int) -> str:
    if cells.dtype in (pl.Date, pl.Datetime) and (stored := cells.to_physical()[row]) is not None:
        # Python's dates end in the year 9999, and NumPy's do not.
        moment = np.datetime64(stored, getattr(cells.dtype, "time_unit", "D"))
        if not np.datetime64("0001-01-02") <= moment.astype("datetime64[D]") < np.datetime64("9999-12-31"):
            return str(moment).replace("T", " ").removesuffix(".000000").removesuffix(".000")
    return "" if (cell := cells[row]) is None else str(cell).strip()


def _count_gaps(cells: pl.Series, is_numeric: bool, na: tuple[str, ...]) -> int:
    """For a column that a fit could not read."""
    if cells.dtype.is_nested() or cells.dtype.is_temporal():
        return cells.null_count()
    text = cells.cast(pl.String).str.strip_chars().fill_null("")
    return int((text.is_in(na) | text.str.contains(whole(MISSING if is_numeric else ""))).sum())


def _survey_column(table: SingleFile, column: int, notes: list[str], refusals: list[str]) -> tuple[ColumnSurvey, bool]:
    """And whether a fit could read it to its end. If not, its missing cells are still to be counted."""
    name, kind, missing = table.names[column], "numbers" if column in table.body.numeric else "text", 0
    unit = str(table.unit(name) or table.heading(name).removeprefix(name).strip())
    try:
        converters = table.converters([name])
        converters = converters if column in table.body.numeric or converters[0].form != "numbers" else []
        batch, kind = None, converters[0].form if converters else kind
        for batch in table.convert(converters, [] if converters else [name]):
            missing += int(np.isnan(batch.values[0]).sum()) if converters else batch.values[0].null_count()
        notes += batch.notes if batch else ()
        for converter in converters:
            kind = converter.form  # Of typed dates, it is known only once they have been read.
            converter.finish()
    except ObliqError as error:
        refusals.append(str(error))
        return ColumnSurvey(name, kind, unit, 0), False
    return ColumnSurvey(name, kind, unit, missing), True
