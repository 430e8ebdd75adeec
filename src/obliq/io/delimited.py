"""Text with separators: Python looks at its two ends, and Polars reads what lies between."""

import codecs
import csv
import io
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import groupby

import numpy as np
import polars as pl

from obliq.errors import ObliqError
from obliq.io.blocks import BLOCK_BYTES, Block, OpenQuote, Record, as_block, map_ahead, next_block, records
from obliq.io.body import COMMENT, COMMENTED_OUT, HEAD_ROWS, TAIL_ROWS, Batch
from obliq.io.cells import Kind, Row, filled_width, kind_of, label_of, shape_of
from obliq.io.dialect import find_dialect, holds_a_point
from obliq.io.grid import Grid, is_in_head, with_commented_header
from obliq.io.options import NO_END, Options
from obliq.io.punctuation import widest_row
from obliq.io.source import LONGEST_LINE, Source
from obliq.io.spaced import Spacing

_TAIL_BYTES = 1 << 16
_MOST_SPARE = 16


class Delimited(Grid):
    def __init__(self, source: Source, options: Options) -> None:
        super().__init__(source, options)
        source.to_utf8(options.encoding)
        first, last = self._read_ends()
        self._dialect = find_dialect(list(first.values()), options, source)
        self.separator_as_given = self._dialect.separator
        misfits: dict[int, str] = {}
        if self._dialect.separator == " ":
            misfits = self._rewrite_with_tabs(first)
            first, last = self._read_ends()
        self.separator = self._dialect.separator
        found = self._numbered(first, strict=not last)
        comments = {line: self._uncommented(text) for line, _, text in found if text}
        self.find_table(head := with_commented_header([(line, row) for line, row, _ in found], comments, options))
        above = {line: row for line, row in comments.items() if line < self.first_line and line != self.header_line}
        self.left_out |= {line: self._kind_of_comment(row) for line, row in above.items()}
        self._start = source.offset_of(self.first_line) or 3 * source.starts_with(codecs.BOM_UTF8)
        sample = [text for line, text in first.items() if line >= self.first_line] + last
        self._rows_per_byte = len(sample) / max(1, sum(map(len, sample)))
        rows = [row for line, row in head if row and line >= self.first_line]
        self._usual_cells = max([len(self.names), *(length for length, _ in Counter(map(len, rows)).most_common(1))])
        kinds = shape_of([row[len(self.names) - 1] if len(row) >= len(self.names) else "" for row in rows])
        self._ends_in_numbers = 2 * kinds.count(Kind.NUMBER) > len(kinds)
        self.find_end(head, [(line - len(last), row) for line, row, _ in self._records(last, 0)])
        self._misfits = {line: misfits[line] for line in misfits if line >= self.first_line and line in options.rows}

    @property
    def estimated_rows(self) -> int:
        return round(max(0, self._end - self._start) * self._rows_per_byte)

    def place(self, line: int) -> str:
        return f"line {line}"

    def _line(self, line: int) -> int:
        return line if line > 0 else self._last_line + 1 + line

    @cached_property
    def _last_line(self) -> int:
        return self.source.lines_before(self._end - 1) + 1

    def _read_ends(self) -> tuple[dict[int, str], list[str]]:
        """The first lines by number, and the last. Those of a short file are all among the first."""
        stop, first, size, rows = self.options.rows.stop, {}, 0, 0
        self._end = os.path.getsize(self.source.path) if stop == NO_END else self.source.offset_of(stop)
        with open(self.source.path, "rb") as file:
            for number, line in zip(range(1, stop), file, strict=False):
                if is_in_head(number, self.options):
                    first[number] = line.decode(errors="replace").removeprefix("\ufeff")
                    size, rows = size + len(line), rows + (not line.startswith(b"#") or line[1:2].isalnum())
                    if rows > HEAD_ROWS or size > 2 * LONGEST_LINE:
                        break
            if (start := file.tell()) >= self._end:
                return first, []
            reach = file.seek(max(0, min(start, self._end - 1) - 1, self._end - max(_TAIL_BYTES, 20 * len(line))))
            last = io.BytesIO(file.read(self._end - reach)).readlines()[1:][-TAIL_ROWS:]
        while sum(line.count(b'"') for line in last) % 2 and b'"' in b"".join(last[:5]):  # It starts inside a cell.
            last.pop(0)
        return first, [line.decode(errors="replace") for line in last]

    def _numbered(self, lines: dict[int, str], strict: bool) -> list[Record]:
        """Each run of consecutive lines is parsed by itself."""
        runs = ([line for _, line in run] for _, run in groupby(enumerate(lines), lambda pair: pair[1] - pair[0]))
        return [record for run in runs for record in self._records(map(lines.__getitem__, run), run[0], strict)]

    def _records(self, lines: Iterable[str], first_line: int, strict: bool = False) -> list[Record]:
        try:
            return list(records(lines, self._dialect, strict=strict, start=first_line))
        except OpenQuote as quote:
            raise self._open_quote(quote.line) from None

    def _open_quote(self, line: int) -> ObliqError:
        return self.source.refusal(
            f"line {line} has a quoted cell that does not end, a stray carriage return, or a cell past the limit "
            f'of {csv.field_size_limit():,} characters. Close or remove the quotation mark ("), or take it as an '
            "ordinary character with `keep_all=True`."
        )

    def _uncommented(self, text: str) -> Row:
        return self._dialect.split(text.strip(" \r\n").lstrip(self._dialect.comment)[: csv.field_size_limit()])

    def _kind_of_comment(self, row: Row) -> str:
        return COMMENTED_OUT if holds_a_point(row) and filled_width(row) <= len(self.names) + 1 else COMMENT

    def _rewrite_with_tabs(self, head: dict[int, str]) -> dict[int, str]:
        """Every row stays in the line that it was in. Returns the lines whose cells could not be placed."""
        spacing = Spacing(head, self._dialect, self.options)
        with self.source.lines() as file, self.source.rewritten("w", encoding="utf-8", newline="") as copy:
            copy.writelines(spacing.with_tabs(file))
        self._dialect = self._dialect._replace(separator="\t")
        return spacing.misfits

    def _blocks(self) -> Iterator[Block]:
        with open(self.source.path, "rb") as file:
            file.seek(self._start)
            while (start := file.tell()) < self._end:
                try:
                    yield next_block(file, self._end, self._dialect, len(self.names))
                except OpenQuote as quote:
                    raise self._open_quote(self.source.lines_before(start) + quote.line + 1) from None
                if file.tell() == start:
                    raise self.source.refusal("it has become shorter since it was opened. Read it again.")

    def batches(self, columns: Sequence[int], numbers: Sequence[int] = (), *, checked: bool = True) -> Iterator[Batch]:
        if checked and not self.options.keep_all:
            for line in (line for line in self._misfits if line not in self.left_out):
                raise self.source.refusal(f"line {line} {self._misfits[line]}")
        return super().batches(columns, numbers, checked=checked)

    def _batches(self, columns: Sequence[int], numbers: Sequence[int]) -> Iterator[Batch]:
        parse, first = partial(self._parse, columns, list(numbers)), self.first_line
        for batch, n_lines in (map if self._end - self._start <= BLOCK_BYTES else map_ahead)(parse, self._blocks()):
            lines = range(first, first + n_lines) if isinstance(batch.lines, range) else first + batch.lines
            yield Batch(batch.frame, lines, {first + line: reason for line, reason in batch.left_out.items()})
            first += n_lines

    def _parse(self, columns: Sequence[int], floats: list[int], block: Block) -> tuple[Batch, int]:
        """Its rows, with their lines counted from 0, and how many lines it has."""
        width, text = len(self.names), block.text
        # Polars refuses a wide row by itself, but only if it reads every column.
        cells = width if floats and len(columns) == width else max(widest_row(text, self.separator), width)
        if cells > width + _MOST_SPARE:  # Some spreadsheets pad every row to 16,384 cells.
            rows = ([*row[:width], *filter(None, [label_of(row[width:])])] for row in self._rows_of(text))
            text, cells = as_block(rows, self.separator), width + 1
        tried = tuple(floats)
        try:
            frame = self._scan(text, cells, tried).select(*map(str, columns), *map(str, range(width, cells))).collect()
        except (pl.exceptions.ComputeError, pl.exceptions.SchemaError):
            if not tried:
                raise
            floats.clear()  # The later blocks are likely to have odd cells too.
            return self._parse(columns, floats, block)
        if cells > self._usual_cells and self.separator == "," and not self._ends_in_numbers:
            frame = frame.with_columns(pl.Series(str(cells), map(self._split_number, self._rows_of(text)), pl.String))
        comments = {line: self._kind_of_comment(self._uncommented(text)) for line, text in block.comments.items()}
        lines = range(len(frame)) if block.lines is None else np.array(block.lines[:-1], np.int64)
        batch = self.sift(Batch(frame, lines, comments), self._scan(text, cells))
        return batch, len(frame) if block.lines is None else block.lines[-1]

    def _rows_of(self, text: bytes) -> Iterator[Row]:
        return csv.reader(io.StringIO(text[1:].decode(errors="replace"), newline="\n"), delimiter=self.separator)

    def _split_number(self, row: Row) -> str | None:
        """A comma in a number can push the row into a last column that is empty, such as one for remarks."""
        is_pushed = len(row) > self._usual_cells and kind_of(row[len(self.names) - 1]) is Kind.NUMBER
        return row[len(self.names) - 1] if is_pushed else None

    def _scan(self, text: bytes, width: int, floats: Sequence[int] = ()) -> pl.LazyFrame:
        return pl.scan_csv(
            text,
            has_header=False,
            separator=self.separator,
            skip_lines=1,
            schema={str(column): pl.Float64 if column in floats else pl.String for column in range(width)},
            encoding="utf8-lossy",
            missing_columns="insert",
            raise_if_empty=False,
        )
