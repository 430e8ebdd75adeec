"""What every table offers: columns by name."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from obliq.arrays import Floats, Mask
from obliq.errors import ObliqError

_NAMES_SHOWN = 40


def row_name(index: int) -> str:
    return f"row {index + 1} (index {index})"


@dataclass(frozen=True)
class Columns:
    """What a table read: one array-like for each name asked for, in that order."""

    values: Sequence[Any]
    notes: tuple[str, ...] = ()
    locate: Callable[[int], str] = row_name
    """Says where a row is, in the words that its source would use."""
    limits: Mapping[str, Floats] = field(default_factory=dict)
    """For each column that holds limits: −1 for a cell such as <5, 1 for one such as >5, and otherwise 0."""
    met: Mask | None = None
    """If a condition chose these rows: which of the table's rows met it."""


class Table(ABC):
    @property
    def estimated_rows(self) -> int | None:
        """For a file. Other tables are in memory, or answer for their own size."""
        return None

    @property
    def is_text(self) -> bool:
        """Whether its cells are text, whose kinds have to be worked out."""
        return False

    def one_percent(self, name: str) -> float | None:
        """If a column's cells are shown like 1%, the number that this is read as: 1 in text, 0.01 in a workbook."""
        return None

    def unit(self, name: str) -> Any:
        """The astropy unit that a file gives a column, or None. Values in memory carry their own."""
        return None

    def time_unit(self, name: str) -> str | None:
        """How a file's column of dates or durations is counted, or None. Values in memory show it themselves."""
        return None

    def omitting(self, name: str, rule: Callable[[Any], Mask]) -> Self:
        """The same table, but that it stops at no cell in the rows which `rule` picks by the column `name`."""
        return self

    def limiting(self, names: tuple[str, ...]) -> Self:
        """The same table, but that a file's cell such as <5 in these columns is read as its number and its side."""
        return self

    @property
    @abstractmethod
    def names(self) -> Sequence[str]: ...

    @abstractmethod
    def read(self, names: Sequence[str], labels: Sequence[str] = ()) -> Columns:
        """Read columns of numbers, and after them `labels`: ids or group keys. Each is one of `names`."""

    def find(self, name: str) -> str:
        """The table's own spelling of a column's name."""
        if name not in self.names:
            raise ObliqError(f"There is no column {name!r}. The columns are {list_names(self.names)}.")
        return name


def matching_names(name: str, names: Sequence[str]) -> list[str]:
    """The exact match, or else those that differ only in padding, case, or the form of a letter such as µ."""
    return [name] if name in names else [other for other in names if _folded(other) == _folded(name)]


def choose_part(given: str | int, names: Sequence[str], file: str) -> str:
    """A sheet, or a file of an archive, by its name or its number from 1."""
    found = matching_names(str(given), names) or [name for n, name in enumerate(names, 1) if str(n) == str(given)]
    if len(found) != 1:
        raise ObliqError(f"There is no {given!r} in {file}. It holds {list_names(names)}: choose one with `sheet`.")
    return found[0]


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def list_names(names: Sequence[str]) -> str:
    listed = ", ".join(map(repr, names[:_NAMES_SHOWN])) or "none"
    return listed if len(names) <= _NAMES_SHOWN else f"{listed} and {len(names) - _NAMES_SHOWN} more"
