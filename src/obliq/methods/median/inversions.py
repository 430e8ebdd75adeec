"""Count, sample and list the pairs that two orders put the other way round."""

import math

import numpy as np

from obliq.arrays import Floats
from obliq.kernels import kernel
from obliq.methods.median.order import Rows


@kernel
def earlier_at_least(places: Rows, bounds: Rows, counts: Rows) -> int:
    """For each k, count the earlier places that are at least bounds[k]; return the total.

    `places` is a permutation. Those seen are bits in 64-bit words, under a tree with 16 branches at each node, where
    each branch holds the count of those before it. No jump depends on the data, so misses of the cache overlap.
    """
    words = np.zeros(len(places) // 64 + 1, dtype=np.int64)
    tree = np.zeros(len(words) * 16 // 15 + 16 * 8, dtype=np.int32)
    total = 0
    for k in range(len(places)):
        bound, place = np.int64(bounds[k]), np.int64(places[k])
        bits = words[np.uint32(bound >> 6)] & ((1 << (bound & 63)) - 1)
        bits -= (bits >> 1) & 0x5555555555555555
        bits = (bits & 0x3333333333333333) + ((bits >> 2) & 0x3333333333333333)
        below = (((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101) >> 56
        words[np.uint32(place >> 6)] |= 1 << (place & 63)
        bound, place, last, level = bound >> 6, place >> 6, len(words) - 1, 0
        while last:
            below += tree[np.uint64(level + bound)]
            node, own = np.uint64(level + (place & ~15)), np.int32(place & 15)
            for branch in range(16):
                tree[node + np.uint64(branch)] += np.int32(np.int32(branch) > own)
            bound, place, last, level = bound >> 4, place >> 4, last >> 4, level + (last | 15) + 1
        counts[k] = k - below
        total += k - below
    return total


@kernel
def _inverted_slopes(places: Rows, spare: Rows, x: Floats, y: Floats, stride: float, slopes: Floats) -> int:
    """Merge-sort `places`, and take the slope of one inverted pair from each `stride` of them, in the order met."""
    n, width, seen, taken, state = len(places), 1, 0, 0, 12345
    wanted = int(0.5 * stride)
    while width < n:
        for start in range(0, n, 2 * width):
            middle, stop = min(start + width, n), min(start + 2 * width, n)
            left, right, out = start, middle, start
            # Between close trial slopes the two halves overlap only where they meet.
            while right < stop and left < middle and places[np.uint32(left)] < places[np.uint32(right)]:
                spare[np.uint32(out)] = places[np.uint32(left)]
                left, out = left + 1, out + 1
            while left < middle and right < stop:
                first, second = places[np.uint32(left)], places[np.uint32(right)]
                inverted = 1 if second < first else 0
                passed = inverted * (middle - left)
                while wanted < seen + passed and taken < len(slopes):
                    other = places[left + wanted - seen]
                    slopes[taken] = (y[other] - y[second]) / (x[other] - x[second])
                    taken += 1
                    # A place at random within the next stride, so that no pattern in the data can keep step.
                    state = (state * 1103515245 + 12345) & 0x7FFFFFFF
                    wanted = max(int((taken + state / 2**31) * stride), wanted + 1)
                seen += passed
                spare[np.uint32(out)] = min(first, second)
                left, right, out = left + 1 - inverted, right + inverted, out + 1
            rest = left if left < middle else right
            for k in range(stop - out):
                spare[np.uint32(out + k)] = places[np.uint32(rest + k)]
        places, spare, width = spare, places, 2 * width
    return taken


@kernel
def _all_inverted_slopes(places: Rows, x: Floats, y: Floats, slopes: Floats) -> int:
    """Insertion-sort `places`: each step undoes one inverted pair, and is a few times as quick as a merge's."""
    taken = 0
    for k in range(1, len(places)):
        own, at = np.uint32(places[k]), k
        while at > 0 and places[np.uint32(at - 1)] > own and taken < len(slopes):
            other = np.uint32(places[np.uint32(at - 1)])
            slopes[np.uint32(taken)] = (y[other] - y[own]) / (x[other] - x[own])
            places[np.uint32(at)] = other
            at, taken = at - 1, taken + 1
        places[at] = own
    return taken


def random_slopes(x: Floats, y: Floats, count: int) -> Floats:
    """Of about `count` pairs, less those with one x. Taking each point in turn halves the misses of the cache."""
    generator = np.random.default_rng(0)
    step = math.ceil(len(x) / count)
    own_x, own_y = x[::step], y[::step]
    other = generator.integers(len(x), size=(math.ceil(count / len(x)), len(own_x)))
    with np.errstate(all="ignore"):
        slopes: Floats = ((y.take(other) - own_y) / (x.take(other) - own_x)).ravel()
    return slopes[np.isfinite(slopes)]


def places_of(order: Rows) -> Rows:
    places = np.empty_like(order)
    places[order] = np.arange(len(order), dtype=np.int32)
    return places


def slopes_between(x: Floats, y: Floats, low: Rows, high: Rows, count: int, stride: float) -> Floats:
    """One in `stride` of the `count` slopes that lie between two trial slopes, given the points' order at each."""
    slopes = np.empty(int(count / stride) + 1)
    if not count:
        return slopes[:0]
    places, x, y = places_of(high).take(low), x.take(high), y.take(high)
    if stride == 1:
        return slopes[: _all_inverted_slopes(places, x, y, slopes)]
    return slopes[: _inverted_slopes(places, np.empty_like(places), x, y, stride, slopes)]
