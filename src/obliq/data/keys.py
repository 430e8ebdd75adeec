"""Group keys of any kind become codes: each row's place among the sorted, distinct keys."""

from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from obliq.arrays import Indexes
from obliq.data.rows import take
from obliq.data.values import for_kernels
from obliq.errors import ObliqError
from obliq.forks import require_polars
from obliq.io.columns import list_names
from obliq.kernels import FETCHED_TOGETHER, inlined, kernel
from obliq.threads import CHUNK_ROWS, map_chunks

# Among this many keys, two share a 64-bit hash once in 10¹³ times. Among more, a second hash checks the first.
_FEW_KEYS = 1024
# Only this many keys are checked for slips of typing, since a longer list is unlikely to be typed by hand.
_KEYS_JUDGED = 10_000
_MAY_BE_MISSING = r"(?i)^(#?n/?a|<na>|nan|null|[.?])$"


class Grouping(NamedTuple):
    keys: pl.DataFrame
    """One row for each group, sorted."""
    codes: Indexes
    """Each row's group. A row with a missing key has the code len(keys)."""

    @property
    def n_keyless(self) -> int:
        return int(np.count_nonzero(self.codes == len(self.keys)))

    def typed(self) -> "Grouping":
        keys, places = from_text(self.keys)
        return Grouping(keys, take(np.append(places, len(keys)), self.codes))

    def places_in(self, keys: pl.DataFrame) -> Indexes:
        """Where each of these groups is among more of them."""
        own, every = (as_text(frame).rename(lambda name: f"key {name}") for frame in (self.keys, keys))
        every = every.with_row_index()
        found = own.cast(every.drop("index").schema).join(every, own.columns, how="left", maintain_order="left")[
            "index"
        ]
        if found.has_nulls():
            raise ObliqError("The data changed between two passes over them. Run again once they are settled.")
        return found.cast(pl.Int64).to_numpy()


