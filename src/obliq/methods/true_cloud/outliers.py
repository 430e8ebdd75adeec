"""The scatter model without its outliers.

A resistant start picks the points that plainly belong together. The model is fitted to those, every point is tested
against that fit, and this is repeated until the same points pass. So clean data get the ordinary fit, and a point at
the end of x is kept if the others' plane, with its own uncertainty there, accounts for it.
"""

import math
from contextlib import suppress

import numpy as np

from obliq.arrays import Floats, Mask
from obliq.errors import NoLine
from obliq.methods.true_cloud.model import Measurements, places
from obliq.methods.true_cloud.peak import Peak, find_peak
from obliq.methods.true_cloud.start import inner_points

# Of the points left out, about this share at most are sound ones, by the rule of Benjamini and Hochberg (1995).
_FALSE_DISCOVERIES = 0.02
# By that rule each outlier lowers the bar for the next. One that is over this many times as far says nothing of it.
_ALIKE = 2.0
# No point nearer than this many standard deviations is left out, or cutting the tails would shrink the scatter.
_NEAREST_OUTLIER = 3.3
# The true x need not be normal, so a distance from the cloud's centre counts for less than one from the plane.
_FROM_CENTER = 0.75
# After this many rounds points are only taken in, so that the rounds must end.
_FREE_ROUNDS = 8
# Until the points are chosen, a step of this squared length in standard errors is the last one of a fit.
_ROUGH = 0.3


def resistant_peak(readings: Measurements, start: tuple[Peak, Mask] | None = None) -> tuple[Peak, Mask]:
    """The fit, and which points it has. A refit with other counts may `start` from the first fit's result."""
    peak, kept = start or (None, inner_points(readings))
    for rounds in range(len(kept) + _FREE_ROUNDS):
        try:
            peak = find_peak(readings.counted(readings.counts * kept), peak.parameters if peak else None, _ROUGH)
            if peak.readings.df < 1:
                passed = np.ones_like(kept)
            else:
                passed = ~_outliers(
                    _distances(readings, peak, kept), _remote(readings, peak, kept), readings.counts, peak.readings.df
                )
        except NoLine:
            if kept.all() or rounds > _FREE_ROUNDS:
                raise
            # The inner points alone may have too little spread for a fit.
            peak, passed = None, np.ones_like(kept)
        passed |= kept & (rounds >= _FREE_ROUNDS)
        if peak and np.array_equal(passed, kept):
            return find_peak(peak.readings, peak.parameters), kept
        kept = passed
    raise AssertionError("Each late round takes in a point.")


def without_unchecked(readings: Measurements, kept: Mask | None) -> tuple[Peak, Mask] | None:
    """The fit without the kept points that lie so far out in x that the others' plane is less certain there than they.

    Those pass the test for outliers even if they are well off the plane, and then decide it. None if there are none.
    """
    if kept is None:
        return None
    squares = np.square((readings.values[:-1] - readings.center[:-1, None]) / readings.spread[:-1, None]).sum(axis=0)
    is_far = readings.is_measured & (squares > max(_remote_square(len(readings.values) - 1), readings.n_measured))
    with suppress(NoLine):
        if (kept & is_far).any() and (others := readings.counted(readings.counts * (kept & ~is_far))).df >= 1:
            return find_peak(others), kept & ~is_far
    return None


def _remote_square(p: int) -> float:
    """The squared distance in p x that is far beyond the rest: 4 deviations, for one x."""
    return p + 4 * math.sqrt(2 * p) + 10


def _distances(readings: Measurements, peak: Peak, kept: Mask) -> Floats:
    """Each point's distance from where the other points put it, in standard deviations."""
    cloud, at, fitted = peak.cloud, places(len(readings.values)).coefficients, peak.readings
    design = np.vstack([np.ones(len(kept)), readings.values[:-1]])
    of_plane = ((peak.covariance[at, at] @ design) * design).sum(axis=0)
    variance, residuals = (
        readings.error_variance(cloud.slopes) + cloud.scatter_variance,
        cloud.residuals(readings.values),
    )
    if variance.max() <= readings.least_variance:
        # Rounding can put most points exactly on a line, and the others one step off it.
        variance = np.maximum(variance, (_step_of(readings.values[-1]) / 3) ** 2)
    # A fitted point has drawn the plane toward itself.
    own = np.maximum(variance - of_plane * readings.is_measured, 0.05 * variance)
    distances = residuals / np.sqrt(np.where(kept, own, variance + of_plane) * (fitted.n_measured / fitted.df))
    if (sides := readings.sides) is None:
        return np.abs(distances)  # type: ignore[no-any-return]

    # A limit on x or y is one on the residual too, unless two limits let that go either way.
    by_x = -np.sign(cloud.slopes[0]) * sides[0]
    distances = np.where(by_x * sides[-1] < 0, 0.0, _beyond(distances, np.sign(by_x + sides[-1])))
    # A limit can agree with the plane and yet lie far from the cloud, whose spread then changes the plane.
    mean, covariance = cloud.moments()
    spreads = np.sqrt(covariance.diagonal()[:, None] + readings.sd * readings.sd + readings.least_variance)
    from_center = _beyond((readings.values - mean[:, None]) / spreads, sides)
    matters = (sides[0] != 0) | ((sides[-1] != 0) & readings.sd[:-1].any(axis=0))
    return np.maximum(distances, _FROM_CENTER * matters * from_center.max(axis=0))  # type: ignore[no-any-return]


def _remote(readings: Measurements, peak: Peak, kept: Mask) -> Mask:
    """The measured points that are not yet kept and lie far beyond the rest in x."""
    cloud, rows, is_remote = peak.cloud, np.flatnonzero(~kept & readings.is_measured), np.zeros_like(kept)
    offsets, p = readings.values[:-1, rows] - cloud.mean[:, None], len(cloud.mean)
    spread = cloud.covariance + np.diag((peak.readings.sd[:-1] ** 2).mean(axis=1))
    is_remote[rows] = (np.linalg.solve(spread, offsets) * offsets).sum(axis=0) > _remote_square(p)
    return is_remote


def _step_of(values: Floats) -> float:
    """What they were rounded to, if most of them are ties, and otherwise 0."""
    steps = np.diff(np.unique(values))
    return float(steps.min()) if 0 < len(steps) < len(values) / 2 else 0.0


def _beyond(distances: Floats, sides: Floats) -> Floats:
    """The least size that each distance can have, if it is a limit with this side."""
    return np.where(sides == 0, np.abs(distances), np.maximum(sides * distances, 0.0))


def _outliers(distances: Floats, is_remote: Mask, counts: Floats, df: float) -> Mask:
    from scipy.special import stdtr, stdtrit

    far = np.flatnonzero((distances > _NEAREST_OUTLIER) & (counts > 0))
    far = far[np.argsort(-distances[far])]
    ranks = np.append(0.0, np.cumsum(counts[far]))
    alike = ranks[1:] - ranks[np.searchsorted(-distances[far], -_ALIKE * distances[far])]
    is_found = 2 * stdtr(df, -distances[far]) <= _FALSE_DISCOVERIES * np.maximum(alike, 1) / counts.sum()
    nearest = distances[far[is_found]].min(initial=math.inf)
    # Remote points can turn the plane at will, so each is tested as if alone. A few of a bad clump may pass by chance,
    # and would then bring in the rest, so none is taken if most fail.
    fails = is_remote & (distances > -stdtrit(df, _FALSE_DISCOVERIES / 2))
    return (distances >= nearest) | (is_remote if counts @ fails > counts @ is_remote / 2 else fails)  # type: ignore[no-any-return]
