"""Order statistics of values that each have a whole number of repeats.

Kernels here and in their callers take an empty array of counts to mean once each, so one compilation serves both cases.
"""

import math

import numpy as np

from obliq.arrays import Floats
from obliq.data.values import for_kernels
from obliq.kernels import kernel

ONCE_EACH = for_kernels(np.empty(0))


@kernel
def total_count(counts: Floats, rows: int) -> float:
    total = 0.0
    for k in range(len(counts)):
        total += counts[k]
    return total if len(counts) else float(rows)


@kernel
def _partition(values: Floats, counts: Floats, start: int, stop: int, pivot: float) -> tuple[int, float]:
    """Move the values below the pivot to the front, and return where they end and their count.

    Every value is swapped, wanted or not, so that the processor has no jump to mispredict.
    """
    split, below = np.uint64(start), 0.0
    if len(counts):
        for k in range(np.uint64(start), np.uint64(stop)):
            value, count = values[k], counts[k]
            values[k], counts[k] = values[split], counts[split]
            values[split], counts[split] = value, count
            below += count * (value < pivot)
            split += np.uint64(value < pivot)
        return int(np.int64(split)), below
    for k in range(np.uint64(start), np.uint64(stop)):
        value = values[k]
        values[k] = values[split]
        values[split] = value
        split += np.uint64(value < pivot)
    return int(np.int64(split)), float(np.int64(split) - start)


@kernel
def select(values: Floats, counts: Floats, total: float, rank: float) -> tuple[float, float, int, float]:
    """Return the values at `rank` and `rank + 1`, counted from 0, and the rows and the count that lie below the first.

    Those rows are moved to the front. The counts must be positive and add up to `total`.
    """
    start, stop, before, through, following, state = int(np.int64(0)), len(values), 0.0, total, math.inf, 12345
    while stop - start > 1:
        # Three values are drawn from random places, so that no pattern in the data can keep the pivots poor.
        state = (state * 1103515245 + 12345) & 0x7FFFFFFF
        third = (stop - start) // 3
        place = start + (state * (stop - start - 2 * third) >> 31)
        a, b, c = values[place], values[place + third], values[place + 2 * third]
        pivot = max(min(a, b), min(max(a, b), c))
        if third > 8 and 4 * (rank - before) < through - before:
            pivot = min(a, min(b, c))
        elif third > 8 and 4 * (through - rank) < through - before:
            pivot = max(a, max(b, c))
        split, below = _partition(values, counts, start, stop, pivot)
        if split == start:  # The pivot is the least value, so its ties are taken off together.
            split, below = _partition(values, counts, start, stop, np.nextafter(pivot, math.inf))
            if split == start:  # Nothing lies above a pivot that is infinite or NaN.
                break
            if rank + 1 < before + below:
                return pivot, pivot, start, before
            if rank < before + below:
                for k in range(split, stop):
                    following = min(following, values[k])
                return pivot, following, start, before
        if rank < before + below:
            stop, through, following = split, before + below, pivot
        else:
            start, before = split, before + below
    return values[start], values[start] if rank + 1 < through else following, start, before


@kernel
def median_in_place(values: Floats, counts: Floats) -> float:
    """The counts must be positive. They are reordered with the values."""
    total = total_count(counts, len(values))
    first, second, _, _ = select(values, counts, total, (total - 1) // 2)
    return first if total % 2 else (first + second) / 2


@kernel
def median(values: Floats, counts: Floats) -> float:
    """The counts may be 0, and are left as they are. The values are overwritten."""
    positive, kept = np.empty(len(counts)), 0
    for k in range(len(counts)):
        values[kept], positive[kept] = values[k], counts[k]
        kept += counts[k] > 0
    return median_in_place(values[: kept if len(counts) else len(values)], positive[:kept])


@kernel
def median_of_each_row(values: Floats, counts: Floats, medians: Floats) -> None:
    for k in range(len(medians)):
        medians[k] = median(values[k], counts[k])
