"""Where the table starts in the head of a file, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import compress
from typing import Literal

from obliq.io.cells import Kind, Row, Shape, cells_at, count_values, filled_width, kind_of, numeric_in_shapes, shapes_of
from obliq.io.header import is_flag, is_title, is_unit, is_units, may_be_names
from obliq.io.labels import is_like, is_unlike

_MEASURES = (Kind.NUMBER, Kind.DATE, Kind.CLOCK)
_MOST_HEADER_ROWS = 5
_HEADER_OR_POINT = "may be the header or a point. Say which, with `header={line}` or `header='none'`."


class Doubt(Exception):
    """A row can be read in two ways. The reason may name its {line} and the {next}."""

    def __init__(self, index: int, reason: str) -> None:
        self.index, self.reason = index, reason


@dataclass
class Layout:
    names: list[str]
    """As written, and empty where there is none."""
    start: int
    """The first row of data."""
    header: int | None
    numeric: list[int]
    header_rows: Sequence[int] = ()
    other_names: Sequence[list[str]] = ()
    """The other rows of a header that has several. A column goes by its name in any of them."""
    readings: list[tuple[int, str]] = field(default_factory=list)
    """Rows that a user might read otherwise, each with what it was taken for."""


def find_layout(rows: Sequence[Row], first: int = 0, header: int | Literal["none"] | None = None) -> Layout:
    """No point lies above the row `first`."""
    if isinstance(header, int) and header >= len(rows):
        return Layout([], 0, None, [])
    head = _Head(rows, max(first, header + 1) if isinstance(header, int) else first)
    if isinstance(header, int):
        return head.under(header, is_given=True)
    if header == "none":
        return head.without_header(is_given=True)
    found = head.find_header()
    return head.without_header(is_given=False) if found is None else head.under(found, is_given=False)


class _Head:
    def __init__(self, rows: Sequence[Row], first: int) -> None:
        self.rows, self.first = rows, first
        self.shapes = shapes = shapes_of(rows)
        self.numeric = _table_columns(rows[first:], shapes[first:])
        self.kinds = _kinds_in_context(shapes, self.numeric)
        below = list(enumerate(self.kinds))[first:]
        is_point = cache(_is_point)
        self.points = [at for at, kinds in below if is_point(kinds)] or [
            at for at, kinds in below if count_values(kinds)
        ]

    def _labels(self, indexes: Sequence[int]) -> list[str]:
        return [self.rows[index][0] for index in indexes[:50]] if 0 not in self.numeric else []

    def _above(self, index: int) -> int:
        return next((above for above in reversed(range(index)) if filled_width(self.rows[above])), -1)

    def is_wordy(self, index: int) -> bool:
        """Whether it has words where points have numbers. A row labelled S1 above S2 is a point, however bad."""
        row, kinds = self.rows[index], self.kinds[index]
        if index < 0 or Kind.NUMBER in kinds or 2 * kinds.count(Kind.WORD) <= len(kinds):
            return False
        if re.search("[0-9]", row[0]) and is_like(row[0], self._labels(self.points)):
            return False
        cells = cells_at(row, self.numeric)
        may_be_reading = len(set(cells)) < len(cells) or self.is_wordy(self._above(index)) if is_flag(cells) else False
        return is_title(row[0]) or not may_be_reading

    def find_header(self) -> int | None:
        rows, points = self.rows, self.points
        if not points:
            return max(range(len(rows)), key=lambda index: filled_width(rows[index]), default=None)
        top = points[0]
        # Numbers above a row of words may be a preamble, and then the search starts again under those words.
        later = next((index for index in range(top, points[-1]) if self.is_wordy(index)), None)
        if later is not None and self._are_settings([index for index in points if index < later]):
            self.points = [index for index in points if index > later]
            return self.find_header()
        # The nearest row of words is the header, unless it only groups the columns above a row such as "time,10,20".
        header = next(filter(self.is_wordy, reversed(range(top))), None)
        is_titled = is_title(rows[top][0]) and not is_like(rows[top][0], (rows[index][0] for index in points[1:]))
        if header is not None:
            spans_columns = len(set(cells_at(rows[header], self.numeric))) < len(self.numeric)
            return top if is_titled and spans_columns and not rows[header][0].strip() else header
        # With no row of words, the header may still have numbers among its names.
        above = self._above(top)
        if above >= 0 and filled_width(rows[above]) >= 2 and self._names_with_values(above):
            return above
        if is_titled and len(points) > 2:
            return top
        if may_be_names(rows[top], [rows[index] for index in points[1:]], self.numeric):
            raise Doubt(top, _HEADER_OR_POINT)
        return None

    def _are_settings(self, upper: Sequence[int]) -> bool:
        """Whether rows of numbers above a header are lines such as "Range,0,100", and so cannot be points."""
        lower = self.points[len(upper) :]
        widths, labels = {filled_width(self.rows[index]) for index in lower}, self._labels(lower)
        is_a_table = len(upper) > 1 and self.is_wordy(self._above(upper[0]))
        return not is_a_table and all(
            not is_like(self.rows[index][0], labels)
            and (filled_width(self.rows[index]) < min(widths) - 1 or is_unlike(self.rows[index][0], labels))
            for index in upper
        )

    def _names_with_values(self, index: int) -> bool:
        """For a row such as "time,10,20" or "site,<5,>10"."""
        row, kinds = self.rows[index], self.kinds[index]
        if is_title(row[0]):
            return True
        words = [cell for cell in cells_at(row, self.numeric) if kind_of(cell) is not Kind.NUMBER]
        if Kind.WORD not in kinds or is_flag(words) or is_like(row[0], self._labels(self.points)):
            return False
        if kinds.count(Kind.NUMBER) >= max(2, len(words)):
            raise Doubt(index, _HEADER_OR_POINT)
        return True

    def _header_rows(self, header: int, is_given: bool) -> tuple[int, list[int], int]:
        """The row with the names, all the rows of the header, and the first row under them."""
        rows, lines, start = self.rows, [header], header + 1
        while not is_given and self.is_wordy(above := self._above(lines[0])) and len(lines) < _MOST_HEADER_ROWS:
            if above < lines[0] - 1 and rows[above][0].rstrip().endswith(":"):  # Such as "Operator:", set apart.
                break
            lines.insert(0, above)
        for above in reversed(lines[:-1]):
            if not self.is_wordy(header) or not is_units(rows[header], rows[above], self.numeric):
                break
            header = above
        while start < len(rows) and (_is_rule(rows[start]) or self._is_under_header(start)):
            if not _is_rule(rows[start]):
                lines.append(start)
            start += 1
        return header, lines, max(start, self.first)

    def under(self, header: int, is_given: bool) -> Layout:
        rows = self.rows
        header, lines, start = self._header_rows(header, is_given)
        points = [rows[index] for index in self.points if index >= start]
        names = _names(rows[header])
        if not is_given:
            self._refuse_stacked_tables(names, lines[0])
        # Columns at the right may have data but no name. A row with more cells than the header is no sign of one.
        widest = max((filled_width(row) for row in rows[start:] if len(row) <= len(rows[header])), default=0)
        names += [""] * (widest - len(names))
        shift = [""] * self._has_row_names(header, points, is_given)
        readings = [(header, "the names of all columns but the first, which holds row names")] * len(shift)
        if not is_given:
            titles = [index for index in range(self.first, lines[0]) if _is_point(self.kinds[index])]
            readings += [(index, "a title and not for a point") for index in titles[-1:] if len(self.numeric) > 1]
            readings += [(header, "the header and not for a point")] * (Kind.NUMBER in self.kinds[header])
        units = [line for line in lines if line > header and not any(map(is_unit, rows[line]))]
        readings += [(line, "units and not for a point") for line in units]
        numeric = [column for column in self.numeric if column < len(shift + names)]
        others = [shift + _names(rows[line]) for line in lines if line != header]
        return Layout(shift + names, start, header, numeric, lines, others, readings)

    def _is_under_header(self, index: int) -> bool:
        """More words, or words for only some columns, such as units or a logger's "Avg"."""
        kinds, words = self.kinds[index], [cell for cell in self.rows[index] if kind_of(cell) is Kind.WORD]
        if not self.points or index > self.points[0]:
            return False
        are_units = all(map(is_unit, words)) or not (self.rows[index][0].strip() or is_flag(words))
        return self.is_wordy(index) or (Kind.WORD in kinds and not count_values(kinds) and are_units)

    def _refuse_stacked_tables(self, names: Sequence[str], top: int) -> None:
        for index in range(self.first, top - 1):
            has_values = count_values(self.shapes[index + 1]) > 1
            if has_values and len(set(_names(self.rows[index])) & set(names) - {""}) > 1:
                raise Doubt(index, "starts one of several tables. Choose one with `header={line}` and `rows`.")

    def _has_row_names(self, header: int, points: Sequence[Row], is_given: bool) -> bool:
        """R's write.table gives its first column no place in the header, so every row has one cell more."""
        names, labels = self.rows[header], [row[0].strip() for row in points]
        if len(set(labels)) < max(2, len(labels)) or any(len(row) != len(names) + 1 for row in points):
            return False
        are_words = not count_values([kind_of(label) for label in labels])
        # Whole numbers may instead be the halves of numbers with a decimal comma, unless a cell has a point.
        are_counts = all(map(str.isdigit, labels)) and (
            labels in ([str(first + number) for number in range(len(labels))] for first in (0, 1))
            or any("." in cell for row in points for cell in row)
        )
        if any(row[-1].strip() for row in points):
            return are_words or are_counts
        if (are_words or are_counts) and len(names) > 2 and not is_given and not is_title(names[0]):
            raise Doubt(
                header,
                "has one cell fewer than the rows, whose last cell is empty. Give `header={line}` if the names start "
                "at the first column. If that column holds row names, as R writes them, give `header='none'` and "
                "`rows='{next}:'`, and choose the columns by number.",
            )
        return False

    def without_header(self, is_given: bool) -> Layout:
        rows, start = self.rows, self.points[0] if self.points else self.first
        for index in reversed(range(self.first, start)):
            kinds = self.kinds[index]
            is_point = count_values(kinds) or Kind.MISSING in kinds or is_flag(cells_at(rows[index], self.numeric))
            if len(rows[index]) == len(rows[start]) and is_point:
                start = index
            elif filled_width(rows[index]):
                break
        lengths = Counter(len(rows[index]) for index in self.points)
        usual = max(sorted(lengths), key=lengths.__getitem__, default=0)
        widths = [filled_width(rows[index]) for index in self.points if is_given or len(rows[index]) == usual]
        return Layout([""] * max([0, *widths, *(column + 1 for column in self.numeric)]), start, None, self.numeric)


