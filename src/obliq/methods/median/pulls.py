"""The compiled loop that finds what each point does to a median line, and how far the line may be from the true one.

The slope is where Kendall's sum is 0, and the height where the sum of the residuals' signs is. Each sum's variance is
that of the points' own parts of it (Sen 1960), and the line moves until the sum has changed by Z such errors.
"""

import math
from typing import NamedTuple

import numpy as np

from obliq.arrays import Floats, Indexes
from obliq.kernels import accumulate, inlined, kernel
from obliq.methods.median.concordance import classify, concordances, count_of, rounding_step
from obliq.methods.median.listing import HIGH, LOW, ORIGIN_X, ORIGIN_Y, REACH, SLOPE, residuals_of
from obliq.methods.median.order import Rows
from obliq.methods.median.pair_slopes import ABSOLUTE, SIGNED
from obliq.methods.median.quickselect import median, select, total_count
from obliq.methods.ties import are_tied

# The errors are measured over the reach of an interval of this level, which has this normal quantile.
MEASURED_LEVEL, Z = 0.95, 1.959963984540054
FINDINGS = 8
Pulls = tuple[Floats, Floats, Floats]

# A rounding step below this share of the height's standard error ties too few slopes to matter.
_NEGLIGIBLE_STEP = 0.3
_LAST_DIGIT, _NO_SCORE, _LN_10 = 2.0**-52, 1e-6, math.log(10)
_MOST_TRIALS, _CLOSE_ENOUGH, _HALVINGS = 40, 0.02, 10


class _Cloud(NamedTuple):
    """The runs and rises are measured from the line's origin. The last three arrays are room to work in."""

    runs: Floats
    rises: Floats
    residuals: Floats
    counts: Floats
    n: float
    kind: int
    is_log_y: bool
    slope: float
    blur_x: float
    blur_y: float
    """Values as close as these differ only by floating-point error."""
    values: Floats
    weights: Floats
    classes: Rows


@kernel
def _place_points(cloud: _Cloud, turn: float) -> Rows:
    """Kendall's sum takes the points in order of x for Theil-Sen, and of x ± y or slope·x + y for Passing-Bablok."""
    of_y = 0.0 if cloud.kind == SIGNED else -1.0 if cloud.slope < 0 else 1.0
    of_x = of_y * (cloud.slope + turn) if cloud.kind == ABSOLUTE else 1.0
    for k in range(len(cloud.runs)):
        cloud.values[k] = of_x * cloud.runs[k] + of_y * cloud.rises[k]
    blur = abs(of_y) * (abs(of_x) * cloud.blur_x + cloud.blur_y)
    return classify(cloud.values, cloud.counts, cloud.n, blur, cloud.classes)


@kernel
def _turned(cloud: _Cloud, turn: float) -> Floats:
    """The residuals from the line whose slope is greater by `turn`."""
    for k in range(len(cloud.runs)):
        cloud.values[k] = cloud.residuals[k] - turn * cloud.runs[k]
    return cloud.values


@kernel
def _kendall(cloud: _Cloud, turn: float, step: float, sums: Floats) -> tuple[float, float]:
    if turn and cloud.kind == ABSOLUTE:
        _place_points(cloud, turn)
    return concordances(cloud.classes, _turned(cloud, turn), cloud.counts, step, cloud.blur_y, sums)


@kernel
def _turn_to(
    cloud: _Cloud, step: float, turn: float, total: float, target: float, error: float, rate: float, sums: Floats
) -> float:
    """The turn at which Kendall's sum is `target`, from one where it is `total`. `rate` guesses how fast it falls."""
    miss, low, high = total - target, -math.inf, math.inf
    for _ in range(_MOST_TRIALS):
        if abs(miss) <= _CLOSE_ENOUGH * error:
            return turn + miss / rate
        low, high = (turn, high) if miss > 0 else (low, turn)
        trial = turn + miss / rate
        trial = trial if low < trial < high else (low + high) / 2
        new_miss = _kendall(cloud, trial, step, sums)[0] - target
        turn, miss, rate = trial, new_miss, max(rate / 4, (miss - new_miss) / (trial - turn))
    return (low + high) / 2


