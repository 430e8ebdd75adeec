"""Text with separators: Python looks at its two ends, and Polars reads what lies between."""

import codecs
import csv
import io
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import accumulate, islice

import polars as pl

from obliq.errors import ObliqError
from obliq.io.blocks import BLOCK_BYTES, OpenQuote, as_block, map_ahead, next_block, reader, records, widest_row
from obliq.io.body import Records
from obliq.io.cells import VALUES, Kind, Row, kind_of
from obliq.io.footer import label_of
from obliq.io.grid import Grid
from obliq.io.layout import HEAD_ROWS, MOST_COLUMNS, kinds_at
from obliq.io.source import LONGEST_LINE, Source
from obliq.io.spaced import Spacing, split_at_spaces

_SEPARATORS = "\t;,| "
_TAIL_BYTES = 1 << 16
_TAIL_ROWS = 200
_MOST_SPARE = 16


class Delimited(Grid):
    def __init__(self, source: Source, encoding: str | None) -> None:
        self.source = source
        source.to_utf8(encoding)
        first, last = self._ends()
        self.separator = _find_separator(_decoded(first))
        misfits: Sequence[int] = ()
        if self.separator == " ":
            misfits = self._rewrite_with_tabs(_decoded(first))
            first, last = self._ends()
        head, tail = list(self._rows(_decoded(first), strict=not last)), list(self._rows(_decoded(last)))
        self._head_lines, rows = [line for line, _ in head], [row for _, row in head]
        self.find_table(rows)
        self._skipped_lines = [*self._head_lines, len(first)][min(self.layout.start, len(head))]
        self._start = sum(map(len, first[: self._skipped_lines])) or 3 * first[0].startswith(codecs.BOM_UTF8)
        sizes_below = [*accumulate(map(len, reversed(last or first)), initial=0)][::-1]
        size = os.path.getsize(source.path)
        self._ends_above = [size, *(size - sizes_below[line] for line, _ in reversed(tail or head))]
        """Where the text ends without its last 0, 1, 2, … rows."""
        sample = [*first[self._skipped_lines :], *last]
        self._rows_per_byte = len(sample) / max(1, sum(map(len, sample)))
        lengths = Counter(len(row) for row in rows[self.layout.start :] if row)
        self._usual_cells = max(len(self.names), *(length for length, _ in lengths.most_common(1)), 0)
        kinds = [kinds_at(row, [len(self.names) - 1])[0] for row in rows[self.layout.start :] if row]
        self._ends_in_numbers = 2 * kinds.count(Kind.NUMBER) > len(kinds)
        self.find_end(rows, [row for _, row in tail])
        self._refuse_misfits(misfits)

    @property
    def estimated_rows(self) -> int:
        return round(max(0, self._ends_above[self.footer_rows] - self._start) * self._rows_per_byte)

    def _ends(self) -> tuple[list[bytes], list[bytes]]:
        """The first and the last lines. Those of a short file are all among the first."""
        with open(self.source.path, "rb") as file:
            first = list(islice(file.readlines(2 * LONGEST_LINE), HEAD_ROWS + _TAIL_ROWS))
            size = file.seek(0, os.SEEK_END)
            if sum(map(len, first)) == size:
                return first, []
            file.seek(max(0, size - max(_TAIL_BYTES, 20 * len(first[-1]))))
            last = file.readlines()[1:][-_TAIL_ROWS:]
        while sum(line.count(b'"') for line in last) % 2 and b'"' in b"".join(last[:5]):  # Starts inside a cell.
            last.pop(0)
        return first[:HEAD_ROWS], last

    def _rows(self, lines: Iterable[str], *, strict: bool = False) -> Iterator[tuple[int, Row]]:
        try:
            yield from records(lines, self.separator, strict=strict)
        except OpenQuote as quote:
            raise self._open_quote(quote.line) from None

    def _open_quote(self, line: int) -> ObliqError:
        return self.source.refusal(
            f"line {line + 1} has a quoted cell that does not end, a stray carriage return, or a cell past the limit "
            f'of {csv.field_size_limit():,} characters. Close or remove the quotation mark ("), or save the file '
            "again from a spreadsheet."
        )

    def _rewrite_with_tabs(self, head: Sequence[str]) -> Sequence[int]:
        """Every row stays in the line that it was in. Returns the lines whose cells could not be placed."""
        spacing = Spacing(head)
        with self.source.lines() as file, self.source.rewritten("w", encoding="utf-8", newline="") as copy:
            csv.writer(copy, delimiter="\t", lineterminator="\n").writerows(spacing.rows(file))
        self.separator = "\t"
        return spacing.misfits

    def _refuse_misfits(self, lines: Sequence[int]) -> None:
        inside = (
            line for line in lines if line >= self._skipped_lines and line - self._skipped_lines not in self._within
        )
        line = next(inside, None)
        if line is not None and line < self.source.lines_before(self._ends_above[self.footer_rows]):
            raise self.source.refusal(
                f"line {line + 1} has fewer cells than the table has columns, and its spaces do not show which are "
                "empty. Write NA in each empty cell, or save the table with commas or tabs."
            )

    def _blocks(self, end: int) -> Iterator[bytes]:
        with open(self.source.path, "rb") as file:
            file.seek(self._start)
            while (start := file.tell()) < end:
                try:
                    yield next_block(file, end, self.separator, len(self.names))
                except OpenQuote as quote:
                    raise self._open_quote(self.source.lines_before(start) + quote.line) from None
                if file.tell() == start:
                    raise self.source.refusal("it has become shorter since it was opened. Read it again.")

    def _records(self, columns: Sequence[int], floats: Sequence[int], footer_rows: int) -> Iterator[Records]:
        parse, end = partial(self._parse, columns, list(floats)), self._ends_above[footer_rows]
        return (map if end - self._start <= BLOCK_BYTES else map_ahead)(parse, self._blocks(end))

    def _parse(self, columns: Sequence[int], floats: list[int], block: bytes) -> Records:
        width = len(self.names)
        # Polars refuses a wide row by itself, but only if it reads every column.
        cells = width if floats and len(columns) == width else widest_row(block, self.separator, width)
        if cells > width + _MOST_SPARE:  # Some spreadsheets pad every row to 16,384 cells.
            rows = ([*row[:width], *filter(None, [label_of(row[width:])])] for row in self._rows_of(block))
            block, cells = as_block(rows, self.separator), width + 1
        wanted = [*map(str, columns), *map(str, range(width, cells))]
        tried = tuple(floats)
        try:
            frame = self._scan(block, cells, tried).select(wanted).collect()
        except (pl.exceptions.ComputeError, pl.exceptions.SchemaError):
            if not tried:
                raise
            floats.clear()  # The later blocks are likely to have odd cells too.
            return self._parse(columns, floats, block)
        found = self.sift(frame, self._scan(block, cells))
        if cells > self._usual_cells and self.separator == "," and not self._ends_in_numbers:
            return replace(found, too_wide=found.too_wide or self._split_number(block))
        return found

    def _rows_of(self, block: bytes) -> Iterator[Row]:
        return (row for _, row in self._rows(io.StringIO(block[1:].decode(errors="replace"), newline="\n")))

    def _split_number(self, block: bytes) -> tuple[int, str] | None:
        """A comma in a number can push the row into a last column that is empty, such as one for remarks."""
        for index, row in enumerate(self._rows_of(block)):
            if len(row) > self._usual_cells and kind_of(cell := row[len(self.names) - 1]) is Kind.NUMBER:
                return index, cell
        return None

    def _scan(self, block: bytes, width: int, floats: Sequence[int] = ()) -> pl.LazyFrame:
        return pl.scan_csv(
            block,
            has_header=False,
            separator=self.separator,
            skip_lines=1,
            schema={str(column): pl.Float64 if column in floats else pl.String for column in range(width)},
            encoding="utf8-lossy",
            missing_columns="insert",
            raise_if_empty=False,
        )

    def place(self, row: int) -> str:
        if row < len(self._head_lines):
            return f"line {self._head_lines[row] + 1}"
        if not self._has_quotes:
            return f"line {row + 1}"
        with self.source.lines() as file:  # A quoted cell may span lines.
            return f"line {next(islice(self._rows(file), row, None), (row,))[0] + 1}"

    @cached_property
    def _has_quotes(self) -> bool:
        with open(self.source.path, "rb") as file:
            return any(b'"' in block for block in iter(partial(file.read, BLOCK_BYTES), b""))