def _is_point(kinds: Sequence[Kind]) -> bool:
    return Kind.WORD not in kinds and count_values(kinds) >= min(2, len(kinds)) and any(k in _MEASURES for k in kinds)


def _kinds_in_context(shapes: Sequence[Shape], numeric: list[int]) -> list[Shape]:
    """In a column of numbers, a date such as "Jan 2023" is a word."""
    counts = Counter(shapes)
    kinds = {shape: [shape[column] if column < len(shape) else Kind.EMPTY for column in numeric] for shape in counts}
    lead = {Kind.NUMBER: 1, Kind.DATE: -1, Kind.CLOCK: -1}
    for at in range(len(numeric)):
        if sum(lead.get(row[at], 0) * counts[shape] for shape, row in kinds.items()) >= 0:
            for row in kinds.values():
                row[at] = Kind.WORD if row[at] in (Kind.DATE, Kind.CLOCK) else row[at]
    return list(map({shape: tuple(row) for shape, row in kinds.items()}.__getitem__, shapes))


def _table_columns(rows: Sequence[Row], shapes: Sequence[Shape]) -> list[int]:
    """The numeric columns, judged from the rows richest in values, since a preamble may be longer than the table."""
    counts = list(map(cache(count_values), shapes))
    least = 2 if sum(count >= 2 for count in counts) >= 2 else 1
    is_rich = [count >= least for count in counts]
    rich, numeric = list(compress(rows, is_rich)), numeric_in_shapes(compress(shapes, is_rich))
    return [c for c in numeric if 2 * len([row for row in rich if len(row) > c and row[c]]) > len(rich)] or numeric


def _names(row: Row) -> list[str]:
    return [" ".join(cell.replace("\ufeff", "").split()) for cell in row[: filled_width(row)]]


def _is_rule(row: Row) -> bool:
    """Blank, or dashes."""
    return all(re.fullmatch(r"\s*(:?[-–=_]+:?)?\s*", cell) for cell in row)
