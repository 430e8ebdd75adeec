"""Lines whose cells are set apart by spaces. An empty cell, or a space in a label, shows only in where cells stand."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, pairwise

from obliq.io.blocks import Dialect
from obliq.io.cells import SHEET_ERROR, Kind, Row, count_values, kind_of, kinds_at, numeric_columns, shape_of
from obliq.io.grid import Lines, layout_of, with_commented_header
from obliq.io.layout import Doubt
from obliq.io.options import Options

_QUOTED = r'"((?:[^"]|"")*)"(?![^ ])'
_WORD = re.compile(rf"{_QUOTED}|[^ ]+")
_PHRASE = re.compile(rf"{_QUOTED}|[^ ]+(?: [^ ]+)*")
"""For tables with two spaces or more between cells, and single ones within them."""
_NUMBERED = re.compile(rf"{_QUOTED}|[^ ]*[^\W\d] #[0-9][^ ]*|[^ ]+")
"""Words, with "Sample #3" as one."""
_CAPTION = re.compile(r" *\w+: ")
_SHORT = (
    "has fewer cells than the table has columns, and its spaces do not show which are empty. Write NA in each, choose "
    "other `rows`, or fill from the left with `keep_all=True`."
)
_SLIPPED = (
    "has a number in a column of remarks, so a space in its label may have moved its cells along. Put such labels in "
    "double quotes or, if the cells are in their right columns, give `keep_all=True`."
)


def split_at_spaces(line: str, pattern: re.Pattern[str] = _WORD) -> list[str]:
    cells = pattern.finditer(line.rstrip().expandtabs())
    return [cell[0] if cell[1] is None else cell[1].replace('""', '"') for cell in cells]


class Spacing:
    """How to split the lines of a file, as its head shows: at fixed places if they line up, and else at spaces."""

    def __init__(self, head: Mapping[int, str], dialect: Dialect, options: Options) -> None:
        self.misfits: dict[int, str] = {}
        """The lines that have numbers which cannot be placed in their columns, each with the reason and way out."""
        self._comment, self._is_comment = dialect.comment, re.compile(dialect.comment_pattern).match
        # A remark starts at a mark after a space, outside quotes, that begins neither #N/A nor the #3 of "Sample #3".
        mark = re.escape(dialect.comment) or "(?!)"
        self._remark = re.compile(
            rf'(?<=\s)(?!{SHEET_ERROR})(?!(?<=[^\W\d] )#[0-9]){mark}(?=[^"]*$|(?:[^"]*"){{2}}[^"]*$)'
        )
        lines = {number: self._remark.split(line)[0].rstrip().expandtabs() for number, line in head.items()}
        self._header, rows = self._find_table(lines, options)
        header = self._unmarked(lines[self._header]) if self._header else ""
        self._pattern, width = _find_pattern(header, rows)
        # A caption before the names, as in "Data:  y  x", heads no column.
        self._has_caption = bool(_CAPTION.match(header)) and all(len(row.split()) == width - 1 for row in rows)
        if self._has_caption:
            self._pattern, width = _find_pattern(header := _uncaptioned(header), rows)
        self._slices = _find_slices(header or max(rows, key=lambda row: len(row.split()), default=""), rows)
        self._width = len(self._slices) or width
        split = [_sliced(row, self._slices) or split_at_spaces(row, self._pattern) for row in rows]
        self._numeric = numeric_columns([row for row in split if len(row) == self._width])
        end = max(self._numeric, default=-1) + 1
        may_slip = len(self._numeric) < end and any(end <= len(row) < self._width for row in split)
        self._optional = range(end, self._width if may_slip else end)
        """Remarks that some rows lack. They leave room for a space in a label to push the numbers along unseen."""

    def _unmarked(self, line: str) -> str:
        found = self._is_comment(line)
        return " " * (len(line) - len(rest := line.lstrip(" " + self._comment))) + rest if found else line

    def _find_table(self, lines: Mapping[int, str], options: Options) -> tuple[int | None, list[str]]:
        """The header's line, and the lines under it that hold values."""
        cells = {number: split_at_spaces(self._unmarked(line)) for number, line in lines.items()}
        comments = {number: cells[number] for number, line in lines.items() if self._is_comment(line)}
        head: Lines = [(number, [] if number in comments else row) for number, row in cells.items()]
        try:
            head = with_commented_header(head, comments, options)
            layout = layout_of(head, options)
            header, start = layout.header, layout.start
        except Doubt:  # It is refused later, with its place.
            header, start = None, 0
        rows = [lines[number] for number, row in head[start:] if count_values(shape_of(row))]
        return None if header is None else head[header][0], rows

    def with_tabs(self, lines: Iterable[str]) -> Iterator[str]:
        """Each line with tabs between its cells. Most have one plain word for each column, and take a short cut."""
        # Among numbers alone, as many words as columns leave no doubt.
        is_simple = self._pattern is not _PHRASE and (not self._slices or len(self._numeric) == self._width)
        is_simple = is_simple and not self._optional
        fills_columns = _one_word_in_each(self._slices).match
        for number, line in enumerate(lines, 1):
            if number == self._header and self._has_caption:
                line = _uncaptioned(line)
            words = line.split()
            is_plain = (
                len(words) == self._width and line.isascii() and '"' not in line and (self._comment or '"') not in line
            )
            if is_plain and (is_simple or fills_columns(line)):
                yield "\t".join(words) + "\n"
            elif self._is_comment(line):
                yield self._comment + _joined(self._split(self._unmarked(line), number == self._header)[0])
            else:
                yield _joined(self._row(number, line))

    def _row(self, number: int, line: str) -> Row:
        row, fault = self._split(self._remark.split(line)[0], number == self._header)
        if fault == _SHORT:  # The row is not complete, so the mark is part of a cell.
            row, fault = self._split(line, number == self._header)
        if fault and number != self._header and count_values(shape_of(line.split())):
            self.misfits[number] = fault
        return row

    def _split(self, line: str, is_header: bool) -> tuple[Row, str]:
        """The cells, and what is wrong if their places are not sure."""
        line = line.rstrip().expandtabs()
        sliced = _sliced(line, self._slices)
        if sliced and (
            is_header or not any(" " in sliced[at] and kind_of(sliced[at]) is Kind.WORD for at in self._numeric)
        ):
            return sliced, ""
        row = split_at_spaces(line, self._pattern)
        if len(row) < self._width == len(words := split_at_spaces(line)):
            row = words
        if count_values(kinds_at(row, self._optional)):
            return row, _SLIPPED
        lacks_only_remarks = bool(self._numeric) and count_values(kinds_at(row, self._numeric)) == len(self._numeric)
        return row, "" if len(row) >= self._width or lacks_only_remarks else _SHORT


