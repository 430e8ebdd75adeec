"""Lines whose cells are set apart by spaces. An empty cell shows only in where the other cells stand."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from obliq.io.cells import VALUES, Kind, Row, kind_of
from obliq.io.header import DoubtfulHeader
from obliq.io.layout import Layout, find_layout, numeric_columns

_WORD = re.compile(r'"((?:[^"]|"")*)"(?![^ ])|[^ ]+')
_PHRASE = re.compile(r'"((?:[^"]|"")*)"(?![^ ])|[^ ]+(?: [^ ]+)*')
"""For tables with two spaces or more between cells, and single ones within them."""


def split_at_spaces(line: str, pattern: re.Pattern[str] = _WORD) -> Row:
    return [_text(cell) for cell in _cells(line, pattern)]


def _cells(line: str, pattern: re.Pattern[str]) -> list[re.Match[str]]:
    return list(pattern.finditer(re.sub(r"^( *)# ", r"\1  ", line.rstrip().expandtabs())))


def _text(cell: re.Match[str]) -> str:
    return cell[0] if cell[1] is None else cell[1].replace('""', '"')


class Spacing:
    """Where the columns stand, as the full rows in the head of the file show."""

    def __init__(self, head: Sequence[str]) -> None:
        self.misfits: list[int] = []
        """The lines that have numbers but too few cells, and do not line up with the columns."""
        self._pattern = _WORD
        self._layout, named, counts = _survey(head, _WORD)
        if set(counts) != {named}:
            layout, phrases, widths = _survey(head, _PHRASE)
            if (
                len(layout.numeric) > 1
                and phrases == max(widths, default=0)
                and not _joins_values(head[layout.start :])
            ):
                self._pattern, self._layout, named, counts = _PHRASE, layout, phrases, widths
        self._width = max(named, *(count for count, _ in counts.most_common(1)), 1)
        first = self._layout.start if self._layout.header is None else self._layout.header
        lines = (_cells(line, self._pattern) for line in head[first:])
        full = [
            cells for index, cells in enumerate(lines) if len(cells) == self._width and (not index or _has_value(cells))
        ]
        self._spans = [
            (min(c.start() for c in cells), max(c.end() for c in cells)) for cells in zip(*full, strict=True)
        ]
        self._numeric = numeric_columns([[_text(cell) for cell in cells] for cells in full])
        # With one space between all cells, the columns line up only by chance.
        is_padded = any("  " in line.rstrip().expandtabs() for line in head[first:])
        if not is_padded or any(left[1] > right[0] for left, right in zip(self._spans, self._spans[1:], strict=False)):
            self._spans = []

    def rows(self, lines: Iterable[str]) -> Iterator[Row]:
        for number, line in enumerate(lines):
            quick = line.split()
            is_plain = self._pattern is _WORD and line.isascii() and '"' not in line and "#" not in line
            yield quick if is_plain and len(quick) == self._width else self._row(number, line)

    def _row(self, number: int, line: str) -> Row:
        cells = _cells(line, self._pattern)
        row = [_text(cell) for cell in cells]
        is_header = number == self._layout.header
        if len(cells) >= self._width or not (is_header or _has_value(_cells(line, _WORD))):
            return row
        if placed := self._placed(cells) or self._placed(_cells(line, _WORD)):
            return placed
        lacks_only_remarks = max(self._numeric, default=self._width) < len(row) and all(
            kind_of(row[column]) in VALUES for column in self._numeric
        )
        if not is_header and not lacks_only_remarks:
            self.misfits.append(number)
        return row

    def _placed(self, cells: Sequence[re.Match[str]]) -> Row | None:
        row = [""] * len(self._spans)
        for cell in cells:
            under = [at for at, (start, end) in enumerate(self._spans) if cell.start() < end and start < cell.end()]
            if len(under) != 1 or row[under[0]]:
                return None
            row[under[0]] = _text(cell)
        return row


def _has_value(cells: Sequence[re.Match[str]]) -> bool:
    return any(kind_of(_text(cell)) in VALUES for cell in cells)


def _joins_values(lines: Sequence[str]) -> bool:
    """Whether a single space ever stands between two numbers, and so between two cells."""
    phrases = (cell.split() for line in lines for cell in split_at_spaces(line, _PHRASE))
    return any(len(words) > 1 and all(kind_of(word) is Kind.NUMBER for word in words) for words in phrases)


def _survey(head: Sequence[str], pattern: re.Pattern[str]) -> tuple[Layout, int, Counter[int]]:
    """The layout, how many cells its header has, and how many the rows with numbers have."""
    rows = [split_at_spaces(line, pattern) for line in head]
    layout = Layout([], 0, None, [])
    with suppress(DoubtfulHeader):  # It is refused later, with its place.
        layout = find_layout(rows)
    counts = Counter(len(row) for row in rows[layout.start :] if any(kind_of(cell) in VALUES for cell in row))
    return layout, 0 if layout.header is None else len(rows[layout.header]), counts
