"""What a cell's text can be. Python matches these patterns in the head of a file, and Polars in its body."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from functools import lru_cache
from itertools import accumulate, chain, pairwise

Row = Sequence[str]

_EXPONENT = "(?:(?:[eE][+−-]?|[dD][+-])[0-9]+)?"
"""Fortran writes D. Without a sign that could be a label, such as 1D2, so it then needs a decimal mark."""
GROUP_SPACES = " \u00a0\u202f\u2009'’"
SYMBOL = "[%$€£¥]"


def _number(decimal: str, group: str) -> str:
    western = f"[1-9][0-9]{{0,2}}(?:(?:[{group}][0-9]{{3}})+|(?:[{GROUP_SPACES}][0-9]{{3}})+)"
    indian = f"[1-9][0-9]?(?:[{group}][0-9]{{2}})+[{group}][0-9]{{3}}"
    digits = f"(?:[0-9]+|{western}|{indian})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return f"[+−–-]?(?:(?:{digits}){_EXPONENT}|[0-9]+[{decimal}][0-9]*[dD][0-9]+)"


NUMBER = {".": _number(".", ","), ",": _number(",", ".")}
"""By decimal mark."""
TWO_WAYS = "[+−–-]?[1-9][0-9]{0,2}[.,][0-9]{3}"
INFINITE = "(?i:[+-]?inf(?:inity)?)"
SHEET_ERROR = r"#(?:N/A|NV|NA|NAME\?|NOM\?|GETTING_DATA|[A-Z¡/0]+!)"
_PUNCTUATION = r"[^\w<>≤≥＜＞∞\x00-\x1f�]+|_+"
MISSING = rf"(?i:|n/?a|n\.a\.?|<na>|[+-]?nan|nat|\(?null\)?|none|nil|missing|\\N|err:\d+|{_PUNCTUATION}|{SHEET_ERROR})"
FORMULA = "=FORMULA"
"""Stands for a workbook's formula that has no stored value."""
_LIMIT = r"(?:the )?(?:detect|quanti|report|limit|range|[lum]?l?o[dq]\b|[lm]?[dr]l\b).*"
_NOT_FOUND = rf"n\.?d\.?|b\.?d\.?l?\.?|bl[oq]q?d?|bql|l?lo[dq]|not detected|(?:below|above) (?:[0-9.,]+|{_LIMIT})"
CENSORED = rf"(?i:[<>≤≥＜＞].+|{_NOT_FOUND})"
BELOW = "<≤＜"
LIMIT_SIGN = rf"[{BELOW}>≥＞]=?\s*"
LIMIT_WAY_OUT = "Fit intrinsic-scatter, which takes limits such as <5 and >2500 on y and on the x of a line"
CLOCK = (
    r"(?P<hour>[0-9]+):(?P<minute>[0-5][0-9])(?::(?P<second>[0-5][0-9](?:[.,][0-9]+)?))?\s*(?P<half>[AaPp][Mm])?"
    r"\s*(?:Z|UTC|GMT)?(?:(?P<sign>[+-])(?P<zone_hour>[0-9]{2}):?(?P<zone_minute>[0-9]{2})?)?"
)
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*\.?"
_YEAR = "[0-9]{2}(?:[0-9]{2})?"
DAY = (
    rf"(?P<day>[0-9]{{4}}[-/.][0-9]{{1,2}}[-/.][0-9]{{1,2}}|[0-9]{{1,2}}[-/.][0-9]{{1,2}}[-/.]{_YEAR}"
    rf"|[0-9]{{4}}-[0-9]{{2}}|[0-9]{{1,2}}\.?[- /]{_MONTH}[- /]{_YEAR}|{_MONTH}[- ](?:[0-9]{{1,2}},? )?{_YEAR})"
)
DATE = f"{DAY}(?:[T ,]+{CLOCK})?"


