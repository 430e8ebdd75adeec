"""The rows of a file, in batches of the columns that are wanted."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from obliq.io.cells import Row
from obliq.io.footer import LongTable, label_of, left_out_note
from obliq.io.layout import MOST_COLUMNS, filled_width
from obliq.io.source import Source
from obliq.io.summaries import DoubtfulRow, Summaries


@dataclass(frozen=True)
class Records:
    """Consecutive rows. Blank and summary rows are records, but not points."""

    frame: pl.DataFrame
    """Its columns are named by position: "0", "1" and so on."""
    left_out: dict[int, str] = field(default_factory=dict)
    """The label of each row that is no point, or "" for a blank one."""
    too_wide: tuple[int, str] | None = None
    """The first row with a cell beyond the header, and that cell."""

    def points(self) -> pl.DataFrame:
        return self.frame.filter(~pl.int_range(pl.len()).is_in(list(self.left_out))) if self.left_out else self.frame


class Body(ABC):
    source: Source
    names: list[str]
    numeric: list[int]
    head: Sequence[Row]
    """Points from the two ends of the file."""
    other_names: Sequence[list[str]] = ()
    footer_rows = 0
    """How many of the last rows lie under the table."""
    _within: Mapping[int, str] = {}
    """The summaries among the first records."""
    notes: tuple[str, ...] = ()
    separator = ""

    @property
    @abstractmethod
    def estimated_rows(self) -> int: ...

    @abstractmethod
    def _records(self, columns: Sequence[int], floats: Sequence[int], footer_rows: int) -> Iterator[Records]: ...

    @abstractmethod
    def locate(self, record: int) -> str: ...

    def records(self, columns: Sequence[int], floats: Sequence[int] = ()) -> Iterator[Records]:
        """Text stays text, except that the columns in `floats` may come parsed where all their cells are plain."""
        first = 0
        for batch in self._records(columns, floats, self.footer_rows):
            length = batch.frame.height
            known = {record - first: label for record, label in self._within.items() if 0 <= record - first < length}
            yield replace(batch, left_out=dict(sorted((batch.left_out | known).items())))
            first += length

    def find_summaries(self, rows: Sequence[Row], numeric: Sequence[int], tail_rows: int) -> Summaries:
        """`rows` is the whole table, or its first rows and then `tail_rows` from its end."""

        def above(columns: Sequence[int], footer_rows: int) -> Iterator[pl.DataFrame]:
            return (batch.points() for batch in self._records(columns, columns, footer_rows))

        try:
            if not tail_rows:
                return Summaries(rows, numeric)
            return Summaries(rows, numeric, len(rows) - tail_rows, LongTable(above))
        except DoubtfulRow as doubt:
            place = f"row {len(rows) - doubt.index} from the end" if tail_rows else self.locate(doubt.index)
            raise self.source.refusal(f"{place}, {doubt.reason}") from None

    def leave_out(self, rows: Sequence[Row], end: int, tail_rows: int, summaries: Summaries) -> None:
        """The rows from `end` on, and the summaries above."""
        labels = {index: summaries.found.get(index) or label_of(row) for index, row in enumerate(rows)}
        self.footer_rows = len(rows) - end
        self._within = {index: labels[index] for index in summaries.found if index < min(end, len(rows) - tail_rows)}
        under = [labels[index] for index in range(end, len(rows)) if filled_width(rows[index])]
        self.notes += (*[left_out_note(under, "under")] * bool(under), *summaries.notes)

    def texts(self, column: int) -> Iterator[pl.Series]:
        """For what only the whole of a column can show."""
        return (batch.points().to_series().cast(pl.String).str.strip_chars() for batch in self.records([column]))

    def refuse_many_columns(self, count: int) -> None:
        if count > MOST_COLUMNS:
            raise self.source.refusal(
                f"it has {count:,} columns, and the limit is {MOST_COLUMNS:,}. Save only the columns that you need, "
                "with one row for each point."
            )
