"""One cloud or a batch, laid end to end, so that the same kernels and formulas serve both."""

import copy
import math
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from obliq.arrays import Floats, Indexes, Mask
from obliq.core.solver import SOLVED, TOO_FEW
from obliq.core.summary import summarise
from obliq.data.sample import Sample
from obliq.data.spans import Spans
from obliq.data.values import for_kernels
from obliq.elementwise import anywhere
from obliq.errors import NoLine, ObliqError
from obliq.kernels import inlined, kernel
from obliq.methods.base import DEFERRED, Anchor, Estimate, Method, degrees_of_freedom
from obliq.methods.batch import Batch, InMemory
from obliq.methods.request import Request

Statuses = NDArray[np.int8]

# A range between this and its reciprocal has a standard deviation that `summarise` accepts, whatever the counts.
_WIDEST_RANGE = 1e130
_DEFAULT = Request("auto")


class Clouds:
    """Cloud k has the rows from edges[k] to edges[k + 1]. Kernels pass over a cloud whose status is not SOLVED.

    What belongs to a cloud is a number if `is_single`, and otherwise an array with a value for each.
    """

    def __init__(self, sample: Sample, edges: Indexes, n: Any, status: Statuses) -> None:
        self.sample, self.edges, self.n, self.status = sample, edges, n, status
        self.is_single = type(n) is int
        self.counts = np.ones(len(sample.x)) if sample.counts is None else sample.counts.copy()
        self.extents = self.table(5)
        _find_extents(sample.x, sample.y, edges, self.extents)
        self.low_x, self.high_x, self.low_y, self.high_y, is_extreme = self.unpack(self.extents)
        if self.needs_checks(is_extreme == 1):
            summarise(sample)

    @classmethod
    def single(cls, sample: Sample) -> "Clouds":
        return cls(sample, np.array([0, len(sample.x)]), sample.n, np.zeros(1, np.int8))

    def only(self, is_wanted: Any) -> "Clouds":
        """For a second fit, with statuses of its own, that passes over the other clouds."""
        wanted = copy.copy(self)
        wanted.status = np.where(is_wanted, self.status, np.int8(DEFERRED))
        return wanted

    def table(self, rows: int) -> Floats:
        """Room for a kernel's results, with a column for each cloud."""
        table = np.empty((rows, len(self.status)))
        table.fill(math.nan)
        return table

    def unpack(self, table: Floats) -> list[Any]:
        return table.ravel().tolist() if self.is_single else list(table)

    def by_row(self, value: Any) -> Any:
        """Each cloud's value, for each of its rows."""
        return value if self.is_single else np.repeat(value, np.diff(self.edges))

    def reduce(self, operation: np.ufunc, values: Floats) -> Any:
        """Such as the sum or the least of each cloud's values. It is NaN for a cloud with no rows."""
        if self.is_single:
            return float(operation.reduce(values))
        found, filled = np.full(len(self.status), math.nan), self.edges[1:] > self.edges[:-1]
        found[filled] = operation.reduceat(values, self.edges[:-1][filled])
        return found

    @property
    def bounds(self) -> tuple[Indexes, Indexes]:
        return for_kernels(self.edges[:-1]), for_kernels(self.edges[1:])

    @property
    def failure(self) -> int:
        """The status of a single cloud, for which its method raises. A batch raises for none, so it gives SOLVED."""
        return self.status.item() if self.is_single else SOLVED

    def needs_checks(self, is_unusual: Any) -> bool:
        """Whether to make the checks that name a faulty row. A batch leaves such clouds to be fitted singly."""
        if self.is_single:
            return bool(is_unusual)
        self.status[is_unusual & (self.status == SOLVED)] = DEFERRED
        return False

    def note(self, applies: Any, wording: Callable[..., str], *numbers: Any) -> dict[str, Any]:
        """A note with the numbers of the first cloud that it applies to."""
        if not self.is_single:
            applies = applies & (self.status == SOLVED)
            numbers = tuple(each.item(applies.argmax()) for each in numbers)
        return {wording(*numbers): applies} if anywhere(applies) else {}

    def as_fields(self) -> dict[str, Any]:
        """What a `CloudEstimate` takes from here."""
        if self.is_single:
            return {"clouds": self}
        return {"clouds": self, "status": self.status, "bounds": self.bounds}


@dataclass(frozen=True)
class CloudMethod(Method):
    """A method whose single fit is a batch of one."""

    takes_anchor = takes_counts = True

    @abstractmethod
    def estimate_clouds(self, clouds: Clouds, anchor: Anchor, request: Request) -> Estimate: ...

    def estimate(self, sample: Sample, anchor: Anchor) -> Estimate:
        return self.estimate_clouds(Clouds.single(sample), anchor, _DEFAULT)

    def estimate_batch(self, batch: Batch, anchor: Anchor, request: Request) -> Estimate:
        spans = batch.spans.end_to_end()
        status = np.where(degrees_of_freedom(n := spans.n, anchor) < 0, TOO_FEW, SOLVED).astype(np.int8)
        clouds = Clouds(spans.sample, np.append(spans.starts, spans.stops[-1]), n, status)
        return self.estimate_clouds(clouds, anchor, request)


@dataclass(frozen=True, eq=False, kw_only=True)
class CloudEstimate(Estimate):
    clouds: Clouds

    @cached_property
    def n(self) -> Any:
        return self.clouds.n

    def among(self, is_wanted: Mask, request: Request) -> Estimate | None:
        sample, *fields = self.spans
        batch = InMemory(Spans(sample, *(each[is_wanted] for each in fields)))
        return self.method.estimate_batch(batch, self.anchor, request)


@contextmanager
def as_no_line(status: str) -> Iterator[None]:
    """For a row that is sound in itself, and is refused only beside these other points."""
    try:
        yield
    except ObliqError as refusal:
        raise NoLine(str(refusal), status) from None


@inlined
def rows_of(start: int, stop: int) -> range:
    """Unsigned indexes spare the test for a negative one, which would stop vectorisation."""
    return range(np.uint64(start), np.uint64(stop))


@inlined
def unit_above(size: float) -> float:
    """The next power of 2, by which division is exact."""
    return math.ldexp(1.0, math.frexp(size)[1])


@kernel
def _find_extents(x: Floats, y: Floats, edges: Indexes, extents: Floats) -> None:
    """The least and greatest x and y of each cloud, and whether either range is hard to square."""
    for k in range(len(edges) - 1):
        low_x, high_x, low_y, high_y = math.inf, -math.inf, math.inf, -math.inf
        for i in rows_of(edges[k], edges[k + 1]):
            low_x, high_x, low_y, high_y = min(low_x, x[i]), max(high_x, x[i]), min(low_y, y[i]), max(high_y, y[i])
        extents[0, k], extents[1, k], extents[2, k], extents[3, k], extents[4, k] = low_x, high_x, low_y, high_y, 0.0
        for size in (high_x - low_x, high_y - low_y):
            if size > _WIDEST_RANGE or 0 < size < 1 / _WIDEST_RANGE:
                extents[4, k] = 1.0
