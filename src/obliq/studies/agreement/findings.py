"""The parts of the result of a method-comparison study."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from obliq.arrays import Floats, Indexes
from obliq.fitting.result import Band

Limits = tuple[float, float]
# One for all decision levels, or one for each, where None is no limit of this kind.
Limit = float | tuple[float | None, ...] | None
Verdict = Literal["pass", "fail", "inconclusive"]
RatioSource = Literal["given", "replicates", "assumed"]
Status = Literal["used", "outlier", "excluded", "censored", "incomplete"]


@dataclass(frozen=True)
class Test:
    p_value: float
    """NaN if the test could not be made."""
    significant: bool | None
    """At the study's level. None if the test could not be made."""


@dataclass(frozen=True)
class CoefficientTest(Test):
    ci: Limits
    """The fit's interval, which the test goes by."""


@dataclass(frozen=True)
class IdentityTests:
    """Of the line against y = x."""

    slope: CoefficientTest
    intercept: CoefficientTest
    joint: Test | None
    """None for the median lines."""


@dataclass(frozen=True)
class ErrorRatio:
    """var(y error)/var(x error), of the values that are fitted."""

    value: float | None
    """None for a line that takes no ratio, and has one built in."""
    source: RatioSource
    slopes: Limits
    """Where it is assumed, the least and the greatest slope that another ratio would give."""


@dataclass(frozen=True, kw_only=True)
class Nearby:
    """The bias that the n samples nearest a level show by themselves."""

    n: int
    value: float
    low: float
    high: float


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
    nearby: Nearby | None
    """Given only where the line is in doubt: the relation is curved, or these samples contradict it."""
    if_curved: Limits | None
    """The interval that allows for a slight curve, given only where that withholds a pass."""
    allowable: float | None
    """The limit at this level, in the units of x."""
    verdict: Verdict | None
    reason: str | None
    samples_needed: int | None
    """If it is inconclusive for lack of samples, about how many in all would settle it."""


@dataclass(frozen=True, kw_only=True)
class TotalError:
    """How many single results of y lie within the allowable total error of x."""

    allowable: Limit
    allowable_percent: Limit
    """Of x. With both, the larger holds."""
    n: int
    n_within: int
    share: float
    """A fraction, as are its limits and the share that is required."""
    low: float
    high: float
    required: float
    verdict: Verdict
    samples_needed: int | None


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


@dataclass(frozen=True, kw_only=True)
class RatioLimits:
    """Of y/x, for one measurement by each method. The mean is geometric."""

    n: int
    mean: float
    mean_ci: Limits
    limits: Limits
    limits_ci: tuple[Limits, Limits]


@dataclass(frozen=True)
class RegressionLimits:
    """Of y − x. Each is the intercept and slope of a line on the mean of x and y."""

    mean: Limits
    sd: Limits
    lower: Limits
    upper: Limits


@dataclass(frozen=True)
class Concordance:
    value: float
    ci: Limits


@dataclass(frozen=True)
class Linearity(Test):
    """The test for a curve, and Passing and Bablok's CUSUM about their line, whichever is fitted."""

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
    replicates_of: str | None
    """If it is the replicates that disagree, whose: "x", "y", or "y - x" for pairs. Else the difference stands out."""
    replicates: tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class Censored:
    """A row with a result such as "<5". It is in none of the numbers."""

    sample: str | None
    row: int
    place: str
    x: str
    y: str
    agrees: bool | None
    """Whether one value could give both, to within any allowable total error. None if that cannot be told."""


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
    sheet: str | None
    sha256: str
    """Of the file's bytes or, without a single file, of the columns as little-endian float64."""
    x_columns: tuple[str, ...]
    y_columns: tuple[str, ...]
    sample_column: str | None
    counts_column: str | None
    cluster_column: str | None
    time_column: str | None
    rows: int


class Pairs(NamedTuple):
    """Every sample, used or not, in the order of the input. With replicates, x and y are means."""

    ids: list[str]
    """A sample with no id has its row's number among the data, from 1."""
    x: Floats
    """NaN where there is no number."""
    y: Floats
    status: list[Status]
    """An outlier is used too."""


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
    series: tuple[Indexes, Indexes] | None
    """If neighbours move together, each sample's place in the series, and its block."""

    def stretch_means(self) -> Floats:
        """The mean residual of each block of a series."""
        blocks = self.series[1] if self.series else np.zeros(len(self.x), int)
        return np.asarray(np.bincount(blocks, self.residual) / np.bincount(blocks))
