"""What a cell's text can be. Python matches these patterns in the head of a file, and Polars in its body."""

import re
from collections.abc import Sequence
from enum import Enum
from functools import lru_cache

Row = Sequence[str]

_EXPONENT = "(?:[eE][+−-]?[0-9]+)?"
GROUP_SPACES = " \u00a0\u202f\u2009'’"
SYMBOL = "[%$€£¥]"


def _number(decimal: str, group: str) -> str:
    western = f"[1-9][0-9]{{0,2}}(?:(?:[{group}][0-9]{{3}})+|(?:[{GROUP_SPACES}][0-9]{{3}})+)"
    indian = f"[1-9][0-9]?(?:[{group}][0-9]{{2}})+[{group}][0-9]{{3}}"
    return f"[+−–-]?(?:(?:[0-9]+|{western}|{indian})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+){_EXPONENT}"


NUMBER = {".": _number(".", ","), ",": _number(",", ".")}
"""By decimal mark."""
TWO_WAYS = "[+−–-]?[1-9][0-9]{0,2}[.,][0-9]{3}"
INFINITE = "(?i:[+-]?inf(?:inity)?)"
MISSING = (
    r"(?i:|n/?a|n\.a\.?|<na>|[+-]?nan|nat|\(?null\)?|none|nil|missing|\\N|-+|[–—−.?]|err:[0-9]+"
    r"|#(?:n/a|nv|na|name\?|nom\?|[a-z¡/0]+!))"
)
_LIMIT = r"(?:the )?(?:detect|quanti|report|limit|range|[lum]?l?o[dq]\b|[lm]?[dr]l\b).*"
_NOT_FOUND = rf"n\.?d\.?|b\.?d\.?l?\.?|bl[oq]q?d?|bql|l?lo[dq]|not detected|(?:below|above) (?:[0-9.,]+|{_LIMIT})"
CENSORED = rf"(?i:[<>≤≥＜＞].+|{_NOT_FOUND})"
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
    MISTYPED = r"[+-]?[0-9][0-9.,]*[a-zA-Z ]?[0-9.,]+\*?"
    WORD = "(?s:.*)"


VALUES = (Kind.NUMBER, Kind.DATE, Kind.CLOCK, Kind.CENSORED, Kind.MISTYPED)
"""Cells that stand where a measurement does."""
_PATTERNS = [(kind, re.compile(kind.value)) for kind in Kind]
_LONGEST_VALUE = 400
FULL_WIDTH = {chr(ord(narrow) + 0xFEE0): narrow for narrow in "0123456789.,+-"}
"""As East Asian keyboards type numbers. Unicode's own folding would also make 102 of 10²."""
_NARROWED = str.maketrans(FULL_WIDTH)
_NAMES = ("Na", "Nd", "LOD", "LOQ")
"""In the head of a file these are words, though in a column of numbers they are missing or a limit."""


@lru_cache(maxsize=8192)
def kind_of(cell: str) -> Kind:
    cell = cell.strip().translate(_NARROWED)
    if len(cell) > _LONGEST_VALUE or cell in _NAMES:
        return Kind.WORD
    return next(kind for kind, pattern in _PATTERNS if pattern.fullmatch(cell))


def whole(pattern: str) -> str:
    """For Polars, which has no fullmatch."""
    return f"^(?:{pattern})$"


def quoted(cell: str) -> str:
    return repr(cell if len(cell) <= 60 else cell[:60] + "…")


class BadCell(Exception):
    """A refusal from a converter, which knows the cell's place in its batch but not in the file."""

    def __init__(self, index: int, reason: str) -> None:
        self.index, self.reason = index, reason
