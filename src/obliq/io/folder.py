"""Several files as one table, with their columns matched by name."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, Self

import numpy as np
import polars as pl

from obliq.arrays import Floats
from obliq.errors import ObliqError
from obliq.io.body import Body
from obliq.io.columns import Columns, list_names, matching_names
from obliq.io.convert import Converter
from obliq.io.options import OVERNIGHT, Options
from obliq.io.pieces import Member, Piece, divide
from obliq.io.single import SingleFile, open_file
from obliq.io.source import POLARS_ERRORS, is_parquet, unreadable
from obliq.io.summaries import FoundSummaries, find_summaries
from obliq.io.table import FileTable
from obliq.io.typed import is_text, scan_parquet

_NOTES_SHOWN = 10
_Types = Mapping[str, pl.DataType]
# For each column, the first file that has values in it.
_Firsts = dict[str, tuple[Member, Converter]]


@dataclass(frozen=True)
class _PlacesIn:
    name: str
    locate: Callable[[int], str]

    def __call__(self, index: int) -> str:
        return f"{self.locate(index)} of {self.name}"


class Folder(FileTable):
    """Its columns are those of the first file, and the keys in the folders' names. One file is open at a time."""

    def __init__(self, members: Sequence[Member], options: Options, notes: tuple[str, ...] = ()) -> None:
        super().__init__(options)
        if options.date_format == OVERNIGHT and (len(members) > 1 or members[0].share):
            raise ObliqError(
                f"`date_format={OVERNIGHT!r}` follows the rows of one file, in one process. Give one file."
            )
        self._members, self._notes = members, notes
        self._findings: dict[tuple[str, int, int], FoundSummaries] = {}
        self._first = open_file(members[0].path, options, members[0])
        keys = dict.fromkeys(key for member in members for key in member.keys)
        self._keys = [key for key in keys if not matching_names(key, self._first.names)]

    def _open(self, member: Member) -> SingleFile:
        def search(body: Body) -> FoundSummaries:
            """A file is searched for summaries once, unless it changes."""
            file = os.stat(member.path)
            if (key := (member.path, file.st_mtime_ns, file.st_size)) not in self._findings:
                self._findings[key] = find_summaries(body)
            return self._findings[key]

        is_first = (member.path, member.share) == (self._members[0].path, self._members[0].share)
        return self._first if is_first else open_file(member.path, self.options, member, search)

    def with_options(self, **changes: Any) -> Self:
        folder = super().with_options(**changes)
        folder._first = self._first.with_options(**changes)
        return folder

    def files(self) -> Iterator[SingleFile]:
        return map(self._open, self._members)

    def unit(self, name: str) -> Any:
        return None if self.find(name) in self._keys else self._first.unit(name)

    def time_unit(self, name: str) -> str | None:
        """The first file that has values in the column speaks for all. Another that differs is refused when read."""
        for member in self._members:
            if (own := _own_name(self.find(name), table := self._open(member), member)) is None:
                break
            if (unit := table.time_unit(own)) or table.has_values(own):
                return unit
        return None

    @property
    def names(self) -> Sequence[str]:
        return [*self._first.names, *self._keys]

    def numeric_names(self) -> list[str]:
        return self._first.numeric_names()

    def find(self, name: str) -> str:
        if name not in self._first.names and (keys := matching_names(name, self._keys)):
            return keys[0]
        try:
            return self._first.find(name)
        except ObliqError as error:
            keys_note = f" The folders add {list_names(self._keys)}." if self._keys else ""
            raise ObliqError(f"In {self._members[0].name}: {error}{keys_note}") from None

    def one_percent(self, name: str) -> float | None:
        if self.find(name) in self._keys:
            return None
        found = {table.one_percent(name) for table in self.files() if table.estimated_rows}
        if len(found) > 1:
            raise ObliqError(
                f"Column {name!r} holds percentages in only some files. Write it in one way in every file."
            )
        return next(iter(found), None)

    @property
    def estimated_rows(self) -> int:
        return sum(member.rows for member in self._survey[0])

    @property
    def is_text(self) -> bool:
        return not all(member.is_parquet for member in self._survey[0])

    def pieces(self, count: int) -> list[Piece]:
        members, types = self._survey
        shares = enumerate(divide(members, count))
        return [Piece(share, self.options, types, () if index else self._notes, members) for index, share in shares]

    @cached_property
    def _survey(self) -> tuple[Sequence[Member], _Types | None]:
        """The members with their lengths, and a type for each column's labels that suits every file."""
        members, schemas, rows_per_byte = [], [], 0.0
        for member in self._members:
            try:
                with open(member.path, "rb") as file:
                    has_types, size = is_parquet(file.read(1 << 12)), file.seek(0, os.SEEK_END)
                if has_types:
                    scan = scan_parquet(member.path)
                    schemas.append(scan.collect_schema())
                    wanted = self.options.rows
                    rows = len(range(scan.select(pl.len()).collect().item())[wanted.start - 1 : wanted.stop - 1])
                else:
                    if not rows_per_byte or size > 1 << 24:
                        rows_per_byte = self._open(member).estimated_rows / size
                    rows = round(rows_per_byte * size)
            except OSError as error:
                raise unreadable(member.name, error) from None
            except POLARS_ERRORS:
                raise ObliqError(f"Cannot read {member.name}: it is damaged. Save it again as Parquet.") from None
            members.append(replace(member, rows=rows, is_parquet=has_types))
        return members, _common_types(schemas) if len(schemas) == len(members) else {}

    def batches(self, names: Sequence[str], labels: Sequence[str] = ()) -> Iterator[Columns]:
        rows = 0
        for batch in self._batches([*map(self.find, names)], [*map(self.find, labels)], {}):
            rows += len(batch.values[0])
            yield batch
        if not rows:
            raise self.no_rows(f"{self._members[0].name} with the files beside it")

    def _batches(self, names: Sequence[str], labels: Sequence[str], firsts: _Firsts) -> Iterator[Columns]:
        notes: dict[str, list[str]] = {}
        for member in self._members:
            table = self._open(member)
            own = {name: _own_name(name, table, member) for name in (*names, *labels)}
            numbers = {name: found for name in names if (found := own[name]) is not None}
            texts = {name: found for name in labels if (found := own[name]) is not None}
            converters = table.converters(list(numbers.values()))
            for name, own_name in numbers.items():
                if (unit := table.unit(own_name)) != (first := self.unit(name)):
                    raise ObliqError(
                        f"Column {name!r} is in {first} in the first file, but in {unit} in {member.name}."
                    )
            batch = None
            for batch in table.convert(converters, list(texts.values()) or ([] if numbers else table.names[:1])):
                read, length = iter(batch.values), len(batch.values[0])
                floats, series = ({name: next(read) for name in some} for some in (numbers, texts))
                values = [floats[name] if name in floats else _key_numbers(member, name, length) for name in names]
                values += [self._labels(series.get(name), member, name, length) for name in labels]
                limits = {name: batch.limits[own] for name, own in numbers.items() if own in batch.limits}
                places = _PlacesIn(member.name, batch.locate)
                yield Columns(values, self._notes_so_far(notes, batch, member), places, limits, batch.met)
            if batch is not None:
                for note in batch.notes:
                    notes.setdefault(note, []).append(member.name)
                for name, converter in zip(numbers, converters, strict=True):
                    if converter.has_values:
                        _join(*firsts.setdefault(name, (member, converter)), member, converter)
        for _, converter in firsts.values():
            converter.finish()

    def _labels(self, cells: pl.Series | None, member: Member, name: str, length: int) -> pl.Series:
        if cells is None:
            cells = pl.repeat(_key(member, name), length, dtype=pl.String, eager=True)
        if (types := self._survey[1]) is None:
            return cells.alias(name)
        kind = _type_of(name, types)
        if kind == pl.String and (cells.dtype.is_float() or cells.dtype in (pl.Datetime, pl.Duration)):
            raise ObliqError(
                f"Column {name!r} holds {cells.dtype} in {member.name} and another type in other files, so equal "
                "labels might not match. Write it in one way in every file."
            )
        return cells.cast(kind).alias(name)

    def _notes_so_far(self, earlier: dict[str, list[str]], batch: Columns, member: Member) -> tuple[str, ...]:
        files = dict(islice(earlier.items(), _NOTES_SHOWN + 1))
        files |= {note: [*earlier.get(note, ()), member.name] for note in batch.notes}
        notes = [
            f"In {names[0] if len(names) == 1 else f'each of {len(names):,} files'}: {note}"
            for note, names in files.items()
        ]
        return (*self._notes, *notes[:_NOTES_SHOWN], *["Later files have more notes."] * (len(notes) > _NOTES_SHOWN))


