"""The order of many distinct names, found by sorting numbers made of their bytes."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from obliq.arrays import Indexes, Mask
from obliq.kernels import kernel
from obliq.threads import map_chunks

# Polars sorts fewer names than this in less time than the kernels take to load. With more, a byte would have no room.
_FEWEST, _MOST = 1 << 15, 1 << 27
_BYTES_A_ROUND = 64
_CHUNK = 1 << 16


def order_of_text(names: pl.Series) -> Indexes:
    """What `arg_sort` gives, several times sooner.

    Each byte is a digit, whose base is the number of different bytes that the names have in that position. So what
    they all share takes no room, and a serial number little. Names that still tie go on to their next bytes.
    """
    order, tied = np.arange(len(names)), np.arange(len(names))
    if _FEWEST <= len(names) < _MOST:
        text = np.frombuffer(names.str.join("").cast(pl.Binary).item(), np.uint8)
        sizes = names.str.len_bytes().fill_null(0).to_numpy()
        stops, ranks = np.cumsum(sizes, dtype=np.int64), np.zeros(len(names), np.int64)
        starts = stops - sizes
        while len(tied) >= _FEWEST:
            bits = len(tied).bit_length()
            n_read = _append_bytes(text, starts, stops, ranks, 1 << (63 - bits))
            # NumPy sorts values far faster than it finds their order, so each carries its index in its low bits.
            packed = np.sort(ranks << bits | np.arange(len(tied)))
            own, ranks = packed & ((1 << bits) - 1), packed >> bits
            order[tied] = order[tied[own]]
            is_new = np.concatenate([[True], ranks[1:] != ranks[:-1], [True]])
            still = np.flatnonzero(~(is_new[:-1] & is_new[1:]))
            tied, own, ranks = tied[still], own[still], np.cumsum(is_new[still]) - 1
            starts, stops = starts[own] + n_read, stops[own]
    order[tied] = order[tied[names.gather(order[tied]).arg_sort().to_numpy()]]
    return order


def _append_bytes(text: NDArray[np.uint8], starts: Indexes, stops: Indexes, ranks: Indexes, room: int) -> int:
    """Give the ranks as many more digits as keep them below `room`, and say how many bytes that took."""

    def bytes_of(some: slice) -> Mask:
        _mark_bytes(text, starts[some], stops[some], is_used := np.zeros((_BYTES_A_ROUND, 256), bool))
        return is_used

    # The digit 0 is for a name that has ended.
    is_used = np.any(map_chunks(bytes_of, len(ranks), _CHUNK), axis=0)
    digits = np.cumsum(is_used, axis=1) - (np.arange(_BYTES_A_ROUND) < (stops - starts).min())[:, None]
    bases, room, n_read = digits[:, -1] + 1, room // (int(ranks[-1]) + 1), 0
    while n_read < _BYTES_A_ROUND and (room := room // int(bases[n_read])):
        n_read += 1
    telling = np.flatnonzero(bases[:n_read] > 1)
    map_chunks(
        lambda some: _add_digits(text, starts[some], stops[some], telling, digits, ranks[some]), len(ranks), _CHUNK
    )
    return n_read


@kernel
def _mark_bytes(text: NDArray[np.uint8], starts: Indexes, stops: Indexes, is_used: Mask) -> None:
    for k in range(len(starts)):
        for position in range(min(stops[k] - starts[k], len(is_used))):
            is_used[np.uint64(position), text[np.uint64(starts[k] + position)]] = True


@kernel
def _add_digits(
    text: NDArray[np.uint8], starts: Indexes, stops: Indexes, positions: Indexes, digits: Indexes, ranks: Indexes
) -> None:
    for k in range(len(starts)):
        rank = ranks[k]
        for position in positions:
            at, row = starts[k] + position, np.uint64(position)
            rank = rank * (digits[row, 255] + 1) + (digits[row, text[np.uint64(at)]] if at < stops[k] else 0)
        ranks[k] = rank
