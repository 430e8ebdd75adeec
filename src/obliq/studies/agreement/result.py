"""The result of a method-comparison study."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from obliq.arrays import Floats
from obliq.fitting.plain import public_fields
from obliq.fitting.result import Band, Fit

Limits = tuple[float, float]
Verdict = Literal["pass", "fail", "inconclusive"]


@dataclass(frozen=True)
class Test:
    p_value: float
    """NaN if the test could not be made."""
    significant: bool | None
    """At the study's level. None if the test could not be made."""


@dataclass(frozen=True)
class CoefficientTest(Test):
    ci: Limits
    """The interval that it goes by: the fit's, but for a median line by default widened to the bias's."""


@dataclass(frozen=True)
class IdentityTests:
    """Of the line against y = x."""

    slope: CoefficientTest
    intercept: CoefficientTest
    joint: Test | None
    """None for the median lines."""


@dataclass(frozen=True, kw_only=True)
class Bias:
    """The line's y less x at one decision level. Percentages are of the level."""

    at: float
    value: float
    low: float
    high: float
    percent: float
    percent_low: float
    percent_high: float
    extrapolated: bool
    allowable: float | None
    """The limit at this level, in the units of x."""
    verdict: Verdict | None
    reason: str | None


@dataclass(frozen=True)
class Trend(Test):
    direction: Literal["grows", "falls"] | None
    """With the level, if significant."""


@dataclass(frozen=True, kw_only=True)
class Difference:
    """Of y − x, for one measurement by each method."""

    n: int
    mean: float
    sd: float
    mean_ci: Limits
    limits: Limits
    limits_ci: tuple[Limits, Limits]
    """Of the lower limit, then of the upper."""
    trend: Trend
    spread_trend: Trend


@dataclass(frozen=True)
class Linearity(Test):
    """About the Passing-Bablok line, whichever is fitted."""

    max_cusum: float
    n_above: int
    n_below: int


@dataclass(frozen=True, kw_only=True)
class Outlier:
    sample: str
    """Its id or, if it has none, its place in the input."""
    row: int
    """The index, from 0, of its first row."""
    x: float
    y: float
    difference: float
    statistic: float
    critical: float


@dataclass(frozen=True, kw_only=True)
class Exclusion:
    sample: str | None
    row: int
    place: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Repeatability:
    """One method's replicates. The SD and CV are those of a single measurement, pooled over the samples."""

    measurements: int
    fewest: int
    most: int
    sd: float
    cv: float
    """A fraction. NaN unless every sample's mean is positive."""
    df: int


@dataclass(frozen=True)
class Replicates:
    x: Repeatability
    y: Repeatability


@dataclass(frozen=True, kw_only=True)
class Input:
    name: str | None
    """The file's name, without its folder."""
    sha256: str
    """Of the file's bytes or, without a single file, of the columns as little-endian float64."""
    x_columns: tuple[str, ...]
    y_columns: tuple[str, ...]
    sample_column: str | None
    counts_column: str | None
    rows: int


class Plotted(NamedTuple):
    """What the figures draw: a value for each sample, and then curves over `grid`."""

    x: Floats
    y: Floats
    mean: Floats
    difference: Floats
    percent_difference: Floats
    residual: Floats
    flagged: tuple[int, ...]
    """The sample of each outlier."""
    grid: Floats
    band: Band[Floats]
    bias: Band[Floats]
    allowable: Floats | None
    omitted: tuple[Floats, Floats]
    """x and y of the omitted rows."""


@dataclass(frozen=True, kw_only=True)
class Agreement:
    """The result of `agreement`. Print it, or save `to_html()`. `n` counts samples, and `n_dropped` rows."""

    fit: Fit
    r: float
    """Pearson's correlation. It shows whether the range is wide enough, not whether the methods agree."""
    tests: IdentityTests
    bias: tuple[Bias, ...]
    bias_interval: str | None
    difference: Difference
    percent_difference: Difference | None
    """In percent of the mean of x and y, over the samples in which both are positive. None if those are too few."""
    linearity: Linearity
    outliers: tuple[Outlier, ...]
    replicates: Replicates | None
    excluded: tuple[Exclusion, ...]
    omitted: tuple[Exclusion, ...]
    """The rows that `omit` marks, with their reasons."""
    n: int
    n_dropped: int
    n_omitted: int
    x_range: Limits
    allowable: float | None
    allowable_percent: float | None
    level: float
    resamples: int
    seed: int
    input: Input
    version: str
    notes: tuple[str, ...]
    plotted: Plotted = field(repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        return public_fields(self)

    def to_html(self) -> str:
        """The report, as one page that needs no other file. Save it as UTF-8."""
        from obliq.show.agreement.page import report_page

        return report_page(self)

    def __str__(self) -> str:
        from obliq.show.agreement.text import describe_agreement

        return describe_agreement(self)

    def _repr_html_(self) -> str:
        from obliq.show.agreement.page import notebook_html

        return notebook_html(self)
