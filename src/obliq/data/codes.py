"""Number the distinct values of one column in sorted order, on all threads."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from obliq.arrays import Indexes
from obliq.data.rows import take
from obliq.data.text_order import order_of_text
from obliq.data.values import for_kernels
from obliq.kernels import FETCHED_TOGETHER, inlined, kernel
from obliq.threads import CHUNK_ROWS, map_chunks, thread_count

# Among this many keys, two share a 64-bit hash once in 10¹³ times. Among more, half of a second hash is compared too.
_FEW_KEYS = 1024
_LOW_HALF = np.uint64(2**32 - 1)
_FIRST_SIZE = 1 << 12
# Polars keeps text up to this long in the column itself.
_INLINE_BYTES = 12


class _Table(NamedTuple):
    """A hash table with open addressing, under a third full."""

    entries: Any
    """Each holds a key's hash, and then the high half of its second hash over its slot + 1. An empty one is 0."""
    n_slots: int

    @classmethod
    def empty(cls) -> "_Table":
        return cls(np.zeros((_FIRST_SIZE, 2), np.uint64), 0)

    def with_hashes(self, first: Any, second: Any, slots: Indexes) -> "_Table":
        """Fills in each key's slot, new keys taking the next ones. This table is used up."""
        (entries, n_slots), first, second, done = self, for_kernels(first), for_kernels(second), 0
        while True:
            count, n_slots = _number(entries, n_slots, first[done:], second[done:], slots[done:])
            if (done := done + count) == len(first):
                return _Table(entries, n_slots)
            # Memory from NumPy comes in huge pages, which makes scattered reads far quicker than a kernel's own would.
            _move(entries, entries := np.zeros((2 * len(entries), 2), np.uint64))

    def with_table(self, other: "_Table") -> tuple["_Table", Indexes]:
        """Also the new slot for each of the other's. Its keys are taken in their order, which is nearly this one's."""

        def used(some: slice) -> Any:
            return other.entries[some].compress(other.entries[some, 1] != 0, axis=0)

        table, renumbered = self, np.empty(other.n_slots, np.int64)
        for entries in map_chunks(used, len(other.entries)):
            table = table.with_hashes(entries[:, 0], entries[:, 1], slots := np.empty(len(entries), np.int64))
            renumbered[(entries[:, 1] & _LOW_HALF).view(np.int64) - 1] = slots
        return table, renumbered


def code_column(column: pl.Series) -> tuple[pl.Series, Indexes]:
    """The sorted, distinct keys, null among them, and each row's code. Those of few keys may have only 16 bits."""
    stored = column.to_physical()
    # The slots are writable unless they are the user's own memory.
    slots, n_slots = _dense_slots(stored) or _sampled_slots(stored) or _hashed_slots(stored)
    rows = np.full(n_slots, -1)

    def find_examples(some: slice) -> None:
        if n_slots > CHUNK_ROWS or (rows < 0).any():
            _find_examples(for_kernels(slots[some]), some.start, rows)

    map_chunks(find_examples, len(slots))
    used = np.flatnonzero(rows >= 0)
    distinct = column.gather(rows[used])
    if distinct.dtype == pl.Categorical:
        distinct = distinct.cast(pl.String)
    elif distinct.dtype == pl.String and (distinct.str.len_bytes() > _INLINE_BYTES).any():
        distinct = distinct + ""  # Copy the keys, or they would keep every row's text in memory.
    if len(used) == n_slots and distinct.is_sorted():
        return distinct, for_kernels(slots)
    order = order_of_text(distinct) if distinct.dtype == pl.String else distinct.arg_sort().to_numpy()
    rows[used[order]] = np.arange(len(used))
    return distinct.gather(order), take(rows.astype(slots.dtype), slots, slots if slots.flags.writeable else None)