class Kind(Enum):
    EMPTY = ""
    MISSING = MISSING
    NUMBER = rf"(?:-?{SYMBOL}\s?)?(?:{NUMBER['.']}|{NUMBER[',']})(?:\s?{SYMBOL})?|{INFINITE}"
    DATE = DATE
    CLOCK = CLOCK
    CENSORED = rf"(?i:[<>≤≥＜＞]=? ?(?:[0-9.,e+-]+%?|{_LIMIT})|{_NOT_FOUND})"
    """With a unit, as in >10um, it may as well be a column's name."""
    MISTYPED = rf"[+-]?[0-9][0-9.,]*[a-zA-Z ]?[0-9.,]+\*?|{FORMULA}"
    WORD = "(?s:.*)"
    __hash__ = object.__hash__  # An enum's own is written in Python.


Shape = tuple[Kind, ...]
"""The kinds of a row's cells. A table has few distinct ones, and each is judged once."""
VALUES = (Kind.NUMBER, Kind.DATE, Kind.CLOCK, Kind.CENSORED, Kind.MISTYPED)
"""Cells that stand where a measurement does."""
_LONGEST_VALUE = 400
FULL_WIDTH = {chr(ord(narrow) + 0xFEE0): narrow for narrow in "0123456789.,+-"}
"""As East Asian keyboards type numbers. Unicode's own folding would also make 102 of 10²."""
_NARROWED = str.maketrans(FULL_WIDTH)
_SAME_DIGITS = str.maketrans("2345789", "1111666")
"""No pattern tells 1 from 5, or 6 from 9."""
_NAMES = ("Na", "Nd", "LOD", "LOQ")
"""In the head of a file these are words, though in a column of numbers they are missing or a limit."""


@lru_cache(maxsize=8192)
def kind_of(cell: str) -> Kind:
    if cell.isascii() and len(cell) <= _LONGEST_VALUE and cell.removeprefix("-").replace(".", "", 1).isdigit():
        return Kind.NUMBER
    cell = cell.strip().translate(_NARROWED)
    if len(cell) > _LONGEST_VALUE or cell in _NAMES:
        return Kind.WORD
    return next(kind for kind in Kind if re.fullmatch(kind.value, cell))


def alike(cells: Sequence[str], digits: Mapping[int, int] = _SAME_DIGITS) -> Sequence[str]:
    """With fewer kinds of digit, most cells are ones that have been met before."""
    found = "\0".join(cells).translate(digits).split("\0")
    return found if len(found) == len(cells) else [cell.translate(digits) for cell in cells]


def shape_of(row: Row) -> Shape:
    return tuple(map(kind_of, alike(row)))


def shapes_of(rows: Sequence[Row]) -> list[Shape]:
    kinds = shape_of(list(chain.from_iterable(rows)))
    return [kinds[start:end] for start, end in pairwise(accumulate(map(len, rows), initial=0))]


def kinds_at(row: Row, columns: Sequence[int]) -> list[Kind]:
    return [kind_of(row[column]) if column < len(row) else Kind.EMPTY for column in columns]


def cells_at(row: Row, columns: Sequence[int]) -> list[str]:
    return [cell for column in columns if column < len(row) and (cell := row[column].strip())]


def count_values(kinds: Sequence[Kind]) -> int:
    return sum(map(VALUES.__contains__, kinds))


def numeric_columns(rows: Sequence[Row]) -> list[int]:
    return numeric_in_shapes(shapes_of(rows))


def numeric_in_shapes(shapes: Iterable[Shape]) -> list[int]:
    """The columns with more values than words."""
    balance = Counter[int]()
    for shape, count in Counter(shapes).items():
        for column, kind in enumerate(shape):
            balance[column] += count * (2 * (kind in VALUES) - (kind is Kind.WORD))
    return [column for column, lead in balance.items() if lead > 0]


def filled_width(row: Row) -> int:
    width = len(row)
    while width and not row[width - 1].strip():
        width -= 1
    return width


def label_of(row: Row) -> str:
    return next((cell.strip() for cell in row if cell.strip()), "")


def whole(pattern: str) -> str:
    """For Polars, which has no fullmatch."""
    return f"^(?:{pattern})$"


def quoted(cell: str) -> str:
    return repr(cell if len(cell) <= 60 else cell[:60] + "…")


class BadCell(Exception):
    """A refusal from a converter, which knows the cell's place in its batch but not in the file."""

    def __init__(self, index: int, reason: str) -> None:
        self.index, self.reason = index, reason
