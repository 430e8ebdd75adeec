"""What a comparison of groups returns."""

from dataclasses import dataclass
from typing import Any

from obliq.fitting.plain import public_fields
from obliq.fitting.result import Fit


@dataclass(frozen=True)
class ChiSquare:
    statistic: float
    df: int
    p_value: float
    """For SMA and the major axis these three are smatr's. For other lines they are those of the verdict."""
    verdict_statistic: float
    verdict_p_value: float
    """The test that the verdict goes by. NaN if too few groups have limits."""


@dataclass(frozen=True)
class WaldTest(ChiSquare):
    small_sample_p_value: float
    """Allows for the scatter of each group being estimated. In small groups `p_value`, from χ², is too low."""


@dataclass(frozen=True)
class SlopeTest:
    """One group's slope against a given one. The statistic is F, on 1 and `df` degrees of freedom."""

    n: int
    slope: float
    statistic: float
    df: float
    p_value: float
    verdict_p_value: float


@dataclass(frozen=True)
class PairTest:
    statistic: float
    p_value: float
    """For elevation and shift, the small-sample one."""
    adjusted_p_value: float
    """By Holm's method, for the number of pairs."""
    verdict_p_value: float
    """Of the test that the verdict goes by, adjusted in the same way."""


@dataclass(frozen=True)
class Pair:
    """The tests of two groups alone, at the slope common to those two."""

    first: str
    second: str
    slopes_equal: PairTest
    elevation: PairTest
    shift: PairTest


@dataclass(frozen=True)
class Group:
    n: int
    r: float
    status: str
    """Why the group is left out of the tests, or "ok"."""
    fit: Fit | None
    """Its own line, if it has one."""
    common_intercept: float
    """Of the line of the common slope that meets its own at the mean of x. NaN if it is left out."""


@dataclass(frozen=True, kw_only=True)
class GroupComparison:
    """The result of `compare_groups`, which gives the assumptions and a reference. Print it for the tables.

    Under `log`, slopes and intercepts are in log₁₀ units. Each test has a `verdict_p_value`, which is the one to go
    by. It also has a `statistic`, `df` and `p_value`, which are smatr's for plain SMA and the major axis.

    Attributes
    ----------
    method : str
        The name of the line.
    groups : dict of str to Group
        By label, in the order of the keys. Each has `n`, `r`, `status`, its own `fit`, and its `common_intercept`.
    common_slope : float
        One slope for all groups: the likeliest for SMA and the major axis, and otherwise a weighted mean.
    common_slope_ci : (float, float)
        Its confidence limits.
    published_common_slope_ci : (float, float) or None
        For SMA and the major axis, smatr's profile-likelihood limits.
    slopes_equal : ChiSquare
        The test that the groups have one slope.
    slopes_differ : bool
        Whether that test rejects at `level`. If so, the common slope, `elevation` and `shift` have no meaning.
    elevation, shift : WaldTest
        The tests that the parallel lines are one line, and that the groups are centred at one place along it.
    test_slope : float or None
        As given.
    all_slopes_equal_value : ChiSquare or None
        The test that every group has that slope.
    each_slope_equals_value : dict of str to SlopeTest, or None
        The same for each group alone.
    pairs : tuple of Pair
        The three tests for each pair of groups, for up to 100 groups.
    verdict : str
        What the tests come to, in words.
    n, n_dropped, n_omitted : int
        The points in the tests, the rows with a missing value or key, and the rows that `omit` marks.
    interval : str or None
        The kind of interval of each group's own line, or of most of them.
    tested_with : str
        The kind whose errors the tests use. It is ``"exact"`` where the scatter is taken as even.
    level, log, x_name, y_name, x_unit, y_unit
        As in `Fit`.
    by_name : str
        The names of the columns of labels.
    notes : tuple of str
        What the reader should know.

    Examples
    --------
    >>> import obliq
    >>> x, y = [1, 2, 3, 4, 1, 2, 3, 4], [2.1, 3.9, 6.2, 7.8, 5.0, 7.1, 8.8, 11.1]
    >>> both = obliq.compare_groups(x, y, "sma", by=list("aaaabbbb"))
    >>> both.groups["b"].n, both.slopes_equal.df, len(both.pairs)
    (4, 1, 1)
    """

    method: str
    groups: dict[str, Group]
    common_slope: float
    common_slope_ci: tuple[float, float]
    published_common_slope_ci: tuple[float, float] | None
    slopes_equal: ChiSquare
    slopes_differ: bool
    elevation: WaldTest
    shift: WaldTest
    test_slope: float | None
    all_slopes_equal_value: ChiSquare | None
    each_slope_equals_value: dict[str, SlopeTest] | None
    pairs: tuple[Pair, ...]
    verdict: str
    n: int
    n_dropped: int
    n_omitted: int
    interval: str | None
    tested_with: str
    level: float
    log: str | None
    x_name: str
    y_name: str
    x_unit: str | None
    y_unit: str | None
    by_name: str
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return public_fields(self)

    def __str__(self) -> str:
        from obliq.show.groups import describe_groups

        return describe_groups(self)

    def _repr_html_(self) -> str:
        from obliq.show.groups import groups_html

        return groups_html(self)