@inlined
def _score(residual: float, step: float, blur: float) -> float:
    return min(max(residual / step, -1.0), 1.0) if step else 1.0 * (residual > blur) - 1.0 * (residual < -blur)


@kernel
def _height_at(cloud: _Cloud, turn: float, step: float, target: float) -> float:
    """The height, above the centre, at which the scores of the residuals from the turned line add up to `target`."""
    values, weights, n = _turned(cloud, turn), cloud.weights, cloud.n
    for k in range(len(weights)):
        weights[k] = cloud.counts[k]
    rank = min(max((n - 1 - target) / 2, 0.0), n - 1)
    first, second, _, _ = select(values, weights, n, rank // 1)
    second = second if rank % 1 else first
    if not step:
        return first + rank % 1 * (second - first)
    low, high, at_low, at_high = first - step, second + step, n, -n
    for _ in range(_HALVINGS):
        middle, total = (low + high) / 2, 0.0
        for k in range(len(values)):
            total = accumulate(total, count_of(weights, k) * min(max(values[k] - middle, -step), step))
        if total > target * step:
            low, at_low = middle, total / step
        else:
            high, at_high = middle, total / step
    return low + (high - low) * (at_low - target) / (at_low - at_high)


@kernel
def _measure(cloud: _Cloud, below: float, above: float, rank_error: float, pulls: Pulls, found: Floats) -> None:
    """`below` and `above` reach from the slope to its rank limits, which take Kendall's sum to have `rank_error`."""
    (sums, scores, leverages), counts, n = pulls, cloud.counts, cloud.n
    none = 0.0
    order, turn, height = _place_points(cloud, none), none, none
    step = rounding_step(cloud.rises, order, cloud.blur_y)
    if cloud.is_log_y and not step:
        # The grid is then in the original units. Its step is taken at the middle level.
        for k in range(len(order)):
            cloud.values[k] = math.exp(_LN_10 * cloud.rises[k]) / _LN_10
        step = rounding_step(cloud.values, order, cloud.blur_y)
    reach = Z * math.sqrt(n + 2)
    height_se = (_height_at(cloud, none, none, -reach) - _height_at(cloud, none, none, reach)) / (2 * Z)
    step = step if step > _NEGLIGIBLE_STEP * height_se else none
    total, error = _kendall(cloud, none, step, sums)

    middle = squares = span = 0.0
    for k in range(len(sums)):
        middle, span = middle + count_of(counts, k) * cloud.classes[k], max(span, abs(cloud.runs[k]))
    for k in range(len(sums)):
        leverages[k] = (cloud.classes[k] - middle / n) ** 2
        squares += count_of(counts, k) * leverages[k]

    if not step or error <= _NO_SCORE:
        below, above = below * error / rank_error, above * error / rank_error
    else:
        # Ties hold the median slope fast, so the errors are measured about the slope at which the scores balance.
        rate = 2 * Z * rank_error / max(below + above, 4 * step / (span * math.sqrt(n)))
        turn = _turn_to(cloud, step, none, total, none, error, rate, scores)
        if math.isfinite(turn):
            rate = total / turn if abs(total) > error else rate
            total, error = _kendall(cloud, turn, step, sums)
            below = turn - _turn_to(cloud, step, turn, total, Z * error, error, rate, scores)
            above = _turn_to(cloud, step, turn, total, -Z * error, error, Z * error / below, scores) - turn
        if not math.isfinite(turn + below + above):
            sums[:], scores[:], leverages[:] = math.inf, math.inf, math.inf
            return
        height = _height_at(cloud, turn, step, none)

    score_error = together = 0.0
    for k in range(len(sums)):
        scores[k] = _score(cloud.residuals[k] - turn * cloud.runs[k] - height, step, cloud.blur_y)
        score_error += count_of(counts, k) * scores[k] ** 2
        together += count_of(counts, k) * scores[k] * sums[k]
    score_error = math.sqrt(score_error)
    if step:
        reach = Z * score_error
        height_se = (_height_at(cloud, turn, step, -reach) - _height_at(cloud, turn, step, reach)) / (2 * Z)
        # Scores within the step shrink as the line is fitted to them, by the two points that least squares loses too.
        stretch = math.sqrt(1 + 2 * (1 - score_error**2 / n) / (n - 2))
        # Rounding errors average out only if the scatter is enough to mix them. With a variance v in steps, Sheppard's
        # 1/12 aside, their mean follows the level in a wave of height exp(−2π²v)/π, which no number of points removes.
        wave = step * math.exp(-2 * math.pi**2 * max(score_error**2 / n - 1 / 12, 0.0)) / math.pi * (error > _NO_SCORE)
        below, above = math.hypot(stretch * below, Z * wave / span), math.hypot(stretch * above, Z * wave / span)
        height_se = math.hypot(stretch * height_se * (score_error > _NO_SCORE), wave / math.sqrt(2))
    slope_se = (below + above) / (2 * Z)

    # As the slope changes, the median residual turns the line about this x. It lies where the scatter is least.
    hinge = lean = per_sum = 0.0
    per_score = height_se / score_error if score_error else 0.0
    if slope_se * span > cloud.blur_y and error > _NO_SCORE:
        hinge = _height_at(cloud, turn - below, step, none) - _height_at(cloud, turn + above, step, none)
        hinge, per_sum = hinge / (below + above), slope_se / error
        lean = per_score * together / error
    for k in range(len(sums)):
        sums[k] *= per_sum
        scores[k], leverages[k] = per_score * scores[k] - hinge * sums[k], leverages[k] / squares
    found[0], found[1], found[2], found[3] = slope_se, below / Z, above / Z, hinge - (lean / slope_se if lean else 0.0)
    found[4] = height_se * math.sqrt(max(1 - (lean / height_se) ** 2, 0.0)) if lean else height_se
    found[5], found[6] = turn, height


@kernel
def find_pulls(
    all_x: Floats,
    all_y: Floats,
    all_counts: Floats,
    starts: Indexes,
    stops: Indexes,
    table: Floats,
    kind: int,
    is_log_y: bool,
    pulls: Floats,
    findings: Floats,
) -> None:
    """For each line with bounded rank limits at MEASURED_LEVEL, fill in its rows' `Influence` and a row of `findings`.

    That holds the slope's standard error, the same on its lower and upper sides, the pivot and the height's standard
    error there; how much greater the slope and the height are once rounding is allowed for; and whether ties
    leave no width.
    """
    for index in range(len(starts)):
        rows, line, found = slice(starts[index], stops[index]), table[index], findings[index]
        x, y, counts, slope = all_x[rows], all_y[rows], all_counts[rows], line[SLOPE]
        n = total_count(counts, len(x))
        found[:], pulls[:, rows] = math.nan, math.inf
        if n < 3 or not (math.isfinite(slope) and math.isfinite(line[LOW]) and math.isfinite(line[HIGH])):
            continue
        runs, rises, values, weights = np.empty(len(x)), np.empty(len(x)), np.empty(len(x)), np.empty(len(counts))
        for k in range(len(x)):
            runs[k], rises[k], values[k] = x[k] - line[ORIGIN_X], y[k] - line[ORIGIN_Y], abs(x[k] - line[ORIGIN_X])
        blur_x = _LAST_DIGIT * (abs(line[ORIGIN_X]) + 4096 * median(values, counts))
        blur_y = _LAST_DIGIT * abs(line[ORIGIN_Y]) + abs(slope) * blur_x
        residuals, classes = residuals_of(x, y, line), np.empty(len(x), np.int32)
        cloud = _Cloud(
            runs, rises, residuals, counts, n, kind, is_log_y, slope, blur_x, blur_y, values, weights, classes
        )
        own = pulls[0, rows], pulls[1, rows], pulls[2, rows]
        _measure(cloud, slope - line[LOW], line[HIGH] - slope, line[REACH] / Z, own, found)
        found[7] = found[0] >= 0 and are_tied(x, y, residuals, slope, found[0])