class Share(Folder):
    """A piece of a table, which is asked for columns as the whole table spells them. It may have no rows."""

    def __init__(self, piece: Piece) -> None:
        super().__init__(piece.members, piece.options, piece.notes)
        self._survey, self._whole = (piece.members, piece.label_types), piece.whole

    def batches(self, names: Sequence[str], labels: Sequence[str] = ()) -> Iterator[Columns]:
        return self._batches(names, labels, self._firsts(names))

    def _firsts(self, names: Sequence[str]) -> _Firsts:
        firsts: _Firsts = {}
        for member in self._whole:
            table = self._open(member)
            wanted = {name: own for name in names if name not in firsts and (own := _own_name(name, table, member))}
            converters = dict(zip(wanted, table.converters(list(wanted.values())), strict=True))
            for _ in table.convert(list(converters.values()), []):
                if all(converter.has_values for converter in converters.values()):
                    return firsts | {name: (member, converter) for name, converter in converters.items()}
            firsts |= {name: (member, converter) for name, converter in converters.items() if converter.has_values}
        return firsts


def _own_name(name: str, table: SingleFile, member: Member) -> str | None:
    """The file's spelling of a column, or None if a folder's name gives the value."""
    found = matching_names(name, table.names) or matching_names(name, table.other_names)
    if len(found) != 1 and (found or not matching_names(name, list(member.keys))):
        raise ObliqError(
            f"{member.name} has {'more than one' if found else 'no'} column {name!r}. Its columns are "
            f"{list_names(table.names)}. Rename the column, or leave the file out with a pattern such as 'run*.csv'."
        )
    return found[0] if found else None


