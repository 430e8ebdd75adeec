"""The likelihood of the scatter model, and its maximum.

A true x is Normal(μ, τ²), its true y is Normal(height + slope·x, σ²), and both are read with known errors. So the
pair d = x − μ and e = y − height − slope·x is normal about 0, with the covariance [[τ² + vx, k], [k, σ² + ve]],
ve being the variance of e's measurement error and k its covariance with that of x.
"""

import math
from contextlib import suppress
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats
from obliq.kernels import kernel
from obliq.threads import map_chunks

MEAN_X, HEIGHT, SLOPE, X_VARIANCE, SCATTER_VARIANCE = range(5)

_MOST_STEPS = 300
# The squared length of a step, in standard errors, at which the maximum counts as found.
_SETTLED = 1e-15
_CHUNK_ROWS = 1 << 15


class Point(NamedTuple):
    parameters: Floats
    log_likelihood: float
    gradient: Floats
    information: Floats
    """Observed. The expected information is wrong where the errors grow with x, since x is then not normal."""
    positive_part: Floats
    """Its terms that cannot be negative, which give a safe step far from the peak."""


@kernel
def _add_rows(
    points: Floats, counts: Floats, start: int, stop: int, at: Floats
) -> tuple[float, Floats, Floats, Floats]:
    """The log-likelihood, its gradient, the information's positive part, and what is taken from that."""
    mean_x, height, slope, x_variance, scatter_variance = at[0], at[1], at[2], at[3], at[4]
    log_likelihood, gradient, positive, rest = 0.0, np.zeros(5), np.zeros((5, 5)), np.zeros((5, 5))
    for i in range(start, stop):
        count, x_error = counts[i], points[2, i]
        shared, unshared = points[3, i] - slope * x_error, scatter_variance + points[4, i] * points[4, i]
        d, e = points[0, i] - mean_x, points[1, i] - height - slope * points[0, i]
        determinant = x_variance * (unshared + shared * shared) + x_error * x_error * unshared
        # [[p, q], [q, r]] is the inverse covariance, and (z1, z2) its product with (d, e).
        scale = 1 / determinant
        p, q = (unshared + shared * shared) * scale, -x_error * shared * scale
        r = (x_variance + x_error * x_error) * scale
        z1, z2 = p * d + q * e, q * d + r * e
        log_likelihood -= count * (math.log(determinant) + z1 * d + z2 * e) / 2
        scores = z1, z2, mean_x * z2 + x_variance * (z1 * z2 - q), (z1 * z1 - p) / 2, (z2 * z2 - r) / 2
        # For each parameter, the change in the pair's mean plus the change in its covariance times z.
        in_d, in_e = (1.0, 0.0, x_variance * z2, z1, 0.0), (0.0, 1.0, mean_x + x_variance * z1, 0.0, z2)
        for j in range(5):
            gradient[j] += count * scores[j]
            left, right = count * (p * in_d[j] + q * in_e[j]), count * (q * in_d[j] + r * in_e[j])
            for k in range(5):
                positive[j, k] += left * in_d[k] + right * in_e[k]
        rest[0, 2] += count * z2
        rest[2, 2] += count * x_variance * (x_variance * (p * r + q * q) + z2 * z2 - r)
        rest[2, 3] += count * (x_variance * p * q + z1 * z2 - q)
        rest[2, 4] += count * x_variance * q * r
        rest[3, 3] += count * p * p / 2
        rest[3, 4] += count * q * q / 2
        rest[4, 4] += count * r * r / 2
    rest[2, 0], rest[3, 2], rest[4, 2], rest[4, 3] = rest[0, 2], rest[2, 3], rest[2, 4], rest[3, 4]
    return log_likelihood, gradient, positive, rest


class Likelihood(NamedTuple):
    points: Floats
    counts: Floats
    anchored: bool

    def at(self, parameters: Floats) -> Point:
        def add(rows: slice) -> tuple[Any, ...]:
            return _add_rows(self.points, self.counts, rows.start, rows.stop, parameters)

        parts = map_chunks(add, len(self.counts), _CHUNK_ROWS)
        log_likelihood, gradient, positive, rest = (reduce(np.add, terms) for terms in zip(*parts, strict=True))
        return Point(parameters, log_likelihood, gradient, positive - rest, positive)

    def free(self, with_scatter: bool) -> list[int]:
        return [MEAN_X, SLOPE, X_VARIANCE] + [HEIGHT] * (not self.anchored) + [SCATTER_VARIANCE] * int(with_scatter)

    def maximise(self, start: Floats, *, hold_scatter: bool = False) -> Point | None:
        """Newton's method, with σ² ≥ 0. None if it does not settle, as when τ² runs to 0."""
        here = self.at(start)
        for _ in range(_MOST_STEPS):
            pinned = here.parameters[SCATTER_VARIANCE] == 0 >= here.gradient[SCATTER_VARIANCE]
            step = self._step(here, not (hold_scatter or pinned))
            if step[SCATTER_VARIANCE] < 0 == here.parameters[SCATTER_VARIANCE]:
                step = self._step(here, False)
            gain = float(step @ here.gradient)
            # A profile needs the height of its peak alone, which is off by half the gain.
            if not gain > (1e-7 if hold_scatter else _SETTLED * max(1, len(self.counts) / 100)):
                return here if gain >= 0 and math.isfinite(here.log_likelihood) else None
            there = self._advance(here, step)
            if there is None:
                return here if gain < 1e-8 else None
            here = there
        return None

    def _step(self, here: Point, with_scatter: bool) -> Floats:
        free, step = self.free(with_scatter), np.zeros(5)
        for information in (here.information, here.positive_part):
            with suppress(np.linalg.LinAlgError):
                block = information[free][:, free]
                # Cholesky fails unless a step with this matrix leads uphill, and its diagonal evens out the scales.
                size = np.linalg.cholesky(block).diagonal()
                step[free] = np.linalg.solve(block / size / size[:, None], here.gradient[free] / size) / size
                return step
        return step + np.nan

    def _advance(self, here: Point, step: Floats) -> Point | None:
        length, now = 1.0, here.parameters
        if step[X_VARIANCE] < 0:
            length = min(length, -0.9 * now[X_VARIANCE] / step[X_VARIANCE])
        to_zero = -now[SCATTER_VARIANCE] / step[SCATTER_VARIANCE] if step[SCATTER_VARIANCE] < 0 else math.inf
        length = min(length, to_zero)
        for _ in range(30):
            parameters = now + length * step
            if length == to_zero:
                parameters[SCATTER_VARIANCE] = 0.0
            there = self.at(parameters)
            if there.log_likelihood >= here.log_likelihood - 1e-12 * (abs(here.log_likelihood) + 1):
                return there
            length /= 2
        return None
