"""The parts of the result of a calibration."""

from dataclasses import dataclass
from typing import NamedTuple

from obliq.arrays import Floats


@dataclass(frozen=True)
class Standard:
    """One reading of a standard, calculated back from the line.

    Attributes
    ----------
    name : str
        Its id or, without one, its place in the input.
    x, y : float
        Its known value, and its reading.
    value : float
        The x that the line gives for that reading.
    error_percent : float
        100·(value − x)/|x|. It is NaN for a blank.
    """

    name: str
    x: float
    y: float
    value: float
    error_percent: float


@dataclass(frozen=True)
class Unknown:
    """An unknown, read back from the line.

    Attributes
    ----------
    name : str
        Its id or, without one, its place in the input.
    n, y : int, float
        How many readings it has, and their mean: the geometric mean if y is on a logarithmic axis.
    value, se : float
        Its x, and the standard error from its readings and the line together.
    low, high : float
        Its confidence limits: the x at which the band for a mean of `n` readings just holds `y`.
    marks : tuple of str
        The first that holds of "not detected", "below detection limit" and "below quantification limit"; "below the
        standards" or "above the standards"; "replicates disagree"; or "no reading". It is empty if all is well.
    """

    name: str
    n: int
    y: float
    value: float
    se: float
    low: float
    high: float
    marks: tuple[str, ...]


@dataclass(frozen=True)
class FTest:
    """A test of the straight line. A small p-value speaks against it.

    Attributes
    ----------
    statistic, df, p_value : float, (int, int), float
        F, its degrees of freedom, and the chance of one as large if the line is straight.
    """

    statistic: float
    df: tuple[int, int]
    p_value: float


@dataclass(frozen=True)
class UnusedReading:
    """A reading that was omitted, or a standard with a missing value.

    Attributes
    ----------
    place, name : str, str or None
        Where it is in the input, and its id.
    x, y, reason : float, float, str
        Its values, and why it was not used.
    """

    place: str
    name: str | None
    x: float
    y: float
    reason: str


class Shared(NamedTuple):
    """The covariances between unknowns are left·rightᵀ, with `block` added for the first of them."""

    left: Floats
    right: Floats
    block: Floats
