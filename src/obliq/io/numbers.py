"""Text becomes numbers, under one decimal mark that the cells themselves have shown."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from obliq.arrays import Floats
from obliq.io.cells import (
    FULL_WIDTH,
    GROUP_SPACES,
    INFINITE,
    NUMBER,
    SYMBOL,
    TWO_WAYS,
    BadCell,
    Kind,
    alike,
    kind_of,
    whole,
)

_SAME_DIGITS = str.maketrans("23456789", "1" * 8)
_OTHER = {".": ",", ",": "."}
DECIMAL_WAY_OUT = "Name the decimal mark with `decimal='.'` or `decimal=','`"


@dataclass(frozen=True)
class Marks:
    decimal: str | None
    """None if nothing shows it, so that only whole numbers are safe."""
    groups: bool
    """Whether the other mark is known to group thousands, which settles a cell such as 1,234."""


def marks_shown(cells: Sequence[str], separator: str) -> Marks:
    """Cells such as 0.5 and 1.234,5 can be read in only one way, and so vote."""
    votes, grouped = Counter[str](), set()
    for cell, count in Counter(alike(cells, _SAME_DIGITS)).items():
        bare = re.sub(SYMBOL, "", cell).strip()
        if "," in bare or "." in bare:
            readings = [mark for mark in NUMBER if re.fullmatch(NUMBER[mark], bare)]
            if len(readings) == 1:
                votes[readings[0]] += count
                if _OTHER[readings[0]] in bare:
                    grouped.add(readings[0])
    if not votes:
        return Marks(None, False)
    decimal = votes.most_common(1)[0][0]
    return Marks(decimal, decimal in grouped or (decimal, separator) == (".", ","))


def telling_cells(batches: Iterable[pl.Series]) -> list[str]:
    """The first cells of a column that would show its marks, or failing those, some that can be read both ways."""
    doubtful: list[str] = []
    for batch in batches:
        cells = batch.filter(batch.str.contains("[.,]")).str.replace_all(SYMBOL, "").str.strip_chars()
        point, comma = (cells.str.contains(whole(NUMBER[mark])) for mark in ".,")
        if found := cells.filter(point != comma).head(100).to_list():
            return found
        doubtful = doubtful or cells.filter(point).head(100).to_list()
    return doubtful


def may_group_by_points(cells: Sequence[str]) -> bool:
    """Whether a column such as 850, 920, 1.050 looks like whole numbers, with a point in those from 1000 up."""
    bare = [re.sub(rf"{SYMBOL}|[\s+−–-]", "", cell) for cell in cells]
    wholes = [int(cell) for cell in bare if re.fullmatch("[1-9][0-9]{0,17}", cell)]
    dotted = [cell for cell in bare if "." in cell and re.fullmatch(TWO_WAYS, cell)]
    if not dotted or not 0 < max(wholes, default=0) < 1000:
        return False
    # What writes 2.000 as 2 would write 1.250 as 1.25.
    return max(wholes) >= 10 * min(map(float, dotted)) or any(cell.endswith("0") for cell in dotted)


def shared_symbol(cells: Sequence[str]) -> str:
    """The % or currency sign that every number of a column carries, if there is one."""
    symbols = ("".join(re.findall(SYMBOL, cell)) for cell in cells if kind_of(cell) is Kind.NUMBER)
    first = next(symbols, "")
    return first if first and all(symbol == first for symbol in symbols) else ""


@dataclass(frozen=True)
class Numbers:
    marks: Marks
    symbol: str = ""
    what = "a number"

    def quick(self, text: pl.Series) -> pl.Series:
        """Null wherever the cell is not plain."""
        if self.symbol:
            return pl.Series(dtype=pl.Float64).extend_constant(None, len(text))
        if self.marks.decimal == ".":
            return text.cast(pl.Float64, strict=False)
        cell = pl.first()
        plain = cell.str.replace(",", ".", literal=True) if self.marks.decimal else cell
        number = pl.when(~cell.str.contains(".", literal=True)).then(plain.cast(pl.Float64, strict=False))
        return text.to_frame().select(number).to_series()

    def careful(self, text: pl.Series) -> pl.Series:
        """For stripped cells. Null wherever the cell is no number."""
        decimal = self.marks.decimal or "."
        text = text.str.replace_many(FULL_WIDTH)
        has_symbol = text.str.contains(self.symbol, literal=True)
        if self.symbol:
            text = text.str.replace(self.symbol, "", literal=True).str.strip_chars()
        if not self.marks.groups:
            doubtful = text.str.contains(whole(TWO_WAYS))
            if self.marks.decimal:
                doubtful &= text.str.contains(_OTHER[decimal], literal=True)
            if doubtful.any():
                cell = text.filter(doubtful)[0]
                readings = f"{cell.replace(',', '.')} or {re.sub('[.,]', '', cell)}"
                raise BadCell(doubtful.arg_true()[0], f"can be read two ways, as {readings}. {DECIMAL_WAY_OUT}")
        plain = text.str.replace_all(f"[{_OTHER[decimal]}{GROUP_SPACES}]", "").str.replace_all("[−–]", "-")
        numbers = plain.str.replace("[dD]", "e").str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        is_number = text.str.contains(whole(f"{NUMBER[decimal]}|{INFINITE}")) & has_symbol
        return numbers.set(~is_number, None)

    def way_out(self, cell: str) -> str:
        if self.marks.decimal and re.fullmatch(NUMBER[_OTHER[self.marks.decimal]], cell) and re.search("[.,]", cell):
            return f"The decimal mark here is {self.marks.decimal!r}: correct the cell. {DECIMAL_WAY_OUT}"
        if re.fullmatch(r"\([0-9.,]+\)|[0-9.,]+-", cell):
            return "If it is negative, write a minus sign before it."
        if re.search(r"\s#", cell):
            return "A remark can follow a row only between spaces: try `separator='space'`."
        return f"The column's other numbers carry {self.symbol!r}." if self.symbol else ""


def missing_numbers(na: Sequence[str], decimal: str | None) -> list[float]:
    """The marks that are numbers. As such, -9999 also stands for -9999.0."""
    marks = pl.Series([mark.replace(decimal or ".", ".") for mark in na], dtype=pl.String)
    return marks.cast(pl.Float64, strict=False).drop_nulls().to_list()


def lenient_reader(decimal: str, na: Sequence[str]) -> Callable[[pl.Series], Floats]:
    """It gives NaN for whatever is no finite number."""
    reader, missing = Numbers(Marks(decimal, True)), missing_numbers(na, decimal) if na else []

    def read(cells: pl.Series) -> Floats:
        cells = cells.cast(pl.String) if cells.dtype == pl.Float32 else cells  # Its 0.1 is then float64's 0.1.
        if cells.dtype != pl.String:
            values = cells.cast(pl.Float64, strict=False)
        elif (values := reader.quick(cells)).null_count() > cells.null_count():
            values = values.fill_null(reader.careful(cells.str.replace_all(SYMBOL, "").str.strip_chars()))
        floats = values.to_numpy()
        return np.where(np.isinf(floats) | np.isin(floats, missing), np.nan, floats)

    return read
