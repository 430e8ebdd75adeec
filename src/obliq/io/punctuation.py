"""What the quotation marks, separators and line ends of a block of CSV show, without parsing it.

Each kind of byte becomes a row of bits, 64 to a word. NumPy then passes over an eighth of the text's length, and
leaves the other threads free.
"""

import numpy as np
from numpy.typing import NDArray

Bits = NDArray[np.uint64]


def has_plain_quotes(block: bytes, separator: str) -> bool:
    """Whether each pair wraps a whole cell within one line. Python's reader sees to the rest, such as 5" pipe."""
    quotes, ends = _bits(block, '"'), _bits(block, "\n")
    edges, inside = quotes | ends | _bits(block, separator) | _bits(block, "\r"), _inside(quotes)
    follows_edge, precedes_edge = edges << 1, edges >> 1
    follows_edge[1:] |= edges[:-1] >> 63
    precedes_edge[:-1] |= edges[1:] << 63
    return not (inside & (ends | quotes & ~follows_edge) | quotes & ~inside & ~precedes_edge).any()


def widest_row(block: bytes, separator: str) -> int:
    """How many cells it has. The block is regular CSV, and both starts and ends with a line end."""
    separators, ends = _bits(block, separator), _bits(block, "\n")
    if b'"' in block:
        outside = ~_inside(_bits(block, '"'))
        separators, ends = separators & outside, ends & outside
    so_far, before = np.cumsum(np.bitwise_count(separators), dtype=np.int32), []
    while len(words := np.flatnonzero(ends != 0)):
        ends, separators, so_far = ends.take(words), separators.take(words), so_far.take(words)
        before.append(so_far - np.bitwise_count(separators & (ends | -ends)))  # At each word's first end.
        ends &= ends - 1
    return int(np.diff(np.sort(np.concatenate(before))).max(initial=0)) + 1


def _bits(block: bytes, letter: str) -> Bits:
    packed = np.packbits(np.frombuffer(block, np.uint8) == ord(letter), bitorder="little")
    return np.concatenate([packed, np.zeros(-len(packed) % 8, np.uint8)]).view("<u8")


def _inside(quotes: Bits) -> Bits:
    """From each opening quotation mark up to the closing one: where the number so far is odd."""
    inside = quotes.copy()
    for shift in (1, 2, 4, 8, 16, 32):
        inside ^= inside << shift
    inside[1:] ^= -np.bitwise_xor.accumulate(inside[:-1] >> 63)
    return inside
