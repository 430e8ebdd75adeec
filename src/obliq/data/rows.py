"""Find, keep and reorder rows at the speed of memory."""

import math
from collections.abc import Iterable
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from obliq.arrays import Floats, Indexes, Mask
from obliq.data.values import for_kernels
from obliq.kernels import kernel
from obliq.threads import CHUNK_ROWS, map_chunks, thread_count

_GLANCE = 1 << 10
# So many spare counters keep those of two threads out of one cache line.
_SPARE = 16


@kernel
def _clear_missing(values: Floats, present: Mask) -> bool:
    infinite = False
    for i in range(len(values)):
        present[i] &= not math.isnan(values[i])
        infinite |= abs(values[i]) == math.inf
    return infinite


@kernel
def _copy_kept(values: Floats, keep: Mask, kept: Floats) -> None:
    row = filled = 0
    while filled < len(kept):  # Every row is written, and a dropped one overwritten: there is no branch to mispredict.
        kept[filled] = values[row]
        filled += keep[row]
        row += 1


def find_present(columns: Iterable[Floats], length: int) -> tuple[Mask, bool]:
    """The rows with no NaN, and whether anything is infinite."""
    present, columns = np.ones(length, dtype=bool), list(columns)
    infinite = map_chunks(lambda rows: sum(_clear_missing(column[rows], present[rows]) for column in columns), length)
    return present, any(infinite)


def keep_rows(columns: dict[str, NDArray[Any]], keep: Mask) -> dict[str, NDArray[Any]]:
    """column[keep] of each."""
    starts = [0, *accumulate(map_chunks(lambda rows: np.count_nonzero(keep[rows]), len(keep)))]
    kept = {name: np.empty(starts[-1], column.dtype) for name, column in columns.items()}

    def copy(rows: slice) -> None:
        chunk = rows.start // CHUNK_ROWS
        for name, column in columns.items():
            _copy_kept(column[rows], keep[rows], kept[name][starts[chunk] : starts[chunk + 1]])

    map_chunks(copy, len(keep))
    return {name: for_kernels(column) for name, column in kept.items()}


def take(values: NDArray[Any], rows: Indexes, out: NDArray[Any] | None = None) -> NDArray[Any]:
    """values[rows]. It is quicker if `rows` is writable, or else NumPy copies it."""
    taken = np.empty(len(rows), values.dtype) if out is None else out
    map_chunks(lambda some: np.take(values, rows[some], out=taken[some], mode="clip"), len(rows))
    return for_kernels(taken)


def share_of(length: int) -> int:
    """The length of chunk that gives each thread one run of the rows, for work whose result does not depend on it."""
    return max(-(-length // thread_count()), CHUNK_ROWS)


def put(values: NDArray[Any], places: Indexes) -> NDArray[Any]:
    """Each value at its place.

    Where groups are interleaved this is several times quicker than `take`, which would read the whole of the memory
    once for each of the groups that share a cache line.
    """
    placed = np.empty_like(values)
    map_chunks(lambda some: placed.__setitem__(places[some], values[some]), len(places), share_of(len(places)))
    return for_kernels(placed)


def inverse(places: Indexes) -> Indexes:
    """The row at each place, or the other way about."""
    return put(np.arange(len(places)), places)


@kernel
def _deal(codes: Indexes, tops: Indexes, places: Indexes | None) -> None:
    for row in range(len(codes)):
        code = np.uint64(codes[row])
        if places is not None:
            places[row] = tops[code]
        tops[code] += 1


def places_by_code(codes: Indexes, n_codes: int) -> tuple[Indexes | None, Indexes]:
    """Each row's place in a stable sort by codes from 0 to n_codes, and the place at which each code starts.

    The first is None if the rows are in their places.
    """
    if all((some[1:] >= some[:-1]).all() for some in (codes[:_GLANCE], codes)):
        return None, for_kernels(np.searchsorted(codes, np.arange(n_codes + 1)))
    # Each share of the rows counts every code, which must cost little beside its rows.
    codes, share = for_kernels(codes), max(share_of(len(codes)), 2 * n_codes)
    sizes, places = np.zeros((-(-len(codes) // share), n_codes + _SPARE), np.int64), np.empty(len(codes), np.int64)
    map_chunks(lambda rows: _deal(codes[rows], sizes[rows.start // share], None), len(codes), share)
    totals = sizes.sum(axis=0)
    starts = np.cumsum(totals) - totals
    tops = list(accumulate(sizes[:-1], initial=starts.copy()))
    map_chunks(lambda rows: _deal(codes[rows], tops[rows.start // share], places[rows]), len(codes), share)
    return places, for_kernels(starts[: n_codes + 1])
