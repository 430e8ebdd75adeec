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
    df: int
    p_value: float


@dataclass(frozen=True)
class PairTest:
    statistic: float
    p_value: float
    """For elevation and shift, the small-sample one."""
    adjusted_p_value: float
    """By Holm's method, for the number of pairs."""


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
    """Of the line of the common slope through its centroid. NaN if it is left out."""


@dataclass(frozen=True, kw_only=True)
class GroupComparison:
    """The result of `compare_groups`. Print it for the tables. Under `log`, slopes and intercepts are in log₁₀."""

    method: str
    groups: dict[str, Group]
    """By label, as text, in the order of the keys."""
    common_slope: float
    common_slope_ci: tuple[float, float]
    slopes_equal: ChiSquare
    slopes_differ: bool
    """Whether that test rejects at `level`. If so, the common slope, `elevation` and `shift` have no meaning."""
    elevation: WaldTest
    """That the parallel lines are one line."""
    shift: WaldTest
    """That the groups are centred at one place along it."""
    test_slope: float | None
    all_slopes_equal_value: ChiSquare | None
    each_slope_equals_value: dict[str, SlopeTest] | None
    pairs: tuple[Pair, ...]
    verdict: str
    n: int
    """The points in the tests."""
    n_dropped: int
    """The rows with a missing value or key."""
    n_omitted: int
    interval: str | None
    """Of each group's own line."""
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
