"""What the estimate of a method offers to the intervals."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from obliq.arrays import Floats, Mask
from obliq.core.arc import Arc
from obliq.core.line import Line
from obliq.core.solver import SOLVED
from obliq.core.spread import Bounds, Changes, Spread
from obliq.core.summary import Summary, summarise
from obliq.core.uncertainty import Uncertainty
from obliq.data.runs import Split
from obliq.data.sample import Sample
from obliq.data.spans import Spans
from obliq.errors import NoLine, ObliqError
from obliq.methods.batch import Batch
from obliq.methods.request import Request

if TYPE_CHECKING:
    from obliq.methods.base import Method

Anchor = tuple[float, float] | None
ReadingSd = Callable[[Line, Any], Any]
"""The vertical scatter of a new reading about a line, at given x."""

DEFERRED = -1
"""The status of a cloud that a batch leaves to be fitted singly, which gives it its own refusal or notes."""


class Published(NamedTuple):
    """The interval that other programs give. It must pickle, and hold no rows, since the result keeps it."""

    name: str
    uncertainty: Callable[[], Uncertainty]


class Influence(NamedTuple):
    """What each row does to the line, to first order: one repeat of it, if there are counts.

    Attributes
    ----------
    slope, height : ndarray
        How much more the slope is with the row than without it, and the height at the x of the line's centre.
    leverage : ndarray
        The row's share of the information on the slope. The shares add up to 1.
    """

    slope: Floats
    height: Floats
    leverage: Floats


class ClusterChanges(NamedTuple):
    """What leaving out each cluster does to the line."""

    changes: Changes
    leverage: Floats
    bounds: Bounds
    """Where each cloud's clusters start and stop."""
    arc: Arc = Arc()
    trend: tuple[Any, Floats] | None = None
    """For a line that leaps from one sign to the other at r = 0: the slope of y on x, and its changes."""