def _dense_slots(column: pl.Series) -> tuple[Indexes, int] | None:
    """Whole numbers in a short range need no hashing."""
    if not column.dtype.is_integer() or column.has_nulls() or not len(column):
        return None
    low, high = column.to_frame("key").select(low=pl.min("key"), high=pl.max("key")).row(0)
    if high - low > 2 * len(column) or not -(2**63) <= low <= high < 2**63:
        return None
    values = column.cast(pl.Int64).to_numpy()
    return values - low if low else for_kernels(values), high - low + 1


def _sampled_slots(column: pl.Series) -> tuple[Indexes, int] | None:
    """Where a sample of the rows has every key, one hash will do, and the slots can be in sorted order already."""
    if len(column) <= CHUNK_ROWS or len(seen := column.gather_every(len(column) >> 13).unique()) > _FEW_KEYS:
        return None

    def with_keys(table: _Table, keys: pl.Series, slots: Indexes) -> _Table:
        return table.with_hashes(hashes := keys.hash().to_numpy(), hashes, slots)

    slots: Any = np.empty(len(column), np.int16)  # Fresh memory for wider ones would take as long as the hashing.
    entries, n_slots = with_keys(_Table.empty(), seen.sort(), slots[: len(seen)])
    found = map_chunks(
        lambda rows: with_keys(_Table(entries.copy(), n_slots), column[rows], slots[rows]).n_slots, len(column)
    )
    return (slots, n_slots) if max(found) == n_slots else None


def _hashed_slots(column: pl.Series) -> tuple[Indexes, int]:
    """Each thread numbers the keys of its share of the rows, and those are then renumbered by the first's table."""
    slots = np.empty(len(column), np.int64)

    def of_share(share: slice) -> tuple[slice, _Table]:
        table = _Table.empty()
        for start in range(share.start, share.stop, CHUNK_ROWS):
            keys = column[rows := slice(start, min(start + CHUNK_ROWS, share.stop))]
            table = table.with_hashes(keys.hash(0).to_numpy(), keys.hash(1).to_numpy(), slots[rows])
        return share, table

    (_, table), *others = map_chunks(of_share, len(column), max(-(-len(column) // thread_count()), 4 * CHUNK_ROWS))
    for share, other in others:
        table, renumbered = table.with_table(other)
        take(renumbered, slots[share], slots[share])
    return slots, table.n_slots


@kernel
def _find_examples(slots: Indexes, first_row: int, rows: Indexes) -> None:
    """Any row of a slot will do, so threads may race."""
    for i in range(len(slots)):
        if rows[slots[i]] < 0:
            rows[slots[i]] = first_row + i


@kernel
def _number(entries: Any, n_slots: int, first: Any, second: Any, slots: Indexes) -> tuple[int, int]:
    """How many rows it numbered before the table was full, and how many slots there then are."""
    for start in range(0, len(first), FETCHED_TOGETHER):
        if 3 * n_slots > len(entries):
            return start, n_slots
        rows = range(np.uint64(start), np.uint64(min(start + FETCHED_TOGETHER, len(first))))
        if len(entries) > _FIRST_SIZE:
            for i in rows:  # This is overwritten: the read is a prefetch.
                slots[i] = entries[first[i] & np.uint64(len(entries) - 1), 1] & _LOW_HALF
        for i in rows:
            place = _place(entries, first[i], second[i])
            if entries[place, 1] == 0:
                n_slots += 1
                entries[place, 0], entries[place, 1] = first[i], (second[i] & ~_LOW_HALF) | np.uint64(n_slots)
            slots[i] = np.int64(entries[place, 1] & _LOW_HALF) - 1
    return len(first), n_slots


@kernel
def _move(entries: Any, larger: Any) -> None:
    for old in range(len(entries)):
        if entries[old, 1]:
            place = _place(larger, entries[old, 0], entries[old, 1])
            larger[place, 0], larger[place, 1] = entries[old, 0], entries[old, 1]


@inlined
def _place(entries: Any, first: Any, second: Any) -> Any:
    mask = np.uint64(len(entries) - 1)
    place = first & mask
    while (entries[place, 0] != first or (entries[place, 1] ^ second) > _LOW_HALF) and entries[place, 1] != 0:
        place = (place + np.uint64(1)) & mask
    return place
