"""Cells laid out by a person or an instrument, with titles above the table and remarks under it."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from obliq.io.body import BLANK, EXTRA, HEAD_ROWS, Batch, Body
from obliq.io.cells import Kind, Row, count_values, filled_width, kinds_at, label_of, numeric_columns, quoted, shape_of
from obliq.io.labels import summary_word
from obliq.io.layout import Doubt, Layout, find_layout
from obliq.io.options import Options

Lines = Sequence[tuple[int, Row]]


def is_in_head(line: int, options: Options) -> bool:
    """The header is at the top of the file or above the first row that is wanted, so what lies between is passed."""
    start = options.header if isinstance(options.header, int) else 1
    return start <= line < start + HEAD_ROWS // 4 or line >= max(start, options.rows.start - HEAD_ROWS // 4)


def layout_of(head: Lines, options: Options) -> Layout:
    lines, header = [line for line, _ in head], options.header
    rows = [row for _, row in head]
    if options.na:  # A mark that is also a column's name stays a name in the header.
        top = next((at for at, row in enumerate(rows) if count_values(shape_of(row))), 0)
        rows[top:] = [_with_missing(row, options) for row in rows[top:]]
    given = bisect_left(lines, header) if isinstance(header, int) else header
    return find_layout(rows, bisect_left(lines, options.rows.start), given)


def with_commented_header(head: Lines, comments: Mapping[int, Row], options: Options) -> Lines:
    """If the table has no other header, a comment above it with a word for each column is one, as in "# x y"."""
    if options.header is not None or not comments:
        return [(line, comments.get(line, row) if line == options.header else row) for line, row in head]
    try:
        layout = layout_of(head, options)
    except Doubt:
        layout = layout_of(head, replace(options, header="none"))
    if layout.header is not None or not layout.numeric:
        return head
    width = len(layout.names)
    named = {
        line: row
        for line, row in comments.items()
        if line < head[layout.start][0]
        and filled_width(row) == width
        and kinds_at(row, layout.numeric).count(Kind.WORD)
        if not count_values(kinds_at(row, layout.numeric))
    }
    lines = [line for line in named if line > max(named) - 3]  # Units may follow the names.
    return [(line, named[line] if line in lines else row) for line, row in head]


class Grid(Body):
    first_line: int
    """Of the data."""

    def find_table(self, head: Lines) -> None:
        self.refuse_many_columns(max((filled_width(row) for _, row in head), default=0))
        try:
            layout = layout_of(head, self.options)
        except Doubt as doubt:
            line, row = head[doubt.index]
            reason = doubt.reason.format(line=line, next=line + 1)
            raise self.source.refusal(f"{self.place(line)}, {_shown(row)}, {reason}") from None
        if not layout.names:
            raise self.source.refusal("it is empty where the table should be. Check the file, `header` and `rows`.")
        self.names, self.other_names, self._numeric = layout.names, layout.other_names, layout.numeric
        self.header_line = None if layout.header is None else head[layout.header][0]
        self.first_line = max(head[layout.start - 1][0] + 1 if layout.start else 1, self.options.rows.start)
        for index, (line, row) in enumerate(head[: layout.start]):
            if index != layout.header and line >= self.options.rows.start:
                reason = "part of the header" if index >= min(layout.header_rows, default=layout.start) else "a title"
                self.left_out[line] = reason if filled_width(row) else BLANK
        if layout.header is None and self.options.header is None:
            start = self.place(self.first_line)
            self.notes += (f"There is no header, so the data start in {start} and the columns are numbered.",)
        for index, meaning in layout.readings:
            self.notes += (f"Took {self.place(head[index][0])}, {_shown(head[index][1])}, for {meaning}.",)

    def find_end(self, head: Lines, tail: Lines) -> None:
        """`tail` is empty if `head` is everything."""
        self._ends = [*((line, row) for line, row in head if line >= self.first_line), *tail]
        remarks = _remarks(tail or self._ends, self._numeric, len(self.names))
        self.leave_out({self._line(line): label_of(row) for line, row in remarks}, "as a remark under the table")
        points = [_with_missing(row, self.options) for row in self.head]
        self.numeric = [column for column in numeric_columns(points) if column < len(self.names)]
        self.written = range(len(self.names))

    def sift(self, batch: Batch, texts: pl.LazyFrame) -> Batch:
        """Without blank rows. `batch` has any columns beyond the header too, and `texts` has all the others."""
        frame, cells = batch.frame, pl.all().str.strip_chars().replace("", None)
        if spare := [name for name in frame.columns if int(name) >= len(self.names)]:
            frame = frame.drop(spare).with_columns(frame.select(spare).select(pl.coalesce(cells).alias(EXTRA)))
            batch = replace(batch, frame=frame)
        if not _has_empty_row(frame):  # Looking at every column is slow, so it waits for this sign.
            return batch
        is_filled = texts.select(pl.any_horizontal(cells.is_not_null())).collect().to_series()
        return batch.keeping(is_filled.to_numpy(), BLANK)


def _remarks(rows: Lines, numeric: Sequence[int], width: int) -> Lines:
    """The last rows that hold no value, bar those that follow the points and are laid out as points are."""

    def is_valueless(row: Row) -> bool:
        kinds = kinds_at(row, numeric)
        return not count_values(kinds) and (Kind.MISSING not in kinds or label_of(row).startswith("---"))

    def is_bad_point(row: Row) -> bool:
        label, filled = label_of(row), sum(bool(cell.strip()) for cell in row)
        if not filled or len(row) < width or label.endswith(":") or label.startswith("---") or summary_word(label):
            return False
        return Kind.WORD not in kinds_at(row, numeric) or filled > 1

    end = len(rows)
    while numeric and end and is_valueless(rows[end - 1][1]):
        end -= 1
    while end < len(rows) and is_bad_point(rows[end][1]):
        end += 1
    return [(line, row) for line, row in rows[end:] if filled_width(row)]


def _with_missing(row: Row, options: Options) -> Row:
    return ["NA" if cell.strip() in options.na else cell for cell in row] if options.na else row


def _shown(row: Row) -> str:
    return quoted(", ".join(cell.strip() for cell in row if cell.strip()))


def _has_empty_row(frame: pl.DataFrame) -> bool:
    if any(cells.dtype != pl.String and not cells.has_nulls() for cells in frame):
        return False
    empty = (
        pl.col(name).str.strip_chars_start().fill_null("") == "" if kind == pl.String else pl.col(name).is_null()
        for name, kind in frame.schema.items()
    )
    return bool(frame.select(pl.all_horizontal(empty).any()).item())