class InfluenceSums(NamedTuple):
    """All that the sandwich needs to know of the rows."""

    spread: Spread
    concentration: Any
    """The sum of the squared leverages."""
    unevenness: Any = 1.0
    """The slope's variance, over what it would be if all points had the same scatter."""
    arc: Arc = Arc()
    unbounded: Mapping[str, Any] = {}
    """Reasons for which the slope has no limits, each with whether it applies."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """A fitted line, before any interval. It is what `Method.estimate` returns.

    As it stands it refits by calling the method again, which gives the jackknife and the bootstrap. A subclass may
    offer quicker refits, each row's `influence` for the robust interval, or intervals of its own. For a batch, its
    numbers are arrays with a value for each cloud.

    Parameters
    ----------
    method : Method
        The method that made it.
    sample : Sample
        The rows that it was given.
    line : Line
        In the units of the sample.
    anchor : (float, float), optional
        The point that the line was made to pass through.
    direction : float, optional
        The slope along which points are projected onto the line.
    extras : dict, optional
        Further numbers, by name. They are printed, and become `Fit.extras`.
    notes : dict, optional
        Sentences for the reader, each with whether it applies.

    Examples
    --------
    See `Method`.
    """

    method: "Method"
    sample: Sample
    line: Line
    _: KW_ONLY
    anchor: Anchor = None
    direction: Any = None
    extras: Mapping[str, Any] = field(default_factory=dict)
    notes: Mapping[str, Any] = field(default_factory=dict)
    reading_sd: ReadingSd | None = None
    true_cloud: Summary | None = None
    """Of a single line: the cloud of the true values, if the method estimates it."""
    defaults: Mapping[str | None, Any] = field(default_factory=dict)
    """Intervals that take the place of the method's first, each with whether the data call for it."""
    status: Any = SOLVED
    """For a batch: each cloud's outcome, as the solver numbers them, or DEFERRED."""
    bounds: Bounds | None = None
    """For a batch: where each cloud's rows start and stop in the sample."""
    batch: Batch | None = None
    """Where the rows are, if they are not in the sample."""
    own_intervals: ClassVar[tuple[str, ...]] = ()
    """Those of the shared intervals that `own_interval` gives instead."""

    @property
    def is_batch(self) -> bool:
        return type(self.status) is np.ndarray

    @property
    def spans(self) -> Spans:
        """Each cloud's rows in the sample."""
        if self.bounds is None:
            return Spans.whole(self.sample)
        return Spans(self.sample, *self.bounds, np.zeros(len(self.status), np.int64))

    @property
    def has_influence(self) -> bool:
        return type(self).influence is not Estimate.influence

    @cached_property
    def n(self) -> Any:
        if self.bounds is None:
            return self.sample.n
        return self.total(np.ones(len(self.sample.x)))

    @property
    def df(self) -> Any:
        """The degrees of freedom that the line leaves."""
        return degrees_of_freedom(self.n, self.anchor)

    @property
    def worst_slope(self) -> float | None:
        """A refit beyond this slope has turned through the vertical. None if the line cannot."""
        return self.direction  # type: ignore[no-any-return]

    def observed_cloud(self) -> Summary:
        """Of a single line: the points as measured, unweighted and about their own mean."""
        if self.batch is None:
            return summarise(self.sample)[1]
        return Summary._make(self.batch.known_summaries().stack[0].tolist())

    def stand_ins(self) -> Sample:
        """Of a single line: rows whose plain centroid and shape are those that it saw. Outliers are drawn in."""
        return self.sample

    def total(self, values: Floats) -> Any:
        """The sum over the points of the cloud, or of each cloud, repeats included."""
        values = values if self.sample.counts is None else values * self.sample.counts
        if self.bounds is None:
            return float(values.sum())
        starts, stops = self.bounds
        return np.where(stops > starts, np.add.reduceat(np.append(values, 0.0), starts), 0.0)

    def among(self, is_wanted: Mask, request: Request) -> "Estimate | None":
        """Of a batch: that of some of its clouds alone, if it is quick to find."""
        return None

    def refit(self, counts: Floats) -> Changes:
        """One refit for each row of `counts`, which says how often each point is taken. Called from any thread."""
        changes, (center_x, center_y) = np.full((2, len(counts)), np.nan), self.line.center
        for k, row in enumerate(counts):
            kept = {name: column[row > 0] for name, column in (self.sample.columns | {"counts": row}).items()}
            try:
                line = self.method.estimate_rows(Sample.of(self.sample.variables, **kept), self.anchor, Request()).line
            except NoLine:
                continue
            changes[:, k] = line.slope - self.line.slope, 0.0 if line.is_vertical else line.y_at(center_x) - center_y
        return Changes(*changes)

    def leave_one_out(self) -> Changes | None:
        """The refit without each row (one repeat of it), if there is a quicker way than `refit`."""
        return None

    def left_out_spread(self) -> Spread | None:
        """The spread of those refits, if there is a quicker way than `refit`."""
        changes = self.leave_one_out()
        return None if changes is None else Spread.of(changes, self.sample.counts, self.bounds)

    def without_clusters(self, split: Split, batch: Batch | None, refitted: bool) -> ClusterChanges | None:
        """If there is a quicker way than `refit` and `influence`. `batch` may hold the rows in another order."""
        return None

    def influence(self) -> Influence:
        """Needed by a method that lists the robust interval."""
        raise ObliqError(f"{self.method.name} does not give each row's influence. Choose another interval.")

    def influence_sums(self, level: float) -> InfluenceSums:
        """A method may sum the influences in a kernel of its own, without keeping them."""
        slope, height, leverage = self.influence()
        spread = Spread.of(Changes(slope, height), self.sample.counts, self.bounds)
        return InfluenceSums(spread, self.total(leverage * leverage))

    def hc3_spread(self, level: float) -> Spread:
        """The sandwich alone. A method overrides this if its `influence_sums` adjusts the sandwich."""
        return self.influence_sums(level).spread

    def own_interval(self, name: str, level: float) -> Uncertainty:
        """Needed by a method that lists an interval other than robust, hc3, jackknife, bootstrap and bca."""
        raise ObliqError(f"{self.method.name} lists the interval {name!r}, but its estimate does not give it.")

    def widened(self, found: Uncertainty, level: float) -> Uncertainty:
        """Of a single line: what an interval found, with any error that does not come from the points."""
        return found

    def needs_spare_points(self, name: str) -> bool:
        """Whether this interval takes the errors from the scatter, so that two points give none."""
        return True

    def published(self, level: float) -> Published | None:
        """Of a single line. The printout has these limits too, where they differ much from the default ones."""
        return None

    def reading_sd_under(self, interval: str | None, independent_n: float | None) -> ReadingSd | None:
        """Of a single line with this interval. Points that move together are worth `independent_n`."""
        return self.reading_sd

    def row_results(self) -> Mapping[str, Any]:
        """Of a single line: extras with a value for each row. They come last, so the intervals can use their memory."""
        return {}

    def extra_limits(self, level: float) -> Mapping[str, Any]:
        """The extras that are intervals themselves."""
        return {}


def degrees_of_freedom(n: Any, anchor: Anchor) -> Any:
    return n - (2 if anchor is None else 1)