def _decoded(lines: Sequence[bytes]) -> list[str]:
    return [line.decode(errors="replace").removeprefix("\ufeff") for line in lines]


def _find_separator(lines: Sequence[str]) -> str:
    """The one that leaves the most text in cells that read as values."""
    if declared := re.fullmatch(r'"?sep=([\t;,|])"?\s*', lines[0] if lines else ""):
        return declared[1]
    sample = [line[: 2 * MOST_COLUMNS] for line in lines[:: len(lines) // 100 + 1]]

    def score(separator: str) -> tuple[float, int]:
        holding = [line.replace("\r", "") for line in sample if separator in line]
        split = ([split_at_spaces(line)] if separator == " " else reader([line], separator) for line in holding)
        rows = [row for found in split for row in found if len(row) > 1]
        values = [cell.strip() for row in rows for cell in row[:50] if kind_of(cell) in VALUES]
        length = sum(len(cell) for cell in values if separator != " " or not cell.endswith(","))
        return (length / 2, 0) if separator == " " else (length, len(rows))

    scores = {separator: score(separator) for separator in _SEPARATORS}
    best = max(_SEPARATORS, key=scores.__getitem__)
    if best == " ":  # Numbers in a sentence do not count against a separator that most lines have.
        rival = max(_SEPARATORS[:-1], key=scores.__getitem__)
        if scores[rival][0] and scores[rival][1] >= len(sample):
            return rival
    return best if any(scores[best]) else ","
