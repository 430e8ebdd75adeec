"""Where the table starts in the head of a file, and what its columns are called."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from obliq.io.cells import VALUES, Kind, Row, kind_of
from obliq.io.header import are_numbers_names, cells_at, is_flag, is_titled, is_unit, is_units
from obliq.io.labels import Labels, Likeness

HEAD_ROWS = 1000
HEAD_CELLS = 200_000
"""A wide table is judged from fewer rows."""
MOST_COLUMNS = 10_000
_MEASURES = (Kind.NUMBER, Kind.DATE, Kind.CLOCK)


@dataclass(frozen=True)
class Layout:
    names: list[str]
    """As written, and empty where there is none."""
    start: int
    """The first row of data."""
    header: int | None
    numeric: list[int]
    other_names: Sequence[list[str]] = ()
    """The other rows of a header that has several. Which of them holds the names is a guess, so all are accepted."""
    doubts: Sequence[tuple[int, str]] = ()
    """Rows that might have been points, each with what it was taken for."""


def filled_width(row: Row) -> int:
    return next((index + 1 for index in reversed(range(len(row))) if row[index].strip()), 0)


def kinds_at(row: Row, columns: Sequence[int]) -> list[Kind]:
    return [kind_of(row[column]) if column < len(row) else Kind.EMPTY for column in columns]


def count_values(kinds: Sequence[Kind]) -> int:
    return sum(kind in VALUES for kind in kinds)


def numeric_columns(rows: Sequence[Row]) -> list[int]:
    """Those with more values than words."""
    balance = [0] * max(map(len, rows), default=0)
    for row in rows:
        for column, kind in enumerate(map(kind_of, row)):
            balance[column] += 2 * (kind in VALUES) - (kind is Kind.WORD)
    return [column for column, lead in enumerate(balance) if lead > 0]


def find_layout(rows: Sequence[Row]) -> Layout:
    numeric = _table_columns(rows)
    kinds = _kinds_in_context(rows, numeric)
    solid = [
        index
        for index, row in enumerate(kinds)
        if Kind.WORD not in row and count_values(row) >= min(2, len(numeric)) and any(kind in _MEASURES for kind in row)
    ] or [index for index, row in enumerate(kinds) if count_values(row)]
    if not solid:
        top = max(range(len(rows)), key=lambda index: filled_width(rows[index]), default=0)
        return Layout(_names(rows[top]) if rows else [], top + 1, top, [])
    wordy = _wordy_rows(rows, kinds, numeric, solid)
    header = _nearest_header(rows, numeric, wordy, solid)
    if header is None or not rows[header][0].strip():
        unusual = _header_with_values(rows, kinds, numeric, solid, header is not None)
        header = header if unusual is None else unusual
    if header is None:
        return _without_header(rows, kinds, numeric, solid)

    lines = [header]
    while (above := _filled_above(rows, lines[0])) in wordy and len(lines) < 5:
        lines.insert(0, above)
    start = header + 1
    for above in reversed(lines[:-1]):
        if header not in wordy or not is_units(rows[header], rows[above], numeric):
            break
        header = above
    while start < len(rows) and _is_under_header(rows[start], kinds[start]):
        start += 1
    below = [rows[index] for index in solid if index >= start]
    names = _names(rows[header])
    # Columns at the right may have data but no name. A row with more cells than the header is no sign of one.
    names += [""] * (max((filled_width(row) for row in below if len(row) <= len(rows[header])), default=0) - len(names))
    shift = [""] * bool(below and _has_row_names(names, below))
    others = [shift + _names(rows[line]) for line in lines if line != header]
    doubts = [(index, "a title") for index in solid if index < header][-1:]
    doubts += [(header, "the header")] * any(kind_of(cell) is Kind.NUMBER for cell in cells_at(rows[header], numeric))
    doubts += [(line, "units") for line in lines if line > header and not any(map(is_unit, rows[line]))]
    names = shift + names
    return Layout(names, start, header, [column for column in numeric if column < len(names)], others, doubts)


def _kinds_in_context(rows: Sequence[Row], numeric: list[int]) -> list[list[Kind]]:
    """In a column of numbers, a date such as "Jan 2023" is a word."""
    kinds = [kinds_at(row, numeric) for row in rows]
    for at, column in enumerate(zip(*kinds, strict=True)):
        counts = Counter(column)
        if counts[Kind.NUMBER] >= counts[Kind.DATE] + counts[Kind.CLOCK] > 0:
            for row in kinds:
                row[at] = Kind.WORD if row[at] in (Kind.DATE, Kind.CLOCK) else row[at]
    return kinds


def _wordy_rows(rows: Sequence[Row], kinds: list[list[Kind]], numeric: list[int], solid: list[int]) -> list[int]:
    """Those that could be a header. A row labelled S1 above one labelled S2 is a point, however bad."""
    stem = re.match(r"\D+(?=\d)", rows[solid[0]][0]) if 0 not in numeric else None
    wordy: list[int] = []
    for index, row in enumerate(rows):
        if _names_most(kinds[index]) and not (stem and re.match(re.escape(stem[0]) + r"\d", row[0])):
            cells = cells_at(row, numeric)
            is_failed_reading = all(map(is_flag, cells)) and not is_titled(row, [])
            follows_table = index > solid[0] or (wordy and wordy[-1] == index - 1)
            if not (is_failed_reading and (follows_table or len(set(cells)) < len(cells))):
                wordy.append(index)
    return wordy


def _without_header(rows: Sequence[Row], kinds: list[list[Kind]], numeric: list[int], solid: list[int]) -> Layout:
    start = solid[0]
    for index in reversed(range(start)):
        is_point = count_values(kinds[index]) or Kind.MISSING in kinds[index]
        if len(rows[index]) == len(rows[start]) and (is_point or any(map(is_flag, cells_at(rows[index], numeric)))):
            start = index
        elif filled_width(rows[index]):
            break
    lengths = Counter(len(rows[index]) for index in solid)
    usual = max(sorted(lengths), key=lengths.__getitem__)
    width = max(numeric[-1] + 1, *(filled_width(rows[index]) for index in solid if len(rows[index]) == usual))
    return Layout([""] * width, start, None, numeric)


def _table_columns(rows: Sequence[Row]) -> list[int]:
    """The numeric columns, judged from the rows richest in values, since a preamble may be longer than the table."""
    counts = [count_values([kind_of(cell) for cell in row]) for row in rows]
    least = 2 if sum(count >= 2 for count in counts) >= 2 else 1
    rich = [row for row, count in zip(rows, counts, strict=True) if count >= least]
    return [c for c in numeric_columns(rich) if 2 * sum(len(row) > c and bool(row[c]) for row in rich) > len(rich)] or (
        numeric_columns(rich)
    )


def _names(row: Row) -> list[str]:
    names = [" ".join(cell.replace("\ufeff", "").split()) for cell in row[: filled_width(row)]]
    return [names[0].removeprefix("# "), *names[1:]] if names else []


def _names_most(kinds: Sequence[Kind]) -> bool:
    return 2 * kinds.count(Kind.WORD) > len(kinds) and Kind.NUMBER not in kinds


def _filled_above(rows: Sequence[Row], index: int) -> int:
    return next((above for above in reversed(range(index)) if filled_width(rows[above])), -1)


def _nearest_header(rows: Sequence[Row], numeric: list[int], wordy: list[int], solid: list[int]) -> int | None:
    # A preamble may hold numbers too, as in "Range,0,100". They are few, or a blank row sets them apart.
    above = [index for index in wordy if index < solid[0]]
    for index in wordy:
        before = bisect_left(solid, index)
        if 0 < before < len(solid) - before:
            set_apart = not filled_width(rows[index - 1])
            is_wider = all(filled_width(rows[index]) > filled_width(rows[other]) for other in above)
            if is_wider and (set_apart or (before <= 2 and _is_foreign(rows[solid[0]], rows, solid[before:], numeric))):
                return max(row for row in wordy if row < solid[before])
    return above[-1] if above else None


def _is_foreign(row: Row, rows: Sequence[Row], table: list[int], numeric: list[int]) -> bool:
    labels = Labels([rows[index] for index in table[:50]], numeric)
    return filled_width(row) != filled_width(rows[table[0]]) or labels.likeness(row) is Likeness.UNLIKE


def _header_with_values(
    rows: Sequence[Row], kinds: list[list[Kind]], numeric: list[int], solid: list[int], has_rival: bool
) -> int | None:
    """Such as "time,10,20", "site,<5,>10" or "well,450,620"."""
    first, below = rows[solid[0]], [rows[index] for index in solid[1:]]
    if has_rival:
        return solid[0] if is_titled(first, below) else None
    above = _filled_above(rows, solid[0])
    if above >= 0 and filled_width(rows[above]) >= 2:
        words = [cell for cell in cells_at(rows[above], numeric) if kind_of(cell) is not Kind.NUMBER]
        is_labelled_alike = 0 not in numeric and bool(re.search("[0-9]", rows[above][0])) and len(below) > 0
        is_point = all(map(is_flag, words)) or (
            is_labelled_alike and not _is_foreign(rows[above], rows, solid, numeric)
        )
        if is_titled(rows[above], below) or (Kind.WORD in kinds[above] and not is_point):
            return above
    return solid[0] if are_numbers_names(solid[0], first, below, numeric) else None


def _is_under_header(row: Row, kinds: Sequence[Kind]) -> bool:
    """A blank row, a rule of dashes, or units for only some columns."""
    words = [cell.strip() for cell in row if kind_of(cell) is Kind.WORD]
    is_rule = all(re.fullmatch(r"\s*(:?[-–=_]+:?)?\s*", cell) for cell in row)
    return is_rule or (Kind.WORD in kinds and not count_values(kinds) and all(map(is_unit, words)))


def _has_row_names(names: list[str], below: Sequence[Row]) -> bool:
    """R's write.table gives its first column no place in the header. Split decimal commas must not pass for that."""
    labels = [row[0].strip() for row in below]
    is_count = labels == [str(number + 1) for number in range(len(labels))]
    is_regular = all(filled_width(row) == len(names) + 1 for row in below)
    return is_regular and is_count and len(below) > 2 and any("." in cell for row in below for cell in row)
