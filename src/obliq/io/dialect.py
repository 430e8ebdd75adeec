"""How a text sets its cells apart, and whether # starts a comment in it."""

import re
from collections.abc import Sequence
from itertools import islice

from obliq.io.blocks import Dialect
from obliq.io.body import MOST_COLUMNS
from obliq.io.cells import VALUES, Kind, Row, count_values, kind_of, shape_of
from obliq.io.options import Options
from obliq.io.source import Source
from obliq.io.spaced import split_at_spaces

_DECIMAL_COMMA = re.compile("-?[0-9]+,[0-9]+")
_SEPARATORS = "\t;,| "


def find_dialect(lines: Sequence[str], options: Options, source: Source) -> Dialect:
    comment = "#" if options.comment is None else options.comment
    is_comment = re.compile(Dialect("", comment).comment_pattern).match
    plain = [line for line in lines if not is_comment(line)]
    numbered = list(islice(filter(_has_digits, plain), 2))
    separator = options.separator or _find_separator(plain if len(numbered) > 1 else lines)
    dialect = Dialect(separator, comment, options.keep_all)
    if options.comment is not None or len(plain) == len(lines):
        return dialect
    rows = (_split(line, separator) for line in lines if is_comment(line))
    ids = [row for row in rows if re.fullmatch(r"# ?\w.*", row[0].strip()) and holds_a_point(row[1:])]
    if not ids or not (others := [row for line in plain if holds_a_point(row := _split(line, separator))]):
        return dialect._replace(comment="") if ids else dialect
    if sum(len(row) == len(others[-1]) for row in ids) > 2 * len(others) and kind_of(others[-1][0]) is Kind.WORD:
        raise source.refusal(
            "most of its rows start with #, but not all. Give `comment='#'` if those are commented out, or "
            "`comment='none'` if # is part of their ids."
        )
    return dialect


def holds_a_point(row: Row) -> bool:
    return count_values(shape_of(row)) >= 2


def _has_digits(line: str) -> bool:
    return any(map(str.isdigit, line))


def _split(line: str, separator: str) -> Row:
    line = line[: 2 * MOST_COLUMNS]
    return split_at_spaces(line) if separator == " " else Dialect(separator).split(line)


def _find_separator(lines: Sequence[str]) -> str:
    """The one that leaves the most text in cells that read as values."""
    if declared := re.fullmatch(r'"?sep=([\t;,|])"?\s*', lines[0] if lines else ""):
        return declared[1]
    sample = lines[:: len(lines) // 100 + 1]

    def score(separator: str) -> tuple[float, int]:
        rows = [row for line in sample if separator in line and len(row := _split(line, separator)) > 1]
        cells = [cell for row in rows for cell in row[:50]]
        values = [cell.strip() for cell, kind in zip(cells, shape_of(cells), strict=True) if kind in VALUES]
        length = sum(len(cell) for cell in values if separator != " " or not cell.endswith(","))
        return (length / 2, 0) if separator == " " else (length, len(rows))

    scores = {separator: score(separator) for separator in _SEPARATORS}
    best = max(_SEPARATORS, key=scores.__getitem__)
    lower = list(filter(_has_digits, sample[len(sample) // 2 :]))
    ends = (_split(line, " ")[-2:] for line in lower)
    if best == "," and lower and all(len(end) > 1 and all(map(_DECIMAL_COMMA.fullmatch, end)) for end in ends):
        return " "
    if best == " ":  # Numbers in a sentence do not count against a separator that most lines have.
        rival = max(_SEPARATORS[:-1], key=scores.__getitem__)
        if scores[rival][0] and scores[rival][1] >= len(sample):
            return rival
    return best if any(scores[best]) else ","
