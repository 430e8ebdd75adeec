"""The further passes that intervals need, over the rows of many clouds, wherever those rows are."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from obliq.arrays import Floats, Indexes
from obliq.core.summary import Summary, merge_all, summarise_rows
from obliq.data.parts import Parts
from obliq.data.sample import Sample
from obliq.data.spans import Spans
from obliq.data.values import for_kernels
from obliq.intervals.jackknife import rests_on_single_points
from obliq.intervals.robust import Frame, Scores, sum_span_scores
from obliq.intervals.uncertainty import Uncertainty, symmetric, t_quantile
from obliq.methods.moment_line import MomentEstimate
from obliq.methods.moment_refits import downdate, heavy_points, light_counts, refit_heavy

if TYPE_CHECKING:
    import polars as pl

T = TypeVar("T")


class Passes(ABC):
    @abstractmethod
    def fold(self, work: Callable[[Spans, Indexes], T], merge: Callable[[list[T]], T]) -> T:
        """`work` is given some rows, and the index of the cloud that each of their spans belongs to."""

    def scores(self, stack: Floats, frames: list[Frame]) -> list[Scores]:
        """Scores of arrays, in each frame."""
        tables = [np.column_stack([np.broadcast_to(part, len(stack)) for part in frame]) for frame in frames]
        which, sums = self.fold(partial(_score_part, stack, tables), _merge_scores)
        total = np.zeros((len(stack), sums.shape[1]))
        total[which] = sums
        return [Scores(*columns) for columns in total.T.reshape(len(frames), -1, len(stack))]

    def jackknives(
        self, estimates: dict[int, MomentEstimate], freedom: dict[int, float], level: float
    ) -> dict[int, Uncertainty]:
        """Of the clouds with these indexes."""
        found = self.fold(partial(_leave_out_part, estimates), _merge_left_out)
        return {k: _jackknife(estimate, found[k], t_quantile(level, freedom[k])) for k, estimate in estimates.items()}


class InMemory(Passes):
    def __init__(self, spans: Spans) -> None:
        self.spans = spans

    def fold(self, work: Callable[[Spans, Indexes], T], merge: Callable[[list[T]], T]) -> T:
        return work(self.spans, np.arange(len(self.spans.starts)))


class Streamed(Passes):
    def __init__(self, parts: Parts, keys: "pl.DataFrame | None" = None) -> None:
        self.parts, self.keys = parts, keys

    def fold(self, work: Callable[[Spans, Indexes], T], merge: Callable[[list[T]], T]) -> T:
        return self.parts.fold(partial(_on_groups, work, self.keys), merge)


def _on_groups(work: Callable[[Spans, Indexes], T], keys: "pl.DataFrame | None", sample: Sample) -> T:
    which = np.zeros(1, np.int64) if keys is None or sample.grouping is None else sample.grouping.places_in(keys)
    return work(Spans.of_groups(sample), which)


def _score_part(stack: Floats, frames: list[Floats], spans: Spans, which: Indexes) -> tuple[Indexes, Floats]:
    own = stack[which]
    return which, np.hstack([sum_span_scores(*spans.rows, own, frame[which]) for frame in frames])


def _merge_scores(parts: list[tuple[Indexes, Floats]]) -> tuple[Indexes, Floats]:
    is_seen = np.bincount(np.concatenate([which for which, _ in parts])) > 0
    places, total = np.cumsum(is_seen) - 1, np.zeros((np.count_nonzero(is_seen), parts[0][1].shape[1]))
    with np.errstate(invalid="ignore"):
        for which, sums in parts:
            total[places[which]] += sums
    return np.flatnonzero(is_seen), total


class _LeftOut(NamedTuple):
    """What leaving out each of some rows of one cloud gives. A heavy row has to wait for all the others."""

    changes: Summary
    """Of the changes in slope and height, as x and y."""
    failed: int
    light: Summary
    heavy: list[Summary]


def _units(estimate: MomentEstimate) -> tuple[float, float]:
    """Of slope and height, in which their changes can be squared."""
    return estimate.solution.unit or abs(estimate.line.slope) or 1.0, math.sqrt(estimate.cloud.residual_ss) or 1.0


def _summarise_changes(estimate: MomentEstimate, changes: Any, counts: Floats) -> tuple[Summary, int]:
    is_found = np.isfinite(changes.slope)
    scaled = (np.where(is_found, values, 0.0) / unit for values, unit in zip(changes, _units(estimate), strict=True))
    slopes, heights = map(for_kernels, scaled)
    return summarise_rows(slopes, heights, for_kernels(counts)), int(np.count_nonzero(counts[~is_found]))


def _leave_out_part(estimates: dict[int, MomentEstimate], spans: Spans, which: Indexes) -> dict[int, _LeftOut]:
    found = {}
    for span in np.flatnonzero(np.isin(which, list(estimates))).tolist():
        estimate, sample = estimates[which[span]], spans.sample_at(span)
        changes, heavy = downdate(sample, estimate.cloud, estimate.anchor, estimate.rule, estimate.levers)
        counts = light_counts(sample, heavy)
        light, points = summarise_rows(sample.x, sample.y, counts), heavy_points(sample, heavy)
        found[int(which[span])] = _LeftOut(*_summarise_changes(estimate, changes, counts), light, points)
    return found


def _merge_left_out(parts: list[dict[int, _LeftOut]]) -> dict[int, _LeftOut]:
    merged = {}
    for index in {index for part in parts for index in part}:
        changes, failed, light, heavy = zip(*(part[index] for part in parts if index in part), strict=True)
        points = [point for some in heavy for point in some]
        merged[index] = _LeftOut(merge_all(changes), sum(failed), merge_all(light), points)
    return merged


def _jackknife(estimate: MomentEstimate, found: _LeftOut, quantile: float) -> Uncertainty:
    refits = refit_heavy(found.light, found.heavy, estimate.cloud, estimate.anchor, estimate.rule, estimate.levers)
    heavy, failed = _summarise_changes(estimate, refits, np.array([point.n for point in found.heavy]))
    if failed := failed + found.failed:
        return rests_on_single_points(failed)
    changes, (per_slope, per_height) = merge_all([found.changes, heavy]), _units(estimate)
    slope_se, height_se = (math.sqrt(ss * (1 - 1 / estimate.n)) for ss in (changes.x_ss, changes.residual_ss))
    return symmetric(per_slope * slope_se, -changes.slope * per_height / per_slope, per_height * height_se, quantile)
