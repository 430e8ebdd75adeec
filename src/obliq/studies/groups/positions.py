"""Wald tests of where groups lie, across and along lines of one slope. Arrays are shaped as in `slopes`."""

from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats
from obliq.core.line import direction_of
from obliq.core.summary import Summary


class Wald(NamedTuple):
    statistic: Floats
    small_sample_p_value: Floats


def elevation_and_shift(clouds: Summary, slope: Floats, is_sma: bool) -> tuple[Wald, Wald]:
    """The axes are scaled by the line's unit vector, so that no slope overflows them."""
    run, rise = direction_of(slope[:, None])
    across, along = (-rise, run), (rise, run) if is_sma else (run, rise)
    x, y = centroids_from_first(clouds)
    across_spread, along_spread = (
        np.hypot((of_x + of_y * clouds.slope) * clouds.x_spread, of_y * np.sqrt(clouds.residual_ss))
        for of_x, of_y in (across, along)
    )
    ratio, n = along_spread / across_spread, clouds.n
    # The precision is 1/(run·se(slope)). Each group adds √(SF/SR + SR/SF ± 2) to it in quadrature, where SF and SR
    # are its sums of squares along and across the line.
    terms = (ratio + 1 / ratio) / (2 * rise) if is_sma else (ratio - 1 / ratio) * run
    precision, root_n = _length(np.sqrt(n - 2) * terms), np.sqrt(n * (n - 2))
    return (
        _wald(across[0] * x + across[1] * y, across_spread / root_n, x, precision, n - 2),
        _wald(along[0] * x + along[1] * y, along_spread / root_n, x if is_sma else y, precision, n - 2),
    )


def _wald(means: Floats, errors: Floats, loadings: Floats, precision: Floats, df: Any) -> Wald:
    """Test that the means are equal. Each has its own error, and its loading times a shared one of 1/precision.

    The covariance is diagonal but for that shared term, so the statistic is a ridge regression's sum of squares.
    """
    weights = (errors.min(axis=-1, keepdims=True) / errors) ** 2
    means, loadings = (
        (values - np.average(values, axis=-1, weights=weights, keepdims=True)) / errors for values in (means, loadings)
    )
    size = np.hypot(_length(loadings), precision)
    loadings, precision = loadings / size, precision / size
    shared = (means * loadings).sum(axis=-1, keepdims=True)
    statistic = ((means - shared * loadings) ** 2).sum(axis=-1) + ((shared * precision) ** 2)[:, 0]
    # The part of each group's own error that reaches the statistic: 1 less its leverage in that regression.
    residual_share = 1 - weights / weights.sum(axis=-1, keepdims=True) - loadings * loadings
    return Wald(statistic, _welch(statistic, means.shape[-1], (residual_share * residual_share / df).sum(axis=-1)))


def _welch(statistic: Floats, groups: int, correction: Floats) -> Any:
    """χ² takes the groups' errors as known. Welch's F, as in his analysis of variance, allows for estimating them."""
    from scipy.special import fdtrc

    correction = np.maximum(correction / (groups * groups - 1), 1e-12)
    return fdtrc(groups - 1, 1 / (3 * correction), statistic / (groups - 1) / (1 + 2 * (groups - 2) * correction))


def centroids_from_first(clouds: Summary) -> tuple[Floats, Floats]:
    """Origins and offsets are subtracted apart, so that data far from zero lose no digits."""
    origin_x, origin_y, offset_x, offset_y = (values - values[..., :1] for values in np.array(clouds[1:5]))
    return origin_x + offset_x, origin_y + offset_y


def _length(values: Floats) -> Any:
    return np.hypot.reduce(values, axis=-1, keepdims=True)
