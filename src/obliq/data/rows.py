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
from obliq.threads import CHUNK_ROWS, map_chunks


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


def take(values: NDArray[Any], rows: Indexes) -> NDArray[Any]:
    """values[rows]"""
    taken = np.empty(len(rows), values.dtype)
    map_chunks(lambda some: np.take(values, rows[some], out=taken[some], mode="clip"), len(rows))
    return for_kernels(taken)


@kernel
def _deal(codes: Indexes, places: Indexes, order: Indexes) -> None:
    for row in range(len(codes)):
        order[places[codes[row]]] = row
        places[codes[row]] += 1


def sort_by_code(codes: Indexes, n_codes: int) -> tuple[Indexes, Indexes]:
    """A stable order of the rows by codes from 0 to n_codes, and where the rows of each code start in it."""
    sizes = np.bincount(codes, minlength=n_codes + 1)
    starts, order = np.cumsum(sizes) - sizes, np.empty(len(codes), np.int64)
    _deal(codes, starts.copy(), order)
    return order, starts
