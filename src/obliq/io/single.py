"""One file as a table."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from obliq.arrays import Floats, Indexes, Mask
from obliq.errors import ObliqError
from obliq.io.astro import astro_format, open_astro
from obliq.io.body import COMMENTED_OUT, Batch, Body
from obliq.io.cells import BadCell, Kind, cells_at, kind_of, quoted
from obliq.io.columns import Columns, list_names, matching_names
from obliq.io.convert import Converter, plan, time_unit_in
from obliq.io.delimited import Delimited
from obliq.io.options import Options
from obliq.io.pieces import Member, Piece, divide
from obliq.io.reasons import WithReasons
from obliq.io.source import ENCODING_WAY_OUT, POLARS_ERRORS, Readable, Source, is_parquet
from obliq.io.summaries import FoundSummaries, find_summaries
from obliq.io.table import FileTable
from obliq.io.typed import Typed, scan_parquet
from obliq.io.where import are_truths, as_truths, columns_in, rows_where


@dataclass(frozen=True)
class _Places:
    body: Body
    lines: range | Indexes

    def __call__(self, index: int) -> str:
        return self.body.place(self.lines[index])


class SingleFile(FileTable):
    def __init__(self, body: Body, keys: Mapping[str, str | None]) -> None:
        """`keys` are the labels that the folders above the file give to all its rows."""
        super().__init__(body.options)
        self.body, self._keys = body, keys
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

    def files(self) -> Iterator["SingleFile"]:
        yield self

    def fingerprint(self) -> tuple[str, str]:
        return self.body.source.fingerprint()

    def numeric_names(self) -> list[str]:
        named = [column for column in self.body.numeric if self.body.names[column]]
        return [self._names[column] for column in (named if len(named) >= 2 else self.body.numeric)]

    def find(self, name: str) -> str:
        if name in self._names:
            return name
        written = matching_names(name, self.body.names) if name.strip() else []
        found = [own for own, as_written in zip(self._names, self.body.names, strict=True) if as_written in written]
        found = found or matching_names(name, self._names) or matching_names(name, self.other_names)
        if len(found) > 1:
            raise ObliqError(f"{name!r} could be any of the columns {list_names(found)}. Give one of these exactly.")
        if found:
            return found[0]
        position = re.fullmatch(r"(?i)\s*(column[ _]?)?([1-9][0-9]{0,4})\s*", name)
        if position and int(position[2]) <= len(self._names):
            column = int(position[2]) - 1
            if position[1] or not self.body.names[column]:
                return self._names[column]
        hint = " If these are not the names, give the header's line with `header`, or the `separator`."
        raise ObliqError(
            f"There is no column {name!r}. The columns are {list_names(self._names)}.{hint * self.is_text}"
        )

    @property
    def estimated_rows(self) -> int:
        return self.body.estimated_rows

    @property
    def is_text(self) -> bool:
        return self.body.is_text

    def unit(self, name: str) -> Any:
        return self.body.unit(self._columns[self.find(name)])

    def time_unit(self, name: str) -> str | None:
        return time_unit_in(self.body, self._columns[self.find(name)], self.options)

    def has_values(self, name: str) -> bool:
        """Whether its head holds numbers, dates or times."""
        return self._columns[self.find(name)] in self.body.numeric

    def heading(self, name: str) -> str:
        """The column's name, with what the other rows of the header say of it, such as its unit."""
        column = self._columns[name := self.find(name)]
        return " ".join([name, *(row[column] for row in self.body.other_names if column < len(row))])

    def one_percent(self, name: str) -> float | None:
        column = self._columns[self.find(name)]
        if self.body.shown_as_percent(column):
            return 0.01
        return 1 if any("%" in cell for row in self.body.head for cell in cells_at(row, [column])) else None

    def pieces(self, count: int) -> list[Piece]:
        source = self.body.source
        if source.origin is None:
            raise source.refusal("it has no path by which other processes could open it. Save it as a file.")
        member = Member(source.origin, source.name, self.estimated_rows, is_parquet(source.start))
        return [Piece(share, self.options) for share in divide([member], count)]

    def batches(self, names: Sequence[str], labels: Sequence[str] = ()) -> Iterator[Columns]:
        converters = self.converters(names)
        batch, rows = None, 0
        for batch in self.convert(converters, labels):
            rows += len(batch.values[0])
            yield batch
        if not rows:
            raise self.no_rows(self.body.source.name)
        for converter in converters:
            converter.finish()

    def converters(self, names: Sequence[str]) -> list[Converter]:
        names = [*map(self.find, names)]
        columns = [self._columns[name] for name in names]
        with _explained(self.body.source):
            found = plan(self.body, dict(zip(columns, names, strict=True)), self.options)
        return [found[column] for column in columns]

    def convert(self, converters: Sequence[Converter], labels: Sequence[str]) -> Iterator[Columns]:
        """The batches, without the checks that need every file of a table."""
        body = self.body
        numbers = {self._columns[converter.name]: converter for converter in converters}
        texts = {name: self._columns[name] for name in map(self.find, labels)}
        omit, rule = self.options.omit or ("", None)
        marks = [name for name in texts if matching_names(omit, [name])]
        floats = [column for column, each in numbers.items() if each.is_plain and column not in texts.values()]
        notes = [*body.notes]
        for column, each in numbers.items():
            if each.name != (own := self._names[column]):
                notes.append(f"The header has several rows: column {each.name!r} is also headed {own!r}.")
        commented = {line: "" for line, reason in body.left_out.items() if reason == COMMENTED_OUT}
        filtered = 0
        with _explained(body.source):
            for batch in self.chosen([*numbers, *texts.values()], floats):
                commented |= {line: "" for line, reason in batch.left_out.items() if reason == COMMENTED_OUT}
                filtered += 0 if batch.met is None else len(batch.met) - len(batch.lines)
                omitted = rule(self._labels(marks[0], batch)) if rule and marks else None
                values = {each.name: self._convert(each, batch, omitted) for each in numbers.values()}
                if body.doubt:  # It comes second, since a total cannot agree with cells that were misread.
                    raise body.doubt
                found = [self._labels(self.find(name), batch) for name in labels]
                seen = [note for each in numbers.values() for note in each.notes()]
                seen += [body.note_on(commented, f"as {COMMENTED_OUT}")] if commented else []
                if condition := self.options.where:
                    count = f"{filtered:,}" if filtered else "none"
                    seen.append(f"Left out {count} of the rows by the condition {condition}")
                places = _Places(body, batch.lines)
                limits = {each.name: each.sides for each in numbers.values() if each.sides is not None}
                read = [*(values[each.name] for each in converters), *found]
                yield Columns(read, (*notes, *seen), places, limits, batch.met)

    def chosen(self, columns: Sequence[int], floats: Sequence[int] = (), *, checked: bool = True) -> Iterator[Batch]:
        """The rows that meet the condition, if there is one. Those that do not are listed only if not `checked`."""
        condition = self.options.where
        keys = {name: matching_names(name, list(self._keys)) for name in (columns_in(condition) if condition else ())}
        own = {name: self.find(name) for name in keys if not keys[name] or matching_names(name, self._names)}
        odd = {name: self._first_id(own[name]) for name in own if self.has_values(own[name])}
        numeric = [name for name in odd if odd[name] is None and self._columns[own[name]] not in self.body.dated]
        converters = dict(zip(numeric, self.converters([own[name] for name in numeric]), strict=True)) if own else {}
        truths = [name for name in own if are_truths(self._head_of(own[name]))]
        extra = [self._columns[name] for name in own.values()]
        wanted = list(dict.fromkeys([*columns, *extra])) or [0]
        for batch in self.body.batches(wanted, [column for column in floats if column not in extra], checked=checked):
            if not condition:
                yield batch
                continue
            values = {name: self._labels(own[name], batch) for name in own if name not in converters}
            values |= {name: as_truths(values[name]) for name in truths}
            values |= {name: self._typed(converter, batch) for name, converter in converters.items()}
            for name in keys.keys() - own.keys():
                key = pl.repeat(self._keys[keys[name][0]], len(batch.frame), dtype=pl.String, eager=True)
                values[name] = key.cast(pl.Int64) if key.str.contains("^(0|[1-9][0-9]{0,15})$").all() else key
            met = rows_where(condition, values, odd)
            yield replace(batch.keeping(met, None if checked else "not chosen by the condition"), met=met)

    def _head_of(self, name: str) -> list[str]:
        cells = (cell for row in self.body.head for cell in cells_at(row, [self._columns[name]]))
        return [cell for cell in cells if cell not in self.options.na]

    def _first_id(self, name: str) -> str | None:
        """An id such as 007 or 12b makes a column of numbers one of text."""
        cells = self._head_of(name)
        return next((c for c in cells if kind_of(c) in (Kind.WORD, Kind.MISTYPED) or re.fullmatch("0[0-9]+", c)), None)

    def _typed(self, converter: Converter, batch: Batch) -> pl.Series:
        values = pl.Series(self._convert(converter, batch), nan_to_null=True)
        if converter.form not in ("dates", "times"):
            return values
        moments = (values * 86_400_000).round().cast(pl.Int64).cast(pl.Datetime("ms"))
        return moments if converter.form == "dates" else moments.dt.time()

    def _labels(self, name: str, batch: Batch) -> pl.Series:
        labels = batch.frame[str(self._columns[name])].alias(name)
        if labels.dtype != pl.String:
            return labels
        if self.is_text:
            if not labels.str.len_bytes().equals(labels.str.len_chars()):  # Some are not ASCII.
                for index in labels.str.contains("\ufffd", literal=True).arg_true().head(1):
                    raise ObliqError(
                        f"{self._cell(name, batch, index)}: {quoted(labels[index])} is garbled. {ENCODING_WAY_OUT}"
                    )
                # Labels that look the same are the same.
                labels = (
                    labels.str.normalize("NFC").str.replace_all(r"\p{Zs}", " ").str.replace_all("[\u200b\ufeff]", "")
                )
            labels = labels.str.strip_chars().replace("", None)
        return labels.replace(list(self.options.na), None) if self.options.na else labels

    def _convert(self, converter: Converter, batch: Batch, omitted: Mask | None = None) -> Floats:
        cells = batch.frame[str(self._columns[converter.name])]
        try:
            return converter(cells, lambda index: self._cell(converter.name, batch, index), omitted)
        except BadCell as bad:
            cell = quoted(str(cells[bad.index]).strip())
            raise ObliqError(f"{self._cell(converter.name, batch, bad.index)}: {cell} {bad.reason}") from None

    def _cell(self, name: str, batch: Batch, index: int) -> str:
        return f"In {self.body.source.name}, {self.body.place(batch.lines[index])}, column {name!r}"