def _key(member: Member, name: str) -> str | None:
    return member.keys[matching_names(name, list(member.keys))[0]]


def _key_numbers(member: Member, name: str, length: int) -> Floats:
    try:
        return np.full(length, float(_key(member, name) or "nan"))
    except ValueError:
        raise ObliqError(f"In the path {member.name}, {name!r} is not a number. Use it only to group by.") from None


def _join(first_member: Member, first: Converter, member: Member, converter: Converter) -> None:
    if first.form != converter.form:
        raise ObliqError(
            f"Column {first.name!r} holds {first.form} in {first_member.name}, but {converter.form} in {member.name}. "
            "Write it in one way in every file."
        )
    if first is not converter:
        first.join(converter)


def _common_types(schemas: Sequence[_Types]) -> _Types:
    """The columns that are left out have nothing but text in common."""
    seen: dict[str, set[pl.DataType]] = {}
    for schema in schemas:
        for name, kind in schema.items():
            known = name if name in schemas[0] else [*matching_names(name, list(schemas[0])), name][0]
            seen.setdefault(known, set()).update([] if kind == pl.Null else [kind])
    return {
        name: pl.concat((pl.DataFrame(schema={name: kind}) for kind in kinds), how="vertical_relaxed").dtypes[0]
        for name, kinds in seen.items()
        if kinds
        and (
            all(kind.is_numeric() for kind in kinds)
            or (len(kinds) == 1 and not is_text(*kinds) and pl.Time() not in kinds)
        )
    }


def _type_of(name: str, types: _Types) -> pl.DataType:
    return next((types[found] for found in matching_names(name, list(types))), pl.String())
