"""Sort points by y − t·x, ties keeping their order.

Two points change places in this order just where t passes the slope between them. The key is held in two floats,
about 106 bits, so that a large offset or a near tie does not blur on which side of t that slope lies.
"""

import numpy as np
from numpy.typing import NDArray

from obliq.arrays import Floats
from obliq.kernels import kernel

Rows = NDArray[np.int32]
Packed = NDArray[np.int64]

_SHORT_RUN = 24
_SPLITTER = 2.0**27 + 1


@kernel
def _two_sum(a: float, b: float) -> tuple[float, float]:
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@kernel
def _key(x: float, y: float, t: float) -> tuple[float, float]:
    """y − t·x rounded, and what the rounding left out (Dekker's exact product)."""
    x_high, t_high = _SPLITTER * x - (_SPLITTER * x - x), _SPLITTER * t - (_SPLITTER * t - t)
    x_low, t_low, product = x - x_high, t - t_high, t * x
    error = ((t_high * x_high - product) + t_high * x_low + t_low * x_high) + t_low * x_low
    high, low = _two_sum(y, -product)
    return _two_sum(high, low - error)


@kernel
def _pack(x: Floats, y: Floats, t: float, packed: Packed, floats: Floats, mask: int) -> None:
    """Above each row number, put the leading bits of its key less the middle row's. `floats` views `packed`."""
    middle = packed[len(packed) // 2] & mask
    middle_high, middle_low = _key(x[middle], y[middle], t)
    for k in range(len(packed)):
        row = packed[k] & mask
        high, low = _key(x[row], y[row], t)
        gap, error = _two_sum(high, -middle_high)
        floats[k] = (gap + (error + (low - middle_low))) + 0.0
        bits = packed[k]  # Flipping the lower bits of a negative float makes the integers sort as the floats do.
        packed[k] = ((bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF)) & ~mask) | row


@kernel
def _repair(x: Floats, y: Floats, t: float, packed: Packed, mask: int, unsorted: Packed) -> int:
    """Order the runs whose leading bits agree. Long ones out of order go to `unsorted`; return their number."""
    found = stop = 0
    while stop < len(packed):
        start, stop = stop, stop + 1
        while stop < len(packed) and (packed[stop] ^ packed[start]) & ~mask == 0:
            stop += 1
        for k in range(start + 1, stop):
            entry, place = packed[k], k
            high, low = _key(x[entry & mask], y[entry & mask], t)
            while place > start:
                other_high, other_low = _key(x[packed[place - 1] & mask], y[packed[place - 1] & mask], t)
                if other_high < high or (other_high == high and other_low <= low):
                    break
                packed[place], place = packed[place - 1], place - 1
            packed[place] = entry
            if place < k and stop - start > _SHORT_RUN:
                unsorted[2 * found], unsorted[2 * found + 1] = start, stop
                found += 1
                break
    return found


def order_at(x: Floats, y: Floats, t: float) -> Rows:
    """NumPy sorts plain integers several times as fast as it finds an order, so each carries its row's number."""
    mask = (1 << len(x).bit_length()) - 1
    packed = np.arange(len(x), dtype=np.int64)
    unsorted = np.empty(2 * (len(x) // _SHORT_RUN + 1), dtype=np.int64)
    parts = [packed]
    while parts:
        part = parts.pop()
        _pack(x, y, t, part, part.view(np.float64), mask)
        part.sort()
        if found := _repair(x, y, t, part, mask, unsorted):
            parts += [part[start:stop] for start, stop in unsorted[: 2 * found].reshape(-1, 2).tolist()]
    packed &= mask
    return packed.astype(np.int32)