def group_rows(columns: Sequence[pl.Series]) -> Grouping:
    require_polars()
    names = [column.name for column in columns]  # Polars would take a name such as ^a$ for a pattern.
    first, *others = (column.alias(str(number)) for number, column in enumerate(columns))
    distinct, codes = _code_column(first)
    keys = distinct.to_frame()
    for column in others:
        distinct, own = _code_column(column)
        pairs, codes = _code_column(pl.Series(codes * len(distinct) + own))
        keys = keys[pairs // len(distinct)].with_columns(distinct[pairs % len(distinct)])
    if any(keys.null_count().row(0)):
        is_whole = keys.select(pl.all_horizontal(pl.all().is_not_null())).to_series().to_numpy()
        keys = keys.filter(is_whole)
        codes = take(np.where(is_whole, np.cumsum(is_whole) - 1, len(keys)), codes)
    keys.columns = names
    return Grouping(keys, codes)


def unite_keys(frames: Sequence[pl.DataFrame]) -> Grouping:
    """The keys of several parts together, with a code for each row of each."""
    filled = [frame for frame in frames if len(frame)] or frames[:1]
    if any(frame.schema != filled[0].schema for frame in filled):
        filled = [as_text(frame) for frame in filled]
    for columns in zip(*filled, strict=True):
        if len({pl.Float64 if column.dtype.is_numeric() else column.dtype.base_type() for column in columns}) > 1:
            raise ObliqError(f"The key {columns[0].name!r} is not of one kind in all parts of the data. Make it so.")
    return group_rows(pl.concat(filled, how="vertical_relaxed", rechunk=True).get_columns())


def as_text(keys: pl.DataFrame) -> pl.DataFrame:
    """With plain text in place of ordered names."""
    return pl.DataFrame([column.cast(pl.String) if column.dtype == pl.Enum else column for column in keys])


def doubts_about(keys: pl.DataFrame) -> tuple[str, ...]:
    """Names that may not be meant as groups. They are kept, since NA is also North America, and Aa is not AA."""
    notes: tuple[str, ...] = ()
    for column in as_text(keys.head(_KEYS_JUDGED)):
        if column.dtype == pl.String:
            names = column.alias("key").unique().sort()
            if blanks := names.filter(names.str.contains(_MAY_BE_MISSING)).to_list():
                notes += (f"{list_names(blanks)} is taken as a group. If it marks a missing label, empty those cells.",)
            folded = names.str.normalize("NFKC").str.to_lowercase().str.strip_chars(" .")
            if alike := names.filter(folded.is_duplicated()).to_list():
                notes += (f"{list_names(alike)} are taken as separate groups. Spell alike any that are one.",)
    return notes


def from_text(keys: pl.DataFrame) -> Grouping:
    """Keys that a file wrote as numbers or dates become those, if that loses nothing: 7 does, and 007 stays text."""
    return group_rows([_typed(column) if column.dtype == pl.String else column for column in keys])


def _typed(text: pl.Series) -> pl.Series:
    for typed in (
        text.cast(pl.Int64, strict=False),
        text.cast(pl.Float64, strict=False).fill_nan(None),
        text.str.to_date("%F", strict=False),
    ):
        if typed.cast(pl.String).equals(text) and typed.n_unique() == len(text.unique()):
            return typed
    return text


def _code_column(column: pl.Series) -> tuple[pl.Series, Indexes]:
    """The sorted, distinct keys, null among them, and each row's code."""
    stored = column.to_physical()
    slots, n_slots = _dense_slots(stored) or _sampled_slots(stored) or _hashed_slots(stored)
    rows = np.full(n_slots, -1)
    map_chunks(lambda some: _find_examples(slots[some], some.start, rows), len(slots))
    used = np.flatnonzero(rows >= 0)
    distinct = column.gather(rows[used])
    if distinct.dtype in (pl.String, pl.Categorical):
        distinct = distinct.cast(pl.String) + ""  # Copy the keys, or they would keep every row's text in memory.
    if len(used) == n_slots and distinct.is_sorted():
        return distinct, slots
    order = distinct.arg_sort().to_numpy()
    rows[used[order]] = np.arange(len(used))
    return distinct.gather(order), take(rows, slots)


def _dense_slots(column: pl.Series) -> tuple[Indexes, int] | None:
    """Whole numbers in a short range need no hashing."""
    if not column.dtype.is_integer() or column.has_nulls() or not len(column):
        return None
    low, high = column.to_frame("key").select(low=pl.min("key"), high=pl.max("key")).row(0)
    if high - low > 2 * len(column) or not -(2**63) <= low <= high < 2**63:
        return None
    values = column.cast(pl.Int64).to_numpy()
    return for_kernels(values - low if low else values), high - low + 1


def _sampled_slots(column: pl.Series) -> tuple[Indexes, int] | None:
    """Where a sample of the rows has every key, all threads can look them up at once."""
    if len(column) <= CHUNK_ROWS or len(seen := column.gather_every(len(column) >> 13).unique()) > _FEW_KEYS:
        return None
    table, slots = _table_of(seen.sort().hash().to_numpy(), 1 << 12), np.empty(len(column), np.int64)
    found = map_chunks(lambda rows: _look_up(table, column[rows].hash().to_numpy(), slots[rows]), len(column))
    return (for_kernels(slots), len(seen)) if all(found) else None


def _hashed_slots(column: pl.Series) -> tuple[Indexes, int]:
    for seed in count(step=2):
        slots, firsts = _number_hashes(column.hash(seed).to_numpy())
        second = column.hash(seed + 1).to_numpy()
        if np.array_equal(take(second[firsts], slots), second):  # If not, two keys share the first hash.
            return for_kernels(slots), len(firsts)
    raise AssertionError


@kernel
def _find_examples(slots: Indexes, first_row: int, rows: Indexes) -> None:
    """Any row of a slot will do, so threads may race."""
    for i in range(len(slots)):
        if rows[slots[i]] < 0:
            rows[slots[i]] = first_row + i


@kernel
def _number_hashes(hashes: Any) -> tuple[Indexes, Indexes]:
    """Number the distinct hashes in order of appearance, and give the first row of each."""
    slots, firsts = np.empty(len(hashes), np.int64), np.empty(len(hashes), np.int64)
    row = found = 0
    size = 1024
    while row < len(hashes):
        table = _table_of(hashes[firsts[:found]], size)
        while row < len(hashes) and 3 * found < size:
            if row % FETCHED_TOGETHER == 0:
                fetched = np.uint64(0)
                for value in hashes[row : row + FETCHED_TOGETHER]:
                    fetched |= table[value & np.uint64(size - 1), 1]
                slots[row] = fetched  # Using the result stops the compiler from removing this prefetch.
            place = _place(table, hashes[row])
            if table[place, 1] == 0:
                firsts[found] = row
                found += 1
                table[place, 0], table[place, 1] = hashes[row], found
            slots[row] = np.int64(table[place, 1]) - 1
            row += 1
        size *= 4
    return slots, firsts[:found]


@kernel
def _table_of(hashes: Any, size: int) -> Any:
    """Open addressing: each row is a hash and its slot + 1, or is empty."""
    table = np.zeros((size, 2), np.uint64)
    for slot in range(len(hashes)):
        place = _place(table, hashes[slot])
        table[place, 0], table[place, 1] = hashes[slot], slot + 1
    return table


@kernel
def _look_up(table: Any, hashes: Any, slots: Indexes) -> bool:
    for row in range(len(hashes)):
        slots[row] = np.int64(table[_place(table, hashes[row]), 1]) - 1
        if slots[row] < 0:
            return False
    return True


@inlined
def _place(table: Any, value: Any) -> Any:
    mask = np.uint64(len(table) - 1)
    place = value & mask
    while table[place, 0] != value and table[place, 1] != 0:
        place = (place + np.uint64(1)) & mask
    return place
