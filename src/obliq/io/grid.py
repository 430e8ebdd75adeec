"""Cells laid out by a person or an instrument, with titles above the table and totals under it."""

import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence

import polars as pl

from obliq.errors import ObliqError
from obliq.io.body import Body, Records
from obliq.io.cells import Row, quoted, whole
from obliq.io.footer import label_of, table_end
from obliq.io.header import DoubtfulHeader
from obliq.io.labels import SUMMARY, is_summary, may_be_category, words_of
from obliq.io.layout import filled_width, find_layout, numeric_columns

_LABEL_COLUMNS = 10


class Grid(Body):
    _verdicts: Mapping[tuple[int, str], bool] = {}
    """Whether a word in a column marks a summary."""

    @abstractmethod
    def place(self, row: int) -> str:
        """Of a row counted from the top of the file."""

    def locate(self, record: int) -> str:
        return self.place(self.layout.start + record)

    def find_table(self, head: Sequence[Row]) -> None:
        self.refuse_many_columns(max(map(filled_width, head), default=0))
        try:
            self.layout = layout = find_layout(head)
        except DoubtfulHeader as doubt:
            raise self.source.refusal(
                f"{self.place(doubt.index)}, {_shown(head[doubt.index])}, is far from the rows under it, so it may be "
                "their header or a point. Give the columns names that have letters, in a row at the top."
            ) from None
        if not layout.names:
            raise self.source.refusal("it is empty. Give a table with a column for x and one for y.")
        self.names, self.other_names = layout.names, layout.other_names
        if layout.header is None:
            self.notes += (f"There is no header, so the data start in {self.locate(0)} and the columns are numbered.",)
        for index, meaning in layout.doubts:
            self.notes += (f"Took {self.place(index)}, {_shown(head[index])}, for {meaning} and not for a point.",)

    def find_end(self, head: Sequence[Row], tail: Sequence[Row]) -> None:
        """`tail` is empty if `head` is everything."""
        rows, numeric = [*head[self.layout.start :], *tail], self.layout.numeric
        summaries = self.find_summaries(rows, numeric, len(tail))
        end = max(table_end(rows, numeric, len(self.names), summaries.found), len(rows) - len(tail) if tail else 0)
        self.leave_out(rows, end, len(tail), summaries)
        self._verdicts = summaries.verdicts
        self.head = [row for index, row in enumerate(rows[:end]) if index not in summaries.found]
        self.numeric = [column for column in numeric_columns(self.head) if column < len(self.names)]
        for record, row in enumerate(rows[: min(end, len(rows) - len(tail))]):
            if filled_width(row) > len(self.names):
                raise wide_row(self, record, label_of(row[len(self.names) :]))

    def sift(self, frame: pl.DataFrame, texts: pl.LazyFrame) -> Records:
        """`frame` has the wanted columns and any beyond the header. `texts` has every column of the same rows."""
        too_wide = None
        if spare := [name for name in frame.columns if int(name) >= len(self.names)]:
            extra = frame.select(pl.coalesce(pl.col(spare).str.strip_chars().replace("", None))).to_series()
            too_wide = next(((index, extra[index]) for index in extra.is_not_null().arg_true()), None)
            frame = frame.drop(spare)
        # Looking at every column is slow, so it waits for a sign that some row is no point.
        left_out = self._blank_rows(texts) if _has_empty_row(frame) else {}
        left_out |= self._summary_rows(texts) if any(self._verdicts.values()) else {}
        return Records(frame, left_out, too_wide)

    def _blank_rows(self, texts: pl.LazyFrame) -> dict[int, str]:
        is_blank = pl.all_horizontal(_cell(column) == "" for column in range(len(self.names)))
        return dict.fromkeys(texts.select(is_blank.arg_true()).collect().to_series(), "")

    def _summary_rows(self, texts: pl.LazyFrame) -> dict[int, str]:
        """By the words that the two ends of the file have shown to mark one, and by those that always do."""
        worded = sorted(set(range(len(self.names))) - set(self.layout.numeric))[:_LABEL_COLUMNS]
        columns = sorted({0, *worded, *(at for at, _ in self._verdicts if at < len(self.names))})
        marked = []
        for column in columns:
            cell, judged = _cell(column), {word: mark for (at, word), mark in self._verdicts.items() if at == column}
            marks = [word for word, mark in judged.items() if mark]
            marked.append(cell.is_in(marks) | (cell.str.contains(whole(SUMMARY)) & ~cell.is_in(list(judged))))
        rows = texts.with_row_index().filter(pl.any_horizontal(marked)).select("index", *map(_cell, columns)).collect()
        labels = {index: self._summary_label(columns, cells) for index, *cells in rows.iter_rows()}
        # Two rows running with one label are of a category, such as "average".
        repeated = {label for index, label in labels.items() if labels.get(index + 1) == label}
        known = {word for (_, word), verdict in self._verdicts.items() if verdict}
        categories = set(filter(may_be_category, repeated - known))
        return {index: label for index, label in labels.items() if label and label not in categories}

    def _summary_label(self, columns: Sequence[int], cells: Row) -> str:
        words = [(columns[at], word) for at, word in words_of(cells)]
        marks = [word for word in words if self._verdicts.get(word, word == words[0] and is_summary(word[1]))]
        return marks[0][1] if marks else ""


def _cell(column: int) -> pl.Expr:
    return pl.col(str(column)).str.strip_chars().fill_null("")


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


def wide_row(body: Body, record: int, cell: str) -> ObliqError:
    hint = "Remove the cell, or give its column a name."
    if body.separator == "," and re.match(r"\s*-?[0-9]", cell):
        hint = "If a number holds a comma, put it in quotes, or save with semicolons. Otherwise name the column."
    return body.source.refusal(
        f"{body.locate(record)} is wider than the header, which has {len(body.names)} columns: "
        f"the cell {quoted(cell)} is out of place. {hint}"
    )
