"""One file as a table."""

import os
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import polars as pl

from obliq.arrays import Floats
from obliq.errors import ObliqError
from obliq.io.body import Body
from obliq.io.cells import BadCell, quoted
from obliq.io.columns import Columns, list_names, matching_names
from obliq.io.convert import Converter, plan
from obliq.io.delimited import Delimited
from obliq.io.footer import left_out_note
from obliq.io.grid import wide_row
from obliq.io.parquet import Parquet, is_parquet
from obliq.io.pieces import Member, Options, Piece, divide
from obliq.io.source import ENCODING_WAY_OUT, WORKBOOK_MARKS, Source, unreadable
from obliq.io.table import FileTable


@dataclass(frozen=True)
class _Places:
    """Finds a batch's row in the file, given the batch's records that were no points."""

    body: Body
    left_out: Sequence[int]
    first_record: int

    def __call__(self, index: int) -> str:
        rows_before = [record - count for count, record in enumerate(self.left_out)]
        return self.body.locate(self.first_record + index + bisect_right(rows_before, index))


class SingleFile(FileTable):
    def __init__(self, body: Body, options: Options) -> None:
        super().__init__()
        self._body, self._options = body, options
        repeats = Counter(body.names)
        self._names = [
            f"column {number}" if not name else name if repeats[name] == 1 else f"{name} (column {number})"
            for number, name in enumerate(body.names, 1)
        ]
        self._columns = {name: column for column, name in enumerate(self._names)}
        others = [(name, at) for row in body.other_names for at, name in enumerate(row[: len(body.names)]) if name]
        repeats = Counter(name for name, _ in others)
        self.other_names = [name for name, count in repeats.items() if count == 1 and name not in self._columns]
        """From the other rows of a header that has several."""
        self._columns = dict(others) | self._columns

    @property
    def names(self) -> Sequence[str]:
        return self._names

    def fingerprint(self) -> tuple[str, str]:
        return self._body.source.fingerprint()

    def numeric_names(self) -> list[str]:
        named = [column for column in self._body.numeric if self._body.names[column]]
        return [self._names[column] for column in (named if len(named) >= 2 else self._body.numeric)]

    def find(self, name: str) -> str:
        if name in self._names:
            return name
        written = matching_names(name, self._body.names) if name.strip() else []
        found = [own for own, as_written in zip(self._names, self._body.names, strict=True) if as_written in written]
        found = found or matching_names(name, self._names) or matching_names(name, self.other_names)
        if len(found) > 1:
            raise ObliqError(f"{name!r} could be any of the columns {list_names(found)}. Give one of these exactly.")
        if found:
            return found[0]
        position = re.fullmatch(r"(?i)\s*(column[ _]?)?([1-9][0-9]{0,4})\s*", name)
        if position and int(position[2]) <= len(self._names):
            column = int(position[2]) - 1
            if position[1] or not self._body.names[column]:
                return self._names[column]
        return super().find(name)

    @property
    def estimated_rows(self) -> int:
        return self._body.estimated_rows

    @property
    def is_text(self) -> bool:
        return not isinstance(self._body, Parquet)

    def heading(self, name: str) -> str:
        """The column's name, with what the other rows of the header say of it, such as its unit."""
        column = self._columns[name := self.find(name)]
        return " ".join([name, *(row[column] for row in self._body.other_names if column < len(row))])

    def is_percent(self, name: str) -> bool:
        column = self._columns[self.find(name)]
        return any("%" in row[column] for row in self._body.head if column < len(row))

    def pieces(self, count: int) -> list[Piece]:
        source = self._body.source
        if source.origin is None:
            raise source.refusal("it is a pipe, which other processes cannot open. Save it as a file that they can.")
        member = Member(source.origin, source.name, self.estimated_rows, not self.is_text)
        return [Piece(share, self._options) for share in divide([member], count)]

    def batches(self, names: Sequence[str], labels: Sequence[str] = ()) -> Iterator[Columns]:
        converters = self.converters(names)
        batch = None
        for batch in self.convert(converters, labels):
            yield batch
        if batch is None:
            raise self._body.source.refusal("it has no rows of data. Give a table with one row for each point.")
        for converter in converters:
            converter.finish()

    def converters(self, names: Sequence[str]) -> list[Converter]:
        names = [*map(self.find, names)]
        columns = [self._columns[name] for name in names]
        with self._explained():
            wanted = dict(zip(columns, names, strict=True))
            found = plan(self._body, wanted, self._options.decimal, self._options.drop_censored)
        return [found[column] for column in columns]

    def convert(self, converters: Sequence[Converter], labels: Sequence[str]) -> Iterator[Columns]:
        """The batches, without the checks that need every file of a table."""
        numbers = {self._columns[converter.name]: converter for converter in converters}
        texts = [self._columns[self.find(name)] for name in labels]
        floats = [column for column, converter in numbers.items() if converter.is_plain and column not in texts]
        renamed = [
            f"The header has several rows: column {each.name!r} is also headed {self._names[column]!r}."
            for column, each in numbers.items()
            if each.name != self._names[column]
        ]
        first = 0
        summaries: list[str] = []
        with self._explained():
            for records in self._body.records(list(dict.fromkeys([*numbers, *texts])) or [0], floats):
                if records.too_wide:
                    raise wide_row(self._body, first + records.too_wide[0], records.too_wide[1])
                frame, places = records.points(), _Places(self._body, list(records.left_out), first)
                first += records.frame.height
                summaries += filter(None, records.left_out.values())
                values = {each.name: self._convert(each, frame[str(c)], places) for c, each in numbers.items()}
                found = [
                    self._labels(frame[str(c)].alias(self.find(n)), places) for c, n in zip(texts, labels, strict=True)
                ]
                notes = [*self._body.notes, *renamed, *(note for each in numbers.values() for note in each.notes())]
                notes += [left_out_note(summaries, "within")] if summaries else []
                if records.frame.height:
                    yield Columns([*(values[each.name] for each in converters), *found], tuple(notes), places)

    def _labels(self, labels: pl.Series, places: _Places) -> pl.Series:
        if isinstance(self._body, Parquet):
            return labels
        if (garbled := labels.str.contains("\ufffd", literal=True)).any():
            index = garbled.arg_true()[0]
            raise self._bad_cell(labels.name, labels[index], places(index), f"is garbled. {ENCODING_WAY_OUT}")
        if not labels.str.len_bytes().equals(labels.str.len_chars()):  # Labels that look the same are the same.
            labels = labels.str.normalize("NFC").str.replace_all(r"\p{Zs}", " ").str.replace_all("[\u200b\ufeff]", "")
        return labels.str.strip_chars().replace("", None)

    def _convert(self, converter: Converter, cells: pl.Series, places: _Places) -> Floats:
        try:
            return converter(cells)
        except BadCell as bad:
            raise self._bad_cell(converter.name, cells[bad.index].strip(), places(bad.index), bad.reason) from None

    def _bad_cell(self, name: str, cell: str, place: str, reason: str) -> ObliqError:
        return ObliqError(f"In {self._body.source.name}, {place}, column {name!r}: {quoted(cell)} {reason}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except pl.exceptions.PolarsError as error:
            raise self._body.source.damaged(error) from None
        except OSError as error:
            raise self._body.source.refusal(f"{error.strerror or error}. Check that it is still there.") from None


def open_file(
    path: str | os.PathLike[str], options: Options, name: str | None = None, share: range | None = None
) -> SingleFile:
    body: Body
    try:
        file = Source(path, name)
        if file.start.startswith(WORKBOOK_MARKS):
            from obliq.io.workbook import Sheet

            body = Sheet(file, options.sheet, options.decimal)
        elif options.sheet is not None:
            raise file.refusal("it is not a workbook, so it has no sheets. Leave out --sheet (sheet= in open_table).")
        elif is_parquet(file.start):
            body = Parquet(file, share)
        else:
            body = Delimited(file, options.encoding)
    except pl.exceptions.PolarsError as error:
        raise file.damaged(error) from None
    except OSError as error:
        raise unreadable(name or repr(os.fspath(path)), error) from None
    return SingleFile(body, options)
