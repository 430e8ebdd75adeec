"""What each row does to the scatter model's line, for each cloud in turn."""

import math

from obliq.arrays import Floats, Indexes
from obliq.core.solver import SOLVED
from obliq.kernels import accumulate, inlined, kernel
from obliq.methods.clouds import Statuses, rows_of
from obliq.methods.point_errors import Five, add_five, point_at
from obliq.methods.scatter.likelihood import HEIGHT, MEAN_X, SLOPE, X_VARIANCE, row_terms

# The sums are the sandwich's `Spread`, in the frame, and then that of the squared leverages.
SUMS = 5


@inlined
def _terms(points: Floats, given: Floats | None, i: int, parameters: Five) -> tuple[Five, float, float]:
    """A row's scores, its information on the height, and its true x."""
    if given is None:
        _, _, (_, _, weight), scores = row_terms(point_at(points, i), parameters)
    else:
        scores, weight = point_at(given, i), given[5, i]
    return scores, weight, parameters[MEAN_X] + parameters[X_VARIANCE] * scores[MEAN_X]


@inlined
def _dot(a: Five, b: Five) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3] + a[4] * b[4]


@kernel
def influence_each(
    points: Floats,
    counts: Floats,
    edges: Indexes,
    anchored: bool,
    results: Floats,
    status: Statuses,
    moves: Floats,
    given: Floats | None,
    rows: Floats | None,
    sums: Floats,
) -> None:
    """A cloud's `moves` are those of the height for a unit of each score, and those of the slope.

    `rows` is given each row's `Influence` in the frame, unless it is None.
    """
    for k in range(len(status)):
        if status[k] != SOLVED:
            continue
        parameters, own = point_at(results, k), rows_of(edges[k], edges[k + 1])
        n = total = moment = spread = 0.0
        for i in own:
            _, weight, true_x = _terms(points, given, i, parameters)
            n, total = accumulate(n, counts[i]), accumulate(total, counts[i] * weight)
            moment = accumulate(moment, counts[i] * weight * true_x)
        per_weight = 0.0 if anchored else 1 / total
        for i in own:
            _, weight, true_x = _terms(points, given, i, parameters)
            spread = accumulate(spread, counts[i] * weight * (true_x - moment * per_weight) ** 2)
        of_height, of_slope, tilt = point_at(moves, k), point_at(moves[5:], k), 0.0
        # The second round leaves out of the heights what goes with the slopes, if that would cancel their digits.
        for _ in range(2):
            found, failed, concentration = (0.0, 0.0, 0.0, 0.0, 0.0), 0.0, 0.0
            for i in own:
                scores, weight, true_x = _terms(points, given, i, parameters)
                leverage = weight * (true_x - moment * per_weight) ** 2 / spread
                remainder = 1 - leverage - weight * per_weight
                remainder = math.nan if remainder < 1e-12 else remainder
                # A point draws the line to itself, which shrinks its residual by this remainder. The rest of its scores
                # does not shrink, so dividing that too would give one very precise point an influence without bound.
                hidden = scores[HEIGHT] * (1 / remainder - 1)
                scores = scores[0], scores[HEIGHT] + hidden, scores[SLOPE] + hidden * true_x, scores[3], scores[4]
                turn, lift = _dot(of_slope, scores), _dot(of_height, scores)
                if rows is not None:
                    rows[0, i], rows[1, i], rows[2, i] = turn, lift, leverage
                lift -= tilt * turn
                found = add_five(found, counts[i], (turn, lift, turn * turn, turn * lift, lift * lift))
                failed = accumulate(failed, 0.0 if abs(turn) < math.inf else 1.0)
                concentration = accumulate(concentration, counts[i] * leverage * leverage)
            turns, cross = max(found[2] - found[0] * found[0] / n, 0.0), found[3] - found[0] * found[1] / n
            more = cross / turns if turns > 0 else 0.0
            tilt, lifts = tilt + more, max(found[4] - found[1] * found[1] / n - more * cross, 0.0)
            if not lifts < 1e-3 * found[4]:
                break
        spreads = (math.inf, 0.0, math.inf) if failed else (math.sqrt(turns), -tilt, math.sqrt(lifts))
        for j, value in enumerate((*spreads, failed, concentration)):
            sums[j, k] = value