@contextmanager
def _explained(source: Source) -> Iterator[None]:
    try:
        yield
    except POLARS_ERRORS as error:
        raise source.refusal(f"{str(error).splitlines()[0]:.200}. Save it again as CSV, xlsx or Parquet.") from None
    except OSError as error:
        raise source.refusal(f"{error.strerror or error}. Check that it is still there.") from None


def open_file(
    given: Readable,
    options: Options,
    member: Member | None = None,
    search: Callable[[Body], FoundSummaries] = find_summaries,
) -> SingleFile:
    source = Source(given, member.name if member else None, options.sheet)
    if source.is_from_archive:
        options = replace(options, sheet=None)
    with _explained(source):
        body = _body_of(source, options)
        search(body).apply_to(body)
    if member and member.share and isinstance(body, Typed):
        body.rows = body.rows[member.share.start : member.share.stop]
    if options.reason:
        body = WithReasons(body, is_whole=not (member and member.share))
    return SingleFile(body, member.keys if member else {})


def _body_of(source: Source, options: Options) -> Body:
    if source.is_workbook:
        from obliq.io.workbook import Sheet

        return Sheet(source, options)
    format = None if options.separator or options.header else astro_format(source.start)
    if options.sheet is not None and format not in ("fits", "votable"):
        raise source.refusal("it is not a workbook, so it has no sheets. Leave out `sheet`.")
    if is_parquet(source.start):
        return Typed(source, options, scan_parquet(source.path), {})
    return open_astro(source, options, format) if format else Delimited(source, options)
