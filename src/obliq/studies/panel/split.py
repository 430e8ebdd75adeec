"""The rows of a table are dealt out by analyte and, in a long export, paired by sample."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from obliq.data.omit import omitted_rows
from obliq.errors import ObliqError
from obliq.io.columns import Table, list_names, matching_names
from obliq.io.single import SingleFile
from obliq.studies.agreement.units import unit_column
from obliq.studies.labels import folded
from obliq.studies.panel.rows import NO_ROW, Taken, WholeTable

_ROWS_NAMED = 5


def _unit_in_header(table: Table, name: str) -> str | None:
    """Only where it is beyond doubt, as mg/dL is in a row of its own or between brackets."""
    heading = table.heading(name) if isinstance(table, SingleFile) else str(name)
    found = re.search(r"[(\[]([^()\[\]]+)[)\]]$", heading.strip()) or re.search(
        r"(\S+)\s*$", heading.removeprefix(name)
    )
    return found[1] if found and re.fullmatch(r"%|[^\s/]{1,6}/[a-zA-Zµμ]{1,3}3?", found[1]) else None


class StudyRows(NamedTuple):
    """What one study is to be made of."""

    table: Table
    x: Any
    y: Any
    ids: set[str | None]
    units: list[str]
    """All that the header, or a column of units, gives its results."""


@dataclass(frozen=True)
class Dealer:
    """The columns are named as the table spells them. It is a long export if it has `instrument` and `result`."""

    source: WholeTable
    by: Sequence[str]
    sample: str | None
    omit: str | None
    instrument: str | None
    result: str | None

    @cached_property
    def groups(self) -> dict[tuple[Any, ...], list[int]]:
        """The rows of each analyte, in order of appearance. Those with a label missing are under (None,)."""
        groups = defaultdict(list)
        keys = zip(*map(self.source.labels, self.by), strict=True) if self.by else [()] * self.source.length
        for row, key in enumerate(keys):
            groups[(None,) if None in key or (self.instrument and not self.instruments[row]) else key].append(row)
        return groups

    @cached_property
    def instruments(self) -> list[Any]:
        return self.source.labels(self.instrument) if self.instrument else []

    @cached_property
    def ids(self) -> list[str | None]:
        return self.source.labels(self.sample, are_ids=True) if self.sample else [None] * self.source.length

    @cached_property
    def units(self) -> list[str | None]:
        name = unit_column(self.source.names)
        is_free = name not in (*self.by, self.sample, self.instrument, self.result)
        return self.source.labels(name, are_ids=True) if name and is_free else [None] * self.source.length

    @cached_property
    def is_omitted(self) -> Any:
        return omitted_rows(self.source.column(self.omit)) if self.omit else np.zeros(self.source.length, bool)

    def notes(self) -> list[str]:
        rows = self.groups.get((None,), [])
        places = ", ".join(map(self.source.locate, rows[:_ROWS_NAMED])) + ", …" * (len(rows) > _ROWS_NAMED)
        lacking = " or ".join(repr(name) for name in (*self.by, self.instrument) if name)
        count = "1 row has" if len(rows) == 1 else f"{len(rows):,} rows have"
        notes = [*self.source.notes, *[f"{count} no {lacking}, and no study uses them: {places}."] * bool(rows)]
        for column in filter(None, (*self.by, self.instrument)):
            names = [name for name in dict.fromkeys(self.source.labels(column)) if name]
            spellings = Counter(map(folded, names))
            if alike := [name for name in names if spellings[folded(name)] > 1]:
                notes.append(f"{list_names(alike)} differ only in how they are written, but were kept apart.")
        return notes

    def instruments_in(self, rows: Sequence[int] | None = None) -> list[str]:
        found = self.instruments if rows is None else (self.instruments[row] for row in rows)
        return [name for name in dict.fromkeys(found) if name]

    def find_instrument(self, name: Any, rows: Sequence[int] | None = None) -> str:
        present = self.instruments_in(rows)
        if len(found := matching_names(str(name), present)) != 1:
            raise ObliqError(f"There are no results by {str(name)!r}. {self.instrument!r} has {list_names(present)}.")
        return found[0]

    def undivided(self, rows: list[int], x: Any, y: Any) -> StudyRows:
        return self._share(self.source.table, x, y, rows)

    def wide(self, rows: list[int], x: Any, y: Any) -> StudyRows:
        taken = np.array(rows)
        table = self.source.excerpt({name: Taken(name, taken) for name in self.source.names}, [taken])
        return self._share(table, x, y, rows)

    def long(self, rows: list[int], x: str, y: str) -> StudyRows:
        self.find_instrument(y, rows)
        rows = [row for row in rows if self.instruments[row] in (x, y)]
        of_x, of_y = np.array(list(self._pairs(rows, x))).T
        is_from_y = (of_x == NO_ROW) | (self.is_omitted[of_y] & (of_y != NO_ROW))
        either: Any = np.where(is_from_y, of_y, of_x)
        others = (name for name in self.source.names if name not in (self.instrument, self.result))
        if self.sample in (x, y):
            raise ObliqError(f"An instrument has the name of the column {self.sample!r}. Rename the column.")
        columns = {name: Taken(name, either) for name in others}
        columns |= {x: Taken(str(self.result), of_x), y: Taken(str(self.result), of_y)}
        return self._share(self.source.excerpt(columns, [of_x, of_y]), x, y, rows)

    def _pairs(self, rows: list[int], x: str) -> Iterator[tuple[int, int]]:
        """A sample's first results by the two instruments make a row, then its second ones, and so on."""
        samples = defaultdict[Any, tuple[list[int], list[int]]](lambda: ([], []))
        for row in rows:
            samples[self.ids[row] or row][self.instruments[row] != x].append(row)
        omitted = {row for row in rows if self.is_omitted[row]}
        for sides in samples.values():
            # A result that is omitted but was measured again must not take its partner with it.
            kept = [[row for row in side if row not in omitted] or side for side in sides] if omitted else sides
            yield from zip_longest(kept[0], kept[1], fillvalue=NO_ROW)
            if omitted:
                yield from ((row, NO_ROW) for row in sorted({*sides[0]} - {*kept[0]}))
                yield from ((NO_ROW, row) for row in sorted({*sides[1]} - {*kept[1]}))

    def _share(self, table: Table, x: Any, y: Any, rows: list[int]) -> StudyRows:
        of_columns = (_unit_in_header(table, name) for each in (x, y) for name in np.atleast_1d(each).tolist())
        units = [unit for unit in dict.fromkeys([*(self.units[row] for row in rows), *of_columns]) if unit]
        return StudyRows(table, x, y, {self.ids[row] for row in rows}, units)