def _find_pattern(header: str, rows: Sequence[str]) -> tuple[re.Pattern[str], int]:
    """What a cell looks like, and how many a row has."""
    if header and any(re.search(r"[^\W\d] #[0-9]", row) for row in rows) and _suits(_NUMBERED, header, rows):
        return _NUMBERED, len(split_at_spaces(header))
    pattern = next((each for each in (_WORD, _PHRASE) if _suits(each, header, rows)), _WORD)
    usual = Counter(len(split_at_spaces(row, pattern)) for row in rows).most_common(1)
    return pattern, max(len(split_at_spaces(header, pattern)), usual[0][0] if usual else 0, 1)


def _suits(pattern: re.Pattern[str], header: str, rows: Sequence[str]) -> bool:
    """Whether the header and most rows have as many cells, no row has more, and no cell holds two numbers."""
    cells = [split_at_spaces(row, pattern) for row in rows]
    widest = max(map(len, cells), default=0)
    width = len(split_at_spaces(header, pattern)) or widest
    are_full = 2 * sum(len(row) == width for row in cells) > len(cells)
    return widest == width > 1 and are_full and not any(map(_joins_numbers, cells))


def _one_word_in_each(slices: Sequence[slice]) -> re.Pattern[str]:
    ends = (f" *(?<=^.{{{part.stop}}})" if part.stop else r"\s*$" for part in slices)
    looks = (rf"(?=.{{{part.start}}} *\S+{end})" for part, end in zip(slices, ends, strict=True))
    return re.compile("".join(looks) or "(?!)")


def _uncaptioned(header: str) -> str:
    return _CAPTION.sub(lambda caption: " " * len(caption[0]), header, count=1)


def _joined(row: Row) -> str:
    return "\t".join('"' + cell.replace('"', '""') + '"' for cell in row) + "\n"


def _joins_numbers(row: Row) -> bool:
    return any(" " in cell and [kind_of(word) for word in cell.split()[-2:]] == [Kind.NUMBER] * 2 for cell in row)


def _sliced(line: str, slices: Sequence[slice]) -> list[str] | None:
    """Unless a word would be cut, or two cells would become one."""
    if not slices or any(
        line[part.start - 1 : part.start + 1].count(" ") == 0 < len(line) - part.start for part in slices[1:]
    ):
        return None
    cells = [line[part].strip() for part in slices]
    # A remark at the end may hold wide gaps, but after an empty cell such a gap shows that the cells have slipped.
    if _joins_numbers(cells) or any("  " in cell for cell in (cells[:-1] if all(cells) else cells)):
        return None
    return [found[1] if (found := re.fullmatch(_QUOTED, cell)) else cell for cell in cells]


def _find_slices(header: str, rows: Sequence[str]) -> list[slice]:
    """Between each two names, cut in the widest gap that the rows leave. Four rows in five must then fit."""
    rows = rows[:200]
    if not any("  " in line for line in [header, *rows]):  # With one space throughout, columns line up by chance.
        return []
    for pattern in (_PHRASE, _WORD):
        spans = [name.span() for name in pattern.finditer(header)]
        # Row names, as pandas and R print them, have no name above them.
        for names in [[(0, 1), *spans]] * header.startswith("  ") + [spans]:
            cuts = [_widest_gap(range(left[1], right[0]), rows) for left, right in pairwise(names)]
            slices = [slice(start, stop) for start, stop in pairwise([0, *cuts, None])]
            fitting = [row for line in rows if (row := _sliced(line, slices)) and (names is spans or row[0])]
            if cuts and 5 * len(fitting) >= 4 * len(rows) > 0 and len(numeric_columns(fitting)) > 1:
                return slices
    return []


def _widest_gap(places: range, rows: Sequence[str]) -> int:
    filled = [sum(row[place : place + 1] not in " " for row in rows) for place in places]
    least = min(filled)
    gaps = [list(run) for is_gap, run in groupby(places, lambda at: filled[at - places.start] == least) if is_gap]
    return max(reversed(gaps), key=len)[-1]
