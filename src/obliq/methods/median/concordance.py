"""Each point's own part of Kendall's sum, between the places of the points along a line and their residuals.

The median slope is where that sum is 0. Rounding is allowed for by giving a difference d of residuals the score
d/step, kept within ±1, in place of its sign. The score is odd, so at the true slope its mean is 0 whatever the step.
"""

import numpy as np

from obliq.arrays import Floats
from obliq.kernels import inlined, kernel
from obliq.methods.median.order import Rows

# Places along the line are told apart in this many classes of equal size, which changes a variance by about 1/64².
CLASSES = 64
_SORTED_BY_COUNTING = 48
_WALKS, _GAPS_IN_A_WALK = 5, 8
_FINEST_STEP, _OFF_THE_GRID = 1e-4, 1e-3


@inlined
def count_of(counts: Floats, row: int) -> float:
    return counts[row] if len(counts) else 1.0


@kernel
def rough_order(values: Floats) -> Rows:
    """The order of values that lie around 0, by a radix sort of their exponent and first 20 bits."""
    n, bits = len(values), values.view(np.int64)
    packed, spare, order = np.empty(n, np.uint64), np.empty(n, np.uint64), np.empty(n, np.int32)
    for k in range(n):  # These flips make the unsigned integers sort as the floats do. The row goes in the lower half.
        packed[k] = ((bits[k] ^ ((bits[k] >> 63) | (-1 << 63))) & (-1 << 32)) | k
    if n <= _SORTED_BY_COUNTING:
        for k in range(n):
            before = 0
            for other in range(n):
                before += packed[other] < packed[k]
            order[before] = k
        return order
    places = np.empty(256, np.uint32)
    for shift in range(32, 64, 8):
        places[:], total = 0, 0
        for k in range(n):
            places[(packed[k] >> np.uint64(shift)) & np.uint64(255)] += 1
        for digit in range(256):
            places[digit], total = total, total + places[digit]
        for k in range(n):
            byte = (packed[k] >> np.uint64(shift)) & np.uint64(255)
            spare[places[byte]] = packed[k]
            places[byte] += 1
        packed, spare = spare, packed
    for k in range(n):
        order[k] = packed[k] & np.uint64(0xFFFFFFFF)
    return order


@kernel
def classify(places: Floats, counts: Floats, n: float, blur: float, classes: Rows) -> Rows:
    """Give each point the class of its middle rank, and return their order. Places within `blur` are tied."""
    order, start, before, size = rough_order(places), 0, 0.0, 0.0
    for k in range(len(order)):
        size += count_of(counts, order[k])
        if k + 1 == len(order) or places[order[k + 1]] - places[order[k]] > blur:
            own = int(min(CLASSES, n) * (before + size / 2) / n)
            for tied in range(start, k + 1):
                classes[order[tied]] = own
            start, before, size = k + 1, before + size, 0.0
    return order


@kernel
def concordances(
    classes: Rows, residuals: Floats, counts: Floats, step: float, blur: float, sums: Floats
) -> tuple[float, float]:
    """Fill in each point's sum of scores with all the others. Return Kendall's sum, and the root of Σ sums².

    Residuals within `blur` are tied. With the residuals at positions p, in steps, a score is
    (pᵢ + 1 − pⱼ)₊ − (pᵢ − 1 − pⱼ)₊ − 1, and each of those terms is a running sum in the order of p.
    """
    order, n = rough_order(residuals), len(residuals)
    positions, own_classes, weights = np.empty(n), np.empty(n, np.int32), np.empty(n)
    for k in range(n):
        positions[k], own_classes[k], weights[k] = residuals[order[k]], classes[order[k]], count_of(counts, order[k])
    position, last = 0.0, positions[0]
    for k in range(n):  # Gaps beyond a step all score alike, so closing them up keeps an outlier from costing digits.
        gap, last = positions[k] - last, positions[k]
        positions[k] = position = position + (min(gap / step, 1.0) if step else 1.0 * (gap > blur))

    signs, found = np.empty(2 * CLASSES), np.zeros(n)
    for k in range(2 * CLASSES):
        signs[k] = 1.0 * (k > CLASSES) - 1.0 * (k < CLASSES)
    # For each class, these hold the points so far that lie before it less those that lie after, and likewise Σp.
    balance, moment = np.empty(CLASSES), np.empty(CLASSES)
    for side in (-1.0, 1.0):
        balance[:], moment[:], taken = 0.0, 0.0, 0
        for k in range(n):
            while taken < n and positions[taken] < positions[k] + side:
                weight, lever, first = weights[taken], weights[taken] * positions[taken], CLASSES - own_classes[taken]
                for each in range(CLASSES):
                    sign = signs[np.uint64(first + each)]
                    balance[each], moment[each] = balance[each] + sign * weight, moment[each] + sign * lever
                taken += 1
            found[k] += side * ((positions[k] + side) * balance[own_classes[k]] - moment[own_classes[k]])
    total = squares = 0.0
    for k in range(n):
        sums[order[k]] = own = found[k] - balance[own_classes[k]]
        total, squares = total + weights[k] * own, squares + weights[k] * own * own
    return total / 2, np.sqrt(squares)


@kernel
def _common_divisor(gap: float, step: float, widest: float) -> float:
    """By Euclid's algorithm, or 0 if it is too fine to tell. It divides `widest` too, which restores its digits."""
    while step > _FINEST_STEP * widest:
        rest = abs(gap - step * np.rint(gap / step))
        if rest <= _OFF_THE_GRID * min(gap, step):
            return float(widest / np.rint(widest / step))
        gap, step = step, rest
    return 0.0


@kernel
def rounding_step(values: Floats, order: Rows, blur: float) -> float:
    """The step of the grid that the values lie on, or 0 if there is none.

    It is the median of the greatest common divisors of a few short runs of gaps, so that stray values do not hide it.
    """
    n, steps = len(order), np.zeros(_WALKS)
    for walk in range(_WALKS):
        start, step, widest, gaps = walk * n // _WALKS, 0.0, 0.0, 0
        for k in range(start, start + n):
            gap = abs(values[order[(k + 1) % n]] - values[order[k % n]])
            if gap <= blur:
                continue
            widest, gaps = max(widest, gap), gaps + 1
            step = _common_divisor(gap, step, widest) if step else gap
            if gaps == _GAPS_IN_A_WALK or not step:
                break
        place = walk
        while place and steps[place - 1] > step:
            steps[place], place = steps[place - 1], place - 1
        steps[place] = step
    return float(steps[_WALKS // 2])
